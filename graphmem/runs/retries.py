"""Which failure a step tries again, or tries to mend."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from graphmem.runs.tools import shell
from graphmem.runs.tools.effects import Effects
from graphmem.runs.tools.shell_commands import Command
from graphmem.values.steps import REPLY

_ERROR_WORDS = {"error", "found", "failed", "invalid", "command", "cannot", "should", "there", "which", "python"}
_QUOTED = re.compile(r"""(?<= )\\?["']([^"'\n]{6,100})["'](?= )""")
_PATH_NOT_FOUND = re.compile(r"(?i)\bpath\b|no such file|not found|does not exist")
_SAYS_NONE_BY_FAILING = frozenset("grep egrep fgrep rg diff cmp which pgrep pkill".split())
_DIFFERENCE = re.compile(r"^(?:\d[\d,]*[acd]\d[\d,]*$|@@ |Only in |.* differ\b)", re.MULTILINE)
_CANCELLED = re.compile(
    r"""(?:<\w{1,30}>|error:|\W){0,5}(?:sibling\ tool\ call | cancell?ed:\ parallel | (?:request\ )?interrupted\ by
      | (?:the\ )?(?:tool\ )?(?:call|execution|operation)\ (?:was\ )?(?:cancell?ed|skipped)
      | (?:cancell?ed|skipped|aborted|not\ executed):?\ (?:by\ (?:the\ )?user
        | (?:because|due\ to|after)\ (?:an?\ |the\ )?(?:sibling|parallel|another|earlier|previous|prior)))""",
    re.VERBOSE | re.IGNORECASE,
)
_WITH_SUBCOMMANDS = frozenset(
    "npm pnpm yarn bun make just rake gradle gradlew mvn cargo go dotnet git docker kubectl helm terraform".split()
)
_NO_SUCH_SUBCOMMAND = re.compile(
    r"""missing\ script | no\ rule\ to\ make | (?:unknown|no\ such)\ (?:sub)?(?:command|task|target)
      | is\ not\ a\ \w+\ command | not\ contain\ recipe | (?:command|task)\ \S+\ not\ found""",
    re.VERBOSE | re.IGNORECASE,
)
# Failures for which the id is not to blame, so that a call with another id is other work.
_MISHAP = re.compile(r"(?i)\b(?:internal|server error|timeout|timed out|unavailable|connection|try again|50[0234])\b")
_MAX_RETRY_GAP = 12  # steps after which a call is no longer linked to a failure that it resembles
_MAX_REPAIR_GAP = 6
_MAX_INVOLVED = 20_000  # characters of the paths that a failed step read, in which a repair's file is sought


@dataclass(eq=False)
class Attempt:
    """As much of a step as is needed to compare it with another."""

    number: int
    tool: str
    input: str
    effects: Effects
    values: frozenset[str]  # its whole arguments
    sources: frozenset[object] = frozenset()  # where those came from
    changes: frozenset[str] = frozenset()  # the ids of the records that it is to change
    error: str = ""
    mended: set[str] = field(default_factory=set)


def is_harmless(line: str, output: str, exit_code: int | None) -> bool:
    """grep and its kind exit with 1 to say "none", and diff to say "they differ". Those are answers."""
    if exit_code == 1 and _DIFFERENCE.search(output[:2000]) and re.search(r"\b(?:diff|cmp)\b[^;&|\n]*\Z", line[-500:]):
        return True
    is_silent = not re.sub(r"<returncode>1</returncode>|</?output>", "", output[:200]).strip()
    return exit_code == 1 and is_silent and any(map(_says_none_by_failing, shell.parse(line).commands))


def _says_none_by_failing(command: Command) -> bool:
    """Also as a part of `git diff` or `ssh host "grep x"`. But `npm test` is not the shell's `test`."""
    named = [command.program, *" ".join(command.operands).split()]
    return command.program in ("test", "[", "[[") or not _SAYS_NONE_BY_FAILING.isdisjoint(named)


def is_cancelled(output: str) -> bool:
    """Whether a call was called off, as when another of its batch had failed. That says nothing of the call."""
    return _CANCELLED.match(output[:300]) is not None


