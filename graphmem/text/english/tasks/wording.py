"""Tells what is to be done from when it is due."""

import re
from datetime import UTC, datetime, timedelta

from graphmem.text.english import dates
from graphmem.text.english.prose import AMOUNT, Prose, Sentence
from graphmem.text.english.tokens import Token, words
from graphmem.values import times

_CLOCK = re.compile(r"(\d\d?)(?::([0-5]\d))? ?(?:([ap])\.?m\b\.?)?|noon")


class Wording:
    def __init__(self, prose: Prose) -> None:
        self._prose, self._zone = prose, prose.message.observed_at.tzinfo
        self._now = prose.message.observed_at.replace(tzinfo=UTC)  # by the speaker's clock, as all times are here

    def due(self, tokens: Sentence) -> datetime | None:
        """An hour is in the speaker's zone. A day starts at midnight UTC, as everywhere in the store."""
        reasons = (at for at, t in enumerate(tokens) if t.word in ("because", "since", "so", "but", "which", "as"))
        found = [self._date(tokens, at)[0] for at in range(next(reasons, len(tokens)))]
        day = next((each for each in found if isinstance(each, datetime)), None)
        clock = next((each for each in found if isinstance(each, timedelta)), None)
        today = _midnight(self._now)
        if day is not None and day < today:
            return None
        if clock is not None:
            day = day or today + timedelta(days=today + clock < self._now)
            return (_midnight(day) + clock).replace(tzinfo=self._zone)
        return day.replace(tzinfo=self._zone) if day and day != _midnight(day) else day

    def lists_things(self, tokens: Sentence) -> bool:
        """Whether a comma goes on with such as ", eggs and milk"."""
        said = words(tokens[1:12])
        things = said[: said.index("and")] if "and" in said else None
        if things is None or tokens[0].word != "," or not self._prose.vocabulary.function.isdisjoint(things):
            return False
        return (
            not self._prose.opening("task_end", tokens[1 + len(things) : 6 + len(things)])
            and len(said) > len(things) + 1
        )

    def described(self, part: Sentence) -> Sentence:
        """The words that say what is to be done, and not when or why."""
        said, at = list[Token](), 0
        while at < len(part):
            token = part[at]
            if token.kind == "mark" and token.word not in "&/" and not self.lists_things(part[at:]):
                break
            if at and self._prose.opening("task_end", part[at : at + 5]):
                break
            if length := self._date(part, at)[1]:
                at += length
            else:
                said, at = [*said, token], at + 1
        return said

    def _date(self, tokens: Sentence, at: int) -> tuple[datetime | timedelta | None, int]:
        """The day or the time of day that stands at a place, and how many tokens it takes."""
        prose, now = self._prose, self._now
        if length := prose.opening("deadline", tokens[at : at + 8]):
            said = words(tokens[at : at + length])
            span = {"eod": "day", "eow": "week"}.get(said[-1], said[-1].split()[-1])
            is_next = any("next" in word for word in said)
            found = dates.timing("today" if span == "day" else f"{'next' if is_next else 'this'} {span}", now, 1)
            return _last_day(found), length
        if words(tokens[at : at + 2]) == ["in", AMOUNT]:
            amount = prose.amounts[tokens[at + 1].start]
            if (unit := amount.unit("minutes")) and not amount.is_range and amount.number < 1_000:
                return now + timedelta(minutes=float(amount.number * unit.size)), 2
        start = at
        while start < min(at + 3, len(tokens) - 1) and tokens[start].word in prose.kinds["before_a_deadline"]:
            start += 1
        token, is_led = tokens[start], start > at
        if token.kind == "time":
            found = dates.timing(token.text, now, 1)
            return (_last_day(found), start + 1 - at) if found and found.kind != "for" else (None, 0)
        is_last = (
            at > 0
            and token.word.endswith("day")
            and tokens[at - 1].word not in ("every", "each", "the", "good", "black")
        )
        is_last = is_last and all(
            t.kind == "mark"
            or t.word in prose.vocabulary.function | {"instead", "morning", "afternoon", "evening", "night"}
            for t in tokens[at + 1 : at + 2]
        )
        for end in range(min(start + 4, len(tokens)), start, -1) if is_led or is_last else ():
            phrase = prose.text[token.start : tokens[end - 1].end].lower()
            if (
                (clock := _CLOCK.fullmatch(phrase))
                and (phrase == "noon" or clock[2] or clock[3])
                and int(clock[1] or 0) < 24
            ):
                hour = (
                    12
                    if phrase == "noon"
                    else int(clock[1]) % (12 if clock[3] else 24) + (12 if clock[3] == "p" else 0)
                )
                return timedelta(hours=hour, minutes=int(clock[2] or 0)), end - at
            if day := re.fullmatch(r"the ([1-9]|[12]\d|3[01])(?:st|nd|rd|th)", phrase):
                if end == len(tokens) or tokens[end].kind == "mark" or tokens[end].word in prose.vocabulary.function:
                    days = (now + timedelta(days=ahead) for ahead in range(63))
                    return _midnight(next(d for d in days if d.day == int(day[1]))), end - at
            is_day = tokens[start - 1].word in ("by", "due", "to", "before") or phrase.endswith("day")
            if (
                is_day
                and not phrase.isdigit()
                and words(tokens[end : end + 1]) != ["'s"]
                and (found := dates.timing(phrase, now, 1))
            ):
                return _last_day(found), end - at
        return None, 0


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def _last_day(found: dates.Timing | None) -> datetime | None:
    """A task for next week is due on its last day."""
    period = found and (found.end or found.start)
    return times.to_datetime(max(period.start, period.end - times.DAY)) if period else None
