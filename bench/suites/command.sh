# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The time that each vicqp command takes, beside a usual tool for a like job. bench/command/measure
# names the tools and says what the numbers of a case are. Inputs take up to 1 GB of memory.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS=usual

suite_cases() {
	printf 'native/files/%s ms lower 0.5\n' dss:records:1 \
		{list,verify,prune}:{16:2:4:{400000,4000000},1:100:1:10000000,1000:10:4:1000} \
		verify:{1:2:1:1000,4:2:{10000,100000}:200} recover:{2:10,16:{20000,200000},1000:2000}:72
	printf 'native/files/%s ms lower 1\n' dss:records:30000 {dss,dss-json}:records:300000 \
		dss:{integers:2000000,reals:300000,blob:5000000} {dss,dss-json}:text:5000000
	printf 'native/host/%s ms lower 0.5\n' exec exec-mpiio settings stat:{2,32} devices:{2,100,1000}
	printf 'native/hosts-%s ms lower 0.5\n' {2,16}/{job,job-mpiio,match,doctor,ping}
}

suite_measure() {
	local contender=$1 setup=$2 hosts=1

	[[ $setup != hosts-* ]] || hosts=${setup#*-}
	HOSTS=$hosts timeout -k 2 300 selftests/cluster/hosts "$hosts" \
		bench/command/measure "$contender" "${@:3}"
}
