"""Which earlier observation introduced each distinctive value of an action's input.

A value belongs to whatever showed it first. If that was the agent's own input or its instructions, a later
result that has it is an echo, and nothing depends on that.
"""

import builtins
import re
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from graphmem.runs.model import Action, Observation, parsed
from graphmem.runs.tools.calls import Call
from graphmem.runs.tools.ids import is_id_field, looks_like_id
from graphmem.values.lexical import found_in
from graphmem.values.steps import REPLY

Source = Observation | Action | None  # None: the instructions

_TOKEN = re.compile(r"(?:#|~?/)?\w(?:[\w@./:+-]{0,300}\w)?")
_DISTINCTIVE = re.compile(
    r"""(?=.*\d)(?=.*[^\W\d]).{4} | (?!(?:19|20)\d\d$|\d0+$)\d{4} | \d+\.\d\d | \d\d+\.\d | /\w{3} | \d+[-:.]\d+[-:.]\d
      | .*\w[_/@]\w | _\w{4} | .+\w\.[a-z]{1,5}$ | .*[a-z][A-Z]\w""",
    re.VERBOSE,
)
_COMMON = frozenset(dir(builtins)).union(
    """utf-8 python3 python2 x86_64 /dev/null /tmp /usr/bin/env /bin/bash and/or e.g i.e __init__.py
    setUp tearDown assertEqual assertTrue TestCase print_exc""".split()
)
_LINE = re.compile(  # 24 to 301 characters, after any line number, file name or mark of a diff
    r"^(?:\s*\d+[\t:→|-]|[\w./-]+[:-]\d+[:-]|[+-](?= ))?\s*(\S.{23}(?:.{0,276}?\S)??)\s*$", re.MULTILINE
)
_PROPER = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+){0,3}\b")
_SEARCH = re.compile(r"\b(?:e?grep|rg|search\w*)\b")
_NUMBERED = re.compile(r"^(?:[\w./-]+:|Line )?(\d{1,6}):", re.MULTILINE)
_RANGE = re.compile(r"""(?:\bsed (?:-\w+ )*\\?['"]?|view_range\W+|\bedit |\bgoto )(\d{1,6})(?:[,:] ?(\d{1,6}))?""")
_FOLDER = re.compile(r"^([\w./-]{1,200}/[\w.-]{1,100}):\n((?:[\w.-]+/?\n)+)", re.MULTILINE)
_SOUGHT = re.compile(
    r"""\b(?:e?grep|rg) (?:-\S+ (?:\d+ )?)*["']([^"'\n]{5,120})["']|\binstall (?:-\S+ )*([a-z][\w-]{2,})"""
)
_SYNTAX = {"class", "import", "return", "function", "error"}
_WORD = re.compile(r"\w+")
_URL = re.compile(r"(?:://[^/\s\"']{0,200}|\$\{?\w{1,50}\}?)(/[^\s\"'?#<>]{1,500})")
_MAX_INDEXED = 200_000  # characters of one text
_MAX_PHRASES = 1_000  # arguments of one action that are sought in earlier texts as phrases


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """The scalars of a JSON value, each with the name of its field. A key that is an id counts as one."""
    stack = [("", value)]
    while stack:
        name, value = stack.pop()
        if isinstance(value, dict):
            stack += reversed(value.items())
            yield from (("id", key) for key in value if re.search(r"\d\d", key))
        elif isinstance(value, list):
            stack += ((name, item) for item in reversed(value))
        elif value is not None and not isinstance(value, bool):
            yield name, value


def fields(text: str) -> list[tuple[str, str]]:
    """The `leaves` of a JSON text, or any other text as one with no name. Very long ones are cut."""
    structure = parsed(text)
    return [(name, str(value)[:_MAX_INDEXED]) for name, value in leaves(text if structure is None else structure)]


def _sorted_fields(text: str) -> list[tuple[str, str]]:
    """So that the order of keys never decides which value a link shows."""
    return sorted(fields(text), key=lambda field: (not is_id_field(field[0]), field))


def _all_tokens(text: str) -> list[str]:
    return [*tokens(text), *tokens(" ".join(_in_urls(text)))]


def _in_urls(text: str) -> Iterator[str]:
    """The ids among the parts of a URL's path."""
    for path in _URL.findall(text):
        parts = (unquote(part).removesuffix(".json") for part in path.rstrip(".,;)").split("/"))
        yield from (part for part in parts if (looks_like_id(part) or part.isalnum()) and re.search(r"\d.*\d", part))


def is_distinctive(token: str) -> bool:
    if _DISTINCTIVE.match(token) is None or token in _COMMON or token.startswith("__"):
        return False
    return token.partition(".")[0] not in sys.stdlib_module_names or token.endswith(".py")


