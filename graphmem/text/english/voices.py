"""Tells a speaker's own words from the mail, messages and transcripts that they paste."""

import re
from collections.abc import Iterator

from graphmem.text.english import lexicon
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message

_WRITING = (
    r"(?:e-?mail|mail|message|msg|text|sms|letter|note|post|dm|reply|response|review|comment|tweet|bio|profile|cv"
    r"|resume|transcript|voicemail|chat|conversation|thread|article|excerpt|passage|quote|postcard|whatsapp)s?"
)
_SENT = r"(?:sent|wrote|writes|texted|said|says|replied|posted|forwarded|messaged|e-?mailed|shared|responded|tweeted)"
_HEADER = re.compile(
    r"^[ \t*]{0,8}(?:[-_=]{0,40} ?(?:begin )?(?:forwarded|original) (?:message|e-?mail)"
    r"|forwarded(?: from\b|[ \t]{0,8}$)"
    r"|\[forwarded|fwd?:|subject:|on [^\n]{4,200}\swrote:"
    r"|from:[^\n]{1,200}\n(?=[ \t*]{0,8}(?:to|sent|date|subject|cc):)|from:[^\n@]{0,100}@"
    r"|(?-i:[A-Z][a-z]{1,20}(?: [A-Z][\w'-]{1,20})?)(?<!day)(?<!morrow)(?: {2,8}|, | — | \[)"
    r"(?:\[|today at |yesterday at )?(?:[\d/.]{6,10},? )?\d\d?:\d\d(?: ?[ap]m)?\]?[ \t]{0,8}\n)",
    re.IGNORECASE | re.MULTILINE,
)
_FENCE = re.compile(rf'"""|<({_WRITING}|document|pasted\w{{0,10}})>', re.IGNORECASE)
_PRESENTS = re.compile(
    rf"\b(?:(?:here['’]?s|here (?:is|are)|below is|attached is|past(?:e|ed|ing)|forward(?:ing)?|copied)"
    rf" (?:(?:the|a|an|this|his|her|their|some|(?:my )?\w{{1,20}}['’]s) (?:\w{{1,20}} ){{0,2}}{_WRITING}\b"
    rf"|what (?!i\b|we\b)(?:\w{{1,20}} ){{1,3}}{_SENT}\b)"
    rf"|(?:got|received|read|see|at|to|summari[sz]e|answer|check|of|does|is|found|saw|explain)"
    rf" (?:this|these|the following) (?:\w{{1,20}} )?{_WRITING}\b"
    rf"|(?:reply|respond) to this\b|summari[sz]e (?:this|the following)\b|(?:got|received) this from\b"
    rf"|(?<!\bi )(?<!\bwe )(?<!\bi just ){_SENT}(?: (?:to )?(?:me|us)| back)?(?: (?:this|the following)\b(?! \w)| ?:)"
    rf"|(?<!\bi ){_SENT} (?:me|us) (?:this|the following)\b"
    rf"|(?<!\bmy ){_WRITING} (?:(?:i got |i received )?from|by)"
    rf" (?:[\w'’.]{{1,20}} ){{0,3}}[\w'’]{{1,20}} ?(?::| - |\n))",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    rf"(?:\b(?:that|this)(?:['’]s| is| was)|\^) (?:what (?!i\b|we\b)(?:\w{{1,20}} ){{1,3}}{_SENT}\b"
    rf"|(?:(?:a|an|the) {_WRITING} (?:i got )?)from\b)|\b(?:{_WRITING} above|above (?:is|was) from)\b",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"^[ \t]{0,8}(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))\b,? ?([^\n,!.:]{0,40})", re.I | re.M
)
_SIGNATURE = re.compile(
    r"(?:^|(?<=[.!] ))(?i:(?:best|kind|warm|many|all the|yours|with|lots of) )?"
    r"(?i:best|regards|wishes|thanks|thank you|cheers|sincerely|faithfully|truly|love|yours|warmly|take care)"
    r"(?:[,!.]?[ \t\r]{0,8}\n\s{0,8}|, )"
    r"([A-Z][\w.'-]{0,20}(?: [A-Z][\w.'-]{0,20}){0,2})(?<!\.)(?: x{1,3})?[ \t\r]{0,8}$",
    re.MULTILINE,
)
_LINE = re.compile(
    r"^[ \t]{0,8}(?P<time>\[\d[^\]\n]{3,30}\] ?|[\d/.]{6,10},? \d\d?:\d\d(?: ?[APap][Mm])? - |\d\d?:\d\d )?"
    r"[<@]?(?P<name>[^\W\d][\w.'-]{0,20}(?: [A-Z][\w.'-]{0,20}){0,2})"
    r"(?: [(\[][^)\]\n]{1,30}[)\]])?[:>] (?P<said>[^\n]*)",
    re.MULTILINE,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?:\n]| - |\Z")


