// Elements, tables, bars and axes. Strings only ever become text nodes or attribute values.

const data = JSON.parse(document.getElementById("data").textContent);
const SERIES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const USE_COLOURS = {
  useful: "#009e73", startup: "#e69f00", link: "#8c6d31", ingest: "#56b4e9", schedule: "#0072b2",
  launch: "#cc79a7", release: "#6a3d9a", draining: "#f0e442", fragmentation: "#d55e00",
  imbalance: "#8c8c8c", idle: "#dedede", reserved: "#444444", down: "#000000", lost: "#a50f15",
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.onclick = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter((child) => child !== null));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const heading = (text) => html("h3", {}, text);
const remark = (text) => html("p", { class: "faint" }, text);

function show(id, ...children) {
  const node = document.getElementById(id);
  node.replaceChildren();
  fill(node, {}, children);
}

const number = (value) =>
  value === null ? "" : value.toLocaleString("en", value < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
const short = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }).replace("K", "k");
const percent = (part) => `${(100 * part).toFixed(1)}%`;
const seconds = (value) => (value > 0 && value < 1 ? `${short(value * 1000)} ms` : `${number(value)} s`);

// A column has a `name`, a `value` to sort by, and maybe a `cell` to show instead.
function table(columns, rows, { onChoose, chosen } = {}) {
  const kind = (column) => (rows.some((row) => typeof column.value(row) === "number") && !column.isText ? "number" : "");
  const kinds = columns.map(kind);
  const content = (column, row) => {
    const value = column.value(row);
    return column.cell ? column.cell(row) : typeof value === "string" ? value : number(value);
  };
  const lines = new Map(rows.map((row) => {
    const line = html("tr", {}, columns.map((column, at) => html("td", { class: kinds[at] }, content(column, row))));
    if (onChoose) {
      line.className = row === chosen ? "choice chosen" : "choice";
      line.onclick = () => onChoose(row);
    }
    return [row, line];
  }));
  const body = html("tbody", {}, [...lines.values()]);
  const heads = columns.map((column, at) => html("th", { class: kinds[at], onclick: () => sort(at) }, html("button", {}, column.name)));
  function sort(at) {
    const sign = heads[at].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    const sorted = [...rows].sort((a, b) => sign * compare(columns[at].value(a), columns[at].value(b)));
    body.append(...sorted.map((row) => lines.get(row)));
  }
  const node = html("table", {}, html("thead", {}, html("tr", {}, heads)), body);
  node.mark = (chosenRow) => lines.forEach((line, row) => line.classList.toggle("chosen", row === chosenRow));
  return node;
}

const segment = (part, colour, title) => html("div", { style: `width:${100 * part}%;background:${colour}`, title });

// `parts` has an amount for each use, of which `whole` fills the width.
function stack(parts, whole = 1) {
  const total = parts.reduce((sum, part) => sum + part, 0);
  const each = data.uses.map(([use], at) =>
    parts[at] > 0 ? segment(parts[at] / whole, USE_COLOURS[use], `${use}: ${percent(parts[at] / total)}`) : null);
  return html("div", { class: "stack" }, each);
}

// Each row is a label, a bar and a figure.
const bars = (rows) => html("div", { class: "bars" }, rows.map((row) => row.map((part) => html("div", {}, part))));
const bar = (part, colour, title = "") => html("div", { class: "stack" }, segment(part, colour, title));
const legend = (entries) =>
  html("div", { class: "legend" }, entries.map(([name, colour]) => html("span", {}, html("i", { style: `background:${colour}` }), name)));

function usesLegend(accounts) {
  const seen = data.uses.filter((_, at) => accounts.some((parts) => parts[at] > 0));
  return legend(seen.map(([use]) => [use, USE_COLOURS[use]]));
}

function linearAxis(label, high) {
  high = high > 0 ? high : 1;
  const magnitude = 10 ** Math.floor(Math.log10(high / 6));
  const step = [1, 2, 5, 10].map((m) => m * magnitude).find((size) => high / size <= 6.001);
  const ticks = Array.from({ length: Math.floor(high / step + 1e-9) + 1 }, (_, index) => index * step);
  return { label, ticks, part: (value) => value / high };
}

function logarithmicAxis(label, values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const padding = Math.max(1.5, (most / least) ** 0.05);
  const [low, high] = [least / padding, most * padding];
  const ticks = [];
  for (let exponent = Math.floor(Math.log10(low)); 10 ** exponent <= high; exponent++) {
    ticks.push(...(high / low < 500 ? [1, 2, 5] : [1]).map((m) => m * 10 ** exponent));
  }
  const part = (value) => Math.log(value / low) / Math.log(high / low);
  return { label, ticks: ticks.filter((tick) => tick >= low && tick <= high), part };
}

// `marks` is given the functions that turn values into positions.
function plot(xAxis, yAxis, marks, { width = 600, height = 270, left = 62 } = {}) {
  const [right, top, bottom] = [width - 18, 10, height - 44];
  const x = (value) => left + (right - left) * xAxis.part(value);
  const y = (value) => bottom - (bottom - top) * yAxis.part(value);
  const line = (x1, y1, x2, y2, stroke) => svg("line", { x1, y1, x2, y2, stroke });
  const text = (at, anchor, words) => svg("text", { ...at, "text-anchor": anchor }, words);
  return svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yAxis.label} over ${xAxis.label}` },
    xAxis.ticks.map((tick) => [line(x(tick), top, x(tick), bottom, "#e6e6e6"), text({ x: x(tick), y: bottom + 17 }, "middle", short(tick))]),
    yAxis.ticks.map((tick) => [
      line(left, y(tick), right, y(tick), yAxis.name ? "none" : "#e6e6e6"),
      text({ x: left - 7, y: y(tick) + 4 }, "end", (yAxis.name ?? short)(tick)),
    ]),
    marks(x, y),
    line(left, bottom, right, bottom, "#222"), line(left, top, left, bottom, "#222"),
    text({ x: (left + right) / 2, y: height - 6 }, "middle", xAxis.label),
    text({ transform: `translate(13 ${(top + bottom) / 2}) rotate(-90)` }, "middle", yAxis.label));
}
