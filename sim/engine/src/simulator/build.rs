//! Builds the tree before the clock starts, so that a shape that cannot be had is refused at once.

use std::{rc::Rc, sync::Arc, time::Instant};

use hiersim_base::input::{InputError, require_memory};
use hiersim_resource::{
    machine::Machine,
    matcher::{Catalog, Grant, Matcher},
};
use rustc_hash::FxHashMap;

use super::{
    cpu::wall_time_since,
    ids::{ByInstance, InstanceId},
    instance::{Instance, Instances},
    tree::{GroupSettings, InstanceInfo, Tree},
};
use crate::{
    hierarchy::{Group, Round, plan_shares, root_share, sections},
    policy::{MemoryUnit, PolicyHost},
    queue::{QueueSettings, Reservations, Scheduler},
    settings::Simulation,
};

/// Both are a little over the peaks that were measured. Each level has its own graph of the
/// machine, but deep in a tree like instances share most of theirs.
const BYTES_PER_INSTANCE: u64 = 2600;
const BYTES_PER_VERTEX_AND_LEVEL: u64 = 45;

/// Returns the tree, its instances, and the share of each but the root in its parent's matcher.
/// `divided` is the simulation's machine, with its memory at the run's grain.
pub(super) fn build(
    simulation: &Simulation,
    divided: Arc<Machine>,
    policies: &Rc<PolicyHost>,
) -> Result<(Tree, Instances, Vec<Grant>), InputError> {
    let (shape, options) = (&simulation.shape, &simulation.matching);
    simulation.levels.check_defaults()?;
    simulation.check_bundles()?;
    simulation.machine.require_cores()?;
    let (machine, cores) = (simulation.machine.name(), simulation.machine.total("core"));
    shape.check_leaves(machine, cores)?;
    let vertices = divided.vertex_count() as u64;
    require_memory(
        shape.instance_count() * BYTES_PER_INSTANCE
            + shape.level_count().min(3) * vertices * BYTES_PER_VERTEX_AND_LEVEL,
        || format!("shape `{shape}` on machine `{machine}`"),
        "use fewer instances or a smaller machine, or give hiersim more memory",
    )?;
    let memory_unit = MemoryUnit::of(&divided);
    let catalog = Catalog::new(divided, options.subsystems, &options.filters)?;
    let mut builder = Builder {
        simulation,
        policies: (policies, memory_unit),
        tree: ByInstance(Vec::new()),
        instances: ByInstance(Vec::new()),
        shares: Vec::new(),
        groups: Vec::new(),
        settings: FxHashMap::default(),
        forms: FxHashMap::default(),
    };
    let settings = builder.settings(shape.root(), 0)?;
    let matcher = Matcher::whole(
        Arc::new(catalog),
        settings.match_policy.clone(),
        options.traversal,
    );
    let matching = (settings.match_policy.clone(), options.traversal);
    let matcher = root_share(matcher, shape.root(), matching)
        .map_err(|error| shape.locate(shape.root(), error))?;
    builder.add(None, (shape.root(), 0), settings, matcher)?;
    let children = shape.instance_count() as usize - 1;
    builder.tree.0.reserve_exact(children);
    builder.instances.0.reserve_exact(children);
    for id in (0..shape.instance_count() as u32).map(InstanceId) {
        builder.add_children(id)?;
    }
    Ok((builder.tree, builder.instances, builder.shares))
}

/// That of an instance's graph, and its settings if it is a parent.
type Form = (Vec<u64>, Option<*const GroupSettings>);

