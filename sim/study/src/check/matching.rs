//! The matching jobs by which another scheduler is gated.
//!
//! Each takes Fluxion about a twentieth of a second, so that many timings fit in a short check.
//! Changing one spoils the baselines that have it.

use hiersim_base::random::random_stream;
use rand::{RngExt, seq::SliceRandom};

use crate::external::{Script, Step};

const MATCH_POLICIES: [&str; 3] = ["low", "high", "first"];
/// Of the machine that is filled: 2 racks of 8 nodes of 2 sockets of 8.
const FILLED_CORES: usize = 256;
const CHURNED_CORES: usize = 128;
const BACKLOG_JOBS: usize = 80;

/// Each with the name of its case.
pub(super) fn scripts() -> Vec<(String, Script)> {
    let jobs = [
        // The last request finds the machine full.
        (
            "fill",
            "rack:2/node:8/socket:2/core:8+gpu:1+memory:1@32GB",
            vec![Step::AllocateCore; FILLED_CORES + 1],
        ),
        ("reserve", "rack:4/node:8/socket:2/core:4", backlog()),
        ("cancel", "rack:2/node:4/socket:2/core:8", churn()),
        (
            "load",
            "rack:8/node:16/socket:2/core:18+gpu:1+memory:1@32GB",
            vec![Step::AllocateCore],
        ),
    ];
    let under_each_policy = |(name, machine, steps): (&'static str, &'static str, Vec<Step>)| {
        MATCH_POLICIES.map(|match_policy| {
            let steps = steps.clone();
            (
                format!("{name}/{match_policy}"),
                Script {
                    machine,
                    match_policy,
                    steps,
                },
            )
        })
    };
    jobs.into_iter().flat_map(under_each_policy).collect()
}

/// Jobs of 1 to 16 nodes, of which one in five is cancelled and leaves a gap to fill.
fn backlog() -> Vec<Step> {
    let (mut random, mut steps) = (random_stream(1, "backlog", 0), Vec::new());
    for job in 1..=BACKLOG_JOBS {
        let nodes = 1 << random.random_range(0..5_u32);
        let seconds = 600 * random.random_range(1..=4_u32);
        steps.push(Step::ReserveNodes { nodes, seconds });
        steps.extend(job.is_multiple_of(5).then(|| Step::Cancel { job: job - 3 }));
    }
    steps
}

/// Fills the machine, and three times cancels a random half of the jobs and fills it again.
fn churn() -> Vec<Step> {
    let mut random = random_stream(1, "churn", 0);
    let (mut steps, mut running) = (
        vec![Step::AllocateCore; CHURNED_CORES],
        Vec::from_iter(1..=CHURNED_CORES),
    );
    let half = CHURNED_CORES / 2;
    for round in 0..3 {
        running.shuffle(&mut random);
        steps.extend(running.drain(half..).map(|job| Step::Cancel { job }));
        steps.extend(vec![Step::AllocateCore; half]);
        running.extend((1..=half).map(|job| CHURNED_CORES + round * half + job));
    }
    steps
}
