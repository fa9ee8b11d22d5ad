"""How much memory this machine has, or this container if that is less."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")

# For each version of cgroups: the folder, the limit, the use, and the part of the use that is only cached files.
_VERSION_1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_(?:in)?active_file")
_VERSION_2 = ("", "memory.max", "memory.current", "(?:in)?active_file")


@cache
def total_memory() -> int:
    return min([int(psutil.virtual_memory().total), *(limit for limit, _, _ in _limits())])


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    for limit, usage, cached in _limits():
        with suppress(OSError, ValueError):
            files = re.findall(rf"(?m)^{cached} (\d+)$", usage.with_name("memory.stat").read_text())
            free = min(free, limit - int(usage.read_text()) + sum(map(int, files)))
    return free


@cache
def _limits() -> list[tuple[int, Path, str]]:
    found = []
    for folder, limit, usage, cached in _groups():
        with suppress(OSError, ValueError):  # it is not mounted, or its limit is "max"
            if (most := int((folder / limit).read_text())) < psutil.virtual_memory().total:
                found.append((most, folder / usage, cached))
    return found


def _groups() -> Iterator[tuple[Path, str, str, str]]:
    """This process's group and those above it. A container may see its own as the root."""
    with suppress(OSError):
        for controllers, name in re.findall(r"(?m)^\d+:([^:]*):/(.*)$", MEMBERSHIP.read_text()):
            if not controllers or "memory" in controllers.split(","):
                root, limit, usage, cached = _VERSION_1 if controllers else _VERSION_2
                for group in (Path(name), *Path(name).parents):
                    yield CGROUPS / root / group, limit, usage, cached
