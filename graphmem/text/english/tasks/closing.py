"""Reads that an open task was done, dropped or put off."""

from collections.abc import Iterator

from graphmem.text.english.prose import Prose, Sentence
from graphmem.text.english.tasks.held import POINTING, Held
from graphmem.text.english.tasks.wording import Wording
from graphmem.text.english.tokens import words
from graphmem.text.protocol import Proposal


class Closing:
    def __init__(self, prose: Prose, wording: Wording, held: Held) -> None:
        self._prose, self._wording, self._held = prose, wording, held

    def closed(self, index: int, tokens: Sentence) -> list[Proposal]:
        prose = self._prose
        clauses = list(self._clauses(tokens))
        cued = [
            c
            for c in clauses
            if self._past_verb(c) is not None
            or any(prose.finds(kind, c) for kind in ("finishing", "finished", "dropping", "dropped", "postponing"))
        ]
        if not cued or not self._held.open:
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
        found = self._prose.vocabulary.spans(kind, clause)
        return (clause[: found[0].start], clause[found[0].stop :]) if found else None

    def _is_speakers(self, before: Sentence) -> bool:
        said = set(words([token for token in before if token.kind != "time"]))
        return bool(said & {"i", "we"}) or said <= {"you", "can", "could", "all", "have", "and", "ok", "okay", "oh"}

    def _dropped(self, clause: Sentence, is_done: bool) -> list[Proposal]:
        if (parts := self._after("dropping", clause)) and self._is_speakers(parts[0]):
            if "not" in words(parts[0]) or any(token.kind == "time" for token in parts[1]):
                return []  # "Don't forget the milk", and "I don't need to call him today"
            task = self._held.meant(parts[1], is_named=True)
        else:
            task = self._held.meant(parts[0], is_named=True) if (parts := self._after("dropped", clause)) else None
        if task and is_done:
            return self._held.done(task, clause)
        return [self._held.end(task, clause)] if task else []

    def _postponed(self, clause: Sentence) -> list[Proposal]:
        parts = self._after("postponing", clause)
        last = max((at for at, word in enumerate(words(clause)) if word == "to"), default=0)
        if (
            not parts
            or "not" in words(parts[0])
            or not (due := self._wording.due(clause[last:]) or self._wording.due(clause))
        ):
            return []
        named = [
            t
            for t in self._wording.described(
                [t for t in clause if t in parts[0] or t in parts[1] or t.word in POINTING]
            )
            if t.word != "from"
        ]
        task = self._held.meant(named, is_named=True)
        return [self._held.add(task.name, due, self._prose.quote(clause))] if task else []

    def _finished(self, clause: Sentence, follows: bool) -> list[Proposal]:
        if self._prose.finds("not_done", clause):
            return []
        task, verb = None, self._past_verb(clause)
        if parts := self._after("finished", clause):
            task = self._held.meant(parts[0], is_named=True)
        elif (parts := self._after("finishing", clause)) and self._is_speakers(parts[0]):
            task = (
                self._held.meant(parts[1], is_named=True)
                if parts[1]
                else None
                if parts[0] or follows
                else self._held.pointed_at()
            )
        if not task and verb is not None and self._is_speakers(clause[:verb]):
            task = self._held.meant(clause[verb:], verb=self._held.stem(clause[verb].word))
        return self._held.done(task, clause) if task else []
