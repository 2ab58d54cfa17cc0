# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables
# Only "make check-mpis" names any.
for mpi in ${OTHER_MPIS:-}; do
	for setting in native/socket native/socket-crowded "$oldest/kmod"; do
		for program in semantics threads windows; do
			add "${setting%/*}/mpis/$mpi.$program.${setting#*/}" "$hosts" 2 \
				selftests/mpi/job_test.sh "$program" "${setting#*/}" "$mpi"
		done
	done
done
# The provider's own tests, under the libfabric 2 that comes with either.
if [[ ${OTHER_MPIS:-} ]]; then
	for source in selftests/fabric/*_test.c; do
		add "native/mpis/libfabric2.$(basename "$source" _test.c)" "$hosts" 2 \
			env VICQP_ENGINE=socket FI_PROVIDER_PATH="$VICQP_BUILD/lib/libfabric" \
			LD_LIBRARY_PATH="$VICQP_BUILD/mpis/$mpi/prefix/lib" "$VICQP_BUILD/${source%.c}"
	done
fi