struct Builder<'a> {
    simulation: &'a Simulation,
    policies: (&'a Rc<PolicyHost>, MemoryUnit),
    tree: Tree,
    instances: Instances,
    shares: Vec<Grant>,
    /// By instance, with its level.
    groups: Vec<(&'a Group, usize)>,
    settings: FxHashMap<(*const Group, usize), Rc<GroupSettings>>,
    /// Each with its number, and the first instance to have it.
    forms: FxHashMap<Form, (u32, InstanceId)>,
}

impl<'a> Builder<'a> {
    fn settings(&mut self, group: &Group, level: usize) -> Result<Rc<GroupSettings>, InputError> {
        if let Some(settings) = self.settings.get(&(group, level)) {
            return Ok(Rc::clone(settings));
        }
        let mut levels = self.simulation.levels.clone();
        for (key, value, line) in &group.settings {
            (levels.set(key, value))
                .map_err(|error| self.simulation.shape.locate(group, error.at_line(*line)))?;
        }
        let policy = levels.queue_policy.at(level);
        let reservation_depth = levels
            .reservation_depth
            .as_ref()
            .map(|depths| *depths.at(level));
        let depths = (*levels.queue_depth.at(level), reservation_depth);
        let settings = Rc::new(GroupSettings {
            queue: Arc::new(QueueSettings::new(
                policy,
                depths,
                // Counts cannot say which nodes are leaving.
                if self.simulation.is_elastic() {
                    Reservations::Pinned
                } else {
                    *levels.reservations.at(level)
                },
                !self.simulation.is_elastic(),
            )),
            backfills: policy.backfills(),
            has_custom_policy: policy.is_custom(),
            match_policy: levels.match_policy.at(level).clone(),
            accepts: group.accepts.clone(),
            routing: levels.routing.at(level).clone(),
            costs: levels
                .cost
                .at(level)
                .scaled(self.simulation.cost_scale)
                .costs_under(self.simulation.client),
            node_bounds: group.node_bounds,
        });
        self.settings.insert((group, level), Rc::clone(&settings));
        Ok(settings)
    }

    fn add_children(&mut self, parent: InstanceId) -> Result<(), InputError> {
        let (group, level) = self.groups[parent.0 as usize];
        let groups: Vec<&'a Group> = group.children().map(|child| &**child).collect();
        if groups.is_empty() {
            return Ok(());
        }
        let mut children = Vec::with_capacity(groups.len());
        for round in Round::ALL {
            let plans = plan_shares(self.instances[parent].matcher(), group, round);
            for plan in plans.map_err(|error| self.blame(parent, group, &error))? {
                let settings = self.settings(groups[plan.child], level + 1)?;
                let matching = (
                    settings.match_policy.clone(),
                    self.simulation.matching.traversal,
                );
                let mut ledger = self.instances[parent].ledger();
                let matcher = ledger.matcher_mut();
                let began = Instant::now();
                let delegate = |portion| matcher.delegate(portion, matching);
                let Some((grant, child)) = plan.portion.and_then(delegate) else {
                    let error = InputError::new(
                        format!("too little is left for its child number {}", plan.child),
                        "ask for less in that group, or use a larger machine",
                    );
                    return Err(self.blame(parent, groups[plan.child], &error));
                };
                children.push((
                    plan.child,
                    settings,
                    child,
                    grant,
                    (matcher.effort(), wall_time_since(began)),
                ));
            }
        }
        children.sort_by_key(|&(position, ..)| position);

        let first = self.tree.0.len() as u32;
        self.tree[parent].children = first..first + children.len() as u32;
        let sections = sections(&Vec::from_iter(groups.iter().map(|group| &group.accepts)));
        self.tree[parent].sections = sections.iter().max().map_or(0, |last| last + 1);
        for (position, settings, matcher, grant, allocation) in children {
            let child = self.add(
                Some(parent),
                (groups[position], level + 1),
                settings,
                matcher,
            )?;
            self.tree[child].allocation = allocation;
            self.tree[child].section = sections[position];
            self.shares.push(grant);
        }
        let mut examples: Vec<InstanceId> = self.tree.children(parent).collect();
        let likeness = |child: InstanceId| {
            (
                self.tree[child].form,
                Rc::as_ptr(&self.tree[child].settings),
            )
        };
        examples.sort_by_key(|&child| likeness(child));
        examples.dedup_by_key(|child| likeness(*child));
        self.tree[parent].examples = examples.into();
        Ok(())
    }

    fn add(
        &mut self,
        parent: Option<InstanceId>,
        (group, level): (&'a Group, usize),
        settings: Rc<GroupSettings>,
        mut matcher: Matcher,
    ) -> Result<InstanceId, InputError> {
        let reserved = settings.costs.cores.reserved;
        if reserved > 0 {
            matcher = matcher.without_cores(reserved, self.simulation.matching.traversal).ok_or_else(|| {
                InputError::new(
                    format!("an instance at level {level} would have no core left after reserving {reserved}"),
                    "lower `cores.reserved` in the cost profile, or give that level fewer instances",
                )
            })?;
        }
        let is_leaf = group.children().next().is_none();
        // Only siblings are compared, and the root has none.
        let form = parent.map_or(u32::MAX, |_| {
            let new = (
                self.forms.len() as u32,
                InstanceId(self.instances.0.len() as u32),
            );
            // What a parent can run also depends on the tree beneath it.
            let beneath = (!is_leaf).then_some(Rc::as_ptr(&settings));
            let (form, example) = *self.forms.entry((matcher.form(), beneath)).or_insert(new);
            if example != new.1 {
                matcher.share_layout_with(self.instances[example].matcher());
            }
            form
        });
        let (catalog, graph) = (matcher.catalog(), matcher.graph());
        let id = InstanceId(self.tree.0.len() as u32);
        let queue = Arc::clone(&settings.queue);
        self.groups.push((group, level));
        self.tree.0.push(InstanceInfo {
            parent,
            children: 0..0,
            examples: Box::default(),
            settings,
            section: 0,
            sections: 0,
            form,
            nodes: graph.count_of(catalog.node),
            cores: graph.count_of(catalog.core),
            leaves: group.leaves as u32,
            allocation: Default::default(),
        });
        if self.simulation.is_elastic() {
            let in_group = |error| self.simulation.shape.locate(group, error);
            (group.node_bounds.check(self.tree[id].nodes)).map_err(in_group)?;
            if let Some(obstacle) = matcher.obstacle_to_resizing() {
                let (shape, name) = (&self.simulation.shape, self.tree.name(id));
                return Err(InputError::new(
                    format!("shape `{shape}` cannot resize, as instance {name} {obstacle}"),
                    "give every instance whole nodes and leave out `--match-subsystems`, \
                     or use `--wide-jobs drain --resize never`",
                ));
            }
        }
        let introduce = || self.tree.introduce(id, self.simulation.seed, self.policies);
        let scheduler = Scheduler::new(matcher, queue, !is_leaf, introduce);
        self.instances
            .0
            .push(Instance::new(id, &self.tree[id], scheduler, is_leaf));
        Ok(id)
    }

    fn blame(&self, parent: InstanceId, group: &Group, cause: &InputError) -> InputError {
        let (shape, name) = (&self.simulation.shape, self.tree.name(parent));
        let problem = format!(
            "shape `{shape}` does not fit at instance {name}: {}",
            cause.problem()
        );
        shape.locate(group, InputError::new(problem, cause.remedy()))
    }
}
