// The header, and which ranking, entrant and instance are shown.

const MOST_NOTES_OPEN = 8;
const cases = selector("Case", data.rankings.map(({ problem }) => problem),
  () => choose({ case: cases.selectedIndex, run: null, versus: null, instance: null }));

function showHeader() {
  const title = data.title ?? "hiersim report";
  document.title = title;
  const setting = ([key, values]) =>
    `${key.replaceAll("_", " ")} ${values.slice(0, data.mostValues).join(", ")}${values.length > data.mostValues ? ", …" : ""}`;
  const shard = data.shard ? ` of shard ${data.shard}` : "";
  const notes = data.notes.map((note) => html("p", { class: "flag warning" }, prose(note)));
  const folded = notes.slice(MOST_NOTES_OPEN);
  show("header", html("h1", {}, title), data.note ? html("p", {}, data.note) : null,
    html("p", { class: "faint" }, `${count(data.runs, "run")}${shard}, simulated by hiersim ${data.version}: ${data.settings.map(setting).join(" · ")}`),
    data.focus ? remark(`Jobs were recorded with \`${data.focus}\`.`) : null,
    notes.slice(0, MOST_NOTES_OPEN),
    folded.length ? html("details", {}, html("summary", { class: "flag" }, count(folded.length, "more warning")), ...folded) : null);
  show("problems", data.rankings.length > 1 ? html("label", {}, "Case: ", cases) : null);
}

// A part is drawn again only if its subject has changed, so that a table keeps its order.
let shown = {};
function showChosen() {
  const { case: place, run, versus, instance } = chosen();
  const ranking = data.rankings.find((_, at) => String(at) === place) ?? data.rankings[0];
  const entrant = ranking.entrants.find((each) => String(each.run) === run) ?? ranking.entrants[0];
  const list = ranking === shown.ranking ? shown.list : showRanking(ranking);
  cases.selectedIndex = data.rankings.indexOf(ranking);
  list.mark(entrant);
  const [isNew, diagnosis] = [entrant !== shown.entrant, data.diagnoses[entrant.run]];
  if (isNew) showEntrant(entrant);
  if (diagnosis && (isNew || versus !== shown.versus)) showCourses(ranking, entrant, versus);
  if (diagnosis && (isNew || instance !== shown.instance)) showInstance(diagnosis, instance, entrant.isElastic);
  shown = { ranking, list, entrant, versus, instance };
}

showHeader();
showChosen();
addEventListener("hashchange", showChosen);
addEventListener("pageshow", showChosen);
