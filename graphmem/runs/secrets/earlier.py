"""Masks what a run has stored already, when a later step shows that it held a secret.

A user may give a password with no word around it, and only the call that takes it says what it is. The entries are
then rewritten as an erasure rewrites them, so that copies and other hosts follow. Any word can be passed as a password,
so a writer that may not erase rewrites only its own entries. Others are forgotten, which can be undone.
"""

from typing import Any

from graphmem.ledger import bodies, claims
from graphmem.ledger.fold import family
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.runs.secrets.masker import Masker

_STRUCTURE = {"id", "run", "action", "previous", "observation", "about", "links", "unsourced"}
_OF_THE_RUN = ("run", "outcome")


def with_secrets(tx: Transaction, run: Entry, masker: Masker, secrets: list[str]) -> list[Entry]:
    """Those of the run's entries, its facts and the lessons that have any of these secrets, as they are once masked."""
    tx.flush()
    only = masker.only(secrets)
    entries = [*family(tx, tx.entry(run.seq)), *tx.entries(after=run.seq, ops=("lesson",))]
    return [entry._replace(body=body) for entry in entries if (body := _masked(only, entry.body)) != entry.body]


def hide(tx: Transaction, entries: list[Entry]) -> str | None:
    """Forget them, in place of rewriting them, and say so. A run's task goes with its first message."""
    forgotten, shown = [], []
    for entry in sorted(entries, key=lambda entry: (entry.op in _OF_THE_RUN, entry.seq)):
        tx.flush()
        if claims.hidden_part(tx, entry.seq):
            continue
        if entry.op in _OF_THE_RUN:  # to forget it would hide all its steps
            shown.append(entry.id)
        else:
            forgotten.append(tx.append("forget", bodies.Target(target=entry.id)).body["target"])
    if not (forgotten or shown):
        return None
    told = "a secret is also in what was stored earlier, which this server may not rewrite"
    told += f". Forgotten, until the store's owner erases or restores them: {', '.join(forgotten)}" if forgotten else ""
    return told + (". It still shows in the run's task, domain or outcome" if shown else "")


def rewrite(tx: Transaction, rewritten: list[Entry]) -> None:
    if not rewritten:
        return
    tx.rewrite(rewritten)
    tx.append("erase", bodies.Erase(rewrote=sorted(entry.seq for entry in rewritten)))
    if any(entry.op not in ("run", "action", "observation") for entry in rewritten):  # no table has the texts of these
        tx.refold()
    tx.needs_scrubbing = True


def _masked(masker: Masker, body: dict[str, Any]) -> dict[str, Any]:
    new = {name: value if name in _STRUCTURE else masker.mask(value, name) for name, value in body.items()}
    mask = masker.mask if new.get("input") == body.get("input") else masker.mask_excerpt
    if "links" in body:
        new["links"] = [[source, rule, via if rule == "belief" else mask(via)] for source, rule, via in body["links"]]
    if "unsourced" in body:
        new["unsourced"] = [*map(mask, body["unsourced"])]
    return new
