// One step of the selected cell, beside the same step of its rival.
//
// `sides` has the two steps and their names, the older first, whichever of them is selected.

const FIRST_KERNELS = 6;

const listed = (items) => (items?.length ? el("code", {}, items.join(", ")) : null);
const fileLink = (path = "") =>
  el(
    "a",
    { class: "file", href: printable(path).split("/").map(encodeURIComponent).join("/") },
    el("code", {}, path),
  );
const assignments = (object) => listed(entries(object).map(([name, value]) => `${name}=${value}`));

async function textBlock(reference, decorate = (text) => text) {
  const text = await textOf(reference);
  if (text !== null) return el("pre", { tabindex: 0 }, decorate(text.trimEnd()));
  return muted(`These ${number(reference.omitted)} characters are only in the run folder.`);
}

/** Unpacked and highlighted only when it is opened. */
function listing(title, reference) {
  if (!reference) return null;
  const folded = fold(title);
  const load = async () => folded.append(await textBlock(reference, highlighted));
  folded.addEventListener("toggle", load, { once: true });
  return folded;
}

function resourceTable(step, sides) {
  if (!step.kernels) return null;
  const [before, after] = (sides?.steps ?? []).map((one) => new Map(one.kernels));
  function figure(kernel, name, own) {
    const [was, now] = [before, after].map((side) => side?.get(kernel)?.[name]);
    if (!isPresent(was) || !isPresent(now) || was === now) {
      return isPresent(own) ? number(own) : "unknown";
    }
    return el("span", { class: now > was ? "up" : "down" }, `${number(was)} → ${number(now)}`);
  }
  const names = Object.keys(step.kernels[0][1]);
  const lines = step.kernels.map(([kernel, figures, spelled]) => [
    el("code", {}, spelled),
    ...names.map((name) => figure(kernel, name, figures[name])),
  ]);
  const headings = ["kernel", ...names.map(figureName)];
  const drawn = (some) => el("div", { class: "scroll resources" }, table(headings, some));
  const hasChanged = (line) => line.some((one) => one.matches?.(".up, .down"));
  const ordered = lines.toSorted((a, b) => hasChanged(b) - hasChanged(a));
  const rest = ordered.slice(FIRST_KERNELS);
  return [
    drawn(ordered.slice(0, FIRST_KERNELS)),
    rest.length > 0 && fold(counted(rest.length, "more kernel"), drawn(rest)),
    step.moreKernels && muted(`This page leaves out ${counted(step.moreKernels, "kernel")}.`),
  ];
}

async function codeDiff(kind, title, references, names, lack) {
  const texts = await Promise.all(references.map(textOf));
  const diff = texts.includes(null) ? muted(lack) : sideBySide(...texts, names);
  return el("div", { class: `stack ${kind}` }, el("h4", {}, `${title}, side by side`), diff);
}

function ptxDiff(sides) {
  if (!sides?.steps.every((step) => step.ptx)) return null;
  const references = sides.steps.map((step) => step.quietPtx);
  return codeDiff("ptx", "PTX", references, sides.names, "This page does not hold both texts.");
}

const listingOf = (step) => index.listings[step.machineCode];

function machineCodeDiff(sides) {
  const cubins = sides?.steps.map((step) => step.machineCode);
  if (!cubins?.every(Boolean) || cubins[0] === cubins[1]) return null;
  const [first, second] = sides.steps.map(({ files }) => files?.runnable ?? files?.cubin);
  const where = [
    prose(" To read them, run `nvdisasm` on "),
    fileLink(first),
    " and ",
    fileLink(second),
  ];
  const lack = ["The cubins differ.", first && second && [where, ", from this page's folder."]];
  return codeDiff("machine", "Machine code", sides.steps.map(listingOf), sides.names, lack);
}

async function stepSection(step, title, sides, cache) {
  const logs = entries(step.logs).map(async ([name, log]) => [
    el("h4", {}, name),
    await textBlock(log),
  ]);
  const phases = entries(step.phases).map(([name, seconds]) => `${name} ${milliseconds(seconds)}`);
  const observed = entries(step.observed).map(([name, held]) =>
    el("p", {}, `${held ? "yes" : "no"}: ${name}`),
  );
  const differs = sides && sides.steps[0].result !== sides.steps[1].result;
  return el(
    "div",
    { class: "step stack" },
    el("h4", {}, `${title}: ${step.result}`),
    launchSections(step, sides),
    facts([
      ...(differs ? sides.names.map((name, at) => [name, sides.steps[at].result]) : []),
      ["hint", step.hint],
      ["fault at", step.fault],
      ["inputs", listed(step.inputs)],
      ["options", assignments(step.options)],
      ["flags", step.flags && el("code", {}, step.flags.join(" "))],
      ["defines", listed(step.defined)],
      ["needs", listed(step.undefined)],
      ["observed", observed],
    ]),
    await Promise.all(logs),
    resourceTable(step, sides),
    await ptxDiff(sides),
    await machineCodeDiff(sides),
    listing("PTX", step.ptx),
    listing("Machine code", listingOf(step)),
    fold(
      "Measurements and files",
      facts([
        [`one link, cache ${cache}`, listed(phases)],
        ["measured", assignments(step.facts)],
        ...entries(step.files).map(([kind, path]) => [kind, fileLink(path)]),
      ]),
    ),
  );
}
