// The sections around the heat map: findings, times, resources, trends and notes.

const FIRST_FINDINGS = 8;
const FIRST_TABLE_ROWS = 12;

function section(id, title, ...content) {
  fill(byId(id), el("h2", {}, title), content).hidden = false;
}

function showFindings(onChoose) {
  if (!findings.length) return;
  const line = (finding) => {
    const names = [...new Set(finding.cells.slice(0, 20).map((cell) => cell.row.name))];
    return el(
      "button",
      { class: "finding", type: "button", onclick: () => onChoose(finding) },
      badge(finding.state),
      el("span", { class: "count" }, counted(finding.cells.length, "cell")),
      el("span", {}, finding.cause),
      el("span", { class: "name muted clip" }, names.join(", ")),
    );
  };
  const title = `${counted(findings.length, "finding")}, by cause`;
  section(
    "findings",
    title,
    paged(findings, FIRST_FINDINGS, (some) => some.map(line)),
  );
}

function cellLink(cell, onChoose) {
  const name = backends.size > 1 ? `${cell.row.name} on ${cell.column.backend}` : cell.row.name;
  return el("button", { class: "link", type: "button", onclick: () => onChoose(cell) }, name);
}

function showTimings(onChoose) {
  if (!index.timings?.length) return;
  const spread = ({ seconds }) => [
    milliseconds(median(seconds)),
    el(
      "span",
      { class: "muted" },
      ` (${[Math.min, Math.max].map((end) => number(end(...seconds) * 1000)).join(" to ")})`,
    ),
  ];
  const line = (timing) => [
    cellLink(cells[timing.cell], onChoose),
    timing.change
      ? [
          badge(stateNamed(timing.change)),
          ` ${growth(median(timing.old.seconds), median(timing.new.seconds))}`,
        ]
      : el("span", { class: "muted" }, "no clear change"),
    stripPlot(timing),
    spread(timing.old),
    spread(timing.new),
    timing.new.seconds.length,
    timing.cache,
  ];
  const headings = ["case", "verdict", "○ old, ● new, from zero", "old", "new", "rounds", "cache"];
  const changedFirst = index.timings.toSorted((a, b) => Boolean(b.change) - Boolean(a.change));
  section(
    "timings",
    "Link times",
    muted(
      "Time inside the library's calls: median and range. Old and new took turns, one link at a time.",
    ),
    paged(changedFirst, FIRST_TABLE_ROWS, (some) => table(headings, some.map(line), 3)),
  );
}

function showResources(onChoose) {
  if (!index.resources?.length) return;
  const line = (change) => [
    cellLink(cells[change.cell], onChoose),
    el("code", {}, change.kernel),
    figureName(change.figure),
    number(change.old),
    number(change.new),
    el("span", { class: change.new > change.old ? "up" : "down" }, growth(change.old, change.new)),
  ];
  const totals = [...Map.groupBy(index.resources, (change) => change.figure)].map(
    ([figure, changes]) => {
      const up = changes.filter((change) => change.new > change.old).length;
      return `${figureName(figure)}: ${number(up)} up, ${number(changes.length - up)} down`;
    },
  );
  const headings = ["case", "kernel", "figure", "old", "new", "change"];
  section(
    "resources",
    "Kernel resources",
    muted(`${totals.join("; ")}. The largest growth comes first.`),
    paged(index.resources, FIRST_TABLE_ROWS, (some) => table(headings, some.map(line), 3)),
  );
}

function showTrends(backend, shownRows) {
  const linking = backends
    .get(backend)
    .filter((column) => shownRows.some((row) => column.cells.get(row)?.seconds !== undefined));
  // Two sides of an upgrade have their own sections, with times that were measured to be compared.
  const plots = linking.length > (index.baselines ? 2 : 1) && trendPlots(linking, shownRows);
  byId("trends").hidden = true;
  if (!plots) return;
  const caution =
    "The cases shown above that link everywhere. Each was timed once, beside other links: a hint, not a verdict.";
  section("trends", `${backend} across releases`, muted(caution), plots);
}

function showNotes() {
  if (index.notes.length)
    section(
      "notes",
      "Notes",
      el(
        "ul",
        {},
        index.notes.map((note) => el("li", {}, note)),
      ),
    );
}
