# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
LONG_PACKAGES += munge slurm-client slurm-wlm-basic-plugins slurmctld slurmd
