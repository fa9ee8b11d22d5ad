"""A case, made concrete by a seed. What a memory gets is kept apart from the key that scores it."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from graphmem.lab.scenarios import TAKING_BACK, Case, Definition, Event, Scenario, Suite
from graphmem.values import times
from graphmem.values.errors import InputError

Layer = Literal["direct", "text"]
LAYERS: tuple[Layer, ...] = ("direct", "text")
M = TypeVar("M", bound=BaseModel)

_PLACEHOLDER = re.compile(r"\{([a-z_]+)([1-9][0-9]{0,3})\}")
_START, _GAP = datetime(2020, 1, 14, 9, tzinfo=UTC), timedelta(days=1)
_NOISE_EVENTS = 6


@dataclass(frozen=True)
class Script:
    """All that a memory gets. The ids of its events are their places."""

    relations: dict[str, Definition]
    events: tuple[Event, ...]
    question: str
    speaker: str
    valid_at: str | None
    known_after: str | None


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    number: int  # of the case, from 1
    key: Case
    scripts: dict[Layer, Script]
    slot: list[str] | None
    own: tuple[str | None, ...]  # the ids of the events that are no noise
    truthful: frozenset[str]  # the texts that report a change, and so may name the old value


def trials(suite: Suite, pools: dict[str, list[str]], seed: int) -> Iterator[Trial]:
    """The cases of a scenario share their names, values, first events and noise, so that they differ in one thing."""
    for scenario in suite.scenario:
        for number, case in enumerate(scenario.case, 1):
            try:
                yield _trial(scenario, number, case, suite.noise, _Draw(pools, f"{seed} {scenario.name}"))
            except InputError as error:
                raise InputError(f"scenario {scenario.name!r}, case {number}: {error}") from None


class _Draw:
    def __init__(self, pools: dict[str, list[str]], seed: str) -> None:
        self._pools, self._seed = pools, seed

    def chance(self, of: object) -> random.Random:
        return random.Random(f"{self._seed} {of}")

    def filled(self, table: M) -> M:
        try:
            return type(table).model_validate(self._fill(table.model_dump()))
        except ValidationError as error:
            raise InputError(f"in one draw, {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None

    def _fill(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._fill(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._fill, value))
        return _PLACEHOLDER.sub(self._value, value) if isinstance(value, str) else value

    def _value(self, blank: re.Match[str]) -> str:
        pool = list(dict.fromkeys(self._pools.get(blank[1], ())))
        if int(blank[2]) > len(pool):
            raise InputError(f"{blank[0]} needs a pool {blank[1]!r} of at least {blank[2]}; it has {len(pool)}")
        self.chance(blank[1]).shuffle(pool)
        return pool[int(blank[2]) - 1]


def _trial(scenario: Scenario, number: int, case: Case, noise: list[Event], draw: _Draw) -> Trial:
    scenario, key = draw.filled(scenario.model_copy(update={"case": [case]})), draw.filled(case)
    own = list(_dated([*scenario.given, *key.then]))
    chance, events = draw.chance("noise"), list(own)
    for event in chance.sample(noise, min(len(noise), _NOISE_EVENTS)) if own else ():
        before = own[int(chance.random() * len(own))]
        events.insert(events.index(before) + 1, draw.filled(event).model_copy(update={"at": before.at, "id": None}))
    ids = tuple(str(place) for place, event in enumerate(events) if any(event is each for each in own))
    places = {event.id: str(place) for place, event in enumerate(events) if event.id}
    for place, event in enumerate(events):
        named = {name: places.get(getattr(event, name)) for name in (*TAKING_BACK, "revises")}
        said = {"text": event.text and [draw.chance(event.text).choice(event.text)]}
        speaker = {"speaker": event.speaker or scenario.speaker}
        events[place] = event.model_copy(update={"id": str(place), **named, **said, **speaker})
    times.instant(key.valid_at, "valid_at")  # raises if it is no time
    asked = draw.chance("ask").choice(key.ask or scenario.ask), scenario.speaker, key.valid_at
    slot = key.slot or scenario.slot
    layers = [layer for layer, has in zip(LAYERS, (slot, any(event.text for event in own)), strict=True) if has]
    scripts = {
        layer: Script(scenario.relations, _given(events, layer), *asked, places.get(key.known_after or ""))
        for layer in layers
    }
    changing = (event for event in events if event.end or event.revises or (event.add and event.add[2] in key.expect))
    truthful = frozenset(text for event in changing for text in event.text)
    return Trial(scenario, number, key, scripts, slot, ids, truthful)


def _dated(events: list[Event]) -> Iterator[Event]:
    """An event with no time comes a day after the one before."""
    moment = _START
    for event in events:
        times.period(event.valid_from, "valid_from")  # raises if it is no time
        times.period(event.valid_to, "valid_to")
        moment = times.optional_datetime(times.instant(event.at, "at")) or moment + _GAP
        if times.micros(moment) > times.now():
            raise InputError(f"an event is at {times.show(moment)}, which lies ahead; date a fact with `valid_from`")
        yield event.model_copy(update={"at": moment.isoformat()})


def _given(events: list[Event], layer: Layer) -> tuple[Event, ...]:
    """The direct layer has no texts. In the other, an event with a text has no facts."""
    if layer == "direct":
        return tuple(event.model_copy(update={"text": [], "kind": None, "revises": None}) for event in events)
    kept = {"id", "at", "text", "speaker", "kind", "revises"}
    return tuple(Event(**event.model_dump(include=kept)) if event.text else event for event in events)
