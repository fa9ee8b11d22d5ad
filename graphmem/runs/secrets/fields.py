"""Whether the name of a field, and the value in it, say that the value is a credential."""

import re
from enum import Enum, auto
from functools import lru_cache

PLACEHOLDER = re.compile(r"REDACTED_[0-9a-f]{12}")
MAX_NAME = 80  # characters


class Holds(Enum):
    PASSWORD = auto()  # anything may be one
    KEY = auto()  # it has no spaces
    MAYBE_KEY = auto()  # the name has other uses, so the value must look random
    AUTHORIZATION = auto()  # a scheme, such as Bearer, and a key
    COOKIES = auto()
    ID = auto()  # a paging token or the like, which opens nothing


def _ending(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{words})(?: (?:\d+|value|string|str|text|plain|b ?64|base ?64|confirm\w*|old|new|prod))?$")


# The first that fits the name's words decides.
_NAMES: list[tuple[re.Pattern[str], Holds | None]] = [
    (re.compile(r"^(?:is|has|use|uses|needs?|requires?|show|hide|ask|allow|no|num|max|min|forgot) "), None),
    (
        _ending(
            r"(?:\b(?:next|prev|previous|page|paging|pagination|continuation|continue|cursor|sync|delta|scroll|resume"
            r"|resumption|start|starting|forward|backward|idempotency|client request) ?)+(?:token|key)"
            r"|\bcursor|\bmarker"
        ),
        Holds.ID,
    ),
    (
        re.compile(r"\b(?:public|publishable|pub|site|trial|verification|to pass|boarding|first|second|single|all)\b"),
        None,
    ),
    (
        _ending(
            r"pass ?(?:wor[dt]|wd|phrase|code)s?|\bpsk|\w pwd"
            r"|\b(?:db|user|admin|root|smtp|mail|ftp|ssh|sql|redis|pg) ?(?:pass|pw)"
        ),
        Holds.PASSWORD,
    ),
    (_ending(r"\b(?:pass|pwd|pw)|secret|secret key base"), Holds.KEY),
    (
        _ending(
            r"(?:api|secret|private|access|auth|signing|encryption|master|account|subscription|license) ?keys?"
            r"|(?:access|refresh|auth|api|bearer|session|security|private|secret|bot|\bid|personal) ?tokens?"
        ),
        Holds.KEY,
    ),
    (_ending(r"authorization|\bauth"), Holds.AUTHORIZATION),
    (_ending(r"\bcookies?"), Holds.COOKIES),
    (
        _ending(
            r"token|\bcredentials?|\bcreds|\bsecrets|\b(?:app|application|client|consumer|service|admin) key(?: data)?"
        ),
        Holds.MAYBE_KEY,
    ),
]
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_VARIABLE_OF_KEY = re.compile(r"[A-Z][A-Z0-9_]*_(?:KEY|PAT)")
_KEY_OF_DATA = re.compile(
    r"(?:CACHE|PRIMARY|FOREIGN|SORT|PARTITION|OBJECT|S3|ROW|HASH|GPG|ISSUE|PROJECT|PUBLIC|PUBLISHABLE|SITE)_KEY$"
)
_STANDS_IN = re.compile(
    r"""\$\{.* | \$\(.* | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d|env:\w+) | \{\{.* | \{%.* | \#?\{[\w.\[\]'"()!:]*\} | %\w+%
      | %(?:\(\w+\))?[srd] | <[^<>]*> | \[[\w :-]*\] | [\W_]+ | .*(?:\*\*\*|\.\.\.|…|•••).*
      | (?i: (?:[\w-]*[-_])?x{3,}[x_-]* | (?:your|insert|enter|replace)[-_\ ][a-z_\ -]* | [a-z_\ -]*[-_\ ]here
           | (?:none|null|nil|true|false|undefined|redacted|hidden|masked|empty|n/a|required|optional|string|str
              |not\ set|unset|unknown|yes|no|ok|todo|tbd|placeholder)\.? )""",
    re.VERBOSE | re.DOTALL,
)
_NAME_OF_VARIABLE = re.compile(r"(?:[A-Z][A-Z0-9]*_)+(?:KEY|TOKEN|SECRET|PASSWORD|PASS)")
_SENTENCE = re.compile(
    r"(?i)\b(?:password|passphrase|must|required|invalid|incorrect|should|cannot|please)\b|[.:?]\s*$"
)
_PLACE = re.compile(
    r"(?:~|\.{1,2})?(?:/[\w.-]+){2,}/?|/[a-z]*|[A-Z]:\\.*|[a-z][\w+.-]*://.*|arn:.*|[\w./-]+\.(?:pem|key|json|txt)"
)
UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SAYABLE = re.compile(r"(?i)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{4}|q[^u]))[a-z]{3,}|(?-i:In|Or|To|Of|Is|By|On|At|As|Id)")
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{1,40}")


@lru_cache(maxsize=4096)
def holds(name: str) -> Holds | None:
    words = " ".join(_WORD.findall(name[-MAX_NAME:].rpartition(".")[2])).lower()
    if name in ("PWD", "OLDPWD", "PASS"):
        return None if name != "PASS" else Holds.MAYBE_KEY
    for spelled in dict.fromkeys([words, " ".join(_WORD.findall(name[-MAX_NAME:])).lower()]):
        for pattern, kind in _NAMES:
            if pattern.search(spelled):
                return kind
    is_variable = _VARIABLE_OF_KEY.fullmatch(name[-MAX_NAME:]) and not _KEY_OF_DATA.search(name)
    return Holds.MAYBE_KEY if is_variable else None


def stands_in(value: str) -> bool:
    """Whether it only says where a credential goes, or that there is none."""
    if PLACEHOLDER.search(value):
        return True
    return len(value) < 200 and bool(_STANDS_IN.fullmatch(value) or _NAME_OF_VARIABLE.fullmatch(value))


def is_credential(kind: Holds | None, value: str) -> bool:
    """Of a literal value: one that is quoted, or cannot be code."""
    if not value.strip() or stands_in(value):
        return False
    if kind is Holds.PASSWORD:
        is_label = value == "Password" or (" " in value and _SENTENCE.search(value) is not None)
        return not is_label and "\n" not in value.strip() and not (value.count("/") > 1 and _PLACE.fullmatch(value))
    if len(value.split()) > 1 or (_PLACE.fullmatch(value[:300]) and not looks_random(value)):
        return False
    if kind is Holds.KEY:
        return len(value) >= 6 and "://" not in value and (not value.isdigit() or len(value) >= 8)
    if kind in (Holds.MAYBE_KEY, Holds.AUTHORIZATION):
        return not _ADDRESS.fullmatch(value) and "://" not in value and (looks_random(value) or _is_long_mix(value))
    return False


def _is_long_mix(value: str) -> bool:
    return len(value) >= 8 and is_mixed(value) and not re.search(r"[<>|()\[\]]", value)


def is_mixed(value: str) -> bool:
    """Whether it has letters, and digits or signs, as no word has."""
    return re.search(r"[^\W\d_]", value) is not None and re.search(r"[\d!@#$%^&*+?~]", value) is not None


def looks_random(value: str) -> bool:
    """Whether some stretch of letters and digits falls into many parts, of which few could be words."""
    for stretch in re.findall(r"[A-Za-z0-9]{12,}", value[:400]):
        parts = _WORD.findall(stretch)
        in_words = sum(len(part) for part in parts if _SAYABLE.fullmatch(part))
        if len(parts) >= 4 and in_words < 0.7 * len(stretch):
            return True
    return UUID.fullmatch(value) is not None
