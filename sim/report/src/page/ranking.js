// One ranking: its table, its verdict and its charts, all by its objective.

const MOST_BARS = 12;
const chooseConfiguration = (configuration) => choose({ run: configuration.run, instance: null });
const baselineOf = (ranking) => ranking.configurations.find((each) => each.isBaseline);
const caveatOf = (configuration) => configuration.unranked_for ?? (configuration.cut_short ? "cut short" : null);
const flagged = (configuration) => (caveatOf(configuration) ? `${configuration.label} (${caveatOf(configuration)})` : configuration.label);
// A makespan that a deadline set is only the least that it could have been.
const atLeast = (isFloor, text) => (isFloor ? `> ${text}` : text);

// The part of its core time that went to each use.
function sharesOf(configuration) {
  const seconds = data.uses.map(([use]) => configuration.core_seconds[use]);
  return seconds.map((part) => part / (sum(seconds) || 1));
}

// Gives a function that writes an amount of the objective, in the one unit that suits these.
function amountFormat({ objective }, configurations) {
  if (objective.isTime) return durations(configurations.map((each) => each.objective_value));
  return (amount) => number(amount && rounded(amount, objective.isHigherBetter ? 9 : 3));
}

function scoreFormat(ranking, configurations) {
  const format = amountFormat(ranking, configurations);
  return (each) => atLeast(ranking.objective.isMakespan && !each.isDone, format(each.objective_value));
}

function makespanFormat(configurations) {
  const format = durations(configurations.map((each) => each.makespan_s));
  return (each) => atLeast(each.cut_short, format(each.makespan_s));
}

// Returns the table.
function showRanking(ranking) {
  const list = table(rankingColumns(ranking), ranking.configurations, { onChoose: chooseConfiguration, isPinned: (each) => each.isBaseline });
  show("ranking", list);
  show("ranking-note", rankingNotes(ranking).filter(Boolean).join(" "));
  show("verdict", verdict(ranking), data.unlikeJobs ? [" ", flag(prose(`Note that ${data.unlikeJobs}.`))] : null);
  showBars(ranking);
  showBreadth(ranking);
  return list;
}

function rankingColumns(ranking) {
  const { configurations: all, objective } = ranking;
  const place = (each) => (each.rank === null ? flag(each.unranked_for) : `${each.rank}${each.tied ? "=" : ""}`);
  const column = (name, key, format = number) => key !== objective.column && { name, value: (each) => each[key], format };
  const times = (name, key) => column(name, key, durations(all.map((each) => each[key])));
  const ifAny = (kind, name, key, format) => all.some((each) => each[key] > 0) && kind(name, key, format);
  const late = ({ lateClasses: [names, more] }) => names.join(", ") + (more ? ` and ${more} more` : "");
  return [
    { name: "Rank", isText: true, value: (each) => each.rank ?? all.length + 1, cell: place },
    { name: capitalised(ranking.choices), isName: true, value: (each) => each.label, cell: (each) => html("button", {}, each.label) },
    { name: objective.label, value: (each) => each.objective_value, cell: scoreFormat(ranking, all) },
    ifAny(column, "± 95%", "objective_ci95", amountFormat(ranking, all)),
    all.some((each) => each.leaves > 1) && column("Leaves", "leaves"),
    objective.column !== "makespan_s" && { name: "Makespan", value: (each) => each.makespan_s, cell: makespanFormat(all) },
    column("Jobs/s", "throughput_jobs_per_s"),
    column("Utilization", "utilization", percent),
    ifAny(column, "GPUs", "gpu_utilization", percent),
    ifAny(column, "Memory", "memory_utilization", percent),
    times("Mean wait", "mean_wait_s"),
    ifAny(times, "95% wait", "p95_wait_s"),
    column("Completed", "completed"),
    ifAny(column, "Killed", "killed"),
    ifAny(column, "Rejected", "rejected"),
    ifAny(column, "Unfinished", "unfinished"),
    all.some(late) && { name: "Late classes", value: late, cell: (each) => flag(late(each)) },
    ifAny(column, "Peak pool load", "peak_pool_load", percent),
  ];
}

