"""docs/time.md by brute force: each rule as it is worded, asked of each whole year. Shares no code with graphmem."""

from dataclasses import dataclass

YEARS = range(1999, 2016)  # the first stands for "since who knows when", the last for "ever after"
NEVER = 9999


@dataclass
class Said:
    arrival: int
    subject: str
    relation: str
    object: str | None
    start: int | None
    valid_to: int | None
    observed: int
    is_end: bool = False
    hidden: bool = False
    party: str | None = None  # its one property
    lacking: int | None = None  # for a snapshot's row, the year of the first later snapshot without it
    also: bool = False

    @property
    def order(self):
        """Snapshots' rows never tie, so theirs does not matter."""
        return self.arrival if isinstance(self.arrival, int) else 0

    @property
    def begin(self):
        return YEARS[0] if self.start is None else self.start


def in_order(claims):
    return sorted(claims, key=lambda c: (c.begin, -c.valid_to if c.start is None else 0, c.observed, c.order))


def stops(claims, definitions, subject, relation, added=False):
    """Each claim of the slot, in order, with the year in which it stops. Rule 11's are `added`, and go apart."""
    one, parents = definitions.get(relation, (False, ()))
    slot = in_order(c for c in claims if (c.subject, c.relation) == (subject, relation))
    slot = [c for c in slot if c.is_end or added == (one and c.also)]
    one, parents = (False, ()) if added else (one, parents)
    adds = [c for c in slot if not c.is_end]

    def restated(claim):
        if claim.start is None:
            return claim.valid_to
        given = [c.valid_to for c in adds if (c.object, c.start) == (claim.object, claim.start) and c.valid_to]
        return given[-1] if given else None

    found = []
    for claim in adds:
        limits = [restated(claim) or NEVER, claim.lacking or NEVER]
        for later in slot[slot.index(claim) + 1 :]:
            if later.is_end and later.object == claim.object:
                limits.append(later.start)
            if one and not later.is_end and later.valid_to is None and later.object != claim.object:
                limits.append(later.start)
        limits += [end.start for end in slot if end.is_end and end.object is None and claim.begin < end.start]
        if restated(claim) is None:
            earlier = [restated(c) for c in adds if c.object == claim.object and c.begin < claim.begin]
            limits += [year for year in earlier if year and year > claim.begin]
            for parent in parents:
                standing = stops(claims, definitions, subject, parent)
                values = stretches({(c.object, y) for c, stop in standing for y in YEARS if c.begin <= y < stop})
                held = [to for _, since, to in values if since <= claim.begin < to]
                coming = sorted((since, to) for _, since, to in values if since > claim.begin)
                limits += held or [to for _, to in coming[:1]]
        found.append((claim, min(limits)))
    return found


def stretches(held):
    """Runs of consecutive years, from a set of (object, year)."""
    found = []
    for object, year in held:
        if (object, year - 1) not in held:
            to = next(y for y in range(year, YEARS[-1] + 2) if (object, y) not in held)
            found.append((object, year, NEVER if to > YEARS[-1] else to))
    return found


def snapshot_claims(source, tables):
    """Rule 10. `tables` has the rows of each year's snapshot, each a relation, an object and a party."""
    years = sorted(tables)
    for before, year in zip([None, *years], years, strict=False):
        for row in tables[year] - tables.get(before, set()):
            lacking = next((later for later in years if later > year and row not in tables[later]), None)
            yield Said((source, year, row[0]), "ann", *row[:2], year, None, year, party=row[2], lacking=lacking)


def facts(claims, definitions):
    """A list of (subject, relation, object, from, to, evidence, party). Open ends are None."""
    found = []
    for subject, relation in {(c.subject, c.relation) for c in claims}:
        if definitions.get(relation, (False,))[0] == "events":
            events = (c for c in claims if (c.subject, c.relation) == (subject, relation) and not c.hidden)
            found += [
                (subject, relation, c.object, c.start, c.valid_to, frozenset([c.arrival]), c.party) for c in events
            ]
            continue
        one, held = definitions.get(relation, (False,))[0], set()
        standing = stops(claims, definitions, subject, relation) + stops(claims, definitions, subject, relation, True)
        for year in YEARS:
            speaking = in_order(c for c, stop in standing if c.begin <= year < stop)
            rivals = [c for c in speaking if one and not c.also]
            for object in {c.object for c in speaking if c not in rivals[:-1]}:
                parties = [None, *(c.party for c in speaking if c.object == object and c.party)]
                held.add(((object, parties[-1]), year))
        for (object, party), since, to in stretches(held):
            evidence = [c for c, stop in standing if c.object == object and max(since, c.begin) < min(to, stop)]
            if visible := frozenset(c.arrival for c in evidence if not c.hidden):
                party = party if any(c.party == party and not c.hidden for c in evidence) else None
                interval = None if since == YEARS[0] else since, None if to == NEVER else to
                found.append((subject, relation, object, *interval, visible, party))
    return found
