// A run's cells by backend and release, as the terminal counts them.

function showCounts() {
  if (!(index.counts?.length > 1)) return;
  const states = looks.filter(
    (look) => look.group === "result" && index.counts.some(([, , own]) => own[look.name]),
  );
  const figure = (count = 0, look) =>
    el("span", { class: !count ? "muted" : look?.urgent && "up" }, number(count));
  const sum = (counts) => counts.reduce((total, count = 0) => total + count, 0);
  const line = ([backend, toolkit, own]) => [
    backend,
    toolkit,
    ...states.map((look) => figure(own[look.name], look)),
    figure(sum(Object.values(own))),
  ];
  const totals = states.map((look) => [
    look.name,
    sum(index.counts.map((one) => one[2][look.name])),
  ]);
  const rows = [...index.counts, ["all", "", Object.fromEntries(totals)]].map(line);
  const headings = ["backend", "toolkit", ...states.map((look) => look.name), "cells"];
  const card = el("div", { class: "card scroll" }, table(headings, rows, 2));
  const title = `Cells by ${index.backends.length > 1 ? "backend" : "release"}`;
  const isLong = index.counts.length > FIRST_TABLE_ROWS;
  section("counts", title, isLong ? fold(counted(index.counts.length, "row"), card) : card);
}
