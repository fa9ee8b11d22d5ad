"""The commands that read facts."""

import sys
from typing import get_args

from graphmem.cli.arguments import (
    Arguments,
    Commands,
    by_name,
    moment,
    object_of,
    open_store,
    page,
    picked,
    scalar,
    window_of,
)
from graphmem.cli.output import note, print_json, print_table, say, show
from graphmem.memory import Memory
from graphmem.values import limits
from graphmem.values.records import Fact, Status
from graphmem.values.rows import Rows, cell
from graphmem.values.steps import Readout

_MAX_EVIDENCE = 5


def register(commands: Commands) -> None:
    for run in (facts, history, why, unknown, claims):
        parser = commands.add(run, window=True)
        parser.offer("subject", nargs=None if run is why else "?")
        parser.offer("relation", nargs="?")
        if run in (facts, history):
            parser.offer("object", nargs="?")
    commands.named["claims"].add_argument("--status", choices=get_args(Status), help="only those with this status")

    parser = commands.add(diff, window=True)
    parser.add_argument("before", help="the first time")
    parser.add_argument("after", nargs="?", help="the second; default: now")
    about = "valid compares the world at the two times, and known what was believed at them; default: valid"
    parser.add_argument("--axis", choices=("valid", "known"), default="valid", help=about)
    parser.add_argument("--subject", help="only the facts about this entity")
    parser.add_argument("--relation", help="only those of this relation")

    commands.add(schema, window=True)
    parser = commands.add(cypher, window=True)
    parser.add_argument("query", help="the Cypher text, or - to read it from standard input")
    parser.offer("--timeout")
    parser.add_argument("--max-rows", type=int, default=limits.MAX_ROWS, metavar="N", help="default: %(default)s rows")
    commands.add(query, window=True).add_argument("name", nargs="?", help="leave it out to list the queries")
    for parser in (commands.named["cypher"], commands.named["query"]):
        parser.offer_pairs("-p", "--param", about="a value for the query's $NAME")

    parser = commands.add(explore, window=True)
    parser.add_argument("entity", nargs="?", help="where to start; default: the one with the most facts")
    about = "the file to write; default: the store's name, with .html"
    parser.add_argument("--html", type=page, nargs="?", const="", metavar="PAGE", help=about)

    about = "how alike two names must be, from 0 to 1; default: 0.85"
    parser = commands.add(duplicates, window=True)
    parser.add_argument("--min-score", type=float, default=0.85, metavar="SCORE", help=about)


def facts(arguments: Arguments) -> None:
    """List the facts that hold."""
    with open_store(arguments) as mem:
        found = window_of(mem, arguments).facts(
            arguments.subject, arguments.relation, object_of(mem, arguments), **moment(arguments)
        )
        _show_facts(mem, arguments, found)


def history(arguments: Arguments) -> None:
    """List the facts over all of valid time; with --valid-at, those that had begun by then."""
    with open_store(arguments) as mem:
        found = window_of(mem, arguments).history(
            arguments.subject, arguments.relation, object_of(mem, arguments), **moment(arguments)
        )
        _show_facts(mem, arguments, found)


def why(arguments: Arguments) -> None:
    """Show each fact with its evidence, and the chain of steps that caused it."""
    with open_store(arguments) as mem:
        found = window_of(mem, arguments).readout(arguments.subject, arguments.relation, **moment(arguments))
        if arguments.json:
            print_json(found)
        else:
            for index, item in enumerate(found):
                if index:
                    print()
                _print_readout(item)
        if not found:
            note(_why_empty(mem, arguments))


