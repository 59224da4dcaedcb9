//! Logs as sites export them. The samples are written here, after each format's own source or manual.

use super::{MACHINE, read, read_log, replay};
use crate::{
    harness::{Sandbox, gzip},
    inputs::simulated_jobs,
};

#[test]
fn sacct_json_of_every_release() {
    let job = |id: u32, state: &str, limit: &str, more: &str| {
        format!(
            r#"{{"job_id": {id}, "name": "md", "user": "ana", "partition": "gpu", "allocation_nodes": 2,
            "state": {{"current": {state}}}, "steps": [{{"time": {{"elapsed": 1}}}}], {more}
            "time": {{"submission": 1700000000, "eligible": 1700000000, "start": 1700000009, "elapsed": 60, "limit": {limit}}},
            "tres": {{"allocated": [{{"type": "cpu", "name": null, "count": 8}},
                {{"type": "gres", "name": "gpu:a100", "count": 2}}, {{"type": "gres", "name": "gpu", "count": 2}},
                {{"type": "gres", "name": "gpumem", "count": 9}}]}}}}"#
        )
    };
    let wrapped = |set, infinite, number: u32| {
        format!(r#"{{"set": {set}, "infinite": {infinite}, "number": {number}}}"#)
    };
    let (unset, one) = (wrapped(false, false, 0), wrapped(true, false, 1));
    let jobs = [
        job(
            1,
            r#""COMPLETED""#,
            "5",
            r#""het": {"job_id": 0, "job_offset": null},"#,
        ),
        job(
            2,
            r#""TIMEOUT""#,
            "null",
            r#""array": {"job_id": 9, "task_id": 3},"#,
        ),
        job(
            3,
            r#"["FAILED", "REQUEUED"]"#,
            &one,
            &format!(r#""array": {{"job_id": 0, "task_id": {unset}}},"#),
        ),
        job(
            4,
            r#"["COMPLETED"]"#,
            &wrapped(false, true, 0),
            r#""het": {"job_id": 4, "job_offset": 0},"#,
        ),
        job(
            5,
            r#"["COMPLETED"]"#,
            r#""Infinity""#,
            &format!(r#""het": {{"job_id": 4, "job_offset": {one}}},"#),
        ),
        job(6, r#"["RUNNING"]"#, "5", ""),
        job(7, r#"["CANCELLED"]"#, "5", r#""nodes": "None assigned","#),
    ];
    let log = format!(
        r#"{{"meta": {{}}, "jobs": [{}], "errors": []}}"#,
        jobs.join(",")
    );
    assert_eq!(
        read(
            log,
            "job_id runtime limit nodes cores gpus class user queue"
        ),
        [
            "1,60,300,2,8,2,md,ana,gpu",
            "9_3,60,,2,8,2,md,ana,gpu",
            "3,60,60,2,8,2,md,ana,gpu",
            "4,60,,4,16,4,md,ana,gpu"
        ]
    );
}

#[test]
fn sacct_in_fixed_widths() {
    // Slurm cuts text with a `+`, and lets a long `Elapsed` push the rest of its row along.
    let log = "\
JobID           JobName  Partition              Submit    Elapsed  Timelimit      State      NCPUS  AllocTRES 
------------ ---------- ---------- ------------------- ---------- ---------- ---------- ---------- ---------- 
1234567_100+ two words+      batch 2025-03-01T08:00:00 10-13:27:06 14-00:00:+ CANCELLED+      1.50K billing=1+ 
1234567_100+      batch            2025-03-01T08:00:00   00:10:00             COMPLETED          4 cpu=4,mem+ 
8                 café      batch 2025-03-01T08:00:07   00:00:05 Partition+  COMPLETED          2      cpu=2 
9                            batch 2025-03-01T08:00:08   00:00:05   01:00:00 CONFIGURI+          2            
";
    let (rows, messages) = read_log(
        &Sandbox::with_samples(),
        log,
        "--columns gpus=",
        "job_id submit runtime limit cores class",
    );
    assert_eq!(
        rows,
        [
            "1234567_100+,0,912426,1209600,1536,two words+",
            "8,7,5,,2,café"
        ]
    );
    assert!(
        messages.contains("repaired 1: TRES or GRES cut short"),
        "{messages}"
    );

    let sandbox = Sandbox::with_samples();
    sandbox.write("log", log);
    sandbox
        .run_capped(&format!("workload info log {MACHINE}"))
        .refuses(&["GPUs may be missing"]);
    sandbox
        .run("workload info log --machine node:1/core:4")
        .exits(0);
    sandbox.write(
        "log",
        "JobID    JobName  AllocCPUS      State \n----- ---------- ---------- ---------- \n",
    );
    sandbox
        .run_capped("workload info log")
        .refuses(&["-o JobID,Partition,Submit"]);
    sandbox.write("log", "JobID     Submit    Elapsed  AllocTRES \n----- ---------- ---------- ---------- \n1     1700000000   00:00:05 billing=1+ \n");
    sandbox
        .run_capped("workload info log")
        .refuses(&["`billing=1+` in column `AllocTRES` is cut short"]);
}

#[test]
fn sizes_from_tres_and_gres() {
    let log = "JobID|Submit|Elapsed|AllocTRES|ReqTRES\n\
               1|5|00:01:00|cpu=6,gres/gpu:a=1,gres/gpu:b=3,gres/gpuutil=90,node=2|cpu=1\n\
               2|6|00:01:00||cpu=3,node=1\n";
    assert_eq!(read(log, "submit nodes cores gpus"), ["0,2,6,4", "1,1,3,"]);
    for (gres, gpus) in [
        ("gpu", "1"),
        ("gpu:p100", "1"),
        ("gpu:4", "4"),
        ("mic:1,gpu:2080:2,gpu:v100:1", "3"),
        ("7696487:2", "2"),
        ("PER_NODE:gpu:k80:2", "4"),
        ("gpu:0", ""),
        ("gpumem:8", ""),
    ] {
        let log = format!(
            "JobID|Submit|Elapsed|NNodes|NCPUS|AllocGRES|ReqGRES\n1|0|00:01:00|2|2||{gres}\n"
        );
        assert_eq!(read(log, "gpus"), [gpus], "{gres}");
    }
    let commas = "JobID,Submit,AllocTRES,Elapsed\n1,0,cpu=4,gres/gpu=2,node=1,00:01:00\n";
    let sandbox = Sandbox::with_samples();
    sandbox.write("log", commas);
    sandbox
        .run_capped("workload info log")
        .refuses(&["no --delimiter"]);
}

#[test]
fn a_step_is_no_job_unless_every_id_was_saved_as_a_float() {
    let log = |ids: [&str; 2]| {
        let rows = ids.map(|id| format!("{id}|0|00:01:00|01:00:00|1\n"));
        format!("JobID|Submit|Elapsed|Timelimit|NCPUS\n{}", rows.concat())
    };
    assert_eq!(read(log(["17.0", "17"]), "job_id"), ["17"]);
    assert_eq!(read(log(["17.0", "18.0"]), "job_id"), ["17", "18"]);
}

#[test]
fn the_components_of_a_heterogeneous_job_are_one_job() {
    let log = "JobID|Submit|Elapsed|NNodes|NCPUS\n7+0|0|00:01:00|1|1\n7+0.0|0|00:01:00|1|1\n\
               9|0|00:00:05|1|1\n7+1|0|00:02:00|2|32\n";
    let (rows, messages) = read_log(
        &Sandbox::with_samples(),
        log,
        "",
        "job_id runtime nodes cores",
    );
    assert_eq!(rows, ["7,120,3,33", "9,5,1,1"]);
    assert!(messages.contains("4 rows, 2 used"), "{messages}");
}

#[test]
fn line_breaks_in_free_text() {
    for log in [
        "JobID|SubmitLine|Submit|Elapsed|NCPUS\n1|a \"b\n\n# c | d\ne|0|00:01:00|2\n2|f|9|00:01:00|3\n",
        "Comment|JobID|Submit|Elapsed|NCPUS|\na\nb|1|0|00:01:00|2|\nc\nd|2|9|00:01:00|3|\n",
        "JobID|Submit|Elapsed|NCPUS|JobName\n1|0|00:01:00|2|a\nb\nc|d\n2|9|00:01:00|3|e\n",
    ] {
        let (rows, messages) = read_log(
            &Sandbox::with_samples(),
            log,
            "",
            "job_id submit runtime cores",
        );
        assert_eq!(rows, ["1,0,60,2", "2,9,60,3"], "{log}");
        assert!(messages.contains("2 rows, 2 used"), "{messages}");
    }
    let cut_short = "JobID|JobName|Submit|Elapsed|NCPUS\n1|a\n2|b|9|00:01:00|3\n";
    assert_eq!(read(cut_short, "job_id cores"), ["2,3"]);
}

#[test]
fn a_job_is_submitted_when_it_is_eligible() {
    let log = "JobID|Submit|Eligible|Start|Elapsed|NCPUS\n1|100|160|170|00:01:00|1\n\
               2|110|Unknown|120|00:01:00|1\n3|120|900|130|00:01:00|1\n";
    assert_eq!(read(log, "job_id submit"), ["2,0", "3,20", "1,50"]);
}

#[test]
fn logged_totals_are_not_rounded_up() {
    // They fill the machine exactly, and so ran side by side.
    let log = "job_id,submit,runtime,nodes,cores,gpus\na,0,9,3,17,\nb,0,9,4,43,\nc,0,9,2,4,3\n";
    let columns = "job_id requested_number_of_resources starting_time";
    assert_eq!(
        replay(&Sandbox::with_samples(), log, MACHINE, columns),
        ["a,17,0", "b,43,0", "c,4,0"]
    );
}

#[test]
fn swf_as_the_archive_has_it() {
    let line = |id, submit, runtime, status| {
        format!(
            "{id} {submit} 3 {runtime} 2 n/a ? 2 99 1gb {status} 12 staff 5 long x -1 -1 {{a,b}} more\n"
        )
    };
    let lines = [
        line(1, 0, 30, 1),
        line(1, 0, 10, 2),
        line(1, -1, 20, 3),
        line(2, 5, 7, 2),
        line(2, -1, 8, 4),
        line(3, 6, 1, 5),
    ];
    let log = format!("; MaxNodes: 12\n; MaxProcs: 96\n{}", lines.concat());
    assert_eq!(
        read(&log, "job_id runtime class user queue"),
        ["1,30,5,12,long", "2,15,5,12,long", "3,1,5,12,long"]
    );
}

#[test]
fn flux_limits_and_nested_jobs() {
    let job = |id: u32, duration: u32, expiration: u64| {
        format!(
            r#"{{"id": {id}, "t_submit": 1700000000, "t_run": 1700000000.6, "t_cleanup": 1700000005, "ncores": 1,
            "duration": {duration}, "expiration": {expiration}, "name": "sleep", "username": "bo"}}"#
        )
    };
    let (plain, extended) = (job(1, 30, 1_700_000_030), job(2, 30, 1_700_000_100));
    let unlimited = job(1, 0, 9_223_372_036);
    let log = format!(
        r#"{{"jobs": [{plain}, {extended}, {{"id": 3, "t_submit": 1, "queue": "pbatch", "jobs": [{unlimited}]}}]}}"#
    );
    assert_eq!(
        read(log, "job_id limit class user queue"),
        ["1,30,sleep,bo,", "2,99.4,sleep,bo,", "3/1,,sleep,bo,pbatch"]
    );
}

const DATA_SET: &str = "owner,state,queued,began,ended,cpus,cores\n\
    ana,DONE,2021-04-01 10:00:00+02:00,2021-04-01 10:00:05+02:00,2021-04-01 10:01:05+02:00,8,all\n";
const NAMES: &str = "--columns submit=queued,start=began --columns end=ended --columns cores=cpus --columns user=owner";

#[test]
fn columns_names_any_table_in_every_command() {
    let sandbox = Sandbox::with_samples();
    let (rows, _) = read_log(&sandbox, DATA_SET, NAMES, "job_id runtime cores user");
    assert_eq!(rows, ["line2,60,8,ana"]);
    let expected = simulated_jobs(&sandbox, &format!("--workload log {NAMES}"));
    sandbox.write(
        "study.toml",
        "workload = 'log'\n[columns]\nsubmit = 'queued'\nstart = 'began'\nend = 'ended'\ncores = 'cpus'\nuser = 'owner'",
    );
    assert_eq!(simulated_jobs(&sandbox, "study.toml"), expected);
    sandbox
        .run(&format!(
            "sweep --workload log {NAMES} --shape 1,1x2 --no-report --out swept"
        ))
        .exits(0);
    assert_eq!(sandbox.column("swept/runs.csv", "jobs"), ["1", "1"]);

    sandbox
        .run_capped(&format!("run --workload log {NAMES} --columns cores=cpu"))
        .refuses(&["did you mean `cpus`?"]);
    sandbox
        .run_capped("run --workload log --columns submt=queued")
        .refuses(&["did you mean `submit`?"]);
    sandbox
        .run_capped("run --workload rules.swf --columns submit=queued")
        .refuses(&["does not apply to SWF"]);
    let sacct = "JobID|Account|Submit|Elapsed|NCPUS\n1|physics|0|00:01:00|1\n";
    assert_eq!(
        read_log(&sandbox, sacct, "--columns class=Account", "class").0,
        ["physics"]
    );
}

#[test]
fn a_jobs_csv_of_batsim_or_of_our_own_loads_as_it_is() {
    let batsim = "job_id,workload_name,profile,submission_time,requested_number_of_resources,requested_time,final_state,starting_time,execution_time\n\
                  1,w0,long,0.500000,2,-1,COMPLETED_SUCCESSFULLY,1.000000,88.510000\n2,w0,long,1.000000,999,10,REJECTED,,\n";
    assert_eq!(
        read(batsim, "job_id submit runtime limit cores class"),
        ["1,0.5,88.51,,2,long"]
    );

    let sandbox = Sandbox::with_samples();
    let columns = "job_id submission_time requested_number_of_resources starting_time finish_time";
    let first = replay(
        &sandbox,
        "job_id,submit,runtime,cores\na,0,9,60\nb,1,2.5,8\n",
        MACHINE,
        columns,
    );
    assert_eq!(
        replay(&sandbox, &sandbox.read("out/jobs.csv"), MACHINE, columns),
        first
    );
}

#[test]
fn a_number_is_read_by_its_own_column() {
    let log = "job_id\tsubmit\truntime\tids\na\t0,5\t2.500\t0,1\n";
    assert_eq!(read(log, "submit runtime"), ["0.5,2.5"]);
    let log = "job_id\tsubmit\truntime\na\t0\t2.500\nb\t0\t1,5\n";
    assert_eq!(read(log, "runtime"), ["2500", "1.5"]);
}

#[test]
fn a_command_is_accepted_with_its_commas_quotes_and_lines() {
    let log = "job_id,submit,runtime,command,class\na,0,1,\"echo \"\"a, b\"\"\n# more\",x\nb, 0, 1, \"c, d\", y\n";
    let (rows, messages) = read_log(&Sandbox::with_samples(), log, "", "job_id class");
    assert_eq!(rows, ["a,x", "b,y"]);
    assert!(!messages.contains("ignored"), "{messages}");
}

#[test]
fn a_byte_that_does_not_decode_is_replaced_with_a_note() {
    let (rows, messages) = read_log(
        &Sandbox::with_samples(),
        b"job_id,submit,runtime\ncaf\xe9,0,1\n",
        "",
        "job_id",
    );
    assert_eq!(rows, ["caf\u{fffd}"]);
    assert_eq!(
        messages
            .matches("note: log: bytes that are not UTF-8")
            .count(),
        1
    );
}

#[test]
fn control_bytes_in_files_reach_no_terminal() {
    let sandbox = Sandbox::with_samples();
    sandbox.write(
        "a\x1b[2J.csv",
        "job_id,submit,runtime,cores,x\x1b[1m\nx\x1b[31m\u{9b},0,5,99999,\n",
    );
    sandbox.write("bad.csv", "job_id,submit,runtime\n1,0,\x1b]0;title\x07\n");
    sandbox.write("bad.toml", "\"\\u001b[2J\" = 1");
    for command in [
        "run --workload 'a\x1b[2J.csv' --no-report",
        "workload info 'a\x1b[2J.csv'",
        "workload info bad.csv",
        "sweep bad.toml",
    ] {
        let outcome = sandbox.run(command);
        let said = outcome.out + &outcome.messages;
        assert!(
            said.contains("\\u001b") && !said.contains(['\x1b', '\x07', '\u{9b}']),
            "{said:?}"
        );
    }
}

/// 400 MB that `ulimit -v` leaves no room to parse, in a megabyte of gzip.
#[test]
#[cfg(target_os = "linux")]
fn junk_json_is_refused_before_it_fills_the_memory() {
    let sandbox = Sandbox::with_samples();
    for (command, opening, filler) in [
        ("workload info", r#"{"jobs": ["#, "0,"),
        ("check --baseline", r#"{"format_version": ""#, "xx"),
    ] {
        let junk = gzip(filler.repeat(500_000)).repeat(400);
        sandbox.write("junk", [gzip(opening), junk].concat());
        sandbox
            .run_capped(&format!("{command} junk"))
            .refuses(&["MiB more memory"]);
    }
}
