// Building elements. Text only ever enters the page as text nodes and attribute values.

const UNPRINTABLE =
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]/gu;

/** Spells out what could not be seen, or would reorder its neighbours. */
function printable(text) {
  return String(text).replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

const isPresent = (value) => value !== undefined && value !== null && value !== false;

function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(isPresent)) {
    fragment.append(child instanceof Node ? child : printable(child));
  }
  node.replaceChildren(fragment);
  return node;
}

function decorated(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (isPresent(value)) node.setAttribute(name, printable(value));
  }
  return fill(node, children);
}

const el = (tag, attributes = {}, ...children) =>
  decorated(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  decorated(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);
const muted = (...children) => el("p", { class: "muted" }, children);
const badge = (state) =>
  el("span", { class: `badge ${state.tone}` }, `${state.glyph} ${state.name}`);

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (value) => NUMBER.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const milliseconds = (seconds) => `${(seconds * 1000).toFixed(seconds < 0.001 ? 2 : 1)} ms`;
const figureName = (name) => name.replace("_", " ");

function growth(before, after) {
  const size = before ? `${number(Math.abs(after / before - 1) * 100)}%` : number(after);
  return `${after < before ? "−" : "+"}${size}`;
}

/** The first `textColumns` columns are text, the others numbers. */
function table(headings, rows, textColumns = 1) {
  const line = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell, at) => el(tag, { class: at < textColumns && "text" }, cell)),
    );
  return el(
    "table",
    {},
    el("thead", {}, line("th", headings)),
    rows.map((row) => line("td", row)),
  );
}

/** Shows `first` items through `draw`, and a button that shows more. */
function paged(items, first, draw) {
  const card = el("div", { class: "card scroll" });
  const more = el("button", { type: "button", onclick: () => show(shown + 100) });
  let shown;
  function show(count) {
    shown = count;
    fill(card, draw(items.slice(0, count)));
    fill(more, `Show more (${number(items.length - count)} left)`).hidden = count >= items.length;
  }
  show(first);
  return [card, more];
}
