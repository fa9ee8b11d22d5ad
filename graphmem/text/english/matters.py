"""Gives one matter one slot: "the API's port", "the port of the API" and "the API runs on port" are all one."""

import re
from collections.abc import Iterator

from graphmem.text.english import shapes
from graphmem.text.english.known import Known
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names
from graphmem.values.lexical import singular

Slot = tuple[str, str]  # a subject and a relation

_OF = re.compile(r"(?P<attribute>.{1,60}?) (?:of|for|on|with|at) (?:the |my |our )?(?P<thing>.+)")


class Matters:
    def __init__(self, speaker: str, vocabulary: Vocabulary, known: Known) -> None:
        self._speaker, self._vocabulary, self._known = speaker, vocabulary, known
        self._own = f"{speaker}'s "
        groups = (group.split() for group in sorted(vocabulary.words["one_attribute"]))
        self._synonyms = {word: group for group in groups for word in group}

    def slot(self, subject: str, relation: str, value: str | None) -> Slot:
        """The slot that holds this matter already, however it was put. Else the plainest one for it."""
        topic = self._vocabulary.topics.get(relation)
        if topic and topic.subject != "thing":
            return subject, relation
        thing, attribute = self._parts(subject, relation)
        ways = [(subject, relation), *self._ways(thing, attribute)]
        first, _, noun = relation.partition("_")
        if self._vocabulary.has("habitual", first := "go-to" if relation.startswith("go_to_") else first):
            noun = noun.removeprefix("to_") if first == "go-to" else noun
            ways += [
                (subject, names.relation_name(f"{word} {noun}")) for word in sorted(self._vocabulary.words["habitual"])
            ]
        if relation == "is" and value and shapes.shape(value) in ("date", "moment"):  # "The report slipped to Friday"
            ways += [(name, dated) for name in self._names(subject) for dated in ("due", "expires")]
        if held := next((way for way in ways if self._known.values(*way)), None):
            return held
        usual = self._synonyms.get(attribute, [attribute])[0]
        has_relation = usual in self._vocabulary.topics and self._vocabulary.topics[usual].subject == "thing"
        if not (thing and has_relation and usual not in ("is", "requires")):
            if topic and relation != "is":
                return self._thing(subject), relation
            return subject, relation
        if subject == self._speaker:
            is_thing = self._vocabulary.has("work", thing.split()[-1]) or self._vocabulary.has("document", thing)
            return (self._thing(self._own + thing), usual) if is_thing else (subject, relation)
        return self._thing(self._own + thing if subject.startswith(self._own) else thing), usual

    def _thing(self, name: str) -> str:
        return next((each for each in (name, *self._names(name)) if self._known.has(each)), name)

    def _parts(self, subject: str, relation: str) -> tuple[str, str]:
        """What it is about, and which attribute of that. The first is empty in "my rent" and "the rent"."""
        if subject == self._speaker:
            phrase = relation.replace("_s_", "_").replace("_", " ")
        elif relation == "is" or (relation == "status" and re.search(r"^status (?:of|on) | status$", subject)):
            phrase = subject.removeprefix(self._own)
        else:
            return subject.removeprefix(self._own), relation
        if of := _OF.fullmatch(phrase):
            return of["thing"], names.relation_name(of["attribute"])
        words = phrase.split()
        length = 2 if "_".join(words[-2:]).lower() in self._synonyms else 1
        return re.sub(r"['’]s$", "", " ".join(words[:-length])), names.relation_name(" ".join(words[-length:]))

    def _ways(self, thing: str, attribute: str) -> Iterator[Slot]:
        for relation in self._synonyms.get(attribute, [attribute]):
            noun = relation.replace("_", " ")
            if not thing:
                yield from ((self._speaker, relation), (noun, "is"), (self._own + noun, "is"))
                continue
            yield from ((name, relation) for name in self._names(thing))
            yield self._speaker, names.relation_name(f"{thing} {noun}")
            for name in dict.fromkeys([thing, singular(thing)]):
                yield from ((phrase, "is") for phrase in (f"{name} {noun}", f"{self._own}{name} {noun}"))
            yield f"{thing}'s {noun}", "is"
            joined = ("with", "at") if self._vocabulary.has("occasion", noun) else ("of", "for")
            for phrase in (f"{noun} {word} {the}{thing}" for word in joined for the in ("", "the ")):
                yield from ((phrase, "is"), (self._speaker, names.relation_name(phrase)))

    def _names(self, thing: str) -> Iterator[str]:
        """Other names of a thing: "Project Atlas" is "the Atlas project", and "our API" is "the API"."""
        thing = thing.removeprefix(self._own)
        if self._vocabulary.has("acquaintance", thing.lower()) or thing == self._speaker:
            return
        words = re.split(r"[ -]", thing) if not re.search(r"\d", thing) else thing.split()
        core = [word for word in words if not self._vocabulary.has("classifier", word.lower())] or words
        spellings = [thing, " ".join(words), "-".join(words), " ".join(core), thing + "s"]
        if core == words or "project" in thing.lower():
            spellings += [f"project {' '.join(core)}", f"{' '.join(core)} project"]
        spellings += [f"{thing} service"] if core == words else []
        yield from dict.fromkeys([*filter(str.strip, spellings), self._own + thing])
