#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# An administrator's way from the packages to a job and back. Run in a guest.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

release=$(uname -r)
modules=/usr/lib/modules/$release
mapfile -t packages < <(basename -a "$VICQP_BUILD"/deb/*.deb | cut -d_ -f1)
kselftests=$scratch/libexec/vicqp/kselftests
chmod 755 .

# The guest's modules are read-only, and have no headers beside them. DKMS would also build for the
# machine's own kernel; and it and man-db would spend minutes reading files that no test needs.
look_like_an_installed_kernel() {
	mkdir /run/{modules,no-boot} && mount --bind /run/no-boot /boot &&
		tar -C "$modules" -c --exclude={drivers,sound,fs,wireless,bluetooth} . | tar -C /run/modules -x &&
		(cd "$modules" && cp --parents kernel/drivers/net/*.ko* /run/modules) &&
		mount --bind /run/modules "$modules" &&
		ln -sfn "$VICQP_TEST_KERNEL/build" "$modules/build" && rm -f /var/lib/man-db/auto-update &&
		{ [[ ! -d /sys/module/vicqp ]] || rmmod vicqp; }
}

our_files() {
	find /etc /usr/{bin,include,src,lib/{modules-load.d,udev,x86_64-linux-gnu/{,libfabric,pkgconfig}}} /usr/lib \
		/usr/share/{bash-completion/completions,doc,man/man?} /var/lib/dkms /var/lib/dpkg/info -maxdepth 1 -iname '*vicqp*'
	find "$modules/" -name 'vicqp*'
	grep vicqp "$modules/modules.dep"
}

dkms_builds() {
	capture dpkg --install "$VICQP_BUILD"/deb/*.deb && capture dkms status vicqp && grep -q "$release.*installed" output
}

module_loads() {
	xargs modprobe < <(grep -v '^#' /usr/lib/modules-load.d/vicqp.conf) && [[ -c /dev/vicqp ]] &&
		[[ $(modinfo -n vicqp) == */updates/dkms/* ]]
}

as_a_user() {
	local network=(ip netns exec user setpriv --reuid=65534 --regid=65534 --clear-groups)

	capture "${network[@]}" env -i -C /tmp PATH=/usr/bin HOME=/tmp VICQP_SHM=no VICQP_VERBOSE=1 "$@"
}

user_runs_a_job() {
	ip netns add user && ip -n user link set lo up &&
		as_a_user mpirun --oversubscribe --mca plm_rsh_agent false --mca oob_tcp_if_include lo -n 2 \
			vicqp exec --mpiio NPopenmpi -i -n 1 -u 65536 -o /dev/null &&
		grep -q 'Integrity check passed' output && (($(grep -c ': engine kmod' output) == 2)) &&
		as_a_user vicqp-heat && grep -q ': engine kmod' output &&
		as_a_user vicqp doctor && grep -q '^ok  *module' output && grep -q '^ok  *provider' output
}

installed_kselftests_pass() {
	capture env MAKEFLAGS= make -s -C "$tree" install-kselftests BUILD="$VICQP_BUILD" PREFIX="$scratch" \
		--assume-old="$VICQP_BUILD/obj/flags" && capture "$kselftests/run_kselftest.sh" &&
		(($(grep -c '^ok .* selftests: vicqp: [a-z0-9_]*$' output) == $(wc -l <"$kselftests/kselftest-list.txt")))
}

removal_leaves_nothing() {
	[[ $(our_files) ]] && modprobe -r vicqp && capture dpkg --purge "${packages[@]}" && ! our_files | grep .
}

look_like_an_installed_kernel || exit
check 'the packages install, and DKMS builds the module' dkms_builds
check 'the module loads as it would at boot' module_loads
check 'an ordinary user runs jobs on it' user_runs_a_job
check 'the kselftests pass from their installed place' installed_kselftests_pass
check 'removal leaves nothing' removal_leaves_nothing
umount "$modules" /boot
finish
