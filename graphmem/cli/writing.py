"""The commands that write."""

from typing import get_args

from graphmem.cli.arguments import Arguments, Commands, by_name, object_of, open_store, pair, picked, property_pair
from graphmem.cli.models import extractor
from graphmem.cli.output import note, print_table, progress, say, superseded_lines
from graphmem.values.receipts import Excerpt, Receipt
from graphmem.values.records import Status
from graphmem.values.rows import cell


def register(commands: Commands) -> None:
    parser = commands.add(ingest)
    parser.add_argument("paths", metavar="PATH", nargs="+", help="a file or folder; the format is detected")
    about = "the column that holds a field, such as subject=Name or subject=1"
    parser.offer_pairs("--column", metavar="FIELD=HEADING", about=about)
    parser.add_argument("--no-header", dest="header", action="store_false", help="the first row is data")
    parser.add_argument("--relation", help="the relation of every row, for an edge list")
    about = "a column that describes each edge, with its kind if you like, such as amount=number; repeat it"
    described = parser.add_mutually_exclusive_group()
    described.add_argument("--property", metavar="HEADING[=KIND]", action="append", default=[], help=about)
    described.add_argument("--all-properties", action="store_true", help="every other column describes the edge")
    parser.add_argument("--ignore", metavar="HEADING", action="append", default=[], help="a column to leave out")
    parser.add_argument("--wide", action="store_true", help="each row is one subject, and each other column a relation")
    parser.add_argument("--source", help="where a table's rows come from; default: the file's name")
    parser.add_argument("--snapshot-at", metavar="TIME", help="the table is all that the source holds at this time")
    parser.add_argument("--date-order", choices=["dmy", "mdy"], help="how to read 01/02/2024")
    parser.add_argument("--skip-bad", action="store_true", help="load the good rows, and list the others")
    parser.add_argument("--isolate", action="store_true", help="keep each run's facts to itself")
    parser.add_argument("--domain", help="the kind of work that the runs are of")
    parser.add_argument("--follow", action="store_true", help="go on loading what is added, until Ctrl-C")
    parser.offer("--encoding", "--keep-secrets")

    parser = commands.add(add)
    parser.offer("subject", "relation", "object")
    parser.add_argument("--valid-from", metavar="TIME", help="since when it holds; default: when it was said")
    parser.add_argument("--valid-to", metavar="TIME", help="until when it holds, if that is known")
    parser.add_argument("--at", metavar="TIME", help="when an event happened, in place of those two")
    about = 'describes the edge. 42, true and 2024-03-01 have their types, and "42" in quotes is text'
    parser.offer_pairs("--property", type=property_pair, about=about)
    parser.add_argument("--also", action="store_true", help="it stands beside the other values, and replaces none")

    parser = commands.add(end)
    parser.offer("subject", "relation")
    parser.offer("object", nargs="?", help="the value that stopped; default: every value")
    parser.add_argument("--at", metavar="TIME", help="when it stopped; default: when it was said")
    for parser in (commands.named["add"], commands.named["end"]):
        parser.offer("--observed-at")
        parser.add_argument("--source", help="where this comes from")
        parser.offer("--id")
    parser = commands.named["add"]
    parser.add_argument("--status", default="asserted", choices=get_args(Status), help="only asserted makes a fact")
    parser.add_argument("--confidence", type=float, help="from 0 to 1")

    parser = commands.add(define)
    parser.offer("relation")
    about = "with one, a new value replaces the old; default: many"
    parser.add_argument("--cardinality", choices=["one", "many"], default="many", help=about)
    about = "a relation whose change stops this one's facts; repeat it"
    parser.add_argument("--depends-on", metavar="RELATION", action="append", default=[], help=about)
    parser.add_argument(
        "--events", action="store_true", help="each claim is a fact of its own, and none replaces another"
    )

    for run in (retract, forget, restore):
        commands.add(run).add_argument("id", help="of a claim, an observation, a step or a run")
    parser = commands.add(erase)
    parser.add_argument("ids", metavar="id", nargs="*", help="of a claim, an observation, a step or a run")
    parser.add_argument("--entity", metavar="NAME", help="its claims, its aliases and the text that names it")
    parser.add_argument("--dry-run", action="store_true", help="list what would go and what would stay; change nothing")

    parser = commands.add(alias)
    parser.add_argument("entity", help="the name that it has")
    parser.add_argument("alias", help="the other name")
    parser = commands.add(merge)
    parser.add_argument("duplicate", help="the entity whose name becomes an alias")
    parser.add_argument("into", help="the entity whose name is kept")


