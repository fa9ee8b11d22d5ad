"""What is liked: each value whole, or none."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from graphmem.text.english.phrases import Phrases
from graphmem.text.english.tastes.parts import is_capital, is_finite
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary

_MAX_VALUE_TOKENS = 12
_MAX_ITEM_TOKENS = 4  # of an item that only a comma joins to a list
_JOINTS = (",", "and", "or")
_QUANTITY = re.compile(
    r"(?:me some|everything about|anything (?:with|by|about)|a lot of|lots of|loads of|a bit of|a good"
    r"|all things|all (?:kinds|sorts|types) of|both|an?|any) "
)
_DATED = re.compile(r"\b(?:since|ago|last|this|past|yesterday|back)\b|^for ")
_ADJECTIVE = re.compile(r"\w{3}(?:ical|ary|ful|ous|less|able|ible|ive|ish|ern|ural|onal|ed)$")
_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)day")
_DECADE = re.compile(r"(?:\d\d)?\d0s")


class Value(NamedTuple):
    text: str
    is_name: bool  # or it holds one
    is_plural: bool
    at_hand: bool = False  # "the colours": it may end a taste, but is no lasting one


class Values:
    def __init__(self, vocabulary: Vocabulary, phrases: Phrases) -> None:
        self._vocabulary, self._has, self._phrases = vocabulary, vocabulary.has, phrases
        self._forms = {word for group in vocabulary.words["medium"] for word in group.split()}

    def trimmed(self, tokens: Sequence[Token]) -> Sequence[Token]:
        """Without the circumstances that follow a value."""
        ends = [span.start for span in self._vocabulary.spans("afterthought", tokens)]
        ends += [at for at, token in enumerate(tokens) if token.kind == "time" and _DATED.search(token.word)]
        tokens = tokens[: min((at for at in ends if not (at and tokens[at].text.istitle())), default=len(tokens))]
        end = len(tokens)
        for span in reversed(self._vocabulary.spans("trailing", tokens)):
            if span.stop == end and not tokens[span.start].text.istitle():
                end = span.start
        while end and tokens[end - 1].word in (*_JOINTS, "'", "’"):
            end -= 1
        return tokens[:end]

    def is_pronoun(self, tokens: Sequence[Token]) -> bool:
        """ "It", or "her books"."""
        words = [token.word for token in tokens]
        if len(words) > 1 and words[0] in ("his", "her", "their"):
            return all(
                self._has("works", word) or word.removesuffix("s") in self._forms or word == "theories"
                for word in words[1:]
            )
        return len(words) == 1 and words[0] in ("it", "them", "they", "he", "him", "she", "her", "em")

    def is_matter(self, noun: Sequence[Token]) -> bool:
        """Whether one can have a lasting favourite of it, as of a band, and not of "part" or "thing to do here"."""
        is_plain = all(token.word == "of" or token.word not in self._vocabulary.function for token in noun)
        return bool(noun) and is_plain and not self._has("no_taste", noun[-1].word) and noun[0].word != "part"

    def of(self, tokens: Sequence[Token]) -> list[Value]:
        """The items of a list, or the one value."""
        found, is_owned = list[Value](), False
        for item in self._items(self.trimmed(tokens)):
            value = self._value(self.trimmed(item))
            if is_owned and item[0].text.islower() and item[0].word not in ("the", "a", "an"):
                continue  # "her voice and style", "the warmth and sunshine"
            found += [value] if value else []
            is_possessive = any(token.word == "'s" for token in item[:-1]) and not is_capital(item[-1])
            is_owned = (
                is_possessive
                or item[0].word in ("his", "her", "their", "its", "your")
                or (item[0].word in ("the", "my") and (value is None or value.at_hand))
            )
        return found

    def _items(self, tokens: Sequence[Token]) -> list[Sequence[Token]]:
        """ "Tea and hiking" are two. "Books about war and peace" and "long, detailed answers" are one."""
        runs = [list(run) for _, run in groupby(tokens, lambda token: token.word in _JOINTS)]
        if not runs or runs[0][0].word in _JOINTS:
            return []
        items = [runs[0]]
        for at in range(1, len(runs) - 1, 2):
            joint, item = runs[at], runs[at + 1]
            is_listed = any(token.word != "," for later in runs[at::2] for token in later)
            if self._is_one(items[-1], joint, item, is_listed):
                items[-1] = [*items[-1], *joint, *item]
            elif is_listed or (len(runs) > 3 and len(item) <= _MAX_ITEM_TOKENS):
                items.append(item)
            else:  # "jazz, a lifelong passion"
                break
        return list(items)

    def _is_one(self, left: list[Token], joint: list[Token], right: list[Token], is_listed: bool) -> bool:
        last, is_comma = left[-1], joint[-1].word == ","
        if " ".join(token.word for token in (last, *joint, right[0])) in self._vocabulary.words["pair"]:
            return True
        if (
            is_comma
            and is_capital(last)
            and all(is_capital(token) or token.word == "&" for token in right)
            and not is_listed
            and "&" in (token.word for token in right)
        ):
            return True  # "Earth, Wind & Fire"
        if (self._is_adjective(last) and not is_capital(last)) or (self._has("origin", last.word) and len(right) > 1):
            return True
        if not is_listed:
            return False
        if (
            is_capital(last)
            and [token.word for token in right[:1]] == ["the"]
            and is_capital(right[-1])
            and not is_comma
        ):
            return (
                right[0].text.islower() and left[0].word != "the" and not self._has("place", last.word)
            )  # "Florence and the Machine"
        if left[0].word == "to" or (len(left) == 1 and self._has("light", last.word)):
            return True
        if right[0].word.endswith("ing") and left[0].word.endswith("ing"):
            return False
        governs = any(
            token.word in self._vocabulary.function - {"'s", "and"} and not is_capital(token) for token in left[1:]
        )
        return governs or (len(left) > 1 and left[0].word.endswith("ing") and not is_comma and not is_capital(left[0]))

    def _is_adjective(self, token: Token) -> bool:
        word = token.word
        is_listed = word in self._vocabulary.words["quality"] or word in self._vocabulary.words["flavour"]
        is_listed |= (
            word.endswith("er")
            and not self._vocabulary.words["quality"].isdisjoint((word[:-1], word[:-2], word[:-3]))
            and word not in ("beer", "soccer", "dryer")
        )
        return (is_listed or _ADJECTIVE.search(word) is not None) and not self._has("pastime", word)

    def _value(self, tokens: Sequence[Token]) -> Value | None:
        while tokens and tokens[0].word in ("also", "even", "just", "especially", "particularly", "mostly", "mainly"):
            if tokens[0].text.istitle() and tokens[1:] and is_capital(tokens[1]):
                break
            tokens = tokens[1:]
        quantity = _QUANTITY.match(" ".join(token.word for token in tokens))
        if quantity and not (tokens[0].text.istitle() and is_capital(tokens[1])):
            tokens = tokens[quantity[0].count(" ") :]
        if not tokens or not self._phrases.spelled(tokens).strip():  # empty quotes, or a cleft that was turned round
            return None
        if title := self._title(tokens):
            return Value(title, True, False)
        if (
            len(tokens) in (3, 4) and tokens[0].word == "my" and self._has("served", tokens[-1].word)
        ):  # "my coffee black"
            return Value(f"{tokens[-1].text} {self._phrases.spelled(tokens[1:-1])}", False, False)
        definite = tokens[0].word in ("the", "my", "our") and len(tokens) > 1
        if definite and not (tokens[0].text.istitle() and is_capital(tokens[1])):
            owned, tokens = tokens[0].word != "the", tokens[1:]
            named = next((at for at, token in enumerate(tokens[:3]) if self._has("category", token.word)), len(tokens))
            if tokens[named + 1 :] and tokens[named + 1].word not in self._vocabulary.function and not owned:
                tokens, definite = tokens[named + 1 :], False  # "the band Heart"
            at_hand = definite and (owned or not self._is_lasting(tokens))
        else:
            at_hand = False
        if not self._is_whole(tokens):
            return None
        head = self._head(tokens)[-1]
        is_name = any(map(is_capital, tokens)) or any(_DECADE.fullmatch(token.word) for token in tokens)
        is_plural = head.word.endswith("s") and not head.word.endswith(("ss", "us", "is", "ics", "blues"))
        is_activity = tokens[0].word == "to" or (tokens[0].word.endswith("ing") and len(tokens) > 1)
        return Value(self._phrases.spelled(tokens), is_name, is_plural and not is_activity, at_hand)

    def _title(self, tokens: Sequence[Token]) -> str | None:
        """Of `reading "Emma" by Jane Austen`, or of `the film "Up"`."""
        at = next((at for at, token in enumerate(tokens[:4]) if token.kind == "quote"), None)
        if at is None or [token.word for token in tokens[at + 1 : at + 2]] not in ([], ["by"]):
            return None
        if not all(
            t.word in ("the", "to") or t.word in self._forms or self._has("category", t.word) for t in tokens[:at]
        ):
            return None
        title = tokens[at].text.strip(" ,.")
        return title if 0 < len(title.split()) <= _MAX_VALUE_TOKENS else None

    def _head(self, tokens: Sequence[Token]) -> Sequence[Token]:
        """Up to the first preposition or relative clause."""
        small = self._vocabulary.function - {"'s", "and", "or", "my"}
        ends = (at for at, t in enumerate(tokens) if at and (t.kind == "time" or t.word in small) and not is_capital(t))
        return tokens[: next(ends, len(tokens))]

    def _is_lasting(self, tokens: Sequence[Token]) -> bool:
        """Whether "the ..." is the same thing in any conversation."""
        head = self._head(tokens)
        last, rest = head[-1], tokens[len(head) :]
        if is_capital(last) or _DECADE.fullmatch(last.word) or (last.word.isdigit() and is_capital(head[0])):
            return True
        if rest and len(head) == 1 and (last.word.removesuffix("s") in self._forms or self._has("works", last.word)):
            is_named = is_capital(rest[-1]) or _DECADE.fullmatch(rest[-1].word) is not None
            return is_named and last.word not in ("sound", "idea") and rest[0].word in ("of", "from", "by")
        is_sense = last.word in ("smell", "taste", "texture") and len(rest) > 1 and rest[1].word != "the"
        return is_sense or (not rest and self._has("pastime", last.word)) or head[0].word in ("aisle", "window")

    def _is_whole(self, tokens: Sequence[Token]) -> bool:
        vocabulary = self._vocabulary
        # Within a name, a small word is no sign of anything: "This Is Us".
        is_title = len(tokens) > 1 and is_capital(tokens[0]) and is_capital(tokens[-1]) and not tokens[0].text.isupper()
        plain = [t for t in tokens if not (t.text.istitle() and is_title) and t.text not in ("US", "IT")]
        words = [token.word for token in plain]
        if len(tokens) > _MAX_VALUE_TOKENS or not vocabulary.words["pointing"].isdisjoint(words):
            return False
        first, last = tokens[0], tokens[-1]
        if first.word == "to":
            if (
                len(tokens) < 2
                or is_capital(tokens[1])
                or tokens[1].word in vocabulary.words["courtesy"] | {"the", "a"}
            ):
                return False
            if len(tokens) == 2 and tokens[1].word in ("be", "do", "go", "get", "have", "make", "take", "use", "try"):
                return False
        elif first in plain and (first.word in vocabulary.function - {"being"} or first.kind in ("mark", "time")):
            return False
        if last in plain and (
            last.word in vocabulary.function - {"'s", "me", "outside", "inside"} or last.word in ("the", "a", "an")
        ):
            if not (last.word == "in" and len(tokens) == 2 and first.word.endswith("ing")):  # "staying in"
                return False
        relative = next((at for at, word in enumerate(words) if at and word in ("that", "who", "where")), len(words))
        if relative < len(words) and words[relative + 1 : relative + 2] in (["i"], ["we"]):
            return False
        for at, token in enumerate(plain[:relative]):
            is_governed = (at > 0 and words[at - 1] in ("to", "and", "or", "the", "a", "of", "my", "'s")) or at == len(
                plain
            ) - 1
            is_verb = (
                at > 0
                and is_finite(vocabulary, token, False)
                and not is_governed
                and words[at + 1] not in vocabulary.words["preposition"] | set(_JOINTS)
            )
            if is_verb or token.word in vocabulary.words["of_a_clause"]:
                return False
        if "that" in words[1:] and words[words.index("that", 1) - 1] in vocabulary.function:  # "with that album"
            return False
        if _WEEKDAY.fullmatch(first.word) and (
            len(tokens) == 1 or tokens[1].word in ("at", "morning", "afternoon", "evening", "the")
        ):
            return False
        if (
            len(tokens) == 2
            and len(last.word) <= 2
            and any(self._has(kind, first.word) for kind in ("numbered", "no_taste"))
        ) or first.word in ("version", "number", "draft"):
            return False
        head = self._head(tokens)
        if (
            len(tokens) == 1
            and first.text.islower()
            and any(first.word in vocabulary.words[kind] for kind in ("light", "ardent", "quality"))
        ):
            return False
        if first in plain and first.word in vocabulary.words["indefinite"]:
            return False
        if is_capital(head[-1]) and (len(head) > 1 or head[-1].word not in vocabulary.words["no_taste"]):
            return True
        if first.word == "to" or (first.word.endswith("ing") and len(tokens) > 1):
            return last.word not in ("more", "related", "thing", "something", "anything", "everything")
        is_kind = len(tokens) > 1 and head[-1].word in vocabulary.words["of_a_kind"]
        is_empty = self._has("no_taste", head[-1].word) and not is_kind and head[-1].word != "mornings"
        return not is_empty and not (
            len(tokens) > 1 and last.word.endswith("ed") and len(last.word) > 5 and "that" not in words
        )
