//! The results of a run. Each is one row of the table here, which makes it a field of [`Summary`],
//! a [`Metric`] and a column of `runs.csv`.

use hiersim_base::time::Delay;

use super::{
    resources::{Bound, Resource},
    value::{Field, MetricValue},
};

use crate::settings::Objective;

macro_rules! metrics {
    ($(
        $(#[doc = $doc:literal])+
        $metric:ident $($headline:ident)?, $field:ident: $type:ty;
    )+) => {
        /// The results of one simulation. A field has the name of its column of `runs.csv`, and
        /// those that end in `_s` are seconds.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Summary { $($(#[doc = $doc])+ pub $field: $type,)+ }

        /// Names one field of a [`Summary`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Metric { $($(#[doc = $doc])+ $metric,)+ }

        impl Metric {
            /// In the order of their columns.
            pub const ALL: &[Metric] = &[$(Metric::$metric),+];

            /// That of its field and its column.
            pub fn name(self) -> &'static str {
                match self { $(Metric::$metric => stringify!($field),)+ }
            }

            /// Whether a ranking in JSON gives its mean over the seeds.
            pub fn is_headline(self) -> bool {
                match self { $(Metric::$metric => stringify!($($headline)?) == "headline",)+ }
            }
        }

        impl Summary {
            /// The field that `metric` names.
            pub fn get(&self, metric: Metric) -> MetricValue {
                match metric { $(Metric::$metric => self.$field.value(),)+ }
            }

            /// Reads each field from its cell of a table.
            ///
            /// # Errors
            ///
            /// The first metric whose cell is missing, or is no value of its type.
            pub fn from_cells<T: AsRef<str>>(
                cell: impl Fn(Metric) -> Option<T>,
            ) -> Result<Summary, Metric> {
                Ok(Summary {
                    $($field: cell(Metric::$metric)
                        .and_then(|text| Field::parse(text.as_ref()))
                        .ok_or(Metric::$metric)?,)+
                })
            }
        }
    };
}

