// The header, and which case, configuration and instance are shown.

const MOST_NOTES_OPEN = 8;
const cases = selector("Case", data.rankings.map(({ name }) => name),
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
  show("cases", data.rankings.length > 1 ? html("label", {}, "Case: ", cases) : null);
}

// Those that belong to one case are shown only with it.
function showFigures(place) {
  const own = document.querySelector(`template[data-case="${place}"]`);
  const { name } = data.rankings[place];
  const title = data.rankings.length > 1 ? heading(capitalised(name)) : null;
  const hasOverview = document.getElementById("overview").childElementCount > 0;
  document.getElementById("overview-title").hidden = !(hasOverview && title);
  document.getElementById("charts").hidden = !hasOverview && own?.content.childElementCount === 0;
  if (!own) return show("case-figures", title, remark("The page has no room for the charts of this case. A sweep of it alone draws them."));
  show("case-figures", own.content.childElementCount ? [title, html("div", { class: "figures" }, own.content.cloneNode(true))] : null);
}

// A part is drawn again only if its subject has changed, so that a table keeps its order and a list the focus.
let shown = {};
function showChosen() {
  const { case: place, run, versus, instance } = chosen();
  const ranking = data.rankings.find((_, at) => String(at) === place) ?? data.rankings[0];
  const configuration = ranking.configurations.find((each) => String(each.run) === run) ?? ranking.configurations[0];
  const isNewCase = ranking !== shown.ranking;
  const list = isNewCase ? showRanking(ranking) : shown.list;
  cases.selectedIndex = data.rankings.indexOf(ranking);
  if (isNewCase) showFigures(cases.selectedIndex);
  list.mark(configuration);
  const [isNew, diagnosis] = [configuration !== shown.configuration, data.diagnoses[configuration.run]];
  if (isNew) showConfiguration(configuration);
  const rivals = diagnosis && isNew ? showRivals(ranking, configuration) : shown.rivals;
  if (diagnosis && (isNew || versus !== shown.versus)) showCourses(configuration, rivals, versus);
  if (diagnosis && (isNew || instance !== shown.instance)) showInstance(diagnosis, instance, configuration.isElastic);
  shown = { ranking, list, configuration, rivals, versus, instance };
}

showHeader();
showChosen();
// A link to an instance is to a part that lies far down the page.
if (chosen().instance) document.getElementById("path")?.focus();
addEventListener("hashchange", showChosen);
addEventListener("pageshow", showChosen);
