"""`graphmem.benchmark`."""

import hashlib
import json
import os
import platform
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

import graphmem
from graphmem.lab.evaluation import empty
from graphmem.lab.public import layouts, marking, models
from graphmem.lab.public.audit import audit
from graphmem.lab.public.contenders import BASELINES, Ask, Baselines, Ours, Remembering, Theirs
from graphmem.lab.public.journal import Journal, identity
from graphmem.lab.public.results import ALL, Audited, Benchmark, Measure, Probe, measures
from graphmem.lab.public.stories import Case, Key, Question, Story, Turn
from graphmem.lab.remote import Client
from graphmem.lab.systems import Unsupported
from graphmem.memory import Memory, StrPath
from graphmem.recall.settings import MECHANISMS
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted
from graphmem.values.rows import Rows

SWITCHES = (*MECHANISMS, "extraction")

_FILLERS = 50  # turns around a story that lacks its haystack
_HEADLINES = ("evidence_recall", "stale_exposed", "premises_corrected", "irrelevant_state")


def benchmark(
    file: StrPath,
    *,
    memory: Callable[[], Memory] = Memory,
    url: str | None = None,
    peers: Mapping[str, str] | None = None,
    without: str | Iterable[str] = (),
    answer_models: Iterable[Sequence[str | None]] = (),
    judges: Iterable[Sequence[str | None]] = (),
    options: Mapping[str, Any] | None = None,
    journal: StrPath | None = None,
    cases: slice | None = None,
    category: str | None = None,
    among: StrPath | None = None,
    k: int = 10,
    budget: int = 1500,
    progress: Callable[[int, int], object] | None = None,
) -> Benchmark:
    """Play a published benchmark into a memory and three baselines. No system is shown an answer or a label.

    Args:
        file: LoCoMo, LongMemEval, STALE, Memora, MQuAKE or AMA-Bench, as it is published.
        memory: Makes an empty `Memory` with your set-up. It is called for each story.
        url: Test the system behind the black-box routes there. A token is read from GRAPHMEM_TOKEN.
        peers: More such systems to compare with, by name. They are sent no token.
        without: Mechanisms to switch off, each in turn; or "all".
        answer_models: Each `(base_url, name)` or `(base_url, name, api_key)`, of any OpenAI-compatible endpoint.
        judges: Likewise. They check the replies against the key.
        options: More fields of each request to those. By default, a temperature of 0.
        journal: A file for each prompt and reply. If it exists, the run goes on from where that one stopped.
        cases: Which of the file's records to play, such as `slice(1, None, 2)`.
        category: Only the questions of this category.
        among: A LongMemEval file. Fifty of its user's turns then surround each story that lacks its haystack.
        k: How many texts each system gives.
        budget: The tokens of its prompt.
        progress: Called with the number of questions done, and the total.

    Example:
        >>> import json, pathlib
        >>> pair = {"M_old": "I live in Leeds.", "t_old": "2020", "M_new": "I moved to York.", "t_new": "2024"}
        >>> pair["probing_queries"] = {"dim2_query": "As I live in Leeds, where can I swim?"}
        >>> _ = pathlib.Path("stale.jsonl").write_text(json.dumps(pair))
        >>> done = benchmark("stale.jsonl")
        >>> done.name, done.premises_corrected
        ('STALE', 1.0)
    """
    path, off = limits.path(file, "the benchmark"), _switches(without)
    if (layout := layouts.layout_of(path)) is None:
        known = ", ".join(each.name for each in layouts.LAYOUTS)
        raise InputError(f"{path} is none of {known}" if path.exists() else f"{path} does not exist")
    if not limits.count(k, "k") or not limits.count(budget, "budget"):
        raise InputError("k and budget must be at least 1")
    options = {"temperature": 0, **(options or {})}
    readers, judging = ([models.Model(each, options) for each in given] for given in (answer_models, judges))
    if bool(readers) != bool(judging) or any(len({m.name for m in own}) < len(own) for own in (readers, judging)):
        raise InputError("accuracy needs both an answer model and a judge, and no two of either with one name")
    clients = {name: Client(address, None) for name, address in (peers or {}).items()}
    if taken := [name for name in clients if name in ("graphmem", *BASELINES) or name.startswith("without ")]:
        raise InputError(f"a peer cannot be named {quoted(taken[0])}")
    tested = Client(url, os.environ.get("GRAPHMEM_TOKEN")) if url else None
    clients |= {tested.url: tested} if tested else {}
    surrounding = limits.path(among, "among") if among else None
    played = partial(_cases, path, layout, _wanted(cases), category, _fillers(surrounding) if surrounding else [])
    counts = [(len(case.asked), case.lacks_haystack) for case in played()]  # so that a bad record is refused at once
    if not counts:
        raise InputError(
            f"{path} has no question among those cases{f' in the category {category!r}' if category else ''}"
        )
    with empty(memory) as mem:
        embedder, set_up = Remembering(mem._settings.given_embedder or None), _set_up(mem)
    settings: dict[str, Any] = {"version": graphmem.__version__, "file_hash": _hash(path)}
    settings["among"] = surrounding and _hash(surrounding)
    settings |= {"k": k, "budget": budget, "category": category, "set_up": set_up, "options": options}
    kept = Journal(limits.path(journal, "the journal") if journal else None, json.loads(json.dumps(settings)))
    manifest = settings | {"file": path.name, "cases": cases and [cases.start, cases.stop, cases.step], "without": off}
    manifest |= {"answer_models": [each.name for each in readers], "judges": [each.name for each in judging]}
    abouts = {name: _about(client) for name, client in clients.items()}
    manifest |= {"peers": abouts, "command": None}
    manifest |= {"journal": journal and Path(journal).name, "python": platform.python_version()}
    manifest["lacks_haystack"] = any(lacks for _, lacks in counts)
    identities = {name: identity(client.url, abouts[name]) for name, client in clients.items()}
    player = _Player(memory, embedder, clients, identities, off, readers, judging, kept, k, budget)
    probes, total = Rows[Probe]((), Probe), sum(count for count, _ in counts)
    for done, answered in enumerate((each for case in played() for each in player.play(case)), 1):
        probes += answered
        if progress:
            progress(done, total)
    return _summed_up(layout.name, tested.url if tested else "graphmem", probes, manifest)


