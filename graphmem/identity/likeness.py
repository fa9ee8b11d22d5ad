"""How alike two names are, and why. Names are compared word by word: one wrong word makes another thing."""

import re
import tomllib
import unicodedata
from functools import cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from graphmem.values.names import fold
from graphmem.values.resources import SCHEMA

_ROMAN = re.compile(r"(?=[ivx]{2})x{0,3}(ix|iv|v?i{0,3})")
_LETTERS = str.maketrans({"ø": "o", "đ": "d", "ł": "l", "ı": "i", "æ": "ae", "œ": "oe", "'": "", "’": "", "&": " and "})
_SOUNDS = [("ph", "f"), ("x", "ks"), ("[ckq]h?", "k"), ("w", "v"), ("z", "s"), ("[yj]", "i"), (r"(.)\1+", r"\1")]


class Parsed(NamedTuple):
    words: tuple[str, ...]
    numbers: tuple[str, ...]  # names that differ in these are never alike
    forms: frozenset[str]  # legal forms, such as ltd


@cache
def _vocabulary() -> tuple[frozenset[str], dict[str, str], re.Pattern[str]]:
    listed = tomllib.loads((SCHEMA / "name_words.toml").read_text(encoding="utf-8"))
    forms = {spelling: form for form, spellings in listed["legal_forms"].items() for spelling in (form, *spellings)}
    pattern = re.compile(rf"(?<!\S)({'|'.join(sorted(forms, key=len, reverse=True))})(?!\S)")
    return frozenset(listed["ignored"]), forms, pattern


def parse(name: str) -> Parsed:
    ignored, forms, legal = _vocabulary()
    text = fold(name).translate(_LETTERS)
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))
    text = re.sub(r"\b(?:[^\W\d]\.){1,5}[^\W\d]\b", lambda dotted: dotted[0].replace(".", ""), text)
    text = " ".join("".join(c if c in "+#" or unicodedata.category(c)[0] in "LMN" else " " for c in text).split())
    words = [word for word in legal.sub("", text).split() if word not in ignored] or text.split()
    numbers = re.findall(r"\d+", text) + [word for word in words if _ROMAN.fullmatch(word)]
    if len(words) > 1 and words[-1] in ("i", "v", "x"):
        numbers.append(words[-1])
    return Parsed(tuple(words), tuple(numbers), frozenset(forms[form] for form in legal.findall(text)))


def sound(word: str) -> str:
    """Without the letters on which transliterations tend to disagree."""
    for pattern, replacement in _SOUNDS:
        word = re.sub(pattern, replacement, word)
    return re.sub("[aeiouh]+", "a", word)


def compare(a: Parsed, b: Parsed) -> tuple[float, str]:
    """A score from 0 to 1, and its reason."""
    if a.numbers != b.numbers or not a.words or not b.words:
        return 0.0, "different numbers"
    if a.forms and b.forms and not (a.forms <= b.forms or b.forms <= a.forms):
        return 0.0, "different legal forms"
    if "".join(a.words) == "".join(b.words):
        same = "punctuation, spacing or accents" if a.forms == b.forms else "a legal form"
        return 0.99, f"the same but for {same}"
    if len(a.words) > len(b.words):
        a, b = b, a
    if len(a.words) == 1 and len(b.words) > 2 and a.words[0] == "".join(word[0] for word in b.words):
        return 0.86, f"{a.words[0].upper()} could be the initials"
    score, reasons, rest, unmatched = 0.97, [], list(b.words), []
    for word in a.words:
        if word in rest:
            rest.remove(word)
        else:
            unmatched.append(word)
    shared = len(a.words) - len(unmatched)
    for word in unmatched:
        cost, reason, other = min((*_difference(word, other), other) for other in rest)
        if cost >= 1 or (len(word) == 1 and not shared):
            return _joined(a, b)
        rest.remove(other)
        score -= cost
        reasons.append(reason)
    if rest:
        ends_agree = a.words[0][0] == b.words[0][0] and a.words[-1][0] == b.words[-1][0]
        if len(a.words) < 2 or a.forms or b.forms:  # for a company, one more word is a subsidiary
            return _joined(a, b)
        score -= 0.06 + 0.01 * len(rest) if ends_agree else 0.15
        reasons.append(f"one adds {' '.join(rest)!r}")
    if len(b.words) == 1 and len(b.words[0]) < 7:
        score -= 0.06  # many short words are one letter apart
    return round(score, 2), "; ".join(reasons) or "the same words in another order"


def _joined(a: Parsed, b: Parsed) -> tuple[float, str]:
    one, other = "".join(a.words), "".join(b.words)
    if len(a.words) != len(b.words) and min(len(one), len(other)) > 9 and OSA.distance(one, other) == 1:
        return 0.88, "spacing, and one letter"
    return 0.0, "different words"


def _difference(word: str, other: str) -> tuple[float, str]:
    short, long = sorted((word, other), key=len)
    if len(short) == 1 and long[0] == short and len(long) > 1:
        return 0.08, f"{short.upper()}. could be {long!r}"
    edits = OSA.distance(word, other)
    if edits == 1 and len(long) >= 4:
        return 0.04 if len(long) > 5 else 0.07, f"{word!r} and {other!r} are one letter apart"
    if edits <= 1 + len(long) // 4 and len(short) >= 4 and sound(word) == sound(other):
        return 0.06, f"{word!r} and {other!r} sound alike"
    if edits == 2 and len(long) >= 8:
        return 0.10, f"{word!r} and {other!r} are two letters apart"
    return 1.0, ""
