//! Values that do not mean what they seem to: repeats, placeholders, other units and formulas.

use super::{read, read_log, replay};
use crate::harness::{Sandbox, pick};

const SWF_TAIL: &str = "-1 1 1 1 1 1 1 -1 -1";

#[track_caller]
fn assert_refused(log: &str, flags: &str, phrase: &str) {
    let sandbox = Sandbox::with_samples();
    sandbox.write("log", log);
    sandbox
        .run_capped(&format!("workload info log {flags}"))
        .refuses(&[phrase]);
}

#[track_caller]
fn read_with(log: &str, flags: &str, columns: &str) -> Vec<String> {
    read_log(&Sandbox::with_samples(), log, flags, columns).0
}

#[test]
fn a_record_that_is_listed_twice_is_one_job() {
    let slurm = |start| {
        format!(
            r#"{{"jobs": [{{"job_id": 7, "allocation_nodes": 1, "time": {{"submission": 5, "start": {start}, "elapsed": 9}}}}]}}"#
        )
    };
    let flux = |start| {
        format!(
            r#"{{"id": 7, "t_submit": 5, "t_run": {start}, "t_cleanup": {}, "ncores": 1}}"#,
            start + 9
        )
    };
    let formats: [&dyn Fn(u32) -> String; 5] = [
        &|start| format!("JobID|Submit|Start|Elapsed|NCPUS\n7|5|{start}|00:00:09|1\n"),
        &|start| format!("job_id,submit,start,runtime\n7,5,{start},9\n"),
        &|start| format!("7 5 {} 9 1 -1 -1 1 99 {SWF_TAIL}\n", start - 5),
        &slurm,
        &flux,
    ];
    for dump in formats {
        assert_eq!(
            read(dump(6) + &dump(6), "job_id runtime"),
            ["7,9"],
            "{}",
            dump(6)
        );
        assert_eq!(read(dump(6) + &dump(50) + &dump(6), "job_id"), ["7", "7"]);
    }
    let header = "JobID|Submit|Start|Elapsed|NCPUS\n";
    let caught_running = format!("{header}7|5|6|00:00:02|1\n7|5|6|00:00:09|1\n");
    assert_eq!(read(caught_running, "runtime"), ["9"]);
    let components = "7+0|5|6|00:00:09|1\n7+1|5|6|00:00:09|2\n".repeat(2);
    assert_eq!(read(format!("{header}{components}"), "cores"), ["3"]);
    // Without a start, these are two submissions.
    assert_eq!(
        read("job_id,submit,runtime\n7,5,9\n7,5,9\n", "job_id"),
        ["7", "7"]
    );
}

#[test]
fn a_repeat_is_found_in_a_log_that_is_long_enough_to_stream() {
    let rows: String = (1..=50_001)
        .chain([50_001])
        .map(|id| format!("{id}|{id}|{id}|00:00:01|1\n"))
        .collect();
    let sandbox = Sandbox::with_samples();
    sandbox.write("log", format!("JobID|Submit|Start|Elapsed|NCPUS\n{rows}"));
    assert!(
        sandbox
            .run("workload info log")
            .exits(0)
            .out
            .contains("50002 rows, 50001 used")
    );
}

#[test]
fn a_start_at_the_epoch_is_none() {
    for (unset, [submit, start, end]) in [
        ("0", ["1609459200", "1609459210", "1609459270"]),
        ("4294967294", ["1609459200", "1609459210", "1609459270"]),
        ("0", ["100", "110", "170"]),
    ]
    .into_iter()
    .chain(
        [
            "1970-01-01 00:00:00",
            "1970-01-01T01:00:00",
            "1969-12-31 16:00:00",
            "0000-00-00 00:00:00",
            "NaT",
        ]
        .map(|unset| {
            (
                unset,
                [
                    "2021-01-01 00:00:00",
                    "2021-01-01 00:00:10",
                    "2021-01-01 00:01:10",
                ],
            )
        }),
    ) {
        let rows = format!(
            "1,{submit},{start},{end},1\n2,{submit},{unset},{end},1\n3,{submit},{unset},{unset},1\n"
        );
        let table = format!("job_id,submit,start,end,cores\n{rows}");
        assert_eq!(read(&table, "job_id runtime"), ["1,60"], "{table}");
        let sacct = format!("JobID|Submit|Start|End|NCPUS\n{}", rows.replace(',', "|"));
        assert_eq!(read(&sacct, "job_id runtime"), ["1,60"], "{sacct}");
    }
}

