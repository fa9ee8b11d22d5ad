"""Functions for the engine's process to run."""

import ctypes
import os
import sys
import time
import warnings
from itertools import count

from graphmem import GraphmemWarning


def pid(engine):
    return os.getpid()


def echo(engine, value):
    return value


def fail(engine, error):
    raise error


def warn(engine):
    warnings.warn("partial", GraphmemWarning, stacklevel=1)


def imported(engine):
    return {"kuzu", "ladybug", "numpy", "pandas", "polars"} & sys.modules.keys()


def spin(engine, *_):
    while True:
        pass


def read(engine, statement):
    return engine.read(statement).get_all()


def read_for_ever(engine):
    while True:
        engine.read("RETURN 1").close()


def hold_the_gil(engine):
    return sum(count())


def take_memory(engine, megabytes):
    held = [b"x" * 2**20 for _ in range(megabytes)]
    time.sleep(0.1)
    return len(held)


def take_memory_at_once(engine):
    return len(b"x" * 2**32)


def reuse_memory(engine, size):
    """What a block holds that has just been filled and freed."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    libc.free(ctypes.memset(libc.malloc(size), ord("x"), size))
    return ctypes.string_at(libc.malloc(size), size)


def end_by(engine, number):
    os.kill(os.getpid(), number)
    time.sleep(60)
