// The panel that tells all about one cell.

function rivalPicker(cell, rival) {
  const others = siblingsOf(cell).filter((other) => other !== cell);
  if (!others.length) return null;
  const onchange = ({ target }) => choose(cell, others[target.selectedIndex - 1] ?? NO_RIVAL);
  const option = (other) =>
    el("option", { selected: other === rival }, `${other.column.name} (${other.state.name})`);
  const attributes = { id: "rival", "aria-label": "Compare with", onchange };
  return el("select", attributes, el("option", {}, NO_RIVAL), others.map(option));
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
  return el("div", { class: "step scroll" }, table([heading, "old", "new"], lines));
}

function summaryFacts(cell, details, rival) {
  const told = (link) => isFinding(link) && (isComparison || link.cause.hunted);
  const changes = (cell.new ?? cell).causes.filter(told);
  const fault = index.faults[details.fault];
  const grade = lookKeyed(`grade:${details.grade}`);
  const source = details.source && el("span", { class: "muted" }, ` (${details.source})`);
  const attempts = entries(details.attempts).map(([ending, count]) => `${count} × ${ending}`);
  return facts([
    ["rule", details.rule && [details.rule, source]],
    ...changes.map(({ cause, detail }) => [
      cause.look.group,
      [badge(cause.look), " ", detail || cause.cause],
    ]),
    ["outcome", details.status !== "expected" && `${details.outcome} (${details.status})`],
    ["known issue", details.knownIssue && [grade && [badge(grade), " "], details.knownIssue]],
    ["promise", fault && [fault.promise, ...webLinks(fault.references)].filter(Boolean)],
    ["attempts", attempts.join("; ")],
    ["launched on", details.executedOn],
    ["notes", details.notes?.join("; ")],
    ["compare with", rivalPicker(cell, rival)],
  ]);
}

function stepSections(cell, details, rival, rivalDetails) {
  const { columns: order } = cell.column.map;
  const rivalIsOlder = rival && order.indexOf(rival.column) < order.indexOf(cell.column);
  const olderFirst = (own, other) => (rivalIsOlder ? [other, own] : [own, other]);
  return (details.steps ?? []).map((step, at, all) => {
    const other = rivalDetails?.steps?.[at];
    const sides = other && {
      steps: olderFirst(step, other),
      names: olderFirst(cell.column.name, rival.column.name),
    };
    return stepSection(step, all.length > 1 ? `Step ${at + 1}` : "Result", sides, details.cache);
  });
}

async function cellPanel(cell, rival) {
  const [details, rivalDetails] = await Promise.all([detailsOf(cell), rival && detailsOf(rival)]);
  const { backend, side, heading, label } = cell.column;
  const badges = [cell.state, ...evidenceOf(cell)].map((look) => [badge(look), " "]);
  const place = [side && `${side} side`, backend, heading, details.arch];
  const linked = siblingsOf(cell).filter((sibling) => sibling.seconds !== undefined);
  const libraries = entries(details.libraries).map(([name, { version, path, sha256 }]) => [
    name,
    el("code", {}, `${version}, ${path}, sha256 ${sha256}`),
  ]);
  const back = button({ id: "back", onclick: () => byId("matrix").focus() }, "↑ Map");
  return el(
    "div",
    { class: "stack" },
    el("div", {}, back, el("h3", {}, cell.row.name)),
    el("p", {}, badges, place.filter(Boolean).join(", ")),
    summaryFacts(cell, details, rival),
    details.reason && (await textBlock(details.reason)),
    details.command && commandBox(details.command),
    await Promise.all(stepSections(cell, details, rival, rivalDetails)),
    phaseTable(cell.new ?? cell),
    !isByBackend &&
      linked.length > 2 &&
      trendPlots(
        linked.map((one) => one.column),
        [cell.row],
      ),
    fold(
      "Versions and libraries",
      facts([["target", label], ["versions", assignments(details.versions)], ...libraries]),
    ),
  );
}

let latestRequest = 0;

async function showCell(cell, chosenRival) {
  const request = ++latestRequest;
  const rival = chosenRival === NO_RIVAL ? null : (chosenRival ?? (cell && usualRival(cell)));
  const panel = cell ? await cellPanel(cell, rival) : muted("No cell is selected.");
  if (request === latestRequest) refill(byId("cell"), panel).scrollTop = 0;
}
