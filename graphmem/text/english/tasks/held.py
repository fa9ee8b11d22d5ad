"""A speaker's open tasks as a message changes them, and which of them some words mean."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import Prose, Sentence
from graphmem.text.english.tasks.wording import Wording
from graphmem.text.protocol import Proposal
from graphmem.values import lexical, times
from graphmem.values.times import Period

TO_DO, COMPLETED = "to_do", "completed"
_MAX_COMPARED = 200  # open tasks, the latest of which a sentence may speak of
POINTING = frozenset(("it", "that", "this", "them", "those", "these", "him", "her", "there", "one", "so"))


class Task(NamedTuple):
    name: str
    verb: str  # its stem
    nouns: frozenset[str]  # the stems of its other words
    core: frozenset[str]  # those before any "for" or "with"


class Held:
    def __init__(self, prose: Prose, phrases: Phrases, wording: Wording) -> None:
        self._prose, self._phrases, self._wording, self._speaker = prose, phrases, wording, prose.message.speaker
        self._small = prose.vocabulary.function | prose.kinds["about_task"] | prose.kinds["manner"]
        self._last: Task | None = None  # what "that" would mean

    @cached_property
    def open(self) -> list[Task]:
        held = [fact for fact in self._phrases.facts(self._speaker) if fact.relation == TO_DO]
        held.sort(key=lambda fact: fact.recorded_from)
        return [self._task(str(fact.object)) for fact in held[-_MAX_COMPARED:]]

    def add(self, name: str, due: datetime | None, quote: str) -> Proposal:
        """A task that is open already keeps its name, and may get another date."""
        new = self._task(name)
        self._last = next((t for t in self.open if (t.verb, t.nouns) == (new.verb, new.nouns)), new)
        if self._last is new:
            self.open[:] = [*self.open, new][-_MAX_COMPARED:]
        return Proposal(self._speaker, TO_DO, self._last.name, quote=quote, properties={"due": due} if due else None)

    def end(self, task: Task, clause: Sentence) -> Proposal:
        self.open.remove(task)
        self._last = task
        return Proposal(self._speaker, TO_DO, task.name, quote=self._prose.quote(clause), op="end")

    def done(self, task: Task, clause: Sentence) -> list[Proposal]:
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
            self.end(task, clause),
            Proposal(self._speaker, COMPLETED, task.name, quote=self._prose.quote(clause), at=at),
        ]

    def stem(self, word: str) -> str:
        forms = self._prose.vocabulary.forms.get(word, {})
        return lexical.stem(forms.get("past") or forms.get("participle") or word)

    def _stems(self, said: Sequence[str]) -> list[str]:
        parts = (part for word in said if word not in self._small for part in lexical.words_of(word))
        return [self.stem(part) for part in parts if len(part) > 1 or part.isdigit()]

    def _task(self, name: str) -> Task:
        verb, *rest = re.findall(r"[\w-]+", name.lower()) or [name]
        cut = next(
            (
                at
                for at, word in enumerate(rest)
                if at and word in ("for", "with", "about", "at", "from", "to", "in", "on")
            ),
            None,
        )
        return Task(
            name,
            self.stem(verb),
            frozenset(self._stems(rest)),
            frozenset(self._stems(rest[:cut]) or self._stems(rest)),
        )

    def meant(self, tokens: Sentence, is_named: bool = False, verb: str | None = None) -> Task | None:
        """The one open task that some words speak of. Without `is_named`, their `verb` must be the task's."""
        quoted = [token for token in tokens if token.kind == "quote"]
        spoken = (
            quoted[0].text.lower().split()
            if quoted
            else [t.word for t in self._wording.described(tokens) if t.kind == "word"]
        )
        said, scored = set(self._stems(spoken)), list[tuple[float, Task]]()
        if not said:
            return self.pointed_at() if is_named and not POINTING.isdisjoint(spoken) else None
        others = self._prose.vocabulary.table("doing_it")
        cut = next((at for at, word in enumerate(spoken) if at > 1 and word in self._prose.kinds["preposition"]), None)
        core = set(self._stems(spoken[:cut]))
        for task in self.open:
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

    def pointed_at(self) -> Task | None:
        """What "that" means: the task that was last spoken of here, or else the only one of the speaker's last turn."""
        if self._last or not self.open:
            return self._last if self._last in self.open else None
        turns = [turn.id for turn in self._prose.message.thread() if turn.speaker == self._speaker][-1:]
        held = [fact for fact in self._phrases.facts(self._speaker) if fact.relation == TO_DO] if turns else []
        named = [str(fact.object) for fact in held[-_MAX_COMPARED:] if any(c.observation in turns for c in fact.claims)]
        return next((task for task in self.open if [task.name] == named), None)
