"""Finds the clauses that a text asserts.

A clause counts only where it starts a sentence or follows a plain link such as "and". So whatever is embedded, under
"I dreamt", "she thinks" or a verb that the grammar has never met, is left alone.
"""

from bisect import bisect
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from graphmem.text.english import lexicon
from graphmem.text.english.tokens import Token, sentences
from graphmem.text.english.verbs import Verb, verbs
from graphmem.text.english.vocabulary import Vocabulary

MAX_SENTENCE_TOKENS = 120  # a longer sentence is data, not prose
MAX_JEST = 2_000  # characters on either side of "just kidding" that it silences
MAX_STORY = 10_000  # characters after "imagine" that it silences
_SUBJECTS = ("i", "we", "he", "she", "they", "it", "you", "that", "there", "who", "which")
_SPEAKER = [Token("I", "i", 0, 0)]


@dataclass(slots=True)
class Reading:
    subject: list[Token]
    verb: Verb
    rest: list[Token]
    before: Token | None = None  # the first token of the predicate


@dataclass(slots=True)
class Clause:
    readings: list[Reading]
    tokens: list[Token]  # all of it, adverbs too
    sentence: list[Token]
    times: list[Token] = field(default_factory=list)
    changed: bool = False  # "now", "these days"
    brief: bool = False  # "for the weekend"
    conditional: bool = False  # a condition follows it


