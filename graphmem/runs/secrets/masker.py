"""Masks the secrets of one run: it learns them from any of its texts, and replaces them in all."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

from graphmem.ledger.keys import Keys
from graphmem.runs.secrets import detecting, escapes, json_texts
from graphmem.runs.secrets.detecting import Found
from graphmem.runs.secrets.fields import PLACEHOLDER, Holds, holds
from graphmem.values.names import Name, Value

if TYPE_CHECKING:
    from ahocorasick_rs import AhoCorasick

T = TypeVar("T")

MIN_REPEATED = 4  # characters of a secret that is also masked where nothing else marks it
MIN_REPEATED_DIGITS = 6
MIN_UNMISTAKABLE = 16  # characters of one that is masked even inside a longer word

# Fields that the program reads, or that name things. A password that is a plain word is not looked for in them.
_LABELS = {json_texts.KEY, "tool", "agent", "speaker", "format", "outcome", "status", "kind", "relation", "rule", "op"}
# To mask one of these wherever it occurs would spoil the run, and give the password away.
_EVERYDAY = frozenset(
    """password passwd pass secret token admin administrator root user username guest test testing demo example default
    postgres postgresql mysql redis mongo oracle rabbitmq minio elastic ubuntu docker localhost login value data name
    email hello none null true false wrong invalid private public string""".split()
)
_WORDS = [
    re.compile(pattern)
    for pattern in (r"\S{4,}", r"""[^\s"'`,;=:<>()\[\]{}|\\]{4,}""", r"""[^\s"'`,;=:@/&?\\]{4,}""", r"[\w-]{4,}")
]
_UNMASKED = ("id", "events", "records", "wrappers")  # fields of a run or an event; the last two are never stored
_LINE_OF_KEY = re.compile(r"[A-Za-z0-9+/]{40,}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def placeholder(keys: Keys, secret: str) -> str:
    """One word, so that it is at home in JSON, a URL and a command. A URL's spelling of a secret gives the same."""
    if secret.startswith("----"):  # a private key, however it is indented or numbered
        secret = "".join(_LINE_OF_KEY.findall(secret)) or secret
    return f"REDACTED_{keys.secret(unquote(secret)):012x}"


def is_sought(secret: str) -> bool:
    """Whether it is also masked where nothing marks it as a secret."""
    shortest = MIN_REPEATED_DIGITS if secret.isdigit() else MIN_REPEATED
    return len(secret) >= shortest and secret.lower() not in _EVERYDAY


class Masker:
    """Values are texts, or lists, tuples and dicts with texts in them. Anything else passes unchanged."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.masked: set[str] = set()  # the placeholders that it has put in
        self._known: dict[str, str] = {}  # each secret's placeholder
        self._found: dict[tuple[str, str], list[Found]] = {}  # by text and name, for those that have any
        self._unexplained: set[str] = set()  # placeholders that were met, whose secrets it has not seen
        self._explained: set[str] = set()
        self._new: list[str] = []
        self._paging: set[str] = set()
        self._repeats = _Dictionary()

    def learn(self, value: object, name: str = "") -> list[str]:
        """Gives the secrets that are new to it."""
        texts, self._new = list(_texts(value, name)), []
        for text, _ in texts:
            if "REDACTED_" in text:
                self._unexplained |= set(PLACEHOLDER.findall(text)) - self._explained
        for text, field in texts:
            json_texts.rewrite(text, field, self._learn, self._may_teach)
        return self._new

    def mask(self, value: T, name: str = "") -> T:
        """Replace what it has learned. A text must have been learned from, for its weakest passwords to go."""
        masked: Any = value
        if not self._known:
            return value
        if isinstance(value, str):
            masked = json_texts.rewrite(value, name, self._mask, bool)
        elif isinstance(value, Name | Value):
            masked = replace(value, **self.mask(asdict(value), name))
        elif isinstance(value, Mapping):
            masked = {
                self.mask(key, json_texts.KEY) if name else key: self.mask(item, _name(key, name))
                for key, item in value.items()
            }
        elif type(value) in (list, tuple):
            masked = type(masked)(self.mask(item, name) for item in masked)
        return value if masked == value else masked

    def mask_excerpt(self, text: str) -> str:
        """Of words that were cut from a text with secrets, as a link's evidence is, and so may hold part of one."""
        text = self.mask(text)
        for secret, stand_in in self._known.items():
            if len(text) >= MIN_REPEATED and text.lower() in secret.lower():
                return stand_in
            if len(secret) > MIN_UNMISTAKABLE and (start := text.find(secret[:MIN_UNMISTAKABLE])) >= 0:
                return text[:start] + stand_in
        return text

    def hide(self, value: T) -> T:
        self.learn(value)
        return self.mask(value)

    def mask_fields(self, records: Iterable[object]) -> None:
        """In place, whatever fields they have."""
        for record in records if self._known else ():
            for name, value in fields_of(record).items():
                setattr(record, name, self.mask(value, name))

    def uncounted(self, value: T) -> T:
        """As `hide`, for what is stored already."""
        counted, self.masked = self.masked, set()
        try:
            return self.hide(value)
        finally:
            self.masked = counted

    def could_give(self, text: str, masked: str) -> bool:
        """Whether `masked` is this text with secrets replaced. It learns nothing from either."""
        other = Masker(self._keys)
        other.learn([masked, text])
        return masked in (other.mask(text), self.mask(text))

    def only(self, secrets: Iterable[str]) -> "Masker":
        """Another, which knows just these."""
        other = Masker(self._keys)
        for secret in secrets:
            other._remember(secret)
        return other

    def _may_teach(self, text: str) -> bool:
        return bool(self._unexplained) or detecting.may_have_secret(text)

    def _learn(self, text: str, name: str) -> str:
        if holds(name) is Holds.ID:
            self._paging.add(text)
        if found := [each for each in detecting.find(text, name) if each.secret not in self._paging]:
            self._found[text, name] = found
            for each in found:
                self._remember(each.secret)
        if self._unexplained:
            self._explain(text)
        return text

    def _explain(self, text: str) -> None:
        """A run that is resumed has only the placeholders of its earlier secrets, so each word is tried."""
        words = {word for reading, _ in escapes.readings(text) for each in _WORDS for word in each.findall(reading)}
        for word in {text, *words, *(word.strip("\"'`.,;:?()") for word in words)}:
            if placeholder(self._keys, word) in self._unexplained:
                self._remember(word)

    def _remember(self, secret: str) -> None:
        if secret in self._known:
            return
        self._known[secret] = stand_in = placeholder(self._keys, secret)
        self._new.append(secret)
        self._explained.add(stand_in)
        self._unexplained.discard(stand_in)
        if is_sought(secret):
            plain = _SURROGATE.sub("?", secret)
            lines = _LINE_OF_KEY.findall(secret) if secret.startswith("----") else []
            self._repeats.add([plain, unquote(plain), quote(plain), quote_plus(plain), *lines], secret)

    def _mask(self, text: str, name: str) -> str:
        found = list(self._found.get((text, name), ()))
        for reading, locate in escapes.readings(text):
            for start, end, secret in self._repeats.find(reading):
                if _stands_alone(reading, start, end) and not (name in _LABELS and _is_word(secret)):
                    found.append(Found(locate(start), locate(end), secret))
        edits = [(start, end, self._known[secret]) for start, end, secret in detecting.without_overlaps(found)]
        self.masked.update(stand_in for *_, stand_in in edits)
        return json_texts.spliced(text, edits)


def fields_of(record: object) -> dict[str, Any]:
    """Those of a run or an event that may hold text. An id stays, since the run is asked for by it."""
    return {
        name: value
        for name, value in vars(record).items()
        if value and isinstance(value, str | list | tuple | dict) and name not in _UNMASKED and name[0] != "_"
    }


def _texts(value: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield value, name
    elif isinstance(value, Name | Value):
        yield from _texts(asdict(value), name)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts(key, json_texts.KEY)
            yield from _texts(item, _name(key, name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, name)


def _name(key: object, outer: str) -> str:
    return outer if key == "value" else str(key)


def _is_word(secret: str) -> bool:
    return len(secret) < MIN_UNMISTAKABLE and secret.replace("_", "").isalpha()


def _stands_alone(text: str, start: int, end: int) -> bool:
    """`hunter2` is not in `hunter22`, but it is in `-phunter2`. What follows a backslash is for the next reading."""
    before, after, secret = text[max(0, start - 3) : start], text[end : end + 1], text[start:end]
    if before.endswith("\\") and secret[0] in 'nrtu"/\\':
        return False
    if len(secret) >= MIN_UNMISTAKABLE and not secret.isdigit():
        return True
    joins = r"\w" if _is_word(secret) or secret.isdigit() else "[A-Za-z0-9]"
    is_joined_left = re.fullmatch(f"{joins}{{2}}", before[-1:] + secret[0], re.ASCII) and before != " -p"
    return not is_joined_left and not re.fullmatch(f"{joins}{{2}}", secret[-1] + after, re.ASCII)


class _Dictionary:
    """Finds any number of strings in one pass. Its automata double in size, so adding to it stays cheap too."""

    def __init__(self) -> None:
        self._secrets: dict[str, str] = {}  # by spelling
        self._waiting: list[str] = []
        self._automata: list[tuple[list[str], AhoCorasick]] = []

    def add(self, spellings: list[str], secret: str) -> None:
        for spelling in spellings:
            if spelling not in self._secrets:
                self._secrets[spelling] = secret
                self._waiting.append(spelling)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        if self._waiting:
            self._build()
        text = text if text.isascii() else _SURROGATE.sub("?", text)
        for spellings, automaton in self._automata:
            for index, start, end in automaton.find_matches_as_indexes(text):
                yield start, end, self._secrets[spellings[index]]

    def _build(self) -> None:
        from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

        spellings, self._waiting = self._waiting, []
        while self._automata and len(self._automata[-1][0]) <= 2 * len(spellings):
            spellings += self._automata.pop()[0]
        automaton = AhoCorasick(spellings, MatchKind.LeftmostLongest, implementation=Implementation.ContiguousNFA)
        self._automata.append((spellings, automaton))
