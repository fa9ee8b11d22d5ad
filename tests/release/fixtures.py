"""Makes the fixtures of the present format, once: python -m tests.release.fixtures"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from datetime import date
from pathlib import Path

from graphmem import Memory, Name, Value
from graphmem.ledger.database import FORMAT
from graphmem.values.rows import as_json
from tests.experience.runs import install, refund
from tests.postgres import Cluster, programs
from tests.runs import spans

HERE = Path(__file__).parent
NAMESPACES = ("default", "团队")
EDGES = "FACT|FORMER_FACT|SUPPORTS|HAS_STEP|NEXT|CAUSED|INFORMED|LEARNED_FROM|SUBSUMES|BUILDS_ON"
LATER = "2100"


def fill(mem, folder):
    """With every kind of log entry."""
    (folder / "undated.csv").write_text("subject,relation,object\nDana,likes,chess\n")
    mem.ingest(["examples/data/team.csv", "examples/data/incident.json"])
    mem.ingest(folder / "undated.csv")
    for year, rows in ((2023, "db,runs,pg\ndb,runs,cron\n"), (2024, "db,runs,pg\n"), (2022, "db,runs,cron\n")):
        (folder / "feed.csv").write_text("subject,relation,object\n" + rows)
        snapshot = mem.ingest(folder / "feed.csv", snapshot_at=str(year), source="cmdb")
    mem.retract(snapshot)
    for end in (2015, 2014):
        (folder / "terms.csv").write_text(f"id,subject,relation,object,start,end\nr1,Dana,chairs,Board,2010,{end}\n")
        mem.ingest(folder / "terms.csv")
    mem.add("Dana", "paid", "Bob", at="2024-01-05", properties={"amount": 100, "due": date(2024, 2, 1)})
    mem.ingest([{"subject": f"host {n % 20}", "relation": "load", "object": n, "at": "2024-02-01"} for n in range(200)])
    mem.add("Bob", "works_at", "Lidl", also=True)
    mem.feedback(mem.observe("The lift is out.", metadata={"floor": 2}, expires_at="2024", observed_at="2023"), False)
    mem.feedback(mem.observe("The stairs are on the left."), True, question="Where are the stairs?")
    mem.define("pager", cardinality="one", depends_on=["works_at"])
    mem.add("Alice", "pager", 4471, valid_from="2023", id="mine")
    mem.alias("Alice", "Ali")
    mem.add(Name("Mercury", type="planet"), "mass", 0.055, valid_to="1900", confidence=0.5)
    mem.add(Name("Mercury", type="element"), "symbol", Value("Hg"))
    mem.set_type("Bob", "person")
    mem.add("Bob", "lives_in", "Rome", status="planned")
    mem.retract(mem.end("Ali", "likes"))
    mem.retract(claim := mem.add("Bob", "likes", "golf"))
    mem.restore(claim)
    mem.forget(claim := mem.add("Bob", "likes", "rowing"))
    mem.restore(claim)
    mem.forget(mem.add("Bob", "likes", "tea", id="forgotten"))
    mem.erase(mem.add("Bob", "diagnosis", "flu"))
    mem.observe("I live in Seattle.", observed_at="2023-01-05", thread="t")
    mem.observe("I moved to Denver in March.", observed_at="2024-04-10", thread="t")
    mem.observe("Only the tests are left.", revises=mem.observe("Halfway through the cache.", kind="state"))
    with Memory(mem.path, namespace=mem.namespace, background=True) as behind:
        behind.observe("I work at Acme.", observed_at="2024-04-11")
        behind.wait()
    mem.pin(fact := mem.facts("Alice", "works_at")[0])
    mem.unpin(fact)
    mem.pin(mem.observe("Answer in French.", kind="rule"))
    for span in reversed(spans.agent()):
        mem._live_traces().take(span, durably=True)
    for number in range(3):
        refund(mem, number, domain="shop")
    mem.experience.add_fix(install(mem, "yaml").steps[0], "Install PyYAML.")
    mem.resume("yaml").insight("Read the traceback.", confidence=0.9)
    mem.experience.consolidate()
    mem.experience.feedback(mem.experience.skills()[0], True)


def answers(mem):
    runs, learned = mem.trajectories(), mem.experience
    found = {
        "history": mem.history(),
        "as known in May 2024": mem.history(known_at="2024-05"),
        "claims": mem.claims(),
        "entities": mem.entities(),
        "relations": mem.relations(),
        "unknown": mem.unknown(valid_at=LATER),
        "observations": [(each.id, each.text, each.stale) for each in mem.observations()],
        "runs": runs,
        "steps": [run.steps for run in runs],
        "insights": [run.insights() for run in runs],
        "skills": learned.skills(),
        "report": learned.report(),
        "edges": mem.cypher(f"MATCH ()-[e:{EDGES}]->() RETURN label(e) AS label, count(*) AS n ORDER BY label"),
    }
    return as_json(found)


def main():
    (target := HERE / f"format-{FORMAT}").mkdir()  # it fails if there is one: a released fixture never changes
    os.chdir(HERE.parents[1])
    clock = time.time_ns
    time.time_ns = lambda: clock() - 400 * 86_400 * 10**9  # so that they also open where the clock is behind
    with tempfile.TemporaryDirectory() as name, Memory(Path(name, "store")) as mem:
        fill(mem, Path(name))
        with Memory(mem.path, namespace=NAMESPACES[1]) as other:
            other.add("小林", "lives_in", "北京", valid_from="2020")
            said = {each.namespace: answers(each) for each in (mem, other)}
        (target / "answers.json").write_text(json.dumps(said, ensure_ascii=False) + "\n")
        mem.export(target / "export.jsonl", all_namespaces=True)
        mem.backup(Path(name, "copy"))
        (target / "store").mkdir()
        shutil.copy(Path(name, "copy", "log.sqlite"), target / "store")
        cluster = Cluster()
        try:
            with Memory(cluster.url(), cache=Path(name, "cache")) as shared:
                shared.import_(target / "export.jsonl")
            command = [programs() / "pg_dump", "--inserts", "--no-owner", "--schema", "graphmem", cluster.url()]
            dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            (target / "postgres.sql").write_text(re.sub(r"(?m)^(--.*|\\.*|SET .*|SELECT pg_catalog.*)?\n", "", dump))
        finally:
            cluster.remove()


if __name__ == "__main__":
    main()
