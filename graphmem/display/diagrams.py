"""Nodes and edges: any small graph, and the causal graph of a run."""

import math
from collections import Counter, defaultdict
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np

from graphmem.display.canvas import COLOURS, Canvas, fitted, text_width
from graphmem.display.networks import of_rows, properties_of
from graphmem.runs.trajectory import Trajectory
from graphmem.values.records import Hop
from graphmem.values.rows import cell
from graphmem.values.steps import REPLY

_MAX_NODES, _MAX_STEPS = 30, 40
_MAX_ROWS = 2_000
_ROW_HEIGHT, _COLUMN_GAP = 32, 132


def graph(rows: list[Any]) -> str:
    """A forest reads best as an outline, from left to right. Anything with cycles is laid out by its distances."""
    whole = of_rows(rows[:_MAX_ROWS])
    plain = nx.Graph(whole.to_undirected(as_view=True))
    plain.remove_edges_from(list(nx.selfloop_edges(plain)))
    order, parents = _breadth_first(plain)
    order = order[:_MAX_NODES]
    labels = {n: fitted(whole.nodes[n].get("caption", whole.nodes[n].get("name")), 200) or "?" for n in order}
    sizes = {node: text_width(label) / 2 + 9 for node, label in labels.items()}
    is_forest = nx.is_forest(plain.subgraph(order))
    places = _outline(order, parents, sizes) if is_forest else _spread(nx.Graph(plain.subgraph(order)), order, sizes)
    taken = {row.fact.id: row.at for row in rows[:_MAX_ROWS] if isinstance(row, Hop)}
    canvas, captions = Canvas(), defaultdict[tuple[Any, Any], list[str]](list)
    details, repeats = defaultdict[tuple[Any, Any], list[str]](list), Counter[tuple[Any, Any, str]]()
    for source, target, about in whole.subgraph(order).edges(data=True):
        captions[source, target].append(name := about.get("relation") or about["label"])
        repeats[source, target, name] += bool(about.get("is_event"))
        if "name" in whole.nodes[source] and "label" not in whole.nodes[source]:  # a fact, and not a query's edge
            about_it = [cell(taken.get(about["id"])), cell(properties_of(about))[1:-1]]
            details[source, target].append(" · ".join(filter(None, about_it)))
    distinct = {caption for listed in captions.values() for caption in listed}
    has_more = any(map(any, details.values())) or any(count > 1 for count in repeats.values())
    named = is_forest or ((len(distinct) > 1 or has_more) and len(captions) <= 32)
    texts: list[tuple[str, float, float, str]] = []
    for (source, target), listed in captions.items():
        counts = {name: repeats[source, target, name] for name in listed}
        caption = ", ".join(f"{name} ×{count:,}" if count > 1 else name for name, count in counts.items())
        caption = fitted(caption, _COLUMN_GAP - 28 if is_forest else 130)
        # Properties go under the name, where the line stands for one edge and so they can be nobody else's.
        is_alone = len(listed) == 1 and (target, source) not in captions
        detail = fitted("".join(details[source, target]), _COLUMN_GAP - 20 if is_forest else 130) if is_alone else ""
        if source == target:
            texts.append((f"↻ {caption}", places[source][0], places[source][1] - 18, "middle"))
        elif is_forest:
            texts.append((caption, *_elbow(canvas, places, sizes, source, target, (target, source) in captions)))
            _, x, y, anchor = texts[-1]
            texts.append(
                (detail, x, y + 18, anchor) if anchor == "end" else (detail, x + text_width(caption) + 6, y, anchor)
            )
        else:
            spots = _straight(canvas, places, sizes, source, target)
            filled = [(x, y, text_width(text) / 2) for text, x, y, _ in texts] + [(*places[n], sizes[n]) for n in order]
            reach = text_width(caption) / 2
            free = ((a, b) for a, b in spots if all(abs(b - y) > 15 or abs(a - x) > w + reach for x, y, w in filled))
            is_echo = captions.get((target, source)) == listed and order.index(target) < order.index(source)
            if named and not is_echo:
                texts.append((caption, *next(free, spots[0]), "middle"))
                texts += [(detail, texts[-1][1], texts[-1][2] + 13, "middle")] if detail else []
    for text, x, y, anchor in texts:
        canvas.text(text, x, y, "faint halo", anchor)
    types = {node: _type_of(whole.nodes[node], getattr(rows, "_entity_types", {})) for node in order}
    kinds = sorted(set(types.values()) - {"", "value", "thing"})
    colours = {kind: COLOURS[min(place, len(COLOURS) - 1)] for place, kind in enumerate(kinds)}
    for node, (x, y) in places.items():
        style = "box dashed" if types[node] == "value" else "box"
        box = {"x": x - sizes[node], "y": y - 11, "width": 2 * sizes[node], "height": 22, "rx": 6}
        canvas.add("rect", "", **box, class_=style)
        if colour := colours.get(types[node]):
            canvas.add("rect", cell(types[node]), **box, fill=colour, fill_opacity=0.25, stroke=colour)
        canvas.text(labels[node], x, y, None, "middle")
    notes = [f"{len(order)} of {len(whole):,} nodes are drawn."] if len(order) < len(whole) else []
    notes += [f"It is of the first {_MAX_ROWS:,} of {len(rows):,} rows."] if len(rows) > _MAX_ROWS else []
    notes += [] if named else [f"Edges: {fitted(sorted(distinct), 500)}."]
    width, height = max(x + sizes[n] for n, (x, _) in places.items()), max(y for _, y in places.values())
    left, height = 16.0, height + (28 if colours else 0)
    for kind, colour in colours.items():
        if left > max(width, 400):
            left, height = 16, height + 18
        canvas.add("rect", x=left, y=height + 3, width=10, height=10, rx=2, fill=colour)
        canvas.text(label := fitted(kind, 140), left + 14, height + 8, "faint")
        width = max(width, (left := left + text_width(label) + 26) - 16)
    return canvas.svg(width + 16, height + 28, "A graph", " ".join(notes))


