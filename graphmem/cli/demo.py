"""A tour in one screen, on the project's own example files."""

from graphmem.cli.arguments import Arguments, Commands
from graphmem.cli.output import print_table
from graphmem.memory import Memory
from graphmem.values.resources import EXAMPLES
from graphmem.values.rows import cell


def register(commands: Commands) -> None:
    parser = commands.add(demo, store=False)
    parser.add_argument("store", metavar="STORE", nargs="?", help="keep the demo's store in this folder")


def demo(arguments: Arguments) -> None:
    """Show a replaced fact, a late correction, and a fact with the chain that caused it."""
    with Memory(arguments.store) as mem:
        mem.ingest([EXAMPLES / "team.csv", EXAMPLES / "incident.json"])

        print("1. A new value closes the old one. Nothing is deleted.\n")
        print_table(*mem.history("Alice", "lives_in")._table(), "   ")

        print("\n2. In June we learned that Bob had changed jobs in March. Where did he work?\n")
        days = ("2024-02-01", "2024-04-01")
        rows = []
        for known in ("2024-05-01", "2024-07-01"):
            jobs = (mem.facts("Bob", "works_at", valid_at=day, known_at=known)[0] for day in days)
            rows.append([f"as known on {known}", *(cell(job.object) for job in jobs)])
        print_table(["", *(f"on {day}" for day in days)], rows, "   ")

        (item,) = mem.readout("INC-2041", "status")
        was = mem.history("INC-2041", "status")[0].object
        print(f"\n3. Why is INC-2041 {item.fact.object!r}, and no longer {was!r}? The steps it rests on:\n")
        print_table(["step", "tool", "used"], [[str(s.number), s.tool, cell(s.links)] for s in item.chain], "   ")
