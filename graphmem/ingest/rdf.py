"""The rows of an N-Triples or Turtle file.

A thing is named by the last part of its IRI, and has the whole IRI as its key. A literal keeps its type if that is a
number or a boolean.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from graphmem.ingest.cells import Cells
from graphmem.ingest.columns import REQUIRED
from graphmem.ingest.text import TextFile
from graphmem.values import limits, names
from graphmem.values.errors import InputError, needs_extra, quoted
from graphmem.values.names import Name, Value, as_number

_COMMENTS = re.compile(r"(?:\s*+#[^\r\n]*+)*+\s*+")
_OPENING = re.compile(
    r"@(?:prefix|base)\s|(?i:prefix\s+\S*:|base)\s*<|(?:<[^<>\s]*>|_:\S+)\s+(?:<[^<>\s]*:[^<>\s]*>|a)\s"
)


def is_rdf(start: str, suffix: str) -> bool:
    """By its first statement. Triples that are separated by tabs, with no full stop, are a table."""
    statement = _COMMENTS.sub("", start, count=1)
    is_table = statement.startswith(("<", "_")) and not re.search(r"[.;,]\s*(?:#.*)?$", statement[:5_000], re.MULTILINE)
    return suffix in (".nt", ".ttl") or (_OPENING.match(statement) is not None and not is_table)


def rows(file: TextFile, digest: str, warn: Callable[[str], None]) -> list[Cells]:
    """`digest` is of the file. A blank node means nothing outside it."""
    with needs_extra("rdf", f"reading {file.path}, which is RDF,"):
        import rdflib

    triples, blanks = _triples(file), dict[Any, Name]()

    def mention(term: Any) -> Name | Value:
        if isinstance(term, rdflib.Literal):
            return _literal(term)
        if isinstance(term, rdflib.BNode):
            return blanks.setdefault(term, Name(f"_:b{len(blanks) + 1}", key=digest[:16]))
        return Name(_last_part(term), key=str(term))

    sharing = defaultdict[str, set[str]](set)
    for predicate in {predicate for _, predicate, _ in triples}:
        sharing[names.relation_name(_last_part(predicate))].add(str(predicate))
    relations = {iri: name if len(iris) == 1 else iri for name, iris in sharing.items() for iri in iris}
    if shared := sorted(name for name, iris in sharing.items() if len(iris) > 1):
        warn(f"several predicates end in {quoted(shared[0])}, so each such relation is named by its whole IRI")
    if any(getattr(object, "language", None) for _, _, object in triples):
        warn("texts are stored without their language tags")
    return [
        Cells(number, REQUIRED, (mention(subject), relations[str(predicate)], mention(object)))
        for number, (subject, predicate, object) in enumerate(triples, 1)
    ]


def _triples(file: TextFile) -> list[tuple[Any, Any, Any]]:
    """In the order of the file, which a graph would lose."""
    import rdflib
    from rdflib.store import Store

    found: dict[tuple[Any, Any, Any], None] = {}

    class InOrder(Store):  # type: ignore[misc]
        def add(self, triple: Any, *_: Any, **__: Any) -> None:
            found[triple] = None

    text = re.sub("\r\n?", "\n", file.read(limits.RECORD))
    format = "nt" if file.path.suffix.lower() == ".nt" else "turtle"
    try:
        rdflib.Graph(InOrder(), bind_namespaces="none").parse(data=text, format=format, publicID="file:///")
    except Exception as error:  # its parsers raise many kinds
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{file.path} seems to be N-Triples or Turtle, but cannot be read: {cause}") from None
    return list(found)


def _last_part(iri: str) -> str:
    part = re.split("[/#]" if "/" in iri else ":", iri.rstrip("/#"))[-1]
    return unquote(part).strip() or str(iri)


def _literal(term: Any) -> Value:
    value = as_number(term.value) if isinstance(term.value, Decimal) else term.value
    is_number = (isinstance(value, int) and abs(value) < 2**63) or (isinstance(value, float) and math.isfinite(value))
    return Value(value if is_number else str(term))
