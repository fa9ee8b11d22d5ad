"""The commands for text: storing it, and recalling it."""

import sys
from argparse import BooleanOptionalAction
from typing import Any

import graphmem
from graphmem.cli.arguments import Arguments, Commands, by_name, moment, open_store, picked, window_of
from graphmem.cli.models import extractor, json_or_text, offer_llm
from graphmem.cli.output import note, print_json, print_sections, print_table, progress, say, show, superseded_lines
from graphmem.values import limits
from graphmem.values.errors import InputError
from graphmem.values.rows import cell


def register(commands: Commands) -> None:
    parser = commands.add(observe)
    parser.add_argument("text", help="what was said, or - to read it from standard input")
    parser.offer("--observed-at")
    parser.add_argument("--thread", help="the conversation that it belongs to")
    parser.offer("--id")
    parser.add_argument("--kind", help="message (the default), or a kind that fades: state, handoff or worklog")
    parser.add_argument("--revises", metavar="ID", help="the observation that this one corrects")
    parser.offer("--speaker")
    parser.offer_pairs("--metadata", about="a label for recall to filter by")
    parser.add_argument("--expires-at", metavar="TIME", help="from when it is not recalled")
    parser.add_argument("--no-extract", action="store_true", help="keep it for search alone")
    for command in (pin, unpin):
        commands.add(command).add_argument("id", help="of a claim or a text")
    parser = commands.add(extract)
    parser.add_argument("ids", metavar="id", nargs="*", help="the texts to read; default: all")
    parser.add_argument("--pending", action="store_true", help="only those that a background extractor left queued")
    for name in ("observe", "extract", "ingest"):
        offer_llm(commands.named[name])

    parser = commands.add(answer, timed=True)
    parser.add_argument("question", help='such as "Where did Ann work before Helios?"')
    parser.offer("--speaker", default="user")
    parser.add_argument("--explain", action="store_true", help="show the facts behind it, and its Cypher")
    parser = commands.add(recall, window=True)
    parser.add_argument("question", help="in full, as a person would ask it")
    about = "whether to give what no longer holds too; default: if the question is about the past"
    parser.add_argument("--history", action=BooleanOptionalAction, help=about)
    parser.add_argument("--diversity", type=float, default=0, help="from 0 to 1, how much to avoid similar texts")
    for name, what in (("said-by", "speaker"), ("thread", "conversation"), ("kind", "kind")):
        parser.add_argument(
            f"--{name}", action="append", help=f"only the texts of this {what}, and their facts; repeat it"
        )
    parser.offer_pairs("--metadata", about="only the texts with this label")
    parser.add_argument("--reranker", metavar="MODEL", help="score the best texts again, as with ms-marco")
    parser.add_argument("--explain", action="store_true", help="show the parts of each score")
    for parser, floor in ((commands.named["recall"], 0), (commands.add(brief, timed=True), 0.1)):
        parser.add_argument("-k", type=int, default=10, help="how many texts; default: 10")
        parser.offer("--speaker", default="user")
        about = f"leave out texts that score less; default: {floor}"
        parser.add_argument("--min-score", type=float, default=floor, metavar="SCORE", help=about)
        parser.add_argument("--prompt", type=int, metavar="TOKENS", help="print it for a model, within a budget")
    parser = commands.add(list_, name="list", window=True)
    parser.add_argument("--kind", help="only those of this kind, such as state")
    parser.add_argument("--limit", type=int, metavar="N", help="only the newest N")
    for parser in (commands.named[name] for name in ("recall", "brief", "list")):
        parser.add_argument("--no-decay", action="store_true", help="let nothing fade")
        parser.offer_pairs("--half-life", metavar="KIND=DAYS", about="how fast a kind of text fades, such as state=3")
    for parser in (commands.named["recall"], commands.add(index)):
        parser.add_argument("--embedder", metavar="MODEL", help="in place of the default, such as multilingual")


def _half_lives(arguments: Arguments) -> dict[str, float]:
    given = by_name(arguments.half_life, "--half-life")
    try:
        return {kind: float(days) for kind, days in given.items()}
    except ValueError:
        raise InputError("--half-life takes a kind and a number of days, such as state=3") from None


