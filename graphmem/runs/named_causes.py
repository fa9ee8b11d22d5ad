"""The links that an agent names itself, as `causes` and `used`."""

from collections.abc import Iterable
from typing import Any

from graphmem.facts.reading import version_of
from graphmem.ledger import claims, facts
from graphmem.ledger.log import CLAIMS, Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted
from graphmem.values.records import Fact
from graphmem.values.steps import Step


def named_causes(
    tx: Transaction, run: str, results: dict[int, Entry], causes: Any, used: Any
) -> list[tuple[str, str, str]]:
    """Each as an entry's id, a rule and its evidence. `results` are those of the run's steps, by number."""
    named = [_cause(tx, run, results, cause) for cause in _as_iterable(causes)]
    return named + [_belief(tx, each) for each in _as_iterable(used)]


def _cause(tx: Transaction, run: str, results: dict[int, Entry], cause: object) -> tuple[str, str, str]:
    if type(cause) is int or (isinstance(cause, Step) and cause.trajectory == run):
        result = results.get(cause.number if isinstance(cause, Step) else int(cause))
    else:
        id = cause.observation if isinstance(cause, Step) else getattr(cause, "id", cause)
        result = tx.find(limits.checked(id, "a cause")) if id else None
    if not result or (result.op != "observation" and result.op not in CLAIMS):
        raise InputError(f"{quoted(cause)} cannot be a cause; give an earlier step with a result, or an observation")
    return claims.source_of(tx, result).id, "explicit", "named by the agent"


def _as_iterable(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _belief(tx: Transaction, used: object) -> tuple[str, str, str]:
    """A fact is remembered by its latest claim, since its own id would tell its content after erasure."""
    if isinstance(used, Fact):
        # It may have been withdrawn since it was read, which is just what the audit is for.
        stating = facts.evidence(tx, version_of(used), tx.head.recorded)
        used = tx.entry(stating[-1]).id if stating else next(reversed(used.claims), used)
    claim = tx.find(limits.checked(getattr(used, "id", used), "a used fact"))
    if claim.op != "add":
        raise InputError(f"used takes facts and claims, and {claim.id} is neither")
    return claims.source_of(tx, claim).id, "belief", claim.id
