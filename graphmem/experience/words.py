"""The words of a task that could tell it from others."""

import re
from functools import cache
from sys import intern

from graphmem.text.english.vocabulary import built_in
from graphmem.values.lexical import UNSPACED, bigrams, words_of

_MAX_CHARACTERS = 2_000
_ADDRESS = re.compile(r"(?<!\S)\S*(?:@|://)\S+")
_FILLERS = """actually ahead all also both but doing don go going good great hello help hey hi just know let like need
now ok okay one out really right sure thank thanks think too up us want well yeah yes""".split()


@cache
def _stop() -> frozenset[str]:
    return frozenset([*built_in().words["stop"], *_FILLERS])


def keywords(text: str) -> list[str]:
    """Each once, in order. A script without spaces gives its pairs of letters."""
    found = []
    for word in words_of(_ADDRESS.sub(" ", text[:_MAX_CHARACTERS])):
        if UNSPACED.match(word):
            found += bigrams(word)
        elif len(word) > 1 and word.isalpha() and word not in _stop():
            found.append(word)
    return list(map(intern, dict.fromkeys(found)))