def observe(arguments: Arguments) -> None:
    """Store a text, and the facts that it states."""
    text = sys.stdin.read(limits.TEXT + 1).strip() if arguments.text == "-" else arguments.text
    options = picked(arguments, "speaker", "observed_at", "thread", "id", "kind", "revises", "expires_at")
    labels = by_name(arguments.metadata, "--metadata")
    with open_store(arguments, create=True, extractor=extractor(arguments)) as mem:
        done = mem.observe(text, metadata=labels or None, extract=not arguments.no_extract, **options)
    lines = [f"observed {cell(done.id)}"]
    for claim in done.claims:
        verb = claim.status if claim.status != "asserted" else "ends" if claim.op == "end" else "states"
        lines.append(f"  {verb}: {cell(claim.subject)} {cell(claim.relation)} {cell(claim.object)}".rstrip())
    say(arguments, done, lines + superseded_lines(done.superseded))


def extract(arguments: Arguments) -> int:
    """Read stored texts again, as after a change of phrasings or extractor."""
    if arguments.pending and arguments.ids:
        raise InputError("give either ids or --pending")
    with open_store(arguments, extractor=extractor(arguments)) as mem:
        done = mem.wait() if arguments.pending else mem.extract(*arguments.ids)
    say(arguments, done, [done])
    for id, problem in [] if arguments.pending else list(done.failed.items())[:5]:  # `wait` has warned of them
        note(f"{id}: {problem}")
    return 1 if done.failed else 0


def _options(arguments: Arguments) -> dict[str, Any]:
    return {**picked(arguments, "k", "speaker", "min_score"), **moment(arguments), "decay": not arguments.no_decay}


def answer(arguments: Arguments) -> int:
    """Answer a question exactly from the facts, or say why not and exit with 1."""
    with open_store(arguments) as mem:
        found = mem.answer(arguments.question, speaker=arguments.speaker, **moment(arguments))
    if arguments.json:
        print_json(found)
    elif not found:
        note(str(found))
    else:
        print(cell(str(found)))
        note(f"read as: {found.reading}")
        if arguments.explain:
            print()
            print_table(*(found.facts or found.steps)._table())
            print(f"\n{found.cypher}")
    return 0 if found else 1


def pin(arguments: Arguments) -> None:
    """Put a fact or a note first in every brief."""
    with open_store(arguments) as mem:
        say(arguments, mem.pin(arguments.id), [f"pinned {cell(arguments.id)}"])


def unpin(arguments: Arguments) -> None:
    """Undo pin."""
    with open_store(arguments) as mem:
        say(arguments, mem.unpin(arguments.id), [f"unpinned {cell(arguments.id)}"])


def recall(arguments: Arguments) -> None:
    """Answer a question with corrections, current facts, unknown slots and evidence."""
    options = picked(arguments, "history", "diversity", "said_by", "thread", "kind") | _options(arguments)
    labels: dict[str, list[Any]] = {}
    for name, text in arguments.metadata:  # a text may have any of a label's values, and 3 may be text or a number
        value = json_or_text(text)
        labels.setdefault(name, []).extend([text, value] if isinstance(value, str | int | float) else [text])
    with open_store(arguments, half_lives=_half_lives(arguments), **picked(arguments, "embedder", "reranker")) as mem:
        found = window_of(mem, arguments).recall(arguments.question, metadata=labels or None, **options)
    if found.answer and not arguments.json and arguments.prompt is None:
        print(f"answer: {cell(str(found.answer))}\n")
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


def _print(arguments: Arguments, found: "graphmem.Recall | graphmem.Brief") -> None:
    if arguments.json:
        print_json(found)
    elif arguments.prompt is not None:
        print(found.to_prompt(arguments.prompt))
    elif found._sections():
        print_sections(found, widest=200)
    else:
        note(repr(found))


def list_(arguments: Arguments) -> None:
    """List what has been observed, newest first, with its age in days and its fade."""
    with open_store(arguments, half_lives=_half_lives(arguments)) as mem:
        options = {"kind": arguments.kind, "limit": arguments.limit, "decay": not arguments.no_decay}
        found = window_of(mem, arguments).observations(**options, **moment(arguments))
        show(arguments, found, "nothing has been observed")


def index(arguments: Arguments) -> None:
    """Embed every text now, so that recall need not."""
    with open_store(arguments, embedder=arguments.embedder) as mem, progress("index", " texts") as advance:
        mem.index(progress=advance)
