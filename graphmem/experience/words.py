"""The words of a task that could tell it from others."""

import re
import tomllib
from functools import cache
from sys import intern

from graphmem.ledger.search import UNSPACED
from graphmem.recall.question import words_of
from graphmem.resources import SCHEMA

_READ = 2_000  # characters
_ADDRESS = re.compile(r"(?<!\S)\S*(?:@|://)\S+")
_POLITE = """actually ahead all also both but doing don go going good great hello help hey hi just know let like need
now ok okay one out really right sure thank thanks think too up us want well yeah yes""".split()


@cache
def _stop() -> frozenset[str]:
    listed = tomllib.loads((SCHEMA / "english" / "questions.toml").read_text(encoding="utf-8"))["words"]["stop"]
    return frozenset([*listed.replace(",", " ").split(), *_POLITE])


def keywords(text: str) -> list[str]:
    """Each once, in order. A script without spaces gives its pairs of letters."""
    found = []
    for word in words_of(_ADDRESS.sub(" ", text[:_READ])):
        if UNSPACED.match(word):
            found += [word[at : at + 2] for at in range(max(len(word) - 1, 1))]
        elif len(word) > 1 and word.isalpha() and word not in _stop():
            found.append(word)
    return list(map(intern, dict.fromkeys(found)))
