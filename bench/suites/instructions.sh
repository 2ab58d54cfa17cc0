# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The instructions that both ends spend, kernel included, beside a bare TCP socket pair, which
# has no message boundaries or tags. A case is ENGINE-KIND:MTU; bench/instructions.c has the kinds.
#
# The cases are "native" only in that the suite boots its own guest, whose clock counts
# instructions. The figures do not depend on the machine's load, so ROUNDS=1 is enough.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS=tcp

suite_cases() {
	local engine kind

	for engine in kmod socket; do
		for kind in message:1500 stream:1500 megabyte:1500 megabyte:9000; do
			echo "native/counted/$engine-$kind instr lower 1"
		done
	done
}

# count CONTENDER NAME...: runs in the guest.
count() {
	local -A figures
	local name run kind

	for name in "${@:2}"; do
		[[ ${name##*/} =~ (.*)-(.*):(.*) ]]
		kind=${BASH_REMATCH[2]} run="MTU=${BASH_REMATCH[3]}"
		[[ $1 == tcp ]] || run+=" VICQP_ENGINE=${BASH_REMATCH[1]}"
		# shellcheck disable=SC2086 # $run is a list of settings
		[[ ${figures[$run]} ]] ||
			figures[$run]=$(env $run selftests/cluster/hosts 2 "$VICQP_BUILD/bench/instructions" "$1") ||
			return
		sed -n "s|^$kind |$name |p" <<<"${figures[$run]}"
	done
}

suite_measure() {
	local series=${SERIES:-6.1}

	selftests/cluster/guest -k "${series%% *}" -i -m \
		bash -c '. bench/suites/instructions.sh && count "$@"' - "$1" "${@:3}" |
		awk '{ print | "cat >&2" } NF == 2 && $1 ~ /^native\//'
}
