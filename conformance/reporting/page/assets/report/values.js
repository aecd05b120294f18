// What a step's kernels had to compute, and what they did.

const FIRST_ELEMENTS = 8;
const MOST_QUIET_LAUNCHES = 2;
const [GIVEN, EXPECTED, COMPUTED] = [0, 1, 2];
const SOURCES = {
  launched: (gpu) => `launched on ${gpu}`,
  recorded: (gpu) => `not launched in this run: the same machine code gave this on ${gpu}`,
  emulated: (gpu) => `not launched on a GPU: the machine code for ${gpu} was emulated on the CPU`,
};

/** How many elements are wrong; or, where nothing is expected, differ between the two sides. */
function tally(output, marked, isJudged, isCompared) {
  const held = Object.keys(output.elements).length;
  const count = `${output.moreWrong ? "over " : ""}${number(marked.length)}`;
  if (isJudged) {
    const within = output.tolerance ? ` within ${output.tolerance}` : "";
    return marked.length ? `${count} of ${number(output.length)} wrong` : `as expected${within}`;
  }
  if (!isCompared) return "nothing is expected";
  return `${count} of ${held < output.length ? "the first " : ""}${number(held)} differ`;
}

/** `both` has the same output on each side, the older first, or is null. */
function outputTable(output, both, names) {
  const places = Object.keys(output.elements);
  const has = (kind) => places.some((at) => output.elements[at][kind] !== null);
  const isJudged = has(EXPECTED);
  const computed = (one, at) => one.elements[at]?.[COMPUTED];
  const differs = (at) => computed(both[0], at) !== computed(both[1], at);
  const isCompared = !isJudged && both !== null;
  const marked = isJudged ? output.wrong.map(String) : isCompared ? places.filter(differs) : [];
  const kinds = [has(GIVEN) && GIVEN, isJudged && EXPECTED].filter(isPresent);
  const line = (at) => [
    `[${at}]`,
    ...kinds.map((kind) => output.elements[at][kind]),
    ...(isCompared ? both : [output]).map((one) =>
      el("span", { class: marked.length > 0 && "up" }, computed(one, at)),
    ),
  ];
  const headings = ["element", ...kinds.map((kind) => ["given", "expected"][kind])];
  const lines = (marked.length ? marked : places).slice(0, FIRST_ELEMENTS).map(line);
  const values = table([...headings, ...(isCompared ? names : ["computed"])], lines, 0);
  const title = [el("code", {}, output.name), `, ${tally(output, marked, isJudged, isCompared)}`];
  const folded = fold(title, el("div", { class: "scroll" }, values));
  folded.open = marked.length > 0;
  return folded;
}

function launchSection(launch, at, sides) {
  const launches = sides?.steps.map((step) => step.launches?.[at]) ?? [];
  function onBothSides({ name }) {
    const both = launches.map((one) => one?.outputs?.find((output) => output.name === name));
    return both.length && both.every(Boolean) ? both : null;
  }
  const source = SOURCES[launch.evidence]?.(launch.gpu) ?? "not launched, so no value was checked";
  const ending =
    launch.evidence && (launch.ending || launch.mustEnd) && (launch.ending || "success");
  return el(
    "div",
    { class: "stack launch", "data-failed": launch.failed },
    el("h4", {}, "Kernel ", el("code", {}, launch.kernel)),
    facts([
      ["values", source],
      ["ended with", ending],
      ["must end with", launch.mustEnd],
      ["depends on", launch.unwritten && "a register or memory that nothing wrote"],
      ["again", launch.steady === false && "a second launch gave other values"],
    ]),
    launch.outputs === null && muted("The run folder lacks the arrays of this launch."),
    launch.outputs?.map((output) => outputTable(output, onBothSides(output), sides?.names)),
  );
}

/** Launches that failed or changed come first. Of many others, none is shown until asked for. */
function launchSections(step, sides) {
  const all = (step.launches ?? []).map((launch, at) => launchSection(launch, at, sides));
  const notable = all.filter((one) => one.matches("[data-failed], :has(.up)"));
  const quiet = all.filter((one) => !notable.includes(one));
  if (quiet.length <= MOST_QUIET_LAUNCHES) return [notable, quiet];
  return [
    notable,
    fold(`${number(quiet.length)} ${notable.length ? "other " : ""}launches`, quiet),
  ];
}
