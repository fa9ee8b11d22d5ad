"""Timing, and the line of JSON in which each process reports. It needs nothing but the standard library."""

import json
import resource
import sys
from statistics import median
from time import perf_counter


def timed(call, *arguments, **options):
    start = perf_counter()
    call(*arguments, **options)
    return perf_counter() - start


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def report(what, seconds, beside=(), name="", note=""):
    """`beside` holds the times of the same work done by `name`."""
    line = {"what": what, "median": median(seconds), "peak": peak_megabytes(), "name": name, "note": note}
    line["p99"] = sorted(seconds)[len(seconds) * 99 // 100] if len(seconds) > 1 else None
    line["beside"] = median(beside) if beside else None
    print(json.dumps(line), flush=True)


def paired(pairs):
    """Each call is followed at once by the one that it is compared with, so that both meet the same machine."""
    return zip(*pairs, strict=True)
