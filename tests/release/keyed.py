"""Writes that a store must know again, with one for each kind of source key.

`format-1/keys.jsonl` is the export of a store in which the release of format 1 ran `write`, and then `erase_some`.
"""

import json

import numpy
import pandas

from graphmem import Name, Value
from tests.experience.runs import refund
from tests.support import chat

FILES = {
    "dated.csv": "subject,relation,object,valid_from,valid_to\nAnn,lives_in,York,2020,2022-03\nAnn,diagnosis,gout,2021,\n",
    "undated.csv": "subject,relation,object\nBob,likes,chess\nBob,diagnosis,asthma\n",
    "every_column.csv": (
        "op,id,subject,subject_type,subject_key,relation,object,object_type,valid_from,observed_at,status,confidence,source\n"
        "add,r1,Cy,person,7,age,41,number,2020-01-02T03:04:05Z,2021,uncertain,0.5,census\n"
        "add,r2,Cy,person,7,motto,Onward,value,,,,,\n"
        "end,r3,Cy,person,7,likes,,,2022,,,,\n"
        "retract,r1,,,,,,,,,,,\n"
    ),
    "chat.jsonl": "".join(
        json.dumps(turn) + "\n"
        for turn in (
            {"speaker": "Di", "text": "ok", "time": "2024-01-01", "thread": "t", "id": "1", "kind": "state"},
            {"speaker": "Di", "text": "ok"},
            {"speaker": "Di", "text": "ok"},
        )
    ),
    "run.json": json.dumps({"task_id": 3, "messages": chat(("get_order", {"id": "A-17"}, {"id": "A-17", "paid": 1}))}),
}


def write(mem, folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)
        mem.ingest(folder / name)
    mem.ingest(pandas.DataFrame({"subject": ["Ed"], "relation": ["born"], "object": [1980]}))
    mem.add("Flo", "lives_in", "Oslo", id="plain")
    about = {"valid_from": "2020", "valid_to": "2021-05", "observed_at": "2022", "confidence": 0.25, "source": "s"}
    mem.add(
        Name("Flo", type="cat", key="9", exact=True), "Motto Is", Value("Meow"), status="planned", id="full", **about
    )
    mem.add("Gus", "rank", numpy.float32(2.5), valid_from="2020", id="numpy")
    mem.add("Hal", "knows", mem.entity("Ed"), id="entity")
    mem.end("Flo", "lives_in", "Oslo", at="2030", source="s", id="end")
    mem.observe("Nice weather.", speaker="Ivy", observed_at="2024", thread="t", kind="worklog", id="text")
    if "live" not in [run.id for run in mem.trajectories()]:
        mem.record("Look around", id="live")
        for number in range(3):
            refund(mem, number)
    mem.resume("live").step("look", {"at": "door"}, "shut", id="step")
    mem.resume("live").insight("Doors are shut.", confidence=0.5)
    mem.experience.consolidate()


def erase_some(mem):
    mem.erase(*mem.claims(relation="diagnosis"))
