//! What the engine sees: jobs, jobspecs and events.

use hiersim_base::{
    input::Source,
    time::{Delay, Time},
};
use hiersim_resource::jobspec::{Jobspec, Resource};
use tempfile::NamedTempFile;

use super::{size::Size, *};

const MACHINE: MachineSize = MachineSize {
    nodes: 128,
    cores: 1024,
    gpus: 256,
    memory: 4096,
    memory_unit: 1 << 30,
    unlike_nodes: None,
    site: None,
};
const DAY: f64 = 86_400.0;

fn file(text: &str) -> (NamedTempFile, Source) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let source = Source::File(file.path().into());
    (file, source)
}

fn load(text: &str) -> Workload {
    Workload::load(&file(text).1.name()).unwrap()
}

fn drain(workload: &Workload, machine: &MachineSize) -> Vec<(Job, Size)> {
    let mut jobs = workload.jobs(machine, 1).unwrap();
    let next = || {
        let job = jobs.next_job().unwrap()?;
        let size = jobs.jobspecs().size(job.jobspec).clone();
        Some((job, size))
    };
    std::iter::from_fn(next).collect()
}

fn submits(arrivals: &str) -> Vec<f64> {
    let text =
        format!("njobs = 40000\n[arrivals]\n{arrivals}\n[[class]]\ncores = 8\nruntime = 640");
    let jobs = drain(&load(&text), &MACHINE);
    jobs.iter()
        .map(|(job, _)| job.submit.as_secs_f64())
        .collect()
}

#[track_caller]
fn assert_share<T>(items: &[T], has: impl Fn(&T) -> bool, expected: f64) {
    let share = items.iter().filter(|item| has(item)).count() as f64 / items.len() as f64;
    assert!((share - expected).abs() < 0.01, "{share} is not {expected}");
}

fn first_jobspec(workload: &Workload) -> Jobspec {
    let mut jobs = workload.jobs(&MACHINE, 1).unwrap();
    let id = jobs.next_job().unwrap().unwrap().jobspec;
    jobs.jobspec(id).clone()
}

#[test]
fn throughput_is_equal_jobs_at_time_zero() {
    let workload = Workload::load("throughput").unwrap();
    assert_eq!(workload.jobs(&MACHINE, 1).unwrap().total(), Some(4096));
    for ((job, size), id) in drain(&workload, &MACHINE).into_iter().zip(1..) {
        assert_eq!((job.name, size), (JobName::Number(id), Size::of_cores(1)));
        assert_eq!(
            (job.submit, job.runtime, job.limit),
            (Time::ZERO, Delay::from_secs(5), None)
        );
    }
}

#[test]
fn general_presets_fit_any_machine() {
    for name in ["throughput", "ensemble", "mixed", "capability", "lublin"] {
        for (nodes, cores) in [(1, 1), (3, 6), (1000, 36_000)] {
            let machine = MachineSize {
                nodes,
                cores,
                gpus: 0,
                memory: 0,
                ..MACHINE
            };
            let jobs = drain(&Workload::load(name).unwrap(), &machine);
            let fits = |size: &Size| !size.exceeds(&machine) && size.gpus + size.memory == 0;
            assert!(jobs.iter().all(|(_, size)| fits(size)), "{name}");
            assert!(jobs.is_sorted_by_key(|(job, _)| job.submit), "{name}");
            assert!(name != "capability" || jobs.iter().any(|(_, size)| size.nodes == nodes));
        }
    }
}

#[test]
fn the_wired_presets_ask_for_more_than_the_pools_hold() {
    for (name, full_machine) in [("power-hungry", 24e3..26e3), ("io-heavy", 52e3..68e3)] {
        let jobs = drain(&Workload::load(name).unwrap(), &MACHINE);
        let nodes: u64 = jobs.iter().map(|(_, size)| size.nodes).sum();
        let drawn: u64 = jobs
            .iter()
            .map(|(_, size)| size.nodes * size.demands[0].1)
            .sum();
        assert!(
            full_machine.contains(&(64.0 * drawn as f64 / nodes as f64)),
            "{name}"
        );
    }
}

#[test]
fn poisson_gaps_are_exponential() {
    let times = submits("process = 'poisson'\ngap = '10s'");
    let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_share(&gaps, |&gap| gap > 10.0, (-1.0_f64).exp());
    assert_share(&gaps, |&gap| gap > 30.0, (-3.0_f64).exp());
}

