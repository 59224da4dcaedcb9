//! Runs, sweeps, advice and checks through the library, and what the command line makes of the same.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Mutex, thread, time::Duration};

use hiersim::{
    Budget, Cancellation, CheckPlan, Control, Criteria, Delay, Detail, Error, Metric, Plan,
    Progress, Reference, Results, RunFile, Settings, SubmittedJob, Time, Workload,
};
use serde_json::{Value, json};

use crate::harness::{Outcome, Sandbox};

const CAMPAIGN: &str = "machine=node:4/core:4 workload=ensemble njobs=60";
/// Hours of work, unless it is stopped.
const ENDLESS: &str = "machine=node:4/core:4 workload=lublin njobs=1000000000";

fn settings(text: &str) -> Settings {
    Settings::new(text.split(' ').map(|pair| pair.split_once('=').unwrap())).unwrap()
}

fn flags(text: &str) -> String {
    format!("--{}", text.replace(' ', " --"))
}

fn at_most(runs: usize) -> Budget {
    Budget {
        time: None,
        runs: NonZeroUsize::new(runs),
    }
}

/// All that a sweep, advice and a baseline give, but for wall times.
fn study() -> Value {
    let control = Control::default();
    let mut trees = settings(&format!("{CAMPAIGN} shape=1,1x4 routing=random seed=1,2"));
    trees.record = Some(Detail::Jobs);
    let results = hiersim::sweep(&Plan::for_sweep(&trees).unwrap(), &control).unwrap();
    let ranking = &hiersim::rankings(&results)[0].1;
    let plan = Plan::for_advice(&settings(CAMPAIGN)).unwrap();
    let advice = hiersim::advise(plan, at_most(4), &control).unwrap();
    let gate = CheckPlan::new(&settings(CAMPAIGN)).unwrap();
    json!({
        "ranking": Vec::from_iter(ranking.iter().map(|each| each.json())),
        "jobs": str::from_utf8(&results.file(3, RunFile::Jobs).unwrap().unwrap()).unwrap(),
        "advice": advice.json(),
        "script": advice.launch_plan(&control).unwrap().batch_script(),
        "baseline": hiersim::record_baseline(&gate, &control).unwrap().to_json(),
    })
}

#[test]
fn calls_in_one_process_give_the_same_values_in_turn_and_at_once() {
    let first = study();
    assert_eq!(first["ranking"].as_array().unwrap().len(), 2);
    assert_eq!(first["jobs"].as_str().unwrap().lines().count(), 61);
    assert_eq!(first["advice"]["tried"], 4);
    for later in [thread::spawn(study), thread::spawn(study)] {
        assert_eq!(later.join().unwrap(), first);
    }
}

/// A test cannot have a working folder of its own, so the one above runs in another process.
#[test]
fn nothing_is_written_or_printed() {
    let here = Sandbox::new();
    let test = "library::calls_in_one_process_give_the_same_values_in_turn_and_at_once";
    let arguments = format!("--exact --nocapture --quiet {test}");
    let mut command = here.program(std::env::current_exe().unwrap(), &arguments);
    // A temporary file could not be made there.
    command
        .env("TMPDIR", here.path("absent"))
        .env("HOME", here.path(""));
    let outcome = Outcome::of(&mut command).exits(0);
    assert!(
        outcome
            .out
            .contains("running 1 test\n.\ntest result: ok. 1 passed"),
        "{}",
        outcome.out
    );
    assert_eq!((&*outcome.messages, here.names("")), ("", Vec::new()));
}

/// By path. The journal's lines are in the order in which the runs ended, which one thread fixes.
fn without_wall_times(here: &Sandbox, folder: &str) -> BTreeMap<String, Option<Vec<u8>>> {
    let mut files = here.snapshot(folder);
    for (name, content) in &mut files {
        let path = format!("{folder}/{name}");
        let timeless = if name == "timing.csv" {
            json!(here.column(&path, "run"))
        } else if name.ends_with("decisions.csv") {
            let mut rows = here.rows(&path);
            rows.iter_mut().for_each(|row| drop(row.remove("wall_ns")));
            json!(rows)
        } else if name == "runs.jsonl" {
            let line = |line| {
                let mut run: Value = serde_json::from_str(line).unwrap();
                run["timing"] = Value::Null;
                run
            };
            Value::from_iter(here.read(&path).lines().map(line))
        } else {
            continue;
        };
        *content = Some(timeless.to_string().into());
    }
    files
}

