# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # for selftests/run

# Slurm's packages bring services, which the everyday tests should not install.
if [[ ${LONG:-} ]]; then
	add native/slurm/srun "$hosts" 2 selftests/cluster/with-slurm selftests/slurm/srun_test.sh
fi
