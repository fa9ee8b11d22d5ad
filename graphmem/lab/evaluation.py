"""Runs every case of every seed, on each system."""

import hashlib
import json
import os
import platform
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import graphmem
from graphmem.lab import baselines, scenarios, scoring
from graphmem.lab.remote import Client, Remote
from graphmem.lab.results import CaseResult, Evaluation, Score, scores
from graphmem.lab.scenarios import JOINING, TAKING_BACK, Event
from graphmem.lab.systems import Local, Reply, System, Unsupported
from graphmem.lab.trials import Layer, Trial, trials
from graphmem.memory import Memory, StrPath
from graphmem.values import limits
from graphmem.values.errors import GraphmemError, InputError, NotFoundError
from graphmem.values.rows import Rows


def evaluate(
    files: StrPath | Iterable[StrPath] = (),
    *,
    built_in: bool = True,
    memory: Callable[[], Memory] = Memory,
    url: str | None = None,
    seed: int = 0,
    seeds: int = 5,
    progress: Callable[[int, int], object] | None = None,
) -> Evaluation:
    """Play the built-in scenarios, and those of your `files`, into graphmem and four baselines.

    `memory` makes an empty `Memory` with your set-up, for each case. With a `url`, the system under test is the one
    behind the black-box routes there, whose namespace "graphmem-eval" is reset again and again.
    """
    if not limits.count(seeds, "seeds"):
        raise InputError("seeds must be at least 1")
    client = None if url is None else Client(url, os.environ.get("GRAPHMEM_TOKEN"))
    given = [limits.path(f, "a scenario file") for f in ([files] if isinstance(files, str | os.PathLike) else files)]
    drawn, digest = _draw(given, built_in, range(limits.count(seed, "seed"), seed + seeds))
    results, skipped = Rows[CaseResult]((), CaseResult), Counter[str]()
    for done, (number, trial) in enumerate(drawn, 1):
        try:
            results += _play(trial, number, memory, client, skipped)
        except (InputError, NotFoundError) as error:
            raise InputError(f"scenario {trial.scenario.name!r}, case {trial.number}: {error}") from None
        if progress:
            progress(done, len(drawn))
    systems = [*([client.url] if client else []), "graphmem", *baselines.NAMES]
    manifest = {"version": graphmem.__version__, "seed": seed, "seeds": seeds, "scenario_hash": digest}
    manifest |= {"command": None, "python": platform.python_version()}
    return Evaluation(manifest, systems[0], Rows(scores(results, systems), Score), dict(skipped), results)


def _draw(given: list[Path], built_in: bool, seeds: range) -> tuple[list[tuple[int, Trial]], str]:
    """Every file is checked before anything is played."""
    ours = scenarios.read(scenarios.BUILT_IN)
    suites = {path: scenarios.read(path) for path in scenarios.files([scenarios.BUILT_IN] * built_in + given)}
    if not suites:
        raise InputError("without the built-in scenarios, give a file of your own")
    counts = Counter(scenario.name for suite in suites.values() for scenario in suite.scenario)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"two scenarios are named {twice[0]!r}")
    drawn: list[tuple[int, Trial]] = []
    for path, suite in suites.items():
        try:
            drawn += [(seed, trial) for seed in seeds for trial in trials(suite, ours.pools | suite.pools, seed)]
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    said = json.dumps([ours.pools, *(suite.model_dump(exclude_defaults=True) for suite in suites.values())])
    return drawn, hashlib.sha256(said.encode()).hexdigest()


def _play(
    trial: Trial, seed: int, memory: Callable[[], Memory], client: Client | None, skipped: Counter[str]
) -> Iterator[CaseResult]:
    directly: dict[str, bool | None] = {}  # whether each system's slot was right in the direct layer

    def judged(name: str, layer: Layer, reply: Reply, system: System | None, held: list[str] | None) -> CaseResult:
        holds = None if held is None else scoring.is_right(trial.key, held)
        resolves = layer == "text" and directly.get(name) is not False
        directly[name], verdict = holds, scoring.verdict(trial, reply)
        stored = system.stored(trial.slot) if system and not verdict.correct else None
        cause = None if verdict.correct else scoring.cause(trial.key, reply, holds, resolves, stored)
        return _result(name, layer, seed, trial, reply, verdict, cause)

    for layer, script in trial.scripts.items():
        with _empty(memory) as mem:
            local = Local(script, mem)
            reply, held = local.ask(), local.held(trial.slot) if trial.slot else None
            yield judged("graphmem", layer, reply, local, held)
            for name, reply in baselines.replies(local):
                yield judged(name, layer, reply, None, held if name.startswith("active") else None)
        try:
            if client:
                remote = Remote(script, client)
                yield judged(client.url, layer, remote.ask(), remote, remote.held(trial.slot) if trial.slot else None)
        except Unsupported as why:
            skipped[f"{layer} layer: {why}"] += 1


def _empty(memory: Callable[[], Memory]) -> Memory:
    mem = memory()
    if mem.status()["claims"] or mem.observations(limit=1):
        mem.close()
        raise GraphmemError("`memory` must give an empty Memory each time, such as a temporary one")
    return mem


def _result(
    name: str,
    layer: Layer,
    seed: int,
    trial: Trial,
    reply: Reply,
    verdict: scoring.Verdict,
    cause: scoring.Cause | None,
) -> CaseResult:
    key, script = trial.key, trial.scripts[layer]
    fault = key.fault or ("stale recall" if key.change == "update" else "premature update")
    own = [event for event in script.events if event.id in trial.own]
    told = tuple(line for event in own if (line := _line(event, [each.id for each in own])))
    when = [f"valid at {script.valid_at}"] * bool(script.valid_at)
    when += [f"as known after event {trial.own.index(script.known_after) + 1}"] if script.known_after else []
    question = script.question + f" ({', '.join(when)})" * bool(when)
    about = trial.scenario.name, trial.number, trial.scenario.family, fault, key.change, key.wording
    return CaseResult(
        name, layer, seed, *about, told, question, tuple(key.expect), tuple(reply.answers), *verdict, cause
    )


def _line(event: Event, ids: list[str | None]) -> str:
    parts = [f"{event.speaker}: {text}" for text in event.text]
    parts += [f"{verb} {' '.join(said)}" for verb in ("end", "add", *JOINING) if (said := getattr(event, verb))]
    parts += [f"{verb} event {ids.index(id) + 1}" for verb in (*TAKING_BACK, "revises") if (id := getattr(event, verb))]
    parts += [f"{name} {value}" for name in ("valid_from", "valid_to") if (value := getattr(event, name))]
    parts += [event.status] * (event.status != "asserted")
    return f"{(event.at or '')[:10]} {'; '.join(parts) or '(a text)'}"