def _switches(without: str | Iterable[str]) -> list[str]:
    given = [without] if isinstance(without, str) else list(without)
    if unknown := [name for name in given if name not in (*SWITCHES, "all")]:
        raise InputError(f"there is no mechanism {quoted(unknown[0])}; there are {', '.join(SWITCHES)}, or all")
    return [name for name in SWITCHES if name in given or "all" in given]


def _wanted(cases: slice | None) -> Callable[[int], bool]:
    if cases is None:
        return lambda _: True
    if (
        not isinstance(cases, slice)
        or cases.step == 0
        or any((n or 0) < 0 for n in (cases.start, cases.stop, cases.step))
    ):
        raise InputError("cases must be a slice with no negative number, such as slice(0, 20)")
    return range(*cases.indices(2**62)).__contains__


def _cases(
    path: Path, layout: layouts.Layout, is_wanted: Callable[[int], bool], category: str | None, fillers: list[str]
) -> Iterator[Case]:
    for case in layouts.cases(path, layout, is_wanted):
        if asked := [(question, key) for question, key in case.asked if category in (None, key.category)]:
            yield _surrounded(case._replace(asked=asked), fillers if case.lacks_haystack else [])


def _fillers(file: Path) -> list[str]:
    if (layout := layouts.layout_of(file)) is None or layout.name != "LongMemEval":
        raise InputError(f"{file} is no LongMemEval file")
    others = (
        case for case in layouts.cases(file, layout, lambda _: True) if case.asked[0][1].category != "knowledge-update"
    )
    return list(dict.fromkeys(turn.text for case in others for turn in case.story.turns if turn.speaker == "user"))


def _surrounded(case: Case, fillers: list[str]) -> Case:
    """Most fall between the story's own turns, where they can be taken for news of the first."""
    own, chance = case.story.turns, random.Random(case.id)
    if not (own and fillers):
        return case
    said, first = {turn.text for turn in own}, min(turn.at for turn in own)
    span = max(max(turn.at for turn in own) - first, timedelta(hours=1))
    drawn = [text for text in chance.sample(fillers, min(_FILLERS, len(fillers))) if text not in said]
    every = own + [
        Turn("user", text, first + span * chance.uniform(-0.1, 1.1), f"f{n}") for n, text in enumerate(drawn)
    ]
    order = sorted(range(len(every)), key=lambda place: every[place].at)
    moved, threads = {old: new for new, old in enumerate(order)}, dict[str, str]()
    turns = [every[p]._replace(thread=threads.setdefault(every[p].thread, f"s{new}")) for new, p in enumerate(order)]

    def placed(places: set[int]) -> set[int]:
        return {moved[place] for place in places}

    asked = []
    for question, key in case.asked:
        updates = [update._replace(old=placed(update.old), new=placed(update.new)) for update in key.updates]
        asked.append((question, replace(key, evidence=list(map(placed, key.evidence)), updates=updates)))
    return case._replace(story=Story(turns), asked=asked)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _set_up(mem: Memory) -> dict[str, Any]:
    settings = mem._settings
    embedder, extractor = settings.given_embedder, settings.given_extractor
    return {
        "extractor": "built-in"
        if extractor is None
        else f"{type(extractor).__name__} {getattr(extractor, 'model', '')}".strip(),
        "embedder": "default" if embedder is None else embedder and embedder.name,
        "reranker": settings.reranker and getattr(settings.reranker, "name", "a function"),
    }