def _type_of(node: dict[str, Any], known: dict[str, str | None]) -> str:
    """An entity's own type. Any other node of a query has that of its table."""
    is_entity = node.get("label", "Entity") == "Entity"
    return str((node.get("type") or known.get(node.get("id", ""))) or "") if is_entity else str(node["label"])


def _breadth_first(plain: Any) -> tuple[list[Any], dict[Any, Any]]:
    order, parents, first = list[Any](), dict[Any, Any](), {node: at for at, node in enumerate(plain)}
    for part in sorted(nx.connected_components(plain), key=lambda part: (-len(part), min(first[n] for n in part))):
        is_chain = max(plain.degree(node) for node in part) <= 2
        root = min(part, key=lambda node: (plain.degree(node) * (1 if is_chain else -1), first[node]))
        found = {child: parent for parent, child in islice(nx.bfs_edges(plain, root), _MAX_NODES)}
        order, parents = [*order, root, *found], parents | found
        if len(order) >= _MAX_NODES:
            break
    return order, parents


def _outline(order: list[Any], parents: dict[Any, Any], sizes: dict[Any, float]) -> dict[Any, tuple[float, float]]:
    depths, children = dict[Any, int](), defaultdict[Any, list[Any]](list)
    for node in order:
        depths[node] = depths[parents[node]] + 1 if node in parents else 0
        children[parents.get(node)].append(node)
    if max(depths.values()) > 3:  # too wide for columns, so each node gets a row, indented under its parent
        tree = nx.DiGraph({node: children[node] for node in order})
        walked = [node for root in children[None] for node in nx.dfs_preorder_nodes(tree, root)]
        return {node: (16 + 24 * depths[node] + sizes[node], 30.0 + 46 * row) for row, node in enumerate(walked)}
    widths = [2 * max(sizes[n] for n in order if depths[n] == depth) for depth in range(max(depths.values()) + 1)]
    heights: dict[Any, float] = {}

    def place(node: Any, row: int) -> int:
        for child in children[node]:
            row = place(child, row)
        own = [heights[child] for child in children[node]]
        heights[node] = (own[0] + own[-1]) / 2 if own else 30.0 + _ROW_HEIGHT * row
        return row + (not own)

    place(None, 0)
    return {n: (16 + sum(widths[: depths[n]]) + _COLUMN_GAP * depths[n] + sizes[n], heights[n]) for n in order}


