#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs the commands and the programs that the docs show, on an installed copy and private hosts.
# Those that need root, make or Slurm are left to the tests of the packages and of Slurm.
set -u
[[ ${1:-} ]] || exec "${0%/*}/../cluster/hosts" 4 "$0" inside
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

PATH=$scratch/prefix/bin:$PATH
export PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig OMPI_MCA_rmaps_base_oversubscribe=1
pages=("$tree"/*.md "$tree"/docs/*.md)

commands_of() {
	awk '/^```/ { kind = kind ? "" : $0; next }
		sub(/^\$ /, "") && kind || kind == "```sh"' "$1" | grep -E '^([A-Z_]+=[^ ]* )*(cc|jq|mpirun|vicqp) '
}

program_of() {
	awk '/^```/ { if (block ~ /int main/) printf "%s", block; block = ""; next } { block = block $0 "\n" }' "$1"
}

# The docs' names for a user's own program and files.
make_stand_ins() {
	cc -o pack -xc - -I prefix/include -L prefix/lib -Wl,-rpath,"$scratch/prefix/lib" -lvicqp <<-EOF && ./pack >state.dss || return
		#include <stdio.h>
		#include <vicqp/dss.h>
		int main(void) {
			struct vicqp_dss *dss; void *bytes; size_t size;
			return vicqp_dss_create(VICQP_DSS_DESCRIBED, &dss) || vicqp_dss_pack_int32(dss, 42) ||
				vicqp_dss_unload(dss, &bytes, &size) || !fwrite(bytes, size, 1, stdout);
		}
	EOF
	mpicc -o solver -xc - <<-EOF && ln -s solver program && : >input.dat
		#include <mpi.h>
		int main(void) { return MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize(); }
	EOF
}

# Other hosts' shells lack this PATH, and the doctor would query the tests' own variable.
runs() {
	local command=${1//mpirun /mpirun -x PATH }

	[[ ! $command =~ ^cc\ ([a-z]+\.c) ]] || program_of "$page" >"${BASH_REMATCH[1]}"
	capture env -u VICQP_BUILD bash -o pipefail -c "$command" </dev/null
}

has_heading() {
	sed -En '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; y/ /-/; p}' "$1" | grep -qixF -- "$2"
}

links_lead_somewhere() {
	local page file heading target status=0

	for page; do
		while IFS='#' read -r file heading; do
			target=${page%/*}/${file:-${page##*/}}
			[[ -e $target ]] && { [[ ! $heading ]] || has_heading "$target" "$heading"; } && continue
			echo "# $page: $file#$heading"
			status=1
		done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
	done
	return "$status"
}

capture env MAKEFLAGS= make -s -C "$tree" --assume-old=all --assume-old=mpiio install BUILD="$VICQP_BUILD" \
	PREFIX="$scratch/prefix" && make_stand_ins || exit
for page in "${pages[@]}"; do
	while read -r command; do
		check "${page##*/}: ${command%%#*}" runs "$command"
	done < <(commands_of "$page")
done
check 'every link leads somewhere' links_lead_somewhere "${pages[@]}"
check 'so does every link of the installed copy' links_lead_somewhere prefix/share/doc/vicqp/*.md
finish