#[test]
fn an_endless_limit_is_none() {
    for limit in [
        "inf",
        "Infinity",
        "INFINITE",
        "4294967295",
        "4294967294",
        "2147483647",
        "18446744073709551615",
        "1e300",
    ] {
        for log in [
            format!("job_id,submit,runtime,limit\n1,0,9,{limit}\n"),
            format!("JobID|Submit|Elapsed|NCPUS|TimelimitRaw\n1|0|00:00:09|1|{limit}\n"),
            format!("JobID|Submit|Elapsed|NCPUS|Timelimit\n1|0|00:00:09|1|{limit}\n"),
            format!("1 0 0 9 1 -1 -1 1 99 {SWF_TAIL}\n2 0 0 9 1 -1 -1 1 {limit} {SWF_TAIL}\n"),
            format!(
                r#"{{"id": 1, "t_submit": 5, "t_run": 5, "t_cleanup": 14, "ncores": 1, "duration": "{limit}"}}"#
            ),
            format!(
                r#"{{"profiles": {{"p": {{"type": "delay", "delay": 9}}}}, "jobs": [{{"id": 1, "subtime": 0, "res": 1, "profile": "p", "walltime": "{limit}"}}]}}"#
            ),
        ] {
            assert_eq!(read(&log, "runtime limit").last().unwrap(), "9,", "{log}");
        }
    }
    let log = "JobID|Submit|Elapsed|NCPUS|Timelimit\n1|0|00:00:09|1|2982616-04:15:00\n";
    assert_eq!(read(log, "limit"), [""]);
}

#[test]
fn limits_that_look_like_minutes_are_refused_until_their_unit_is_stated() {
    let table = "submit,runtime,wall\n0,1800,60\n1,3609,60\n2,5,10\n";
    assert_refused(table, "--columns limit=wall", "may be in minutes");
    assert_refused(
        "submit,runtime,wall\n0,7000,2\n1,80000,24\n",
        "--columns limit=wall",
        "limit=wall:h",
    );
    assert_eq!(
        read_with(table, "--columns limit=wall:min", "limit"),
        ["3600", "3600", "600"]
    );
    assert_eq!(
        read_with(table, "--columns limit=wall:s", "limit"),
        ["60", "60", "10"]
    );
    // Most jobs of a real log end long before their limit.
    let with_short_jobs = format!("{table}{}", "3,20,60\n".repeat(12));
    assert_refused(
        &with_short_jobs,
        "--columns limit=wall",
        "may be in minutes",
    );
    let swf: String = (1..=9)
        .map(|id| format!("{id} 0 0 1800 1 -1 -1 1 60 {SWF_TAIL}\n"))
        .collect();
    assert_refused(&swf, "", "limit=:min");
    assert_eq!(read_with(&swf, "--columns limit=:min", "limit")[0], "3600");
    assert_eq!(read_with(&swf, "--columns limit=", "limit")[0], "");
    // A short trace may be written to have its jobs killed.
    assert_eq!(
        read(
            "job_id,submit,runtime,limit\n1,0,100,10\n2,0,100,10\n",
            "limit"
        ),
        ["10", "10"]
    );
}

#[test]
fn columns_states_units_and_leaves_columns_out() {
    let table =
        "at,Walltime (hours),ram,mem_per_cpu_mb,cores,gpus\n1700000000500,1.5,2048,512,8,many\n";
    let read = |flags| {
        let flags = format!("--columns 'submit=at:ms,runtime=Walltime (hours),gpus=,{flags}'");
        let sandbox = Sandbox::with_samples();
        sandbox.write("log", table);
        let output = sandbox
            .run(&format!("workload gen log --machine tiny {flags}"))
            .exits(0)
            .out;
        pick(&output, "submit runtime gpus memory")
    };
    assert_eq!(read("memory=ram:MB"), ["1700000000.5,5400,,2"]);
    assert_eq!(read("memory=mem_per_cpu_mb"), ["1700000000.5,5400,,4"]);
    let without_unit = "--machine tiny --columns submit=at:ms,runtime=cores,gpus=,memory=ram";
    assert_refused(table, without_unit, "memory=ram:MB");
    assert_refused(table, "--columns submit=at:weeks", "its units are");
    assert_refused(table, "--columns nodes=:min", "not a unit of `nodes`");

    let days = "job_id,submit,runtime\n1,45000.25,9\n2,45000.75,9\n";
    assert_refused(days, "", "spreadsheet's day numbers");
    assert_eq!(
        read_with(days, "--columns submit=:days", "submit"),
        ["0", "43200"]
    );
    assert_eq!(
        read_with(days, "--columns submit=:s", "submit"),
        ["45000.25", "45000.75"]
    );
}

