// Elements, bars and axes. Strings only ever become text nodes or attribute values.

const SERIES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const USE_COLOURS = {
  useful: "#009e73", startup: "#e69f00", link: "#8c6d31", ingest: "#56b4e9", schedule: "#0072b2",
  launch: "#cc79a7", release: "#6a3d9a", draining: "#f0e442", fragmentation: "#d55e00",
  imbalance: "#8c8c8c", idle: "#dedede", reserved: "#444444", down: "#000000", lost: "#a50f15",
  client: "#b2df8a", resize: "#e7298a",
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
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
const flag = (...children) => html("span", { class: "flag" }, children);
const selector = (label, options, onchange) =>
  Object.assign(html("select", { "aria-label": label, autocomplete: "off" }, options.map((option) => html("option", {}, option))), { onchange });

function show(id, ...children) {
  const node = document.getElementById(id);
  node.replaceChildren();
  fill(node, {}, children);
}

const segment = (part, colour, title) => html("div", { style: `width:${100 * part}%;background-color:${colour}`, title });

// `shares` has the part of some core time that went to each use. All of it would fill `width` of the room.
function stack(shares, width = 1) {
  const each = data.uses.map(([use], at) =>
    shares[at] > 0 ? segment(shares[at] * width, USE_COLOURS[use], `${use}: ${percent(shares[at])}`) : null);
  return html("div", { class: "stack" }, each);
}

// Stripes mark what a deadline cut short.
const striped = (node, isStriped) => (node.classList.toggle("striped", isStriped), node);

// Each row is a label, a bar and a figure.
const bars = (rows) => html("div", { class: "bars" }, rows.map((row) => row.map((part) => html("div", {}, part))));
const bar = (part, colour, title = "") => html("div", { class: "stack" }, segment(part, colour, title));
const legend = (entries) =>
  html("div", { class: "legend" }, entries.map(([name, colour, look = ""]) => html("span", {}, html("i", { class: look, style: `color:${colour}` }), name)));

function usesLegend(stacks) {
  const seen = data.uses.filter((_, at) => stacks.some((shares) => shares[at] > 0));
  return legend(seen.map(([use]) => [use, USE_COLOURS[use]]));
}

// At most about `room` evenly spaced round numbers, which are at least `finest` apart.
function roundNumbers(low, high, room, finest = 0) {
  const gap = Math.max(finest, (high - low) / Math.max(2, Math.min(8, room)));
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
  const padding = Math.max(1.5, (most(values) / least(values)) ** 0.05);
  const [low, high] = [least(values) / padding, most(values) * padding];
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

// From zero, unless the values span more than a factor of ten.
function suitingAxis(label, values, isTime) {
  if (least(values) > 0 && most(values) > 10 * least(values)) {
    return logarithmicAxis(label, values, ...(isTime ? [duration, (time) => unitOf(time)[0]] : []));
  }
  return isTime ? timeAxis(label, 0, 1.1 * most(values)) : linearAxis(label, 1.1 * most(values));
}

// A plot is drawn at the width that it has, and again when that changes, so its text keeps one size.
const widths = new ResizeObserver((entries) => requestAnimationFrame(() => {
  for (const { target } of entries) {
    if (!target.isConnected) widths.unobserve(target);
    else if (target.clientWidth !== target.drawnWidth) target.draw((target.drawnWidth = target.clientWidth));
  }
}));

// `marks` is given the functions that turn values into positions, and the box within the axes.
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
      marks(x, y, { left, right, top, bottom }),
      line(left, bottom, right, bottom, "#222"), line(left, top, left, bottom, "#222"),
      text({ x: (left + right) / 2, y: height - 6 }, "middle", xAxis.label),
      text({ transform: `translate(13 ${(top + bottom) / 2}) rotate(-90)` }, "middle", yAxis.label)));
  };
  widths.observe(frame);
  return frame;
}

const SINCE_START = "Time since the first submission";

// Where a run was cut short, in a plot against time of this box.
const deadlineMark = (diagnosis, x, { top, bottom }) => (diagnosis.cut_short ? [
  svg("path", { class: "deadline", d: `M${x(diagnosis.makespan_s)} ${top}V${bottom}` }),
  svg("text", { class: "deadline", x: x(diagnosis.makespan_s) - 5, y: top + 13, "text-anchor": "end" }, "deadline"),
] : null);

// What is chosen is kept in the address, so that Back, Reload and a link all show what they name.
const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
function choose(change) {
  const entries = Object.entries({ ...chosen(), ...change }).filter(([, value]) => value !== null);
  // With a fragment that is empty, a browser would scroll to the top.
  location.hash = String(new URLSearchParams(entries)) || "case=0";
}
