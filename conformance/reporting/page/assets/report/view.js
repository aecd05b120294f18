// What the reader has chosen to see, and its form in the address.

const NO_RIVAL = "nothing";
const NOUNS = { on: "column", with: "column", show: "filter", values: "answer" };
const firstMapWith = (some) => maps.find((map) => some.some((cell) => cell.column.map === map));
const usualMap =
  firstMapWith(findings[0]?.cells ?? cells.filter((cell) => cell.state.tone !== "none")) ?? maps[0];

/** Without a `cell`, the gravest one is shown. Without a `rival`, the usual one is. */
const wholeView = (map = usualMap) => ({ map, query: "", tags: [] });
const causeView = (cause) => ({ ...wholeView(firstMapWith(cause.cells)), cause });
const cellView = (cell) => ({ ...wholeView(cell.column.map), cell });

function addressOfView({ kernel, answers = [], find, map, query, tags, cause, cell, rival }) {
  return addressOf([
    ...answers.map((look) => ["values", look.name]),
    ["find", find],
    ["kernel", kernel?.key],
    ["backend", maps.length > 1 && map.name],
    ["finding", cause?.key],
    ...tags.map((tag) => ["show", tag.key]),
    ["q", query],
    ["case", cell?.row.name],
    ["on", cell?.column.name],
    ["with", rival === NO_RIVAL ? rival : rival?.column.name],
  ]);
}

/** The view that `fields` name. `missing` has what this report lacks, as an older link may ask. */
function viewOf(fields) {
  const missing = [];
  function named(field, items, nameOf, name = fields.get(field)) {
    if (name === null) return undefined;
    // A column can go by a short release, as on the command line.
    const isShort = (item) => NOUNS[field] === "column" && nameOf(item).startsWith(`${name}.`);
    const found = items.find((item) => nameOf(item) === name) ?? items.findLast(isShort);
    if (!found) missing.push(`${NOUNS[field] ?? field} “${name}”`);
    return found;
  }
  const cause = named("finding", causes, (one) => one.key);
  const map = named("backend", maps, (one) => one.name) ?? (cause && firstMapWith(cause.cells));
  const view = { ...wholeView(map), cause, query: fields.get("q") ?? "", missing };
  const allNamed = (field, items, nameOf) =>
    fields.getAll(field).flatMap((name) => named(field, items, nameOf, name) ?? []);
  view.tags = allNamed("show", looks, (look) => look.key);
  view.answers = allNamed("values", answerLooks, (look) => look.name);
  view.kernel = named("kernel", kernels, (kernel) => kernel.key);
  view.find = fields.get("find") ?? "";

  const ownRows = rows.filter((row) => view.map.columns.some((column) => column.cells.has(row)));
  const row = named("case", ownRows, (one) => one.name);
  if (!row) return view;
  const own = view.map.columns.flatMap((column) => column.cells.get(row) ?? []);
  const nameOf = (cell) => cell.column?.name ?? cell;
  view.cell = named("on", own, nameOf) ?? gravest(own);
  view.rival = named("with", [...own, NO_RIVAL], nameOf);
  return view;
}
