//! One piece of repeatable work for the planner, the matcher or the engine.

use std::{collections::BTreeMap, hint::black_box, sync::Arc};

use hiersim_base::{
    input::InputError,
    random::random_stream,
    time::{Delay, Time},
};
use hiersim_engine::simulator::{Detail, JobRecord, Outcome, Recorder, Simulation};
use hiersim_resource::{jobspec::Jobspec, matcher::Matcher, planner, planner::Planner};
use rand::RngExt;

use super::schedule::Schedule;
use crate::{Cancellation, Error, external::ONE_CORE};

/// Of each type in a planner case.
const CAPACITY: u64 = 1024;
const PACKED_JOBS: u64 = 1000;
const BACKLOG_JOBS: usize = 160;
/// In a planner case or a backlog, one job in this many is withdrawn, which leaves gaps to fill.
const WITHDRAWAL_PERIOD: usize = 5;

pub(super) const MAKESPAN: &str = "makespan_s";
pub(super) const VISITS: &str = "vertices_visited";
const OPERATIONS: &str = "planner_operations";
const EVENTS: &str = "events";

/// What a case took, by name. Less is better for all of them.
pub(super) type Measures = BTreeMap<String, f64>;

pub(super) struct Case {
    pub(super) name: String,
    /// Those that are not at their defaults.
    pub(super) settings: BTreeMap<String, String>,
    pub(super) work: Work,
}

pub(super) struct Observation {
    pub(super) measures: Measures,
    pub(super) schedule: Schedule,
    pub(super) warnings: Vec<String>,
}

struct Observer<'a> {
    schedule: Schedule,
    warnings: Vec<String>,
    cancellation: &'a Cancellation,
}

impl Recorder for Observer<'_> {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn job(&mut self, job: &JobRecord) {
        self.schedule.push_ended(job);
    }

    fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
        !self.cancellation.is_cancelled()
    }
}

pub(super) enum Work {
    /// Jobs go into one planner, each at its earliest fit.
    Packing {
        types: usize,
        jobs: Vec<PlannedJob>,
    },
    /// Jobspecs go to one matcher, with the machine and the root's options of a simulation.
    Matching(Box<Simulation>, Requests),
    Simulating(Box<Simulation>),
}

pub(super) struct PlannedJob {
    submit: Time,
    duration: Delay,
    counts: Vec<u64>,
}

#[derive(Clone)]
pub(super) enum Requests {
    /// This one is allocated until the machine is full.
    Fill(Jobspec),
    /// Each is allocated or else reserved.
    Backlog(Vec<Jobspec>),
}

impl Requests {
    pub(super) fn fill() -> Result<Requests, InputError> {
        Jobspec::parse(ONE_CORE).map(Requests::Fill)
    }

    /// Whole nodes, from 1 to 16 of them.
    pub(super) fn backlog() -> Result<Requests, InputError> {
        let mut random = random_stream(1, "backlog", 0);
        let jobspec = |_| {
            let nodes = 1 << random.random_range(0..5_u32);
            let seconds = 600 * random.random_range(1..=12_u32);
            Jobspec::parse(&format!(
                "{{resources: [{{type: node, count: {nodes}, exclusive: true}}], \
                 attributes: {{system: {{duration: {seconds}}}}}}}"
            ))
        };
        let jobspecs = (0..BACKLOG_JOBS).map(jobspec).collect::<Result<_, _>>()?;
        Ok(Requests::Backlog(jobspecs))
    }
}

impl Work {
    /// Jobs that take up to `widest` units of each type, and come a little faster than they leave.
    pub(super) fn packing(types: usize, widest: u64) -> Work {
        let mut random = random_stream(1, "packing", 0);
        let job = |index: u64| PlannedJob {
            submit: Time::from_secs(index * widest / 6),
            duration: Delay::from_secs(random.random_range(1..=1000)),
            counts: (0..types)
                .map(|_| random.random_range(1..=widest))
                .collect(),
        };
        let jobs = (0..PACKED_JOBS).map(job).collect();
        Work::Packing { types, jobs }
    }

    /// Does the work, and keeps what a baseline holds of it.
    pub(super) fn observe(&self, cancellation: &Cancellation) -> Result<Observation, Error> {
        let mut observer = Observer {
            schedule: Schedule::default(),
            warnings: Vec::new(),
            cancellation,
        };
        let measures = self.perform(Some(&mut observer))?.into_iter();
        cancellation.check()?;
        Ok(Observation {
            measures: measures
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            schedule: observer.schedule.sorted(),
            warnings: observer.warnings,
        })
    }