function rankingNotes({ configurations: all }) {
  const sampled = all.find((each) => each.samples && !each.hasOnlyCopies);
  const shown = sum(data.rankings.map((each) => each.configurations.length));
  const hasInterval = all.some((each) => each.objective_ci95 > 0);
  return [
    "Click a heading to sort, and a row for its diagnosis below.",
    sampled && `Figures are means over ${sampled.samples}${hasInterval ? ", and ± is half their 95% confidence interval" : ""}.`,
    all.every((each) => each.hasOnlyCopies) && `All ${all[0].samples} give the same results, so there is no interval.`,
    all.some((each) => each.tied) && `= marks a tie${hasInterval ? ": they are within noise of each other" : ""}.`,
    all.some((each) => each.cut_short) && "> and stripes mark a run that the deadline cut short: its jobs would have taken longer.",
    shown < data.configurationCount && `The page has ${shown} of ${number(data.configurationCount)} configurations; runs.csv has all.`,
    data.leftOut,
  ];
}

function showBars(ranking) {
  const { configurations: all, objective } = ranking;
  const leaders = all.filter((each, at) => at < MOST_BARS || each.isBaseline);
  const omitted = () => (leaders.length < all.length ? remark(`${leaders.length} of ${all.length} are shown: the best, and the baseline.`) : null);
  const [highest, score] = [most(leaders.map((each) => each.objective_value)) || 1, scoreFormat(ranking, leaders)];
  const scoreBar = (each) =>
    [flagged(each), striped(bar(each.objective_value / highest, each.rank === null ? USE_COLOURS.imbalance : SERIES[0]), !each.isDone), score(each)];
  const hasScores = objective.column !== "makespan_s" && leaders.some((each) => each.objective_value !== all[0].objective_value);
  show("scores", hasScores ? [heading(`${objective.label} by ${ranking.choices}`), bars(leaders.map(scoreBar)), omitted()] : null);

  const [longest, makespan] = [most(leaders.map((each) => each.makespan_s)) || 1, makespanFormat(leaders)];
  const makespanBar = (each) => [flagged(each), striped(stack(sharesOf(each), each.makespan_s / longest), each.cut_short), makespan(each)];
  show("makespans", all.length > 1
    ? [heading("Makespan, divided by what the cores were doing"), usesLegend(leaders.map(sharesOf)), bars(leaders.map(makespanBar)), omitted()] : null);
}

function verdict(ranking) {
  const { configurations: all, objective } = ranking;
  const [best] = all;
  const score = scoreFormat(ranking, [best])(best);
  const bound = objective.column === "makespan_s" ? `, against a lower bound of ${duration(best.lower_bound_s)}` : "";
  const [jobs, completed] = [best.objective_jobs ?? best.jobs, best.objective_completed ?? best.completed];
  const result = objective.isHigherBetter ? `${score} of ${count(jobs, "job")}.`
    : best.isDone ? `${score} for ${count(jobs, "job")}${bound}.` : `${score}, with ${number(completed)} of ${count(jobs, "job")} completed.`;
  const cut = best.cut_short ? cutShort(best) : null;
  if (all.length === 1) return [cut, cut ? " " : null, `${objective.label}, under ${best.label}: ${result}`];
  if (best.rejected === best.jobs) return "None wins, because no job can run.";
  const ties = all.slice(1).filter((each) => each.rank === 1).length;
  const lead = best.isDone || objective.isHigherBetter ? `By ${objective.label.replace(/^./, (first) => first.toLowerCase())}, the best` : "None is done by the deadline. The best";
  return [`${lead} is ${best.label}: ${result}${ties ? ` It ties with ${ties} more.` : ""} ${gain(ranking, best)} `, cut];
}

