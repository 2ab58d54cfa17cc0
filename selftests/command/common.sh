# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For tests of the vicqp command, whose argument is the engine that must come to be used.

# shellcheck source=selftests/tap.sh
. "${BASH_SOURCE[0]%/*}/../tap.sh"

export engine=$1 vicqp=$VICQP_BUILD/bin/vicqp LC_ALL=C.UTF-8
[[ $engine == kmod ]] || export VICQP_ENGINE=$engine

# exits STATUS COMMAND...: runs COMMAND with its streams in the files "output" and "errors".
exits() {
	local status=0

	"${@:2}" >output 2>errors </dev/null || status=$?
	sed 's/^/# /' errors
	((status == $1)) || ! echo "# ${*:2} exited with $status"
}

show_output() {
	sed 's/^/# /' output
}

# holds CONDITION: whether the output is one JSON document that meets jq's CONDITION.
holds() {
	[[ $(jq "$1" output) == true ]] || ! show_output
}

# shows PATTERN: whether a line of the output matches.
shows() {
	grep -qE -- "$1" output || ! show_output
}

# eventually COMMAND...: tries until COMMAND succeeds, and shows the last failure if it never does.
eventually() {
	local deadline=$((SECONDS + 60))

	until "$@" >attempt; do
		((SECONDS < deadline)) || ! cat attempt || return
		sleep 0.1
	done
}

# launch HOSTS PROGRAM...: one rank for each mention of a host.
launch() {
	mpirun -H "$1" ${VICQP_ENGINE:+-x VICQP_ENGINE} -x LC_ALL "${@:2}"
}

is_up() {
	[[ $(ip -n "$1" link show "$2") == *"state UP"* ]]
}

# add_rail NAME NUMBER [MTU1 MTU2]: another cable between node1 and node2, on 10.NUMBER.0.0/24.
add_rail() {
	local mtu=(- "${3:-1500}" "${4:-1500}") side

	ip link add "$1" netns node1 type veth peer name "$1" netns node2 || return
	for side in 1 2; do
		ip -n "node$side" address add "10.$2.0.$side/24" dev "$1" &&
			ip -n "node$side" link set "$1" up mtu "${mtu[side]}" || return
	done
	eventually is_up node1 "$1" && eventually is_up node2 "$1"
}

# drop_udp NODE MATCH...: silently drops the UDP packets that arrive at NODE and MATCH.
drop_udp() {
	ip netns exec "$1" nft -f - <<-EOF
		add table inet test
		add chain inet test input { type filter hook input priority 0; }
		add rule inet test input meta l4proto udp ${*:2} drop
	EOF
}

mend() {
	ip netns exec "$1" nft delete table inet test
}
