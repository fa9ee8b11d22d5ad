"""The memories that a story is told to, and what each serves for a question."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from graphmem.lab.public.stories import Question, Story, Turn
from graphmem.lab.remote import Client
from graphmem.lab.systems import Unsupported, texts_in
from graphmem.memory import Memory
from graphmem.recall.embedding import Embedder, default_embedder
from graphmem.recall.prompts import Line, day, fitted, label
from graphmem.recall.results import Recall
from graphmem.values.errors import GraphmemError, GraphmemWarning, quoted

BASELINES = ("similarity", "similarity and recency", "linked notes")

_MAX_REMEMBERED = 200_000  # vectors
_RECENCY_WEIGHT = 0.15  # of the latest turn, beside a cosine. The first has none
_LINKS = 3  # from a note to the most similar earlier ones


class Shown(NamedTuple):
    place: int  # of the turn that it is from; -1 if that is not known
    text: str
    is_marked: bool = False  # as possibly outdated
    is_in_prompt: bool = True


class Served(NamedTuple):
    prompt: str
    texts: list[Shown]  # best first
    facts: list[Shown] | None = None  # None if it keeps no state, or does not say where that is from
    corrected: frozenset[int] = frozenset()  # the turns that it says no longer hold
    values: list[Any] | None = None  # its own answer. Empty where it abstains, and None if it never gives one


Ask = Callable[[Question], Served]


class Remembering:
    """An embedder that is asked once for each text, whichever system or story needs it."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder or default_embedder()
        self.name, self._vectors = self._embedder.name, dict[str, Any]()

    def embed(self, texts: Sequence[str]) -> Any:
        if len(self._vectors) > _MAX_REMEMBERED:
            self._vectors = {}
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._embedder.embed(new), strict=True))
        return np.array([self._vectors[text] for text in texts], np.float32)


def _told(story: Story) -> Iterator[tuple[int, Turn]]:
    return ((place, turn) for place, turn in enumerate(story.turns) if turn.text.strip())


class Ours:
    def __init__(self, mem: Memory, story: Story, extract: bool, k: int, budget: int) -> None:
        self._mem, self._k, self._budget = mem, k, budget
        self._places: dict[str, int] = {}
        with _quietly():
            if story.run:
                self._load(story.run)
            for place, turn in () if story.run else _told(story):
                self._places[self._tell(turn, extract)] = place
            mem.index()

    def _tell(self, turn: Turn, extract: bool) -> str:
        if turn.fact and extract:
            self._mem.define(turn.fact[1], cardinality="one")
            return self._mem.add(*turn.fact, valid_from=turn.at).id
        about: dict[str, Any] = {"speaker": turn.speaker, "observed_at": turn.at, "thread": turn.thread}
        return self._mem.observe(turn.text, **about, extract=extract).id

    def _load(self, run: dict[str, Any]) -> None:
        steps = self._mem.trajectory(self._mem.ingest([run]).trajectories[0]).steps
        self._places = {id: step.number for step in steps for id in (step.id, step.observation) if id}
        with self._mem._ledger.read() as snap:
            self._places.setdefault(next(snap.entries(ops=["observation"])).id, 0)

    def ask(self, question: Question, without: str | None = None) -> Served:
        self._mem._settings.without = frozenset(filter(None, [without]))
        with _quietly():
            found = self._mem.recall(question.text, k=self._k, valid_at=question.at)
            exact = None if without == "answer" else self._mem.answer(question.text, valid_at=question.at).values
        prompt = found.to_prompt(self._budget)
        texts = [self._shown(item.id, item.passage, item.stale, prompt) for item in found.evidence]
        corrected = {self._places.get(id, -1) for id in _corrected(found)}
        return Served(prompt, texts, list(self._facts(found, prompt)), frozenset(corrected), exact)

    def _shown(self, id: str, text: str, is_marked: bool, prompt: str) -> Shown:
        return Shown(self._places.get(id, -1), text, is_marked, f"source {label(id)}" in prompt)

    def _facts(self, found: Recall, prompt: str) -> Iterator[Shown]:
        doubted = {doubt.fact.id for doubt in found.doubts if doubt.fact}
        for fact in found.facts:
            is_marked = fact.id in doubted or (fact.valid_to is not None and not fact.is_event)
            yield self._shown(found._backing.sources[fact.id], str(fact), is_marked, prompt)


def _corrected(found: Recall) -> Iterable[str]:
    sources = found._backing.sources
    yield from (sources[each.fact.id] for each in found.corrections)
    yield from (sources[each.fact.id] for each in found.unknown)
    yield from (sources[doubt.fact.id] for doubt in found.doubts if doubt.fact)
    yield from (item.id for item in (*found.suppressed, *found.earlier, *found.evidence) if item.stale)


