"""What was spent or received."""

from dataclasses import replace

from graphmem.text.english.amounts import Amount
from graphmem.text.english.events.around import PRONOUNS, RECEIVED, SPENT, Around, Event, amount_of, category
from graphmem.text.english.prose import AMOUNT, Sentence
from graphmem.text.english.tokens import words
from graphmem.values.lexical import singular

_MAX_WORDS_TO_VERB = 20


class Money(Around):
    def read(self, at: int, amount: Amount, earlier: Event | None, heading: Sentence | None) -> Event | None:
        """`earlier` is what the last sentence bought, and `heading` that of a list of expenses."""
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
            found = found or self._priced(at, lead) or self._cost(at, lead, earlier) or self._listed(at, lead, heading)
        return found and replace(found, number=amount.number * unit.size, unit=unit)

    def _paid(self, at: int, lead: int) -> Event | None:
        """The sum is the verb's object: "spent $5 on tea", "paid Bob $5", "was charged $5", "the $5 I spent"."""
        tokens, kinds = self._tokens, self._kinds
        following = at + 1 + (words(tokens[at + 1 : at + 2]) == ["that"])
        if words(tokens[following : following + 1]) in (["i"], ["we"]):
            verb = next((i for i in range(following + 1, len(tokens)) if tokens[i].word not in kinds["manner"]), 0)
            if tokens[verb].word in kinds["paying"] and words(tokens[lead : lead + 1]) in (["the"], ["that"]):
                return self._completed(Event(self._speaker, SPENT, said=tokens[lead:at]), verb + 1)
        moving = self._prose.vocabulary.table("moving_money")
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
                is_income = self._is_a("income", noun) or noun.endswith("ing")
                return self._completed(replace(event, item=noun, party=None), at + 1) if is_income else None
            if party and word == "paid" and (category(self._prose.vocabulary, party) or self._is_a("charge", party)):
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
            found = self.purchase(lead) if is_alone else None
            return found and self._completed(found, at + 1)
        start = at + 1 + (words(tokens[at + 1 : at + 2]) == ["worth"])
        item, end = self._noun(tokens, start + (words(tokens[start : start + 1]) == ["of"]))
        if not item or self._is_a("not_bought", item):
            return None
        is_consumed = category(self._prose.vocabulary, item) in ("food", "transport")
        if word == "my" and is_consumed and any(token.kind == "time" for token in tokens[end : end + 1]):
            return self._completed(Event(self._speaker, SPENT, item=item, said=tokens[lead:at]), end)
        verb = lead - (word in self._kinds["verb_particle"] or word == "on")
        if verb < 0 or self._past(verb) not in self._kinds["buying"] or not (subject := self._subject(verb)):
            return None
        if self._past(verb) in ("had", "took", "got", "gotten") and not (is_consumed or self._is_a("charge", item)):
            return None  # it may have been a gift
        return self._completed(Event(subject, SPENT, item=item, said=tokens[self._clause_start(verb) : at]), end)

    def _is_a_measure(self, at: int) -> bool:
        """As in "2 kg of apples"."""
        amount = (
            amount_of(self._prose, self._tokens[at]) if words(self._tokens[at : at + 2]) == [AMOUNT, "of"] else None
        )
        return amount is not None and not amount.unit("money")

    def purchase(self, end: int) -> Event | None:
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
            if words(tokens[stop : stop + 1]) in (["a"], ["an"], ["some"]):  # "bought my son a kite"
                item, stop = self._noun(tokens[:end], stop)
            first = self._clause_start(verb)
            if not item and start == verb + 1:  # "the boots that I got for $90"
                item, first = self._antecedent(first)
                stop = start
            if item and word != "paid" and self._is_a("not_bought", item):
                return None
            if (
                not item
                and word in ("had", "took", "got", "gotten", "caught")
                and not {"it", "them", "one"} & set(words(tokens[verb : start + 1]))
            ):
                return None
            event = Event(subject, RECEIVED if word in kinds["selling"] else SPENT, item=item, said=tokens[first:stop])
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
        if tokens[end - 1].word in PRONOUNS or words(tokens[start:end]) in (
            [],
            ["the", "total"],
            ["the", "bill"],
            ["total"],
        ):
            bought = self.purchase(end - 1 if tokens[end - 1].word in PRONOUNS else start) or (
                earlier if start < 3 else None
            )
            if bought is None and is_mine:
                item = self._antecedent(end)[0] if tokens[end - 1].word in ("that", "which") else None
                bought = Event(self._speaker, SPENT, item=item or self._last_good(end), said=tokens[start:at])
            if bought or tokens[end - 1].word in PRONOUNS:
                return bought and self._completed(bought, at + 1)
        item, stop = self._noun(tokens[:end], start)
        if not item or "'s" in words(tokens[start:stop]) or tokens[start].word in ("his", "her", "their", "your"):
            return None
        event = self._completed(Event(self._speaker, SPENT, item=item, said=tokens[start:at]), stop, end)
        kind, is_dated = category(self._prose.vocabulary, item), any(t.kind == "time" for t in self._clause(at))
        is_own = tokens[start].word in ("my", "our") and not self._is_a("not_bought", item)
        is_definite = tokens[start].word in ("my", "our", "the") or word != "cost" or is_dated or singular(item) == item
        is_incurred = (kind in ("food", "transport") or self._is_a("charge", item)) and tokens[start].word not in (
            "a",
            "an",
        )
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

    def _listed(self, at: int, lead: int, above: Sentence | None) -> Event | None:
        """A line under a heading such as "Today's expenses:", or an order: "Log $12 for lunch"."""
        tokens, prose = self._tokens, self._prose
        colon = words(tokens).index(":") if ":" in words(tokens[:at]) else 0
        heading = tokens[:colon] if prose.finds("ledger", tokens[:colon]) else above
        order = prose.opening("logging", tokens)
        if not (heading or order) or prose.finds("no_ledger", tokens):
            return None
        floor = colon + 1 if heading and heading is not above else order
        start = next((i + 1 for i in range(lead, floor - 1, -1) if tokens[i].word in (",", ";", "and")), floor)
        named = [token for token in tokens[start : lead + 1] if token.kind == "word" and token.word != "for"]
        item, stop = self._noun(named, 0)
        event = self._completed(Event(self._speaker, SPENT, item=item, said=tokens[start : at + 1]), at + 1)
        event = replace(event, item=event.item or self._noun(tokens, at + 1)[0])
        if stop < len(named) or not event.item or self._is_a("not_bought", event.item):
            return None
        if tokens[0].word == "add" and not (prose.finds("ledger", tokens) or category(prose.vocabulary, event.item)):
            return None
        dated = next((prose.timing(token, -1) for token in heading or () if token.kind == "time"), None)
        return replace(event, period=dated.start if dated else None)

    def _is_a(self, kind: str, item: str) -> bool:
        return self._prose.has(kind, item.lower().split()[-1])