metrics! {
    /// The sum of the next five.
    Jobs headline, jobs: u64;
    /// Jobs that ran to their end.
    Completed headline, completed: u64;
    /// Jobs that were killed at their limit or by the failure of a node, or that failed by themselves.
    Killed headline, killed: u64;
    /// Jobs that could never start: too large, held, or left without nodes.
    Rejected headline, rejected: u64;
    /// Jobs that their user cancelled.
    Cancelled, cancelled: u64;
    /// Jobs that were running or waiting at the deadline.
    Unfinished headline, unfinished: u64;
    /// Times that a job was queued again after a failure, its own or its node's.
    Requeues, requeues: u64;
    /// The most jobs that held resources at one time. `None` if saved results do not say.
    PeakLiveJobs, peak_live_jobs: Option<u64>;

    /// From the first submission to the last release.
    Makespan headline, makespan_s: f64;
    /// The makespan, with the root's start and the tree's shutdown.
    Total, total_s: f64;
    /// What the allocation is charged: its nodes times `total_s`. `None` if the machine has no
    /// nodes, or saved results do not say.
    NodeHours headline, node_hours: Option<f64>;
    /// No scheduler could have run the same jobs in a shorter makespan.
    LowerBound headline, lower_bound_s: f64;
    /// What sets that bound.
    LowerBoundBy, lower_bound_by: Bound;
    /// From the first submission to the last. `None` if saved results do not say.
    ArrivalSpan, arrival_span_s: Option<Delay>;
    /// The time within the makespan in which some instance had a queue.
    Queued, queued_s: f64;
    /// From the first cancellation until the last cancelled job was gone.
    Cancelling, cancelling_s: Option<f64>;
    /// Jobs that started, for each second of the makespan. `None` if that is zero.
    Throughput headline, throughput_jobs_per_s: Option<f64>;

    /// From submission to start, over the jobs that started.
    MeanWait headline, mean_wait_s: f64;
    /// The median wait. `None` if no job started.
    P50Wait headline, p50_wait_s: Option<f64>;
    /// The 95th percentile of the waits.
    P95Wait headline, p95_wait_s: Option<f64>;
    /// The 99th percentile of the waits.
    P99Wait headline, p99_wait_s: Option<f64>;
    /// The longest wait.
    MaxWait headline, max_wait_s: Option<f64>;
    /// The mean of `max(1, (wait + run) / max(run, 10 s))` over the jobs that started.
    Slowdown headline, mean_bounded_slowdown: f64;
    /// The mean wait that a log gives for the jobs that started. `None` if it has no starts.
    LoggedMeanWait headline, logged_mean_wait_s: Option<f64>;
    /// The median of the log's waits.
    LoggedP50Wait headline, logged_p50_wait_s: Option<f64>;
    /// The 95th percentile of the log's waits.
    LoggedP95Wait headline, logged_p95_wait_s: Option<f64>;

    /// The part of the machine's core time in the makespan that jobs ran for.
    Utilization headline, utilization: f64;
    /// Likewise of its GPUs. `None` if it has none.
    GpuUtilization headline, gpu_utilization: Option<f64>;
    /// Likewise of its memory.
    MemoryUtilization headline, memory_utilization: Option<f64>;
    /// Likewise of its busiest shared pool, such as power or bandwidth.
    PoolUtilization headline, pool_utilization: Option<f64>;
    /// The highest demand on any shared pool, over its size.
    PeakPoolLoad headline, peak_pool_load: Option<f64>;
    /// How long the demand on some pool was over its size.
    PoolOverload, pool_overload_s: Delay;
    /// The resource of which jobs held the largest part while some instance had a queue.
    Scarcest, scarcest: Option<Resource>;
    /// That part, to six places.
    ScarcestUse, scarcest_use: Option<f64>;
    /// The most that brokers take on one node. `None` if no cost profile states their memory.
    BrokerMemory, broker_memory_mib: Option<f64>;

    /// The jobs of the classes that the objective is limited to. `None` if it counts all.
    ObjectiveJobs headline, objective_jobs: Option<u64>;
    /// Those of them that ran to their end.
    ObjectiveCompleted, objective_completed: Option<u64>;
    /// Those of them that could never start.
    ObjectiveRejected, objective_rejected: Option<u64>;
    /// From their first submission to their last release, or to the deadline if that cuts one off.
    ObjectiveMakespan headline, objective_makespan_s: Option<f64>;
    /// Even with the machine to themselves, they could not have taken less.
    ObjectiveLowerBound headline, objective_lower_bound_s: Option<f64>;
    /// Their mean wait.
    ObjectiveMeanWait, objective_mean_wait_s: Option<f64>;
    /// The 95th percentile of their waits.
    ObjectiveP95Wait, objective_p95_wait_s: Option<f64>;
    /// Their mean bounded slowdown.
    ObjectiveSlowdown, objective_mean_bounded_slowdown: Option<f64>;

    /// The scheduler instances of the tree.
    Instances, instances: u64;
    /// Those that have no children.
    Leaves headline, leaves: u64;
    /// The depth of the tree, which is 1 if it is flat.
    Levels headline, levels: u64;
    /// With those that are reserved for services.
    MachineCores headline, machine_cores: u64;

    /// Attempts to place a job or a child instance.
    Decisions, decisions: u64;
    /// By hiersim's own traversal, in those attempts.
    VerticesVisited, vertices_visited: u64;
    /// An estimate of the vertices that Fluxion's walk would have visited, on which costs are charged.
    VerticesModelled, vertices_modelled: u64;
    /// Queries and changes of the planners.
    PlannerOperations, planner_operations: u64;
    /// Events of the simulation.
    EventsHandled, events_handled: u64;
}

impl Metric {
    /// The one that an objective judges runs by.
    pub fn of(objective: Objective) -> Metric {
        match objective {
            Objective::Makespan => Metric::Makespan,
            Objective::MeanWait => Metric::MeanWait,
            Objective::P95Wait => Metric::P95Wait,
            Objective::Slowdown => Metric::Slowdown,
            Objective::Completed => Metric::Completed,
        }
    }

    /// Whether its unit is the second.
    #[doc(hidden)]
    pub fn is_time(self) -> bool {
        self.name().ends_with("_s") && self != Metric::Throughput
    }
}

impl Summary {
    /// As a table keeps it, to nine places. Saved results then rank just as new ones do.
    #[doc(hidden)]
    pub fn rounded(&self) -> Summary {
        Summary::from_cells(|metric| Some(self.get(metric).to_string()))
            .expect("every field reads what it writes")
    }
}
