# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A shaped link with a 128 KB queue (see bench/bottleneck): 15 senders into one receiver, and one
# sender beside a TCP flow. Emulation is too slow for 16 hosts, so this runs only natively,
# at rates that two cores can forward frame by frame beside 16 ranks.
#
# The cases named "vs-btl" are against Open MPI's TCP BTL. The peer of the others is a "bound": the
# link's rate, headers included; 2% of resends; an equal share.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl bound'

suite_cases() {
	local mbits

	for mbits in 200 400; do
		echo "native/incast$mbits/goodput MB/s higher 0.9"
		echo "native/incast$mbits/goodput-vs-btl MB/s higher 0.95"
		echo "native/incast$mbits/resends % lower 1"
		echo "native/incast$mbits/least-share part higher 0.25"
		echo "native/tcp$mbits/tcp-goodput MB/s higher 0.25"
		echo "native/tcp$mbits/goodput MB/s higher 0"
	done
}

suite_measure() {
	local contender=$1 mbits=${2##*[a-z]} run=(16 bench/bottleneck "$1" "${2##*[a-z]}") figures name key

	[[ $2 != tcp* ]] || run=(3 "${run[@]:1}" tcp)
	case $contender/$2 in
	bound/*) figures=$(printf '%s\n' {,tcp-}"goodput $((mbits / 8))" 'resends 2' 'least-share 1') ;;
	btl/tcp*) ;;
	*) figures=$(VICQP_ENGINE=socket timeout -k 2 90 selftests/cluster/hosts "${run[@]}") || return ;;
	esac
	for name in "${@:3}"; do
		key=${name##*/}
		case $contender/$key in
		vicqp/* | btl/*-vs-btl) ;;
		bound/*-vs-btl | btl/*) not_applicable "$name" && continue ;;
		esac
		awk -v name="$name" -v key="${key%-vs-btl}" '$1 == key { print name, $2 }' <<<"$figures"
	done
}
