//! Reads campaigns in each of their formats, and writes them out as tables of tasks.

use hiersim_base::{
    input::{InputError, Source},
    time::Delay,
};
use hiersim_resource::machine::Machine;

use super::*;

fn read(text: &str) -> Result<Workload, InputError> {
    let source = Source::Text {
        name: "tasks".into(),
        text: text.as_bytes().into(),
    };
    Workload::read(&source, &ColumnNames::default())
}

fn estimated(text: &str) -> Workload {
    let options = WorkloadOptions {
        runtime: Some(Delay::from_secs(7)),
        cores_per_job: Some(2),
        ..WorkloadOptions::default()
    };
    read(text).unwrap().with_options(&options).unwrap()
}

fn jobs(workload: &Workload) -> Result<(Jobs, MachineSize), InputError> {
    let machine = MachineSize::of(&Machine::load("node:2/core:4+memory:8@1GB")?);
    Ok((workload.jobs(&machine, 1)?, machine))
}

fn table(workload: &Workload) -> String {
    let (mut jobs, machine) = jobs(workload).unwrap();
    let mut exporter = Exporter::new(ExportFormat::Csv, &machine);
    let mut text = exporter.header(&jobs);
    while let Some(job) = jobs.next_job().unwrap() {
        text += &exporter.row(&job, &jobs);
    }
    text
}

/// Some columns of each task as it is written out, which must read back the same.
fn columns(workload: &Workload, names: &[&str]) -> Vec<String> {
    let text = table(workload);
    assert_eq!(table(&read(&text).unwrap()), text);
    let source = Source::Text {
        name: "written".into(),
        text: text.into_bytes().into(),
    };
    let table = hiersim_base::input::table::Table::open(&source, &["job_id", "command"]);
    let (mut table, mut rows) = (table.unwrap().unwrap(), Vec::new());
    while table.advance().unwrap() {
        let cells = names
            .iter()
            .map(|name| table.verbatim(table.require(&[name]).unwrap()));
        rows.push(Vec::from_iter(cells).join("|"));
    }
    rows
}

fn refusal(text: &str) -> String {
    let refused = read(text).and_then(|workload| jobs(&workload).map(drop));
    refused.unwrap_err().to_string()
}

#[test]
fn a_list_is_of_commands_whatever_its_first_looks_like() {
    for first in [
        "./dock 'b, c.sdf' | gzip > \"b.gz\"",
        "python3 run.py",
        "true",
        "\"$BIN\" \"a b\"",
        "OMP_NUM_THREADS=4 ./run",
        "[ -f out ] || ./run",
        "{ cd a; ./run; } > log",
        "./run 1 2 3 4 5 6 7 8 9 10",
        "python3 plot.py --columns=id,start,end",
        "cd a; command -v b",
    ] {
        let list = estimated(&format!(
            "#!/bin/sh\n{first}\r\n\n  # no task\n  echo done \n"
        ));
        assert_eq!(
            columns(&list, &["job_id", "runtime", "cores", "command"]),
            [format!("1|7|2|{first}"), "2|7|2|echo done".to_owned()]
        );
    }
    assert!(refusal("true\n").contains("--runtime"));
    assert!(refusal("true\n./run \\\n  --fast\n").contains("tasks:2"));
}

#[test]
fn options_fill_only_what_a_task_leaves_out() {
    let text =
        "job_id,runtime,nodes,memory,urgency,command\nsum,1,1,,0,a\n#off,1,1,,,b\nc,,,512MB,,c\n";
    assert_eq!(
        columns(
            &estimated(text),
            &["job_id", "runtime", "nodes", "cores", "memory", "urgency"]
        ),
        ["sum|1|1|||1", "c|7||2|0.5|16"]
    );
    let alone = estimated("command\n\"a, b | c\"\nd | e\n");
    assert_eq!(
        columns(&alone, &["job_id", "command"]),
        ["1|a, b | c", "2|d | e"]
    );
    assert!(
        refusal("job_id,runtime,command\n1,1,a\nx,1,b\n1,1,c\n").contains("tasks:4: two tasks")
    );
}

