#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The preloaded library in programs that it was not built for, and a build that has no MPI.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

preloaded() {
	capture "$VICQP_BUILD/bin/vicqp" exec --mpiio "$@"
}

plain_program_gains_no_other_library() {
	preloaded cat /proc/self/maps >/dev/null && grep -q libvicqp-mpiio.so output &&
		! grep -E '^vicqp|/libmpi|/libvicqp\.so' output
}

# Its own MPI_File_open would succeed.
another_mpi_is_refused() {
	echo 'int MPI_File_open(void) { return 0; }' | cc -shared -fPIC -o libother.so -x c - &&
		echo 'int MPI_File_open(void); int main(void) { return !MPI_File_open(); }' |
		cc -o other -x c - -L. -lother -Wl,-rpath,"$PWD" || return
	! ./other && preloaded ./other && grep -q 'this program uses another; .*MPICC=' output
}

every_file_call_is_caught() {
	local mpi

	mpi=$(ldd "$VICQP_BUILD/lib/vicqp/mpiio.so" | awk '$1 ~ /^libmpi/ { print $3; exit }')
	nm -D --defined-only -j "$mpi" | grep -E '^P?MPI_(File_|Register_datarep)' >theirs &&
		nm -D --defined-only -j "$VICQP_BUILD/lib/libvicqp-mpiio.so" >ours &&
		! grep -vxFf ours theirs
}

make_says_why_it_skips() {
	capture env -u MAKEFLAGS make -C "$tree" BUILD="$PWD/build" MPICC=absent-mpicc mpiio &&
		grep -q '^Skipping libvicqp-mpiio.so: "absent-mpicc -show" fails' output
}

check 'a program without MPI gains no other library' plain_program_gains_no_other_library
check 'a program of another MPI is refused, and told why' another_mpi_is_refused
check "every one of MPI's file calls is caught" every_file_call_is_caught
check 'make says why it skips the layer' make_says_why_it_skips
finish
