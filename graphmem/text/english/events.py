"""Events that have an amount: what was spent or received, and how far, how long or how much something was done.

Each is read outward from its amount. The verb must be in the past, so a price, a plan or a budget is no event.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

from graphmem.text.english import amounts
from graphmem.text.english.amounts import Amount, Unit
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import AMOUNT, Prose, Sentence, is_capital, words
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values.lexical import singular
from graphmem.values.times import Period, micros

SPENT, RECEIVED = "spent", "received"

_MAX_WORDS_TO_VERB = 20
_MAX_ITEM_WORDS = 7
_PRONOUNS = ("it", "that", "which", "they", "this", "them", "one")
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


@cache
def table(vocabulary: Vocabulary, kind: str) -> dict[str, list[str]]:
    """A list whose entries are rows of words, by their first word."""
    return {first: rest for first, *rest in map(str.split, sorted(vocabulary.words[kind]))}


def category(vocabulary: Vocabulary, item: str) -> str | None:
    """That of an item's last word: "coffee beans" and "coffee table" are no coffee."""
    said = re.split(r" (?:of|for|with|and|to) ", " ".join(item.lower().split()))
    heads = [part.split()[-1] for part in said]
    heads += [part.split()[-2] for part in said if len(part.split()) > 1 and vocabulary.has("charge", part.split()[-1])]
    rows = table(vocabulary, "spending_category")
    return next((name for head in heads for name in rows if {head, singular(head)} & {name, *rows[name]}), None)


