// The diagnosis of one configuration, and its course in time beside another's.

function showConfiguration(configuration) {
  const [shares, diagnosis] = [sharesOf(configuration), data.diagnoses[configuration.run]];
  const row = ([use, meaning], at) =>
    shares[at] > 0 && [html("span", { title: meaning }, use), bar(shares[at] / most(shares), USE_COLOURS[use], meaning), percent(shares[at])];
  const isMean = configuration.samples && !configuration.hasOnlyCopies;
  show("chosen", `Diagnosis of ${configuration.label} (run ${configuration.run}${configuration.cut_short ? ", cut short" : ""})`);
  show("bottleneck", prose(configuration.bottleneck));
  show("samples", isMean
    ? `The core time and the percentiles of the wait are means over ${configuration.samples}. All else below is of the first, run ${configuration.run}.` : null);
  showClasses(configuration, diagnosis);
  show("core-time", heading("Where the core time went"), bars(data.uses.map(row).filter(Boolean)),
    remark(`${count(configuration.machine_cores, "core")} × ${duration(configuration.makespan_s)}.`));
  showWaits(configuration);
  if (!diagnosis) {
    ["versus", "utilization", "gpus", "queue", "groups", "go", "instances"].forEach((id) => show(id));
    return show("operations", remark("This sweep is too large to keep every run's detail. `hiersim run` with the same settings gives it."));
  }
  showOperations(diagnosis);
  showGroups(diagnosis);
  showGoTo(diagnosis);
}

function showOperations(diagnosis) {
  // A run that is cut short ends before its instances shut down.
  const isDone = ([name, times, total]) => times > 0 && !(name === "shutdown" && diagnosis.cut_short && total === 0);
  const operations = diagnosis.operations.filter(isDone).map(([name, times, total]) => ({ name, times, mean: total / times }));
  const [format, slowest] = [durations(operations.map(({ mean }) => mean)), (all) => most(all.map(({ mean }) => mean)) || 1];
  const isOfInstance = ({ name }) => name === "start" || name === "shutdown";
  const row = (operation) => {
    const alike = operations.filter((other) => isOfInstance(other) === isOfInstance(operation));
    const colour = isOfInstance(operation) ? USE_COLOURS.startup : SERIES[0];
    return [operation.name, bar(operation.mean / slowest(alike), colour), `${format(operation.mean)} × ${number(operation.times)}`];
  };
  show("operations", heading("Simulated time per operation"), bars(operations.map(row)),
    remark("The mean time on a service thread, and how often it was done. Each colour has its own scale."));
}

// Beside those that the jobs really had, if they come from a log that has their starts.
function showWaits(configuration) {
  const rows = [["simulated", ""], ["logged", "logged_"]].filter(([, prefix]) => configuration[`${prefix}p50_wait_s`] !== null);
  const figures = [["Mean", "mean"], ["Median", "p50"], ["95%", "p95"], ["99%", "p99"], ["Longest", "max"]];
  const wait = (key) => ([, prefix]) => configuration[`${prefix}${key}_wait_s`] ?? null;
  const format = durations(figures.flatMap(([, key]) => rows.map(wait(key))));
  const column = ([name, key]) => ({ name, value: wait(key), format });
  show("waits", rows.length ? [heading("Wait from submission to start"),
    table([{ name: "Wait", isName: true, value: ([name]) => name }, ...figures.map(column)], rows),
    configuration.cut_short ? remark("Of only the jobs that started before the deadline.") : null] : null);
}

// Returns the list of rivals, which is made only when the configuration changes, and so keeps the focus.
function showRivals(ranking, configuration) {
  const rivals = ranking.configurations.filter((other) => other !== configuration && data.diagnoses[other.run]);
  const list = selector("Compare in time with", ["nothing", ...rivals.map((other) => other.label)],
    () => choose({ versus: rivals[list.selectedIndex - 1]?.run ?? "none" }));
  show("versus", rivals.length ? html("label", {}, "Compare in time with ", list) : null);
  return { list, rivals };
}

// Unless the reader chose another, a configuration is laid over the baseline, and the baseline over the best.
function showCourses(configuration, { list, rivals }, wanted) {
  const usual = rivals.find((other) => other.isBaseline) ?? rivals[0];
  const rival = wanted === "none" ? undefined : rivals.find((other) => String(other.run) === wanted) ?? usual;
  list.selectedIndex = rivals.indexOf(rival) + 1;

  // No job ran, so there is nothing to draw.
  if (!configuration.makespan_s) return ["versus", "utilization", "gpus", "queue"].forEach((id) => show(id));
  const runs = [configuration, rival].filter(Boolean)
    .map((each, at) => ({ ...data.diagnoses[each.run], label: flagged(each), cores: each.machine_cores, colour: SERIES[at] }));
  const key = () => (runs.length > 1 ? legend(runs.map((run) => [run.label, run.colour])) : null);
  const inPercent = (parts) => runs.map((run) => [run, parts(run).map((part) => 100 * part), "mean"]);
  show("utilization", heading("Utilization over time"), key(),
    overTime("Cores running jobs (%)", inPercent((run) => run.running_cores.map((cores) => cores / run.cores)), 100),
    configuration.core_seconds.lost > 0 ? remark("The curves include the runs and attempts that failed. The utilization of a run or an instance does not.") : null);
  show("gpus", runs.some((run) => run.gpu_utilization.length)
    ? [heading("GPU use over time"), key(), overTime("GPUs running jobs (%)", inPercent((run) => run.gpu_utilization), 100)] : null);
  const peaks = runs.filter((run) => run.peak_waiting_jobs.length).map((run) => [run, run.peak_waiting_jobs, "peak"]);
  show("queue", heading("Queue length over time"), key(),
    overTime("Jobs waiting to start", [...runs.map((run) => [run, run.waiting_jobs, "mean"]), ...peaks]),
    remark(`The area is the mean of each step of ${[...new Set(runs.map((run) => duration(run.step_s)))].join(" or ")}${peaks.length ? ", and the thin line its peak" : ""}.`));
}

// Each curve is a run, its value in each step, and its look.
function overTime(label, curves, top = 1.05 * most(curves.flatMap(([, values]) => values))) {
  const times = timeAxis(SINCE_START, 0, most(curves.map(([run]) => run.makespan_s)));
  const path = (x, y) => ([run, values, look]) => {
    const steps = values.map((value, step) => `V${y(value)}H${x(Math.min(run.makespan_s, (step + 1) * run.step_s))}`);
    return svg("path", { class: look, d: `M${x(0)} ${y(0)}${steps.join("")}V${y(0)}`, stroke: run.colour, fill: run.colour });
  };
  const [cut] = curves.find(([run]) => run.cut_short) ?? curves[0];
  return plot(times, linearAxis(label, top), (x, y, box) => [curves.map(path(x, y)), deadlineMark(cut, x, box)]);
}
