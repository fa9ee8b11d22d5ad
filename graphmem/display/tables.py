"""Results as HTML. It sets no colour but a translucent grey, so that it reads in any theme."""

from html import escape
from typing import Any

from graphmem.experience.overview import Overview
from graphmem.experience.results import Consolidation
from graphmem.recall.results import Recall
from graphmem.runs.trajectory import Trajectory
from graphmem.values.answers import Answer
from graphmem.values.rows import Record, Rows, Sections, cell, shorten
from graphmem.values.steps import Readout

_MAX_ROWS = 30
_MAX_READOUTS = 5
_CELL_STYLE = 'style="text-align:left;vertical-align:top;padding:.25em .6em"'


def of(result: Any) -> str:
    # Notebooks would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{_of(result)}</div>'


def _of(result: Any) -> str:
    if isinstance(result, Consolidation):
        conflicts = f"<p><b>contradictions</b></p>{table(result.contradictions)}" if result.contradictions else ""
        return f"<p>{escape(result.summary)}</p>{_grid(*result._outline()) if result.patterns else ''}{conflicts}"
    if isinstance(result, Sections):
        sections = "".join(f"<p><b>{name}</b></p>{table(rows)}" for name, rows in result._sections().items())
        return _opening(result) + sections or _faint(repr(result))
    if isinstance(result, Trajectory):
        return table(result.steps)
    if isinstance(result, Readout):
        return _readout(result)
    if isinstance(result, Record):
        values = {name: getattr(result, name) for name in result._columns()}
        return _grid([], [[name, cell(value)] for name, value in values.items() if value not in (None, (), {})])
    if result and isinstance(result[0], Readout):
        return "".join(map(_readout, result[:_MAX_READOUTS])) + _cut_note(_MAX_READOUTS, len(result), "facts")
    return table(result)


def _opening(result: Sections) -> str:
    """What its tables do not say."""
    answer = result.answer if isinstance(result, Recall) else result
    if isinstance(answer, Answer) and answer:
        return f"<p><b>{_text(cell(str(answer)))}</b></p>{_faint(f'read as: {cell(answer.reading)}')}"
    return f"<p>{escape(result.summary)}</p>" if isinstance(result, Overview) else ""


def table(rows: Rows[Any]) -> str:
    heads, cells = rows._table(_MAX_ROWS)
    used = [at for at, head in enumerate(heads) if head not in ("reason", "at") or any(line[at] for line in cells)]
    cut = "There are more events than these." if rows._of_facts else "The query had more rows than max_rows."
    note = _faint(cut) if rows.truncated else "" if rows else _faint("No rows.")
    grid = _grid([heads[at] for at in used], [[line[at] for at in used] for line in cells])
    return grid + _cut_note(_MAX_ROWS, len(rows), "rows") + note


def _grid(heads: list[str], cells: list[list[str]]) -> str:
    def line(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag} {_CELL_STYLE}>{_text(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(line("td", texts) for texts in cells)
    return f'<table style="table-layout:auto"><thead>{line("th", heads)}</thead><tbody>{body}</tbody></table>'


def _text(text: str) -> str:
    shown = escape(shorten(text, 200))
    return f'<span style="white-space:nowrap">{shown}</span>' if len(text) <= 24 else shown


def _faint(text: str) -> str:
    return f'<div style="opacity:.7">{escape(text)}</div>'


def _cut_note(shown: int, total: int, noun: str) -> str:
    return _faint(f"The first {shown} of {total:,} {noun}.") if total > shown else ""


def _readout(item: Readout) -> str:
    fact = item.fact
    said = f"<b>{_text(cell(fact.subject))}</b> {_text(cell(fact.relation))} <b>{_text(cell(fact.object))}</b>"
    until = f" to {cell(fact.valid_to)}" if fact.valid_to else ""
    said += _faint(f"from {cell(fact.valid_from) or 'an unknown start'}{until}")
    said += _faint(shorten(cell(fact.properties), 200)) if fact.properties else ""
    for seen in item.evidence[:3]:
        source = _faint(cell(f"{seen.id}: {seen.speaker or seen.kind}"))
        said += f'<div style="margin-top:.6em">{source}{_text(cell(seen.text))}</div>'
    said += _cut_note(3, len(item.evidence), "observations")
    steps = [[str(s.number), cell(s.tool), shorten(cell(s.input), 80), cell(s.links)] for s in item.chain[-_MAX_ROWS:]]
    chain = _grid(["step", "tool", "input", "used"], steps) if steps else _faint("No step led to it.")
    chain += _faint(f"The last {_MAX_ROWS} of {len(item.chain):,} steps.") if len(item.chain) > _MAX_ROWS else ""
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:1.5em;padding:.6em 0;border-top:1px solid #8886">'
        f'<div style="flex:1 1 14em;overflow-wrap:anywhere">{said}</div>'
        f'<div style="flex:2 1 28em">{chain}</div></div>'
    )
