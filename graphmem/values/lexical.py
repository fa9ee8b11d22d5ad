"""Words, for whatever compares texts."""

import re
from functools import lru_cache

from graphmem.values import names

# The scripts that put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]")
WORD = re.compile(r"[^\W_]+")


def words_of(text: str) -> list[str]:
    return WORD.findall(names.fold(text))


@lru_cache(maxsize=4096)
def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "sses", "xes", "tuses")) and not word.endswith(("caches", "daches")):
        return word[:-2]
    is_plural = word.endswith("s") and not word.endswith(("ss", "tus")) and (len(word) > 3 or word == "ids")
    return word[:-1] if is_plural else word


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """Rough, but the same for "live", "lives" and "living"."""
    word = singular(word)
    return re.sub(r"(?<=\w{3})(ing|ed|e)$", "", word) if len(word) > 3 else word
