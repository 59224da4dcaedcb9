//! Turns a study into runs, and checks all their inputs before any of them starts.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use hiersim_base::input::{InputError, Inputs, Source, require_memory};
use hiersim_engine::{
    hierarchy::Shape,
    settings::{Key, Setting, Simulation},
    workload::Workload,
};
use hiersim_resource::machine::Machine;

use super::{
    Study,
    axes::{Axis, RANGED},
    trees::Trees,
};
use crate::results::{Column, LeftOut, MEMORY_REMEDY, MOST_RUNS, RunSettings};

/// In place of the index of a value, where every value would give the same run.
pub(super) const ANY: u32 = u32::MAX;

/// The runs that some settings call for, with all their inputs read and checked.
pub struct Plan {
    pub(crate) study: Study,
    /// Counts towards the budget of advice.
    pub(crate) reading_time: Duration,
    /// Those that advice is to find, as they were given as `auto`.
    #[doc(hidden)]
    pub searched: Vec<Setting>,
    pub(super) axes: Vec<(Key, Axis)>,
    /// The position of the axis of cases, if the study has any.
    case: Option<usize>,
    /// For each run and axis: the index of its value.
    pub(super) runs: Vec<Vec<u32>>,
    /// Each by the index of its value. Where all runs have as many nodes, a machine has only those.
    pub(crate) machines: Vec<Arc<Machine>>,
    pub(crate) workloads: Vec<Workload>,
    pub(super) shapes: Vec<Shape>,
    pub(super) left_out: LeftOut,
    /// Whether every tree is known to fit.
    pub(super) has_checked_trees: bool,
    /// How many runs were dropped because another gives the same.
    pub(super) repeats: usize,
    /// Warnings about the runs as a whole.
    pub(super) notes: Vec<String>,
    /// Every file that is read, by name.
    pub(crate) sources: BTreeMap<String, Source>,
    /// The same files and those that they name, which no output may replace.
    #[doc(hidden)]
    pub inputs: Inputs,
}

pub struct Run {
    pub simulation: Simulation,
    /// As `runs.csv` shows them.
    pub settings: RunSettings,
}

impl Run {
    /// The same run on `nodes` nodes of the whole machine.
    pub fn on_nodes(&self, nodes: u64) -> Result<Run, InputError> {
        let (mut simulation, mut settings) = (self.simulation.clone(), self.settings.clone());
        simulation.machine =
            (simulation.workload).allocation(&simulation.machine, nodes, simulation.seed)?;
        settings.set(Setting::Nodes, nodes);
        Ok(Run {
            simulation,
            settings,
        })
    }
}

impl Plan {
    #[doc(hidden)]
    pub fn new(study: Study) -> Result<Plan, InputError> {
        let axes = study.all_axes();
        let mut plan = Plan {
            case: axes.iter().position(|(key, _)| *key == Key::Case),
            axes,
            study,
            reading_time: Duration::ZERO,
            searched: Vec::new(),
            runs: Vec::new(),
            machines: Vec::new(),
            workloads: Vec::new(),
            shapes: Vec::new(),
            left_out: LeftOut::default(),
            has_checked_trees: false,
            repeats: 0,
            notes: Vec::new(),
            sources: BTreeMap::new(),
            inputs: Inputs::default(),
        };
        for setting in RANGED {
            let position = plan.position(setting);
            plan.axes[position].1.expand_ranges(setting)?;
        }
        plan.expand_windows()?;
        plan.check_size(plan.values(Setting::Shape).len())?;
        let columns = &plan.load(Setting::Columns, str::parse)?[0];
        plan.workloads = plan.load(Setting::Workload, |name| plan.study.workload(name, columns))?;
        if !plan.study.has(Setting::Machine)
            && let Some(stated) = Workload::stated_machine(&plan.workloads)?
        {
            let position = plan.position(Setting::Machine);
            plan.axes[position].1.values = vec![stated];
        }
        plan.machines = plan.load(Setting::Machine, |name| Machine::load(name).map(Arc::new))?;
        let trees = plan.list_trees()?;
        plan.check_size(trees.most_shapes())?;
        plan.check_memory(trees.most_shapes())?;
        plan.list_runs(&trees);
        plan.check_values()?;
        plan.leave_out_misfits(trees)?;
        plan.leave_out_empty_windows()?;
        plan.check_charts()?;
        Ok(plan)
    }

    /// The number of runs, which is at least one.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    /// The combinations that do not fit the machine, and so have no run.
    #[doc(hidden)]
    pub fn left_out(&self) -> &LeftOut {
        &self.left_out
    }

    /// The settings that have more than one value. Shapes that follow from a breadth or a depth do not count.
    #[doc(hidden)]
    pub fn varied(&self) -> Vec<Key> {
        let varied = self.axes.iter().filter(|(_, axis)| axis.values.len() > 1);
        let keys = varied.map(|(key, _)| key.clone());
        (keys.filter(|key| *key != Setting::Shape || !self.is_regular())).collect()
    }

