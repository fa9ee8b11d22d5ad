"""Words, for whatever compares texts."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from Stemmer import Stemmer

from graphmem.values import names

# The scripts that put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]")
WORD = re.compile(r"[^\W_]+")
# Small words that nearly every English sentence has one of, and that other languages mostly lack.
ENGLISH = re.compile(
    r"\b(?:the|and|is|are|of|to|with|my|you|your|it|that|this|for|have|has|what|from|not|now|at|we|I|our|but|just)\b",
    re.IGNORECASE,
)
_SIGNED = re.compile(r"(?<=\b[A-Za-z])#(?!\w)|(?<=[A-Za-z])\+\+(?![+A-Za-z])")
_DERIVED_NOUN = re.compile(r"(.+(?:er|or|ion))(?:s|ed|ing)?")


def words_of(text: str) -> list[str]:
    return WORD.findall(names.fold(text))


@lru_cache(maxsize=4096)
def singular(word: str) -> str:
    """Stored relation names and entity keys are made with this, so its results must never change."""
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "sses", "xes", "tuses")) and not word.endswith(("caches", "daches")):
        return word[:-2]
    is_plural = word.endswith("s") and not word.endswith(("ss", "tus")) and (len(word) > 3 or word == "ids")
    return word[:-1] if is_plural else word


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """The Snowball English stem of a folded word. It is for comparing words, and is never stored or shown."""
    return str(Stemmer("english", 0).stemWord(word))  # a stemmer is cheap to make, and threads must not share one


def strict_stem(word: str) -> str:
    """Like `stem`, but a noun stays apart from its verb: Ann's "manager" is not whom she "manages"."""
    noun = _DERIVED_NOUN.fullmatch(word)
    return max(stem(word), noun[1], key=len) if noun else stem(word)


def with_signs_spelled(text: str) -> str:
    """So that C, C# and C++ are three words."""
    return (
        _SIGNED.sub(lambda sign: "sharp" if sign[0] == "#" else "plusplus", text)
        if "#" in text or "+" in text
        else text
    )


def stems_of(words: Iterable[str]) -> set[str]:
    return set(map(stem, words))


def found_in(text: str, parts: Iterable[str]) -> set[str]:
    """Those of the parts that the text has anywhere. Many parts of one length take a single pass over it."""
    found = set[str]()
    for length, group in groupby(sorted(parts, key=len), key=len):
        if len(wanted := set(group)) < 200:
            found.update(part for part in wanted if part in text)
        else:
            found |= wanted.intersection(text[start : start + length] for start in range(len(text)))
    return found


def bigrams(text: str) -> list[str]:
    """What stands for words in a script without spaces: each pair of letters, or the only letter."""
    return [text[start : start + 2] for start in range(max(len(text) - 1, 1))]
