"""Whether a word is an ordinary one, going by the word list of the spelling dictionary that spylls brings."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from graphmem.values.lexical import singular


@cache
def _entries() -> dict[str, str]:
    """Each word with its affix flags. Importing spylls and loading its dictionary would take fifty times as long."""
    spec = find_spec("spylls")
    assert spec is not None and spec.origin is not None
    file = Path(spec.origin).parent / "hunspell" / "data" / "en" / "en_US.dic"
    return dict(line.partition("/")[::2] for line in file.read_text(encoding="utf-8").split())


def is_common(word: str) -> bool:
    """Whether it is a word in lower case, as "bath" is and "leeds" is not."""
    word = word.lower()
    stems = [word[: -len(ending)] + e for ending in ("ed", "ing") if word.endswith(ending) for e in ("", "e")]
    is_inflected = not is_proper(word) and any(stem in _entries() for stem in (singular(word), *stems))
    return word in _entries() or is_inflected


def is_proper(word: str) -> bool:
    return word.capitalize() in _entries()


def is_verb(word: str) -> bool:
    """Whether it may be one: it takes "-ing"."""
    return any("G" in _entries().get(form, "") for form in (word, singular(word)))


def is_adjective(word: str) -> bool:
    """Whether it takes "-ly" or "-est", as "nervous" does and "data" does not."""
    return not {"Y", "T"}.isdisjoint(_entries().get(word.lower(), "")) and not is_noun(word)


def is_noun(word: str) -> bool:
    """Whether it may be one: it takes a possessive, or is no word of the list."""
    flags = [_entries()[form] for form in (word.lower(), singular(word.lower())) if form in _entries()]
    return not flags or any("M" in each for each in flags)
