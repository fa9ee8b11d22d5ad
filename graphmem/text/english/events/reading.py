"""The events of a message, sentence by sentence, each with its date."""

from collections.abc import Iterator
from dataclasses import replace

from graphmem.text.english.amounts import Amount
from graphmem.text.english.events.around import Around, Event, amount_of
from graphmem.text.english.events.measures import Measures
from graphmem.text.english.events.money import Money
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import AMOUNT, Prose, Sentence
from graphmem.text.english.tokens import words
from graphmem.values.times import Period, micros


class Events:
    def __init__(self, prose: Prose, phrases: Phrases) -> None:
        self._prose, self._phrases = prose, phrases
        self._bought: Event | None = None  # what "it" would mean in "it cost $5"
        self._heading: Sentence | None = None  # of a list of expenses

    def read(self, index: int) -> Iterator[Event]:
        prose, tokens = self._prose, self._prose.sentences[index]
        sentence = prose, self._phrases, tokens
        money, measures, context = Money(*sentence), Measures(*sentence), _Context(*sentence)
        if not any(amount_of(prose, token) for token in tokens):
            is_heading = prose.finds("ledger", tokens) and words(tokens[-1:]) == [":"]
            self._heading = tokens if is_heading and not prose.finds("no_ledger", tokens) else None
        earlier, self._bought, last = self._bought, money.purchase(len(tokens)), None
        for at, token in enumerate(tokens):
            if not (amount := amount_of(prose, token)) or amount.is_range or not amount.number:
                continue
            if prose.opening("no_sum", tokens[at + 1 : at + 5]) or token.end > amount.end:
                continue
            found = money.read(at, amount, earlier, self._heading) or measures.read(at, amount)
            found = found or context.continued(at, amount, last)
            if found and (found := context.dated(index, at, found)):
                last = found
                yield found


class _Context(Around):
    """What sums and measures have in common."""

    def continued(self, at: int, amount: Amount, last: Event | None) -> Event | None:
        """The rest of a list: "spent $5 on tea and $9 on lunch", "bought a hat for $5 and a scarf for $9"."""
        tokens, lead = self._tokens, self._before_amount(at)
        if not last or lead < 0 or not (unit := amount.unit(last.unit.dimension)):
            return None
        if tokens[at].word != AMOUNT and words(tokens[at + 1 : at + 2]) not in (["on"], ["for"]):
            return None
        links = (",", "and", "plus", "then", ";")
        start = next((i + 1 for i in range(lead, -1, -1) if tokens[i].word in links), 0)
        item, stop = self._noun(tokens[:at], start)
        is_thing = (
            item
            and tokens[lead].word == "for"
            and self._function.isdisjoint(set(words(tokens[stop:lead])) - {"from", "at"})
        )
        if not start or not (start > lead or is_thing) or tokens[start - 1].start < last.said[-1].start:
            return None
        number, unit = (
            (amount.number * unit.size, unit if unit.name else last.unit)
            if unit.dimension == "money"
            else (amount.number, unit)
        )
        event = replace(
            last, number=number, unit=unit, item=item, party=None, minutes=None, said=tokens[start : at + 1]
        )
        event = self._completed(self._completed(event, stop, at) if is_thing else event, at + 1)
        is_part = bool(
            {"which", "that", "it", "was", "were"} & set(words(self._clause(at)[1:]))
        )  # "$5 of which was tax"
        is_other = (
            event.item or event.party or (unit.dimension != "money" and any(t.kind == "time" for t in self._clause(at)))
        )
        return event if is_other and not is_part else None

    def dated(self, index: int, at: int, event: Event) -> Event | None:
        """With its date. None if it is a habit, a total, a question or yet to come."""
        prose, tokens = self._prose, self._tokens
        said = sorted({*event.said, tokens[at]}, key=lambda token: token.start)
        own = [token for token in tokens if said[0].start <= token.start <= said[-1].start]
        around = sorted({*own, *self._clause(at)}, key=lambda token: token.start)
        is_asked = "?" in tokens[-1].word and around[-1] == tokens[-2] and not prose.opening("logging", tokens)
        is_total = prose.finds("so_far", around) and not any(token.word.endswith("today") for token in around)
        is_total = is_total and ("have" in words(around) or "far" in words(around))
        if (
            is_asked
            or is_total
            or prose.finds("no_event", around)
            or not prose.is_meant(index, tokens.index(around[-1]) + 1)
        ):
            return None
        earlier = [token for token in tokens if token.start < around[0].start]
        if (
            prose.finds("no_event", earlier[-6:])
            and AMOUNT not in words(earlier)
            and {"i", "we"}.isdisjoint(words(earlier))
        ):
            return None
        times = [token for token in (*self._clause(at), *said, *earlier[::-1]) if token.kind == "time"]
        timings = [prose.timing(token, -1) for token in times]
        timings = [timing for timing in timings if not timing or timing.kind != "for"]
        if timings and (not timings[0] or timings[0].kind in ("past", "since", "until")):
            return None
        period = timings[0].start if timings and timings[0] else event.period
        if period and timings and timings[0] and timings[0].end:
            period = Period(period.start, timings[0].end.end)
        if period and period.start > micros(prose.message.observed_at):
            return None
        vague = prose.vocabulary.pattern("some_time").search(" ".join(words([*said, *around, *earlier])))
        return replace(event, said=said, period=period, when=vague[0] if vague and not period else None)
