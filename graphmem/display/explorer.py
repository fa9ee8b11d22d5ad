"""What the explorer's page holds: the versions of the facts nearest to an entity, their evidence and their chains."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from graphmem.display import masking
from graphmem.display.canvas import COLOURS
from graphmem.display.pages import Page, page
from graphmem.facts import reading
from graphmem.ledger import claims, entities, facts
from graphmem.ledger.log import ALL_TIME, Entry, Moment, Snapshot, seq_of
from graphmem.ledger.transaction import Ledger
from graphmem.ledger.versions import Version
from graphmem.runs.secrets.fields import holds
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.trajectory import Trajectory, load
from graphmem.values import properties
from graphmem.values.names import Kind, as_text
from graphmem.values.rows import cell, shorten
from graphmem.values.times import OPEN, UNKNOWN

_MAX_VERSIONS = 30_000
_MAX_WHOLE_STORE = 2_000  # versions, up to which the page for one entity has all the others too
_MAX_EVIDENCE = 6  # pieces for one fact
_MAX_CHAIN_STEPS = 30  # steps of one chain, the last ones


def explorer(
    ledger: Ledger,
    snap: Snapshot,
    moment: Moment,
    is_timed: bool,
    start: int | None,
    path: str | os.PathLike[str] | None,
) -> Page:
    shown, has_more = _chosen(snap, moment, start)
    if start is None:
        busiest = Counter(version.subject for version in shown if facts.holds(version, moment))
        start = next((id for id, _ in (busiest or Counter(version.subject for version in shown)).most_common(1)), None)
    ends = {end for version in shown for end in (version.subject, version.object)}
    ends |= set() if start is None else {start}  # a window may have none of its facts
    known, masker = list(entities.several(snap, ends, moment.known)), Masker(snap.keys)
    labels = {entity.id: as_text(entity.name) for entity in known}
    roles = {version.object: version.relation for version in shown if holds(version.relation)}
    masker.learn([{roles.get(id, "name"): label} for id, label in labels.items()])
    sources = _Sources(ledger, snap, moment, masker)
    latest = {version.id: version for version in shown} | {v.id: v for v in shown if v.recorded_to == OPEN}
    numbers = {id: number for number, id in enumerate(latest)}
    evidence = list(map(sources.of, latest.values()))  # first, since a run may show that a name is a secret
    labels = {id: shorten(masker.mask(label, roles.get(id, "name")), 300) for id, label in labels.items()}
    known.sort(key=lambda entity: labels[entity.id])
    places, relation = {entity.id: place for place, entity in enumerate(known)}, cache(masker.hide)
    data = {
        "title": f"{Path(ledger.location).name}: {ledger.namespace}" if ledger.database.durable else ledger.namespace,
        "entities": [[labels[e.id], e.type if e.kind == Kind.THING else "value"] for e in known],
        "versions": [
            [places[v.subject], relation(v.relation), places[v.object], *_times(v), numbers[v.id], *_about(v, masker)]
            for v in shown
        ],
        "evidence": evidence,
        "chains": sources.chains,
        "has_more": has_more,
        "focus": places.get(start or 0, 0),
        "now": _time(moment.valid or 0),
        "is_timed": is_timed,
        "known": None if moment.known is None or moment.known == snap.head.recorded else _time(moment.known),
        "colours": COLOURS,
    }
    return Page(page("explorer", ledger.namespace, data, path))


def _about(version: Version, masker: Masker) -> tuple[str, bool]:
    return shorten(cell(masker.hide(properties.from_text(version.properties)))[1:-1], 300), bool(version.is_event)


def _times(version: Version) -> list[float | None]:
    return [*map(_time, (version.valid_from, version.valid_to, version.recorded_from, version.recorded_to))]


def _time(micros: int) -> float | None:
    """In milliseconds, as JavaScript counts. The fraction keeps writes of one millisecond apart."""
    return micros / 1000 if UNKNOWN < micros < OPEN else None


def _chosen(snap: Snapshot, moment: Moment, start: int | None) -> tuple[list[Version], bool]:
    """The versions for the page, and whether there are others. Of a large store, it has only one neighbourhood."""
    since, until = moment.window or ALL_TIME

    def seen(versions: Iterable[Version]) -> Iterator[Version]:
        return (v for v in reading.believed_by(versions, moment.known) if v.valid_from < until and v.valid_to > since)

    most = _MAX_VERSIONS if start is None else _MAX_WHOLE_STORE
    if len(first := list(islice(seen(facts.versions(snap)), most + 1))) <= most:
        return first, False
    found, reached = dict[Version, None](), set[int]()
    frontier = {Counter(version.subject for version in first).most_common(1)[0][0] if start is None else start}
    while frontier and len(found) < _MAX_VERSIONS:
        reached |= frontier
        found |= dict.fromkeys(new := list(islice(seen(facts.touching(snap, frontier)), 2 * _MAX_VERSIONS)))
        frontier = {end for version in new for end in (version.subject, version.object)} - reached
    found |= dict.fromkeys(first if start is None else ())
    return list(found)[:_MAX_VERSIONS], len(found) > _MAX_VERSIONS or not found.keys() >= set(first)


class _Sources:
    def __init__(self, ledger: Ledger, snap: Snapshot, moment: Moment, masker: Masker) -> None:
        self._snap, self._known = snap, Moment(None, moment.known)
        self.chains: dict[str, Any] = {}
        self._run = cache(lambda id: masking.masked(load(ledger, snap, snap.entry(seq_of(id)), self._known), masker))
        self._excerpt = cache(lambda text: shorten(masker.hide(text), 400))

    def of(self, fact: Version) -> dict[str, Any]:
        rows = [(seq, since, end) for seq, since, end in facts.supports(self._snap, fact) if self._known.knows(since)]
        items = []
        for claim, since, until in rows[: _MAX_EVIDENCE - 1] + rows[_MAX_EVIDENCE - 1 :][-1:]:
            source = claims.source_of(self._snap, self._snap.entry(claim))
            seen = claims.observation(self._snap, source)
            about = f"{seen.id} · {cell(seen.observed_at) or 'undated'} · {seen.speaker or seen.kind}"
            until = until if self._known.knows(until) else OPEN
            if "run" in source.body:
                self._run(source.body["run"])  # its other texts may say what is secret in this one
            items.append([about, self._excerpt(seen.text or ""), _time(since), _time(until), self._chain(source)])
        return {"items": items, "more": len(rows) - len(items)}

    def _chain(self, source: Entry) -> str | None:
        if "action" not in source.body:
            return None
        if source.id not in self.chains:
            run: Trajectory = self._run(source.body["run"])
            number = self._snap.entry(seq_of(source.body["action"])).body["number"]
            steps = [*run.why(number), run.step(number)]
            last = steps[-_MAX_CHAIN_STEPS:]
            listed = [[s.number, s.tool, shorten(s.input, 160), shorten(cell(s.links), 160)] for s in last]
            self.chains[source.id] = {"run": run.id, "steps": listed, "more": len(steps) - len(listed)}
        return source.id
