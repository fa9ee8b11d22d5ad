"""Fits a phrasing to one reading of a clause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from graphmem.text.english import dates
from graphmem.text.english.clauses import Clause, Reading
from graphmem.text.english.phrases import Phrases, Who
from graphmem.text.english.shapes import CLOCK
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Part, Phrasing, Topic, Vocabulary

_MAX_SKIPPED_TOKENS = 7  # that "..." stands for
_CONTRAST = (["instead", "of"], ["rather", "than"], [",", "not"], ["in", "place", "of"], ["and", "not"], ["but", "not"])


@dataclass(frozen=True, slots=True)
class Match:
    topic: Topic
    who: Who | None = None
    values: tuple[str, ...] = ()
    old: str | None = None
    dated: bool = False  # the value is the clause's phrase of time
    limited: bool = False  # "on Fridays" or "at work" follows it, and no word of change widens that


class Matcher:
    def __init__(self, phrases: Phrases, vocabulary: Vocabulary, clause: Clause, reading: Reading) -> None:
        self._phrases, self._vocabulary, self._clause, self._reading = phrases, vocabulary, clause, reading
        self._tokens = reading.rest

    def match(self, phrasing: Phrasing) -> Match | None:
        for start in self._filled(phrasing.subject, self._reading.subject, Match(phrasing.topic)):
            for found, end in self._rest(phrasing.rest, 0, start):
                tail = [token.word for token in self._tokens[end:]]
                if found.who is None or not self._may_follow(tail, "END" in phrasing.needs):
                    continue
                if any(map(self._is_a_remark, found.values)):
                    continue
                if phrasing.subject.slot == "X" and found.topic is not phrasing.topic:  # "Bob is my manager"
                    is_name = self._phrases.value(self._reading.subject, ("name",), found.topic.never)
                    if not is_name or self._is_figurative(found.topic):
                        continue
                found = replace(found, values=(phrasing.value,)) if phrasing.value else found
                found = replace(found, limited=self._is_limited(end))
                # "I bought a bike, not a car" does not say that the car has gone.
                is_got = phrasing.effect == "starts" and found.topic.relation in ("owns", "holds")
                return found if found.old or found.limited or is_got else replace(found, old=self._contrast(end))
        return None

    def _is_limited(self, start: int) -> bool:
        tail = list(takewhile(lambda token: token.word not in ("because", "since", "so"), self._tokens[start:]))
        is_of_a_day = any(token.word in ("today", "tonight") for token in self._clause.times)
        return not self._clause.changed and (is_of_a_day or self._vocabulary.finds("limiting", tail))

    def _is_a_remark(self, value: str) -> bool:
        """In "It is amazing how quiet it is now", "it" is no thing."""
        words = value.lower().split()
        return words[1:2] in (["how"], ["that"], ["what"]) and self._vocabulary.has("quality", words[0])

    def _is_figurative(self, topic: Topic) -> bool:
        """ "Dance is my therapy" names no value, as "Vim is my editor" does."""
        words = topic.relation.split("_")
        return "text" in topic.object and "favorite" not in words and not self._vocabulary.has("attribute", words[-1])

    def _may_follow(self, tail: list[str], nothing: bool) -> bool:
        if not tail or not tail[0][0].isalnum() or tail[0] in self._vocabulary.words["link"]:
            return True
        if nothing:
            return tail[0] in self._vocabulary.words["circumstance"] or tail[0] in ("i", "we", "which")
        return tail[0] not in ("or", "of", "'s") and tail[0] not in self._vocabulary.words["auxiliary"]

    def _contrast(self, start: int) -> str | None:
        words = [token.word for token in self._tokens]
        for at in range(start, len(words)):
            for marker in _CONTRAST:
                if words[at : at + len(marker)] == marker:
                    first = at + len(marker)
                    return self._phrases.value(self._tokens[first : self._phrases.end(self._tokens, first)], ("any",))
        return None

    def _rest(self, parts: Sequence[Part], at: int, found: Match) -> Iterator[tuple[Match, int]]:
        if not parts:
            yield found, at
            return
        part, tokens = parts[0], self._tokens
        if part.slot is None:
            if at < len(tokens) and tokens[at].word in part.words:
                yield from self._rest(parts[1:], at + 1, found)
            if part.optional:
                yield from self._rest(parts[1:], at, found)
        elif part.slot == "...":
            if [token.word for token in tokens[at : at + 2]] in (["out", "at"], ["out", "for"], ["out", "with"]):
                return  # "work out" is another verb than "work"
            for end in range(at, min(at + _MAX_SKIPPED_TOKENS, len(tokens)) + 1):
                yield from self._rest(parts[1:], end, found)
                if end < len(tokens) and self._is_break(tokens[end]):
                    break
        elif part.slot == "X" and len(parts) == 1:
            yield from self._last_value(part, at, found)
        else:
            is_pronoun = at < len(tokens) and tokens[at].word in ("me", "it", "us", "him", "her")
            end = max(self._phrases.end(tokens, at), at + 1 if is_pronoun else at)
            shorter = parts[1:] and (not parts[1].slot or (part.slot, parts[1].slot) == ("WHO", "X"))
            for stop in range(end, at, -1) if shorter else [end]:
                for filled in self._filled(part, tokens[at:stop], found):
                    yield from self._rest(parts[1:], stop, filled)

    def _is_break(self, token: Token) -> bool:
        is_link = token.word in self._vocabulary.words["link"] or token.word in ("not", "who", "that")
        return token.kind == "mark" or is_link

    def _last_value(self, part: Part, at: int, found: Match) -> Iterator[tuple[Match, int]]:
        """A value that ends its phrasing may be a list, a date, or all the rest."""
        tokens, phrases = self._tokens, self._phrases
        kinds = part.words or found.topic.object
        if "predicate" in kinds:
            first = self._reading.before or tokens[0]
            words = [t for t in self._clause.sentence if t.start >= first.start]
            stop = next((i for i, t in enumerate(words) if t.kind == "mark" and t.word not in "()="), len(words))
            about = [kind for kind in kinds if kind != "predicate"]
            if stop > 1 and at < len(tokens) and (not about or phrases.mentions(words[1:stop], about)):
                yield replace(found, values=(phrases.spelled(words[:stop]),)), len(tokens)
            return
        doing = at < len(tokens) and "any" in kinds and tokens[at].word.endswith("ing")  # "working from home"
        if "text" in kinds or (doing and not any(token.word == "and" for token in tokens[at:])):
            yield from self._text(at, found, [kind for kind in kinds if kind != "text"])
            return
        # A listed value may hold small words, as "in progress" and "out of office" do.
        for stop in range(min(at + 4, len(tokens)), at, -1):
            listed = " ".join(token.word for token in tokens[at:stop])
            is_listed = any(listed in self._vocabulary.words.get(kind, ()) for kind in kinds)
            if "diet" in kinds and stop == at + 1 and any(token.word == "and" for token in tokens[stop:]):
                break  # it may begin a list
            if is_listed and phrases.end(tokens, at) <= stop and not phrases.is_barred([listed], kinds):
                if phrases.end(tokens, stop) == stop or tokens[stop].start > tokens[stop - 1].end + 1:
                    yield replace(found, values=(phrases.spelled(tokens[at:stop]),)), stop
                    return
        values, end = list[str](), at
        if found.topic.opposite and self._is_at_hand(tokens[at : phrases.end(tokens, at)]):
            return
        while value := phrases.value(tokens[at : (stop := phrases.end(tokens, at))], kinds, found.topic.never):
            values, end = [*values, value], stop
            at = stop + [token.word for token in tokens[stop : stop + 2]].count(",")
            at += at < len(tokens) and tokens[at].word == "and"
            if at == stop or not any(token.word == "and" for token in tokens[stop:]):
                break
        if values:
            yield replace(found, values=tuple(values)), end

    def _is_at_hand(self, said: list[Token]) -> bool:
        """ "I love the colours" is about what is being shown, and no lasting taste."""
        pointing = bool(said) and said[0].word in ("the", "my", "our", "his", "her", "their")
        is_pastime = pointing and said[0].word == "the" and self._vocabulary.has("pastime", said[-1].word)
        return pointing and said[1:2] != [] and said[1].text.islower() and not is_pastime

    def _text(self, at: int, found: Match, kinds: list[str]) -> Iterator[tuple[Match, int]]:
        tokens, phrases = self._tokens, self._phrases
        words = [token.word for token in tokens]
        contrasts = ("instead", "rather", "until")
        ends = (i for i in range(at, len(tokens)) if self._is_break(tokens[i]) or words[i] in contrasts)
        stop = next((i for i in ends if words[i] not in ("&", "and", "-", "/") or i == at), len(tokens))
        first = at + (words[at : at + 1] in (["at"], ["in"], ["called"], ["named"]))
        stop = max(stop, phrases.end(tokens, first))  # a name may hold a comma
        said, dated = tokens[at:stop], False
        if "any" in kinds and {"them", "it", "that", "this", "these", "him", "her", "you"} & set(words[at : stop + 1]):
            return  # it cannot be understood without what was being pointed at
        while said and said[-1].word in ("and", "-"):
            said = said[:-1]
        if not said and (times := [t for t in self._clause.times if t.text.split()[0] not in ("since", "for")]):
            said, dated = times[-1:], True
        starts = [" ".join(words[at:end]) for end in range(at + 1, at + 5)]
        if any(start in self._vocabulary.words.get(kind, ()) for kind in kinds for start in starts):
            # A listed value with its times, such as "free on Fridays".
            if any(phrases.is_figure(t) or self._vocabulary.has("shift", t.word) for t in said[1:]) and not dated:
                yield replace(found, values=(phrases.spelled(said),)), stop
            return
        is_in_place = len(said) > 1 and words[at] == "in" and said[1].text.istitle()
        if is_in_place or (len(said) > 1 and words[at] in ("at", "on", "called", "named")):
            said = said[1:]
        if not said or (said[0].word in self._vocabulary.function and said[0].word not in ("in", "under", "every")):
            return
        if said[0].word.endswith("ed") and said[0].text.islower() and "to" in words[at + 1 : at + 3]:
            return  # "pushed to Friday" tells of a change, and is no value
        forms = self._vocabulary.forms.get(said[0].word, {}) if len(said) > 1 else {}
        is_passive = "past" in forms and said[0].text.islower() and said[1].word not in self._vocabulary.function
        describes = phrases.is_quality(said) or "ing" in forms or is_passive
        if describes and not any(map(phrases.is_figure, said)) and "any" not in kinds:
            return
        if [token.word for token in said[-2:-1]] in (["a"], ["an"]) and phrases.is_quality(said):  # "a safe, warm home"
            return
        proper = any(token.text != token.text.lower() for token in said)
        fits = "any" in kinds or (proper and "capital" in kinds) or ("figure" in kinds and self._is_figure(said))
        if kinds and not fits:
            return
        if value := phrases.value(said, ("any",), ("idiom", *found.topic.never)):
            days = [time for time in self._clause.times if time.text.split()[0] not in ("since", "for", "as")]
            if not dated and len(days) == 1 and days[0].start > self._clause.tokens[0].start and CLOCK.fullmatch(value):
                value, dated = f"{days[0].text} {value}", True  # "tomorrow at 5pm"
            if dated and value.split()[0] in ("on", "in", "at", "until") and not dates.is_ahead(value):
                value = value.partition(" ")[2]
            value = value.rpartition(" to ")[2] if dated and self._reading.verb.lemma in ("change", "move") else value
            yield replace(found, values=(value,), dated=dated), stop

    def _is_figure(self, said: list[Token]) -> bool:
        return self._phrases.is_figure(said[0]) or any(map(str.isdigit, "".join(token.word for token in said[:4])))

    def _attribute(self, tokens: Sequence[Token], found: Match) -> tuple[Who, str] | None:
        """The owner and the noun of "my gym", of "a new boss", or of "his name" after that."""
        phrases, has = self._phrases, self._vocabulary.has
        if [token.word for token in tokens] in (["his", "name"], ["her", "name"]):
            return phrases.unnamed
        owned = phrases.owned(tokens)
        if not owned and found.who and phrases.is_someone(tokens[-1].word) and tokens[0].word in ("a", "an", "new"):
            owned = found.who, [token for token in tokens if token.word not in ("a", "an", "new", "different")]
        if not owned or not owned[0].person or not 0 < len(noun := [token.word for token in owned[1]]) <= 4:
            return None
        if has("unsaid", noun[-1]) or noun[-1].startswith("fav") or any(map(phrases.is_someone, noun[:-1])):
            return None
        is_other = any(has("former", word) or word in ("middle", ",", '"') for word in noun)
        return None if is_other else (owned[0], phrases.spelled(owned[1]))

    def _filled(self, part: Part, tokens: Sequence[Token], found: Match) -> Iterator[Match]:
        phrases = self._phrases
        if not tokens:
            return
        if part.slot == "_":
            if not part.words or phrases.value(tokens, part.words):
                yield found
        elif part.slot == "X":
            if value := phrases.value(tokens, part.words or found.topic.object, found.topic.never):
                owned = phrases.owned(tokens) if tokens is self._reading.subject else None
                yield replace(found, values=(value,), who=owned[0] if owned else found.who)
        elif part.slot == "WITH":
            if [t.word for t in tokens[-2:]] == ["and", "i"] and (other := phrases.who(tokens[:-2])) and other.person:
                yield replace(found, values=(other.name,), who=phrases.who(tokens))
        elif part.slot == "OLD":
            owned = phrases.owned(tokens)
            if value := phrases.value(owned[1] if owned else tokens, part.words or ("any",)):
                if not owned or found.who in (None, owned[0]):
                    alone = len(self._tokens) <= 3 and tokens is self._reading.subject  # "The rash has cleared up"
                    owner = owned[0] if owned else phrases.speaker if alone else None
                    yield replace(found, old=value, who=found.who or owner)
        elif part.slot == "MY":
            if attribute := self._attribute(tokens, found):
                yield replace(found, who=attribute[0], topic=phrases.relation_of(attribute[1]))
        elif (who := phrases.who(tokens)) and {"person": who.person, "thing": who.thing}.get(found.topic.subject, True):
            known = any(fact.relation == found.topic.relation for fact in phrases.facts(who.name))
            kinds = [kind for kind in part.words if kind[0] != "-"]
            fits = not kinds or known or phrases.mentions(tokens, kinds)
            if fits and not phrases.is_barred([tokens[-1].word], part.words):
                yield replace(found, who=who)
