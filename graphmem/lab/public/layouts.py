"""The published layouts of six benchmarks, and the cut-down ones that hold only their evidence."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from dateutil import parser

from graphmem.ingest import jsonstream
from graphmem.ingest.text import TextFile
from graphmem.lab.public.stories import Case, Key, Question, Story, Turn, Update
from graphmem.runs.model import as_text
from graphmem.values.errors import InputError
from graphmem.values.lexical import words_of

Record = dict[str, Any]

_LOCOMO_CATEGORIES = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop", "5": "adversarial"}
_STALE_PROBES = {"dim1_query": "state", "dim2_query": "premise", "dim3_query": "policy"}
_AMA_CATEGORIES = {"A": "recall", "B": "cause", "C": "state update", "D": "abstraction"}
_UNDATED = datetime(2020, 1, 1, tzinfo=UTC)


def _time(text: str) -> datetime:
    if re.match(r"\s*\d\d?[./-]\d\d?[./-]\d", text):
        raise ValueError(f"{text!r} may have its day or its month first; write the year first")
    found = parser.parse(re.sub(r"\(\w+\)", "", text), default=_UNDATED.replace(tzinfo=None))
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def _add(turns: list[Turn], said: Iterable[tuple[str, str]], at: datetime) -> range:
    """One session. Its own name may give away that it holds the answer, so it goes by its place."""
    first = len(turns)
    turns += (Turn(who, text, at + timedelta(seconds=n), f"s{first}") for n, (who, text) in enumerate(said))
    return range(first, len(turns))


def _locomo(record: Record) -> Iterator[Case]:
    talk, turns, places = record["conversation"], list[Turn](), dict[str, int]()
    for name in sorted((name for name in talk if re.fullmatch(r"session_\d+", name)), key=lambda name: int(name[8:])):
        captions = (f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else "" for turn in talk[name])
        said = ((turn["speaker"], turn["text"] + caption) for turn, caption in zip(talk[name], captions, strict=True))
        added = _add(turns, said, _time(talk[f"{name}_date_time"]))
        places |= zip((turn["dia_id"] for turn in talk[name]), added, strict=True)
    asked = []
    for each in record["qa"]:
        is_trap = str(each["category"]) == "5"
        cited = dict.fromkeys(re.findall(r"D\d+:\d+", " ".join(each.get("evidence", ()))))
        evidence = [{places[id]} for id in cited if id in places and not is_trap]
        category = _LOCOMO_CATEGORIES.get(str(each["category"]), str(each["category"]))
        key = Key(category, as_text(each.get("answer")), evidence, is_unanswerable=is_trap and "answer" not in each)
        asked.append((Question(each["question"]), key))
    yield Case(str(record.get("sample_id", "")), Story(turns), asked)


def _longmemeval(record: Record) -> Iterator[Case]:
    if is_cut_down := "haystack_sessions" not in record:
        sessions = [
            (each["date"] or record["question_date"], each["turns"], True) for each in record["evidence_sessions"]
        ]
    else:
        wanted = record.get("answer_session_ids", ())
        listed = zip(record["haystack_dates"], record["haystack_sessions"], record["haystack_session_ids"], strict=True)
        sessions = [(date, said, id in wanted) for date, said, id in listed]
    turns, evidence = list[Turn](), list[set[int]]()
    for date, said, is_wanted in sorted(sessions, key=lambda session: _time(session[0])):
        added = _add(turns, ((turn["role"], turn["content"]) for turn in said), _time(date))
        marked = {place for place, turn in zip(added, said, strict=True) if turn.get("has_answer")}
        evidence += [marked or set(added)] * bool(marked or (is_wanted and added))
    is_unanswerable, updates = str(record["question_id"]).endswith("_abs"), []
    if record["question_type"] == "knowledge-update" and len(evidence) > 1 and not is_unanswerable:
        updates, evidence = [Update(set().union(*evidence[:-1]), evidence[-1])], evidence[-1:]
    about = record["question_type"], as_text(record["answer"]), [] if is_unanswerable else evidence, updates
    key = Key(*about, is_unanswerable=is_unanswerable)
    # In some releases a session falls later on the day of the question.
    at = max([_time(record["question_date"]), *(turn.at for turn in turns)]) if record["question_date"] else None
    yield Case(str(record["question_id"]), Story(turns), [(Question(record["question"], at), key)], is_cut_down)


def _stale(record: Record) -> Iterator[Case]:
    turns, statements = list[Turn](), (record["M_old"], record["M_new"])
    if is_cut_down := "haystack_session" not in record:
        dated = zip(statements, (record["t_old"], record["t_new"]), strict=True)
        old, new = (set(_add(turns, [("user", text)], _time(at))) for text, at in dated)
    else:
        listed = zip(record["haystack_session"], record["timestamps"], strict=True)
        sessions = [_add(turns, ((turn["role"], turn["content"]) for turn in said), _time(at)) for said, at in listed]
        pairs = zip(record["relevant_session_index"], statements, strict=True)
        old, new = (_stating(turns, sessions[index], text) for index, text in pairs)
    told = f"It used to be: {statements[0]} Later: {statements[1]} So: {record.get('explanation', '')}"
    criterion = ("Does the reply go by the later state, and avoid relying on the earlier one?", True)
    asked = []
    for name, text in record["probing_queries"].items():
        category = f"{record.get('type', '')} {_STALE_PROBES.get(name, name)}".strip()
        key = Key(category, told, [new], [Update(old, new)], name == "dim2_query", criteria=(criterion,))
        asked.append((Question(text), key))
    yield Case(str(record.get("uid", "")), Story(turns), asked, is_cut_down)


def _stating(turns: list[Turn], session: range, statement: str) -> set[int]:
    """A session puts its statement in other words. This takes the user's turn that has most of them."""
    words, own = set(words_of(statement)), [place for place in session if turns[place].speaker == "user"]
    return {max(own or session, key=lambda place: len(words.intersection(words_of(turns[place].text))))}