    /// Does the work and records nothing, to be timed.
    pub(super) fn exercise(&self) -> Result<(), InputError> {
        black_box(self.perform(None)?);
        Ok(())
    }

    fn perform(&self, observer: Option<&mut Observer>) -> Result<Vec<(&str, f64)>, InputError> {
        let operations_before = planner::operations_so_far();
        let mut measures = match (self, observer) {
            (Work::Packing { types, jobs }, observer) => {
                let schedule = observer.map(|observer| &mut observer.schedule);
                vec![(MAKESPAN, pack(*types, jobs, schedule).as_secs_f64())]
            }
            (Work::Matching(simulation, requests), observer) => {
                let schedule = observer.map(|observer| &mut observer.schedule);
                let (end, visits) = place(simulation, requests, schedule)?;
                vec![(MAKESPAN, end.as_secs_f64()), (VISITS, visits as f64)]
            }
            (Work::Simulating(simulation), Some(observer)) => {
                let mut outcome = simulation.run_with(observer)?;
                observer.warnings.append(&mut outcome.warnings);
                totals(&outcome)
            }
            (Work::Simulating(simulation), None) => vec![(MAKESPAN, simulation.run()?.makespan_s)],
        };
        let operations = planner::operations_so_far() - operations_before;
        measures.push((OPERATIONS, operations as f64));
        Ok(measures)
    }
}

fn totals(outcome: &Outcome) -> Vec<(&'static str, f64)> {
    vec![
        (MAKESPAN, outcome.summary.makespan_s),
        (VISITS, outcome.summary.vertices_visited as f64),
        (EVENTS, outcome.summary.events_handled as f64),
    ]
}

/// Returns the end of the last job.
fn pack(types: usize, jobs: &[PlannedJob], mut schedule: Option<&mut Schedule>) -> Time {
    let mut planner = Planner::new(&vec![CAPACITY; types]);
    let (mut withdrawn, mut end) = (None, Time::ZERO);
    for (index, job) in jobs.iter().enumerate() {
        let fit = planner.earliest_fit(job.submit, job.duration, &job.counts);
        // A planner that fails here is a regression to report, so it shows as a job that never starts.
        let span = fit.and_then(|start| planner.add(start, job.duration, &job.counts).ok());
        let start = fit.filter(|_| span.is_some()).unwrap_or(Time::NEVER);
        end = end.max(start + job.duration);
        if index.is_multiple_of(WITHDRAWAL_PERIOD)
            && let Some(earlier) = std::mem::replace(&mut withdrawn, span)
            && planner.remove(earlier).is_err()
        {
            end = Time::NEVER;
        }
        if let Some(schedule) = &mut schedule {
            schedule.push(job.submit, index + 1, format!("starts at {start} s"));
        }
    }
    end
}

/// Returns the end of the last grant, and the vertices visited.
fn place(
    simulation: &Simulation,
    requests: &Requests,
    mut schedule: Option<&mut Schedule>,
) -> Result<(Time, u64), InputError> {
    let policy = simulation.levels.match_policy.at(0).clone();
    let options = simulation.matching.clone().policy(policy);
    let mut matcher = Matcher::new(Arc::clone(&simulation.machine), &options)?;
    let (mut withdrawn, mut end, mut visits) = (None, Time::ZERO, 0);
    let count = match requests {
        Requests::Fill(_) => simulation.machine.total("core") as usize,
        Requests::Backlog(jobspecs) => jobspecs.len(),
    };
    for index in 0..count {
        let grant = match requests {
            Requests::Fill(jobspec) => matcher.allocate(jobspec)?,
            Requests::Backlog(jobspecs) => matcher.allocate_or_reserve(&jobspecs[index])?,
        };
        visits += matcher.vertices_visited();
        if let Some(schedule) = &mut schedule {
            let fate = grant.as_ref().map_or("gets nothing".to_owned(), |grant| {
                let paths = matcher.paths(grant).join(" ");
                format!("starts at {} s on {paths}", grant.start())
            });
            schedule.push(Time::ZERO, index + 1, fate);
        }
        let Some(grant) = grant else { continue };
        end = end.max(matcher.planned_window(&grant).end);
        if matches!(requests, Requests::Backlog(_))
            && index.is_multiple_of(WITHDRAWAL_PERIOD)
            && let Some(earlier) = withdrawn.replace(grant)
        {
            matcher.cancel(earlier);
        }
    }
    Ok((end, visits))
}