def _spread(plain: Any, order: list[Any], sizes: dict[Any, float]) -> dict[Any, tuple[float, float]]:
    distances = dict(nx.all_pairs_shortest_path_length(plain))
    far = 1 + max(length for lengths in distances.values() for length in lengths.values())
    ordered = nx.Graph()
    ordered.add_nodes_from(order)
    found = nx.kamada_kawai_layout(ordered, dist={a: {b: distances[a].get(b, far) for b in order} for a in order})
    points, half = np.array([found[node] for node in order]), np.array([sizes[node] for node in order])
    points = points @ np.linalg.svd(points - points.mean(axis=0))[2].T  # its long side lies flat
    extent = np.array([min(760, 230 * math.sqrt(len(order))), 125 * math.sqrt(len(order))])
    points *= extent / np.maximum(np.ptp(points, axis=0), 0.5)
    rank = np.subtract.outer(np.arange(len(order)), np.arange(len(order)))  # it breaks ties, and is 0 for a box itself
    for _ in range(200):  # push boxes apart
        across, down = np.moveaxis(points[:, None] - points[None], -1, 0)
        clash = (abs(across) < half[:, None] + half[None] + 16) & (abs(down) < 40) & (rank != 0)
        if not clash.any():
            break
        points[:, 1] += 2 * (clash * np.sign(down + 1e-6 * rank)).sum(axis=1)
    points -= [(points[:, 0] - half).min() - 16, points[:, 1].min() - 30]
    return {node: (float(x), float(y)) for node, (x, y) in zip(order, points, strict=True)}


def _tip(canvas: Canvas, x: float, y: float, angle: float) -> None:
    canvas.add("path", d="M0,0 l-8,-3.5 v7z", class_="tip", transform=f"translate({x:.1f} {y:.1f}) rotate({angle:.0f})")


def _elbow(canvas: Canvas, places: Any, sizes: Any, source: Any, target: Any, both: bool) -> tuple[float, float, str]:
    """An edge of an outline. Gives the place for its label."""
    left, right = sorted((source, target), key=lambda node: places[node][0] - sizes[node])
    (x1, y1), (x2, y2) = places[left], places[right]
    x1, x2 = x1 + sizes[left], x2 - sizes[right]
    if x2 - x1 < _COLUMN_GAP - 1:  # indented under its parent
        x1 = places[left][0] - sizes[left] + 10
        canvas.add("path", d=f"M{x1:.1f},{y1 + 11:.1f} V{y2:.1f} H{x2:.1f}", class_="line")
        _tip(canvas, *((x2, y2, 0) if right == target else (x1, y1 + 11, -90)))
        return x1 + 8 + (110 if both and right == source else 0), y2 - 23, "start"
    turn = x2 - _COLUMN_GAP + 34
    curve = f"M{x1:.1f},{y1:.1f} C{turn - 8:.1f},{y1:.1f} {turn - 26:.1f},{y2:.1f} {turn:.1f},{y2:.1f} H{x2:.1f}"
    canvas.add("path", d=curve, class_="line")
    _tip(canvas, *((x2, y2, 0) if right == target else (turn - 2, y2, 180)))
    return x2 - 10, y2 + (9 if both and right == source else -9), "end"