@contextmanager
def _quietly() -> Iterator[None]:
    """Hints and receipts are for a user. That the model is missing changes the result, so it is raised."""
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", GraphmemWarning)
        yield
    for said in map(str, (each.message for each in heard)):
        if "by words alone" in said or "not reranked" in said or "has no claims: " in said:
            raise GraphmemError(said)


class Baselines:
    """They keep each turn as it is. Linked notes stand in for systems such as A-Mem, without their language model."""

    def __init__(self, embedder: Embedder, story: Story, k: int, budget: int) -> None:
        self._embedder, self._turns, self._k, self._budget = embedder, story.turns, k, budget
        self._vectors = self._embed(list(map(_signed, story.turns)) or [""])[: len(story.turns)]
        order = sorted(range(len(story.turns)), key=lambda place: story.turns[place].at)
        self._lateness = np.argsort(order) / max(len(order) - 1, 1)

    def _embed(self, texts: list[str]) -> Any:
        vectors = np.asarray(self._embedder.embed(texts), np.float32)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def ask(self, question: Question, name: str) -> Served:
        scores = self._vectors @ self._embed([question.text])[0]
        scores = scores + _RECENCY_WEIGHT * self._lateness * (name == "similarity and recency")
        best = np.argsort(-scores, kind="stable")[: self._k].tolist()
        if name == "linked notes":
            linked = [other for place in best[: self._k // 2] for other in self._linked(place)]
            best = [*dict.fromkeys([*best[: self._k // 2], *sorted(linked, key=lambda place: -scores[place]), *best])]
        turns = ((place, self._turns[place]) for place in best[: self._k])
        return _served(
            [(place, f"{day(turn.at)}, {label(turn.speaker)}", turn.text) for place, turn in turns], self._budget
        )

    def _linked(self, place: int) -> list[int]:
        """The notes that it linked to when it came, and the later ones that are as near."""
        alike = self._vectors @ self._vectors[place]
        earlier = np.argsort(-alike[:place], kind="stable")[:_LINKS]
        later = place + 1 + np.flatnonzero(alike[place + 1 :] >= alike[earlier].min(initial=0.9))[:_LINKS]
        return [*earlier.tolist(), *later.tolist()]


def _signed(turn: Turn) -> str:
    """A question may name who said it."""
    return turn.text if turn.speaker in ("user", "assistant", "agent") else f"{turn.speaker}: {turn.text}"


def _served(found: list[tuple[int, str, str]], budget: int, first: Sequence[str] = ()) -> Served:
    """In the form and under the budget of graphmem's own prompt."""
    lines = [Line(f"{head}, source t{rank}", text, rank + 1) for rank, (_, head, text) in enumerate(found)]
    prompt = fitted({"Facts": [Line("fact", text) for text in first], "Evidence": lines}, budget)
    return Served(prompt, [Shown(p, text, False, f"source t{n}:" in prompt) for n, (p, _, text) in enumerate(found)])


class Theirs:
    """A system behind the black-box routes."""

    def __init__(self, client: Client, story: Story, k: int, budget: int) -> None:
        self._client, self._turns, self._k, self._budget = client, story.turns, k, budget
        self._places = {turn.text: place for place, turn in _told(story)}
        client.call("reset", {})
        for place, turn in _told(story):
            said = client.call(
                "observe", {"text": turn.text, "speaker": turn.speaker, "observed_at": turn.at.isoformat()}
            )
            if isinstance(said, dict) and said.get("id") is not None:
                self._places[str(said["id"])] = place

    def ask(self, question: Question) -> Served:
        query: dict[str, Any] = {"query": question.text, "speaker": "user"}
        try:
            said = self._client.call("query", query | ({"valid_at": question.at.isoformat()} if question.at else {}))
        except Unsupported:
            said = self._client.call("query", query)
        if not isinstance(said, dict) or not isinstance(said.get("evidence"), list):
            raise GraphmemError(f"{self._client.url}/query must give an object with `evidence`, not {quoted(said)}")
        items = [item if isinstance(item, dict) else {"text": item} for item in said["evidence"][: self._k]]
        facts = [fact for fact in said.get("facts") or () if isinstance(fact, dict)]
        stated = [" ".join(texts_in([fact.get(part) for part in ("subject", "relation", "object")])) for fact in facts]
        served = _served(list(map(self._found, items)), self._budget, stated)
        texts = [
            shown._replace(is_marked=item.get("stale") is True) for shown, item in zip(served.texts, items, strict=True)
        ]
        return served._replace(texts=texts, corrected=frozenset(shown.place for shown in texts if shown.is_marked))

    def _found(self, item: dict[str, Any]) -> tuple[int, str, str]:
        text = " ".join(texts_in(item))
        place = self._places.get(str(item.get("id")), self._places.get(text, -1))
        head = day(self._turns[place].at if place >= 0 else None)
        return place, f"{head}, OUTDATED" if item.get("stale") is True else head, text
