"""How far, how long or how much something was done."""

from dataclasses import replace

from graphmem.text.english.amounts import Amount
from graphmem.text.english.events.around import (
    MAX_ITEM_WORDS,
    PRONOUNS,
    Around,
    Event,
    amount_of,
)
from graphmem.text.english.prose import AMOUNT
from graphmem.text.english.tokens import words


class Measures(Around):
    def read(self, at: int, amount: Amount) -> Event | None:
        tokens, vocabulary = self._tokens, self._prose.vocabulary
        verbs, activities = vocabulary.table("measuring"), vocabulary.table("activity")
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
            lasted = [a for t in clause if (a := amount_of(self._prose, t)) and a.unit("minutes") and not a.is_range]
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
            if len(said) <= MAX_ITEM_WORDS + 2 and set(PRONOUNS).isdisjoint(words(said))
            else None
        )
