"""What the usual command-line programs do to files when they succeed."""

import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from graphmem.runs.tools import patches
from graphmem.runs.tools.invocation import Arguments, Invocation, arguments
from graphmem.runs.tools.operations import Operation, Operations, Verb, joined, unnamed
from graphmem.runs.tools.shell_commands import Command
from graphmem.runs.tools.shell_words import Pattern, Unknown, unescaped

# These go on to their other operands when one fails.
ONE_BY_ONE = frozenset("cat chmod chown cp head mkdir mv nl perl rm rmdir sed tail tee touch wc".split())
COMPILERS = frozenset("gcc g++ cc c++ clang clang++ gfortran".split())
# Each rewrites the files that need it, if it has one of these words.
_FORMATTERS = {
    **dict.fromkeys(("black", "isort", "rustfmt", "dos2unix", "unix2dos", "ed", "ex"), ""),
    **dict.fromkeys(("autopep8", "autoflake", "yapf", "clang-format"), "-i --in-place"),
    **dict.fromkeys(("gofmt", "goimports", "prettier", "2to3"), "-w --write"),
    **dict.fromkeys(("ruff", "eslint"), "format --fix"),
    **dict.fromkeys(("cargo", "go", "terraform"), "fmt"),
}
_MAX_ROOTS = 8  # folders that one `find` is followed into
_USUAL_FOLDERS = {".", "..", "~", "/tmp"}


def operations(call: Invocation) -> Operations:
    """Apart from its redirections."""
    read = _PROGRAMS.get(call.command.program)
    return read(call) if read else _formatted(call.command.launched)


def printed(call: Invocation) -> str | None:
    """What a command prints, where the text of the line decides that."""
    command = call.command
    if command.program == "echo":
        flags = "".join(word for word in command.words[1:2] if re.fullmatch(r"-[neE]+", word))
        text = " ".join(command.words[2 if flags else 1 :]) + ("" if "n" in flags else "\n")
        return None if _is_vague(command) else unescaped(text) if "e" in flags else text
    if command.program == "printf" and command.words[1:] and not _is_vague(command):
        form, *values = command.words[1:]
        if form in ("%s", "%s\\n"):
            return "".join(value + unescaped(form[2:]) for value in values)
        return None if "%" in form else unescaped(form)
    if command.program == "cat" and len(command.words) == 2 and command.words[1] != "-":
        known = call.text_of(command.words[1])
        return known.text if known and known.is_exact else None
    if command.program == "tee" or command.words in (["cat"], ["cat", "-"]):
        return call.stdin
    return "" if command.program in (":", "true") else None


def _is_vague(command: Command) -> bool:
    return any(isinstance(word, Pattern | Unknown) for word in command.words)


def _each(verb: Verb, valued: str = "") -> Callable[[Invocation], Operations]:
    return lambda call: (
        Operation(verb, path) for path in _files(call, arguments(call.command.words[1:], valued).operands)
    )


def _files(call: Invocation, operands: list[str]) -> list[str]:
    """With what `xargs` adds put as closely as the line allows."""
    source = call.command.piped_from
    if "{}" not in operands:
        return [path for path in operands if path != "-"]
    if source and source.program == "find":
        given: list[str] = [Unknown(pattern) for pattern in _found(source.words)[0]]
    else:
        given = [unnamed(f"files that {source.program if source and source.words else 'xargs'} listed").path]
    return [each for path in operands if path != "-" for each in (given if path == "{}" else [path])]


def _rm(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:])
    for path in _files(call, given.operands):
        yield Operation("clear" if given.has("-f --force") else "delete", path).doubted(unless=not given.has("-i"))


def _copy(call: Invocation) -> Operations:
    program = call.command.program
    given = arguments(call.command.words[1:], "-t --target-directory -m -o -g -S -e --exclude --include")
    folder, operands = given.value("-t --target-directory"), _files(call, given.operands)
    if program == "install" and given.has("-d"):
        yield from (Operation("mkdir", path) for path in operands)
    elif len(operands) > (0 if folder else 1) and not given.has("-n --dry-run" if program == "rsync" else "--dry-run"):
        *sources, target = [*operands, folder] if folder else operands
        for operation in placed("move" if program == "mv" else "copy", sources, target, call, bool(folder)):
            is_sure = not given.has("-n --no-clobber -u --update -i") and program != "rsync"
            yield (Operation("write", operation.path) if program == "ln" else operation).doubted(unless=is_sure)


def placed(verb: Verb, sources: list[str], target: str, call: Invocation, is_folder: bool = False) -> Operations:
    """Copies or moves, each to its place: `target`, or within it."""
    is_several = len(sources) > 1 or isinstance(sources[0], Pattern | Unknown)
    into = is_folder or is_several or target.endswith(("/", "/.")) or target in _USUAL_FOLDERS or call.is_folder(target)
    for source in sources:
        name = type(source)(posixpath.basename(source.rstrip("/")))
        looks_so = into is None and "." in name.strip(".") and "." not in posixpath.basename(target)
        yield Operation(verb, joined(target, name) if into or looks_so else target, source, is_certain=not looks_so)


