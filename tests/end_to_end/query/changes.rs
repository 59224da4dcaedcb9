//! The commands of `query` that change a job or the machine, and jobspecs that offer a choice.

use serde_json::{Value, json};

use crate::harness::{Outcome, Sandbox, jobspec, jobspec_with};

fn whole_nodes(count: u32) -> String {
    jobspec(&format!("{{type: node, count: {count}, exclusive: true}}"))
}

fn resource_set(rank: u32, cores: &str) -> String {
    let execution = json!({
        "R_lite": [{"rank": rank.to_string(), "children": {"core": cores}}],
        "nodelist": [format!("node{rank}")],
    });
    json!({"version": 1, "execution": execution}).to_string()
}

fn starts(outcome: &Outcome) -> Vec<&str> {
    let lines = outcome.out.lines();
    let start = |line| match line {
        "INFO: No matching resources found" => Some("never"),
        _ => str::strip_prefix(line, "INFO: SCHEDULED AT="),
    };
    lines.filter_map(start).collect()
}

fn first_json(outcome: &Outcome) -> Value {
    serde_json::from_str(outcome.out.lines().next().unwrap()).unwrap()
}

#[test]
fn an_update_books_what_a_match_printed() {
    let sandbox = Sandbox::new().with("job", whole_nodes(2));
    let matched = sandbox.query("-F jgf", "match allocate job").exits(0);
    for format in ["jgf", "jgf_shorthand"] {
        let printed = sandbox.query(&format!("-F {format}"), "match allocate job");
        let updating = Sandbox::new().with("graph", first_json(&printed).to_string());
        let command = format!("update allocate {format} graph 1 0 3600");
        assert_eq!(updating.query("-F jgf", &command).exits(0).out, matched.out);
    }
}

#[test]
fn an_update_is_refused_where_another_job_is_and_keeps_later_ones_out() {
    let sandbox = Sandbox::new().with("job", whole_nodes(1));
    let sandbox = sandbox
        .with("half", resource_set(0, "0"))
        .with("all", resource_set(0, "0-1"));
    let script = "update allocate rv1exec half 2 0 100\nupdate allocate rv1exec all 3 0 100\n\
                  update reserve rv1exec all 3 99 100\nupdate reserve rv1exec all 1 100 50\n\
                  match allocate_orelse_reserve job";
    let outcome = sandbox.query("-L node:1/core:2", script).exits(0);
    assert_eq!(starts(&outcome), ["Now", "never", "never", "100", "150"]);
    assert!(outcome.out.contains("JOBID=3\nINFO: RESOURCES=RESERVED"));
    outcome.says(&["another job has `/cluster0/node0`"]);
}

#[test]
fn a_partial_cancel_frees_the_node_and_its_draw_on_a_pool() {
    let nodes = |count| {
        let resources = format!("{{type: node, count: {count}, exclusive: true}}");
        jobspec_with(&resources, "duration: 60, demands: {power: 500}")
    };
    let sandbox = Sandbox::new()
        .with("all-power", nodes(40))
        .with("one", nodes(1));
    let script = "match allocate all-power\nmatch allocate one\npartial-cancel 1 rv1exec rank0\n\
                  match allocate one\nmatch allocate one\ncancel 1\nmatch allocate one";
    let sandbox = sandbox.with("rank0", resource_set(0, "0-15"));
    let outcome = sandbox.query("-L wired -S C+PA -P low", script).exits(0);
    assert_eq!(starts(&outcome), ["Now", "never", "Now", "never", "Now"]);
}

