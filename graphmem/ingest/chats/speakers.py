"""One name for each account of a service: namesakes are told apart, and a change of name changes nothing."""

from collections.abc import Callable
from functools import cached_property

from graphmem.ledger import texts
from graphmem.ledger.transaction import Transaction
from graphmem.values import names


class Speaker(str):
    """A name that knows its account."""

    account: str


class Speakers:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx

    def name(self, service: str, id: str | None, name: str | None, warn: Callable[[str], None]) -> str:
        """The first account to have a name keeps it. Another one of that service has its id added."""
        if id is None:
            return name or "unknown"
        account = f"{service}:{self._tx.keys.account(service, id):x}"
        if account not in self._names:
            if not name or not name.strip():
                return id
            if (service, names.fold(name)) in self._taken:
                warn(f"several accounts have the name {name}, so one is stored as {name} ({id})")
                name = f"{name} ({id})"
            self._taken.add((service, names.fold(name)))
            self._names[account] = name
        speaker = Speaker(self._names[account])
        speaker.account = account
        return speaker

    @cached_property
    def _names(self) -> dict[str, str]:
        self._tx.spill_log()
        return texts.speakers_by_account(self._tx)

    @cached_property
    def _taken(self) -> set[tuple[str, str]]:
        return {(account.partition(":")[0], names.fold(name)) for account, name in self._names.items()}
