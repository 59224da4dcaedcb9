//! Builds the tree before the clock starts, so that a shape that cannot be had is refused at once.

use std::{rc::Rc, sync::Arc, time::Instant};

use rustc_hash::FxHashMap;

use super::{
    Simulation,
    instance::{Account, Instance, InstanceId, Instances, Life, Role, Share},
    links::Links,
    routing::Router,
    scheduling::wall_time_since,
};
use crate::{
    hierarchy::{Group, Round, plan_shares, root_share},
    input::{InputError, require_memory},
    matcher::{Catalog, Matcher},
    policy::{PolicyHost, PolicyInstance},
    queue::{QueueSettings, Scheduler},
    time::Time,
};

/// Both are a little over the peaks that were measured. Each level has its own graph of the
/// machine, but deep in a tree like instances share most of theirs.
const BYTES_PER_INSTANCE: u64 = 2600;
const BYTES_PER_VERTEX_AND_LEVEL: u64 = 45;

pub(super) fn build(
    simulation: &Simulation,
    policies: &Rc<PolicyHost>,
) -> Result<Instances, InputError> {
    let (shape, options) = (&simulation.shape, &simulation.matching);
    simulation.machine.require_kind("core")?;
    let (machine, cores) = (simulation.machine.name(), simulation.machine.total("core"));
    shape.check_leaves(machine, cores)?;
    let vertices = simulation.machine.vertex_count() as u64;
    require_memory(
        shape.instance_count() * BYTES_PER_INSTANCE
            + shape.level_count().min(3) * vertices * BYTES_PER_VERTEX_AND_LEVEL,
        || format!("shape `{shape}` on machine `{machine}`"),
        "use fewer instances or a smaller machine, or give hiersim more memory",
    )?;
    let catalog = Catalog::new(
        Arc::clone(&simulation.machine),
        options.subsystems,
        &options.filters,
    )?;
    let mut builder = Builder {
        simulation,
        policies,
        instances: Instances(Vec::new()),
        groups: Vec::new(),
        roles: FxHashMap::default(),
        forms: FxHashMap::default(),
    };
    let role = builder.role(shape.root(), 0)?;
    let matcher = Matcher::whole(
        Arc::new(catalog),
        role.match_policy.clone(),
        options.traversal,
    );
    let settings = (role.match_policy.clone(), options.traversal);
    let matcher = root_share(matcher, shape.root(), settings)
        .map_err(|error| shape.locate(shape.root(), error))?;
    builder.add(None, (shape.root(), 0), role, matcher)?;
    builder
        .instances
        .0
        .reserve_exact(shape.instance_count() as usize - 1);
    for id in (0..shape.instance_count() as u32).map(InstanceId) {
        builder.add_children(id)?;
    }
    Ok(builder.instances)
}

struct Builder<'a> {
    simulation: &'a Simulation,
    policies: &'a Rc<PolicyHost>,
    instances: Instances,
    /// By instance, with its level.
    groups: Vec<(&'a Group, usize)>,
    roles: FxHashMap<(*const Group, usize), Arc<Role>>,
    /// Each with its number, and the first instance to have it.
    forms: FxHashMap<Vec<u64>, (u32, InstanceId)>,
}

impl<'a> Builder<'a> {
    fn role(&mut self, group: &Group, level: usize) -> Result<Arc<Role>, InputError> {
        if let Some(role) = self.roles.get(&(group, level)) {
            return Ok(Arc::clone(role));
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
        let role = Arc::new(Role {
            queue: Arc::new(QueueSettings::new(
                policy,
                depths,
                *levels.reservations.at(level),
            )),
            backfills: policy.backfills(),
            match_policy: levels.match_policy.at(level).clone(),
            routing: *levels.routing.at(level),
            costs: Arc::clone(&levels.cost.at(level).costs),
        });
        self.roles.insert((group, level), Arc::clone(&role));
        Ok(role)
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
                let role = self.role(groups[plan.child], level + 1)?;
                let settings = (
                    role.match_policy.clone(),
                    self.simulation.matching.traversal,
                );
                let matcher = &mut self.instances[parent].scheduler.matcher;
                let began = Instant::now();
                let delegate = |portion| matcher.delegate(portion, settings);
                let Some((grant, child)) = plan.portion.and_then(delegate) else {
                    let error = InputError::new(
                        format!("too little is left for its child number {}", plan.child),
                        "ask for less in that group, or use a larger machine",
                    );
                    return Err(self.blame(parent, groups[plan.child], &error));
                };
                children.push((
                    plan.child,
                    role,
                    child,
                    grant,
                    (matcher.effort(), wall_time_since(began)),
                ));
            }
        }
        children.sort_by_key(|&(position, ..)| position);

