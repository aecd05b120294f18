// The lists of causes: findings, and the reasons why cells did not run.

const FIRST_CAUSES = 6;

/** A real link, so that it can be copied or opened in another tab. */
function linkTo(view, attributes, ...content) {
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(view);
  }
  return el("a", { ...attributes, href: addressOfView(view), onclick }, content);
}

/** Which backends the cells are on, and which releases if there is a choice. */
function extentOf(some) {
  const touched = new Set(some.map((cell) => cell.column));
  const own = [...touched];
  const backends = index.backends.filter((name) => own.some((column) => column.backend === name));
  const sides = distinct(own.map((column) => column.side));
  const peers = byAge.filter((c) => backends.includes(c.backend) && sides.includes(c.side));
  const headings = distinct(peers.map((column) => column.heading));
  const hasChoice = peers.length > backends.length * sides.length;
  return [
    `${counted(some.length, "cell")} on ${backends.join(", ")}`,
    hasChoice && `; ${spans(new Set(own.map((column) => column.heading)), headings)}`,
  ];
}

function causeLine(cause) {
  const names = distinct(cause.cells.map((cell) => cell.row.name));
  const rest = names.length - 1;
  const side = cause.rank >= findings.length && cause.cells[0].column.side;
  return linkTo(
    causeView(cause),
    { class: "finding", id: `cause-${cause.key}`, "aria-current": cause === view.cause && "true" },
    badge(side ? { ...cause.look, name: `${side} side` } : cause.look),
    el("span", {}, cause.grade && [badge(cause.grade), " "], cause.cause),
    el(
      "span",
      { class: "muted" },
      el("p", {}, extentOf(cause.cells)),
      el("code", {}, names[0]),
      rest > 0 && ` and ${number(rest)} more`,
    ),
  );
}

const causeList = (some) => paged(some, FIRST_CAUSES, (page) => page.map(causeLine));

function showFindings() {
  const plain = findings.filter((finding) => !finding.hunted);
  const title = `${counted(plain.length, "finding")}, by cause`;
  if (plain.length) section("findings", title, causeList(plain));
}

/** The search narrows this list too. */
function showGaps(query) {
  const words = wordsOf(query);
  const matching = gaps.filter((gap) => words.every((word) => causeText(gap).includes(word)));
  if (!gaps.length) return;
  const of = words.length ? `${number(matching.length)} of ` : "";
  const title = `Unsupported: ${of}${counted(gaps.length, "reason")}`;
  section("gaps", title, matching.length > 0 && causeList(matching));
}

function markChosen(cause) {
  for (const line of document.querySelectorAll(".finding")) {
    if (line.id === `cause-${cause?.key}`) line.setAttribute("aria-current", "true");
    else line.removeAttribute("aria-current");
  }
}
