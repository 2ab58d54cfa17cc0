#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs MPI jobs on networks that mislead, with no setting for vicqp, and checks which links carry
# their data. Only the launcher is told which interface to use: eth0.
#
# usage: hosts 2 topology_test.sh ENGINE     the engine that the ranks are expected to choose
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

engine=$1
PATIENCE=60
declare -A marked

# on_hosts LINE...: commands of ip, in which @ stands for the host's number.
on_hosts() {
	printf '%s\n' "${@//@/1}" | ip -n node1 -batch - &&
		printf '%s\n' "${@//@/2}" | ip -n node2 -batch -
}

# cable NAME ADDRESS. Ends with the same index would learn of their carrier late.
cable() {
	ip link add "$1" index 100 type veth peer name "$1" index 101 netns node2 &&
		on_hosts "address add dev $1 $2" "link set $1 up"
}

# drop_udp_on NAME
drop_udp_on() {
	nft "table inet hole { chain in { type filter hook input priority 0;
		iifname $1 meta l4proto udp drop; }; }"
}

# Sets $carriers to the interfaces that have sent 1 MB since the last mark_traffic.
find_carriers() {
	local name sent

	carriers=''
	while IFS=' :' read -r name _ _ _ _ _ _ _ _ sent _; do
		[[ $sent == *[!0-9]* || ! $sent || $name == lo ]] && continue
		((sent - ${marked[$name]:-0} < 1000000)) || carriers+=${carriers:+ }$name
		[[ ${1:-} != mark ]] || marked[$name]=$sent
	done < <(sort /proc/net/dev)
}

mark_traffic() {
	marked=()
	find_carriers mark
}

# Waits until the data goes by exactly these interfaces.
await_carriers() {
	local deadline=$((SECONDS + PATIENCE))

	while ((SECONDS < deadline)) && kill -0 "$job"; do
		mark_traffic
		sleep 0.2
		find_carriers
		[[ $carriers != "$*" ]] || return 0
	done
	echo "# the data went by '$carriers', and not by '$*'"
	return 1
}

# during_job COMMAND...: the command runs while checked messages flow, and both must succeed.
during_job() {
	local status=0

	rm -f enough
	capture timeout -k 2 $((3 * PATIENCE)) mpirun \
		--mca oob_tcp_if_include eth0 -H node1,node2 -x VICQP_VERBOSE=1 \
		"$VICQP_BUILD/bin/vicqp" exec "$VICQP_BUILD/selftests/mpi/stream_test" &
	job=$!
	"$@" || status=1
	touch enough
	wait "$job" && ((status == 0)) && grep -q '^all cases passed$' output &&
		(($(grep -c "^vicqp: node[12]: engine $engine\b" output) == 2))
}

same_docker0() {
	cable docker0 172.17.0.1/16 && on_hosts 'route add default dev docker0' &&
		during_job await_carriers eth0
}

silent_interface() {
	cable eth1 10.1.0.@/24 && on_hosts 'route add default dev eth1' && drop_udp_on eth1 &&
		during_job await_carriers eth0
}

unequal_mtus() {
	on_hosts 'link set eth0 gso_max_segs 1' && ip link set eth0 mtu 9000 &&
		during_job await_carriers eth0
}

break_each_rail() {
	await_carriers eth0 eth1 &&
		drop_udp_on eth0 && await_carriers eth1 &&
		nft flush ruleset && await_carriers eth0 eth1 &&
		ip link set eth1 down && await_carriers eth0 &&
		ip link set eth1 up && await_carriers eth0 eth1
}

failing_rails() {
	cable eth1 10.1.0.@/24 && during_job break_each_rail
}

# The launcher speaks only IPv4, so it gets a cable that no UDP can cross.
ipv6_only() {
	cable eth1 'fd00::@/64 nodad' && drop_udp_on eth0 && during_job await_carriers eth1
}

router() {
	ip netns add router && ip link delete eth0 || return
	for host in 1 2; do
		ip -n router -batch - <<-EOF || return
			link add port$host index 10$host up type veth peer name eth0 netns node$host
			address add 10.$host.0.254/24 dev port$host
		EOF
	done
	ip netns exec router sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward' &&
		on_hosts 'address add 10.@.0.1/24 dev eth0' 'link set eth0 up' \
			'route add default via 10.@.0.254' &&
		printf '%s\n' '127.0.0.1 localhost' '10.1.0.1 node1' '10.2.0.1 node2' >/run/hosts &&
		during_job await_carriers eth0
}

# try NAME FUNCTION: one case, after which only eth0 is left.
try() {
	check "$@"
	nft flush ruleset
	ip -force -batch - <<<$'link delete eth1\nlink delete docker0' 2>/dev/null
}

try 'every host has the same docker0 address' same_docker0
try 'the first interface drops its packets silently' silent_interface
try 'rails fail in mid-transfer and return' failing_rails
try 'only IPv6 passes' ipv6_only
try 'the MTU is 9000 against 1500' unequal_mtus
try 'the hosts are on different subnets behind a router' router
finish
