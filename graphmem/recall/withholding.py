"""Which words of a text state what no longer holds. Only those are withheld, however much an extractor quoted."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from graphmem.ledger import bodies
from graphmem.ledger.log import Entry
from graphmem.recall.standing import Lapse
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names
from graphmem.values.lexical import UNSPACED, bigrams, stems_of, words_of
from graphmem.values.passages import Span

GAP = "[…]"

_REACH = 400  # characters on either side of a quotation, within which its clauses end
_MIN_CLAUSE_WORDS = 3  # fewer are an item of a list, or the like
# A full stop ends no sentence after a title or an initial, and a comma ends no clause within a number.
_SENTENCE_END = r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St))(?<!\bMrs)[.!?]+(?=\s|$)|[\n。！？।؟]"
_PAUSE = r"[;—–()，；、،]|[,:](?=\s)|\s-+(?=\s)"
_ENDING = re.compile(r"[.!?。！？]*")
_REGION = re.compile(r", [A-Z]\w*(?: [A-Z]\w*)?(?=[.!?,;]|$| and | but )")  # as in "Portland, Oregon"


class Part(NamedTuple):
    """Where a text states something that has lapsed."""

    lapse: Lapse
    withheld: Span | None  # None where that cannot be told, so that all stays in sight
    words: Span  # those to quote: the same, with as much around them as makes them readable


class Withholding:
    def __init__(self, text: str, holding: Sequence[Entry[bodies.Claim]], vocabulary: Vocabulary) -> None:
        self._text, self._holding, self._vocabulary = text, holding, vocabulary
        self._clauses_of: dict[Span, list[Span]] = {}

    def of_claim(self, lapse: Lapse) -> Part:
        assert lapse.claim is not None
        body, text = lapse.claim.body, self._text
        clauses = self._clauses(quote := _quote(lapse.claim, text))
        values = self._mentions(lapse.claim, quote)
        naming = {clause: value for value in reversed(values) for clause in clauses if _has(clause, value[0])}
        choices = sorted(naming) or [clause for clause in clauses if not self._states_another(clause)]
        topic = self._vocabulary.topics.get(body["relation"])
        said = [names.as_text(names.spelling(body[end])) for end in ("subject", "object") if end in body]
        cues = _stems(" ".join([*said, body["relation"], *((*topic.nouns, *topic.asks) if topic else ())]))
        clause = self._closest(choices, cues)
        if clause is None and naming:
            clause = choices[0]
        if clause is None:
            return Part(lapse, None, quote)
        value = naming.get(clause)
        start, stop = clause if value is None else (clause[0], self._stop_after(value, clause))
        last = max([stop, *(item[1] for item in self._items_after(clause, clauses))])
        if value and self._states_another((start, last)):  # "I'm a nurse at […]", "I like […], coffee and jazz"
            return Part(lapse, value, (start, last))
        whole = self._with_ending((start, stop))
        is_item = self._is_short((start, stop)) and start - quote[0] < _REACH
        return Part(lapse, whole, (min(quote[0], start), whole[1]) if is_item and value == clause else whole)

    def of_text(self, lapse: Lapse, later: str) -> Part:
        """An extractor says that a later text outdates this one, and not which part of it."""
        clauses = [clause for clause in self._clauses((0, len(self._text))) if self.says_anything(clause)]
        clause = self._closest(clauses, _stems(later) - stems_of(self._vocabulary.words["stop"]))
        if clause is None:
            return Part(lapse, None, (0, len(self._text)))
        whole = self._with_ending(clause) if len(clauses) > 1 else (0, len(self._text))
        return Part(lapse, whole, whole)

    def says_anything(self, span: Span) -> bool:
        small = self._vocabulary.words["stop"], self._vocabulary.words["aside"], self._vocabulary.words["joining"]
        return any(not any(word in words for words in small) for word in words_of(self._text[slice(*span)][:2000]))

    def _closest(self, clauses: list[Span], cues: set[str]) -> Span | None:
        """The only one, or the one that has more of these stems than any other."""
        shared = sorted((len(cues & _stems(self._text[slice(*clause)])), clause) for clause in clauses)
        return shared[-1][1] if len(shared) == 1 or (shared and shared[-1][0] > shared[-2][0]) else None

    @cached_property
    def _breaks(self) -> re.Pattern[str]:
        joining = "|".join(map(re.escape, sorted(self._vocabulary.words["joining"])))
        return re.compile(rf"{_SENTENCE_END}|{_PAUSE}|(?<=\s)(?:{joining})(?=\s)")

    def _clauses(self, quote: Span) -> list[Span]:
        """Those that a quotation touches."""
        if quote not in self._clauses_of:
            first, last = max(quote[0] - _REACH, 0), min(quote[1] + _REACH, len(self._text))
            cuts = [first, *(end for cut in self._breaks.finditer(self._text, first, last) for end in cut.span()), last]
            found = map(self._stripped, zip(cuts[::2], cuts[1::2], strict=True))
            self._clauses_of[quote] = [clause for clause in found if clause[0] < clause[1] and overlap(clause, quote)]
        return self._clauses_of[quote]

    def _stripped(self, span: Span) -> Span:
        words = self._text[slice(*span)]
        return span[1] - len(words.lstrip()), span[0] + len(words.rstrip())

    def _mentions(self, claim: Entry[bodies.Claim], within: Span) -> list[Span]:
        """Where its value stands, as whole words."""
        if "object" not in claim.body or not (value := names.as_text(names.spelling(claim.body["object"])).split()):
            return []
        edge = ("", "") if UNSPACED.search(self._text, *within) else (r"(?<!\w)", r"(?!\w)")
        pattern = re.compile(r"\s+".join(map(re.escape, value)).join(edge), re.IGNORECASE)
        return [found.span() for found in pattern.finditer(self._text, *within)]

    @cached_property
    def _values_that_hold(self) -> list[Span]:
        found = (self._mentions(claim, _quote(claim, self._text))[:1] for claim in self._holding if claim.op == "add")
        return sorted(span for spans in found for span in spans)

    def _states_another(self, span: Span) -> bool:
        values = self._values_that_hold
        return bisect_left(values, (span[0],)) < bisect_left(values, (span[1],))

    def _stop_after(self, value: Span, clause: Span) -> int:
        """A value may run over a comma or an "and", and what follows "with" is another matter."""
        stop = max(value[1], clause[1])
        if region := _REGION.match(self._text, stop) if stop == value[1] else None:
            return stop if self._states_another(region.span()) else region.end()
        beside = self._vocabulary.pattern("beside").search(self._text, value[1], stop)
        return beside.start() - 1 if beside else stop

    def _items_after(self, clause: Span, clauses: list[Span]) -> Iterable[Span]:
        for item in clauses[clauses.index(clause) + 1 :]:
            if not self._is_short(item) or re.search(_SENTENCE_END, self._text[clause[1] : item[0]]):
                return
            yield (clause := item)

    def _is_short(self, span: Span) -> bool:
        return len(self._text[slice(*span)].split()) < _MIN_CLAUSE_WORDS and not UNSPACED.search(self._text, *span)

    def _with_ending(self, span: Span) -> Span:
        ending = _ENDING.match(self._text, span[1])
        return span[0], ending.end() if ending else span[1]


def _quote(claim: Entry[bodies.Claim], text: str) -> Span:
    start, stop = claim.body.get("span", (0, len(text)))
    return start, stop


def _stems(text: str) -> set[str]:
    words = words_of(text[:4000])
    return stems_of(part for word in words for part in (bigrams(word) if UNSPACED.search(word) else [word]))


def _has(span: Span, at: int) -> bool:
    return span[0] <= at < span[1]


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def kept(span: Span, withheld: Iterable[Span]) -> list[Span]:
    """The stretches of a span around what is withheld. Each gap has one on either side, which may be empty."""
    found, start = list[Span](), span[0]
    for gap in sorted(gap for gap in withheld if overlap(gap, span)):
        if gap[0] > start or not found:
            found.append((start, max(gap[0], start)))
        start = max(start, min(gap[1], span[1]))
    return [*found, (start, span[1])]
