"""Where `schema/`, `queries/` and the example data are: inside a wheel's package, or beside a checkout's."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "schema").is_dir() else _PACKAGE.parent

SCHEMA = _ROOT / "schema"
QUERIES = _ROOT / "queries"
EXAMPLES = _ROOT / "examples" / "data"
