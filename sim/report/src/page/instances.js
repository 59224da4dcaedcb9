// The groups, the outliers, and the tree to click into.

const instanceButton = (name, label = name) => html("button", { onclick: () => choose({ instance: name }) }, label);
const utilizationOf = (instance) => ((instance.utilization ?? null) === null ? null : instance.utilization / 1000);

function showGroups(diagnosis) {
  if (diagnosis.groups.length < 2) return show("groups");
  const columns = [
    { name: "Group", isName: true, value: (group) => group.number },
    { name: "Level", value: (group) => group.level },
    { name: "Instances", value: (group) => group.instances },
    { name: "Utilization", value: (group) => group.utilization, format: percent },
    { name: "Main loss", value: (group) => group.main_loss },
    { name: "Such as", value: (group) => group.example, cell: ({ example }) => instanceButton(example) },
  ];
  const outliers = diagnosis.outliers.map(([name, reason]) =>
    html("p", { class: "outlier" }, instanceButton(name, `Instance ${name}`), prose(`: ${reason}.`)));
  const more = diagnosis.outlier_count > outliers.length ? remark(`The worst of ${number(diagnosis.outlier_count)}.`) : null;
  show("groups", html("div", { class: "pair" },
    html("div", {}, heading("Instances that behave alike"), table(columns, diagnosis.groups)),
    html("div", {}, heading("Outliers"), html("div", { class: "scrolls" }, outliers.length ? outliers : remark("No instance stands out from its peers.")), more)));
}

function showGoTo(diagnosis) {
  if (!diagnosis.instances[0].children) return show("go");
  const links = notable(diagnosis).map(([name, why]) => html("span", {}, instanceButton(name), ` is ${why}.`));
  show("go", heading("Instances"), searchForm("Go to instance", "root.0", "Go", (name) => choose({ instance: name || null }), links));
}

