// The groups, the outliers, and the tree to click into.

const parentOf = (name) => name.slice(0, Math.max(0, name.lastIndexOf(".")));
const isWithin = (name, top) => name === top || name.startsWith(`${top}.`);

const instanceButton = (name, label = name) => html("button", { onclick: () => choose({ instance: name }) }, label);

function showGroups(diagnosis) {
  const isListed = (name) => diagnosis.instances.some((instance) => instance.name === name);
  if (diagnosis.groups.length < 2) return show("groups");
  const columns = [
    { name: "Group", value: (group) => group.number },
    { name: "Level", value: (group) => group.level },
    { name: "Instances", value: (group) => group.instances },
    { name: "Utilisation", value: (group) => group.utilization, cell: (group) => percent(group.utilization) },
    { name: "Main loss", value: (group) => group.main_loss },
    { name: "Such as", value: (group) => group.example, cell: ({ example }) => (isListed(example) ? instanceButton(example) : example) },
  ];
  const outliers = diagnosis.outliers.map(([name, reason]) =>
    html("p", { class: "outlier" }, instanceButton(name, `Instance ${name}`), prose(`: ${reason}.`)));
  const more = diagnosis.outlier_count > outliers.length ? remark(`The worst of ${number(diagnosis.outlier_count)}.`) : null;
  show("groups", html("div", { class: "pair" },
    html("div", {}, heading("Instances that behave alike"), html("div", { class: "scrolls" }, table(columns, diagnosis.groups))),
    html("div", {}, heading("Outliers"), outliers.length ? outliers : remark("No instance stands out from its peers."), more)));
}

function showInstance(diagnosis, wanted, isElastic) {
  const instance = diagnosis.instances.find((other) => other.name === wanted) ?? diagnosis.instances[0];
  const { name } = instance;
  const children = diagnosis.instances.filter((other) => parentOf(other.name) === name);
  const path = diagnosis.instances.filter((other) => isWithin(name, other.name)).map((other) => {
    const label = other.name;
    return other === instance ? label : [instanceButton(other.name, label), " › "];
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
  const list = table(columns, children, { onChoose: (child) => choose({ instance: child.name }) });
  show("instances",
    html("h3", { id: "path" }, "Instance: ", path),
    html("p", {}, `Cores: ${number(instance.cores)}. Children: ${number(instance.children)}. Jobs: ${number(instance.jobs)}. `,
      html("span", { class: "flag" }, instance.outlier ? `An outlier: ${instance.outlier}.` : "")),
    isElastic ? remark("Nodes move between instances in this run. The cores are those that each began with, and its bar divides the core time that it really had.") : null,
    stack(instance.account), usesLegend([instance, ...children].map((each) => each.account)),
    children.length ? html("div", { class: "scrolls", id: "children" }, list) : null,
    children.length < instance.children
      ? remark(`This page has ${children.length} of its ${number(instance.children)} children. Run with \`--watch\` to choose which.`) : null,
    livesChart(diagnosis, [instance, ...children]), jobsChart(diagnosis, instance));
}
