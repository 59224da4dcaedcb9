//! What must hold on any machine, under any shape, workload and settings.

use hiersim_base::testing::{Dice, seeded};
use hiersim_resource::{
    matcher::Traversal,
    testing::{MATCH_POLICIES, random_machine},
};
use proptest::prelude::*;

use super::*;
use crate::cost::{Brokers, Client, Clients};

pub(super) const ROUTINGS: [&str; 5] = ["round-robin", "random", "least-loaded", "pull", "steal"];

fn random_shape(dice: &mut Dice) -> String {
    (0..dice.between(0, 3)).fold("1".to_owned(), |shape, _| {
        format!("{shape}x{}", dice.pick(&[1, 2, 2, 3, 4, 7]))
    })
}

/// Returns the trace and its number of jobs. Every job fits the machine unless `may_exceed`.
pub(super) fn random_trace(
    dice: &mut Dice,
    machine: &Machine,
    may_exceed: bool,
) -> (String, usize) {
    let (nodes, cores) = (machine.total("node"), machine.total("core"));
    let mut trace =
        "job_id,submit,runtime,limit,nodes,cores,gpus,urgency,after,barrier,cancel,demands\n"
            .to_owned();
    let (count, mut submit) = (dice.between(1, 60), 0);
    for id in 1..=count {
        submit += dice.pick(&[0, 0, 0, 1, 7]);
        let runtime = dice.pick(&[0, 1, 5, 5, 20]);
        let limit = dice.pick(&["", "3", "5", "30", "30"]);
        let size = match dice.between(0, 9) {
            0 => format!("{},,", dice.between(1, nodes + u64::from(may_exceed))),
            1 => format!(",{},", dice.between(1, cores + u64::from(may_exceed))),
            2 if machine.total("gpu") > 0 => "1,1,1".to_owned(),
            3 => "1,,".to_owned(),
            _ => format!(",{},", dice.between(1, 2.min(cores))),
        };
        let after = if id > 1 && dice.percent(15) {
            dice.between(1, id - 1).to_string()
        } else {
            String::new()
        };
        let cancel = if dice.percent(8) {
            (submit + dice.between(0, 12)).to_string()
        } else {
            String::new()
        };
        let demands = if machine.subsystems().len() > 1 {
            format!("power={}", dice.between(50, 500))
        } else {
            String::new()
        };
        let (urgency, barrier) = (dice.pick(&[16, 16, 16, 4, 30]), u8::from(dice.percent(3)));
        trace += &format!(
            "{id},{submit},{runtime},{limit},{size},{urgency},{after},{barrier},{cancel},{demands}\n"
        );
    }
    (trace, count as usize)
}

pub(super) fn with_random_settings(dice: &mut Dice, mut scenario: Scenario) -> Scenario {
    let policies = [
        "fcfs",
        "easy",
        "hybrid",
        "conservative",
        "conservative-compress",
    ];
    for (key, values) in [
        ("queue_policy", &policies[..]),
        ("queue_depth", &["2", "32", "all"]),
        ("reservations", &["pinned", "floating"]),
        ("match_policy", &MATCH_POLICIES),
        ("routing", &ROUTINGS),
        (
            "cost",
            &[
                "ideal",
                "flux",
                concat!(env!("CARGO_MANIFEST_DIR"), "/costs/retired/flux-v1.toml"),
            ],
        ),
    ] {
        scenario = scenario.with(key, &format!("{}:{}", dice.pick(values), dice.pick(values)));
    }
    for (field, value) in [
        ("link.latency", "0.5"),
        ("link.bulk", "2"),
        ("processes.most_live", "2"),
        ("processes.start_interval", "0.3"),
        ("shared_service.time", "0.2"),
        ("schedule.threads", "2"),
        ("match.per_call", "0.4"),
        ("launch.delay", "2"),
    ] {
        if dice.percent(20) {
            scenario = scenario.costing(field, value);
        }
    }
    scenario.and(|simulation| {
        simulation.pull_depth = dice.between(0, 2);
        simulation.client =
            dice.pick(&[Client::Instant, Client::Instant, Client::Bulk, Client::Loop]);
        simulation.clients = dice.pick(&[Clients::PerLeaf, Clients::One]);
        simulation.brokers = dice.pick(&[Brokers::PerNode, Brokers::PerInstance]);
        simulation.host_cores = dice.percent(20).then_some(2);
    })
}

