// The ranking, and the diagnosis of whichever entrant is chosen in it.

const MOST_ACCOUNTS = 12;
const accountOf = (entrant) => data.uses.map(([use]) => entrant.core_seconds[use]);
const sum = (values) => values.reduce((total, value) => total + value, 0);

function showHeader() {
  const title = data.title ?? "hiersim report";
  document.title = title;
  const setting = ([key, values]) =>
    `${key.replaceAll("_", " ")} ${values.slice(0, data.mostValues).join(", ")}${values.length > data.mostValues ? ", …" : ""}`;
  const shard = data.shard ? ` of shard ${data.shard}` : "";
  show("header", html("h1", {}, title), data.note ? html("p", {}, data.note) : null,
    remark(`${number(data.runs)} run${data.runs === 1 ? "" : "s"}${shard}, simulated by hiersim ${data.version}: ${data.settings.map(setting).join(" · ")}`),
    data.focus ? remark(`Jobs were recorded with ${data.focus}.`) : null,
    data.notes.map((note) => html("p", { class: "flag" }, note)));
  if (data.rankings.length > 1) {
    const choice = html("select", { "aria-label": "Case" }, data.rankings.map(({ problem }) => html("option", {}, problem)));
    choice.onchange = () => showRanking(data.rankings[choice.selectedIndex].entrants);
    show("problems", choice);
  }
}

function showRanking(entrants) {
  const any = (test) => entrants.some(test);
  const place = (entrant) => (entrant.rank === null ? html("span", { class: "flag" }, "rejects jobs") : `${entrant.rank}${entrant.tied ? "=" : ""}`);
  const columns = [
    { name: "Rank", isText: true, value: (entrant) => entrant.rank ?? entrants.length + 1, cell: place },
    { name: "Shape", value: (entrant) => entrant.label, cell: (entrant) => html("button", {}, entrant.label) },
    { name: "Leaves", value: (entrant) => entrant.leaves },
    { name: "Makespan (s)", value: (entrant) => entrant.makespan_s },
    any((entrant) => entrant.seeds > 1) && { name: "± 95%", value: (entrant) => entrant.makespan_ci95_s },
    { name: "Jobs/s", value: (entrant) => entrant.throughput_jobs_per_s },
    { name: "Utilisation", value: (entrant) => entrant.utilization, cell: (entrant) => percent(entrant.utilization) },
    { name: "Mean wait (s)", value: (entrant) => entrant.mean_wait_s },
    { name: "Completed", value: (entrant) => entrant.completed },
    any((entrant) => entrant.killed > 0) && { name: "Killed", value: (entrant) => entrant.killed },
    any((entrant) => entrant.rejected > 0) && { name: "Rejected", value: (entrant) => entrant.rejected },
  ];
  const choose = (entrant) => {
    ranking.mark(entrant);
    showEntrant(entrant);
  };
  const ranking = table(columns.filter(Boolean), entrants, { onChoose: choose });
  const shown = sum(data.rankings.map((each) => each.entrants.length));
  show("ranking", ranking);
  show("ranking-note", "Click a heading to sort, and a row for its diagnosis below.",
    any((entrant) => entrant.tied) ? " = marks a tie: the makespans are within noise of each other." : "",
    shown < data.entrantCount ? ` These are the best ${shown} of ${number(data.entrantCount)}; runs.csv has all.` : "");
  show("verdict", verdict(entrants));
  showBreadth(entrants, choose);
  const best = entrants.slice(0, MOST_ACCOUNTS);
  const longest = Math.max(...best.map((entrant) => sum(accountOf(entrant))));
  show("accounts", heading("Makespan, divided by what the cores were doing"), usesLegend(best.map(accountOf)),
    bars(best.map((entrant) => [entrant.label, stack(accountOf(entrant), longest), seconds(entrant.makespan_s)])));
  choose(entrants[0]);
}

function verdict(entrants) {
  const [best] = entrants;
  const time = `${seconds(best.makespan_s)} for ${number(best.jobs)} jobs, against a lower bound of ${seconds(best.lower_bound_s)}`;
  if (entrants.length === 1) return `Shape ${best.label} takes ${time}.`;
  if (best.rank === null) return "None wins, because all rejected jobs.";
  const ties = entrants.filter((entrant) => entrant.rank === 1).length - 1;
  return `The best is shape ${best.label}: ${time}.${ties ? ` It ties with ${ties} more.` : ""}`;
}

