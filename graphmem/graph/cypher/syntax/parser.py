"""Parses one query that reads. There is no grammar for anything else, so nothing else can run."""

from functools import lru_cache
from itertools import islice

from graphmem.graph.cypher.syntax import tree
from graphmem.graph.cypher.syntax.terms import TermParser
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.syntax.tree import Clause, Item, Part, Pattern, Projection, Query, SortKey, Term
from graphmem.values import limits
from graphmem.values.errors import QueryError

MAX_DEPTH = 1_000  # of the tree: operators in one chain, such as 1 + 1 + ...
MAX_PARTS = 500  # nodes, edges and clauses

_PROCEDURES = frozenset("SHOW_TABLES TABLE_INFO SHOW_CONNECTION SHOW_FUNCTIONS DB_VERSION".split())
_OTHER_STATEMENTS = frozenset(
    """ALTER ANALYZE ATTACH BEGIN CHECKPOINT COMMENT COMMIT COPY CREATE DELETE DETACH DROP EXPORT FORCE FOREACH IMPORT
    INSTALL LOAD MERGE REMOVE ROLLBACK SET UNINSTALL UPDATE USE""".split()
)
_TOO_LONG = "the query is too long; pass many values as one list parameter"
_SHORTEST = {"SHORTESTPATH": "SHORTEST", "ALLSHORTESTPATHS": "ALL SHORTEST"}


@lru_cache(maxsize=256)
def parse(query: str) -> Query:
    try:
        reading = _Parser(query)
        try:
            found = reading.statement()
        except RecursionError:
            raise PlacedError(_TOO_LONG, reading.position) from None
        _check_size(found)
    except PlacedError as error:
        raise error.shown(query) from None
    return found


def _check_size(query: Query) -> None:
    parts, branches = 0, tree.descend(query)
    for branch, depth in islice(branches, 2 * limits.QUERY):  # CASE x WHEN ... repeats its x
        parts += isinstance(branch, Part | Clause)
        if depth > MAX_DEPTH or parts > MAX_PARTS:
            break
    else:
        if next(branches, None) is None:
            return
    raise PlacedError(_TOO_LONG, getattr(branch, "at", 0))


