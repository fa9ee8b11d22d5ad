const ROW = 26, GUTTER = 84, MOST_ARCS = 600, MOST_MARKS = 300, MOST_SHOWN = 20_000;

/** JSON without its punctuation and escapes, a field to a line. Other text is left as it is. */
function readable(text) {
  const flat = (value) => (Array.isArray(value) ? `[${value.map(flat).join(", ")}]` : value && typeof value === "object" ? `{${fields(value).join(", ")}}` : String(value));
  const fields = (value) => Object.entries(value).map(([name, item]) => `${name}: ${flat(item)}`);
  try {
    const value = JSON.parse(text, (_, item, { source } = {}) => (typeof item === "number" ? (source ?? item) : item));
    return Array.isArray(value) ? value.map(flat).join("\n") : value && typeof value === "object" ? fields(value).join("\n") : text;
  } catch {
    return text;
  }
}

/** The text, with each match in a mark. */
function marked(text, pattern) {
  const parts = [];
  let done = 0;
  for (const found of pattern ? text.matchAll(pattern) : []) {
    if (parts.length > 2 * MOST_MARKS) break;
    parts.push(text.slice(done, found.index), el("mark", {}, found[0]));
    done = found.index + found[0].length;
  }
  return [...parts, text.slice(done)];
}

