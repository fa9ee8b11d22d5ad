"""The commands that look after a store."""

from graphmem.cli.arguments import Arguments, Commands, open_store
from graphmem.cli.output import print_json, say
from graphmem.memory import Memory
from graphmem.values.errors import NotFoundError
from graphmem.values.rows import cell


def register(commands: Commands) -> None:
    commands.add(status)
    commands.add(verify).add_argument("--repair", action="store_true", help="rebuild what is derived from the log")
    commands.add(export).add_argument("file", help="FILE.jsonl for the log, or FILE.csv or FILE.graphml for the facts")
    commands.add(import_, name="import").add_argument("file", help="made by export")
    commands.add(clear).add_argument("--yes", action="store_true", required=True, help="it cannot be undone")
    commands.add(backup).add_argument("folder", help="a new folder, which is then a store")


def status(arguments: Arguments) -> None:
    """Show what the store holds."""
    with open_store(arguments) as mem:
        found = {**mem.status(), "namespaces": mem.namespaces()}
    shown = {name: f"{value:,}" if isinstance(value, int) else cell(value) for name, value in found.items()}
    say(arguments, found, (f"{name.replace('_', ' '):18}{value}" for name, value in shown.items()))


def verify(arguments: Arguments) -> int:
    """Replay the log of every namespace, or of one, and compare the tables and the graph with it."""
    with _open_existing(arguments) as mem:
        names = [mem.namespace] if arguments.namespace else mem.namespaces() or [mem.namespace]
    results = []
    for name in names:
        with Memory(arguments.store, namespace=name) as mem:
            results.append(result := mem.verify(repair=arguments.repair))
        if not arguments.json:
            advice = "restore a backup" if any(p.startswith("log") for p in result.problems) else "try --repair"
            print(f"{cell(name)}: {'damaged; ' + advice if not result.ok else 'repaired' if result.repaired else 'ok'}")
            for problem in result.problems:
                print(f"  {cell(problem)}")
    if arguments.json:
        print_json(results)
    return 0 if all(result.ok for result in results) else 1


def export(arguments: Arguments) -> None:
    """Write the log of the whole store, or of one namespace, as JSON Lines."""
    as_table = arguments.file.lower().endswith((".csv", ".graphml"))
    with _open_existing(arguments) as mem:
        whole = arguments.namespace is None and not as_table and mem.namespaces() not in ([], ["default"])
        count = mem.export(arguments.file, all_namespaces=whole)
    _done(arguments, "exported", count, "facts" if as_table else "entries")


def import_(arguments: Arguments) -> None:
    """Load an export, keeping its ids and both time axes."""
    with open_store(arguments, create=True) as mem:
        _done(arguments, "imported", mem.import_(arguments.file), "entries")


def backup(arguments: Arguments) -> None:
    """Copy the whole store, while others go on writing."""
    with open_store(arguments) as mem:
        mem.backup(arguments.folder)
    with Memory(arguments.folder) as copy:
        _done(arguments, "copied", len(copy.namespaces()), "namespaces")


def clear(arguments: Arguments) -> None:
    """Destroy a whole namespace."""
    with _open_existing(arguments) as mem:
        count = mem.status()["log_entries"]
        mem.clear()
    _done(arguments, "destroyed", count, "entries")


def _open_existing(arguments: Arguments) -> Memory:
    mem = open_store(arguments)
    if arguments.namespace not in (None, "default", *mem.namespaces()):
        mem.close()
        raise NotFoundError(f"there is no namespace {arguments.namespace!r}; `status` lists them")
    return mem


def _done(arguments: Arguments, verb: str, count: int, what: str) -> None:
    say(arguments, {what: count}, [f"{what} {verb}: {count:,}"])
