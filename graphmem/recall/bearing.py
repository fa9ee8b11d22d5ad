"""Whether a sentence that was not understood bears on a fact, going by the words that the two have."""

import re
from collections.abc import Sequence
from functools import cached_property

from graphmem.ledger.facts import Named
from graphmem.recall import languages
from graphmem.recall.question import terms
from graphmem.recall.statements import Sentence
from graphmem.text.english.vocabulary import Topic, Vocabulary
from graphmem.values import names
from graphmem.values.lexical import UNSPACED, stem, stems_of, words_of

_MIN_COSINE = 0.42  # from which a turn is on the matter of a fact, though it has none of its words
_SAME_MATTER = 0.48  # and from which it is so, whoever its subject is
_REACH = 5  # words between a value and what says that it has changed
_NAME = re.compile(r"(?<=[a-z,:] )[A-Z][\w&.-]+")
_PLACED_NAME = re.compile(r"\b(?:in|to|at|for|with) ([A-Z][\w&.-]+)")


class Matter:
    """What a fact is about."""

    def __init__(self, fact: Named, is_one: bool, quote: str | None, vocabulary: Vocabulary) -> None:
        self.fact, self._is_one, self._vocabulary = fact, is_one, vocabulary
        self._relation, self._value = fact.version.relation, names.as_text(fact.object)[:200]
        self._topic = vocabulary.topics.get(self._relation) or Topic(self._relation)
        self.wording = (quote or f"{fact.subject} {self._relation.replace('_', ' ')} {self._value}")[:300]
        self.is_foreign = quote is not None and languages.is_foreign(self.wording)
        self._subject = str(fact.subject).rpartition("'s ")[2]
        self._value_stems, self._subject_stems = map(self._stems, (self._value, self._subject))
        nouns = [*self._topic.nouns, *([] if self._topic.nouns else [self._relation.replace("_", " ")])]
        self._nouns = [found for noun in nouns if (found := self._stems(noun) - stems_of(["favorite", "favourite"]))]
        self._cues = stems_of(self._topic.cues) | self._stems(self._relation.replace("_", " "))

    def _stems(self, text: str) -> set[str]:
        return Sentence(text, self._vocabulary).stems

    @property
    def naming_terms(self) -> list[str]:
        return terms(f"{self._value} {self._subject}", self._vocabulary.words["stop"])

    @property
    def topic_terms(self) -> list[str]:
        return terms(
            " ".join([self._relation.replace("_", " "), *self._topic.nouns, *self._topic.cues]),
            self._vocabulary.words["stop"],
        )

    def is_of(self, speaker: str | None) -> bool:
        return names.fold(str(self.fact.subject)) == names.fold(speaker or "")

    def touched_by(
        self, sentence: Sentence, turn: Sequence[Sentence], speaker: str | None, cosine: float
    ) -> str | None:
        """How it bears on the fact, if it does."""
        is_own = self.is_of(speaker)
        if sentence.is_foreign:
            if not is_own and not self._is_in(self._subject, sentence):
                return None
            is_touched = self._is_in(self._value, sentence) or languages.touches(sentence.text, self._relation)
            is_touched = is_touched or (
                self._is_one and (self._has_rival(sentence) or not is_own or self._has_noun(sentence))
            )
            return "it is in another language, and seems to be on this matter" if is_touched else None
        if sentence.says("supposing") or any(each.says("pretending") for each in turn):
            return None
        if cosine >= _SAME_MATTER and self._is_one and self._has_rival(sentence) and not sentence.says("lasting"):
            if sentence.says("changing") or sentence.says("fresh") or sentence.says("revising"):
                return "it is on this matter, and names another value"
        if is_own and self._is_set_aside(sentence):
            return "it names this value, with a word of change"
        if not (self._is_of_speaker(sentence) if is_own else self._names_subject(sentence)):
            return None
        if self._names_value(sentence):
            if self._is_turned(sentence) and not sentence.says("lasting"):
                return "it names this value, with a word of change"
            if sentence.says("lasting") or not self._is_one or not sentence.says("changing"):
                return None
        if not self._is_one:
            return None
        is_changing, has_noun = sentence.says("changing"), self._has_noun(sentence)
        is_news = is_changing or sentence.says("fresh")
        has_cue = has_noun or bool(self._cues & sentence.stems)
        if self._has_rival(sentence) and (
            is_news if has_cue or not is_own else is_changing and cosine >= _MIN_COSINE - 0.1
        ):
            return "it names another of the kind, with a word of change"
        if has_noun and self._is_noun_changed(sentence):
            return "it tells of a change in this matter"
        if (
            is_news
            and (cosine >= _MIN_COSINE + 0.15 or (is_changing and cosine >= _MIN_COSINE))
            and not self._names_value(sentence)
        ):
            return "it tells of a change in this matter"
        return None

    def is_denied(self, question: str, reply: Sentence, speaker: str | None) -> bool:
        """Whether the question asks if it holds, and the reply is no yes."""
        asked = Sentence(re.split(r"(?<=[.!])\s", question)[-1], self._vocabulary)
        is_asked = self._names_value(asked) and (
            self._names_subject(asked) or (self.is_of(speaker) and asked.says("addressing"))
        )
        is_checked = is_asked and (asked.says("lasting") or bool(self._cues & asked.stems))
        return is_checked and (reply.says("denying") or reply.is_foreign)

    def _is_in(self, name: str, sentence: Sentence) -> bool:
        """Other languages inflect a name, or write it against their own words."""
        first = max(words_of(name)[:2], key=len, default="")
        if len(first) < 3:
            return first in sentence.words
        return re.search(rf"(?<![a-z0-9]){re.escape(first)}", sentence.joined) is not None

    def _is_of_speaker(self, sentence: Sentence) -> bool:
        """It says "I", or leaves its subject out, as in "Quit last week"."""
        return not sentence.says("of_another") and (
            sentence.says("of_self") or sentence.says("changing") or sentence.says("fresh")
        )

    def _names_subject(self, sentence: Sentence) -> bool:
        first = stem(next(iter(words_of(self._subject)), ""))
        is_person = self._subject.istitle() and first in self._subject_stems
        return bool(self._subject_stems) and (
            self._subject_stems <= sentence.stems or (is_person and first in sentence.stems)
        )

    def _names_value(self, sentence: Sentence) -> bool:
        return len(self._value_stems & sentence.stems) > len(self._value_stems) * 0.6

    def _is_turned(self, sentence: Sentence) -> bool:
        """Whether a word beside the value says that it is over."""
        places = [at for at, word in enumerate(sentence.words) if stem(word) in self._value_stems]
        before = " ".join(sentence.words[max(places[0] - _REACH, 0) : places[0]])
        after = " ".join(sentence.words[places[-1] + 1 : places[-1] + 2 + _REACH])
        return bool(
            self._vocabulary.pattern("ends_next").search(before) or self._vocabulary.pattern("ends_last").search(after)
        )

    def _is_set_aside(self, sentence: Sentence) -> bool:
        """As in "The allergy is pecans, not walnuts", which is on the matter though it names nobody."""
        denied = Sentence(sentence.joined.partition(" not ")[2], self._vocabulary)
        is_on_it = self._has_noun(sentence) or bool((self._cues | stems_of(self._topic.asks)) & sentence.stems)
        return is_on_it and denied.stems == self._value_stems != set() and not sentence.says("of_another")

    def _has_noun(self, sentence: Sentence) -> bool:
        return any(noun <= sentence.stems for noun in self._nouns)

    def _is_noun_changed(self, sentence: Sentence) -> bool:
        """As in "my new boss" and "I changed jobs"."""
        for at, word in enumerate(sentence.words):
            if any(stem(word) in noun and noun <= sentence.stems for noun in self._nouns):
                if self._vocabulary.pattern("renewing").search(" ".join(sentence.words[max(at - 3, 0) : at])):
                    return True
        return False

    @cached_property
    def _kinds(self) -> list[set[str]]:
        """The lists of words that the value is in, or that the relation takes its values from."""
        words, value = self._vocabulary.words, names.fold(self._value)
        listed = [kind for kind in self._vocabulary.words["kinds"] if value in words.get(kind, ())]
        return [words[kind] for kind in {*listed, *self._topic.object} if kind in words]

    def _has_rival(self, sentence: Sentence) -> bool:
        words = sentence.words
        phrases = {" ".join(words[at : at + length]) for at in range(len(words)) for length in (1, 2)}
        phrases = {phrase for phrase in phrases if not self._stems(phrase) & self._value_stems}
        if sentence.is_foreign:
            phrases |= set(words_of(UNSPACED.sub(" ", sentence.text))) - set(words_of(self._value))
            phrases = {phrase for phrase in phrases if len(phrase) > 3}
        if any(not phrases.isdisjoint(kind) for kind in self._kinds):
            return True
        if sentence.is_foreign:
            return False
        if any(character.isdigit() for character in self._value):
            return any(word[0].isdigit() and stem(word) not in self._value_stems for word in words)
        named = (
            (_NAME if self._has_noun(sentence) else _PLACED_NAME).findall(sentence.text)
            if self._value[:1].isupper()
            else []
        )
        return any(
            not self._vocabulary.has("calendar", name.lower().rstrip("."))
            and not self._stems(name) & (self._value_stems | self._subject_stems)
            for name in named
        )
