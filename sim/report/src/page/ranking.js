// One ranking: its table, its verdict and its charts, all by its objective.

const MOST_BARS = 12;
const accountOf = (entrant) => data.uses.map(([use]) => entrant.core_seconds[use]);
const scoreText = ({ objective }, score) => (objective.isTime ? duration(score) : number(score && rounded(score, objective.isHigherBetter ? 9 : 3)));
const chooseEntrant = (entrant) => choose({ run: entrant.run, instance: null });
const flagged = (entrant) => (entrant.unranked_for ? `${entrant.label} (${entrant.unranked_for})` : entrant.label);
const baselineOf = (ranking) => ranking.entrants.find((entrant) => entrant.isBaseline);

// Returns the table.
function showRanking(ranking) {
  const { entrants, objective } = ranking;
  const any = (test) => entrants.some(test);
  const place = (entrant) => (entrant.rank === null ? html("span", { class: "flag" }, entrant.unranked_for) : `${entrant.rank}${entrant.tied ? "=" : ""}`);
  const column = (name, key, format = number) => key !== objective.column && { name, value: (entrant) => entrant[key], cell: (entrant) => format(entrant[key]) };
  const ifAny = (name, key, format) => any((entrant) => entrant[key] > 0) && column(name, key, format);
  const columns = [
    { name: "Rank", isText: true, value: (entrant) => entrant.rank ?? entrants.length + 1, cell: place },
    { name: capitalised(ranking.choices), value: (entrant) => entrant.label, cell: (entrant) => html("button", {}, entrant.label) },
    column(objective.label, "objective_value", (score) => scoreText(ranking, score)),
    ifAny("± 95%", "objective_ci95", (margin) => scoreText(ranking, margin)),
    any((entrant) => entrant.leaves > 1) && column("Leaves", "leaves"),
    column("Makespan", "makespan_s", duration),
    column("Jobs/s", "throughput_jobs_per_s"),
    column("Utilisation", "utilization", percent),
    ifAny("GPUs", "gpu_utilization", percent),
    ifAny("Memory", "memory_utilization", percent),
    column("Mean wait", "mean_wait_s", duration),
    ifAny("95% wait", "p95_wait_s", duration),
    column("Completed", "completed"),
    ifAny("Killed", "killed"),
    ifAny("Rejected", "rejected"),
    ifAny("Unfinished", "unfinished"),
    ifAny("Peak pool load", "peak_pool_load", percent),
  ];
  const list = table(columns.filter(Boolean), entrants, { onChoose: chooseEntrant });
  const shown = sum(data.rankings.map((each) => each.entrants.length));
  show("ranking", list);
  show("ranking-note", "Click a heading to sort, and a row for its diagnosis below.",
    any((entrant) => entrant.tied) ? " = marks a tie: they are within noise of each other." : "",
    shown < data.entrantCount ? ` The page has ${shown} of ${number(data.entrantCount)} configurations; runs.csv has all.` : "");
  show("verdict", verdict(ranking));

  const leaders = entrants.filter((entrant, at) => at < MOST_BARS || entrant.isBaseline);
  const highest = Math.max(...leaders.map((entrant) => entrant.objective_value)) || 1;
  const scoreBar = (entrant) => [flagged(entrant), bar(entrant.objective_value / highest, entrant.rank === null ? USE_COLOURS.imbalance : SERIES[0]), scoreText(ranking, entrant.objective_value)];
  const hasScores = objective.column !== "makespan_s" && entrants.length > 1;
  show("scores", hasScores ? [heading(`${objective.label} by ${ranking.choices}`), bars(leaders.map(scoreBar))] : null);
  showBreadth(ranking);
  const longest = Math.max(...leaders.map((entrant) => sum(accountOf(entrant))));
  show("accounts", heading("Makespan, divided by what the cores were doing"), usesLegend(leaders.map(accountOf)),
    bars(leaders.map((entrant) => [flagged(entrant), stack(accountOf(entrant), longest), duration(entrant.makespan_s)])));
  return list;
}