class Events:
    """The events of one message."""

    def __init__(self, prose: Prose, phrases: Phrases) -> None:
        self._prose, self._phrases, self._kinds = prose, phrases, prose.kinds
        self._speaker, self._function = prose.message.speaker, prose.vocabulary.function
        self._bought: Event | None = None  # what "it" would mean in "it cost $5"
        self._heading: Sentence | None = None  # of a list of expenses
        self._tokens: Sentence = []

    def amount(self, token: Token) -> Amount | None:
        """A number with no currency counts as a sum, which only some verbs will take."""
        if token.word == AMOUNT:
            return self._prose.amounts[token.start]
        value = amounts.number(token.word) if re.fullmatch(r"\d[\d,.]{0,15}", token.word) else None
        return Amount(token.start, token.end, value, (_NO_CURRENCY,)) if value else None

    def read(self, index: int) -> Iterator[Event]:
        tokens = self._tokens = self._prose.sentences[index]
        if not any(map(self.amount, tokens)):
            is_heading = self._prose.finds("ledger", tokens) and words(tokens[-1:]) == [":"]
            self._heading = tokens if is_heading and not self._prose.finds("no_ledger", tokens) else None
        earlier, self._bought, last = self._bought, self._purchase(len(tokens)), None
        for at, token in enumerate(tokens):
            if not (amount := self.amount(token)) or amount.is_range or not amount.number:
                continue
            if self._prose.opening("no_sum", tokens[at + 1 : at + 5]) or token.end > amount.end:
                continue
            found = self._money(at, amount, earlier) or self._measure(at, amount) or self._continued(at, amount, last)
            if found and (found := self._dated(index, at, found)):
                last = found
                yield found

    # Money.

    def _money(self, at: int, amount: Amount, earlier: Event | None) -> Event | None:
        if not (unit := amount.unit("money")):
            return None
        tokens, lead = self._tokens, self._before_amount(at)
        found = self._paid(at, lead)
        if tokens[at].word != AMOUNT:  # "spent 40 on gas"
            is_sum = words(tokens[at + 1 : at + 2]) in (["on"], ["for"]) and words(tokens[lead : lead + 1]) in (
                ["spent"],
                ["paid"],
            )
            found = found if is_sum else None
        elif amount.unit("km", "kg") and found and tokens[lead].word in ("dropped", "made", "got", "gave"):
            found = found if found.item else None  # "dropped 5 pounds"
        else:
            found = found or self._priced(at, lead) or self._cost(at, lead, earlier) or self._listed(at, lead)
        return found and replace(found, number=amount.number * unit.size, unit=unit)

    def _before_amount(self, at: int) -> int:
        """The place of the word that leads up to an amount, past such as "about" and "a total of"."""
        at -= 1
        while at >= 0 and (self._tokens[at].word in self._kinds["roughly"] or self._tokens[at].kind == "time"):
            at -= 1
        return at

    def _paid(self, at: int, lead: int) -> Event | None:
        """The sum is the verb's object: "spent $5 on tea", "paid Bob $5", "was charged $5", "the $5 I spent"."""
        tokens, kinds = self._tokens, self._kinds
        following = at + 1 + (words(tokens[at + 1 : at + 2]) == ["that"])
        if words(tokens[following : following + 1]) in (["i"], ["we"]):
            verb = next((i for i in range(following + 1, len(tokens)) if tokens[i].word not in kinds["manner"]), 0)
            if tokens[verb].word in kinds["paying"] and words(tokens[lead : lead + 1]) in (["the"], ["that"]):
                return self._completed(Event(self._speaker, SPENT, said=tokens[lead:at]), verb + 1)
        moving = table(self._prose.vocabulary, "moving_money")
        for verb in range(lead, max(lead - 5, -1), -1):
            word, between = (
                self._past(verb),
                [t for t in tokens[verb + 1 : lead + 1] if t.word not in kinds["verb_particle"]],
            )
            if not any(
                word in listed
                for listed in (kinds["paying"], kinds["giving"], kinds["receiving"], kinds["charging"], moving)
            ):
                continue
            party, end = self._noun(between, 0)
            is_passive = bool({"was", "were", "got", "been"} & set(words(tokens[max(verb - 2, 0) : verb])))
            to_me = bool({"me", "us"} & set(words(tokens[verb + 1 : at])))
            if (
                between
                and end < len(between)
                and words(between) not in (["him"], ["her"], ["them"], ["me"], ["back"], ["me", "back"])
            ):
                return None
            if is_passive or to_me:
                start = self._clause_start(verb)
                subject = self._subject(verb, is_passive=True) if is_passive else self._speaker
                is_real = word in (*kinds["charging"], *kinds["giving"], "paid", "repaid", "tipped") and self._is_real(
                    start, verb
                )
                if not (subject and is_real):
                    return None
                payer = None if is_passive else self._noun(tokens[start:verb], 0)[0]
                event = Event(
                    subject, SPENT if word in kinds["charging"] else RECEIVED, party=payer, said=tokens[start:at]
                )
                return self._completed(event, at + 1)
            if not (subject := self._subject(verb)) or word in kinds["charging"]:
                return None
            relation = moving[word][0] if word in moving else RECEIVED if word in kinds["receiving"] else SPENT
            event = Event(subject, relation, party=party, said=tokens[self._clause_start(verb) : at])
            noun, _ = self._noun(tokens, at + 1)
            if relation == RECEIVED and (
                noun or party
            ):  # "got a $50 refund", "got a refund of $50", "made a $50 donation"
                noun = noun or party or ""
                if word == "made" and singular(noun.lower().split()[-1]) in ("payment", "donation", "purchase"):
                    return self._completed(replace(event, relation=SPENT, item=noun, party=None), at + 1)
                is_income = self._prose.has("income", noun.lower().split()[-1]) or noun.endswith("ing")
                return self._completed(replace(event, item=noun, party=None), at + 1) if is_income else None
            if party and word == "paid" and (category(self._prose.vocabulary, party) or self._is_charge(party)):
                event = replace(event, item=party, party=None)
            if word in ("donated", "tipped"):
                event = replace(event, item="donation" if word == "donated" else "tip")
            event = self._completed(replace(event, item=event.item or noun), at + 1)
            is_bare = not (event.item or event.party)
            return None if is_bare and word in ("got", "gotten", "dropped", "gave", "sent") else event
        return None

    def _priced(self, at: int, lead: int) -> Event | None:
        """The thing is the verb's object: "bought a lamp for $40", "had a $5 coffee", "sold my bike for $90"."""
        tokens, word = self._tokens, self._tokens[lead].word if lead >= 0 else ""
        if word == "price":  # "at a discounted price of $800"
            lead = next((i for i in range(lead, max(lead - 4, 0), -1) if tokens[i].word in ("at", "for")), lead)
            word = "for"
        if word in ("for", "(", ",", "-", "–", "—", ":"):
            is_alone = word == "for" or not self._noun(tokens, at + 1)[0]
            found = self._purchase(lead) if is_alone else None
            return found and self._completed(found, at + 1)
        start = at + 1 + (words(tokens[at + 1 : at + 2]) == ["worth"])
        item, end = self._noun(tokens, start + (words(tokens[start : start + 1]) == ["of"]))
        if not item or self._prose.has("not_bought", item.lower().split()[-1]):
            return None
        is_consumed = category(self._prose.vocabulary, item) in ("food", "transport")
        if word == "my" and is_consumed and any(token.kind == "time" for token in tokens[end : end + 1]):
            return self._completed(Event(self._speaker, SPENT, item=item, said=tokens[lead:at]), end)
        verb = lead - (word in self._kinds["verb_particle"] or word == "on")
        if verb < 0 or self._past(verb) not in self._kinds["buying"] or not (subject := self._subject(verb)):
            return None
        if self._past(verb) in ("had", "took", "got", "gotten") and not (is_consumed or self._is_charge(item)):
            return None  # it may have been a gift
        return self._completed(Event(subject, SPENT, item=item, said=tokens[self._clause_start(verb) : at]), end)

    def _is_a_measure(self, at: int) -> bool:
        """As in "2 kg of apples"."""
        amount = self.amount(self._tokens[at]) if words(self._tokens[at : at + 2]) == [AMOUNT, "of"] else None
        return amount is not None and not amount.unit("money")

    def _purchase(self, end: int) -> Event | None:
        """The last thing that was bought or sold before a place in the sentence, with no sum of its own."""
        tokens, kinds = self._tokens, self._kinds
        for verb in range(end - 1, max(end - _MAX_WORDS_TO_VERB, 0) - 1, -1):
            word = self._past(verb)
            is_a_sum = tokens[verb].word == AMOUNT and not self._is_a_measure(verb)
            if is_a_sum or tokens[verb].word in kinds["auxiliary"] - {"had"}:
                return None
            if word not in kinds["buying"] and word not in kinds["selling"]:
                if (
                    tokens[verb].word.endswith("ed")
                    and self._subject(verb)
                    and tokens[verb - 1].word not in ("a", "an", "the")
                ):
                    return None
                continue
            if not (subject := self._subject(verb)):
                return None
            start = verb + 1
            while start < end and tokens[start].word in (
                *kinds["verb_particle"],
                "to",
                "on",
                "him",
                "her",
                "them",
                "me",
                "us",
            ):
                start += 1
            item, stop = self._noun(tokens[:end], start + 2 * self._is_a_measure(start))
            party = None
            if words(tokens[stop : stop + 1]) in (["a"], ["an"], ["some"]):  # "bought my son a kite"
                item, stop = self._noun(tokens[:end], stop)
            first = self._clause_start(verb)
            if not item and start == verb + 1:  # "the boots that I got for $90"
                item, first = self._antecedent(first)
                stop = start
            if item and word != "paid" and self._prose.has("not_bought", item.lower().split()[-1]):
                return None
            if (
                not item
                and word in ("had", "took", "got", "gotten", "caught")
                and not {"it", "them", "one"} & set(words(tokens[verb : start + 1]))
            ):
                return None
            event = Event(
                subject,
                RECEIVED if word in kinds["selling"] else SPENT,
                item=item,
                party=party,
                said=tokens[first:stop],
            )
            return self._completed(event, stop, end)
        return None

    def _antecedent(self, clause: int) -> tuple[str | None, int]:
        """The noun phrase that a clause follows, past any such as "from Zara"."""
        end = clause - (clause > 0 and self._tokens[clause - 1].word in ("that", "which"))
        for start in range(end - 1, max(end - 12, -1), -1):
            if self._tokens[start].kind == "mark":
                break
            if self._tokens[start].word in ("a", "an", "the", "my", "that", "those", "this", "these", "some"):
                if not (start and self._tokens[start - 1].word in ("from", "at", "of")):
                    return self._noun(self._tokens[:end], start)[0], start
        return None, clause

    def _cost(self, at: int, lead: int, earlier: Event | None) -> Event | None:
        """The thing is the subject: "lunch was $12", "the repair cost me $90", "I got a coffee; it was $4"."""
        tokens = self._tokens
        while lead > 0 and tokens[lead].word in ("back", "out", "me", "us", "up", "in", "at"):
            lead -= 1
        if lead < 1 or (word := self._past(lead)) not in self._kinds["costing"]:
            return None
        between = words(tokens[lead + 1 : at])
        is_mine = "me" in between or "us" in between
        if (word in ("ran", "set") and not is_mine) or (word == "came" and "to" not in between):
            return None
        end = lead - 2 if word != tokens[lead].word else lead
        while end and (tokens[end - 1].word in self._kinds["manner"] or tokens[end - 1].kind == "time"):
            end -= 1
        if not end or not self._is_real(start := self._clause_start(end), lead):
            return None
        if tokens[end - 1].word in _PRONOUNS or words(tokens[start:end]) in (
            [],
            ["the", "total"],
            ["the", "bill"],
            ["total"],
        ):
            bought = self._purchase(end - 1 if tokens[end - 1].word in _PRONOUNS else start) or (
                earlier if start < 3 else None
            )
            if bought is None and is_mine:
                item = self._antecedent(end)[0] if tokens[end - 1].word in ("that", "which") else None
                bought = Event(self._speaker, SPENT, item=item or self._last_good(end), said=tokens[start:at])
            if bought or tokens[end - 1].word in _PRONOUNS:
                return bought and self._completed(bought, at + 1)
        item, stop = self._noun(tokens[:end], start)
        if not item or "'s" in words(tokens[start:stop]) or tokens[start].word in ("his", "her", "their", "your"):
            return None
        event = self._completed(Event(self._speaker, SPENT, item=item, said=tokens[start:at]), stop, end)
        kind, is_dated = category(self._prose.vocabulary, item), any(t.kind == "time" for t in self._clause(at))
        is_own = tokens[start].word in ("my", "our") and not self._prose.has("not_bought", item.lower().split()[-1])
        is_definite = tokens[start].word in ("my", "our", "the") or word != "cost" or is_dated or singular(item) == item
        is_incurred = (kind in ("food", "transport") or self._is_charge(item)) and tokens[start].word not in ("a", "an")
        if is_mine or (is_definite and is_incurred) or (is_own and word not in ("was", "were")):
            return self._completed(event, at + 1)
        return None

    def _last_good(self, end: int) -> str | None:
        """The last word that has a category, which "it" would mean in "I went for lunch, and it cost me $9"."""
        found = [
            token.text
            for token in self._tokens[:end]
            if token.kind == "word" and category(self._prose.vocabulary, token.word)
        ]
        return found[-1] if found else None

    def _listed(self, at: int, lead: int) -> Event | None:
        """A line under a heading such as "Today's expenses:", or an order: "Log $12 for lunch"."""
        tokens, prose = self._tokens, self._prose
        colon = words(tokens).index(":") if ":" in words(tokens[:at]) else 0
        heading = tokens[:colon] if prose.finds("ledger", tokens[:colon]) else self._heading
        order = prose.opening("logging", tokens)
        if not (heading or order) or prose.finds("no_ledger", tokens):
            return None
        floor = colon + 1 if heading and heading is not self._heading else order
        start = next((i + 1 for i in range(lead, floor - 1, -1) if tokens[i].word in (",", ";", "and")), floor)
        named = [token for token in tokens[start : lead + 1] if token.kind == "word" and token.word != "for"]
        item, stop = self._noun(named, 0)
        event = self._completed(Event(self._speaker, SPENT, item=item, said=tokens[start : at + 1]), at + 1)
        event = replace(event, item=event.item or self._noun(tokens, at + 1)[0])
        if stop < len(named) or not event.item or prose.has("not_bought", event.item.lower().split()[-1]):
            return None
        if tokens[0].word == "add" and not (prose.finds("ledger", tokens) or category(prose.vocabulary, event.item)):
            return None
        dated = next((prose.timing(token, -1) for token in heading or () if token.kind == "time"), None)
        return replace(event, period=dated.start if dated else None)

    def _continued(self, at: int, amount: Amount, last: Event | None) -> Event | None:
        """The rest of a list: "spent $5 on tea and $9 on lunch", "bought a hat for $5 and a scarf for $9"."""
        tokens, lead = self._tokens, self._before_amount(at)
        if not last or lead < 0 or not (unit := amount.unit(last.unit.dimension)):
            return None
        if tokens[at].word != AMOUNT and words(tokens[at + 1 : at + 2]) not in (["on"], ["for"]):
            return None
        links = (",", "and", "plus", "then", ";")
        start = next((i + 1 for i in range(lead, -1, -1) if tokens[i].word in links), 0)
        item, stop = self._noun(tokens[:at], start)
        is_thing = (
            item
            and tokens[lead].word == "for"
            and self._function.isdisjoint(set(words(tokens[stop:lead])) - {"from", "at"})
        )
        if not start or not (start > lead or is_thing) or tokens[start - 1].start < last.said[-1].start:
            return None
        number, unit = (
            (amount.number * unit.size, unit if unit.name else last.unit)
            if unit.dimension == "money"
            else (amount.number, unit)
        )
        event = replace(
            last, number=number, unit=unit, item=item, party=None, minutes=None, said=tokens[start : at + 1]
        )
        event = self._completed(self._completed(event, stop, at) if is_thing else event, at + 1)
        is_part = bool(
            {"which", "that", "it", "was", "were"} & set(words(self._clause(at)[1:]))
        )  # "$5 of which was tax"
        is_other = (
            event.item or event.party or (unit.dimension != "money" and any(t.kind == "time" for t in self._clause(at)))
        )
        return event if is_other and not is_part else None

    def _is_charge(self, item: str) -> bool:
        return self._prose.has("charge", item.lower().split()[-1])

    # Measures.

    def _measure(self, at: int, amount: Amount) -> Event | None:
        tokens, vocabulary = self._tokens, self._prose.vocabulary
        verbs, activities = table(vocabulary, "measuring"), table(vocabulary, "activity")
        lead = self._before_amount(at)
        after, _ = self._noun(tokens, at + 1 + (words(tokens[at + 1 : at + 2]) == ["of"]))
        for verb in range(lead, max(lead - 7, -1), -1):
            word, between = self._past(verb), tokens[verb + 1 : lead + 1]
            if tokens[verb].word == AMOUNT or tokens[verb].kind == "mark" or tokens[verb].word in self._kinds["link"]:
                return None
            if word not in verbs and word not in self._kinds["doing"]:
                continue
            took_me = word == "took" and bool({"me", "us"} & set(words(tokens[verb:at])))
            start = self._clause_start(verb)
            if not (subject := self._speaker if took_me and self._is_real(start, verb) else self._subject(verb)):
                continue
            inner = [token for token in between if token.word not in (*self._kinds["verb_particle"], "for", "on")]
            if inner and between[-1].word != "for":
                return None  # "ran the 5k in 25 minutes" may be read, but not "walked in 5 minutes late"
            before = self._noun(inner, 0)[0]
            relation, *dimensions = verbs.get(word, [""])
            item = before or (
                after if tokens[at + 1 : at + 2] and (relation == "spent_time" or tokens[at + 1].word == "of") else None
            )
            if word == "worked" and "out" in words(between):
                relation = "exercised"
            if not took_me and word in self._kinds["doing"]:
                nouns = [
                    *(after or "").lower().split()[::-1],
                    *(before or "").lower().split(),
                    *words(self._clause(at, at)),
                ]
                relation = next((activities[noun][0] for noun in nouns if noun in activities), "")
                relation = "walked" if amount.unit("steps") else "exercised" if amount.unit("reps") else relation
                dimensions = [*verbs.get(relation, [""])[1:], "reps"]
                item = item if relation in ("exercised", "drank", "practiced") else None
            elif between and between[-1].word in ("in", "up", "off"):
                return None
            if not relation or not (unit := amount.unit(*dimensions)):
                return None
            if unit.dimension == "steps" and (word not in verbs and amount.number < 100):
                return None  # "took three steps to fix it"
            event = Event(subject, relation, amount.number, unit, item, said=tokens[start:at])
            if relation == "spent_time":
                item = self._pastime(at + 1) or (self._noun(tokens[:verb], start)[0] if took_me else None)
                if not item:
                    return None
                event = replace(event, item=item)
            elif relation in ("worked", "practiced", "studied") and words(tokens[at + 1 : at + 2]) == ["on"]:
                event = replace(event, item=self._noun(tokens, at + 2)[0])
            clause = self._clause(at, at + 1)
            lasted = [a for t in clause if (a := self.amount(t)) and a.unit("minutes") and not a.is_range]
            if unit.dimension == "km" and lasted:
                event = replace(event, minutes=lasted[0].number * lasted[0].units[0].size)
            return replace(event, said=[*event.said, *self._clause(at, at)])
        return None

    def _pastime(self, at: int) -> str | None:
        """What time went on: "on the report", "debugging the build", "to fix the sink"."""
        said = [token for token in self._clause(at - 1, at) if token.kind != "time"]
        if said and said[0].word in ("on", "at", "in", "with"):
            return self._noun(said, 1)[0]
        said = said[words(said[:1]) == ["to"] :]
        if not said or not (said[0].word.endswith("ing") or self._tokens[at].word == "to"):
            return None
        return (
            self._prose.spelled(said)
            if len(said) <= _MAX_ITEM_WORDS + 2 and set(_PRONOUNS).isdisjoint(words(said))
            else None
        )

    # What all of them share.

    def _past(self, verb: int) -> str:
        """The verb at a place, in the past if the words before it say that it was done: "had to pay"."""
        word, forms = self._tokens[verb].word, table(self._prose.vocabulary, "past_of")
        return forms[word][0] if word in forms and self._is_accomplished(verb) else word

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
        is_verb = opens[0].word in self._kinds["paying"] | self._kinds["buying"] or opens[0].word in table(
            self._prose.vocabulary, "measuring"
        )
        if is_verb or (before[-1].kind == "mark" and len(opens) <= 3 and not any(map(is_capital, opens[1:]))):
            return self._speaker
        first = next(
            (
                at
                for at in range(1, end)
                if before[at].word.endswith("ed") or "past" in self._prose.vocabulary.forms.get(before[at].word, {})
            ),
            None,
        )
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
                is_verb = following[0].word.endswith("ed") or "past" in self._prose.vocabulary.forms.get(
                    following[0].word, {}
                )
                joins = (
                    not is_verb
                    and following[0].word not in kinds["manner"]
                    and AMOUNT not in words(tokens[end : end + 5])
                )
            if not (joins or is_content(token)):
                break
            end += 1
        if end == at or end - at > _MAX_ITEM_WORDS or self._prose.has("vague", tokens[end - 1].word):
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

    def _dated(self, index: int, at: int, event: Event) -> Event | None:
        """With its date. None if it is a habit, a total, a question or yet to come."""
        prose, tokens = self._prose, self._tokens
        said = sorted({*event.said, tokens[at]}, key=lambda token: token.start)
        own = [token for token in tokens if said[0].start <= token.start <= said[-1].start]
        around = sorted({*own, *self._clause(at)}, key=lambda token: token.start)
        is_asked = "?" in tokens[-1].word and around[-1] == tokens[-2] and not prose.opening("logging", tokens)
        is_total = prose.finds("so_far", around) and not any(token.word.endswith("today") for token in around)
        is_total = is_total and ("have" in words(around) or "far" in words(around))
        if (
            is_asked
            or is_total
            or prose.finds("no_event", around)
            or not prose.is_meant(index, tokens.index(around[-1]) + 1)
        ):
            return None
        earlier = [token for token in tokens if token.start < around[0].start]
        if (
            prose.finds("no_event", earlier[-6:])
            and AMOUNT not in words(earlier)
            and {"i", "we"}.isdisjoint(words(earlier))
        ):
            return None
        times = [token for token in (*self._clause(at), *said, *earlier[::-1]) if token.kind == "time"]
        timings = [prose.timing(token, -1) for token in times]
        timings = [timing for timing in timings if not timing or timing.kind != "for"]
        if timings and (not timings[0] or timings[0].kind in ("past", "since", "until")):
            return None
        period = timings[0].start if timings and timings[0] else event.period
        if period and timings and timings[0] and timings[0].end:
            period = Period(period.start, timings[0].end.end)
        if period and period.start > micros(prose.message.observed_at):
            return None
        vague = prose.vocabulary.pattern("some_time").search(" ".join(words([*said, *around, *earlier])))
        return replace(event, said=said, period=period, when=vague[0] if vague and not period else None)
