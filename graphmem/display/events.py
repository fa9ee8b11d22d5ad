"""Events on a timeline. However short, each has a mark, and those that fall on one spot share it."""

from collections import defaultdict
from operator import attrgetter
from typing import NamedTuple

from graphmem.display.canvas import Axis, Canvas, fitted, text_width
from graphmem.values.records import Fact, described
from graphmem.values.rows import cell, counted

_SPOT = 5  # the width within which events share a mark
_MIN_BAR = 12  # the width from which an event that lasts is a bar
_MAX_OBJECTS = 6  # of one slot, that get a row each
_MAX_MARKS = 16  # in one row, beyond which they become columns
_MAX_BARS = 12  # in one row, beyond which they would hide each other


class Row(NamedTuple):
    label: str
    events: list[Fact]
    names_object: bool


def rows(events: list[Fact], room: int, names_subject: bool) -> list[Row]:
    """A row for each object, slot or relation: the finest of those that fits."""
    found: list[Row] = []
    for fields in (("subject", "relation", "object"), ("subject", "relation"), ("relation",)):
        groups = defaultdict[object, list[Fact]](list)
        key = attrgetter(*(field if field == "relation" else f"{field}_id" for field in fields))
        for event in events:
            groups[key(event)].append(event)
        named = [field for field in fields if field != "subject" or names_subject]
        found = [
            Row(" ".join(cell(getattr(group[0], field)) for field in named), group, "object" in named)
            for group in groups.values()
        ]
        slots = len({(event.subject_id, event.relation) for event in events})
        if len(found) <= (min(room, _MAX_OBJECTS * slots) if "object" in fields else room):
            break
    return sorted(sorted(found, key=lambda row: -len(row.events))[:room], key=lambda row: row.label)


def draw(canvas: Canvas, axis: Axis, row: Row, y: float, colour: str) -> None:
    """`y` is the top of the row. Where marks are crowded, the height of each says how many events it stands for."""
    placed = [(axis.at(e.valid_from, axis.start), axis.at(e.valid_to, axis.end), e) for e in row.events]
    lasts = len({(left, right) for left, right, _ in placed if right - left >= _MIN_BAR}) <= _MAX_BARS
    spots = defaultdict[tuple[int, int], list[tuple[float, float, Fact]]](list)
    for left, right, event in placed:
        spots[int(left // _SPOT), int(right // _SPOT) if lasts and right - left >= _MIN_BAR else 0].append(
            (left, right, event)
        )
    order, most = sorted(spots), max(map(len, spots.values()))
    for spot, following in zip(order, [*order[1:], None], strict=True):
        (left, right, first), count = spots[spot][0], len(spots[spot])
        title = str(first) if count == 1 else f"{counted(count, 'event')}, such as {first}"
        if spot[1]:
            box = {"x": left, "y": y, "width": right - left, "height": 22}
            canvas.add("rect", title, **box, fill=colour, fill_opacity=0.2, stroke=colour)
        if len(order) > _MAX_MARKS:
            height = 5 + 17 * count / most
            canvas.add("rect", title, x=spot[0] * _SPOT, y=y + 22 - height, width=_SPOT - 1, height=height, fill=colour)
            continue
        canvas.add("path", title, d=f"M{left:.1f},{y + 4:.1f} l6,7 l-6,7 l-6,-7z", fill=colour)
        own = cell(first.properties) if row.names_object else described(first)
        label = _shared(row, [event for _, _, event in spots[spot]]) if count > 1 else own
        room = (following[0] * _SPOT if following else axis.end + 16) - left - 16
        label = f"×{count}" if count > 1 and text_width(label) > room else label
        canvas.text(label if text_width(label) <= room else fitted(label, room), left + 9, y + 11)


def _shared(row: Row, events: list[Fact]) -> str:
    objects = [] if row.names_object else list(dict.fromkeys(cell(event.object) for event in events))
    return f"×{len(events)} {', '.join(objects)}".strip()
