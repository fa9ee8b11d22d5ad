"""tau2-bench's results: a run for each simulation. The tasks beside them hold the answers, and are not read."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.transcript import messages_in, transcribe
from graphmem.runs.model import Run, objects, records

RANK = 35
NAME = "tau2-bench"


def _simulations(document: Any) -> list[dict[str, Any]]:
    if not isinstance(document, dict):
        return []
    found = [document] if "reward_info" in document else objects(document.get("simulations"))
    return [simulation for simulation in found if isinstance(simulation.get("messages"), list)]


def matches(document: Any) -> bool:
    return bool(_simulations(document))


def read(document: dict[str, Any], accounts: Accounts) -> Iterator[Run]:
    accounts.read(document.get("tasks"))
    domain = Fields.of(document).inner("info").inner("environmentinfo").get("domainname")
    for simulation in _simulations(document):
        run = transcribe(NAME, messages_in(records(simulation, "messages"), accounts), accounts)
        reward = Fields.of(simulation).inner("rewardinfo").get("reward")
        yield run.describe({"domain": domain, "reward": reward, **simulation})
