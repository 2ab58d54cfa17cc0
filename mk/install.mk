# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installation: the products, the manual, the module's sources and tests, and Debian's packages.

ROOT = $(DESTDIR)$(PREFIX)
HEADERS := lib/include/vicqp

# $(call man_page,NAME.SECTION,PAGE,HEADERS)
define man_page
MAN_PAGES += $(BUILD)/man/$1
$(BUILD)/man/$1: docs/$2.md $3 scripts/man-page
	$$(call say,MAN,$$@)
	@mkdir -p $$(@D)
	$(Q)scripts/man-page $1 $(VERSION) docs/$2.md $3 >$$@
endef
# $(call api_page,NAME,PAGE,HEADER_NAMES)
api_page = $(eval $(call man_page,$1.3,$2,$(3:%=$(HEADERS)/%.h)))

$(eval $(call man_page,vicqp.1,command))
$(eval $(call man_page,vicqp.4,uapi,uapi/vicqp.h))
$(foreach page,admin mpi mpiio settings,$(eval $(call man_page,vicqp-$(page).7,$(page))))
$(call api_page,vicqp,api,job msg)
$(call api_page,vicqp-coll,collectives,coll)
$(call api_page,vicqp-fcoll,fcoll,layout fcoll)
$(foreach part,checkpoint crcp dss io rma,$(call api_page,vicqp-$(part),$(part),$(part)))

.PHONY: install install-manual install-dkms install-kselftests deb

# The layout is fixed, because the command finds the provider relative to itself.
install: all install-manual
	install -D -m 755 -t '$(ROOT)/bin' $(COMMAND)
	install -D -m 644 -t '$(ROOT)/lib' $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) '$(ROOT)/lib/libvicqp.so'
	install -D -m 644 -t '$(ROOT)/lib/libfabric' $(PROVIDER)
	install -D -m 644 -t '$(ROOT)/include/vicqp' $(HEADERS)/*.h
	{ echo 'prefix=$(PREFIX)'; sed '/^#/d; s/@VERSION@/$(VERSION)/' vicqp.pc.in; } | \
		install -D -m 644 /dev/stdin '$(ROOT)/lib/pkgconfig/vicqp.pc'
	install -D -m 644 dist/completion.bash '$(ROOT)/share/bash-completion/completions/vicqp'

# The installed pages share one folder, and have no source tree to link to.
FLATTEN_LINKS := s,]\(docs/,](,g; s,\[([^]]*)]\(\.\./[^)]*\),\1,g

# Each call that a page declares gets a link to it.
install-manual: $(MAN_PAGES)
	install -D -m 644 -t '$(ROOT)/share/doc/vicqp' README.md CHANGELOG.md CONTRIBUTING.md docs/*
	cd '$(ROOT)/share/doc/vicqp' && sed -Ei '$(FLATTEN_LINKS)' *.md
	for page in $^; do install -D -m 644 -t '$(ROOT)/share/man/man'"$${page##*.}" "$$page" || exit; done
	for page in $(filter %.3,$^); do \
		sed -n '/^\.SH/,$$s/^[a-z][a-z0-9_ ]*[ *]\(vicqp_[a-z0-9_]*\)(.*/\1/p' "$$page" | \
			xargs -I{} ln -sf "$${page##*/}" '$(ROOT)/share/man/man3/{}.3' || exit; done

install-dkms:
	install -d '$(DESTDIR)/usr/src/vicqp-$(VERSION)'
	cp --parents -t '$(DESTDIR)/usr/src/vicqp-$(VERSION)' Kbuild dkms.conf kmod/*.[ch] \
		kmod/probes/*.c uapi/*.h
	install -D -m 644 -t '$(DESTDIR)/lib/udev/rules.d' dist/60-vicqp.rules
	install -D -m 644 dist/modules-load.conf '$(DESTDIR)/usr/lib/modules-load.d/vicqp.conf'

KSELFTESTS := $(filter $(BUILD)/selftests/kmod/%,$(TEST_PROGRAMS))
KSELFTESTS_ROOT = $(ROOT)/libexec/vicqp/kselftests

install-kselftests: $(KSELFTESTS) | $(BUILD)/linux
	install -D -t '$(KSELFTESTS_ROOT)/vicqp' $^
	install -D -t '$(KSELFTESTS_ROOT)' $(KSELFTEST)/run_kselftest.sh
	install -D -t '$(KSELFTESTS_ROOT)/kselftest' $(KSELFTEST)/kselftest/*
	echo timeout=600 >'$(KSELFTESTS_ROOT)/vicqp/settings'
	printf 'vicqp:%s\n' $(notdir $^) >'$(KSELFTESTS_ROOT)/kselftest-list.txt'

# dpkg-buildpackage writes beside the tree, so it is given a copy.
deb:
	$(Q)scripts/need-packages $(DEB_PACKAGES)
	$(Q)rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/vicqp
	$(Q)cp -a $(filter-out build $(BUILD),$(wildcard *)) $(BUILD)/deb/vicqp
	$(Q)cd $(BUILD)/deb/vicqp && env -u MAKEFLAGS -u MFLAGS -u BUILD -u PREFIX -u CFLAGS \
		dpkg-buildpackage --build=binary --no-sign >../log 2>&1 || { tail -n 40 ../log; exit 1; }
	$(Q)rm -rf $(BUILD)/deb/vicqp && ls $(BUILD)/deb/*.deb
