"""How many plain updates the default extractor lands, and how many traps change a fact.

python -m benchmarks.extraction [--show] [FILE ...]     --show lists the misses
python -m benchmarks.extraction --classifier            whether embeddings alone can tell an update from a trap
python -m benchmarks.extraction --sample SET [--tuning] a seeded sample of the claims drawn from whole conversations,
                                                        to be labelled. SET is locomo, longmemeval or memora
"""

import json
import random
import re
import sys
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.datasets import DATA
from graphmem import Memory, MiniLM

LABELS = Path(__file__).parent / "labels"
BEFORE, NOW = "2024-06-15 12:00", "2025-06-15 12:00"


def mentions(facts, words):
    """Whether one fact has all these words, in its object or, as "married" in married_to, its relation."""

    def stems(text):
        return {word[:4] for word in re.findall(r"[^\W_]+", text.lower()) if word not in ("a", "an", "the")}

    return any(stems(words) <= stems(f"{fact.relation} {fact.object}") for fact in facts)


def play(case):
    """The facts before a sentence and after it, and its claims."""
    with Memory() as mem:
        for text in case["before"]:
            mem.observe(text, speaker="Sam", observed_at=BEFORE)
        before = mem.facts(valid_at=NOW)
        said = mem.observe(case["text"], speaker="Sam", observed_at=NOW)
        assert said.problem is None, said
        return before, mem.facts(valid_at=NOW), said.claims


def lands(case, before, after):
    """The new value holds, of the right subject, and the old one, which did hold, is gone."""
    new = [fact for fact in after if fact.id not in {old.id for old in before}]
    gone = [fact for fact in before if fact.id not in {kept.id for kept in after}]
    if case["whose"] == "I":
        new = [fact for fact in new if fact.subject == "Sam" or fact.subject.startswith("Sam's")]
    elif case["area"] not in ("workflow rules", "environment gotchas"):
        new = [fact for fact in new if fact.subject != "Sam"]
    stays = case["old"] and mentions(before, case["old"]) and not mentions(gone, case["old"])
    return (mentions(new, case["new"]) if case["new"] else bool(gone)) and not stays


def measure(file, show=False):
    counts = Counter()
    for case in map(json.loads, Path(file).read_text().splitlines()):
        before, after, claims = play(case)
        kind = "trap" if "trap" in case else "update"
        good = {f.id for f in before} == {f.id for f in after} if kind == "trap" else lands(case, before, after)
        counts.update([kind, (kind, good)])
        if show and not good:
            found = [f"{c.op} {c.subject}|{c.relation}|{c.object}" for c in claims if c.status == "asserted"]
            print(kind, case["text"], found, "" if before or not case["before"] else f"UNREAD {case['before']}")
    return counts


def classifier():
    """Logistic regression over MiniLM, trained on the tuning sentences, at the threshold that admits 2 of the traps."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    def examples(pattern):
        cases = [json.loads(line) for file in LABELS.glob(pattern) for line in file.read_text().splitlines()]
        return normalize(MiniLM().embed([case["text"] for case in cases])), np.array(["trap" not in c for c in cases])

    vectors, is_update = examples("sentences_test.jsonl")
    scores = LogisticRegression(C=10, max_iter=1000).fit(*examples("sentences_tuning*")).decision_function(vectors)
    print(f"it admits {(scores[is_update] > np.sort(scores[~is_update])[-3]).sum()} of {is_update.sum()} updates")


def dialogues(file):
    """The kind, turns and expectations of each line. labels/README.md gives the notation."""
    kind = None
    for line in Path(file).read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            kind = line[2:]
        elif line:
            turns, _, expected = line.rpartition(" | ")
            yield kind, turns, expected.split("; ")


def converse(turns):
    """The facts before a dialogue's last turn, and after it."""
    threads = turns.split(" ⇒ ")
    with Memory(embedder=False) as mem:
        for number, thread in enumerate(threads):
            moment = datetime.fromisoformat(NOW) - timedelta(days=30 * (len(threads) - 1 - number))
            for turn in thread.split(" → "):
                moment += timedelta(minutes=1)
                before = mem.facts(valid_at=moment)
                speaker, text = ("assistant", turn[3:]) if turn.startswith("A: ") else ("Sam", turn)
                text = re.sub(r"(?<!\\)\\n", "\n", text)
                said = mem.observe(text, speaker=speaker, observed_at=moment, thread=str(number))
                assert said.problem is None, said
        return before, mem.facts(valid_at=moment)