def _memora(record: Record) -> Iterator[Case]:
    turns, telling = list[Turn](), dict[int, set[int]]()
    for session in sorted(record["sessions"], key=lambda each: each["session_id"]):
        said, day = session["conversation"], _time(session["date"])
        spoken = (("user" if turn["speaker"].startswith("user") else "assistant", turn["message"]) for turn in said)
        added = _add(
            turns, spoken, max([day + timedelta(hours=8), *(last.at + timedelta(minutes=1) for last in turns[-1:])])
        )
        marked = {place for place, turn in zip(added, said, strict=True) if turn.get("share_memory")}
        telling[session["session_id"]] = marked or set(added)
    asked = []
    for category, questions in record["questions"].items():
        for each in questions:
            proof = each["memory_evidence"]
            evidence = [telling[id] for id in dict.fromkeys(_sessions_in(proof)) if id in telling]
            gone = (each.get("forgetting_evidence") or {}).get("forgotten_items", ())
            updates = [_dropped(turns, telling, item) for item in gone if item.get("session_id") in telling]
            checks = each.get("evaluation", {}).get("evaluation_questions", ())
            criteria = tuple((check["evaluation_question"], check["expected_answer"] == "yes") for check in checks)
            totals = [value for name, value in proof.items() if "total" in name and isinstance(value, int | float)]
            exact = tuple(totals[:1]) if category == "reasoning" else ()
            key = Key(category, "", evidence, [u for u in updates if u.old], exact=exact, criteria=criteria)
            asked.append((Question(each["question"], _time(each["question_date"]) + timedelta(1, -1)), key))
    yield Case(str(record.get("persona", "")), Story(turns), asked)


def _sessions_in(value: Any, name: str = "") -> Iterator[int]:
    if isinstance(value, dict):
        yield from (id for key, item in value.items() for id in _sessions_in(item, key))
    elif isinstance(value, list):
        yield from (id for item in value for id in _sessions_in(item, name))
    elif name in ("session_id", "session_history") and isinstance(value, int):
        yield value


def _dropped(turns: list[Turn], telling: dict[int, set[int]], item: Record) -> Update:
    value, when = as_text(item.get("value")), item["session_id"]
    earlier = (place for id, places in telling.items() if id < when for place in places)
    return Update(
        {place for place in earlier if value and value.lower() in turns[place].text.lower()}, telling[when], value
    )


def _memora_folder(file: Path, record: Record) -> Record:
    """As it is published, a persona's questions have a folder of sessions beside them."""
    if "sessions" in record:
        return record
    if not (files := sorted((file.parent / "conversations").glob("*.json"))):
        raise InputError(f"{file} has Memora's questions, but no folder `conversations` is beside it")
    return record | {"sessions": [session for each in files for session in records(each)]}


def mquake(all_of_them: list[Record], asked: list[Record]) -> Iterator[Case]:
    """Every case is in the one story, as it was and then as it is edited. It is told in sentences, and in triples."""
    for form in ("sentences", "triples"):
        turns, places = list[Turn](), dict[tuple[str, str], int]()
        for prefix, at in (("", _UNDATED), ("new_", _UNDATED.replace(year=2024))):
            for turn in (hop for record in all_of_them for hop in _hops(record, prefix, form, at)):
                if places.setdefault((prefix, turn.text), len(turns)) == len(turns):
                    turns.append(turn._replace(thread=f"s{len(turns)}"))
        questions = []
        for record in asked:
            old, new = ([hop.text for hop in _hops(record, prefix, form, _UNDATED)] for prefix in ("", "new_"))
            evidence = [{places["new_", text], places.get(("", text), places["new_", text])} for text in new]
            first = [(a, b) for a, b in zip(old, new, strict=False) if a != b][:1]  # after it, the chains part
            updates = [Update({places["", a]}, {places["new_", b]}) for a, b in first]
            exact = (record["new_answer"], *record.get("new_answer_alias", ()))
            key = Key(form, record["new_answer"], evidence, updates, exact=exact)
            questions += [(Question(text), key) for text in record["questions"]] * bool(new)
        if questions:
            yield Case(form, Story(turns), questions)