def retries(failed: Attempt, step: Attempt) -> bool:
    from rapidfuzz import fuzz

    a, b, gap = failed.effects, step.effects, step.number - failed.number
    if step.tool == REPLY or gap > _MAX_RETRY_GAP:
        return False
    if failed.changes and step.changes and failed.changes.isdisjoint(step.changes) and _MISHAP.search(failed.error):
        return False
    if a.is_shell and b.is_shell and not (a.is_test and b.is_test) and _is_other_work(failed, step):
        return False
    if a.runs and b.runs and a.runs != "code":
        tests_again = a.is_test and b.is_test and gap <= 3
        return a.runs == b.runs or tests_again or (gap == 1 and fuzz.ratio(a.runs, b.runs) > 60)
    if a.writes and b.writes and not a.runs:
        return not {*map(posixpath.basename, a.writes)}.isdisjoint(map(posixpath.basename, b.writes))
    if step.tool != failed.tool or a.is_shell != b.is_shell:
        same_verb = step.tool.partition("_")[0] == failed.tool.partition("_")[0]
        return gap == 1 and bool(failed.values) and same_verb and not step.sources & failed.sources
    if step.input == failed.input:
        return True
    if a.is_shell or a.runs or not failed.values:
        same_quote = not set(_QUOTED.findall(failed.input[:500])).isdisjoint(_QUOTED.findall(step.input[:500]))
        return gap <= 2 and (fuzz.ratio(failed.input[:2000], step.input[:2000]) >= 65 or same_quote)
    # The next id from the same list is the next item of work, and no second try.
    shared = len(failed.values & step.values)
    return 2 * shared >= len(failed.values) or (gap <= 2 and not step.sources & failed.sources)


def _is_other_work(failed: Attempt, step: Attempt) -> bool:
    """`npm run lint` is spelled much like `npm run build`, and is no second try unless there was no such script."""
    before, now = _subcommands(failed.input), _subcommands(step.input)
    is_same_program = not {each[0] for each in before}.isdisjoint(each[0] for each in now)
    return is_same_program and before.isdisjoint(now) and not _NO_SUCH_SUBCOMMAND.search(failed.error)


def _subcommands(line: str) -> set[tuple[str, ...]]:
    commands = (each for each in shell.parse(line).commands if each.program in _WITH_SUBCOMMANDS)
    return {
        (each.program, *[word for word in each.operands if word not in ("run", "compose")][:1]) for each in commands
    }


def repairs(failed: Attempt, step: Attempt) -> Iterator[str]:
    """The files and packages that a step changes, and that the failure involved."""
    if (gap := step.number - failed.number) <= _MAX_REPAIR_GAP:
        involved = f"{failed.error} {' '.join(failed.effects.reads)[:_MAX_INVOLVED]}"
        installs = set(step.effects.installs)
        for changed in (*step.effects.writes, *step.effects.installs):
            name = posixpath.basename(changed)
            named = (
                len(name) > 2 and name in involved and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", involved)
            )
            if name not in failed.mended and (named or (changed in installs and gap <= 2)):
                failed.mended.add(name)
                yield changed


def reacts(failed: Attempt, step: Attempt) -> str | None:
    """What a step takes up from the error: a file that it names, or straight after it, any telling word."""
    if step.number - failed.number <= _MAX_REPAIR_GAP and not failed.mended:
        for path in dict.fromkeys(step.effects.reads):
            if len(path) > 5 and path in failed.error and path not in failed.input:
                failed.mended.add(path)
                return path
    if step.number != failed.number + 1:
        return None
    looks_around = step.effects.is_shell and re.search(r"\b(?:pwd|ls|find)\b", step.input[:200])
    if looks_around and _PATH_NOT_FOUND.search(failed.error[:500]):
        return "looks for the path"
    blamed = set(re.findall(r"[^\W\d]\w{4,}", failed.error[-300:].lower())) - _ERROR_WORDS
    return next((word for word in re.findall(r"\w+", step.input[:1000]) if word.lower() in blamed), None)
