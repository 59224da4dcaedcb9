//! Routings of a library user, through the same seam as ours.

use std::sync::Mutex;

use super::*;
use crate::{
    hierarchy::PerLevel,
    policy::PolicyError,
    queue::WaitingJob,
    routing::{Children, Router, Routing},
};

type Answer = Result<Option<usize>, PolicyError>;

/// Answers by a function of how many of its jobs are out, and logs those that leave.
struct Scripted {
    answer: fn(usize) -> Answer,
    jobs_out: usize,
    parent: String,
    log: Arc<Mutex<Vec<String>>>,
}

impl Router for Scripted {
    fn route(&mut self, _: &WaitingJob, _: &mut Children, _: Time) -> Answer {
        let child = (self.answer)(self.jobs_out)?;
        self.jobs_out += usize::from(child.is_some());
        Ok(child)
    }

    fn left(&mut self, job: &WaitingJob, child: usize, now: Time) -> Result<(), PolicyError> {
        self.jobs_out -= 1;
        let (parent, id, now) = (&self.parent, job.id, now.as_secs_f64());
        (self.log.lock().unwrap()).push(format!("{id} left {parent}.{child} at {now}"));
        Ok(())
    }
}

fn run(
    scenario: Scenario,
    answer: fn(usize) -> Answer,
) -> Result<(Records, Vec<String>), InputError> {
    let log = Arc::<Mutex<Vec<String>>>::default();
    let shared = Arc::clone(&log);
    let routing = Routing::custom("scripted", move |parent| {
        Ok(Scripted {
            answer,
            jobs_out: 0,
            parent: parent.name.clone(),
            log: Arc::clone(&shared),
        })
    });
    let scenario =
        scenario.and(|simulation| simulation.levels.routing = PerLevel::everywhere(routing));
    Ok((scenario.try_run()?.0, log.lock().unwrap().clone()))
}

#[test]
fn each_parent_has_its_own_router_which_hears_of_ended_jobs_over_the_links() {
    let scenario = Scenario::bag("node:4/core:1", "1x2x2", 2, 10.0).costing("link.latency", "1");
    let (records, log) = run(scenario, |jobs_out| Ok(Some(jobs_out))).unwrap();
    assert_eq!(
        ["1", "2"].map(|name| &*records.job(name).instance),
        ["root.0.0", "root.1.0"]
    );
    assert_eq!(records.starts(), [2.0, 2.0]);
    // The run is over before a notice can cross a link, unless it has more to do.
    let longer = Scenario::new(
        "node:2/core:1",
        "1x2",
        "job_id,submit,runtime,cores\n1,0,5,1\n2,0,50,1",
    );
    let (_, longer_log) = run(longer.costing("link.latency", "1"), |jobs_out| {
        Ok(Some(jobs_out))
    })
    .unwrap();
    assert_eq!(
        (log.len(), longer_log),
        (0, vec!["0 left root.0 at 7".to_owned()])
    );
}

#[test]
fn a_job_that_a_router_keeps_is_offered_again_when_another_has_left() {
    let one_at_a_time = |jobs_out| Ok((jobs_out == 0).then_some(1));
    let (records, _) = run(
        Scenario::bag("node:2/core:4", "1x2", 3, 10.0),
        one_at_a_time,
    )
    .unwrap();
    assert_eq!(records.starts(), [0.0, 10.0, 20.0]);
}

#[test]
fn a_router_that_errs_or_answers_nonsense_or_never_routes_fails_the_run() {
    let problem = |answer| {
        let error = run(Scenario::bag("node:2/core:1", "1x2", 3, 1.0), answer)
            .err()
            .unwrap();
        error
            .problem()
            .replace("routing `scripted` failed at instance root: ", "")
    };
    assert_eq!(problem(|_| Err("no luck".into())), "no luck");
    assert_eq!(
        problem(|_| Ok(Some(2))),
        "it chose child 2 of 2, which cannot take job 1"
    );
    assert_eq!(
        problem(|_| Ok(None)),
        "it keeps job 1 at the parent, and nothing is left to happen"
    );
}