function showBreadth(entrants, choose) {
  const shown = entrants.filter((entrant) => entrant.makespan_s > 0);
  if (shown.length < 2) return show("breadth");
  const depths = [...new Set(shown.map((entrant) => entrant.levels))].sort((a, b) => a - b);
  const colour = (levels) => SERIES[depths.indexOf(levels) % SERIES.length];
  const dot = (x, y, entrant) => svg("circle", {
    class: "choice", cx: x(entrant.leaves), cy: y(entrant.makespan_s), r: 4 + (depths.length - depths.indexOf(entrant.levels)),
    stroke: colour(entrant.levels), fill: entrant.rank === null ? "white" : colour(entrant.levels), "fill-opacity": 0.8,
    onclick: () => choose(entrant),
  }, svg("title", {}, `${entrant.label}: ${seconds(entrant.makespan_s)}`));
  const breadth = logarithmicAxis("Leaves", shown.map((entrant) => entrant.leaves));
  const times = shown.map((entrant) => entrant.makespan_s);
  const isSpread = Math.max(...times) > 10 * Math.min(...times);
  const makespan = isSpread ? logarithmicAxis("Makespan (s)", times) : linearAxis("Makespan (s)", 1.1 * Math.max(...times));
  const deepestLast = [...shown].sort((a, b) => a.levels - b.levels);
  show("breadth", heading("Makespan over breadth and depth"),
    legend(depths.map((levels) => [levels === 1 ? "flat" : `${levels} levels`, colour(levels)])),
    plot(breadth, makespan, (x, y) => deepestLast.map((entrant) => dot(x, y, entrant))));
}

function showEntrant(entrant) {
  const [run] = entrant.runs;
  const parts = accountOf(entrant);
  const row = ([use, meaning], at) =>
    parts[at] > 0 && [use, bar(parts[at] / Math.max(...parts), USE_COLOURS[use], meaning), percent(parts[at] / sum(parts))];
  show("chosen", `Diagnosis of ${entrant.label} (run ${run})`);
  show("bottleneck", entrant.bottleneck);
  show("account", heading("Where the core time went"), bars(data.uses.map(row).filter(Boolean)),
    remark(`${number(entrant.machine_cores)} cores × ${seconds(entrant.makespan_s)}${entrant.seeds > 1 ? ", as a mean over seeds" : ""}.`));
  const diagnosis = data.diagnoses[run];
  if (!diagnosis) {
    ["utilization", "queue", "groups", "instances"].forEach((id) => show(id));
    return show("operations", remark("This sweep is too large to keep every run's detail. `hiersim run` with the same settings gives it."));
  }
  const operations = diagnosis.operations.filter(([, count]) => count > 0);
  const isOfInstance = (name) => name === "start" || name === "shutdown";
  const operation = ([name, count, total]) => {
    const alike = operations.filter(([other]) => isOfInstance(other) === isOfInstance(name));
    const slowest = Math.max(...alike.map((other) => other[2] / other[1])) || 1;
    const colour = isOfInstance(name) ? USE_COLOURS.startup : SERIES[0];
    return [name, bar(total / count / slowest, colour), `${seconds(total / count)} × ${number(count)}`];
  };
  show("operations", heading("Simulated time per operation"),
    bars(operations.map(operation)),
    remark("The mean time on a service thread, and how often it was done. Each colour has its own scale."));
  const running = diagnosis.running_cores.map((cores) => (100 * cores) / entrant.machine_cores);
  const most = (values) => 1.05 * Math.max(...values);
  show("utilization", heading("Utilisation over time"),
    overTime(diagnosis, running, linearAxis("Cores running jobs (%)", Math.min(100, most(running))), USE_COLOURS.useful));
  show("queue", heading("Queue length over time"),
    overTime(diagnosis, diagnosis.waiting_jobs, linearAxis("Jobs waiting to start", most(diagnosis.waiting_jobs)), SERIES[0]));
  showGroups(diagnosis);
  showInstance(diagnosis, "0");
}

function overTime(diagnosis, values, axis, colour) {
  const end = diagnosis.instances[0].last_release_s;
  return plot(timeAxis(diagnosis), axis, (x, y) => {
    const steps = values.map((value, step) => `V${y(value)}H${x(Math.min(end, (step + 1) * diagnosis.step_s))}`);
    return svg("path", { d: `M${x(0)} ${y(0)}${steps.join("")}V${y(0)}`, stroke: colour, fill: colour, "fill-opacity": 0.25 });
  });
}

showHeader();
showRanking(data.rankings[0].entrants);
