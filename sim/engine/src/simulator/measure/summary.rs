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

            /// Its doc comment, which the manual gives as the meaning of its column.
            #[doc(hidden)]
            pub fn meaning(self) -> &'static str {
                match self { $(Metric::$metric => concat!($($doc),+).trim(),)+ }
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

// The manual prints these comments, with "Empty" for `None`.
metrics! {
    /// All jobs: the sum of the next five.
    Jobs headline, jobs: u64;
    /// Jobs that ran to their end.
    Completed headline, completed: u64;
    /// Jobs that were killed at their time limit or by the failure of a node, or that failed by
    /// themselves.
    Killed headline, killed: u64;
    /// Jobs that could never start: too large, held, or left without nodes.
    Rejected headline, rejected: u64;
    /// Jobs that their user cancelled.
    Cancelled, cancelled: u64;
    /// Jobs that were running or waiting at the deadline.
    Unfinished headline, unfinished: u64;
    /// Times that a job was queued again after a failure, its own or its node's.
    Requeues, requeues: u64;
    /// The most jobs that held resources at one time. `None` if an earlier release did not save it.
    PeakLiveJobs, peak_live_jobs: Option<u64>;

    /// The time from the first submission until the last job has released its resources. It
    /// includes starting the child instances.
    Makespan headline, makespan_s: f64;
    /// The makespan, plus the start of the root instance and the shutdown of the tree.
    Total, total_s: f64;
    /// What the allocation is charged: `nodes` × `total_s`, in hours. `None` if the machine has no
    /// nodes, or an earlier release did not save it.
    NodeHours headline, node_hours: Option<f64>;
    /// A makespan that no scheduler could beat with the same jobs and machine.
    LowerBound headline, lower_bound_s: f64;
    /// What sets that bound: `cores`, `gpus`, `memory`, `pool`, `chain` (of dependent jobs) or
    /// `arrivals`.
    LowerBoundBy, lower_bound_by: Bound;
    /// The time from the first submission to the last. `None` if an earlier release did not save
    /// it.
    ArrivalSpan, arrival_span_s: Option<Delay>;
    /// The time within the makespan in which some instance had a queue, or a client had jobs left
    /// to submit.
    Queued, queued_s: f64;
    /// The time from the first cancellation until the last cancelled job was gone.
    Cancelling, cancelling_s: Option<f64>;
    /// Jobs that started, divided by the makespan. `None` if that is zero.
    Throughput headline, throughput_jobs_per_s: Option<f64>;

    /// The mean time from submission to start, over the jobs that started.
    MeanWait headline, mean_wait_s: f64;
    /// The median of those waits, to three digits. `None` if no job started.
    P50Wait headline, p50_wait_s: Option<f64>;
    /// Their 95th percentile, to three digits.
    P95Wait headline, p95_wait_s: Option<f64>;
    /// Their 99th percentile, to three digits.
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

    /// The part of cores × makespan in which jobs ran, from 0 to 1. Attempts that were lost to
    /// failures do not count.
    Utilization headline, utilization: f64;
    /// As `utilization`, for the GPUs that jobs asked for and held. `None` if the machine has none.
    GpuUtilization headline, gpu_utilization: Option<f64>;
    /// Likewise for memory, of which a job takes whole vertices of the resource graph. `None` if
    /// the machine has none.
    MemoryUtilization headline, memory_utilization: Option<f64>;
    /// The mean demand of running jobs on the busiest shared pool, such as power or bandwidth,
    /// divided by its size.
    PoolUtilization headline, pool_utilization: Option<f64>;
    /// The highest demand on any shared pool, divided by its size.
    PeakPoolLoad headline, peak_pool_load: Option<f64>;
    /// How long the demand on some pool was above its size.
    PoolOverload, pool_overload_s: Delay;
    /// Of `cores`, `gpus`, `memory` and `pool`, the one of which jobs held the largest part during
    /// `queued_s`.
    Scarcest, scarcest: Option<Resource>;
    /// That part, from 0 to 1, to six places.
    ScarcestUse, scarcest_use: Option<f64>;
    /// The most memory that Flux brokers take on one node, in MiB. `None` if no cost profile states
    /// it.
    BrokerMemory, broker_memory_mib: Option<f64>;

    /// The jobs of the classes that `objective_classes` names. `None` without that setting, as are
    /// the next seven.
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

    /// The scheduler instances of the tree. A flat run has 1.
    Instances, instances: u64;
    /// The instances that have no children. A flat run has 1.
    Leaves headline, leaves: u64;
    /// The levels of the tree, with the root's. A flat run has 1.
    Levels headline, levels: u64;
    /// The machine's cores, with those that are set aside for services.
    MachineCores headline, machine_cores: u64;

    /// Calls of a matcher: attempts to place a job or a child instance.
    Decisions, decisions: u64;
    /// The vertices of the resource graph that hiersim's own search visited in those attempts.
    VerticesVisited, vertices_visited: u64;
    /// An estimate of the vertices that Fluxion's exhaustive, pruned walk would have visited. The
    /// simulated time of a match follows these.
    VerticesModelled, vertices_modelled: u64;
    /// Queries and changes of the planners, which track free resources over time. It counts the
    /// simulator's own work.
    PlannerOperations, planner_operations: u64;
    /// Events of the simulation. It counts the simulator's own work.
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
