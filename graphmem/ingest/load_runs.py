"""Stores the runs of a source, with the outcome that a file beside it gives."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from graphmem.ingest import answer_keys, jsonstream, load_chat, outcomes, sources
from graphmem.ingest.chats import dates, in_runs
from graphmem.ingest.earlier_readings import EarlierReadings
from graphmem.ingest.job import Job
from graphmem.ingest.report import BadRow, first_few
from graphmem.ingest.sources import Source
from graphmem.ingest.text import TextFile
from graphmem.runs import storing
from graphmem.runs.model import Action, Observation, Run
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.tools import answers
from graphmem.values.errors import InputError
from graphmem.values.rows import counted
from graphmem.values.times import AmbiguousDateError

_PER_TRIAL = 10**9  # more than one file has runs


def load_runs(job: Job, source: Source) -> None:
    tx, report, occurrences = job.tx, job.report, Counter[int]()
    unclear: list[str] = []
    job.earlier = earlier = job.earlier or EarlierReadings(tx)
    times = dates.Dates(job.date_order, lambda: _written_times(source))
    for index, (run, document) in enumerate(_rewarded(job, source)):
        opening = [e.input if isinstance(e, Action) else e.text for e in run.events[:2]]
        occurrences[begins := hash((run.id, run.label, *(opening if run.id is run.label is None else ())))] += 1
        name = source.stem + (f"-{run.label}" if run.label else f"-{index}" if index else "")
        before, run.domain = tx.head.seq, job.domain or run.domain
        doubted = answers.settle(run)
        ordinal = occurrences[begins] + _PER_TRIAL * _trial(job, run, occurrences[begins])
        entry = earlier.find(run, (name, source.stem), ordinal, document, source.warn)
        if entry is None:
            if not _prepare(job, source, run, times, ordinal):
                continue
            masker = None if job.keeps_secrets else Masker(tx.keys)
            entry, steps, claims = storing.store(tx, run, name, ordinal, job.isolate, masker)
            job.secrets |= masker.masked if masker else set()
            report.steps, report.claims = report.steps + steps, report.claims + claims
            earlier.compare(run, entry, before, source.warn)
        report.known += tx.head.seq == before
        if any(isinstance(event, Observation) and event.is_told for event in run.events):
            job.to_extract += [said.id for said in tx.entries(before, ops=["observation"]) if "told" in said.body]
        report.trajectories.append(entry.public_id)
        if job.isolate and (key := answer_keys.of(run)):
            report._answer_keys[entry.public_id] = key
        unclear += [f"{entry.public_id} step {number}" for number in doubted]
        if not index and tx.head.seq > before and load_chat.was_stored(job, source):
            source.warn("an earlier version stored its words as a chat; they are now in its runs too")
        job.tick(source)
    if unclear:
        source.warn(answers.unclear(unclear))
    job.read_with_others.update(source.parts)


def _trial(job: Job, run: Run, occurrence: int) -> int:
    """Which of the equal runs in this load's files it is, from 0. With no id or time, a copy and a repeat look alike.

    They are repeats if they ended differently, or if each run has a world of its own.
    """
    if run.id is not None or any(event.at is not None for event in run.events):
        return 0
    said = ((e.tool, e.input) if isinstance(e, Action) else e.text for e in run.events)
    ends, end = job.endings.setdefault(hash((run.label, occurrence, *said)), []), (run.outcome, run.reward)
    if job.isolate or (end not in ends and end != (None, None)):
        ends.append(end)
        return len(ends) - 1
    return ends.index(end) if end in ends else 0


def _prepare(job: Job, source: Source, run: Run, times: dates.Dates, ordinal: int) -> bool:
    """Gives whether the run is to be stored. One whose time cannot be read is refused, unless it is known already."""
    try:
        in_runs.prepare(run, times, lambda warning: job.warn_once("time of a run", f"{source.name}: {warning}"))
    except InputError as error:
        if storing.is_known(job.tx, run, ordinal):
            return True
        problem = f"in the chat {run.id}, {error}" if run.id else str(error)
        if isinstance(error, AmbiguousDateError) or not job.skip_bad:
            raise InputError(f"{source.name}: {problem}") from None
        job.report.skipped.append(BadRow(source.name, None, problem))
        return False
    return True


def _written_times(source: Source) -> Iterator[Any]:
    assert source.items is not None
    return (time for item in source.items() for time in in_runs.written_times(item.value))


def _rewarded(job: Job, source: Source) -> Iterator[tuple[Run, Any]]:
    runs = source.runs(partial(job.bad_row, source)) if job.skip_bad else _despite_bad_lines(source)
    first = list(islice(runs, 2))
    if file := source.path and outcomes.reward_file(source.path, _is_log, source.warn):
        job.read_with_others.add(file.resolve())
        if len(first) > 1:
            source.warn(f"it holds several runs, so {file.name} is taken for none of them")
        elif (reward := outcomes.reward_in(TextFile(file, job.encoding))) is None:
            source.warn(f"{file} holds no reward: a number, or an object with `reward`")
        else:
            first[0][0].describe({"reward": reward})
    return chain(first, runs)


def _despite_bad_lines(source: Source) -> Iterator[tuple[Run, Any]]:
    """A program that is killed leaves half a line in its log, and others print into it. The rest is still a run."""
    bad: list[tuple[int, str]] = []

    def on_bad_line(line: int, problem: str) -> None:
        if not bad and not (source.text and jsonstream.is_json_lines(source.text)):
            raise source.refusal(line, problem)
        bad.append((line, problem))

    is_empty = True
    try:
        for found in source.runs(on_bad_line):
            is_empty = False
            yield found
    except InputError:
        if bad and is_empty:
            raise source.refusal(*bad[0]) from None
        raise
    if lines := sorted(dict(reversed(bad)).items()):
        places = [f"line {line}, {problem}" for line, problem in lines]
        source.warn(f"left out {counted(len(lines), 'line')}: {first_few(places, '; ')}")


def _is_log(file: Path) -> bool:
    return file.suffix.lower() in sources.LOGS and file.name not in ("config.json", "result.json")
