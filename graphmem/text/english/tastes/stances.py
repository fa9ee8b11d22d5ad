"""Reads, part by part, what a text says that someone feels about something."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from graphmem.text.english.phrases import Phrases
from graphmem.text.english.tastes import asserting, meaning
from graphmem.text.english.tastes.frames import Fit, Fitter
from graphmem.text.english.tastes.parts import Part, parts, without_lead
from graphmem.text.english.tastes.topic import Topic
from graphmem.text.english.tastes.values import Value, Values
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary

_RELATIONS = {"disliking": "dislikes", "preferring": "prefers", "favouring": "favorite", "ordering": "usual"}
_STILL = re.compile(r"(?:i )?(?:still (?:do|am)|always will|(?:do|am) still)(?: now)?")
_CLEFT = re.compile(r"(?:what|(?:the one|the|one) \w+(?: that)?|something) (i .+?) (?:is|are) ")
_IT_CLEFT = re.compile(r"it (?:is|'s) (.+?) (?:that |who )?(?=i )")
_NO_ORDERS = ("love", "hate", "adore", "prefer", "loathe", "detest", "dislike", "despise")  # unlike "Enjoy Paris!"
_MAX_OPENER_TOKENS = 6


@dataclass(frozen=True, slots=True)
class Stance:
    subject: str
    relation: str  # likes, dislikes, prefers, usual, or favorite with any noun
    state: meaning.State
    values: tuple[Value, ...]
    quote: str
    changed: bool = False
    old: tuple[Value, ...] = ()
    times: tuple[Token, ...] = ()
    qualified: bool = False  # "when I travel"
    pointed: bool = False  # a pronoun stood for its value


class Reader:
    """Reads the sentences of one text in order."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        phrases: Phrases,
        text: str,
        person: Callable[[Sequence[Token]], str | None],
        earlier: Callable[[], tuple[Value, ...]] = tuple,
    ) -> None:
        self._vocabulary, self._phrases, self._text, self._person = vocabulary, phrases, text, person
        self.values = Values(vocabulary, phrases)
        self.topic = Topic(vocabulary, self.values, earlier)

    def stances(self, sentence: Sequence[Token]) -> Iterator[Stance]:
        found, speaker = parts(self._vocabulary, self._text, sentence), self._phrases.speaker.name
        count = asserting.asserted(self._vocabulary, found, "?" in sentence[-1].text)
        last: Stance | None = None
        subject: str | None = speaker  # of a part that leaves its own out
        for part in found[:count]:
            stance = self._read(part, last, subject)
            if stance:
                yield replace(stance, qualified=asserting.is_qualified(self._vocabulary, part))
                last, subject = stance, stance.subject
            elif part.is_clause:
                last, subject = None, speaker if part.words[0] in ("i", "we") else None
        if count < len(found):
            is_label = len(found) == 1 and not found[0].is_clause  # "Sushi? Love it."
            self.topic.become(self.values.of(found[0].tokens) if is_label else ())

    def _read(self, part: Part, last: Stance | None, subject: str | None) -> Stance | None:
        """The part's stance, if it has one. The topic moves on."""
        if last and (echo := self._echo(part, last)):
            return echo
        for fit in Fitter(self._vocabulary, self._plain(part)).fits():
            if (who := self._who(fit, part, last, subject)) is None:
                continue
            if fit.kind == "sampling":
                if fit.verb.tense in ("past", "perfect", "ongoing") and not fit.verb.negated:
                    self.topic.sample(fit.slots["x"])
                    return None
            elif not asserting.is_passing(self._vocabulary, part) and (stance := self._stance(fit, part, who, last)):
                self.topic.become(stance.values, stance.pointed and self.topic.was_tried)
                return stance
        self.topic.pass_over(part)
        return None

    def _quote(self, part: Part) -> str:
        """With the part before, where it cannot be understood alone."""
        is_leaning = part.link == "which" or (part.link and not part.is_clause) or part.words[0] in ("not", "still")
        first = part.before if part.before and is_leaning else part
        return self._text[first.tokens[0].start : part.tokens[-1].end]

    def _echo(self, part: Part, last: Stance) -> Stance | None:
        """What leans on the stance before it: "and still do", "not tea", "especially bebop"."""
        echo, first = replace(last, quote=self._quote(part), old=()), part.words[0]
        if last.state == "former" and _STILL.fullmatch(" ".join(part.words)):
            return replace(echo, state="holds", changed=False)
        if last.state != "holds" or last.relation not in ("likes", "dislikes", "prefers"):
            return None
        if first in ("especially", "particularly") and not part.is_clause:
            values = tuple(value for value in self.values.of(part.tokens) if not value.at_hand)
            return replace(echo, values=values) if values else None
        is_contrast = first == "not" and last.relation != "dislikes" and 1 < len(part.words) <= 4
        if not is_contrast or self._vocabulary.has("no_contrast", part.words[1]) or part.tokens[-1].kind == "time":
            return None
        values = tuple(value for value in self.values.of(part.tokens[1:]) if not value.at_hand)
        if not values or any(Fitter(self._vocabulary, part.tokens).fits()):
            return None
        return replace(echo, values=values, state="denied" if part.link == "but" else "over")

    def _plain(self, part: Part) -> list[Token]:
        """In the order of a plain statement, without what leads up to it."""
        tokens = without_lead(self._vocabulary, "lead_in", part.tokens)
        words = [token.word for token in tokens]
        said = " ".join(words) + " "
        if found := _CLEFT.match(said):  # "What I really love is jazz"
            start, end = (said[:at].count(" ") for at in found.span(1))
            return [*self.values.trimmed(tokens[start : end + 1]), *tokens[found[0].count(" ") :]]
        if found := _IT_CLEFT.match(said):  # "It's jazz that I love"
            return [*self.values.trimmed(tokens[found[0].count(" ") :]), *tokens[2 : 3 + found[1].count(" ")]]
        if part.link == "which" and tokens:
            it = Token("it", "it", tokens[-1].end, tokens[-1].end)
            return [*self.values.trimmed(tokens), it] if words[0] == "i" else [it, *tokens]
        if "i" in words[1 : _MAX_OPENER_TOKENS + 1] and words[0] in self._vocabulary.words["opener"]:
            opener = words[: words.index("i")]  # "After all these years I love jazz"
            if self._vocabulary.words["auxiliary"].isdisjoint(opener) and "that" not in opener:
                return tokens[len(opener) :]
        return tokens

    def _who(self, fit: Fit, part: Part, last: Stance | None, subject: str | None) -> str | None:
        if fit.person is None:
            return self._phrases.speaker.name
        if not fit.person:
            return subject if self._may_drop_its_subject(fit, part, last) else None
        first, noun = fit.person[0].word, fit.person[-1].word
        is_plural = noun in ("i", "we") or (first in ("my", "our") and noun.endswith(("s", "children", "family")))
        disagrees = fit.verb.bare and fit.verb.plain and not is_plural  # "Sounds like fun"
        return None if disagrees else self._person(fit.person)

    def _may_drop_its_subject(self, fit: Fit, part: Part, last: Stance | None) -> bool:
        """Whether it is a statement, as "love ramen" is, and no order, question or heading."""
        verb = fit.verb
        if not part.link and part.words[0] in self._vocabulary.words["question"] and part.words[1:2] != ["not"]:
            return False
        if not verb.bare or verb.tense != "present" or verb.lemma == "be":
            return True
        if last and part.link in ("and", "but"):
            return verb.plain == (last.subject == self._phrases.speaker.name)
        if not verb.plain or fit.words[verb.rest : verb.rest + 1] == ["to"]:
            return False
        if part.link in ("and", "or") and part.before:  # and not "I want to sit and enjoy the sun"
            is_state = (
                part.before.words[1:2] in (["am"], ["have"], ["live"], ["work"]) and "to" not in part.before.words
            )
            return is_state or self._vocabulary.finds("change_of_taste", part.tokens)
        return verb.lemma in _NO_ORDERS or verb.rest > 1 or part.link == "but"

    def _is_changed(self, part: Part | None) -> bool:
        return part is not None and self._vocabulary.finds("change_of_taste", part.tokens)

    def _is_former(self, fit: Fit, part: Part, last: Stance | None) -> bool:
        """ "I was a fan, but not any more", "I used to love jazz and hate rock"."""
        if fit.verb.tense == "past" and fit.kind not in meaning.EVENTS and part.after and part.after.link == "but":
            return self._is_changed(part.after) and "still" not in part.after.words and not fit.verb.negated
        is_joined = part.link == "and" and fit.person is not None and not fit.person and fit.verb.bare
        return is_joined and last is not None and last.state == "former" and not self._is_changed(part)

    def _stance(self, fit: Fit, part: Part, who: str, last: Stance | None) -> Stance | None:
        if self._is_former(fit, part, last):
            fit = fit._replace(verb=replace(fit.verb, tense="former"))
        changed = fit.verb.changed or self._is_changed(part) or self._is_changed(part.opener)
        slot = fit.slots.get("x", ())
        said = self.values.trimmed(slot)
        state = meaning.state_of(fit, changed, slot[len(said) :])
        if state is None or meaning.describes(self._vocabulary, self._phrases, fit, said):
            return None
        is_that = fit.person is None and [token.word for token in said] == ["that"] and self.topic.is_open
        pointed = not slot or is_that or self.values.is_pronoun(said)
        values = self.topic.meant_by(said) if pointed else tuple(self.values.of(said))
        if values and (state == "holds" or (state == "denied" and not changed)):
            tried = self.topic.was_tried if pointed else None
            values = tuple(
                value for value in values if meaning.is_lasting(self._vocabulary, fit, value, changed, tried)
            )
        if not values or (relation := self._relation(fit, state)) is None:
            return None
        old = tuple(self.values.of(fit.slots.get("old") or _after_instead_of(slot)))
        times = tuple(token for token in fit.tokens if token.kind == "time" and token not in said)
        changed |= fit.kind in meaning.EVENTS or state == "former"
        return Stance(who, relation, state, values, self._quote(part), changed, old, times, pointed=pointed)

    def _relation(self, fit: Fit, state: meaning.State) -> str | None:
        if noun := fit.slots.get("n"):
            if not self.values.is_matter(noun):
                return None
            return f"favorite {self._phrases.spelled(noun)}" if state == "holds" else "favorite"
        return "dislikes" if state == "former" and fit.verb.negated else _RELATIONS.get(fit.kind, "likes")


def _after_instead_of(said: Sequence[Token]) -> Sequence[Token]:
    words = [token.word for token in said]
    return next((said[at + 2 :] for at in range(len(said)) if words[at : at + 2] == ["instead", "of"]), ())