class Parser:
    """The clauses of one message."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._kinds, self._finds = vocabulary, vocabulary.words, vocabulary.finds
        self._topic = _SPEAKER  # whom a sentence with no subject is about
        self.sentences: list[list[Token]] = []  # those so far that are no jest or story

    def clauses(self, text: str) -> Iterator[Clause]:
        plain = [
            self._without(sentence, "filler") for sentence in sentences(text) if len(sentence) <= MAX_SENTENCE_TOKENS
        ]
        jests = [sentence[0].start for sentence in plain if self._finds("jest", sentence)]
        silent_until = 0
        for index, sentence in enumerate(plain):
            if not sentence:
                continue
            start, end = sentence[0].start, sentence[-1].end
            if self._finds("fiction", sentence):
                silent_until = end + MAX_STORY
            is_jest = bisect(jests, start - MAX_JEST) != bisect(jests, start + MAX_JEST)
            if start < silent_until or is_jest or (index + 1 < len(plain) and self._finds("denial", plain[index + 1])):
                continue
            self.sentences.append(sentence)
            found = list(self._sentence(sentence))
            if not self._finds("unreal", sentence):
                yield from found
            if sentence[-1].word == ":" and not found:  # what follows is being presented, not said
                silent_until = end + MAX_STORY

    def _sentence(self, sentence: list[Token]) -> Iterator[Clause]:
        sentence = [
            t._replace(word="because") if (a.word, t.word) == ("now", "that") else t
            for a, t in pairwise([*_SPEAKER, *sentence])
        ]
        core = [token for token in self._without(sentence, "adverb") if token.kind != "time"]
        core = list(_plain_negation(core))
        if rule := self._rule(sentence):
            yield rule
            return
        if [token.word for token in core[:2]] == ["me", "and"] and len(core) > 3:
            core[:3] = [core[2], core[1], core[0]._replace(word="i")]
        contrasts = self._contrasts(sentence)
        heads = self._heads(core, contrasts)
        unsaid = min(self._question(core, heads), self._reported(core))
        previous: Reading | None = None
        for (start, readings), (end, _) in pairwise([*heads, (len(core), [])]):
            end -= end < len(core) and (core[end - 1].kind == "mark" or core[end - 1].word in self._kinds["link"])
            since = core[start - 1].end if previous else 0
            tokens = [t for t in sentence if t.start >= since and (end == len(core) or t.start < core[end].start)]
            for reading in readings:
                reading.rest = core[reading.verb.rest : end]
                reading.before = core[: reading.verb.rest][-1] if reading.verb.negated else reading.before
                if [token.word for token in reading.subject] == ["who"]:
                    reading.subject = _antecedent(core[: start - 1]) or reading.subject
                elif not reading.subject:
                    reading.subject = previous.subject if previous else self._topic
                    if previous and previous.verb.mood in ("planned", "uncertain", "former"):
                        if core[start - 1].word != "but" and not self._finds("change", tokens):
                            reading.verb = reading.verb._replace(mood=previous.verb.mood)
            previous = readings[0]
            happened = previous.verb.mood in ("past", "began")
            awaited = start > 0 and core[start - 1].word in ("after", "while") and not happened
            if start >= unsaid or awaited or self._finds("hedge", tokens) or self._finds("condition", core[:start]):
                continue
            denials = (t.start for t in tokens[1:] if t.start in contrasts)
            if cut := next((at for at in denials if self._is_a_circumstance(contrasts[at])), None):
                tokens = _before(tokens, cut)
                for reading in readings:
                    reading.rest = _before(reading.rest, cut)
            own = list(takewhile(lambda token: token.kind != "mark", previous.rest))
            conditional = self._finds("proviso", core[start:]) or (not happened and self._finds("condition", own))
            aside = next((t.start for t in previous.rest if t.word in ("since", "because", "after")), sentence[-1].end)
            times = [token for token in tokens if token.kind == "time" and token.start < aside]
            changed, brief = self._finds("change", tokens), self._finds("brief", tokens)
            yield Clause(readings, tokens, sentence, times, changed, brief, conditional)
        if previous:
            self._topic = previous.subject if previous.subject[0].word not in ("it", "that", "there") else _SPEAKER

    def _reported(self, core: list[Token]) -> int:
        """Where someone else's words or thoughts begin. A closing ", he said" makes the whole sentence his."""
        at = next((at for at, token in enumerate(core) if token.word in self._kinds["report"]), None)
        if at is None:
            return len(core)
        follows_mark = any(token.kind == "mark" for token in core[max(at - 4, 0) : at])
        is_tag = len(core) - at <= 4 and follows_mark and not core[at].word.startswith("seem")
        return 0 if is_tag else at

    def _rule(self, sentence: list[Token]) -> Clause | None:
        """A standing order about work, such as "Never deploy on a Friday". It reads as the verb "always"."""
        found = self._vocabulary.pattern("order").match(" ".join(token.word for token in sentence))
        if not found or any("?" in token.text for token in sentence[-1:]):
            return None
        rest = sentence[len(found[0].split()) :]
        if not any(self._vocabulary.has(kind, token.word) for token in rest for kind in ("work", "product", "reply")):
            return None
        first = next((token for token in sentence if token.word in ("always", "never", "must", "do")), rest[0])
        return Clause([Reading(_SPEAKER, Verb("always", "present", False, 0), rest, first)], sentence, sentence)

    def _heads(self, core: list[Token], contrasts: Container[int]) -> list[tuple[int, list[Reading]]]:
        """Where each clause begins, with the ways to read its subject and verb."""
        words, found = [token.word for token in core], list[tuple[int, list[Reading]]]()
        taken = 0
        for start in range(len(core)):
            link = core[start - 1] if start else None
            if start < taken:
                continue
            lead = [word for word in words[:start] if word[0].isalnum() and word not in self._kinds["link"]]
            if link and link.kind != "mark" and link.word not in self._kinds["link"]:
                is_subject = words[start] in ("i", "we", "my", "the") and link.word not in self._vocabulary.function
                if not (is_subject and self._is_opener(core[:start])):
                    continue
            if found and core[start].start in contrasts:
                # After a bare "to be" it is a clause all the same: "I'm a nurse, not a doctor".
                if found[-1][1][0].verb.lemma != "be" or self._kinds["preposition"].intersection(words[taken:start]):
                    continue
            readings = list(self._readings(core, words, start, bool(found) or not lead))
            if link and link.word in ("as", "since", "after", "while"):  # these are prepositions too
                readings = [r for r in readings if r.subject and r.subject[0].word in (*_SUBJECTS, "my", "the", "our")]
                readings = [r for r in readings if len(r.subject) == 1 or not r.before or r.before.word != "'s"]
                done = self._vocabulary.forms.get(words[start], {}).get("ing")
                if done and start == 1 and link.word == "since" and "i" in words:  # "Since joining Acme, I..."
                    readings = [Reading([], Verb(done, "past", False, start + 1), [])]
            if link and link.word == ":" and lead and not found and readings:
                if self._kinds["heading"].isdisjoint(lead):  # "Bob: I quit"
                    return []
            if (
                readings and not found and lead[:1] == ["in"] and lead != ["in", "addition"]
            ):  # "In Minecraft, I own a castle"
                return []
            if readings:
                found.append((start, readings))
                taken = readings[0].verb.rest
        return found or self._fragment(core, words)

    def _is_opener(self, tokens: list[Token]) -> bool:
        """A phrase such as "after ten years", which needs no comma before the subject."""
        words = [token.word for token in tokens]
        plain = all(t.kind == "word" for t in tokens) and not self._kinds["auxiliary"].intersection(words)
        return plain and len(words) <= 6 and words[0] in self._kinds["opener"] and "that" not in words

    def _contrasts(self, sentence: list[Token]) -> dict[int, list[Token]]:
        """Where each "not" stands that would belong to a clause before it, with what it denies."""
        found = {}
        for at, (before, token) in enumerate(pairwise(sentence), 1):
            if token.word in ("not", "never") and (before.kind == "mark" or before.word in self._kinds["link"]):
                said = list(takewhile(lambda each: each.kind != "mark", sentence[at + 1 :]))
                if said and self._is_a_contrast(said):
                    found[token.start] = said
        return found

    def _is_a_contrast(self, said: list[Token]) -> bool:
        """ "Not walnuts" is one. "Not just walnuts", "not living there" and "not vegan any more" are clauses."""
        first, has = said[0].word, self._vocabulary.has
        is_verb = first in self._vocabulary.forms or (first.endswith("ed") and not lexicon.is_noun(first))
        if is_verb or self._finds("adverb", said[:1]):
            return False
        describes = any(has(kind, token.word) for token in said for kind in ("diet", "occupation", "state"))
        return not (self._finds("change", said) and (describes or first in self._kinds["preposition"]))

    def _is_a_circumstance(self, denied: list[Token]) -> bool:
        """As in "but not on Fridays", which must not be taken for the time of its clause."""
        is_led = denied[0].kind == "time" or denied[0].word in self._kinds["preposition"]
        said = " ".join(token.word for token in denied)
        return is_led or any(self._vocabulary.says(kind, said) for kind in ("part_time", "brief"))

    def _readings(self, core: list[Token], words: list[str], start: int, may_drop: bool) -> Iterator[Reading]:
        forms = self._vocabulary.forms.get(words[start], {})
        if may_drop:
            joined = start > 0 and words[start - 1] in ("and", "but")
            is_plain = words[start] not in self._kinds["auxiliary"] or words[start : start + 2] == ["was", "my"]
            for verb in verbs(words, start, self._vocabulary):
                tells = verb.mood == "perfect" or (is_plain and verb.mood != "present")  # else an order or a question
                if joined or verb.negated or tells:
                    yield Reading([], verb, [], core[start])
            is_participle = "ing" in forms or "participle" in forms or words[start].endswith("ed")
            if is_participle or words[start] == "not":  # "Living in Leeds now"
                ellipsis = [*words[:start], "have" if words[start] == "been" else "am", *words[start:]]
                for verb in verbs(ellipsis, start, self._vocabulary):
                    if not any(word in self._kinds["auxiliary"] for word in words[verb.rest - 1 :]):
                        yield Reading([], verb._replace(rest=verb.rest - 1), [], core[start])
        for at in range(start + 1, min(start + 9, len(core))):
            if self._is_subject(core[start:at]):
                found = list(verbs(words, at, self._vocabulary))
                if not found and words[at - 1] in _SUBJECTS:
                    found = [Verb("", "past", False, at + 1)]
                if self._agrees(words[start:at], words[at]):
                    yield from (Reading(core[start:at], verb, [], core[at]) for verb in found)

    def _agrees(self, subject: list[str], verb: str) -> bool:
        """Tells "tax return" from "taxes return"."""
        forms = self._vocabulary.forms.get(verb, {})
        plural = subject[-1] in ("i", "we", "you", "they", "children", "family") or subject[-1].endswith("s")
        return plural or "base" not in forms or "past" in forms or verb in self._kinds["auxiliary"]

    def _is_subject(self, tokens: list[Token]) -> bool:
        words = [token.word for token in tokens]
        if len(words) == 1 and words[0] in _SUBJECTS:
            return True
        if words[-2:] == ["and", "i"]:
            return len(words) > 2 and self._is_subject(tokens[:-2])
        if words[-3:-1] in (["and", "his"], ["and", "her"]) and len(words) > 3:
            return self._is_subject(tokens[:-3])
        if words[-1] == "," and words.count(",") == 2:  # "my sister, Emma,"
            return words[0] == "my" and all(t.text[:1].isupper() for t in tokens[words.index(",") + 1 : -1])
        inner = tokens[words[0] in ("the", "all", "every", "my", "our", "his", "her", "their") :]
        if not inner or words[-1] in ("of", "'s") or inner[0].word in ("of", "'s"):
            return False
        for at in range(2, len(words) - 1) if words[0] == "the" else ():  # "the speed limit on our road"
            if words[at] in ("at", "on", "for", "in") and self._vocabulary.has("attribute", words[at - 1]):
                return self._is_subject(tokens[:at]) and self._is_subject(tokens[at + 1 :])
        if any(word == "the" and before != "of" for before, word in pairwise(words)):
            return False
        return self._kinds["report"].isdisjoint(words) and all(
            t.word in ("of", "'s", "off") or (t.kind != "mark" and t.word not in self._vocabulary.function)
            for t in inner
        )

    def _fragment(self, core: list[Token], words: list[str]) -> list[tuple[int, list[Reading]]]:
        """A sentence with no verb: "Tax return: done", "staging down", "vegan now"."""
        if ":" in words:
            at = words.index(":")
            if at and self._is_subject(core[:at]):
                label = Verb("be", "present", False, at + 1)
                return [(0, [Reading(core[:at], label, []), Reading([Token("my", "my", 0, 0), *core[:at]], label, [])])]
            return []
        ends = [at for at in range(1, min(4, len(core))) if words[at] in self._kinds["state"] | self._kinds["weak"]]
        found = [Reading(core[:at], Verb("be", "present", False, at), []) for at in ends if self._is_subject(core[:at])]
        if words[:2] in (["back", "from"], ["big", "fan"], ["huge", "fan"], ["proud", "owner"]):
            found = [Reading([], Verb("be", "present", False, 0), [])]
        return [(0, found)] if found else []

    def _question(self, core: list[Token], heads: list[tuple[int, list[Reading]]]) -> int:
        """Where a sentence starts to ask. "I moved to Leeds, any tips?" still tells something."""
        marked = bool(core) and "?" in core[-1].text
        for at, token in enumerate(core):
            opens = at == 0 or core[at - 1].kind == "mark" or core[at - 1].word in ("so", "but")
            if opens and token.word in self._kinds["question"] and (marked or at not in dict(heads)):
                is_tag = sum(t.word != "not" for t in core[at:]) <= 3 and token.word in self._kinds["auxiliary"]
                if marked or (at == 0 and core[1:2] and core[1].word in (*_SUBJECTS, "my", "the")):
                    return 0 if is_tag else at
        return 0 if marked else len(core)

    def _without(self, tokens: list[Token], kind: str) -> list[Token]:
        covered = {at for span in self._vocabulary.spans(kind, tokens) for at in span}
        return [
            token
            for at, token in enumerate(tokens)
            if at not in covered
            or (kind == "adverb" and at > 0 and token.text.istitle() and tokens[at - 1].kind == "word")
        ]


def _before(tokens: list[Token], place: int) -> list[Token]:
    """Without the comma or link that leads up to that place."""
    kept = [token for token in tokens if token.start < place]
    while kept and kept[-1].word in (",", "and", "but"):
        kept.pop()
    return kept


def _antecedent(before: list[Token]) -> list[Token]:
    """The name that ", who" follows."""
    return list(takewhile(lambda token: token.text.istitle() and token.word != "i", reversed(before[1:])))[::-1]


def _plain_negation(tokens: list[Token]) -> Iterator[Token]:
    """Both "never" and "no longer" read as "not"."""
    words = ["", *(token.word for token in tokens), ""]
    for at, token in enumerate(tokens, 1):
        if token.word == "never" or words[at : at + 2] == ["no", "longer"]:
            yield token._replace(word="not")
        elif words[at - 1 : at + 1] != ["no", "longer"]:
            yield token