/** One run's header and panels. `addressOf` gives a step's part of the address. */
function runView({ run, steps, findings, suspects, changes, edits, secrets }, addressOf, ...above) {
  const step = (number) => steps[number - 1];
  const causes = steps.map((each) => each.links.filter((link) => link.step).map((link) => link.step));
  const effects = steps.map(() => []);
  causes.forEach((sources, index) => sources.forEach((source) => effects[source - 1].push(index + 1)));
  const flagged = new Set(findings.flatMap((finding) => finding.steps)), edited = new Set(edits);
  const isTeam = new Set(steps.map((each) => each.agent)).size > 1;
  const nameOf = (each) => (isTeam && each.agent ? (each.tool === "reply" ? each.agent : `${each.agent}: ${each.tool}`) : each.tool);
  const texts = steps.map((each) => ({ Thought: [each.thought], Input: [readable(each.input), each.input], Result: each.result === each.input ? [] : [each.result, readable(each.result ?? "")] }));
  let selected = 0, before = new Set(), after = new Set(), pattern = null, hits = new Map();

  function reach(start, edges) {
    const found = new Set(edges[start - 1]);
    for (const number of found) for (const other of edges[number - 1]) found.add(other);
    return found;
  }

  const rows = steps.map((each) =>
    el("div", { className: "step", id: `step-${each.number}`, role: "option", onclick: () => go(each.number) },
      el("span", { className: "number" }, String(each.number)),
      el("span", { className: "tool" }, nameOf(each)),
      el("span", { className: "input" }, texts[each.number - 1].Input[0].slice(0, 200)),
      edited.has(each.number) && el("span", { className: "tag edit" }, "edit"),
      flagged.has(each.number) && el("span", { title: "part of a finding" }, "⚑"),
      each.status !== "ok" && el("span", { className: each.status === "error" ? "tag bad" : "tag faint" }, each.status)));
  const arcs = svg("svg", { id: "arcs", "aria-hidden": true });
  const scroller = el("div", { id: "scroller", tabIndex: 0, role: "listbox", ariaLabel: "Steps" }, rows, arcs);
  const detail = el("aside", { id: "detail" }), legend = el("span", { id: "legend" }), count = el("span", { id: "count", role: "status" });
  const search = el("input", { type: "search", placeholder: "Search steps", ariaLabel: "Search steps", oninput: find });
  const only = el("input", { type: "checkbox", id: "only", onchange: draw }), onlyEdits = el("input", { type: "checkbox", id: "edits", onchange: draw });
  const has = (text) => Boolean(text) && text.search(pattern) >= 0;
  const shown = () => steps.map((each) => each.number).filter((number) => !rows[number - 1].hidden);

  /** Each row that matches shows its first match, wherever in the step that is. */
  function find() {
    pattern = search.value ? new RegExp(search.value.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "gi") : null;
    hits = new Map();
    steps.forEach((each, index) => {
      const { Thought, Input, Result } = texts[index], text = pattern && [...Input, ...Result, ...Thought, nameOf(each)].find(has);
      const from = text ? Math.max(text.search(pattern) - 24, 0) : 0;
      if (text) hits.set(each.number, text);
      rows[index].querySelector(".input").replaceChildren(...marked((from ? "…" : "") + (text || Input[0]).slice(from, from + 200 + search.value.length), pattern));
    });
    select(selected);
  }

  function draw() {
    const place = new Map();
    for (const { number } of steps) {
      const row = rows[number - 1];
      const role = number === selected ? "selected" : before.has(number) ? "cause" : after.has(number) ? "effect" : selected ? "aside" : "";
      row.className = `step ${role}`;
      row.ariaSelected = number === selected;
      row.hidden = (only.checked && role === "aside") || (onlyEdits.checked && !edited.has(number)) || (pattern !== null && !hits.has(number));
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
    arcs.setAttribute("viewBox", `0 0 ${GUTTER} ${place.size * ROW}`);
    arcs.setAttribute("preserveAspectRatio", "none");
    arcs.replaceChildren(...lines.slice(0, MOST_ARCS).reverse().map(({ from, to, kind }) => {
      const top = place.get(from), bottom = place.get(to), bend = GUTTER - Math.min(104, 16 + 15 * Math.log2(1 + (bottom - top) / ROW));
      return svg("path", { class: kind, d: `M${GUTTER},${top} C${bend},${top} ${bend},${bottom} ${GUTTER},${bottom}` });
    }));
    count.textContent = pattern || place.size < steps.length ? `${place.size} of ${counted(steps.length, "step")}` : "";
    legend.replaceChildren(
      ...(selected ? [el("span", { className: "is-cause" }, `■ ${counted(before.size, "cause")}  `), el("span", { className: "is-effect" }, `■ ${counted(after.size, "effect")}  `)] : []),
      el("span", { className: "faint" }, lines.length > MOST_ARCS ? `${MOST_ARCS} of ${lines.length} links drawn` : ""));
  }

  const item = (number, ...content) => el("button", { className: "item", onclick: () => go(number, "center") }, ...content);
  const changed = (change) => `${change.subject} ${change.relation}: ${change.before === null ? "" : `${change.before} → `}${change.after ?? "none"}`;

  /** A long text is shown whole on request, or if it has a match. */
  function block(title, forms) {
    const text = (pattern && forms.find(has)) || forms[0];
    if (!text) return [];
    const whole = () => el("pre", { tabIndex: 0 }, marked(text, pattern));
    if (text.length <= MOST_SHOWN || (pattern && has(text))) return [el("h2", {}, title), whole()];
    const part = el("div", {}, el("pre", { tabIndex: 0 }, text.slice(0, MOST_SHOWN / 2), "\n…\n", text.slice(-MOST_SHOWN / 2)),
      el("button", { className: "item is-cause", onclick: () => { part.replaceChildren(whole()); part.firstChild.focus(); } }, `Show all ${counted(text.length, "character")}`));
    return [el("h2", {}, title), part];
  }

  function describe(each) {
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
      ...Object.entries(texts[each.number - 1]).flatMap(([title, forms]) => block(title, forms)),
      ...section("Changed", changes.filter((change) => change.step === each.number), (change) => el("div", {}, changed(change))),
      ...section("Used by", [...new Set(effects[each.number - 1])], (number) => linked(number, step(number).links.find((link) => link.step === each.number), "is-effect")),
    ].filter(Boolean);
  }

  /** `block` says where to scroll its row to. A filter that hides the row is then lifted. */
  function select(number, block) {
    const hadFocus = detail.contains(document.activeElement);
    selected = step(number) ? number : 0;
    [before, after] = selected ? [reach(selected, causes), reach(selected, effects)] : [new Set(), new Set()];
    if (block && selected && !edited.has(selected)) onlyEdits.checked = false;
    if (block && selected && pattern && !hits.has(selected)) {
      search.value = "";
      find();
    }
    draw();
    detail.replaceChildren(...(selected ? describe(step(selected)) : [el("p", { className: "faint" },
      "Select a step to light up what it depended on, and what depended on it. Links are inferred: they are evidence, not proof.")]));
    detail.scrollTop = 0;
    for (const text of detail.querySelectorAll("pre")) text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - 60;
    if (detail.scrollHeight > detail.clientHeight) detail.querySelector("mark")?.closest("pre").scrollIntoView({ block: "nearest" });
    if (block && selected) {
      const top = shown().indexOf(selected) * ROW, height = scroller.clientHeight;
      scroller.scrollTop = block === "center" ? top - height / 2 : Math.min(top, Math.max(scroller.scrollTop, top + ROW - height));
    }
    scroller.setAttribute("aria-activedescendant", selected ? `step-${selected}` : "");
    if (hadFocus) scroller.focus({ preventScroll: true });
  }

  function go(number, block, isStep = true) {
    select(number, block);
    remember(addressOf(selected), isStep);
  }

  function onKey(event) {
    const numbers = shown(), later = numbers.find((n) => n > selected), earlier = numbers.findLast((n) => n < selected);
    if (event.target === search && event.key === "Enter" && numbers.length) go(event.shiftKey ? (earlier ?? numbers.at(-1)) : (later ?? numbers[0]), "nearest", false);
    if (isTyping(event) || event.target.matches("pre") || event.altKey || event.ctrlKey || event.metaKey) return;
    const next = { ArrowDown: later, ArrowUp: earlier, Escape: 0 }[event.key];
    if (next === undefined && event.key !== "/") return;
    event.preventDefault();
    if (event.key === "/") search.focus();
    else go(next, "nearest", !selected);
  }

  const span = (numbers) => (numbers.length > 3 ? `${numbers[0]}…${numbers.at(-1)}` : numbers.join(", "));
  const errors = steps.filter((each) => each.status === "error").length;
  const task = el("button", { id: "task", title: "Show all of the task", onclick: () => task.classList.toggle("open") }, run.task ?? "");
  const header = el("header", {},
    el("h1", {}, run.id, run.outcome && el("span", { className: `tag ${run.outcome === "success" ? "good" : "bad"}` }, run.outcome),
      el("span", { className: "tag faint" }, counted(steps.length, "step")), errors > 0 && el("span", { className: "tag faint" }, `${errors} failed`),
      secrets > 0 && el("span", { className: "tag faint" }, `${counted(secrets, "secret")} masked`)),
    task, above);
  // The steps come first for the keyboard and on a narrow screen. The style puts the header above them.
  const main = el("main", { className: "run" },
    el("div", { id: "middle" }, el("div", { id: "tools" }, search, count, el("label", {}, only, " only causes and effects"),
      edited.size > 0 && el("label", {}, onlyEdits, " only edits"), legend), scroller),
    detail,
    el("aside", { id: "summary" },
      section("Suspects", run.outcome === "success" ? [] : suspects.slice(0, 3), (suspect) =>
        item(suspect.number, el("b", {}, `${suspect.number} ${nameOf(step(suspect.number))}`), faint(suspect.reasons.slice(0, 2).join("; ")))),
      run.outcome !== "success" && !suspects.length && [el("h2", {}, "Suspects"), faint("None: nothing in the run points to a step.")],
      section("Findings", findings, (finding) =>
        item(finding.steps.at(-1), el("b", {}, `${span(finding.steps)} ${finding.kind.replace("_", " ")}`), faint(finding.message))),
      !findings.length && [el("h2", {}, "Findings"), faint("None.")],
      section("State changes", changes, (change) => item(change.step, el("b", {}, `${change.step} `), changed(change)))));
  return { nodes: [main, header], select, onKey };
}
