//! Which shapes go with each machine, number of nodes and case, and which of them do not fit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hiersim_base::input::InputError;
use hiersim_engine::{
    hierarchy::{Regular, Shape},
    settings::{Key, Setting},
    workload::MachineSize,
};
use hiersim_resource::machine::Machine;
use rayon::prelude::*;

use super::{
    Plan,
    axes::Axis,
    shapes::{self, AUTO},
};

/// With the case, these decide which shapes are tried.
const LISTING: [Setting; 4] = [
    Setting::Machine,
    Setting::Nodes,
    Setting::Breadth,
    Setting::Depth,
];
/// With those, and the cores that a profile reserves, these decide whether a tree can be built.
const BUILDING: [Setting; 4] = [
    Setting::Shape,
    Setting::Cost,
    Setting::MatchSubsystems,
    Setting::PruneFilters,
];

fn lists_shapes(key: &Key) -> bool {
    *key == Key::Case || LISTING.iter().any(|setting| key == setting)
}

fn decides_fit(key: &Key) -> bool {
    match key {
        Key::Tuned(field) => field == "cores.reserved",
        _ => lists_shapes(key) || BUILDING.iter().any(|setting| key == setting),
    }
}

/// The shapes of a plan, before its runs are listed.
#[derive(Default)]
pub(super) struct Trees {
    /// Of the axes that decide which shapes are tried.
    positions: Vec<usize>,
    /// By the choices on those axes: the indices of the shapes.
    shapes: BTreeMap<Vec<u32>, Vec<u32>>,
    /// The axis of shapes as it will be, with `auto` replaced.
    names: Vec<String>,
    indices: BTreeMap<String, u32>,
    loaded: Vec<Shape>,
    /// The shapes that were typed, each with why it first did not fit. Each must fit somewhere.
    typed: BTreeMap<u32, Option<InputError>>,
    first_misfit: Option<InputError>,
}

impl Trees {
    pub(super) fn most_shapes(&self) -> usize {
        self.shapes.values().map(Vec::len).max().unwrap_or(0)
    }

    fn key(&self, choices: &[u32]) -> Vec<u32> {
        self.positions.iter().map(|&at| choices[at]).collect()
    }

    pub(super) fn shapes_of(&self, choices: &[u32]) -> &[u32] {
        self.shapes
            .get(&self.key(choices))
            .map_or(&[], Vec::as_slice)
    }

    fn add(
        &mut self,
        name: &str,
        load: impl FnOnce() -> Result<Shape, InputError>,
    ) -> Result<u32, InputError> {
        if !self.indices.contains_key(name) {
            self.loaded.push(load()?);
            self.indices
                .insert(name.to_owned(), self.names.len() as u32);
            self.names.push(name.to_owned());
        }
        Ok(self.indices[name])
    }

    fn refuse(&mut self, shape: Option<u32>, error: InputError) {
        if let Some(reason) = shape.and_then(|shape| self.typed.get_mut(&shape)) {
            reason.get_or_insert_with(|| error.clone());
        }
        self.first_misfit.get_or_insert(error);
    }
}

/// How a run's tree is given.
enum Given {
    Regular(Regular),
    Shapes(Axis),
}

impl Plan {
    /// Whether the study gives its trees by their breadth and depth.
    pub(super) fn is_regular(&self) -> bool {
        self.study.has(Setting::Breadth) || self.study.has(Setting::Depth)
    }

    /// Whether a combination that does not fit is left out. Otherwise it is a mistake.
    fn leaves_out(&self) -> bool {
        let of_cases = self.study.cases.keys();
        let is_swept = |setting: Setting| {
            self.values(setting).len() > 1 || of_cases.contains(&Key::from(setting))
        };
        [Setting::Nodes, Setting::Breadth, Setting::Depth]
            .into_iter()
            .any(is_swept)
            || self.machines.len() > 1 && (self.is_regular() || self.study.has(Setting::Nodes))
    }