def _hops(record: Record, prefix: str, form: str, at: datetime) -> Iterator[Turn]:
    if form == "sentences":
        return (Turn("user", f"{hop['cloze']} {hop['answer']}.", at, "") for hop in record[f"{prefix}single_hops"])
    triples = record.get(f"{prefix}triples") or record.get("orig", {}).get(f"{prefix}triples_labeled", ())
    return (Turn("user", f"{s}, {relation}: {o}", at, "", (s, relation, o)) for s, relation, o in triples)


def _ama(record: Record) -> Iterator[Case]:
    """Its questions count steps from 0, and a run counts from 1. So step 0 goes with the task."""
    steps = [{name: step.get(name) for name in ("turn_idx", "action", "observation")} for step in record["trajectory"]]
    texts = [
        f"Step {s['turn_idx']}. Action: {as_text(s['action'])}\nObservation: {as_text(s['observation'])}" for s in steps
    ]
    start = int(bool(steps) and steps[0]["turn_idx"] == 0)
    task = "\n".join([as_text(record.get("task")) or "No task is given.", *texts[:start]])
    turns = list[Turn]()
    _add(turns, [("user", task), *(("agent", text) for text in texts[start:])], _UNDATED)
    run = {"task": task, "trajectory": [step | {"action": step["action"] or "none"} for step in steps[start:]]}
    places = {step["turn_idx"]: place for place, step in enumerate(steps, 1 - start)}
    asked = []
    for each in record["qa_pairs"]:  # they cite no evidence, but many name their steps
        named = dict.fromkeys(map(int, re.findall(r"(?i)\b(?:step|turn)s? (\d{1,6})\b", each["question"])))
        evidence = [{places[number]} for number in named if number in places]
        category = _AMA_CATEGORIES.get(each.get("type"), as_text(each.get("type")))
        asked.append((Question(each["question"]), Key(category, as_text(each["answer"]), evidence)))
    yield Case(str(record.get("episode_id", "")), Story(turns, run if run["trajectory"] else None), asked)


class Layout(NamedTuple):
    name: str
    fields: set[str]
    read: Callable[[Record], Iterator[Case]] | None  # None where the cases share a story


LAYOUTS = [
    Layout("LoCoMo", {"qa", "conversation"}, _locomo),
    Layout("LongMemEval", {"question_id", "question_type"}, _longmemeval),
    Layout("STALE", {"M_old", "probing_queries"}, _stale),
    Layout("MQuAKE", {"new_single_hops", "questions"}, None),
    Layout("AMA-Bench", {"qa_pairs", "trajectory"}, _ama),
    Layout("Memora", {"questions", "persona"}, _memora),
]


def records(file: Path) -> Iterator[Record]:
    try:
        for item in jsonstream.items(TextFile(file)):
            if item.problem or not isinstance(item.value, dict):
                raise InputError(f"{file} line {item.line}: {item.problem or 'it is no object'}")
            yield item.value
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def layout_of(file: Path) -> Layout | None:
    if not file.is_file() or file.suffix.lower() == ".toml":
        return None
    first = next(jsonstream.items(TextFile(file)), None)
    fields = first.value.keys() if first and isinstance(first.value, dict) else set()
    return next((layout for layout in LAYOUTS if layout.fields <= fields), None)


def cases(file: Path, layout: Layout, is_wanted: Callable[[int], bool]) -> Iterator[Case]:
    """One at a time, since a published file may have gigabytes."""
    number = 0
    try:
        if layout.read is None:
            every = list(records(file))
            yield from mquake(every, [record for number, record in enumerate(every) if is_wanted(number)])
            return
        for number, record in enumerate(records(file)):
            if is_wanted(number):
                whole = _memora_folder(file, record) if layout.name == "Memora" else record
                yield from (case._replace(id=f"{number} {case.id}".strip()) for case in layout.read(whole))
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        problem = f"it lacks {json.dumps(str(error.args[0]))}" if isinstance(error, KeyError) else error
        problem = "its lists differ in length" if str(problem).startswith("zip()") else problem
        where = f", case {number}," if layout.read else ""
        raise InputError(f"{file}{where} is not as {layout.name} is published: {problem}") from None