def _about(client: Client) -> dict[str, Any]:
    try:
        said = client.call("about", None)
    except Unsupported:
        return {}
    return {name: str(value)[:200] for name, value in said.items() if value} if isinstance(said, dict) else {}


@dataclass
class _Player:
    memory: Callable[[], Memory]
    embedder: Remembering
    clients: dict[str, Client]
    identities: dict[str, str]  # of each peer, so that one which is elsewhere or set up otherwise is played again
    without: list[str]
    readers: list[models.Model]
    judges: list[models.Model]
    journal: Journal
    k: int
    budget: int

    def play(self, case: Case) -> Iterator[list[Probe]]:
        with ExitStack() as stack:
            systems = self._systems(case.story, stack)
            for number, (question, key) in enumerate(case.asked, 1):
                yield [self._probe(case, number, question, key, *system) for system in systems.items()]

    def _systems(self, story: Story, stack: ExitStack) -> dict[str, Ask]:
        """Each is told the story only once it is asked, so that a run that goes on skips what is done."""

        @cache
        def ours(extract: bool) -> Ours:
            mem = stack.enter_context(empty(self.memory))
            mem._settings.given_embedder = mem._settings.given_embedder is not False and self.embedder
            return Ours(mem, story, extract, self.k, self.budget)

        def ask_ours(off: str | None, question: Question) -> Any:
            return ours(off != "extraction").ask(question, off)

        simple = cache(lambda: Baselines(self.embedder, story, self.k, self.budget))
        theirs = cache(lambda name: Theirs(self.clients[name], story, self.k, self.budget))
        systems: dict[str, Ask] = {"graphmem": partial(ask_ours, None)}
        systems |= {name: partial(lambda name, question: theirs(name).ask(question), name) for name in self.clients}
        systems |= {name: partial(lambda name, question: simple().ask(question, name), name) for name in BASELINES}
        return systems | {f"without {off}": partial(ask_ours, off) for off in self.without}

    def _probe(self, case: Case, number: int, question: Question, key: Key, system: str, ask: Ask) -> Probe:
        def serve() -> dict[str, Any]:
            served = ask(question)
            return {"question": question.text, "prompt": served.prompt, "marks": marking.marks(case.story, key, served)}

        tokens, replies = Counter[str](), {}
        at = system, self.identities.get(system, ""), case.id, str(number), question.text
        served = self.journal.result(at, serve)
        marks = {name: value for name, value in served["marks"].items() if value is not None}
        for reader in self.readers:
            said = self.journal.result(
                (*at, reader.identity), partial(models.answer, reader, served["prompt"], question)
            )
            replies[reader.name] = said["reply"]
            tokens["answer"] += said["tokens"] or 0
            for judge in self.judges:
                checks = models.judge(judge, question, key, said["reply"]) if said["reply"] is not None else ()
                verdicts = self.journal.result((*at, reader.identity, judge.identity), partial(list, checks))
                tokens["judge"] += sum(each["tokens"] or 0 for each in verdicts)
                passed = [each["passed"] for each in verdicts] or [None]
                is_first = (reader, judge) == (self.readers[0], self.judges[0])
                marks["accuracy" if is_first else f"accuracy of {reader.name} by {judge.name}"] = float(all(passed))
                marks["unjudged"] = max(marks.get("unjudged", 0.0), float(None in passed))
        return Probe(
            system, case.id, number, key.category, question.text, served["prompt"], marks, replies, dict(tokens)
        )


def _summed_up(name: str, tested: str, probes: Rows[Probe], manifest: dict[str, Any]) -> Benchmark:
    found = Rows(measures(probes, tested), Measure)
    own = {each.measure: each.rate.value for each in found if (each.system, each.category) == (tested, ALL)}
    tokens = defaultdict[str, Counter[str]](Counter)
    for probe in (probe for probe in probes if probe.replies):
        tokens[probe.system].update(probe.tokens)
    recall, stale, premises, irrelevant = map(own.get, _HEADLINES)
    used, audited = {system: dict(counts) for system, counts in tokens.items()}, audit(tested, found, probes, manifest)
    tables = found, Rows(audited, Audited), probes
    return Benchmark(name, tested, recall, stale, premises, irrelevant, own.get("accuracy"), used, manifest, *tables)
