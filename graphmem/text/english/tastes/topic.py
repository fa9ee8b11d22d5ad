"""Keeps what "it", "them" and "her books" would mean next. Where two things could be meant, neither is."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from graphmem.text.english.tastes.parts import Part, is_capital
from graphmem.text.english.tastes.values import Value, Values
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary

_RAISED = re.compile(r"(?:(?:speaking|talking) of|as for|when it comes to|regarding) (.+)")
_PRONOUNS = ("it", "they", "he", "she", "his", "her", "their")
_MAX_LABEL_TOKENS = 3


class Topic:
    def __init__(self, vocabulary: Vocabulary, values: Values, earlier: Callable[[], tuple[Value, ...]]) -> None:
        self._vocabulary, self._values, self._earlier = vocabulary, values, earlier
        self._own: tuple[Value, ...] | None = None  # None until the text has one, or rules out the thread's
        self._author: tuple[Value, ...] = ()  # the one name in a part that had no topic
        self._was_tried = False

    @property
    def values(self) -> tuple[Value, ...]:
        return self._earlier() if self._own is None else self._own

    @property
    def is_open(self) -> bool:
        """Whether it is still that of the turn before."""
        return self._own is None

    @property
    def was_tried(self) -> bool:
        """Whether "I loved it" would be a verdict on it."""
        return self._was_tried or self.is_open

    def meant_by(self, said: Sequence[Token]) -> tuple[Value, ...]:
        """If it agrees with the pronoun."""
        word, values = said[0].word if said else "", self.values
        if word in ("he", "him", "his", "she", "her"):
            values = values or (self._author if len(said) > 1 else ())
            return values if len(values) == 1 and values[0].is_name else ()
        if word == "it":
            return values if len(values) == 1 and (values[0].is_name or not values[0].is_plural) else ()
        if word in ("they", "them", "their", "em"):
            return values if len(values) > 1 or any(value.is_plural or value.is_name for value in values) else ()
        return values

    def become(self, values: Sequence[Value], was_tried: bool = False) -> None:
        self._own, self._was_tried, self._author = tuple(values), was_tried, ()

    def sample(self, said: Sequence[Token]) -> None:
        """After "I tried sushi with Tom", it is sushi. After "I saw a film", it has no name."""
        if self._values.is_pronoun(self._values.trimmed(said)):
            self.become(self.values, True)
            return
        settings = (
            at for at, t in enumerate(said) if at and (t.kind == "time" or t.word in ("with", "at", "for", "on", "in"))
        )
        is_title = is_capital(said[0]) and is_capital(said[-1]) and "with" not in (token.word for token in said)
        tried = said if is_title else said[: next(settings, len(said))]
        is_unnamed = said[0].word in ("a", "an", "some", "to") and [token.word for token in said[1:3]] != ["lot", "of"]
        self.become(() if is_unnamed else self._values.of(tried), True)
        self._author = self._only_name(said)

    def pass_over(self, part: Part) -> None:
        """A part that states no taste."""
        last = part.tokens[-1]
        if raised := _RAISED.search(" ".join([part.link, *part.words])):
            self.become(self._values.of(part.tokens[-len(raised[1].split()) :]))
        elif last.kind == "quote" and last.text[:1].isupper():
            self.become(self._values.of([last]), True)
        elif part.is_clause and not self._stays_on_it(part.words):
            self.become(())
            self._author = self._only_name(part.tokens[1:])
        elif not part.is_clause and self._is_label(part):
            self.become(self._values.of(part.tokens))

    def _stays_on_it(self, words: list[str]) -> bool:
        """ "It's so relaxing", "my taste has changed", "I know"."""
        if words[0] in _PRONOUNS:
            return words[1:2] in (["is"], ["'s"], ["was"], ["are"]) or {"a", "an", "the", "my"}.isdisjoint(words)
        return not {"taste", "tastes", "mind"}.isdisjoint(words) or len(words) <= 2 or words[-1] in ("it", "them")

    def _is_label(self, part: Part) -> bool:
        """ "Coriander: can't stand it"."""
        is_remark = any(self._vocabulary.has(kind, word) for kind in ("no_answer", "quality") for word in part.words)
        is_set_off = part.after is not None and part.after.link in ("-", "–", "—", ":")
        return not part.link and len(part.tokens) <= _MAX_LABEL_TOKENS and is_set_off and not is_remark

    def _only_name(self, tokens: Sequence[Token]) -> tuple[Value, ...]:
        runs = [list(run) for is_name, run in groupby(tokens, is_capital) if is_name]
        return tuple(self._values.of(runs[0])) if len(runs) == 1 and len(runs[0]) > 1 else ()
