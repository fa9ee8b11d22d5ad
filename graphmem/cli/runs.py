"""The commands that look into runs."""

import argparse
from collections import Counter
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import graphmem
from graphmem.cli.arguments import Arguments, Commands, moment, open_store, page, picked, window_of
from graphmem.cli.models import llm_settings, offer_llm_settings
from graphmem.cli.output import note, print_json, print_table, progress, say, show
from graphmem.ledger.database import FILE
from graphmem.ledger.runs import MEASURES
from graphmem.memory import Memory
from graphmem.values import limits
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.records import REPLY, Change, Step, Suspect
from graphmem.values.rows import Rows, cell, counted, shorten

if TYPE_CHECKING:
    from graphmem.runs.trajectory import Trajectory

_MAX_OVERVIEW_ROWS = 12


def register(commands: Commands) -> None:
    parser = commands.add(inspect, store=False)
    parser.add_argument("path", metavar="FILE", help="a run in any format, a folder of them, or a store")
    parser.offer("-n --namespace")
    parser.add_argument("--run", dest="id", metavar="ID", help="which run, where there are several")
    parser.offer("--json")
    parser.add_argument("--html", type=page, nargs="?", const="", metavar="PAGE", help="also write an offline page")
    parser.offer("--encoding", "--keep-secrets")
    question = parser.add_mutually_exclusive_group().add_argument
    question("--steps", nargs="?", const=(1, None), type=_range, metavar="N[-M]", help="show a step, a range, or all")
    question("--why", type=int, metavar="N", help="all that step N depended on")
    question("--impact", type=int, metavar="N", help="all that depended on step N")
    question("--state", type=int, metavar="N", help="what the agent had been told at step N")
    question("--against", nargs="?", const="", metavar="ID|FILE", help="where it parts from a successful run")
    about = "have this model judge the suspects; any key goes in GRAPHMEM_LLM_KEY"
    question("--llm", nargs=2, metavar=("URL", "MODEL"), help=about)
    offer_llm_settings(commands.named["inspect"])
    commands.add(stale, window=True)


def _range(text: str) -> tuple[int, int]:
    first, _, last = text.partition("-")
    if not first.isdecimal() or not (last or first).isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a step, such as 7, or a range, such as 7-12")
    return int(first), int(last or first)


def inspect(arguments: Arguments) -> None:
    """Show what matters in an agent's run. It needs no store."""
    is_store = limits.is_shared(arguments.path) or (Path(arguments.path) / FILE).is_file()
    path, namespace = arguments.path if is_store else None, arguments.namespace or "default"
    with Memory(path, namespace=namespace, keep_secrets=arguments.keep_secrets) as mem:
        if not is_store:
            with progress("read") as advance:
                report = mem.ingest(arguments.path, isolate=True, encoding=arguments.encoding, progress=advance)
            if report.secrets:
                note(f"{counted(report.secrets, 'secret')} masked; --keep-secrets shows them, but never on a page")
        found, source = mem.trajectories(), mem.status()["path"] if is_store else arguments.path
        if not found:
            raise InputError(f"{source} holds no run")
        questions = picked(arguments, "html", "steps", "why", "impact", "state", "against", "llm")
        if arguments.id is None and len(found) > 1:
            if all(question is None for question in questions.values()):
                return _list(arguments, found)
            found = Rows([next((run for run in found if run.outcome not in ("success", None)), found[0])])
            note(f"there are several runs; this is {found[0].id}. Choose another with --run")
        run = mem.trajectory(arguments.id) if arguments.id else found[0]
        _answer(arguments, run)
        if arguments.html is not None:
            run.to_html(file := arguments.html or f"{Path(source).resolve().name.partition('.')[0]}.html")
            note(f"wrote {file}")
    return None


def _list(arguments: Arguments, found: "Rows[Trajectory]") -> None:
    if arguments.json:
        return print_json([_summary(run, run.suspects()) for run in found])
    rows = []
    for run in found:
        kinds = Counter(finding.kind for finding in run.findings())
        listed = ", ".join(f"{kind} ×{count}" if count > 1 else kind for kind, count in kinds.items())
        rows.append([cell(run.id), cell(run.outcome), str(len(run.steps)), listed, _one_line(run.task, 60)])
    print_table(["run", "outcome", "steps", "findings", "task"], rows)
    return note(f"{len(found)} runs; look into one with --run ID")


def _summary(run: "Trajectory", ranked: Rows[Suspect]) -> dict[str, Any]:
    suspects = [{"number": s.number, "tool": s.tool, "score": s.score, "reasons": s.reasons} for s in ranked]
    return {**run.to_dict(), "steps": len(run.steps), "findings": run.findings(), "suspects": suspects}


def _answer(arguments: Arguments, run: "Trajectory") -> None:
    if arguments.state is not None:
        show(arguments, run.state(arguments.state), "it had been told no fact yet")
    elif arguments.why is not None:
        _steps(arguments, run.why(arguments.why), f"step {arguments.why} depends on no earlier step")
    elif arguments.impact is not None:
        _steps(arguments, run.impact(arguments.impact), f"no step depends on step {arguments.impact}")
    elif arguments.steps is not None:
        first, last = arguments.steps
        _steps(arguments, run.between(first, last) if last else run.steps, "no steps")
    elif arguments.against is not None:
        _against(arguments, run)
    elif arguments.json:
        print_json({**_summary(run, _suspects(arguments, run)), "changes": run.changes()})
    else:
        _overview(run, _suspects(arguments, run)[:3] if arguments.llm or run.outcome != "success" else None)


