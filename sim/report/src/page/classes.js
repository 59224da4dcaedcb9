// What became of the jobs of each class.

const OUTCOMES = [
  ["completed", USE_COLOURS.useful], ["killed", USE_COLOURS.lost], ["rejected", USE_COLOURS.reserved],
  ["cancelled", USE_COLOURS.imbalance], ["unfinished", SERIES[1]],
];
const ALWAYS_COUNTED = ["completed", "unfinished"];

function showClasses(configuration, diagnosis) {
  const classes = data.classes[configuration.run];
  if (!classes) return show("classes");
  const { rows } = classes;
  const outcomes = OUTCOMES.filter(([key]) => rows.some((row) => row[key] > 0));
  const countColumn = (key) =>
    ({ name: capitalised(key), value: (row) => row[key], cell: (row) => (key === "unfinished" && row[key] ? flag(number(row[key])) : number(row[key])) });
  const shares = (row) => html("div", { class: "stack" },
    outcomes.map(([key, colour]) => (row[key] ? striped(segment(row[key] / row.jobs, colour, `${key}: ${number(row[key])}`), key === "unfinished") : null)));

  // A class that has unfinished jobs has no last finish, and is later than any that has.
  const finish = (row) => (row.unfinished || row.last_finish_s === null ? null : row.last_finish_s - (diagnosis?.origin_s ?? 0));
  const [finishes, waits] = [timeColumn("Last finish", rows, finish), timeColumn("Mean wait", rows, (row) => row.mean_wait_s)];
  const lastFinish = (row) => (row.unfinished ? flag("missed the deadline") : finish(row) === null ? "none started" : finishes.format(finish(row)));
  const columns = [
    { name: "Class", isName: true, value: (row) => row.name || "(none)", cell: (row) => html("div", {}, row.name || "(none)") },
    ...ALWAYS_COUNTED.map(countColumn),
    { ...finishes, value: (row) => (row.unfinished ? Number.MAX_VALUE : finish(row)), cell: lastFinish },
    ...outcomes.filter(([key]) => !ALWAYS_COUNTED.includes(key)).map(([key]) => countColumn(key)),
    { name: "Jobs", value: (row) => row.jobs },
    { ...waits, cell: (row) => (row.mean_wait_s === null ? "none started" : waits.format(row.mean_wait_s)) },
    { name: "Share of its jobs", isText: true, value: (row) => row.completed / row.jobs, cell: shares },
  ];
  show("classes", heading("Jobs by class"), table(columns, rows),
    legend(outcomes.map(([key, colour]) => [key, colour, key === "unfinished" ? "striped" : ""])),
    remark([
      `A finish is ${diagnosis ? "the time since the first submission" : "on the simulated clock"}. A mean wait is of the jobs that started.`,
      configuration.cut_short ? "Jobs that were due after the deadline are not counted." : "",
      classes.count > rows.length ? `These are ${rows.length} of ${number(classes.count)} classes: the late ones, and those with most jobs. \`--group-by class\` writes all to groups.csv.` : "",
    ].join(" ")));
}
