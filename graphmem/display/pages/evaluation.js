const percent = (share) => `${(100 * share).toFixed(1)}%`;
const distinct = (items, key) => [...new Set(items.map((item) => item[key]))];
const table = (heads, rows) => el("table", {}, el("tr", {}, heads.map((head) => el("th", {}, head))), rows);
const cells = (...contents) => contents.map((content) => el("td", {}, content));

function rate(found) {
  if (!found) return "";
  const range = ` ${(100 * found.low).toFixed(0)} to ${(100 * found.high).toFixed(0)}`;
  return [percent(found.value), found.low !== found.high && el("span", { className: "faint" }, range)];
}

function bar({ value, low, high }) {
  const picture = svg("svg", { width: 122, height: 12 });
  picture.append(
    svg("rect", { width: 120, height: 12, fill: "var(--panel)" }),
    svg("rect", { width: 120 * value, height: 12, fill: "var(--cause)" }),
    svg("path", { d: `M${120 * (low ?? value)},6 H${120 * (high ?? value)}`, stroke: "var(--ink)", "stroke-width": 2 }),
  );
  return picture;
}

function scores(layer) {
  const rows = data.scores.filter((score) => score.layer === layer).map((score) => {
    const causes = Object.entries(score.causes).map(([cause, count]) => `${cause} ${count}`).join(", ");
    const figures = [score.stale_rate, score.false_supersessions, score.ties].map(rate);
    const row = cells(score.system, score.cases, [bar(score.accuracy), ...rate(score.accuracy)], ...figures, causes);
    return el("tr", { className: score.system === data.system ? "ours" : "" }, row);
  });
  const title = layer === "direct" ? "Facts given directly" : "Facts extracted from text";
  const heads = ["system", "cases", "accuracy", "stale", "false supersessions", "ties", "failures in"];
  return [el("h2", {}, title), table(heads, rows)];
}

function breakdown(results) {
  const layers = distinct(results, "layer");
  const rows = ["family", "change", "wording", "fault"].flatMap((key) => distinct(results, key).map((group, place) => {
    const counts = layers.map((layer) => {
      const own = results.filter((result) => result.layer === layer && result[key] === group);
      const right = own.filter((result) => result.correct).length;
      return own.length ? [bar({ value: right / own.length }), `${right} of ${own.length}`] : "";
    });
    return el("tr", {}, cells(el("span", { className: "faint" }, place ? "" : key), group, ...counts));
  }));
  return [el("h2", {}, "Right answers"), table(["", "", ...layers], rows)];
}

function failure([first, ...others]) {
  const marks = ["stale", "false_supersession", "tie"].filter((mark) => first[mark]);
  const seeds = [first, ...others].map((result) => result.seed).join(", ");
  return el("details", {},
    el("summary", {}, `${first.scenario}, case ${first.case} `,
      el("span", { className: "faint" }, `${first.layer} layer, ${first.wording} ${first.change}, seed ${seeds}`),
      el("span", { className: "tag" }, first.cause),
      marks.map((mark) => el("span", { className: "tag bad" }, mark.replace("_", " ")))),
    el("pre", {}, first.told.map((line, place) => `${place + 1}. ${line}`).join("\n")),
    el("p", {}, "Asked: ", first.question),
    el("p", { className: "good" }, "Expected: ", first.expected.join(", ") || "no value"),
    el("p", { className: "bad" }, "Answered: ", first.answers.join(", ") || "nothing"));
}

const details = el("div");
function choose(system) {
  const results = data.results.filter((result) => result.system === system);
  const failed = new Map();
  for (const result of results.filter((each) => !each.correct)) {
    const key = JSON.stringify([result.layer, result.scenario, result.case, result.cause]);
    failed.set(key, [...(failed.get(key) ?? []), result]);
  }
  const failures = section("Failures", [...failed.values()], failure, 1000).filter(Boolean);
  details.replaceChildren(...breakdown(results), ...failures);
}

const systems = distinct(data.scores, "system").map((name) => el("option", { value: name }, name));
const picker = el("select", { onchange: () => choose(picker.value), ariaLabel: "System" }, systems);
const manifest = Object.entries(data.manifest).filter(([, value]) => value !== null);
document.body.append(
  el("header", {}, el("h1", {}, `Evaluation of ${data.system}`)),
  el("main", {},
    distinct(data.scores, "layer").flatMap(scores),
    el("p", { className: "faint" }, "Ranges are 95% intervals over the seeds."),
    Object.entries(data.skipped).map(([why, count]) => el("p", { className: "bad" }, `Skipped ${count} in the ${why}`)),
    el("h2", {}, "In detail"), picker, details,
    el("h2", {}, "Manifest"), el("pre", {}, manifest.map(([name, value]) => `${name}: ${value}`).join("\n"))),
);
choose(picker.value);
