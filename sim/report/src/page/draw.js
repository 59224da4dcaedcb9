// Elements, tables, bars and axes. Strings only ever become text nodes or attribute values.

const data = JSON.parse(document.getElementById("data").textContent);
const SERIES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const USE_COLOURS = {
  useful: "#009e73", startup: "#e69f00", link: "#8c6d31", ingest: "#56b4e9", schedule: "#0072b2",
  launch: "#cc79a7", release: "#6a3d9a", draining: "#f0e442", fragmentation: "#d55e00",
  imbalance: "#8c8c8c", idle: "#dedede", reserved: "#444444", down: "#000000", lost: "#a50f15",
  client: "#b2df8a", resize: "#e7298a",
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.onclick = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child !== null) node.append(child);
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const heading = (text) => html("h3", {}, text);
// Our messages put names and commands between backticks.
const prose = (text) => text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? html("code", {}, part) : part));
const remark = (text) => html("p", { class: "faint" }, prose(text));
const selector = (label, options, onchange) =>
  Object.assign(html("select", { "aria-label": label, autocomplete: "off" }, options.map((option) => html("option", {}, option))), { onchange });

function show(id, ...children) {
  const node = document.getElementById(id);
  node.replaceChildren();
  fill(node, {}, children);
}

const rounded = (value, digits) => Number(value.toPrecision(digits));
const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const number = (value) => (value === null ? "" : value < 1000 ? String(rounded(value, 4)) : GROUPED.format(value));
const short = (value, digits = 3) =>
  (value < 1e4 ? String(rounded(value, Math.max(4, digits))) : value < 1e6 ? `${rounded(value / 1e3, digits)}k` : `${rounded(value / 1e6, digits + 1)}M`);
const percent = (part) => `${(100 * part).toFixed(1)}%`;
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// The length and the name of the unit that suits a time, as in the terminal.
const unitOf = (seconds) => (data.timeUnits.find(([least]) => seconds >= least) ?? [0, 1, "s"]).slice(1);

function duration(seconds) {
  if (seconds === null) return "";
  const [length, name] = unitOf(seconds);
  return `${rounded(seconds / length, seconds / length < 1000 ? 3 : 6)} ${name}`;
}

// A column has a `name`, a `value` to sort by, and maybe a `cell` to show instead.
function table(columns, rows, { onChoose } = {}) {
  const kind = (column) => (rows.some((row) => typeof column.value(row) === "number") && !column.isText ? "number" : "");
  const kinds = columns.map(kind);
  const content = (column, row) => {
    const value = column.value(row);
    return column.cell ? column.cell(row) : typeof value === "string" ? value : number(value);
  };
  const lines = new Map(rows.map((row) => {
    const line = html("tr", {}, columns.map((column, at) => html("td", { class: kinds[at] }, content(column, row))));
    if (onChoose) {
      line.className = "choice";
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

// At most about `most` evenly spaced round numbers, which are at least `finest` apart.
function roundNumbers(low, high, most, finest = 0) {
  const gap = Math.max(finest, (high - low) / Math.max(2, Math.min(8, most)));
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(gap))).find((size) => size >= gap * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, index) => rounded((first + index) * step, 12) || 0);
}

// An axis has a `label`, the `part` of its length at which a value lies, and the `ticks` for a
// length in pixels, each as a value and its text.
function linearAxis(label, high) {
  high = high > 0 ? high : 1;
  return { label, ticks: (length) => roundNumbers(0, high, length / 36).map((tick) => [tick, short(tick)]), part: (value) => value / high };
}

function timeAxis(label, from, to) {
  to = to > from ? to : from + 1;
  const [unit, name] = unitOf(to);
  const ticks = (length) => roundNumbers(from / unit, to / unit, length / (from > 0 ? 80 : 45)).map((tick) => [tick * unit, String(tick)]);
  return { label: `${label} (${name})`, ticks, part: (time) => (time - from) / (to - from) };
}

// `format` gives a tick's text, and `unitFor` the length of the unit in which a tick should be round.
function logarithmicAxis(label, values, format = short, unitFor = () => 1) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const padding = Math.max(1.5, (most / least) ** 0.05);
  const [low, high] = [least / padding, most * padding];
  const part = (value) => Math.log(value / low) / Math.log(high / low);
  const candidates = new Set();
  for (const multiple of [1, 5, 2]) {
    for (let value = low / 10; value < high * 10; value *= 2) {
      const unit = unitFor(value);
      candidates.add(multiple * 10 ** Math.floor(Math.log10(value / unit)) * unit);
    }
  }
  const ticks = (length) => {
    const kept = [];
    for (const tick of candidates) {
      if (tick >= low && tick <= high && kept.every((other) => Math.abs(part(other) - part(tick)) * length > 30)) kept.push(tick);
    }
    return kept.map((tick) => [tick, format(tick)]);
  };
  return { label, ticks, part };
}

// A plot is drawn at the width that it has, and again when that changes, so its text keeps one size.
const widths = new ResizeObserver((entries) => requestAnimationFrame(() => {
  for (const { target } of entries) {
    if (!target.isConnected) widths.unobserve(target);
    else if (target.clientWidth !== target.drawnWidth) target.draw((target.drawnWidth = target.clientWidth));
  }
}));

// `marks` is given the functions that turn values into positions.
function plot(xAxis, yAxis, marks, height = 270) {
  const frame = html("div", { class: "frame", style: `height:${height}px` });
  frame.draw = (width) => {
    const [right, top, bottom] = [width - 18, 10, height - 44];
    const yTicks = yAxis.ticks(bottom - top);
    const left = (yAxis.label ? 30 : 10) + 8 * Math.max(2, ...yTicks.map(([, words]) => words.length));
    const x = (value) => left + (right - left) * xAxis.part(value);
    const y = (value) => bottom - (bottom - top) * yAxis.part(value);
    const line = (x1, y1, x2, y2, stroke) => svg("line", { x1, y1, x2, y2, stroke });
    const text = (at, anchor, words) => svg("text", { ...at, "text-anchor": anchor }, words);
    frame.replaceChildren(svg("svg", { class: "plot", width, height, role: "img", "aria-label": `${yAxis.label || "Instances"} over ${xAxis.label}` },
      xAxis.ticks(right - left).map(([tick, words]) =>
        [line(x(tick), top, x(tick), bottom, "#e6e6e6"), text({ class: "x", x: x(tick), y: bottom + 17 }, "middle", words)]),
      yTicks.map(([tick, words]) =>
        [line(left, y(tick), right, y(tick), yAxis.label ? "#e6e6e6" : "none"), text({ class: "y", x: left - 7, y: y(tick) + 4 }, "end", words)]),
      marks(x, y),
      line(left, bottom, right, bottom, "#222"), line(left, top, left, bottom, "#222"),
      text({ x: (left + right) / 2, y: height - 6 }, "middle", xAxis.label),
      text({ transform: `translate(13 ${(top + bottom) / 2}) rotate(-90)` }, "middle", yAxis.label)));
  };
  widths.observe(frame);
  return frame;
}

const SINCE_START = "Time since the first submission";
const endOf = (diagnosis) => diagnosis.instances[0].last_release_s;

// What is chosen is kept in the address, so that Back, Reload and a link all show what they name.
const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
function choose(change) {
  const entries = Object.entries({ ...chosen(), ...change }).filter(([, value]) => value !== null);
  // With a fragment that is empty, a browser would scroll to the top.
  location.hash = String(new URLSearchParams(entries)) || "case=0";
}
