// The releases that take a library: as a whole, by architecture and by file.

const allLines = index.groups.flatMap(([, own]) => own);

function supportLine({ name, states, facts: pairs }) {
  const lookOf = (release) => index.looks[states[index.releases.indexOf(release)]];
  const summary = [el("span", { class: "title" }, name), bars(lookOf)];
  return line(printable(name), summary, () => facts(pairs));
}

function show(next) {
  view = next;
  const matches = (one) =>
    wordsOf(view.query).every((word) => `${one.name} ${one.facts}`.toLowerCase().includes(word));
  const group = ([title, own]) =>
    own.some(matches) && [el("h2", {}, title), own.filter(matches).map(supportLine)];
  const key = (look) => el("span", { class: "key" }, swatch(look), look.name);
  const states = distinct(allLines.flatMap((one) => one.states));
  const count = allLines.filter(matches).length;
  showMap({
    head: [muted("nvJitLink"), releaseAxis()],
    body: count ? index.groups.map(group) : el("p", { class: "empty" }, "No line matches."),
    legend: choices(
      "",
      states.map((state) => key(index.looks[state])),
    ),
    answer: index.answers[knownRelease()],
    count: `${count} of ${counted(allLines.length, "line")}`,
  });
}

if (index.requirements.length) {
  const title = "Requirements, one for each CUDA major";
  section("requirements", title, index.requirements.map(commandBox));
}
if (index.wrongCode.length) {
  const count = counted(index.wrongCode.length, "known fault");
  const title = `${count} of these releases, which only your own kernels can rule out`;
  section("wrong-code", "Wrong code", fold(title, facts(index.wrongCode)));
}
start();
