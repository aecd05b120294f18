// The panel that tells all about one cell.

const entries = (object) => Object.entries(object ?? {});
const listed = (items) => (items?.length ? el("code", {}, items.join(", ")) : null);
const assignments = (object) => listed(entries(object).map(([name, value]) => `${name}=${value}`));

function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return el(
    "dl",
    {},
    known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
  );
}

async function textBlock(reference, decorate = (text) => text) {
  const text = await textOf(reference);
  if (text !== null) return el("pre", { tabindex: 0 }, decorate(text.trimEnd()));
  return muted(`These ${number(reference.omitted)} characters are only in the run folder.`);
}

function commandBox(command) {
  const box = el("pre", {}, command);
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
  return el(
    "div",
    { class: "command" },
    box,
    el("button", { type: "button", onclick: copy }, "Copy"),
  );
}

function resourceTable(step, baseline) {
  if (!step.kernels) return null;
  const before = new Map(baseline?.kernels);
  const names = Object.keys(step.kernels[0][1]);
  const shown = (was, now) =>
    isPresent(was) && isPresent(now) && was !== now
      ? el("span", { class: now > was ? "up" : "down" }, `${number(was)} → ${number(now)}`)
      : isPresent(now)
        ? number(now)
        : "unknown";
  const lines = step.kernels.map(([kernel, figures]) => [
    el("code", {}, kernel),
    ...names.map((name) => shown(before.get(kernel)?.[name], figures[name])),
  ]);
  return [
    el("div", { class: "scroll" }, table(["kernel", ...names.map(figureName)], lines)),
    step.moreKernels && muted(`${counted(step.moreKernels, "more kernel")} not shown.`),
  ];
}

async function ptxDiff(step, baseline, names) {
  if (!step.ptx || !baseline?.ptx) return null;
  const [before, after] = await Promise.all([baseline.quietPtx, step.quietPtx].map(textOf));
  if (before === null || after === null)
    return muted("This page does not hold both texts for a PTX diff.");
  return [el("h4", {}, "PTX diff"), sideBySide(before, after, names)];
}

function ptxListing(reference) {
  const listing = el("details", { class: "ptx" }, el("summary", {}, "PTX"));
  const load = async () => listing.append(await textBlock(reference, highlighted));
  listing.addEventListener("toggle", load, { once: true });
  return listing;
}

async function stepSection(step, title, baseline, names, cache) {
  const logs = entries(step.logs).map(async ([name, log]) => [
    el("h4", {}, name),
    await textBlock(log),
  ]);
  const phases = entries(step.phases).map(([name, seconds]) => `${name} ${milliseconds(seconds)}`);
  const observed = entries(step.observed).map(([name, held]) =>
    el("p", {}, `${held ? "yes" : "no"}: ${name}`),
  );
  return el(
    "div",
    { class: "step" },
    el("h4", {}, `${title}: ${step.result}`),
    facts([
      [names[0], baseline && baseline.result !== step.result && baseline.result],
      ["hint", step.hint],
      ["fault at", step.fault],
      ["inputs", listed(step.inputs)],
      ["options", assignments(step.options)],
      ["flags", step.flags && el("code", {}, step.flags.join(" "))],
      ["defines", listed(step.defined)],
      ["needs", listed(step.undefined)],
      ["observed", observed.length > 0 && observed],
    ]),
    await Promise.all(logs),
    resourceTable(step, baseline),
    await ptxDiff(step, baseline, names),
    step.ptx && ptxListing(step.ptx),
    el(
      "details",
      {},
      el("summary", {}, "Measurements and files"),
      facts([
        [`one link, cache ${cache}`, listed(phases)],
        ["measured", assignments(step.facts)],
        ...entries(step.artifacts).map(([kind, path]) => [kind, el("code", {}, path)]),
      ]),
    ),
  );
}

function baselinePicker(cell, baseline) {
  const others = siblingsOf(cell).filter((other) => other !== cell);
  if (!others.length) return null;
  async function onchange({ target }) {
    await showCell(cell, others[target.selectedIndex - 1] ?? null);
    byId("baseline")?.focus();
  }
  const options = others.map((other) =>
    el(
      "option",
      { selected: other === baseline },
      `${columnName(other.column)} (${other.state.name})`,
    ),
  );
  return el(
    "select",
    { id: "baseline", "aria-label": "Compare with", onchange },
    el("option", {}, "nothing"),
    options,
  );
}

function phaseTable(cell) {
  const timing = index.timings?.find((one) => one.cell === cell.id);
  if (!timing) return null;
  const names = Object.keys({ ...timing.old.phases, ...timing.new.phases });
  const lines = names.map((name) => [
    name,
    ...[timing.old, timing.new].map((s) => milliseconds(s.phases[name] ?? 0)),
  ]);
  const heading = `median of ${counted(timing.new.seconds.length, "round")}, cache ${timing.cache}`;
  return el("div", { class: "step" }, table([heading, "old", "new"], lines));
}

async function cellPanel(cell, baseline) {
  const [details, other] = await Promise.all([detailsOf(cell), baseline && detailsOf(baseline)]);
  const names = [baseline && columnName(baseline.column), columnName(cell.column)];
  const steps = (details.steps ?? []).map((step, at, all) =>
    stepSection(
      step,
      all.length > 1 ? `Step ${at + 1}` : "Result",
      other?.steps?.[at],
      names,
      details.cache,
    ),
  );
  const changes = index.baselines ? cell.findings : [];
  const attempts = entries(details.attempts).map(([ending, count]) => `${count} × ${ending}`);
  const linked = siblingsOf(cell).filter((sibling) => sibling.seconds !== undefined);
  const libraries = entries(details.libraries).map(([name, { version, path, sha256 }]) => [
    name,
    el("code", {}, `${version}, ${path}, sha256 ${sha256}`),
  ]);
  return el(
    "div",
    {},
    el("h3", {}, cell.row.name),
    el("p", {}, badge(cell.state), ` ${cell.column.backend}, ${names[1]}, ${details.arch ?? ""}`),
    facts([
      [
        "rule",
        details.rule && [
          details.rule,
          details.source && el("span", { class: "muted" }, ` (${details.source})`),
        ],
      ],
      ...changes.map(({ finding, detail }) => [finding.state.name, detail || finding.cause]),
      [
        "outcome",
        details.status === "expected" ? details.outcome : `${details.outcome} (${details.status})`,
      ],
      ["known issue", details.knownIssue],
      ["attempts", attempts.join("; ")],
      ["executed on", details.executedOn],
      ["notes", details.notes?.join("; ")],
      ["compare with", baselinePicker(cell, baseline)],
    ]),
    details.reason && (await textBlock(details.reason)),
    commandBox(details.command),
    await Promise.all(steps),
    phaseTable(cell),
    linked.length > 2 &&
      trendPlots(
        linked.map((sibling) => sibling.column),
        [cell.row],
      ),
    el(
      "details",
      {},
      el("summary", {}, "Versions and libraries"),
      facts([["versions", assignments(details.versions)], ...libraries]),
    ),
  );
}

let latestRequest = 0;

async function showCell(cell, baseline = cell && baselineOf(cell)) {
  const request = ++latestRequest;
  const panel = cell ? await cellPanel(cell, baseline) : muted("No cell is selected.");
  if (request === latestRequest) fill(byId("cell"), panel).scrollTop = 0;
}