    #[doc(hidden)]
    pub fn run(&self, index: usize) -> Result<Run, InputError> {
        let choices = &self.runs[index];
        let run = self.resolve(choices)?;
        match self.count(choices, Setting::Nodes)? {
            Some(nodes) => run.on_nodes(nodes),
            None => Ok(run),
        }
    }

    /// The values of a setting, with `auto` replaced.
    #[doc(hidden)]
    pub fn values(&self, key: impl Into<Key>) -> &[String] {
        &self.axes[self.position(key)].1.values
    }

    /// Gives a setting that is not loaded this value in every run, unless the study has one.
    pub(crate) fn default_to(&mut self, setting: Setting, value: &str) {
        if !self.study.has(setting) {
            self.study.set(setting, [value]);
            let position = self.position(setting);
            self.axes[position].1 = self.study.axes[&setting.into()].clone();
        }
    }

    fn check_charts(&self) -> Result<(), InputError> {
        let settings = self.run(0)?.settings;
        let columns = Column::of_runs(&settings).chain(Column::of_timing());
        let headings = Vec::from_iter(columns.map(|column| column.to_string()));
        let columns = Vec::from_iter(headings.iter().map(String::as_str));
        self.study.check_chart_columns(&columns)
    }

    pub(super) fn position(&self, key: impl Into<Key>) -> usize {
        let key = key.into();
        self.axes
            .iter()
            .position(|(known, _)| *known == key)
            .expect("every setting has an axis")
    }

    /// The value that the case of a run has in place of the study's, if any.
    pub(super) fn own_axis(&self, choices: &[u32], key: &Key) -> Option<&Axis> {
        self.study.cases.setting(choices[self.case?] as usize, key)
    }

    /// The value that a run has on the axis at `position`, and the axis that states it.
    pub(super) fn chosen(&self, choices: &[u32], position: usize) -> (&Axis, &str) {
        let ((key, axis), choice) = (&self.axes[position], choices[position]);
        match self.own_axis(choices, key) {
            Some(own) => (own, &own.values[0]),
            None if choice == ANY => (axis, &axis.values[0]),
            None => (axis, &axis.values[choice as usize]),
        }
    }

    /// A run's nodes, breadth or depth. `None` if that is not given.
    pub(super) fn count(&self, choices: &[u32], key: Setting) -> Result<Option<u64>, InputError> {
        let (axis, text) = self.chosen(choices, self.position(key));
        let is_given = self.study.has(key) || !text.is_empty();
        let count = is_given.then(|| key.count(text)).transpose();
        count.map_err(|error| self.study.locate(axis, error))
    }

    /// A run's choices on the axes that pass a test, which tell it from runs that differ in those.
    pub(super) fn projection<F: Fn(&Key) -> bool>(
        &self,
        counts: F,
    ) -> impl Fn(&[u32]) -> Vec<u32> + use<F> {
        let positions = (0..self.axes.len()).filter(|&at| counts(&self.axes[at].0));
        let positions = Vec::from_iter(positions);
        move |choices| positions.iter().map(|&at| choices[at]).collect()
    }

    /// Every choice of values on the axes that pass a test, with the first of each other. Later axes
    /// vary faster.
    pub(super) fn combinations_of<F: Fn(&Key) -> bool>(
        &self,
        varies: F,
    ) -> impl Iterator<Item = Vec<u32>> + use<F> {
        let size = |(key, axis): &(Key, Axis)| if varies(key) { axis.values.len() } else { 1 };
        let sizes = Vec::from_iter(self.axes.iter().map(size));
        std::iter::successors(Some(vec![0; sizes.len()]), move |last: &Vec<u32>| {
            let at = (0..sizes.len()).rfind(|&at| last[at] as usize + 1 < sizes[at])?;
            let mut next = last.clone();
            next[at] += 1;
            next[at + 1..].fill(0);
            Some(next)
        })
    }

    fn load<T>(
        &self,
        key: Setting,
        load: impl Fn(&str) -> Result<T, InputError>,
    ) -> Result<Vec<T>, InputError> {
        let axis = &self.axes[self.position(key)].1;
        axis.values
            .iter()
            .map(|value| load(value).map_err(|error| self.study.locate(axis, error)))
            .collect()
    }

    /// The runs there are at most, if no machine or case has more than so many shapes.
    fn most_runs(&self, shapes: usize) -> usize {
        let others = self.axes.iter().filter(|(key, _)| *key != Setting::Shape);
        (others.map(|(_, axis)| axis.values.len())).fold(shapes, usize::saturating_mul)
    }

    /// The list of runs is copied as it grows, and again to find repeats.
    fn check_memory(&self, shapes: usize) -> Result<(), InputError> {
        let each = 2 * (2 * size_of::<Vec<u32>>() + self.axes.len() * size_of::<u32>());
        require_memory(
            self.most_runs(shapes) as u64 * each as u64,
            || format!("a sweep of {} runs", self.most_runs(shapes)),
            MEMORY_REMEDY,
        )
    }