fn assert_sound(records: &Records, jobs: usize) {
    let names: BTreeSet<&str> = records.jobs.iter().map(|job| &*job.name).collect();
    assert_eq!(
        (names.len(), records.jobs.len()),
        (jobs, jobs),
        "every job ends exactly once"
    );

    let share = |name: &str| {
        &records
            .shares
            .iter()
            .find(|share| share.name == name)
            .unwrap()
            .cores
    };
    let parent = |name: &str| name.rsplit_once('.').map(|(parent, _)| parent.to_owned());
    for (index, child) in records.shares.iter().enumerate() {
        assert!(parent(&child.name).is_none_or(|parent| child.cores.is_subset(share(&parent))));
        let mut siblings = records.shares[..index]
            .iter()
            .filter(|other| parent(&other.name) == parent(&child.name));
        assert!(
            !child.cores.is_empty() && siblings.all(|other| other.cores.is_disjoint(&child.cores))
        );
    }
    for (index, job) in records.jobs.iter().enumerate() {
        let Some(start) = job.start else { continue };
        assert!(job.submit <= start && start <= job.end && !job.cores.is_empty());
        assert!(
            job.cores.is_subset(share(&job.instance)),
            "{job:?} leaves its instance's share"
        );
        for other in records.jobs[..index].iter().filter(|other| {
            other
                .start
                .is_some_and(|s| s < job.end && start < other.end)
        }) {
            assert!(
                job.cores.is_disjoint(&other.cores),
                "{job:?} and {other:?} share a core"
            );
        }
    }
}

