"""One read: a snapshot of the namespace, and the times that were asked for."""

from collections.abc import Iterable
from itertools import chain, product
from typing import NamedTuple

from graphmem.facts import reading
from graphmem.identity import profiles, resolve
from graphmem.ledger import facts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.values import names
from graphmem.values.errors import NotFoundError, quoted
from graphmem.values.records import Fact, Mention
from graphmem.values.rows import Rows


class Scope(NamedTuple):
    ledger: Ledger
    snap: Snapshot
    valid: int  # now, unless the call or its view says otherwise
    known: int | None  # None for the latest commit
    is_timed: bool  # whether the call or its view gave any time
    window: tuple[int, int] | None  # the view's, unless the call gave a `valid_at`
    period: tuple[int, int]  # what a read over all of valid time covers: the view's window, up to the call's `valid_at`

    @property
    def moment(self) -> Moment:
        return Moment(self.valid, self.known, self.window)

    @property
    def pinned(self) -> int:
        """The known time for a view, which later commits must not change."""
        return self.snap.head.recorded if self.known is None else self.known

    @property
    def all_time(self) -> Moment:
        return Moment(None, self.known)

    @property
    def asked(self) -> Moment:
        """For entities, texts and runs. With no time given they all count, even those from a fast clock."""
        return self.moment if self.is_timed else Moment()

    def covers(self, start: int, end: int) -> bool:
        return start < self.period[1] and self.period[0] < end

    def ids(self, given: Mention | None, role: str) -> list[int | None]:
        """The entities that a name could mean. None stands for any."""
        return [None] if given is None else [*resolve.to_read(self.snap, given, role, self.known)]

    def existing(self, given: Mention) -> list[int]:
        """A name that no fact has ever had is a mistake, and not an empty answer."""
        ids = resolve.to_read(self.snap, given, "entity", self.known)
        if found := [id for id in ids if facts.mentions(self.snap, self.all_time, id)]:
            return found
        raise NotFoundError(self.unnamed(given))

    def closest_names(self, name: str) -> list[str]:
        from graphmem.identity.duplicates import closest

        return closest(name, sorted({str(thing.name) for thing in profiles.things(self.snap, self.asked, None)}))

    def unnamed(self, name: object) -> str:
        return (
            f"nothing is named {quoted(name)}{did_you_mean(self.closest_names(name) if isinstance(name, str) else [])}"
        )

    def select(
        self,
        moment: Moment,
        subject: Mention | None,
        relation: str | None,
        object: Mention | None = None,
        *,
        happened: bool = False,
    ) -> list[Named]:
        relation = None if relation is None else names.relation_name(relation)
        ends = product(self.ids(subject, "subject"), self.ids(object, "object"))
        found = (facts.select(self.snap, moment, s, relation, o, happened=happened) for s, o in ends)
        return reading.in_order(list(chain.from_iterable(found)))

    def facts(self, found: Iterable[Named]) -> Rows[Fact]:
        return reading.to_facts(self.ledger, self.snap, found, self.known)


def did_you_mean(closest: list[str]) -> str:
    return f"; did you mean {closest[0]!r}?" if closest else ""
