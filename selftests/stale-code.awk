# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Succeeds if a guest's first splat is the emulator's fault and not the kernel's.
#
# To switch a static key, Linux puts a breakpoint in its code for a moment. QEMU 7.2 can go on
# running its translation of that after the byte has been replaced. The kernel then dies of an
# int3 at a place where its own dump of the code shows none.

!seen && /BUG|WARNING:|Oops|UBSAN:|int3:|Call Trace:|unregister_netdevice/ {
	seen = 1
	is_trap = /int3: 0000/
}

is_trap && / Code: .*<..>/ {
	is_stale = !/ cc <..>/
	is_trap = 0
}

END { exit !is_stale }
