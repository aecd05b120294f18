// The index of all cells, tied together.
//
// A cell has one `state`, which is what happened in it, and `tags`, which filters look at.
// In a comparison, a new cell also has its `old` one, and stands for the pair.

const looks = index.looks.map((look, rank) => ({
  ...look,
  rank,
  key: `${look.group}:${look.name}`,
}));
const lookKeyed = (key) => looks.find((look) => look.key === key);
const columns = index.columns.map((column) => ({ ...column, cells: new Map() }));
const rows = index.rows.map(([name, rule]) => ({ name: printable(name), rule }));
const isComparison = columns.some((column) => column.side);

const cells = index.cells.map(([row, column, state, seconds, registers, codeSize], id) => {
  const cell = { id, row: rows[row], column: columns[column], state: looks[state] };
  cell.column.cells.set(cell.row, cell);
  return Object.assign(cell, {
    seconds,
    registers,
    codeSize,
    tags: [cell.state],
    marks: [],
    causes: [],
  });
});

for (const [number, ids] of entries(index.marks)) {
  const look = looks[number];
  for (const cell of ids.map((id) => cells[id])) {
    cell.marks.push(look);
    // The legend of a comparison never adds its two sides together.
    if (cell.column.side !== "old") cell.tags.push(look);
  }
}

for (const [words, ids] of index.issues) {
  for (const id of ids) cells[id].issue = words.join("\n");
}

/** How its values are known: by its launches, by the screen, or both. */
const evidenceOf = (cell) => cell.marks.filter((look) => look.group === "values");

/** Findings, the gravest first, and then the reasons why cells did not run. */
const causes = [...index.findings, ...index.gaps].map((entry, rank) => {
  const cause = { ...entry, rank, look: looks[entry.look], grade: looks[entry.grade] };
  cause.cells = entry.cells.map((id) => cells[id]);
  cause.cells.forEach((cell, at) => {
    cell.causes.push({ cause, detail: entry.details?.[at] });
    // A cell has one state, or the legend would count it twice.
    const isNew = cause.look.group !== cell.state.group && !cell.tags.includes(cause.look);
    if (isNew) cell.tags.push(cause.look);
  });
  return cause;
});
const findings = causes.slice(0, index.findings.length);
const gaps = causes.slice(findings.length);

for (const [newer, older] of entries(index.baselines)) {
  columns[newer].old = columns[older];
  for (const [row, cell] of columns[newer].cells) {
    cell.old = columns[older].cells.get(row);
    if (cell.old) cell.old.new = cell;
  }
}

const byAge = columns.toSorted((a, b) => a.order - b.order);
const columnsOf = (backend) => byAge.filter((column) => column.backend === backend);

/** Each map has a name and its columns, oldest first. Backends with one column each share one. */
const isByBackend = !isComparison && columns.length > 1 && columns.length === index.backends.length;
const maps = isByBackend
  ? [{ name: "", columns: index.backends.flatMap(columnsOf) }]
  : index.backends.map((name) => ({ name, columns: columnsOf(name) }));

for (const map of maps) {
  for (const column of map.columns) {
    const heading = isByBackend ? column.backend : column.heading;
    Object.assign(column, { map, name: printable(`${column.side} ${heading}`.trim()) });
  }
}

const withOld = (cell) => (cell.old ? [cell, cell.old] : [cell]);
const changesOf = (cell) => cell.tags.filter((tag) => tag.group === "change");
const siblingsOf = (cell) => cell.column.map.columns.flatMap((c) => c.cells.get(cell.row) ?? []);

/** The other side of an upgrade; the nearest release that passes; or the release before. */
function usualRival(cell) {
  if (isComparison || isByBackend) return cell.old ?? cell.new;
  const siblings = siblingsOf(cell);
  const before = siblings.slice(0, siblings.indexOf(cell));
  const passes = (one) => one.state.name === "pass";
  const passing = !passes(cell) && (before.findLast(passes) ?? siblings.find(passes));
  return passing || before.at(-1);
}

/** Lower is graver. The findings are in order already. */
const gravityOf = (cell) =>
  Math.min(cell.causes[0]?.cause.rank ?? Infinity, findings.length) * looks.length +
  cell.state.rank;

/** Of equals, the newest; or the first backend. */
const gravest = (some) =>
  (isByBackend ? some.toReversed() : some).reduce((worst, cell) =>
    gravityOf(cell) <= gravityOf(worst) ? cell : worst,
  );
