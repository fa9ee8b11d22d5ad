"""Cuts a sentence into the parts that may each state a taste. A list stays in one part."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary

_MARKS = {",", ";", ":", "-", "--", "–", "—", "(", ")"}
_LINKS = set("and or but because although though whereas while cause coz cos cuz which".split())
CONDITIONS = {"if", "unless", "whether", "provided", "assuming"}
OCCASIONS = {"when", "whenever", "until", "except"}
_LINKS_BEFORE_A_CLAUSE = {"so", "as", "since", "after", "then", "yet", "plus"}
_SUBJECTS = {"i", "we", "he", "she", "they", "it", "you", "there"}
_EMPHASIS = re.compile(r"\*{1,2}([^*\n]{1,100})\*{1,2}")


@dataclass(slots=True, eq=False)
class Part:
    link: str  # the word or mark before it
    tokens: list[Token]
    is_clause: bool
    before: "Part | None" = field(default=None, repr=False)
    after: "Part | None" = field(default=None, repr=False)

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]

    @property
    def neighbours(self) -> tuple["Part | None", "Part | None"]:
        return self.before, self.after

    @property
    def opener(self) -> "Part | None":
        """The part before, if it has no verb: "these days", "at work"."""
        return self.before if self.before and not self.before.is_clause else None


def without_lead(vocabulary: Vocabulary, kind: str, tokens: list[Token]) -> list[Token]:
    """What follows the expressions of a kind that open the words."""
    while lead := vocabulary.spans(kind, tokens):
        tokens = tokens[lead[0].stop :]
    return tokens


def asides(vocabulary: Vocabulary, tokens: Sequence[Token]) -> set[int]:
    """The places of adverbs and phrases of time."""
    adverbs = (at for kind in ("adverb", "degree_of_taste") for span in vocabulary.spans(kind, tokens) for at in span)
    times = {at for at, token in enumerate(tokens) if token.kind == "time"}
    return times | {at for at in adverbs if at == 0 or not tokens[at].text.istitle()}


def is_capital(token: Token) -> bool:
    return token.kind == "quote" or (token.text[:1].isupper() and token.word != "i")


def is_finite(vocabulary: Vocabulary, token: Token, first: bool) -> bool:
    """Whether a word is surely a verb with a tense: "is" anywhere, "want" at the start, and "plays" after it."""
    if is_capital(token) and not (first and token.word in vocabulary.words["auxiliary"]):
        return False
    if token.word in vocabulary.words["auxiliary"]:
        return token.word not in ("being", "be")
    forms, actions = vocabulary.forms.get(token.word, {}), vocabulary.words["action"]
    is_inflected = forms.get("past") in actions or (token.word[-1] == "s" and vocabulary.has("action", token.word))
    is_feeling = not {"like", "love", "hate", "enjoy", "prefer", "dislike", "adore"}.isdisjoint(forms.values())
    if first:
        return is_inflected or is_feeling or token.word in actions
    return (is_inflected and token.word not in actions) or (is_feeling and "base" not in forms and "ing" not in forms)


def parts(vocabulary: Vocabulary, text: str, sentence: Sequence[Token]) -> list[Part]:
    found: list[Part] = []
    for joint, tokens in _pieces(vocabulary, list(_with_titles(text, sentence))):
        part = Part(joint[-1].word if joint else "", tokens, _is_clause(vocabulary, tokens))
        if found and _continues(vocabulary, found[-1], part, joint):
            found[-1].tokens += [*joint, *tokens]
            found[-1].is_clause |= part.is_clause
        else:
            found.append(part)
    for first, second in pairwise(found):
        first.after, second.before = second, first
    return found


def _with_titles(text: str, sentence: Sequence[Token]) -> Iterator[Token]:
    """A title between asterisks is one token, like one between quotation marks. Other emphasis, and emoji, go."""
    done = 0
    for token in sentence:
        if token.start < done:
            continue
        if token.word == "*" and (title := _EMPHASIS.match(text, token.start)) and title[1][0].isupper():
            done = title.end()
            yield Token(title[1], '"', token.start, done, "quote")
        elif token.kind != "mark" or token.word in _MARKS or token.word in "&/+'’=<>":
            yield token


def _pieces(vocabulary: Vocabulary, tokens: list[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
    """The words between marks and links, each with the marks and links before it."""
    words = ["", *(token.word for token in tokens), "", ""]
    joint, piece = list[Token](), list[Token]()
    for at, token in enumerate(tokens, 1):
        word, following = token.word, words[at + 1]
        is_link = word in _LINKS or word in CONDITIONS or word in OCCASIONS
        if word in _LINKS_BEFORE_A_CLAUSE:
            opens = following in _SUBJECTS or (word == "so" and following in vocabulary.words["action"])
            is_link = (opens and words[at - 1] not in ("much", "well")) or (word == "so" and bool(joint) and not piece)
        is_fixed = " ".join(words[at - 1 : at + 2]) in (*vocabulary.words["pair"], "sick and tired", "more and more")
        if (is_link and not is_fixed and not (piece and token.text.istitle())) or word in _MARKS:
            if piece:
                yield joint, piece
                joint, piece = [], []
            joint.append(token)
        else:
            piece.append(token)
            if (
                token.kind == "quote" and token.text.endswith((".", ",")) and following not in ("by", "and")
            ):  # the mark is inside
                yield joint, piece
                joint, piece = [token._replace(word="," if token.text[-1] == "," else ";", start=token.end)], []
    if piece:
        yield joint, piece


def _is_clause(vocabulary: Vocabulary, tokens: list[Token]) -> bool:
    skipped = asides(vocabulary, tokens)
    core = [token for at, token in enumerate(tokens) if at not in skipped]
    for at, token in enumerate(core):
        if token.word in ("that", "who", "where", "to") and at:
            break
        if token.word in _SUBJECTS or token.word in ("not", "never", "me") or token.word == "'s" == core[0].word:
            return True
        is_last = at == len(core) - 1  # "long walks"
        if is_finite(vocabulary, token, at == 0) and (not is_last or token.word in vocabulary.words["auxiliary"]):
            return True
    return False


def _continues(vocabulary: Vocabulary, last: Part, part: Part, joint: list[Token]) -> bool:
    """Whether this is the next item of a list, in the object of a clause or in its subject."""
    if not {token.word for token in joint} <= {",", "and", "or"}:
        return False
    first = part.tokens[0]
    if not last.is_clause:
        is_subject = first.word not in _SUBJECTS - {"i"} and (first.word != "i" or len(last.tokens) <= 3)
        is_list = len(joint) == 1 and (part.link != "," or not part.is_clause)
        return is_list and is_subject and last.words[0] not in vocabulary.words["preposition"] | {"speaking"}
    if "to" in last.words[-4:-1] and part.link != "," and first.word in vocabulary.words["action"]:
        return (
            not any(token.word in _SUBJECTS for token in part.tokens) and "used" not in last.words
        )  # "to sit and read"
    if part.is_clause or first.word in vocabulary.function - {"my"}:
        return False
    return 0 not in asides(vocabulary, part.tokens) or (part.link != "," and len(part.tokens) > 1)