// `act` is given what was typed.
function searchForm(label, placeholder, verb, act, ...beside) {
  const input = html("input", { type: "text", placeholder, size: 14, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    act(input.value.trim());
  };
  return html("form", { class: "controls", onsubmit }, html("label", {}, `${label} `, input), html("button", { class: "framed" }, verb), beside);
}

function showInstance(diagnosis, wanted, isElastic) {
  // A link to the page of an earlier release calls the root 0.
  const name = (wanted ?? ROOT).replace(/^0(?=\.|$)/, ROOT);
  const path = treeOf(diagnosis).path(name);
  const instance = path.at(-1);
  const children = treeOf(diagnosis).children(instance).filter((child) => child.cores !== undefined);
  const marks = marksOf(diagnosis);
  const list = children.length ? childrenTable(diagnosis, children, marks) : null;
  const crumbs = path.map((each) => (each === instance ? each.name : [instanceButton(each.name), " › "]));
  // What had the focus is about to go, and a reader at the keyboard would be sent back to the top.
  const hadFocus = ["instances", "groups"].some((id) => document.getElementById(id).contains(document.activeElement));
  show("instances",
    html("h3", { id: "path", tabindex: -1 }, "Instance: ", crumbs),
    instance.name === name ? null : html("p", { class: "flag", role: "alert" }, notFound(name, instance)),
    facts(diagnosis, instance, marks(instance).filter(({ isOwn }) => isOwn)),
    isElastic ? remark("Nodes move between instances in this run. The cores are those that each began with, and its utilization and its bar are of the core time that it really had.") : null,
    coreTime(instance, children), list,
    children.length < instance.children
      ? remark(`The page has figures for ${number(children.length)} of its ${number(instance.children)} children. ${watchRemedy(instance)}`) : null,
    livesChart(diagnosis, instance, children), decisionsChart(diagnosis, instance), jobsChart(diagnosis, instance));
  const towardsWorst = children.find((child) => marks(child).some(({ isWorst }) => isWorst));
  if (towardsWorst) list.reveal(towardsWorst);
  if (hadFocus) document.getElementById("path").focus();
}

const watchRemedy = ({ name }) => `instances.csv has every instance that was recorded, and \`hiersim run\` with \`--watch ${name === ROOT ? "NAME" : name}\` shows one in full.`;

function notFound(name, nearest) {
  const { children } = nearest;
  if (children === undefined) return `The page has no record of ${name}, so it shows ${nearest.name}.`;
  const last = `${nearest.name}.${children - 1}`;
  const own = children > 1 ? `whose children are ${nearest.name}.0 to ${last}` : children ? `whose only child is ${last}` : "which has no children";
  return `This tree has no instance ${name}. Shown is ${nearest.name}, ${own}.`;
}

// Gives a function that says what an instance is, or leads to.
function marksOf(diagnosis) {
  const targets = [...notable(diagnosis), ...diagnosis.outliers.slice(1).map(([name]) => [name, "an outlier"])];
  const marks = new Map();
  targets.forEach(([target, why], at) => {
    for (let name = target; name; name = parentOf(name)) {
      const mark = { isOwn: name === target, isWorst: at === 0, text: name === target ? why : `leads to ${why}` };
      const known = marks.get(name) ?? [];
      if (known.every(({ text }) => text !== mark.text)) marks.set(name, [...known, mark]);
    }
  });
  return ({ name }) => marks.get(name) ?? [];
}

function facts(diagnosis, instance, marks) {
  if (instance.cores === undefined) return remark(`The page has no figures for it. ${watchRemedy(instance)}`);
  const [classes, utilization] = [diagnosis.class_lists[instance.classes], utilizationOf(instance)];
  const standing = instance.outlier ? `An outlier: ${instance.outlier}.` : marks.length ? `It is ${inWords(marks.map(({ text }) => text))}.` : "";
  return html("p", { id: "facts" },
    `Cores: ${number(instance.cores)}. Children: ${number(instance.children)}. Jobs: ${number(instance.jobs)}. `,
    classes ? `Classes: ${classes}. ` : null, utilization === null ? null : `Utilization: ${percent(utilization)}. `, flag(standing));
}

function coreTime(instance, children) {
  if (!instance.core_time) return instance.cores === undefined ? null : remark(`The page has only these figures for it. ${watchRemedy(instance)}`);
  const stacks = [instance, ...children].map((each) => each.core_time).filter(Boolean);
  const hasGap = instance.utilization !== null && stacks.some((shares) => sum(shares) < 0.99);
  return [stack(instance.core_time), usesLegend(stacks),
    hasGap ? remark("The blank end of a bar is time in which an instance above it had the cores, as for a wide job.") : null];
}

function childrenTable(diagnosis, children, marks) {
  const classes = (child) => diagnosis.class_lists[child.classes];
  const notes = (child) => [...marks(child).map(({ text }) => text), child.outlier].filter(Boolean).join("; ");
  const isWorst = (child) => marks(child).some((mark) => mark.isWorst);
  const name = (child) => [html("button", {}, child.name), isWorst(child) ? html("span", { class: "flag worst", title: notes(child) }, " ◄") : null];
  const columns = [
    { name: "Instance", isName: true, value: (child) => child.name, cell: name },
    children.some(classes) && { name: "Classes", value: classes },
    children.some((child) => child.children) && { name: "Children", value: (child) => child.children },
    { name: "Cores", value: (child) => child.cores },
    { name: "Jobs", value: (child) => child.jobs },
    { name: "Group", value: (child) => child.group },
    children.some((child) => utilizationOf(child) !== null) && { name: "Utilization", value: utilizationOf, format: percent },
    { name: "Core time", isText: true, value: (child) => child.core_time?.[0] ?? null, cell: (child) => (child.core_time ? stack(child.core_time) : "") },
    children.some(notes) && { name: "Note", value: (child) => notes(child) || null, cell: (child) => (isWorst(child) || child.outlier ? flag(notes(child)) : notes(child)) },
  ];
  return table(columns, children, { onChoose: (child) => choose({ instance: child.name }), isPinned: notes, attributes: { id: "children" } });
}

// When the instance and each of its children came up, and released its last job.
function livesChart(diagnosis, instance, children) {
  const instances = [instance, ...children].filter((each) => each.core_time);
  if (instances.length < 2 || !diagnosis.makespan_s) return null;
  const end = diagnosis.makespan_s;
  const phases = [["starting", USE_COLOURS.startup], ["until its last job", SERIES[0]], ["after its last job", USE_COLOURS.idle]];
  const rowHeight = Math.min(20, 480 / instances.length);
  const thickness = rowHeight < 3 ? rowHeight : 0.84 * rowHeight;
  const rows = {
    label: "",
    ticks: () => instances.map(({ name }, row) => [row, name]).filter(([row]) => row % Math.ceil(16 / rowHeight) === 0),
    part: (row) => 1 - (row + 0.5) / instances.length,
  };
  const life = (x, y) => ({ name, up_s: up, last_release_s: last }, row) => {
    const times = [0, up, Math.max(up, last), end].map((time) => Math.min(time, end));
    return phases.map(([phase, fill], at) => {
      const [from, to] = [times[at], times[at + 1]];
      const box = { x: x(from), y: y(row) - thickness / 2, width: Math.max(0.6, x(to) - x(from)), height: thickness };
      // Its times have only seven digits.
      return to - from > 1e-6 * to ? svg("rect", { ...box, fill }, svg("title", {}, `${name}: ${phase}, ${duration(to - from)}`)) : null;
    });
  };
  const chart = plot(timeAxis(SINCE_START, 0, end), rows, (x, y) => instances.map(life(x, y)), 54 + rowHeight * instances.length);
  const drawn = instances.length - 1;
  return [heading("Gantt view of instances"), legend(phases), chart,
    drawn < instance.children ? remark(`${number(drawn)} of its ${number(instance.children)} children are drawn: those whose core time the page has.`) : null];
}
