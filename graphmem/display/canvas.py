"""Writes SVG. A picture brings its own background, in the colours of the offline pages, so it reads in any theme."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

from dateutil.relativedelta import relativedelta

from graphmem.display import pages
from graphmem.values import times
from graphmem.values.rows import cell, width as columns
from graphmem.values.times import DAY

COLOURS = ("#3987e5", "#e08a2e", "#2fa46a", "#b565d4", "#d9566b", "#22a5b5", "#a39a2b", "#8a8f99")
LETTER_WIDTH = 7.0  # a generous width for one character

# The units of an axis: each with its seconds, its round steps, and the part of an ISO time that labels it.
_UNITS = [
    ("microseconds", 1e-6, (1000, 10_000, 100_000), slice(17, 23)),
    ("seconds", 1, (1, 5, 15, 30), slice(11, 19)),
    ("minutes", 60, (1, 5, 15, 30), slice(11, 16)),
    ("hours", 3600, (1, 3, 6, 12), slice(5, 16)),
    ("days", 86_400, (1, 2, 7, 14), slice(10)),
    ("months", 2_629_800, (1, 3, 6), slice(7)),
    ("years", 31_557_600, (1, 2, 5, 10, 20, 50, 100, 500, 5000), slice(4)),
]
_FLOOR = {"microsecond": 0, "second": 0, "minute": 0, "hour": 0, "day": 1, "month": 1}
_RULES = """.gm text{font:12px system-ui,sans-serif;fill:var(--ink);dominant-baseline:central}
.gm .paper{fill:var(--paper)}.gm .box{fill:var(--panel);stroke:var(--faint)}.gm .grid{stroke:var(--line)}
.gm .line{fill:none;stroke:var(--faint)}.gm .tip{fill:var(--faint)}.gm .cause{fill:none;stroke:var(--cause)}
.gm text.faint{fill:var(--faint);font-size:11px}.gm text.bad{fill:var(--bad)}.gm text.bold{font-weight:600}
.gm text.halo{paint-order:stroke;stroke:var(--paper);stroke-width:4}.gm .dashed{stroke-dasharray:4 3}"""


@cache
def _style() -> str:
    shared = (Path(pages.__file__).parent / "shared.css").read_text()
    colours = re.findall(r"(--\w+): light-dark\((#\w+), (#\w+)\)", shared)
    light, dark = ("".join(f"{colour[0]}:{colour[theme]};" for colour in colours) for theme in (1, 2))
    return f".gm{{{light}}}@media (prefers-color-scheme:dark){{.gm{{{dark}}}}}{_RULES}"


def text_width(text: str) -> float:
    return columns(text) * LETTER_WIDTH


def fitted(value: object, room: float) -> str:
    """As much as fits, or nothing where too little would."""
    text = cell(value)[:200]
    if text_width(text) <= room:
        return text
    while text and text_width(text) + LETTER_WIDTH > room:
        text = text[:-1]
    return text + "…" if len(text) >= 3 else ""


class Canvas:
    def __init__(self) -> None:
        self._parts: list[str] = []

    def add(self, tag: str, content: str = "", **attributes: object) -> None:
        given = {name.rstrip("_").replace("_", "-"): value for name, value in attributes.items() if value is not None}
        listed = "".join(f' {n}="{escape(str(round(v, 1) if isinstance(v, float) else v))}"' for n, v in given.items())
        content = re.sub("[\ufffe\uffff]", "\ufffd", escape(content))
        inner = content if tag == "text" or not content else f"<title>{content}</title>"
        self._parts.append(f"<{tag}{listed}>{inner}</{tag}>")

    def text(self, text: str, x: float, y: float, style: str | None = None, anchor: str | None = None) -> None:
        if text:
            self.add("text", text, x=x, y=y, class_=style, text_anchor=anchor)

    def svg(self, width: float, height: float, title: str, note: str = "") -> str:
        """`note` says what was left out."""
        if note:
            self.text(note, 12, height + 4, "faint")
            width, height = max(width, text_width(note)), height + 20
        size = f'width="{width:.0f}" height="{height:.0f}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="gm" role="img" {size} '
            f'viewBox="0 0 {width:.0f} {height:.0f}" '
            f'style="max-width:100%;height:auto"><title>{escape(title)}</title><style>{_style()}</style>'
            f'<rect class="paper" {size} rx="6"/>{"".join(self._parts)}</svg>'
        )


class Axis:
    """Maps times to places. An unknown start and an open end reach its two edges."""

    def __init__(self, moments: list[datetime | None], start: float, end: float) -> None:
        known = [times.micros(moment) for moment in moments if moment] or [times.now()]
        margin = (max(known) - min(known)) or DAY
        self.first = max(min(known) - margin // 25, times.FIRST)
        self.last = min(max(known) + margin // 5 + 1, times.LAST)
        self.start, self.end = start, end

    def at(self, moment: datetime | None, otherwise: float = 0) -> float:
        if moment is None:
            return otherwise
        share = (times.micros(moment) - self.first) / max(self.last - self.first, 1)
        return self.start + share * (self.end - self.start)

    def ticks(self, most: int) -> Iterator[tuple[float, str]]:
        """Round moments, with their labels."""
        first, last = times.to_datetime(self.first), times.to_datetime(self.last)
        seconds = (last - first).total_seconds() / most
        spacings = [(unit, n, label) for unit, size, steps, label in _UNITS for n in steps if n * size >= seconds]
        unit, step, label = spacings[0] if spacings else ("years", 5000, slice(4))
        floor: dict[str, Any] = dict(list(_FLOOR.items())[: [name for name, *_ in _UNITS].index(unit) + 1])
        origin = first.replace(**floor, year=max(first.year // step * step, 1) if unit == "years" else first.year)
        for number in count():
            try:
                moment = origin + relativedelta(**{unit: step * number})  # type: ignore[arg-type]
            except (ValueError, OverflowError):
                return
            if moment > last:
                return
            if moment >= first:
                yield self.at(moment), moment.isoformat(" ", "microseconds")[label]
