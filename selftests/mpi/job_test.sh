#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs an unmodified MPI program on two hosts through "vicqp exec", and checks its results.
#
# usage: hosts 2 job_test.sh PROGRAM ENGINES[-lossy][-crowded] [MPI]
#        PROGRAM  semantics, threads, windows, rdma_windows, netpipe, hpcc, lammps or mpi4py
#        ENGINES  kmod, socket, or mixed: the module on node1 and sockets on node2
#        lossy    5% of the UDP frames are lost; others are duplicated or reordered (needs netem)
#        crowded  two ranks on each host
#        MPI      openmpi or mpich, as "make check-mpis" installs them, for the first three programs
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

program=$1 setting=$2 mpi=${3:-debian}
per_host=1
[[ $setting != *-crowded* ]] || per_host=2
ranks=$((2 * per_host))

declare -A engine
case ${setting%%-*} in
mixed) engine=([node1]=kmod [node2]=socket) ;;
*) engine=([node1]=${setting%%-*} [node2]=${setting%%-*}) ;;
esac

MPIRUN=(mpirun)
programs=$VICQP_BUILD/selftests/mpi
if [[ $mpi != debian ]]; then
	programs=$VICQP_BUILD/mpis/$mpi
	MPIRUN[0]=$(readlink -f "$programs/prefix")/bin/mpiexec
fi
[[ $mpi != mpich ]] || MPIRUN=("${MPIRUN[0]}" -hosts "node1:$per_host,node2:$per_host")
export NSTAT_HISTORY=$scratch/nstat

over_vicqp() {
	local words=() node forced

	for node in node1 node2; do
		# The module must be chosen without being asked for.
		forced=()
		[[ ${engine[$node]} == kmod ]] || forced=(VICQP_ENGINE="${engine[$node]}")
		words+=(:)
		[[ $mpi == mpich ]] || words+=(-H "$node:$per_host")
		words+=(-n "$per_host" env VICQP_VERBOSE=1 "${forced[@]}" "$VICQP_BUILD/bin/vicqp" exec "$@")
	done
	nstat --nooutput
	capture "${MPIRUN[@]}" "${words[@]:1}"
}

over_tcp() {
	capture "${MPIRUN[@]}" --mca pml ob1 --mca btl tcp,self -H "node1:$per_host,node2:$per_host" \
		-n "$ranks" "$@"
}

own_program_passes() {
	over_vicqp "$programs/$1_test" "${@:2}" && grep -q '^all cases passed$' output
}

semantics_passes() {
	own_program_passes semantics
}

threads_passes() {
	own_program_passes threads
}

# The program's first case puts 2 MiB and gets them back, and then waits for the file "counted".
window_bytes_are_counted() {
	until "$VICQP_BUILD/bin/vicqp" stat --json --interval 0 | jq -e \
		'.queue_pairs | any([.sent_bytes, .received_bytes] | min >= 2097152)' >/dev/null; do
		[[ ! -e ended ]] || return
		sleep 0.1
	done
	touch counted
}

windows_passes() {
	local remote=() status=0

	[[ $mpi == debian ]] || remote=(--remote)
	window_bytes_are_counted &
	COUNTED=$scratch/counted own_program_passes windows "${remote[@]}" "$@" || status=1
	touch ended
	wait $! && return "$status"
}

# Open MPI 4 on the provider's remote memory. It has no dynamic windows there.
rdma_windows_passes() {
	MPIRUN+=(--mca osc rdma)
	windows_passes --remote counted fence post_and_start lock_and_flush accumulate \
		accumulate_in_order one_swap_wins fetch_and_add_in_threads target_outside_mpi
}

# NetPIPE stops early once a message has taken a second, as it may on a loaded machine.
netpipe_passes() {
	local reached=0 top=1048576

	while ((reached < top)); do
		over_vicqp NPopenmpi -i -n 5 -l $((reached + 1)) -u $((top * 3 / 2 - 1)) -o np.out &&
			! grep -qi failed output || return
		reached=$(awk '/Integrity check passed/ { size = $2 } END { print size; exit !size }' output) ||
			return
	done
}

hpcc_passes() {
	local input=/usr/share/doc/hpcc/examples/_hpccinf.txt

	# Whatever its input, it sends nearly a gigabyte: too many small frames to spoil one by one.
	if [[ $setting == *-lossy* ]]; then
		ip -n node1 link set eth0 mtu 9000 && ip -n node2 link set eth0 mtu 9000 || return
	fi
	sed -E "s/^[0-9]+( +Ns)$/200\1/; s/^[0-9]+( +NBs)$/20\1/; s/^[0-9]+( +Ps)$/$per_host\1/" \
		"$input" >hpccinf.txt
	over_vicqp hpcc && grep -E '^(Success|CommWorldProcs)=|FAILED' hpccoutf.txt &&
		grep -qx Success=1 hpccoutf.txt && grep -qx "CommWorldProcs=$ranks" hpccoutf.txt
}

thermo_lines() {
	sed -n '/^ *Step /,/^Loop time/{/^ *[0-9]/p}' output
}

lammps_passes() {
	local lmp=(lmp -in in.melt -log none)

	sed 's/0 10 0 10 0 10/0 6 0 6 0 6/' /usr/share/lammps/examples/melt/in.melt >in.melt
	over_tcp "${lmp[@]}" && thermo_lines >expected && (($(wc -l <expected) == 6)) &&
		over_vicqp "${lmp[@]}" && thermo_lines | diff expected -
}

mpi4py_passes() {
	over_vicqp /usr/bin/python3 -m mpi4py "$tree/selftests/mpi/objects.py" &&
		grep -q '^all objects came back$' output
}

# Frames are dropped as they arrive, because a sender's qdisc sees whole batches.
# The launcher's own TCP connections are spared.
spoil_network() {
	local node

	for node in node1 node2; do
		ip -n "$node" -batch - <<-EOF || return
			link set eth0 gso_max_segs 1
			link add spoiler up type ifb
		EOF
		tc -n "$node" -batch - <<-EOF || return
			qdisc add dev spoiler root netem limit 100000 loss 5% duplicate 3% delay 500us reorder 90%
			qdisc add dev eth0 ingress
			filter add dev eth0 ingress protocol ip u32 match ip protocol 17 0xff action mirred egress redirect dev spoiler
		EOF
	done
}

frames_were_dropped() {
	{ tc -n node1 -s qdisc show dev spoiler && tc -n node2 -s qdisc show dev spoiler; } |
		awk '/dropped/ { print "#" $0; dropped += $7 } END { exit !dropped }'
}

engines_were_announced() {
	local node

	for node in node1 node2; do
		(($(grep -c "^vicqp: $node: engine ${engine[$node]}\b" output) == per_host)) || return
	done
}

# The launcher talks TCP. A job over TCP would receive nothing else.
traffic_was_not_tcp() {
	nstat IpInReceives TcpInSegs | awk '{ count[$1] = $2 } NR > 1 { print "# " $1, $2 }
		END { exit !(count["IpInReceives"] - count["TcpInSegs"] >= 50) }'
}

[[ $setting != *-lossy* ]] || spoil_network || exit
check "$program gives the right results" "${program}_passes"
check "node1 ran on ${engine[node1]} and node2 on ${engine[node2]}" engines_were_announced
check 'the messages did not go over TCP' traffic_was_not_tcp
[[ $setting != *-lossy* ]] || check 'frames were lost' frames_were_dropped
[[ $program != *windows ]] || check "vicqp's counters showed the window's bytes" test -e counted
finish
