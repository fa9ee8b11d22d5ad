"""Reads new tasks, from lists and from sentences."""

import re
from collections.abc import Iterator

from graphmem.text.english.prose import Prose, Sentence
from graphmem.text.english.tasks.held import POINTING, Held
from graphmem.text.english.tasks.wording import Wording
from graphmem.text.english.tokens import Token, words
from graphmem.text.protocol import Proposal

_MAX_TASK_WORDS = 14


class Adding:
    def __init__(self, prose: Prose, wording: Wording, held: Held) -> None:
        self._prose, self._wording, self._held = prose, wording, held
        self._heading: Sentence | None = None

    def listed(self, index: int, tokens: Sentence) -> list[Proposal]:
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
            task = self._held.meant(tokens[start + 2 :], is_named=True)
            return self._held.done(task, tokens) if task else []
        before = prose.text[max(tokens[0].start - 8, 0) : tokens[0].start]
        is_bullet = start > 0 or re.search(r"\d\. $", before) is not None
        is_line = before.endswith("\n") and said[0] in prose.kinds["errand"]
        if box.startswith("[]") or (self._heading and (is_bullet or is_line) and not is_numbering):
            return self._items(index, tokens[start:], self._heading or [], is_list=True, is_one=True)
        self._heading = self._heading if is_numbering else None
        return []

    def added(self, index: int, tokens: Sentence) -> list[Proposal]:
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
            return (
                [self._held.add(name, self._wording.due([*tokens[1:], *lead]), prose.quote(tokens))] if is_short else []
            )
        parts = [tokens] if is_one else list(self._parts(tokens, is_list))
        shared = self._wording.due(lead) or (
            self._wording.due(parts[-1]) if parts and not any(map(self._wording.due, parts[:-1])) else None
        )
        for part in parts:
            said, due = self._wording.described(part), self._wording.due([*part, *lead]) or shared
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
                found.append(self._held.add(self._name(said), due, quote))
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
            if token.word in POINTING and is_pronoun and (kind != "reminding" or len(said) <= 3):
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
            elif token.word != "and" and not self._wording.lists_things(tokens[at:]):
                break
        if tokens[start:]:
            yield tokens[start:]
