const { run, steps, findings, suspects, changes } = data;
const ROW = 26, GUTTER = 84, MOST_ARCS = 600;
const step = (number) => steps[number - 1];
const causes = steps.map((each) => each.links.filter((link) => link.step).map((link) => link.step));
const effects = steps.map(() => []);
causes.forEach((sources, index) => sources.forEach((source) => effects[source - 1].push(index + 1)));
const flagged = new Set(findings.flatMap((finding) => finding.steps));
const isTeam = new Set(steps.map((each) => each.agent)).size > 1;
const nameOf = (each) => (isTeam && each.agent ? (each.tool === "reply" ? each.agent : `${each.agent}: ${each.tool}`) : each.tool);
let selected = 0, before = new Set(), after = new Set();

function reach(start, edges) {
  const found = new Set(edges[start - 1]);
  for (const number of found) for (const other of edges[number - 1]) found.add(other);
  return found;
}

/** A call's arguments without JSON's punctuation, one to a line. */
function readable(text) {
  try {
    const value = JSON.parse(text);
    if (!value || typeof value !== "object" || Array.isArray(value) || /\d{16}/.test(text)) return text;
    return Object.entries(value).map(([name, item]) => `${name}: ${typeof item === "string" ? item : JSON.stringify(item)}`).join("\n");
  } catch {
    return text;
  }
}

const rows = steps.map((each) =>
  el("div", { className: "step", id: `step-${each.number}`, role: "option", onclick: () => select(each.number) },
    el("span", { className: "number" }, String(each.number)),
    el("span", { className: "tool" }, nameOf(each)),
    el("span", { className: "input" }, readable(each.input).slice(0, 200)),
    flagged.has(each.number) && el("span", { title: "part of a finding" }, "⚑"),
    each.status !== "ok" && el("span", { className: each.status === "error" ? "tag bad" : "tag faint" }, each.status)));
const arcs = svg("svg", { id: "arcs", "aria-hidden": true });
const scroller = el("div", { id: "scroller", tabIndex: 0, role: "listbox", ariaLabel: "Steps" }, rows, arcs);
const detail = el("aside", { id: "detail" });
const search = el("input", { type: "search", placeholder: "Search steps", ariaLabel: "Search steps", oninput: draw });
const only = el("input", { type: "checkbox", id: "only", onchange: draw });
const legend = el("span", { id: "legend" });

function draw() {
  const wanted = search.value.toLowerCase(), place = new Map();
  for (const each of steps) {
    const number = each.number, row = rows[number - 1];
    const role = number === selected ? "selected" : before.has(number) ? "cause" : after.has(number) ? "effect" : selected ? "aside" : "";
    row.className = `step ${role}`;
    row.ariaSelected = number === selected;
    row.hidden = (only.checked && role === "aside") || (wanted !== "" && !`${nameOf(each)} ${each.input} ${each.result}`.toLowerCase().includes(wanted));
    if (!row.hidden) place.set(number, place.size * ROW + ROW / 2);
  }
  const lines = [];
  for (const to of place.keys()) {
    for (const from of causes[to - 1].filter((number) => place.has(number))) {
      const kind = before.has(to) || to === selected ? "cause" : after.has(from) || from === selected ? "effect" : "";
      if (kind || !selected) lines.push({ from, to, kind: from === selected || to === selected ? `${kind} direct` : kind });
    }
  }
  lines.sort((a, b) => b.kind.length - a.kind.length || Math.abs(a.to - selected) - Math.abs(b.to - selected));
  arcs.setAttribute("height", place.size * ROW);
  arcs.replaceChildren(...lines.slice(0, MOST_ARCS).reverse().map(({ from, to, kind }) => {
    const top = place.get(from), bottom = place.get(to), bend = GUTTER - Math.min(104, 16 + 15 * Math.log2(1 + (bottom - top) / ROW));
    return svg("path", { class: kind, d: `M${GUTTER},${top} C${bend},${top} ${bend},${bottom} ${GUTTER},${bottom}` });
  }));
  legend.replaceChildren(
    ...(selected ? [el("span", { className: "is-cause" }, `■ ${before.size} causes  `), el("span", { className: "is-effect" }, `■ ${after.size} effects  `)] : []),
    el("span", { className: "faint" }, lines.length > MOST_ARCS ? `${MOST_ARCS} of ${lines.length} links drawn` : ""));
}

const item = (number, ...content) => el("button", { className: "item", onclick: () => select(number, true) }, ...content);
const faint = (text) => el("div", { className: "faint" }, text);
const changed = (change) => `${change.subject} ${change.relation}: ${change.before === null ? "" : `${change.before} → `}${change.after ?? "none"}`;

