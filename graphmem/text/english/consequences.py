"""What else a clause ends: what hung on the last manager, an old passport's expiry, a rule for the same purpose."""

import re
from collections.abc import Iterator, Sequence

from graphmem.text.english.clauses import Clause, Reading
from graphmem.text.english.known import Held, is_one
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Proposal
from graphmem.values.lexical import singular, words_of

_PURPOSE = re.compile(
    r"\bfor (?:all |our |the |my |any )?([^,.;]{1,80}?)(?= now| instead| from now| going| these days|[,.;]|$)", re.I
)

Ended = tuple[str, str, Held]  # a subject, a relation and a value


class Consequences:
    def __init__(self, phrases: Phrases, vocabulary: Vocabulary) -> None:
        self._phrases, self._vocabulary, self._says = phrases, vocabulary, vocabulary.says
        self._known, self._is_of_people = phrases.known, vocabulary.is_of_people

    def of(self, clause: Clause, reading: Reading, found: Sequence[Proposal], quote: str) -> list[Proposal]:
        """Asked before the clause's own proposals are noted."""
        real = [each for each in found if each.status == "asserted" and (each.op == "end" or each.valid_to is None)]
        ended = [*self._of_a_new_one(clause, reading, real)]
        for proposal in real:
            ended += [*self._of_a_successor(proposal), *self._of_a_renewal(proposal), *self._of_meat(proposal)]
            ended += self._of_one_purpose(proposal)
        stated = {(each.subject, each.relation) for each in real if each.op == "add" and is_one(each) and not each.also}
        return [
            Proposal(subject, relation, held.object, quote=quote, op="end")
            for subject, relation, held in ended
            if (subject, relation) not in stated
        ]

    def _facts_of(self, name: str) -> list[Ended]:
        known = self._known
        return [(name, each, held) for each in known.relations(name) for held in known.values(name, each, None)]

    def _hanging_on(self, owner: str, relation: str) -> Iterator[Ended]:
        """The facts of "Sam's manager", but for those that were said of a new one."""
        for name in self._phrases.unnamed_holders(owner, relation):
            facts = self._facts_of(name)
            if not any(self._phrases.is_of_a_new_one(held) for _, _, held in facts):
                yield from facts

    def _of_a_successor(self, said: Proposal) -> Iterator[Ended]:
        subject = str(said.subject)
        if not self._is_of_people(said.relation) or said.also or (said.op == "add" and not is_one(said)):
            return
        held = self._known.values(subject, said.relation)
        if said.op == "add" and self._known.holds(subject, said.relation, said.object):
            return
        if held and said.op == "add":
            for name in self._phrases.unnamed_holders(subject, said.relation):
                yield from (
                    fact
                    for fact in self._facts_of(name)
                    if not self._says("new_one", fact[2].quote) or self._says("new_one", held[0].quote)
                )
        elif said.op == "end" or self._says("newness", said.quote):
            yield from self._hanging_on(subject, said.relation)

    def _of_a_new_one(self, clause: Clause, reading: Reading, found: Sequence[Proposal]) -> Iterator[Ended]:
        """ "I have a new manager", "my new passport"."""
        verb, words = reading.verb, [token.word for token in clause.tokens]
        if (
            "new" not in words
            or verb.negated
            or verb.mood in ("planned", "uncertain")
            or verb.lemma in ("start", "arrive")
        ):
            return
        at, speaker = words.index("new"), self._phrases.speaker.name
        is_got = (
            verb.lemma in ("have", "get", "buy", "receive")
            and self._phrases.who(reading.subject) == self._phrases.speaker
        )
        if not at or not (words[at - 1] in ("my", "our") or (words[at - 1] == "a" and is_got)):
            return
        for noun in (" ".join(words[at + 1 : at + length]) for length in (3, 2)):
            last = noun.rpartition(" ")[2]
            is_person = self._phrases.is_someone(last) and not self._vocabulary.has("relative", last)
            if not (is_person or self._vocabulary.has("document", noun) or self._vocabulary.has("possession", noun)):
                continue
            relation = self._phrases.relation_of(noun).relation
            held = self._known.values(speaker, relation) if is_person else []
            if any(self._phrases.is_of_a_new_one(each, "newness") for each in held) and not is_got:
                return
            yield from self._hanging_on(speaker, relation)
            if all(each.relation != relation for each in found):
                yield from (
                    (speaker, relation, each) for each in held if not self._phrases.is_of_a_new_one(each, "newness")
                )
            return

    def _of_a_renewal(self, said: Proposal) -> Iterator[Ended]:
        """What expires later has not expired, and what is renewed does not expire when it would have."""
        if (said.op, said.relation, said.object) == ("add", "status", "renewed"):
            held = self._known.values(str(said.subject), "expires")
            yield from ((str(said.subject), "expires", each) for each in held if not each.is_of_this_message)
        if said.relation == "expires" and said.op == "add":
            subject = str(said.subject)
            yield from (
                (subject, "status", held) for held in self._known.values(subject, "status") if held.value == "expired"
            )

    def _of_meat(self, said: Proposal) -> Iterator[Ended]:
        if said.relation == "eats" and said.op == "add" and self._says("resuming", said.quote):
            words, subject = set(words_of(str(said.object))), str(said.subject)
            for held in self._known.values(subject, "diet"):
                for entry in self._vocabulary.words["forbidden"]:
                    diet, *foods = entry.split()
                    if diet == held.value.lower() and not set(foods).isdisjoint(map(singular, words)):
                        yield subject, "diet", held

    def _of_one_purpose(self, said: Proposal) -> Iterator[Ended]:
        """Tabs for Python give way to spaces for Python, and "always" to "never"."""
        if said.op != "add" or said.relation not in ("rule", "uses", "requires"):
            return
        subject, value = str(said.subject), str(said.object)
        for held in self._known.values(subject, said.relation):
            if held.value.lower() == value.lower() or held.is_of_this_message:
                continue
            old, new = self._gist(held.value), self._gist(value)
            is_changed = self._says("replacing", said.quote) and not self._says("as_well", said.quote)
            is_one_purpose = _purpose(said.quote) is not None and _purpose(said.quote) == _purpose(held.quote)
            if said.relation == "rule":
                is_opposed = self._says("forbidding", held.value) != self._says("forbidding", value)
                is_rival = (
                    is_one_purpose and old[:1] == new[:1] and old != new and not self._says("as_well", said.quote)
                )
                is_replaced = old == new if is_opposed else is_rival and not self._says("forbidding", value)
            else:
                is_replaced = is_one_purpose and is_changed
            if is_replaced:
                yield subject, said.relation, held

    def _gist(self, rule: str) -> list[str]:
        return [singular(word) for word in words_of(rule) if not self._vocabulary.has("rule_word", word)]


def _purpose(quote: str) -> tuple[str, ...] | None:
    found = _PURPOSE.search(quote)
    return tuple(map(singular, words_of(found[1]))) if found else None
