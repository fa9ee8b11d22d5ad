const ROW = 32, GAP = 128, LETTER = 7.2, MOST = 60, MOST_FAR = 24, DAY = 86_400_000;
const entities = data.entities.map(([name, type]) => ({ name, type, versions: [] }));
const versions = data.versions.map(([subject, relation, object, from, to, since, until, fact, properties, isEvent]) => ({ subject, relation, object, from, to, since, until, fact, properties, isEvent }));
for (const version of versions) for (const end of new Set([version.subject, version.object])) entities[end].versions.push(version);
const within = (time, from, to) => (from === null || from <= time) && (to === null || time < to);
const iso = (time) => new Date(Math.floor(time)).toISOString().slice(0, 19).replace("T", " ");
const day = (time) => (time === null ? "" : iso(time).replace(" 00:00:00", ""));
const micros = (time) => Math.round((time - Math.floor(time / 1000) * 1000) * 1000);
const exact = (time) => (micros(time) ? `${iso(time)}.${String(micros(time)).padStart(6, "0")}` : day(time));
const span = (from, to) => `${day(from) || "an unknown start"} ${to === null ? "onward" : `to ${day(to)}`}`;
const when = (version) => (version.isEvent && version.from !== null && (day(version.from) === day(version.to) || (version.from % DAY === 0 && version.to - version.from === DAY)) ? day(version.from) : span(version.from, version.to));
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const width = (text) => [...text].reduce((sum, letter) => sum + (letter > "\u2e7f" ? 1.8 : 1), 0) * LETTER + 20;
let focus = data.focus, selected = null;

/** A year, month, day or time, in UTC. Null for anything else. */
function parsed(text) {
  const found = /^(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?Z?)?)?)?$/.exec(text.trim());
  if (!found) return null;
  const [month, date, hour, minute, second] = ["01", "01", "00", "00", "00"].map((otherwise, at) => (found[at + 2] ?? otherwise).padStart(2, "0"));
  const spelled = `${found[1]}-${month}-${date} ${hour}:${minute}:${second}`, time = Date.parse(`${spelled.replace(" ", "T")}Z`);
  return Number.isNaN(time) || iso(time) !== spelled ? null : (time * 1000 + Number((found[7] ?? "").padEnd(6, "0"))) / 1000;
}

/** A slider that stops at each moment when something changed near the focus, and a box for any other. */
function axis(id, label, fields, start) {
  const input = el("input", { type: "range", id, min: 0, ariaLabel: label });
  const box = el("input", { type: "text", id: `${id}-at`, className: "time", ariaLabel: `${label}, as a date`, placeholder: "2024-05-15", spellcheck: false });
  const self = { start, time: start, nodes: [el("label", { htmlFor: box.id, className: "faint" }, label), box, input] };
  let stops = [], changes = [];
  self.show = () => {
    stops = [...new Set([self.start, self.time, ...changes])].filter((time) => time !== null).sort((a, b) => a - b);
    input.max = stops.length - 1;
    input.value = stops.indexOf(self.time);
    name();
  };
  self.fit = (near) => {
    changes = near.flatMap((version) => fields.map((field) => (version.isEvent && field === "to" ? null : version[field])));
    self.show();
  };
  function name() {
    const isAmbiguous = stops.some((time) => time !== self.time && iso(time) === iso(self.time));
    box.value = input.ariaValueText = isAmbiguous ? exact(self.time) : day(self.time);
    box.ariaInvalid = false;
  }
  input.oninput = () => {
    self.time = stops[input.value];
    name();
    draw();
    remember(address(), false);
  };
  box.onchange = () => {
    const time = parsed(box.value);
    if (time === null) {
      box.ariaInvalid = true;
      reason.replaceChildren(el("span", { className: "bad" }, `“${box.value}” is no date. Type one such as 2024-05-15, or 2024-05-15 09:30, in UTC.`));
    } else move(self, time);
  };
  return self;
}

function move(which, time) {
  which.time = time;
  which.show();
  draw();
  remember(address(), true);
}

