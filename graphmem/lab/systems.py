"""The memories under test. Each is told a script, and answers its question."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphmem.lab.scenarios import JOINING, TAKING_BACK, Event
from graphmem.lab.trials import Script
from graphmem.memory import Memory
from graphmem.serve.harness import answered
from graphmem.values.errors import ReceiptWarning
from graphmem.values.names import as_text
from graphmem.values.rows import Record, as_json


class Unsupported(Exception):
    """The script needs something that the system does not offer. The case is skipped."""


@dataclass(frozen=True)
class Reply:
    answers: list[str]
    candidates: list[str]  # all that it brought up


class System(ABC):
    """One that has been told a script, from empty."""

    def __init__(self, script: Script) -> None:
        self.script, self.written = script, dict[str | None, list[dict[str, Any]]]()
        for name, definition in script.relations.items():
            self.write("define", {"relation": name, **definition.model_dump()})
        for event in script.events:
            self.written[event.id] = [self.write(*call) for call in self._calls(event)]

    @abstractmethod
    def write(self, verb: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives its `id` and `recorded_at`."""

    @abstractmethod
    def ask(self) -> Reply: ...

    @abstractmethod
    def held(self, slot: Sequence[str]) -> list[str] | None:
        """The slot's values at the time of the question, if it can tell. This is asked after the answer."""

    @abstractmethod
    def stored(self, slot: Sequence[str] | None) -> str | None:
        """All that it has kept, of the slot or at all, if it can tell."""

    def lookup(self, slot: Sequence[str]) -> dict[str, Any]:
        return self.moment() | dict(zip(("subject", "relation", "valid_at"), slot, strict=False))

    def moment(self) -> dict[str, Any]:
        found = {"valid_at": self.script.valid_at} if self.script.valid_at else {}
        if (last := self.script.known_after) is None:
            return found
        writes = [each for id, own in self.written.items() if int(id or 0) <= int(last) for each in own]
        return {**found, "known_at": _required(writes[-1] if writes else {}, "recorded_at")}

    def _calls(self, event: Event) -> Iterator[tuple[str, dict[str, Any]]]:
        def ids(of: str | None) -> list[str]:
            return [_required(each, "id") for each in self.written[of]] if of else []

        def call(verb: str, **arguments: Any) -> tuple[str, dict[str, Any]]:
            return verb, {name: value for name, value in arguments.items() if value is not None}

        for text in event.text:
            revised = next(iter(ids(event.revises)), None)
            about = {"speaker": event.speaker, "observed_at": event.at, "kind": event.kind}
            yield call("observe", text=text, **about, revises=revised)
        if event.end:
            triple = dict(zip(("subject", "relation", "object"), event.end, strict=False))
            at = event.valid_from if event.add else event.valid_to or event.valid_from
            yield call("end", **triple, at=at, observed_at=event.at)
        if event.add:
            triple = dict(zip(("subject", "relation", "object"), event.add, strict=True))
            dates = event.model_dump(include={"valid_from", "valid_to", "status"})
            yield call("add", **triple, **dates, observed_at=event.at)
        for verb in TAKING_BACK:
            yield from (call(verb, id=id) for id in ids(getattr(event, verb)))
        yield from (call(verb, names=getattr(event, verb)) for verb in JOINING if getattr(event, verb))


class Local(System):
    def __init__(self, script: Script, memory: Memory) -> None:
        self.memory = memory
        super().__init__(script)

    def write(self, verb: str, arguments: dict[str, Any]) -> dict[str, Any]:
        method, bare = getattr(self.memory, verb), [arguments["id"]] if "id" in arguments else arguments.get("names")
        with warnings.catch_warnings(action="ignore", category=ReceiptWarning):  # a scenario may end nothing on purpose
            done: Record = method(*bare) if bare else method(**arguments)
        return done.to_dict()

    def ask(self) -> Reply:
        found = self.memory.recall(self.script.question, speaker=self.script.speaker, **self.moment())
        return reply_of(answered(as_json(found)))

    def held(self, slot: Sequence[str]) -> list[str]:
        return [as_text(fact.object) for fact in self.memory.facts(**self.lookup(slot))]

    def stored(self, slot: Sequence[str] | None) -> str | None:
        return "\n".join(str(claim.object) for claim in self.memory.claims(slot[0], slot[1])) if slot else None


def reply_of(said: Mapping[str, Any]) -> Reply:
    """From what `POST /query` gives."""
    answers = texts_in(said.get("answers") or said.get("answer"))
    return Reply(answers, [*answers, *texts_in(said.get("facts"), "object"), *texts_in(said.get("evidence"), "text")])


def texts_in(value: Any, field: str = "text") -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item, field)]
    return texts_in(value.get(field)) if isinstance(value, dict) else [] if value is None else [as_text(value)]


def _required(written: Mapping[str, Any], name: str) -> Any:
    if written.get(name) is None:
        raise Unsupported(f"its writes give no {name}")
    return written[name]
