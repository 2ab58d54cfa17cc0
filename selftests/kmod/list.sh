# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # for selftests/run

# add_module_tests PLACE
add_module_tests() {
	local left_out=() source name

	# The debug kernel tracks every object, and is too slow to reach the two greatest caps.
	[[ ${LONG:-} && $1 != debug ]] || left_out+=(-T the_number_of_endpoints_is_capped)
	[[ $1 != debug ]] || left_out+=(-T the_number_of_peers_is_capped)
	for source in selftests/kmod/*_test.c; do
		name=$(basename "$source" _test.c)
		add "$1/kmod/$name" "$VICQP_BUILD/${source%.c}" "${left_out[@]}"
	done
	for name in caller held; do
		add "$1/kmod/$name.32" "$VICQP_BUILD/selftests/kmod/${name}_test.32"
	done
}

for place in "${series[@]}"; do
	add_module_tests "$place"
done
[[ ! ${LONG:-} || ${series[*]} == *debug* ]] || add_module_tests debug
