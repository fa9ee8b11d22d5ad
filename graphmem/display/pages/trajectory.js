const view = runView(data, (number) => (number ? String(number) : ""));
const follow = () => view.select(Number(location.hash.slice(1)), "center");
document.body.append(...view.nodes);
document.addEventListener("keydown", view.onKey);
addEventListener("hashchange", follow);
follow();
