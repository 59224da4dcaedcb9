//! The candidates that a study leaves open: where a search starts, and what is near a good one.

use hiersim_base::input::InputError;
use hiersim_engine::{
    settings::{Setting, Simulation, WideJobs},
    workload::{ClassList, Classes, MachineSize},
};

use super::{
    candidate::{Candidate, FLAT},
    neighbours, orders,
    partitions::Partitions,
};
use crate::{
    launch::limits::ROUTINGS,
    sweep::{Plan, shapes},
};

/// A tree of up to this many leaves is built in a moment. Larger ones are tried last, smallest first.
const QUICK_LEAVES: u64 = 2048;
/// More than this are the names of a log's jobs, rather than kinds of job to plan for.
const MOST_CLASSES: usize = 8;

pub(super) struct Space {
    /// Whether no shape was named.
    is_free: bool,
    shapes: Vec<String>,
    routings: Vec<String>,
    /// `None` if the search is to find them. The first is the one that the study's runs have.
    orders: Option<Vec<String>>,
    size: MachineSize,
    /// Empty unless the search may give them children of their own.
    classes: Classes,
    /// Whether a job that is wider than the leaves are at first can never run.
    rejects_wide_jobs: bool,
}

impl Space {
    pub(super) fn new(plan: &Plan, is_free: bool) -> Result<Space, InputError> {
        let (machine, mut shapes) = (&plan.machines[0], plan.values(Setting::Shape).to_vec());
        let (size, simulation) = (MachineSize::of(machine), plan.run(0)?.simulation);
        let mut classes = Classes::default();
        if is_free {
            shapes = shapes::automatic(&size, machine.fewest_cores_per_node());
            // Among the quick ones, about one leaf for each node is seldom far off.
            shapes.sort_by_cached_key(|shape| {
                let leaves: u64 = neighbours::fan_outs(shape).into_iter().flatten().product();
                (
                    leaves.max(QUICK_LEAVES),
                    leaves.ilog2().abs_diff(size.nodes.max(1).ilog2()),
                )
            });
            classes = several_classes(&simulation, &size)?.unwrap_or_default();
        }
        let stated = |setting| (plan.study.has(setting)).then(|| plan.values(setting).to_vec());
        Ok(Space {
            is_free,
            shapes,
            routings: stated(Setting::Routing)
                .unwrap_or_else(|| ROUTINGS.map(str::to_owned).into()),
            orders: stated(Setting::Order),
            size,
            classes,
            rejects_wide_jobs: simulation.wide_jobs == WideJobs::Reject,
        })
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

    /// What every gain is measured from.
    pub(super) fn baseline(&self) -> Candidate {
        Candidate::new(FLAT, &self.routings[0])
    }

    /// Where the search starts, in the order of trying.
    pub(super) fn first(&self) -> Vec<Candidate> {
        let under = |shapes: &[String], routings: &[String]| -> Vec<Candidate> {
            let each = |routing| shapes.iter().map(move |own| Candidate::new(own, routing));
            routings.iter().flat_map(|name| each(name)).collect()
        };
        let (simplest, others) = self.routings.split_at(1);
        // Classes differ in their run times, which dealing in turn does not heed.
        let last = &self.routings[self.routings.len() - 1..];
        let mut all = [
            under(&self.shapes, simplest),
            under(&self.partitions().first(), last),
            under(&self.shapes, others),
        ]
        .concat();
        all.retain(|candidate| self.may_win(&candidate.shape));
        let reordered: Vec<Candidate> = match self.orders {
            Some(_) => all.iter().flat_map(|from| self.reordered(from)).collect(),
            None => self.reordered(&self.baseline()),
        };
        [all, reordered].concat()
    }

    /// Those that are one step from a good one.
    pub(super) fn near(&self, from: &Candidate) -> Vec<Candidate> {
        let routed = |routing: &String| Candidate {
            routing: routing.clone(),
            ..from.clone()
        };
        let shapes = (self.is_free).then(|| self.partitions().near(&from.shape));
        let shapes = shapes.into_iter().flatten();
        let reshaped = shapes.filter(|shape| self.may_win(shape));
        let reshaped = reshaped.map(|shape| Candidate {
            shape,
            ..from.clone()
        });
        let rerouted = self.routings.iter().map(routed);
        (rerouted.chain(reshaped).chain(self.reordered(from))).collect()
    }

    /// A flat instance routes nothing, so it is one candidate under every routing.
    pub(super) fn canonical(&self, mut candidate: Candidate) -> Candidate {
        if candidate.shape == FLAT {
            candidate.routing = self.routings[0].clone();
        }
        candidate
    }

    fn reordered(&self, from: &Candidate) -> Vec<Candidate> {
        let (orders, usual) = match &self.orders {
            Some(stated) => (stated.clone(), &*stated[0]),
            None => {
                let present = from.order.as_deref().unwrap_or_default();
                (orders::near(present, &self.classes), "")
            }
        };
        let ordered = |order: String| Candidate {
            order: Some(order).filter(|order| order != usual),
            ..from.clone()
        };
        orders.into_iter().map(ordered).collect()
    }

    fn may_win(&self, shape: &str) -> bool {
        !(self.rejects_wide_jobs && self.is_too_fine(shape))
    }

    /// Whether some job is known to fit no leaf.
    pub(super) fn is_too_fine(&self, shape: &str) -> bool {
        self.partitions().is_too_fine(shape)
    }

    fn partitions(&self) -> Partitions<'_> {
        Partitions {
            classes: &self.classes,
            machine: &self.size,
        }
    }
}

/// The trees with children for classes from which a search of the plan's first case would start.
pub(crate) fn shapes_for_classes(plan: &Plan) -> Result<Vec<String>, InputError> {
    Ok(Space::new(plan, true)?.partitions().first())
}

/// `None` if there is only one, or there are too many.
fn several_classes(
    simulation: &Simulation,
    size: &MachineSize,
) -> Result<Option<Classes>, InputError> {
    let labels = simulation.workload.labels();
    if labels.iter().all(|labels| labels.class().is_none()) {
        return Ok(None);
    }
    let jobs = simulation.workload.jobs(size, simulation.seed)?;
    Ok(Classes::of(jobs, size, MOST_CLASSES)?.filter(|classes| classes.all.len() > 1))
}
