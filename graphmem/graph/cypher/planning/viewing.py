"""How a statement is kept to a view: by conditions on columns, and where those cannot tell, by a check of its matches.

The conditions take the view's times as parameters, so all the views of one `Outlook` share their plans.
"""

from graphmem.graph.cypher.catalog import Outlook
from graphmem.graph.cypher.steps import Symbol, Variant
from graphmem.graph.layout import BEGAN, IS_RESTATED, RUN, SINCE, UNTIL

# What `running.presence` reads of each element that it checks.
CHECKED_BY = {
    "Observation": ("kind", "observed_at", "recorded_at", RUN),
    "Action": ("trajectory",),
    "SUPPORTS": ("fact",),
}

_IN_PERIOD = (
    "({x}.valid_from IS NULL OR {x}.valid_from <= $view_last)",
    "({x}.valid_to IS NULL OR {x}.valid_to > $view_first OR ({x}.is_event = true AND {x}.valid_to > $view_earliest))",
)


def conditions(outlook: Outlook, table: str, x: str) -> list[str]:
    """Of the variable `x`."""
    is_past, is_cut = outlook.is_past, outlook.is_cut
    known = [f"{x}.{SINCE} <= $view_known"] if is_past else []
    match table:
        case "FACT":
            return [*ever_believed(outlook, x), believed(outlook, x)]
        case "FORMER_FACT":
            ended = f"{x}.recorded_to <= $view_known" if is_past else f"{x}.recorded_to IS NOT NULL"
            return [*_in_period(outlook, x), ended, f"{x}.{IS_RESTATED} IS NULL"]
        case "SUPPORTS":
            return [*known, _lasts(f"{x}.{UNTIL}", is_past)]
        case "Lesson":
            return [f"{x}.{SINCE} <= $view_learned", f"({x}.{UNTIL} IS NULL OR {x}.{UNTIL} > $view_learned)"]
        case "Observation" if is_past and not is_cut:
            return [f"{x}.recorded_at <= $view_known"]
        case "Action" | "Trajectory":
            return [*known, f"{x}.{'placed_at' if table == 'Action' else BEGAN} <= $view_last"] if is_cut else known
    return []


def ever_believed(outlook: Outlook, x: str) -> list[str]:
    """That a row of facts had been recorded by then, and is of the view's period."""
    recorded = [f"{x}.recorded_from <= $view_known", f"({x}.{SINCE} IS NULL OR {x}.{SINCE} <= $view_known)"]
    return _in_period(outlook, x) + (recorded if outlook.is_past else [])


def believed(outlook: Outlook, x: str) -> str:
    """That such a row had not been withdrawn."""
    return _lasts(f"{x}.recorded_to", outlook.is_past)


def _in_period(outlook: Outlook, x: str) -> list[str]:
    return [each.format(x=x) for each in _IN_PERIOD] if outlook.is_cut else []


def _lasts(end: str, is_past: bool) -> str:
    return f"({end} IS NULL OR {end} > $view_known)" if is_past else f"({end} IS NULL)"


def needs_check(outlook: Outlook, variant: Variant, symbol: Symbol) -> bool:
    """An edge that the view has vouches for its entities, and SUPPORTS for its observation."""
    edges = {variant.tables[hop.edge] for hop in variant.hops if symbol in (hop.source, hop.target)}
    match variant.tables[symbol]:
        case "Entity":
            return outlook.is_narrow and not edges
        case "SUPPORTS":
            return outlook.is_cut
        case "Observation":
            return outlook.is_cut and "SUPPORTS" not in edges
        case "Action" | "Trajectory":
            return outlook.is_cut and outlook.is_window
    return False
