# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Writes field.h5 through h5py's mpio driver, and reads it back in another decomposition."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
cube = numpy.arange(24**3, dtype="f8").reshape(24, 24, 24) / 7
columns = numpy.s_[:, :, world.rank :: world.size]
width = 24 // world.size
slab = numpy.s_[:, world.rank * width : (world.rank + 1) * width, :]
storages = {"plain": {}, "chunked": {"chunks": (5, 7, 9)}, "zipped": {"compression": "gzip"}}

with h5py.File("field.h5", "w", driver="mpio", comm=world) as file:
    file.attrs["ranks"] = world.size
    for name, storage in storages.items():
        dataset = file.create_dataset(name, cube.shape, cube.dtype, **storage)
        with dataset.collective:
            dataset[columns] = cube[columns]
    file.create_dataset("independent", cube.shape, cube.dtype)[slab] = cube[slab]

with h5py.File("field.h5", "r", driver="mpio", comm=world) as file:
    for name in ("plain", "chunked", "independent"):
        dataset, found = file[name], numpy.zeros_like(cube[slab])
        with dataset.collective:
            dataset.read_direct(found, slab)
        assert (found == cube[slab]).all(), name
        assert (dataset[world.rank] == cube[world.rank]).all(), name
