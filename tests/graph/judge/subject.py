"""graphmem on trial. It runs in a process of its own, which is started again if a query kills it."""

import multiprocessing
import re
import resource
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

from graphmem import GraphmemError, Memory
from tests.graph.judge.answers import plain

TIMEOUT = 10  # seconds for a query
PATIENCE = 120  # seconds for a reply, which may have to write a world first

_ENGINE_DIED = re.compile(r"(?i)\b(crash|died|killed|signal|segmentation)")


@dataclass(frozen=True)
class Reply:
    rows: list | None = None
    refusal: str | None = None
    crash: str | None = None
    seconds: float | None = None  # the best of the repeats
    again: list | None = None  # the rows of the last repeat


class Store:
    """A world, written as far as it is asked about."""

    def __init__(self, world, path=None, after_stage=None):
        self.world, self.mem, self.stage, self._after_stage = world, Memory(path), -1, after_stage

    def advance(self, stage):
        while self.stage < stage:
            self.stage += 1
            for write in self.world.stages[self.stage]:
                write.apply(self.mem)
            if self._after_stage:
                self._after_stage(self.mem)


def ask(view, query, repeats=0):
    text, times = str(query), []
    try:
        rows = [plain(row) for row in view.cypher(text, query.parameters, timeout=TIMEOUT)]
        for _ in range(repeats):
            parameters, start = query.parameters, time.perf_counter()
            again = view.cypher(text, parameters, timeout=TIMEOUT)
            times.append(time.perf_counter() - start)
    except GraphmemError as error:
        is_crash = _ENGINE_DIED.search(str(error).partition("\n")[0])
        return Reply(crash=str(error)) if is_crash else Reply(refusal=str(error))
    except Exception as error:
        return Reply(crash=f"{type(error).__name__}: {error}")
    return Reply(rows, seconds=min(times, default=None), again=[plain(row) for row in again] if repeats else None)


@dataclass(frozen=True)
class _Question:
    """A query without its tree, whose functions cannot be pickled."""

    text: str
    holders: list  # the parts that give parameters

    def __str__(self):
        return self.text

    @property
    def parameters(self):
        return {part.name: part.given for part in self.holders}


def _serve(pipe, folder):
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    store, views = None, {}
    while (request := pipe.recv()) is not None:
        world, stage, viewpoint, question, repeats = request
        if world is not None:
            if store:
                store.mem.close()
            path = Path(tempfile.mkdtemp(dir=folder), "store") if world.on_disk else None
            store = Store(world, path, after_stage=lambda mem: mem.cypher("RETURN 1 AS one"))
        if store.stage < stage:
            store.advance(stage)
            views.clear()
        if viewpoint not in views:
            views[viewpoint] = viewpoint.of(store.mem)
        pipe.send(ask(views[viewpoint], question, repeats))
    if store:
        store.mem.close()


class Subject:
    def __init__(self, preload=()):
        """`preload` names the modules to import once, and not again after each crash."""
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__, *preload])
        self._process = self._world = self._stage = None

    def ask(self, world, stage, viewpoint, query, repeats=0):
        if self._process is None:
            self._folder, self._world = tempfile.TemporaryDirectory(), None
            self._pipe, theirs = self._context.Pipe()
            self._process = self._context.Process(target=_serve, args=(theirs, self._folder.name))
            self._process.start()
            theirs.close()
        is_written = world is self._world and stage >= self._stage
        self._world, self._stage = world, stage
        question = _Question(str(query), [part for part in query.walk() if hasattr(part, "given")])
        try:
            self._pipe.send((None if is_written else world, stage, viewpoint, question, repeats))
            if self._pipe.poll(PATIENCE):
                return self._pipe.recv()
        except (EOFError, OSError):
            return Reply(crash=f"the process ended with status {self._stop()}")
        self._stop()
        return Reply(crash="the process hung")

    def _stop(self):
        self._process.join(2)
        if self._process.is_alive():
            self._process.kill()
            self._process.join()
        status, self._process = self._process.exitcode, None
        self._pipe.close()
        self._folder.cleanup()
        return status

    def close(self):
        if self._process is not None:
            self._pipe.send(None)
            self._stop()
