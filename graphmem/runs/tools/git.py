"""What git's commands do to files."""

import posixpath
import re

from graphmem.runs.tools import programs
from graphmem.runs.tools.invocation import Arguments, Invocation, arguments
from graphmem.runs.tools.operations import REPOSITORY, Operation, Operations, Verb, unnamed
from graphmem.runs.tools.shell_words import Pattern, Unknown

_VALUED = {
    "checkout": "-b -B --orphan",
    "switch": "-c -C",
    "restore": "-s --source",
    "stash": "-m --message",
    "commit": "-m --message -F -C -c --author --date",
    "apply": "-p -C --directory --exclude --include",
    "clean": "-e",
    "clone": "-b --branch --depth -c -o",
}
_MERGING = {"merge", "pull", "rebase", "cherry-pick", "revert", "am"}
_MERGED = re.compile(
    r"""^(?:Auto-merging\ |CONFLICT\ \([^)\n]*\):\ Merge\ conflict\ in\ )(?P<edit>.+)
      | ^\ (?P<counted>[^\s|.][^\s|]*)\ +\|\ +(?:\d|Bin)
      | ^\ create\ mode\ \d+\ (?P<create>.+) | ^\ delete\ mode\ \d+\ (?P<delete>.+)""",
    re.VERBOSE | re.MULTILINE,
)
_UP_TO_DATE = re.compile(r"^Already up.to.date|^Current branch \S+ is up to date", re.MULTILINE)


def subcommand(words: list[str]) -> tuple[str, list[str], str]:
    """Its name, its arguments, and the folder that -C gives."""
    index, folder = 1, ""
    while index < len(words) and words[index].startswith("-"):
        folder = words[index + 1] if words[index] == "-C" and words[index + 1 :] else folder
        index += 2 if words[index] in ("-C", "-c") else 1
    return "".join(words[index : index + 1]), words[index + 1 :], folder


def operations(call: Invocation) -> Operations:
    """A command that failed did nothing, unless it left conflicts or rejects."""
    name, words, folder = subcommand(call.command.words)
    given = arguments(words, _VALUED.get(name, ""))
    has_conflicts = name in (*_MERGING, "stash", "apply") and re.search(r"CONFLICT|with conflicts", call.ending.output)
    is_partial = call.succeeded is False and given.has("--reject") and "Checking patch" in call.ending.output
    is_dry = given.has("--dry-run --help") or (name in ("add", "rm", "mv", "clean") and given.has("-n"))
    if not is_dry and (call.succeeded is not False or has_conflicts or is_partial):
        for operation in _operations(name, given, call):
            yield operation.within(folder).doubted(unless=not is_partial and not given.has("--patch --interactive"))


def _operations(name: str, given: Arguments, call: Invocation) -> Operations:
    operands = given.operands
    match name:
        case "add":
            yield from _each("stage_tracked" if given.has("-u --update") else "stage", operands or [REPOSITORY])
        case "commit":
            yield from _each("stage_tracked", [REPOSITORY] if given.has("-a --all") else operands)
            yield Operation("commit", REPOSITORY)
        case "checkout" | "switch":
            yield from _checkout(name, given, call)
        case "restore" if given.has("--staged -S") and not given.has("--worktree -W"):
            yield from _each("unstage", operands)
        case "restore":
            yield from _put_back(given.value("-s --source") or ("HEAD" if given.has("--staged -S") else None), operands)
        case "reset" if given.has("--hard"):
            yield Operation("reset", REPOSITORY)
            yield from _switched(operands[:1])
        case "reset" if not given.has("--soft"):
            yield from _each("unstage", [path for path in operands if not path.startswith("HEAD")] or [REPOSITORY])
        case "stash":
            yield from _stash(given, call)
        case "clean":
            removed = [line.removeprefix("Removing ") for line in call.ending.lines if line.startswith("Removing ")]
            yield from _each("delete", removed) if removed else ()
            is_silent = given.has("-q --quiet") or not call.command.shows_output or call.ending.is_cut
            yield from _each("clean", operands or ["."]) if is_silent or not call.ending.output else ()
        case "rm" if not given.has("--cached"):
            yield from _each("clear" if given.has("--ignore-unmatch") else "delete", operands)
            yield from _each("stage", operands)
        case "mv" if len(operands) > 1:
            for move in programs.placed("move", operands[:-1], operands[-1], call):
                yield from (move, *_each("stage", [move.source, move.path]))
        case "apply" if given.has("--apply") or not given.has("--check --stat --numstat --summary --cached"):
            for patch in operands or [""]:
                found = programs.patched(call, patch, given)
                yield from (operation.within(given.value("--directory") or "") for operation in found)
        case "init":
            yield from _each("init", operands[:1] or ["."])
        case "clone" if operands:
            folder = operands[1] if operands[1:] else posixpath.basename(operands[0].rstrip("/")).removesuffix(".git")
            yield from (Operation("mkdir", folder), Operation("init", folder))
        case _ if name in _MERGING and not given.has("--continue"):
            yield from _merged(name, call)