def ingest(arguments: Arguments) -> None:
    """Load facts, chat logs or agent runs from files."""
    options = picked(arguments, "source", "snapshot_at", "date_order", "skip_bad", "isolate", "domain", "encoding")
    options |= picked(arguments, "header", "relation", "ignore", "wide")
    options["properties"] = arguments.all_properties or by_name(map(_with_kind, arguments.property), "--property")
    options["columns"] = by_name(arguments.column, "--column")
    settings = {"extractor": extractor(arguments), "keep_secrets": arguments.keep_secrets}
    if arguments.follow:
        from graphmem.cli.following import Follower

        with open_store(arguments, True, **settings) as mem:
            Follower(mem, arguments.paths, options, lambda report: say(arguments, report, [report])).run()
        return
    with open_store(arguments, True, **settings) as mem, progress("ingest") as advance:
        report = mem.ingest(arguments.paths, progress=advance, **options)
    say(arguments, report, [report])
    if report.id and not arguments.json:
        note(f"to undo this load, retract {report.id}")
    if report.skipped and not arguments.json:
        print_table(*report.skipped._table())


def _with_kind(text: str) -> tuple[str, str | None]:
    return pair(text) if "=" in text else (text, None)


def add(arguments: Arguments) -> None:
    """Claim that something holds, or with --at that it happened."""
    options = picked(arguments, "valid_from", "valid_to", "observed_at", "status", "confidence", "source", "id")
    options |= picked(arguments, "at", "also") | {"properties": by_name(arguments.property, "--property") or None}
    with open_store(arguments, create=True) as mem:
        object = object_of(mem, arguments)
        assert object is not None
        _confirm(arguments, "added", mem.add(arguments.subject, arguments.relation, object, **options))


def end(arguments: Arguments) -> None:
    """Claim that something stopped being true."""
    options = picked(arguments, "at", "observed_at", "source", "id")
    with open_store(arguments) as mem:
        receipt = mem.end(arguments.subject, arguments.relation, object_of(mem, arguments), **options)
        _confirm(arguments, "ended", receipt)
        if receipt.warning and not receipt.superseded and not arguments.json:
            if reason := mem.why_empty(arguments.subject, arguments.relation, object_of(mem, arguments)):
                note(reason)


def define(arguments: Arguments) -> None:
    """Say whether a relation has one value at a time or many, or is one of events, and what it depends on."""
    with open_store(arguments, create=True) as mem:
        receipt = mem.define(arguments.relation, **picked(arguments, "cardinality", "depends_on", "events"))
        _confirm(arguments, "defined", receipt)


def retract(arguments: Arguments) -> None:
    """Say that a claim was never true, or undo an alias or merge. What it replaced comes back."""
    with open_store(arguments) as mem:
        _confirm(arguments, "retracted", mem.retract(arguments.id), arguments.id)


def forget(arguments: Arguments) -> None:
    """Hide something from every read, until it is restored."""
    with open_store(arguments) as mem:
        _confirm(arguments, "forgot", mem.forget(arguments.id), arguments.id)


def restore(arguments: Arguments) -> None:
    """Undo forget, or else retract."""
    with open_store(arguments) as mem:
        _confirm(arguments, "restored", mem.restore(arguments.id), arguments.id)


def erase(arguments: Arguments) -> int:
    """Destroy something for good, in every file of the store."""
    with open_store(arguments) as mem:
        receipt = mem.erase(*arguments.ids, entity=arguments.entity, dry_run=arguments.dry_run)
    verb = "would erase" if arguments.dry_run else "erased"
    _confirm(arguments, verb, receipt, " ".join(arguments.ids) or "the entity")
    if not arguments.json:
        _list_excerpts(receipt.erased, arguments.dry_run)
        if receipt.spared:
            print(f"kept, as names of other things: {cell(receipt.spared)}")
        if receipt.doubtful:
            print("kept, though they may be related; erase them by id if they are:")
            _list_excerpts(receipt.doubtful, arguments.dry_run)
    return 1 if receipt.uncleared else 0


def _list_excerpts(excerpts: tuple[Excerpt, ...], in_full: bool) -> None:
    """Only a dry run shows the words: a terminal's history is one more copy of them."""
    heads = ["id", "kind", "parts", "text"] if in_full else ["id", "kind", "parts"]
    if excerpts:
        print_table(heads, [[cell(getattr(each, head)) for head in heads] for each in excerpts], "  ")


def alias(arguments: Arguments) -> None:
    """Give an entity another name."""
    with open_store(arguments, create=True) as mem:
        _confirm(arguments, "aliased", mem.alias(arguments.entity, arguments.alias))


def merge(arguments: Arguments) -> None:
    """Make two entities one."""
    with open_store(arguments) as mem:
        _confirm(arguments, "merged", mem.merge(arguments.duplicate, arguments.into))


def _confirm(arguments: Arguments, verb: str, receipt: Receipt, target: str | None = None) -> None:
    lines = [f"{verb} {cell(target or receipt.id)}", *superseded_lines(receipt.superseded)]
    if receipt.superseded_by:
        lines.append(f"  already superseded by: {receipt.superseded_by}")
    if receipt.hint:
        lines.append(f"  hint: {cell(receipt.hint)}")
    say(arguments, receipt, lines)
