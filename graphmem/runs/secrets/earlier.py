"""Masks what a run has stored already, when a later step shows that it held a secret.

A user may give a password with no word around it, and only the call that takes it says what it is. The entries are
then rewritten as an erasure rewrites them, so that copies and other hosts follow.
"""

import re
from typing import Any

from graphmem.ledger import bodies
from graphmem.ledger.fold import family
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.runs.secrets.masker import Masker, is_sought

_STRUCTURE = {"id", "run", "action", "previous", "observation", "about", "links", "unsourced"}
_MAX_SOUGHT = 100  # secrets that are looked for one by one; for more, one pass over the run is quicker


class Written:
    """What a recorder has stored, in one piece, so that it reads the log again only if a new secret may be there."""

    def __init__(self) -> None:
        self._text = bytearray()

    def add(self, value: object) -> None:
        self._text += str(value).encode(errors="replace")

    def may_hold(self, secrets: list[str]) -> bool:
        """However a secret is escaped, its longest stretch of letters and digits stays."""
        parts = [max(re.split("[^A-Za-z0-9]+", secret), key=len) for secret in secrets if is_sought(secret)]
        return len(parts) > _MAX_SOUGHT or any(part.encode() in self._text for part in parts)


def mask_stored(tx: Transaction, run: Entry, masker: Masker, secrets: list[str]) -> bool:
    """Replace these secrets in the run, its facts and the lessons. Gives whether anything had one."""
    tx.flush()
    only, rewritten = masker.only(secrets), []
    for entry in [*family(tx, tx.entry(run.seq)), *tx.entries(after=run.seq, ops=("lesson",))]:
        if (body := _masked(only, entry.body)) != entry.body:
            rewritten.append(entry._replace(body=body))
    if not rewritten:
        return False
    for entry in rewritten:
        tx.rewrite(entry)
    tx.append("erase", bodies.Erase(rewrote=sorted(entry.seq for entry in rewritten)))
    if any(entry.op not in ("run", "action", "observation") for entry in rewritten):  # no table has the texts of these
        tx.refold()
    tx.needs_scrubbing = True
    return True


def _masked(masker: Masker, body: dict[str, Any]) -> dict[str, Any]:
    new = {name: value if name in _STRUCTURE else masker.mask(value, name) for name, value in body.items()}
    mask = masker.mask if new.get("input") == body.get("input") else masker.mask_excerpt
    if "links" in body:
        new["links"] = [[source, rule, via if rule == "belief" else mask(via)] for source, rule, via in body["links"]]
    if "unsourced" in body:
        new["unsourced"] = [*map(mask, body["unsourced"])]
    return new
