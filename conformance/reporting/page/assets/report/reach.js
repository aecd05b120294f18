// What the verdict rests on, and what it does not cover.

function showReach() {
  const { done, emulation, lacks } = index.reach;
  const figure = ([name, count]) =>
    el("span", { class: count ? "" : "muted" }, el("strong", {}, number(count)), ` ${name}`);
  const lack = ({ summary, gaps }) =>
    gaps.length === 1
      ? el("p", {}, prose(gaps[0]))
      : fold(
          summary,
          el(
            "ul",
            {},
            gaps.map((gap) => el("li", {}, prose(gap))),
          ),
        );
  const lines = facts([
    ["Cells checked", el("p", { class: "figures" }, entries(done).map(figure))],
    ["Emulation", emulation],
    ["Not covered", lacks.map(lack)],
    ["No gap", noGap()],
  ]);
  section("reach", "What the verdict rests on", el("div", { class: "card" }, lines));
}

/** Why more cells are unsupported than did not run. */
function noGap() {
  const why = "a built-in case that a release or a backend has no way to express";
  if (index.noGap) return `${counted(index.noGap, "unsupported cell")}: each is ${why}.`;
  return isComparison && gaps.length > 0 && `An unsupported cell is no gap if it is ${why}.`;
}
