#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp settings, what jobs say of mistyped ones, and the shell's completion. Run on two hosts.
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

heat=$VICQP_BUILD/bin/vicqp-heat
unset VICQP_BUILD

manual_has_the_same_table() {
	exits 0 "$vicqp" settings --json &&
		jq -r '.settings[] | "| `\(.name)` | \(.default // "") | \(.meaning) |"' output |
		diff - <(grep '^| `VICQP_' "$tree/docs/settings.md")
}

values_are_shown_as_text() {
	exits 0 env VICQP_IF_EXCLUDE=$'a"\e[2J' FI_VICQP_TIMEOUT=5 "$vicqp" settings &&
		shows '^VICQP_IF_EXCLUDE +a"\\x1b\[2J ' && shows '^VICQP_TIMEOUT +5 +120s'
}

# suggests STATUS ASSIGNMENT TEXT COMMAND...
suggests() {
	exits "$1" env "$2" "${@:4}" && grep -qF "$3" errors
}

slips_are_reported_by() {
	suggests "$1" VICQP_TIMOUT=5 'did you mean VICQP_TIMEOUT?' "${@:2}" &&
		suggests "$1" vicqp_verbose=1 'did you mean VICQP_VERBOSE?' "${@:2}" &&
		suggests "$1" FI_VICQP_TIMOUT=5 'FI_VICQP_TIMOUT is not a setting' "${@:2}" &&
		suggests "$1" FI_VICQP_FCOLL=dynamic 'did you mean VICQP_FCOLL?' "${@:2}" &&
		suggests 1 VICQP_VERBOSE=yse 'did you mean yes?' "${@:2}" &&
		suggests 1 VICQP_ENGINE=Sokcet 'did you mean socket?' "${@:2}" &&
		suggests 1 VICQP_XCAST_MODE=binomal 'did you mean binomial?' "${@:2}"
}

slips_on_the_command_line_lead_on() {
	exits 2 "$vicqp" Docter && grep -qF 'did you mean doctor?' errors &&
		exits 2 "$vicqp" help && grep -qF 'did you mean --help?' errors &&
		exits 2 "$vicqp" ./solver && grep -qF 'vicqp --help lists them' errors &&
		exits 0 "$vicqp" exec --mpiio --help && shows '^usage: vicqp exec'
}

only_the_command_minds_a_sites_own_variable() {
	suggests 1 VICQP_PREFIX=/opt 'the nearest is' "$vicqp" settings &&
		exits 0 env VICQP_PREFIX=/opt "$heat" && [[ ! -s errors ]]
}

ports_are_read_as_typed() {
	local range

	for range in 40007 $' 40007 - 40007\r' 40007:40007; do
		suggests 0 "VICQP_PORT_RANGE=$range" 'UDP port 40007 ' env VICQP_VERBOSE=1 "$heat" || return
	done
	for range in 0-10 9-8 1-65536 40000- -5 1-2-3 '4 5' 99999999999999999999999; do
		suggests 1 "VICQP_PORT_RANGE=$range" 'a range of ports' "$heat" || return
	done
}

ranks_share_a_range_until_it_is_full() {
	exits 0 launch node1:3 -x VICQP_PORT_RANGE=40000-40002 "$heat" &&
		! launch node1:3 -x VICQP_PORT_RANGE=40000-40001 "$heat" 2>errors &&
		grep -q 'no port from 40000 to 40001 is free' errors
}

# completes EXPECTED WORD...
completes() (
	COMP_WORDS=("$vicqp" "${@:2}") COMP_CWORD=$(($# - 1))
	# shellcheck source=dist/completion.bash
	. "$tree/dist/completion.bash"
	_vicqp "$vicqp"
	[[ ${COMPREPLY[*]} == "$1" ]] || ! echo "# got ${COMPREPLY[*]}"
)

completion_follows_the_help() {
	completes 'devices doctor dss' d && completes --mpiio exec --m && completes --rails stat --json --r &&
		completes verify checkpoint v
}

check 'the manual has the table that the library reads' manual_has_the_same_table
check 'values are shown, as text' values_are_shown_as_text
check 'the command names the nearest name or value' slips_are_reported_by 1 "$vicqp" settings
check 'so does a job' slips_are_reported_by 0 "$heat"
check 'a mistyped command is named, and help is found' slips_on_the_command_line_lead_on
check "only the command minds a site's own variable" only_the_command_minds_a_sites_own_variable
check 'a port range is read as people type it' ports_are_read_as_typed
check 'ranks share a range until it is full' ranks_share_a_range_until_it_is_full
check 'completion follows the help' completion_follows_the_help
finish
