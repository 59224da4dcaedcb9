//! Turns a study into runs, and checks all their inputs before any of them starts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use hiersim_base::input::{InputError, Inputs, Source, require_memory};
use hiersim_engine::{
    hierarchy::Shape,
    settings::{Key, Setting, Simulation},
    workload::{MachineSize, Workload},
};
use hiersim_resource::machine::Machine;
use rayon::prelude::*;

use super::{
    Study,
    axes::Axis,
    shapes::{self, AUTO},
};
use crate::results::{Column, MEMORY_REMEDY, MOST_RUNS, RunSettings};

/// These decide whether a tree can be built, as do a case and the cores that a profile reserves.
const TREE_SETTINGS: [Setting; 5] = [
    Setting::Machine,
    Setting::Shape,
    Setting::Cost,
    Setting::MatchSubsystems,
    Setting::PruneFilters,
];

/// The runs that some settings call for, with all their inputs read and checked.
pub struct Plan {
    pub(crate) study: Study,
    /// Counts towards the budget of advice.
    pub(crate) reading_time: Duration,
    pub(super) axes: Vec<(Key, Axis)>,
    /// For each run and axis: the index of its value.
    runs: Vec<Vec<u32>>,
    /// Each by the index of its value.
    pub(crate) machines: Vec<Arc<Machine>>,
    pub(crate) workloads: Vec<Workload>,
    shapes: Vec<Shape>,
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

impl Plan {
    #[doc(hidden)]
    pub fn new(study: Study) -> Result<Plan, InputError> {
        let mut plan = Plan {
            axes: study.all_axes(),
            study,
            reading_time: Duration::ZERO,
            runs: Vec::new(),
            machines: Vec::new(),
            workloads: Vec::new(),
            shapes: Vec::new(),
            sources: BTreeMap::new(),
            inputs: Inputs::default(),
        };
        let seeds = plan.position(Setting::Seed);
        plan.axes[seeds].1.expand_seeds()?;
        plan.check_size()?;
        let columns = &plan.load(Setting::Columns, str::parse)?[0];
        plan.workloads = plan.load(Setting::Workload, |name| plan.study.workload(name, columns))?;
        if !plan.study.has(Setting::Machine)
            && let Some(stated) = Workload::stated_machine(&plan.workloads)?
        {
            let position = plan.position(Setting::Machine);
            plan.axes[position].1.values = vec![stated];
        }
        plan.machines = plan.load(Setting::Machine, |name| Machine::load(name).map(Arc::new))?;
        let shapes_by_machine = plan.expand_shapes()?;
        plan.check_size()?;
        let shapes_by_case = plan.load_shapes_of_cases()?;
        plan.check_memory()?;
        plan.list_runs(&shapes_by_machine, &shapes_by_case);
        plan.check_values()?;
        plan.check_charts()?;
        Ok(plan)
    }

    /// The number of runs, which is at least one.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    /// The settings that have more than one value.
    #[doc(hidden)]
    pub fn varied(&self) -> Vec<Key> {
        let varied = self.axes.iter().filter(|(_, axis)| axis.values.len() > 1);
        varied.map(|(key, _)| key.clone()).collect()
    }

    #[doc(hidden)]
    pub fn run(&self, index: usize) -> Result<Run, InputError> {
        self.resolve(&self.runs[index])
    }

    /// Builds each distinct tree of these runs, to refuse one that does not fit before any starts.
    #[doc(hidden)]
    pub fn check_trees(&self, runs: &[usize]) -> Result<(), InputError> {
        self.check_trees_while(runs, &|| true)
    }

