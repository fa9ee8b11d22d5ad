"""Tasks: what a speaker has to do, by when, and that it was later done, dropped or put off.

An open task is a fact of `to_do`. Doing it ends that and is an event of `completed`; dropping it only ends it.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from graphmem.text.english import dates
from graphmem.text.english.events import table
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import Prose, Sentence, words
from graphmem.text.english.tokens import Token
from graphmem.text.protocol import Proposal
from graphmem.values import lexical, times
from graphmem.values.times import Period

TO_DO, COMPLETED = "to_do", "completed"

_MAX_TASK_WORDS = 14
_MAX_COMPARED = 200  # open tasks, the latest of which a sentence may speak of
_POINTING = frozenset(("it", "that", "this", "them", "those", "these", "him", "her", "there", "one", "so"))
_CLOCK = re.compile(r"(\d\d?)(?::([0-5]\d))? ?(?:([ap])\.?m\b\.?)?|noon")


class _Task(NamedTuple):
    name: str
    verb: str  # its stem
    nouns: frozenset[str]  # the stems of its other words
    core: frozenset[str]  # those before any "for" or "with"


class Tasks:
    def __init__(self, prose: Prose, phrases: Phrases) -> None:
        self._prose, self._phrases, self._speaker = prose, phrases, prose.message.speaker
        self._small = prose.vocabulary.function | prose.kinds["about_task"] | prose.kinds["manner"]
        self._last: _Task | None = None  # what "that" would mean
        self._heading: Sentence | None = None

    @cached_property
    def _open(self) -> list[_Task]:
        held = [fact for fact in self._phrases.facts(self._speaker) if fact.relation == TO_DO]
        held.sort(key=lambda fact: fact.recorded_from)
        return [self._task(str(fact.object)) for fact in held[-_MAX_COMPARED:]]

    def proposals(self) -> Iterator[Proposal]:
        for index, sentence in enumerate(self._prose.sentences):
            plain = [t for t in sentence if t.word not in self._prose.kinds["manner"] or t.word in ("later", "too")]
            if plain:
                yield from self._listed(index, plain) or self._added(index, plain) or self._closed(index, plain)

    # New tasks.

    def _listed(self, index: int, tokens: Sentence) -> list[Proposal]:
        """The items after a heading such as "To-do for Friday:", on its line or on those below, and boxes to tick."""
        prose, said = self._prose, words(tokens)
        colon = said.index(":") if ":" in said[:12] else 0
        head = tokens[:colon]
        if prose.finds("task_list", head) and not prose.finds("not_own_list", head):
            self._heading = head
            return self._items(index, tokens[colon + 1 :], head, is_list=True)
        is_numbering = len(tokens) == 2 and said[0].isdigit()
        start = next(
            (at for at, token in enumerate(tokens) if token.kind != "mark" and not (token.word.isdigit() and at == 0)),
            len(tokens),
        )
        box = "".join(said[: start + 2]).lstrip("-*")
        if box.startswith("[x]"):
            task = self._meant(tokens[start + 2 :], is_named=True)
            return self._done(task, tokens) if task else []
        before = prose.text[max(tokens[0].start - 8, 0) : tokens[0].start]
        is_bullet = start > 0 or re.search(r"\d\. $", before) is not None
        is_line = before.endswith("\n") and said[0] in prose.kinds["errand"]
        if box.startswith("[]") or (self._heading and (is_bullet or is_line) and not is_numbering):
            return self._items(index, tokens[start:], self._heading or [], is_list=True, is_one=True)
        self._heading = self._heading if is_numbering else None
        return []

    def _added(self, index: int, tokens: Sentence) -> list[Proposal]:
        prose, untimed = self._prose, [token for token in tokens if token.kind != "time"]
        for at, token in enumerate(untimed):
            if token.word in ("add", "put") and (at == 0 or untimed[at - 1].word in (",", "you", "and")):
                for end in range(at + 2, len(untimed)):  # "Add milk to my to-do list"
                    if untimed[end].word in ("to", "on") and prose.opening("task_list", untimed[end + 1 : end + 7]):
                        inner = [
                            t
                            for t in tokens
                            if token.start < t.start and (t.start < untimed[end].start or t.kind == "time")
                        ]
                        return self._items(index, inner, [], is_list=True)
            for kind in ("reminding", "needing", "having"):
                opens = at == 0 or untimed[at - 1].kind == "mark" or token.word in ("i", "we") or kind == "reminding"
                if opens and (length := prose.opening(kind, untimed[at : at + 12])) and self._is_own(untimed, at, kind):
                    cue = untimed[at + length - 1]
                    rest = [t for t in tokens if t.start > cue.start]
                    clause = max((t.start for t in untimed[:at] if t.word in prose.kinds["link"]), default=0)
                    lead = [t for t in tokens if clause <= t.start < cue.start and t.kind == "time"]
                    if kind == "reminding" and cue.word not in ("to", ":", ","):  # "Remind me at 5 to call"
                        to = words(rest).index("to") if "to" in words(rest[:5]) else -1
                        if to < 0 or not (
                            rest[0].kind == "time" or rest[0].word in ("at", "by", "in", "on", "for", "before")
                        ):
                            continue
                        lead, rest = [*lead, *rest[:to]], rest[to + 1 :]
                    if found := self._items(index, rest, lead, kind=kind, cue=token):
                        return found
        return []

    def _is_own(self, tokens: Sentence, at: int, kind: str) -> bool:
        """It is no question, condition or habit, and not part of such as "the papers I need to sign"."""
        prose, before = self._prose, tokens[:at]
        last = before[-1].word if before else ","
        if not prose.is_asserted(before):
            return False
        if tokens[at].word == "reminder":  # "a reminder to stay strong" is none
            return set(words(before)) <= {"a", "quick", "new", "-", "*"}
        if kind == "reminding":
            return not last[0].isalnum() or last in ("you", "and", "so", "to", "a", "quick", "hey", "ok")
        if "?" in tokens[-1].word and not any(token.kind == "mark" for token in tokens[at:-1]):
            return False
        return (
            not last[0].isalnum() or last in prose.kinds["link"] or prose.finds("leading_to_need", before[-4:])
        ) and not prose.finds("no_need", before)

    def _items(
        self,
        index: int,
        tokens: Sentence,
        lead: Sentence,
        kind: str = "reminding",
        cue: Token | None = None,
        is_list: bool = False,
        is_one: bool = False,
    ) -> list[Proposal]:
        """The tasks that some words list. A date in `lead` is that of each which has none."""
        prose, found = self._prose, list[Proposal]()
        if len(tokens) and tokens[0].kind == "quote" and (name := tokens[0].text.strip(" .")):
            is_short = len(name.split()) <= _MAX_TASK_WORDS and prose.is_meant(index)
            return [self._add(name, self._due([*tokens[1:], *lead]), prose.quote(tokens))] if is_short else []
        parts = [tokens] if is_one else list(self._parts(tokens, is_list))
        shared = self._due(lead) or (self._due(parts[-1]) if parts and not any(map(self._due, parts[:-1])) else None)
        for part in parts:
            said, due = self._described(part), self._due([*part, *lead]) or shared
            if (
                not said
                or len(said) > _MAX_TASK_WORDS
                or said[-1].word in prose.vocabulary.function - {"on", "in", "over"}
            ):
                continue
            is_errand = said[0].word in prose.kinds["errand"]
            if said[0].word in prose.vocabulary.function or self._points(said, kind):
                continue
            if kind != "reminding" and (
                prose.finds("no_task", said) or prose.finds("habit", part) or (len(said) < 2 and not due)
            ):
                continue
            if (kind == "having" and not is_errand) or prose.finds("finished", part):
                continue
            if kind != "reminding" and not due and self._is_order(said, index):
                continue
            whole = prose.sentences[index]
            if prose.is_meant(index, whole.index(said[-1]) + 1) and not (
                kind != "reminding" and prose.finds("proviso", part)
            ):
                dated = [token for token in part if token.kind == "time" and due and token.start > said[-1].start]
                quote = prose.quote([cue if cue and not found else part[0], said[-1], *dated[:1]])
                found.append(self._add(self._name(said), due, quote))
        return found

    def _is_order(self, said: Sentence, index: int) -> bool:
        """ "I need to change the title to 'Q3'" asks the listener to do it now, and gives what that takes."""
        if said[0].word not in self._prose.kinds["editing"]:
            return False
        particulars = [token for sentence in self._prose.sentences[index : index + 3] for token in sentence]
        return said[0].word in self._prose.kinds["bare_editing"] or self._prose.finds("particulars", particulars)

    def _name(self, said: Sentence) -> str:
        """Its words as they were written, without a date that stood among them."""
        runs = [[said[0]]]
        for token in said[1:]:
            if self._prose.text[runs[-1][-1].end : token.start].strip():
                runs.append([])
            runs[-1].append(token)
        name = " ".join(" ".join(self._prose.text[run[0].start : run[-1].end].split()) for run in runs)
        return name[0].lower() + name[1:] if said[0].word in self._prose.kinds["errand"] else name

    def _points(self, said: Sentence, kind: str) -> bool:
        """Whether it cannot be understood without what came before, as "get it resized" cannot."""
        following = [*words(said[1:]), "."]
        for token, after in zip(said, following, strict=True):
            is_pronoun = (
                token.word in ("it", "them", "him", "there")
                or after in (".", "up", "out", "back", "done")
                or after in self._prose.vocabulary.function
            )
            if token.word in _POINTING and is_pronoun and (kind != "reminding" or len(said) <= 3):
                return True
        return False

    def _parts(self, tokens: Sentence, is_list: bool) -> Iterator[Sentence]:
        """ "Buy bread and milk, and call Bob" has two."""
        start, errands = 0, self._prose.kinds["errand"]
        for at, token in enumerate(tokens):
            if at < start or token.word not in (",", ";", "and"):
                continue
            following = at + 1
            while words(tokens[following : following + 1]) in (["and"], ["to"]):
                following += 1
            rest = tokens[following:]
            is_verb = len(rest) > 1 and rest[0].word in errands and rest[1].kind != "mark" and at - start > 1
            if is_verb or (is_list and token.word != "and" and tokens[start].word not in errands):
                yield tokens[start:at]
                start = following
            elif token.word != "and" and not self._lists_things(tokens[at:]):
                break
        if tokens[start:]:
            yield tokens[start:]

    def _lists_things(self, tokens: Sentence) -> bool:
        """Whether a comma goes on with such as ", eggs and milk"."""
        said = words(tokens[1:12])
        things = said[: said.index("and")] if "and" in said else None
        if things is None or tokens[0].word != "," or not self._prose.vocabulary.function.isdisjoint(things):
            return False
        return (
            not self._prose.opening("task_end", tokens[1 + len(things) : 6 + len(things)])
            and len(said) > len(things) + 1
        )

    def _described(self, part: Sentence) -> Sentence:
        """The words that say what is to be done, and not when or why."""
        said, at = list[Token](), 0
        while at < len(part):
            token = part[at]
            if token.kind == "mark" and token.word not in "&/" and not self._lists_things(part[at:]):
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
        prose, now = self._prose, self._prose.message.observed_at
        if length := prose.opening("deadline", tokens[at : at + 8]):
            said = words(tokens[at : at + length])
            unit = {"eod": "day", "eow": "week"}.get(said[-1], said[-1].split()[-1])
            is_next = any("next" in word for word in said)
            found = dates.timing("today" if unit == "day" else f"{'next' if is_next else 'this'} {unit}", now, 1)
            return self._last_day(found), length
        start = at
        while start < min(at + 3, len(tokens) - 1) and tokens[start].word in (
            "by",
            "before",
            "due",
            "for",
            "at",
            "to",
            "on",
            "is",
        ):
            start += 1
        token, is_led = tokens[start], start > at
        if token.kind == "time":
            found = prose.timing(token, 1)
            return (self._last_day(found), start + 1 - at) if found and found.kind != "for" else (None, 0)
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
                    return next(d for d in days if d.day == int(day[1])).replace(
                        hour=0, minute=0, second=0, microsecond=0
                    ), end - at
            is_day = tokens[start - 1].word in ("by", "due", "to", "before") or phrase.endswith("day")
            if (
                is_day
                and not phrase.isdigit()
                and words(tokens[end : end + 1]) != ["'s"]
                and (found := dates.timing(phrase, now, 1))
            ):
                return self._last_day(found), end - at
        return None, 0

    def _last_day(self, found: dates.Timing | None) -> datetime | None:
        """A task for next week is due on its last day."""
        period = found and (found.end or found.start)
        if not period:
            return None
        return times.to_datetime(max(period.start, period.end - times.DAY)).astimezone(
            self._prose.message.observed_at.tzinfo
        )

    def _due(self, tokens: Sentence) -> datetime | None:
        stop = next(
            (at for at, t in enumerate(tokens) if t.word in ("because", "since", "so", "but", "which", "as")), None
        )
        found = [self._date(tokens, at)[0] for at in range(len(tokens[:stop]))]
        day, clock = (next((each for each in found if isinstance(each, kind)), None) for kind in (datetime, timedelta))
        now = self._prose.message.observed_at
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        if isinstance(day, datetime):
            return None if day < today else day + (clock if isinstance(clock, timedelta) else timedelta())
        return today + clock + timedelta(days=today + clock < now) if isinstance(clock, timedelta) else None

    def _add(self, name: str, due: datetime | None, quote: str) -> Proposal:
        """A task that is open already keeps its name, and may get another date."""
        new = self._task(name)
        self._last = next((t for t in self._open if (t.verb, t.nouns) == (new.verb, new.nouns)), new)
        if self._last is new:
            self._open[:] = [*self._open, new][-_MAX_COMPARED:]
        return Proposal(self._speaker, TO_DO, self._last.name, quote=quote, properties={"due": due} if due else None)

    # Tasks that are open.

    def _stem(self, word: str) -> str:
        forms = self._prose.vocabulary.forms.get(word, {})
        return lexical.stem(forms.get("past") or forms.get("participle") or word)

    def _stems(self, said: Sequence[str]) -> list[str]:
        parts = (part for word in said if word not in self._small for part in lexical.words_of(word))
        return [self._stem(part) for part in parts if len(part) > 1 or part.isdigit()]

    def _task(self, name: str) -> _Task:
        verb, *rest = re.findall(r"[\w-]+", name.lower()) or [name]
        cut = next(
            (
                at
                for at, word in enumerate(rest)
                if at and word in ("for", "with", "about", "at", "from", "to", "in", "on")
            ),
            None,
        )
        return _Task(
            name,
            self._stem(verb),
            frozenset(self._stems(rest)),
            frozenset(self._stems(rest[:cut]) or self._stems(rest)),
        )

    def _meant(self, tokens: Sentence, is_named: bool = False, verb: str | None = None) -> _Task | None:
        """The one open task that some words speak of. Without `is_named`, their `verb` must be the task's."""
        quoted = [token for token in tokens if token.kind == "quote"]
        spoken = (
            quoted[0].text.lower().split() if quoted else [t.word for t in self._described(tokens) if t.kind == "word"]
        )
        said, scored = set(self._stems(spoken)), list[tuple[float, _Task]]()
        if not said:
            return self._pointed_at() if is_named and not _POINTING.isdisjoint(spoken) else None
        others = table(self._prose.vocabulary, "doing_it")
        cut = next((at for at, word in enumerate(spoken) if at > 1 and word in self._prose.kinds["preposition"]), None)
        core = set(self._stems(spoken[:cut]))
        for task in self._open:
            verbs = {task.verb, *map(lexical.stem, others.get(task.name.split()[0], ()))}
            if not is_named and verb not in verbs:
                continue
            shared, strange = said & task.nouns, core - task.nouns - verbs - {verb}
            is_whole = bool(task.core) and task.core <= said
            if is_whole and strange and (quoted or not is_named) and not core & task.nouns:
                continue  # "I called Bob about the dentist"
            is_other = bool(said - core - task.nouns) and bool(task.nouns - task.core - said)  # "for Ann", "for Bob"
            is_part = shared and not strange and (is_named or 2 * len(said & task.core) >= len(task.core))
            is_most = is_named and len(shared) >= 2 and 2 * len(shared) > len(task.nouns)
            is_same_verb = not strange or task.verb in said or not any(word.endswith("ing") for word in spoken[:1])
            if (
                (is_whole and is_same_verb) or is_part or is_most or (not task.nouns and said == {task.verb})
            ) and not is_other:
                scored.append((len(said & {task.verb, *task.nouns}) / len(said | {task.verb, *task.nouns}), task))
        scored.sort(key=lambda pair: -pair[0])
        return scored[0][1] if scored and (len(scored) == 1 or scored[0][0] > scored[1][0]) else None

    def _pointed_at(self) -> _Task | None:
        """What "that" means: the task that was last spoken of here, or else the only one of the speaker's last turn."""
        if self._last or not self._open:
            return self._last if self._last in self._open else None
        turns = [turn.id for turn in self._prose.message.thread() if turn.speaker == self._speaker][-1:]
        held = [fact for fact in self._phrases.facts(self._speaker) if fact.relation == TO_DO] if turns else []
        named = [str(fact.object) for fact in held[-_MAX_COMPARED:] if any(c.observation in turns for c in fact.claims)]
        return next((task for task in self._open if [task.name] == named), None)

    def _closed(self, index: int, tokens: Sentence) -> list[Proposal]:
        prose = self._prose
        clauses = list(self._clauses(tokens))
        cued = [
            c
            for c in clauses
            if self._past_verb(c) is not None
            or any(prose.finds(kind, c) for kind in ("finishing", "finished", "dropping", "dropped", "postponing"))
        ]
        if not cued or not self._open:
            return []
        found: list[Proposal] = []
        is_done = any(
            prose.finds("finished", c) or prose.finds("done_already", c) for c in clauses
        ) and not prose.finds("not_done", tokens)
        for clause in cued:
            before = [token for token in tokens if token.start < clause[0].start]
            is_asked = "?" in tokens[-1].word and clause[-1] in tokens[-2:] and "you" not in words(clause[:3])
            if not is_asked and prose.is_asserted([*before, *clause[:3]]) and not prose.finds("proviso", tokens):
                changes = (
                    self._dropped(clause, is_done) or self._postponed(clause) or self._finished(clause, bool(found))
                )
                found += changes if changes and prose.is_meant(index) else []
        return found

    def _clauses(self, tokens: Sentence) -> Iterator[Sentence]:
        start = 0
        for at, token in enumerate([*tokens, tokens[-1]._replace(word=".")]):
            opens = token.word == "and" and (
                words(tokens[at + 1 : at + 2]) in (["i"], ["we"]) or self._past_verb(tokens[at + 1 : at + 3]) == 0
            )
            if opens or token.word in (",", ";", ".", "!", "?", "—", "but", "so", "because"):
                if at > start:
                    yield tokens[start:at]
                start = at + 1

    def _past_verb(self, clause: Sentence) -> int | None:
        """The place of a verb in the past whose subject is the speaker."""
        said = words(clause)
        at = next((i + 1 for i, word in enumerate(said) if word in ("i", "we")), 0)
        while at < len(said) and (said[at] == "have" or clause[at].kind == "time"):
            at += 1
        if at >= len(said) or said[at] in self._prose.kinds["auxiliary"] - {"did"}:
            return None
        forms = self._prose.vocabulary.forms.get(said[at], {})
        is_past = said[at].endswith("ed") or "past" in forms or "participle" in forms
        return at if is_past and (at or "base" not in forms) else None

    def _after(self, kind: str, clause: Sentence) -> tuple[Sentence, Sentence] | None:
        """The words before an entry of a list, and those after it."""
        found = self._prose.vocabulary.pattern(kind).search(" ".join(words(clause)))
        if not found:
            return None
        starts = [sum(len(word) + 1 for word in words(clause[:at])) for at in range(len(clause))]
        before = [token for token, start in zip(clause, starts, strict=True) if start < found.start()]
        return before, [token for token, start in zip(clause, starts, strict=True) if start > found.end()]

    def _is_speakers(self, before: Sentence) -> bool:
        said = set(words([token for token in before if token.kind != "time"]))
        return bool(said & {"i", "we"}) or said <= {"you", "can", "could", "all", "have", "and", "ok", "okay", "oh"}

    def _dropped(self, clause: Sentence, is_done: bool) -> list[Proposal]:
        if (parts := self._after("dropping", clause)) and self._is_speakers(parts[0]):
            if "not" in words(parts[0]) or any(token.kind == "time" for token in parts[1]):
                return []  # "Don't forget the milk", and "I don't need to call him today"
            task = self._meant(parts[1], is_named=True)
        else:
            task = self._meant(parts[0], is_named=True) if (parts := self._after("dropped", clause)) else None
        if task and is_done:
            return self._done(task, clause)
        return [self._end(task, clause)] if task else []

    def _postponed(self, clause: Sentence) -> list[Proposal]:
        parts = self._after("postponing", clause)
        last = max((at for at, word in enumerate(words(clause)) if word == "to"), default=0)
        if not parts or "not" in words(parts[0]) or not (due := self._due(clause[last:]) or self._due(clause)):
            return []
        named = [
            t
            for t in self._described([t for t in clause if t in parts[0] or t in parts[1] or t.word in _POINTING])
            if t.word != "from"
        ]
        task = self._meant(named, is_named=True)
        return [self._add(task.name, due, self._prose.quote(clause))] if task else []

    def _finished(self, clause: Sentence, follows: bool) -> list[Proposal]:
        if self._prose.finds("not_done", clause):
            return []
        task, verb = None, self._past_verb(clause)
        if parts := self._after("finished", clause):
            task = self._meant(parts[0], is_named=True)
        elif (parts := self._after("finishing", clause)) and self._is_speakers(parts[0]):
            task = (
                self._meant(parts[1], is_named=True)
                if parts[1]
                else None
                if parts[0] or follows
                else self._pointed_at()
            )
        if not task and verb is not None and self._is_speakers(clause[:verb]):
            task = self._meant(clause[verb:], verb=self._stem(clause[verb].word))
        return self._done(task, clause) if task else []

    def _end(self, task: _Task, clause: Sentence) -> Proposal:
        self._open.remove(task)
        self._last = task
        return Proposal(self._speaker, TO_DO, task.name, quote=self._prose.quote(clause), op="end")

    def _done(self, task: _Task, clause: Sentence) -> list[Proposal]:
        now = times.micros(self._prose.message.observed_at)
        dated = next((found for t in clause if t.kind == "time" and (found := self._prose.timing(t, -1))), None)
        at = dated.start if dated and dated.kind == "at" and dated.start else Period(now, now + 1)
        held = [
            f.valid_from for f in self._phrases.facts(self._speaker) if (f.relation, f.object) == (TO_DO, task.name)
        ]
        if (dated and dated.kind == "past") or any(since and at.end <= times.micros(since) for since in held):
            return []  # that was another time, before this task was set
        at = at if at.start <= now else Period(now, now + 1)
        return [
            self._end(task, clause),
            Proposal(self._speaker, COMPLETED, task.name, quote=self._prose.quote(clause), at=at),
        ]
