//! The candidates that a study leaves open: where a search starts, and what is near a good one.

use std::sync::Arc;

use hiersim_base::input::InputError;
use hiersim_engine::{
    settings::{Setting, Simulation},
    workload::{CHAINS, Census, ClassList, Classes, MachineSize},
};

use super::{
    candidate::{Candidate, FLAT, Trial},
    case::Case,
    goal::Goal,
    neighbours, orders,
    partitions::Partitions,
    rounds::Rounds,
};
use crate::{
    launch::limits::ROUTINGS,
    results::Metric,
    sweep::{Plan, shapes},
};

/// A tree of up to this many leaves is built in a moment. Larger ones are tried last, smallest first.
const QUICK_LEAVES: u64 = 2048;
/// Where a search goes by estimates, it also starts from two levels for more leaves than this.
const MANY_CHILDREN: u64 = 256;
/// And from no larger leaves than this, as those take long to estimate and are seldom any good.
const MOST_CORES_OF_A_LEAF: u64 = 50_000;
/// More than this are the names of a log's jobs, rather than kinds of job to plan for.
const MOST_CLASSES: usize = 8;
/// A run that the deadline cut off is taken to need at most this many times as long.
const MOST_EXCESS: f64 = 8.0;

#[derive(Clone)]
pub(super) struct Space {
    /// Empty if the search is to find them.
    named_shapes: Vec<String>,
    routings: Vec<String>,
    /// `None` if the search is to find them. The first is the one that the study's runs have.
    orders: Option<Vec<String>>,
    size: MachineSize,
    node: MachineSize,
    fewest_cores: u64,
    census: Arc<Census>,
    /// Empty unless the search may give them children of their own.
    classes: Arc<Classes>,
    has_dependencies: bool,
    /// Whether a job that is wider than the leaves are at first can never run.
    rejects_wide_jobs: bool,
    finds_bundles: bool,
    goes_by_estimates: bool,
    /// Where the search starts. Empty if it is not to find the nodes.
    first_nodes: Vec<u64>,
    pub(super) fewest_nodes: u64,
}

impl Space {
    pub(super) fn new(plan: &Plan, case: &Case, goal: Goal) -> Result<Space, InputError> {
        let simulation = &case.seeds[0].simulation;
        let size = MachineSize::of(&simulation.machine);
        let mut classes = Classes::default();
        if plan.named_shapes().is_empty() {
            let sample = case.is_large().then_some(&*case.census);
            classes = several_classes(simulation, &size, sample)?.unwrap_or_default();
        }
        let stated = |setting| (plan.study.has(setting)).then(|| plan.values(setting).to_vec());
        let mut space = Space {
            named_shapes: plan.named_shapes().to_vec(),
            routings: stated(Setting::Routing)
                .unwrap_or_else(|| ROUTINGS.map(str::to_owned).into()),
            orders: stated(Setting::Order),
            size,
            node: case.node.clone(),
            fewest_cores: simulation.machine.fewest_cores_per_node(),
            census: Arc::clone(&case.census),
            classes: Arc::new(classes),
            has_dependencies: simulation.workload.has_dependencies(),
            rejects_wide_jobs: simulation.rejects_wide_jobs(),
            finds_bundles: plan.searches(Setting::Bundle),
            goes_by_estimates: case.is_large(),
            first_nodes: Vec::new(),
            fewest_nodes: case.fewest_nodes.max(case.census.widest),
        };
        if let Some(deadline_s) = goal.deadline_s.filter(|_| goal.saves_node_hours) {
            let chances = (0..=simulation.retries).map(|n| simulation.fail_rate.powi(n.into()));
            space.first_nodes = space.rounds().first_nodes(deadline_s, chances.sum());
        }
        Ok(space)
    }

    /// A warning for each class that the search would move in the order, and cannot.
    pub(super) fn gaps(&self) -> Vec<String> {
        let finds_orders = self.orders.is_none() && self.classes.share_an_instant;
        let names = self.classes.all.iter().flat_map(|class| class.name);
        let gap = |name| {
            format!(
                "no order that puts the class `{name}` first is tried, as --order cannot name it; \
                 rename it without `:`, `,` or outer spaces"
            )
        };
        let unnamed = names.filter(|name| finds_orders && !ClassList::can_name(name));
        unnamed.map(gap).collect()
    }

    /// What every gain is measured from. `None` for the nodes on which the search starts.
    pub(super) fn baseline(&self, nodes: Option<u64>) -> Candidate {
        Candidate {
            nodes: nodes.or(self.first_nodes.first().copied()),
            ..Candidate::new(FLAT, &self.routings[0])
        }
    }

