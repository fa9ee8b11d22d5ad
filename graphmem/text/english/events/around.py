"""What stands around an amount in its sentence: the verb, who did it, to what, and with whom."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from graphmem.text.english import amounts
from graphmem.text.english.amounts import Amount, Unit
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import AMOUNT, Prose, Sentence, is_capital
from graphmem.text.english.tokens import Token, words
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values.lexical import singular
from graphmem.values.times import Period

SPENT, RECEIVED = "spent", "received"
MAX_ITEM_WORDS = 7
PRONOUNS = ("it", "that", "which", "they", "this", "them", "one")
_NO_CURRENCY = Unit("", "money")


@dataclass(frozen=True, slots=True)
class Event:
    subject: str
    relation: str
    number: Decimal = Decimal(0)
    unit: Unit = _NO_CURRENCY
    item: str | None = None
    party: str | None = None  # who was paid, or who paid
    period: Period | None = None  # None if it has no date
    when: str | None = None  # the words of a date that is not understood
    said: Sequence[Token] = ()
    minutes: Decimal | None = None  # that a distance took


def category(vocabulary: Vocabulary, item: str) -> str | None:
    """That of an item's last word: "coffee beans" and "coffee table" are no coffee."""
    said = re.split(r" (?:of|for|with|and|to) ", " ".join(item.lower().split()))
    heads = [part.split()[-1] for part in said]
    heads += [part.split()[-2] for part in said if len(part.split()) > 1 and vocabulary.has("charge", part.split()[-1])]
    rows = vocabulary.table("spending_category")
    return next((name for head in heads for name in rows if {head, singular(head)} & {name, *rows[name]}), None)


def amount_of(prose: Prose, token: Token) -> Amount | None:
    """A number with no currency counts as a sum, which only some verbs will take."""
    if token.word == AMOUNT:
        return prose.amounts[token.start]
    value = amounts.number(token.word) if re.fullmatch(r"\d[\d,.]{0,15}", token.word) else None
    return Amount(token.start, token.end, value, (_NO_CURRENCY,)) if value else None


