// What the pages of faults and of support share: an axis of releases, and bars along it.

const minorOf = (release) => release.split(".").slice(0, 2).join(".");
const minors = Map.groupBy(index.releases, minorOf);
let view;

/** Every minor release is as wide as the others, and its patches divide it. */
const tracks = index.releases.map((one) => `${12 / minors.get(minorOf(one)).length}fr`);
byId("map").style.cssText = `--tracks: ${tracks.join(" ")}; --minors: ${minors.size}`;
const spanning = (first, last = first) =>
  `grid-column: ${index.releases.indexOf(first) + 1} / ${index.releases.indexOf(last) + 2}`;

/** `12.6` stands for its newest patch, as it does on the command line. */
const releaseNamed = (name) =>
  index.releases.findLast((release) => `${release}.`.startsWith(`${name}.`));
const knownRelease = () => index.releases.find((release) => release === view.release);

/** A heading of the map. A click on it chooses what it names, and a second one undoes that. */
function slot(field, value, label, isChosen, style) {
  const onclick = () => change({ [field]: isChosen ? null : value });
  return el("span", { class: `slot ${isChosen ? "chosen" : ""}`, style, onclick }, label);
}

function releaseAxis() {
  const heading = ([minor, own]) =>
    slot("release", own.at(-1), minor, own.includes(view.release), spanning(own[0], own.at(-1)));
  return el("span", { class: "strip axis" }, [...minors].map(heading));
}

/** `lookOf` gives each release's look, or nothing. To a screen reader, it is all one picture. */
function bars(lookOf) {
  const runs = [];
  for (const release of index.releases) {
    const look = lookOf(release);
    if (runs.length && runs.at(-1).look === look) runs.at(-1).own.push(release);
    else runs.push({ look, own: [release] });
  }
  const said = ({ look, own }) => `${look.name}: ${spans(new Set(own), index.releases)}`;
  function bar(run) {
    const style = spanning(run.own[0], run.own.at(-1));
    return el("span", { class: `bar ${run.look.tone}`, style, title: said(run) }, run.look.glyph);
  }
  const drawn = runs.filter((run) => run.look);
  return el(
    "span",
    { class: "strip bars", role: "img", "aria-label": drawn.map(said).join("; ") },
    drawn.map(bar),
    knownRelease() && el("span", { class: "cursor", style: spanning(view.release) }),
  );
}

function change(parts, record = pushAddress) {
  show({ ...view, ...parts });
  const { release, arch, shown, query, open } = view;
  const looks = shown.map((name) => ["show", name]);
  record(addressOf([["release", release], ["arch", arch], ...looks, ["q", query], ["open", open]]));
}

function line(name, summary, inside) {
  const isOpen = view.open === name;
  const id = `line-${encodeURIComponent(name)}`;
  function onToggle() {
    // Another line closes, which must not move this one from under the pointer.
    const top = () => byId(id)?.getBoundingClientRect().top ?? 0;
    const before = top();
    change({ open: isOpen ? null : name });
    scrollBy(0, top() - before);
  }
  return openable(id, isOpen, onToggle, summary, inside);
}

function offer(field, values) {
  const select = fill(
    byId(field),
    ["any", ...values].map((name) => el("option", {}, name)),
  );
  select.addEventListener("change", () => change({ [field]: values[select.selectedIndex - 1] }));
  select.parentNode.hidden = false;
}

/** `parts` has the `head` and `body` of the map, its `legend`, the `answer` and the `count`. */
function showMap(parts) {
  const head = el("div", { class: "head", "aria-hidden": "true" }, parts.head);
  refill(byId("map"), [head, parts.body], byId("search"));
  refill(byId("filters"), parts.legend, byId("search"));
  const isStale = view.release && !knownRelease();
  const answer = isStale ? `This page has no release “${view.release}”.` : parts.answer;
  fill(byId("answer"), answer).hidden = !answer;
  fill(byId("shown"), parts.count);
  byId("release").value = knownRelease() ?? "any";
  if (view.query !== byId("search").value) byId("search").value = view.query;
}

function start() {
  offer("release", index.releases);
  showNotes();
  function follow() {
    const fields = addressFields();
    const [release, arch, open] = ["release", "arch", "open"].map((name) => fields.get(name));
    const [query, shown] = [fields.get("q") ?? "", fields.getAll("show")];
    show({ release: releaseNamed(release) ?? release, arch, open, query, shown });
  }
  followAddress(follow, () => document.querySelector(".line[open]")?.scrollIntoView());
  followSearch(byId("search"), (query, record) => change({ query }, record));
}
