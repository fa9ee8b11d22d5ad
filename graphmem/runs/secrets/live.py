"""Masks a run as it is recorded: what is about to be stored, and what that shows to have been a secret before."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphmem.ledger.log import TEXT_FIELDS, Entry
from graphmem.ledger.transaction import Transaction
from graphmem.runs.secrets import earlier
from graphmem.runs.secrets.masker import Masker, fields_of, is_sought

T = TypeVar("T")

_MAX_SOUGHT = 100  # secrets that are looked for one by one; for more, one pass over the run is quicker


class _Written:
    """What a recorder has stored, in one piece, so that it reads the log again only if a new secret may be there."""

    def __init__(self) -> None:
        self._text = bytearray()

    def add(self, value: object) -> None:
        self._text += str(value).encode(errors="replace")

    def may_hold(self, secrets: list[str]) -> bool:
        """However a secret is escaped, its longest stretch of letters and digits stays."""
        parts = [max(re.split("[^A-Za-z0-9]+", secret), key=len) for secret in secrets if is_sought(secret)]
        return len(parts) > _MAX_SOUGHT or any(part.encode() in self._text for part in parts)


class LiveMasking:
    """With no masker, secrets are kept. `on_rewrite` is called once stored entries have changed."""

    def __init__(self, masker: Masker | None, on_rewrite: Callable[[Transaction, Masker], None]) -> None:
        self.masker, self._on_rewrite = masker, on_rewrite
        self._written = _Written()
        self._late: list[str] = []  # secrets that the stored entries have yet to be cleared of
        self._own: set[int] | None = None  # the entries that it may rewrite, if not all
        self._warning: str | None = None  # of what it has hidden instead

    def hide(self, tx: Transaction, run: Entry, value: T) -> T:
        if self.masker is None:
            return value
        self._learn(tx, run, self.masker, value)
        self._written.add(masked := self.masker.mask(value))
        return masked

    def hide_in_events(self, tx: Transaction, run: Entry, events: Sequence[object]) -> None:
        if self.masker:
            self._learn(tx, run, self.masker, [*map(fields_of, events)])
            self.masker.mask_fields(events)
            self._written.add([text for each in events for text in vars(each).values() if type(text) is str])

    def recalled(self, body: dict[str, Any]) -> dict[str, Any]:
        """An older run has its secrets as they were, and new steps link to it by placeholders."""
        if self.masker is None:
            return body
        self._written.add(texts := {name: body[name] for name in TEXT_FIELDS if name in body})
        return {**body, **self.masker.uncounted(texts)}

    def confine(self, own: range) -> None:
        if self._own is None:
            self._own = set(own)

    def note_stored(self, seqs: range) -> None:
        self._late = []
        if self._own is not None:
            self._own.update(seqs)

    def note_finished(self) -> None:
        if self._own:
            self._own.clear()

    def take_warning(self) -> str | None:
        warning, self._warning = self._warning, None
        return warning

    def _learn(self, tx: Transaction, run: Entry, masker: Masker, value: object) -> None:
        """Take in the secrets of what is about to be stored, and mask them in what was stored before."""
        self._late += masker.learn(value)
        if self._written.may_hold(self._late) and (found := earlier.with_secrets(tx, run, masker, self._late)):
            others = {entry.seq: entry for entry in found if self._own is not None and entry.seq not in self._own}
            earlier.rewrite(tx, [entry for entry in found if entry.seq not in others])
            self._warning = earlier.hide(tx, [*others.values()]) or self._warning
            self._on_rewrite(tx, masker)
