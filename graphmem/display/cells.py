"""How results look in a notebook: tables, and static pictures that need no script and no network."""

import base64
from typing import Any

from graphmem.display import charts, diagrams, skills, tables
from graphmem.experience.results import Skill
from graphmem.runs.trajectory import Trajectory
from graphmem.values.elements import elements_in
from graphmem.values.rows import Rows


def picture(result: Any) -> str | None:
    if isinstance(result, Trajectory):
        return diagrams.causal_graph(result)
    if isinstance(result, Skill):
        return skills.picture([result])
    if not isinstance(result, Rows) or not result:
        return None
    if isinstance(result[0], Skill):
        return skills.picture(result)
    if result._picture in ("timeline", "beliefs"):
        return (charts.timeline if result._picture == "timeline" else charts.beliefs)(result)
    is_graph = result._picture == "graph" or any(True for _ in elements_in(result[:200]))
    return diagrams.graph(result) if is_graph else None


def html(result: Any) -> str:
    return _with(picture(result), result)


def bundle(result: Any) -> dict[str, str]:
    """Viewers such as GitHub's strip inline SVG from a notebook, but keep an image."""
    if (svg := picture(result)) is None:
        return {"text/html": _with(None, result)}
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    image = f'<img src="{source}" alt="A picture of the table below" style="max-width:100%">'
    return {"text/html": _with(image, result), "image/svg+xml": svg}


def _with(drawn: str | None, result: Any) -> str:
    table = tables.of(result)
    return table if drawn is None else f"<div>{drawn}<details><summary>As a table</summary>{table}</details></div>"