#[test]
fn time_that_a_job_was_suspended_is_not_run_time() {
    for log in [
        "JobID|Submit|Start|End|Suspended|NCPUS\n1|5|10|110|00:00:40|1\n",
        "JobID|Submit|Start|End|Elapsed|Suspended|NCPUS\n1|5|10|110|00:01:00|00:00:40|1\n",
        r#"{"jobs": [{"job_id": 1, "allocation_nodes": 1, "time": {"submission": 5, "start": 10, "end": 110, "suspended": 40}}]}"#,
        "job_id,submit,start,end,time_suspended\n1,5,10,110,40\n",
        "job_id,submit,start,end,runtime,suspended\n1,5,10,110,100,40\n",
        "job_id,submit,start,end,runtime,suspended\n1,5,10,110,60,40\n",
    ] {
        assert_eq!(read(log, "runtime"), ["60"], "{log}");
    }
}

#[test]
fn a_name_that_looks_like_a_formula_stays_text_and_reads_back() {
    let sandbox = Sandbox::with_samples();
    let columns = "job_id class user queue";
    let log = "job_id,submit,runtime,class,user,queue,after\n=1+1,0,1,-O3,@me,''=q,\n'b,0,1,-5,+x,'q,=1+1\n";
    let written = ["'=1+1,'-O3,'@me,''=q", "'b,-5,'+x,'q"];
    assert_eq!(read_log(&sandbox, log, "", columns).0, written);
    assert_eq!(read_log(&sandbox, log, "", "after").0, ["", "'=1+1"]);
    let generated = sandbox.run("workload gen log").exits(0).out;
    sandbox.write("log", &generated);
    assert_eq!(sandbox.run("workload gen log").exits(0).out, generated);
    let flags = "--objective-classes=-O3";
    assert_eq!(replay(&sandbox, &generated, flags, columns), written);
    assert_eq!(
        replay(&sandbox, &sandbox.read("out/jobs.csv"), flags, columns),
        written
    );
}

#[test]
fn a_whole_number_that_is_too_large_is_refused_as_that() {
    const HUGE: &str = "99999999999999999999999";
    let sandbox = Sandbox::with_samples();
    for flag in [
        "njobs",
        "cores-per-job",
        "nodes-per-job",
        "host-cores",
        "queue-depth",
        "reservation-depth",
        "pull-depth",
        "seed",
    ] {
        sandbox
            .run_capped(&format!("run --{flag} {HUGE}"))
            .refuses(&["too large"]);
    }
    sandbox
        .run_capped(&format!("sweep --seed 1..{HUGE}"))
        .refuses(&["too large"]);
    sandbox
        .run_capped(&format!("run --shape 1x{HUGE}"))
        .refuses(&["over the limit"]);
    sandbox
        .run_capped(&format!("sweep --shard 0/{HUGE}"))
        .refuses(&["at most"]);
    sandbox
        .run_capped("run --nodes-per-job 4294967297")
        .refuses(&["at most 4294967295"]);
    for column in ["nodes", "cores", "gpus", "urgency"] {
        assert_refused(
            &format!("job_id,submit,runtime,{column}\n1,0,1,{HUGE}\n"),
            "",
            "too large",
        );
    }
    for log in [
        format!("job_id,submit,runtime,demands\n1,0,1,power={HUGE}\n"),
        format!("job_id,submit,runtime,memory\n1,0,1,{HUGE}\n"),
        format!("JobID|Submit|Elapsed|AllocTRES\n1|0|00:00:01|cpu={HUGE}\n"),
        format!("1 0 0 9 1 -1 -1 {HUGE} 99 {SWF_TAIL}\n"),
        format!(r#"{{"id": 1, "t_submit": 5, "t_run": 5, "t_cleanup": 9, "ncores": {HUGE}}}"#),
    ] {
        assert_refused(&log, "", "too large");
    }
}
