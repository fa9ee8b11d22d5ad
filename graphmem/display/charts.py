"""Facts over time: a timeline, and the rectangles of belief on both axes."""

from collections import defaultdict
from datetime import datetime
from itertools import accumulate, pairwise, product
from operator import attrgetter

from graphmem.display import events
from graphmem.display.canvas import COLOURS, Axis, Canvas, fitted, text_width
from graphmem.values import times
from graphmem.values.records import Fact, described
from graphmem.values.rows import cell

_WIDTH, _ROW_HEIGHT, _TICK_LABELS = 820, 26, 14
_MAX_ROWS, _MAX_BARS, _MAX_PANELS = 28, 400, 4
_MAX_BELIEVED_EVENTS = 30


def _grouped(facts: list[Fact], *fields: str) -> list[list[Fact]]:
    groups, key = defaultdict[object, list[Fact]](list), attrgetter(*fields)
    for fact in facts:
        groups[key(fact)].append(fact)
    return list(groups.values())


def _valid_axis(facts: list[Fact], left: float) -> Axis:
    return Axis([end for fact in facts for end in (fact.valid_from, fact.valid_to)], left, _WIDTH - 16)


def _overlap(a: Fact, b: Fact) -> bool:
    return all(x.valid_from is None or y.valid_to is None or x.valid_from < y.valid_to for x, y in ((a, b), (b, a)))


def _grid(canvas: Canvas, axis: Axis, top: float, bottom: float) -> None:
    for x, label in axis.ticks(7):
        canvas.add("line", x1=x, x2=x, y1=top, y2=bottom, class_="grid")
        canvas.text(label if x + text_width(label) / 2 < _WIDTH else "", x, bottom + 11, "faint", "middle")