def _print_readout(item: Readout) -> None:
    print(item.fact)
    rows = [[cell(seen.id), cell(seen.observed_at), cell(seen.speaker), cell(seen.text)] for seen in item.evidence]
    print_table(["evidence", "observed", "from", "text"], rows[:_MAX_EVIDENCE], "  ", widest=80)
    if len(rows) > _MAX_EVIDENCE:
        print(f"  … and {len(rows) - _MAX_EVIDENCE:,} more")
    if item.chain:
        print(f"  caused, in run {cell(item.chain[-1].trajectory)}, by:")
        rows = [[str(s.number), cell(s.tool), cell(s.input), cell(s.links)] for s in item.chain]
        print_table(["step", "tool", "input", "used"], rows, "  ", widest=80)


def diff(arguments: Arguments) -> None:
    """List what was added, removed or changed between two times."""
    with open_store(arguments) as mem:
        options = picked(arguments, "before", "after", "axis", "subject", "relation") | moment(arguments)
        show(arguments, window_of(mem, arguments).diff(**options), "no differences")


def unknown(arguments: Arguments) -> None:
    """List the slots whose last fact has stopped, with the old value and the reason."""
    with open_store(arguments) as mem:
        found = window_of(mem, arguments).unknown(arguments.subject, arguments.relation, **moment(arguments))
        show(arguments, found, "nothing is unknown")


def claims(arguments: Arguments) -> None:
    """List what has been said, with the ids that retract, forget and erase take."""
    with open_store(arguments) as mem:
        found = window_of(mem, arguments).claims(
            arguments.subject, arguments.relation, status=arguments.status, **moment(arguments)
        )
        show(arguments, found, "no claims")


def schema(arguments: Arguments) -> None:
    """Describe the graph, for whoever is to write Cypher: its types, relations and properties, with counts."""
    with open_store(arguments) as mem:
        found = window_of(mem, arguments).schema(**moment(arguments))
    say(arguments, found, [found])


def cypher(arguments: Arguments) -> None:
    """Run a read-only Cypher query. With a time, the graph has only that moment's or window's facts."""
    text = sys.stdin.read(limits.QUERY + 1) if arguments.query == "-" else arguments.query
    parameters = {name: scalar(value) for name, value in by_name(arguments.param, "--param").items()}
    with open_store(arguments) as mem:
        options = {"timeout": arguments.timeout, "max_rows": arguments.max_rows, **moment(arguments)}
        show(arguments, window_of(mem, arguments).cypher(text, parameters, **options))


def query(arguments: Arguments) -> None:
    """Run a named query."""
    from graphmem.graph.cypher import named

    if arguments.name is None:
        return show(arguments, Rows(named.catalogue().values(), named.NamedQuery))
    with open_store(arguments) as mem:
        parameters = moment(arguments) | by_name(arguments.param, "--param")
        return show(arguments, window_of(mem, arguments).query(arguments.name, **parameters))


def explore(arguments: Arguments) -> None:
    """Write an offline page of the graph, with a slider for each time axis."""
    with open_store(arguments) as mem:
        file = arguments.html or f"{'graphmem' if limits.is_shared(arguments.store) else mem.path.stem}.html"
        window_of(mem, arguments).explore(arguments.entity, path=file, **moment(arguments))
    print_json({"page": file}) if arguments.json else note(f"wrote {file}")


def duplicates(arguments: Arguments) -> None:
    """Suggest entities that may be one and the same."""
    with open_store(arguments) as mem:
        found = window_of(mem, arguments).duplicates(min_score=arguments.min_score, **moment(arguments))
        show(arguments, found, "no likely duplicates")


def _show_facts(mem: Memory, arguments: Arguments, found: Rows[Fact]) -> None:
    if arguments.json:
        print_json([{**fact.to_dict(), "claims": [claim.id for claim in fact.claims]} for fact in found])
    elif found:
        print_table(*found._table())
    if not found:
        note(_why_empty(mem, arguments))


def _why_empty(mem: Memory, arguments: Arguments) -> str:
    object = object_of(mem, arguments) if "object" in arguments else None
    reason = window_of(mem, arguments).why_empty(arguments.subject, arguments.relation, object, **moment(arguments))
    return f"no facts: {reason}" if reason else "no facts"
