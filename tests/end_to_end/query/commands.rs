//! `hiersim query` and `hiersim grug`: what they add to Fluxion, and where they depart from it.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use crate::harness::{Sandbox, jobspec, jobspec_with, shared};

const NODE: &str = "{type: node, count: 1, exclusive: true}";

fn slot_of(resource_type: &str) -> String {
    format!("{{type: slot, count: 1, label: task, with: [{{type: {resource_type}, count: 1}}]}}")
}

fn with_jobs() -> Sandbox {
    (Sandbox::new().with("node", jobspec(&slot_of("node"))))
        .with("core", jobspec(&slot_of("core")))
        .with("whole", jobspec(NODE))
}

/// The sandbox holds a request for one core, as `core.yaml`.
fn fill_2592_cores(sandbox: &Sandbox, machine: &str) {
    for policy in ["low", "high", "first"] {
        let commands = "match allocate core.yaml\n".repeat(2593);
        let outcome = sandbox.query(&format!("-G {machine} -P {policy}"), &commands);
        let outcome = outcome.exits(0);
        let (filled, last) = outcome.out.split_once("No matching resources").unwrap();
        let selections = filled.split_inclusive("SCHEDULED AT=Now");
        let selections = selections.filter_map(|text| {
            let from_core = &text[text.find("core")?..];
            from_core.split("INFO").next()
        });
        assert_eq!(selections.collect::<BTreeSet<_>>().len(), 2592, "{policy}");
        assert!(last.starts_with(" found\nINFO: JOBID=2593\n"), "{last}");
    }
}

#[test]
fn a_machine_of_2592_cores_takes_that_many_jobs_and_no_more() {
    let one_core = include_str!("../../../workloads/one-core.yaml");
    fill_2592_cores(&Sandbox::new().with("core.yaml", one_core), "medium");
}

#[test]
fn ties_keep_walk_order_among_many_candidates() {
    let commands = "match allocate core\n".repeat(20);
    let outcome = with_jobs().query("-L node:20/core:1 -P low", &commands);
    let lines = outcome.out.lines();
    let nodes = lines.filter_map(|line| line.split_once("-node")?.1.strip_suffix("[1:s]"));
    assert!(
        nodes.eq((0..20).map(|id| id.to_string())),
        "{}",
        outcome.out
    );
}

#[test]
fn a_job_that_holds_only_a_rack_shows_its_end() {
    let sandbox = Sandbox::new().with("rack", jobspec(&slot_of("rack")));
    let commands = "match allocate_orelse_reserve rack\n".repeat(2);
    let outcome = sandbox.query("-L rack:1/node:2/core:2", &commands);
    outcome.exits(0).prints(&["SCHEDULED AT=3600"]);
}

#[test]
fn every_matcher_with_its_subsystems_finds_a_node() {
    for matcher in "CA IBA IBBA PFS1BA PA C+IBA C+PFS1BA C+PA IB+IBBA C+P+IBA ALL".split(' ') {
        let flags = format!("-L wired -P low -S {matcher}");
        let outcome = with_jobs().query(&flags, "match allocate whole").exits(0);
        assert!(outcome.held().contains(&"node0"), "{matcher}");
    }
}

#[test]
fn a_down_node_in_a_down_rack_is_missed_once() {
    let commands = "set-status /cluster0/rack0/node0 down
        set-status /cluster0/rack0 down
        match allocate_with_satisfiability node";
    let outcome = with_jobs().query("-L rack:2/node:1/core:1", commands);
    assert_eq!(outcome.exits(0).held(), ["node1"]);
}

#[test]
fn json_formats_keep_jobs_apart() {
    let machine = "-L node:2/core:1 -P low";
    let outcome = with_jobs().query(
        &format!("{machine} -F rlite"),
        &"m allocate core\n".repeat(4),
    );
    outcome.prints(&["No matching resources found\nINFO: JOBID=4"]);

    let outcome = with_jobs().query(
        &format!("{machine} -F rv1"),
        "m allocate node\nm allocate core",
    );
    let line = outcome.out.lines().find(|line| line.starts_with('{'));
    let second: Value = serde_json::from_str(line.unwrap()).unwrap();
    assert_eq!(second["execution"]["nodelist"][0], "node1");
    assert!(!second.to_string().contains("node0"), "{second}");
}

#[test]
fn a_demand_is_enforced_only_by_a_matcher_with_its_subsystem() {
    let rack_of_nodes = "{type: node, count: 16, exclusive: true}";
    let job = jobspec_with(rack_of_nodes, "duration: 60, demands: {power: 500}");
    let sandbox = Sandbox::new().with("job", job);
    let commands = "match allocate job\n".repeat(3);

    let aware = sandbox.query("-L wired -P low -S C+PA --explain", &commands);
    let aware = aware
        .exits(0)
        .says(&["short by 8", "powerpanel0 has 4000 left"]);
    // A PDU of 6,400 W feeds only 12 of the 16 nodes in its rack.
    assert!(aware.held().contains(&"node11") && !aware.held().contains(&"node12"));
    assert_eq!(aware.out.matches("ALLOCATED").count(), 2);

    let unaware = sandbox.query("-L wired -P low", &commands);
    let unaware = unaware.says(&["job:3: this matcher does not enforce the demand on `power`"]);
    assert_eq!(unaware.out.matches("ALLOCATED").count(), 3);
}

