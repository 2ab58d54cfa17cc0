#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# When the provider cannot run, a job under "vicqp exec" fails; it does not go on over TCP.
#
# usage: hosts 2 refusal_test.sh
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

vicqp=$VICQP_BUILD/bin/vicqp

# job PREFIX...: succeeds when the program behind PREFIX moved its messages.
job() {
	capture mpirun --mca odls_base_sigkill_timeout 0 \
		-H node1,node2 "$@" NPopenmpi -i -n 1 -u 8 -o np.out && grep -q 'Integrity check passed' output
}

# refused REASON PREFIX...
refused() {
	! job "${@:2}" && ! grep -q 'Integrity check' output && grep -qE "$1" output
}

# The device is hidden, so that this holds on a machine with the module too.
[[ ! -e /dev/vicqp ]] || mount --bind /dev/null /dev/vicqp

mkdir -p missing/bin broken/bin broken/lib/libfabric
cp "$vicqp" missing/bin
cp "$vicqp" broken/bin
echo 'not a library' >broken/lib/libfabric/libvicqp-fi.so

check 'the job runs over TCP without vicqp exec' job env
check 'the job runs under vicqp exec' job "$vicqp" exec
check 'a forced module that is absent fails the job' \
	refused 'vicqp: .*(kmod|/dev/vicqp)' env VICQP_ENGINE=kmod "$vicqp" exec
check 'an unknown engine fails the job' \
	refused 'vicqp: .*VICQP_ENGINE' env VICQP_ENGINE=pigeon "$vicqp" exec
check 'a missing provider fails the job' refused 'vicqp.*libvicqp-fi' "$PWD/missing/bin/vicqp" exec
check 'a provider that does not load fails the job' \
	refused 'vicqp.*libvicqp-fi|PML cm cannot be selected' "$PWD/broken/bin/vicqp" exec
finish