    pub(crate) fn check_trees_while(
        &self,
        runs: &[usize],
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), InputError> {
        let shapes_tree = |key: &Key| match key {
            Key::Setting(setting) => TREE_SETTINGS.contains(setting),
            Key::Tuned(field) => field == "cores.reserved",
            Key::Case => true,
        };
        let positions: Vec<usize> = (0..self.axes.len())
            .filter(|&at| shapes_tree(&self.axes[at].0))
            .collect();
        let mut seen = BTreeSet::new();
        let is_new = |&run: &usize| {
            seen.insert(
                positions
                    .iter()
                    .map(|&at| self.runs[run][at])
                    .collect::<Vec<_>>(),
            )
        };
        let distinct: Vec<usize> = runs.iter().copied().filter(is_new).collect();
        let refusal = distinct
            .into_par_iter()
            .filter(|_| goes_on())
            .find_map_first(|index| {
                self.run(index)
                    .and_then(|run| run.simulation.check_tree())
                    .err()
            });
        let axis = &self.axes[self.position(Setting::Shape)].1;
        refusal.map_or(Ok(()), |error| Err(self.study.locate(axis, error)))
    }

    /// The values of a setting, with `auto` replaced.
    #[doc(hidden)]
    pub fn values(&self, key: impl Into<Key>) -> &[String] {
        &self.axes[self.position(key)].1.values
    }

    fn check_charts(&self) -> Result<(), InputError> {
        let settings = self.run(0)?.settings;
        let columns = Column::of_runs(&settings).chain(Column::of_timing());
        let headings = Vec::from_iter(columns.map(|column| column.to_string()));
        let columns = Vec::from_iter(headings.iter().map(String::as_str));
        self.study.check_chart_columns(&columns)
    }

