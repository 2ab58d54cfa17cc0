# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

# Yields $(2) if kmod/probes/$(1).c compiles. Backports make version numbers useless for this.
vicqp_probe = $(shell $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-DKBUILD_MODNAME='"vicqp"' -w -fsyntax-only $(src)/kmod/probes/$(1).c 2>/dev/null && echo $(2))

ccflags-y := -I$(src)
CFLAGS_kmod/permit.o = $(call vicqp_probe,sendmsg_hook_length,-DHAVE_SENDMSG_HOOK_LENGTH)

obj-m := vicqp.o
vicqp-y := $(addprefix kmod/,demux.o device.o endpoint.o held.o interface.o match.o peer.o \
	permit.o pool.o qp.o ring.o route.o rx.o shortcut.o socket.o stride.o tx.o wait.o)

ifeq ($(VICQP_SELFTESTS),y)
obj-m += selftests/kmod/vicqp_fake_vic.o
selftests/kmod/vicqp_fake_vic-y := selftests/kmod/module/fake_vic.o
# Only a kernel that can notice its faults gets this one.
ifdef CONFIG_KASAN
obj-m += selftests/kmod/vicqp_planted.o
selftests/kmod/vicqp_planted-y := selftests/kmod/module/planted.o
endif
endif