#[test]
fn bursts_share_an_instant() {
    let times = submits("process = 'bursts'\ngap = '1m'\nburst = 3");
    assert_eq!(times[..7], [0.0, 0.0, 0.0, 60.0, 60.0, 60.0, 120.0]);
}

#[test]
fn a_daily_cycle_keeps_its_hours_at_any_load() {
    for pace in ["gap = '1m'", "load = 0.05"] {
        let times = submits(&format!("process = 'daily'\n{pace}\ncycle = [1, 0, 3]"));
        let whole_days = (times[times.len() - 1] / DAY).floor() * DAY;
        let times = &times[..times.partition_point(|&time| time < whole_days)];
        assert_share(times, |time| time % DAY < DAY / 3.0, 0.25);
        assert_share(times, |time| time % DAY >= DAY * 2.0 / 3.0, 0.75);
    }
}

#[test]
fn a_target_load_sets_the_span() {
    // 40,000 jobs of 8 cores for 640 s fill half of 1024 cores for 400,000 s.
    let times = submits("process = 'poisson'\nload = 0.5");
    assert!((times[times.len() - 1] - 400_000.0).abs() < 1e-3);
}

#[test]
fn classes_and_cancellations_come_in_their_shares() {
    let text = "njobs = 40000\n[[class]]\nweight = 3\ncores = 1\nruntime = 1\n\
                [[class]]\ncores = 2\nruntime = 1\ncancel = { fraction = 0.4, delay = 7 }";
    let jobs = drain(&load(text), &MACHINE);
    assert_share(&jobs, |(_, size)| size.cores == 1, 0.75);
    assert_share(
        &jobs,
        |(job, _)| job.cancel == Some(Time::from_secs(7)),
        0.1,
    );
}

#[test]
fn changing_one_quantity_moves_no_other() {
    let runtimes = |cores: &str| -> Vec<_> {
        let text = format!(
            "njobs = 50\n[[class]]\ncores = {cores}\nruntime = {{ distribution = 'exponential', mean = 9 }}"
        );
        drain(&load(&text), &MACHINE)
            .iter()
            .map(|(job, _)| job.runtime)
            .collect()
    };
    assert_eq!(
        runtimes("1"),
        runtimes("{ distribution = 'uniform', min = 1, max = 9 }")
    );
}

#[test]
fn stages_and_dependencies_point_backwards() {
    let text =
        "njobs = 10\nstages = 3\n[[class]]\ncores = 1\nruntime = 1\nafter = { distance = 2 }";
    let jobs = drain(&load(text), &MACHINE);
    let barriers: Vec<_> = (0..10).filter(|&at| jobs[at].0.is_barrier).collect();
    assert_eq!(barriers, [4, 7]);
    assert_eq!((&jobs[1].0.after, &jobs[5].0.after), (&vec![], &vec![3]));
}

#[test]
fn lublin_has_the_published_shares() {
    let options = WorkloadOptions {
        njobs: Some(50_000),
        ..WorkloadOptions::default()
    };
    let jobs = drain(
        &Workload::load("lublin")
            .unwrap()
            .with_options(&options)
            .unwrap(),
        &MACHINE,
    );
    assert_share(&jobs, |(_, size)| size.nodes == 1, 0.244);
    // Of the 57.6% that are powers of two and the other 18%, 14% are in the upper range.
    assert_share(&jobs, |(_, size)| size.nodes > 22, 0.756 * 0.14);
    // Of serial jobs, 77.5% are short, and 94.8% of those have a logarithm under 7.5.
    let serial: Vec<_> = jobs.iter().filter(|(_, size)| size.nodes == 1).collect();
    assert_share(
        &serial,
        |(job, _)| job.runtime.as_secs_f64().ln() < 7.5,
        0.775 * 0.948,
    );
    let in_hours = |hours: std::ops::Range<f64>| {
        let hour = |job: &Job| job.submit.as_secs_f64() % DAY / 3600.0;
        jobs.iter()
            .filter(|(job, _)| hours.contains(&hour(job)))
            .count()
    };
    assert!(in_hours(12.0..16.0) > 5 * in_hours(2.0..6.0));
}

