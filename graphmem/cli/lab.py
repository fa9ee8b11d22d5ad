"""`graphmem eval`."""

import re
import shlex
from collections import Counter
from functools import partial

from graphmem.cli.arguments import Arguments, Commands, page
from graphmem.cli.models import extractor, offer_llm
from graphmem.cli.output import note, print_json, print_table, progress
from graphmem.memory import Memory
from graphmem.values.errors import InputError

_MAX_FAILURES_SHOWN = 10


def register(commands: Commands) -> None:
    parser = commands.add(eval_, name="eval", store=False)
    option = parser.add_argument
    option("files", nargs="*", metavar="FILE", help="scenario files of your own, or folders of them")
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


def eval_(arguments: Arguments) -> int:
    """Check that a memory serves no stale facts. Exit status 1 if it fails the gate."""
    from graphmem.lab.evaluation import evaluate
    from graphmem.lab.results import bounds
    from graphmem.text.english.grammar import Grammar

    gate = {name: getattr(arguments, name) for name in ("min_accuracy", "max_stale_rate", "layer")}
    bounds(**gate)
    if arguments.phrasings and arguments.llm:
        raise InputError("give either --phrasings or --llm")
    memory = partial(Memory, extractor=Grammar(arguments.phrasings) if arguments.phrasings else extractor(arguments))
    options = {name: getattr(arguments, name) for name in ("built_in", "url", "seed", "seeds")}
    with progress("eval", " cases") as advance:
        done = evaluate(arguments.files, memory=memory, progress=advance, **options)
    done.manifest["command"] = re.sub(r"://[^/\s]*@", "://", shlex.join(["graphmem", *arguments.argv]))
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
    for why, count in done.skipped.items():
        note(f"skipped {count:,} in the {why}")
    if arguments.html:
        done.to_html(arguments.html)
        note(f"wrote {arguments.html}")
    note(f"failed: {'; '.join(shortfalls)}" if shortfalls else f"passed, in the {arguments.layer} layer")
    return int(bool(shortfalls))
