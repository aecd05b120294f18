// What a hunt found, each with the smallest program that shows it.

function programOf({ sources }) {
  return Promise.all(
    entries(sources).map(async ([name, text]) => [el("h4", {}, name), await textBlock(text)]),
  );
}

function huntedLine(finding) {
  const { hunted } = finding;
  const routes = entries(hunted.crossings).map(([route, failed]) =>
    el("p", {}, `${failed ? "fails too" : "does not fail"}: ${route}`),
  );
  const body = el(
    "div",
    { class: "stack" },
    facts([
      ["seen", hunted.seen !== finding.cause && hunted.seen],
      ["known fault", finding.fault],
      ["shown by", hunted.shown],
      ["like, but not shown to be", hunted.resembles],
      ["where", hunted.where],
      ["at fault", hunted.stage],
      ["other routes", routes],
      ["made of", hunted.traits],
      ["releases", hunted.releases],
      ["cells", linkTo(causeView(finding), {}, extentOf(finding.cells))],
    ]),
    commandBox(hunted.command),
  );
  const summary = el(
    "summary",
    { class: "finding", id: `hunted-${finding.key}` },
    badge(finding.look),
    el("span", {}, finding.cause),
    el("span", { class: "muted" }, `${hunted.size}; ${counted(finding.cells.length, "cell")}`),
  );
  const folded = el("details", { class: "hunted" }, summary, body);
  const load = async () =>
    body.append(el("div", { class: "program stack" }, await programOf(hunted)));
  folded.addEventListener("toggle", load, { once: true });
  return folded;
}

/** The first one is open, or the one that the address names. */
function showHunted() {
  const found = findings.filter((finding) => finding.hunted);
  if (!found.length) return;
  const lines = found.map(huntedLine);
  lines[Math.max(found.indexOf(view.cause), 0)].open = true;
  const title = `${counted(found.length, "finding")} of the hunt`;
  section("hunted", title, el("div", { class: "card" }, lines));
}
