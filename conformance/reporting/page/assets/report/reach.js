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
  ]);
  fill(byId("reach"), el("div", { class: "card" }, lines)).hidden = false;
}