def _sed(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:], "-e -f --expression --file", attached="-i")
    operands, suffix = given.operands, given.value("-i --in-place")
    if suffix == "" and len(operands) > 1 and re.fullmatch(r"|\.\w+", operands[0]):  # as on macOS
        suffix, *operands = operands
    for path in _files(call, operands if given.has("-e -f --expression --file") else operands[1:]):
        yield from _in_place(path, suffix)


def _perl(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:], "-e -E", attached="-i -M -m -I -F")
    for path in _files(call, given.operands if given.has("-e -E") else given.operands[1:]) if given.has("-i") else ():
        yield from _in_place(path, given.value("-i"))


def _awk(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:], "-i -v -F -f")
    for path in _files(call, given.operands[0 if given.has("-f") else 1 :]) if given.value("-i") == "inplace" else ():
        yield Operation("edit", path)


def _in_place(path: str, suffix: str | None) -> Operations:
    if suffix:
        yield Operation("copy", type(path)(path + suffix), path)
    yield Operation("see" if suffix is None else "edit", path)


def _tee(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:])
    for path in given.operands:
        yield Operation("append" if given.has("-a --append") else "write", path, text=call.stdin)


def _chmod(call: Invocation) -> Operations:
    words = [word for word in call.command.words[1:] if not re.fullmatch(r"-[Rvfch]+|--.*", word)]
    return (Operation("chmod", path) for path in _files(call, words[1:]))


def _found(words: list[str]) -> tuple[list[str], bool]:
    """Patterns for what `find` finds, and whether they say all of its conditions."""
    tests = next((index for index, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    actions = next((index for index, word in enumerate(words) if word in ("-delete", "-exec")), len(words))
    conditions = words[tests:actions]
    names = [name for test, name in pairwise(conditions) if test == "-name"]
    operators = {word for word in conditions if word[:1] in "-!"}
    is_exact = len(names) == 1 and tests <= _MAX_ROOTS and operators <= {"-name", "-type"}
    name = names[0] if len(names) == 1 and not {"!", "-not"} & set(conditions) else "*"
    roots = words[1:tests] if 1 < tests <= _MAX_ROOTS else ["."]
    return [joined(root, Pattern(f"**/{name}")) for root in roots], is_exact


def _find(call: Invocation) -> Operations:
    words = call.command.words
    patterns, is_exact = _found(words)
    paths = patterns if is_exact else list(map(Unknown, patterns))
    if "-delete" in words:
        yield from (Operation("clear", path) for path in paths)
    elif "-exec" in words:
        start = words.index("-exec") + 1
        inner = words[start : next((i for i in range(start, len(words)) if words[i] in (";", "+")), None)]
        filled = [each for word in inner for each in (paths if word == "{}" else [word])]
        if filled and filled[0] != "find" and not any("{}" in word for word in filled):
            for operation in operations(call._replace(command=Command(filled))):
                yield operation._replace(verb="clear") if operation.verb == "delete" else operation


def _patch(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:], "-p --strip -i --input -d --directory -o --output -F -r -z")
    if given.has("--dry-run --check"):
        return
    name = given.value("-i --input") or "".join(given.operands[1:2])
    found = patched(call, name, given)
    if target := given.value("-o --output") or "".join(given.operands[:1]):
        found = [Operation("write" if given.has("-o --output") else "edit", target, replaces=found[0].replaces)]
    reported = dict(_patch_report(call))
    if reported and isinstance(found[0].path, Unknown):
        found = [Operation("edit", path) for path in reported]
    folder = given.value("-d --directory") or ""
    for operation in found if call.succeeded is not False else ():
        yield operation.within(folder)
    for path, (applied, rejected) in reported.items() if call.succeeded is False else ():
        yield from [Operation("edit", path).within(folder)] if applied else ()
        yield from [Operation("write", f"{path}.rej").within(folder)] if rejected else ()


def _patch_report(call: Invocation) -> Iterator[tuple[str, tuple[bool, bool]]]:
    """Of each file that `patch` names: whether any hunk was applied, and whether any was saved as rejected."""
    _, *parts = re.split(r"^patching file '?([^'\n]+)'?$", call.ending.output, flags=re.MULTILINE)
    for path, said in zip(parts[::2], parts[1::2], strict=True):
        failed = re.search(r"^(\d+) out of (\d+) hunks? (?:FAILED|ignored)", said, re.MULTILINE)
        is_malformed = "patch: ****" in said
        yield path, (not is_malformed and not (failed and failed[1] == failed[2]), "saving rejects" in said)


def patched(call: Invocation, name: str, given: Arguments) -> list[Operation]:
    """What the diff in this file does, or with no name, the one that the command is fed. Gives at least one."""
    is_named = name not in ("", "-")
    known = call.text_of(name) if is_named else None
    text = (known.text if known else None) if is_named else call.stdin
    strip = int(count) if re.fullmatch(r"[0-9]{1,3}", count := given.value("-p --strip") or "") else None
    changes = patches.of_diff(text or "", strip, given.has("-R --reverse"))
    found = [each.doubted(unless=not known or known.is_exact) for each in changes]
    return found or [unnamed(f"files in {name if is_named else ''.join(call.command.inputs[:1]) or 'a patch'}")]


def _apply_patch(call: Invocation) -> Operations:
    text = "".join(call.command.words[1:2]) or call.stdin
    return patches.of_envelope(text) if text else iter([unnamed("files in a patch")])


def _compiled(call: Invocation) -> Operations:
    words = call.command.words
    if output := call.command.option("-o"):
        yield Operation("write", output)
    elif "-c" in words:
        sources = [word for word in call.command.operands if re.search(r"\.(?:c|cc|cpp|f|f90)$", word)]
        yield from (Operation("write", type(s)(posixpath.basename(s).rpartition(".")[0] + ".o")) for s in sources)
    elif call.command.operands and not {"-E", "-S", "-fsyntax-only"} & set(words):
        yield Operation("write", "a.out")


def _output(valued: str) -> Callable[[Invocation], Operations]:
    def written(call: Invocation) -> Operations:
        path = call.command.option(*valued.split()) or arguments(call.command.words[1:], valued).value("--output")
        return iter([Operation("write", path)] if path and path != "-" else [])

    return written


def _download(call: Invocation) -> Operations:
    is_curl = call.command.program == "curl"
    named = "-o --output" if is_curl else "-O --output-document"
    given = arguments(call.command.words[1:], f"{named} -P -X -H -d -u -A -w")
    if path := given.value(named):
        yield from [Operation("write", path)] if path != "-" else ()
    elif given.has("-O --remote-name") if is_curl else not given.has("--spider"):
        for name in (url.partition("?")[0].rpartition("/")[2] for url in given.operands if url.count("/") > 2):
            yield from [Operation("write", name).within(given.value("-P") or "")] if name else ()


def _tar(call: Invocation) -> Operations:
    words = call.command.words[1:]
    given = arguments([f"-{word.removeprefix('-')}" for word in words[:1]] + words[1:], "-f --file -C --directory")
    archive = given.value("-f --file")
    if given.has("-x --extract") and not given.has("-O"):
        yield unnamed(f"files in {archive or 'an archive'}", "write")
    elif given.has("-c --create") and archive and archive != "-":
        yield Operation("write", archive)


def _unzip(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:], "-d")
    return (unnamed(f"files in {name}", "write") for name in given.operands[:1] if not given.has("-l -t -p -v"))


