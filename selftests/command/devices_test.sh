#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp devices, and what all the reporting commands share: options, tables and text.
#
# usage: hosts 2 devices_test.sh ENGINE
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

# An escape sequence, a byte that is not UTF-8, a C1 control, a quote and two wide characters.
ODD_NAME=$'\e[1m\xff\xc2\x9b"\xe6\x97\xa5\xe6\x9c\xac'

# entry ADDRESS CONDITION
entry() {
	holds "[.interfaces[] | select(.address == \"$1\")] | length == 1 and (.[0] | $2)"
}

lists_each_address() {
	exits 0 "$vicqp" devices --json && holds '.engine == env.engine' &&
		entry 10.1.0.1/24 '. == { name: "eth1", address: "10.1.0.1/24", mtu: 9000,
			speed_mbps: 10000, state: "up", vic: false, published: true, reason: null }' &&
		entry fd00::1/64 '.name == "eth0" and .published'
}

ranks_the_default_route_first() {
	ip route add default via 10.1.0.2 && exits 0 "$vicqp" devices --json &&
		holds '.interfaces[0].name == "eth1"' &&
		ip route replace default via 10.77.0.2 && exits 0 "$vicqp" devices --json &&
		holds '.interfaces[0].name == "eth0"'
}

says_why_not_published() {
	exits 0 "$vicqp" devices --json &&
		entry 127.0.0.1/8 '.reason == "loopback" and (.published | not)' &&
		entry 10.2.0.1/24 '.state == "down" and .reason == "down"' &&
		entry 10.3.0.1/24 '.state == "no carrier" and .reason == "no carrier"' &&
		entry fe80::1/64 '.reason == "link-local"'
}

names_the_setting_that_excludes() {
	exits 0 env VICQP_IF_INCLUDE='eth*' VICQP_IF_EXCLUDE=10.1.0.0/16 "$vicqp" devices --json &&
		entry 10.77.0.1/24 .published &&
		entry 10.1.0.1/24 '.reason == "excluded by VICQP_IF_EXCLUDE"' &&
		entry 10.4.0.1/24 '.reason == "not in VICQP_IF_INCLUDE"'
}

refuses_wrong_settings() {
	exits 1 env VICQP_IF_INCLUDE=10.0.0.0/99 "$vicqp" devices --json && [[ ! -s output ]] &&
		grep -q 10.0.0.0/99 errors &&
		exits 1 env VICQP_ENGINE=other "$vicqp" devices && grep -q VICQP_ENGINE=other errors
}

# A /dev that is empty makes this a host without the module.
says_why_the_module_declined() {
	# shellcheck disable=SC2016 # for the inner shell
	exits 0 env -u VICQP_ENGINE unshare --mount \
		sh -c 'mount -n -t tmpfs empty /dev && exec "$0" devices --json' "$vicqp" &&
		holds '.engine == "socket" and (.declined | test("^kmod: cannot open /dev/vicqp"))'
}

keeps_names_as_text() {
	exits 0 "$vicqp" devices --json && ! LC_ALL=C grep -q '[^[:print:]]' output &&
		entry 10.4.0.1/24 '.name == "\u001b[1m\\xff\u009b\"\u65e5\u672c"' &&
		exits 0 "$vicqp" devices && shows '^\\x1b\[1m\\xff\\xc2\\x9b"日本 +10\.4\.0\.1/24' &&
		exits 0 env LC_ALL=C "$vicqp" devices && ! LC_ALL=C grep -q '[^[:print:]]' output
}

aligns_the_table() {
	local line widths

	exits 0 "$vicqp" devices && shows "^Engine: $engine" &&
		shows '^eth1 +10\.1\.0\.1/24 +9000 +10000 +up +- +yes +-$' || return
	widths=$(sed -nE '3,$s/ (up|down|no carrier|STATE) .*//p' output |
		while IFS= read -r line; do wc -L <<<"$line"; done | sort -u)
	[[ $widths =~ ^[0-9]+$ ]] || ! show_output
}

marks_a_vic() {
	insmod "$VICQP_TEST_MODULES/vicqp_fake_vic.ko" vendor=0x1137 device=0x0043 || return
	ip address add 10.5.0.1/24 dev fake0 && exits 0 "$vicqp" devices --json
	rmmod vicqp_fake_vic && holds '[.interfaces[] | select(.vic).name] == ["fake0"]'
}

each_has_help() {
	local name

	for name in devices match ping stat; do
		exits 0 "$vicqp" --help && shows "^  $name " &&
			exits 0 "$vicqp" "$name" --json --help && shows "^usage: vicqp $name " || return
	done
}

refuses_misuse() {
	exits 2 "$vicqp" devices --jsno && grep -q '"--jsno"' errors &&
		exits 2 "$vicqp" devices eth0 && grep -q '"eth0"' errors &&
		exits 2 "$vicqp" stat --interval && grep -q 'needs a value' errors &&
		exits 2 "$vicqp" stat --interval soon && grep -q '"soon"' errors &&
		exits 2 "$vicqp" ping --duration=-1 && exits 0 "$vicqp" stat --interval ' 300 MS '
}

notices_a_full_disk() {
	! "$vicqp" devices >/dev/full 2>errors && grep -q 'cannot write' errors
}

add_rail eth1 1 9000 9000 && add_rail eth2 2 && add_rail eth3 3 && add_rail "$ODD_NAME" 4 &&
	ip link set eth2 down && ip -n node2 link set eth3 down &&
	ip address add fd00::1/64 dev eth0 nodad && ip address add fe80::1/64 dev eth0 nodad || exit

check 'each address is listed with its interface' lists_each_address
check 'the interface of the default route comes first' ranks_the_default_route_first
check 'an address that is not published has a reason' says_why_not_published
check 'the setting that excludes an address is named' names_the_setting_that_excludes
check 'wrong settings are refused' refuses_wrong_settings
check 'a better engine says why it declined' says_why_the_module_declined
check 'names stay text' keeps_names_as_text
check 'the table is aligned' aligns_the_table
[[ $engine != kmod ]] || check 'a VIC is marked' marks_a_vic
check 'each command has help' each_has_help
check 'misuse is refused' refuses_misuse
check 'output that cannot be written is an error' notices_a_full_disk
finish
