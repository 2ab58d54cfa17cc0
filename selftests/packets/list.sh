# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables
add_programs native packets "$hosts" 2 env VICQP_ENGINE=socket
if [[ ${LONG:-} ]]; then
	for place in "${series[@]}"; do
		add_programs "$place" packets "$hosts" 2 env VICQP_ENGINE=kmod
	done
else
	add "$oldest/packets/bad" "$hosts" 2 env VICQP_ENGINE=kmod "$VICQP_BUILD/selftests/packets/bad_test" \
		-t truncated -t fragmented -t wrongly_checksummed
fi