def tokens(text: str) -> Iterator[str]:
    return (token for token in dict.fromkeys(_TOKEN.findall(text)) if is_distinctive(token))


def _lines(text: str) -> list[str]:
    """A run of blank lines is cut to its last one first, since `_LINE` would cross it once from each."""
    return _LINE.findall(re.sub(r"\n\s*(\n[^\S\n]*\n)", r"\1", text))


def _listed(text: str) -> Iterator[str]:
    """The paths that a recursive listing spells out as a folder and the names under it."""
    for folder, listed in _FOLDER.findall(text):
        yield from (f"{folder.removeprefix('./')}/{name}" for name in listed.split()[:500])


def _forms(token: str) -> Iterator[str]:
    """A token as written, then the parts by which it may be known: a path's endings, a dotted name's pieces."""
    token = token.lstrip("#")
    yield token.removesuffix("0") if re.fullmatch(r"\d+\.\d\d", token) else token
    if "/" in token and "://" not in token:
        path = token.partition(":")[0]
        parts = path.split("/")
        yield from (form for start in range(len(parts)) if is_distinctive(form := "/".join(parts[start:])))
        yield path.removesuffix(".py").lstrip("/").replace("/", ".")  # as a module
        yield from ("/".join(parts[:end]) for end in range(len(parts) - 1, 1, -1))  # its folders
    elif re.search("[.:]", token) and not re.search(r"@|://|^[\d.:]+$", token):
        pieces = [*token.split(":"), token.rpartition(".")[0], *re.split("[.:]+", token)]
        yield from (piece for piece in pieces if piece != token and is_distinctive(piece))


def _requested(call: Call) -> list[tuple[str, str]]:
    """The ids that a request carries in its URL or its body, as if they were arguments."""
    return [(thing.field, thing.id) for thing in call.things if call.is_request and is_id_field(thing.field)]