    fn position(&self, key: impl Into<Key>) -> usize {
        let key = key.into();
        self.axes
            .iter()
            .position(|(known, _)| *known == key)
            .expect("every setting has an axis")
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

    /// There are fewer runs if not every machine or case has every shape.
    fn combinations(&self) -> usize {
        let counts = self.axes.iter().map(|(_, axis)| axis.values.len());
        counts.fold(1, usize::saturating_mul)
    }

    /// The list of runs is copied as each axis joins it.
    fn check_memory(&self) -> Result<(), InputError> {
        let each = 2 * (2 * size_of::<Vec<u32>>() + self.axes.len() * size_of::<u32>());
        require_memory(
            self.combinations() as u64 * each as u64,
            || format!("a sweep of {} runs", self.combinations()),
            MEMORY_REMEDY,
        )
    }

    fn check_size(&self) -> Result<(), InputError> {
        if self.combinations() <= MOST_RUNS {
            Ok(())
        } else {
            Err(InputError::new(
                format!("the sweep is over the limit of {MOST_RUNS} runs"),
                "give fewer values, or split it into several sweeps",
            ))
        }
    }

    /// Replaces `auto`, loads the shapes, and returns the indices of those that each machine runs.
    fn expand_shapes(&mut self) -> Result<Vec<Vec<u32>>, InputError> {
        let position = self.position(Setting::Shape);
        let stated = std::mem::take(&mut self.axes[position].1.values);
        let mut by_machine = Vec::new();
        for machine in &self.machines {
            let expand = |value: &String| {
                if value == AUTO {
                    shapes::automatic(&MachineSize::of(machine), machine.fewest_cores_per_node())
                } else {
                    vec![value.clone()]
                }
            };
            let (all, mut indices) = (&mut self.axes[position].1.values, Vec::new());
            for shape in stated.iter().flat_map(expand) {
                let index = find_or_add(all, &shape);
                if !indices.contains(&index) {
                    indices.push(index);
                }
            }
            by_machine.push(indices);
        }
        self.shapes = self.load(Setting::Shape, Shape::load)?;
        for (machine, indices) in self.machines.iter().zip(&by_machine) {
            for &index in indices {
                self.check_leaves(machine, index, &self.axes[position].1)?;
            }
        }
        Ok(by_machine)
    }

    /// For each case: the index of the shape that it has in place of the study's, if any.
    fn load_shapes_of_cases(&mut self) -> Result<Vec<Option<u32>>, InputError> {
        let (position, mut by_case) = (self.position(Setting::Shape), Vec::new());
        for axis in self.study.cases.shapes() {
            let Some(axis) = axis else {
                by_case.push(None);
                continue;
            };
            let index = find_or_add(&mut self.axes[position].1.values, &axis.values[0]);
            if index as usize == self.shapes.len() {
                let shape = Shape::load(&axis.values[0]);
                (self.shapes).push(shape.map_err(|error| self.study.locate(axis, error))?);
            }
            for machine in &self.machines {
                self.check_leaves(machine, index, axis)?;
            }
            by_case.push(Some(index));
        }
        Ok(by_case)
    }

    /// Refuses a shape that has more leaves than the machine has cores. `axis` has stated it.
    fn check_leaves(&self, machine: &Machine, shape: u32, axis: &Axis) -> Result<(), InputError> {
        let fits =
            self.shapes[shape as usize].check_leaves(machine.name(), machine.require_cores()?);
        fits.map_err(|error| self.study.locate(axis, error))
    }

    /// The shapes that a run may have follow from its machine and its case, whose axes come earlier.
    fn list_runs(&mut self, shapes_by_machine: &[Vec<u32>], shapes_by_case: &[Option<u32>]) {
        let machine = self.position(Setting::Machine);
        let case = self.axes.iter().position(|(key, _)| *key == Key::Case);
        let shapes_of = |run: &[u32]| {
            let own = case.and_then(|at| shapes_by_case[run[at] as usize].as_ref());
            own.map_or(
                &shapes_by_machine[run[machine] as usize][..],
                std::slice::from_ref,
            )
        };
        let mut runs: Vec<Vec<u32>> = vec![Vec::new()];
        for (key, axis) in &self.axes {
            let all: Vec<u32> = (0..axis.values.len() as u32).collect();
            let extend = |run: &Vec<u32>| {
                let choices = if *key == Setting::Shape {
                    shapes_of(run)
                } else {
                    &all
                };
                choices
                    .iter()
                    .map(|&choice| [&run[..], &[choice]].concat())
                    .collect::<Vec<_>>()
            };
            runs = runs.iter().flat_map(extend).collect();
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

    fn resolve(&self, choices: &[u32]) -> Result<Run, InputError> {
        let chosen = |key: Setting| choices[self.position(key)] as usize;
        let (machine, workload) = (
            &self.machines[chosen(Setting::Machine)],
            &self.workloads[chosen(Setting::Workload)],
        );
        let case = self.axes.iter().position(|(key, _)| *key == Key::Case);
        // A case's own value replaces that of the study.
        let values = self.axes.iter().zip(choices).map(|((key, axis), &choice)| {
            match case.and_then(|at| self.study.cases.setting(choices[at] as usize, key)) {
                Some(own) => (key, own, Some(own.values[0].as_str())),
                None => {
                    let is_stated = *key == Key::Case || self.study.axes.contains_key(key);
                    let is_loaded = matches!(key, Key::Setting(setting) if setting.is_loaded());
                    let value = axis.values[choice as usize].as_str();
                    (key, axis, (is_stated || is_loaded).then_some(value))
                }
            }
        });
        let stated = values
            .clone()
            .filter_map(|(key, _, value)| Some((key.clone(), value?)));
        let simulation = Simulation::new(Arc::clone(machine), workload.clone())
            .shape(self.shapes[chosen(Setting::Shape)].clone())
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
        for (key, axis, value) in values {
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
                Key::Setting(Setting::Machine) if is_clear() => {
                    row.set(key.clone(), machine.name())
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

fn find_or_add(values: &mut Vec<String>, value: &str) -> u32 {
    let known = values.iter().position(|known| known == value);
    let index = known.unwrap_or_else(|| {
        values.push(value.to_owned());
        values.len() - 1
    });
    index as u32
}