    fn check_size(&self, shapes: usize) -> Result<(), InputError> {
        if self.most_runs(shapes) <= MOST_RUNS {
            Ok(())
        } else {
            Err(InputError::new(
                format!("the sweep is over the limit of {MOST_RUNS} runs"),
                "give fewer values, or split it into several sweeps",
            ))
        }
    }

    /// The shapes that a run may have follow from earlier axes, and only samples come later.
    fn list_runs(&mut self, trees: &Trees) {
        let shape = self.position(Setting::Shape);
        let is_later = |key: &Key| self.axes[shape + 1..].iter().any(|(it, _)| it == key);
        let mut runs = Vec::new();
        for earlier in self.combinations_of(|key| *key != Setting::Shape && !is_later(key)) {
            for &index in trees.shapes_of(&earlier) {
                runs.extend(self.combinations_of(is_later).map(|mut run| {
                    run[..shape].copy_from_slice(&earlier[..shape]);
                    run[shape] = index;
                    run
                }));
            }
        }
        self.runs = runs;
    }

    /// Tries each value once, beside the first of every other setting, and notes the files read.
    fn check_values(&mut self) -> Result<(), InputError> {
        let named = |source: Source| (source.name(), source);
        let mut sources = BTreeMap::from_iter(self.study.source.clone().map(named));
        let mut inputs = Inputs::from_iter(self.study.source.clone());
        for (position, (_, axis)) in self.axes.iter().enumerate() {
            for choice in u32::from(position > 0)..axis.values.len() as u32 {
                let mut choices = vec![0; self.axes.len()];
                choices[position] = choice;
                let simulation = self.resolve(&choices)?.simulation;
                sources.extend(simulation.sources().into_iter().map(named));
                inputs.merge(&simulation.inputs());
            }
        }
        for machine in &self.machines {
            sources.extend(machine.sources().iter().cloned().map(named));
        }
        (self.sources, self.inputs) = (sources, inputs);
        Ok(())
    }

    /// The run, but on its machine as the plan has it, whatever its nodes.
    pub(super) fn resolve(&self, choices: &[u32]) -> Result<Run, InputError> {
        let chosen = |key: Setting| choices[self.position(key)] as usize;
        let (machine, workload) = (
            &self.machines[chosen(Setting::Machine)],
            &self.workloads[chosen(Setting::Workload)],
        );
        let values = self
            .axes
            .iter()
            .enumerate()
            .map(|(position, (key, of_study))| {
                let (axis, value) = self.chosen(choices, position);
                let is_own = !std::ptr::eq(axis, of_study);
                let is_stated = is_own || *key == Key::Case || self.study.axes.contains_key(key);
                let is_loaded = matches!(key, Key::Setting(setting) if setting.is_loaded());
                (key, axis, (is_stated || is_loaded).then_some(value))
            });
        let stated = values
            .clone()
            .filter_map(|(key, _, value)| Some((key.clone(), value?)));
        let simulation = Simulation::new(Arc::clone(machine), workload.clone())
            .shape(self.shapes[chosen(Setting::Shape)].clone())
            .own_policies(&self.study.own_policies)
            .policy_commands(&self.study.policies)
            .with_settings(&stated.collect())
            .map_err(|refused| {
                match values
                    .clone()
                    .find(|(key, ..)| Some(*key) == refused.key.as_ref())
                {
                    Some((_, axis, _)) => self.study.locate(axis, refused.error),
                    None => refused.error,
                }
            })?;
        let mut row = RunSettings::blank();
        for ((key, axis, value), &choice) in values.zip(choices) {
            let value = value.map_or_else(|| key.default_on(machine), Ok)?;
            // A file goes by its stem, unless another of the axis has the same.
            let label = |value: &str| Source::File(value.into()).label();
            let is_clear = || {
                axis.values
                    .iter()
                    .filter(|other| label(other) == label(value))
                    .count()
                    == 1
            };
            match key {
                _ if choice == ANY => row.set(key.clone(), ""),
                Key::Setting(Setting::Machine) if is_clear() => {
                    row.set(key.clone(), machine.whole().name())
                }
                Key::Setting(Setting::Workload) if is_clear() => {
                    row.set(key.clone(), workload.name())
                }
                Key::Setting(Setting::Shape)
                    if simulation.shape.source().is_none() || is_clear() =>
                {
                    row.set(key.clone(), &simulation.shape)
                }
                Key::Setting(Setting::Events) if is_clear() => row.set(key.clone(), label(value)),
                Key::Setting(Setting::Cost) if is_clear() => {
                    row.set(key.clone(), &simulation.levels.cost)
                }
                _ => row.set(key.clone(), value),
            }
        }
        Ok(Run {
            simulation,
            settings: row,
        })
    }
}