#[test]
fn a_removed_node_leaves_its_job_and_can_be_attached_again() {
    let flags = "-L node:3/core:2 -P low";
    let sandbox = Sandbox::new()
        .with("two", whole_nodes(2))
        .with("one", whole_nodes(1));
    let graph = first_json(&sandbox.query(&format!("{flags} -F jgf"), "find status=up"));
    let sandbox = sandbox.with("graph", graph.to_string());
    let script = "match allocate two\nset-status /cluster0/node2 down\nremove 1 false\n\
                  match allocate one\nmatch allocate_orelse_reserve one\nattach graph\n\
                  match allocate one\nmatch allocate one\nfind jobid-alloc=1";
    let outcome = sandbox.query(flags, script).exits(0);
    assert_eq!(starts(&outcome), ["Now", "never", "3600", "Now", "never"]);
    let last = ["node1", "core0", "core1", "node0", "cluster0"];
    assert!(outcome.held().ends_with(&last), "{}", outcome.out);
    let refused = sandbox
        .query(flags, "remove /cluster0 true\nremove 7 false")
        .exits(0);
    refused.says(&["is a root", "has no rank 7"]);
}

#[test]
fn a_filter_reports_what_is_used_beneath_it() {
    let cores = jobspec("{type: core, count: 3, exclusive: true, label: rank}");
    let script = "match allocate job\nmatch allocate job\nfind agfilter=true";
    let outcome = Sandbox::new()
        .with("job", cores)
        .query("-L node:1/core:8 -F jgf", script);
    let core = &first_json(&outcome)["graph"]["nodes"][0]["metadata"];
    assert_eq!(core["ephemeral"], json!({"label": "rank"}));
    outcome.prints(&[r#""agfilter": {"core": "used:6, total:8"}"#]);
}

#[test]
fn alternative_slots_are_mixed_and_exclusive_ones_are_tried_in_order() {
    let choice = |slot: &str| {
        let with_gpu = "[{type: core, count: 1}, {type: gpu, count: 1}]";
        jobspec(&format!(
            "{{type: {slot}, count: 2, with: {with_gpu}}}, \
             {{type: {slot}, count: 2, with: [{{type: core, count: 3}}]}}"
        ))
    };
    let sandbox = Sandbox::new()
        .with("or", choice("slot"))
        .with("xor", choice("xor_slot"));
    let held = |machine: &str, job: &str| {
        let flags = format!("-T flexible -P low -L {machine}");
        let outcome = sandbox.query(&flags, &format!("match allocate {job}"));
        outcome.exits(0).held().join(" ")
    };
    assert_eq!(
        held("node:1/core:6+gpu:1", "or"),
        "core0 core1 core2 core3 gpu0"
    );
    assert_eq!(
        held("node:1/core:6+gpu:1", "xor"),
        "core0 core1 core2 core3 core4 core5"
    );
    assert_eq!(held("node:1/core:6+gpu:2", "xor"), "core0 core1 gpu0 gpu1");
    assert_eq!(
        held("node:1/core:6", "or"),
        "core0 core1 core2 core3 core4 core5"
    );
    sandbox
        .query("", "match allocate or")
        .says(&["-T flexible"]);
}

#[test]
fn a_count_may_be_a_set_and_a_duration_endless() {
    for duration in ["inf", "infinity"] {
        let cores = "{type: core, count: '1,2,4,8', exclusive: true}";
        let sandbox =
            Sandbox::new().with("job", jobspec_with(cores, &format!("duration: {duration}")));
        let outcome = sandbox.query(
            "-L node:1/core:7 -P low -F rv1_nosched",
            "match allocate job",
        );
        let execution = &first_json(&outcome.exits(0))["execution"];
        assert_eq!(execution["R_lite"][0]["children"]["core"], "0-3");
        assert_eq!(execution["expiration"], 3_153_600_000_u64);
    }
}

#[test]
fn a_cancel_counts_the_visits_of_fluxions_walk() {
    let sandbox = Sandbox::new().with("job", jobspec("{type: core, count: 1, exclusive: true}"));
    let outcome = sandbox.query("-L node:3/core:4", "match allocate job\ncancel 1 stats");
    // It sees the root, its 3 nodes and one node's 4 cores, and enters one of each.
    outcome.prints(&["PREORDER COUNT=\"8\"", "POSTORDER COUNT=\"3\""]);
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new().with("m", "NodeName=a\x1b7\n");
    let outcome = sandbox.query("-L m", "find status=up").exits(0);
    assert_eq!(outcome.held(), ["core0", "a\\u001b7", "cluster0"]);
}