def own_words(message: Message, vocabulary: Vocabulary) -> str:
    """The text with a line break in the place of each character that someone else wrote."""
    text, speaker = message.text, message.speaker
    if vocabulary.has("machine", speaker.lower()) or _was_announced(message):
        return ""
    pieces, done = [], 0
    for start, end in sorted(_others_words(text, speaker, vocabulary)):
        if end > done:
            pieces += [text[done:start], "\n" * (end - max(start, done))]
            done = end
    return "".join([*pieces, text[done:]])


def _was_announced(message: Message) -> bool:
    """Whether it looks like a letter, and its speaker's last turn ended by saying that one would follow."""
    if "\n" not in message.text.strip() and not _GREETING.match(message.text):
        return False
    last = next((turn.text or "" for turn in message.thread()[:-3:-1] if turn.speaker == message.speaker), "")
    found = _PRESENTS.search(last)
    return found is not None and "\n" not in last and not last[_sentence_end(last, found) :].strip(".!?: ")


def _others_words(text: str, speaker: str, vocabulary: Vocabulary) -> Iterator[tuple[int, int]]:
    if header := _HEADER.search(text):
        yield header.start(), len(text)
    yield from _fenced(text)
    if found := _PRESENTS.search(text):
        if text[(end := _sentence_end(text, found)) :].strip(".!?: \n"):
            yield end + (text[end] in ".!?"), len(text)
        else:  # "How should I reply to this?", under it
            yield 0, max(text.rfind("\n\n", 0, found.start()), 0)
    if found := _LOOKS_BACK.search(text):
        yield 0, found.start()
    yield from _letters(text, speaker, vocabulary)
    for line in _LINE.finditer(text):
        name = line["name"]
        if _is_speaker(name, speaker) or name.lower() == "me":
            yield line.start(), line.start("said")
        elif line["time"] or (_is_someone(name, vocabulary) and _FIRST_PERSON.search(line["said"])):
            yield line.span()


def _sentence_end(text: str, found: re.Match[str]) -> int:
    end = _SENTENCE_END.search(text, found.end() - (3 if found[0].endswith(" - ") else 1))
    assert end is not None
    return end.start()


def _fenced(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while found := _FENCE.search(text, end):
        closing = text.find(f"</{found[1]}>" if found[1] else '"""', found.end())
        end = len(text) if closing < 0 else closing + len(found[0]) + bool(found[1])
        yield found.start(), end


def _letters(text: str, speaker: str, vocabulary: Vocabulary) -> Iterator[tuple[int, int]]:
    """One that greets the speaker, or that someone else has signed."""
    if not (greeting := _GREETING.search(text)):
        return
    signature, greeted = _SIGNATURE.search(text, greeting.end()), greeting[1].strip().lower()
    if _is_speaker(greeted, speaker):
        yield greeting.start(), signature.end() if signature else len(text)
    elif signature and not _is_speaker(signature[1], speaker) and signature[1].lower() != greeted:
        is_to_us = not greeted or vocabulary.has("machine", greeted) or greeted in ("there", "support")
        if "\n" in text[greeting.end() : signature.end()] and not (speaker.lower() == "user" and is_to_us):
            yield greeting.start(), signature.end()


def _is_speaker(name: str, speaker: str) -> bool:
    """Either may be only a part of the other's name."""
    words, own = set(name.lower().split()), set(speaker.lower().split())
    return bool(words) and (words <= own or own <= words)


def _is_someone(name: str, vocabulary: Vocabulary) -> bool:
    first = name.split()[0].lower()
    if vocabulary.has("heading", first) or name.isupper():
        return False
    kinds = ("relative", "parent", "associate", "female", "male", "machine")
    is_party = first in ("customer", "caller", "him", "her", "them", "agent")
    return is_party or any(vocabulary.has(kind, first) for kind in kinds) or not lexicon.is_common(first)
