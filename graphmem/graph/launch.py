"""Starts a worker: a fresh interpreter, in a group of its own, which Ctrl-C in a terminal or a notebook misses."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from graphmem.graph import worker
from graphmem.values.errors import StoreError

# The engine writes scraps of freed memory into its file, and a spare's are those of another namespace.
_WIPE_FREED_MEMORY = "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"


def start() -> tuple[socket.socket, subprocess.Popen[bytes]]:
    """Gives this end of its socket, and the process."""
    if not sys.executable or getattr(sys, "frozen", False):  # a frozen program would start itself again
        raise StoreError("Cypher runs in a child process, and this program has no Python interpreter to start")
    try:
        ours, theirs = socket.socketpair()
        with theirs:
            ours.setblocking(True)
            return ours, _spawn(ours, theirs)
    except OSError as error:
        raise StoreError(f"the engine's process could not start: {error}") from error


def _popen(python: str, theirs: socket.socket, variables: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
    """It imports what this process does, whatever the working folder is by now."""
    paths, root = [each for each in sys.path if each and isinstance(each, str)], str(Path(__file__).parents[2])
    environment = {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(paths if root in paths else [root, *paths])}
    words = [python, "-P", "-c", f"from {worker.__name__} import main; main()", str(os.getpid()), str(theirs.fileno())]
    options |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(words, bufsize=0, env=environment, **options)


if sys.platform == "win32":

    def user() -> object:
        return None

    def _spawn(ours: socket.socket, theirs: socket.socket) -> subprocess.Popen[bytes]:
        # A virtual environment's python.exe would start the real one as its own child, out of our sight.
        python, launcher = getattr(sys, "_base_executable", sys.executable), {"__PYVENV_LAUNCHER__": sys.executable}
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        process = _popen(python, theirs, launcher, creationflags=flags)
        for end in (ours, theirs):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shared = theirs.share(process.pid)
        assert process.stdin is not None
        process.stdin.write(len(shared).to_bytes(worker.NUMBER_BYTES) + shared)
        return process

else:

    def user() -> object:
        return os.geteuid(), os.getegid()

    def _spawn(ours: socket.socket, theirs: socket.socket) -> subprocess.Popen[bytes]:
        tunables = {"GLIBC_TUNABLES": ":".join(filter(None, [os.environ.get("GLIBC_TUNABLES"), _WIPE_FREED_MEMORY]))}
        return _popen(sys.executable, theirs, tunables, pass_fds=[theirs.fileno()], start_new_session=True)
