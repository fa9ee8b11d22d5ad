"""Takes from a question what it asks for and about when. The words that are left must name a path."""

import re
from dataclasses import dataclass, field
from typing import Literal

from graphmem.answers import periods, words
from graphmem.answers.mentions import MARK
from graphmem.answers.words import UnanswerableError
from graphmem.values.times import Period

Ask = Literal["values", "count", "times", "sum", "mean", "when", "year", "long", "whether", "most", "longest"]

_NAME = rf"{MARK}\d+"
_POLITE = re.compile(
    r"^(?:(?:please|so|and|hey|ok) (?:, )?|(?:can|could) you (?:please )?|do you (?:know|remember) |"
    rf"(?:tell|remind|show) (?:me|{_NAME}) (?=wh|how|the|all|if))+|(?: ,)? please$"
)
_THINKING = (
    rf"(?:(?:did|had) )?(?:we|i|you|the (?:store|memory|system)|{_NAME}) "
    r"(?:think|thought|believed?|know|knew)(?: that)?"
)
_AS_KNOWN = (
    r"(?:as (?:it was )?(?:known|believed|recorded)|(?:according to|based on|going by) "
    r"(?:what (?:we|you|i) (?:knew|believed)|what was (?:known|recorded)|(?:our|the) records))"
)
_LINK = r"when|while|before|after|since|until|at the time(?: that| when)?|during|prior to"
_CLAUSE = re.compile(
    rf" (?:right |just |immediately |directly )?({_LINK}) ((?:{_NAME}|he|she|they|his|her) [a-z].*|\w+ing .*{_NAME}.*)$"
)
_FRONTED = re.compile(rf"^((?:{_LINK}) (?:{_NAME}|he|she) [^,]*) , (.*)$")
_NEIGHBOUR = re.compile(
    rf"(?:(?:came|comes) )?(?P<side>before|after|prior to|succeeded|replaced|followed|preceded) (?P<name>{_NAME})"
    rf"|(?P<owner>{_NAME}) s (?P<noun>predecessor|successor)"
    rf"|(?P<of>predecessor|successor) (?:of|to) (?P<of_name>{_NAME})"
)
_ADJACENT = re.compile(r"\b(?:right|just|immediately|directly) (?:before|after)|\bnext\b")
DAYS_IN = {"days": 1, "weeks": 7, "months": 30.4375, "years": 365.25, "hours": 1 / 24}
_OPENINGS: list[tuple[str, Ask]] = [
    (r"(?:for )?how long|how much time", "long"),
    (r"(?:in )?(?:what|which) years?", "year"),
    (r"(?:since |until )?when|(?:(?:on|in|at|during|between) )?(?:what|which) (?:dates?|days?|period|time)", "when"),
    (r"how many times|how often|on how many occasions", "times"),
    (r"(?:what (?:is|was) the |the )?(?:total )?number of|(?:(?:to|in|at|for|with|from|by) )?how many|count", "count"),
    (r"how much|how far", "sum"),
    (r"(?:(?:in|at|on|to|for|from|with|of|by|under) )?(?:what|which|who|whom|where)|list|name|(?=the |all )", "values"),
    (r"(?=(?:is|are|am|was|were|do|does|did|has|have|had) )", "whether"),
]
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
PREVIOUS, FORMER, LAST = "previous", "former", "last"
Pick = int | str  # a place in time from 1, or one of those three


@dataclass
class Parsed:
    ask: Ask = "values"
    tokens: list[str] = field(default_factory=list)
    wh: str = ""
    lead: str = ""  # the first word, which may be a preposition
    is_by_count: bool = False  # "the most often", as against "the most"
    tense: Literal["present", "past", "perfect"] = "present"
    period: Period | None = None
    throughout: Period | None = None  # as in `periods.Phrase`
    known: Period | None = None  # when it was believed
    clause: tuple[str, str] | None = None  # its link, and its words
    neighbour: tuple[Literal["before", "after"], int] | None = None  # and the mention that it is beside
    edge: Literal["start", "end"] | None = None  # which end of a fact it asks about
    pick: tuple[Pick, int | None] | None = None  # and the token that it describes, if not the whole
    is_adjacent: bool = False  # it asks for what came right before or after
    nearest: int | None = None  # -1 or 1, if of the states in its period it wants only the last or the first
    unit: str = "days"


def parse(text: str, now: int) -> Parsed:
    text = _POLITE.sub("", text.rstrip(" ?.!"))
    text = re.sub(r"^when (is|are|was|were) (.+) due$", r"what \1 the due date of \2", text)  # a value, and no span
    if re.search(r" [?!;] | \. (?=wh|how)", text):
        raise UnanswerableError("it is more than one question")
    text = _FRONTED.sub(r"\2 \1", re.sub(r"\bat (?:the moment|present)\b|\bthese days\b", "now", text))
    found = Parsed(is_adjacent=_ADJACENT.search(text) is not None)
    text = re.sub(r" (?:next(?= .*after)|very(?= first| last))", "", text)
    text = _take_belief(found, text, now)
    if (clause := _CLAUSE.search(text)) and not re.match(rf"{_NAME} (?:as |did$|in \d|on \d)", clause[2]):
        found.clause, text = (clause[1], clause[2]), text[: clause.start()]
    text = _take_times(found, text, now)
    if beside := _NEIGHBOUR.search(text):
        side = beside["side"] or beside["noun"] or beside["of"]
        name = beside["name"] or beside["owner"] or beside["of_name"]
        found.neighbour = "before" if side.startswith(("before", "pr")) else "after", int(name[1:])
        text = f"{text[: beside.start()]} {text[beside.end() :]}"
    text = " ".join(re.sub(r"(?<!\S)[,./()](?!\S)", " ", text).split())
    found.tense = _tense(text)
    _take_order(found, _take_ask(found, text))
    return found