def _gzip(call: Invocation) -> Operations:
    given = arguments(call.command.words[1:])
    for path in given.operands if not given.has("-c --stdout -l -t") else ():
        unpacks = call.command.program == "gunzip" or given.has("-d --decompress")
        yield Operation("write", type(path)(path.removesuffix(".gz") if unpacks else f"{path}.gz"))
        yield from () if given.has("-k --keep") else [Operation("delete", path)]


def _dd(call: Invocation) -> Operations:
    return (Operation("write", type(word)(word[3:])) for word in call.command.words if word.startswith("of="))


def _formatted(words: list[str]) -> Operations:
    program, needed = (words[0], _FORMATTERS.get(words[0])) if words else ("", None)
    if needed is None or {"--check", "--check-only", "--diff", "--version", "--help"} & set(words):
        return
    if not needed or set(needed.split()) & set(words):
        paths = [word for word in words[1:] if re.search(r"^[^-].*\.\w+$", word)]
        edits = [Operation("edit", path, is_certain=False) for path in paths]
        yield from edits or [unnamed(f"files that {program} rewrote")]


_PROGRAMS: dict[str, Callable[[Invocation], Operations]] = {
    **dict.fromkeys(("cat", "nl", "wc", "less"), _each("see", "-w -s -v")),
    **dict.fromkeys(("head", "tail"), _each("see", "-n -c")),
    **dict.fromkeys(("rmdir", "unlink"), _each("delete")),
    **dict.fromkeys(("cp", "mv", "ln", "install", "rsync"), _copy),
    **dict.fromkeys(("sed", "gsed"), _sed),
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _chmod),
    **dict.fromkeys(("apply_patch", "applypatch"), _apply_patch),
    **dict.fromkeys(COMPILERS, _compiled),
    **dict.fromkeys(("sort", "pandoc", "rustc"), _output("-o --output")),
    **dict.fromkeys(("curl", "wget"), _download),
    **dict.fromkeys(("gzip", "gunzip"), _gzip),
    "touch": _each("touch", "-d -t -r"),
    "mkdir": _each("mkdir", "-m"),
    "truncate": _each("edit", "-s -r"),
    "rm": _rm,
    "perl": _perl,
    "tee": _tee,
    "find": _find,
    "patch": _patch,
    "tar": _tar,
    "unzip": _unzip,
    "dd": _dd,
}
