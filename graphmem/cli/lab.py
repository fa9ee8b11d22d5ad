"""`graphmem eval`."""

import argparse
import os
import re
import shlex
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from graphmem.cli.arguments import Arguments, Commands, page, pair, picked
from graphmem.cli.models import extractor, json_or_text, offer_llm
from graphmem.cli.output import note, print_json, print_table, progress
from graphmem.memory import Memory
from graphmem.values.errors import InputError
from graphmem.values.rows import aligned, cell

_MAX_FAILURES_SHOWN = 10
_FOR_BENCHMARKS = "answer_model judge model_option journal without peer cases category among k budget".split()


def register(commands: Commands) -> None:
    parser = commands.add(eval_, name="eval", store=False)
    option = parser.add_argument
    option(
        "files",
        nargs="*",
        metavar="FILE",
        help="scenario files of your own, or folders of them; or one published benchmark",
    )
    option("--no-built-in", dest="built_in", action="store_false", help="play only your files")
    option("--url", help="test the system behind the black-box routes there; it is reset again and again")
    option("--phrasings", metavar="FILE", help="extract with these phrasings too")
    offer_llm(parser)
    option("--seed", type=int, default=0, help="the first seed; default: 0")
    option("--seeds", type=int, default=5, help="how many seeds to play; default: 5")
    option("--min-accuracy", type=float, metavar="SHARE", help="fail under this; default: 1, if no bound is given")
    option("--max-stale-rate", type=float, metavar="SHARE", help="fail if more answers than this are stale")
    option("--layer", choices=["direct", "text"], default="direct", help="the one that is gated; default: direct")
    option("--json", action="store_true", help="print JSON, with a manifest and every answer")
    option("--html", type=page, metavar="PAGE", nargs="?", const="eval.html", help="write a report; default: eval.html")
    option("--embedder", metavar="MODEL", help="in place of the default, such as multilingual")
    option("--reranker", metavar="MODEL", help="score the best texts again, as with ms-marco")
    option = parser.add_argument_group("for a published benchmark").add_argument
    model: dict[str, Any] = {"nargs": 2, "metavar": ("URL", "MODEL"), "action": "append"}
    option("--answer-model", **model, help="answers from each prompt; repeat it. Any key goes in GRAPHMEM_ANSWER_KEY")
    option("--judge", **model, help="checks the replies; repeat it. Any key goes in GRAPHMEM_JUDGE_KEY")
    option("--model-option", metavar="NAME=VALUE", type=pair, action="append", help="a field of each request to those")
    option(
        "--journal", metavar="FILE", help="keeps each prompt and reply, and resumes; with models, FILE.journal.jsonl"
    )
    option(
        "--without", metavar="MECHANISM", action="append", help="also play with this switched off, or all; repeat it"
    )
    option("--peer", metavar="NAME=URL", type=pair, action="append", help="a system to compare with; repeat it")
    option("--cases", metavar="FROM:TO:STEP", type=_slice, help="the records to play, from 0, such as :20 or 1::2")
    option("--category", help="only the questions of this category")
    option("--among", metavar="FILE", help="surround stories that lack a haystack with turns of this LongMemEval file")
    option("-k", type=int, help="the texts that each system gives; default: 10")
    option("--budget", type=int, metavar="TOKENS", help="of each prompt; default: 1500")


def _slice(text: str) -> slice:
    if not re.fullmatch(r"\d{0,9}(:\d{0,9}){1,2}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no range, such as :20, 3: or 1::2")
    return slice(*(int(part) if part else None for part in text.split(":")))


