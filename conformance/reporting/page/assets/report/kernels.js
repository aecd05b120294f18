// One answer for each of the user's kernels, the gravest first.

const FIRST_KERNEL_ROWS = 12;
const KERNEL_FIGURES = ["registers", "stack", "spills", "shared", "code_size"];

function figureChange(was, now) {
  const shown = (value) => (value == null ? "?" : number(value));
  if (was === now) return el("span", { class: "muted" }, shown(now));
  const tone = was != null && now != null && (now > was ? "up" : "down");
  return el("span", { class: tone }, `${shown(was)} → ${shown(now)}`);
}

function showKernels() {
  if (!index.kernels?.length) return;
  const line = (kernel) => [
    cellLink(cells[kernel.cell]),
    el("code", {}, printable(kernel.name)),
    badge(kernel.look),
    kernel.about.map((text) => el("p", {}, printable(text))),
    ...KERNEL_FIGURES.map((name) => figureChange(kernel.old[name], kernel.new[name])),
  ];
  const headings = ["case", "kernel", "values", "evidence", ...KERNEL_FIGURES.map(figureName)];
  section(
    "kernels",
    "Your kernels",
    muted(`${index.kernelCounts} Both builds ran on made-up inputs; "same" is no proof.`),
    paged(index.kernels, FIRST_KERNEL_ROWS, (some) => table(headings, some.map(line), 4)),
  );
}
