# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # for selftests/run

if [[ ${LONG:-} ]]; then
	add native/packages/lintian selftests/packages/lintian_test.sh
	add native/packages/arm64 selftests/packages/arm64_test.sh
	for place in "${series[@]}"; do
		[[ $place == debug ]] || add "$place/packages/install" selftests/packages/install_test.sh
	done
fi
