"""What tense, negation and dates make of a phrasing that fits."""

from dataclasses import replace

from graphmem.text.english import dates
from graphmem.text.english.clauses import Clause, Reading
from graphmem.text.english.matching import Match
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.vocabulary import Phrasing
from graphmem.text.protocol import Message, Proposal
from graphmem.values.records import Fact
from graphmem.values.times import DAY, Period, micros

_MAX_AGE_OF_NEWS = 366 * DAY
_MIN_HISTORY_LENGTH = 80 * DAY  # "I lived there in 2019" is history, and "I worked there on Monday" is not


class Tense:
    def __init__(self, message: Message, phrases: Phrases) -> None:
        self._message, self._phrases, self._now = message, phrases, micros(message.observed_at)

    def overrules(self, changed: object, fact: Fact) -> bool:
        """Whether news of a recent change beats a value that was said to hold after it, with no date of its own."""
        if not isinstance(changed, Period) or fact.valid_from is None or self._now - changed.start > _MAX_AGE_OF_NEWS:
            return False
        return micros(fact.valid_from) >= changed.end and fact.claims[0].observed_at == fact.valid_from

    def apply(
        self, clause: Clause, reading: Reading, phrasing: Phrasing, match: Match, base: Proposal
    ) -> Proposal | None:
        """A start, an end, history, a plan, or nothing."""
        mood, negated = reading.verb.mood, reading.verb.negated != phrasing.negated
        is_state, passive = phrasing.effect == "holds", reading.verb.lemma == "be"
        if not is_state and mood in ("present", "ongoing") and not (passive and mood == "present"):
            mood = "planned"
        lean: dates.Lean = 1 if mood in ("planned", "uncertain") else 0 if mood in ("present", "ongoing") else -1
        timings = [
            dates.timing(token.text, self._message.observed_at, lean) for token in clause.times if not match.dated
        ]
        if None in timings:
            return None
        kinds = {timing.kind: timing for timing in timings if timing}
        start = next((kinds[k].start for k in ("between", "since", "at") if k in kinds), None)
        end = next((kinds[k].end for k in ("between", "until") if k in kinds), None)
        if mood in ("planned", "uncertain") or (start and start.start > self._now):
            if negated or phrasing.effect == "stops" or phrasing.value:
                return None
            return replace(base, status="uncertain" if mood == "uncertain" else "planned", valid_from=start)
        if not is_state:
            if negated or mood == "former" or ("past" in kinds and phrasing.effect == "starts"):
                return None
            if phrasing.effect == "stops":
                return replace(base, op="end", valid_to=start)
            if "for" in kinds and match.topic.lasting:
                return None
            later = [f for f in self._phrases.facts(str(base.subject)) if f.relation == base.relation]
            ongoing = any(self.overrules(start, fact) for fact in later)
            return replace(base, valid_from=start, valid_to=end, ongoing=ongoing)
        if mood in ("former", "past"):
            if negated or (mood == "past" and not (match.topic.lasting and kinds)):
                return None
            if "at" in kinds and start:
                is_history = start.end <= self._now and start.end - start.start > _MIN_HISTORY_LENGTH
                return replace(base, valid_from=start, valid_to=Period(start.end, start.end)) if is_history else None
            return replace(base, valid_from=start, valid_to=end or Period(self._now, self._now))
        lasted = bool(kinds.keys() & {"since", "for"}) or any(t.word in ("since", "always") for t in clause.sentence)
        if mood == "perfect" and not (lasted or clause.changed):  # "I have lived in Rome" is a memory
            return None
        if "at" in kinds and start and mood != "began":  # "I'm off on Friday"
            if clause.changed and start.end <= self._now:  # "I now own a cello, bought in April"
                return None if negated else base
            if start.end <= self._now or match.topic.lasting:
                return None
            end = Period(start.end, start.end) if base.relation == "availability" else None
            start = None
        if "for" in kinds and mood in ("perfect", "began") and not negated:
            start = kinds["for"].start
        if negated and match.topic.lasting and not clause.changed:  # "I don't work there on Fridays"
            if any(token.word in ("on", "for", "by", "during", "because") for token in reading.rest[2:]):
                return None
        if negated and match.topic.lasting and phrasing.needs & {"NOW", "CUE"}:  # "I'm not in Leeds right now"
            if not any(token.word in ("anymore", "more", "longer") for token in clause.tokens):
                return None
        if negated:
            return None if match.limited and mood != "began" else replace(base, op="end", valid_to=start)
        return replace(base, valid_from=start, valid_to=end, ongoing=start is not None and end is None)