class _Parser(TermParser):
    def statement(self) -> Query:
        if self.peek().kind == "end" or (self.sees(";") and self.peek(1).kind == "end"):
            raise QueryError("the query is empty")
        explains = self.next().word if self.peek().word in ("EXPLAIN", "PROFILE") else ""
        if explains:
            self.takes("LOGICAL")
        query = self._query(must_return=True)
        while self.takes(";"):
            if self.peek().kind != "end" and not self.sees(";"):
                raise self._refusal("a second statement")
        if self.peek().kind != "end":
            raise self._unexpected("the end of the query")
        return Query(query.arms, query.is_distinct, explains)

    def _refusal(self, what: str) -> PlacedError:
        return PlacedError(f"Cypher is read-only here: {what} is not allowed", self.position)

    def _unexpected(self, expected: str) -> PlacedError:
        word = self.peek().word
        if word in ("GROUP", "HAVING"):
            return PlacedError(
                "syntax error: Cypher groups by what is not aggregated; filter in WITH ... WHERE", self.position
            )
        return self._refusal(word) if word in _OTHER_STATEMENTS else self.expected(expected)

    def _query(self, must_return: bool) -> Query:
        arms, joints = [self._arm(must_return)], set()
        while self.takes("UNION"):
            joints.add(self.takes("ALL"))
            if len(joints) > 1:
                raise PlacedError("UNION and UNION ALL cannot be mixed; put one kind inside CALL { }", self.position)
            arms.append(self._arm(must_return))
        return Query(tuple(arms), joints == {False})

    def braced_query(self, must_return: bool) -> Query:
        self.expect("{")
        self.nest(1)
        outer, self._bar_ends = self._bar_ends, False
        is_bare = not must_return and (self.sees("(") or self.sees("=", ahead=1))
        query = Query(((self._match(False),),)) if is_bare else self._query(must_return)
        self._bar_ends = outer
        self.nest(-1)
        if not self.takes("}"):
            raise self._unexpected("'}'")
        return query

    def _arm(self, must_return: bool) -> tuple[Clause, ...]:
        clauses: list[Clause] = []
        while not self.sees("RETURN"):
            if (clause := self._clause()) is None:
                if len(clauses) == 1 and isinstance(clauses[0], tree.Procedure) and self.peek().kind == "end":
                    return clauses[0], Projection((), self.position, has_star=True)
                if must_return or not clauses:
                    raise self._unexpected("MATCH, UNWIND, WITH or RETURN")
                return tuple(clauses)
            clauses.append(clause)
        return *clauses, self._projection()

    def _clause(self) -> Clause | None:
        if self.sees("WITH"):
            return self._projection()
        if self.takes("UNWIND"):
            items = self.term()
            self.expect("AS")
            return tree.Unwind(items, self.declare())
        is_optional = self.takes("OPTIONAL")
        if self.sees("CALL"):
            return self._call_clause(is_optional)
        if is_optional or self.sees("MATCH"):
            self.expect("MATCH")
            return self._match(is_optional)
        return None

    def _call_clause(self, is_optional: bool) -> Clause:
        at = self.next().start
        imports = self.listed(lambda: "*" if self.takes("*") else self.name(), ")") if self.takes("(") else None
        if imports is not None or self.sees("{"):
            return tree.Subquery(self.braced_query(must_return=True), imports, is_optional, at)
        if self.sees(".", ahead=1):
            raise PlacedError(
                "Neo4j's procedures are not here; schema() lists the types, relations and properties", self.position
            )
        if self.peek().word not in _PROCEDURES or not self.sees("(", ahead=1):
            raise self._refusal(f"CALL {self.peek().text}")
        name = self.next().word
        self.expect("(")
        arguments = self.listed(self._text, ")")
        where = self.where()
        yields = self.listed(self._yielded) if self.takes("YIELD") else ()
        return tree.Procedure(name, arguments, yields, where or self.where(), at)

    def _text(self) -> str:
        if self.peek().kind != "string":
            raise self.expected("a text in quotes")
        return self.next().meant

    def _yielded(self) -> tuple[str, str]:
        column = self.declare()
        return column, self.declare() if self.takes("AS") else column

    def _match(self, is_optional: bool) -> tree.Match:
        match = tree.Match(self.listed(self.pattern), self.where(), is_optional)
        if self.takes("HINT"):  # an order of joins, which changes no answer
            while True:
                self.index += self.past_brackets(0) if self.sees("(") else 1
                if not (self.takes("JOIN") or self.takes("MULTI_JOIN")):
                    break
        return match

    def pattern(self) -> Pattern:
        at, name = self.position, None
        if self.sees_name() and self.sees("=", ahead=1):
            name = self.declare()
            self.next()
        shortest = _SHORTEST[self.next().word] if self.peek().word in _SHORTEST else ""
        brackets = 0
        while self.sees("(", "("):
            self.next()
            brackets += 1
        outer, self._bar_ends = self._bar_ends, False
        parts = [self._node()]
        while self.sees("-") or self.sees("<", "-"):
            parts += [self._edge(), self._node()]
        self._bar_ends = outer
        for _ in range(brackets):
            self.expect(")")
        return Pattern(name, tuple(parts), shortest, at)

    def _variable(self) -> str | None:
        return self.declare() if self.sees_name() and not self.sees("WHERE") else None

    def _properties(self) -> Term | None:
        if self.peek().kind == "parameter":
            raise PlacedError("syntax error: name each property, as in {name: $name}", self.position)
        return self.map() if self.sees("{") else None

    def _node(self) -> Part:
        at = self.position
        self.expect("(")
        node = Part(self._variable(), self.labels(), self._properties(), self.where(), at)
        self.expect(")")
        return node

    def _edge(self) -> Part:
        at, is_backward = self.position, self.takes("<")
        self.expect("-")
        name, labels, repeat, properties, where = None, tuple[tree.Label, ...](), None, None, None
        if self.takes("["):
            name, labels = self._variable(), self.labels()
            repeat = self._repeat() if self.takes("*") else None
            properties, where = self._properties(), self.where()
            self.expect("]")
        self.expect("-")
        is_forward = self.takes(">")
        arrow = "-" if is_forward == is_backward else "->" if is_forward else "<-"
        if (repeat := repeat or self._quantifier()) and repeat.most is not None and repeat.most < repeat.least:
            raise PlacedError(f"a path cannot have at least {repeat.least} edges and at most {repeat.most}", at)
        return Part(name, labels, properties, where, at, arrow, repeat)

    def _quantifier(self) -> tree.Repeat | None:
        """As in `-[:knows]->{1,3}` and `-[:knows]->+`."""
        if self.sees("+") or self.sees("*"):
            return tree.Repeat(int(self.next().word == "+"), None, "", None, None)
        if not self.takes("{"):
            return None
        least = self._hops()
        most = self._hops() if self.takes(",") else least
        self.expect("}")
        return tree.Repeat(least or 0, most, "", None, None)

    def _repeat(self) -> tree.Repeat:
        mode, weight = "ALL " if self.takes("ALL") else "", None
        if self.takes("WSHORTEST"):
            self.expect("(")
            mode, weight = mode + "SHORTEST", self.name()
            self.expect(")")
        elif mode or self.sees("SHORTEST"):
            self.expect("SHORTEST")
            mode += "SHORTEST"
        elif self.peek().word in ("TRAIL", "ACYCLIC"):
            mode = self.next().word
        least = self._hops()
        most = self._hops() if self.takes("..") else least
        least = 1 if least is None else least
        return tree.Repeat(least, most, mode, weight, self._path_filter() if self.takes("(") else None)

    def _hops(self) -> int | None:
        if self.peek().kind == "parameter":
            raise PlacedError("syntax error: the bounds of a path must be written out, as in *1..3", self.position)
        return int(self.number()) if self.peek().kind == "number" and self.peek().text.isdigit() else None

    def _path_filter(self) -> Term:
        at = self.position
        edge = self.declare()
        self.expect(",")
        node = self.declare()
        where = self.where(bar_ends=True) if self.sees("|", "WHERE") and self.takes("|") else None
        if self.takes("|"):  # which properties to load, which changes no answer
            for _ in range(2):
                self.expect("{")
                self.listed(self.term, "}")
                self.takes(",")
        self.expect(")")
        return Term("lambda", (edge, node), (where or tree.literal(True, at),), at)

    def _projection(self) -> Projection:
        keyword, is_distinct, has_star = self.next(), self.takes("DISTINCT"), self.takes("*")
        items = self.listed(self._item) if not has_star or self.takes(",") else ()
        order = self.listed(self._sort_key) if self.takes("ORDER", "BY") else ()
        skip = self.term() if self.takes("SKIP") or self.takes("OFFSET") else None
        limit = self.term() if self.takes("LIMIT") else None
        is_return = keyword.word == "RETURN"
        where = None if is_return else self.where()
        return Projection(items, keyword.start, is_return, has_star, is_distinct, order, skip, limit, where)

    def _item(self) -> Item:
        start, term = self.position, self.term()
        if self.takes("AS"):
            return Item(term, self.declare(), True)
        if term.form == "name":
            return Item(term, term.value, True)
        if term.form == "projection":
            return Item(term, term.parts[-1].value, True)
        if term.form == "property" and term.value and term.parts[0].form == "name":
            return Item(term, f"{term.parts[0].value}.{term.value}", False)
        return Item(term, self.text_from(start), False)

    def _sort_key(self) -> SortKey:
        term = self.term()
        is_descending = self.takes("DESC") or self.takes("DESCENDING")
        if self.peek().word in ("ASC", "ASCENDING") and not is_descending:
            self.next()
        nulls_first = self.takes("NULLS", "FIRST") or (not self.takes("NULLS", "LAST") and is_descending)
        return SortKey(term, is_descending, nulls_first)
