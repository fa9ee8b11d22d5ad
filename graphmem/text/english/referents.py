"""What "she", "he" and "it" mean: the only one that fits in the nearest sentence, here or in the thread."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from graphmem.text.english import lexicon, voices
from graphmem.text.english.phrases import Phrases, Who
from graphmem.text.english.tokens import Token, sentences
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message

_MAX_SENTENCES_BACK = 6
_MAX_TURNS_BACK = 4
_MAX_INTERJECTION = 4  # tokens, as in "Oh, good news!"
_MAX_NOUN = 6
_MAX_TURN_READ = 1_000  # characters, at its end
_MAX_TOKENS_READ = 120  # of a sentence
_DETERMINERS = ("my", "our", "your", "his", "her", "their", "the", "a", "an", "this", "that")
_GOING = ("go", "move", "fly", "drive", "travel", "come", "be", "relocate", "switch")


class Mention(NamedTuple):
    who: Who | None  # None for one who cannot be named, such as "a nurse"
    gender: str | None


class Referents:
    def __init__(self, message: Message, vocabulary: Vocabulary, phrases: Phrases) -> None:
        self._message, self._vocabulary, self._phrases, self._has = message, vocabulary, phrases, vocabulary.has

    @cached_property
    def _sentences(self) -> list[list[Token]]:
        return list(sentences(self._message.text))

    def person(self, pronoun: Token) -> Who | None:
        other = "male" if pronoun.word in ("she", "her") else "female"
        for mentions in self._going_back(pronoun):
            if fitting := {mention.who and mention.who.name for mention in mentions if mention.gender != other}:
                name = fitting.pop()
                return Who(name, True, False) if name and not fitting else None
        return None

    def namesake(self, name: Token) -> Who | None:
        """Which of two people of one name was last spoken of."""
        for mentions in self._going_back(name):
            for who in (mention.who for mention in reversed(mentions)):
                if who and who.named_as and who.name.partition(" (")[0].lower() == name.word:
                    return Who(who.name, True, False)
        return None

    def thing(self, first: Token) -> Who | None:
        """What "it" means as a turn opens: the subject, or else the only thing, of the last sentence that has one."""
        if self._sentences[0][-1].start < first.start and len(self._sentences[0]) > _MAX_INTERJECTION:
            return None
        for turn in self._message.thread()[:-3:-1]:
            text = (turn.text or "")[-_MAX_TURN_READ:]
            phrases = self._phrases.of_turn(text, self._message.speaker)
            own = "my" if turn.speaker == self._message.speaker else "your"
            for sentence in reversed(list(sentences(text))):
                starts = [at for at, token in enumerate(sentence) if token.word in _DETERMINERS[:-2]]
                if not starts:
                    continue
                at = starts[0]
                if (at and len(starts) > 1) or sentence[at].word not in ("the", "our", own):
                    return None
                noun = [sentence[at]._replace(word="the" if sentence[at].word == "the" else "my")]
                noun += sentence[at + 1 : phrases.end(sentence, at)]
                found = (phrases.who(noun[:end]) for end in range(min(len(noun), _MAX_NOUN), 1, -1))
                return next((who for who in found if who and who.thing and phrases.known.has(who.name)), None)
        return None

    def _going_back(self, token: Token) -> Iterator[list[Mention]]:
        at = bisect_right(self._sentences, token.start, key=lambda sentence: sentence[0].start)
        own = (
            self._mentions(
                [each for each in sentence[:_MAX_TOKENS_READ] if each.start < token.start], self._phrases, self._phrases
            )
            for sentence in reversed(self._sentences[max(at - _MAX_SENTENCES_BACK, 0) : at])
        )
        return islice(chain(own, self._in_the_thread()), _MAX_SENTENCES_BACK)

    def _in_the_thread(self) -> Iterator[list[Mention]]:
        turns = self._message.thread()[-_MAX_TURNS_BACK:]
        present = {(speaker or "").lower() for speaker in (self._message.speaker, *(turn.speaker for turn in turns))}
        for turn in reversed(turns):
            text = (turn.text or "")[-_MAX_TURN_READ:]
            theirs, ours = (
                self._phrases.of_turn(text, speaker) for speaker in (turn.speaker or "", self._message.speaker)
            )
            is_machine = self._has("machine", theirs.speaker.name.lower())
            if (
                not is_machine
                and voices.own_words(Message(text, theirs.speaker.name, self._message.observed_at), self._vocabulary)
                != text
            ):
                return
            for sentence in reversed(list(sentences(text))):
                found = self._mentions(sentence, theirs, ours)
                yield [mention for mention in found if not (mention.who and mention.who.name.lower() in present)]

    def _mentions(self, tokens: Sequence[Token], phrases: Phrases, addressee: Phrases) -> list[Mention]:
        found, at = list[Mention](), 0
        while at < len(tokens):
            end = self._name_end(tokens, at)
            is_owner = end > at and [token.word for token in tokens[end : end + 1]] == ["'s"]
            first = end + 1 if is_owner else at + 1
            nouns = (i for i in range(first, min(first + 3, len(tokens))) if self._is_being(tokens[i].word))
            noun = next(nouns, None) if is_owner or tokens[at].word in _DETERMINERS else None
            if noun is not None and all(
                token.kind == "word" and token.word not in self._vocabulary.function for token in tokens[first:noun]
            ):
                while noun + 1 < len(tokens) and self._is_being(tokens[noun + 1].word):
                    noun += 1
                name = noun + 1 + ([token.word for token in tokens[noun + 1 : noun + 2]] == [","])
                end = max(self._name_end(tokens, name), name)
                end = end if end > name else noun + 1
                is_predicate = at > 0 and tokens[at - 1].word in ("am", "is", "was", "'s", "as", "became")
                if not (is_predicate and tokens[at].word in ("a", "an", "the")):
                    found.append(self._described(tokens[at:end], tokens[noun], phrases, addressee))
            elif end > at:
                if self._is_a_person(tokens, at):
                    who = phrases.who(tokens[at:end], among_namesakes=False)
                    found += [Mention(who, self._gender(tokens[at].word))] if not who or who.person else []
            elif self._has("parent", tokens[at].word):
                found.append(Mention(phrases.who(tokens[at : at + 1]), self._gender(tokens[at].word)))
            at = max(end, at + 1)
        return found

    def _described(self, tokens: Sequence[Token], noun: Token, phrases: Phrases, addressee: Phrases) -> Mention:
        name = [token for token in tokens if token.start > noun.start and token.kind == "word"]
        gender = self._gender(noun.word) or (self._gender(name[0].word) if name else None)
        if tokens[0].word == "your":
            who = addressee.who([tokens[0]._replace(word="my"), *tokens[1:]])
        elif phrases.is_someone(noun.word) and (tokens[0].word in ("my", "our") or tokens[0].word not in _DETERMINERS):
            who = phrases.who(tokens)
        else:
            who = phrases.who(name, among_namesakes=False) if name else None
        return Mention(who if who and who.person else None, gender)

    def _is_being(self, word: str) -> bool:
        return (self._vocabulary.is_someone(word) and word != "family") or self._has("creature", word)

    def _name_end(self, tokens: Sequence[Token], at: int) -> int:
        def is_name(token: Token) -> bool:
            if token.kind != "word" or token.word in self._vocabulary.function or self._has("parent", token.word):
                return False
            is_first_name = self._gender(token.word) is not None and not self._phrases.is_someone(token.word)
            is_ordinary = lexicon.is_common(token.word) and (token is tokens[0] or not lexicon.is_proper(token.word))
            if token.text.islower():
                return is_first_name and not lexicon.is_common(token.word)
            return token.text.istitle() and (
                is_first_name or self._has("honorific", token.word.rstrip(".")) or not is_ordinary
            )

        return next((i for i in range(at, len(tokens)) if not is_name(tokens[i])), len(tokens))

    def _is_a_person(self, tokens: Sequence[Token], at: int) -> bool:
        """A name after "in" or "went to" is a place's, and one after "thanks" is the listener's."""
        before = [token.word for token in tokens[max(at - 2, 0) : at] if token.kind == "word"]
        if before[-1:] and before[-1] in ("hi", "hey", "hello", "thanks", "dear", "in", "the"):
            return False
        if self._gender(tokens[at].word):
            return True
        verbs = set(self._vocabulary.forms.get(before[0], {}).values()) if before[1:] == ["to"] else set()
        is_listed = any(self._has(kind, tokens[at].word) for kind in ("origin", "calendar", "ordinary", "interjection"))
        return not is_listed and before[-1:] not in (["at"], ["on"]) and verbs.isdisjoint(_GOING)

    def _gender(self, word: str) -> str | None:
        return next((gender for gender in ("female", "male") if word in self._vocabulary.words[gender]), None)
