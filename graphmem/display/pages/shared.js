"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

/** An element. Children that are strings become text nodes, and are never parsed. */
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** A heading with its items, which says so when it shows only some. */
function section(title, items, render, most = 200) {
  if (!items.length) return [];
  const rest = items.length - most;
  return [
    el("h2", {}, title),
    ...items.slice(0, most).map(render),
    rest > 0 && el("div", { className: "faint" }, `… and ${rest} more`),
  ];
}

const faint = (content) => el("div", { className: "faint" }, content);
const counted = (count, noun, nouns = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
const isTyping = (event) => event.target.matches("input:not([type=checkbox]), select");

/** Puts the state in the address. Back returns from a step, and passes over what is no step, such as a slider's stops. */
function remember(hash, isStep) {
  try {
    if (`#${hash}` !== (location.hash || "#")) history[isStep ? "pushState" : "replaceState"](null, "", `#${hash}`);
  } catch {
    // A notebook's frame has no address of its own.
  }
}
