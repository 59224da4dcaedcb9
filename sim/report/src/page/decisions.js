// What the schedulers of an instance, and of those beneath it, were charged for their decisions.

// Where a level of the subtree has no record of its own, all instances of that level stand in for it.
function chargeCurves(diagnosis, instance) {
  const [whole, top] = [diagnosis.instances[0].charges, levelOf(instance.name)];
  const missing = instance.charges ? instance.charges.missing_from ?? Infinity : top;
  const curvesOf = (charges, isStandIn) => (charges?.curves ?? []).map(([level, failed, steps]) => {
    const who = isStandIn ? `all of level ${level}` : level === top ? `${instance.name} itself` : `level ${level}`;
    const [decisions, total] = [sum(steps.map(([, made]) => made)), sum(steps.map(([, made, mean]) => made * mean))];
    return { level, failed, steps, decisions, total, who, isStandIn, step: charges.step_s, colour: SERIES[level % SERIES.length] };
  });
  const isStandIn = ({ level }) => level >= missing && (level === top || instance.children !== 0);
  return [...curvesOf(instance.charges, false), ...curvesOf(whole, true).filter(isStandIn)];
}

function decisionsChart(diagnosis, instance) {
  if (!diagnosis.instances[0].charges || !diagnosis.makespan_s) return null;
  const curves = chargeCurves(diagnosis, instance);
  const title = heading(`Simulated time of each decision in ${instance.name}`);
  if (!curves.length) return html("div", { id: "decisions" }, title, remark("Its scheduler made no decision."));
  const outcome = ({ failed }) => (failed ? "failed" : "succeeded");
  const columns = [
    { name: "Scheduler", isName: true, value: (curve) => curve.who },
    { name: "Match", value: outcome },
    { name: "Decisions", value: (curve) => curve.decisions },
    timeColumn("Mean", curves, (curve) => curve.total / curve.decisions),
    timeColumn("In all", curves, (curve) => curve.total),
  ];
  const means = curves.flatMap(({ steps }) => steps.map(([, , mean]) => mean));
  const marks = (x, y, box) => [curves.map((curve) => curve.steps.map(([index, made, mean]) => {
    const [from, to] = [index, index + 1].map((edge) => Math.min(diagnosis.makespan_s, edge * curve.step));
    const [cx, cy] = [x((from + to) / 2), y(mean)];
    return svg("g", { class: "step", stroke: curve.colour, fill: curve.failed ? "white" : curve.colour },
      svg("title", {}, `${curve.who}: ${count(made, "match", "matches")} ${outcome(curve)}, at ${duration(mean)} each`),
      svg("path", { d: `M${x(from)} ${cy}H${x(to)}` }), svg("circle", { cx, cy, r: 3 }));
  })), deadlineMark(diagnosis, x, box)];
  const key = (curve) => [`${curve.who}, ${outcome(curve)}`, curve.colour, curve.failed ? "dot hollow" : "dot"];
  const chart = most(means) > 0
    ? [legend(curves.map(key)), plot(timeAxis(SINCE_START, 0, diagnosis.makespan_s), suitingAxis("Mean time", means, true), marks),
      remark("A dot is the mean of the decisions in the span of its line.")]
    : remark("Decisions are free under these costs.");
  return html("div", { id: "decisions" }, title, html("div", { class: "pair" }, html("div", {}, chart),
    html("div", {}, table(columns, curves),
      remark("This is simulated time, by the cost profile. A match fails if the job cannot start at once, and is left waiting or reserved."),
      curves.some((curve) => curve.isStandIn) ? remark("In a tree this large, not every instance has a record of its own. Where one lacks it, its whole level stands in.") : null)));
}
