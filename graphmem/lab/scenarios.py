"""The format of a scenario file. docs/eval.md describes it for users."""

import json
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from graphmem.ingest.text import TextFile
from graphmem.values import limits, names
from graphmem.values.errors import InputError, quoted
from graphmem.values.records import Cardinality, Status
from graphmem.values.resources import SCHEMA

BUILT_IN = SCHEMA / "scenarios.toml"
TAKING_BACK = ("retract", "forget", "restore", "erase")
JOINING = ("alias", "merge")

_PLAIN_ERRORS = {  # by pydantic's type of error
    "extra_forbidden": "there is no such key",
    "missing": "it is missing",
    "model_type": "it must be a table",
    "string_pattern_mismatch": "it is empty",
}


def _text(given: Any) -> Any:
    """TOML has dates and numbers of its own."""
    if isinstance(given, date):
        return given.isoformat()
    return names.as_text(given) if isinstance(given, int | float) else given


Text = Annotated[str, BeforeValidator(_text), Field(pattern=r"\S")]
Texts = Annotated[list[Text], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
Slot = Annotated[list[Text], Field(min_length=2, max_length=3)]  # a subject, a relation, and maybe an object or a time


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Event(_Table):
    """One thing that a memory is told: as a text, as facts, or both."""

    id: Text | None = None
    at: Text | None = None
    text: Texts = []  # the seed picks one
    speaker: Text | None = None
    kind: Text | None = None
    add: tuple[Text, Text, Text] | None = None
    end: Slot | None = None
    valid_from: Text | None = None
    valid_to: Text | None = None
    status: Status = "asserted"
    revises: Text | None = None
    retract: Text | None = None
    forget: Text | None = None
    restore: Text | None = None
    erase: Text | None = None
    alias: tuple[Text, Text] | None = None
    merge: tuple[Text, Text] | None = None

    @property
    def says(self) -> bool:
        return bool(self.text or self.add or self.end)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.says + sum(getattr(self, name) is not None for name in (*TAKING_BACK, *JOINING)) != 1:
            raise ValueError(f"an event has text, add or end; or else one of {', '.join((*TAKING_BACK, *JOINING))}")
        if self.end and self.status != "asserted":
            raise ValueError("an `end` cannot have a status")
        return self


class Case(_Table):
    change: Literal["update", "reaffirmation", "ambiguous"]
    wording: Literal["explicit", "implicit", "suggestive"] = "explicit"
    fault: Text | None = None  # what it looks for
    then: list[Event] = []
    ask: Texts = []
    slot: Slot | None = None
    valid_at: Text | None = None
    known_after: Text | None = None  # an event's id
    expect: Texts = []
    stale: Texts = []
    wrong: Texts = []
    absent: Texts = []

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not (rejected := {*self.stale, *self.wrong, *self.absent}) and not self.expect:
            raise ValueError("a case needs one of expect, stale, wrong and absent")
        if both := rejected.intersection(self.expect):
            raise ValueError(f"{quoted(both.pop())} is both expected and rejected")
        return self


class Definition(_Table):
    cardinality: Cardinality = "many"
    depends_on: list[Text] = []


class Scenario(_Table):
    name: Text
    family: Literal["temporal", "identity", "epistemic", "lifecycle", "retrieval"]
    relations: dict[str, Definition] = {}
    given: list[Event] = []
    ask: Texts = []
    speaker: Text = "user"
    slot: Slot | None = None
    case: list[Case] = Field(min_length=1)

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        for number, case in enumerate(self.case, 1):
            events, ids = [*self.given, *case.then], set[str | None]()
            if not (case.ask or self.ask):
                raise ValueError(f"case {number} has nothing to `ask`")
            if not (case.slot or self.slot or any(event.text for event in events)):
                raise ValueError(f"case {number} is in neither layer: give it a `slot`, or an event with a `text`")
            for event in [*events, None]:
                named = [getattr(event, name) for name in (*TAKING_BACK, "revises")] if event else [case.known_after]
                if missing := set(named) - ids - {None}:
                    raise ValueError(f"case {number} has no earlier event with the id {quoted(missing.pop())}")
                if event and event.id and event.id in ids:
                    raise ValueError(f"case {number} has two events with the id {quoted(event.id)}")
                ids.add(event.id if event else None)
        return self


class Suite(_Table):
    pools: dict[str, Texts] = {}
    noise: list[Event] = []
    scenario: list[Scenario] = Field(min_length=1)

    @model_validator(mode="after")
    def _noise_only_speaks(self) -> Self:
        if any(event.revises or not event.says for event in self.noise):
            raise ValueError("noise can only have text, add and end")
        return self


def read(path: Path) -> Suite:
    try:
        text = TextFile(path).read(limits.TEXT)
        given = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
        return Suite.model_validate(given)
    except ValidationError as error:
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        why = _PLAIN_ERRORS.get(first["type"], first["msg"].removeprefix("Value error, "))
        raise InputError(f"{path}: {where or 'its top level'}: {why}") from None
    except InputError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def files(paths: list[Path]) -> list[Path]:
    """A folder stands for the scenario files in it."""
    found: list[Path] = []
    for path in paths:
        inside = sorted(file for file in path.glob("*") if file.suffix.lower() in (".toml", ".json"))
        if path.is_dir() and not inside:
            raise InputError(f"{path} has no .toml or .json file")
        found += inside or [path]
    return list({file.resolve(): file for file in found}.values())
