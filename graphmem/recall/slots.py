"""The facts that bear on a question, the slots that are now unknown, and the values that it wrongly assumes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from heapq import nlargest

from graphmem.identity import resolve
from graphmem.ledger import entities, facts, slots, texts
from graphmem.ledger.entities import Known
from graphmem.ledger.facts import Named
from graphmem.ledger.log import ALL_TIME, Moment, Snapshot
from graphmem.recall.index import Index
from graphmem.recall.question import Question
from graphmem.recall.topics import Topics, by_words, is_of_any_topic
from graphmem.recall.vectors import Scores
from graphmem.values import names, properties
from graphmem.values.lexical import UNSPACED, stem, stems_of, strict_stem, with_signs_spelled, words_of
from graphmem.values.names import Kind

_MAX_NAME_WORDS = 5  # in the longest name that is looked for
_MAX_EMBEDDED_FACTS = 60  # facts of one subject
_MAX_SORTED_FACTS = 400  # of one slot, by topic
_MIN_COSINE = 0.36  # the cosine from which a fact bears on a question that shares no word with it
NAMED, ASKED, IMPLIED = 1.0, 0.8, 0.5  # the question names its object, asks for its relation, or touches on it
_ONLY_NAMED, _DESCRIBED = 0.7, 0.05  # an event's object but not its relation; and more for a value of its properties


@dataclass(slots=True)
class Bearing:
    facts: dict[Named, float] = field(default_factory=dict)  # with how directly each is asked for
    stopped: list[Named] = field(default_factory=list)  # the history of slots that are asked for, and empty
    outdated: list[tuple[Named, list[Named]]] = field(default_factory=list)  # each with what holds in its place
    slots: list[tuple[int, str]] = field(default_factory=list)  # those of states that are asked for
    has_more: bool = False  # events or history, than `facts` has

    def keep(self, passes: Callable[[Named], bool]) -> None:
        self.facts = {fact: weight for fact, weight in self.facts.items() if passes(fact)}
        self.stopped = list(filter(passes, self.stopped))
        self.outdated = [(old, now) for old, now in self.outdated if passes(old)]


class Slots:
    def __init__(
        self, index: Index, snap: Snapshot, question: Question, moment: Moment, vector: Scores | None, most: int
    ) -> None:
        self._most = most  # facts of one relation
        self._index, self._snap, self._question, self._moment, self._vector = index, snap, question, moment, vector
        self._named, self._topics = self._mentions(), Topics(index, question, vector)
        self._found = Bearing()

    def bearing(self) -> Bearing:
        question, snap = self._question, self._snap
        subjects = {id: name for id, name in self._named.items() if texts.relations_of(snap, id)}
        # With a name and nothing else, as in "Tell me about Alice", everything bears.
        rest = question.stems - {
            stem(word) for name in self._named.values() for word in words_of(with_signs_spelled(name))
        }
        is_open = rest <= stems_of(question.vocabulary.words["asks_anything"] | question.vocabulary.words["chronicle"])
        speakers = resolve.to_read(snap, question.speaker, "subject", self._moment.known)
        owns = "my" in question.words and not any(name.startswith("my ") for name in subjects.values())
        is_theirs = question.says("asks_advice") or (question.says("asks_history") and not self._named)
        if not question.says("asks_fact") and any(texts.relations_of(snap, id) for id in speakers):
            is_theirs = is_theirs or bool(self._topics.asked)
        if owns or question.says("asks_self") or (is_theirs and not subjects):
            subjects |= dict.fromkeys(speakers, question.speaker)
        for subject in subjects:
            self._of_subject(subject, is_open)
        for fact in [fact for fact in self._found.facts if self._leads_on(fact)][:5]:
            if fact.version.object not in subjects and self._of_subject(fact.version.object, False):
                self._drop_others(fact)
                self._order_hops(fact)
        if not self._found.facts or question.says("asks_who"):
            for object in self._named:
                states, happened = dict[Named, float](), list[Named]()
                for relation in slots.relations_to(snap, object, self._moment.known):
                    if not (is_open or self._asked(relation)):
                        continue
                    if snap.is_events(relation):
                        happened += facts.select(snap, self._moment, None, relation, object, happened=True)
                    else:
                        states |= dict.fromkeys(self._latest(None, relation, object), ASKED)
                events = self._best_events(happened, ASKED)
                self._found.facts |= {
                    f: weight for f, weight in (states | events).items() if f not in self._found.facts
                }
        return self._found

    def _leads_on(self, fact: Named) -> bool:
        """Whether the question goes on to this fact's object, as in "Where does Alice's manager live?"."""
        topic = self._question.vocabulary.topics.get(fact.version.relation)
        nouns = [*(topic.nouns if topic else ()), fact.version.relation]
        return any(self._question.has(f"{owner} {noun}") for noun in nouns for owner in ("my", "s", "our"))

    def _drop_others(self, link: Named) -> None:
        """Then the speaker's own residence is beside the point, unless the speaker comes up too."""
        if not self._question.says("asks_self"):
            asked = {fact.version.relation for fact in self._found.facts if fact.version.subject == link.version.object}
            for fact in list(self._found.facts):
                if fact.version.subject == link.version.subject and fact.version.relation in asked and fact != link:
                    del self._found.facts[fact]

    def _order_hops(self, link: Named) -> None:
        """The second fact answers "Where does my manager live?", and the first "Who is my manager?"."""
        found, relation = self._found.facts, link.version.relation
        topic = self._question.vocabulary.topics.get(relation)
        is_twice = any(self._question.has(f"{noun} s {noun}") for noun in (topic.nouns if topic else [relation]))
        for fact in [fact for fact in found if fact.version.subject == link.version.object and found[fact] >= ASKED]:
            lesser = link if is_twice or fact.version.relation != relation else fact
            found[lesser] = min(found.get(lesser, IMPLIED), IMPLIED)

    def _of_subject(self, subject: int, is_open: bool) -> bool:
        snap, found, before = self._snap, self._found, len(self._found.facts)
        others: list[Named] = []
        for relation in texts.relations_of(snap, subject):
            weight = self._asked(relation) or (IMPLIED if is_open or self._topics.bears_on(relation) else 0)
            if snap.is_events(relation):
                found.facts |= self._events_of(subject, relation, weight)
                continue
            named = [fact for id in self._named for fact in facts.select(snap, self._times, subject, relation, id)]
            told = dict.fromkeys([*named, *self._latest(subject, relation, None, is_asked=weight > 0)])
            for old in self._outdated(subject, relation, list(told)):
                found.outdated.append((old, list(told) if snap.is_one(relation) else []))
                weight = max(weight, ASKED if snap.is_one(relation) else 0)
            for fact, own in zip(told, self._by_topic(list(told), relation, weight), strict=True):
                if score := NAMED if self._names(fact) else own:
                    found.facts[fact] = score
                else:
                    others.append(fact)
            if weight:
                found.slots.append((subject, relation))
                found.stopped += (
                    [] if slots.holds_any(snap, self._moment, subject, relation) else self._begun(subject, relation)
                )
        if self._vector is not None and 0 < len(others) <= _MAX_EMBEDDED_FACTS:
            said = [f"{fact.version.relation.replace('_', ' ')} {fact.object}"[:200] for fact in others]
            for fact, vector in zip(others, self._index.embed(said) or (), strict=False):
                if (cosine := float(vector @ self._vector)) >= _MIN_COSINE:
                    found.facts[fact] = min(cosine, IMPLIED)
        return len(found.facts) > before

    def _by_topic(self, told: list[Named], relation: str, weight: float) -> list[float]:
        """How each fact of a slot bears. Of tastes and belongings, only those on the question's topic do."""
        if not is_of_any_topic(relation) or not self._topics.asked or (weight >= ASKED and self._snap.is_one(relation)):
            return [weight] * len(told)
        noun = relation.partition("_")[2].replace("_", " ")
        found = self._topics.of([noun if by_words(noun) else f"{noun} {fact.object}".strip()[:200] for fact in told])
        return [weight if own is None else max(weight, IMPLIED) if own & self._topics.asked else 0 for own in found]

    def _events_of(self, subject: int, relation: str, weight: float) -> dict[Named, float]:
        """Events are never outdated or unknown. Of a relation that is not asked for, only those with a named object."""
        weight = weight or self._nearness(relation)
        objects: list[int | None] = [None] if weight else [id for id in self._named if id != subject]
        found = (facts.select(self._snap, self._moment, subject, relation, id, happened=True) for id in objects)
        return self._best_events([event for events in found for event in events], weight)

    def _nearness(self, relation: str) -> float:
        """By meaning, or by another form of its verb, as "pay" is of "paid"."""
        vocabulary = self._question.vocabulary

        def lemmas(words: list[str]) -> set[str]:
            found = {lemma for word in words for lemma in vocabulary.forms.get(word, {}).values()}
            return found - vocabulary.words["stop"]

        if lemmas(words_of(relation)) & lemmas(self._question.words):
            return ASKED
        if self._vector is None:
            return 0
        vectors = self._index.embed([relation.replace("_", " ")])
        cosine = max((float(vector @ self._vector) for vector in vectors or ()), default=0)
        return min(cosine, IMPLIED) if cosine >= _MIN_COSINE else 0

    def _best_events(self, events: list[Named], weight: float) -> dict[Named, float]:
        """Of those at the time asked for: first the ones whose object or properties are named, and then the latest."""
        words = set(self._question.words) - self._question.vocabulary.words["stop"]
        words -= {word for name in self._named.values() for word in words_of(name)} - {w for w in words if w.isdigit()}

        @cache
        def is_described(text: str) -> bool:
            values = (value for value in properties.from_text(text).values() if isinstance(value, str | int))
            return any(not words.isdisjoint(words_of(str(value)[:200])) for value in values)

        def score(event: Named) -> float:
            named = (NAMED if weight else _ONLY_NAMED) if self._names(event) else weight
            return named + (_DESCRIBED if is_described(event.version.properties) else 0)

        since, until = self._question.window
        timely = [event for event in events if since < event.version.valid_to and event.version.valid_from < until]
        sign = -1 if self._question.asks_first else 1
        best = nlargest(self._most, timely, key=lambda event: (score(event), sign * event.version.valid_from))
        self._found.has_more |= len(timely) > len(best)
        return {event: score(event) for event in best}

    def _begun(self, subject: int, relation: str, object: int | None = None) -> list[Named]:
        """The facts of a slot that hold, or have held."""
        history = facts.select(self._snap, Moment(None, self._moment.known), subject, relation, object)
        return [fact for fact in history if self._moment.valid is None or fact.version.valid_from <= self._moment.valid]

    @cached_property
    def _times(self) -> Moment:
        """When the states that it asks for hold: now; or for history, at the time that it names, or ever."""
        moment, question = self._moment, self._question
        if not question.wants_history:
            return moment
        since, until = ALL_TIME if "before" in question.words else question.window
        if since >= moment.period[1]:  # "Write my CV for next week"
            since, until = ALL_TIME
        return moment._replace(window=(max(since, moment.earliest), min(until, moment.period[1])))

    def _latest(self, subject: int | None, relation: str, object: int | None, is_asked: bool = True) -> list[Named]:
        is_sorted = subject is not None and is_of_any_topic(relation) and self._topics.asked
        most = max(self._most, _MAX_SORTED_FACTS if is_sorted else _MAX_EMBEDDED_FACTS)
        found = slots.latest(self._snap, self._times, most + 1, subject, relation, object)
        self._found.has_more |= is_asked and self._question.wants_history and len(found) > most
        return found

    def _asked(self, relation: str) -> float:
        question = self._question
        parts = {strict_stem(word) for word in words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", relation))}
        parts = parts - question.vocabulary.words["stop"] - stems_of(["favorite", "local"])
        topic = question.vocabulary.topics.get(relation)
        if relation == "is" or (parts and parts <= self._stems) or (topic and any(map(question.has, topic.nouns))):
            return ASKED
        return IMPLIED if parts & self._stems or (topic and any(map(question.has, topic.asks))) else 0

    @cached_property
    def _stems(self) -> set[str]:
        words, vocabulary = self._question.words, self._question.vocabulary
        synonyms = [vocabulary.same.get(word, word) for word in words]
        return set(map(strict_stem, {*synonyms, *(set(words) - vocabulary.words["stop"])}))

    def _names(self, fact: Named) -> bool:
        return fact.version.object in self._named

    def _outdated(self, subject: int, relation: str, held: list[Named]) -> Iterator[Named]:
        question = self._question
        if question.wants_history or (self._snap.is_one(relation) and any(map(self._names, held))):
            return
        for object, name in self._named.items():
            lead = question.joined.partition(" ".join(words_of(name)))[0].split()[-4:]
            if any(fact.version.object == object for fact in held):
                continue
            if not question.vocabulary.pattern("elsewhere").search(" ".join(lead)):
                past = self._begun(subject, relation, object)
                yield from sorted(past, key=lambda fact: fact.version.valid_to)[-1:]

    def _mentions(self) -> dict[int, str]:
        """The entities that the question names, each with the words that name it."""
        snap, question, known = self._snap, self._question, self._moment.known
        said = dict(self._candidates())
        ids = {names.name_id(name): words for name, words in said.items()}
        ids |= {names.entity_id({"value": name}): words for name, words in said.items()}
        ids |= {names.entity_id(int(name)): words for name, words in said.items() if re.fullmatch("[0-9]{1,18}", name)}
        found: list[tuple[Known, str]] = [(entity, ids[entity.id]) for entity in entities.several(snap, ids, known)]
        if snap.head.has_namesakes:
            for base in entities.bases(snap, ids):
                found += [(entity, ids[base]) for entity in entities.namesakes(snap, base, known)]
        # "New York" is meant, and not "York".
        spoken = {words for _, words in found}
        inner = {words for words in spoken for other in spoken - {words} if f" {words} " in f" {other} "}
        found = [(entity, words) for entity, words in found if words not in inner]
        used = {word for _, words in found for word in words_of(words)} | question.vocabulary.words["stop"]
        for word in (word for word in dict.fromkeys(question.words[:40]) if word not in used):
            if not any(question.vocabulary.has(kind, word) for kind in ("ordinary", "quality", "current", "attribute")):
                found += [(entity, word) for entity in entities.several(snap, self._index.named(word), known)]
        named = {entities.canonical(snap, e.id, known): words for e, words in found if e.kind != Kind.OPAQUE}
        return {id: words for id, words in named.items() if words.lower() != "user" or "the user" in question.joined}

    def _candidates(self) -> Iterator[tuple[str, str]]:
        vocabulary, text = self._question.vocabulary, self._question.text[:1500].replace("’", "'")
        pieces = [piece.strip("?!,;:()[]{}\"“”`'").rstrip(".") for piece in text.split()]
        pieces, stop = [piece for piece in pieces if piece], vocabulary.words["stop"]
        for start, first in enumerate(pieces):
            for run in re.findall(f"(?:{UNSPACED.pattern})+", first):
                parts = (run[at : at + length] for at in range(len(run)) for length in range(2, 7))
                yield from ((part, part) for part in parts)
            for end in range(start + 1, min(start + _MAX_NAME_WORDS, len(pieces)) + 1):
                words = " ".join(pieces[start:end]).removesuffix("'s")
                if not words or (pieces[end - 1].lower() in stop and not pieces[end - 1].isupper()) or words == "I":
                    continue
                usual = " ".join(vocabulary.same.get(word, word) for word in words.split())
                if first.lower() in ("my", "our") and end > start + 1:
                    yield f"{self._question.speaker}'s {usual.partition(' ')[2]}", f"my {words.partition(' ')[2]}"
                else:
                    yield from ((name, words) for name in {words, usual, words + "s", words.removesuffix("s") or words})
