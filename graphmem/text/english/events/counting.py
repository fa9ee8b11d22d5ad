"""From the events of a message to proposals. Each counts once: a repeat is left out, and a correction replaces."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache, cached_property
from typing import Any, NamedTuple

from graphmem.text.english.amounts import Amount, Unit, plain, unit_named
from graphmem.text.english.events.around import RECEIVED, SPENT, Event, amount_of, category
from graphmem.text.english.events.reading import Events
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import AMOUNT, Prose, Sentence
from graphmem.text.english.tokens import words
from graphmem.text.protocol import Proposal
from graphmem.values import lexical, times
from graphmem.values.records import Claim
from graphmem.values.times import DAY, Period, micros

_SAME_SITTING = timedelta(minutes=30)
_MIN_TURNS_OF_LONG_TALK = 4  # of one speaker; earlier ones may be more than an extractor is shown
_MAX_AGE_OF_REPEAT = timedelta(days=90)
_MAX_COMPARED = 50  # earlier events of the same message
_TOTALLED = ("km", "minutes", "kg", "litres")
_PART_OF_DAY = re.compile(r"\b(?:morning|afternoon|evening|night|tonight)\b")
_UNNAMED = {SPENT: "expense", RECEIVED: "income"}


class _Told(NamedTuple):
    """An event that is stored, or that this message has told already."""

    proposal: Proposal
    period: Period
    claim: Claim | None = None

    @property
    def about(self) -> dict[str, Any]:
        return dict(self.proposal.properties or {})


class Counter:
    def __init__(self, prose: Prose, phrases: Phrases) -> None:
        self._prose, self._message, self._events = prose, prose.message, Events(prose, phrases)
        self._now = micros(prose.message.observed_at)
        self._told: list[_Told] = []
        self._stored = cache(self._read_stored)

    def proposals(self) -> Iterator[Proposal]:
        for index, sentence in enumerate(self._prose.sentences):
            found = list(self._events.read(index))
            if not self._corrects(index, sentence, found):
                for event in found:
                    self._count(event, sentence)
        return (told.proposal for told in self._told)

    def _proposal(self, event: Event) -> Proposal:
        unit, about = event.unit, dict[str, Any](amount=plain(event.number), when=event.when)
        if unit.dimension == "money":
            kind = event.item and event.relation == SPENT and category(self._prose.vocabulary, event.item)
            about |= {"currency": unit.name or None, "category": kind or None}
            about["payer" if event.relation in (RECEIVED, "borrowed") else "payee"] = event.party
            thing = event.item or event.party or _UNNAMED.get(event.relation, "money")
        else:
            about |= {"unit": unit.name, "minutes": event.minutes and plain(event.minutes)}
            about |= {unit.dimension: plain(event.number * unit.size)} if unit.dimension in _TOTALLED else {}
            thing = event.item or unit.name
        about = {name: value for name, value in about.items() if value is not None}
        at, quote = event.period or Period(self._now, self._now + 1), self._prose.quote(event.said)
        return Proposal(event.subject, event.relation, thing, quote=quote, at=at, properties=about)

    def _earlier(self, subject: str, relation: str) -> list[_Told]:
        """Latest first."""
        own = self._told[-_MAX_COMPARED:][::-1]
        replaced = {told.proposal.replaces for told in own}
        stored = [told for told in self._stored(subject, relation) if told.claim and told.claim.id not in replaced]
        return [told for told in own if (told.proposal.subject, told.proposal.relation) == (subject, relation)] + stored

    def _read_stored(self, subject: str, relation: str) -> list[_Told]:
        found = []
        for claim in self._message.events(subject, relation):
            if claim.valid_from and claim.valid_to and claim.object is not None and "amount" in claim.properties:
                period, quote = Period(micros(claim.valid_from), micros(claim.valid_to)), claim.quote or ""
                said = Proposal(subject, relation, claim.object, quote=quote, at=period, properties=claim.properties)
                found.append(_Told(said, period, claim))
        return found

    def _count(self, event: Event, sentence: Sentence) -> None:
        proposal = self._proposal(event)
        assert isinstance(proposal.at, Period)
        new, earlier = _Told(proposal, proposal.at), self._earlier(event.subject, event.relation)
        near = [token for token in sentence if event.said[0].start <= token.start <= event.said[-1].end + len(" again")]
        if not self._prose.finds("once_more", near):
            if any(self._repeats(new, old, "just" in words(near)) for old in earlier) or self._sums_up(new, earlier):
                return
            if day := next((old for old in earlier if self._is_later_reading(new, old)), None):
                self._replace(day, proposal)
                return
        self._told.append(new)

    def _repeats(self, new: _Told, old: _Told, is_fresh: bool) -> bool:
        """The same sum, for the same thing, at a time that may be the same."""
        ours, theirs = new.about, old.about
        if ours["amount"] != theirs["amount"] or not self._is_same_thing(new, old):
            return False
        if any(ours.get(name, each) != each for name, each in theirs.items() if name in ("currency", "unit")):
            return False
        if len({part for told in (new, old) for part in _PART_OF_DAY.findall(told.proposal.quote.lower())}) > 1:
            return False
        age = self._message.observed_at - old.claim.observed_at if old.claim else timedelta()
        is_dated = [told.period.end - told.period.start > 1 for told in (new, old)]
        if is_fresh and not is_dated[0]:
            return age <= _SAME_SITTING and self._is_in_conversation(old)
        if is_dated[0] and (is_dated[1] or "when" not in theirs):
            return new.period.start < old.period.end and old.period.start < new.period.end
        is_routine = ours.get("category") in ("food", "transport", "housing", "utilities") or "unit" in ours
        if is_routine or new.proposal.relation != SPENT or new.proposal.object in (ours.get("payee"), _UNNAMED[SPENT]):
            return age < timedelta(hours=12) and self._is_in_conversation(old)
        return age <= _MAX_AGE_OF_REPEAT and (
            age <= timedelta(days=20) or self._is_in_conversation(old) or "when" in ours
        )

    def _is_same_thing(self, new: _Told, old: _Told) -> bool:
        parties = [_stems(str(t.about.get("payee", t.about.get("payer", "")))) for t in (new, old)]
        if all(parties) and parties[0].isdisjoint(parties[1]):
            return False
        vague = {*_UNNAMED.values(), "money", *(t.about.get(name) for t in (new, old) for name in ("payee", "payer"))}
        ours, theirs = (_stems(str(t.proposal.object)) if t.proposal.object not in vague else set() for t in (new, old))
        return ours <= theirs or theirs <= ours

    def _sums_up(self, new: _Told, earlier: Sequence[_Told]) -> bool:
        """ "I spent $60 on coffee this week" is the total of the coffees that were told one by one."""
        if new.period.end - new.period.start <= DAY or not re.search(r"\bthis (?!weekend)", new.proposal.quote.lower()):
            return False
        within = (old for old in earlier if new.period.start <= old.period.start < new.period.end)
        return any(self._is_same_thing(new, old) or new.proposal.object == old.about.get("category") for old in within)

    def _is_later_reading(self, new: _Told, old: _Told) -> bool:
        """A day has one count of steps, which grows as the day goes on."""
        is_whole_day = all(re.search("today|yesterday(?! [mae])", told.proposal.quote.lower()) for told in (new, old))
        is_steps = new.about.get("unit") == old.about.get("unit") == "steps"
        return is_steps and is_whole_day and new.period == old.period and new.about["amount"] > old.about["amount"]

    @cached_property
    def _turns(self) -> list[str]:
        """The ids of the speaker's last turns in the thread."""
        return [turn.id for turn in self._message.thread() if turn.speaker == self._message.speaker]

    def _is_in_conversation(self, told: _Told, turns: int = 0) -> bool:
        """`turns` is how many of the speaker's last turns count. By default all do."""
        if told.claim is None:
            return True
        is_recent = self._message.observed_at - told.claim.observed_at <= _SAME_SITTING
        is_further_back = not turns and len(self._turns) >= _MIN_TURNS_OF_LONG_TALK and is_recent
        return told.claim.observation in self._turns[-turns:] or is_further_back

    def _replace(self, old: _Told, new: Proposal) -> None:
        if old.claim is None:
            self._told[-_MAX_COMPARED:] = [told for told in self._told[-_MAX_COMPARED:] if told is not old]
        assert isinstance(new.at, Period)
        self._told.append(_Told(replace(new, replaces=old.claim.id if old.claim else old.proposal.replaces), new.at))

    # Corrections.

    def _corrects(self, index: int, sentence: Sentence, found: list[Event]) -> bool:
        """Reads "Sorry, it was $15", "lunch was $15, not $12" and "make that 6 km"."""
        prose, said = self._prose, words(sentence)
        lead = prose.sentences[index - 1] if index and len(prose.sentences[index - 1]) <= 6 else []
        sums = [(at, amount) for at, token in enumerate(sentence) if (amount := amount_of(self._prose, token))]
        wrong = [
            (at, amount) for at, amount in sums if {"not", "instead", "said", "from"} & set(said[max(at - 2, 0) : at])
        ]
        right = [(at, amount) for at, amount in sums if (at, amount) not in wrong]
        if len(right) != 1 or len(wrong) > 1 or "?" in said[-1]:
            return False
        (at, amount), mistaken = right[0], wrong[0][1] if wrong else None
        is_apology = prose.finds("apology", sentence[:at]) or prose.finds("apology", lead)
        is_marked = is_apology or (mistaken and "from" not in said) or prose.finds("correcting", sentence[:at])
        if not is_marked or amount.is_range or prose.opening("no_sum", sentence[at + 1 : at + 5]):
            return False
        is_restated = prose.finds("restating", sentence[: at + 1]) and not prose.finds("no_ledger", sentence[:at])
        if not (is_restated or (found and (is_apology or mistaken))) or not prose.is_meant(index):
            return False
        if prose.finds("once_more", sentence) or (found and "also" in said) or not prose.is_asserted(sentence[:at]):
            return False
        if not (old := self._corrected(sentence, amount, mistaken, found, is_apology)):
            return False
        unit = amount.unit("money") if "unit" not in old.about else self._unit(amount, old)
        about = old.about | {"amount": plain(amount.number * (unit.size if unit and unit.dimension == "money" else 1))}
        if unit and unit.name:
            about["currency" if unit.dimension == "money" else "unit"] = unit.name
        if unit and unit.dimension in _TOTALLED:
            about[unit.dimension] = plain(amount.number * unit.size)
        if about != old.about:
            thing = about["unit"] if old.proposal.object == old.about.get("unit") else old.proposal.object
            self._replace(old, replace(old.proposal, object=thing, quote=prose.quote(sentence), properties=about))
        return True

    def _unit(self, amount: Amount, told: _Told) -> Unit | None:
        """The unit of an amount that can stand for an event's. A bare number is in the event's own."""
        own, is_bare = unit_named(str(told.about["unit"])), not amount.units[0].name and amount.units[0].size == 1
        return own and (own if is_bare else amount.unit(own.dimension))

    def _corrected(
        self, sentence: Sentence, amount: Amount, mistaken: Amount | None, found: list[Event], is_apology: bool
    ) -> _Told | None:
        """The event that has the wrong sum, or else the thing that is named, or else the last that was told."""
        measured = {row[0] for row in self._prose.vocabulary.table("measuring").values()} | {"exercised"}
        is_bare = AMOUNT not in words(sentence)
        relations = [
            *((SPENT, RECEIVED) if amount.unit("money") else ()),
            *(sorted(measured) if is_bare or amount.units[-1].dimension != "money" else ()),
        ]
        subject = found[0].subject if found else self._message.speaker
        earlier = [
            old
            for relation in ([found[0].relation] if found else relations)
            for old in self._earlier(subject, relation)
        ]
        earlier = [old for old in earlier if (self._unit(amount, old) if "unit" in old.about else amount.unit("money"))]
        earlier.sort(key=lambda old: -micros(old.claim.recorded_at) if old.claim else -times.LAST)
        if found and (period := found[0].period):
            earlier = [old for old in earlier if old.period.start < period.end and period.start < old.period.end]
        plain_words = (
            self._prose.kinds["correction_word"] | self._prose.vocabulary.function | self._prose.kinds["roughly"]
        )
        named = _stems(
            " ".join(t.word for t in sentence if t.kind == "word" and t.word.isalpha() and t.word not in plain_words)
        )
        same = [
            old
            for old in earlier
            if named & _stems(f"{old.proposal.object} {old.about.get('payee', '')} {old.proposal.relation}")
        ]
        candidates = same if named and not (found and not found[0].item) else earlier
        if mistaken:
            return next((old for old in candidates if old.about["amount"] == plain(mistaken.number)), None)
        if named and same:
            is_same_day = same[0].claim and self._message.observed_at - same[0].claim.observed_at < timedelta(days=1)
            return same[0] if self._is_in_conversation(same[0]) or (is_apology and is_same_day) else None
        last = [old for old in candidates[:2] if self._is_in_conversation(old, turns=1)]
        is_alone = len({old.claim and old.claim.observation for old in last}) == len(last)  # else "it" could be either
        return last[0] if last and is_alone else None


def _stems(text: str) -> set[str]:
    return lexical.stems_of(lexical.words_of(text))
