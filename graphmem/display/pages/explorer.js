const ROW = 32, GAP = 128, LETTER = 7.2, MOST = 60, MOST_FAR = 24, DAY = 86_400_000;
const entities = data.entities.map(([name, type]) => ({ name, type, versions: [] }));
const versions = data.versions.map(([subject, relation, object, from, to, since, until, fact, properties, isEvent]) => ({ subject, relation, object, from, to, since, until, fact, properties, isEvent }));
for (const version of versions) for (const end of new Set([version.subject, version.object])) entities[end].versions.push(version);
const within = (time, from, to) => (from === null || from <= time) && (to === null || time < to);
const day = (time) => (time === null ? "" : new Date(time).toISOString().slice(0, 19).replace("T", " ").replace(" 00:00:00", ""));
const span = (from, to) => `${day(from) || "an unknown start"} ${to === null ? "onward" : `to ${day(to)}`}`;
const when = (version) => (version.isEvent && version.from !== null && (day(version.from) === day(version.to) || (version.from % DAY === 0 && version.to - version.from === DAY)) ? day(version.from) : span(version.from, version.to));
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const width = (text) => [...text].reduce((sum, letter) => sum + (letter > "\u2e7f" ? 1.8 : 1), 0) * LETTER + 20;
let focus = data.focus, selected = null;

/** A slider that stops at each moment when something changed near the focus. */
function axis(id, label, fields, start) {
  const input = el("input", { type: "range", id, min: 0, ariaLabel: label }), output = el("output", { id: `${id}-at` });
  const self = { time: start, nodes: [el("label", { htmlFor: id, className: "faint" }, label), input, output] };
  let stops = [];
  self.fit = (near) => {
    stops = [...new Set([start, self.time, ...near.flatMap((version) => fields.map((field) => (version.isEvent && field === "to" ? null : version[field])))])].filter((time) => time !== null).sort((a, b) => a - b);
    input.max = stops.length - 1;
    input.value = stops.indexOf(self.time);
    output.textContent = input.ariaValueText = day(self.time);
  };
  input.oninput = () => {
    self.time = stops[input.value];
    output.textContent = input.ariaValueText = day(self.time);
    draw();
  };
  return self;
}

const valid = axis("valid", "True at", ["from", "to"], data.now);
const known = axis("known", "As known at", ["since", "until"], versions.reduce((last, v) => Math.max(last, v.since, v.until ?? v.since), versions[0]?.since ?? data.now));
/** An event counts from its start on. */
const holds = (version) => within(valid.time, version.from, version.isEvent ? null : version.to) && within(known.time, version.since, version.until);
const other = (version, entity) => (version.subject === entity ? version.object : version.subject);
const graph = svg("svg", { id: "graph" }), detail = el("aside", { id: "detail" }), found = el("div", { id: "found" }), status = el("span", { id: "status", className: "faint" });
const search = el("input", { type: "search", placeholder: "Search entities", ariaLabel: "Search entities", oninput: list });
const far = el("input", { type: "checkbox", id: "far", checked: true, onchange: draw });
const scroller = el("div", { id: "scroller" }, graph);

/** A tree from the focus, left to right, with a row for each leaf, so that no two names overlap. */
function layout() {
  const root = { entity: focus, depth: 0, children: [] }, nodes = new Map([[focus, root]]), skipped = new Set();
  for (const node of nodes.values()) {
    if (node.depth > Number(far.checked) || (node.depth && entities[node.entity].type === "value")) continue;
    const label = (version) => `${version.subject !== node.entity} ${version.relation} ${entities[other(version, node.entity)].name}`;
    for (const version of entities[node.entity].versions.filter(holds).sort((a, b) => label(a).localeCompare(label(b), "en", { numeric: true }))) {
      const entity = other(version, node.entity);
      if (nodes.has(entity)) continue;
      if (nodes.size >= (node.depth ? MOST_FAR : MOST)) skipped.add(entity);
      else node.children.push(nodes.set(entity, { entity, depth: node.depth + 1, parent: node, children: [] }).get(entity));
    }
  }
  const columns = [0, 0, 0];
  let rows = 0;
  (function place(node) {
    node.label = cut(entities[node.entity].name, 30);
    columns[node.depth] = Math.max(columns[node.depth], (node.width = width(node.label)));
    node.children.forEach(place);
    node.y = node.children.length ? (node.children[0].y + node.children.at(-1).y) / 2 : ROW * ++rows;
  })(root);
  for (const node of nodes.values()) node.x = 16 + columns.slice(0, node.depth).reduce((sum, each) => sum + each + GAP, 0);
  return { nodes, skipped: skipped.size, height: ROW * (rows + 1), width: Math.max(...[...nodes.values()].map((node) => node.x + node.width)) + 60 };
}