#[test]
fn sizes_become_jobspecs() {
    let part = Resource::exclusive;
    let sharing = |nodes, parts| Resource::shared("node", nodes).holding_at_any_depth(parts);
    for (size, expected) in [
        ("cores = 20", part("core", 20)),
        ("nodes = 3", part("node", 3)),
        (
            "nodes = 2\ngpus = 3",
            part("node", 2).holding_at_any_depth(vec![part("gpu", 2)]),
        ),
        ("nodes = 2\ncores = 7", sharing(2, vec![part("core", 4)])),
        (
            "cores = 20\nmemory = 10",
            sharing(3, vec![part("core", 7), part("memory", 4)]),
        ),
        (
            "cores = 2\ngpus = 4",
            sharing(2, vec![part("core", 1), part("gpu", 2)]),
        ),
    ] {
        let workload = load(&format!("njobs = 1\n[[class]]\nruntime = 1\n{size}"));
        assert_eq!(first_jobspec(&workload).resources, [expected], "{size}");
    }
}

#[test]
fn a_class_may_name_a_jobspec_file() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/workloads/one-core.yaml");
    let workload = load(&format!(
        "njobs = 1\n[[class]]\nruntime = 1\njobspec = '{path}'"
    ));
    assert_eq!(first_jobspec(&workload), Jobspec::load(path).unwrap());
    assert_eq!(workload.sources()[1], Source::File(path.into()));
    assert_eq!(
        drain(&workload, &MACHINE)[0].0.limit,
        Some(Delay::from_secs(3600))
    );
}

#[test]
fn a_long_trace_is_streamed_if_it_is_in_order() {
    let rows: String = (1..=50_001).map(|id| format!("{id},{id},1,1\n")).collect();
    for (last_row, first_id) in [("", 1), ("0,0,1,1", 0)] {
        let (file, source) = file(&format!("job_id,submit,runtime,cores\n{rows}{last_row}"));
        let workload = Workload::load(&source.name()).unwrap();
        let jobs = drain(&workload, &MACHINE);
        assert!(
            jobs.iter()
                .map(|(job, _)| job.name.clone())
                .eq((first_id..=50_001).map(JobName::Number))
        );
        drop(file);
        assert_eq!(workload.jobs(&MACHINE, 1).is_err(), last_row.is_empty());
    }
}

#[test]
fn events_are_sorted_and_keep_their_lines() {
    let text = "Outages\nEvent,Time,Target\nup,2h,node[1,5]\nCancel,60,17\ndown,60,\"node[1,5]\"\n";
    let hosts = || "node[1,5]".parse().unwrap();
    let at = |seconds, line, kind| Disruption {
        time: Time::from_secs(seconds),
        line,
        kind,
    };
    let expected = [
        at(60, 4, DisruptionKind::Cancel(JobName::Number(17))),
        at(60, 5, DisruptionKind::Down(hosts())),
        at(7200, 3, DisruptionKind::Up(hosts())),
    ];
    assert_eq!(read_disruptions(&file(text).1).unwrap(), expected);
}

#[test]
fn a_bad_event_gives_its_line() {
    for (row, message) in [
        ("5,dwon,n1", "did you mean `down`"),
        ("-5,down,n1", "not a time"),
        ("2024-01-31,down,n1", "start of the run"),
        ("5,down,", "no target"),
    ] {
        let error = read_disruptions(&file(&format!("time,event,target\n{row}")).1).unwrap_err();
        assert!(
            error.line() == Some(2) && error.to_string().contains(message),
            "{error}"
        );
    }
}

/// Each job's id and class, and the ids of those that it comes after.
fn described(workload: &Workload, options: WorkloadOptions) -> Vec<String> {
    let jobs = drain(&workload.with_options(&options).unwrap(), &MACHINE);
    let describe = |(job, _): &(Job, Size)| {
        let after = job
            .after
            .iter()
            .map(|&at| format!("<{}", jobs[at as usize].0.name));
        let barrier = if job.is_barrier { "|" } else { "" };
        format!(
            "{barrier}{}{}{}",
            job.labels.class().unwrap(),
            job.name,
            after.collect::<String>()
        )
    };
    jobs.iter().map(describe).collect()
}

fn classes(head: &str, classes: &[(&str, &str)]) -> String {
    let class = |(name, keys): &(&str, &str)| {
        format!("\n[[class]]\nname = '{name}'\ncores = 1\nruntime = 1\n{keys}")
    };
    head.to_owned() + &classes.iter().map(class).collect::<String>()
}