    /// Where the search starts, in the order of trying.
    pub(super) fn first(&self) -> Vec<Candidate> {
        let flat = self.baseline(None);
        let under = |shapes: &[String], routings: &[String]| -> Vec<Candidate> {
            let one = |shape: &String, routing| Candidate {
                nodes: flat.nodes,
                ..Candidate::new(shape, routing)
            };
            let each = |routing| shapes.iter().map(move |shape| one(shape, routing));
            let all = routings.iter().flat_map(|name| each(name));
            all.filter(|candidate| self.may_win(candidate)).collect()
        };
        let (shapes, size) = (self.first_shapes(flat.nodes), self.size_of(flat.nodes));
        let (simplest, others) = self.routings.split_at(1);
        // Classes and bundles differ in their run times, which dealing in turn does not heed.
        let last = &self.routings[self.routings.len() - 1..];
        let plain = [
            under(&shapes, simplest),
            under(&self.partitions(&size).first(), last),
            under(&shapes, others),
        ]
        .concat();
        let reordered: Vec<Candidate> = match self.orders {
            Some(_) => plain.iter().flat_map(|from| self.reordered(from)).collect(),
            None => self.reordered(&flat),
        };
        // Bundles, chains and nodes can each matter more than the tree, so they come early.
        let mut likely = under(&shapes, last);
        likely.truncate(1);
        likely.push(flat.clone());
        let mut early = Vec::new();
        for from in &likely {
            early.extend(self.chains_first(from));
            early.extend(
                self.bundled(from)
                    .into_iter()
                    .filter(|_| self.finds_bundles),
            );
            let others = self.first_nodes.iter().skip(1);
            early.extend(others.flat_map(|&nodes| self.moved(from, nodes)));
        }
        // So can children for classes, which are among the first few.
        let head = if self.classes.all.iter().any(|class| class.widest > 1) {
            3
        } else {
            1
        };
        let (head, rest) = plain.split_at(plain.len().min(head));
        [head, &early, rest, &reordered].concat()
    }

    /// Those that are one step from a good one.
    pub(super) fn near(&self, trial: &Trial, goal: Goal) -> Vec<Candidate> {
        let from = &trial.candidate;
        let mut near = Vec::new();
        if let Some((nodes, usable_s)) = from.nodes.zip(goal.usable_s()) {
            let others = self
                .rounds()
                .nodes_near(nodes, self.needed_s(trial) / usable_s);
            near.extend(others.into_iter().flat_map(|nodes| self.moved(from, nodes)));
        }
        if self.finds_bundles {
            let bundles = self.rounds().bundles_near(trial.nodes(), trial.bundle());
            near.extend(bundles.into_iter().map(|tasks| with_bundle(from, tasks)));
        }
        near.extend(self.routings.iter().map(|routing| Candidate {
            routing: routing.clone(),
            ..from.clone()
        }));
        if self.named_shapes.is_empty() {
            let shapes = self.partitions(&self.size_of(from.nodes)).near(&from.shape);
            let reshaped = shapes.into_iter().map(|shape| Candidate {
                shape,
                ..from.clone()
            });
            near.extend(reshaped.filter(|candidate| self.may_win(candidate)));
        }
        near.extend(self.chains_first(from));
        near.extend(self.reordered(from));
        near
    }

    /// The like of a candidate on more nodes, up to all that there are. Empty if those are settled.
    pub(super) fn widened(&self, from: &Candidate) -> Vec<Candidate> {
        let (most, Some(nodes)) = (self.size.nodes, from.nodes) else {
            return Vec::new();
        };
        let mut more = vec![nodes + nodes.div_ceil(8), 2 * nodes];
        more.retain(|&count| count < most);
        more.extend((nodes < most).then_some(most));
        more.dedup();
        let moved = more.into_iter().flat_map(|count| self.moved(from, count));
        moved.map(|candidate| self.canonical(candidate)).collect()
    }

    /// With bundles of very different sizes.
    pub(super) fn bundled(&self, from: &Candidate) -> Vec<Candidate> {
        let nodes = from.nodes.unwrap_or(self.size.nodes.max(1));
        let bundles = self.rounds().first_bundles(nodes).into_iter();
        bundles.map(|tasks| with_bundle(from, tasks)).collect()
    }

    /// A flat instance routes nothing, so it is one candidate under every routing. Likewise, chains
    /// come first anyway unless there are more than can run together.
    pub(super) fn canonical(&self, mut candidate: Candidate) -> Candidate {
        if candidate.shape == FLAT {
            candidate.routing = self.routings[0].clone();
        }
        if let Some(chains) = self
            .census
            .chains
            .as_ref()
            .filter(|_| self.orders.is_none())
        {
            let nodes = candidate.nodes.unwrap_or(self.size.nodes.max(1)) as f64;
            let compete = chains.has_links
                && chains.count > 1
                && chains.count as f64 * self.census.largest_share > nodes;
            candidate
                .order
                .take_if(|order| order.as_str() == CHAINS && !compete);
        }
        candidate
    }

    /// Whether some job is known to fit no leaf.
    pub(super) fn is_too_fine(&self, candidate: &Candidate) -> bool {
        (self.partitions(&self.size_of(candidate.nodes))).is_too_fine(&candidate.shape)
    }

