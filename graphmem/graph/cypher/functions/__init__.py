"""The functions and operators that are computed here. A call that none of them takes goes to the engine."""

from graphmem.graph.cypher.functions import dates, lists, operators, scalars
from graphmem.graph.cypher.functions.registry import NATIVE, Overload, resolve

__all__ = ["NATIVE", "Overload", "dates", "lists", "operators", "resolve", "scalars"]
