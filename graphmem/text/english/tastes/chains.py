"""Reads the words that lead up to a verb of taste, such as "have really come to" and "used to think I"."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Form, Vocabulary

Tense = Literal["present", "ongoing", "perfect", "past", "former", "would"]

_MAX_LEAD_WORDS = 6
_BE = re.compile(r"(?:am|is|are|'s|was|were|be|been|(?:find|finding|found) myself) ")
_NOT = re.compile(r"(?:not|never|no longer) ")
_FORMER = re.compile(r"used? to (?:think (?:that )?i (?:would )?)?|thought (?:that )?i (?:would )?")
_BEGUN = re.compile(
    r"(?:c[oa]me|coming|gr[oe]wn?|growing|learn(?:ed|t)|start(?:ed|ing)|beg[au]n|beginning) to "
    r"|(?:started|beg[au]n) (?=\w+ing )"
)
_CEASED = re.compile(r"(?:stopped|quit|ceased) (?:to |(?=\w+ing ))")
_IDLE = re.compile(r"(?:tends?|happens?|seem|continues?) to ")
_DOUBTED = re.compile(r"think (?:that )?i ")  # "I don't think I like it"
_RATHER = re.compile(r"would (?:\w+ )?(?:rather|sooner) (?:have|use) ")
_MODALS: dict[str, Tense] = {"did": "past", "could": "past", "would": "would"}


@dataclass(frozen=True, slots=True)
class Verb:
    """A verb, with what the words before it make of it."""

    lemma: str = ""
    rest: int = 0  # where its complement begins
    negated: bool = False
    tense: Tense = "present"
    changed: bool = False
    bare: bool = True  # no auxiliary stands before it
    plain: bool = False  # "like", and not "likes"


class Chain:
    def __init__(self, vocabulary: Vocabulary, tokens: Sequence[Token], asides: set[int]) -> None:
        self._vocabulary, self._tokens = vocabulary, tokens
        self._places = [at for at in range(len(tokens)) if at not in asides]  # below, `at` counts these

    def verbs(self, start: int) -> Iterator[Verb]:
        """The verbs of the chain that begins at a token, each as if it were the last."""
        verb, at = Verb(), bisect_left(self._places, start)
        while ahead := self._ahead(at):
            if self._rather(at):
                yield Verb("prefer", self._places[at] + self._rather(at), bare=False)
                return
            if be := _BE.match(ahead):
                verb, at = self._after_be(verb, at, be[0])
                yield replace(verb, lemma="be", rest=self._places[at - 1] + 1)
                if be[0] == "'s " and "participle" in self._forms(at):
                    verb = replace(verb, tense="perfect")
                elif "ing" not in self._forms(at):
                    return
                elif verb.tense in ("present", "perfect"):
                    verb = replace(verb, tense="ongoing")
            elif led := self._led(verb, at, ahead):
                verb, at = replace(led[0], bare=False), at + led[1].count(" ")
            else:
                yield from self._main(verb, at)
                return

    def _ahead(self, at: int) -> str:
        return "".join(self._tokens[place].word + " " for place in self._places[at : at + _MAX_LEAD_WORDS])

    def _rather(self, at: int) -> int:
        """The length of "would rather have"."""
        if self._tokens[start := self._places[at]].word != "would":
            return 0
        found = _RATHER.match("".join(token.word + " " for token in self._tokens[start : start + _MAX_LEAD_WORDS]))
        return found[0].count(" ") if found else 0

    def _forms(self, at: int) -> Mapping[Form, str]:
        if at >= len(self._places):
            return {}
        token = self._tokens[self._places[at]]
        if self._places[at] and token.text.istitle():
            return {}
        return {"s": "have"} if token.word == "has" else self._vocabulary.forms.get(token.word, {})

    def _after_be(self, verb: Verb, at: int, be: str) -> tuple[Verb, int]:
        at += be.count(" ")
        tense = "past" if be in ("was ", "were ") and verb.tense == "present" else verb.tense
        denial = _NOT.match(self._ahead(at))
        verb = replace(verb, tense=tense, negated=verb.negated != bool(denial), bare=False)
        return verb, at + (denial[0].count(" ") if denial else 0)

    def _led(self, verb: Verb, at: int, ahead: str) -> tuple[Verb, str] | None:
        """What an auxiliary or the like makes of the verb to come, and its words."""
        if lead := _NOT.match(ahead):
            return replace(verb, negated=not verb.negated), lead[0]
        if lead := _FORMER.match(ahead):
            return replace(verb, tense="former"), lead[0]
        if (lead := _BEGUN.match(ahead) or _CEASED.match(ahead)) and not verb.negated and verb.tense != "would":
            return replace(verb, tense="present", changed=True, negated=lead.re is _CEASED), lead[0]
        if lead := _IDLE.match(ahead) or (_DOUBTED.match(ahead) if verb.negated else None):
            return verb, lead[0]
        word, _, following = ahead.partition(" ")
        is_denied = _NOT.match(following) is not None
        if word in ("have", "has") and (is_denied or "participle" in self._forms(at + 1) or _BEGUN.match(following)):
            return replace(verb, tense="perfect"), word + " "
        is_auxiliary = word in ("do", "does", "did", "would") and "base" in self._forms(at + 1)
        if is_auxiliary or (is_denied and word in ("do", "does", "did", "would", "can", "could")):
            return replace(verb, tense=_MODALS.get(word, verb.tense)), word + " "
        return None

    def _main(self, verb: Verb, at: int) -> Iterator[Verb]:
        if not (forms := self._forms(at)):
            return
        lemma = forms.get("base") or forms.get("s") or next(iter(forms.values()))
        if verb.tense == "present" and not verb.changed and forms.keys().isdisjoint(("base", "s")):
            verb = replace(verb, tense="ongoing" if "ing" in forms else "past" if "past" in forms else "perfect")
        lemma = "like" if lemma == "appreciate" and verb.changed else lemma  # "I've come to appreciate"
        yield (verb := replace(verb, lemma=lemma, rest=self._places[at] + 1, plain="base" in forms))
        if lemma == "get" and verb.tense == "perfect":  # "I've got a thing for"
            yield replace(verb, lemma="have", tense="present")
