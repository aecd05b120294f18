// The index of all cells, and the compressed blocks that hold the rest.

const index = JSON.parse(byId("index").textContent);
const states = index.states.map((state, rank) => ({ ...state, rank }));
const stateNamed = (name) => states.find((state) => state.name === name);
const columns = index.columns.map((column) => ({ ...column, cells: new Map() }));
const rows = index.rows.map(([name, rule]) => ({ name, rule }));

const cells = index.cells.map(([row, column, state, seconds, registers, codeSize], id) => {
  const cell = { id, row: rows[row], column: columns[column], state: states[state], findings: [] };
  cell.column.cells.set(cell.row, cell);
  return Object.assign(cell, { seconds, registers, codeSize });
});

const findings = index.findings.map((entry) => {
  const finding = { state: stateNamed(entry.state), cause: entry.cause };
  finding.cells = entry.cells.map((id) => cells[id]);
  finding.cells.forEach((cell, at) => cell.findings.push({ finding, detail: entry.details?.[at] }));
  return finding;
});

/** Each backend's columns, oldest first. */
const backends = new Map(columns.map((column) => [column.backend, []]));
for (const column of columns.toSorted((a, b) => a.order - b.order)) {
  backends.get(column.backend).push(column);
}

const columnName = (column) => (column.side ? `${column.side}: ${column.label}` : column.label);
const siblingsOf = (cell) =>
  backends
    .get(cell.column.backend)
    .map((column) => column.cells.get(cell.row))
    .filter(Boolean);

/** The cell to compare with at first: the old side of an upgrade, or the previous release. */
function baselineOf(cell) {
  if (index.baselines) {
    return columns[index.baselines[columns.indexOf(cell.column)]]?.cells.get(cell.row);
  }
  const siblings = siblingsOf(cell);
  return siblings[siblings.indexOf(cell) - 1];
}

const MOST_OPEN_BLOCKS = 40;
const openBlocks = new Map();

function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (byte) => byte.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

async function stored(kind, item) {
  const starts = index.starts[kind];
  const block = starts.findLastIndex((start) => start <= item);
  const id = `${kind}-${block}`;
  if (!openBlocks.has(id)) {
    if (openBlocks.size >= MOST_OPEN_BLOCKS) openBlocks.clear();
    openBlocks.set(id, unpack(id));
  }
  return (await openBlocks.get(id))[item - starts[block]];
}

const detailsOf = (cell) => stored("details", cell.id);

/** A log or PTX, or `null` if the page does not hold it. */
async function textOf(reference) {
  if (typeof reference === "string") return reference;
  return reference?.id === undefined ? null : stored("texts", reference.id);
}
