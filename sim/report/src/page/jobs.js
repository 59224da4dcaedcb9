// The runs of jobs that the page has: their colours, their endings, and each one in words.

// By the name in jobs.csv: the words for it, and the stripes that its bars have.
const ENDINGS = {
  COMPLETED_SUCCESSFULLY: ["completed", null],
  COMPLETED_WALLTIME_REACHED: ["killed at its time limit", "killed"],
  COMPLETED_KILLED: ["killed by a node failure", "killed"],
  COMPLETED_FAILED: ["failed", "killed"],
  CANCELLED: ["cancelled", "killed"],
  UNFINISHED: ["unfinished at the deadline", "unfinished"],
};
const STRIPES = {
  killed: ["killed, failed or cancelled", "#222"],
  lost: ["lost to a failure, and requeued", USE_COLOURS.lost],
  unfinished: ["unfinished at the deadline", "#fff"],
};
const LOST_COLOUR = "#e4e4e4";
const CLASS_HUES = [205, 28, 150, 320, 52, 265, 180, 0];

function endingOf([state, isLost]) {
  const [words, stripes] = ENDINGS[state] ?? [state, null];
  return isLost ? { ending: `${words}, and requeued`, stripes: "lost" } : { ending: state && `${words} (${state})`, stripes };
}

// In the order of their starts, which count from the first submission. `classes` has the colour of each.
function runsOf(diagnosis) {
  const { gantt } = diagnosis.jobs;
  const endings = gantt.endings.map(endingOf);
  const runs = gantt.jobs.map(([name, owner, start, end, cores, jobClass, ending]) =>
    ({ name, owner, start: start - diagnosis.origin_s, end: end - diagnosis.origin_s, cores, jobClass, ...endings[ending] }));
  runs.sort((a, b) => a.start - b.start || a.cores[0][0] - b.cores[0][0]);

  const names = [...new Set(runs.map((run) => run.jobClass))].sort();
  const isByClass = names.length > 1 && names.length <= CLASS_HUES.length;
  // Neighbours differ in shade or in hue, and all are pale enough to be written on.
  const colour = (jobClass, index) => (isByClass
    ? `hsl(${CLASS_HUES[names.indexOf(jobClass)]} 65% ${60 + ((index * 7) % 22)}%)`
    : `hsl(${((index * 137.508) % 360).toFixed(0)} 65% ${66 + 6 * (index % 3)}%)`);
  runs.forEach((run, index) => (run.colour = run.stripes === "lost" ? LOST_COLOUR : colour(run.jobClass, index)));
  return { runs, classes: isByClass ? names.map((name) => [name, colour(name, 1)]) : [] };
}

// Gives a function that puts a run in words. Its times have the decimals that tell all these runs apart.
function describer(runs, coreStep) {
  const gaps = runs.flatMap((run, at) => [run.end - run.start, run.start - (runs[at - 1]?.start ?? 0)]).filter((gap) => gap > 5e-10);
  const decimals = Math.max(3, Math.min(9, Math.ceil(-Math.log10(least([1, ...gaps])))));
  const exact = new Intl.NumberFormat("en", { maximumFractionDigits: decimals });
  const time = (seconds) => `${exact.format(seconds)} s${unitOf(seconds)[0] > 1 ? ` (${duration(seconds)})` : ""}`;
  const range = ([first, last]) => (first === last ? first : `${first}-${last}`);
  return (run) => {
    const cores = run.cores.slice(0, 8).map(range).join(" ") + (run.cores.length > 8 ? " …" : "");
    return `job ${run.name}${run.jobClass && ` of class ${run.jobClass}`} in ${run.owner}${run.ending && `: ${run.ending}`}. `
      + `It starts at ${time(run.start)} and runs for ${time(run.end - run.start)}${coreStep > 1 ? "" : `, on cores ${cores}`}.`;
  };
}

// How many of an instance's jobs are drawn, why the others are not, and how to see them.
function omissions(diagnosis, instance, runs) {
  const { gantt } = diagnosis.jobs;
  const lost = runs.filter((run) => run.stripes === "lost").length;
  const [jobs, again] = [count(runs.length - lost, "job"), lost ? `, and ${count(lost, "earlier run")} lost to failures` : ""];
  const limits = [
    gantt.core_step > 1 && `hold a core whose number is a multiple of ${number(gantt.core_step)}`,
    gantt.starts_until_s !== null && `start in the first ${duration(gantt.starts_until_s - diagnosis.origin_s)}`,
    data.focus && `were recorded with \`${data.focus}\``,
  ].filter(Boolean);
  const isRoot = instance.name === ROOT;
  const others = isRoot ? "" : " Jobs that an instance above it ran on these cores are left out.";
  const idle = instance.jobs - (runs.length - lost);
  if (!limits.length) return `${idle > 0 ? "The" : "All"} ${jobs} that it and the instances beneath it started${again}.${idle > 0 ? ` ${number(idle)} more never started.` : ""}${others}`;
  const remedy = isRoot ? "`--window`, or `--watch` and an instance" : `\`--watch ${instance.name}\` or \`--window\``;
  const rows = gantt.core_step > 1 ? " The cores between those are not drawn." : "";
  return `${jobs}${instance.jobs === undefined ? "" : ` of its ${number(instance.jobs)}`}${again}: only those that ${limits.join(" and ")}.${rows} To see others, run with ${remedy}.${others}`;
}

// The runs of the job with this name, or else those whose name or class has it as a part.
function matching(runs, text) {
  const named = runs.filter((run) => run.name === text);
  const has = (words) => words.toLowerCase().includes(text.toLowerCase());
  return named.length ? named : runs.filter((run) => has(run.name) || has(run.jobClass) || has(run.ending));
}
