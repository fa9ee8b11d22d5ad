"""The noun phrases that name a relation and its owner: "the capital of X", "X's capital", "the firm that made X"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphmem.text.english.proper import Names
from graphmem.text.english.prose import Prose, is_capital
from graphmem.text.english.tokens import Token, words
from graphmem.values.lexical import singular

BE = ("is", "are", "was", "were")


_MAX_ROLE_WORDS = 5


PREPOSITIONS = frozenset("in at on by for with to from of after into under through as near".split())


Tokens = Sequence[Token]


@dataclass(frozen=True, slots=True)
class Relating:
    subject: str
    relation: str
    values: tuple[str, ...] = ()
    is_single: bool = False  # these are all of its values
    is_role: bool = False  # it may have one value elsewhere, as "a director of" may
    is_over: bool = False
    is_ended: bool = False  # it is denied, or said to have stopped
    is_changed: bool = False
    is_figure: bool = False


class Roles:
    def __init__(self, prose: Prose, names: Names) -> None:
        self._prose, self._names, self._kinds, self._has = prose, names, prose.kinds, prose.has
        self._function = prose.vocabulary.function
        making, running = (prose.vocabulary.table(kind) for kind in ("making", "running"))
        self._active = {verb: noun for verb, (_, noun) in (making | running).items()}
        self._passive = {forms[0]: forms[1] for forms in (*making.values(), *running.values())}
        self._made = {noun for _, noun in making.values()}
        makes = {participle for participle, _ in making.values()}
        self._works = makes - {"founded", "established", "acquired", "built"}
        self.meant: dict[str, str] = {}  # what "it", "he" and "she" stand for
        self.topic: str | None = None  # the name that the last clause began with

    def is_verb(self, token: Token) -> bool:
        """Whether a word could be a clause's own verb."""
        word = token.word
        if token.kind != "word" or not token.text.islower() or word == "'s":
            return False
        if word in (*BE, "has", "became") or word in self._active or word in self._kinds["lasting_past"]:
            return True
        return word.endswith(("s", "ed")) and word not in self._function and word not in self._kinds["name_particle"]

    def _same(self, relation: str) -> str:
        relation = relation.replace("-", "_")
        return self._prose.vocabulary.table("same_relation").get(relation, [relation])[0]

    def _subject(self, tokens: Tokens, is_title: bool = False) -> str | None:
        if len(tokens) == 1 and tokens[0].word in ("it", "he", "she", "its", "his", "her"):
            return self.meant.get(tokens[0].word)
        return self._names.name(tokens, is_title)

    def _valued(self, described: Relating, rest: Tokens, is_plural: bool) -> Relating | None:
        """With the value of "the R of X"."""
        said, names = words(rest), self._names
        if described.relation in ("headquarters", "hq", "head_office", "seat", "capital"):
            start = int(said[0] in ("located", "situated", "based"))
            rest = rest[start + 1 :] if said[start : start + 1] in (["in"], ["at"]) else rest
        rest = self._sorted(rest)[1]
        head = described.relation.split("_of_")[0].split("_")[-1]
        if is_plural and head != "headquarters":
            described = replace(
                described, relation=described.relation.replace(head, "child" if head == "children" else singular(head))
            )
        if not rest:
            return None
        if values := names.names(self._before_place(rest), is_plural, is_title=True):
            is_judged = len(rest) == 1 and (rest[0].text.isupper() and self._has("quality", rest[0].word))
            return None if is_judged else replace(described, values=tuple(values))
        if figure := names.figure(rest):
            return replace(described, values=(figure,), is_figure=True)
        is_casual = not any(map(is_capital, rest)) and described.subject.islower() and self._has("office", head)
        is_sort = any(self._has("sort", word) for word in (described.relation.split("_")[-1], head))
        term = (
            names.term(rest)
            if ((is_sort or is_casual) and not rest[0].word.endswith("ing"))
            or described.relation in ("sport", "industry", "field")
            else None
        )
        return replace(described, values=(term,)) if term else None

    def _before_place(self, tokens: Tokens) -> Tokens:
        """Without the "in France" of "Paris in France"."""
        at = max((at for at, word in enumerate(words(tokens)) if word in ("in", "from")), default=0)
        return tokens[:at] if at and tokens[at].text.islower() and self._names.is_place(tokens[at + 1 :]) else tokens

    def _inverse(self, subject: Tokens, rest: Tokens, is_plural: bool = False) -> Relating | None:
        """ "Y is the R of X", "Y is X's R" and "Y is an R of X"."""
        said = words(rest)
        is_one_of = said[:3] == ["one", "of", "the"]
        described = self._described(rest[2:] if is_one_of else rest, may_be_bare=True)
        if not described or self._has("abstract", described.subject.lower()):
            return None
        is_pronoun = len(subject) == 1 and subject[0].word in self._function
        values = [self._subject(subject)] if is_pronoun else self._names.names(subject, is_plural)
        if (
            not values
            or not values[0]
            or (described.subject.islower() and not self._names.name(rest[-3:]) and not self._names.name(rest[-1:]))
        ):
            return None
        self.topic, relation = values[0] if len(values) == 1 else None, described.relation
        head = relation.split("_of_")[0].split("_")[-1]
        if is_plural or is_one_of:
            relation, head = relation.replace(head, singular(head)), singular(head)
        found = replace(described, relation=relation, values=tuple(filter(None, values)))
        if (
            said[0] in ("a", "an")
            or is_one_of
            or (said[0] != "the" and "'s" not in said and not self._has("office", head))
        ):
            if self._has("office", head) or self._has("relative", head) or head in self._made:
                return replace(found, is_single=False)
            preposition = next((word for word in said[1:] if word in ("of", "in", "at", "for")), "")
            if preposition != "of" or len(values) > 1 or (is_one_of and head not in ("member", "part")):
                return None
            relation = f"{head}_of"
            is_single = self._same(relation) in self._kinds["single"]
            return Relating(values[0], relation, (described.subject,), is_single, is_over=described.is_over)
        return found

    def _described(self, tokens: Tokens, may_be_bare: bool = False) -> Relating | None:
        """Whose, and what: "the capital of X", "X's capital", "the firm that made X"."""
        if not (said := words(tokens)):
            return None
        if said[:4] == ["the", "name", "of", "the"] and (inner := self._described(tokens[3:])):
            return inner
        if said[0] in ("its", "his", "her") and (owner := self._subject(tokens[:1])):
            return self._role(owner, tokens[1:])
        start = int(said[0] == "the" or (may_be_bare and said[0] in ("a", "an")))
        if start or may_be_bare or self._has("office", said[0]):
            if found := self._relative(tokens[start:]) or self._of(tokens[start:]):
                return found
        for at in reversed(range(1, len(tokens) - 1)):
            if said[at] in ("'s", "'", "’") and (
                owner := self._names.name(tokens[:at], is_title=not may_be_bare and at > 3)
            ):
                return self._role(owner, tokens[at + 1 :])
        return None

    def _of(self, tokens: Tokens) -> Relating | None:
        said = words(tokens)
        for at in range(1, min(len(tokens) - 1, _MAX_ROLE_WORDS + 2)):
            if said[at] not in ("of", "in", "for", "at") or not tokens[at].text.islower():
                continue
            role, owner = tokens[:at], tokens[at + 1 :]
            if not self._role("", role) or (said[at + 1] in self._kinds["body"] and said[at + 2 : at + 3] == ["of"]):
                continue  # "the Secretary of State of Texas"
            if (
                len(owner) > 2
                and said[at + 1] == "the"
                and said[-1] in self._kinds["body"]
                and owner[-1].text.islower()
            ):
                role, owner = [*role, tokens[at], owner[-1]], owner[:-1]  # "the head of the Irish government"
            is_known = self._has("office", role[-1].word) or (said[at] == "of" and role[-1].word in self._made)
            name = self._names.name(owner, is_title=True)
            if not name and is_known and self._prose.text.islower():
                name = self._names.term(owner)
            elif (
                not name and is_known and said[at + 1] != "the" and said[at] == "of" and not any(map(is_capital, owner))
            ):
                name = (
                    self._names.term(owner)
                    if not any(self._has(kind, said[-1]) for kind in ("ordinary", "abstract"))
                    else None
                )
            is_measure = (
                said[at] == "of"
                or is_known
                or self._has("office", role[0].word)
                or any(self._has(k, role[-1].word) for k in ("sort", "attribute", "occupation"))
            )
            if name and is_measure:
                return self._role(name, role)
        return None

    def _role(self, owner: str, tokens: Tokens) -> Relating | None:
        """The relation that a noun phrase names. None if it judges, or is no plain noun."""
        if not (said := words(tokens)):
            return None
        is_new, is_over = said[0] == "new", said[0] in ("former", "previous", "ex")
        start = int(is_new or is_over or said[0] in ("current", "present", "incumbent"))
        tokens, said = tokens[start:], said[start:]
        if not 0 < len(said) <= _MAX_ROLE_WORDS or any(
            token.kind != "word" or not token.word[0].isalpha() for token in tokens
        ):
            return None
        heads = [word for word, following in zip(said, [*said[1:], "of"], strict=True) if following == "of"]
        if any((word in self._function and word != "of") or word in ("a", "an", "the") for word in said) or "of" in (
            said[0],
            said[-1],
        ):
            return None
        if (
            any(is_capital(token) for token in tokens)
            and not self._has("office", heads[0])
            and not (len(said) == 1 and tokens[0].text.isupper())
        ):
            if is_capital(tokens[said.index(heads[0])]) or not tokens[0].text.isupper():
                return None
        if any(
            self._has("judging", word) and word not in ("place", "first", "time", "cause") for word in said[:-1]
        ) or (self._has("quality", said[0]) and not self._has("sort", said[-1]) and not self._has("office", said[-1])):
            return None
        if (
            any(self._has(kind, said[-1]) for kind in ("judging", "unsaid", "idiom"))
            and not self._has("office", said[-1])
            and said[-1] not in ("company", "name", "friend")
        ):
            return None
        if any(word.endswith("est") and word not in self._kinds["factual_est"] for word in said) or "most" in said:
            return None
        is_kin = self._has("relative", said[-1]) and "of" not in said
        relation = "_".join(self._prose.vocabulary.same.get(word, word) for word in said)
        return Relating(owner, relation, is_single=not is_kin, is_role=not is_kin, is_over=is_over, is_changed=is_new)

    def _relative(self, tokens: Tokens) -> Relating | None:
        """ "The firm that made X", "the city where X died" and "the music that X plays"."""
        said = words(tokens)
        at = next((at for at, word in enumerate(said[:6]) if word in ("that", "which", "who", "where")), 0)
        if not at or at > len(said) - 3 or not tokens[at].text.islower():
            return None
        is_where = said[at] == "where" or said[at - 1] in ("in", "at")
        noun = said[: at - (said[at - 1] in ("in", "at"))]
        if (
            not noun
            or any(self._has("judging", word) and word not in ("place", "kind", "sort") for word in noun)
            or not all(map(str.isalpha, noun))
        ):
            return None
        if said[at + 1] in self._active and (owner := self._names.name(tokens[at + 2 :], is_title=True)):
            return Relating(owner, self._active[said[at + 1]], is_single=True)
        end = len(said) - (said[-1] in PREPOSITIONS)
        verb, is_passive = said[end - 1], said[end - 2] in BE
        is_verb = self.is_verb(tokens[end - 1]) or verb in self._kinds["relating"] or verb in self._passive
        owner = (
            self._subject(tokens[at + 1 : end - 1 - is_passive], is_title=True)
            if end - 1 - is_passive > at + 1
            else None
        )
        if not owner or not is_verb or verb in self._kinds["mental"] or verb in self._kinds["passing_state"]:
            return None
        if said[-1] == "by" and verb in self._passive:
            return Relating(owner, self._passive[verb], is_single=True)
        if end < len(said) or is_where:
            is_place = self._has("sort", noun[-1]) or noun[-1] == "place"
            preposition = said[-1] if end < len(said) else "in" if is_place else "at"
            relation = self._named(verb, preposition, noun[-1] if self._has("sort", noun[-1]) else None)
        else:
            relation = "_".join(noun if verb in self._kinds["light_relating"] else [verb, *noun])
        return Relating(owner, relation, is_single=True)

    def _sorted(self, tokens: Tokens) -> tuple[str | None, Tokens]:
        """The noun and the value of "the city of Y"."""
        said = words(tokens[:4])
        for at in (2, 3):
            is_sort = said[:1] == ["the"] and said[at : at + 1] == ["of"] and said[at - 1] in self._kinds["sort"]
            if is_sort and tokens[at - 1].text.islower() and len(tokens) > at + 1:
                return said[at - 1], tokens[at + 1 :]
        return None, tokens

    def _named(self, verb: str, preposition: str, sort: str | None) -> str:
        if sort and verb in self._kinds["light_relating"]:
            return sort
        relation = self._same("_".join(filter(None, (verb, preposition))))
        return f"{relation}_{sort}" if sort and sort not in self._kinds["settlement"] else relation
