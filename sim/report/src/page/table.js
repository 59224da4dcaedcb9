// Tables that sort, and keep the names of their rows in view.

// A longer table grows by this many rows at a time.
const MOST_ROWS = 300;

// A column has a `name` and a `value` to sort by. It may have a `format` for that value, or a whole `cell`
// to show instead. One that `isName` stays in view. A row that `isPinned` is never left out.
function table(columns, rows, { onChoose, isPinned = () => false, attributes = {} } = {}) {
  columns = columns.filter(Boolean);
  const isNumeric = (column) => !column.isText && rows.some((row) => typeof column.value(row) === "number");
  const kinds = columns.map((column) => (column.isName ? "name" : isNumeric(column) ? "number" : ""));
  const content = (column, row) => {
    const value = column.value(row);
    return column.cell ? column.cell(row) : typeof value === "string" ? value : (column.format ?? number)(value);
  };
  const lines = new Map();
  function lineOf(row) {
    if (!lines.has(row)) {
      const choice = onChoose ? { class: "choice", onclick: () => onChoose(row) } : {};
      lines.set(row, html("tr", choice, columns.map((column, at) => html("td", { class: kinds[at] }, content(column, row)))));
    }
    return lines.get(row);
  }

  let [sorted, room] = [rows, MOST_ROWS];
  const [body, more] = [html("tbody", {}), html("button", { onclick: () => list(room + MOST_ROWS) }, "Show more")];
  const tally = html("span", {});
  const foot = html("p", { class: "faint" }, tally, more);
  function list(wanted) {
    room = wanted;
    const listed = sorted.filter((row, at) => at < room || isPinned(row));
    body.replaceChildren(...listed.map(lineOf));
    tally.textContent = `${number(listed.length)} of ${number(rows.length)} rows are shown. A sort is of all. `;
    foot.hidden = listed.length === rows.length;
  }
  const heads = columns.map((column, at) => html("th", { class: kinds[at], scope: "col", onclick: () => sort(at) }, html("button", {}, column.name)));
  function sort(at) {
    const sign = heads[at].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const { compare } = new Intl.Collator("en", { numeric: true });
    const keyed = rows.map((row) => [columns[at].value(row), row]);
    // An empty cell goes last, whichever the direction.
    keyed.sort(([a], [b]) => (a === null) - (b === null) || sign * (typeof a === "string" ? compare(a, b) : a - b));
    sorted = keyed.map(([, row]) => row);
    list(room);
  }
  list(room);

  const frame = html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body));
  const node = html("div", attributes, frame, foot);
  node.mark = (chosenRow) => {
    lineOf(chosenRow);
    lines.forEach((line, row) => line.classList.toggle("chosen", row === chosenRow));
  };
  // Scrolls the table, and not the page. It must be on the page.
  node.reveal = (row) => {
    const line = lineOf(row);
    if (line.offsetTop + line.offsetHeight > frame.clientHeight) frame.scrollTop = line.offsetTop - frame.clientHeight / 2;
  };
  return node;
}

// Its times have one unit.
const timeColumn = (name, rows, value) => ({ name, value, format: durations(rows.map(value)) });
