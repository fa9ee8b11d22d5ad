"""Splits a text into sentences of tokens. A quotation, a piece of code or a phrase of time is one token."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from graphmem.text.english import dates

_OTHERS_WORDS = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_EMPHASIS = re.compile(r"(?<!\S)\*\*(\w[^*\n]{0,200})\*\*")
_TOKEN = re.compile(
    r"""(?P<quote>(?<!\d)"(?:[^"]{0,3000}"|[^"\n]*)|“(?:[^“”]{0,3000}”|[^”\n]*)|«[^»]*»|(?<!\w)['‘](?=\w)(?:[^'’\n]|['’](?=\w)){1,500}['’](?!\w)|`[^`\n]+`)
    |(?P<word>(?i:mrs?|ms|dr|prof|st|mt|ft|e\.g|i\.e|vs)\.|(?:[A-Z]\.){2,}|[A-HJ-Z]\.(?=\ [A-Z])
        |(?:Inc|Ltd|Corp|Co|Bros|Jr|Sr|Ave|Rd|Blvd|Apt|No|Ph\.D)\.(?=,|\ (?:\d|(?<!No\.\ )[a-z]))
        |Yahoo!|[A-Z][a-z]{1,20}!(?=\ (?:at|of)\ (?:the\ )?[A-Z])
        |(?:[a-z][a-z\d+]{1,15}://|www\.|(?<!\S)(?:~|\.\.?|\$\w{1,30}|\$\{\w{1,30}\})?/(?=[\w.*{]))  # a URL or a path
            (?:\([^\s()]{0,100}\)|[^\s()"“”])+(?<![.,;:!?'’>])
        |(?:[A-Za-z]:\\|\\\\(?=\w)|%\w{1,30}%\\|\.\.?\\)  # a path of Windows
            (?:(?:[^\s\\:",;]{1,60}(?<![.!?])\ ){0,3}[^\s\\:",;]{1,200}\\)*(?:[^\s\\",;]*[^\s\\".,;:!?)])?
        |(?:\+\d{1,3}[ ]?)?\(\d{1,4}\)[ ]?\d{2,4}(?:[ -]\d{2,4}){1,3}\b  # a telephone number
        |(?:(?<!\S)(?:--?|\.|[~^](?=\d)|\*\.)|[$£€¥₹#@+])?\w
            (?:\w|[-.:/@=&'’+~\\*^%\#$!?<>|]{1,8}(?=[\w$])(?!(?<=[a-z][.!?])(?:I|My|We|The|She|He|It)\b)
                |(?<=\d),(?=\d{3}\b|[<>=!~]{1,2}\d)[<>=!~]{0,2})*
            (?:%|\+\+?|\#|/|\.\*|(?<=\d)")?)
    |(?P<mark>[.!?…]+|\n+|-+>?|\S)""",
    re.VERBOSE,
)
_CONTRACTED = re.compile(r"(.+?)(n't|'m|'re|'ve|'ll|'d|'s)")
_SPELLED_OUT = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'s": "'s"}
_STEMS = {"ca": "can", "wo": "will", "sha": "will", "ai": "is"}
_UNMARKED = {
    word.replace("'", ""): word
    for word in """i'm i've don't doesn't didn't isn't aren't wasn't can't won't haven't hasn't he's she's we've
    they're they've that's what's wouldn't couldn't""".split()
} | {"cannot": "can't"}


class Token(NamedTuple):
    text: str
    word: str  # in lower case, and with a contraction spelled out
    start: int
    end: int
    kind: Literal["word", "mark", "quote", "time"] = "word"


def sentences(text: str) -> Iterator[list[Token]]:
    """Each keeps its closing mark. Code blocks and quoted lines are someone else's words, and are left out."""
    sentence: list[Token] = []
    for token in _tokens(_EMPHASIS.sub(r"  \1  ", _OTHERS_WORDS.sub(lambda found: "\n" * len(found[0]), text))):
        if not token.text.startswith("\n") or token.kind != "mark":
            sentence.append(token)
        if sentence and token.kind == "mark" and token.text[0] in ".!?…\n":
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _tokens(text: str) -> Iterator[Token]:
    phrases, done = {match.start(): match.end() for match in dates.PHRASE.finditer(text)}, 0
    closed, closing, rest = text.rpartition("»")  # each « after the last » would be followed to the end of the text
    for match in _TOKEN.finditer(closed + closing + rest.replace("«", "»")):
        start, end = match.span()
        said = text[start:end]
        if start < done:
            continue
        if start in phrases:
            done = phrases[start]
            yield Token(text[start:done], text[start:done].lower(), start, done, "time")
        elif match["quote"]:
            yield Token(said[1:-1], '"', start, end, "quote")
        elif match["mark"]:
            yield Token(said, said, start, end, "mark")
        else:
            word = said.lower().replace("’", "'")
            if parts := _CONTRACTED.fullmatch(_UNMARKED.get(word, word)):
                cut = start + len(parts[1])
                stem = _STEMS.get(parts[1], parts[1]) if parts[2] == "n't" else parts[1]
                yield Token(text[start:cut], stem, start, cut)
                yield Token(text[cut:end], _SPELLED_OUT[parts[2]], cut, end)
            else:
                yield Token(said, word, start, end)


def words(tokens: Iterable[Token]) -> list[str]:
    return [token.word for token in tokens]
