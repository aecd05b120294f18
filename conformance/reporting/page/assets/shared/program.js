// A small program: its sources, how they are built, and its launches.

function sourceBlock([name, text]) {
  const code = highlighted(text, /\.(ptx|ll|py)$/.test(name) ? ASSEMBLY : CXX);
  return el(
    "figure",
    { class: "source" },
    el("figcaption", {}, name),
    el("pre", { tabindex: 0 }, code),
  );
}

function launchFacts({ kernel, shape, arguments: all }, withExpected = true) {
  const values = (verb, text) => text && el("p", {}, el("span", { class: "muted" }, verb), text);
  const argument = ({ name, type, given, expected }) => [
    name,
    el(
      "code",
      {},
      values(`${type} `, given) || el("p", { class: "muted" }, `${type}, an output`),
      withExpected && values("must become ", expected),
    ),
  ];
  return [["launch", [el("code", {}, kernel), `, ${shape}`]], ...all.map(argument)];
}

function programBlock(steps) {
  const step = ({ sources, builds, launches }, at) => [
    steps.length > 1 && el("h4", {}, `Step ${at + 1}`),
    sources.map(sourceBlock),
    facts([
      ...builds.map(([tool, words]) => [tool, el("code", {}, words)]),
      ...launches.slice(0, 1).flatMap((launch) => launchFacts(launch)),
      ["and", launches.length > 1 && `${number(launches.length - 1)} more like it`],
    ]),
  ];
  return el("div", { class: "stack program" }, steps.map(step));
}
