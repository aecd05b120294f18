// Every choice makes a new view, which is drawn and written into the address.

const TYPING_PAUSE_MS = 250;
const DETAILS_IN_SIGHT = 160;
const matrix = new Matrix(byId("matrix"), onClick, onKeyMove);
let view = {};
let pendingTrends;

function show(next) {
  const before = view;
  view = next;
  const lines = linesIn(view);
  const cell = view.cell ?? firstWanted(view, lines);
  if (["map", "query", "tags", "cause"].some((part) => view[part] !== before[part])) {
    showControls(view, narrow);
    markChosen(view.cause);
    // The plots read every cell, which is too slow to do between keystrokes.
    clearTimeout(pendingTrends);
    const shownRows = lines.map((line) => line.row);
    pendingTrends = setTimeout(() => showTrends(next.map, shownRows), TYPING_PAUSE_MS);
  }
  if (["kernel", "answers", "find"].some((part) => view[part] !== before[part])) showKernels();
  if (view.cause !== before.cause || !before.map || !isFirstOpen) showHunted();
  if (view.query !== before.query) showGaps(view.query);
  if (view.query !== byId("search").value) byId("search").value = view.query;
  const stale = view.missing?.length && `This report has no ${view.missing.join(" and no ")}.`;
  fill(byId("stale"), stale).hidden = !stale;
  fill(byId("shown"), `${number(lines.length)} of ${counted(linesOf(view.map).length, "case")}`);
  matrix.show(view.map, lines);
  matrix.select(cell);
  showCell(cell, view.rival);
}

function change(parts, record = pushAddress) {
  show({ ...view, missing: null, ...parts });
  record(addressOfView(view));
}

function narrow(parts, record) {
  change({ ...parts, cell: null, rival: null }, record);
}

function choose(cell, rival, record) {
  change({ cell, rival }, record);
}

/** Where the details lie below the map, choosing a cell must not seem to do nothing. */
function revealDetails() {
  const hidden = byId("cell").getBoundingClientRect().top + DETAILS_IN_SIGHT - innerHeight;
  if (!matrix.layout.beside && hidden > 0) scrollBy(0, hidden);
}

function onClick(cell) {
  choose(cell, null);
  revealDetails();
}

function onKeyMove(cell) {
  choose(cell, null, replaceAddress);
  byId(`square-${cell.id}`).scrollIntoView({ block: "nearest" });
}

function scrollToCases() {
  byId("cases").scrollIntoView();
  if (view.cell) revealDetails();
}

/** Brings into sight what an address names. */
function reveal() {
  if (view.missing.length) scrollTo(0, 0);
  else if (view.cell) scrollToCases();
  else if (view.kernel) kernelLineOf(view.kernel).scrollIntoView();
  else if (view.cause?.hunted) byId(`hunted-${view.cause.key}`).scrollIntoView();
  else if (narrows(view)) scrollToCases();
}

function goTo(next) {
  change({ kernel: null, cause: null, cell: null, rival: null, ...next });
  scrollToCases();
  matrix.node.focus({ preventScroll: true });
}

showReach();
showNotes();
byId("cases").hidden = !cells.length;
if (cells.length) {
  showFindings();
  showCounts();
  showTimings();
  showResources();
  followAddress(() => show(viewOf(addressFields())), reveal);
  followSearch(byId("find"), (find, record) => change({ find, kernel: null }, record));
  followSearch(byId("search"), (query, record) => narrow({ query }, record));

  const toMapOn = (key) => (event) => event.key === key && matrix.node.focus();
  byId("search").addEventListener("keydown", toMapOn("Enter"));
  byId("find").addEventListener("keydown", ({ key }) => {
    if (key === "Enter") setTimeout(() => document.querySelector("#kernels summary")?.focus());
  });
  byId("cell").addEventListener("keydown", toMapOn("Escape"));
}
