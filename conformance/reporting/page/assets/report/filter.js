// The rows of a map that a view lets through.

const allLines = new Map();

/** A map's rows, the gravest first, each with the cells that stand for it. */
function linesOf(map) {
  if (!allLines.has(map)) {
    const lines = rows.flatMap((row) => {
      const own = map.columns.flatMap((column) => column.cells.get(row) ?? []);
      const subjects = own.filter((cell) => !cell.new || cell.causes.some(isFinding));
      return own.length ? { row, subjects, gravity: gravityOf(gravest(subjects)) } : [];
    });
    lines.sort((a, b) => a.gravity - b.gravity || (a.row.name < b.row.name ? -1 : 1));
    allLines.set(map, lines);
  }
  return allLines.get(map);
}

const isFinding = ({ cause }) => cause.rank < findings.length;
const rowText = (row) => (row.text ??= `${row.name}\n${row.rule}`.toLowerCase());
const causeText = (cause) =>
  (cause.text ??= printable(
    [cause.cause, cause.fault, cause.grade?.name].join("\n"),
  ).toLowerCase());
const cellText = (cell) =>
  (cell.text ??= printable(
    [cell.issue, ...[...cell.tags, ...cell.marks].map((look) => look.name)].join("\n"),
  ).toLowerCase());

/** Tags of one group widen the choice, and each further group or word narrows it. */
function wantedBy({ query, tags, cause }) {
  const groups = [...Map.groupBy(tags, (tag) => tag.group).values()];
  // The words of a grade stay together, or "wrong code" would find all that has both somewhere.
  const isGrade = looks.some((look) => look.key === `grade:${wordsOf(query).join(" ")}`);
  const words = isGrade ? [wordsOf(query).join(" ")] : wordsOf(query);
  return (cell) => {
    const pair = withOld(cell);
    const hasTag = (tag) => pair.some((one) => one.tags.includes(tag));
    const hasCause = (test) => pair.some((one) => one.causes.some((link) => test(link.cause)));
    const hasWord = (word) =>
      rowText(cell.row).includes(word) ||
      pair.some((one) => cellText(one).includes(word)) ||
      hasCause((one) => causeText(one).includes(word));
    return (
      (!cause || hasCause((one) => one === cause)) &&
      groups.every((group) => group.some(hasTag)) &&
      words.every(hasWord)
    );
  };
}

const narrows = (view) => Boolean(view.cause || view.tags.length || view.query.trim());

/** The lines in view. A cell that was asked for by name is never filtered away. */
function linesIn(view) {
  const isWanted = wantedBy(view);
  return linesOf(view.map).filter(
    (line) => line.row === view.cell?.row || line.subjects.some(isWanted),
  );
}

function firstWanted(view, lines) {
  if (!lines.length) return null;
  const cell = gravest(lines[0].subjects.filter(wantedBy(view)));
  return withOld(cell).find((one) => view.cause?.cells.includes(one)) ?? cell;
}
