# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Two shaped links between two hosts, of equal rates or 4:1, and links that die in mid-transfer.
#
# A "bandwidth" case is against Open MPI's TCP BTL. The "scaling" case beside it is against vicqp
# itself: on one of the equal links ("one"), or on each of the unequal ones alone, added up ("sum").
# A "stall" is the longest that a 1 MiB message takes while each link in turn is out for a second.
# TCP waits for the link, so about 1.5 s, and its target of 20 asks for well under 100 ms.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl one sum'

suite_cases() {
	local where size

	for where in guest native; do
		echo "$where/single/bandwidth:4M MB/s higher 0.95"
		for size in 1M 4M 16M; do
			echo "$where/equal/bandwidth:$size MB/s higher 0.95"
			echo "$where/equal/scaling:$size MB/s higher 1.9"
			echo "$where/unequal/bandwidth:$size MB/s higher 2"
			echo "$where/unequal/scaling:$size MB/s higher 0.9"
		done | sort -s -t/ -k2,2
		echo "$where/down/stall ms lower 20"
		echo "$where/silent/stall ms lower 20"
	done
}

# on_rails RATES CONTENDER PROGRAM...
on_rails() {
	timeout -k 2 120 selftests/cluster/hosts 2 bench/two-rails "$1" bench/launch "${@:2}" |
		awk '{ print | "cat >&2" } NF == 3 && $1 ~ /^(bandwidth:|stall$)/ { print $1, $2 }'
}

# A wrong hardware address makes a link swallow packets while it stays up.
outages() {
	local link neighbour

	for link in 0 1; do
		neighbour="10.$((77 + link)).0.2 dev eth$link"
		if [[ $1 == down ]]; then
			echo "ip link set eth$link down && sleep 1 && ip link set eth$link up &&"
		else
			echo "ip neighbour replace $neighbour lladdr 2:0:0:0:0:1 && sleep 1 &&"
			echo "ip neighbour delete $neighbour &&"
		fi
		echo 'sleep 1 &&'
	done
	echo true
}

# run_contender CONTENDER SETUP MBITS SIZES: prints "bandwidth:SIZE VALUE" or "stall VALUE".
run_contender() {
	local fast=$3 slow=$(($3 / 4)) bandwidth=("$VICQP_BUILD/bench/msg" "bandwidth:$4")

	case $1:$2 in
	one:equal) on_rails "$fast" vicqp "${bandwidth[@]}" ;;
	sum:unequal) on_rails "$fast" vicqp "${bandwidth[@]}" && on_rails "$slow" vicqp "${bandwidth[@]}" ;;
	one:* | sum:*) ;;
	*:single) on_rails "$fast" "$1" "${bandwidth[@]}" ;;
	*:equal) on_rails "$fast,$fast" "$1" "${bandwidth[@]}" ;;
	*:unequal) on_rails "$fast,$slow" "$1" "${bandwidth[@]}" ;;
	*) on_rails "$fast,$fast" "$1" "$VICQP_BUILD/bench/stall" "$(outages "$2")" ;;
	esac
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") mbits=4000 sizes figures name

	[[ ${names[0]} == native/* ]] || mbits=1000
	sizes=$(printf '%s\n' "${names[@]##*:}" | sort -nu | paste -sd,)
	figures=$(VICQP_ENGINE=$(engine_for "$3") run_contender "$contender" "$setup" "$mbits" "$sizes") ||
		return
	for name in "${names[@]}"; do
		case $contender:${name#*/} in
		vicqp:* | btl:*/bandwidth* | btl:*/stall | one:equal/scaling* | sum:unequal/scaling*)
			awk -v name="$name" -v key="${name##*/}" 'BEGIN { sub(/scaling/, "bandwidth", key) }
				$1 == key { total += $2 } END { if (total) print name, total }' <<<"$figures"
			;;
		*) not_applicable "$name" ;;
		esac
	done
}