#[test]
fn a_demand_that_no_pool_could_limit_is_an_error() {
    let sandbox = Sandbox::new().with("job", jobspec_with(NODE, "demands: {ibnet: 5}"));
    (sandbox.query("-L wired -S ALL", "match allocate job"))
        .refuses(&["job:3: `ibnet` has no pool"]);
}

#[test]
fn listings_follow_the_jobs() {
    let commands = "multi-match allocate_orelse_reserve node node node
        cancel 2
        list
        stat
        explain node
        cat node";
    with_jobs()
        .query("-L node:1/core:1", commands)
        .exits(0)
        .prints(&[
            "1, ALLOCATED, 0, node",
            "2, CANCELED, 3600, node",
            "3, RESERVED, 7200, node",
            "Num. of Jobs Matched: 3",
            "1 node busy",
            "version: 9999",
        ]);
}

/// As in Fluxion: the node has been weighed, but no job has used its socket.
#[test]
fn a_preview_steers_first_away_from_a_node_but_not_from_a_socket() {
    let commands = "match without_allocating core\nmatch allocate core";
    let sockets = with_jobs().query("-L node:1/socket:2/core:2", commands);
    assert_eq!(sockets.held(), ["core3", "core3"]);
    let nodes = with_jobs().query("-L node:2/core:2", commands);
    nodes.prints(&["node1[1:s]", "node0[1:s]"]);
}

#[test]
fn asking_for_a_gpu_where_there_is_none_fails_and_uses_a_job_id() {
    let sandbox = with_jobs().with("gpu", jobspec(&slot_of("gpu")));
    let commands = "match allocate_with_satisfiability gpu\nmatch allocate core";
    (sandbox.query("-L node:1/core:1", commands).exits(0))
        .says(&["warning: gpu:2: ", "no resource of type `gpu`"])
        .prints(&["Unsatisfiable request\nINFO: JOBID=1", "JOBID=2"]);
}

#[test]
fn timings_stay_out_of_the_results_file() {
    let (sandbox, commands) = (with_jobs(), "m allocate core\nm satisfiability core");
    let timed = sandbox.query("-e -t results", commands).exits(0);
    assert_eq!(timed.out.matches("INFO: ELAPSE=").count(), 2);
    assert_eq!(sandbox.read("results"), sandbox.query("", commands).out);
}

#[test]
fn a_missing_file_or_job_is_only_a_warning() {
    with_jobs()
        .query("", "match allocate nowhere\ncancel 7\nmatch allocate core")
        .exits(0)
        .says(&["warning: nowhere: cannot read it", "no live job 7"])
        .prints(&["JOBID=1"]);
}

#[test]
fn the_allowlist_drops_types() {
    let outcome = with_jobs().query("-L medium -W cluster,node,core", "match allocate whole");
    let outcome = outcome.exits(0);
    assert_eq!(outcome.held().len(), 1 + 36);
    assert!(!outcome.out.contains("rack"));
}

#[test]
fn the_export_holds_the_matchers_subsystems_and_no_others() {
    let sandbox = Sandbox::new();
    for format in ["dot", "graphml"] {
        let flags = format!("-G wired -S C+PA -g {format} -o graph");
        sandbox.query(&flags, "").exits(0);
        let graph = sandbox.read(&format!("graph.{format}"));
        assert!(graph.contains("powerpanel0") && graph.contains("core15"));
        assert!(!graph.contains("coreswitch"));
    }
}

#[test]
fn a_written_recipe_matches_as_its_shorthand_does_and_is_not_replaced() {
    let (sandbox, shorthand) = (with_jobs(), "rack:2/node:3/core:4+memory:2@8GB");
    let generate = format!("grug gen {shorthand} --out machine.graphml");
    sandbox.run(&generate).exits(0);
    let [written, direct] = ["machine.graphml", shorthand]
        .map(|machine| sandbox.query(&format!("-F jgf -L {machine}"), "find status=up"));
    assert_eq!(written.exits(0).out, direct.out);
    sandbox.run(&generate).refuses(&["--force"]);
    sandbox.run(&format!("{generate} --force")).exits(0);
    let info = sandbox.run("grug info machine.graphml").exits(0);
    info.prints(&["45 vertices", "96"]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_files_of_the_milestone_load_as_they_were_posted() {
    let folder = shared("milestone");
    let copy = |name: &str| fs::read(folder.join(name)).unwrap();
    let sandbox = Sandbox::new().with("machine", copy("machine-2592.graphml"));
    fill_2592_cores(&sandbox.with("core.yaml", copy("one-core.yaml")), "machine");
}
