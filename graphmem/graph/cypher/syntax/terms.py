"""Parses expressions, by precedence."""

import itertools
from abc import ABC, abstractmethod

from graphmem.graph.cypher.syntax.tokens import Cursor, PlacedError
from graphmem.graph.cypher.syntax.tree import Item, Label, Match, Pattern, Projection, Query, Term, call, literal
from graphmem.values import limits

_NOT, _COMPARISON, _TEST, _SIGN = 4, 5, 6, 13
_PRECEDENCE = {"OR": 1, "XOR": 2, "AND": 3, "|": 7, "&": 8, "<<": 9, ">>": 9, "+": 10, "-": 10, "^": 12}
_PRECEDENCE |= dict.fromkeys(("=", "<>", "!=", "<", "<=", ">", ">="), _COMPARISON) | dict.fromkeys("*/%", 11)
_PRECEDENCE |= dict.fromkeys(("IS", "IN", "NOT", "STARTS", "ENDS", "CONTAINS", "=~"), _TEST)
_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}
_RESERVED = frozenset("AND AS ELSE MATCH OR RETURN THEN UNION UNWIND WHEN WHERE WITH XOR".split())
_MAX_DIGITS = 39  # those of the engine's largest integer


class TermParser(Cursor, ABC):
    def __init__(self, query: str) -> None:
        super().__init__(query)
        self._depth = 0
        self._bar_ends = False  # whether a `|` ends the expression, as in `[x IN xs | x]`
        self._declared: set[str] = set()

    @abstractmethod
    def pattern(self) -> Pattern: ...

    @abstractmethod
    def braced_query(self, must_return: bool) -> Query: ...

    def declare(self) -> str:
        """The name of a new variable. From here on it is one, even if it is spelled like a keyword."""
        self._declared.add((name := self.name()).upper())
        return name

    def term(self, bar_ends: bool = False) -> Term:
        outer, self._bar_ends = self._bar_ends, bar_ends
        self.nest(1)
        found = self._above(0)
        self.nest(-1)
        self._bar_ends = outer
        return found

    def where(self, bar_ends: bool = False) -> Term | None:
        return self.term(bar_ends) if self.takes("WHERE") else None

    def nest(self, levels: int) -> None:
        self._depth += levels
        if self._depth > limits.QUERY_NESTING + 1:
            raise PlacedError(f"brackets nest over {limits.QUERY_NESTING} deep", self.position)

    def _above(self, floor: int) -> Term:
        """An expression whose operators all bind more tightly than `floor`."""
        at = self.position
        if self.takes("NOT"):
            left = call("NOT", at, self._above(_NOT))
        elif self.sees("-") or self.sees("+"):
            left = self._signed()
        else:
            left = self._suffixed()
        while (level := _PRECEDENCE.get(self.peek().word, 0)) > floor and not (self.sees("|") and self._bar_ends):
            left = self._test(left) if level == _TEST else self._infix(left, level)
        return left

    def _signed(self) -> Term:
        sign, operand = self.next(), self._above(_SIGN)
        if operand.form == "literal" and operand.value[1] in (int, float):
            return literal(-operand.value[0] if sign.word == "-" else operand.value[0], sign.start)
        return call("*", sign.start, literal(int(f"{sign.word}1"), sign.start), operand)

    def _infix(self, left: Term, level: int) -> Term:
        if level == _COMPARISON:  # a < b < c is two comparisons
            tests = []
            while _PRECEDENCE.get(self.peek().word) == _COMPARISON:
                operator, right = self.next(), self._above(level)
                tests.append(call(operator.word.replace("!=", "<>"), operator.start, left, right))
                left = right
            return tests[0] if len(tests) == 1 else call("AND", tests[0].at, *tests)
        operator = self.next()
        operands = [left, self._above(level)]
        while operator.word in ("AND", "OR") and self.takes(operator.word):
            operands.append(self._above(level))
        return call(operator.word, operator.start, *operands)

    def _test(self, left: Term) -> Term:
        at = self.position
        if self.takes("IS"):
            is_negated = self.takes("NOT")
            self.expect("NULL")
            test = call("IS NULL", at, left)
        else:
            is_negated = self.takes("NOT")
            tests = ("IN", "CONTAINS", "STARTS WITH", "ENDS WITH", "=~")
            words = next((each for each in tests if self.takes(*each.split())), "")
            if not words:
                raise self.expected("IN, CONTAINS, STARTS WITH or ENDS WITH")
            test = call(words, at, left, self._above(_TEST))
        return call("NOT", at, test) if is_negated else test

    def _suffixed(self) -> Term:
        found = self._atom()
        while True:
            at = self.position
            if self.takes("."):
                found = Term("property", None if self.takes("*") else self.name(), (found,), self.peek(-1).start)
            elif self.takes("["):
                found = self._subscript(found, at)
            elif self.takes("!"):
                found = call("factorial", at, found)
            else:
                return found

    def _subscript(self, owner: Term, at: int) -> Term:
        first = None if self.sees(":") or self.sees("..") else self._index()
        if first is not None and self.takes("]"):
            return call("list_extract", at, owner, first)
        is_dotted = self.takes("..")
        if not is_dotted and not self.takes(":"):
            raise self.expected("']'")
        last = None if self.sees("]") else self.term()
        self.expect("]")
        if (
            is_dotted
            and first is not None
            and (first.form != "literal" or first.value[1] is not int or first.value[0] > 0)
        ):
            raise PlacedError("lists count from 1 here, so write a slice as [first:last], with both ends in it", at)
        ends = (first or literal(0, at), last or literal(-1, at))
        return call(".." if is_dotted and last is not None else "list_slice", at, owner, *ends)

    def _index(self) -> Term:
        """The `i` of `xs[i:j]` has no label."""
        if self.sees_name() and self.sees(":", ahead=1):
            return Term("name", self.peek().meant, (), self.next().start)
        return self.term()

    def _atom(self) -> Term:
        token = self.peek()
        if token.kind == "number":
            return literal(self.number(), token.start)
        if token.kind == "string":
            return literal(self.next().meant, token.start)
        if token.kind == "parameter":
            return Term("parameter", self.next().meant, (), token.start)
        if token.word in _CONSTANTS:
            return literal(_CONSTANTS[self.next().word], token.start)
        if self._sees_pattern(0):
            return Term("pattern", Query(((Match((self.pattern(),), None),),)), (), token.start)
        if self.takes("("):
            inner = self.term()
            self.expect(")")
            return inner
        if self.takes("["):
            return self._list(token.start)
        if self.sees("{"):
            return self.map()
        if token.word == "CASE" and "CASE" not in self._declared:
            return self._case()
        if not self.sees_name() or (token.word in _RESERVED and token.word not in self._declared):
            raise self.expected("an expression")
        return self._named()

    def number(self) -> int | float:
        token = self.next()
        if token.text.isdigit() and len(token.text) > _MAX_DIGITS:
            raise PlacedError("this number is too large", token.start)
        return int(token.text) if token.text.isdigit() else float(token.text)

    def _sees_pattern(self, ahead: int) -> bool:
        if not self.sees("(", ahead=ahead):
            return False
        after = self.past_brackets(ahead)
        after += self.sees("<", ahead=after)
        if self.sees("-", "[", ahead=after):
            after = self.past_brackets(after + 1) - 1
        elif not self.sees("-", ahead=after):
            return False
        return self.sees("-", "(", ahead=after + 1) or self.sees("-", ">", "(", ahead=after + 1)

    def _named(self) -> Term:
        at, word = self.position, self.peek().word
        if word in ("EXISTS", "COUNT", "COLLECT") and self.sees("{", ahead=1) and not self.sees(".", ahead=2):
            return Term(self.next().text.lower(), self.braced_query(must_return=word == "COLLECT"), (), at)
        if word in ("SHORTESTPATH", "ALLSHORTESTPATHS") and self.sees("(", ahead=1):
            pattern = self.pattern()
            paths = self._collected(
                Pattern(" path", pattern.parts, pattern.shortest, at), None, Term("name", " path", (), at)
            )
            return call("head", at, paths) if word == "SHORTESTPATH" else paths
        name = self.name()
        dots = next(
            count
            for count in itertools.count()
            if not (self.sees(".", ahead=2 * count) and self.sees_name(2 * count + 1))
        )
        for _ in range(dots if self.sees("(", ahead=2 * dots) else 0):  # as in duration.between(a, b)
            name += self.next().text + self.name()
        if self.takes("("):
            return self._call(name, at)
        variable = Term("name", name, (), at)
        if self.sees(":") and self.sees_name(1):
            return Term("labelled", self.labels(), (variable,), at)
        if self.takes("{"):
            entries = self.listed(lambda: self._projected(variable), "}")
            return Term("projection", tuple(key for key, _ in entries), (*(term for _, term in entries), variable), at)
        return variable

    def labels(self) -> tuple[Label, ...]:
        found: list[Label] = []
        while self.sees(":") or (found and self.sees("|") and not self._bar_ends):
            is_also = bool(found) and not self.takes("|")
            self.takes(":")
            at = self.position
            found.append(Label(self.name(), at, is_also))
        return tuple(found)

    def _projected(self, owner: Term) -> tuple[str | None, Term]:
        at = self.position
        if self.takes("."):
            name = None if self.takes("*") else self.name()
            return name, Term("property", name, (owner,), at)
        name = self.name()
        return name, self.term() if self.takes(":") else Term("name", name, (), at)

    def _call(self, name: str, at: int) -> Term:
        word = name.upper()
        if word == "COUNT" and self.takes("*", ")"):
            return call("count", at)
        if word == "CAST":
            return self._cast(at)
        if word in ("ALL", "ANY", "NONE", "SINGLE") and self.sees("IN", ahead=1):
            variable, items = self._each()
            self.expect("WHERE")
            found = call(name, at, items, Term("lambda", (variable,), (self.term(),), at))
        elif word == "REDUCE":
            total = self.declare()
            self.expect("=")
            first = self.term()
            self.expect(",")
            variable, items = self._each()
            self.expect("|")
            found = call("reduce", at, items, Term("lambda", (total, variable), (self.term(),), at), first)
        elif self.sees(":=", ahead=1) and word == "STRUCT_PACK":
            return self._entries(":=", ")", at)
        else:
            return Term("distinct" if self.takes("DISTINCT") else "call", name, self.listed(self._argument, ")"), at)
        self.expect(")")
        return found

    def _each(self) -> tuple[str, Term]:
        variable = self.declare()
        self.expect("IN")
        return variable, self.term(bar_ends=True)

    def _argument(self) -> Term:
        at = self.position
        if self.sees_name() and self.sees(":=", ahead=1):
            self.index += 2
        if self.sees_name() and self.sees("-", ">", ahead=1):
            variables: tuple[str, ...] = (self.declare(),)
        elif self.sees("(") and self.sees("-", ">", ahead=self.past_brackets(0)):
            self.next()
            variables = self.listed(self.declare, ")")
        else:
            return self.term()
        self.index += 2
        return Term("lambda", variables, (self.term(),), at)

    def _cast(self, at: int) -> Term:
        value = self.term()
        if self.takes(","):
            target = self.term()
        else:
            self.expect("AS")
            start = self.position
            self.name()
            while self.sees("(") or self.sees("["):
                self.index += self.past_brackets(0)
            target = literal(self.text_from(start), start)
        self.expect(")")
        return call("cast", at, value, target)

    def _list(self, at: int) -> Term:
        named = 2 * (self.sees_name() and self.sees("=", ahead=1))
        if self._sees_pattern(named):
            pattern, where = self.pattern(), self.where(bar_ends=True)
            self.expect("|")
            found = self._collected(pattern, where, self.term())
        elif self.sees_name() and self.sees("IN", ahead=1) and self._is_comprehension():
            variable, found = self._each()
            if where := self.where(bar_ends=True):
                found = call("list_filter", at, found, Term("lambda", (variable,), (where,), at))
            if self.takes("|"):
                found = call("list_transform", at, found, Term("lambda", (variable,), (self.term(),), at))
        else:
            return Term("list", None, self.listed(self._list_item, "]"), at)
        self.expect("]")
        return found

    def _is_comprehension(self) -> bool:
        """`[x IN xs]` with no WHERE and no bar is a list of one boolean."""
        ahead = 2
        while (token := self.peek(ahead)).kind != "end" and token.word not in (",", "]", "WHERE", "|"):
            ahead = self.past_brackets(ahead) if token.word in ("(", "[", "{") else ahead + 1
        return token.word in ("WHERE", "|")

    def _list_item(self) -> Term:
        is_left_out = self.sees(",", ahead=-1) and (self.sees(",") or self.sees("]"))
        return literal(None, self.position) if is_left_out else self.term()

    def _collected(self, pattern: Pattern, where: Term | None, each: Term) -> Term:
        clauses = Match((pattern,), where), Projection((Item(each, "each", True),), each.at)
        return Term("collect", Query((clauses,)), (), pattern.at)

    def map(self) -> Term:
        return self._entries(":", "}", self.next().start)

    def _entries(self, joint: str, closer: str, at: int) -> Term:
        def entry() -> tuple[str, Term]:
            key = self.next().meant if self.peek().kind == "string" else self.name()
            self.expect(joint)
            return key, self.term()

        entries = self.listed(entry, closer)
        return Term("map", tuple(key for key, _ in entries), tuple(value for _, value in entries), at)

    def _case(self) -> Term:
        at = self.next().start
        subject = None if self.sees("WHEN") else self.term()
        parts: list[Term] = []
        while not parts or self.sees("WHEN"):
            self.expect("WHEN")
            when = self.term()
            if subject is not None:
                is_null = when == literal(None, at)  # in this dialect, WHEN NULL matches NULL
                when = call("IS NULL", when.at, subject) if is_null else call("=", when.at, subject, when)
            self.expect("THEN")
            parts += [when, self.term()]
        parts.append(self.term() if self.takes("ELSE") else literal(None, at))
        self.expect("END")
        return Term("case", None, tuple(parts), at)
