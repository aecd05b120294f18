// The known faults of a release and an architecture, by grade. Every count comes from one list.

const textOfFault = (fault) =>
  [fault.name, ...fault.entries.flatMap((e) => [e.reason, e.instruction, e.elsewhere, e.affects])]
    .join("\n")
    .toLowerCase();
const ofTheToolkit = index.faults.filter(isOfTheToolkit);

/** Those that newer releases have come first, and among them those that came last. */
function age({ fault }) {
  const at = fault.entries.flatMap((e) => e.releases).map((one) => index.releases.indexOf(one));
  return -Math.max(...at, 0) * index.releases.length - Math.min(...at, index.releases.length);
}

function answerFor(present) {
  const [release, arch] = [knownRelease(), knownArch()];
  if (view.arch && !arch) return `This page has no architecture “${view.arch}”.`;
  if (!release && !arch) return null;
  if (release && !compilesFor(release, arch)) return `${release} does not compile for ${arch}.`;
  const isTried = !index.untried.includes(release);
  const verb = isTried ? "has" : "has not been tried, and is presumed to have";
  const grades = index.grades.flatMap(({ name }) => {
    const count = present.filter(({ entry }) => entry.grade === name).length;
    return count ? `${count} ${name}` : [];
  });
  const detail = grades.length ? `: ${grades.join(", ")}` : "";
  const count = counted(present.length, "known fault");
  if (!arch) return `${release} ${verb} ${count}${detail}.`;
  const seen = present.filter(({ fault, entry }) => seenOn(fault, entry, arch) !== SEEN.open);
  const who = release ? `${release} ${verb}` : "There are";
  return `${who} ${count} not ruled out for ${arch}${detail}. Seen for ${arch} itself: ${seen.length}.`;
}

function legend(present) {
  function filter(grade, at) {
    const count = present.filter(({ entry }) => entry.grade === grade.name).length;
    const others = view.shown.filter((name) => name !== grade.name);
    const pressed = view.shown.includes(grade.name);
    const onclick = () => change({ shown: pressed ? others : [...others, grade.name] });
    const content = [swatch(grade), `${grade.name} `, el("span", { class: "muted" }, count)];
    return (count > 0 || pressed) && toggle(`grade-${at}`, pressed, onclick, content);
  }
  const keys = [...Object.values(SEEN), index.untried.length > 0 && PRESUMED].filter(Boolean);
  const key = (look) => el("span", { class: "key muted" }, `${look.glyph} ${look.name}`);
  return [choices("grade", index.grades.map(filter)), choices("", keys.map(key))];
}

function group(title, meaning, own) {
  const count = el("span", { class: "muted" }, ` ${own.length}`);
  const heading = el("h2", {}, title, count, el("small", { class: "muted" }, meaning));
  return own.length > 0 && [heading, own.map(faultLine)];
}

function show(next) {
  view = next;
  const there = (faults) =>
    faults
      .map((fault) => ({ fault, entry: entryOn(fault, knownRelease(), knownArch()) }))
      .filter(({ entry }) => entry);
  const isWanted = ({ fault, entry }) =>
    (!view.shown.length || view.shown.includes(entry.grade)) &&
    wordsOf(view.query).every((word) => `${entry.grade} ${textOfFault(fault)}`.includes(word));
  const present = there(ofTheToolkit);
  const wanted = present.filter(isWanted).sort((a, b) => age(a) - age(b));
  const others = there(index.faults.filter((fault) => !isOfTheToolkit(fault))).filter(isWanted);
  const byGrade = ({ name, meaning }) =>
    group(
      name,
      meaning,
      wanted.filter(({ entry }) => entry.grade === name),
    );
  const archHeading = (arch) => slot("arch", arch, arch.slice("sm_".length), arch === view.arch);
  const titled = (title, axis) => el("div", {}, muted(title), axis);
  showMap({
    head: [
      el("span"),
      titled("CUDA release", releaseAxis()),
      titled("sm_", el("span", { class: "strip archs" }, ARCHS.map(archHeading))),
    ],
    body: [
      index.grades.map(byGrade),
      group(
        "In wrappers and the driver",
        "These belong to no release, and are counted apart",
        others,
      ),
      !wanted.length && !others.length && el("p", { class: "empty" }, "No fault matches."),
    ],
    legend: legend(present),
    answer: answerFor(present) ?? "",
    count: `${wanted.length} of ${counted(ofTheToolkit.length, "fault")}`,
  });
  byId("arch").value = knownArch() ?? "any";
  const isLost = view.open && !index.faults.some((fault) => fault.name === view.open);
  if (isLost) fill(byId("answer"), `This page has no fault “${view.open}”.`).hidden = false;
}

byId("map").classList.add("faults");
byId("map").style.setProperty("--archs", ARCHS.length);
offer("arch", ARCHS);
start();
