#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp doctor, on a host that is broken in one way at a time. Run on two hosts.
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

release=$(uname -r)
export release

# finds CHECK VERDICT PATTERN: PATTERN is looked for in the finding and its remedy.
finds() {
	holds "any(.findings[]; .check == \"$1\" and .verdict == \"$2\" and (.finding + \" \" + .remedy | test(\"$3\")))"
}

# doctor_after STATUS SCRIPT: SCRIPT prepares a private view of the files, and of the module.
doctor_after() {
	# shellcheck disable=SC2016 # for the inner shell
	exits "$1" unshare --mount bash -ec 'mount -t tmpfs none /dev; mount -t tmpfs none /sys
		mount -t overlay -o lowerdir=lib:/usr/lib none /usr/lib
		eval "$0"; exec "$vicqp" doctor --json' "$2"
}

healthy_host_passes() {
	exits 0 "$vicqp" doctor && shows '^ok +provider: libfabric finds it' &&
		shows '^ok +MPI: Open MPI 4' && shows '^ok +network: .* eth0, at 10.77.0.1' &&
		shows '^ok +firewall'
}

module_is_followed_back_to_its_build() {
	local index=lib/modules/$release/modules.dep

	mkdir -p "${index%/*}" && : >"$index" &&
		doctor_after 0 : && finds module warning "not built for Linux $release" &&
		echo 'updates/dkms/vicqp.ko:' >"$index" &&
		doctor_after 0 : && finds module warning 'not loaded, so .* modprobe vicqp' &&
		doctor_after 0 'mkdir -p /sys/kernel/security; echo "none [integrity]" >/sys/kernel/security/lockdown' &&
		finds module warning 'Secure Boot.*mokutil' &&
		doctor_after 0 'mkdir -p /sys/module/vicqp' && finds module warning 'container.*--device' &&
		doctor_after 0 ': >/dev/vicqp' && finds module warning "not the module's device"
}

# with_programs STATUS [NAME OUTPUT]...
with_programs() {
	local status=$1

	rm -rf bin && mkdir bin
	while shift && (($#)); do
		printf '#!/bin/sh\necho "%s"\n' "$2" >"bin/$1" && chmod +x "bin/$1" && shift
	done
	exits "$status" env PATH="$PWD/bin" "$vicqp" doctor --json
}

mpis_are_judged() {
	local hydra=$'HYDRA build details:\n    Version:      4.0.2'

	with_programs 0 && finds MPI warning 'no mpirun' &&
		with_programs 1 mpirun 'mpirun (Open MPI) 4.0.7' && finds MPI problem 'too old' &&
		with_programs 1 mpirun 'mpirun (Open MPI) 4.1.6' ompi_info mca:mtl:psm2: &&
		finds MPI problem 'without libfabric' &&
		with_programs 1 mpirun "$hydra" mpichversion 'MPICH Device: ch4:ucx' && finds MPI problem ch4:ucx &&
		with_programs 0 mpirun "$hydra" mpichversion 'MPICH Device: ch4:ofi' && finds MPI ok 'MPICH 4.0.2' &&
		with_programs 0 mpirun 'Another MPI 7' && finds MPI warning 'Another MPI 7'
}

missing_or_broken_provider_is_found() {
	mkdir -p copy/{bin,lib/libfabric} && cp "$vicqp" copy/bin &&
		exits 1 copy/bin/vicqp doctor --json && finds provider problem 'cannot read' &&
		: >copy/lib/libfabric/libvicqp-fi.so &&
		exits 1 copy/bin/vicqp doctor --json && finds provider problem 'does not accept'
}

settings_are_checked() {
	exits 1 env VICQP_TIMOUT=5 VICQP_IF_INCLUDE=eth9 "$vicqp" doctor --json &&
		finds settings problem 'did you mean VICQP_TIMEOUT' && finds network problem eth9
}

low_locked_limit_is_explained() {
	exits 0 prlimit --memlock=65536 "$vicqp" doctor --json && finds 'locked memory' ok 'only 64 KiB'
}

own_firewall_is_found() {
	drop_udp node1 && exits 1 "$vicqp" doctor --json && finds firewall problem VICQP_PORT_RANGE && mend node1
}

close_all_but_a_range() {
	ip netns exec "$1" nft -f - <<-EOF
		add table inet test
		add chain inet test input { type filter hook input priority 0; policy drop; }
		add rule inet test input iif lo accept
		add rule inet test input meta l4proto != udp accept
		add rule inet test input udp dport 40000-40009 accept
	EOF
}

range_gets_through_a_firewall() {
	close_all_but_a_range node1 && close_all_but_a_range node2 &&
		exits 0 "$vicqp" doctor --json && finds firewall warning 'test input.*VICQP_PORT_RANGE' &&
		exits 0 launch node1:2,node2 -x VICQP_PORT_RANGE=40000-40009 \
			"$vicqp" doctor --json && finds paths ok 'each host' &&
		holds '[.findings[] | select(.check == "firewall") | .host] == ["node1", "node2"]'
}

blocked_path_is_found() {
	exits 1 launch node1,node2 "$vicqp" doctor --json && finds paths problem 'cannot reach.*VICQP_PORT_RANGE'
}

# It is not a setting, and the doctor would say so.
unset VICQP_BUILD
check 'a healthy host passes' healthy_host_passes
check 'a missing module is followed back to its build' module_is_followed_back_to_its_build
check 'MPIs are judged by version and build' mpis_are_judged
check 'a missing or broken provider is found' missing_or_broken_provider_is_found
check 'settings are checked' settings_are_checked
check 'a low limit on locked memory is explained' low_locked_limit_is_explained
check "the host's own firewall is found" own_firewall_is_found
check 'a port range gets a job through a firewall' range_gets_through_a_firewall
# The hosts try for 12 s.
[[ ! ${LONG:-} ]] || check 'without it, the blocked path is found' blocked_path_is_found
finish
