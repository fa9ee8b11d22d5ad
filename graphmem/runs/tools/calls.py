"""What a call is about: whether it looks or changes, and at which things. The order of its arguments never matters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from graphmem.runs.model import parsed
from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.runs.tools import ids, verbs
from graphmem.runs.tools.requests import request_of
from graphmem.values.steps import REPLY

_PREPOSITIONS = {"by", "for", "of", "to", "from", "in", "on", "with"}
_PLAIN_VERBS = frozenset(
    """get read fetch lookup look describe show retrieve view check inspect list search find query create add update set
    modify edit delete remove cancel close mark""".split()
)
_NO_KINDS = {"status", "state", "field", "detail", "info", "information", "by", "as", "resolved", "done", "record"}
_WRAPPERS = frozenset("input args arguments params parameters request body data kwargs path query".split())
_LABELS = ("name", "key", "url")
_SETTINGS = {"token", "key", "format", "expand", "include", "field", "verbose", "timeout", "locale"}
_MANNERS = frozenset(
    "page limit offset cursor sort lang language view detail version reason password pin secret auth cloud".split()
)
_CODE = {"command", "cmd", "commands", "keystrokes", "script"}
_IN_BULK = ("batch", "bulk", "admin", "auto")
_MAX_IDS_IN_A_LIST = 1_000
_MAX_ANSWER_READ = 300  # characters, in which a call may say what it has done


class Thing(NamedTuple):
    id: str
    kind: str  # "" where nothing says
    field: str = ""  # the argument that names it

    @property
    def is_label(self) -> bool:
        """Whether it is given by a field that may just as well hold a value."""
        return self.field in _LABELS

    def may_be(self, other: "Thing") -> bool:
        """Of two with one id. Ticket 7 is not user 7, but a 7 of no known kind may be either."""
        kinds = {thing.kind.rpartition("_")[2] for thing in (self, other)}
        return not ids.is_serial(self.id) or "" in kinds or len(kinds) == 1 or kinds <= ids.PEOPLE | {"user"}

    def __str__(self) -> str:
        return f"{self.kind or 'id'} {self.id}" if ids.is_serial(self.id) else self.id


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]
    is_request: bool = False  # it was made through a shell or an HTTP tool, and `name` is what it amounts to
    is_reshaped: bool = False  # what came back is not the service's answer as it gave it
    answer: str = field(default="", compare=False)  # how its result begins, where that is known

    @cached_property
    def verb(self) -> str:
        """An unusual word counts as one in a name like `expedite_order(order_id)`, or where it leads the name."""
        said = ids.words(self.name)
        own = ids.words(re.split(r"__|\.", self.name)[-1]) or [""]  # without the name of its server
        first, *rest = own = own[1:] if own[1:] and own[0] in _IN_BULK else own
        kinds = [ids.kind_of(name) for name in self.arguments if ids.is_id_field(name) or ids.is_weak_id_field(name)]
        named = rest[1:] if rest[:1] and rest[0] in _PREPOSITIONS else rest
        is_no_verb = first in verbs.NEUTRAL or first.endswith(("ed", "est", "ent", "ast", "ing"))
        if named and named in kinds and not is_no_verb and not verbs.verb_of([first]):
            if len(named) > 1 or not verbs.verb_of(said):  # in `finalize_pick_list(pick_list_id)`, "list" is no verb
                return first
        if verb := verbs.verb_of(said):
            return verb
        is_noun = any(first in kind for kind in kinds)  # as in `order_items(order_id)`
        runs_code = not _CODE.isdisjoint(self.arguments)
        if not first or not self.arguments or is_noun or runs_code:
            return ""
        return verbs.leading_verb(own, len(self.arguments) > 1, self.answer)

    @property
    def changes(self) -> bool:
        return bool(self.verb) and self.verb not in verbs.LOOKING

    @property
    def makes(self) -> bool:
        return self.verb in verbs.MAKING

    @cached_property
    def nouns(self) -> list[str]:
        """What the name says that it is about: "bill" for `get_bills_for_customer`."""
        said = ids.singular_words(self.name)
        place = said.index(self.verb) if self.verb in said else -1
        after = takewhile(lambda word: word not in _PREPOSITIONS, said[place + 1 :])
        return [word for word in after if word not in _NO_KINDS] or said[: max(place, 0)][-1:]

    @cached_property
    def noun(self) -> str:
        """The kind of a bare `id`. Stored entities are keyed by it."""
        said = ids.singular_words(self.name)
        place = next((index for index, word in enumerate(said[:-1]) if word in _PLAIN_VERBS or word == self.verb), 0)
        rest = (word for word in said[place + 1 :] + said[:1] if word not in _PLAIN_VERBS and word not in _NO_KINDS)
        return next((word for word in rest if word not in ("id", self.verb) or word in self.nouns), "")

    @cached_property
    def things(self) -> list[Thing]:
        """All that its arguments name."""
        return [thing for name in sorted(self.arguments) for thing in self._things(name, self.arguments[name])]

    @cached_property
    def targets(self) -> list[Thing]:
        """What it acts on: the things that the tool is named for, or else those most like a thing to act on."""
        ranks = [self._rank(thing) for thing in self.things]
        best = max(ranks, default=None)
        return [thing for thing, rank in zip(self.things, ranks, strict=True) if rank == best]

    @cached_property
    def target_ids(self) -> set[str]:
        return {thing.id for thing in self.targets}

    @cached_property
    def given(self) -> dict[str, str]:
        """Each value in its arguments that could be an id, with a field that says what it is of, if any does."""
        named = sorted((name, str(value).strip()) for name, value in self.arguments.items() if ids.can_be_id(value))
        found = dict.fromkeys((value for _, value in named), "") | {thing.id: "" for thing in self.things}
        return found | {value: name for name, value in reversed(named) if ids.kind_of(name)}

    @cached_property
    def is_filtered(self) -> bool:
        """Whether it asks for a part of something, such as one page or one month."""
        fields = {thing.field for thing in self.things}
        others = (name for name, value in self.arguments.items() if value and value is not True and name not in fields)
        return not self.changes and any(_SETTINGS.isdisjoint(ids.singular_words(name)) for name in others)

    @cached_property
    def conditions(self) -> dict[str, Any]:
        """What a look-up asks besides its target, as `get_stock(sku, site)` does. Its owner and settings are not."""
        return {
            name: value
            for name, value in self.arguments.items()
            if not self.changes and ids.can_be_id(value) and str(value).strip() not in self.target_ids
            if (_SETTINGS | _MANNERS | ids.PARTIES).isdisjoint(ids.singular_words(name)) and not ids.is_plumbing(name)
            if not PLACEHOLDER.fullmatch(str(value))
        }

    def is_named_for(self, kind: list[str]) -> bool:
        return bool(kind) and set(kind) <= set(self.nouns)

    def _things(self, name: str, given: Any) -> Iterator[Thing]:
        plain = re.sub(r"_?[oO]r_?(?:[kK]ey|[nN]ame|[sS]lug)$", "", name)  # as in `issueIdOrKey`
        is_id, is_weak = ids.is_id_field(plain), ids.is_weak_id_field(plain)
        kind = ids.kind_of(plain) if is_id or is_weak else ids.singular_words(name)
        kind = [word for word in kind if word not in ("from", "to", "source", "target", "destination")]
        if ids.is_plumbing(name) and not self.is_named_for(kind):
            return
        for value in given[:_MAX_IDS_IN_A_LIST] if isinstance(given, list) else [given]:
            if not ids.can_be_id(value):
                continue
            text = str(value).strip()
            is_word = re.fullmatch(r"[\w#@.:-]+", text) is not None
            is_named = self.is_named_for(kind) and (is_weak or kind == self.nouns[:1] != [])
            is_alike = re.fullmatch(r"#?[A-Z]+-\d+", text) or (ids.looks_like_id(text) and re.search(r"\d\d", text))
            is_secret = not {"token", "password", "secret", "cursor"}.isdisjoint(kind) or name.lower().endswith("_key")
            is_secret = is_secret or PLACEHOLDER.fullmatch(text) is not None
            is_value = self.verb in verbs.EDITING and not is_weak and len(self.arguments) > 1 and not is_alike
            is_shaped = not is_secret and (is_alike or (is_weak and (text.isupper() or text.isdigit())))
            if is_id or name in (*_LABELS, "") or (is_word and (is_shaped or (is_named and not is_value))):
                yield Thing(text, "_".join(kind) or self.noun, name)

    def _rank(self, thing: Thing) -> tuple[bool, ...]:
        kind, is_id = thing.kind.split("_"), ids.is_id_field(thing.field)
        is_named = self.is_named_for(kind) or (thing.field.lower() in ids.ID_WORDS)
        is_single = not isinstance(self.arguments[thing.field], list)
        is_means = "payment" in kind or kind[-1] == "method"
        return is_named and not thing.is_label, is_id, is_single, not is_means, ids.PARTIES.isdisjoint(kind)


def call_of(tool: str, input: str, result: str | None = None) -> Call:
    if tool == REPLY:
        return Call("", {})
    arguments, answer = parsed(input), (result or "")[:_MAX_ANSWER_READ]
    if request := request_of(tool, input, arguments):
        return Call(request.name, request.arguments, True, request.is_reshaped)
    if not isinstance(arguments, dict):  # `cancel("B-1")`, or `cancel[B-1]` as an action in words
        if spelled := re.fullmatch(r"(\w{1,60})[\[(]['\"]?([\w#-]{1,100})['\"]?[\])]", input):
            return Call(spelled[1], {"": spelled[2]}, answer=answer)
        is_id = re.fullmatch(r"(?=.*\d|[A-Z]+$)[\w#-]{1,100}", bare := input.strip('" \n'))
        return Call(tool, {"": bare}, answer=answer) if is_id else Call(tool, {})
    if all(name in _WRAPPERS and isinstance(inner, dict) for name, inner in arguments.items()):
        arguments = {name: value for wrapper in sorted(arguments) for name, value in arguments[wrapper].items()}
    return Call(tool, arguments, answer=answer)
