//! The heat map of a sweep of `--breadth` and `--depth`.

use std::collections::BTreeSet;

use hiersim_engine::settings::{Key, Objective, Role, Setting};
use hiersim_study::analysis::Configuration;

use super::{
    Charts, Ranking,
    caption::{Drawing, shared},
    having, members,
};
use crate::{
    plot::{Axis, Body, Cell, Figure, HeatMap, Panel, readable_number},
    shortlist::{in_words, label},
};

const MOST_PANELS: usize = 12;
const CUT_SHORT: &str = "†";
const TIED: &str = "=";
const CANNOT_WIN: &str = "‡";

fn whole(configuration: &Configuration, setting: Setting) -> Option<u64> {
    configuration.mean(setting).map(|number| number as u64)
}

/// The values that have a column or a row, in order.
struct Grid {
    breadths: Vec<u64>,
    depths: Vec<u64>,
    /// Whether the cells show makespans, as only those tell apart runs that all meet a deadline.
    is_race: bool,
}

impl Charts<'_> {
    /// A panel for each ranking.
    pub(super) fn breadth_depth(&self) -> Option<Figure> {
        if !self.varies(Setting::Breadth) && !self.varies(Setting::Depth) {
            return None;
        }
        let (mut rankings, objective) = (self.all(), self.rankings[0][0].objective);
        rankings.retain(|ranking| ranking[0].objective == objective);
        rankings.truncate(MOST_PANELS);
        let subjects = members(&rankings);
        let values = |setting| {
            let all = subjects.iter().filter_map(|each| whole(each, setting));
            Vec::from_iter(BTreeSet::from_iter(all))
        };
        let grid = Grid {
            breadths: values(Setting::Breadth),
            depths: values(Setting::Depth),
            is_race: rankings.iter().all(|ranking| {
                let best = ranking[0].standing();
                (ranking.iter()).all(|each| each.standing().is_decided_by_time(best))
            }),
        };
        if grid.breadths.len() * grid.depths.len() < 2 {
            return None;
        }
        let mut scenario = having(Role::Scenario, &self.keys_across(&[]));
        scenario.retain(|key| shared(&subjects, |each| each.value(key).to_owned()).is_none());
        let panel = |ranking: &Ranking| grid.panel(ranking, &scenario);
        let panels = Vec::from_iter(rankings.iter().map(panel));
        let remarks = self.heat_map_remarks(&grid, &panels);
        let names = |values: &[u64]| values.iter().map(u64::to_string).collect();
        let shown = if grid.is_race {
            Objective::Makespan
        } else {
            objective
        };
        let quantity = shown.label();
        let map = HeatMap {
            quantity: Axis::logarithmic(&quantity),
            columns: ("Breadth".to_owned(), names(&grid.breadths)),
            rows: ("Depth".to_owned(), names(&grid.depths)),
            key_label: "how many times worse than the best of the panel".to_owned(),
            panels,
        };
        let (quantity, scope) = (quantity.trim_end_matches(" (s)"), subjects[0].scope());
        let drawing = Drawing {
            body: Body::HeatMap(map),
            subjects,
            remarks,
        };
        let title = format!("{quantity}{scope} by breadth and depth");
        Some(self.figure("breadth-depth", &title, drawing))
    }

    fn heat_map_remarks(&self, grid: &Grid, panels: &[Panel]) -> Vec<String> {
        let cells = || panels.iter().flat_map(|panel| &panel.cells);
        let mut others = having(Role::Choice, &self.keys);
        others.retain(|key| *key != Setting::Shape);
        let filled: usize = cells().map(|cell| cell.columns.len()).sum();
        let (shown, all) = (panels.len(), self.rankings.len());
        let remarks = [
            (
                true,
                "Breadth is the children of each parent, and depth the levels below the root. \
                 The best is framed."
                    .to_owned(),
            ),
            (
                self.rankings[0][0].objective == Objective::Completed && !grid.is_race,
                "Of those that complete as many jobs, the quickest is best.".to_owned(),
            ),
            (
                !others.is_empty(),
                format!("Each cell has its best {}.", in_words(&others)),
            ),
            (
                filled < shown * grid.breadths.len() * grid.depths.len(),
                "A dash has no run, as when the tree does not fit the machine.".to_owned(),
            ),
            (
                cells().any(|cell| cell.suffix.contains(TIED)),
                format!("{TIED} No significant difference from the best."),
            ),
            (
                cells().any(|cell| cell.suffix.contains(CUT_SHORT)),
                format!("{CUT_SHORT} Cut short by the deadline."),
            ),
            (
                cells().any(|cell| cell.suffix.contains(CANNOT_WIN)),
                format!("{CANNOT_WIN} Rejects jobs or breaks a cap, and so cannot win."),
            ),
            (
                shown < all,
                format!("Only {shown} of {all} cases are shown."),
            ),
        ];
        let applying = remarks.into_iter().filter(|(applies, _)| *applies);
        applying.map(|(_, remark)| remark).collect()
    }
}

impl Grid {
    fn panel(&self, ranking: Ranking, scenario: &[Key]) -> Panel {
        let (best, mut cells) = (&ranking[0], Vec::<Cell>::new());
        for cell in ranking.iter().filter_map(|each| self.cell(each, best)) {
            if (cells.iter()).all(|other| (other.row, &other.columns) != (cell.row, &cell.columns))
            {
                cells.push(cell);
            }
        }
        let phrase = |key: &Key| match best.mean(Setting::Njobs) {
            Some(jobs) if *key == Setting::Njobs => format!("{} jobs", readable_number(jobs)),
            _ => best.describe(std::slice::from_ref(key)),
        };
        let mut subheading = format!("best: {}", label(best, &[Setting::Shape.into()]));
        match cells
            .iter()
            .filter(|cell| cell.suffix.contains(TIED))
            .count()
        {
            0 => {}
            tied => subheading += &format!(", tied with {tied}"),
        }
        Panel {
            heading: Vec::from_iter(scenario.iter().map(phrase)).join(", "),
            subheading,
            cells,
        }
    }

    /// A flat instance has no breadth, and spans all columns.
    fn cell(&self, of: &Configuration, best: &Configuration) -> Option<Cell> {
        let place = |values: &[u64], setting| values.binary_search(&whole(of, setting)?).ok();
        let column = place(&self.breadths, Setting::Breadth);
        let is_best = std::ptr::eq(of, best);
        let mut suffix = String::from_iter((of.rank == Some(1) && !is_best).then_some(TIED));
        suffix.extend(of.is_cut_short().then_some(CUT_SHORT));
        suffix.extend(of.flaw.map(|_| CANNOT_WIN));
        // A run that leaves jobs undone looks better than it is, by any measure but the jobs done.
        let is_comparable =
            of.flaw.is_none() && (of.objective == Objective::Completed || !of.is_cut_short());
        let shown = |it: &Configuration| match it.standing().done_in_s {
            Some(makespan_s) if self.is_race => (Objective::Makespan, makespan_s),
            _ => (it.objective, it.score()),
        };
        let (objective, value) = shown(of);
        Some(Cell {
            row: place(&self.depths, Setting::Depth)?,
            columns: column.map_or(0..self.breadths.len(), |at| at..at + 1),
            value,
            suffix,
            ratio: is_comparable.then(|| objective.gain(shown(best).1, value)),
            is_best,
        })
    }
}