class Around:
    """The base of the readers of one sentence."""

    def __init__(self, prose: Prose, phrases: Phrases, tokens: Sentence) -> None:
        self._prose, self._phrases, self._tokens, self._kinds = prose, phrases, tokens, prose.kinds
        self._speaker, self._function = prose.message.speaker, prose.vocabulary.function

    def _before_amount(self, at: int) -> int:
        """The place of the word that leads up to an amount, past such as "about" and "a total of"."""
        at -= 1
        while at >= 0 and (self._tokens[at].word in self._kinds["roughly"] or self._tokens[at].kind == "time"):
            at -= 1
        return at

    def _past(self, verb: int) -> str:
        """The verb at a place, in the past if the words before it say that it was done: "had to pay"."""
        word, forms = self._tokens[verb].word, self._prose.vocabulary.table("past_of")
        return forms[word][0] if word in forms and self._is_accomplished(verb) else word

    def _is_past(self, token: Token) -> bool:
        return token.word.endswith("ed") or "past" in self._prose.vocabulary.forms.get(token.word, {})

    def _is_accomplished(self, verb: int) -> bool:
        return self._prose.finds("accomplished", self._tokens[max(verb - 3, 0) : verb])

    def _subject(self, verb: int, is_passive: bool = False) -> str | None:
        """Who did it. None if it is denied, asked, planned or someone's guess."""
        tokens, end = self._tokens, verb
        helpers = {"have", "has", "had", "to", "managed", "ended", "wound", "up", "able", "did", "finished", "got"}
        helpers |= {"was", "were", "been"} if is_passive or "able" in words(tokens[max(verb - 2, 0) : verb]) else set()
        while end and (tokens[end - 1].word in helpers | self._kinds["manner"] or tokens[end - 1].kind == "time"):
            end -= 1
        if "to" in words(tokens[end:verb]) and not self._is_accomplished(verb):
            return None
        if (
            tokens[verb].word in ("run", "done", "taken", "given")
            and {"have", "has", "to"}.isdisjoint(words(tokens[end:verb]))
            and not is_passive
        ):
            return None
        last = tokens[end - 1] if end else None
        if last and last.word in ("i", "we"):
            is_asked = end > 1 and tokens[end - 2].word in self._kinds["auxiliary"] and "?" in tokens[-1].word
            return self._speaker if self._prose.is_asserted(tokens[: end - 1]) and not is_asked else None
        if last is None or last.kind == "mark" or last.word in ("and", "but", "so"):
            if (
                tokens[verb].word in ("hit", "put", "read", "set", "fit")
                and end == verb
                and not any(t.kind == "time" for t in tokens)
            ):
                return None  # it may be an order
            return self._shared_subject(end)
        start = self._clause_start(end)
        who = self._phrases.who(tokens[start:end]) if is_capital(last) or tokens[start].word in ("my", "our") else None
        is_named = who and (who.person or all(map(is_capital, tokens[start:end])))
        return who.name if who and is_named and self._prose.is_asserted(tokens[:start]) else None

    def _shared_subject(self, end: int) -> str | None:
        """That of a verb with none of its own: the last one's, or else the speaker."""
        before = self._tokens[:end]
        if not self._prose.is_asserted(before) or (
            before
            and before[-1].word == ":"
            and is_capital(before[0])
            and not self._prose.has("heading", before[-2].word)
        ):
            return None
        for at in reversed(range(end)):
            word = before[at].word
            if word in ("i", "we"):
                is_unreal = not {"would", "will", "could", "might", "should", "not", "never"}.isdisjoint(
                    words(before[at : at + 3])
                )
                return None if is_unreal and before[-1].word == "and" else self._speaker
            if word in ("he", "she", "they", "you", "who"):
                return None
        opens = [token for token in before if token.kind == "word" and token.word not in self._kinds["manner"]]
        if (
            not opens
            or "past" in self._prose.vocabulary.forms.get(opens[0].word, {})
            or self._prose.opening("filler", before)
        ):
            return self._speaker
        is_verb = opens[0].word in self._kinds["paying"] | self._kinds["buying"] or opens[
            0
        ].word in self._prose.vocabulary.table("measuring")
        if is_verb or (before[-1].kind == "mark" and len(opens) <= 3 and not any(map(is_capital, opens[1:]))):
            return self._speaker
        first = next((at for at in range(1, end) if self._is_past(before[at])), None)
        return self._subject(first) if first and before[-1].word == "and" else None

    def _is_real(self, start: int, verb: int) -> bool:
        unreal = {"not", "never", "would", "will", "could", "might", "may", "should", "can", "to", "does", "do", "must"}
        near = words(self._tokens[max(start, verb - 2) : verb])
        return (
            unreal.isdisjoint(near)
            and self._prose.is_asserted(self._tokens[:start])
            and self._prose.is_asserted(self._tokens[: start + 1])
        )

    def _clause_start(self, at: int) -> int:
        for start in range(at - 1, -1, -1):
            token = self._tokens[start]
            if token.word in ("i", "we"):
                return start
            if (
                token.kind == "mark"
                or token.word in self._kinds["link"]
                or token.word in ("where", "when", "how", "if")
            ):
                return start + 1
        return 0

    def _clause(self, at: int, start: int | None = None) -> Sentence:
        """The clause around a place, or the part of it from `start`."""
        tokens, breaks = self._tokens, self._kinds["link"] - {"since", "after", "as"} | {"which", "who", "when", "if"}
        ends = (i for i in range(at + 1, len(tokens)) if tokens[i].word in breaks or tokens[i].kind == "mark")
        end = next((i for i in ends if words(tokens[i : i + 2]) != ["so", "far"]), None)
        return tokens[self._clause_start(at) if start is None else start : end]

    def _noun(self, tokens: Sequence[Token], start: int) -> tuple[str | None, int]:
        """The thing that is named at a place, without words such as "a quick", and where it ends."""
        kinds, at = self._kinds, start
        while at < len(tokens) and (tokens[at].word in kinds["passing"] or tokens[at].word in kinds["number"]):
            at += 1
        if words(tokens[at + 1 : at + 2]) == ["of"] and self._prose.has("portion", tokens[at].word):
            return self._noun(tokens, at + 2)
        at += at > start and words(tokens[at : at + 1]) == ["of"]
        end = at

        def is_content(token: Token) -> bool:
            is_small = (
                token.word in self._function or token.word in kinds["after_item"] or token.word in kinds["particle"]
            )
            return token.kind == "quote" or (token.kind == "word" and not is_small and token.word != AMOUNT)

        while end < len(tokens):
            token, following = tokens[end], tokens[end + 1 : end + 3]
            joins = (
                end > at
                and token.word in ("of", "&", "'s")
                and (token.word == "'s" or any(map(is_content, following[:1])))
            )
            if end > at and token.word == "and" and following and is_content(following[0]):  # "fish and chips"
                is_verb = self._is_past(following[0])
                joins = (
                    not is_verb
                    and following[0].word not in kinds["manner"]
                    and AMOUNT not in words(tokens[end : end + 5])
                )
            if not (joins or is_content(token)):
                break
            end += 1
        if end == at or end - at > MAX_ITEM_WORDS or self._prose.has("vague", tokens[end - 1].word):
            return None, start
        said = tokens[at].text if end - at == 1 else self._prose.spelled(tokens[at:end])
        is_first = tokens[at].start == next(t.start for t in self._tokens if t.kind != "mark") and end - at <= 2
        return said.lower() if is_first and said[1:].islower() else said, end

    def _completed(self, event: Event, at: int, end: int | None = None) -> Event:
        """With what follows a place: "on coffee", "at Walmart", "to Bob"."""
        tokens, stop = self._tokens[:end], at
        clause = [token for token in self._clause(at - 1, at) if end is None or token.start <= tokens[-1].start]
        for place, token in enumerate(clause, at):
            if token.word in ("i", "we", "that", "because") or (token.word == AMOUNT):
                break
            stop = max(stop, place + 1)
            noun, after = self._noun(tokens, place + 1) if token.kind == "word" else (None, 0)
            is_source = (
                token.word == "from"
                and event.relation == RECEIVED
                and noun
                and noun.islower()
                and tokens[place + 1].word != "my"
            )
            if (
                noun
                and (is_source or token.word in ("on", "for", "in", "buying", "getting"))
                and not event.item
                and not noun[0].isdigit()
            ):
                if token.word != "in" or noun.islower() or event.relation == "invested":
                    event, stop = replace(event, item=noun), after
            elif (
                noun and token.word in ("at", "from", "to", "with", "by") and not event.party and not noun[0].isdigit()
            ):
                is_person = words(tokens[place + 1 : place + 2]) in (["my"], ["the"], ["a"]) and token.word not in (
                    "with",
                    "by",
                )
                if is_person or (not noun.islower() and token.word != "with"):
                    event, stop = replace(event, party=noun), after
        return replace(event, said=[*event.said, *tokens[at:stop]])
