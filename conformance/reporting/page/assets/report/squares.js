// One row of the map. A square shows what happened in its cell; a change has a slot of its own.

/** Each old column, then each new one that it is compared with, and what changed between them. */
function slotsOf(map) {
  if (!isComparison) return map.columns.map((column) => ({ column }));
  const withChange = (column) => [{ column }, { column, isChange: true }];
  return map.columns
    .filter((column) => !column.old)
    .flatMap((column) => {
      const newer = map.columns.filter((other) => other.old === column);
      return newer.length ? [{ column }, ...newer.flatMap(withChange)] : withChange(column);
    });
}

function headRow(slots) {
  function heading({ column, isChange }) {
    const title = !isChange && `${column.backend}, ${column.label}`;
    const attributes = { class: `slot ${isChange ? "change" : ""}`, role: "columnheader", title };
    return el("span", attributes, isChange ? "change" : column.name);
  }
  return el(
    "div",
    { class: "row head", role: "row", "aria-rowindex": 1 },
    el("span", { class: "name muted", role: "columnheader" }, "case"),
    el("span", { class: "slots", role: "presentation" }, slots.map(heading)),
  );
}

function square(row, { column, isChange }, { labelled, selected, onChoose }) {
  const cell = column.cells.get(row) ?? (isChange ? column.old?.cells.get(row) : null);
  const look = cell && (isChange ? changesOf(cell)[0] : cell.state);
  const kind = `slot ${isChange ? "change" : ""}`;
  if (!look) return el("span", { class: kind, role: "gridcell" });
  const died = isChange ? [] : cell.marks.filter((mark) => mark.group === "of these");
  const tags = isChange ? changesOf(cell) : [look, ...died, ...evidenceOf(cell)];
  const said = `${row.name}, ${column.name}: ${tags.map((tag) => tag.name).join(", ")}`;
  const attributes = {
    id: !isChange && `square-${cell.id}`,
    class: `${kind} square ${look.tone}`,
    role: "gridcell",
    title: said,
    "aria-label": said,
    "aria-selected": String(!isChange && cell === selected),
    onclick: () => onChoose(cell),
  };
  // A narrow square has room for one sign: the first, unless something is unchecked.
  const all = isChange ? [] : evidenceOf(cell);
  const signs = labelled ? all : all.length && [all.find((one) => one.tone === "none") ?? all[0]];
  const evidence =
    signs.length > 0 &&
    el(
      "small",
      {},
      signs.map((one) => one.glyph),
    );
  const { glyph } = died[0] ?? look;
  return el("span", attributes, labelled ? `${glyph} ${look.name}` : glyph, evidence);
}

function caseRow({ row, subjects }, slots, attributes, manner) {
  const onclick = () => manner.onChoose(gravest(subjects));
  const squares = slots.map((slot) => square(row, slot, manner));
  return el(
    "div",
    { class: "row", role: "row", ...attributes },
    el("span", { class: "name", role: "rowheader", onclick }, el("span", {}, row.name)),
    el("span", { class: "slots", role: "presentation" }, squares),
  );
}
