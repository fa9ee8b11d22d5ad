"""What a question asks: its search terms, its time, and whom it is about."""

import re
from dataclasses import dataclass
from functools import cached_property

from graphmem.text.english import dates
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.lexical import UNSPACED, WORD, bigrams, stem, strict_stem, with_signs_spelled, words_of
from graphmem.values.times import OPEN, UNKNOWN, Period

MAX_CHARACTERS = 4_000  # of a question or a statement, that are read
_MAX_TERMS = 64
_SUM = re.compile(r"(?<=\d) ([+*×÷^]) (?=\d)")
_ARITHMETIC = re.compile(r"\d{1,9}(?:[+*×÷^]\d{1,9}){1,9}[=?.]{0,2}")


def terms(text: str, skipped: set[str]) -> list[str]:
    """The words and phrases to search for. Small words count only where there is nothing else."""
    found, small, whole = list[str](), list[str](), list[str]()
    for piece in names.fold(with_signs_spelled(_SUM.sub(r"\1", text[:MAX_CHARACTERS]))).split():
        for run in re.findall(f"(?:{UNSPACED.pattern})+", piece):
            found += bigrams(run)
        words = WORD.findall(UNSPACED.sub(" ", piece))
        small += words
        if _ARITHMETIC.fullmatch(piece):  # a 2 elsewhere has nothing to do with 2+2
            found.append(" ".join(words))
            continue
        found += [word for word in words if word not in skipped]
        if len(words) > 1 and re.search(r"\w[^\w'’-]+\w|_|\d", piece):  # src/a.py, as a whole
            whole.append(" ".join(words))
    # What is written as one counts double, so that its parts elsewhere do not outweigh it.
    return [*dict.fromkeys(found or small)][:_MAX_TERMS] + 2 * [*dict.fromkeys(whole)][:_MAX_TERMS]


@dataclass
class Question:
    text: str
    speaker: str
    now: int
    vocabulary: Vocabulary
    history: bool | None = None  # as the caller says; None leaves it to the words

    def __post_init__(self) -> None:
        if not isinstance(self.history, bool | None):
            raise InputError(f"history must be True, False or None, not {quoted(self.history)}")

    @cached_property
    def words(self) -> list[str]:
        return words_of(with_signs_spelled(self.text[:MAX_CHARACTERS]))

    @cached_property
    def joined(self) -> str:
        return " ".join(self.words)

    @cached_property
    def stems(self) -> set[str]:
        return {stem(word) for word in self.words if word not in self.vocabulary.words["stop"]}

    @cached_property
    def period(self) -> Period | None:
        return dates.named_period(self.text[:MAX_CHARACTERS], times.to_datetime(self.now))

    @cached_property
    def window(self) -> tuple[int, int]:
        """When the events that it asks for happened."""
        if self.period is None:
            return UNKNOWN, OPEN
        start, end = self.period.start, max(self.period.end, self.period.start + 1)
        bounds = {"before": (UNKNOWN, start), "until": (UNKNOWN, end), "since": (start, OPEN), "after": (end, OPEN)}
        return next((bounds[word] for word in self.words if word in bounds), (start, end))

    @cached_property
    def asks_first(self) -> bool:
        return not {"first", "earliest"}.isdisjoint(self.words)

    @cached_property
    def is_past(self) -> bool:
        over = self.period is not None and self.period.end <= self.now and "since" not in self.words
        return self.says("asks_earlier") or ((over or self.says("asks_past")) and not self.says("asks_present"))

    @cached_property
    def wants_history(self) -> bool:
        """Whether what no longer holds is part of the answer."""
        return self.is_past or self.says("asks_history") if self.history is None else self.history

    @cached_property
    def step(self) -> int | None:
        found = re.search(r"\bstep (?:number |no )?(\d{1,9})\b", self.joined)
        return int(found[1]) if found else None

    def says(self, kind: str) -> bool:
        return self.vocabulary.pattern(kind).search(self.joined) is not None

    def has(self, phrase: str) -> bool:
        """Whether it holds these words, in any inflection."""
        words = [strict_stem(word) for word in words_of(phrase)]
        return bool(words) and f" {' '.join(words)} " in self._all_stems

    @cached_property
    def _all_stems(self) -> str:
        return f" {' '.join(map(strict_stem, self.words))} "

    def in_first_person(self, speaker: str) -> str:
        """People say "I" of themselves, so "What does Alice like?" is nearer to her words as "What does I like?"."""
        name = re.escape(speaker)
        text = re.sub(rf"\b{name}['’]s\b", "my", self.text[:MAX_CHARACTERS], flags=re.IGNORECASE)
        return re.sub(rf"\b{name}\b", "I", text, flags=re.IGNORECASE)
