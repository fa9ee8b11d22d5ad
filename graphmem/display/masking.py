"""A stored run as a page may show it. An older store, or one that keeps secrets, holds them as they were."""

from dataclasses import fields, replace
from typing import Any, TypeVar

from graphmem.runs.secrets.masker import Masker
from graphmem.runs.trajectory import Trajectory
from graphmem.values.rows import Rows
from graphmem.values.steps import Step

R = TypeVar("R", Step, Trajectory)

_IDS = ("id", "trajectory", "observation")


def masked(run: Trajectory, masker: Masker) -> Trajectory:
    """Its findings and suspects are worked out from the masked steps, since they quote parts of them."""
    masker.learn([_texts(run), *map(_texts, run.steps), *run._messages.values()])
    shown = _masked(run, masker)
    vars(shown)["steps"] = Rows((_step(step, masker) for step in run.steps), Step)
    vars(shown)["_messages"] = {number: masker.mask(text) for number, text in run._messages.items()}
    return shown


def _step(step: Step, masker: Masker) -> Step:
    shown = _masked(step, masker)
    mask = masker.mask if shown.input == step.input else masker.mask_excerpt
    links = tuple(replace(link, via=mask(link.via)) for link in step.links)
    return replace(shown, links=links, unsourced=tuple(map(mask, step.unsourced)))


def _masked(record: R, masker: Masker) -> R:
    return replace(record, **masker.mask(_texts(record)))


def _texts(record: Step | Trajectory) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {name: value for name, value in values.items() if isinstance(value, str) and name not in _IDS}
