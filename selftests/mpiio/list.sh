# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables

add native/mpiio/preload selftests/mpiio/preload_test.sh
add native/mpiio/calls "$hosts" 2 selftests/mpiio/job_test.sh datatype threads progress errors
add native/mpiio/programs "$hosts" 2 selftests/mpiio/job_test.sh f08 h5py pnetcdf lammps
if [[ ${LONG:-} ]]; then
	add native/mpiio/variants "$hosts" 2 selftests/mpiio/job_test.sh calls fatal fortran
	add native/mpiio/many_datatypes "$hosts" 2 env SEEDS=50000 selftests/mpiio/job_test.sh datatype
	add "$newest/mpiio/calls" "$hosts" 2 env VICQP_ENGINE=kmod selftests/mpiio/job_test.sh calls
fi
# Only "make check-mpis" names any.
for mpi in ${OTHER_MPIS:-}; do
	mpiio_cases=(datatype calls threads progress errors fatal fortran)
	[[ $mpi != mpich ]] || mpiio_cases+=(foreign)
	add "native/mpis/$mpi.mpiio" "$hosts" 2 env OTHER_BUILD="$VICQP_BUILD" \
		VICQP_BUILD="$VICQP_BUILD/mpis/$mpi/mpiio" PATH="$VICQP_BUILD/mpis/$mpi/prefix/bin:$PATH" \
		selftests/mpiio/job_test.sh "${mpiio_cases[@]}"
done
