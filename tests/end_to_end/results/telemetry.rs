//! `HIERSIM_LOG` and `--trace`.

use std::collections::BTreeMap;

use crate::{
    harness::{Outcome, Sandbox},
    sweeps::SMALL,
};

const IS_UP: &str = "engine::simulator::instance::life run=0 time=2 instance=root.1 is up";

#[track_caller]
fn logged(sandbox: &Sandbox, status: i32, filter: &str, destination: &str) -> Outcome {
    let mut command = sandbox.command(&format!(
        "run {SMALL} --shape 1x2 --tune start.broker.delay=0:2"
    ));
    command
        .env("HIERSIM_LOG", filter)
        .env("HIERSIM_LOG_TO", destination);
    Outcome::of(&mut command).exits(status)
}

#[test]
fn each_module_has_its_own_level() {
    let sandbox = Sandbox::with_costs();
    let lines = |filter| logged(&sandbox, 0, filter, "stderr").messages;
    assert_eq!(
        logged(&sandbox, 0, "", "")
            .prints(&["Statistics: jobs 8, instances 3"])
            .messages,
        ""
    );
    let engine = lines("engine=debug");
    assert!(engine.contains(&format!("DEBUG {IS_UP}\n")), "{engine}");
    assert!(
        engine
            .lines()
            .all(|line| line.starts_with("DEBUG engine::"))
    );
    let others = lines("trace,engine::simulator::instance::life=off");
    assert_eq!(
        others.matches("TRACE engine::simulator::measure").count(),
        8
    );
    assert!(others.contains("INFO  study::") && !others.contains("is up"));
}

#[test]
fn a_log_file_is_appended_to() {
    let sandbox = Sandbox::with_costs();
    for count in 1..=2 {
        assert_eq!(logged(&sandbox, 0, "debug", "log.txt").messages, "");
        assert_eq!(sandbox.read("log.txt").matches(IS_UP).count(), count);
    }
}

#[cfg(unix)]
#[test]
fn syslog_gets_a_datagram_for_each_line() {
    let sandbox = Sandbox::with_costs();
    let socket = std::os::unix::net::UnixDatagram::bind(sandbox.path("socket")).unwrap();
    socket.set_nonblocking(true).unwrap();
    logged(&sandbox, 0, "study=info", "syslog:socket");
    let mut buffer = [0; 500];
    for phrase in ["1 runs to do", "ended: 8 jobs"] {
        let length = socket.recv(&mut buffer).unwrap();
        let line = String::from_utf8_lossy(&buffer[..length]);
        assert!(
            line.starts_with("<14>hiersim[") && line.contains(phrase),
            "{line}"
        );
    }
}

#[test]
fn a_bad_filter_or_destination_is_refused() {
    let sandbox = Sandbox::with_costs();
    logged(&sandbox, 2, "loud", "").says(&["HIERSIM_LOG", "debug"]);
    logged(&sandbox, 2, "engin=info", "").says(&["`engine`"]);
    logged(&sandbox, 2, "info", "no/such/folder").says(&["cannot log to"]);
}

#[test]
fn a_trace_has_every_job_and_decision_and_no_overlap() {
    let sandbox = Sandbox::with_costs();
    let run = "run --machine node:2/core:4 --shape 1x2 --workload mixed --njobs 200 --trace \
               --cost costs.toml --tune schedule.threads=2 --no-report --record summary --out out";
    let summary = &sandbox.json(run)["runs"][0];
    let trace = sandbox.read_json("out/trace.json");
    let (mut tracks, mut names) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for event in trace["traceEvents"].as_array().unwrap() {
        let field = |key| event[key].as_u64().unwrap();
        match event["ph"].as_str().unwrap() {
            "X" => (tracks.entry((field("pid"), field("tid"))).or_default())
                .push((field("ts"), field("ts") + field("dur"))),
            _ => names.push(event["args"]["name"].as_str().unwrap()),
        }
    }
    for name in ["instance root.1", "scheduler", "core 4"] {
        assert!(names.contains(&name), "{names:?}");
    }
    let slices: usize = tracks.values().map(Vec::len).sum();
    assert_eq!(summary["decisions"], slices - 200);
    for slices in tracks.values_mut() {
        slices.sort_unstable();
        assert!(slices.windows(2).all(|pair| pair[0].1 <= pair[1].0));
    }
}