def _suspects(arguments: Arguments, run: "Trajectory") -> Rows[Suspect]:
    if not arguments.llm:
        return run.suspects()
    if arguments.html is not None:
        note("the page lists the suspects without the model's verdicts")
    return run.suspects(judge=graphmem.LLMJudge(*arguments.llm, **llm_settings(arguments)))


def _overview(run: "Trajectory", suspects: Rows[Suspect] | None) -> None:
    errors, links = sum(step.status == "error" for step in run.steps), sum(len(step.links) for step in run.steps)
    print(f"{cell(run.id)} ({run.format}): {cell(run.outcome or 'outcome unknown')}")
    print(f"{len(run.steps):,} steps, {errors:,} failed, {links:,} links. Task: {_one_line(run.task, 200)}")
    sections = {
        ("step", "suspect", "why"): [row for suspect in suspects or () for row in _reasons(suspect)],
        ("steps", "finding", "what"): [[_numbers(f.steps), f.kind, cell(f.message)] for f in run.findings()],
        ("step", "changed", "from", "to"): [
            [str(c.step), cell(f"{c.subject} {c.relation}"), cell(c.before), cell(c.after)] for c in _changes(run)
        ],
    }
    for heads, rows in sections.items():
        if rows:
            print()
            print_table(list(heads), rows if "suspect" in heads else rows[:_MAX_OVERVIEW_ROWS], widest=160)
        elif "suspect" in heads and suspects is not None:
            print("\nno suspects: nothing in the run points to a step")
        elif "finding" in heads:
            print("\nno findings")
        if len(rows) > _MAX_OVERVIEW_ROWS and "suspect" not in heads:
            print(f"… and {len(rows) - _MAX_OVERVIEW_ROWS:,} more; see --json or --html")


def _changes(run: "Trajectory") -> list[Change]:
    """Those that fit come first, in order. A file's last change goes before the ones that it replaces."""
    changes = list(run.changes())
    last = {c.subject: c for c in changes if c.relation == "status" and c.before is None}
    ranked = sorted(changes, key=lambda c: c.relation == "status" and c.before is None and last[c.subject] is not c)
    return sorted(ranked[:_MAX_OVERVIEW_ROWS], key=lambda change: change.step) + ranked[_MAX_OVERVIEW_ROWS:]


def _reasons(suspect: Suspect) -> list[list[str]]:
    """A row for each of its weightiest reasons, and more where one is long."""
    name = suspect.agent if suspect.tool == REPLY and suspect.agent else suspect.tool
    first, *rest = (line for reason in suspect.reasons[:2] for line in wrap(cell(reason), 150, subsequent_indent="  "))
    return [[str(suspect.number), cell(name), first], *(["", "", line] for line in rest)]


def _steps(arguments: Arguments, steps: Rows[Step], empty: str) -> None:
    if arguments.json or not steps:
        show(arguments, steps, empty)
    elif len(steps) == 1 and arguments.steps:
        (step,) = steps
        print(f"step {step.number}: {cell(step.tool)}, {step.status}")
        if about := [
            f"{name} {cell(value)}" for name in ("at", *MEASURES) if (value := getattr(step, name)) is not None
        ]:
            print(", ".join(about))
        if step.links:
            print(f"used: {cell(step.links)}")
        for part in ("thought", "input", "result"):
            if text := getattr(step, part):
                print(f"{part}:", *(cell(line.expandtabs()) for line in text.splitlines()), sep="\n  ")
    else:
        rows = [[str(s.number), cell(s.tool), s.status, _one_line(s.input, 60), cell(s.links)] for s in steps]
        print_table(["step", "tool", "status", "input", "used"], rows, widest=100)


def _against(arguments: Arguments, run: "Trajectory") -> None:
    if Path(arguments.against).is_file():
        with Memory(keep_secrets=arguments.keep_secrets) as other:
            other.ingest(arguments.against, encoding=arguments.encoding)
            if not (found := other.trajectories()):
                raise NotFoundError(f"{quoted(arguments.against)} holds no run")
            parting = run.divergence(found)
    else:
        parting = run.divergence(arguments.against or None)
    verdict = f"against {parting.trajectory}: {parting.message}" if parting else "the two runs did the same"
    say(arguments, parting, [cell(verdict)])


def stale(arguments: Arguments) -> None:
    """List the steps that relied on an outdated, corrected or retracted fact."""
    with open_store(arguments) as mem:
        show(arguments, window_of(mem, arguments).stale_beliefs(**moment(arguments)), "no step relied on a stale fact")


def _numbers(steps: tuple[int, ...]) -> str:
    return f"{steps[0]}…{steps[-1]}" if len(steps) > 3 else cell(steps)


def _one_line(text: str | None, width: int) -> str:
    return cell(shorten(" ".join((text or "")[: 20 * width].split()), width))
