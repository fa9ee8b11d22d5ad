"""Which failures of a run were refusals, and which were made good, however much later."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from graphmem.runs.story import Story, command_line, gist
from graphmem.runs.tools import shell, testruns
from graphmem.runs.tools.ids import words
from graphmem.runs.tools.shell_commands import Command
from graphmem.values.steps import Step

_NO_RIGHT = re.compile(
    r"""\b(?:permissions?\ (?:denied|to|for|required)|denied|forbidden|unauthori[sz]ed|read-only\ file|rate.limit\w*
      | not\ (?:allowed|permitted|authori[sz]ed|eligible)|quota|too\ many\ requests
      | (?:HTTP|status|error):?\ (?:40[13]|429)
      | (?:was|is|been)\ (?:blocked|rejected|refused|declined|locked))\b | \[(?:remote\ )?rejected\]""",
    re.VERBOSE | re.IGNORECASE,
)
_WRONG_STATE = re.compile(
    r"""\b(?:permissions?|read-only|locked|40[139]|429|blocked|rejected|(?<!connection\ )refused|declined|insufficient
      | policy|can(?:not|'t)\ be\ (?!found|reached|parsed|empty|null)|not\ (?:yet\ )?been\ (?!found)\w+|already
      | invalid\ action|nothing\ happens)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_BUG = re.compile(r"(?:Syntax|Type|Assertion|Attribute|Name|Import|ModuleNotFound|Key|Index)Error")
_INCIDENTAL = frozenset(  # what stands around the command that matters
    "cd echo printf export set source . true sleep head tail tee cat grep sort uniq wc less pwd ls".split()
)
_PROBES = frozenset("find stat file which type command test [ rg diff cmp nl du ps pgrep sed awk man".split())
_SO_ALREADY = {"no such file": ("rm", "rmdir"), "file exists": ("mkdir",)}  # it is as the command was to make it
_MAX_GOALS = 50  # of one step


class Failure(NamedTuple):
    tries: list[Step]  # the failed calls that had one aim, in order
    mended_by: int | None  # the step that reached it, if any


def is_refusal(story: Story, step: Step) -> bool:
    """Whether the world said no to a failed call. A program's complaint about a state is a fault like any other."""
    reason, effects = gist(step.result, 300), story.effects[step.number]
    if _BUG.match(reason) or (effects.is_test and testruns.named(step.result or "")):
        return False
    return bool(_NO_RIGHT.search(reason) or (not (effects.is_shell or effects.runs) and _WRONG_STATE.search(reason)))


def failures(story: Story) -> list[Failure]:
    """Every failed call, grouped with the other tries at the same thing."""
    errors = {step.number for step in story.errors} | {step.number for step in story.calls if fails_tests(story, step)}
    found: list[list[Step]] = []
    mended: dict[int, int] = {}  # by a failure's place in `found`, as are the next two
    waiting = defaultdict[Hashable, set[int]](set)  # by what would make it good
    places: dict[Hashable, int] = {}  # by the number of each try, and by its aim
    for step in story.calls:
        retried = [places[link.step] for link in step.links if link.rule == "retry" and link.step in places]
        if story.effects[step.number].is_shell and step.status != "missing" and story.was_run(step):
            for reached_place in waiting.pop("ran a command", ()):
                mended.setdefault(reached_place, step.number)
        if step.number in errors:
            for command in _commands(step)[:-1] if story.effects[step.number].is_shell else ():
                place = places.get(_command(command))  # `a && b` may fail in b, now that a works
                if place is not None and gist(found[place][-1].result).rstrip("…") not in (step.result or ""):
                    mended.setdefault(place, step.number)
            aim = next(_needs(story, step))
            same = (place for place in (*retried, places.get(aim)) if place is not None and place not in mended)
            if (place := next(same, len(found))) == len(found):
                found.append([])
            found[place].append(step)
            places[step.number] = places[aim] = place
            for need in _needs(story, step):
                waiting[need].add(place)
        elif step.status == "ok":
            repaired = [places[link.step] for link in step.links if link.rule == "repair" and link.step in places]
            reached = [place for goal in _reaches(story, step) for place in waiting.pop(goal, ())]
            if not story.effects[step.number].is_test:  # only a test shows that a test is mended
                retried, repaired = (
                    [place for place in linked if not fails_tests(story, found[place][-1])]
                    for linked in (retried, repaired)
                )
                reached += repaired
            for place in (*retried, *reached):
                mended.setdefault(place, step.number)
    return [Failure(tries, mended.get(place)) for place, tries in enumerate(found)]


def fails_tests(story: Story, step: Step) -> bool:
    """Whether a step ran tests and their runner reported failures, whatever a pipe made of its exit code."""
    return story.effects[step.number].is_test and testruns.outcome(step.result or "", None) is False


def is_probe(story: Story, step: Step) -> bool:
    """A look at files or at the machine, whose failure is an answer: it is not there."""
    effects = story.effects[step.number]
    for complaint, programs in _SO_ALREADY.items():
        if effects.is_shell and complaint in (step.result or "").lower():
            if all(each.program in programs for each in _commands(step)):
                return True
    if effects.changed_paths:
        return False
    if not effects.is_shell:
        return bool(effects.reads) and not effects.runs
    return all(each.program in _PROBES or "--version" in each.words for each in _commands(step))


def _needs(story: Story, failed: Step) -> Iterator[Hashable]:
    """Its own aim, and then whatever else would serve as well."""
    effects = story.effects[failed.number]
    commands = _commands(failed) if effects.is_shell else []
    if requested := _requested_changes(story, failed):
        yield from requested
        return
    yield _command(commands[-1]) if commands else (failed.tool, failed.input)
    if story.author(failed) is not failed:
        yield "ran a message's code"
    if fails_tests(story, failed):
        yield "tests", ""
        yield from (("tests", scope) for scope in _scopes(commands))
        yield from (("test", name) for name, ok in testruns.named(failed.result or "").items() if not ok)
    elif effects.is_test:  # they did not start
        yield "any tests"
    elif effects.is_shell or effects.runs:
        yield from (("installed", package) for package in effects.installs)
        yield from (_program(command) for command in commands if len(_program(command)) > 2)
        yield from map(_command, commands)
        is_own = any(link.rule == "file" for link in failed.links) or effects.writes or effects.imports
        if effects.runs and (is_own or not effects.is_shell):
            yield "ran code"  # an experiment, which the next one replaces, or tidying ends
        if effects.is_shell and not story.was_run(failed):
            yield "ran a command"
    elif story.called[failed.number].changes:
        yield from (("changed", target) for target in story.targets(failed))
    else:
        yield "looked", *words(failed.tool)[:2], *_listed_by(story, failed)
    if not effects.runs:
        yield from (("wrote", posixpath.basename(path)) for path in effects.writes)


def _reaches(story: Story, step: Step) -> Iterator[Hashable]:
    """The aims that a successful call meets."""
    effects = story.effects[step.number]
    commands = _commands(step) if effects.is_shell else []
    yield step.tool, step.input
    yield from _requested_changes(story, step)
    if story.author(step) is not step:
        yield "ran a message's code"
    for command in commands:
        yield from (_command(command), _program(command))
    if effects.is_test:
        yield "any tests"
        yield from (("tests", scope) for scope in _scopes(commands, widened=False))
        yield from (("test", name) for name, ok in testruns.named(step.result or "").items() if ok)
    yield from (("installed", package) for package in effects.installs)
    yield from (("wrote", posixpath.basename(path)) for path in effects.writes)
    if effects.runs or (effects.deletes and story.is_scratch(step)):
        yield "ran code"
    if effects.is_shell:
        return
    if story.called[step.number].changes:
        yield from (("changed", target) for target in story.targets(step))
    else:
        yield "looked", *words(step.tool)[:2], *_listed_by(story, step)


def _requested_changes(story: Story, step: Step) -> list[Hashable]:
    """A request through a shell or an HTTP tool aims at its record, and not at running `curl`."""
    call = story.called[step.number]
    is_alone = len(_commands(step)) <= 1 or step.status == "ok"
    return [("changed", str(target)) for target in call.targets if call.is_request and call.changes and is_alone]


def _commands(step: Step) -> list[Command]:
    found = shell.parse(command_line(step)).commands
    return [command for command in found if command.words and command.program not in _INCIDENTAL][-_MAX_GOALS:]


def _command(command: Command) -> tuple[str, ...]:
    """A command without its options."""
    return "command", command.program.rstrip("0123456789."), *map(posixpath.basename, command.operands)


def _program(command: Command) -> tuple[str, ...]:
    """A program with its script or subcommand: `git push`, `npm run lint`."""
    named = _command(command)[1:]
    return "program", *named[: 3 if named[1:2] in (("run",), ("exec",)) else 2]


def _scopes(commands: list[Command], widened: bool = True) -> Iterator[str]:
    """The tests that a runner was given, "" for all; and if `widened`, each file, module and folder that holds them."""
    given = [name for command in commands[-1:] for name in command.operands if re.search(r"[./:_]|^tests$", name)]
    given = [name for name in given if not re.search(r"run_?tests?|bin/test|manage\.py|setup\.py", name)]
    for name in given[:_MAX_GOALS] or [""]:
        parts = re.findall(r"[^./:]+", name.replace(".py", "")[:300])
        yield from ("/".join(parts[:end]) for end in range(1 if widened else len(parts), len(parts) + 1))


def _listed_by(story: Story, step: Step) -> list[str]:
    """The ids that earlier calls gave a look-up. To get another of them is the next item of work, and no second try."""
    given = story.targets(step)
    return [link.via for link in step.links if link.rule == "value" and link.step and link.via in given]
