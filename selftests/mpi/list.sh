# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables
add_jobs native socket windows rdma_windows
add_jobs "$oldest" kmod windows
if [[ ${LONG:-} ]]; then
	add_jobs native socket-crowded windows rdma_windows
	add_jobs "$newest" mixed-lossy windows rdma_windows
	add_jobs "$newest" kmod rdma_windows
fi
