"""How well the default extractor reads open relations, events with amounts, and tasks.

python -m benchmarks.reading [mquake] [memora] [sentences] [--held-out] [--show]     --show lists the misses
python -m benchmarks.reading conversations [--held-out]     what it reads from whole conversations, to be labelled

Without --held-out it uses only the parts that the rules were fitted to.
"""

import json
import random
import sys
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.datasets import DATA
from graphmem import Grammar, Memory, Message
from graphmem.text.english.voices import own_words
from graphmem.text.english.world import with_world
from graphmem.values.lexical import stems_of, words_of

LABELS = Path(__file__).parent / "labels"
NOW = datetime(2025, 6, 18, 12, tzinfo=UTC)  # a Wednesday


def rows(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def share(counts, name):
    return f"{counts[name, True]} of {counts[name, True] + counts[name, False]}"


def hops(case, which):
    """Each sentence of a case, before or after its edits, with its triple."""
    for hop, triple in zip(case[f"{which}single_hops"], case[f"{which}triples"], strict=True):
        yield f"{hop['cloze']} {hop['answer']}.", tuple(triple)


def mquake(held_out, show):
    """A sentence is right if it gives one fact, with both names whole.

    Held out are a third of the wordings, and the odd cases.
    """
    cases = rows(DATA / "conversations" / "mquake.jsonl")
    sentences, tuned = {}, set()
    for case in cases:
        for text, triple in [*hops(case, ""), *hops(case, "new_")]:
            sentences[text] = triple
            tuned |= {text} if case["case_id"] % 2 == 0 else set()
    counts, relations = Counter(), defaultdict(Counter)
    for text, (subject, relation, object) in sentences.items():
        part = "new wordings" if zlib.crc32(relation.encode()) % 3 == 0 else "tuning" if text in tuned else "new cases"
        if (part != "tuning") != held_out:
            continue
        found = Grammar().extract(Message(text, "user", NOW))
        is_right = [(each.subject, each.object, each.op, each.valid_to) for each in found] == [
            (subject, object, "add", None)
        ]
        counts[part, is_right] += 1
        relations[relation].update(each.relation for each in found)
        if show and not is_right:
            print(text, [(each.subject, each.relation, each.object) for each in found])
    for part in sorted({part for part, _ in counts}):
        print(f"MQuAKE, {part}: {share(counts, part)} sentences")
    if show:
        print(*(f"  {theirs}: {dict(ours)}" for theirs, ours in relations.items()), sep="\n")
    for case in (case for case in cases if case["case_id"] % 2 == held_out):
        with Memory(embedder=False) as mem:
            for day, which in enumerate(("", "new_")):
                for text, _ in hops(case, which):
                    mem.observe(text, observed_at=NOW + timedelta(days=day))
            name, facts = case["new_triples"][0][0], mem.facts()
        for _, _, object in case["new_triples"]:
            slots = {fact.relation for fact in facts if (fact.subject, fact.object) == (name, object)}
            values = [fact.object for fact in facts if fact.subject == name and fact.relation in slots]
            name = object if values == [object] else None
        counts["chains", name is not None] += 1
    print(f"MQuAKE: after the edits, {share(counts, 'chains')} chains have the new value, and it alone, at every hop")


def personas(held_out):
    found = rows(DATA / "conversations" / "memora.jsonl")
    return found[3:] if held_out else found[:3]


def sessions(mem, persona):
    """Each session with the claims of its user's turns. Those of a day are a quarter of an hour apart."""
    of_day = Counter()
    for session in persona["sessions"]:
        of_day[session["date"]] += 1
        start = datetime.fromisoformat(session["date"]) + timedelta(hours=8, minutes=15 * of_day[session["date"]])
        claims = []
        for turn in session["conversation"]:
            if turn["speaker"] == "user_agent":
                said, thread = start + timedelta(seconds=10 * turn["turn"]), str(session["session_id"])
                claims += mem.observe(turn["message"], observed_at=said, thread=thread).claims
        yield session, claims


def overlaps(ours, theirs):
    ours, theirs = stems_of(words_of(str(ours))), stems_of(words_of(theirs))
    return 2 * len(ours & theirs) >= len(theirs)


def memora(held_out, show):
    counts = Counter()
    for persona in personas(held_out):
        with Memory(embedder=False) as mem:
            total = 0
            for session, claims in sessions(mem, persona):
                kind, item = (session["operation_details"].get(name) for name in ("category", "item"))
                spent = [claim for claim in claims if claim.relation == "spent"]
                tasks = [claim for claim in claims if claim.relation == "to_do"]
                if kind == "food_expenses":
                    total += item["amount"]
                    told = [
                        (c.properties["amount"], c.properties.get("currency"), overlaps(c.object, item["expense_type"]))
                        for c in spent
                    ]
                    name, is_right = "expenses", told == [(item["amount"], "USD", True)]
                elif kind == "step_tracker":
                    walked = [claim.properties["amount"] for claim in claims if claim.relation == "walked"]
                    name, is_right = "counts of steps", walked == [item["step_count"]]
                elif kind == "todo_list":
                    op, name = ("add", "tasks added") if session["operation"] == "add" else ("end", "tasks ended")
                    is_right = any(claim.op == op and overlaps(claim.object, item["description"]) for claim in tasks)
                else:
                    name, is_right = "other sessions with no expense", not spent
                counts[name, is_right] += 1
                if show and not is_right:
                    said = [
                        t["message"]
                        for t in session["conversation"]
                        if t["share_memory"] and t["speaker"] == "user_agent"
                    ]
                    print(item, said, [(claim.op, claim.relation, claim.object) for claim in claims])
            summed = mem.cypher("MATCH ()-[s:spent]->() WHERE s.category = 'food' RETURN sum(s.amount) AS total")
            counts["weekly totals for food", abs(summed[0]["total"] - total) < 0.005] += 1
    for name in sorted({name for name, _ in counts}):
        print(f"Memora, {name}: {share(counts, name)}")


def spelled(fact):
    """A fact as the labels write it. An event has its sum, and its day if that is not the day of the text."""
    about, parts = fact.properties, [fact.subject, fact.relation, fact.object]
    if "amount" in about:
        parts.append(f"{about['amount']} {about.get('currency', about.get('unit', ''))}".strip())
    day = about.get("due") or (fact.valid_from if fact.is_event and fact.valid_from.date() != NOW.date() else None)
    return "|".join(map(str, [*parts, *([day.strftime("%m-%d")] if day else [])]))


def play(line):
    """The facts that a line's texts leave, and those that it expects."""
    texts, _, expected = line.partition(" => ")
    with Memory(embedder=False) as mem:
        for minute, text in enumerate(texts.split(" >> ")):
            said = NOW + timedelta(minutes=minute)
            observed = mem.observe(text.replace("\\n", "\n"), speaker="I", observed_at=said, thread="chat")
            assert observed.problem is None, observed
        facts = [fact for fact in mem.history() if fact.is_event or fact.valid_to is None]
    return sorted(map(spelled, facts)), sorted(expected.split(" ; ")) if expected else []


def is_met(found, expected):
    """A label's `*` stands for any relation, and a `?` before it says that the fact is true but need not be read."""

    def fits(fact, label):
        ours, theirs = fact.lower().split("|"), label.lower().removeprefix("?").split("|")
        return len(ours) == len(theirs) and all(
            b in ("*", a, f"the {a}") or a == f"the {b}" for a, b in zip(ours, theirs, strict=True)
        )

    is_complete = all(label[0] == "?" or any(fits(fact, label) for fact in found) for label in expected)
    is_sound = len(found) <= len(expected) and all(any(fits(fact, label) for label in expected) for fact in found)
    return is_complete and is_sound, is_sound


def labelled(name):
    """Each line of a file of labels, with its heading."""
    for line in (LABELS / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            heading = line[2:]
        elif line:
            yield heading, line


def sentences(held_out, show):
    counts = Counter()
    for heading, line in () if held_out else labelled("world_tuning.txt"):  # the rules were fitted to all of these
        found, expected = play(line)
        is_right, is_sound = is_met(found, expected)
        counts.update([(heading, is_right), (heading, "wrong" if not is_sound else None)])
        if show and not is_right:
            print(line, "\n    ", found)
    for heading in dict.fromkeys(heading for heading, _ in counts):
        print(f"Sentences, {heading}: {share(counts, heading)} right, {counts[heading, 'wrong']} with a stray fact")


def turns(held_out):
    """Each conversation's name, and its turns as a speaker, a text and a time."""
    for persona in personas(held_out):
        said = [(s["date"], t) for s in persona["sessions"] for t in s["conversation"] if t["speaker"] == "user_agent"]
        yield "Memora", [("user", turn["message"], day) for day, turn in said]
    samples = json.loads((DATA / "conversations" / "locomo.json").read_text())
    for talk in (sample["conversation"] for sample in (samples[3:] if held_out else samples[:3])):
        listed = [(name, turn) for name, each in talk.items() if isinstance(each, list) for turn in each]
        yield "LoCoMo", [(turn["speaker"], turn["text"], talk[f"{name}_date_time"]) for name, turn in listed]
    for question in rows(DATA / "conversations" / "longmemeval_evidence.jsonl")[held_out::2]:
        said = [(s["date"][:10].replace("/", "-"), t) for s in question["evidence_sessions"] for t in s["turns"]]
        yield "LongMemEval", [("user", turn["content"], day) for day, turn in said if turn["role"] == "user"]


class WorldAlone:
    """The default extractor without its phrasings."""

    def extract(self, message):
        vocabulary = Grammar().vocabulary
        return with_world([], replace(message, text=own_words(message, vocabulary)), vocabulary)


def conversations(held_out, show):
    found = defaultdict(dict)
    for name, said in turns(held_out):
        with Memory(extractor=WorldAlone(), embedder=False) as mem:
            for speaker, text, time in said:
                for claim in mem.observe(text, speaker=speaker, observed_at=time).claims:
                    found[name][claim.quote, claim.relation, claim.object] = claim
    for name, claims in found.items():
        print(f"{name}: {len(claims)} claims")
        chosen = list(claims.values()) if show else random.Random(0).sample(list(claims.values()), min(50, len(claims)))
        for number, claim in enumerate(chosen):
            about = " ".join(str(value)[:16] for value in claim.properties.values())
            print(number, claim.op, claim.subject, claim.relation, claim.object, about, f"«{claim.quote}»", sep=" | ")


def main():
    parts = {part.__name__: part for part in (mquake, memora, sentences, conversations)}
    for name in [word for word in sys.argv[1:] if not word.startswith("--")] or list(parts)[:3]:
        parts[name]("--held-out" in sys.argv, "--show" in sys.argv)


if __name__ == "__main__":
    main()