#[test]
fn saving_gives_the_files_of_the_command_line() {
    let (here, control) = (Sandbox::new(), Control::default());
    let text = format!("{CAMPAIGN} shape=1x2");
    let mut one = settings(&text);
    (one.trace, one.group_by) = (true, Some("size".parse().unwrap()));
    let run = hiersim::run(&Plan::for_run(&one).unwrap(), &control).unwrap();
    run.save(here.path("run")).unwrap();
    here.run(&format!(
        "run {} --trace --group-by size --no-report --out run-cli",
        flags(&text)
    ))
    .exits(0);

    let mut many = settings(CAMPAIGN);
    many.record = Some(Detail::Decisions);
    let sweep = hiersim::sweep(&Plan::for_sweep(&many).unwrap(), &control).unwrap();
    sweep.save(here.path("sweep")).unwrap();
    here.run(&format!(
        "sweep {} --record decisions --threads 1 --no-report --out sweep-cli",
        flags(CAMPAIGN)
    ))
    .exits(0);

    for (folder, table) in [("run", "trace.json"), ("sweep", "runs/1/decisions.csv")] {
        let [ours, theirs] =
            [folder, &format!("{folder}-cli")].map(|each| without_wall_times(&here, each));
        assert!(
            ours.contains_key(table) && ours.keys().eq(theirs.keys()),
            "{:?}",
            ours.keys()
        );
        for (name, content) in &ours {
            assert!(*content == theirs[name], "{folder}/{name} differs");
        }
    }
    assert!(matches!(run.save(here.path("sweep")), Err(Error::Input(_))));
    run.save_over(here.path("sweep")).unwrap();
    assert_eq!(here.snapshot("sweep"), here.snapshot("run"));
}

#[test]
fn loaded_results_save_and_draw_as_the_command_line_did() {
    let here = Sandbox::new();
    here.run(&format!(
        "sweep {} --shape 1,1x2 --record jobs --threads 1 --out theirs",
        flags(CAMPAIGN)
    ))
    .exits(0);
    let results = Results::load(here.path("theirs")).unwrap();
    let jobs = results.file(1, RunFile::Jobs).unwrap().unwrap();
    assert_eq!(*jobs, *here.read("theirs/runs/1/jobs.csv").as_bytes());
    assert_eq!(results.file(1, RunFile::Decisions), Ok(None));
    results.save(here.path("ours")).unwrap();
    let report = hiersim::draw(&results).unwrap();
    report.save(here.path("ours")).unwrap();
    assert_eq!(report.html(), here.read("theirs/report.html"));
    let [mut ours, mut theirs] = ["ours", "theirs"].map(|folder| here.snapshot(folder));
    // Reading JSON may move the last digit of a chart's point.
    assert!(
        ours.remove("runs.jsonl")
            .and(theirs.remove("runs.jsonl"))
            .is_some()
    );
    assert!(ours == theirs);

    here.run(&format!(
        "sweep {} --shape 1,1x4 --record jobs --no-report --out theirs --force",
        flags(CAMPAIGN)
    ))
    .exits(0);
    let refusal = results.file(1, RunFile::Jobs).unwrap_err();
    assert!(refusal.problem().ends_with("now holds other results"));
}

#[test]
fn progress_rises_to_the_number_of_runs() {
    let heard = Mutex::new(Vec::new());
    let listen = |progress: Progress| heard.lock().unwrap().push(progress);
    let control = Control {
        progress: Some(&listen),
        ..Control::default()
    };
    let plan = Plan::for_sweep(&settings("njobs=600 cost=ideal seed=1..3 shape=1")).unwrap();
    hiersim::sweep(&plan, &control).unwrap();
    let heard = heard.lock().unwrap();
    assert!(heard.is_sorted_by_key(|each| each.done));
    assert!(heard.iter().any(|each| each.done.fract() > 0.0));
    assert_eq!(
        heard.last(),
        Some(&Progress {
            done: 3.0,
            total: Some(3)
        })
    );
}

