"""The credentials that are known by their own shape, wherever they stand."""

import base64
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from graphmem.runs.secrets.fields import PLACEHOLDER, looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

Span = tuple[int, int]

LONG_WORD = re.compile(r"(?<![A-Za-z0-9_+/=.:~-])[A-Za-z0-9_+/=.:~-]{20,}+")
# The library wants a key whole, with its checksum. Logs also have keys that are cut short, and newer than its rules.
_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_|xai-|npm_|lsv2_"
    r"|AIza|ya29\.|GOCSPX-|tvly-|pypi-AgE|ATATT|ATCTT|HRKU-|RGAPI-|AGE-SECRET-KEY-|dckr_|ntn_|sbp_|llx-|glsa_|hv[sbr]\."
    r"|(?:[a-z]{0,8}key|[a-z]{2,12}_(?:key|pat|sk|secret)|secret)[_-](?=[\w-]{30})(?=[\w-]{0,30}[A-Z])"  # of any vendor
)
_CLUE = re.compile(rf"{_PREFIXES}|AKIA|ASIA|SG\.|hooks\.|eyJ|:AA|LS0t")
_COMMON = re.compile(
    rf"(?<![A-Za-z0-9])(?:(?:{_PREFIXES})"
    r"""(?P<rest>[\w-]{16,}+)
      | (?P<aws>(?:AKIA|ASIA)[A-Z0-9]{16})(?![A-Za-z0-9])
      | SG\.[\w-]{16,32}+\.[\w-]{16,}+
      | (?<=hooks\.slack\.com/services/)\w++/\w++/\w++
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]{8,}+(?:\.[\w-]{8,}+\.[\w-]{8,}+)?
    ) | (?<!\d)\d{8,10}:AA[\w-]{30,}+""",
    re.VERBOSE | re.ASCII,
)
_AWS_SECRET = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/=])")
_PRIVATE_KEY = re.compile(
    r"""-{4,5}\ ?BEGIN\ [A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?\ ?-{4,5}
        (?:\s{1,20}+(?:Proc-Type|DEK-Info|Version|Comment):[^\n"'\\]{0,100}+)*+
        (?: [\s\d>|:+\#→-]{0,40}?[A-Za-z0-9+/]{16,}+={0,2} )++  # a line may have its number, or the mark of a diff
        (?: [A-Za-z0-9+/=\s>|:\#→-]{0,80}?-{4,5}\ ?END\ [A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?\ ?-{4,5}
          | \r?\n[A-Za-z0-9+/=]{1,15}+(?=\Z|\.\.\.|…) )?""",
    re.VERBOSE,
)
_ID = re.compile(r"(?:call|toolu|srvtoolu|tooluse|msg|req|resp|rs|fc|run|chatcmpl|thread|asst|file|span|trace)[_-]")
_HASH_OR_FILE = re.compile(r"(?:0x)?[0-9a-fA-F.-]+|.*\.[a-z]{2,4}\d?\.?")
_PUBLIC_RULE = re.compile(r"(?:-id|-sid|public|publishable|domain|-url|-host|-name)\b")
_MAX_KEY = 2000  # characters; a longer word is data, such as a picture


def spans(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in _PRIVATE_KEY.finditer(text))
    others: dict[str, list[int]] = {}
    has_aws_key = False
    for word in LONG_WORD.finditer(text):
        found = [match for match in _COMMON.finditer(text, *word.span()) if _is_filled_in(match)]
        yield from (match.span() for match in found)
        has_aws_key |= any(match["aws"] for match in found)
        if (start := word[0].find("LS0tLS1CRUdJTi")) >= 0 and _is_encoded_private_key(word[0][start:]):
            yield word.start() + start, word.end()
        elif not found and _may_be_key(word[0]):
            others.setdefault(word[0], []).append(word.start())
    if has_aws_key:  # its secret has no prefix, and is seldom far
        yield from (
            m.span() for m in _AWS_SECRET.finditer(text) if looks_random(m[0]) and not _HASH_OR_FILE.fullmatch(m[0])
        )
    for other, starts in others.items():
        for first, last in _known_to_library(other):
            yield from ((start + first, start + last) for start in starts)


def may_have_shape(text: str) -> bool:
    """A quick test that passes every text in which `spans` finds anything."""
    return "PRIVATE KEY" in text or any(_CLUE.search(word) or _may_be_key(word) for word in LONG_WORD.findall(text))


def _is_filled_in(match: re.Match[str]) -> bool:
    """`sk-your-key-goes-here` is no key, nor is the name `hf_hub_download_with_retries`."""
    if (rest := match["rest"]) is None or PLACEHOLDER.search(rest):
        return rest is None
    longest = max(re.split("[_-]", rest), key=len)
    is_filler = longest.endswith(("xxxx", "XXXX"))
    if not is_filler and len(longest) >= (10 if re.search(r"\d", longest) else 20):
        return True
    return looks_random(re.sub("[_-]", "", rest)) and not rest.islower()


def _is_encoded_private_key(word: str) -> bool:
    """As a Kubernetes secret has one."""
    return re.match(r"[A-Za-z0-9+/]{60}", word) is not None and b"PRIVATE KEY" in base64.b64decode(word[:60])


def _may_be_key(word: str) -> bool:
    """The library takes a while to load, so it sees only what is random and is no plain hash or id."""
    if len(word) > _MAX_KEY or _ID.match(word):
        return False
    if "//" in word[:8] and "hook" not in word:  # the path of a URL is full of ids
        word = word.partition("=")[2]
    pieces = (piece for piece in re.split("[/:=]", PLACEHOLDER.sub("", word)) if len(piece) >= 20)
    return any(not _HASH_OR_FILE.fullmatch(piece) and looks_random(piece) for piece in pieces)


def _known_to_library(word: str) -> Iterator[Span]:
    """It is shown the word alone, since its rules want a space after a key, and those that go by context guess."""
    pieces = dict.fromkeys([word, word.rstrip(".:"), *(piece.rstrip(".") for piece in re.split("[/:=]", word))])
    for finding in _scanner().scan("\n".join(pieces) + "\n"):
        if finding.visible and not _PUBLIC_RULE.search(finding.rule_id):
            if (start := word.find(secret := finding.secret.strip())) >= 0 and len(secret) >= 16:
                yield start, start + len(secret)


@cache
def _scanner() -> "Scanner":
    """It only matches patterns. Checking a key with its vendor is another class's work, which is never used."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
