# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
LONG_PACKAGES += $(DEB_PACKAGES) debootstrap dkms gcc-aarch64-linux-gnu libc6-dev-arm64-cross lintian

long-tests: deb