class Values:
    def __init__(self) -> None:
        self._first: dict[str, Source] = {}
        self._results, self._repeats = 0, Counter[str]()
        self._texts: list[tuple[str, Source]] = []  # in lower case, for phrases
        self._texts_with_word: defaultdict[str, list[int]] = defaultdict(list)  # which texts have each word
        self._names: dict[str, Source] = {}  # short values of JSON results, and proper names in messages
        self._task_words: dict[str, Source] = {}  # the words of the task
        self._found_lines: deque[tuple[Observation, list[int], str]] = deque(maxlen=20)
        self._overheard: dict[Action, Observation] = {}

    def see(self, observation: Observation) -> None:
        action = observation.action
        if action and observation.speaker and observation.speaker == (action.agent or "agent"):
            self._overheard[action] = observation  # said to other agents, who may use what it made up
        self._index(observation.text, None if observation.boilerplate else observation)
        if action and not observation.speaker and parsed(observation.text) is None:
            self._results += 1
            if numbers := [int(n) for n in _NUMBERED.findall(observation.text)] if _SEARCH.search(action.input) else []:
                self._found_lines.append((observation, numbers[:100], f"{action.input} {observation.text[:5000]}"))
            shown = set(tokens(observation.text[:_MAX_INDEXED]))
            self._repeats.update(shown - found_in(action.input, shown))

    def used_by(self, action: Action, call: Call) -> tuple[list[tuple[Observation, str]], list[str]]:
        """The values with their sources, and the values that nothing has shown before."""
        used, new = [], []
        for value, forms in self._candidates(action, call):
            known = next((form for form in forms if form in self._first), None)
            if known is None:
                new.append(value)
            elif not self._is_boilerplate(value):
                used.append((self._first[known], value))
                used += self._parts_of(value) if "/" in value and "://" not in value else ()
        used += [*self._phrases(action, call), *self._names_in(action.input), *self._lines_in(action)]
        self._index(action.input, action)
        sources = [(self._overheard.get(s) if isinstance(s, Action) else s, value) for s, value in used]
        shown = {value for _, value in used}
        return [(source, value) for source, value in sources if source], [value for value in new if value not in shown]

    def _parts_of(self, path: str) -> Iterator[tuple[Source, str]]:
        """A path that no result showed whole may be put together from a folder and a name that two did."""
        folder, _, name = path.rpartition("/")
        for part in (name, folder) if not isinstance(self._first.get(path), Observation) else (name,):
            source = self._first.get(part)
            if is_distinctive(part) and (part == folder or not isinstance(source, Observation) or source.speaker):
                yield source, part

    def _is_boilerplate(self, value: str) -> bool:
        """Part of a prompt or a footer, which most results have whatever was asked."""
        return self._results >= 5 and self._repeats[value] > 0.6 * self._results

    def _candidates(self, action: Action, call: Call) -> Iterator[tuple[str, list[str]]]:
        for name, text in [*_requested(call), *_sorted_fields(action.input)]:
            if text.isdigit() and is_id_field(name):
                yield text, [f"id {text}", text]
            yield from ((token, list(_forms(token))) for token in _all_tokens(text))
            if "\n" in text or name.startswith("old"):
                yield from ((line, [line]) for line in _lines(text) if line in self._first)

    def _index(self, text: str, source: Source) -> None:
        parts = fields(text)
        for name, part in parts:
            if part.isdigit() and is_id_field(name):
                self._first.setdefault(f"id {part}", source)
            for token in [*_all_tokens(part), *_listed(part)]:
                for form in _forms(token):
                    self._first.setdefault(form, source)
            for line in _lines(part) if "\n" in part else ():
                self._first.setdefault(line, source)
        structured = [part for name, part in parts if name and len(part) < 60 and (" " in part or part[:1].isupper())]
        spoken = isinstance(source, Observation) and source.speaker is not None
        proper = _PROPER.findall(text[:_MAX_INDEXED]) if spoken or source is None else []
        for name in [*structured, *proper, *" ".join(proper).split()]:
            if len(key := " ".join(_WORD.findall(name.lower()))) > 2:
                self._names.setdefault(key, source)
        lowered = "\n".join(part for _, part in parts).lower()
        for word in set(_WORD.findall(lowered)):
            self._texts_with_word[word].append(len(self._texts))
        if isinstance(source, Observation) and source.speaker and not self._task_words:
            self._task_words = dict.fromkeys((word for word in _WORD.findall(lowered) if len(word) > 4), source)
        self._texts.append((lowered, source))

    def _names_in(self, text: str) -> Iterator[tuple[Source, str]]:
        """Names inside prose, such as a product's in a reply."""
        for _, part in _sorted_fields(text):
            found, start = _WORD.findall(part) if part.count(" ") > 3 else [], 0
            while start < len(found):
                for end in range(min(start + 5, len(found)), start, -1):
                    name = " ".join(found[start:end])
                    if name.lower() in self._names and (end - start > 1 or name[0].isupper()):
                        yield self._names[name.lower()], name
                        start = end - 1
                        break
                start += 1

    def _lines_in(self, action: Action) -> Iterator[tuple[Source, str]]:
        """A range of lines that holds one which a search had found in the same file."""
        if lines := _RANGE.search(action.input[:500]):
            first, last = int(lines[1]), int(lines[2] or lines[1])
            files = re.findall(r"\w+\.[a-z]\w{0,3}\b", action.input[:500])
            for source, numbers, text in reversed(self._found_lines):
                hit = next((number for number in numbers if first <= number <= last), None)
                if hit and first > 1 and any(file in text for file in files):
                    yield source, f"line {hit}"
                    return

    def _phrases(self, action: Action, call: Call) -> Iterator[tuple[Source, str]]:
        """Whole arguments that are names or phrases, such as "Ann Lee" or the text of `click[Buy Now]`."""
        if action.tool == REPLY:
            return
        searches = 0
        for name, text in [*_requested(call), *_sorted_fields(action.input)]:
            bracketed = re.fullmatch(r"\w+\s*[\[(](.+)[\])]", text) if not name else None
            sought = _SOUGHT.search(text[:500])
            argument = bracketed[1] if bracketed else text if name else ""
            phrase = ((sought[1] or sought[2]) if sought else argument).strip(" '\"")
            wanted = _WORD.findall(phrase.lower())
            stands_out = len(wanted) > 1 or bracketed or sought or phrase[:1].isupper() or is_id_field(name)
            if sought:  # "class Erlang" is a search for Erlang
                asked = (word for word in wanted if word in self._task_words and word not in _SYNTAX)
                yield from ((self._task_words[word], word) for word in asked)
            is_right_length = len(phrase) <= 120 and (len(phrase) >= 3 or is_id_field(name))
            if not (wanted and stands_out and is_right_length) or phrase in _COMMON:
                continue
            if (is_distinctive(phrase) and " " not in phrase) or f"id {phrase}" in self._first:
                continue
            rarest = min((self._texts_with_word.get(word, []) for word in wanted), key=len)
            if not rarest or (searches := searches + 1) > _MAX_PHRASES:
                continue
            pattern = re.compile(rf"(?<![\w.]){re.escape(phrase.lower())}(?!\w)")
            for text, source in (self._texts[index] for index in islice(rarest, 50)):
                if (start := text.find(phrase.lower())) >= 0 and pattern.search(text, start):
                    yield source, phrase
                    break
