# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # selftests/run sets the variables
add native/checkpoint/format "$VICQP_BUILD/selftests/checkpoint/format_test"
for name in api damage command; do
	add "native/checkpoint/$name" "$hosts" 2 \
		env VICQP_ENGINE=socket "$VICQP_BUILD/selftests/checkpoint/${name}_test"
done
add native/checkpoint/examples "$hosts" 2 env VICQP_ENGINE=socket selftests/checkpoint/examples_test.sh
add native/checkpoint/kill.heat "$hosts" 3 selftests/checkpoint/kill_test.sh heat local 1 socket
