"""Turns a MATCH into scans, walks and filters, the most selective first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice

from graphmem.graph.cypher.catalog import Catalog
from graphmem.graph.cypher.planning.trusted import is_trusted
from graphmem.graph.cypher.steps import (
    Compute,
    Expr,
    Filter,
    Frontier,
    Hop,
    Match,
    Scan,
    Step,
    Symbol,
    Variant,
    Walk,
    joined,
    variable,
)
from graphmem.graph.cypher.values import BOOL
from graphmem.graph.layout import IS_BELIEVED

MAX_VARIANTS = 24  # of a pattern that is asked in one piece
MAX_HOPS = 8  # likewise: the engine's planner slows steeply with more

_COMMON_COLUMNS = frozenset({"type", "relation", "is_event", "kind", "status"})  # a value of these has many rows

Tables = dict[Symbol, frozenset[str]]


@dataclass(eq=False)
class _Piece:
    """Connected hops, or one node."""

    nodes: list[Symbol]
    hops: list[Hop]

    @property
    def symbols(self) -> set[Symbol]:
        return {*self.nodes, *(hop.edge for hop in self.hops)}


def arrange(match: Match, earlier: set[Symbol], catalog: Catalog) -> list[Step]:
    """`earlier` are the variables that the rows have before it."""
    bound, paths, found = set(earlier), dict(match.paths), list[Step]()
    in_hops = {node for hop in match.hops for node in (hop.source, hop.target)}
    lone = [node for node in match.nodes if node not in in_hops]
    waiting: list[_Piece | Walk] = [*_pieces(match, catalog), *match.walks, *(_Piece([node], []) for node in lone)]
    # Only a scan sees to a node's table itself.
    table_tests = {node: Expr("in_table", match.nodes[node], (variable(node),), BOOL, 0) for node in lone}
    pending = [*table_tests.values(), *(each for each in match.conditions if not _is_implied(each, match))]
    while True:
        if whole := {path: paths.pop(path) for path in list(paths) if paths[path].free <= bound}:
            found.append(Compute(whole))
            bound.update(whole)
        if ready := [each for each in pending if each.free <= bound and not (each.is_random and waiting)]:
            found.append(Filter(joined("AND", ready)))
            pending = [each for each in pending if each not in ready]
        waiting = [each for each in waiting if isinstance(each, Walk) or each.hops or each.nodes[0] not in bound]
        if not waiting:
            return found + ([Filter(joined("AND", pending))] if pending else [])
        waiting.remove(chosen := max(waiting, key=lambda each: _merit(each, bound, pending, match)))
        if isinstance(chosen, Walk):
            found.append(_directed(chosen, bound, catalog))
            bound.update((chosen.route, chosen.left, chosen.right))
        else:
            pending = [each for each in pending if each not in map(table_tests.get, chosen.nodes)]
            found.append(scan := _scan(chosen, bound, pending, match.nodes, catalog))
            pending = [each for each in pending if each not in scan.conditions]
            bound.update(chosen.symbols)


def _is_implied(condition: Expr, match: Match) -> bool:
    """Each end of a FACT is believed."""
    is_stored = condition.op == "property" and condition.value.columns == {"Entity": IS_BELIEVED}
    if not (is_stored or condition.op == "is_believed") or condition.args[0].op != "variable":
        return False
    edges = [(hop.edge, hop.source, hop.target) for hop in match.hops]
    edges += [(walk.hop.edge, walk.left, walk.right) for walk in match.walks if walk.least]
    return any(edge.type.tables == {"FACT"} and condition.args[0].value in ends for edge, *ends in edges)


def _pieces(match: Match, catalog: Catalog) -> Iterator[_Piece]:
    hops = list(match.hops)
    while hops:
        piece = _Piece([], [])
        while hop := next((each for each in hops if _can_join(piece, each, match.nodes, catalog)), None):
            hops.remove(hop)
            piece = _Piece(list(dict.fromkeys([*piece.nodes, hop.source, hop.target])), [*piece.hops, hop])
        yield piece


def _can_join(piece: _Piece, hop: Hop, tables: Tables, catalog: Catalog) -> bool:
    if not piece.hops:
        return True
    if len(piece.hops) == MAX_HOPS or (hop.source not in piece.nodes and hop.target not in piece.nodes):
        return False
    return next(islice(_variants([*piece.hops, hop], tables, catalog), MAX_VARIANTS, None), None) is None


def _variants(hops: list[Hop], tables: Tables, catalog: Catalog) -> Iterator[Variant]:
    if not hops:
        yield Variant({}, [], [])
        return
    hop = hops[-1]
    turned = hop._replace(source=hop.target, target=hop.source)
    for earlier in _variants(hops[:-1], tables, catalog):
        for table in (table for table in catalog.ends if table in hop.edge.type.tables):
            for way in [hop] if hop.is_directed else [hop, turned]:
                chosen = dict(earlier.tables)
                ends = zip((way.source, way.target), catalog.ends[table], strict=True)
                if all(end in tables[node] and chosen.setdefault(node, end) == end for node, end in ends):
                    apart = [(hop.source, hop.target)] if way is turned and hop.is_natural else []
                    yield Variant(chosen | {hop.edge: table}, [*earlier.hops, way], earlier.apart + apart)


class _Merit(IntEnum):
    """Of what could come next. The greatest does."""

    NOT_READY = 0
    UNRESTRICTED = 1
    RESTRICTED = 2
    WALK_FROM_ONE_END = 3
    SELECTIVE = 4
    WALK_BETWEEN_ENDS = 5
    FROM_KNOWN_NODE = 6


def _merit(candidate: _Piece | Walk, bound: set[Symbol], pending: list[Expr], match: Match) -> tuple[_Merit, bool]:
    """Among equals, edges come before a lone node."""
    if isinstance(candidate, Walk):
        known = [end in bound for end in (candidate.left, candidate.right)]
        if not any(known) or not candidate.outer <= bound:
            return _Merit.NOT_READY, True
        return _Merit.WALK_BETWEEN_ENDS if all(known) else _Merit.WALK_FROM_ONE_END, True
    if not bound.isdisjoint(candidate.nodes):
        return _Merit.FROM_KNOWN_NODE, True
    own = [each for each in pending if each.free and each.free <= candidate.symbols and each.op != "in_table"]
    is_selective = any(map(_selectivity, own)) or bool(_joins(candidate.symbols, bound, pending))
    # The far end of a walk is found by walking, unless it is named: then the walk need only go toward it.
    if not candidate.hops and not any(each.calls("=") and _selectivity(each) for each in own):
        begun = (walk for walk in match.walks if "SHORTEST" not in walk.mode and {walk.left, walk.right} & bound)
        is_selective &= not any(candidate.nodes[0] in (walk.left, walk.right) for walk in begun)
    return _Merit.SELECTIVE if is_selective else _Merit.RESTRICTED if own else _Merit.UNRESTRICTED, bool(candidate.hops)


def _selectivity(condition: Expr) -> int:
    """2 if it names an id, 1 if it is likely to leave few rows, and else 0."""
    if condition.op == "OR":
        return min(map(_selectivity, condition.args))
    sides = condition.args if condition.calls("=", "IN", "STARTS WITH", "CONTAINS") else ()
    read = [each.args[0] if each.calls("lower", "tolower") else each for each in sides]
    names = {each.value.name for each in read if each.op == "property"} - _COMMON_COLUMNS
    return 1 + ("id" in names) if names and any(each.is_constant for each in sides) else 0


def _joins(new: set[Symbol], bound: set[Symbol], pending: list[Expr]) -> list[tuple[Expr, Expr]]:
    equalities = (each.args for each in pending if each.calls("=") and not each.is_random)
    return [
        (inner, outer)
        for both in equalities
        for inner, outer in (both, both[::-1])
        if inner.free and inner.free <= new and outer.free and outer.free <= bound and _hash_alike(inner, outer)
    ]


def _hash_alike(one: Expr, other: Expr) -> bool:
    """Whether equal values of the two are sure to have one key in a join."""
    families = {"VALUE" if each.calls(" only") else each.type.family for each in (one, other)}
    if "VALUE" in families:
        return families <= {"VALUE", "STRING", "NUMBER"}
    return len(families) == 1 and (one.type.is_scalar or one.type.name in ("NODE", "REL"))


def _scan(piece: _Piece, bound: set[Symbol], pending: list[Expr], tables: Tables, catalog: Catalog) -> Scan:
    if piece.hops:
        variants = list(_variants(piece.hops, tables, catalog))
    else:
        variants = [
            Variant({piece.nodes[0]: table}, [], []) for table in catalog.own if table in tables[piece.nodes[0]]
        ]
    new = [each for each in (*piece.nodes, *(hop.edge for hop in piece.hops)) if each not in bound]
    conditions = [each for each in pending if each.free <= piece.symbols and is_trusted(each)]
    known = [node for node in piece.nodes if node in bound]
    own = [each for each in conditions if len(each.free) == 1 and each.free <= set(piece.nodes)]
    named = [node for each in sorted(own, key=_selectivity, reverse=True) for node in each.free]
    return Scan(variants, known, new, conditions, _joins(set(new), bound, pending), next(iter(named), None))


def _directed(walk: Walk, bound: set[Symbol], catalog: Catalog) -> Walk:
    def frontier(is_reversed: bool) -> Frontier:
        hop = walk.hop._replace(source=walk.hop.target, target=walk.hop.source) if is_reversed else walk.hop
        match = Match(dict.fromkeys((walk.near, walk.far), walk.near.type.tables), [hop], [], {}, walk.edge_tests)
        return Frontier(arrange(match, {walk.near, *walk.outer}, catalog), arrange(match, set(walk.outer), catalog))

    is_reversed, knows_end = walk.left not in bound, {walk.left, walk.right} <= bound
    back = frontier(True) if knows_end and not walk.weight else None
    return replace(walk, is_reversed=is_reversed, knows_end=knows_end, ahead=frontier(is_reversed), back=back)
