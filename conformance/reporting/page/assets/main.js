// What the reader has chosen to see, and the controls that change it.

const view = { backend: null, states: new Set(), finding: null };
const search = byId("search");
const matrix = new Matrix(byId("matrix"), showCell);
const sortedRowsCache = new Map();
const cellsByState = new Map(
  [...Map.groupBy(cells, (cell) => cell.column.backend)].map(([backend, own]) => [
    backend,
    Map.groupBy(own, (cell) => cell.state),
  ]),
);
const TYPING_PAUSE_MS = 250;
let pendingTrends;

/** A backend's rows, the gravest first, each with its cells and the text that search looks at. */
function linesOf(backend) {
  if (!sortedRowsCache.has(backend)) {
    const lines = rows.flatMap((row) => {
      const own = backends
        .get(backend)
        .map((column) => column.cells.get(row))
        .filter(Boolean);
      if (!own.length) return [];
      const causes = new Set(
        own.flatMap((cell) => cell.findings.map(({ finding }) => finding.cause)),
      );
      const text = printable([row.name, row.rule, ...causes].join("\n")).toLowerCase();
      return [{ row, own, text, rank: gravest(own).state.rank }];
    });
    lines.sort((a, b) => a.rank - b.rank || (a.row.name < b.row.name ? -1 : 1));
    sortedRowsCache.set(backend, lines);
  }
  return sortedRowsCache.get(backend);
}

function isWanted(cell) {
  const inFinding = !view.finding || cell.findings.some(({ finding }) => finding === view.finding);
  return inFinding && (!view.states.size || view.states.has(cell.state));
}

function refresh(chosen) {
  const words = search.value.toLowerCase().split(/\s+/);
  const all = linesOf(view.backend);
  const lines = all.filter(
    ({ own, text }) => words.every((word) => text.includes(word)) && own.some(isWanted),
  );
  const shownRows = lines.map((line) => line.row);
  drawControls();
  fill(byId("shown"), `${number(lines.length)} of ${counted(all.length, "case")}`);
  matrix.show(backends.get(view.backend), shownRows);
  matrix.select(chosen ?? (lines.length ? gravest(lines[0].own.filter(isWanted)) : null));
  // The plots read every cell, which is too slow to do between keystrokes.
  clearTimeout(pendingTrends);
  pendingTrends = setTimeout(() => showTrends(view.backend, shownRows), TYPING_PAUSE_MS);
}

function toggleButton(id, pressed, change, ...content) {
  function onclick() {
    change();
    refresh();
    (byId(id) ?? search).focus();
  }
  return el("button", { id, type: "button", "aria-pressed": String(pressed), onclick }, content);
}

function drawControls() {
  const backendButtons = [...backends.keys()].map((name, at) => {
    const urgent = [...cellsByState.get(name).keys()].some((state) => state.urgent);
    const mark = urgent && el("span", { class: "up", title: "needs attention" }, " !");
    return toggleButton(
      `backend-${at}`,
      name === view.backend,
      () => (view.backend = name),
      name,
      mark,
    );
  });
  fill(byId("backends"), backendButtons);

  const byState = cellsByState.get(view.backend);
  const stateButtons = states
    .filter((state) => byState.has(state) || view.states.has(state))
    .map((state) =>
      toggleButton(
        `state-${state.rank}`,
        view.states.has(state),
        () => view.states.delete(state) || view.states.add(state),
        el("span", { class: `square ${state.tone}`, "aria-hidden": "true" }, state.glyph),
        `${state.name} `,
        el("span", { class: "muted" }, number(byState.get(state)?.length ?? 0)),
      ),
    );
  const findingButton =
    view.finding &&
    toggleButton(
      "chosen-finding",
      true,
      () => (view.finding = null),
      el("span", { class: "clip" }, `× only: ${view.finding.cause}`),
    );
  fill(byId("states"), stateButtons, findingButton);
}

function goTo(cell, finding = null) {
  Object.assign(view, { backend: cell.column.backend, states: new Set(), finding });
  search.value = "";
  refresh(cell);
  byId("cases").scrollIntoView();
  matrix.node.focus({ preventScroll: true });
}

byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});

showFindings((finding) => goTo(finding.cells[0], finding));
showTimings(goTo);
showResources(goTo);
showNotes();
byId("cases").hidden = !cells.length;
if (cells.length) {
  const firstCell =
    findings[0]?.cells[0] ?? cells.find((cell) => cell.state.tone !== "none") ?? cells[0];
  view.backend = firstCell.column.backend;
  refresh();
  search.addEventListener("input", () => refresh());
  search.addEventListener("keydown", (event) => event.key === "Enter" && matrix.node.focus());
  byId("cell").addEventListener(
    "keydown",
    (event) => event.key === "Escape" && matrix.node.focus(),
  );
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
}
