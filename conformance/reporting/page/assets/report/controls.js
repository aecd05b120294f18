// The buttons above the map: backends, and the legend, whose entries are filters.

const OF_THE_NEW_SIDE = ["grade", "values"];
const tagCounts = new Map();

function countsIn(map) {
  if (!tagCounts.has(map)) {
    const counts = new Map();
    for (const column of map.columns) {
      for (const cell of column.cells.values()) {
        for (const tag of cell.tags) counts.set(tag, (counts.get(tag) ?? 0) + 1);
      }
    }
    tagCounts.set(map, counts);
  }
  return tagCounts.get(map);
}

/** While the view is narrowed, each backend says how many of its cases match. */
function backendButtons(view, change) {
  return maps.map((map, at) => {
    const urgent = [...countsIn(map).keys()].some((tag) => tag.urgent);
    const matching = narrows(view) && linesIn({ ...view, map, cell: null }).length;
    return toggle(
      `backend-${at}`,
      map === view.map,
      () => change({ map }),
      map.name,
      urgent && el("span", { class: "up", role: "img", "aria-label": "needs attention" }, "!"),
      isPresent(matching) && el("span", { class: "muted" }, number(matching)),
    );
  });
}

function legend(view, change) {
  const counts = countsIn(view.map);
  const present = looks.filter((look) => counts.has(look) || view.tags.includes(look));
  function entry(look) {
    const others = view.tags.filter((tag) => tag !== look);
    const pressed = view.tags.includes(look);
    return toggle(
      `look-${look.rank}`,
      pressed,
      () => change({ tags: pressed ? others : [...others, look] }),
      swatch(look),
      `${look.name} `,
      el("span", { class: "muted" }, number(counts.get(look) ?? 0)),
    );
  }
  const groups = Map.groupBy(present, (look) => look.group);
  const title = (group) =>
    isComparison && OF_THE_NEW_SIDE.includes(group) ? `new ${group}` : group;
  return [...groups].map(([group, own]) => choices(title(group), own.map(entry)));
}

function showControls(view, change) {
  const clear = () => change({ cause: null });
  const controls = [
    maps.length > 1 && choices("backend", backendButtons(view, change)),
    maps.length > 1 && muted(`The counts are of the cells on ${view.map.name}.`),
    legend(view, change),
    view.cause && choices("only", toggle("chosen-finding", true, clear, `× ${view.cause.cause}`)),
  ];
  refill(byId("filters"), controls, byId("matrix"));
}
