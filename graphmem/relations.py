"""The relations that are built in."""

from functools import cache

from graphmem.model import Relation
from graphmem.resources import SCHEMA


@cache
def built_in_relations() -> dict[str, Relation]:
    import tomllib

    listed = tomllib.loads((SCHEMA / "relations.toml").read_text(encoding="utf-8"))
    return {name: Relation(name, r["cardinality"], tuple(r.get("depends_on", ()))) for name, r in listed.items()}
