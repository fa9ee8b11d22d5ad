"""Queries that run away, and the processes that run them."""

import time
from contextlib import suppress

import psutil

_TRIPLES = "UNWIND range(1, 30000) AS a UNWIND range(1, 30000) AS b UNWIND range(1, 30000) AS c "
ENDLESS = _TRIPLES + "WITH a, b, c WHERE (a * b + c) % 7 = 8 RETURN count(*) AS n"
GREEDY = _TRIPLES + "RETURN collect(a * b + c) AS every"


def engines(parent=None):
    """The engines' processes under a process, which is by default this one."""
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            if "graphmem.graph.worker" in " ".join(child.cmdline()):
                found.append(child)
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def busy_engine(parent=None, is_warm=False):
    """Waits for one that is at work, and has used more time than a start and a small build take."""
    first = {}

    def find():
        for each in engines(parent):
            with suppress(psutil.Error):
                used = sum(each.cpu_times()[:2])
                if used - first.setdefault(each, used) > 0.15 and (is_warm or used > 1.2):
                    return each
        return None

    return eventually(find)


def has_ended(process):
    """An orphan may stay a zombie where nothing reaps it, as in a container."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
