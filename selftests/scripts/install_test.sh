#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# An installed copy works on its own, wherever it is put.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

prefix=$scratch/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

installs() {
	capture env MAKEFLAGS= make -C "$tree" --assume-old=all --assume-old=mpiio install BUILD="$VICQP_BUILD" \
		PREFIX="$prefix" DESTDIR="$scratch/stage" && [[ ! -e $prefix ]] && mv "stage$prefix" "$prefix"
}

on_two_hosts() {
	capture "$tree/selftests/cluster/hosts" 2 mpirun -x VICQP_VERBOSE=1 "$@"
}

headers_stand_alone() {
	local header language

	for header in "$prefix"/include/vicqp/*.h; do
		for language in c:c99 c:c11 c++:c++11; do
			cc -x"${language%:*}" -std="${language#*:}" -Wall -Wextra -Wpedantic -Werror -fsyntax-only \
				-I"$prefix/include" - <<<"#include <vicqp/${header##*/}>"$'\nint i;' || return
		done
	done
}

example_works() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs vicqp) &&
		cc -O2 -o "$1" "$tree/examples/$1"/*.c "${flags[@]}" -lm &&
		ldd "$1" | grep -qF "$prefix/lib/libvicqp.so.0" &&
		on_two_hosts -H node1:2,node2:2 "./$1" && (($(grep -c ': engine ' output) == 4))
}

every_call_has_a_page() {
	local name

	for name in $(nm -D --defined-only "$prefix/lib/libvicqp.so" | grep -oE 'vicqp_[a-z0-9_]+'); do
		grep -qw "$name" "$prefix/share/man/man3/$name.3" || return
	done
	[[ $name && -s $prefix/share/man/man1/vicqp.1 && -s $prefix/share/man/man4/vicqp.4 ]]
}

versions_agree() {
	local version

	version=$(pkg-config --modversion vicqp) && grep -qx "PACKAGE_VERSION=\"$version\"" "$tree/dkms.conf" &&
		[[ $(head -n 1 "$tree/debian/changelog") == "vicqp ($version) "* ]] &&
		grep -qx "## $version" "$tree/CHANGELOG.md"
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
check 'each header compiles alone, as C and as C++' headers_stand_alone
for folder in "$tree"/examples/*; do
	# An MPI program has a test of its own.
	grep -q '<mpi.h>' "$folder"/*.c ||
		check "examples/${folder##*/} builds with pkg-config, and runs on two hosts" example_works "${folder##*/}"
done
check 'every call has a manual page' every_call_has_a_page
check 'DKMS, the packages and the changelog have the same version' versions_agree
check 'an MPI job runs on the installed provider' mpi_job_runs
check 'the library links no PMIx, libfabric or Jansson' \
	needs_none_of lib/libvicqp.so 'pmix|fabric|jansson'
check 'the provider links no PMIx or Jansson' needs_none_of lib/libfabric/libvicqp-fi.so 'pmix|jansson'
check 'the library exports only its own names, versioned' exports_only lib/libvicqp.so 'vicqp_.*@@|VICQP_[0-9]'
check 'the provider exports only its entry point' exports_only lib/libfabric/libvicqp-fi.so 'fi_prov_ini$'
finish
