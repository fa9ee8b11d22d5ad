"""Whether a change has the look before it in its chain, and whether the changes that a run reports took place.

python -m benchmarks.results [-v] [FILE...]     by default, the tau retail runs; -v lists what is not confirmed

Both are judged from the raw JSON of the steps, by no rule of graphmem's. A look is a call named get_... that was given
the changing call's id. A change is confirmed if the same record, as the run last saw it whole, differs in that field.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from benchmarks.datasets import DATA
from graphmem import Memory

MAKING = ("book", "create", "purchase", "place", "post")
NOT_CHANGING = ("get", "find", "list", "search", "retrieve", "view", "check", "think", "calculate", "reply", "contact")


def loaded(text):
    try:
        return json.loads(text or "")
    except ValueError:
        return None


def asked_id(step):
    """Of a call's ids, the one that is not its customer's or its means of payment, if there is such a one."""
    given = step.arguments if isinstance(step.arguments, dict) else {}
    found = {name: str(v) for name, v in given.items() if name.split("_")[-1] == "id" and not isinstance(v, list)}
    order = sorted(
        found, key=lambda name: (name.startswith(("payment", "card")), name.startswith(("user", "customer")))
    )
    return found[order[0]] if order else None


def whole_records(step):
    """The answer to a call with an id, and the records in it that are filed under theirs."""
    result = loaded(step.result)
    if isinstance(result, list):  # each row by its first id
        rows = [row for row in result if isinstance(row, dict)]
        return {str(row[name]): row for row in rows for name in [key for key in row if key.endswith("_id")][:1]}
    if not isinstance(result, dict) or (id := asked_id(step)) is None:
        return {}
    tables = [value for value in result.values() if isinstance(value, dict)]
    filed = {key: v for table in tables for key, v in table.items() if isinstance(v, dict) and key in v.values()}
    is_its_own = not step.tool.startswith(MAKING) and len(result) > 1
    return filed | ({id: result} if is_its_own else {})


def judge(run, tally, verbose):
    looks, records, differing = {}, {}, set()
    for step in run.steps:
        id = asked_id(step)
        if step.tool.startswith("get") and step.status == "ok":
            looks[id] = step.number
        elif id and id in looks and not step.tool.startswith(NOT_CHANGING):
            tally["changing steps after a look"] += 1
            tally["  with the latest look in their chain"] += looks[id] in [s.number for s in run.why(step)]
        for key, record in whole_records(step).items():
            if (before := records.get(key)) and 2 * len(before.keys() & record.keys()) >= len(before):
                differing |= {(step.number, key, name) for name in record if own(record[name]) != own(before.get(name))}
            records[key] = record if not before or len(record) >= len(before) else before | record
    reported = set()
    for change in run.changes():
        fields = {(change.step, str(change.subject), change.relation.rsplit("_", cut)[0]) for cut in range(4)}
        reported |= fields
        tally["changes reported"] += 1
        tally["  confirmed"] += bool(fields & differing)
        is_new = change.before is None and run.step(change.step).tool.startswith(MAKING) and not fields & differing
        tally["  first fields of a thing that the step made"] += is_new
        if verbose and not fields & differing and not is_new:
            print("unconfirmed", run.id, run.step(change.step).tool, change.to_dict())
    tally["fields that differ"] += len(differing)
    tally["  reported"] += len(differing & reported)
    for missed in sorted(differing - reported) if verbose else ():
        print("unreported", run.id, missed)


def own(value):
    """A table of records counts by its keys, since each record is judged apart. A list counts in any order."""
    if isinstance(value, str) and type(loaded(value)) in (int, float):
        return loaded(value)
    if isinstance(value, dict) and value and all(isinstance(item, dict) for item in value.values()):
        return sorted(value)
    return sorted(json.dumps(item, sort_keys=True) for item in value) if isinstance(value, list) else value


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:] if name != "-v"]
    for file in files or sorted((DATA / "trajectories" / "tau_retail").iterdir()):
        tally = Counter()
        with Memory() as mem:
            mem.ingest(file, isolate=True)
            for run in (runs := mem.trajectories()):
                judge(run, tally, "-v" in sys.argv)
        print(f"{file.name}: {len(runs)} runs", *(f"{count:6} {name}" for name, count in tally.items()), sep="\n")
