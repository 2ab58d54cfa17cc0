# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Sends Python objects to rank 1 and back. mpi4py receives them by matched probe."""
import random

from mpi4py import MPI

world = MPI.COMM_WORLD
generator = random.Random(1)
objects = [None, "", "naïve", {"list": [1, 2.5, (3,)]}, list(range(50_000))]
objects += [generator.randbytes(size) for size in (1400, 9000, 65_537, 3_000_001)]
objects += [generator.randbytes(generator.randrange(3000)) for _ in range(400)]

for tag, sent in enumerate(objects):
    if world.rank == 0:
        world.send(sent, dest=1, tag=tag)
        if world.recv(source=1, tag=tag) != [tag, sent]:
            raise SystemExit(f"object {tag} came back changed")
    elif world.rank == 1:
        status = MPI.Status()
        received = world.recv(status=status)
        world.send([status.tag, received], dest=status.source, tag=status.tag)

if world.rank == 0:
    print("all objects came back")