def _take_belief(found: Parsed, text: str, now: int) -> str:
    said = re.search(rf"(?<!\S)(?:{_AS_KNOWN}|{_THINKING})(?!\S)", text)
    times = periods.find(text, now) if said else []
    if not said or not times or (re.match(rf"(?:did )?{_NAME} (?:know|knew)", said[0]) and len(times) == 1):
        return text
    beside = [each for each in times if 0 <= each.start - said.end() <= 1 or each.start == 0]
    dating = beside or [each for each in times if each.lead in ("as of", "as at")]
    if not dating and len(times) > 1:
        raise UnanswerableError("it cannot be told which of its dates is that of the belief")
    dated = (dating or times)[0]
    found.known = Period(dated.period.end - 1, dated.period.end) if dated.lead == "by" else dated.period
    for start, end in sorted([said.span(), (dated.start, dated.end)], reverse=True):
        text = f"{text[:start]} {text[end:]}"
    text = " ".join(text.split()).lstrip(", ").removeprefix("that ")
    return f"did {text}" if text.startswith(MARK) else text


def _take_times(found: Parsed, text: str, now: int) -> str:
    times = periods.find(text, now)
    for each in reversed(times):
        text = f"{text[: each.start]} {text[each.end :]}"
    if times:
        found.period = Period(max(each.period.start for each in times), min(each.period.end for each in times))
        if found.period.start >= found.period.end:
            raise UnanswerableError("it names more than one time")
        found.throughout = next((each.throughout for each in times if each.throughout), None)
        text = re.sub(r"(?<!\S)will(?!\S)", "does", text)
    return text


def _tense(text: str) -> Literal["present", "past", "perfect"]:
    tokens = text.split()
    has = next((at for at, word in enumerate(tokens) if word in ("has", "have")), None)
    is_main = has is not None and not {"is", "does", "do", "did", "was", "that", "where"} & set(tokens[1:has])
    if re.search(r"\b(?:ever|over the years|over time|in history)\b", text) or (
        is_main and any(words.is_participle(word) or word in ("been", "had") for word in tokens[has:])
    ):
        return "perfect"
    finite = (
        word
        for word in tokens
        if word in ("is", "are", "am", "do", "does", "did", "was", "were") or words.is_past(word)
    )
    return "present" if next(finite, "is") in ("is", "are", "am", "do", "does") else "past"


def _take_ask(found: Parsed, text: str) -> str:
    text = re.sub(r" (?:ever|over the years|over time|in history|so far|in all)\b", "", text)
    if unit := re.match(rf"(?:for )?how many ({'|'.join(DAYS_IN)})\b", text):
        found.ask, found.unit = "long", unit[1]
        return text[unit.end() :]
    for pattern, ask in _OPENINGS:
        if opening := re.match(rf"(?:{pattern})\b", text):
            found.ask = ask
            break
    else:
        raise UnanswerableError("it asks for no value, time, count or sum")
    found.wh, text = opening[0].rpartition(" ")[2], text[opening.end() :]
    found.lead = opening[0].partition(" ")[0]
    found.is_by_count = re.search(r"\bmost (?:often|frequent|times|common)", text) is not None
    text = re.sub(r"\b(?:steps?|stepped) down\b", "resign", re.sub(r"\b(?:take|took) (?:office|over)\b", "start", text))
    text = re.sub(r"^ (?:was|is) the ((?:\w+ ){1,2})time(?: that| when)?", r" did \1", text)
    text = re.sub(r"\b(?:get|got) married\b", "marry", text)
    changes = [word for word in text.split() if words.is_among(word, "starting", "ending") and word != "married"]
    if opening[0].startswith(("since", "until")):
        found.edge = "start" if opening[0].startswith("since") else "end"
    elif changes:
        found.edge = "end" if words.is_among(changes[0], "ending") else "start"
    totals: list[tuple[str, Ask, tuple[Ask, ...]]] = [
        (r"(?:on )?average|mean", "mean", ("values", "sum", "count")),
        (r"total|sum", "sum", ("values",)),
        (r"(?:for )?(?:the )?longest(?: time)?", "longest", ("values",)),
        (r"(?:the )?most(?! recent)(?: often| frequently| times)?", "most", ("values",)),
    ]
    for pattern, total, instead_of in totals:
        if found.ask in instead_of and (said := re.search(rf"\b(?:{pattern})\b", text)):
            found.ask, text = total, text[: said.start()] + text[said.end() :]
    return text


def _take_order(found: Parsed, text: str) -> None:
    text = re.sub(r"\bmost recent(?:ly)?\b|\blatest\b", "latest", re.sub(r"\bearliest\b", "first", text))
    text = re.sub(r"\buse[d]? to\b|\bformerly\b|\bin the past\b", "formerly", re.sub(r" before$", " previously", text))
    picks: dict[str, Pick] = {word: place for place, word in enumerate(_ORDINALS, 1)}
    picks |= {"original": 1, "last": LAST, "latest": -1}
    picks |= dict.fromkeys(("previous", "previously", "prior"), PREVIOUS)
    picks |= dict.fromkeys(("former", "formerly", "past", "ex", "old"), FORMER)
    tokens = text.split()
    for at, word in enumerate(tokens):
        nth = re.fullmatch(r"(\d{1,3})(?:st|nd|rd|th)", word)
        if (pick := int(nth[1]) if nth else picks.get(word)) and not (word == "old" and tokens[at - 1] != "s"):
            describes = at + 1 < len(tokens) and tokens[at + 1] != "time"
            found.pick, found.tokens = (pick, at if describes else None), tokens[:at] + tokens[at + 1 :]
            return
    found.tokens = tokens
