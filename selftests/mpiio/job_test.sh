#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs unmodified MPI programs through "vicqp exec --mpiio", with two ranks on each of two hosts.
#
# usage: hosts 2 job_test.sh PROGRAM...
#        PROGRAM  datatype, calls, threads, progress, errors, fatal, foreign, fortran,
#                 f08, h5py, pnetcdf or lammps
#
# The launcher is the mpirun on PATH, of Open MPI or of MPICH.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

programs=$VICQP_BUILD/selftests/mpiio

launch() {
	capture mpirun -host node1:2,node2:2 -n 4 "$@"
}

# layer_has VERB PROGRAM...: the line at each close shows that the layer "read" or "wrote" a file.
layer_has() {
	launch env VICQP_VERBOSE=1 "$VICQP_BUILD/bin/vicqp" exec --mpiio "${@:2}" &&
		grep -aq "^vicqp: mpiio: .* $1 [1-9]" output
}

with_layer() {
	layer_has wrote "$@"
}

# both_ways PROGRAM...: leaves in "plain" the files that MPI's own I/O writes.
both_ways() {
	mkdir plain && (cd plain && launch "$@") && with_layer "$@"
}

own_program_passes() {
	with_layer env "${@:2}" "$programs/$1_test" && grep -aq '^all cases passed$' output
}

datatype_passes() {
	own_program_passes datatype SEEDS="${SEEDS:-1000}"
}

calls_passes() {
	own_program_passes calls "$@" && grep -aq '^files worked within MPI_Finalize$' output &&
		grep -aqF 'vicqp: mpiio: red?[31m?line: rank 0' output
}

threads_passes() {
	calls_passes THREADS=multiple
}

# Over TCP, MPI's messages move only while a rank calls MPI.
progress_passes() {
	with_layer env OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self FI_PROVIDER=tcp \
		"$programs/calls_test" pending_messages && grep -aq '^all cases passed$' output
}

errors_passes() (
	mkdir small frozen && mount -t tmpfs -o size=64k small small || return
	trap 'umount small frozen' EXIT
	mount -t tmpfs -o ro frozen frozen || return
	own_program_passes errors
)

fatal_passes() {
	! with_layer "$programs/errors_test" fatal && ! grep -aq passed output &&
		grep -aq 'mpiio: MPI_File_write_at failed on test.dat, and its errors are' output
}

# OTHER_BUILD is for an MPI of another ABI.
foreign_passes() {
	! launch "$OTHER_BUILD/bin/vicqp" exec --mpiio "$programs/calls_test" names &&
		grep -aq 'this program uses another; .*MPICC=' output && ! grep -aq passed output
}

fortran_passes() {
	both_ways "$programs/field${1:-}" && cmp field.dat plain/field.dat
}

f08_passes() {
	fortran_passes -f08
}

h5py_passes() {
	both_ways /usr/bin/python3 -m mpi4py "$tree/selftests/mpiio/hyperslabs.py" &&
		h5diff field.h5 plain/field.h5 && h5diff field.h5 field.h5 plain zipped
}

pnetcdf_passes() {
	both_ways ncmpigen -v 5 -o weather.nc "$tree/selftests/mpiio/weather.cdl" &&
		cdfdiff weather.nc plain/weather.nc &&
		layer_has read ncmpidiff weather.nc plain/weather.nc &&
		grep -aq '^All variables of two files are the same' output
}

lammps_passes() {
	{
		sed 's/0 10 0 10 0 10/0 6 0 6 0 6/; /^run/d' /usr/share/lammps/examples/melt/in.melt
		echo 'dump atoms all atom/mpiio 10 atoms.mpiio'
		echo 'dump speeds all custom/mpiio 10 speeds.mpiio id vx vy vz'
		echo 'run 30'
	} >in.melt
	both_ways lmp -in "$PWD/in.melt" -log none -screen none &&
		cmp atoms.mpiio plain/atoms.mpiio && cmp speeds.mpiio plain/speeds.mpiio &&
		(($(grep -c '^ITEM: TIMESTEP' atoms.mpiio) == 4))
}

for program; do
	mkdir "$scratch/$program" && cd "$scratch/$program" || exit
	check "$program" "${program}_passes"
done
finish
