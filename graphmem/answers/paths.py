"""Finds the paths from a named entity that use up a question's words, working outward from the name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, pairwise, product
from typing import NamedTuple

from graphmem.answers import words
from graphmem.answers.graph import Graph
from graphmem.answers.mentions import MARK
from graphmem.answers.parsing import Parsed
from graphmem.answers.relations import Fit, Relations, Role
from graphmem.values.lexical import singular

Fits = Callable[[str, int, str], bool | None]  # whether a noun fits an entity at the end of a relation, if that is told

MAX_HOPS = 5

_MAX_WORDS_PER_SIDE = 6  # of one hop
_MAX_TRIES = 20_000
_OF_A_HOP, _OF_A_BRIDGE = 0.25, -0.8
_BE, _DO = ("is", "are", "am", "was", "were", "be", "been"), ("do", "does", "did", "has", "have", "had")
_RELATIVES = ("where", "that", "which", "who", "whose", "whom")


class Step(NamedTuple):
    relation: str
    is_out: bool | None  # None for both ways
    tokens: frozenset[int] = frozenset()  # that it uses
    kinds: tuple[str, ...] = ()  # the nouns that its far end must fit
    cue: str = ""
    is_verb: bool = False
    described: tuple[str, ...] = ()  # words for the names or values of its properties


@dataclass(frozen=True)
class Path:
    steps: tuple[Step, ...] = ()
    score: float = 0
    nodes: frozenset[int] = field(default=frozenset(), compare=False)


class Search:
    def __init__(self, graph: Graph, relations: Relations, parsed: Parsed, anchor: int, fits: Fits) -> None:
        """`anchor` is the place among the tokens of the entity that it starts from."""
        self._graph, self._relations, self._parsed, self._anchor, self._fits = graph, relations, parsed, anchor, fits
        self._tokens = tokens = parsed.tokens
        content = [at for at, word in enumerate(tokens) if word not in words.listed("small") and word[0] != MARK]
        self._left = [at for at in reversed(content) if at < anchor]
        self._right = [at for at in content if at > anchor]
        self.unused: list[str] = [tokens[at] for at in content if not self._is_idle(at)]  # by the best try
        self._tries, self._by_meaning, self._bridges = 0, False, 0
        self._fitting = cache(self._fitting_uncached)

    def paths(self, start: int, end: int | None) -> list[Path]:
        """By the words themselves if that will do; else by their meaning too; else with hops that no word names."""
        for self._by_meaning, self._bridges in ((False, 0), (True, 0), (True, 1), (True, 2)):
            found = list(self._from(Path(nodes=frozenset({start})), 0, 0))
            if found := [path for path in found if (end is None or self._may_end(path, end)) and self._is_sound(path)]:
                return found
        return []

    def only_idle_words(self) -> bool:
        return all(map(self._is_idle, (*self._left, *self._right)))

    def _may_end(self, path: Path, end: int) -> bool:
        return self._parsed.ask == "whether" or len(path.nodes) >= Graph.MAX_SAMPLE or end in path.nodes

    def _is_sound(self, path: Path) -> bool:
        named = sum(bool(step.tokens) for step in path.steps)
        return named > len(path.steps) - named and not self._is_the_other_way(path)

    def _is_the_other_way(self, path: Path) -> bool:
        """Where Ann flew from is not where she flew to, and where she moved from is not where she lives."""
        said = {self._parsed.lead, *self._tokens} & {"from", "to"}
        own = {word for step in path.steps for word in step.relation.split("_")}
        own |= {"to" for step in path.steps if words.is_among(step.cue, "starting") or "into" in own}
        return bool(said and own & {"from", "to"} and said.isdisjoint(own))

    def _from(self, path: Path, left: int, right: int) -> Iterator[Path]:
        rest = [*self._left[left:], *self._right[right:]]
        needed = [self._tokens[at] for at in rest if not self._is_idle(at)]
        if path.steps and path.steps[-1].tokens:
            self.unused = min(self.unused, needed, key=len)
            if not needed:
                yield path
        if len(path.steps) == MAX_HOPS or not rest or (path.steps and path.steps[-1].described):
            return
        links, is_named = self._graph.links(path.nodes), False
        stops = (
            range(at, min(at + _MAX_WORDS_PER_SIDE, len(side)) + 1)
            for at, side in ((left, self._left), (right, self._right))
        )
        for to_left, to_right in product(*stops):
            used = (*self._left[left:to_left], *self._right[right:to_right])
            if (
                not used
                or self._skips_a_possessive(used, to_right)
                or self._cuts_a_choice(to_left, to_right)
                or (self._tries > _MAX_TRIES)
            ):
                continue
            for relation in {relation for relation, _ in links}:
                for step, score in self._steps(relation, used, path, links):
                    is_named, self._tries = True, self._tries + 1
                    nodes = self._graph.beyond(path.nodes, step.relation, step.is_out)
                    if not step.kinds or any(self._is_of_kinds(step, node) for node in nodes):
                        yield from self._from(Path((*path.steps, step), path.score + score, nodes), to_left, to_right)
        if not is_named or self._bridges:
            yield from self._bridged(path, links, left, right)

    def _bridged(self, path: Path, links: set[tuple[str, bool]], left: int, right: int) -> Iterator[Path]:
        """ "The CEO of the iPad" is that of its maker, where products have makers, and only makers have CEOs."""
        if sum(not step.tokens for step in path.steps) >= self._bridges or (path.steps and not path.steps[-1].tokens):
            return
        for relation in sorted(
            relation for relation, is_out in links if is_out and not self._relations.is_personal(relation)
        ):
            nodes = self._graph.beyond(path.nodes, relation, True)
            bridge = Path((*path.steps, Step(relation, True)), path.score + _OF_A_BRIDGE, nodes)
            for found in self._from(bridge, left, right):
                following = found.steps[len(bridge.steps)]
                if following.is_out is not False and self._graph.stands_for(relation, following.relation):
                    yield found

    def _steps(
        self, relation: str, used: tuple[int, ...], path: Path, links: set[tuple[str, bool]]
    ) -> Iterator[tuple[Step, float]]:
        """The ways in which these tokens name a hop along a relation, each with its score."""
        fits = self._fitting(relation, used, self._by_meaning)
        for fit in (fit for fit in fits if fit.score >= fits[0].score - 0.01):
            cue, is_out = self._tokens[fit.cue], self._direction(relation, fit, used, links)
            is_idle = words.is_among(cue, "light", "anything", "someone") and self._is_idle(fit.cue)
            if is_out is not None and (relation, is_out) not in links:
                continue
            if is_out is False and path.steps and (is_idle or words.is_among(cue, "country", "town")):
                continue
            if is_out is False and path.steps and path.steps[-1][:2] == (relation, True) and fit.way.form != "active":
                continue  # that is the same hop, said twice
            others = [at for at in used if at not in fit.matched and not self._is_idle(at)]
            described = [at for at in others if self._graph.describes(self._tokens[at], relation)]
            kinds = [at for at in others if at not in described]
            if all(map(self._may_be_a_kind, kinds)) and not self._has_a_better(relation, fit, used, path):
                nouns, labels = (tuple(self._tokens[at] for at in group) for group in (kinds, described))
                step = Step(relation, is_out, frozenset(used), nouns, cue, fit.way.form == "active", labels)
                cost = _OF_A_HOP
                if is_idle:
                    cost += 1.2 if path.steps and len(fit.matched) == 1 else 0.3
                yield step, fit.score + 0.8 * len(described) - cost

    def _direction(self, relation: str, fit: Fit, used: tuple[int, ...], links: set[tuple[str, bool]]) -> bool | None:
        """A marriage holds both ways, but one's own word on it counts first."""
        if not words.is_among(relation, "symmetric"):
            return fit.way.leads_out(self._role(fit, used), self._tokens[fit.cue])
        return True if self._graph.snap.is_one(relation) and (relation, True) in links else None

    def _fitting_uncached(self, relation: str, used: tuple[int, ...], by_meaning: bool) -> list[Fit]:
        found = self._relations.fits(relation, {at: self._tokens[at] for at in used}, by_meaning)
        return sorted((fit for fit in found if self._is_one_hop(fit)), key=lambda fit: -fit.score)

    def _is_one_hop(self, fit: Fit) -> bool:
        """ "The manager of Ann's manager" is two, and so is "where Ann's employer works"."""
        owned = [
            at for at in fit.matched if self._word(at - 1) == "s" or (self._word(at + 1) == "of" and at < self._anchor)
        ]
        heads = [at for at in owned if singular(self._tokens[at]) not in fit.way.others and self._word(at - 1) != "as"]
        heads = [at for at in heads if not words.is_among(self._tokens[at], "light", "anything", "country", "town")]
        verbs = [
            self._tokens[at]
            for at in fit.matched
            if words.is_past(self._tokens[at]) or self._word(at - 1)[:1] == MARK or at == 0
        ]
        if (
            fit.way.form == "active"
            and any(words.likeness(a, b) for a, b in combinations(filter(words.is_verb, verbs), 2))
            and self._parsed.ask != "count"
        ):
            return False
        own = (*fit.way.essential, *fit.way.others) if fit.way.form == "noun" else ()
        own = () if self._word(0) in _DO and len(self._tokens) - 1 in fit.matched else own  # that is its verb
        later = (at for at in fit.matched if heads and at > max(*heads, self._anchor) and not self._is_idle(at))
        verbs = [
            self._tokens[at] for at in later if self._word(at - 1) != "or" and singular(self._tokens[at]) not in own
        ]
        if any(words.is_verb(verb) and not words.is_agent(verb) for verb in verbs):
            return False
        return len(heads) <= 1 or all(b - a == 1 for a, b in pairwise(sorted(heads)))

    def _has_a_better(self, relation: str, fit: Fit, used: tuple[int, ...], path: Path) -> bool:
        """Whether the words of a whole question fit another relation here better, of which this entity has no fact."""
        is_whole = not path.steps and len(used) == len(self._left) + len(self._right)
        if not is_whole and not (fit.lacking and fit.way.form == "active"):
            return False
        if fit.lacking and fit.way.essential[-1] in fit.lacking and not fit.way.others:
            return True
        rivals = (self._fitting(other, used, self._by_meaning) for other in self._relations.names if other != relation)
        return any(fits and fits[0].score > fit.score + 0.1 for fits in rivals)

    def _skips_a_possessive(self, used: tuple[int, ...], right: int) -> bool:
        """In "the capital of Ann's country", the country comes first."""
        waits = right < len(self._right) and self._word(self._right[right] - 1) == "s"
        return waits and any(at < self._anchor and not self._is_idle(at) for at in used)

    def _cuts_a_choice(self, left: int, right: int) -> bool:
        """ "Praise or endorse" is one hop."""
        after = 0 < left < len(self._left) and self._word(self._left[left - 1] - 1) == "or"
        return after or (0 < right < len(self._right) and self._word(self._right[right - 1] + 1) == "or")

    def _word(self, at: int) -> str:
        return self._tokens[at] if 0 <= at < len(self._tokens) else ""

    def _is_idle(self, at: int) -> bool:
        """Whether the question means the same without it."""
        word = self._tokens[at]
        if words.is_among(word, "anything", "someone"):
            return self._word(at + 1) != "of" or not self._relations.is_known(word)
        if words.is_among(word, "light", "starting", "ending"):
            return word not in ("own", "owns", "owned", "know", "knows", "call", "called") or not self._is_main(at)
        if word == "home" and words.is_among(self._word(at + 1), "country"):
            return True
        is_title = self._word(at + 1)[:1] == MARK and self._word(at - 1) == "the"  # "the song Hey Jude"
        return is_title and at + 1 == self._anchor

    def _is_main(self, at: int) -> bool:
        return any(word in _DO for word in self._tokens[:at]) or at == 0

    def _may_be_a_kind(self, at: int) -> bool:
        """A noun for what a hop reaches: "which city", "the university where"."""
        word, following = self._tokens[at], self._tokens[at + 1 : at + 3]
        is_asked = at == self._left[-1] if self._left else False
        is_asked = is_asked and self._parsed.ask != "whether" and self._word(at + 1) != "of" and at <= 3
        heads = bool(set(following) & set(_RELATIVES)) and following[0] in words.listed("small") - {"of"}
        if words.is_among(word, "country", "town"):
            return True
        return at < self._anchor and (is_asked or (heads and not self._relations.is_known(word)))

    def _is_of_kinds(self, step: Step, node: int) -> bool:
        """A noun that names a relation here is no idle description."""
        verdicts = {kind: self._fits(kind, node, step.relation) for kind in step.kinds}
        return all(fits or (fits is None and not self._relations.is_known(kind)) for kind, fits in verdicts.items())

    def _role(self, fit: Fit, used: tuple[int, ...]) -> Role:
        if fit.cue > self._anchor:
            return self._role_before(fit, used)
        word, form, between = self._tokens[fit.cue], fit.way.form, self._tokens[fit.cue + 1 : self._anchor]
        link = next((each for each in between if each in words.listed("small")), "")
        on_right = [at for at in fit.matched if at > self._anchor]
        is_fronted = link in (*_BE, *_DO, *_RELATIVES) or not set(between[1:2]).isdisjoint(_RELATIVES)
        if link != "of" and on_right:
            return self._role_before(fit._replace(cue=on_right[0]), used)
        if link != "of" and is_fronted:  # "How many visits did Ann make?"
            return "subject" if form == "active" else "owner"
        if link == "by":
            return "agent" if words.is_participle(word) else "owner"
        is_its_noun = (
            form in ("noun", "of") and not words.is_past(word) and self._word(fit.cue - 1) not in ("", "who", "that")
        )
        is_noun = link == "of" or words.is_agent(word) or is_its_noun or (form == "noun" and not words.is_verb(word))
        return "owner" if is_noun else "object"

    def _role_before(self, fit: Fit, used: tuple[int, ...]) -> Role:
        """Where the word that names the hop comes after the phrase."""
        cue, tokens, word = fit.cue, self._tokens, self._tokens[fit.cue]
        between = set(tokens[self._anchor : cue])
        if self._word(min(at for at in used if at > self._anchor) - 1) == "s":
            is_an_office = word.endswith(("ency", "ship")) and word not in fit.way.essential
            return (
                "is"
                if "as" in between
                or (is_an_office and fit.way.is_own and fit.way.form == "noun" and not fit.way.others)
                else "owner"
            )
        stops = (
            at
            for at in reversed(range(cue))
            if tokens[at] in (*_BE, *_DO) or (at < self._anchor and tokens[at] in _RELATIVES)
        )
        stop = next(stops, -1)  # in "the city Ann left", the "was" before it is of another clause
        is_reduced = stop < self._anchor - 1 and self._anchor - 1 in self._left and self._word(stop + 1) == "the"
        is_being = self._word(stop) in _BE and not is_reduced
        if words.is_participle(word) and is_being and self._word(cue + 1)[:1] != MARK:
            return "passive"
        is_noun = fit.way.form in ("noun", "of") and not words.is_past(word) and not word.endswith("ing")
        is_said_to_be = is_being or not between.isdisjoint(("as", "become", "became", "being"))
        return (
            "is"
            if is_noun and is_said_to_be and between.isdisjoint(("has", "had", "holds", "hold", "held"))
            else "subject"
        )
