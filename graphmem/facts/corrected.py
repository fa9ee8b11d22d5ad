"""Events that a later text corrected. An event cannot end, so it is retracted for as long as its correction stands."""

from graphmem.ledger import bodies, claims, texts
from graphmem.ledger.log import Entry, seq_of
from graphmem.ledger.transaction import Transaction


def replace(tx: Transaction, wrong: Entry, observation: str) -> None:
    """This follows the correcting claim in the log, which is how `pairs` finds the one from the other."""
    retraction = claims.retraction(tx, wrong.seq)
    if not retraction or "observation" in retraction.body:
        tx.append("retract", bodies.Retract(target=wrong.id, by="extraction", observation=observation))


def pairs(tx: Transaction, entry: Entry) -> list[tuple[Entry, Entry]]:
    """The corrections that stand among a text's claims, or that a claim is, each with what it corrected."""
    if entry.op != "observation" and "observation" not in entry.body:
        return []
    tx.flush()
    found: list[tuple[Entry, Entry]] = []
    for claim in texts.claims_of(tx, entry.seq) if entry.op == "observation" else [entry]:
        if claim.seq < tx.head.seq and not claims.retraction(tx, claim.seq):
            after = tx.entry(claim.seq + 1)
            if after.op == "retract" and after.body.get("observation") == claim.body["observation"]:
                found.append((claim, tx.entry(seq_of(after.body["target"]))))
    return found


def undo(tx: Transaction, entry: Entry) -> None:
    """Before a text or a claim is retracted: what it corrected stands again."""
    for _, wrong in pairs(tx, entry):
        retraction = claims.retraction(tx, wrong.seq)
        if retraction and "observation" in retraction.body:
            if not claims.retraction(tx, seq_of(wrong.body["observation"])):
                tx.append("reinstate", bodies.Target(target=wrong.id))


def redo(tx: Transaction, entry: Entry) -> None:
    """After it is restored."""
    for right, wrong in pairs(tx, entry):
        replace(tx, wrong, right.body["observation"])
