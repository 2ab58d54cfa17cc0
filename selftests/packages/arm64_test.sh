#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The user side cross-compiles, against Debian's arm64 libraries unpacked in a scratch folder.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

libraries=$scratch/root/usr/lib/aarch64-linux-gnu

# With package lists of its own, so that the machine gains no architecture.
apt_arm64() {
	apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$scratch/lists" \
		-o Dir::Cache="$scratch/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

libraries_unpack() {
	local package

	mkdir -p lists/partial cache root
	# An unreachable third-party source fails the update, yet leaves Debian's lists usable.
	apt_arm64 update
	apt_arm64 download libfabric{1,-dev} libibverbs{1,-dev} libjansson{4,-dev} libmnl{0,-dev} \
		libopenmpi{3,-dev} libxxhash{0,-dev} || return
	for package in *.deb; do dpkg-deb -x "$package" root || return; done
}

builds() {
	local mpi=$libraries/openmpi

	printf '#!/bin/sh\necho cc -I%s/include -L%s/lib -lmpi\n' "$mpi" "$mpi" >mpicc && chmod +x mpicc &&
		capture env MAKEFLAGS= make -s -j2 -C "$tree" all BUILD="$scratch/build" \
			CC=aarch64-linux-gnu-gcc CFLAGS='-O2 -Werror' MPICC="$scratch/mpicc" \
			CPPFLAGS="-isystem $scratch/root/usr/include" \
			LDFLAGS="-L$libraries -Wl,--allow-shlib-undefined,-rpath-link,$libraries"
}

is_for_arm64() {
	readelf -h "build/$1" | grep -q AArch64
}

check "Debian's arm64 libraries unpack" libraries_unpack
check 'the user side builds without a warning' builds
for file in bin/vicqp lib/libvicqp.so lib/libvicqp-mpiio.so lib/libfabric/libvicqp-fi.so; do
	check "$file is for arm64" is_for_arm64 $file
done
finish