def unmet(expected, before, after):
    """The expectations that a dialogue's facts do not meet."""

    def holds(words):
        patterns = [re.compile(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", re.IGNORECASE) for word in words.split()]
        return any(all(p.search(f"{f.subject} {f.relation} {f.object}") for p in patterns) for f in after)

    def is_met(sign, words):
        if sign == "=":
            return {fact.id for fact in before} == {fact.id for fact in after}
        return all(fact.object != words for fact in after) if sign == "!" else holds(words) == (sign == "+")

    return [each for each in expected if not is_met(each[0], each[1:])]


def measure_dialogues(file, show=False):
    right, total = Counter(), Counter()
    for kind, turns, expected in dialogues(file):
        before, after = converse(turns)
        missed = unmet(expected, before, after)
        kinds = {kind, "all", *(["traps"] if expected == ["="] else [])}
        total.update(kinds)
        right.update([] if missed else kinds)
        if show and missed:
            print(turns, missed, [f"{fact.subject}|{fact.relation}|{fact.object}" for fact in after])
    return {kind: (right[kind], count) for kind, count in total.items()}


def conversations(name):
    """Each conversation of a public set, as turns of speaker, text, time and thread."""
    folder = DATA / "conversations"
    if name == "locomo":
        for talk in (sample["conversation"] for sample in json.loads((folder / "locomo.json").read_text())):
            sessions = {key: turns for key, turns in talk.items() if isinstance(turns, list)}
            yield [(t["speaker"], t["text"], talk[f"{key}_date_time"], key) for key in sessions for t in sessions[key]]
    elif name == "longmemeval":
        for line in (folder / "longmemeval_evidence.jsonl").read_text().splitlines():
            sessions = enumerate(json.loads(line)["evidence_sessions"])
            yield [(t["role"], t["content"], s["date"], str(n)) for n, s in sessions for t in s["turns"]]
    else:
        speakers = {"ai_agent": "assistant", "user_agent": "user"}
        for line in (folder / "memora.jsonl").read_text().splitlines():
            sessions = enumerate(json.loads(line)["sessions"])
            yield [
                (speakers[t["speaker"]], t["message"], s["date"], str(n))
                for n, s in sessions
                for t in s["conversation"]
            ]


def sample(name, is_tuning, size=60):
    """The rules were tuned on the first, third, fifth... conversation of each set."""
    found = []
    for turns in list(conversations(name))[0 if is_tuning else 1 :: 2]:
        with Memory(embedder=False) as mem:
            for speaker, text, when, thread in turns:
                if text.strip():
                    found += mem.observe(text, speaker=speaker, observed_at=when, thread=thread).claims
    found = [claim for claim in found if claim.status == "asserted"]
    print(f"{len(found)} claims")
    for number, claim in enumerate(random.Random(0).sample(found, min(size, len(found)))):
        print(number, claim.op, claim.subject, claim.relation, claim.object, f"«{claim.quote}»", sep=" | ")


def main():
    if "--classifier" in sys.argv:
        classifier()
        return
    if "--sample" in sys.argv:
        sample(sys.argv[sys.argv.index("--sample") + 1], "--tuning" in sys.argv)
        return
    files = [Path(word) for word in sys.argv[1:] if word != "--show"]
    for file in files or [*sorted(LABELS.glob("sentences_*")), *sorted(LABELS.glob("dialogues_*"))]:
        if file.suffix == ".txt":
            found = measure_dialogues(file, "--show" in sys.argv)
            print(f"{file.name}:", "; ".join(f"{kind} {right} of {count}" for kind, (right, count) in found.items()))
            continue
        counts = measure(file, "--show" in sys.argv)
        print(
            f"{file.name}: {counts['update', True]} of {counts['update']} updates land, "
            f"{counts['trap', False]} of {counts['trap']} traps change a fact"
        )


if __name__ == "__main__":
    main()