const valid = axis("valid", "True at", ["from", "to"], data.now);
const known = axis("known", "As known at", ["since", "until"], data.known ?? versions.reduce((last, v) => Math.max(last, v.since, v.until ?? v.since), versions[0]?.since ?? data.now));
const isBelieved = (version) => within(known.time, version.since, version.until);
/** An event counts from its start on. */
const holds = (version) => within(valid.time, version.from, version.isEvent ? null : version.to) && isBelieved(version);
const other = (version, entity) => (version.subject === entity ? version.object : version.subject);
const graph = svg("svg", { id: "graph" }), detail = el("aside", { id: "detail" }), found = el("div", { id: "found" }), status = el("span", { id: "status", className: "faint" });
const search = el("input", { type: "search", placeholder: "Search entities", ariaLabel: "Search entities", oninput: list });
const far = el("input", { type: "checkbox", id: "far", checked: true, onchange: draw });
const scroller = el("div", { id: "scroller" }, graph), reason = el("div", { id: "reason", role: "status" }), legend = el("span", { id: "legend" });
const types = [...new Set(entities.map((entity) => entity.type))].filter((type) => type && type !== "value").sort();
const colourOf = (entity) => data.colours[Math.min(types.indexOf(entities[entity].type), data.colours.length - 1)];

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
  group.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    act();
    graph.querySelector(".edge.selected, .node.focus")?.focus();
  });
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
  return clickable(`edge ${version.isEvent ? "event" : ""} ${inTree ? "" : "cross"} ${selected === version ? "selected" : ""}`, words(version), () => choose(version),
    svg("path", { class: "hit", d }), svg("path", { class: "line", d }), ...label);
}

/** The same fact, as it was believed at the recorded time. A correction may have given it other dates. */
function versionThen(version) {
  const isSame = (each) => each.fact === version.fact;
  const isRedated = (each) => !version.isEvent && ["subject", "relation", "object"].every((field) => each[field] === version[field]) &&
    (each.from ?? -Infinity) < (version.to ?? Infinity) && (version.from ?? -Infinity) < (each.to ?? Infinity);
  const believed = entities[version.subject].versions.filter(isBelieved);
  return believed.includes(version) ? version : (believed.find(isSame) ?? believed.find(isRedated) ?? version);
}

/** The latest moment at which one of the entity's facts holds, no later than the present one if there is such. */
function nearest(entity) {
  const starts = entities[entity].versions.filter(isBelieved).map((version) => version.from ?? (version.to === null ? valid.time : version.to - DAY)).sort((a, b) => a - b);
  return starts.findLast((time) => time <= valid.time) ?? starts[0];
}

function whyEmpty() {
  const { name, versions: own } = entities[focus], time = nearest(focus), first = own.reduce((least, version) => Math.min(least, version.since), Infinity);
  const offer = (which, to) => el("button", { className: "link", onclick: () => move(which, to) }, `Go to ${day(to)}`);
  if (!own.length) return [`This page has no fact of ${name}.`];
  if (time !== undefined) return [`No fact of ${name} holds at ${day(valid.time)}. `, offer(valid, time)];
  return [`${first > known.time ? "Nothing was known yet" : "Nothing was believed any more"} of ${name} at ${day(known.time)}. `, offer(known, first)];
}

function draw() {
  const { nodes, skipped, width, height } = layout(), ranks = new Map();
  const shown = [...new Set([...nodes.keys()].flatMap((entity) => entities[entity].versions))].filter((v) => holds(v) && nodes.has(v.subject) && nodes.has(v.object));
  selected = selected && versionThen(selected);
  const edges = bundles(shown);
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" });
  arrow.append(svg("path", { d: "M0,0 L8,4 L0,8z" }));
  const rank = (version) => { const pair = String([version.subject, version.object].sort()); return ranks.set(pair, (ranks.get(pair) ?? -1) + 1).get(pair); };
  for (const [name, value] of Object.entries({ width, height })) graph.setAttribute(name, value);
  graph.replaceChildren(arrow, ...edges.map((bundle) => edge(bundle, nodes, rank(bundle[0]))), ...[...nodes.values()].map((node) =>
    clickable(`node ${node.depth ? "" : "focus"} ${entities[node.entity].type === "value" ? "value" : ""}`, entities[node.entity].name, () => go(node.entity),
      tinted(svg("rect", { x: node.x, y: node.y - 12, width: node.width, height: 24, rx: 6 }), colourOf(node.entity)), text(node.label, { x: node.x + node.width / 2, y: node.y, "text-anchor": "middle" }))));
  const typed = new Map([...nodes.keys()].filter(colourOf).map((entity) => [entities[entity].type, colourOf(entity)]));
  legend.replaceChildren(...[...typed].map(([type, colour]) => tinted(el("span", { className: "tag" }, type), colour)));
  reason.replaceChildren(...(shown.length ? [] : whyEmpty()));
  status.textContent = `${counted(shown.length, "fact")}${skipped ? `; ${skipped} more neighbours are not drawn` : ""}`;
  detail.replaceChildren(...(selected ? describe(selected, edges.find((bundle) => bundle[0] === selected) ?? []) : overview()).flat().filter(Boolean));
  return nodes.get(focus);
}