function clickable(className, title, act, ...children) {
  const group = svg("g", { class: className, tabindex: 0, role: "button", "aria-label": title }), tip = svg("title", {});
  tip.textContent = title;
  group.append(tip, ...children);
  group.onclick = act;
  group.onkeydown = (event) => event.key === "Enter" && act();
  return group;
}

const text = (content, attributes) => Object.assign(svg("text", attributes), { textContent: content });
const words = (version) => `${entities[version.subject].name} ${version.relation} ${entities[version.object].name}`;

/** The events of one relation between two entities share an edge. The selected one stands for them, or else the latest. */
function bundles(shown) {
  const found = new Map();
  for (const version of shown) {
    const key = version.isEvent ? JSON.stringify([version.subject, version.relation, version.object]) : version;
    (found.get(key) ?? found.set(key, []).get(key)).push(version);
  }
  return [...found.values()].map((bundle) => bundle.sort((a, b) => (b === selected) - (a === selected) || b.from - a.from));
}

function edge([version, ...others], nodes, rank) {
  const from = nodes.get(version.subject), to = nodes.get(version.object), [a, b] = from.depth <= to.depth ? [from, to] : [to, from];
  const inTree = b.parent === a, x1 = a.x + a.width, x2 = a.depth === b.depth ? b.x + b.width : b.x, y2 = b.y + (inTree || a.depth === b.depth ? [0, 10, -10][rank % 3] : 8);
  const bend = Math.max(x1, x2) + 44, turn = x2 - GAP + 34, loop = a === b ? 8 : 0;
  const points = a.depth === b.depth ? [[x1, a.y - loop], [bend, a.y - loop], [bend, y2 + loop], [x2, y2 + loop]] : [[x1, a.y], [turn - 8, a.y], [turn - 26, y2], [turn, y2]];
  const forward = a === from, line = a.depth === b.depth ? "" : forward ? ` L${x2},${y2}` : `${x2},${y2} L`;
  const d = forward ? `M${points[0]} C${points.slice(1).join(" ")}${line}` : `M${line}${points[3]} C${points.slice(0, 3).reverse().join(" ")}`;
  const label = inTree || selected === version ? [text((forward ? "" : "← ") + (others.length ? `${cut(version.relation, 10)} ×${others.length + 1}` : cut(version.relation, 16)), a.depth === b.depth ? { x: bend - 6, y: (a.y + b.y) / 2 } : { x: x2 - 12, y: y2 - (rank ? 0 : 9), "text-anchor": "end" })] : [];
  return clickable(`edge ${version.isEvent ? "event" : ""} ${inTree ? "" : "cross"} ${selected === version ? "selected" : ""}`, words(version), () => { selected = version; draw(); },
    svg("path", { class: "hit", d }), svg("path", { class: "line", d }), ...label);
}

function draw() {
  const { nodes, skipped, width, height } = layout(), ranks = new Map();
  const shown = [...new Set([...nodes.keys()].flatMap((entity) => entities[entity].versions))].filter((v) => holds(v) && nodes.has(v.subject) && nodes.has(v.object));
  selected = selected && (shown.find((version) => version.fact === selected.fact) ?? selected);
  const edges = bundles(shown);
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" });
  arrow.append(svg("path", { d: "M0,0 L8,4 L0,8z" }));
  const rank = (version) => { const pair = String([version.subject, version.object].sort()); return ranks.set(pair, (ranks.get(pair) ?? -1) + 1).get(pair); };
  for (const [name, value] of Object.entries({ width, height })) graph.setAttribute(name, value);
  graph.replaceChildren(arrow, ...edges.map((bundle) => edge(bundle, nodes, rank(bundle[0]))), ...[...nodes.values()].map((node) =>
    clickable(`node ${node.depth ? "" : "focus"} ${entities[node.entity].type === "value" ? "value" : ""}`, entities[node.entity].name, () => centre(node.entity),
      svg("rect", { x: node.x, y: node.y - 12, width: node.width, height: 24, rx: 6 }), text(node.label, { x: node.x + node.width / 2, y: node.y, "text-anchor": "middle" }))));
  status.textContent = `${shown.length} fact${shown.length === 1 ? "" : "s"}${skipped ? `; ${skipped} more neighbours are not drawn` : ""}`;
  detail.replaceChildren(...(selected ? describe(selected, edges.find((bundle) => bundle[0] === selected) ?? []) : overview()).flat().filter(Boolean));
  return nodes.get(focus);
}

