"""How many tastes the default extractor finds, how many withdrawn ones it ends, and how many traps change a fact.

python -m benchmarks.tastes [--held-out] [--show]     --show lists the misses
python -m benchmarks.tastes [--held-out] --sample     a seeded sample of the tastes in whole conversations
"""

import json
import random
import re
import sys
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.datasets import DATA
from graphmem import Memory

LABELS = Path(__file__).parent / "labels"
CONVERSATIONS = DATA / "conversations"
START = datetime(2025, 6, 1)
TASTE = re.compile(r"likes|dislikes|prefers|(?:favorite|preferred|go_to)_.*|.*_of_choice|drink")
SAMPLE_SIZE = 50  # of each data set


def lines(name):
    return [json.loads(line) for line in (CONVERSATIONS / name).read_text().splitlines()]


def tastes(mem, at):
    """Those that hold, as (subject, relation, value)."""
    return {(f.subject, f.relation, str(f.object)) for f in mem.facts(valid_at=at) if TASTE.fullmatch(f.relation)}


def play(mem, turns, thread, start):
    """The claims of a conversation. Those of an assistant do not count."""
    claims = []
    for number, (speaker, text) in enumerate(turns):
        if text.strip():
            when = start + timedelta(seconds=number)
            said = mem.observe(text, speaker=speaker, thread=thread, observed_at=when)
            assert said.problem is None, (text, said.problem)
            claims += said.claims if speaker != "assistant" else []
    return [c for c in claims if TASTE.fullmatch(c.relation) and c.status == "asserted"]


def names(item, value):
    """Whether a value has each word of Memora's item, such as "Count Basie" or "1990s", up to any comma."""

    def stems(text):
        return {word.removeprefix("19")[:5].rstrip("s") for word in re.findall(r"[^\W_]+", text.lower())} - {
            "the",
            "and",
        }

    return stems(item.partition(",")[0]) <= stems(value)


def holds(held, item, preference):
    return any(
        who == "user" and (relation == "dislikes") == (preference == "dislike") and names(item, value)
        for who, relation, value in held
    )


def memora(held_out, show):
    """Plays each persona's week into one store. A withdrawal counts only where the old value did hold."""
    counts, claims = Counter(), []
    personas = lines("memora.jsonl")
    for persona in personas[3:] if held_out else personas[:3]:
        with Memory(embedder=False) as mem:
            for number, session in enumerate(persona["sessions"]):
                start, label = START + timedelta(hours=number), session["operation_details"]
                turns = [
                    ("assistant" if t["speaker"] == "ai_agent" else "user", t["message"])
                    for t in session["conversation"]
                ]
                before = tastes(mem, start)
                claims += (found := play(mem, turns, str(number), start))
                if not session["session_type"].startswith("preference"):
                    continue
                after, results = tastes(mem, start + timedelta(minutes=30)), {}
                if session["operation"] != "delete":
                    results["found"] = holds(after, label["item"], label["preference"])
                if session["operation"] != "add":
                    old = label.get("old_item", label["item"]), label.get("old_preference", label["preference"])
                    results["withdrawn and absent"] = not holds(after, *old)
                    if holds(before, *old):
                        results["ended"] = not holds(after, *old)
                counts.update(results.items())
                if show and not all(results.values()):
                    said = [
                        t["message"]
                        for t in session["conversation"]
                        if t["share_memory"] and t["speaker"] != "ai_agent"
                    ]
                    print(results, label["item"], said[:1], [(c.op, c.relation, c.object) for c in found])
    return counts, claims


def written(held_out, show):
    """The sentences of labels/tastes.txt: every other one of a section is held out."""
    counts = Counter()
    cases = [line for line in (LABELS / "tastes.txt").read_text().splitlines() if line and line[0] != "#"]
    for case in cases[held_out::2]:
        said, _, wanted = case.partition(" =>")
        *earlier, last = [("assistant", t[3:]) if t.startswith("A: ") else ("user", t) for t in said.split(" | ")]
        with Memory(embedder=False) as mem:
            play(mem, earlier, "chat", START)
            before = tastes(mem, START + timedelta(hours=1))
            play(mem, [last], "chat", START + timedelta(days=1))
            after = tastes(mem, START + timedelta(days=2))
        changes = [("-", *taste) for taste in before - after] + [
            ("!" if t[1] == "dislikes" else "+", *t) for t in after - before
        ]
        wanted = [change.strip() for change in wanted.split(";") if change.strip()]
        met = {w: [c for c in changes if c[0] == w.lstrip("?")[0] and names(w.lstrip("?")[1:], c[3])] for w in wanted}
        results = [("ended" if w[0] == "-" else "found", bool(found)) for w, found in met.items() if w[0] != "?"]
        is_clean = all(any(change in found for found in met.values()) for change in changes)
        results.append(("statements with no stray change" if wanted else "traps that change nothing", is_clean))
        counts.update(results)
        if show and not all(good for _, good in results):
            print(
                case,
                "  GOT",
                changes,
                "" if before or not any(s == "user" for s, _ in earlier) else "(nothing was held)",
            )
    return counts


def others(held_out):
    """The tastes of the other data sets. Held out are LoCoMo's last two conversations, and every other line."""
    found = {"LoCoMo": [], "LongMemEval": [], "persona sentences": []}
    samples = json.loads((CONVERSATIONS / "locomo.json").read_text())
    for sample in samples[3:] if held_out else samples[:3]:
        sessions = [turns for turns in sample["conversation"].values() if isinstance(turns, list)]
        with Memory(embedder=False) as mem:
            for day, turns in enumerate(sessions):
                found["LoCoMo"] += play(
                    mem, [(t["speaker"], t["text"]) for t in turns], str(day), START + timedelta(day)
                )
    for question in lines("longmemeval_evidence.jsonl")[held_out::2]:
        with Memory(embedder=False) as mem:
            for day, session in enumerate(question["evidence_sessions"]):
                turns = [(turn["role"], turn["content"]) for turn in session["turns"]]
                found["LongMemEval"] += play(mem, turns, str(day), START + timedelta(day))
    with Memory(embedder=False) as mem:
        for number, line in enumerate(lines("persona_sentences.jsonl")[held_out::2]):
            found["persona sentences"] += play(mem, [(f"p{number}", line["text"])], None, START)
    return found


def report(name, counts):
    kinds = dict.fromkeys(kind for kind, _ in sorted(counts))
    print(
        f"{name}:",
        ", ".join(f"{kind} {counts[kind, True]} of {counts[kind, True] + counts[kind, False]}" for kind in kinds),
    )


def main():
    held_out, show = "--held-out" in sys.argv, "--show" in sys.argv
    if "--sample" not in sys.argv:
        report("Written", written(held_out, show))
        report("Memora", memora(held_out, show)[0])
        return
    for name, claims in {"Memora": memora(held_out, False)[1], **others(held_out)}.items():
        print(f"{name}: {len(claims)} claims")
        for number, claim in enumerate(random.Random(0).sample(claims, min(SAMPLE_SIZE, len(claims)))):
            over = "former" if claim.valid_to and claim.op == "add" else claim.op
            print(number, over, claim.subject, claim.relation, claim.object, f"«{claim.quote}»", sep=" | ")


if __name__ == "__main__":
    main()
