"""The turns among a file's JSON values, by the reader of their service or else by the plain one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from graphmem.ingest.chats import chatgpt, claude, discord, messenger, plain, slack, telegram
from graphmem.ingest.chats.turns import Reading, Turn
from graphmem.ingest.jsonstream import Item, sound


class Service(Protocol):
    NAME: str

    def matches(self, value: Any) -> bool: ...

    def read(self, value: Any, reading: Reading) -> Iterator[Turn]: ...


SERVICES: tuple[Service, ...] = (chatgpt, claude, slack, telegram, messenger, discord)


def service_of(first: list[Any]) -> Service | None:
    return next((service for service in SERVICES if any(map(service.matches, first))), None)


def kept(first: list[Item], items: Callable[[], Iterable[Item]]) -> Callable[[], Iterable[Item]]:
    """A file that is one large value is not parsed again. `first` are those of its first three items that it has."""
    return items if len(first) == 3 else lambda: first


def read(items: Callable[[], Iterable[Item]], service: Service | None, reading: Reading) -> Iterator[Turn]:
    met, is_flat = Counter[int](), False
    for number, item in enumerate(sound(items(), reading.name, reading.warn, reading.bad_row)):
        is_walked = service is None or reading.may_be_stored
        found = list(plain.find(item.value, f"{reading.stem}-{number}")) if is_walked else []
        formers = {}
        for each in found if reading.may_be_stored else ():
            met[content := hash(repr(each.former))] += 1
            formers[id(each.record)] = each.former, met[content]
        turns: Iterable[Turn] = ()
        if service is None:
            is_flat |= plain.is_turn(item.value)
            turns = filter(None, (plain.turn_of(each, reading) for each in found))
            if not found and not item.cut and (is_flat or not isinstance(item.value, dict | list)):
                reading.bad_row(item.line, "this has no speaker and text")
        elif service.matches(item.value):
            turns = service.read(item.value, reading)
        elif not item.cut:
            reading.bad_row(item.line, f"this is not in the format of {service.NAME}, as the rest of the file is")
        for turn in turns:
            thread = turn.thread or (f"{reading.stem}-{number}" if service else reading.stem)
            yield turn._replace(thread=thread, line=item.line, former=formers.get(id(turn.record)), record=None)
