// Finds an instance by its name. Some have all their figures, and the rest of a large tree only a few.

const ROOT = "root";
const parentOf = (name) => name.slice(0, Math.max(0, name.lastIndexOf(".")));
const levelOf = (name) => name.split(".").length - 1;
const isWithin = (name, top) => name === top || name.startsWith(`${top}.`);

// In a packed list, `-n` stands for `n` more of the number before.
function unpacked(packed) {
  const all = [];
  for (const value of packed) {
    if (value >= 0) all.push(value);
    else for (let repeat = 0; repeat < -value; repeat += 1) all.push(all.at(-1));
  }
  return all;
}

const trees = new Map();
const treeOf = (diagnosis) => trees.get(diagnosis) ?? trees.set(diagnosis, tree(diagnosis)).get(diagnosis);

// An instance always has its `name`. It has `cores` and the like only if the page does, and `core_time`
// only if it is one of those with all their figures.
function tree(diagnosis) {
  const listed = new Map(diagnosis.instances.map((instance) => [instance.name, instance]));
  const columns = Object.entries(diagnosis.outline ?? {}).map(([key, packed]) => [key, unpacked(packed)]);
  // The outline is in order level by level, so an instance's children follow those of the one before it.
  let next = 1;
  const firstChild = (Object.fromEntries(columns).children ?? []).map((children) => (next += children) - children);
  const instance = (name, place) =>
    ({ name, place, ...(place < firstChild.length && Object.fromEntries(columns.map(([key, values]) => [key, values[place]]))), ...listed.get(name) });
  const child = (parent, position) => instance(`${parent.name}.${position}`, firstChild[parent.place] + position);
  return {
    // From the root down to the instance, or to the last of its ancestors that is known to exist.
    path(name) {
      const [top, ...positions] = name.split(".");
      const path = [instance(ROOT, 0)];
      for (const position of top === ROOT ? positions : []) {
        if (!/^(0|[1-9]\d*)$/.test(position) || !(Number(position) < path.at(-1).children)) break;
        path.push(child(path.at(-1), Number(position)));
      }
      return path;
    },
    children: (parent) => Array.from({ length: parent.children ?? 0 }, (_, position) => child(parent, position)),
  };
}

// The instances that a reader is led to, the worst first. Each has its name, and what sets it apart.
function notable(diagnosis) {
  const [worstOutlier] = diagnosis.outliers;
  const last = diagnosis.instances.find(({ name }) => name === diagnosis.last_leaf);
  const isStopped = diagnosis.cut_short && last?.last_release_s >= (1 - 1e-6) * diagnosis.makespan_s;
  return [
    worstOutlier && [worstOutlier[0], "the worst outlier"],
    last && [last.name, isStopped ? "a leaf that the deadline stopped" : "the last leaf to finish"],
    diagnosis.least_used_leaf && [diagnosis.least_used_leaf, "the least used leaf"],
  ].filter(Boolean);
}
