// One line for each of the user's kernels, the gravest first.

const [FIRST_KERNEL_LINES, MORE_KERNEL_LINES] = [15, 100];
const answerLooks = index.kernels?.looks ?? [];
const kernels = (index.kernels?.rows ?? []).map((row) => ({
  ...row,
  key: printable(row.key),
  cell: cells[row.cell],
  look: answerLooks.find((look) => look.name === row.values),
}));
let kernelsInSight = FIRST_KERNEL_LINES;

const kernelText = (kernel) =>
  (kernel.text ??= [kernel.whole, kernel.key, kernel.values, kernel.evidence, kernel.remarks]
    .concat(
      kernel.witness?.faults.map((one) => one.name),
      kernel.cured && "cured",
    )
    .filter(Boolean)
    .join("\n")
    .toLowerCase());
const kernelLineOf = (kernel) => byId(`kernel-${kernels.indexOf(kernel)}`);

function kernelSummary(kernel) {
  const { cell, look, cured, evidence, ran, figures } = kernel;
  const figure = ([text, trend], at) =>
    el(
      "span",
      {
        class: `figure ${["down", "muted", "up"][trend + 1]}`,
        "data-label": index.kernels.headings[at],
        "data-idle": text === "0",
      },
      text,
    );
  const where = cell.row.name + (maps.length > 1 ? ` on ${cell.column.backend}` : "");
  const why = kernel.remarks[0];
  const sign = (name) => el("span", {}, `${lookKeyed(`values:${name}`).glyph} ${name}`);
  return [
    badge(cured ? { ...look, name: "different, cured", tone: "good" } : look),
    el(
      "span",
      { class: "named" },
      el("code", {}, kernel.name),
      " ",
      el("span", { class: "muted" }, where),
      why && el("p", {}, why),
    ),
    el("span", { class: "evidence muted" }, evidence.map(sign)),
    el("span", { class: "figure ran", "data-label": "ran", style: `--share: ${ran || "0%"}` }, ran),
    figures.map(figure),
  ];
}

function kernelDetails(kernel) {
  const tried = kernel.inputs > 0 && `Both builds ran on ${counted(kernel.inputs, "input")}.`;
  const about = facts([
    ["kernel", kernel.whole !== kernel.name && el("code", {}, kernel.whole)],
    [
      "values",
      kernel.values === "identical"
        ? "The machine code is the same, so nothing had to run."
        : tried,
    ],
    ["remarks", !kernel.witness && kernel.remarks.join("\n")],
    ["case", [cellLink(kernel.cell), " has its logs, and the changes in its code."]],
  ]);
  return el("div", { class: "stack" }, kernel.witness && witnessParts(kernel), about);
}

function kernelLine(kernel) {
  const isOpen = view.kernel === kernel;
  function onToggle() {
    const top = () => kernelLineOf(kernel)?.getBoundingClientRect().top ?? 0;
    const before = top();
    change({ kernel: isOpen ? null : kernel });
    scrollBy(0, top() - before);
  }
  const id = `kernel-${kernels.indexOf(kernel)}`;
  return openable(id, isOpen, onToggle, kernelSummary(kernel), () => kernelDetails(kernel));
}

function answerFilter(look, at) {
  const count = kernels.filter((kernel) => kernel.look === look).length;
  const pressed = view.answers.includes(look);
  const others = view.answers.filter((other) => other !== look);
  const onclick = () => change({ answers: pressed ? others : [...others, look], kernel: null });
  const content = [swatch(look), `${look.name} `, el("span", { class: "muted" }, number(count))];
  return (count > 0 || pressed) && toggle(`answer-${at}`, pressed, onclick, content);
}

function showKernels() {
  if (!kernels.length) return;
  const words = wordsOf(view.find);
  const isWanted = (kernel) =>
    (!view.answers.length || view.answers.includes(kernel.look)) &&
    words.every((word) => kernelText(kernel).includes(word));
  const wanted = kernels.filter((kernel) => kernel === view.kernel || isWanted(kernel));
  // A kernel that the address names is shown, however far down it stands.
  const shown = wanted.filter((kernel, at) => at < kernelsInSight || kernel === view.kernel);
  function showMore() {
    const firstNew = wanted[kernelsInSight];
    kernelsInSight += MORE_KERNEL_LINES;
    showKernels();
    kernelLineOf(firstNew).focus();
  }
  const headings = ["values", "kernel and case", "evidence", "ran", ...index.kernels.headings];
  const heading = (text, at) => el("span", { class: at > 2 && "figure" }, text);
  const left = wanted.length - shown.length;
  refill(
    byId("kernel-lines"),
    [
      el("div", { class: "columns muted", "aria-hidden": "true" }, headings.map(heading)),
      shown.map(kernelLine),
      !shown.length && el("p", { class: "empty" }, "No kernel matches."),
      left > 0 && button({ class: "more", onclick: showMore }, `Show more (${number(left)} left)`),
    ],
    byId("find"),
  );
  refill(byId("answers"), answerLooks.map(answerFilter), byId("find"));
  fill(byId("found"), `${number(wanted.length)} of ${counted(kernels.length, "kernel")}`);
  fill(byId("about-kernels"), prose(index.kernels.about));
  if (view.find !== byId("find").value) byId("find").value = view.find;
  byId("kernels").hidden = false;
}
