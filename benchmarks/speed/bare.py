"""What a query asks of the engine, noted and timed again in the engine's own process."""

import re
import sys
from pathlib import Path

from benchmarks.speed.measure import peak_megabytes, timed

_reads = []


def note_reads(engine):
    """From now on."""
    _reads.clear()
    engine.read = lambda *asked: _reads.append(asked) or type(engine).read(engine, *asked)


def repeat_reads(engine):
    """The seconds that those since the last repeat take, with their rows fetched."""
    seconds = sum(timed(lambda each: type(engine).read(engine, *each).get_all(), each) for each in _reads)
    _reads.clear()
    return seconds


def peak(engine):
    """In megabytes. On Linux, `getrusage` would count the parent's peak as this process's too."""
    if sys.platform != "linux":
        return peak_megabytes()
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10