def eval_(arguments: Arguments) -> int:
    """Check that a memory serves no stale facts, or play a published benchmark. Exit status 1 if it fails the gate."""
    from graphmem.lab.evaluation import evaluate
    from graphmem.lab.public.layouts import layout_of
    from graphmem.lab.results import bounds
    from graphmem.text.english.grammar import Grammar

    gate = {name: getattr(arguments, name) for name in ("min_accuracy", "max_stale_rate", "layer")}
    bounds(**gate)
    if arguments.phrasings and arguments.llm:
        raise InputError("give either --phrasings or --llm")
    reader = Grammar(arguments.phrasings) if arguments.phrasings else extractor(arguments)
    memory = partial(Memory, extractor=reader, **picked(arguments, "embedder", "reranker"))
    if any(layout_of(Path(file)) for file in arguments.files):
        return _benchmark(arguments, memory)
    if given := [name for name in _FOR_BENCHMARKS if getattr(arguments, name) is not None]:
        flag = "-k" if given[0] == "k" else f"--{given[0].replace('_', '-')}"
        raise InputError(f"{flag} is for a published benchmark, and no file is one")
    options = {name: getattr(arguments, name) for name in ("built_in", "url", "seed", "seeds")}
    with progress("eval", " cases") as advance:
        done = evaluate(arguments.files, memory=memory, progress=advance, **options)
    done.manifest["command"] = _command(arguments)
    shortfalls = done.shortfalls(**gate)
    if arguments.json:
        print_json({"passed": not shortfalls, "shortfalls": shortfalls, **done.to_dict()})
    else:
        print_table(*done.scores._table())
        if failed := done.failed_cases(arguments.layer):
            cases = "1 case" if len(failed) == 1 else f"{len(failed)} cases"
            print(f"\n{cases} failed in the {arguments.layer} layer, each shown once:")
            print_table(*failed._table(_MAX_FAILURES_SHOWN), widest=60)
    for score in done.scores:
        if score.system == done.system and score.causes:
            counts = ", ".join(f"{count} in {cause}" for cause, count in Counter(score.causes).most_common())
            note(f"wrong answers in the {score.layer} layer, over all seeds: {counts}")
    for why, number in done.skipped.items():
        note(f"skipped {number:,} in the {why}")
    if arguments.html:
        done.to_html(arguments.html)
        note(f"wrote {arguments.html}")
    note(f"failed: {'; '.join(shortfalls)}" if shortfalls else f"passed, in the {arguments.layer} layer")
    return int(bool(shortfalls))


def _benchmark(arguments: Arguments, memory: Callable[[], Memory]) -> int:
    from graphmem.lab.public.running import benchmark

    if len(arguments.files) > 1:
        raise InputError("give a published benchmark by itself, with no other file")
    if arguments.min_accuracy is not None and not arguments.answer_model:
        raise InputError("on a published benchmark, --min-accuracy needs --answer-model and --judge")
    options = picked(arguments, "url", "journal", "without", "cases", "category", "among", "k", "budget")
    options |= {"answer_models": _keyed(arguments.answer_model, "ANSWER"), "judges": _keyed(arguments.judge, "JUDGE")}
    options["options"] = {name: json_or_text(text) for name, text in arguments.model_option or ()}
    options["peers"] = dict(arguments.peer or ())
    if arguments.answer_model and not arguments.journal:
        options["journal"] = f"{Path(arguments.files[0]).stem}.journal.jsonl"
    if options["journal"]:
        note(f"keeping each result in {options['journal']}; the same command resumes from it")
    with progress("eval", " questions") as advance:
        given = {name: value for name, value in options.items() if value is not None}
        done = benchmark(arguments.files[0], memory=memory, progress=advance, **given)
    done.manifest["command"], shortfalls = _command(arguments), []
    if (done.accuracy or 0) < (arguments.min_accuracy or 0):
        shortfalls.append(f"the accuracy is {done.accuracy:.1%}, under {100 * arguments.min_accuracy:g}%")
    if (most := arguments.max_stale_rate) is not None and done.stale_exposed is None:
        shortfalls.append("--max-stale-rate cannot be checked, since none of these questions has an outdated turn")
    elif most is not None and done.stale_exposed > most:
        shortfalls.append(f"the stale evidence exposed is {done.stale_exposed:.1%}, over {100 * most:g}%")
    if arguments.json:
        print_json({"passed": not shortfalls, "shortfalls": shortfalls, **done.to_dict()})
    else:
        keyed = ["evidence_recall" in probe.marks for probe in done.probes if probe.system == done.system]
        print(f"{done.name}, {len(keyed):,} questions, of which {sum(keyed):,} have an answer with evidence to recall")
        for title, heads, rows in done._tables():
            print(f"\n{cell(title)}:", aligned(heads, [list(map(cell, row)) for row in rows]), sep="\n")
    if arguments.html:
        done.to_html(arguments.html)
        note(f"wrote {arguments.html}")
    if shortfalls:
        note(f"failed: {'; '.join(shortfalls)}")
    return int(bool(shortfalls))


def _keyed(models: list[list[str]] | None, role: str) -> list[tuple[str | None, ...]]:
    """A second model may be on another host, so its key is in a variable of its own, which ends in _2."""
    names = (f"GRAPHMEM_{role}_KEY{f'_{number}' if number > 1 else ''}" for number in count(1))
    return [(*model, os.environ.get(name)) for model, name in zip(models or (), names, strict=False)]


def _command(arguments: Arguments) -> str:
    return re.sub(r"://[^/\s]*@", "://", shlex.join(["graphmem", *arguments.argv]))
