# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables
for name in layout slice; do
	add "native/fcoll/$name" "$VICQP_BUILD/selftests/fcoll/${name}_test"
done
for name in model situations selection sieve; do
	add "native/fcoll/$name" "$hosts" 2 env VICQP_ENGINE=socket "$VICQP_BUILD/selftests/fcoll/${name}_test"
done
add native/fcoll/heat "$hosts" 2 env VICQP_ENGINE=socket selftests/fcoll/heat_test.sh
if [[ ${LONG:-} ]]; then
	add "$oldest/fcoll/model" "$hosts" 2 \
		env VICQP_ENGINE=kmod SEEDS=2 "$VICQP_BUILD/selftests/fcoll/model_test"
	add native/fcoll/huge "$hosts" 2 env VICQP_ENGINE=socket "$VICQP_BUILD/selftests/fcoll/huge_test"
	add native/fcoll/model.long "$hosts" 2 \
		env VICQP_ENGINE=socket SEED=100 SEEDS=150 "$VICQP_BUILD/selftests/fcoll/model_test"
fi
