// The diagnosis of one entrant, and its course in time beside another's.

function showEntrant(entrant) {
  const parts = accountOf(entrant);
  const row = ([use, meaning], at) =>
    parts[at] > 0 && [html("span", { title: meaning }, use), bar(parts[at] / Math.max(...parts), USE_COLOURS[use], meaning), percent(parts[at] / sum(parts))];
  show("chosen", `Diagnosis of ${entrant.label} (run ${entrant.run})`);
  show("bottleneck", prose(entrant.bottleneck));
  show("account", heading("Where the core time went"), bars(data.uses.map(row).filter(Boolean)),
    remark(`${count(entrant.machine_cores, "core")} × ${duration(entrant.makespan_s)}${entrant.seeds > 1 ? ", as a mean over seeds" : ""}.`));
  showWaits(entrant);
  const diagnosis = data.diagnoses[entrant.run];
  if (!diagnosis) {
    ["versus", "utilization", "queue", "groups", "instances"].forEach((id) => show(id));
    return show("operations", remark("This sweep is too large to keep every run's detail. `hiersim run` with the same settings gives it."));
  }
  const operations = diagnosis.operations.filter(([, times]) => times > 0);
  const isOfInstance = (name) => name === "start" || name === "shutdown";
  const operation = ([name, times, total]) => {
    const alike = operations.filter(([other]) => isOfInstance(other) === isOfInstance(name));
    const slowest = Math.max(...alike.map((other) => other[2] / other[1])) || 1;
    const colour = isOfInstance(name) ? USE_COLOURS.startup : SERIES[0];
    return [name, bar(total / times / slowest, colour), `${duration(total / times)} × ${number(times)}`];
  };
  show("operations", heading("Simulated time per operation"),
    bars(operations.map(operation)),
    remark("The mean time on a service thread, and how often it was done. Each colour has its own scale."));
  showGroups(diagnosis);
}

// Beside those that the jobs really had, if they come from a log that has their starts.
function showWaits(entrant) {
  const rows = [["simulated", ""], ["logged", "logged_"]].filter(([, prefix]) => entrant[`${prefix}p50_wait_s`] !== null);
  const column = ([name, key]) => {
    const value = ([, prefix]) => entrant[`${prefix}${key}_wait_s`] ?? null;
    return { name, value, cell: (row) => duration(value(row)) };
  };
  const figures = [["Mean", "mean"], ["Median", "p50"], ["95%", "p95"], ["99%", "p99"], ["Longest", "max"]];
  show("waits", rows.length ? [heading("Wait from submission to start"),
    html("div", { class: "scrolls" }, table([{ name: "Wait", value: ([name]) => name }, ...figures.map(column)], rows))] : null);
}

// Unless the reader chose another, an entrant is laid over the baseline, and the baseline over the best.
function showCourses(ranking, entrant, wanted) {
  const others = ranking.entrants.filter((other) => other !== entrant && data.diagnoses[other.run]);
  const usual = others.find((other) => other.isBaseline) ?? others[0];
  const rival = wanted === "none" ? undefined : others.find((other) => String(other.run) === wanted) ?? usual;
  const list = selector("Compare with", ["nothing", ...others.map((other) => other.label)],
    () => choose({ versus: others[list.selectedIndex - 1]?.run ?? "none" }));
  list.selectedIndex = others.indexOf(rival) + 1;
  show("versus", others.length ? html("label", {}, "Compare in time with ", list) : null);

  const runs = [entrant, rival].filter(Boolean).map((each, at) => ({ ...each, ...data.diagnoses[each.run], colour: SERIES[at] }));
  const key = () => runs.length > 1 ? legend(runs.map((run) => [run.label, run.colour])) : null;
  const running = runs.map((run) => [run, run.running_cores.map((cores) => (100 * cores) / run.machine_cores), "mean"]);
  show("utilization", heading("Utilisation over time"), key(), overTime("Cores running jobs (%)", running, 100));
  const peaks = runs.filter((run) => run.peak_waiting_jobs.length).map((run) => [run, run.peak_waiting_jobs, "peak"]);
  show("queue", heading("Queue length over time"), key(),
    overTime("Jobs waiting to start", [...runs.map((run) => [run, run.waiting_jobs, "mean"]), ...peaks], Infinity),
    remark(`The area is the mean of each step of ${[...new Set(runs.map((run) => duration(run.step_s)))].join(" or ")}${peaks.length ? ", and the thin line its peak" : ""}.`));
}

// Each curve is a run, its value in each step, and its class.
function overTime(label, curves, ceiling) {
  const highest = Math.max(...curves.flatMap(([, values]) => values));
  const times = timeAxis(SINCE_START, 0, Math.max(...curves.map(([run]) => endOf(run))));
  return plot(times, linearAxis(label, Math.min(ceiling, 1.05 * highest)), (x, y) => curves.map(([run, values, kind]) => {
    const steps = values.map((value, step) => `V${y(value)}H${x(Math.min(endOf(run), (step + 1) * run.step_s))}`);
    return svg("path", { class: kind, d: `M${x(0)} ${y(0)}${steps.join("")}V${y(0)}`, stroke: run.colour, fill: run.colour });
  }));
}