    /// A case's own tree replaces the study's.
    fn given_tree(&self, choices: &[u32]) -> Result<Given, InputError> {
        let own = |setting: Setting| self.own_axis(choices, &setting.into());
        let regular = Regular::new(
            self.count(choices, Setting::Breadth)?,
            self.count(choices, Setting::Depth)?,
        );
        let (has_own_numbers, shapes) = (
            own(Setting::Breadth).or(own(Setting::Depth)).is_some(),
            &self.axes[self.position(Setting::Shape)].1,
        );
        let conflict = |axis| Err(self.study.locate(axis, Regular::beside_shape()));
        match (own(Setting::Shape), regular) {
            _ if self.is_regular() && self.study.has(Setting::Shape) => conflict(shapes),
            (Some(own), _) if has_own_numbers => conflict(own),
            (Some(own), _) => Ok(Given::Shapes(own.clone())),
            (None, Some(regular)) => Ok(Given::Regular(regular)),
            (None, None) => Ok(Given::Shapes(shapes.clone())),
        }
    }

    /// The inner error is of a machine that has too few nodes, where another has enough.
    fn allocation(&self, choices: &[u32]) -> Result<Result<Arc<Machine>, InputError>, InputError> {
        let machine = &self.machines[choices[self.position(Setting::Machine)] as usize];
        machine.require_cores()?;
        let Some(nodes) = self.count(choices, Setting::Nodes)? else {
            return Ok(Ok(Arc::clone(machine)));
        };
        let (axis, _) = self.chosen(choices, self.position(Setting::Nodes));
        let allocation = (machine.with_nodes(nodes)).map_err(|it| self.study.locate(axis, it));
        if (self.machines.iter()).any(|other| other.whole().node_count() >= nodes) {
            Ok(allocation)
        } else {
            allocation.map(Ok)
        }
    }

    /// Loads the shapes, and leaves out or refuses those that have more leaves than there are cores.
    pub(super) fn list_trees(&mut self) -> Result<Trees, InputError> {
        let mut trees = Trees {
            positions: Vec::from_iter(
                (0..self.axes.len()).filter(|&at| lists_shapes(&self.axes[at].0)),
            ),
            ..Trees::default()
        };
        let place_of = self.projection(|key| {
            lists_shapes(key) && *key != Setting::Breadth && *key != Setting::Depth
        });
        let has_one_size = self.values(Setting::Nodes).len() == 1
            && !self.study.cases.keys().contains(&Key::from(Setting::Nodes));
        let (mut seen, mut last) = (BTreeSet::new(), None);
        for choices in self.combinations_of(lists_shapes) {
            let (place, given) = (place_of(&choices), self.given_tree(&choices)?);
            let numbers = match &given {
                Given::Regular(regular) => Some((regular.breadth, regular.depth)),
                Given::Shapes(_) => None,
            };
            // Every breadth gives the same flat instance, and a case's own tree replaces them all.
            if !seen.insert((place.clone(), numbers)) {
                continue;
            }
            if last.as_ref().is_none_or(|(known, _)| *known != place) {
                last = Some((place, self.allocation(&choices)?));
            }
            match last.as_ref().map(|(_, allocation)| allocation) {
                Some(Ok(machine)) => {
                    if has_one_size {
                        let position = self.position(Setting::Machine);
                        self.machines[choices[position] as usize] = Arc::clone(machine);
                    }
                    let shapes = self.fitting_shapes(&choices, machine, given, &mut trees)?;
                    trees.shapes.insert(trees.key(&choices), shapes);
                }
                Some(Err(error)) => self.leave_out(&choices, None, error.clone(), &mut trees)?,
                None => {}
            }
        }
        if let Some(error) = trees
            .first_misfit
            .clone()
            .filter(|_| trees.most_shapes() == 0)
        {
            return Err(error);
        }
        let position = self.position(Setting::Shape);
        self.axes[position].1.values = trees.names.clone();
        self.shapes = std::mem::take(&mut trees.loaded);
        Ok(trees)
    }