function describe(each) {
  const text = (title, value) => (value ? [el("h2", {}, title), el("pre", {}, value)] : []);
  const linked = (number, link, className) =>
    item(number, el("b", { className }, `${number} ${nameOf(step(number))}`), faint(`${link.rule}: ${link.via}`));
  const outside = (link) => el("div", { className: "item" }, el("b", {}, ["belief", "explicit"].includes(link.rule) ? link.observation : "a message"), faint(`${link.rule}: ${link.via}`));
  const measure = (value, unit) => value !== null && `${value.toLocaleString("en", { maximumSignificantDigits: 7 })} ${unit}`;
  const spent = [each.model, measure(each.tokens_in, "tokens in"), measure(each.tokens_out, "out"), each.cost !== null && `cost ${each.cost}`, measure(each.duration, "s")];
  const about = [each.at, ...spent, each.exit_code !== null && `exit code ${each.exit_code}`, each.source_step !== null && `step ${each.source_step} of the source`];
  return [
    el("h1", {}, `${each.number} ${nameOf(each)}`, el("span", { className: `tag ${{ ok: "good", error: "bad" }[each.status] ?? "faint"}` }, each.status)),
    faint(about.filter(Boolean).join(" · ")),
    ...section("Findings", findings.filter((finding) => finding.steps.includes(each.number)), (finding) => el("div", {}, finding.message)),
    ...section("Depends on", each.links, (link) => (link.step ? linked(link.step, link, "is-cause") : outside(link))),
    ...text("Thought", each.thought), ...text("Input", readable(each.input)), ...text("Result", each.result !== each.input && each.result),
    ...section("Changed", changes.filter((change) => change.step === each.number), (change) => el("div", {}, changed(change))),
    ...section("Used by", [...new Set(effects[each.number - 1])], (number) => linked(number, step(number).links.find((link) => link.step === each.number), "is-effect")),
  ].filter(Boolean);
}

function select(number, scroll) {
  selected = step(number) ? number : 0;
  [before, after] = selected ? [reach(selected, causes), reach(selected, effects)] : [new Set(), new Set()];
  if (scroll && selected && rows[selected - 1].hidden) search.value = "";
  draw();
  detail.replaceChildren(...(selected ? describe(step(selected)) : [el("p", { className: "faint" },
    "Select a step to light up what it depended on, and what depended on it. Links are inferred: they are evidence, not proof.")]));
  detail.scrollTop = 0;
  if (scroll && selected) rows[selected - 1].scrollIntoView({ block: scroll === true ? "center" : "nearest" });
  history.replaceState(null, "", selected ? `#${selected}` : "#");
}

const span = (numbers) => (numbers.length > 3 ? `${numbers[0]}…${numbers.at(-1)}` : numbers.join(", "));
const errors = steps.filter((each) => each.status === "error").length;
const task = el("div", { id: "task", title: "Show all of the task", onclick: () => task.classList.toggle("open") }, run.task ?? "");
document.body.append(
  el("header", {},
    el("h1", {}, run.id, run.outcome && el("span", { className: `tag ${run.outcome === "success" ? "good" : "bad"}` }, run.outcome),
      el("span", { className: "tag faint" }, `${steps.length} steps`), errors > 0 && el("span", { className: "tag faint" }, `${errors} failed`),
      data.secrets > 0 && el("span", { className: "tag faint" }, `${data.secrets} ${data.secrets > 1 ? "secrets" : "secret"} masked`)),
    task),
  el("main", {},
    el("aside", { id: "summary" },
      section("Suspects", run.outcome === "success" ? [] : suspects.slice(0, 3), (suspect) =>
        item(suspect.number, el("b", {}, `${suspect.number} ${nameOf(step(suspect.number))}`), faint(suspect.reasons.slice(0, 2).join("; ")))),
      run.outcome !== "success" && !suspects.length && [el("h2", {}, "Suspects"), faint("None: nothing in the run points to a step.")],
      section("Findings", findings, (finding) =>
        item(finding.steps.at(-1), el("b", {}, `${span(finding.steps)} ${finding.kind.replace("_", " ")}`), faint(finding.message))),
      !findings.length && [el("h2", {}, "Findings"), faint("None.")],
      section("State changes", changes, (change) => item(change.step, el("b", {}, `${change.step} `), changed(change)))),
    el("div", { id: "middle" }, el("div", { id: "tools" }, search, el("label", {}, only, " only causes and effects"), legend), scroller),
    detail));

document.addEventListener("keydown", (event) => {
  const shown = steps.map((each) => each.number).filter((number) => !rows[number - 1].hidden);
  const next = { ArrowDown: shown.find((n) => n > selected), ArrowUp: shown.findLast((n) => n < selected), Escape: 0 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  select(next, "nearest");
});
select(Number(location.hash.slice(1)), true);