#[test]
fn a_task_may_stand_above_those_that_it_waits_for() {
    let text =
        "job_id,runtime,after,barrier,command\nx,1,,,x\nc,1,b,1,c\nb,1,a x,,b\nd,1,,,d\na,1,,,a\n";
    assert_eq!(
        columns(&read(text).unwrap(), &["job_id", "after", "barrier"]),
        ["x||", "d||1", "a||", "b|x a|", "c|b|"]
    );
    assert!(
        refusal("job_id,runtime,after\nc,1,a\na,1,b\nb,1,a\n")
            .contains("tasks:3: job a comes after `b`, and so")
    );
    assert!(
        refusal("job_id,runtime,after,barrier\na,1,b,\nb,1,,1\n").contains("not an earlier job")
    );
}

#[test]
fn a_joblog_is_put_back_in_order_with_the_last_attempt_at_each_task() {
    let text = "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n\
        2\t:\t1700000000.1\t     0.100\t0\t0\t1\t0\t\"./b\" x\n\
        1\t:\t1700000000.0\t     2.000\t0\t0\t0\t0\tcut -d'\t' -f1\0wc\n\
        2\t:\t1700000009.0\t     3.000\t0\t0\t0\t0\t\"./b\" x\n\
        1\t:\t1700000020.0\t     4.000\t0\t0\t0\t0\t\"./c \"\"y\"\"\"\n";
    assert_eq!(
        columns(
            &read(text).unwrap(),
            &["job_id", "submit", "runtime", "command"]
        ),
        [
            "1|0|2|cut -d'\t' -f1\nwc",
            "2|0|3|\"./b\" x",
            "1.2|0|4|./c \"y\""
        ]
    );
}

#[test]
fn a_workflow_reads_alike_in_the_old_schema_and_the_new() {
    let old = r#"{"schemaVersion": "1.4", "workflow": {"tasks": [
        {"name": "b", "id": "ID2", "parents": ["a"], "runtimeInSeconds": 0, "cores": 1.5,
         "command": {"program": "look", "arguments": ["./look", "-n", 3, ">", "out"]}},
        {"name": "a", "id": "ID1", "runtimeInSeconds": 2.5, "memoryInBytes": 1073741824,
         "command": {"program": "sim", "arguments": ["x"]}}]}}"#;
    let new = r#"{"workflow": {"execution": {"tasks": [
        {"id": "a", "runtimeInSeconds": 2.5, "memoryInBytes": 1073741824, "command": {"program": "sim", "arguments": ["x"]}},
        {"id": "b", "runtimeInSeconds": 0, "coreCount": 1.5, "command": {"program": "look", "arguments": ["./look", "-n", "3", ">", "out"]}}]},
        "specification": {"tasks": [{"name": "same", "id": "b", "parents": []}, {"name": "same", "id": "a", "children": ["b"]}]}},
        "schemaVersion": "1.6"}"#;
    for text in [old, new] {
        assert_eq!(
            columns(
                &read(text).unwrap(),
                &[
                    "job_id", "runtime", "cores", "memory", "after", "class", "command"
                ]
            ),
            ["a|2.5|1|1||sim|sim x", "b|0|2||a|look|./look -n 3 > out"]
        );
    }
    assert!(refusal(&old.replace("1.4", "1.2")).contains("version 1.2"));
}

#[test]
fn the_trace_of_a_run_replays_without_notes_or_cut_off_times() {
    let new = "job_id,submit,runtime,command,leaf,host,t_submit,reason,state\n\
        a,0,60,x,root,n1,1,,lost\nb,0,60,y,root,n1,1,,stopped\na,0,41,x,root,n1,2,,done\n";
    let old = "job_id,submit,runtime,after,leaf,t_submit,reason,state\n\
        a,0,40,,0,1,,done\nb,0,3,,0,1,,stopped\nc,0,,b,,,,skipped\nd,0,60,,0,1,,done\n";
    for (text, runtimes) in [
        (new, &["b|60", "a|41"][..]),
        (old, &["a|40", "b|50", "c|50", "d|60"]),
    ] {
        let workload = read(text).unwrap();
        assert!(workload.has_commands() && jobs(&workload).unwrap().0.notes().is_empty());
        assert_eq!(columns(&workload, &["job_id", "runtime"]), runtimes);
    }
}
