// Pieces that every page is made of.

const MOST_PLAIN_COLUMNS = 4;

const badge = (look) => el("span", { class: `badge ${look.tone}` }, `${look.glyph} ${look.name}`);
const swatch = (look) =>
  el("span", { class: `square ${look.tone}`, "aria-hidden": "true" }, look.glyph);
const button = (attributes, ...content) => el("button", { type: "button", ...attributes }, content);
const toggle = (id, pressed, onclick, ...content) =>
  button({ id, "aria-pressed": String(pressed), onclick }, content);
const fold = (title, ...content) => el("details", {}, el("summary", {}, title), content);

/** A line of a list. `onToggle` decides whether it opens, and `inside` is called only if it is. */
function openable(id, isOpen, onToggle, summary, inside) {
  function onclick(event) {
    event.preventDefault();
    onToggle();
  }
  return el(
    "details",
    { class: "line", open: isOpen && "" },
    el("summary", { id, onclick }, summary),
    isOpen && el("div", { class: "inside" }, inside()),
  );
}

/** A row of buttons under one name. */
const choices = (name, buttons) =>
  el(
    "div",
    { class: "choices", role: "group", "aria-label": name },
    el("span", { class: "muted" }, name),
    buttons,
  );

function section(id, title, ...content) {
  refill(byId(id), [el("h2", {}, title), content], byId("search")).hidden = false;
}

/** What stands between backticks is a command or a name. */
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", {}, part) : part));

function showNotes() {
  const notes = index.notes.map((note) => el("li", {}, prose(note)));
  if (notes.length) section("notes", "Notes", el("ul", {}, notes));
}

/** Pairs of a name and a value. Those without a value are left out. */
function facts(pairs) {
  const known = pairs.filter(([, value]) => value && value.length !== 0);
  return el(
    "dl",
    {},
    known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
  );
}

/** Users' files can name any address, so only those of the web become links. */
function webLinks(addresses = []) {
  const link = (href) => el("a", { href, rel: "noreferrer" }, href);
  return addresses.map((href) => el("p", {}, /^https?:\/\//.test(href) ? link(href) : href));
}

function commandBox(command) {
  // A line breaks between words, and not at the hyphens of a flag.
  const words = command.split(/( )/).map((word) => (word === " " ? word : el("span", {}, word)));
  const box = el("pre", {}, words);
  async function copy({ target }) {
    try {
      await navigator.clipboard.writeText(command);
      target.textContent = "Copied";
    } catch {
      // Pages served over plain HTTP have no clipboard.
      getSelection().selectAllChildren(box);
      target.textContent = "Selected";
    }
  }
  const copier = button({ onclick: copy, "aria-live": "polite" }, "Copy");
  return el("div", { class: "command" }, box, copier);
}

/** `commands` are by what each is for. */
function commandColumns(commands) {
  const column = ([title, command]) =>
    el("div", { class: "stack" }, el("h4", {}, title), commandBox(command));
  return el("div", { class: "halves" }, entries(commands).map(column));
}

/** The first `textColumns` columns are text, the others numbers. */
function table(headings, rows, textColumns = 1) {
  const attributes = (at) => ({ class: at < textColumns && "text", "data-label": headings[at] });
  const line = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell, at) => el(tag, attributes(at), cell)),
    );
  const body = el(
    "tbody",
    {},
    rows.map((row) => line("td", row)),
  );
  const head = el("thead", {}, line("th", headings));
  return el("table", { class: headings.length > MOST_PLAIN_COLUMNS && "many" }, head, body);
}

/** Shows `first` items through `draw`, each with one link, and a button that shows more. */
function paged(items, first, draw) {
  const card = el("div", { class: "card scroll" });
  const more = button({ onclick: showMore });
  let shown;
  function show(count) {
    shown = count;
    fill(card, draw(items.slice(0, count)));
    fill(more, `Show more (${number(items.length - count)} left)`).hidden = count >= items.length;
  }
  function showMore() {
    const firstNew = shown;
    show(shown + 100);
    card.querySelectorAll("a")[firstNew].focus();
  }
  show(first);
  return [card, more];
}