def _each(verb: Verb, paths: list[str]) -> Operations:
    """git matches a quoted pattern itself."""
    return (Operation(verb, Pattern(path) if "*" in path and type(path) is str else path) for path in paths)


def _checkout(name: str, given: Arguments, call: Invocation) -> Operations:
    operands, output = given.operands, call.ending.output
    if given.has("-b -B -c -C --orphan"):
        yield from _switched(operands[:1])
        return
    if given.after_dashes is not None:
        paths = given.after_dashes
    else:
        paths = operands if name == "checkout" and operands and _is_path(operands[0], call) else operands[1:]
    revision = operands[0] if len(operands) > len(paths) else None
    counts = re.findall(r"^Updated (\d{1,9}) paths? from", output, re.MULTILINE)
    counts = counts if given.after_dashes is None else []  # after `--` it gives none
    if given.has("--ours --theirs"):
        yield from _each("edit", paths)
    elif paths and counts != ["0"]:
        if counts == [str(len(paths))] and revision in (None, "HEAD"):  # so each of them differed
            yield from (Operation("edit", path) for path in paths if re.search(r"\w\.\w+$", path) and "*" not in path)
        yield from _put_back(revision, paths)
    elif not paths:
        yield from [Operation("reset", REPOSITORY)] if given.has("-f --force --discard-changes") else ()
        yield from () if re.search(r"^Already on ", output, re.MULTILINE) else _switched(operands[:1])


def _switched(revisions: list[str]) -> Operations:
    for revision in (revision for revision in revisions if revision not in ("HEAD", "@")):
        yield Operation("switch", REPOSITORY)
        yield unnamed(f"files that differ in {'the last branch' if revision == '-' else revision}")


def _is_path(word: str, call: Invocation) -> bool:
    """As opposed to a branch or a commit."""
    if word in (".", REPOSITORY) or word.endswith("/") or isinstance(word, Pattern | Unknown):
        return True
    if re.match(r"HEAD\b|stash@", word) or any(f"'{word}'" in line for line in call.ending.lines if " branch " in line):
        return False
    is_updated = re.search(r"^Updated \d+ paths? from the index", call.ending.output, re.MULTILINE)
    return call.is_folder(word) is not None or bool(re.search(r"\.[A-Za-z]\w*$", word) or is_updated)


def _put_back(revision: str | None, paths: list[str]) -> Operations:
    if revision in (None, "HEAD", "@"):
        yield from _each("reset" if revision else "restore", paths)
    else:  # the file may be the same there
        yield from (operation.doubted() for operation in _each("edit", paths))


def _stash(given: Arguments, call: Invocation) -> Operations:
    action, *rest = given.operands if given.operands and given.operands != given.after_dashes else ["push"]
    is_idle = "No local changes to save" in call.ending.lines and "Saved working directory" not in call.ending.output
    if action in ("push", "save") and not is_idle:
        paths = given.after_dashes or (rest if action == "push" else [])
        yield from _each(
            "stash_all" if given.has("-u --include-untracked -a --all") else "stash", paths or [REPOSITORY]
        )
    elif action in ("pop", "apply") and rest in ([], ["stash@{0}"], ["0"]):
        yield Operation("unstash", REPOSITORY)
    elif action in ("pop", "apply"):
        yield unnamed(f"files in {rest[0]}")
    if action in ("pop", "drop") and rest in ([], ["stash@{0}"], ["0"]) and call.succeeded is not False:
        yield Operation("drop", REPOSITORY)


def _merged(name: str, call: Invocation) -> Operations:
    found: dict[str, Verb] = {}
    for line in _MERGED.finditer(call.ending.output):
        verb: Verb = "create" if line["create"] else "delete" if line["delete"] else "edit"
        found[next(filter(None, line.groups()))] = verb
    yield from (Operation(verb, path) for path, verb in found.items())
    count = re.search(r"^ (\d{1,9}) files? changed", call.ending.output, re.MULTILINE)
    if len(found) < (int(count[1]) if count else 0 if _UP_TO_DATE.search(call.ending.output) else 1):
        yield unnamed(f"files that git {name} changed")
