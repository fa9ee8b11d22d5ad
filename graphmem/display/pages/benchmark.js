const line = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
document.body.append(
  el("header", {}, el("h1", {}, data.name)),
  el("main", {},
    data.tables.flatMap(({ title, heads, rows }) => [el("h2", {}, title), el("table", {}, line("th", heads), rows.map((row) => line("td", row)))]),
    el("h2", {}, "Manifest"), el("pre", {}, JSON.stringify(data.manifest, null, 1))));