def _straight(canvas: Canvas, places: Any, sizes: Any, source: Any, target: Any) -> list[tuple[float, float]]:
    """Gives places for its label, best first."""
    (x1, y1), (x2, y2) = places[source], places[target]
    dx, dy = x2 - x1, y2 - y1
    start, stop = (min(sizes[node] / max(abs(dx), 1e-6), 12 / max(abs(dy), 1e-6)) for node in (source, target))
    ends = [(x1 + dx * part, y1 + dy * part) for part in (start, 1 - stop)]
    canvas.add("path", d="M{:.1f},{:.1f} L{:.1f},{:.1f}".format(*ends[0], *ends[1]), class_="line")
    _tip(canvas, *ends[1], math.degrees(math.atan2(dy, dx)))
    parts = [start + (1 - stop - start) * part for part in (0.5, 0.35, 0.65, 0.2, 0.8)]
    return [(x1 + dx * part, y1 + dy * part) for part in parts]


def causal_graph(run: Trajectory) -> str:
    """A row for each step, and an arc from each cause. Of a long run, what bears on the likeliest suspect."""
    suspects = run.suspects(1) if run.outcome != "success" and run.steps else []
    steps, canvas, note = list(run.steps), Canvas(), ""
    key = suspects[0] if suspects else steps[-1] if steps else None
    if key and len(steps) > _MAX_STEPS:
        related = {step.number for step in (*run.why(key), key, *run.impact(key))}
        steps.sort(key=lambda step: (step.number not in related, abs(step.number - key.number)))
        steps = sorted(steps[:_MAX_STEPS], key=lambda step: step.number)
        note = f"{_MAX_STEPS} of {len(run.steps):,} steps: those nearest to step {key.number}. to_html() has them all."
    heights = {step.number: 62 + 22 * row for row, step in enumerate(steps)}
    causes = {step.number for step in (*run.why(key), key)} if key else set()
    flags = {number: finding.kind.replace("_", " ") for finding in run.findings() for number in finding.steps}
    canvas.text(fitted(f"{run.id}: {run.outcome or 'no outcome'}", 780), 12, 16, "bold")
    canvas.text(fitted(run.task, 860), 12, 35, "faint")
    team = len({step.agent for step in steps}) > 1
    names = {s.number: fitted(s.agent if team and s.agent and s.tool == REPLY else s.tool, 200) for s in steps}
    column = 132 + 1.15 * max(map(text_width, names.values()), default=0)
    for step in steps:
        y = heights[step.number]
        for source in {link.step or 0 for link in step.links} & heights.keys():
            bend = 84 - min(100, 14 + 17 * math.log2(1 + (y - heights[source]) / 22))
            arc = f"M84,{heights[source]} C{bend:.0f},{heights[source]} {bend:.0f},{y} 84,{y}"
            style, opacity = ("cause", None) if step.number in causes else ("line", 0.5)
            canvas.add("path", d=arc, class_=style, opacity=opacity)
        suspicion = "suspect" if suspects and step.number == suspects[0].number else None
        problem = None if step.status == "ok" else step.status
        mark = ", ".join(filter(None, [suspicion, problem, flags.get(step.number)]))
        canvas.add("circle", cx=86, cy=y, r=3, class_="tip")
        canvas.text(str(step.number), 114, y, "faint", "end")
        canvas.text(names[step.number], 122, y, "bold")
        arguments = ", ".join(f"{name}: {cell(value)}" for name, value in step.arguments.items())
        said = arguments or " ".join(step.input.split())
        canvas.text(fitted(said, 830 - column - text_width(mark)), column, y, "faint")
        canvas.text(mark, 808, y, "bad", "end")
    legend = f"An arc joins a step to one that used it. Blue arcs lead to step {key.number}. " if key else ""
    return canvas.svg(820, 62 + 22 * len(steps), "The causal graph of a run", legend + note)