const faint = (content) => el("div", { className: "faint" }, content);

const item = (version) => el("button", { className: "item", onclick: () => { selected = version; draw(); } },
  el("span", { className: holds(version) ? "" : "faint" }, words(version)), faint([when(version), version.properties].filter(Boolean).join(" · ")));

function overview() {
  const believed = entities[focus].versions.filter((version) => within(known.time, version.since, version.until));
  believed.sort((a, b) => holds(b) - holds(a) || a.isEvent - b.isEvent || (b.from ?? -Infinity) - (a.from ?? -Infinity));
  return [el("h1", {}, entities[focus].name), faint("Select an edge for its evidence, or an entity to go there."),
    section("Its facts, as known then", believed, item)];
}

function describe(version, bundle) {
  const { items, more } = data.evidence[version.fact], believed = within(known.time, version.since, version.until);
  const seen = items.filter(([, , since, until]) => within(believed ? known.time : version.since, since, until));
  const chain = data.chains[seen.find((item) => item[4])?.[4]];
  return [el("h1", {}, words(version)), !holds(version) && el("div", { className: "bad" }, believed ? (version.isEvent ? "It has not happened yet." : "It does not hold at this time.") : "It was not believed at this time."),
    version.properties && el("div", {}, version.properties), faint(`${version.isEvent ? "Happened" : "True from"} ${when(version)}`), faint(`Believed from ${span(version.since, version.until)}`),
    section("Evidence", seen, ([about, said]) => el("div", {}, faint(about), el("pre", {}, said))), more > 0 && faint(`… and ${more} more`),
    chain && section(`Chain, in ${chain.run}`, chain.steps, ([number, tool, input, used]) => el("div", { className: "item" }, el("b", {}, `${number} ${tool} `), input, used && faint(`used ${used}`))),
    chain?.more > 0 && faint(`… after ${chain.more} earlier steps`), section("Its other events, latest first", bundle.slice(1), item)];
}

function centre(entity) {
  [focus, selected] = [entity, null];
  const own = entities[focus].versions, near = [...new Set(own.map((version) => other(version, focus)))].slice(0, MOST_FAR);
  for (const each of [valid, known]) each.fit([...own, ...near.flatMap((entity) => entities[entity].versions.slice(0, 200))]);
  const root = draw();
  scroller.scrollTo(0, root.y - scroller.clientHeight / 2);
}

function list() {
  const wanted = search.value.trim().toLowerCase(), exact = (index) => entities[index].name.toLowerCase() === wanted;
  const matches = [...entities.keys()].filter((index) => (wanted || entities[index].type !== "value") && entities[index].name.toLowerCase().includes(wanted));
  matches.sort((a, b) => exact(b) - exact(a) || entities[b].versions.length - entities[a].versions.length);
  found.replaceChildren(...section("Entities", matches, (index) => el("button", { className: "item", onclick: () => centre(index) }, cut(entities[index].name, 60)), 100).filter(Boolean));
  if (!matches.length) found.append(faint("Nothing has such a name."));
}

search.onkeydown = (event) => event.key === "Enter" && found.querySelector("button")?.click();
document.body.append(
  el("header", {}, el("h1", {}, data.title), valid.nodes, known.nodes),
  el("main", {}, el("aside", {}, search, data.has_more && el("div", { className: "bad" }, `Some versions of facts further off are not on this page.`), found),
    el("div", { id: "middle" }, el("div", { id: "tools" }, el("label", {}, far, " two hops"), status), scroller), detail));
if (entities.length) {
  list();
  centre(focus);
} else status.textContent = "There are no facts yet.";