    fn fitting_shapes(
        &mut self,
        choices: &[u32],
        machine: &Machine,
        given: Given,
        trees: &mut Trees,
    ) -> Result<Vec<u32>, InputError> {
        let cores = machine.require_cores()?;
        let fits = |shape: &Shape| shape.check_leaves(machine.name(), cores);
        let axis = match given {
            Given::Shapes(axis) => axis,
            Given::Regular(regular) => {
                return match regular.shape().and_then(|it| fits(&it).map(|()| it)) {
                    Ok(shape) => Ok(vec![trees.add(&shape.to_string(), || Ok(shape))?]),
                    Err(error) => self
                        .leave_out(choices, None, error, trees)
                        .map(|()| Vec::new()),
                };
            }
        };
        let (mut tried, mut fitting) = (BTreeSet::new(), Vec::new());
        for value in &axis.values {
            let names = if value == AUTO {
                shapes::automatic(&MachineSize::of(machine), machine.fewest_cores_per_node())
            } else {
                vec![value.clone()]
            };
            for name in names {
                let index = trees.add(&name, || Shape::load(&name));
                let index = index.map_err(|error| self.study.locate(&axis, error))?;
                if value != AUTO {
                    trees.typed.entry(index).or_default();
                }
                if !tried.insert(index) {
                    continue;
                }
                match fits(&trees.loaded[index as usize]) {
                    Ok(()) => fitting.push(index),
                    Err(error) => {
                        let error = self.study.locate(&axis, error);
                        self.leave_out(choices, Some(index), error, trees)?;
                    }
                }
            }
        }
        Ok(fitting)
    }

    /// Counts a combination that does not fit, unless that is a mistake.
    fn leave_out(
        &mut self,
        choices: &[u32],
        shape: Option<u32>,
        error: InputError,
        trees: &mut Trees,
    ) -> Result<(), InputError> {
        // All shards must list the same runs, whatever memory their hosts have.
        if !self.leaves_out() || error.is_lack_of_memory() {
            return Err(error);
        }
        let mut phrases = Vec::from_iter(shape.map(|it| trees.names[it as usize].clone()));
        for (position, (key, axis)) in self.axes.iter().enumerate() {
            let is_named = match key {
                Key::Setting(Setting::Shape) => false,
                Key::Setting(Setting::Breadth | Setting::Depth) => shape.is_none(),
                _ => lists_shapes(key),
            };
            if is_named && axis.values.len() > 1 {
                phrases.push(key.describe(self.chosen(choices, position).1));
            }
        }
        self.left_out.add(phrases.join(", "));
        trees.refuse(shape, error);
        Ok(())
    }

    /// Builds each tree, where those that do not fit are to be left out.
    pub(super) fn leave_out_misfits(&mut self, mut trees: Trees) -> Result<(), InputError> {
        if !self.leaves_out() {
            return Ok(());
        }
        let (tree_of, shape) = (self.projection(decides_fit), self.position(Setting::Shape));
        let check = |index: usize| Some((index, self.check_tree(index).err()?));
        let distinct = self.distinct_trees(0..self.len());
        let refused: Vec<_> = distinct.into_par_iter().filter_map(check).collect();
        let mut misfits = BTreeSet::new();
        for (index, error) in refused {
            // What is wrong with a flat instance too is no matter of fit.
            let flat = self.run(index)?.simulation.shape(Shape::default());
            flat.check_tree()?;
            let choices = self.runs[index].clone();
            self.leave_out(&choices, Some(choices[shape]), error, &mut trees)?;
            misfits.insert(tree_of(&choices));
        }
        self.runs.retain(|run| !misfits.contains(&tree_of(run)));
        self.has_checked_trees = true;
        let used = BTreeSet::from_iter(self.runs.iter().map(|run| run[shape]));
        let mut unused = (trees.typed.into_iter()).filter(|(index, _)| !used.contains(index));
        let refusal = (unused.find_map(|(_, reason)| reason))
            .or(trees.first_misfit.filter(|_| used.is_empty()));
        refusal.map_or(Ok(()), Err)
    }

    /// One of these runs for each tree.
    fn distinct_trees(&self, runs: impl Iterator<Item = usize>) -> Vec<usize> {
        let (tree_of, mut seen) = (self.projection(decides_fit), BTreeSet::new());
        (runs.filter(|&run| seen.insert(tree_of(&self.runs[run])))).collect()
    }

    fn check_tree(&self, run: usize) -> Result<(), InputError> {
        let (axis, _) = self.chosen(&self.runs[run], self.position(Setting::Shape));
        let checked = self.run(run)?.simulation.check_tree();
        checked.map_err(|error| self.study.locate(axis, error))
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
        if self.has_checked_trees {
            return Ok(());
        }
        let distinct = self.distinct_trees(runs.iter().copied()).into_par_iter();
        let refusal =
            (distinct.filter(|_| goes_on())).find_map_first(|run| self.check_tree(run).err());
        refusal.map_or(Ok(()), Err)
    }
}
