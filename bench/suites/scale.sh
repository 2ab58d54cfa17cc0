# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The cost of a message beside long queues (bench/queues.c) and many peers (bench/peers.c).
#
# A case that ends in a number is against Open MPI's TCP BTL. One that ends in "growth" is our
# figure at 100,000 against our own at 10 ("at10"). A peer's bytes are against their "budget".
# The BTL drains a queue in reverse in quadratic time, so there it gets only 10,000.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl at10 budget'

MANY=100000

suite_cases() {
	local where kind

	for where in guest native; do
		for kind in {posted,unexpected}{,-any}:{10,$MANY} reverse:{10,10000}; do
			echo "$where/mpi/$kind ns lower 1"
		done
		printf "$where/%s:growth ns lower 0.8\n" {mpi,api}/{posted,unexpected,reverse}{,-any}
	done
	printf 'native/peers/%s:growth ns lower 0.8\n' added connected in-turn
	printf 'native/peers/%s-bytes B lower 1\n' added idle
}

# Prints what CONTENDER runs for the case NAME, if it takes part.
part_in() {
	case $1:$2 in
	vicqp:*:growth) echo "${2%:*}:$MANY" ;;
	vicqp:*-bytes) echo "$2:$MANY" ;;
	at10:*:growth) echo "${2%:*}:10" ;;
	vicqp:* | btl:*[0-9] | budget:*-bytes) echo "$2" ;;
	esac
}

# run_parts CONTENDER SETUP PART...: prints "PART VALUE" for each.
run_parts() {
	local program=queues

	[[ $2 != api ]] || program=queues-api
	case $1:$2 in
	budget:*) printf '%s\n' 'added-bytes 128' 'idle-bytes 2048' ;;
	*:peers) timeout 300 "$VICQP_BUILD/bench/peers" "${3#*:}" | sed "s/ /:${3#*:} /" ;;
	*)
		timeout -k 2 300 selftests/cluster/hosts 2 bench/launch "${1/at10/vicqp}" \
			"$VICQP_BUILD/bench/$program" "${@:3}"
		;;
	esac
}

suite_measure() {
	local contender=$1 setup=$2 figures='' status=0 parts name part

	mapfile -t parts < <(for name in "${@:3}"; do part_in "$contender" "${name##*/}"; done | sort -u)
	((${#parts[@]} == 0)) ||
		figures=$(VICQP_ENGINE=$(engine_for "$3") run_parts "$contender" "$setup" "${parts[@]}") || status=1
	echo "$figures" >&2
	for name in "${@:3}"; do
		part=$(part_in "$contender" "${name##*/}")
		if [[ $part ]]; then
			awk -v name="$name" -v part="$part" '$1 == part { print name, $2 }' <<<"$figures"
		else
			not_applicable "$name"
		fi
	done
	return "$status"
}