        let first = self.instances.0.len() as u32;
        for (position, role, matcher, grant, allocation) in children {
            let child = self.add(
                Some((parent, position)),
                (groups[position], level + 1),
                role,
                matcher,
            )?;
            (child.share, child.allocation) = (Some(Share::Held(grant)), allocation);
        }
        self.instances[parent].children = first..self.instances.0.len() as u32;
        self.instances[parent].router = Some(Box::new(Router::new(&self.instances, parent)));
        Ok(())
    }

    fn add(
        &mut self,
        place: Option<(InstanceId, usize)>,
        (group, level): (&'a Group, usize),
        role: Arc<Role>,
        mut matcher: Matcher,
    ) -> Result<&mut Instance, InputError> {
        let parent = place.map(|(parent, _)| parent);
        let reserved = role.costs.cores.reserved;
        if reserved > 0 {
            matcher = matcher.without_cores(reserved, self.simulation.matching.traversal).ok_or_else(|| {
                InputError::new(
                    format!("an instance at level {level} would have no core left after reserving {reserved}"),
                    "lower `cores.reserved` in the cost profile, or give that level fewer instances",
                )
            })?;
        }
        // Only siblings are compared, and the root has none.
        let form = parent.map_or(u32::MAX, |_| {
            let new = (
                self.forms.len() as u32,
                InstanceId(self.instances.0.len() as u32),
            );
            let (form, example) = *self.forms.entry(matcher.form()).or_insert(new);
            if example != new.1 {
                matcher.share_layout_with(self.instances[example].matcher());
            }
            form
        });
        let (catalog, graph) = (matcher.catalog(), matcher.graph());
        let nodes = || graph.of_kind(catalog.node);
        let (node_count, cores) = (
            nodes().count() as u32,
            graph.of_kind(catalog.core).count() as u32,
        );
        let nodes_up = nodes().filter(|&node| matcher.is_reachable(node)).count() as u32;
        let for_policy = || PolicyInstance {
            name: place.map_or("0".to_owned(), |(parent, position)| {
                format!("{}.{position}", self.instances.name(parent))
            }),
            cores,
            nodes: node_count,
            seed: self.simulation.seed,
            host: Rc::clone(self.policies),
        };
        let has_children = group.children().next().is_some();
        let scheduler = Scheduler::new(matcher, Arc::clone(&role.queue), has_children, for_policy);
        self.groups.push((group, level));
        self.instances.0.push(Instance {
            lines: Default::default(),
            parent,
            children: 0..0,
            form,
            nodes: node_count,
            nodes_up,
            cores,
            leaves: group.leaves as u32,
            share: None,
            allocation: Default::default(),
            life: Life::Stopped,
            is_draining: false,
            awaits_review: false,
            inbox: Default::default(),
            stations: Default::default(),
            own_delay: Default::default(),
            threads_at_work: 0,
            links: parent.and_then(|_| Links::new(&role.costs.link)),
            router: None,
            alarm: Time::ZERO,
            outstanding: 0,
            reported_load: 0,
            live: 0,
            busy_cores: 0,
            account: Account::default(),
            scheduler,
            role,
        });
        Ok(self.instances.0.last_mut().expect("one was just added"))
    }

    fn blame(&self, parent: InstanceId, group: &Group, cause: &InputError) -> InputError {
        let (shape, name) = (&self.simulation.shape, self.instances.name(parent));
        let problem = format!(
            "shape `{shape}` does not fit at instance {name}: {}",
            cause.problem()
        );
        shape.locate(group, InputError::new(problem, cause.remedy()))
    }
}