/// Cancels at the given report of progress.
fn is_cancelled_at<T>(report: usize, work: impl FnOnce(&Control) -> Result<T, Error>) -> bool {
    let (cancellation, count) = (Cancellation::default(), Mutex::new(0));
    let listen = |_: Progress| {
        let mut count = count.lock().unwrap();
        *count += 1;
        if *count == report {
            cancellation.cancel();
        }
    };
    let control = Control {
        progress: Some(&listen),
        cancellation: cancellation.clone(),
        threads: None,
        ..Control::default()
    };
    matches!(work(&control), Err(Error::Cancelled))
}

#[test]
fn cancelling_stops_each_call_even_in_the_middle_of_a_run() {
    let run = Plan::for_run(&settings(ENDLESS)).unwrap();
    assert!(is_cancelled_at(3, |control| hiersim::run(&run, control)));
    let sweep = Plan::for_sweep(&settings(&format!("{ENDLESS} seed=1..20 shape=1"))).unwrap();
    assert!(is_cancelled_at(3, |control| hiersim::sweep(
        &sweep, control
    )));
    let advice = Plan::for_advice(&settings(CAMPAIGN)).unwrap();
    assert!(is_cancelled_at(1, |control| hiersim::advise(
        advice,
        at_most(1000),
        control
    )));
    let gate = CheckPlan::new(&settings(&format!("{CAMPAIGN} seed=1,2"))).unwrap();
    assert!(is_cancelled_at(1, |control| hiersim::record_baseline(
        &gate, control
    )));
}

/// These two report no progress within a run. Whenever the cancellation comes, they must end.
#[test]
fn another_thread_can_cancel_a_search_and_a_check() {
    let control = Control::default();
    let gate = CheckPlan::new(&settings(ENDLESS)).unwrap();
    let plan = Plan::for_advice(&settings(&format!("{ENDLESS} shape=1x2"))).unwrap();
    thread::scope(|scope| {
        let search = scope.spawn(|| hiersim::advise(plan, at_most(2), &control).err());
        let check = scope.spawn(|| hiersim::record_baseline(&gate, &control).err());
        thread::sleep(Duration::from_millis(100));
        control.cancellation.cancel();
        for call in [search, check] {
            assert!(matches!(call.join().unwrap(), Some(Error::Cancelled)));
        }
    });
}

#[test]
fn a_check_passes_its_own_baseline_and_fails_dearer_costs() {
    let control = Control::default();
    let plan = CheckPlan::new(&settings(CAMPAIGN)).unwrap();
    let baseline = hiersim::record_baseline(&plan, &control).unwrap();
    let has_regressed = |amendments: Settings| {
        let plan = CheckPlan::repeating(&baseline, &amendments).unwrap();
        let reference = Reference::Baseline(&baseline);
        let comparison = hiersim::check(&plan, reference, &Criteria::default(), &control);
        comparison.unwrap().has_regressed()
    };
    assert!(!has_regressed(Settings::default()));
    assert!(has_regressed(settings("cost_scale=3")));
}

#[test]
fn workloads_in_memory_are_swept_by_their_names() {
    let workload = |name: &str, seconds| {
        let job = |id| SubmittedJob::new(id, Time::ZERO, Delay::from_secs(seconds)).cores(4);
        Workload::from_jobs(name, ["a", "b", "c"].map(job)).unwrap()
    };
    let mut both = settings("machine=node:2/core:4 cost=ideal");
    both.workloads = vec![workload("short", 10), workload("long", 60)];
    let results = hiersim::sweep(&Plan::for_sweep(&both).unwrap(), &Control::default()).unwrap();
    let rankings = hiersim::rankings(&results);
    let makespans = rankings
        .iter()
        .map(|(_, ranking)| ranking[0].mean(Metric::Makespan));
    assert_eq!(Vec::from_iter(makespans), [Some(20.0), Some(120.0)]);

    both.workloads.push(workload("long", 90));
    let refusal = Plan::for_sweep(&both).err().unwrap();
    assert_eq!(refusal.problem(), "two workloads are named `long`");
}
