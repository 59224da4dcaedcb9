// The groups, the outliers, and the tree to click into.

const parentOf = (name) => name.slice(0, Math.max(0, name.lastIndexOf(".")));
const isWithin = (name, top) => name === top || name.startsWith(`${top}.`);

function showGroups(diagnosis) {
  if (diagnosis.groups.length < 2) return show("groups");
  const columns = [
    { name: "Group", value: (group) => group.number },
    { name: "Level", value: (group) => group.level },
    { name: "Instances", value: (group) => group.instances },
    { name: "Utilisation", value: (group) => group.utilization, cell: (group) => percent(group.utilization) },
    { name: "Main loss", value: (group) => group.main_loss },
    { name: "Such as", value: (group) => group.example },
  ];
  const outliers = diagnosis.outliers.map(([name, reason]) =>
    html("p", { class: "outlier" }, html("button", { onclick: () => showInstance(diagnosis, name) }, `Instance ${name}`), `: ${reason}.`));
  const more = diagnosis.outlier_count > outliers.length ? remark(`The worst of ${number(diagnosis.outlier_count)}.`) : null;
  show("groups", html("div", { class: "pair" },
    html("div", {}, heading("Instances that behave alike"), html("div", { class: "scrolls" }, table(columns, diagnosis.groups))),
    html("div", {}, heading("Outliers"), outliers.length ? outliers : remark("No instance stands out from its peers."), more)));
}

function showInstance(diagnosis, name) {
  const instance = diagnosis.instances.find((other) => other.name === name);
  const children = diagnosis.instances.filter((other) => parentOf(other.name) === name);
  const path = diagnosis.instances.filter((other) => isWithin(name, other.name)).map((other) => {
    const label = other.name === "0" ? "root" : other.name;
    return other === instance ? label : [html("button", { onclick: () => showInstance(diagnosis, other.name) }, label), " › "];
  });
  const columns = [
    { name: "Instance", value: (child) => child.name, cell: (child) => html("button", {}, child.name) },
    { name: "Children", value: (child) => child.children },
    { name: "Cores", value: (child) => child.cores },
    { name: "Jobs", value: (child) => child.jobs },
    { name: "Group", value: (child) => child.group },
    { name: "Utilisation", value: (child) => child.account[0], cell: (child) => percent(child.account[0]) },
    { name: "Core time", isText: true, value: (child) => child.account[0], cell: (child) => stack(child.account) },
    { name: "Outlier", value: (child) => child.outlier, cell: (child) => html("span", { class: "flag" }, child.outlier) },
  ];
  const list = table(columns, children, { onChoose: (child) => showInstance(diagnosis, child.name) });
  show("instances",
    html("h3", { id: "path" }, "Instance: ", path),
    html("p", {}, `Cores: ${number(instance.cores)}. Children: ${number(instance.children)}. Jobs: ${number(instance.jobs)}. `,
      html("span", { class: "flag" }, instance.outlier ? `An outlier: ${instance.outlier}.` : "")),
    stack(instance.account), usesLegend([instance, ...children].map((each) => each.account)),
    children.length ? html("div", { class: "scrolls", id: "children" }, list) : null,
    children.length < instance.children
      ? remark(`This page has ${children.length} of its ${number(instance.children)} children. Run with --watch to choose which.`) : null,
    livesChart(diagnosis, [instance, ...children]), jobsChart(diagnosis, name));
}

// Rows from the top down, of which about twenty are named. `marks` gives each row's bars.
function gantt(diagnosis, label, names, marks) {
  const rowHeight = Math.max(4, Math.min(20, 480 / names.length));
  const every = Math.ceil(18 / rowHeight);
  const rows = {
    label,
    ticks: names.map((_, row) => row).filter((row) => row % every === 0),
    name: (row) => names[row],
    part: (row) => 1 - (row + 0.5) / names.length,
  };
  const draw = (x, y) => names.map((_, row) => marks(row).map(({ from, to, title, ...look }) => {
    const box = { x: x(from), y: y(row) - 0.42 * rowHeight, width: Math.max(0.6, x(to) - x(from)), height: 0.84 * rowHeight };
    return svg("rect", { ...box, ...look }, svg("title", {}, title));
  }));
  return plot(timeAxis(diagnosis), rows, draw, { width: 1200, height: 54 + rowHeight * names.length, left: 96 });
}

const timeAxis = (diagnosis) => linearAxis("Time since the first submission (s)", diagnosis.instances[0].last_release_s);

function livesChart(diagnosis, instances) {
  const end = diagnosis.instances[0].last_release_s;
  const phases = [["starting", USE_COLOURS.startup], ["until its last job", SERIES[0]], ["after its last job", USE_COLOURS.idle]];
  const marks = (row) => {
    const { name, up_s: up, last_release_s: last } = instances[row];
    const times = [0, up, Math.max(up, last), end].map((time) => Math.min(time, end));
    const each = phases.map(([phase, fill], at) =>
      ({ from: times[at], to: times[at + 1], fill, title: `${name}: ${phase}, ${seconds(times[at + 1] - times[at])}` }));
    return each.filter((mark) => mark.to > mark.from);
  };
  return [heading("Gantt view of instances"), legend(phases), gantt(diagnosis, "", instances.map((each) => each.name), marks)];
}

function jobsChart(diagnosis, name) {
  const lanes = diagnosis.lanes.filter((lane) => isWithin(lane.instance, name));
  if (!lanes.length) return remark(`To see its jobs in a Gantt view, run with --watch ${name}.`);
  const marks = (row) => lanes[row].bars.map(([start, end, busy, jobs, first], index) => ({
    from: start - diagnosis.origin_s,
    to: end - diagnosis.origin_s,
    fill: jobs > 1 || index % 2 ? SERIES[0] : SERIES[5],
    "fill-opacity": end > start ? 0.15 + (0.85 * busy) / (end - start) : 1,
    title: jobs > 1 ? `${jobs} jobs from job ${first}, running for ${seconds(busy)}` : `job ${first}: ${seconds(end - start)}`,
  }));
  const isMerged = lanes.some((lane) => lane.bars.some((each) => each[3] > 1));
  const merged = isMerged ? " A bar stands for several jobs, and is paler where the core was idle between them." : "";
  const chart = gantt(diagnosis, "Core", lanes.map((lane) => String(lane.core)), marks);
  chart.id = "jobs";
  return [heading("Gantt view of jobs"), remark(`Showing ${lanes.length} of its cores.${merged}`), chart];
}
