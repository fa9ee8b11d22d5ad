"""Stores the turns of a chat log."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import islice

from graphmem.ingest import chats
from graphmem.ingest.job import Job
from graphmem.ingest.jsonstream import Item
from graphmem.ingest.sources import Source
from graphmem.ledger import loads
from graphmem.ledger.log import is_entry_id
from graphmem.text import observing
from graphmem.values import times
from graphmem.values.errors import InputError
from graphmem.values.times import AmbiguousDateError, DateOrder


def was_stored(job: Job, source: Source) -> bool:
    """Whether a source has been loaded as a chat, going by its first turns."""
    items = islice(source.items(), 3) if source.items and job.after > 1 else ()
    for turn in islice((turn for number, item in enumerate(items) for turn in _turns(source, number, item)), 5):
        content = job.tx.keys.turn_content(turn.speaker, turn.text, turn.time, turn.thread, turn.id, turn.kind)
        if loads.seen(job.tx, job.tx.keys.turn(content, 1)):
            return True
    return False


def _turns(source: Source, number: int, item: Item) -> Iterator[chats.Turn]:
    named = chats.is_turn(item.value) or (isinstance(item.value, dict) and chats.key_of(item.value, "thread"))
    return chats.turns(item.value, () if named else (f"{source.stem}-{number}",))


class ChatLoader:
    def __init__(self, job: Job, source: Source, items: Callable[[], Iterable[Item]]) -> None:
        self._job, self._source, self._items = job, source, items
        self._was_empty = job.tx.head.seq <= 1
        self._occurrences = Counter[int]()  # "ok" may be said twice

    def load(self) -> None:
        job, source, is_flat = self._job, self._source, False
        for number, item in enumerate(source.sound(self._items(), partial(job.bad_row, source))):
            is_turn = chats.is_turn(item.value)
            is_flat |= is_turn
            found = list(_turns(source, number, item))
            if not found and not item.cut and (is_flat or not isinstance(item.value, dict | list)):
                job.bad_row(source, item.line, "this has no speaker and text")
            for turn in (turn for turn in found if turn.text.strip() and turn.speaker != "system"):
                try:
                    self._store(turn)
                except AmbiguousDateError as error:  # the whole file is in doubt, so this turn is not to blame
                    cause = f"{error}, and the other dates do not settle it; pass --date-order dmy or mdy"
                    raise source.refusal(item.line, cause) from None
                except InputError as error:
                    job.bad_row(source, item.line, str(error))
            job.tick(source)

    def _store(self, turn: chats.Turn) -> None:
        job, tx = self._job, self._job.tx
        content = tx.keys.turn_content(turn.speaker, turn.text, turn.time, turn.thread, turn.id, turn.kind)
        self._occurrences[content] += 1
        key = tx.keys.turn(content, self._occurrences[content])
        if not self._was_empty and loads.seen(tx, key):
            job.report.known += 1
            return
        try:
            said = times.period(turn.time, "the time", job.date_order)
        except AmbiguousDateError:
            said = times.period(turn.time, "the time", self._proven_order)
        thread = turn.thread or self._source.stem
        # Ids such as "1" come round again in each conversation.
        ids = (turn.id, f"{thread}/{turn.id}") if turn.id and not is_entry_id(turn.id) else ()
        free = next((id for id in ids if not tx.by_key(tx.keys.given_id(id), "ref")), None)
        labels = {"speaker": turn.speaker, "thread": thread, "id": free, "kind": turn.kind}
        extract = (turn.speaker or "").lower() not in ("assistant", "tool")
        entry = observing.store(tx, turn.text, said.start if said else tx.moments(1), labels, None, key, extract)
        job.report.observations += 1
        if extract:
            job.to_extract.append(entry.id)

    @cached_property
    def _proven_order(self) -> DateOrder | None:
        dates = (turn.time for item in self._items() for turn in chats.turns(item.value))
        orders = {order for date in dates if isinstance(date, str) and (order := times.date_order(date))}
        return orders.pop() if len(orders) == 1 else None
