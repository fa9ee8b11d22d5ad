"""What the page of one run holds, and the page of many."""

import json
import os
from collections.abc import Iterable
from typing import Any

from graphmem.display import masking
from graphmem.display.pages import embedded, page
from graphmem.experience.overview import Overview
from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.trajectory import Trajectory
from graphmem.values.rows import shorten

_MAX_CHARACTERS = 40_000_000  # of the steps on one page. Beyond it, the longest texts lose their middles
_MIN_CHARACTERS = 300  # of one text
_TEXTS = ("input", "result", "thought")


def trajectory_page(run: Trajectory, path: str | os.PathLike[str] | None) -> str:
    return page("trajectory", run.id, _story(run, _masker(run), _longest([run])), path, ["run"])


def overview_page(found: Overview, path: str | os.PathLike[str] | None) -> str:
    """It has every run of the set, and those of the other set that a flip names."""
    named = {flip.succeeded if flip.change == "broke" else flip.failed for flip in found.flips}
    sets = [("", run) for run in found.runs] + [("before", run) for run in found._others if run.id in named]
    most, maskers, stories = _longest(run for _, run in sets), dict[tuple[str, str], Masker](), []
    listed = []
    for side, run in sets:
        maskers[side, run.id] = _masker(run)
        story = _story(run, maskers[side, run.id], most)
        stories.append([side, run.id, embedded(story)])  # as text, which the page parses when the run is opened
        if not side:
            task = shorten(" ".join((story["run"]["task"] or "").split()), 200)
            listed.append({"id": run.id, "outcome": story["run"]["outcome"], "steps": len(run.steps), "task": task})
    causes, flips = [cause.to_dict() for cause in found.causes], [flip.to_dict() for flip in found.flips]
    for cause in causes:
        for place in cause["occurrences"]:
            masker = maskers["", place["run"]]
            place["detail"], cause["cause"] = masker.mask_excerpt(place["detail"]), masker.mask_excerpt(cause["cause"])
            cause["fix"] = cause["fix"] and masker.mask_excerpt(cause["fix"])
    for flip in flips:
        sides = ("", "before") if flip["change"] == "broke" else ("before", "")
        for masker in (maskers[pair] for pair in zip(sides, (flip["failed"], flip["succeeded"]), strict=True)):
            flip |= {name: masker.mask_excerpt(flip[name]) for name in ("task", "divergence")}
        flip["task"] = shorten(flip["task"], 200)
    data = {"summary": found.summary, "flips": flips, "causes": causes, "tools": found.tools, "runs": listed}
    return page("overview", f"{len(found.runs):,} runs", data | {"stories": stories}, path, ["run"])


def _masker(run: Trajectory) -> Masker:
    with run._ledger.read(even_closed=True) as snap:
        return Masker(snap.keys)


def _longest(runs: Iterable[Trajectory]) -> int:
    """The length to which texts must be cut, for all of them to fit."""
    lengths = sorted(len(getattr(step, part) or "") for run in runs for step in run.steps for part in _TEXTS)
    room = _MAX_CHARACTERS
    for done, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - done)):
            return max(share, _MIN_CHARACTERS)
        room -= length
    return _MAX_CHARACTERS


def _story(run: Trajectory, masker: Masker, most: int) -> dict[str, Any]:
    run = masking.masked(run, masker)

    def cut(text: str | None) -> str | None:
        if text is None or len(text) <= most:
            return text
        note = f"{len(text) - most:,} characters left out, for the page to fit; `inspect --run ID --steps N` has them"
        return f"{text[: most // 2]}\n… {note} …\n{text[-most // 2 :]}"

    shown = [{**step.to_dict(), **{part: cut(getattr(step, part)) for part in _TEXTS}} for step in run.steps]
    ranked = [{"number": step.number, "score": step.score, "reasons": step.reasons} for step in run.suspects()]
    data: dict[str, Any] = {"run": {**run.to_dict(), "task": cut(run.task)}, "steps": shown, "edits": _edits(run)}
    changes = [change.to_dict() for change in run.changes()]
    for change in changes:
        for side in ("before", "after"):
            value = masker.hide({change["relation"]: change[side]}).popitem()[1]
            change[side] = str(value) if type(value) is int else value  # JavaScript would round a long id
    data |= masker.mask(json.loads(embedded({"suspects": ranked, "findings": run.findings(), "changes": changes})))
    return data | {"secrets": len(set(PLACEHOLDER.findall(embedded(data))))}


def _edits(run: Trajectory) -> list[int]:
    """The steps that changed a file or a record."""
    story = run._analysed
    failed = {step.number for step in story.errors}
    changing = (
        n for n, call in story.called.items() if call.changes and n not in failed and not story.effects[n].is_shell
    )
    return sorted({*changing, *(number for number, effects in story.effects.items() if effects.changes)})