    fn first_shapes(&self, nodes: Option<u64>) -> Vec<String> {
        if !self.named_shapes.is_empty() {
            return self.named_shapes.clone();
        }
        let size = self.size_of(nodes);
        let mut shapes = shapes::automatic(&size, self.fewest_cores);
        if self.goes_by_estimates {
            // One parent would take minutes to start thousands of leaves.
            for leaves in [32, 8, 2].map(|nodes| size.nodes / nodes) {
                let pair = [leaves.isqrt(); 2];
                shapes.extend((leaves > MANY_CHILDREN).then(|| neighbours::shape_of(&pair)));
            }
            shapes.retain(|shape| size.cores / leaves_of(shape) <= MOST_CORES_OF_A_LEAF);
        }
        // Among the quick ones, about one leaf for each node is seldom far off.
        shapes.sort_by_cached_key(|shape| {
            let leaves = leaves_of(shape);
            (
                if self.goes_by_estimates {
                    0
                } else {
                    leaves.max(QUICK_LEAVES)
                },
                leaves.ilog2().abs_diff(size.nodes.max(1).ilog2()),
            )
        });
        shapes
    }

    /// The like of a candidate on other nodes.
    fn moved(&self, from: &Candidate, nodes: u64) -> Vec<Candidate> {
        let present = from.nodes.unwrap_or(nodes);
        let shapes = match neighbours::resized(&from.shape, present, nodes) {
            _ if !self.named_shapes.is_empty() => vec![from.shape.clone()],
            Some(shape) => vec![shape],
            None => self.partitions(&self.size_of(Some(nodes))).first(),
        };
        let bundle =
            (from.bundle).map_or(1, |tasks| self.rounds().bundle_on(nodes, present, tasks));
        let moved = |shape| Candidate {
            nodes: Some(nodes),
            shape,
            ..with_bundle(from, bundle)
        };
        shapes.into_iter().map(moved).collect()
    }

    /// How long it takes, or would at its pace so far.
    fn needed_s(&self, trial: &Trial) -> f64 {
        let configuration = trial.configuration();
        let ended = configuration.count(Metric::Jobs) - configuration.count(Metric::Unfinished);
        trial.total_s() * (self.census.jobs as f64 / ended).min(MOST_EXCESS)
    }

    fn chains_first(&self, from: &Candidate) -> Option<Candidate> {
        (self.has_dependencies && self.orders.is_none()).then(|| Candidate {
            order: Some(CHAINS.to_owned()),
            ..from.clone()
        })
    }

    fn reordered(&self, from: &Candidate) -> Vec<Candidate> {
        let (orders, usual) = match &self.orders {
            Some(stated) => (stated.clone(), &*stated[0]),
            None => {
                let present = from.order.as_deref().unwrap_or_default();
                let mut orders = orders::near(present, &self.classes);
                orders.extend((present == CHAINS).then(String::new));
                (orders, "")
            }
        };
        let ordered = |order: String| Candidate {
            order: Some(order).filter(|order| order != usual),
            ..from.clone()
        };
        orders.into_iter().map(ordered).collect()
    }

    fn may_win(&self, candidate: &Candidate) -> bool {
        !(self.rejects_wide_jobs && self.is_too_fine(candidate))
    }

    /// That of an allocation, were all its nodes like the first.
    fn size_of(&self, nodes: Option<u64>) -> MachineSize {
        let node = &self.node;
        nodes.map_or(self.size.clone(), |nodes| MachineSize {
            nodes,
            cores: nodes * node.cores,
            gpus: nodes * node.gpus,
            memory: nodes * node.memory,
            ..self.size.clone()
        })
    }

    fn partitions<'a>(&'a self, machine: &'a MachineSize) -> Partitions<'a> {
        Partitions {
            classes: &self.classes,
            machine,
        }
    }

    fn rounds(&self) -> Rounds<'_> {
        Rounds {
            census: &self.census,
            fewest_nodes: self.fewest_nodes,
            most_nodes: self.size.nodes.max(1),
        }
    }
}

fn leaves_of(shape: &str) -> u64 {
    neighbours::fan_outs(shape).into_iter().flatten().product()
}

fn with_bundle(from: &Candidate, tasks: u64) -> Candidate {
    Candidate {
        bundle: (tasks > 1).then_some(tasks),
        ..from.clone()
    }
}

/// The trees with children for classes from which a search of the plan's first case would start.
pub(crate) fn shapes_for_classes(plan: &Plan) -> Result<Vec<String>, InputError> {
    let simulation = plan.run(0)?.simulation;
    let machine = &MachineSize::of(&simulation.machine);
    let classes = &several_classes(&simulation, machine, None)?.unwrap_or_default();
    Ok(Partitions { classes, machine }.first())
}

/// `None` if there is only one, or there are too many. A `sample` saves a pass over all the jobs.
fn several_classes(
    simulation: &Simulation,
    size: &MachineSize,
    sample: Option<&Census>,
) -> Result<Option<Classes>, InputError> {
    let labels = simulation.workload.labels();
    if labels.iter().all(|it| it.class() == labels[0].class()) {
        return Ok(None);
    }
    let workload = match sample {
        Some(census) => &simulation.workload.listing(census.sample.clone()),
        None => &simulation.workload,
    };
    let jobs = workload.jobs(
        &MachineSize::of(simulation.machine.whole()),
        simulation.seed,
    )?;
    Ok(Classes::of(jobs, size, MOST_CLASSES)?.filter(|classes| classes.all.len() > 1))
}
