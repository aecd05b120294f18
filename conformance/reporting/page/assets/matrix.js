// The heat map of cases by toolkit. Only the rows in sight exist as elements.

const ROW_HEIGHT = 26;
const SPARE_ROWS = 10;
const MOST_WIDE_COLUMNS = 3;

class Matrix {
  constructor(node, onSelect) {
    Object.assign(this, { node, onSelect, rows: [], columns: [], selected: null });
    node.addEventListener("scroll", () => this.draw());
    node.addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => this.draw()).observe(node);
  }

  show(shownColumns, shownRows) {
    Object.assign(this, { columns: shownColumns, rows: shownRows });
    this.wide = shownColumns.length <= MOST_WIDE_COLUMNS;
    this.head = el(
      "div",
      { class: "row head", role: "row" },
      el("span", { class: "name muted", role: "columnheader" }, "case"),
      shownColumns.map((c) => el("span", { class: "slot", role: "columnheader" }, columnName(c))),
    );
    this.body = el("div", { class: "rows", role: "rowgroup" });
    this.body.style.height = `${shownRows.length * ROW_HEIGHT}px`;
    fill(
      this.node,
      this.head,
      this.body,
      !shownRows.length && el("p", { class: "empty" }, "No case matches."),
    );
    this.node.classList.toggle("wide", this.wide);
    this.node.setAttribute("aria-rowcount", shownRows.length + 1);
    this.node.scrollTop = 0;
  }

  select(cell) {
    this.selected = cell;
    if (cell) {
      const top = this.rows.indexOf(cell.row) * ROW_HEIGHT;
      const sight = this.node.clientHeight - this.head.offsetHeight - ROW_HEIGHT;
      this.node.scrollTop = Math.min(Math.max(this.node.scrollTop, top - sight), top);
      this.node.setAttribute("aria-activedescendant", `square-${cell.id}`);
    } else {
      this.node.removeAttribute("aria-activedescendant");
    }
    this.draw();
    if (cell) this.scrollSidewaysTo(byId(`square-${cell.id}`));
    this.onSelect(cell);
  }

  scrollSidewaysTo(square) {
    if (!square) return;
    const least = square.offsetLeft + square.offsetWidth + 8 - this.node.clientWidth;
    const most = square.offsetLeft - this.head.firstChild.offsetWidth;
    this.node.scrollLeft = Math.min(Math.max(this.node.scrollLeft, least), most);
  }

  draw() {
    if (!this.body) return;
    const first = Math.max(Math.floor(this.node.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const count = Math.ceil(this.node.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    fill(
      this.body,
      this.rows.slice(first, first + count).map((row, at) => this.line(row, first + at)),
    );
  }

  line(row, at) {
    const own = this.columns.map((column) => column.cells.get(row));
    const onclick = () => this.select(gravest(own.filter(Boolean)));
    return el(
      "div",
      { class: "row", role: "row", "aria-rowindex": at + 2, style: `top: ${at * ROW_HEIGHT}px` },
      el("span", { class: "name clip", role: "rowheader", title: row.name, onclick }, row.name),
      own.map((cell) =>
        cell ? this.square(cell) : el("span", { class: "slot", role: "gridcell" }),
      ),
    );
  }

  square(cell) {
    const { name, glyph, tone } = cell.state;
    const said = `${cell.row.name}, ${columnName(cell.column)}: ${name}`;
    const attributes = {
      id: `square-${cell.id}`,
      class: `slot square ${tone}`,
      role: "gridcell",
      title: said,
      "aria-label": said,
      "aria-selected": String(cell === this.selected),
      onclick: () => this.select(cell),
    };
    return el("span", attributes, this.wide ? `${glyph} ${name}` : glyph);
  }

  onKey(event) {
    if (!this.selected || event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.floor(this.node.clientHeight / ROW_HEIGHT) - 2;
    const down = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    };
    const across = { ArrowLeft: -1, ArrowRight: 1 };
    if (event.key in down) {
      const at = this.rows.indexOf(this.selected.row) + down[event.key];
      const row = this.rows[Math.min(Math.max(at, 0), this.rows.length - 1)];
      const candidates = [this.selected.column, ...this.columns].map((c) => c.cells.get(row));
      this.select(candidates.find(Boolean));
    } else if (event.key in across) {
      const siblings = siblingsOf(this.selected);
      this.select(siblings[siblings.indexOf(this.selected) + across[event.key]] ?? this.selected);
    } else if (event.key === "Enter") {
      byId("cell").focus();
    } else {
      return;
    }
    event.preventDefault();
  }
}

/** Of equals, the newest. */
const gravest = (some) =>
  some.reduce((worst, cell) => (cell.state.rank <= worst.state.rank ? cell : worst));
