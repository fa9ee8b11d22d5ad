"""The hints that `add` gives on real relations. Each set is one vocabulary, so a resemblance in it is a false one."""

import csv
import json
import warnings
from collections import Counter
from itertools import islice

from benchmarks.datasets import DATA
from graphmem import Memory
from graphmem.values import names


def table(name, **options):
    with (DATA / "facts" / name).open(encoding="utf-8") as file:
        yield from csv.reader(file, **options)


def lines(name):
    return map(json.loads, (DATA / "conversations" / name).read_text(encoding="utf-8").splitlines())


def from_results(folder):
    """The fields of tools' results, as if an agent had added each."""
    with Memory(embedder=False) as mem, warnings.catch_warnings(action="ignore"):
        mem.ingest(sorted(path for path in (DATA / folder).rglob("*") if path.is_file())[:6], skip_bad=True)
        return [(fact.subject, fact.relation, fact.object) for fact in mem.facts()]


def vocabularies():
    tabs = {"delimiter": "\t", "quoting": csv.QUOTE_NONE}
    yield "ICEWS", [row[:3] for row in table("icews14_events.tsv", **tabs)]
    yield "YAGO", [row[:3] for row in islice(table("yago11k.tsv", **tabs), 1, None)]
    yield "MQuAKE", [triple for case in lines("mquake.jsonl") for triple in case["triples"]]
    told = enumerate(lines("persona_sentences.jsonl"))
    yield "Personas", [(f"speaker {number}", *triple[1:]) for number, line in told for triple in line["triples"]]
    headings, *rows = table(f"sp500/{max((DATA / 'facts' / 'sp500').iterdir()).name}")
    yield "S&P 500", [(row[0], *cell) for row in rows for cell in zip(headings[1:], row[1:], strict=True) if cell[1]]
    yield "tau retail", from_results("trajectories/tau_retail")


def edited():
    """MQuAKE's edits replace values, so each relation that then has two should be remarked on."""
    with Memory() as mem:
        triples = [
            triple for key in ("triples", "new_triples") for case in lines("mquake.jsonl") for triple in case[key]
        ]
        hinted = {names.relation_name(triple[1]) for triple in triples if mem.add(*triple).hint}
        slots = Counter((fact.subject, fact.relation) for fact in mem.facts())
    due = {relation for (_, relation), count in slots.items() if count > 1}
    print(f"MQuAKE, edited: {len(due)} relations come to hold rival values, and {len(due & hinted)} get a hint")


def main():
    edited()
    for name, triples in vocabularies():
        with Memory() as mem:
            given = [(triple[1], mem.add(*triple).hint) for triple in triples]
        hints = [(relation, hint) for relation, hint in given if hint]
        twins = {relation: hint for relation, hint in hints if " resembles " in hint}
        rivals = [relation for relation, hint in hints if " at once" in hint]
        print(
            f"{name}: {len(given):,} adds of {len(dict(given))} relations; {len(twins)} are said to resemble another; "
            f"{len(rivals)} hints of rival values, on {len(set(rivals))} relations"
        )
        for hint in twins.values():
            print("   ", hint.partition(", which is in use")[0])


if __name__ == "__main__":
    main()
