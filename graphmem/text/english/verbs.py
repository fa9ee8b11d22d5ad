"""Reads a verb with its auxiliaries: what is done, when, and whether it is real."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from graphmem.text.english.vocabulary import Vocabulary

# `began` is a state that has set in, `former` one that "used to" be, and `ongoing` is "is doing".
Mood = Literal["present", "ongoing", "perfect", "past", "began", "former", "planned", "uncertain"]

_BE: dict[str, Mood] = {"am": "present", "is": "present", "are": "present", "was": "past", "were": "past"}
_UNREAL: tuple[Mood, ...] = ("planned", "uncertain")


class Verb(NamedTuple):
    lemma: str
    mood: Mood
    negated: bool
    rest: int  # where its complement begins


def verbs(words: Sequence[str], at: int, vocabulary: Vocabulary) -> Iterator[Verb]:
    """The readings of the finite verb at `at`, likeliest first. Adverbs have been taken out."""
    word, reader = words[at], _Reader(words, vocabulary)
    negated = words[at + 1 : at + 2] == ["not"]
    after, forms = at + 1 + negated, vocabulary.forms.get(word, {})
    if word == "not":  # "no longer lives"
        if at + 1 < len(words) and words[at + 1] != "not":
            yield from (v._replace(negated=True) for v in verbs(words, at + 1, vocabulary) if not v.negated)
    elif word in ("have", "has", "had", "'s") and (perfect := reader.form(after, "participle")):
        if perfect == "get" and word != "had":
            yield from reader.main("have", "present", negated, after + 1)
        if word != "had":
            yield from reader.main(perfect, "perfect", negated, after + 1)
        if word == "'s":
            yield from reader.main("be", "present", negated, after)
    elif word in _BE or word == "'s":
        yield from reader.main("be", _BE.get(word, "present"), negated, after)
    elif word in ("do", "does", "did") and (base := reader.form(after, "base")):
        yield from reader.main(base, "past" if word == "did" else "present", negated, after + 1)
    elif word == "would" and words[after : after + 1] in (["rather"], ["prefer"]):
        yield Verb("prefer", "present" if words[after] == "rather" else "uncertain", negated, after + 1)
    elif word == "must":
        yield Verb("must", "present", False, at + 1)
    elif word in ("will", "can", "would", "could", "might", "may", "should"):
        mood: Mood = "planned" if word == "will" else "present" if word == "can" and negated else "uncertain"
        if word == "can":
            yield Verb("can", "present", negated, after)
        yield from reader.main(reader.form(after, "base") or "", mood, negated, after + 1)
    elif word == "used" and words[after : after + 1] == ["to"]:
        yield from reader.main(reader.form(after + 1, "base") or "", "former", False, after + 2)
    else:
        if "past" in forms or word == "had":
            yield from reader.main(forms["past"], "past", False, at + 1)
        if lemma := "have" if word == "has" else forms.get("s") or forms.get("base"):
            yield from reader.main(lemma, "present", False, at + 1)


class _Reader:
    def __init__(self, words: Sequence[str], vocabulary: Vocabulary) -> None:
        self._words, self._vocabulary = words, vocabulary

    def form(self, at: int, form: Literal["base", "participle", "ing"]) -> str | None:
        return self._vocabulary.forms.get(self._words[at], {}).get(form) if at < len(self._words) else None

    def main(self, lemma: str, mood: Mood, negated: bool, rest: int) -> Iterator[Verb]:
        """A verb may only lead up to another, as in "stopped eating" and "is planning to move"."""
        following, kinds = self._words[rest : rest + 1], self._vocabulary.words
        happened = mood in ("past", "perfect") and not negated
        if lemma == "be" and (doing := self.form(rest, "ing")):
            moods: dict[Mood, Mood] = {"present": "ongoing", "perfect": "began"}
            if mood != "past":  # "was moving" tells nothing of the outcome
                yield from self.main(doing, moods.get(mood, mood), negated, rest + 1)
        elif lemma == "be" and following in (["about"], ["set"], ["due"]) and self._inner(rest + 1):
            yield from self._lead(rest + 1, "planned", negated)
        elif (
            lemma == "get"
            and (self.form(rest, "participle") or "".join(following).endswith("ed"))
            and mood != "present"
        ):
            yield Verb("be", "began" if happened else mood, negated, rest)
        elif self._inner(start := rest + (following in (["up"], ["about"], ["of"], ["on"]))):
            if lemma in kinds["intend"] and (lemma != "go" or (mood == "ongoing" and following == ["to"])):
                yield from self._lead(start, "uncertain" if mood == "uncertain" else "planned", negated)
            elif lemma in kinds["consider"]:
                yield from self._lead(start, "uncertain", negated)
            elif lemma in kinds["begin"] and (happened or mood in _UNREAL) and (lemma != "end" or start > rest):
                yield from self._lead(start, "began" if happened else mood, False)
            elif lemma in kinds["cease"] and happened and self.form(start, "ing"):
                yield from self._lead(start, "began", True)
        yield Verb(lemma, mood, negated, rest)

    def _inner(self, at: int) -> tuple[str, int] | None:
        if self._words[at : at + 1] == ["to"] and (base := self.form(at + 1, "base")):
            return base, at + 2
        return (doing, at + 1) if (doing := self.form(at, "ing")) else None

    def _lead(self, at: int, mood: Mood, negated: bool) -> Iterator[Verb]:
        inner = self._inner(at)
        assert inner is not None
        yield Verb(inner[0], mood, negated, inner[1])