def timeline(facts: list[Fact]) -> str:
    """A row for each slot, or for each of its values where they overlap. The latest states are kept, and all events."""
    slots = _grouped([fact for fact in facts if not fact.is_event][-_MAX_BARS:], "subject_id", "relation")
    happened = [fact for fact in facts if fact.is_event]
    rows: list[tuple[Fact, list[Fact], bool]] = []
    for slot in sorted(slots, key=lambda slot: (str(slot[0].subject), slot[0].relation)):
        apart = any(_overlap(a, b) for a, b in pairwise(slot))
        rows += [(slot[0], row, apart) for row in (_grouped(slot, "object_id") if apart else [slot])]
    several = len({fact.subject_id for fact in (*(slot[0] for slot in slots), *happened)}) > 1
    marked = events.rows(happened, max(_MAX_ROWS - len(rows), _MAX_ROWS // 3), several)
    room = _MAX_ROWS - len(marked)
    rows = rows[-room:] if len(slots) == 1 and room else rows[:room]
    labels = [fitted(f"{first.subject} {first.relation}" if several else first.relation, 200) for first, _, _ in rows]
    labels += [fitted(row.label, 200) + (f" ({len(row.events):,})" if len(row.events) > 1 else "") for row in marked]
    shown = [fact for _, row, _ in rows for fact in row] + [event for row in marked for event in row.events]
    axis = _valid_axis(shown, max(map(text_width, labels)) + 24)
    heights = [_ROW_HEIGHT + (_TICK_LABELS if _has_ticks(axis, row) else 0) for _, row, _ in rows]
    heights += [_ROW_HEIGHT] * len(marked)
    canvas, (*tops, bottom) = Canvas(), accumulate(heights, initial=32)
    canvas.text("" if several else fitted(facts[0].subject, 600), 12, 16, "bold")
    _grid(canvas, axis, 30, bottom)
    if axis.first < times.now() < axis.last:
        now = axis.at(times.to_datetime(times.now()))
        canvas.add("line", x1=now, x2=now, y1=26, y2=bottom, class_="line dashed")
        canvas.text("now", now, 18, "faint", "middle")
    colours: dict[object, str] = {}
    for number, (first, row, apart) in enumerate(rows):
        y, unlabelled = tops[number], list[tuple[float, str]]()
        canvas.text(labels[number] if not number or rows[number - 1][0] is not first else "", 12, y + 11, "faint")
        for fact in row:
            colour = colours.setdefault(first.id if apart else fact.object_id, COLOURS[len(colours) % len(COLOURS)])
            left, right = axis.at(fact.valid_from, axis.start), axis.at(fact.valid_to, axis.end)
            right, point = max(right, left + 2), 0 if fact.valid_to else 8
            outline = f"M{left:.1f},{y} H{right - point:.1f} l{point},11 l{-point},11 H{left:.1f} Z"
            style = None if fact.valid_from else "dashed"
            canvas.add("path", str(fact), d=outline, fill=colour, fill_opacity=0.3, stroke=colour, class_=style)
            name = fitted(described(fact), 320)
            if len(row) > 1 and not fitted(name, right - left - 8):
                unlabelled.append((left, name))
            elif len(row) > 1 or text_width(name) <= right - left - 8:
                canvas.text(fitted(described(fact), right - left - 8), left + 5, y + 11)
            elif text_width(name) < _WIDTH - right - 10:
                canvas.text(name, right + 5, y + 11, "halo")
            else:
                canvas.text(fitted(name, left - axis.start), left - 5, y + 11, "halo", "end")
        _label_ticks(canvas, unlabelled, y + _ROW_HEIGHT + 4)
    for number, marks in enumerate(marked, len(rows)):
        y = tops[number]
        canvas.text(labels[number], 12, y + 11, "faint")
        colour = colours.setdefault((marks.events[0].relation,), COLOURS[len(colours) % len(COLOURS)])
        events.draw(canvas, axis, marks, y, colour)
    note = f"{len(shown):,} of {len(facts):,} facts are drawn." if len(shown) < len(facts) else ""
    return canvas.svg(_WIDTH, bottom + 26, "A timeline of facts", note)


def _has_ticks(axis: Axis, row: list[Fact]) -> bool:
    """Whether some bars of a shared row are too short for their labels."""
    rooms = ((fact, axis.at(fact.valid_to, axis.end) - axis.at(fact.valid_from, axis.start) - 8) for fact in row)
    return len(row) > 1 and any(not fitted(fitted(described(fact), 320), room) for fact, room in rooms)


def _label_ticks(canvas: Canvas, ticks: list[tuple[float, str]], y: float) -> None:
    """Under their row. Those that lie close together share a label, in their order."""
    groups: list[tuple[float, list[str]]] = []
    for x, name in sorted(ticks, key=lambda tick: tick[0]):
        if groups and x < groups[-1][0] + min(text_width(", ".join(groups[-1][1])) + 12, 200):
            groups[-1][1].append(name)
        else:
            groups.append((x, [name]))
    for (x, names), end in zip(groups, [*(x for x, _ in groups[1:]), _WIDTH], strict=False):
        canvas.text(fitted("↑" + ", ".join(names), end - x), x - 3, y, "faint halo")


def beliefs(versions: list[Fact]) -> str:
    """Valid time runs right, and recorded time up, a row for each state of belief. Overlaps go in panels."""
    panels: list[tuple[str, list[Fact]]] = []
    for slot in _grouped(versions, "subject_id", "relation"):
        title, latest = f"{cell(slot[0].subject)} {cell(slot[0].relation)}", slot[-_MAX_BARS:]
        if slot[0].is_event:  # those that were taken back, and then the latest
            latest = sorted(slot, key=lambda fact: fact.recorded_to is not None)[-_MAX_BELIEVED_EVENTS:]
        rivals = ((a, b) for a, b in product(latest, latest) if a.object_id != b.object_id)
        clash = any(_overlap(a, b) and _believed(b, a.recorded_from) for a, b in rivals)
        values = defaultdict[str, list[Fact]](list)
        for fact in latest:
            values[f"{title} {cell(fact.object)}" if clash else title].append(fact)
        panels += values.items()
    canvas, top, drawn = Canvas(), 8.0, 0
    for title, panel in sorted(panels, key=lambda each: -len(each[1]))[:_MAX_PANELS]:
        top, count = _panel(canvas, title, panel, top)
        drawn += count
    note = f"{drawn:,} of {len(versions):,} versions are drawn." if drawn < len(versions) else ""
    return canvas.svg(_WIDTH, top, "What was believed, on both time axes", note)


def _believed(fact: Fact, moment: datetime) -> bool:
    return fact.recorded_from <= moment and (fact.recorded_to is None or moment < fact.recorded_to)


def _panel(canvas: Canvas, title: str, versions: list[Fact], top: float) -> tuple[float, int]:
    changes = sorted({end for fact in versions for end in (fact.recorded_from, fact.recorded_to) if end})[-12:]
    versions = [fact for fact in versions if any(_believed(fact, moment) for moment in changes)]
    by_day = len({moment.date() for moment in changes}) == len(changes)
    labels = [moment.isoformat(" ", "milliseconds")[: 10 if by_day else 23] for moment in changes]
    axis = _valid_axis(versions, text_width(labels[0]) + 20)
    row = 40 if len(changes) < 6 else 28
    bottom = top + 40 + row * len(changes)
    heights = {moment: bottom - row * number for number, moment in enumerate(changes)}
    canvas.text(fitted(title, 760), 12, top + 10, "bold")
    canvas.text("believed from ↑", 12, top + 32, "faint")
    canvas.text("true from →", _WIDTH - 16, bottom + 26, "faint", "end")
    _grid(canvas, axis, top + 40, bottom)
    for moment, label in zip(changes, labels, strict=True):
        canvas.text(label, axis.start - 8, heights[moment] - 4, "faint", "end")
    colours: dict[str, str] = {}
    starts, labelled = {axis.at(fact.valid_from, axis.start) for fact in versions}, set[tuple[float, float]]()
    for fact in sorted(versions, key=lambda fact: (fact.valid_from is not None, fact.valid_from)):
        colour = colours.setdefault(fact.object_id, COLOURS[len(colours) % len(COLOURS)])
        left, right = axis.at(fact.valid_from, axis.start), axis.at(fact.valid_to, axis.end)
        low, high = heights.get(fact.recorded_from, bottom), heights[fact.recorded_to] if fact.recorded_to else top + 40
        shade, style = (0.14, "dashed") if fact.recorded_to else (0.35, None)
        box = {"x": left, "y": high, "width": max(right - left, 2.0), "height": low - high}
        canvas.add("rect", str(fact), **box, fill=colour, fill_opacity=shade, stroke=colour, class_=style)
        if fact.is_event:
            mark = f"M{left + 1:.1f},{(low + high) / 2 - 7:.1f} l6,7 l-6,7 l-6,-7z"
            canvas.add("path", str(fact), d=mark, fill=colour, fill_opacity=0.25 if style else 1, stroke=colour)
        dates = f"{cell(fact.valid_from and fact.valid_from.date())}..{cell(fact.valid_to and fact.valid_to.date())}"
        label = dates if title.endswith(f" {cell(fact.object)}") else cell(fact.object)
        label += f" {cell(fact.properties)}" if fact.properties else ""
        if not fact.is_event:
            canvas.text(fitted(label, right - left - 6), (left + right) / 2, (low + high) / 2, None, "middle")
        elif (spot := (left, (low + high) // 2)) not in labelled:  # beside its mark, as far as the next one
            labelled.add(spot)
            reach = min((x for x in starts if x > left), default=_WIDTH) - left - 18
            canvas.text(fitted(described(fact), reach), left + 10, (low + high) / 2, "halo")
    return bottom + 42, len(versions)
