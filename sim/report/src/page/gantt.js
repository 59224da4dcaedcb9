// The Gantt view of an instance's jobs on its cores, to zoom in and to step through.

const prepared = new Map();
const boxPath = ({ x, y, width, height }) => `M${x} ${y}h${width}v${height}h${-width}Z`;

function jobsChart(diagnosis, instance) {
  if (!diagnosis.makespan_s) return null;
  const title = heading("Gantt view of jobs");
  if (!diagnosis.jobs) return [title, remark("The page has no room for this run's jobs. `hiersim run` with the same settings draws them.")];
  if (!diagnosis.jobs.gantt) return [title, remark("There is no record of a job that started. To keep one, run with `--record jobs`.")];
  const { runs: all, classes } = prepared.get(diagnosis) ?? prepared.set(diagnosis, runsOf(diagnosis)).get(diagnosis);
  const runs = all.filter((run) => isWithin(run.owner, instance.name));
  const explanation = remark(omissions(diagnosis, instance, runs));
  if (!runs.length) return [title, explanation];

  const describe = describer(all, diagnosis.jobs.gantt.core_step);
  const reading = html("p", { id: "job", role: "status" }, html("span", { class: "faint" }, "Click a bar, or use the arrow keys in the chart, to read a job. Drag a box to zoom."));
  let current = null;
  function read(run, place = "") {
    current = run;
    chart.highlight(run);
    reading.replaceChildren(`${capitalised(describe(run))}${place}`);
  }
  const chart = zoomable(diagnosis, runs, describe, read);
  const step = (by) => read(runs.at(current ? (runs.indexOf(current) + by) % runs.length : Math.min(0, by)));
  // Asking again goes on to the next match.
  function find(text) {
    const [own, [elsewhere]] = [matching(runs, text), matching(all, text)];
    if (elsewhere?.name === text ? own[0]?.name === text : own.length) {
      const at = (own.indexOf(current) + 1) % own.length;
      return read(own[at], own.length > 1 ? ` Match ${number(at + 1)} of ${number(own.length)}.` : "");
    }
    reading.replaceChildren(...(elsewhere ? [`Job ${elsewhere.name} ran in `, instanceButton(elsewhere.owner), "."]
      : [`No job that is drawn matches “${text}”. jobs.csv has all that were recorded, also those that never started.`]));
  }

  const keys = {
    ArrowRight: () => step(1), ArrowLeft: () => step(-1), Home: () => read(runs[0]), End: () => read(runs.at(-1)),
    "+": () => chart.span(0.5, 0), "-": () => chart.span(2, 0), Escape: chart.showAll,
  };
  chart.onkeydown = (event) => {
    if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  const buttons = (actions) => actions.map(([label, onclick]) => html("button", { type: "button", class: "framed", onclick }, label));
  const stripes = Object.entries(STRIPES).filter(([key]) => runs.some((run) => run.stripes === key));
  const key = [
    ...classes.filter(([name]) => runs.some((run) => run.jobClass === name)).map(([name, colour]) => [name || "no class", colour]),
    ...stripes.map(([look, [words]]) => [words, look === "lost" ? LOST_COLOUR : "#bbb", `striped ${look}`]),
  ];
  return [title, explanation,
    searchForm("Find job", "id or class", "Find", find, buttons([["Previous job", keys.ArrowLeft], ["Next job", keys.ArrowRight]])),
    html("p", { class: "controls" }, buttons([
      ["Zoom in", keys["+"]], ["Zoom out", keys["-"]], ["Earlier", () => chart.span(1, -0.5)], ["Later", () => chart.span(1, 0.5)], ["Show all", chart.showAll]])),
    reading, legend(key), chart];
}

// `onPick` is given the run of a bar that is clicked.
function zoomable(diagnosis, runs, describe, onPick) {
  const { core_step: step, starts_until_s: until } = diagnosis.jobs.gantt;
  const ranges = runs.flatMap((run) => run.cores);
  const whole = {
    from: 0,
    to: (until === null ? diagnosis.makespan_s : until - diagnosis.origin_s) || most(runs.map((run) => run.end)) || 1,
    top: least(ranges.map(([first]) => first)),
    bottom: most(ranges.map(([, last]) => last)) + step,
  };
  const height = 54 + Math.min(480, (22 * (whole.bottom - whole.top)) / step);
  const chart = html("div", { id: "jobs", tabindex: 0, role: "application", "aria-label": "Jobs on cores. Left and right read a job, plus and minus zoom, and Escape shows all." });
  const outline = svg("path", { class: "current" });
  let [view, current, boxesOf] = [whole, null, () => []];
  const mark = () => outline.setAttribute("d", (current ? boxesOf(current) : []).map(boxPath).join(""));

  function look(change) {
    view = { ...view, ...change };
    const cores = {
      label: "Core",
      ticks: (length) => roundNumbers(view.top / step, view.bottom / step - 1, length / 45, 1).map((row) => [(row + 0.5) * step, short(row * step, 6)]),
      part: (core) => (view.bottom - core) / (view.bottom - view.top),
    };
    const drawn = view;
    const marks = (x, y, box) => {
      boxesOf = (run) => jobBoxes(run, drawn, step, x, y);
      mark();
      return [stripePatterns(), runs.map((run) => jobBars(run, boxesOf(run), describe)), outline, dragArea(drawn, step, box, look, onPick)];
    };
    chart.replaceChildren(plot(timeAxis(SINCE_START, view.from, view.to), cores, marks, height));
  }
  const around = (middle, wanted, low, high) => {
    const length = Math.min(high - low, wanted);
    const start = Math.max(low, Math.min(high - length, middle - length / 2));
    return [start, start + length];
  };
  chart.showAll = () => look(whole);
  chart.span = (scale, shift) => {
    const length = Math.max(1e-6, scale * (view.to - view.from));
    const middle = scale < 1 && current && boxesOf(current).length ? current.start : (view.from + view.to) / 2 + shift * length;
    const [from, to] = around(middle, length, 0, whole.to);
    look({ from, to });
  };
  // Moves the view only if the run could not be seen in it.
  chart.highlight = (run) => {
    current = run;
    if (boxesOf(run).some((box) => box.width >= 2 && box.height >= 2)) return mark();
    const [length, [first]] = [run.end - run.start, run.cores[0]];
    const [from, to] = around(run.start + length / 2, Math.min(view.to - view.from, Math.max(1e-6, 20 * length)), 0, Math.max(whole.to, run.end));
    const rows = around(first / step, Math.min((view.bottom - view.top) / step, 64), whole.top / step, whole.bottom / step);
    look({ from, to, top: step * Math.floor(rows[0]), bottom: step * Math.ceil(rows[1]) });
  };
  look(whole);
  return chart;
}

// A run has one box for each range of its cores that is in view.
function jobBoxes(run, view, step, x, y) {
  if (run.end < view.from || run.start > view.to) return [];
  const [left, right] = [x(Math.max(run.start, view.from)), x(Math.min(run.end, view.to))];
  return run.cores.filter(([first, last]) => first < view.bottom && last >= view.top).map(([first, last]) => {
    const [top, bottom] = [y(Math.max(first, view.top)), y(Math.min(last + step, view.bottom))];
    return { x: left, y: top, width: Math.max(0.6, right - left), height: Math.max(0.6, bottom - top) };
  });
}

// Each has the run's name, if there is room.
function jobBars(run, boxes, describe) {
  return boxes.map((box) => {
    const isLarge = box.width > 5 && box.height > 5;
    const hasRoom = box.height >= 13 && box.width >= 7.5 * run.name.length + 4;
    const rect = svg("rect", { ...box, fill: run.colour, class: isLarge ? "outlined" : "" }, svg("title", {}, (run.about ??= describe(run))));
    return [
      Object.assign(rect, { run }),
      run.stripes ? svg("path", { class: `stripes ${run.stripes}`, fill: `url(#${run.stripes})`, d: boxPath(box) }) : null,
      hasRoom ? svg("text", { class: "name", x: box.x + box.width / 2, y: box.y + box.height / 2 + 4 }, run.name) : null,
    ];
  });
}

const stripePatterns = () => svg("defs", {}, Object.entries(STRIPES).map(([id, [, stroke]]) =>
  svg("pattern", { id, width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" }, svg("path", { d: "M3 0V6", stroke, "stroke-width": 1.6 }))));

// The box that a drag with the mouse draws, and which becomes the view. A click or a tap picks a run.
function dragArea(view, step, { left, right, top, bottom }, look, onPick) {
  const outline = svg("path", { class: "drag" });
  const within = (value, low, high) => Math.max(low, Math.min(high, value));
  // It is in its plot once the plot is drawn.
  queueMicrotask(() => {
    const picture = outline.ownerSVGElement;
    const place = (event) => {
      const corner = picture.getBoundingClientRect();
      return [within(event.clientX - corner.left, left, right), within(event.clientY - corner.top, top, bottom)];
    };
    picture.onpointerdown = (down) => {
      if (down.button !== 0) return;
      const [[x1, y1], { run }] = [place(down), down.target];
      picture.setPointerCapture(down.pointerId);
      picture.onpointermove = down.pointerType === "touch" ? null : (event) => {
        const [x2, y2] = place(event);
        outline.setAttribute("d", `M${x1} ${y1}H${x2}V${y2}H${x1}Z`);
      };
      picture.onpointerup = (event) => {
        picture.onpointermove = picture.onpointerup = null;
        outline.removeAttribute("d");
        const [x2, y2] = place(event);
        const [isWide, isTall] = [Math.abs(x2 - x1) > 5, Math.abs(y2 - y1) > 12];
        if (!isWide && !isTall) return run && onPick(run);
        const time = (at) => view.from + ((at - left) / (right - left)) * (view.to - view.from);
        const row = (at) => (view.top + ((at - top) / (bottom - top)) * (view.bottom - view.top)) / step;
        const times = { from: time(Math.min(x1, x2)), to: time(Math.max(x1, x2)) };
        const cores = { top: step * Math.floor(row(Math.min(y1, y2))), bottom: step * Math.ceil(row(Math.max(y1, y2))) };
        look({ ...(isWide && times.to - times.from > 1e-6 && times), ...(isTall && cores) });
      };
    };
  });
  return outline;
}
