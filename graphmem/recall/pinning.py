"""What a pin means. A text brings its facts and revisions, and a value of a `one` relation passes its pin on."""

from collections.abc import Iterator

from graphmem.facts import taking_back
from graphmem.ledger import claims, facts, pins, texts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.projection import fact_edge
from graphmem.ledger.transaction import Transaction
from graphmem.values.errors import InputError, quoted
from graphmem.values.records import Fact


def mark(tx: Transaction, given: object, is_pinned: bool) -> Entry:
    if isinstance(given, Fact) and not is_pinned:
        held = (e for e in pins.pinned(tx, None) if e.op == "add" and _gives(tx, e, given))
        if marks := [pins.mark(tx, claim, False) for claim in held]:
            return marks[-1]
    target = taking_back.target(tx, given.claims[0] if isinstance(given, Fact) else given, "pin")
    if target.op not in ("add", "observation") or "run" in target.body:
        raise InputError(
            f"only a fact, or a text that is no part of a run, can be pinned; {quoted(target.public_id)} is neither"
        )
    revised = (seq for seq in pins.targets(tx, None) if target.seq in pins.with_revisions(tx, seq, None))
    marks = [] if is_pinned else [pins.mark(tx, tx.entry(seq), False) for seq in revised]
    return marks[-1] if marks else pins.mark(tx, target, is_pinned)


def held(snap: Snapshot, moment: Moment) -> Iterator[Named]:
    for entry in pins.pinned(snap, moment.known):
        for claim in texts.claims_of(snap, entry.seq) if entry.op == "observation" else [entry]:
            if claim.op == "add" and "status" not in claim.body:
                yield from _facts_of(snap, claim, moment)


def _facts_of(snap: Snapshot, claim: Entry, moment: Moment) -> list[Named]:
    (subject, object), relation = claims.ends_of(snap, claim.body, moment.known), claim.body["relation"]
    found = facts.select(snap, moment, subject, relation, None if snap.is_one(relation) else object, happened=True)
    return [f for f in found if not f.version.is_event or f.version.valid_from == claim.body.get("valid_from")]


def _gives(snap: Snapshot, claim: Entry, fact: Fact) -> bool:
    return fact.id in {fact_edge(each.version.id) for each in _facts_of(snap, claim, Moment(snap.now()))}
