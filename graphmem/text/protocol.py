"""What an extractor is given, and what it gives back. It only proposes: the rules of time decide."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Literal, Protocol

from graphmem.values.records import Cardinality, Claim, Fact, Mention, Observation, Relation, Status
from graphmem.values.times import Period, When


@dataclass(frozen=True, slots=True)
class Message:
    """What an extractor is given: a stored text, and what the store knew when it was said.

    Attributes:
        text: The words.
        speaker: Who "I" is.
        observed_at: When it was said, in the zone that it was given in, which gives "last week" its meaning.
        facts: Given a subject, gives the facts that held of it then. Of a relation with over 100 values, they are
            the latest 50 and those that the text names.
        earlier: Gives the speaker's earlier statements that are nearest in meaning.
        thread: Gives the last turns before it in its thread, whoever said them, oldest first. With no thread, those
            of its speaker and the assistant in the hour before.
        relations: Gives the relations that the namespace has defined or used.
        facts_before: Given a turn of `thread` and a subject, gives the facts that held of it before that turn.
        events: Given a subject and a relation, gives the latest claims of such events that earlier texts made.
        knows: Given a name, gives whether the namespace has it.

    Example:
        >>> from datetime import UTC, datetime
        >>> message = Message("I live in York.", "Ann", datetime(2024, 3, 1, tzinfo=UTC))
        >>> [found.relation for found in Grammar().extract(message)]
        ['lives_in']
    """

    text: str
    speaker: str
    observed_at: datetime
    facts: Callable[[str], Sequence[Fact]] = lambda subject: ()
    earlier: Callable[[], Sequence[Observation]] = lambda: ()
    thread: Callable[[], Sequence[Observation]] = lambda: ()
    relations: Callable[[], Sequence[Relation]] = lambda: ()
    facts_before: Callable[[Observation, str], Sequence[Fact]] = lambda turn, subject: ()
    events: Callable[[str, str], Sequence[Claim]] = lambda subject, relation: ()
    knows: Callable[[str], bool] = lambda name: False


@dataclass(frozen=True, slots=True)
class Proposal:
    """A claim that an extractor reads from a text. The store's rules of time decide what follows from it.

    A day, a month or a year is vague: it is moved past the last moment in it when the old value was said to hold.

    Attributes:
        subject: What it is about.
        relation: Such as "lives_in".
        object: The thing or value. None on an end of every value.
        quote: The part of the text that states it.
        op: "add" if it holds, or "end" if it has stopped.
        valid_from: Since when it holds, if the text says.
        valid_to: Until when it holds. For an end, the time of that end.
        status: "asserted", "planned", "uncertain" or "hypothetical". Only an asserted claim makes a fact.
        confidence: From 0 to 1.
        cardinality: "one" or "many", for a relation that is new to the namespace.
        ongoing: Whether it is said to hold now, whatever was learned about the time since `valid_from`.
        at: When an event happened, in place of `valid_from` and `valid_to`.
        properties: What describes the edge, by name: text, numbers, booleans or times.
        also: Whether it holds beside the other values of a `one` relation, as in "I also work at Lidl".
        replaces: The id of an event's claim, from `Message.events`, that this one corrects. That is retracted.

    Example:
        >>> class Closings:
        ...     def extract(self, message):
        ...         yield Proposal("#12", "status", "closed", quote="closes #12")
        >>> with Memory(extractor=Closings()) as commits:
        ...     commits.observe("Mend the cache, closes #12").claims[0].object
        'closed'
    """

    subject: Mention
    relation: str
    object: Mention | None
    _: KW_ONLY
    quote: str
    op: Literal["add", "end"] = "add"
    valid_from: When | Period | None = None
    valid_to: When | Period | None = None
    status: Status = "asserted"
    confidence: float | None = None
    cardinality: Cardinality | None = None
    ongoing: bool = False
    at: When | Period | None = None
    properties: Mapping[str, Any] | None = field(default=None, hash=False)
    also: bool = False
    replaces: str | None = None


@dataclass(frozen=True, slots=True)
class Outdated:
    """An extractor's finding that an earlier statement no longer holds.

    Attributes:
        observation: The id of that statement, from `Message.earlier`.
        quote: The part of the new text that shows it.

    Example:
        >>> class Retractions:
        ...     def extract(self, message):
        ...         if "Scratch that" in message.text:
        ...             yield Outdated(plan.id, quote="Scratch that")
        >>> with Memory(extractor=Retractions(), embedder=False) as chat:
        ...     plan = chat.observe("The party is on the roof.")
        ...     _ = chat.observe("Scratch that, it will rain.")
        ...     [item.text for item in chat.recall("Where is the party?").suppressed]
        ['The party is on the roof.']
    """

    observation: str
    _: KW_ONLY
    quote: str


class Extractor(Protocol):
    """What reads claims from text. Give `Memory` any object with this `extract` method as its `extractor`.

    Example:
        >>> class Moods:
        ...     def extract(self, message):
        ...         if "hooray" in message.text:
        ...             yield Proposal(message.speaker, "feels", "happy", quote="hooray")
        >>> with Memory(extractor=Moods()) as moods:
        ...     moods.observe("It works, hooray!", speaker="Ann").claims[0].object
        'happy'
    """

    def extract(self, message: Message) -> Iterable[Proposal | Outdated]:
        """The claims that a text states, and the earlier statements that it outdates.

        Args:
            message: The text, with its speaker, its time and what the store knew then.

        Example:
            >>> from datetime import UTC, datetime
            >>> extractor: Extractor = Grammar()
            >>> [found.quote for found in extractor.extract(Message("Hi! I live in York.", "Ann", datetime.now(UTC)))]
            ['I live in York']
        """


def span_of(text: str, quote: object, near: int = 0) -> list[int] | None:
    """Where a quotation stands in a text, whatever its case and spacing: first from `near` on, and else before it."""
    if not isinstance(quote, str) or not quote.strip():
        return None
    if (start := text.find(quote, near)) >= 0 or (start := text.rfind(quote, 0, near + len(quote))) >= 0:
        return [start, start + len(quote)]
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text, re.IGNORECASE)
    return list(found.span()) if found else None