function tinted(node, colour) {
  if (colour) node.style.setProperty("--tint", colour);
  return node;
}

function choose(version) {
  const hadFocus = detail.contains(document.activeElement);
  selected = version;
  draw();
  detail.scrollTop = 0;
  if (hadFocus) detail.querySelector("button")?.focus();
}

const item = (version) => el("button", { className: "item", onclick: () => choose(version) },
  el("span", { className: holds(version) ? "" : "faint" }, words(version)), faint([when(version), version.properties].filter(Boolean).join(" · ")));

function overview() {
  const believed = entities[focus].versions.filter(isBelieved);
  believed.sort((a, b) => holds(b) - holds(a) || a.isEvent - b.isEvent || (b.from ?? -Infinity) - (a.from ?? -Infinity));
  return [el("h1", {}, entities[focus].name), faint("Select an edge for its evidence, or an entity to go there."),
    section("Its facts, as known then", believed, item)];
}

function describe(version, bundle) {
  const { items, more } = data.evidence[version.fact], believed = isBelieved(version);
  const seen = items.filter(([, , since, until]) => within(believed ? known.time : version.since, since, until));
  const chain = data.chains[seen.find((item) => item[4])?.[4]];
  return [el("button", { id: "back", className: "link", onclick: () => choose(null) }, `← ${cut(entities[focus].name, 30)}`),
    el("h1", {}, words(version)), !holds(version) && el("div", { className: "bad" }, believed ? (version.isEvent ? "It has not happened yet." : "It does not hold at this time.") : "It was not believed at this time."),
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

function go(entity) {
  centre(entity);
  remember(address(), true);
}

const namesakes = (name) => [...entities.keys()].filter((index) => entities[index].name === name);

function address() {
  const { name } = entities[focus], n = namesakes(name).indexOf(focus);
  return new URLSearchParams({ entity: name, ...(n ? { n } : {}), valid: exact(valid.time), known: exact(known.time) }).toString();
}

/** Shows what the address names. Where it names no time, and nothing holds now, the page opens on the past. */
function follow() {
  const asked = new URLSearchParams(location.hash.slice(1)), name = asked.get("entity"), named = namesakes(name)[Number(asked.get("n"))];
  const entity = named ?? data.focus, time = parsed(asked.get("valid") ?? "");
  known.time = parsed(asked.get("known") ?? "") ?? known.start;
  valid.time = time ?? valid.start;
  const isOver = time === null && !data.is_timed && !entities[entity].versions.some(holds) && nearest(entity) !== undefined;
  if (isOver) valid.time = nearest(entity);
  centre(entity);
  if (isOver) reason.append(`No fact of ${entities[entity].name} holds now, so this is ${day(valid.time)}.`);
  if (name !== null && named === undefined) reason.append(el("span", { className: "bad" }, ` This page has no entity “${name}”.`));
}

function list() {
  const wanted = search.value.trim().toLowerCase(), exact = (index) => entities[index].name.toLowerCase() === wanted;
  const matches = [...entities.keys()].filter((index) => (wanted || entities[index].type !== "value") && entities[index].name.toLowerCase().includes(wanted));
  matches.sort((a, b) => exact(b) - exact(a) || entities[b].versions.length - entities[a].versions.length);
  found.replaceChildren(...section("Entities", matches, (index) => el("button", { className: "item", onclick: () => go(index) }, cut(entities[index].name, 60)), 100).filter(Boolean));
  if (!matches.length) found.append(faint("Nothing has such a name."));
}

document.addEventListener("keydown", (event) => {
  const choices = [search, ...found.querySelectorAll("button")], at = choices.indexOf(event.target), by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (at === 0 && event.key === "Enter") choices[1]?.click();
  if (event.key === "Escape" && selected && !isTyping(event)) choose(null);
  if (at >= 0 && by) {
    event.preventDefault();
    choices[at + by]?.focus();
  }
});
// The list comes last for Tab, since it is long. The Down key leads to it from the search box.
document.body.append(
  el("header", {}, el("h1", {}, data.title), valid.nodes, known.nodes),
  el("main", {}, el("aside", { id: "finder" }, search, data.has_more && el("div", { className: "bad" }, "Some versions of facts further off are not on this page.")),
    el("div", { id: "middle" }, el("div", { id: "tools" }, el("label", {}, far, " two hops"), status, legend), reason, scroller), detail, el("aside", { id: "list" }, found)));
if (entities.length) {
  list();
  follow();
  addEventListener("hashchange", follow);
} else status.textContent = "There are no facts yet.";
