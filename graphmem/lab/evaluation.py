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
from graphmem.lab.trials import Layer, Script, Trial, trials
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
    """Check that a memory serves no stale facts, by playing scenarios into it and into four baselines.

    Args:
        files: Scenario files of your own, in TOML or JSON, or folders of them.
        built_in: Whether to play the built-in scenarios too.
        memory: Makes an empty `Memory` with your set-up. It is called for each case.
        url: Test the system behind the black-box routes there. Its namespace "graphmem-eval" is reset for each
            case. A token is read from GRAPHMEM_TOKEN.
        seed: The first seed. A seed picks the names, the wordings and the noise.
        seeds: How many seeds to play.
        progress: Called with the number of cases done, and the total.

    Example:
        >>> import pathlib
        >>> _ = pathlib.Path("move.toml").write_text('''
        ... [[scenario]]
        ... name = "move"
        ... family = "temporal"
        ... relations.lives_in.cardinality = "one"
        ... given = [{add = ["Ann", "lives_in", "Leeds"]}]
        ... ask = "Where does Ann live?"
        ... slot = ["Ann", "lives_in"]
        ... [[scenario.case]]
        ... change = "update"
        ... then = [{add = ["Ann", "lives_in", "York"]}]
        ... expect = "York"
        ... stale = "Leeds"
        ... ''')
        >>> done = evaluate("move.toml", built_in=False, seeds=1)
        >>> done.results[0].answers
        ('York',)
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
    paths = scenarios.files([scenarios.BUILT_IN, *given] if built_in else given)
    suites = {path: scenarios.read(path) for path in paths}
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

    def judge(name: str, layer: Layer, reply: Reply, system: System | None, held: list[str] | None) -> CaseResult:
        holds = None if held is None else scoring.is_right(trial.key, held)
        resolves = layer == "text" and directly.get(name) is not False
        directly[name], verdict = holds, scoring.verdict(trial, reply)
        stored = system.stored(trial.slot) if system and not verdict.correct else None
        cause = None if verdict.correct else scoring.cause(trial.key, reply, holds, resolves, stored)
        key, scenario = trial.key, trial.scenario
        fault = key.fault or ("stale recall" if key.change == "update" else "premature update")
        case = scenario.name, trial.number, scenario.family, fault, key.change, key.wording
        told, question = _transcript(trial, trial.scripts[layer])
        answers = tuple(reply.answers)
        return CaseResult(name, layer, seed, *case, told, question, tuple(key.expect), answers, *verdict, cause)

    for layer, script in trial.scripts.items():
        with empty(memory) as mem:
            local = Local(script, mem)
            reply, held = local.ask(), local.held(trial.slot) if trial.slot else None
            yield judge("graphmem", layer, reply, local, held)
            for name, reply in baselines.replies(local):
                yield judge(name, layer, reply, None, held if name.startswith("active") else None)
        try:
            if client:
                remote = Remote(script, client)
                yield judge(client.url, layer, remote.ask(), remote, remote.held(trial.slot) if trial.slot else None)
        except Unsupported as why:
            skipped[f"{layer} layer: {why}"] += 1


def empty(memory: Callable[[], Memory]) -> Memory:
    mem = memory()
    if mem.status()["claims"] or mem.observations(limit=1):
        mem.close()
        raise GraphmemError("`memory` must give an empty Memory each time, such as a temporary one")
    return mem


def _transcript(trial: Trial, script: Script) -> tuple[tuple[str, ...], str]:
    """The events, without the noise, and the question, as a person would read them."""
    lines = tuple(_line(event, trial.own) for event in script.events if event.id in trial.own)
    when = [f"valid at {script.valid_at}"] if script.valid_at else []
    when += [f"as known after event {trial.own.index(script.known_after) + 1}"] if script.known_after else []
    return lines, f"{script.question} ({', '.join(when)})" if when else script.question


def _line(event: Event, ids: tuple[str | None, ...]) -> str:
    parts = [f"{event.speaker}: {text}" for text in event.text]
    parts += [f"{verb} {' '.join(said)}" for verb in ("end", "add", *JOINING) if (said := getattr(event, verb))]
    parts += [f"{verb} event {ids.index(id) + 1}" for verb in (*TAKING_BACK, "revises") if (id := getattr(event, verb))]
    parts += [f"{name} {value}" for name in ("valid_from", "valid_to") if (value := getattr(event, name))]
    parts += [] if event.status == "asserted" else [event.status]
    return f"{(event.at or '')[:10]} {'; '.join(parts) or '(a text)'}"
