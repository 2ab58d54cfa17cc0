# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
.PHONY: install-heat
all: $(HEAT)
install: install-heat

install-heat: all
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(HEAT)
