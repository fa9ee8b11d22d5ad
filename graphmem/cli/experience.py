"""The commands that learn from runs."""

from typing import TYPE_CHECKING, Any

from graphmem.cli.arguments import Arguments, Commands, moment, open_store, picked
from graphmem.cli.output import note, print_json, print_sections, print_table, progress, say, show
from graphmem.memory import Memory
from graphmem.values.errors import InputError
from graphmem.values.rows import cell

if TYPE_CHECKING:
    from graphmem.runs.trajectory import Trajectory


def register(commands: Commands) -> None:
    for run in (similar, context, suggest):
        option = commands.add(run).add_argument
        option("task", nargs="?", help="in words; or give --run")
        option("--run", dest="id", metavar="ID", help="a stored run, with its task and its steps")
        option("--step", dest="steps", metavar="TOOL", action="append", help="a step that has been taken; repeat it")
        option("-k", type=int, default=3 if run is suggest else 5, help="how many; default: %(default)s")
        if run is not suggest:
            option("--outcome", help="only runs that ended so, such as success")
            option("--domain", help="only runs of this domain")
            option("--recency", type=float, default=0.1, help="how much age counts, from 0 to 1; default: 0.1")
            option("--diversity", type=float, default=0, help="prefer runs that differ, from 0 to 1; default: 0")
    commands.named["context"].add_argument("--prompt", type=int, metavar="TOKENS", help="print it for a model")
    option = commands.add(fixes).add_argument
    option("error", help="its message")
    option("-k", type=int, default=3, help="how many; default: 3")
    option = commands.add(add_fix, name="add-fix").add_argument
    option("error", help="its message")
    option("correction", help="what resolves it")
    commands.add(errors)
    option = commands.add(consolidate).add_argument
    option("--min-importance", type=float, default=0.2, help="leave out the runs under this; default: 0.2")
    levels = ["pattern", "technique", "category", "principle"]
    commands.add(patterns).add_argument("--level", choices=levels, default="pattern", help="default: pattern")
    option = commands.add(skills, timed=True).add_argument
    option("task", nargs="?", help="only those for this task")
    option("--state", choices=["active", "dormant", "invalid", "any"], default="active", help="default: active")
    option("--domain", help="only skills of this domain")
    option = commands.add(feedback).add_argument
    option("skill", metavar="id", help="of a skill, a text, a fix or a pattern")
    option("result", choices=["worked", "failed"], help="how the use went")
    option("--run", dest="id", metavar="ID", help="the run that used the skill")
    option("--question", help="what the text was recalled for; the feedback then counts only for like questions")


def _task_and_options(mem: Memory, arguments: Arguments) -> "tuple[str | Trajectory, dict[str, Any]]":
    if (arguments.task is None) == (arguments.id is None):
        raise InputError("give either a task or --run ID")
    names = vars(arguments).keys() & {"steps", "k", "outcome", "domain", "recency", "diversity"}
    task = arguments.task if arguments.id is None else mem.trajectory(arguments.id)
    return task, picked(arguments, *names)


def similar(arguments: Arguments) -> None:
    """List the past runs that are most like a task."""
    with open_store(arguments) as mem:
        task, options = _task_and_options(mem, arguments)
        show(arguments, mem.experience.similar(task, **options), "no similar run")


def context(arguments: Arguments) -> None:
    """Sum up what worked and what failed in similar runs."""
    with open_store(arguments) as mem:
        task, options = _task_and_options(mem, arguments)
        found = mem.experience.context(task, **options)
    if arguments.json:
        print_json(found)
    elif not found.runs:
        note("no similar run")
    elif arguments.prompt is not None:
        print(found.to_prompt(arguments.prompt))
    else:
        print_sections(found, widest=160)


def suggest(arguments: Arguments) -> None:
    """Rank the next actions for a task."""
    with open_store(arguments) as mem:
        task, options = _task_and_options(mem, arguments)
        show(arguments, mem.experience.suggest(task, **options), "no stored run bears on it")


def fixes(arguments: Arguments) -> None:
    """Show what resolved a like error before."""
    with open_store(arguments) as mem:
        show(arguments, mem.experience.fixes(arguments.error, arguments.k), "no like error has been resolved")


def add_fix(arguments: Arguments) -> None:
    """Store what resolves an error."""
    with open_store(arguments) as mem:
        receipt = mem.experience.add_fix(arguments.error, arguments.correction)
    say(arguments, receipt, [receipt.id])


def errors(arguments: Arguments) -> None:
    """List the kinds of error, and how often each came back."""
    with open_store(arguments) as mem:
        show(arguments, mem.experience.errors(), "no step has failed")


def consolidate(arguments: Arguments) -> None:
    """Distil the runs into patterns, skills and fixes."""
    with open_store(arguments) as mem, progress("consolidate", " runs") as advance:
        report = mem.experience.consolidate(min_importance=arguments.min_importance, progress=advance)
    if arguments.json:
        return print_json(report)
    print(report.summary)
    for headings, rows in (report._outline(), report.contradictions._table()):
        if rows:
            print()
            print_table(headings, rows)
    return None


def patterns(arguments: Arguments) -> None:
    """List what `consolidate` has distilled."""
    with open_store(arguments) as mem:
        show(arguments, mem.experience.patterns(arguments.level), "no patterns; `consolidate` finds them")


def skills(arguments: Arguments) -> None:
    """List the patterns that have proved themselves."""
    with open_store(arguments) as mem:
        state = None if arguments.state == "any" else arguments.state
        found = mem._at(**moment(arguments)).experience.skills(arguments.task, state=state, domain=arguments.domain)
        show(arguments, found, "no such skill; `consolidate` finds them, and `patterns` shows what fell short")


def feedback(arguments: Arguments) -> None:
    """Say how a use of a skill went, or whether a text, a fix or a pattern helped."""
    with open_store(arguments) as mem:
        if not arguments.id and arguments.skill not in {each.id for each in mem.experience.skills(state=None)}:
            decided = mem.feedback(arguments.skill, arguments.result == "worked", question=arguments.question)
            show(arguments, decided, "")
            return
        skill = mem.experience.feedback(arguments.skill, arguments.result == "worked", run=arguments.id)
    say(arguments, skill, [cell(f"{skill.id} is {skill.state}: {skill.success}")])
