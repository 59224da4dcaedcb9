// The page's data, and numbers and times as text.

const data = JSON.parse(document.getElementById("data").textContent);
// As in the terminal: a column of times takes a larger unit where its longest would be this many.
const MOST_UNITS = 1e4;

const rounded = (value, digits) => Number(value.toPrecision(digits));
const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const number = (value) => (value === null ? "" : value < 1000 ? String(rounded(value, 4)) : GROUPED.format(value));
const short = (value, digits = 3) =>
  (value < 1e4 ? String(rounded(value, Math.max(4, digits))) : value < 1e6 ? `${rounded(value / 1e3, digits)}k` : `${rounded(value / 1e6, digits + 1)}M`);
const percent = (part) => (part === null ? "" : `${(100 * part).toFixed(1)}%`);
const count = (amount, noun, plural = `${noun}s`) => `${number(amount)} ${amount === 1 ? noun : plural}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const inWords = (names) => new Intl.ListFormat("en-GB").format(names);
const sum = (values) => values.reduce((total, value) => total + value, 0);
// Unlike `Math.max(...values)`, these take a list of any length.
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);

// The length and the name of the unit that suits a time, as in the terminal.
const unitOf = (seconds) => (data.timeUnits.find(([shortest]) => seconds >= shortest) ?? [0, 1, "s"]).slice(1);

function inUnit(seconds, [length, name]) {
  if (seconds === null) return "";
  return `${(seconds / length < 1000 ? THREE_DIGITS : GROUPED).format(seconds / length)} ${name}`;
}

const duration = (seconds) => inUnit(seconds, unitOf(seconds));

// Gives a function that writes any of these times, all in the smallest of their units that leaves the
// longest easy to read.
function durations(times) {
  const longest = most([0, ...times]);
  const units = times.filter((time) => time > 0).map(unitOf).filter(([length]) => longest < MOST_UNITS * length);
  const unit = units.sort((a, b) => a[0] - b[0])[0] ?? unitOf(longest);
  return (seconds) => inUnit(seconds, unit);
}
