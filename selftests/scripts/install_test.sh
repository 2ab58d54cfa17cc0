#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# An installed copy works on its own, wherever it is put.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

prefix=$scratch/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

installs() {
	capture env MAKEFLAGS= make -C "$tree" --assume-old=all install BUILD="$VICQP_BUILD" \
		PREFIX="$prefix" DESTDIR="$scratch/stage" && [[ ! -e $prefix ]] && mv "stage$prefix" "$prefix"
}

on_two_hosts() {
	capture "$tree/selftests/cluster/hosts" 2 mpirun --mca mpi_yield_when_idle 1 -x VICQP_VERBOSE=1 "$@"
}

headers_stand_alone() {
	local header

	for header in "$prefix"/include/vicqp/*.h; do
		cc -std=c99 -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" -xc - \
			<<<"#include <vicqp/${header##*/}>" || return
	done
}

example_builds() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs vicqp) &&
		cc -O2 -o heat "$tree"/examples/heat/*.c "${flags[@]}" -lm &&
		ldd heat | grep -qF "$prefix/lib/libvicqp.so.0"
}

example_runs() {
	on_two_hosts -H node1:2,node2:2 ./heat && (($(grep -c ': engine ' output) == 4))
}

mpi_job_runs() {
	on_two_hosts -H node1,node2 -x LD_DEBUG=files -x LD_DEBUG_OUTPUT="$PWD/loaded" \
		"$prefix/bin/vicqp" exec NPopenmpi -i -n 1 -u 65536 -o np.out &&
		grep -q 'Integrity check passed' output && (($(grep -c ': engine ' output) == 2)) &&
		grep -qF "$prefix/lib/libfabric/libvicqp-fi.so" loaded.*
}

# needs_none_of FILE PATTERN
needs_none_of() {
	readelf -d "$prefix/$1" >dynamic && ! grep -E "NEEDED.*($2)" dynamic
}

# exports_only FILE PATTERN
exports_only() {
	nm -D --defined-only "$prefix/$1" >symbols && [[ -s symbols ]] && ! grep -viE " ($2)" symbols
}

check 'make install writes only under DESTDIR' installs
check 'each header compiles alone' headers_stand_alone
check 'the example builds with pkg-config' example_builds
check 'the example runs on two hosts' example_runs
check 'an MPI job runs on the installed provider' mpi_job_runs
check 'the library links no PMIx, libfabric or Jansson' \
	needs_none_of lib/libvicqp.so 'pmix|fabric|jansson'
check 'the provider links no PMIx or Jansson' needs_none_of lib/libfabric/libvicqp-fi.so 'pmix|jansson'
check 'the library exports only its own names' exports_only lib/libvicqp.so vicqp_
check 'the provider exports only its entry point' exports_only lib/libfabric/libvicqp-fi.so 'fi_prov_ini$'
finish