function verdict(ranking) {
  const { entrants, objective } = ranking;
  const [best] = entrants;
  const bound = objective.column === "makespan_s" ? `, against a lower bound of ${duration(best.lower_bound_s)}` : "";
  const result = `${scoreText(ranking, best.objective_value)} for ${count(best.objective_jobs ?? best.jobs, "job")}${bound}.`;
  if (entrants.length === 1) return `${objective.label} of shape ${best.label}: ${result}`;
  const ties = entrants.filter((entrant) => entrant.rank === 1).length - 1;
  return `By ${objective.label.toLowerCase()}, the best is ${best.label}: ${result}${ties ? ` It ties with ${ties} more.` : ""} ${gain(ranking, best)}`;
}

// To two digits, as the model of costs supports no more.
function gain(ranking, best) {
  const [baseline, { objective }] = [baselineOf(ranking), ranking];
  const isFlat = baseline.levels === 1 && ranking.entrants.some((entrant) => entrant.levels > 1);
  if (baseline === best) return isFlat ? "No tree beats flat." : "";
  const name = isFlat ? "flat" : `the sweep's first configuration, ${baseline.label}`;
  if (baseline.rank === null) return `There is no gain to state over ${name}, which ${baseline.unranked_for}.`;
  if (baseline.rank === best.rank) return `That is within noise of ${name}.`;
  if (objective.isHigherBetter && best.objective_value === baseline.objective_value) {
    const makespan = (entrant) => duration(entrant.objective_makespan_s ?? entrant.makespan_s);
    return `It ends after ${makespan(best)}, and ${name} completes as many in ${makespan(baseline)}.`;
  }
  // An entrant that loses jobs ranks lower whatever its score, and the scores are then of unlike work.
  const isBetter = objective.isHigherBetter === best.objective_value > baseline.objective_value;
  if (!isBetter) return `There is no gain to state over ${name}, which loses more jobs.`;
  const [low, high] = [best.objective_value, baseline.objective_value].sort((a, b) => a - b);
  const way = objective.isHigherBetter ? "more" : "less";
  const amount = low > 0 && high >= 2 * low ? `${number(rounded(high / low, 2))} times as good as`
    : baseline.objective_value > 0 ? `${rounded((100 * (high - low)) / baseline.objective_value, 2)}% ${way} than` : `${way} than`;
  return `That is ${amount} ${name} (${scoreText(ranking, baseline.objective_value)}).`;
}

function showBreadth(ranking) {
  const { label, axisLabel, isTime } = ranking.objective;
  const shown = ranking.entrants;
  if (shown.every((entrant) => entrant.leaves === shown[0].leaves && entrant.levels === shown[0].levels)) return show("breadth");
  const depths = [...new Set(shown.map((entrant) => entrant.levels))].sort((a, b) => a - b);
  const colour = (levels) => SERIES[depths.indexOf(levels) % SERIES.length];
  const dot = (x, y, entrant) => svg("circle", {
    class: "choice", cx: x(entrant.leaves), cy: y(entrant.objective_value), r: 4 + (depths.length - depths.indexOf(entrant.levels)),
    stroke: colour(entrant.levels), fill: entrant.rank === null ? "white" : colour(entrant.levels), "fill-opacity": 0.8,
    onclick: () => chooseEntrant(entrant),
  }, svg("title", {}, `${flagged(entrant)}: ${scoreText(ranking, entrant.objective_value)}`));
  const breadth = logarithmicAxis("Leaves", shown.map((entrant) => entrant.leaves));
  const scores = shown.map((entrant) => entrant.objective_value);
  const [least, most] = [Math.min(...scores), Math.max(...scores)];
  const inUnits = isTime ? [duration, (time) => unitOf(time)[0]] : [];
  const axis = least > 0 && most > 10 * least ? logarithmicAxis(axisLabel, scores, ...inUnits)
    : isTime ? timeAxis(axisLabel, 0, 1.1 * most) : linearAxis(axisLabel, 1.1 * most);
  const deepestLast = [...shown].sort((a, b) => a.levels - b.levels);
  show("breadth", heading(`${label} over breadth and depth`),
    legend(depths.map((levels) => [levels === 1 ? "flat" : `${levels} levels`, colour(levels)])),
    plot(breadth, axis, (x, y) => deepestLast.map((entrant) => dot(x, y, entrant))));
}
