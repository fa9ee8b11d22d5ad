"""Which tests passed and failed, from the output of the usual runners."""

import re

_NAMED = re.compile(
    r"""^(?P<a>PASSED|FAILED|ERROR)\ (?P<pytest>\S+::\S+)
      | ^(?=\S+::\S)(?P<verbose>\S+)\ (?P<b>PASSED|FAILED|ERROR)
      | ^(?P<c>FAIL|ERROR):\ (?P<unittest>test\w*)\ \(
      | ^(?:test\ (?P<cargo>[\w:]+)|(?P<listed>test\w*)\ \([\w.]+\))\ \.\.\.\ (?P<d>ok|FAILED|FAIL|ERROR)
      | ^[^\S\n]*---\ (?P<e>PASS|FAIL):\ (?P<go>\S+)""",
    re.VERBOSE | re.MULTILINE,
)
_FAILING = re.compile(r"\b[1-9]\d* (?:failed|errors?|failing)\b|^FAILED\b|^FAIL\b|test result: FAILED", re.MULTILINE)
_PASSING = re.compile(r"\b[1-9]\d* pass(?:ed|ing)\b|^OK\b|^ok\s|^PASS$|test result: ok", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAX_TESTS = 200


def outcome(output: str, exit_code: int | None) -> bool | None:
    """Whether the whole run passed. The output comes first: a pipe into `tail` hides the exit code."""
    output = _COLOUR.sub("", output)
    if _FAILING.search(output):
        return False
    return True if _PASSING.search(output) else None if not exit_code else False


def named(output: str) -> dict[str, bool]:
    """The tests that the output names, the failures first."""
    found = {}
    for match in _NAMED.finditer(_COLOUR.sub("", output)):
        name = next(filter(None, match.group("pytest", "verbose", "unittest", "cargo", "listed", "go")))
        found[name[:500]] = next(filter(None, match.group(*"abcde"))) in ("PASSED", "PASS", "ok")
    return {name: found[name] for name in sorted(found, key=found.__getitem__)[:_MAX_TESTS]}
