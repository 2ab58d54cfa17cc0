# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Says which tests there are: list_tests prints the name and the command of each, a line apiece.

hosts=selftests/cluster/hosts
read -ra series <<<"${SERIES:-6.1 6.12}"

# add NAME COMMAND...
add() {
	local name=$1

	shift
	[[ ! $name =~ ${TESTS:-^} ]] || echo "$name ${*@Q}"
}

# add_programs PLACE FOLDER [PREFIX...]: one test for each FOLDER/*_test.c, run behind PREFIX.
add_programs() {
	local source name

	for source in "selftests/$2"/*_test.c; do
		name=$(basename "$source" _test.c)
		add "$1/$2/$name" "${@:3}" "$VICQP_BUILD/${source%.c}"
	done
}

# add_library_tests PLACE ENGINE
add_library_tests() {
	local folder name

	for name in route ranking; do
		add "$1/engine/$name" unshare --map-root-user \
			env VICQP_ENGINE="$2" "$VICQP_BUILD/selftests/engine/${name}_test"
	done
	for folder in api fabric; do
		add_programs "$1" "$folder" "$hosts" 2 \
			env VICQP_ENGINE="$2" FI_PROVIDER_PATH="$VICQP_BUILD/lib/libfabric"
	done
}

# add_networks PLACE ENGINE NAME...: tests of selftests/networks, and MPI jobs for the name "mpi".
add_networks() {
	local name

	for name in "${@:3}"; do
		if [[ $name == mpi ]]; then
			add "$1/mpi/topology.$2" "$hosts" 2 selftests/mpi/topology_test.sh "$2"
		else
			add "$1/networks/$name" "$hosts" 2 \
				env VICQP_ENGINE="$2" "$VICQP_BUILD/selftests/networks/${name}_test"
		fi
	done
}

# add_jobs PLACE SETTING [PROGRAM...]
add_jobs() {
	local programs=("${@:3}") program

	((${#programs[@]})) || programs=(semantics threads netpipe hpcc lammps mpi4py)
	for program in "${programs[@]}"; do
		add "$1/mpi/$program.$2" "$hosts" 2 selftests/mpi/job_test.sh "$program" "$2"
	done
}

# add_commands PLACE ENGINE TEST...
add_commands() {
	local -A sizes=([match]=3 [ping]=4)
	local name

	for name in "${@:3}"; do
		add "$1/command/$name.$2" "$hosts" "${sizes[$name]:-2}" \
			"selftests/command/${name}_test.sh" "$2"
	done
}

list_tests() {
	local oldest=${series[0]} newest=${series[-1]} script place engine

	add_programs native unit
	add_programs native sim
	add_library_tests native socket
	for script in selftests/scripts/*_test.sh; do
		add "native/scripts/$(basename "$script" _test.sh)" "$script"
	done
	add native/mpi/refusal "$hosts" 2 selftests/mpi/refusal_test.sh
	add_networks native socket paths sizes rails mpi
	add_commands native socket devices doctor match settings stat
	add native/mpi/crowd "$hosts" 16 selftests/mpi/crowd_test.sh
	add_jobs native socket
	add_jobs native socket-crowded semantics hpcc lammps

	for place in "${series[@]}"; do
		add "$place/guest/bad_buffer" "$hosts" 2 \
			env VICQP_ENGINE=kmod "$VICQP_BUILD/selftests/guest/bad_buffer_test"
		for engine in kmod socket; do
			add "$place/guest/stock_buffers.$engine" "$hosts" 2 \
				env VICQP_ENGINE=$engine "$VICQP_BUILD/selftests/guest/stock_buffers_test"
			add "$place/engine/stacked.$engine" \
				env VICQP_ENGINE=$engine "$VICQP_BUILD/selftests/engine/stacked_test"
		done
	done
	# A guest is slow, so the kernels share between them the tests of what lies above the module.
	add_library_tests "$newest" kmod
	add_networks "$oldest" kmod rails
	add_networks "$newest" kmod paths stacked
	add_commands "$oldest" kmod devices device_access stat owners
	add_jobs "$oldest" kmod
	add_jobs "$newest" mixed netpipe hpcc lammps mpi4py
	add_jobs "$oldest" mixed-lossy semantics threads netpipe lammps mpi4py
	# The other folders list their own tests.
	for script in selftests/*/list.sh; do
		# shellcheck source=/dev/null
		. "$script"
	done
	[[ ${LONG:-} ]] || return 0

	[[ $oldest == "$newest" ]] || add_library_tests "$oldest" kmod
	add_networks native socket many no_path
	add_commands native socket ping
	add_jobs "$oldest" mixed-lossy hpcc
	add_networks "$oldest" kmod many sizes mpi
	add_networks "$newest" kmod no_path
	add_commands "$oldest" kmod match
	add_commands "$newest" kmod ping
	add_commands "$newest" socket owners
	add_jobs "$newest" mixed semantics threads
	add_jobs "$newest" kmod-lossy
	add_jobs "$newest" socket-lossy semantics
}
