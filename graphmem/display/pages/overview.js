const MOST_AT_ONCE = 50;
const address = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value)).toString();
const link = (set, run, step, why, ...content) => el("a", { href: `#${address({ set, run, step, why })}` }, ...content);
const number = (value, digits = 0) => (value === null ? "" : value.toLocaleString("en", { maximumFractionDigits: digits }));

/** A table that shows its first rows, and the others on request. Columns that are all empty are left out. */
function table(heads, rows) {
  const used = heads.map((_, at) => rows.some((row) => row[at] !== ""));
  const line = (tag, cells) => el("tr", {}, cells.filter((_, at) => used[at]).map((cell) => el(tag, {}, cell)));
  const body = el("tbody", {}, rows.slice(0, MOST_AT_ONCE).map((row) => line("td", row)));
  const more = el("button", { className: "item is-cause" }, `Show all ${number(rows.length)}`);
  more.onclick = () => {
    body.append(...rows.slice(MOST_AT_ONCE).map((row) => line("td", row)));
    body.rows[MOST_AT_ONCE].querySelector("a")?.focus();
    more.remove();
  };
  return el("div", { className: "table" }, el("table", {}, el("thead", {}, line("th", heads)), body), rows.length > MOST_AT_ONCE && more);
}

function group(cause, place) {
  const bar = el("span", { className: "bar" });
  bar.style.width = `${(100 * cause.runs) / Math.max(...data.causes.map((each) => each.runs))}%`;
  const notes = [cause.kind, cause.before !== null && `${number(cause.before)} before`, cause.successes > 0 && `also in ${counted(cause.successes, "success", "successes")}`, cause.fix && `mended by: ${cause.fix}`];
  const node = el("details", {}, el("summary", {}, el("b", {}, counted(cause.runs, "run")), el("span", { className: "track" }, bar),
    el("span", {}, cause.cause, faint(notes.filter(Boolean).join(" · ")))));
  node.ontoggle = () => {
    if (node.childElementCount === 1) node.append(table(["run", "step", "what"], cause.occurrences.map(({ run, step, detail }) => [link("", run, step, `c${place}`, run), number(step), detail])));
  };
  return node;
}

const found = el("div", {}), groups = data.causes.map(group);
const search = el("input", { type: "search", placeholder: "Search causes and runs", ariaLabel: "Search causes and runs", oninput: filter });
const causeCount = el("span", { className: "faint", role: "status" });

function filter() {
  const has = (...texts) => texts.some((text) => text?.toLowerCase().includes(search.value.trim().toLowerCase()));
  data.causes.forEach((cause, at) => { groups[at].hidden = !has(cause.cause, ...cause.occurrences.flatMap((each) => [each.run, each.detail])); });
  const runs = data.runs.filter((run) => has(run.id, run.outcome ?? "", run.task));
  causeCount.textContent = search.value ? ` ${counted(groups.filter((each) => !each.hidden).length, "cause")}, ${counted(runs.length, "run")}` : "";
  found.replaceChildren(table(["run", "outcome", "steps", "task"], runs.map((run) => [link("", run.id, 0, "", run.id), run.outcome ?? "", number(run.steps), run.task])));
}

const flips = data.flips.map((flip, place) => {
  const [worse, better] = flip.change === "broke" ? ["", "before"] : ["before", ""];
  return [flip.task, el("span", { className: flip.change === "broke" ? "bad" : "good" }, `${flip.change} ${flip.before} → ${flip.now}`),
    link(worse, flip.failed, flip.step, `f${place}`, flip.step ? `step ${flip.step}` : "failure"), link(better, flip.succeeded, 0, "", "success"), flip.divergence];
});
const home = [
  el("header", {}, el("h1", {}, data.summary)),
  el("main", { className: "overview" }, el("p", {}, search, causeCount),
    flips.length > 0 && [el("h2", {}, "Tasks that changed"), table(["task", "change", "fails at", "against", "how"], flips)],
    el("h2", {}, "What goes wrong"), groups.length ? groups : faint("Nothing: every run succeeded, or shows no error or finding."),
    el("h2", {}, "Tools"),
    table(["tool", "calls", "errors", "rate", "tokens in", "tokens out", "cost", "seconds"], data.tools.map((each) =>
      [each.tool, number(each.calls), number(each.errors), `${number(100 * each.error_rate, 1)}%`, number(each.tokens_in), number(each.tokens_out), number(each.cost, 4), number(each.seconds, 1)])),
    el("h2", {}, "Runs"), found),
];

/** Why the run was opened, and the way to the other runs that have that cause. */
function trail(run, why) {
  const cause = why[0] === "c" ? data.causes[why.slice(1)] : null, at = cause?.occurrences.findIndex((each) => each.run === run) ?? -1;
  const to = (other, words) => other && link("", other.run, other.step, why, words);
  const said = at >= 0 ? `${at + 1} of ${cause.runs}: ${cause.cause}${cause.kind === "error" ? "" : `; ${cause.occurrences[at].detail}`}` : why[0] === "f" && data.flips[why.slice(1)]?.divergence;
  return el("nav", {}, el("a", { href: "#" }, "← All runs"), at >= 0 && [to(cause.occurrences[at - 1], "Previous"), to(cause.occurrences[at + 1], "Next")], said && el("span", {}, said));
}

let view = null, opened = null, left = { top: 0, focus: null };
function follow() {
  const asked = new URLSearchParams(location.hash.slice(1)), [set, run, why] = ["set", "run", "why"].map((name) => asked.get(name) ?? "");
  const stored = data.stories.find(([side, id]) => side === set && id === run), key = stored ? address({ set, run, why }) : "";
  if (key !== opened) {
    if (opened === "") left = { top: scrollY, focus: document.activeElement };
    view = stored ? runView(JSON.parse(stored[2]), (step) => address({ set, run, step, why }), trail(run, why)) : null;
    document.body.className = view ? "" : "home";
    document.body.replaceChildren(...(view?.nodes ?? home));
    scrollTo(0, view ? 0 : left.top);
    (view ? document.getElementById("scroller") : left.focus)?.focus({ preventScroll: true });
    opened = key;
  }
  view?.select(Number(asked.get("step")), "center");
}

document.addEventListener("keydown", (event) => view?.onKey(event));
addEventListener("hashchange", follow);
filter();
follow();
