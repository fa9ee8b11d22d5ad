"""The commands for text: storing it, and recalling it."""

import os
import sys
from typing import TYPE_CHECKING, Any

from graphmem.cli.arguments import Arguments, Commands, Parser, moment, open_store, pair
from graphmem.cli.output import note, print_json, print_superseded, print_table, progress, show
from graphmem.values import limits
from graphmem.values.errors import InputError
from graphmem.values.rows import cell

if TYPE_CHECKING:
    from graphmem.recall.results import Brief, Recall


def register(commands: Commands) -> None:
    parser = commands.add(observe)
    parser.add_argument("text", help="or - to read it from standard input")
    parser.add_argument("--observed-at", metavar="TIME")
    parser.add_argument("--thread", help="the conversation that it belongs to")
    parser.add_argument("--id", help="your own; a retried call is then stored once")
    parser.add_argument("--kind", help="default: message. state, handoff and worklog fade")
    parser.add_argument("--revises", metavar="ID", help="the observation that this one corrects")
    parser.add_argument("--speaker", help='who "I" is; default: user')
    commands.add(extract).add_argument("ids", metavar="id", nargs="*", help="default: every text")
    for name in ("observe", "extract", "ingest"):
        offer_llm(commands.named[name])

    parser = commands.add(recall, timed=True)
    parser.add_argument("question")
    parser.add_argument("--diversity", type=float, default=0, help="from 0 to 1")
    parser.add_argument("--explain", action="store_true", help="show the parts of each score")
    for parser, floor in ((commands.named["recall"], 0), (commands.add(brief, timed=True), 0.1)):
        parser.add_argument("-k", type=int, default=10, help="how many texts; default: 10")
        parser.add_argument("--speaker", default="user", help='who "I" is; default: user')
        parser.add_argument("--min-score", type=float, default=floor, metavar="SCORE", help=f"default: {floor}")
        parser.add_argument("--prompt", type=int, metavar="TOKENS", help="print it for a model, within a budget")
    parser = commands.add(list_, name="list", timed=True)
    parser.add_argument("--kind")
    parser.add_argument("--limit", type=int, metavar="N")
    for name in ("recall", "brief", "list"):
        commands.named[name].add_argument("--no-decay", action="store_true", help="let nothing fade")
        commands.named[name].add_argument("--half-life", metavar="KIND=DAYS", type=pair, action="append", default=[])
    commands.add(index)


def offer_llm(parser: Parser) -> None:
    said = "extract with this model; any key goes in GRAPHMEM_LLM_KEY"
    parser.add_argument("--llm", nargs=2, metavar=("URL", "MODEL"), help=said)


def extractor(arguments: Arguments) -> Any:
    if not arguments.llm:
        return None
    from graphmem.text.llm import LLMExtractor

    return LLMExtractor(*arguments.llm, api_key=os.environ.get("GRAPHMEM_LLM_KEY"))


def _half_lives(arguments: Arguments) -> dict[str, float]:
    try:
        return {kind: float(days) for kind, days in arguments.half_life}
    except ValueError:
        raise InputError("--half-life takes a kind and a number of days, such as state=3") from None


def observe(arguments: Arguments) -> None:
    """Store a text, and the facts that it states."""
    text = sys.stdin.read(limits.TEXT + 1).strip() if arguments.text == "-" else arguments.text
    options = {name: getattr(arguments, name) for name in ("speaker", "observed_at", "thread", "id", "kind", "revises")}
    with open_store(arguments, create=True, extractor=extractor(arguments)) as mem:
        done = mem.observe(text, **options)
    if arguments.json:
        return print_json(done)
    print(f"observed {cell(done.id)}")
    for claim in done.claims:
        verb = claim.status if claim.status != "asserted" else "ends" if claim.op == "end" else "states"
        print(f"  {verb}: {cell(claim.subject)} {cell(claim.relation)} {cell(claim.object)}".rstrip())
    print_superseded(done.superseded)
    return None


def extract(arguments: Arguments) -> int:
    """Read stored texts again, as after a change of phrasings or extractor."""
    with open_store(arguments, extractor=extractor(arguments)) as mem:
        done = mem.extract(*arguments.ids)
    print_json(done) if arguments.json else print(done)
    for id, problem in list(done.failed.items())[:5]:
        note(f"{id}: {problem}")
    return 1 if done.failed else 0


def _options(arguments: Arguments) -> dict[str, Any]:
    own = {name: getattr(arguments, name) for name in ("k", "speaker", "min_score")}
    return {**own, **moment(arguments), "decay": not arguments.no_decay}


def recall(arguments: Arguments) -> None:
    """Answer a question with corrections, current facts, unknown slots and evidence."""
    with open_store(arguments, half_lives=_half_lives(arguments)) as mem:
        found = mem.recall(arguments.question, diversity=arguments.diversity, **_options(arguments))
    _print(arguments, found)
    if arguments.explain and not arguments.json and found.evidence:
        print("\nscores:")
        cells = [
            [cell(e.id), " + ".join(f"{v:.2f} {part}" for part, v in e.parts.items()), f"{e.fade:.2f}"]
            for e in found.evidence
        ]
        print_table(["id", "parts", "fade"], cells, "  ")


def brief(arguments: Arguments) -> None:
    """Sum up for an agent starting work: fresh notes and the latest facts."""
    with open_store(arguments, half_lives=_half_lives(arguments)) as mem:
        _print(arguments, mem.brief(**_options(arguments)))


def _print(arguments: Arguments, found: "Recall | Brief") -> None:
    if arguments.json:
        print_json(found)
    elif arguments.prompt is not None:
        print(found.to_prompt(arguments.prompt))
    elif not (sections := found._sections()):
        note(repr(found))
    else:
        for number, (name, rows) in enumerate(sections.items()):
            print("\n" * bool(number) + f"{name}:")
            print_table(*rows._table(), "  ", widest=200)


def list_(arguments: Arguments) -> None:
    """List what has been observed, newest first, with its age in days and its fade."""
    with open_store(arguments, half_lives=_half_lives(arguments)) as mem:
        options = {"kind": arguments.kind, "limit": arguments.limit, "decay": not arguments.no_decay}
        show(arguments, mem.observations(**options, **moment(arguments)), "nothing has been observed")


def index(arguments: Arguments) -> None:
    """Embed every text now, so that recall need not."""
    with open_store(arguments) as mem, progress("index", "texts") as advance:
        mem.index(progress=advance)
