"""From what a message says of tastes to proposals: what starts, and which held values end."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from graphmem.text.english import dates
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.tastes.answers import Thread
from graphmem.text.english.tastes.held import Held, Taste, matter
from graphmem.text.english.tastes.stances import Reader, Stance
from graphmem.text.english.tastes.values import Value
from graphmem.text.english.tense import Tense
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message, Proposal
from graphmem.values import names
from graphmem.values.times import Period, micros


class Tastes:
    """The tastes of one message."""

    def __init__(self, message: Message, vocabulary: Vocabulary, phrases: Phrases) -> None:
        self._message, self._vocabulary, self._phrases = message, vocabulary, phrases
        self._tense, self._now = Tense(message, phrases), micros(message.observed_at)
        self._held = cache(lambda subject: Held(vocabulary, phrases.facts(subject)))
        self._proposed: dict[tuple[str, str, str], Proposal] = {}  # the last word on a value stands
        self._listed: set[tuple[object, str]] = set()
        self._withdrawn: set[tuple[str, Value]] = set()

    def among(self, others: Iterable[Proposal], sentences: Sequence[Sequence[Token]]) -> list[Proposal]:
        """The grammar's other proposals, and then those of tastes."""
        found = [self._in_its_slot(proposal) for proposal in others if not self._is_idiom(proposal)]
        filled = {(proposal.subject, proposal.relation) for proposal in found if proposal.op == "add"}
        thread = Thread(self._vocabulary, self._phrases, self._message)
        reader = Reader(self._vocabulary, self._phrases, self._message.text, self._person, thread.topic)
        for number, sentence in enumerate(filter(None, sentences)):
            stances = list(reader.stances(sentence))
            for stance in [*(thread.answers(sentence) if number == 0 else ()), *stances]:
                self._apply(stance)
        own = self._proposed.values()
        return [p for p in found if (p.subject, p.relation) not in self._listed] + [
            p for p in own if not (p.cardinality == "one" and (p.subject, p.relation) in filled)
        ]

    def _is_idiom(self, proposal: Proposal) -> bool:
        """ "Jazz is my jam" names no relation."""
        return self._vocabulary.has("no_relation", proposal.relation)

    def _in_its_slot(self, proposal: Proposal) -> Proposal:
        """A favourite and a usual drink are one matter, which keeps the relation that it first had."""
        if not (of := matter(self._vocabulary, proposal.relation, proposal.quote)):
            return proposal
        return replace(
            proposal, relation=self._held(str(proposal.subject)).favourites.setdefault(of, proposal.relation)
        )

    def _person(self, tokens: Sequence[Token]) -> str | None:
        if len(tokens) > 1 and tokens[-1].word != "i" and tokens[0].word in ("i", "we"):
            return None
        if any(
            t.word in self._vocabulary.function - {"my", "our", "his", "her", "'s", "and", "i", "we", "he", "she"}
            for t in tokens
        ):
            return None
        if (
            tokens[0].text.islower()
            and tokens[0].word not in self._vocabulary.function
            and not self._phrases.is_someone(tokens[-1].word)
        ):
            return tokens[0].text if len(tokens) == 1 and self._phrases.facts(tokens[0].text) else None
        who = self._phrases.who(tokens)
        return who.name if who and who.person else None

    def _apply(self, stance: Stance) -> None:
        for value in stance.values:
            if stance.relation == "usual":
                self._order(stance, value)
            elif stance.state == "holds" and stance.relation.startswith("favorite"):
                self._favour(stance, value)
            elif stance.state == "holds":
                self._begin(stance, value)
            elif not stance.qualified:
                self._withdraw(stance, value)

    def _meant(self, stance: Stance, value: Value, dislikes: bool) -> list[Taste]:
        """What this same message has stated is taken back only in the same words, and with a word of change."""
        held = self._held(stance.subject)
        found = [taste for taste in held.meant(value.text, stance.changed) if taste.fact]
        found += [taste for taste in held.exactly(value.text) if not taste.fact and stance.changed]
        return [taste for taste in found if (taste.relation == "dislikes") == dislikes]

    def _favour(self, stance: Stance, value: Value) -> None:
        noun = " ".join(self._vocabulary.same.get(word, word) for word in stance.relation.lower().split())
        new = Proposal(
            stance.subject, names.relation_name(re.sub(r"[^\w ]", " ", noun)), value.text, quote=stance.quote
        )
        new = self._in_its_slot(replace(new, cardinality="one"))
        if len(stance.values) == 1:
            self._proposed[stance.subject, new.relation, ""] = new
            self._end(stance, self._meant(stance, value, True))
        else:  # "My favourite bands are Muse and Blur": each may end by itself
            self._listed.add((stance.subject, new.relation))
            self._begin(replace(stance, relation="likes"), value)

    def _order(self, stance: Stance, value: Value) -> None:
        """ "I usually drink tea now" replaces a favourite drink."""
        relation = self._held(stance.subject).favourites.get("drink")
        is_drink = any(self._vocabulary.has(kind, value.text.split()[-1].lower()) for kind in ("drink", "beverage"))
        if relation and is_drink and len(stance.values) == 1 and not stance.qualified:
            self._proposed[stance.subject, relation, ""] = Proposal(
                stance.subject, relation, value.text, quote=stance.quote, cardinality="one"
            )

    def _begin(self, stance: Stance, value: Value) -> None:
        held, relation = self._held(stance.subject), stance.relation
        opposed = [t for t in held.exactly(value.text) if (t.relation == "dislikes") != (relation == "dislikes")]
        if stance.pointed and not stance.changed and any(not taste.fact for taste in opposed):
            return  # "I love Bowie, but hate his films"
        if not stance.qualified:
            self._end(stance, self._meant(stance, value, relation != "dislikes"))
            self._end(stance, self._displaced(stance, value))
        elif relation == "dislikes" or opposed:
            return
        same = next((taste for taste in held.exactly(value.text) if taste.relation == relation), None)
        same = same or next(
            (
                t
                for t in held.meant(value.text, False)
                if t.relation == relation and t.fact and "'" in t.value + value.text
            ),
            None,
        )
        taste = same or Taste(relation, value.text)
        held.add(taste)
        since = self._date(stance)
        proposal = Proposal(
            stance.subject, relation, taste.value, quote=stance.quote, valid_from=since, ongoing=since is not None
        )
        if (
            (earlier := self._proposed.get(key := (stance.subject, relation, taste.value))) is None
            or earlier.op == "end"
            or earlier.valid_to
        ):
            self._proposed[key] = proposal

    def _displaced(self, stance: Stance, value: Value) -> Iterator[Taste]:
        """What a new preference takes the place of. A liking goes only with a word of change."""
        held = self._held(stance.subject)
        is_preference = stance.relation == "prefers"
        for old in stance.old:
            named = self._meant(stance, old, stance.relation == "dislikes")
            yield from (
                t
                for t in named
                if not is_preference or t.relation == "prefers" or (stance.changed and t.relation != "likes")
            )
        if is_preference:
            yield from held.rivals(value.text, "prefers")
        if is_preference and stance.changed and not stance.old:
            yield from held.of_a_sort(value.text)
            yield from held.rivals(value.text, "likes") if " " in value.text else ()

    def _withdraw(self, stance: Stance, value: Value) -> None:
        found = self._meant(stance, value, stance.relation == "dislikes")
        if stance.relation in ("prefers", "favorite"):  # to prefer it no longer is not to stop liking it
            found = [
                taste
                for taste in found
                if taste.relation != "likes" or (stance.state, stance.relation) == ("former", "prefers")
            ]
        if stance.state == "denied" and stance.relation == "likes" and not stance.changed:
            self._begin(replace(stance, relation="dislikes", state="holds", old=()), value)
        elif found:
            self._end(stance, found)
            self._withdrawn.add((stance.subject, value))
        elif not value.at_hand and stance.relation != "favorite" and (stance.subject, value) not in self._withdrawn:
            base = Proposal(stance.subject, stance.relation, value.text, quote=stance.quote)
            if stance.state == "former":
                self._proposed[stance.subject, stance.relation, value.text] = replace(
                    base, valid_to=Period(self._now, self._now)
                )
            elif stance.state == "denied" and stance.changed:  # what it ends may yet be loaded
                self._proposed[stance.subject, stance.relation, value.text] = replace(base, op="end")

    def _end(self, stance: Stance, tastes: Iterable[Taste]) -> None:
        for taste in list(tastes):
            self._held(stance.subject).remove(taste)
            key = stance.subject, taste.relation, taste.value
            if taste.fact is None:
                self._proposed.pop(key, None)
                continue
            date = self._date(stance) if stance.changed else None
            date = None if self._tense.overrules(date, taste.fact) else date
            self._proposed[key] = Proposal(
                stance.subject, taste.relation, taste.fact.object, quote=stance.quote, op="end", valid_to=date
            )

    def _date(self, stance: Stance) -> Period | None:
        """Since when it has been so. "Used to" tells when it was otherwise."""
        for token in stance.times if stance.state != "former" else ():
            timing = dates.timing(token.text, self._message.observed_at, -1)
            if timing and timing.start and timing.start.start <= self._now:
                if timing.kind in ("since", "for") or (timing.kind == "at" and stance.changed):
                    return timing.start
        return None
