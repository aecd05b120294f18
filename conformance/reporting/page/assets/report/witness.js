// What a kernel that differs opens to: the input, both values, and where the two builds part.

const BASES = {
  matched:
    "The marked instructions are the first that were found to differ in this thread, and to agree " +
    "in the threads whose outputs agree. The mistake itself may be an instruction that is missing.",
  stored:
    "The marked instructions made the two outputs. No earlier pair could be matched, so the " +
    "cause may lie before them.",
  "one store": "Only one build writes this output, with the marked instruction.",
  ending: "One build ends with an error, at the marked instruction.",
};
const INVERTED = " One build keeps this test inverted, so equal truths mean different things.";
const SHADED = " Shaded lines carry values that the other build never has.";

function excerptRow(row) {
  if (!row) return el("div", { class: "muted" }, el("span"), "⋮");
  return el(
    row.role === "marked" ? "mark" : "div",
    { "data-role": row.role },
    el("span", { class: "muted" }, row.offset),
    el("span", {}, highlighted(row.text)),
    row.results && el("span", { class: "results" }, row.results),
  );
}

function excerpt(side, name, isWrong) {
  const [place, text] = side.source ?? [];
  const about = [side.function, side.thread].filter(Boolean).join(", ");
  return el(
    "figure",
    { class: `source excerpt ${isWrong ? "wrong" : ""}` },
    el("figcaption", {}, el("strong", {}, name), ` ${about}`),
    place &&
      el(
        "p",
        { class: "origin" },
        el("span", { class: "muted" }, `${place}  `),
        highlighted(text, CXX),
      ),
    el("div", { class: "listing" }, side.rows.map(excerptRow)),
  );
}

function partingParts({ parting, sides, wrong }) {
  if (!parting)
    return muted("This page does not trace this witness. Its case has both builds' code.");
  const both = parting.sides.map(
    (side, at) => side && excerpt(side, sides[at], wrong === ["old", "new"][at]),
  );
  return [
    el("div", { class: "halves" }, both),
    el("p", { class: "muted fine" }, BASES[parting.basis], parting.inverted && INVERTED, SHADED),
  ];
}

function witnessParts({ witness, remarks }) {
  const { sides, wrong, faults, moreValues } = witness;
  const value = (text, at) =>
    el("code", { class: at > 0 && wrong === ["old", "new"][at - 1] && "up" }, text);
  const outputs = [
    el("h4", {}, "Both values"),
    el(
      "div",
      { class: "scroll both" },
      table(
        ["", ...sides],
        witness.values.map((row) => row.map(value)),
      ),
    ),
    moreValues > 0 && muted(`${number(moreValues)} more differ.`),
  ];
  const input = [el("h4", {}, "The witness"), facts(launchFacts(witness.launch, false))];
  const column = (content) => el("div", { class: "stack" }, content);
  return [
    el("p", {}, remarks[1]),
    faults.map(({ name, reason, cure }) =>
      facts([
        ["known fault", [el("code", {}, name), ` fits this code. ${reason}`]],
        ["cure", cure],
      ]),
    ),
    el("div", { class: "halves" }, column(input), column(outputs)),
    el("h4", {}, "Where the builds part"),
    partingParts(witness),
    commandColumns(witness.commands),
  ];
}
