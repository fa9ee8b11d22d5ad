"""The commands that look into runs."""

import argparse
import os
from collections import Counter, defaultdict
from contextlib import nullcontext
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import graphmem
from graphmem.cli.arguments import Arguments, Commands, moment, open_store, page, picked, window_of
from graphmem.cli.models import llm_settings, offer_llm_settings
from graphmem.cli.output import note, print_json, print_table, progress, say, show
from graphmem.ledger.runs import MEASURES
from graphmem.values import limits
from graphmem.values.errors import InputError
from graphmem.values.rows import Rows, cell, counted, shorten
from graphmem.values.steps import REPLY, Change, Step, Suspect

if TYPE_CHECKING:
    from graphmem.experience.overview import Occurrence, Overview
    from graphmem.lab.inspection import RunSet
    from graphmem.runs.trajectory import Trajectory

_MAX_OVERVIEW_ROWS = 12
_MAX_GROUPS = 20
_MAX_LISTED_RUNS = 30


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
    question(
        "--against",
        nargs="?",
        const="",
        metavar="ID|FILE",
        help="where it parts from a successful run; or what changed since an earlier set",
    )
    about = "have this model judge the suspects; any key goes in GRAPHMEM_LLM_KEY"
    question("--llm", nargs=2, metavar=("URL", "MODEL"), help=about)
    offer_llm_settings(parser)
    commands.add(stale, window=True)


def _range(text: str) -> tuple[int, int]:
    first, _, last = text.partition("-")
    if not first.isdecimal() or not (last or first).isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a step, such as 7, or a range, such as 7-12")
    return int(first), int(last or first)


def inspect(arguments: Arguments) -> None:
    """Show what matters in an agent's run, or what goes wrong most in many. It needs no store."""
    from graphmem.lab import inspection

    llm_settings(arguments)  # refuses them without a model
    own = _read(arguments, arguments.path)
    with own.owner or nullcontext() as mem:
        assert mem is not None
        found, name = own.runs, mem.status()["path"] if inspection.is_store(arguments.path) else arguments.path
        file = arguments.html or f"{Path(name).resolve().name.lstrip('.').partition('.')[0]}.html"
        questions = picked(arguments, "steps", "why", "impact", "state", "llm")
        is_asked = any(question is not None for question in questions.values())
        is_of_sets = arguments.against is None or (arguments.against != "" and _is_a_source(arguments.against))
        if not is_of_sets and arguments.against and arguments.against not in {run.id for run in found}:
            raise InputError(f"--against {cell(arguments.against)} is no file or folder, and no trajectory has that id")
        shown: Overview | Trajectory
        if arguments.id is None and len(found) > 1 and is_of_sets and not is_asked:
            shown = inspection.compared(own, _read(arguments, arguments.against) if arguments.against else None)
            _many(arguments, shown)
        else:
            shown = mem.trajectory(arguments.id) if arguments.id else found[0]
            if arguments.id is None and len(found) > 1:
                shown = next((run for run in found if run.outcome not in ("success", None)), found[0])
                note(f"there are several runs; this is {shown.id}. Choose another with --run")
            _answer(arguments, shown)
        if arguments.html is not None:
            shown.to_html(file)
            note(f"wrote {file}")


def _is_a_source(text: str) -> bool:
    return limits.is_shared(text) or os.path.exists(text)


def _read(arguments: Arguments, path: str) -> "RunSet":
    from graphmem.lab import inspection

    with progress("read") as advance:
        options = arguments.namespace or "default", arguments.keep_secrets, arguments.encoding
        found = inspection.read(path, *options, advance)
    if found.secrets:
        note(f"{counted(found.secrets, 'secret')} masked; --keep-secrets shows them, but never on a page")
    return found


def _many(arguments: Arguments, found: "Overview") -> None:
    """As JSON it is a list of the runs, each with its causes; or with --against, the overview as a whole."""
    if arguments.json and arguments.against:
        return print_json(found)
    if arguments.json:
        causes = defaultdict(list)
        for cause in found.causes:
            for at in cause.occurrences:
                causes[at.run].append({"kind": cause.kind, "cause": cause.cause, "step": at.step, "detail": at.detail})
        return print_json([_summary(run, run.suspects()) | {"causes": causes[run.id]} for run in found.runs])
    print(found.summary)
    heads = ["runs", *(["before"] if arguments.against else []), "successes", "cause", "such as"]
    rows = [
        [*(cell(getattr(cause, head)) for head in heads[:-1]), _place(cause.occurrences[0])] for cause in found.causes
    ]
    listed = []
    for run in found.runs[:_MAX_LISTED_RUNS]:
        kinds = Counter(finding.kind for finding in run.findings())
        findings = ", ".join(f"{kind} ×{count}" if count > 1 else kind for kind, count in kinds.items())
        listed.append([cell(run.id), cell(run.outcome), str(len(run.steps)), findings, _one_line(run.task, 60)])
    tables = [
        (*found.flips._table(_MAX_GROUPS), len(found.flips)),
        (heads, rows[:_MAX_GROUPS], len(rows)),
        (*found.tools._table(_MAX_GROUPS), len(found.tools)),
        (["run", "outcome", "steps", "findings", "task"], listed, len(found.runs)),
    ]
    for heads, cells, total in (table for table in tables if table[2]):
        used = [at for at in range(len(heads)) if any(row[at] for row in cells)]
        _print_part([heads[at] for at in used], [[row[at] for at in used] for row in cells], total, widest=120)
    return note("look into one run with --run ID, or open each cause's runs with --html")


def _place(at: "Occurrence") -> str:
    return cell(at.run) + (f" step {at.step}" if at.step else "")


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
        _steps(arguments, run.steps if last is None else run.between(first, last), "no steps")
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
    if suspects:
        print()
        print_table(["step", "suspect", "why"], [row for each in suspects for row in _reasons(each)], widest=160)
    elif suspects is not None:
        print("\nno suspects: nothing in the run points to a step")
    if findings := [[_numbers(f.steps), f.kind, cell(f.message)] for f in run.findings()]:
        _print_part(["steps", "finding", "what"], findings[:_MAX_OVERVIEW_ROWS], len(findings), widest=160)
    else:
        print("\nno findings")
    if changes := [
        [str(c.step), cell(f"{c.subject} {c.relation}"), cell(c.before), cell(c.after)] for c in _changes(run)
    ]:
        _print_part(["step", "changed", "from", "to"], changes[:_MAX_OVERVIEW_ROWS], len(changes), widest=160)


def _print_part(heads: list[str], rows: list[list[str]], total: int, widest: int) -> None:
    print()
    print_table(heads, rows, widest=widest)
    if total > len(rows):
        print(f"… and {total - len(rows):,} more; see --json or --html")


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
    if _is_a_source(arguments.against):
        parting = run.divergence(_read(arguments, arguments.against).runs)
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
