"""What can be told of a sentence that is not in English, without understanding it."""

import re
import tomllib
from functools import cache

from graphmem.text.english import lexicon
from graphmem.values import names
from graphmem.values.lexical import ENGLISH, UNSPACED
from graphmem.values.resources import SCHEMA

_LETTERS = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]")
_JOINS_PARTICLES = re.compile("[\u0590-\u06ff]")  # Hebrew and Arabic
_CODE = re.compile(r"[=/\\{}<>_`$]|(?:^|\s)--?\w")


def is_foreign(sentence: str) -> bool:
    """Whether most of its words are in another script, or are no English ones. Names say nothing either way."""
    if len(_NOT_LATIN.findall(sentence)) >= 4:
        return len(ENGLISH.findall(sentence)) < 2
    words = _LETTERS.findall(sentence)
    if len(words) < 2 or (english := len(ENGLISH.findall(sentence))) > len(words) / 4 or _CODE.search(sentence):
        return False
    if not english and all(map(lexicon.is_common, words)):
        return False
    if not english and any(cues.search(names.fold(sentence)) for cues in set(_cues().values())):
        return True
    plain = [word for at, word in enumerate(words) if len(word) > 2 and (word.islower() or not at)]
    strange = [word for word in plain if not lexicon.is_common(word) and not lexicon.is_proper(word)]
    return len(strange) > len(plain) / 2 and (len(strange) > 1 or not sentence.isascii() or len(strange[0]) > 7)


def touches(sentence: str, relation: str) -> bool:
    return relation in _cues() and _cues()[relation].search(names.fold(sentence)) is not None


@cache
def _cues() -> dict[str, re.Pattern[str]]:
    found = dict[str, re.Pattern[str]]()
    for relations, table in tomllib.loads((SCHEMA / "other_languages.toml").read_text(encoding="utf-8")).items():
        pattern = re.compile("|".join(_pattern(names.fold(entry)) for entry in table["words"].split(",")))
        found |= dict.fromkeys(relations.split(), pattern)
    return found


def _pattern(entry: str) -> str:
    start = "" if UNSPACED.match(entry) or _JOINS_PARTICLES.match(entry) else r"(?<!\w)"
    return start + re.escape(entry.removesuffix(".")) + (r"(?!\w)" if entry.endswith(".") else "")