function cutShort({ makespan_s: deadline, unfinished, jobs, lateClasses: [names, more] }) {
  const late = inWords([...names, ...(more ? [`${more} more`] : [])]);
  const classes = late && ` ${names.length + more > 1 ? "Classes" : "Class"} ${late} missed it.`;
  return html("strong", { class: "flag" },
    `Cut short by the deadline at ${duration(deadline)}, with ${number(unfinished)} of ${count(jobs, "job")} unfinished.${classes}`);
}

// To two digits, as the model of costs supports no more.
function gain(ranking, best) {
  const [baseline, { objective }] = [baselineOf(ranking), ranking];
  const isFlat = baseline.levels === 1 && ranking.configurations.some((each) => each.levels > 1);
  if (baseline === best) return isFlat ? "No tree beats flat." : "";
  const name = isFlat ? "flat" : `the sweep's first configuration, ${baseline.label}`;
  if (baseline.rank === null) return `There is no gain to state over ${name}, which ${baseline.unranked_for}.`;
  if (baseline.tiesWithBest) return `That is ${best.objective_ci95 === null ? "no better than" : "within noise of"} ${name}.`;
  if (objective.isHigherBetter && best.objective_value === baseline.objective_value) {
    const makespan = (each) => duration(each.objective_makespan_s ?? each.makespan_s);
    return `It ends after ${makespan(best)}, and ${name} completes as many in ${makespan(baseline)}.`;
  }
  // The scores are of unlike work if either was cut short, or if the one that ranks lower scores better.
  if (!objective.isHigherBetter && !(best.isDone && baseline.isDone)) {
    return `${capitalised(name)}${isFlat ? "" : ","} completes ${number(baseline.objective_completed ?? baseline.completed)} by the deadline.`;
  }
  const isBetter = objective.isHigherBetter === best.objective_value > baseline.objective_value;
  if (!isBetter) return `There is no gain to state over ${name}, which loses more jobs.`;
  const [low, high] = [best.objective_value, baseline.objective_value].sort((a, b) => a - b);
  const way = objective.isHigherBetter ? "more" : "less";
  const amount = low > 0 && high >= 2 * low ? `${number(rounded(high / low, 2))} times as good as`
    : baseline.objective_value > 0 ? `${number(rounded((100 * (high - low)) / baseline.objective_value, 2))}% ${way} than` : `${way} than`;
  return `That is ${amount} ${name} (${scoreFormat(ranking, [baseline])(baseline)}).`;
}

function showBreadth(ranking) {
  const { configurations: all, objective: { label, axisLabel, isTime } } = ranking;
  if (all.every((each) => each.leaves === all[0].leaves && each.levels === all[0].levels)) return show("breadth");
  const depths = [...new Set(all.map((each) => each.levels - 1))].sort((a, b) => a - b);
  const colour = (depth) => SERIES[depth % SERIES.length];
  const [score, isHollow] = [scoreFormat(ranking, all), (each) => each.rank === null || !each.isDone];
  const dot = (x, y, each) => svg("circle", {
    class: "choice", cx: x(each.leaves), cy: y(each.objective_value), r: 4 + (depths.length - depths.indexOf(each.levels - 1)),
    stroke: colour(each.levels - 1), fill: isHollow(each) ? "white" : colour(each.levels - 1), "fill-opacity": 0.8,
    onclick: () => chooseConfiguration(each),
  }, svg("title", {}, `${flagged(each)}: ${score(each)}`));
  const leaves = logarithmicAxis("Leaves", all.map((each) => each.leaves));
  const scores = suitingAxis(axisLabel, all.map((each) => each.objective_value), isTime);
  const deepestLast = [...all].sort((a, b) => a.levels - b.levels);
  show("breadth", heading(`${label} by leaves and depth`),
    legend(depths.map((depth) => [depth ? `depth ${depth}` : "flat", colour(depth)])),
    plot(leaves, scores, (x, y) => deepestLast.map((each) => dot(x, y, each))),
    all.some(isHollow) ? remark("A hollow dot was cut short, or cannot win.") : null);
}
