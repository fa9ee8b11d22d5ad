"""The shapes in which English relates two things, whatever the relation: "the R of X is Y", "X was Ved by Y", "X Vs Y".

A clause is read only if all its words up to the value's end are accounted for.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from graphmem.text.english.prose import is_capital
from graphmem.text.english.roles import BE, PREPOSITIONS, Relating, Roles, Tokens
from graphmem.text.english.tokens import words

_CIRCUMSTANCES = ("in", "at", "by", "on", "for", "with", "from", "to", "during", "near", "as", "under")


class Frames(Roles):
    def read(self, tokens: Tokens, dates: Tokens) -> list[Relating]:
        """`dates` are the clause's phrases of time, which are not among its tokens."""
        self.topic = None
        for at in range(1, len(tokens)):
            is_other = tokens[at].word in ("took", "stood", "quit") and tokens[at].text.islower()
            if (self.is_verb(tokens[at]) or is_other) and (found := self._clause(tokens[:at], tokens[at:], dates)):
                return [replace(each, relation=self._same(each.relation)) for each in found]
        return []

    def _clause(self, subject: Tokens, rest: Tokens, dates: Tokens) -> list[Relating]:
        said = words(rest)
        for kind in ("taking_office", "leaving_office"):
            if (length := self._prose.opening(kind, rest)) and (office := self._inverse(subject, rest[length:])):
                is_new = said[0] not in ("serves", "remains")
                return [replace(office, is_changed=is_new, is_ended=kind == "leaving_office")]
        length = 2 if said[:2] in (["has", "been"], ["have", "been"]) else int(said[0] in (*BE, "became", "remains"))
        if not length:
            return self._does(subject, rest, dates)
        is_denied = said[length : length + 1] in (["not"], ["no"])
        found = self._is(
            subject, rest[length + is_denied :], said[0] in ("was", "were"), said[0] in ("are", "were"), dates
        )
        return [replace(each, is_ended=is_denied, is_changed=each.is_changed or said[0] == "became") for each in found]

    # "To be".

    def _is(self, subject: Tokens, rest: Tokens, is_past: bool, is_plural: bool, dates: Tokens) -> list[Relating]:
        if not rest:
            return []
        described = self._described(subject)
        found = described and self._valued(described, rest, is_plural)
        found = found or self._inverse(subject, rest, is_plural)
        if found:
            is_lasting = found.relation in self._made or self._same(found.relation).startswith(
                ("born", "died", "date", "educated")
            )
            return [replace(found, is_over=found.is_over or (is_past and not is_lasting))]
        if described and not (described.is_role and is_capital(subject[-1]) and all(map(is_capital, subject[1:2]))):
            return []
        return self._classed(subject, rest, is_past) or self._done_to(subject, rest, is_past, dates)

    def _classed(self, subject: Tokens, rest: Tokens, is_past: bool) -> list[Relating]:
        """ "X is a town in Y", and "X is a novel written by Y"."""
        said = words(rest)
        if said[0] not in ("a", "an") or not (
            name := self._subject(subject, is_title=False) or self._names.name(subject, True)
        ):
            return []
        self.topic = name
        for at in range(2, min(len(rest) - 1, 9)):
            if any(word in self._function for word in said[1:at]) or self._has("judging", said[at - 1]):
                break
            if said[at] == "in" and self._has("locality", said[at - 1]) and not is_past:
                return (
                    [Relating(name, "located_in", tuple(found))] if (found := self._names.names(rest[at + 1 :])) else []
                )
            if (
                said[at] == "by"
                and said[at - 1] in ("novel", "book", "poem", "play")
                and (found := self._names.names(rest[at + 1 :], True))
            ):
                return [Relating(name, "author", tuple(found), is_single=True)]
            if said[at + 1] in PREPOSITIONS and (
                said[at] in self._passive or said[at] in ("based", "headquartered", "located", "born")
            ):
                return self._phrases(name, said[at], rest[at + 1 :], is_past=False)
        return []

    def _done_to(self, subject: Tokens, rest: Tokens, is_past: bool, dates: Tokens) -> list[Relating]:
        """ "X was founded by Y", "X is famous for Y" and "X is in the country of Y"."""
        verb, kinds = rest[0].word, self._kinds
        if verb == "in" and (self._sorted(rest[1:])[0] or (self._names.is_place(subject) and not is_past)):
            verb, rest = "located", [rest[0], *rest]
        is_relating = verb.endswith("ed") or verb in kinds["relating"] or verb in self._passive
        if (
            not is_relating
            or not rest[0].text.islower()
            or (verb in kinds["passing_state"] and words(rest[:2]) != ["headed", "by"])
        ):
            return []
        name = self._subject(subject, is_title=verb in self._works or bool(self._sorted(rest[2:])[0]))
        is_typed = self._sorted(rest[2:])[0] or verb in ("invented", "discovered")
        if not name and is_typed and subject[0].word not in ("the", "a", "an"):
            name = self._names.term(subject)
        if not name:
            return []
        found = self._phrases(name, verb, rest[1:], is_past)
        return self._with_date(name, verb, found, dates, len(rest) == 1) if is_past else found

    # Other verbs.

    def _does(self, subject: Tokens, rest: Tokens, dates: Tokens) -> list[Relating]:
        names, said = self._names, words(rest)
        if said[:2] in (["has", "its"], ["has", "a"], ["has", "an"]) and (name := self._subject(subject)):
            at = next((at for at, word in enumerate(said) if word in ("of", "in")), 0)
            role = self._role(name, rest[2:at]) if at > 2 else None
            valued = role and self._valued(role, rest[at + (said[at] == "of") :], False)
            self.topic = name
            return [valued] if valued and (valued.is_figure or valued.relation == "headquarters") else []
        if said[0] == "has" and len(rest) > 2 and said[1].endswith("ed"):
            rest, said = rest[1:], said[1:]
        verb = said[0]
        if verb in self._kinds["appointing"]:  # "X named Y as its CEO"
            at = said.index("as") if "as" in said else said.index("its") if "its" in said else 0
            title = [token for token in rest[at:] if token.word not in ("as", "its", "the", "their")]
            name, values = self._subject(subject), names.names(rest[1:at]) if at > 1 else []
            role = (
                self._role(name, title) if name and values and title and self._has("office", title[-1].word) else None
            )
            return [replace(role, values=tuple(values), is_changed=True)] if role else []
        if (
            verb in self._active
            and len(rest) > 1
            and said[1] not in PREPOSITIONS - {"in"} | ({"in"} if rest[1].text.islower() else set())
        ):
            is_pronoun = len(subject) == 1 and subject[0].word in self._function
            agents = (
                [self._subject(subject) or ""]
                if is_pronoun
                else names.names(subject, are_several=not verb.endswith("s"))
            )
            end = self._value_end(
                rest,
                1,
                is_title=self._active[verb] in self._made
                and verb not in ("founded", "acquired", "established", "built"),
            )
            things = names.names(rest[1:end], is_title=True)
            is_speech = rest[1].kind == "quote" and verb in ("wrote", "recorded") and not rest[1].text.istitle()
            if (
                is_speech
                or not (agents and agents[0])
                or (
                    verb in ("wrote", "recorded", "painted", "built", "discovered", "rules")
                    and names.is_place(rest[1:end])
                )
            ):
                return []
            self.topic = agents[0] if len(agents) == 1 else None
            # "Y founded X" does not say that nobody else did.
            is_single = verb.endswith("s") or verb == "acquired"
            return [Relating(thing, self._active[verb], tuple(agents), is_single, is_role=True) for thing in things]
        is_present = verb.endswith("s") and verb not in self._kinds["mental"] and verb not in self._function
        if not (is_present or verb in self._kinds["lasting_past"]) or "_".join(said[:2]) in self._kinds["mental"]:
            return []
        if not (name := self._subject(subject)) or (
            name.split()[-1].islower() and len(subject) > 1 and not self._has("system", subject[-1].word)
        ):
            return []
        is_bare = len(subject) == 1 and self._names.is_first(subject[0])
        if (
            is_present
            and is_bare
            and said[1:2]
            and said[1] in PREPOSITIONS
            and verb not in self._kinds["relating_verb"]
        ):
            return []  # "Warm wishes from Ann" has a noun where the verb would be
        found = self._phrases(name, verb, rest[1:], is_past=not is_present)
        return self._with_date(name, verb, found, dates, len(rest) == 1) if verb == "died" else found

    def _with_date(self, name: str, verb: str, found: list[Relating], dates: Tokens, is_alone: bool) -> list[Relating]:
        """With the date of what happens once: "was born in 1961"."""
        dated = [token for token in dates if token.word.startswith(("in ", "on ")) and token.word[-4:].isdigit()]
        if len(dated) != 1 or not (found or is_alone) or verb not in self._kinds["happening_once"]:
            return found
        self.topic = name
        return [*found, Relating(name, f"date_{verb}", (dated[0].text[3:],), is_single=True, is_figure=True)]

    def _phrases(self, name: str, verb: str, rest: Tokens, is_past: bool) -> list[Relating]:
        """What a verb relates a name to: its object, or each of "by Y" and "in Z"."""
        found, at = list[Relating](), 0
        while at < len(rest):
            preposition = rest[at].word if rest[at].word in PREPOSITIONS and rest[at].text.islower() else ""
            start = at + bool(preposition)
            sort, value = self._sorted(rest[start:])
            start = len(rest) - len(value)
            is_title = (preposition == "for" and not verb.endswith(("s", "ed"))) or verb in (
                "starred",
                "renowned",
                "noted",
            )
            end = self._value_end(rest, start, is_title)
            is_several = preposition in ("by", "with", "on", "") and not sort
            values = self._names.names(rest[start:end], is_several, is_title) if end > start else []
            if not values and sort and (term := self._names.term(rest[start:end])):
                values = [term]
            if not values or (
                found and (preposition not in ("in", "by", "at") or verb not in self._kinds["happening_once"])
            ):
                break
            relation = (
                self._passive[verb]
                if preposition == "by" and verb in self._passive
                else self._named(verb, preposition, sort)
            )
            is_once = relation in self._made or verb in self._kinds["happening_once"]
            is_single = (
                (is_once and preposition in ("by", "in"))
                or self._same(relation) in self._kinds["single"]
                or (verb in self._passive and preposition == "by")
            )
            is_single = is_single or bool(sort and (not is_past or verb not in self._kinds["lasting_past"]))
            is_over = is_past and is_single and not is_once and verb in self._kinds["lasting_state"]
            found.append(Relating(name, relation, tuple(values), is_single, is_over=is_over))
            at = end
        self.topic = name if found else None
        return found

    def _value_end(self, tokens: Tokens, start: int, is_title: bool) -> int:
        """Where a value gives way to such as "in Seattle". In a title, only a known place or plain words end it."""
        for at in range(start + 1, len(tokens)):
            if tokens[at].word in _CIRCUMSTANCES and tokens[at].text.islower():
                is_named = any(map(is_capital, tokens[at + 1 : at + 3])) and not self._names.is_place(tokens[at + 1 :])
                is_inner = tokens[at].word in ("for", "on") and self._has("institution", tokens[at - 1].word)
                if not (is_named and (is_inner or (is_title and tokens[at].word not in ("with", "for", "at")))):
                    return at
        return len(tokens)


def clauses(tokens: Tokens, frames: Frames) -> Iterator[tuple[Tokens, Tokens]]:
    """The clauses that "and" or a comma joins, each with the words of the subject that it lacks."""
    start, subject = 0, tokens[:0]
    verbs = [at for at, token in enumerate(tokens) if frames.is_verb(token)]
    for earlier, verb in pairwise(verbs):
        links = [
            at
            for at in range(max(earlier, start) + 1, verb)
            if tokens[at].word in ("and", "but", "while", "whereas", ";") and not tokens[at].text.istitle()
        ]
        if links:
            own = next((at for at in verbs if at >= start), start)
            yield (subject if own == start else tokens[:0]), tokens[start : links[-1]]
            subject, start = tokens[start:own] or subject, links[-1] + 1
    yield (subject if start in verbs else tokens[:0]), tokens[start:]
