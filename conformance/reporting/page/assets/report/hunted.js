// What a hunt found, each with the smallest program that shows it.

const huntFindings = findings.filter((finding) => finding.hunted);
/** The first one is open until the reader closes it, or the address names another. */
let isFirstOpen = true;

function huntedDetails(finding) {
  const { hunted } = finding;
  const routes = entries(hunted.crossings).map(([route, failed]) =>
    el("p", {}, `${failed ? "fails too" : "does not fail"}: ${route}`),
  );
  const inMap = finding.cells.length > 0 && { ...causeView(finding), cell: finding.cells[0] };
  const evidence = lookKeyed(`values:${hunted.evidence}`);
  const about = facts([
    ["seen", hunted.seen !== finding.cause && hunted.seen],
    ["evidence", evidence && badge(evidence)],
    ["architecture", hunted.arch],
    ["release", hunted.where],
    ["other releases", hunted.releases],
    ["known fault", finding.fault],
    ["shown by", hunted.shown],
    ["like, but not shown to be", hunted.resembles],
    ["at fault", hunted.stage],
    ["other routes", routes],
    ["made of", hunted.traits],
    ["cells", inMap && linkTo(inMap, {}, extentOf(finding.cells))],
  ]);
  const column = (title, content) => el("div", { class: "stack" }, el("h4", {}, title), content);
  const program = hunted.lack ? muted(hunted.lack) : programBlock(hunted.program);
  return el(
    "div",
    { class: "stack" },
    el("div", { class: "halves" }, column("The program", program), column("The finding", about)),
    commandColumns(hunted.commands),
  );
}

function huntedLine(finding, at) {
  const isOpen = view.cause?.hunted ? view.cause === finding : isFirstOpen && at === 0;
  function onToggle() {
    isFirstOpen = false;
    narrow({ cause: isOpen ? null : finding });
  }
  const summary = [
    badge(finding.look),
    el("span", {}, finding.cause),
    el(
      "span",
      { class: "muted" },
      `${finding.hunted.size}; ${counted(finding.cells.length, "cell")}`,
    ),
  ];
  return openable(`hunted-${finding.key}`, isOpen, onToggle, summary, () => huntedDetails(finding));
}

function showHunted() {
  if (!huntFindings.length) return;
  const title = `${counted(huntFindings.length, "finding")} of the hunt`;
  section("hunted", title, el("div", { class: "card" }, huntFindings.map(huntedLine)));
}
