// The Gantt views of an instance: the lives of its children, and its jobs on its cores.

function livesChart(diagnosis, instances) {
  const end = endOf(diagnosis);
  const phases = [["starting", USE_COLOURS.startup], ["until its last job", SERIES[0]], ["after its last job", USE_COLOURS.idle]];
  const rowHeight = Math.max(8, Math.min(20, 480 / instances.length));
  const rows = {
    label: "",
    ticks: () => instances.map(({ name }, row) => [row, name]).filter(([row]) => row % Math.ceil(16 / rowHeight) === 0),
    part: (row) => 1 - (row + 0.5) / instances.length,
  };
  const life = (x, y) => ({ name, up_s: up, last_release_s: last }, row) => {
    const times = [0, up, Math.max(up, last), end].map((time) => Math.min(time, end));
    return phases.map(([phase, fill], at) => {
      const [from, to] = [times[at], times[at + 1]];
      const box = { x: x(from), y: y(row) - 0.42 * rowHeight, width: Math.max(0.6, x(to) - x(from)), height: 0.84 * rowHeight };
      return to > from ? svg("rect", { ...box, fill }, svg("title", {}, `${name}: ${phase}, ${duration(to - from)}`)) : null;
    });
  };
  const chart = plot(timeAxis(SINCE_START, 0, end), rows, (x, y) => instances.map(life(x, y)), 54 + rowHeight * instances.length);
  return [heading("Gantt view of instances"), legend(phases), chart];
}

// Neighbours in the list are far apart in hue, and all are pale enough to be written on.
const jobColour = (index) => `hsl(${((index * 137.508) % 360).toFixed(0)} 65% ${66 + 6 * (index % 3)}%)`;

// Why some of an instance's jobs are not drawn, and how to see them.
function omissions(gantt, instance, shown, origin) {
  const limits = [
    gantt.core_step > 1 && `hold a core whose number is a multiple of ${number(gantt.core_step)}`,
    gantt.starts_until_s !== null && `start in the first ${duration(gantt.starts_until_s - origin)}`,
    data.focus && `were recorded with \`${data.focus}\``,
  ].filter(Boolean);
  const others = instance.name === "root" ? "" : " Jobs that an instance above it ran on these cores are left out.";
  if (!limits.length) return `All ${count(shown, "job")} that it and the instances beneath it started.${others}`;
  const remedy = instance.name === "root" ? "`--window`, or `--watch` and an instance" : `\`--watch ${instance.name}\` or \`--window\``;
  const rows = gantt.core_step > 1 ? " The cores between those are not drawn." : "";
  return `${count(shown, "job")} of its ${number(instance.jobs)}: only those that ${limits.join(" and ")}.${rows} To see others, run with ${remedy}.${others}`;
}

function jobsChart(diagnosis, instance) {
  const title = heading("Gantt view of jobs");
  if (!diagnosis.jobs) return [title, remark("The page has no room for this run's jobs. `hiersim run` with the same settings draws them.")];
  const { gantt } = diagnosis.jobs;
  if (!gantt) return [title, remark("No job was recorded. To draw them, run with `--record jobs`.")];
  const step = gantt.core_step;
  const jobs = gantt.jobs
    .map(([name, owner, start, end, cores], index) =>
      ({ name, owner, start: start - diagnosis.origin_s, end: end - diagnosis.origin_s, cores, colour: jobColour(index) }))
    .filter((job) => isWithin(job.owner, instance.name));
  const explanation = remark(omissions(gantt, instance, jobs.length, diagnosis.origin_s));
  if (!jobs.length) return [title, explanation];

  const ranges = jobs.flatMap((job) => job.cores);
  const lastEnd = Math.max(...jobs.map((job) => job.end));
  const whole = {
    from: 0,
    to: (gantt.starts_until_s ? gantt.starts_until_s - diagnosis.origin_s : endOf(diagnosis)) || lastEnd || 1,
    top: Math.min(...ranges.map(([first]) => first)),
    bottom: Math.max(...ranges.map(([, last]) => last)) + step,
  };
  const height = 54 + Math.min(480, (22 * (whole.bottom - whole.top)) / step);
  const chart = html("div", { id: "jobs" });
  let view = whole;
  const look = (change) => {
    view = { ...view, ...change };
    const cores = {
      label: "Core",
      ticks: (length) => roundNumbers(view.top / step, view.bottom / step - 1, length / 45, 1).map((row) => [(row + 0.5) * step, short(row * step, 6)]),
      part: (core) => (view.bottom - core) / (view.bottom - view.top),
    };
    chart.replaceChildren(plot(timeAxis(SINCE_START, view.from, view.to), cores,
      (x, y) => [jobBars(jobs, view, step, x, y), dragArea(view, step, x, y, look)], height));
  };
  const span = (scale, shift) => () => {
    const length = Math.min(whole.to, Math.max(1e-6, scale * (view.to - view.from)));
    const from = Math.max(0, Math.min(whole.to - length, (view.from + view.to - length) / 2 + shift * length));
    look({ from, to: from + length });
  };
  const controls = [["Zoom in", span(0.5, 0)], ["Zoom out", span(2, 0)], ["Earlier", span(1, -0.5)], ["Later", span(1, 0.5)], ["Show all", () => look(whole)]];
  look(whole);
  return [title, explanation,
    html("p", { class: "controls" }, controls.map(([label, onclick]) => html("button", { onclick }, label)),
      html("span", { class: "faint" }, "Or drag a box. Point at a job for its times.")), chart];
}