/// `None` if the shape does not fit the machine.
pub(super) fn run_if_it_fits(scenario: &Scenario) -> Option<(Records, Outcome)> {
    scenario
        .try_run()
        .map_err(|error| assert!(error.problem().starts_with("shape"), "{error}"))
        .ok()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_job_that_fits_runs_apart_from_others_and_inside_its_share(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = random_machine(dice);
        let (trace, jobs) = random_trace(dice, &machine, false);
        let scenario = Scenario::on(machine, &random_shape(dice), &trace);
        let scenario = with_random_settings(dice, scenario);
        if let Some((records, outcome)) = run_if_it_fits(&scenario) {
            assert_sound(&records, jobs);
            prop_assert_eq!(outcome.summary.rejected, 0, "{:?}", outcome.warnings);
            // Our own shortcuts must never move a prediction.
            let slow = scenario.and(|simulation| simulation.matching.traversal = Traversal::Exhaustive).run();
            prop_assert_eq!(records.jobs, slow.jobs);
        }
    }

    #[test]
    fn the_same_holds_while_nodes_fail(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = Machine::load(&format!("node:{}/core:{}", dice.between(2, 9), dice.between(1, 8))).unwrap();
        let (trace, jobs) = random_trace(dice, &machine, true);
        let event = |dice: &mut Dice| format!("{},{},node{}\n", dice.between(0, 90), dice.pick(&["down", "up"]), dice.between(0, 1));
        let events: String = (0..dice.between(1, 6)).map(|_| event(dice)).collect();
        let scenario = Scenario::on(machine, &random_shape(dice), &trace).events(&events);
        let scenario = with_random_settings(dice, scenario).and(|simulation| {
            simulation.failures.mtbf = dice.percent(50).then_some(Delay::from_secs(200));
            simulation.failures.repair_time = Delay::from_secs(15);
            simulation.failures.on_failure = dice.pick(&[OnFailure::Kill, OnFailure::Requeue]);
            simulation.wide_jobs = dice.pick(&[WideJobs::Drain, WideJobs::Drain, WideJobs::Reject]);
        });
        if let Some((records, _)) = run_if_it_fits(&scenario) {
            assert_sound(&records, jobs);
        }
    }

    #[test]
    fn no_job_waits_for_nothing_and_unused_run_time_changes_nothing(seed: u64) {
        let dice = &mut Dice::new(seed);
        let (nodes, shape) = (dice.between(2, 8), dice.pick(&["1", "1x2", "1x2x2", "1x3"]));
        let jobs: Vec<[u64; 3]> = (0..dice.between(1, 25))
            .map(|id| [3 * id, dice.between(1, 40), dice.between(1, nodes).min(dice.between(1, nodes))])
            .collect();
        let events: Vec<(u64, &str, u64)> = (0..dice.between(1, 5))
            .map(|_| (dice.between(0, 120), dice.pick(&["down", "down", "up"]), dice.between(0, nodes - 1)))
            .collect();
        let (routing, policy) = (dice.pick(&ROUTINGS), dice.pick(&["fcfs", "easy", "conservative-compress"]));
        let scenario = |jobs: &[[u64; 3]]| {
            let row = |(id, [submit, runtime, nodes]): (usize, &[u64; 3])| format!("{id},{submit},{runtime},9999999,{nodes}\n");
            let rows: String = jobs.iter().enumerate().map(row).collect();
            let events: String = events.iter().map(|(time, event, node)| format!("{time},{event},node{node}\n")).collect();
            Scenario::new(&format!("node:{nodes}/core:4"), shape, &format!("job_id,submit,runtime,limit,nodes\n{rows}"))
                .events(&events).with("routing", routing).with("queue_policy", policy)
        };
        let records = scenario(&jobs).run();

        // Once no node is left to come back, a job can wait only while some job runs.
        let last_return = events.iter().filter(|event| event.1 == "up").map(|event| event.0).max();
        for second in last_return.unwrap_or(0)..1200 {
            let now = Time::from_secs(second);
            let mut live = records.jobs.iter().filter(|job| job.submit <= now && now < job.end).peekable();
            prop_assert!(live.peek().is_none() || live.any(|job| job.start.is_some_and(|start| start <= now)), "at {now:?}");
        }

        let mut longer = jobs.clone();
        for job in records.jobs.iter().filter(|job| job.state == FinalState::KilledByFailure) {
            longer[job.name.parse::<usize>().unwrap()][1] = 1_000_000;
        }
        longer.push([50_000, 1, 1]);
        prop_assert_eq!(&scenario(&longer).run().jobs[..jobs.len()], &records.jobs[..]);
    }

    #[test]
    fn under_pull_no_job_waits_while_a_leaf_that_could_run_it_is_idle(seed: u64) {
        let dice = &mut Dice::new(seed);
        let (leaves, width) = (dice.between(2, 4), dice.between(1, 3));
        let rows: String = (0..dice.between(1, 20)).map(|id| format!("{id},{id},{},{width}\n", dice.between(1, 30))).collect();
        // The first leaf has nodes 0 to 2, and only it loses any.
        let events: String = (0..3).map(|_| format!("{},down,node{}\n", dice.between(0, 40), dice.between(0, 2))).collect();
        let records = Scenario::new(&format!("node:{}/core:1", 3 * leaves), &format!("1x{leaves}"), &format!("job_id,submit,runtime,nodes\n{rows}"))
            .events(&events).with("routing", "pull").with("match_policy", "low").run();
        for now in (0..600).map(Time::from_secs) {
            let live = || records.jobs.iter().filter(|job| job.submit <= now && now < job.end);
            let is_running = |job: &&Ended| job.start.is_some_and(|start| start <= now);
            let is_idle = |leaf| !live().filter(is_running).any(|job| job.instance == format!("root.{leaf}"));
            prop_assert!(live().all(|job| is_running(&job)) || !(1..leaves).any(is_idle), "at {now:?}");
        }
    }

    #[test]
    fn equal_jobs_take_whole_waves_under_every_shape(seed: u64) {
        let dice = &mut Dice::new(seed);
        let (nodes, cores) = (dice.between(1, 9), dice.between(1, 9));
        let jobs = dice.between(1, 4 * nodes * cores);
        let scenario = Scenario::bag(&format!("node:{nodes}/core:{cores}"), &random_shape(dice), jobs, 2.5);
        if let Some((_, outcome)) = run_if_it_fits(&scenario) {
            prop_assert_eq!(outcome.summary.makespan_s, jobs.div_ceil(nodes * cores) as f64 * 2.5);
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_pool_is_over_its_size_in_any_tree(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = Machine::load("wired").unwrap();
        let (trace, jobs) = random_trace(dice, &machine, false);
        let scenario = Scenario::on(machine, &random_shape(dice), &trace);
        let scenario = with_random_settings(dice, scenario).and(|simulation| simulation.matching.subsystems = "C+PA".parse().unwrap());
        if let Some((records, outcome)) = run_if_it_fits(&scenario) {
            assert_sound(&records, jobs);
            prop_assert!(outcome.summary.peak_pool_load.is_none_or(|load| load <= 1.0));
        }
    }
}
