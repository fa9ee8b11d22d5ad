"""Decides what a new value closes. That takes a word of change, or a rival of the same kind. Else both stay."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from graphmem.text.english import shapes
from graphmem.text.english.known import Held, Known
from graphmem.text.english.rivalry import Rivalry, Said, Verdict
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message, Proposal
from graphmem.values.lexical import singular
from graphmem.values.times import Period, micros

_JOBS = ("works_at", "role", "reports_to")


class Evidence(NamedTuple):
    """What a clause shows beside its words."""

    happened: bool = False  # its verb is one of change
    doubtful: bool = False  # its value may not be that kind of thing at all
    named: Collection[object] = ()  # the values that it says are replaced


class Decider:
    def __init__(self, message: Message, vocabulary: Vocabulary, known: Known) -> None:
        self._message, self._vocabulary, self._known = message, vocabulary, known
        self._rivalry, self._says = Rivalry(vocabulary), vocabulary.says

    def decide(self, new: Proposal, evidence: Evidence) -> Iterator[Proposal]:
        """The claims that follow from a value of a `one` relation."""
        said = Said(str(new.object), new.quote)
        held = self._known.values(str(new.subject), new.relation)
        verdicts = {each: self._rivalry.compare(new.relation, Said(each.value, each.quote), said) for each in held}
        is_added = self._is_added(new, evidence, bool(held))
        same = next((each for each in held if verdicts[each] is Verdict.SAME), None)
        closed = [each for each in held if each is not same and each.object in evidence.named]
        if not (is_added or evidence.doubtful):
            closed += [each for each in held if each not in closed and self._closes(new, evidence, each, verdicts)]
        if same and same.also and not self._takes_over(new, same, held):
            closed = [each for each in closed if each.object in evidence.named]
        kept = [each for each in held if each not in closed and each is not same]
        if not same and any(verdicts[each] is Verdict.WIDER for each in kept):
            yield from (self._ending(new, each) for each in closed)
            return
        also = is_added or any(not each.also for each in kept)
        also = same.also and (also or not closed) if same else also
        yield replace(new, object=same.object if same else new.object, also=also)
        if new.valid_to is None:
            yield from (self._ending(new, each) for each in closed if also or each.also)

    def meant(self, subject: str, relation: str, value: str) -> list[Held]:
        """What ends with a value. To leave Germany is to leave Berlin, and one's address there."""
        held = self._known.values(subject, relation)
        verdicts = {each: self._rivalry.compare(relation, Said(each.value, ""), Said(value, "")) for each in held}
        found = [each for each in held if verdicts[each] in (Verdict.SAME, Verdict.WIDER)]
        if found and relation == "lives_in":
            found += [e for e in held if verdicts[e] is Verdict.UNSURE and not self._is_extra(relation, e, held)]
        return found

    def extras(self, subject: str, relation: str) -> list[Held]:
        held = self._known.values(subject, relation)
        return [each for each in held if self._is_extra(relation, each, held)]

    def _ending(self, new: Proposal, old: Held) -> Proposal:
        start = new.valid_from
        is_undated = new.ongoing and isinstance(start, Period) and start.start <= micros(old.said_at)
        return Proposal(
            new.subject, new.relation, old.object, quote=new.quote, op="end", valid_to=None if is_undated else start
        )

    def _closes(self, new: Proposal, evidence: Evidence, old: Held, verdicts: dict[Held, Verdict]) -> bool:
        verdict, is_changed = verdicts[old], evidence.happened or self._says("replacing", new.quote)
        if verdict in (Verdict.SAME, Verdict.WIDER):
            return False
        if self._says("exclusive", new.quote) and new.relation in (*_JOBS, "diet"):
            return new.relation != "diet" or not old.also or verdict is Verdict.RIVAL
        if self._is_extra(new.relation, old, list(verdicts)):
            return False
        if self._is_one_of_several(new, old, is_changed, len(verdicts)):
            return False
        if verdict is Verdict.NARROWER:
            return evidence.happened or shapes.shape(str(new.object)) in ("moment", "date")
        return verdict is Verdict.RIVAL or (verdict is Verdict.UNSURE and is_changed)

    def _is_one_of_several(self, new: Proposal, old: Held, is_changed: bool, count: int) -> bool:
        """Whether "my friend" or "the appointment" may well be another one than before."""
        subject = str(new.subject).removeprefix(f"{self._message.speaker}'s ")
        noun = new.relation if subject == self._message.speaker else subject.lower()
        if subject != new.subject and self._vocabulary.has("acquaintance", noun):
            return True
        if not self._vocabulary.has("occasion", noun) or noun != singular(noun) or not old.quote:
            return False
        is_over = re.search(r"\d{4}-\d\d-\d\d", old.value)
        if is_over and is_over[0] < f"{self._message.observed_at:%Y-%m-%d}":
            return False
        if is_changed and count == 1:
            return False
        return not (
            old.is_of_this_message or any(old.quote in (turn.text or "") for turn in self._message.thread())
        ) or (not is_changed and self._says("another", new.quote))

    def _is_added(self, new: Proposal, evidence: Evidence, is_filled: bool) -> bool:
        topic = self._vocabulary.topics.get(new.relation)
        if topic and topic.lasting and self._says("part_time", new.quote):
            return is_filled or new.relation in _JOBS
        if not self._says("as_well", new.quote):
            return False
        if new.relation in _JOBS:
            return True
        may_be_several = topic is None or new.relation in ("lives_in", "port", "runs_on", "owner", "availability")
        return is_filled and may_be_several and not evidence.happened

    def _is_extra(self, relation: str, old: Held, held: list[Held]) -> bool:
        """Whether it was added as a second one, and so outlasts the first. One that was kept in doubt does not."""
        if not old.also:
            return False
        if not old.quote or self._says("part_time", old.quote):
            return True
        is_second = self._says("as_well", old.quote) or (relation == "role" and self._rivalry.is_sideline(old.value))
        return is_second and relation != "diet" and (relation in _JOBS or any(not each.also for each in held))

    def _takes_over(self, new: Proposal, same: Held, held: list[Held]) -> bool:
        """Whether a value that stood beside another is now said to be the one."""
        if self._says("exclusive", new.quote):
            return True
        return not self._is_extra(new.relation, same, held)