#[test]
fn counted_classes_come_in_the_files_order_and_pair_off() {
    let workload = load(&classes(
        "",
        &[
            ("m", "count = 1"),
            ("s", "count = 2"),
            ("a", "after = { class = 's' }"),
            ("b", "count = 4\nafter = { class = 'a' }"),
        ],
    ));
    assert_eq!(
        described(&workload, WorkloadOptions::default()).join(" "),
        "m1 s2 s3 a4<2 a5<3 b6<4 b7<4 b8<5 b9<5"
    );
    let fewer = WorkloadOptions {
        njobs: Some(5),
        ..WorkloadOptions::default()
    };
    assert_eq!(
        described(&workload, fewer).join(" "),
        "m1 s2 a3<2 b4<3 b5<3"
    );
}

#[test]
fn drawn_classes_fill_what_counts_leave_and_pair_too() {
    let text = classes(
        "njobs = 4001",
        &[
            ("m", "count = 1"),
            ("s", "weight = 3"),
            ("a", "after = { class = 's' }"),
        ],
    );
    let jobs = drain(&load(&text), &MACHINE);
    let class = |at: u64| jobs[at as usize].0.labels.class().unwrap();
    assert_eq!(
        (0..4001).filter(|&at| class(at) == "m").collect::<Vec<_>>(),
        [0]
    );
    let followers = (0..4001).filter(|&at| class(at) == "a");
    let partners: Vec<u64> = followers.map(|at| jobs[at as usize].0.after[0]).collect();
    assert!(partners.iter().all(|&at| class(at) == "s") && partners.is_sorted());
    assert!((900..1100).contains(&partners.len()));
}

#[test]
fn mistaken_counts_and_pairs_are_refused() {
    for (head, second, message) in [
        ("", "", "missing field `njobs`"),
        ("njobs = 9", "count = 1", "the classes count 3 jobs"),
        ("", "count = 1\nweight = 1", "both `count` and `weight`"),
        ("", "after = { class = 'sin' }", "did you mean `sim`?"),
        (
            "njobs = 9",
            "weight = 1\nafter = { class = 'sim' }",
            "cannot be paired",
        ),
        (
            "",
            "after = { class = 'sim', distance = 1 }",
            "either `class` alone",
        ),
    ] {
        let (_file, source) = file(&classes(head, &[("sim", "count = 2"), ("next", second)]));
        let error = Workload::load(&source.name()).unwrap_err();
        assert!(
            error.to_string().contains(message) && error.line().is_some(),
            "{error}"
        );
    }
}

#[test]
fn an_order_moves_classes_within_an_instant_and_keeps_dependencies_and_barriers() {
    let workload = load(
        "job_id,submit,runtime,class,after,barrier\n1,0,1,t,,\n2,0,1,s,,\n3,0,1,a,1,\n4,0,1,a,2,\n\
         5,0,1,t,,1\n6,0,1,s,,\n7,9,1,t,,\n8,9,1,a,3,",
    );
    let ordered = |order: &str| {
        let mut ordered = workload.clone();
        ordered.order = order.into();
        ordered
    };
    let plain = WorkloadOptions::default();
    let unknown = ordered("x").order;
    assert!(unknown.check("--order", &workload.labels()).is_err());
    assert_eq!(
        described(&ordered("a:s"), plain).join(" "),
        "s2 a4<2 t1 a3<1 |s6 t5 a8<3 t7"
    );
}

#[test]
fn the_files_that_one_workload_read_are_unknown_to_the_next() {
    let [latin, plain] = [&b"caf\xe9"[..], b"tea"].map(|id| {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            [&b"job_id,submit,runtime\n"[..], id, b",0,1\n"].concat(),
        )
        .unwrap();
        file
    });
    let inputs = |file: &NamedTempFile| {
        Workload::load(file.path().to_str().unwrap())
            .unwrap()
            .inputs()
    };
    let (first, second) = (inputs(&latin), inputs(&plain));
    assert!(first.check_not_replaced(latin.path()).is_err());
    assert!(first.decoding_notes()[0].contains("not UTF-8"));
    assert!(second.check_not_replaced(latin.path()).is_ok());
    assert!(second.decoding_notes().is_empty());
}