// A job has one bar for each range of its cores, and its name on those that have room.
function jobBars(jobs, view, step, x, y) {
  const bars = (job) => {
    const [left, right] = [x(Math.max(job.start, view.from)), x(Math.min(job.end, view.to))];
    const about = `job ${job.name} in instance ${job.owner}: starts at ${duration(job.start)}, runs for ${duration(job.end - job.start)}`;
    return job.cores.filter(([first, last]) => first < view.bottom && last >= view.top).flatMap(([first, last]) => {
      const [top, bottom] = [y(Math.max(first, view.top)), y(Math.min(last + step, view.bottom))];
      const box = { x: left, y: top, width: Math.max(0.6, right - left), height: Math.max(0.6, bottom - top) };
      const isLarge = box.width > 5 && box.height > 5;
      const hasRoom = box.height >= 13 && box.width >= 7.5 * job.name.length + 4;
      return [
        svg("rect", { ...box, fill: job.colour, class: isLarge ? "outlined" : "" }, svg("title", {}, about)),
        hasRoom ? svg("text", { class: "name", x: (left + right) / 2, y: (top + bottom) / 2 + 4 }, job.name) : null,
      ];
    });
  };
  return jobs.filter((job) => job.end >= view.from && job.start <= view.to).flatMap(bars);
}

// The box that a drag with the mouse draws, and which becomes the view.
function dragArea(view, step, x, y, look) {
  const outline = svg("path", { class: "drag" });
  const [left, right, top, bottom] = [x(view.from), x(view.to), y(view.top), y(view.bottom)];
  const within = (value, low, high) => Math.max(low, Math.min(high, value));
  // It is in its plot once the plot is drawn.
  queueMicrotask(() => {
    const picture = outline.ownerSVGElement;
    const place = (event) => {
      const corner = picture.getBoundingClientRect();
      return [within(event.clientX - corner.left, left, right), within(event.clientY - corner.top, top, bottom)];
    };
    picture.onpointerdown = (down) => {
      if (down.pointerType === "touch" || down.button !== 0) return;
      const [x1, y1] = place(down);
      picture.setPointerCapture(down.pointerId);
      picture.onpointermove = (event) => {
        const [x2, y2] = place(event);
        outline.setAttribute("d", `M${x1} ${y1}H${x2}V${y2}H${x1}Z`);
      };
      picture.onpointerup = (event) => {
        picture.onpointermove = picture.onpointerup = null;
        outline.removeAttribute("d");
        const [x2, y2] = place(event);
        const time = (at) => view.from + ((at - left) / (right - left)) * (view.to - view.from);
        const row = (at) => (view.top + ((at - top) / (bottom - top)) * (view.bottom - view.top)) / step;
        const times = { from: time(Math.min(x1, x2)), to: time(Math.max(x1, x2)) };
        const cores = { top: step * Math.floor(row(Math.min(y1, y2))), bottom: step * Math.ceil(row(Math.max(y1, y2))) };
        look({ ...(Math.abs(x2 - x1) > 5 && times.to - times.from > 1e-6 && times), ...(Math.abs(y2 - y1) > 12 && cores) });
      };
    };
  });
  return outline;
}
