# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Holds a queue pair, and forks a child that inherits its descriptors. Prints both process ids."""
import ctypes
import os
import signal
import sys

PR_SET_NAME = 15

library = ctypes.CDLL(sys.argv[1])
if library.vicqp_init(None, ctypes.byref(ctypes.c_void_p())):
    sys.exit(1)
library.prctl(PR_SET_NAME, b'a\x1b[2J\xff\n"b')
child = os.fork()
if child:
    print(os.getpid(), child, flush=True)
signal.pause()
