//! Decides which charts some results have, and what they show.

mod asked_for;
mod bars;
mod breadth_depth;
mod caption;
mod colours;
mod columns;
mod curves;
mod decisions;
mod groups;
mod nodes;
mod usage;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use colours::Colours;
use hiersim_engine::settings::{Key, Objective, Role, Setting};
use hiersim_study::{
    analysis::{Configuration, rankings_of_all_sizes},
    results::Results,
};

use crate::{plot::Figure, shortlist::telling_keys};

/// The configurations that did the same work, with the best first.
type Ranking<'a> = &'a [Configuration<'a>];

/// What all the charts of some results share. There must be a finished run.
pub(crate) struct Charts<'a> {
    results: &'a Results,
    /// Of every job count.
    rankings: Vec<Vec<Configuration<'a>>>,
    most_jobs: Option<f64>,
    /// What a configuration's runs differ in, such as seeds. `None` if that changes nothing.
    samples: Option<&'static str>,
    /// The settings that tell one configuration from another, but for the job count.
    keys: Vec<Key>,
    /// By the settings that they were asked for. Each takes a pass over all configurations.
    colours: RefCell<BTreeMap<Vec<Key>, Rc<Colours>>>,
}

impl<'a> Charts<'a> {
    pub(crate) fn new(results: &'a Results) -> Charts<'a> {
        let rankings = rankings_of_all_sizes(results).into_iter();
        let counts = (results.finished.iter()).filter_map(|run| run.number(Setting::Njobs));
        Charts {
            results,
            rankings: rankings.map(|(_, ranking)| ranking).collect(),
            most_jobs: counts.reduce(f64::max),
            samples: results.samples(),
            keys: telling_keys(results, true),
            colours: RefCell::default(),
        }
    }

    /// Those of `charts/`, which compare configurations at the largest job count.
    pub(crate) fn figures(&self) -> Vec<Figure> {
        let mut figures = self.overview();
        for figure in self.comparisons(&self.largest()) {
            if figures.iter().all(|other| other.name != figure.name) {
                figures.push(figure);
            }
        }
        figures
    }

    /// Those that span all rankings. A study's own chart takes the place of one with its name.
    pub(crate) fn overview(&self) -> Vec<Figure> {
        let specs = &self.results.manifest.charts;
        let mut figures = Vec::from_iter(self.breadth_depth());
        figures.extend(self.against_nodes());
        figures.extend(self.throughput_curves());
        for spec in specs {
            figures.retain(|figure| figure.name != spec.name.0);
            figures.extend(self.asked_for(spec));
        }
        figures
    }

    /// Those of one ranking.
    pub(crate) fn figures_of(&self, ranking: &[Configuration]) -> Vec<Figure> {
        self.comparisons(&[ranking])
    }

    fn comparisons(&self, rankings: &[Ranking]) -> Vec<Figure> {
        // What the configurations were ranked by comes first.
        let mut objectives = Vec::new();
        let ranked_by = rankings.iter().map(|ranking| ranking[0].objective);
        for objective in ranked_by.chain([Objective::Makespan]) {
            if !objectives.contains(&objective) {
                objectives.push(objective);
            }
        }
        let bars = |objective| self.objective_bars(rankings, objective);
        let mut figures = Vec::from_iter(objectives.into_iter().filter_map(bars));
        figures.extend(self.throughput_bars(rankings));
        figures.extend(self.decision_time(rankings));
        if let ([_], [[only]]) = (&self.results.finished[..], rankings) {
            figures.extend(self.core_time(only));
            figures.extend(self.utilization(only));
        }
        figures.extend(self.groups(rankings));
        figures.extend(self.pools(rankings));
        figures.extend(self.wall_time(rankings));
        figures
    }

    fn varies(&self, setting: Setting) -> bool {
        self.results.manifest.varied.contains(&setting.into())
    }

    fn all(&self) -> Vec<Ranking<'_>> {
        self.rankings.iter().map(Vec::as_slice).collect()
    }

    fn is_largest(&self, ranking: Ranking) -> bool {
        !self.varies(Setting::Njobs) || ranking[0].mean(Setting::Njobs) == self.most_jobs
    }

    fn largest(&self) -> Vec<Ranking<'_>> {
        let mut rankings = self.all();
        rankings.retain(|ranking| self.is_largest(ranking));
        rankings
    }

    /// Whether any ranking has more than one configuration.
    fn has_rivals(&self) -> bool {
        self.rankings.iter().any(|ranking| ranking.len() > 1)
    }
}

fn having(role: Role, keys: &[Key]) -> Vec<Key> {
    Vec::from_iter(keys.iter().filter(|key| key.role() == role).cloned())
}

fn members<'a>(rankings: &[Ranking<'a>]) -> Vec<&'a Configuration<'a>> {
    rankings.iter().copied().flatten().collect()
}
