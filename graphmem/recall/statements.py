"""The sentences in which a text states something, as against asking, wishing or supposing it."""

import re
from collections.abc import Iterator
from functools import cached_property

from graphmem.recall import languages
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.english.voices import own_words
from graphmem.text.protocol import Message
from graphmem.values import times
from graphmem.values.lexical import stem, words_of

_SENTENCE = re.compile(r"\S.*?(?:(?<!\bDr)(?<!\bMr)(?<!\bMs)[.!?]+(?=\s)|[。！？؟।]|$)", re.MULTILINE)
_ASIDE = re.compile(r"(?i:,? (?:so|but|and) | [-–—] |[,;] )(?=(?i:can|could|do|does|would|what|which|where|how|any) )")


class Sentence:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text, self._vocabulary = text, vocabulary
        self.words = words_of(text)
        self.joined, self._said = " ".join(self.words), dict[str, bool]()

    @cached_property
    def stems(self) -> set[str]:
        return {stem(word) for word in self.words if word not in self._vocabulary.words["stop"]}

    @cached_property
    def is_foreign(self) -> bool:
        return languages.is_foreign(self.text)

    def says(self, kind: str) -> bool:
        if kind not in self._said:
            self._said[kind] = self._vocabulary.pattern(kind).search(self.joined) is not None
        return self._said[kind]


def sentences(text: str, vocabulary: Vocabulary) -> Iterator[Sentence]:
    """Those that are no questions. In "I moved, so where do I vote?" the part before the question is one."""
    for found in _SENTENCE.finditer(text):
        said = found[0]
        if said.rstrip("!").endswith(("?", "？", "؟")):
            said = said[: aside.start()] if (aside := _ASIDE.search(said)) else ""
        if (sentence := Sentence(said, vocabulary)).words:
            yield sentence


def unread(text: str, speaker: str, spans: tuple[tuple[int, int], ...], vocabulary: Vocabulary) -> list[Sentence]:
    """Those in the speaker's own words, outside the spans that claims were drawn from."""
    text = own_words(Message(text, speaker, times.to_datetime(0)), vocabulary)
    for span in spans:
        start, stop = (min(max(end, 0), len(text)) for end in span)
        text = text[:start] + "\n" * (stop - start) + text[stop:]
    return list(sentences(text, vocabulary))
