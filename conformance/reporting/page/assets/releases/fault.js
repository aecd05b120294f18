// One fault: its line in the map, and what that opens to.
//
// A fault has entries, the gravest first. Each tells how it behaves on some releases.

const ARCHS = Object.keys(index.archs);
const PRESUMED = { name: "not tried yet, and presumed to have it", glyph: "?", tone: "unsure" };
const SEEN = {
  launched: { name: "confirmed on a GPU", glyph: "●", tone: "quiet" },
  emulated: { name: "seen in the emulator", glyph: "◍", tone: "unsure" },
  linked: { name: "seen without a launch", glyph: "◆", tone: "info" },
  open: { name: "not seen, and not ruled out", glyph: "·", tone: "none" },
};

const gradeOf = (entry) => index.grades.find((grade) => grade.name === entry.grade);
const knownArch = () => ARCHS.find((arch) => arch === view.arch);
const isFor = (entry, arch) => !arch || !entry.archs || entry.archs.includes(arch);
const compilesFor = (release, arch) => !arch || !index.archs[arch].includes(release);
const isOfTheToolkit = (fault) => fault.entries.some((entry) => entry.releases.length);

/** How the fault is on a release and an architecture, either of which may be left open. */
function entryOn(fault, release, arch) {
  const fits = (one) => (!release || one === release) && compilesFor(one, arch);
  const isThere = (entry) => !isOfTheToolkit(fault) || entry.releases.some(fits);
  return fault.entries.find((entry) => isThere(entry) && isFor(entry, arch));
}

function seenOn(fault, entry, arch) {
  const isOwn = entry.examples.some((example) => example.arch === arch);
  if (!isOwn && !index.shownOn[fault.name]?.includes(arch)) return SEEN.open;
  if (!entry.evidence) return SEEN.linked;
  return entry.evidence === "launched" && index.onHardware.includes(arch)
    ? SEEN.launched
    : SEEN.emulated;
}

function archStrip(fault) {
  if (!fault.entries.some((entry) => entry.archs)) {
    return el("span", { class: "any muted" }, "not tried on each");
  }
  const found = ARCHS.map((arch) => {
    const entry = entryOn(fault, null, arch);
    const look = entry && seenOn(fault, entry, arch);
    return { arch, look, said: look && `${arch}: ${look.name}` };
  });
  const sign = ({ arch, look, said }) =>
    el("span", { class: arch === view.arch && "chosen", title: said }, look?.glyph);
  const label = found.flatMap((one) => one.said ?? []).join("; ");
  return el("span", { class: "strip archs", role: "img", "aria-label": label }, found.map(sign));
}

function faultLine({ fault, entry }) {
  function lookOf(release) {
    const there = entryOn(fault, release, knownArch());
    return there && (index.untried.includes(release) ? PRESUMED : gradeOf(there));
  }
  const name = el("code", { class: "muted" }, fault.name);
  const summary = isOfTheToolkit(fault)
    ? [el("span", { class: "title" }, entry.reason, " ", name), bars(lookOf), archStrip(fault)]
    : [
        el("span", { class: "title" }, badge(gradeOf(entry)), " ", entry.reason, " ", name),
        el("code", { class: "aside muted" }, elsewhere(fault)),
      ];
  return line(fault.name, summary, () => faultDetails(fault, entry));
}

const elsewhere = (fault) => distinct(fault.entries.flatMap((e) => e.elsewhere || [])).join("; ");
const releasesOf = (some) => spans(new Set(some.flatMap((e) => e.releases)), index.releases);

function evidenceOf(fault, entry) {
  if (!entry.evidence) return "The suite shows it with the library itself. No kernel need run.";
  const told = (verb, look) => {
    const archs = ARCHS.filter((arch) => seenOn(fault, entry, arch) === look);
    return archs.length > 0 && ` ${verb} ${archs.join(", ")}.`;
  };
  return [
    badge(SEEN[entry.evidence]),
    entry.evidence === "emulated" && " No GPU has confirmed it.",
    told("Launched on", SEEN.launched),
    told("Emulated for", SEEN.emulated),
  ];
}

/** The case that shows it on the chosen release, or else its best one. */
function exampleOf(fault, entry) {
  const has = (example) => example.releases.includes(view.release);
  const alike = fault.entries.filter((other) => other.reason === entry.reason);
  const all = [entry, ...alike].flatMap((one) => one.examples);
  const example = all.find(has) ?? all[0];
  if (!example) return null;
  const release = has(example) ? view.release : example.releases.at(-1);
  return { ...example, command: example.command + (release ? ` --toolkit ${release}` : "") };
}

const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", {}, highlighted(part)) : part));

function faultDetails(fault, entry) {
  const example = exampleOf(fault, entry);
  const ways = Map.groupBy(
    fault.entries.filter((e) => e.releases.length),
    (e) => e.reason,
  );
  const otherWay = ([reason, own]) =>
    reason !== entry.reason && [`on ${releasesOf(own)}`, [badge(gradeOf(own[0])), " ", reason]];
  const link = addressOf([["open", fault.name]]);
  const about = [
    entry.instruction && [
      el("h4", {}, "The wrong instruction"),
      el("p", { class: "instruction" }, withCode(entry.instruction)),
    ],
    el("h4", {}, "The record"),
    facts([
      ["releases", releasesOf(ways.get(entry.reason) ?? [])],
      ...[...ways].map(otherWay).filter(Boolean),
      [ways.size ? "also in" : "in", elsewhere(fault)],
      ["only for", entry.archs?.length < ARCHS.length && entry.archs.join(", ")],
      ["evidence", evidenceOf(fault, entry)],
      ["affects", entry.affects],
      ["cure", entry.cure],
      ["promise", entry.promise],
      ["sources", webLinks(fault.references)],
      ["link", el("a", { href: link }, link)],
    ]),
    example && [
      el("h4", {}, "See it yourself"),
      commandBox(example.command),
      example.caveats.length > 0 && muted(prose(`(${example.caveats.join("; ")})`)),
    ],
  ];
  const program = example && [
    el("h4", {}, "The program"),
    programBlock(index.programs[example.case]),
  ];
  const column = (content) => content && el("div", { class: "stack" }, content);
  return el("div", { class: "halves" }, column(program), column(about));
}
