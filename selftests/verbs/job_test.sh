#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Jobs on the verbs engine. Soft-RoCE works only in the first network namespace, so a rank passes
# for another host by a boot id and addresses of its own.
#
# usage: soft-roce job_test.sh
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

vicqp=$VICQP_BUILD/bin/vicqp
heat=("$VICQP_BUILD/bin/vicqp-heat")
MPIRUN=(timeout 100 mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm_rsh_agent false)
export VICQP_ENGINE=verbs

# on_two_hosts ADDRESSES COMMAND...: N in ADDRESSES stands for the number of the host.
on_two_hosts() {
	local words=() host

	for host in 1 2; do
		cat /proc/sys/kernel/random/uuid >"boot$host"
		# shellcheck disable=SC2016 # for the inner shell
		words+=(: -n 1 unshare --mount sh -c 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"'
			"boot$host" env VICQP_IF_INCLUDE="${1//N/$host}" "${@:2}")
	done
	capture "${MPIRUN[@]}" "${words[@]:1}"
}

sent_by() {
	cat "/sys/class/infiniband/$1/ports/1/hw_counters/sent_pkts"
}

# carried_by ADAPTERS COMMAND...
carried_by() {
	local -A before
	local adapter

	for adapter in $1; do before[$adapter]=$(sent_by "$adapter"); done
	"${@:2}" || return
	for adapter in $1; do (($(sent_by "$adapter") > before[$adapter] + 100)) || return; done
}

mpi_passes() {
	on_two_hosts 10.78.1.N/32,10.78.2.N/32 "$vicqp" exec "$VICQP_BUILD/selftests/mpi/semantics_test" &&
		grep -q '^all cases passed$' output
}

mixing_is_refused() {
	! capture "${MPIRUN[@]}" -n 1 "${heat[@]}" : -n 1 env VICQP_ENGINE=socket "${heat[@]}" &&
		grep -q 'set VICQP_ENGINE=verbs on every rank or on none' output
}

adapters_are_listed_and_not_chosen() {
	VICQP_ENGINE='' capture "$vicqp" devices --json && jq -e '.engine != "verbs" and
		[.adapters[] | [.name, .link, .mtu, .state]] == [["rxe1", "RoCE v2", 1024, "up"], ["rxe2", "RoCE v2", 4096, "up"]]' output
}

a_low_limit_is_named() {
	! capture prlimit --memlock=65536 setpriv --bounding-set -ipc_lock "$vicqp" devices &&
		grep -q 'check ulimit -l' output
}

check 'an MPI program runs on two rails' carried_by 'rxe1 rxe2' mpi_passes
check 'a library job runs over IPv6' carried_by rxe2 on_two_hosts fd78:2::N/128 "${heat[@]}"
check 'ranks of one host loop through the adapter' carried_by rxe1 \
	capture "${MPIRUN[@]}" -n 2 env VICQP_SHM=no VICQP_IF_INCLUDE=roce1 "${heat[@]}"
check 'a job that mixes engines is refused' mixing_is_refused
check 'adapters are listed, and not chosen unasked' adapters_are_listed_and_not_chosen
check 'a low limit on locked memory is named' a_low_limit_is_named
finish
