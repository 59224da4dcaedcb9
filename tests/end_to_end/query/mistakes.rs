//! Ordinary mistakes that Fluxion's `resource-query` handles poorly. Each gives the right result,
//! or a message that names the cause.

use crate::harness::{Outcome, Sandbox, jobspec, jobspec_with};

/// Tests give lines of it by number.
const RECIPE: &str = r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="root" for="node"/><key id="type" for="node"/><key id="size" for="node"/>
<key id="multi_scale" for="edge"/><key id="id_scope" for="edge"/>
<graph edgedefault="directed">
<node id="cluster"><data key="type">cluster</data><data key="root">1</data></node>
<node id="rack"><data key="type">rack</data></node>
<node id="node"><data key="type">node</data></node>
<node id="socket"><data key="type">socket</data></node>
<node id="core"><data key="type">core</data><data key="size">1</data></node>
<edge source="cluster" target="rack"><data key="multi_scale">1</data></edge>
<edge source="rack" target="node"><data key="multi_scale">3</data></edge>
<edge source="node" target="socket"><data key="multi_scale">2</data></edge>
<edge source="socket" target="core"><data key="multi_scale">4</data><data key="id_scope">1</data></edge>
</graph></graphml>
"#;
const ONE_CORE: &str = "{type: core, count: 1, exclusive: true}";
const SLOT: &str = "type: slot, count: 1, label: task";

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(RECIPE.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "the recipe has no `{old}`");
        text.replacen(old, new, 1)
    })
}

/// Puts an edge on line 14, and declares `gen_method` for it.
fn with_edge(source: &str, target: &str, method: &str) -> String {
    let edge = format!(
        r#"<edge source="{source}" target="{target}"><data key="gen_method">{method}</data></edge></graph>"#
    );
    let key = r#"<key id="gen_method" for="edge"/><graph "#;
    edited(&[("</graph>", &edge), ("<graph ", key)])
}

fn query(recipe: &str, jobspec: &str, flags: &str, commands: &str) -> Outcome {
    let sandbox = Sandbox::new().with("machine", recipe).with("job", jobspec);
    sandbox.query(&format!("-L machine -P high {flags}"), commands)
}

fn allocate_a_core(recipe: &str) -> Outcome {
    query(recipe, &jobspec(ONE_CORE), "", "match allocate job")
}

#[test]
fn an_undeclared_key_or_a_bad_number_gives_its_line() {
    allocate_a_core(&edited(&[(r#"key="size""#, r#"key="sise""#)]))
        .refuses(&["machine:9: key `sise` is not declared", "`size`"]);
    allocate_a_core(&edited(&[(">3<", ">three<")]))
        .refuses(&["machine:11: `multi_scale` is `three`"]);
}

#[test]
fn a_truncated_or_empty_recipe_says_so() {
    let end = RECIPE.find("<edge").unwrap() + 9;
    allocate_a_core(&RECIPE[..end]).refuses(&["machine:10: ", "cut short"]);
    allocate_a_core("").refuses(&["machine", "empty"]);
}

#[test]
fn jgf_loads_without_its_flag() {
    let found = query(RECIPE, "", "-F jgf", "find status=up").exits(0);
    let jgf = found.out.lines().next().unwrap();
    assert_eq!(
        allocate_a_core(jgf).exits(0).out,
        allocate_a_core(RECIPE).out
    );
}

/// The recipe leaves out `id_start`, `id_stride`, `e_subsystem`, `gen_method` and `subsystem`.
#[test]
fn undeclared_attributes_take_their_defaults() {
    let outcome = allocate_a_core(RECIPE).exits(0);
    assert_eq!(outcome.messages, "");
    outcome.prints(&["-core7[1:x]", "-socket1[", "-rack0[", "ALLOCATED"]);
}

#[test]
fn a_misspelt_method_gets_a_suggestion() {
    allocate_a_core(&with_edge("rack", "core", "MULTIPY")).refuses(&[
        "machine:14: ",
        "`MULTIPY`",
        "`MULTIPLY`",
    ]);
}

#[test]
fn a_root_is_needed_and_may_come_last() {
    let cluster = RECIPE.lines().nth(4).unwrap();
    let last = edited(&[(cluster, ""), ("<edge", &format!("{cluster}<edge"))]);
    assert_eq!(allocate_a_core(&last).exits(0).held(), ["core7"]);
    allocate_a_core(&edited(&[(r#""root">1"#, r#""root">0"#)]))
        .refuses(&["machine:5: the recipe has no root"]);
}

#[test]
fn a_scale_is_positive_and_a_machine_has_a_limit() {
    let scaled = |scale: &str| allocate_a_core(&edited(&[(">3<", &format!(">{scale}<"))]));
    scaled("0").refuses(&["machine:11: `multi_scale` is `0`"]);
    scaled("-3").refuses(&["machine:11: `multi_scale` is `-3`"]);
    scaled("2000000000").refuses(&["machine:11: ", "over the limit"]);
}

#[test]
fn a_million_nodes_load_and_match() {
    let sandbox = Sandbox::new().with("job", jobspec(ONE_CORE));
    let outcome = sandbox.query("-L rack:1000/node:1000/core:1", "match allocate job");
    outcome.exits(0).prints(&["node999999[1:s]", "ALLOCATED"]);
}

#[test]
fn a_cycle_is_an_error_and_a_second_parent_a_warning() {
    for (source, target, method) in [
        ("core", "rack", "MULTIPLY"),
        ("core", "core", "MULTIPLY"),
        ("core", "rack", "ASSOCIATE_IN"),
    ] {
        allocate_a_core(&with_edge(source, target, method)).refuses(&["machine:14: ", "cycle"]);
    }
    allocate_a_core(&with_edge("rack", "core", "MULTIPLY"))
        .exits(0)
        .says(&["warning: machine:14: `core` already has a parent"]);
}

#[test]
fn a_cycle_through_a_second_recipe_node_of_one_type_is_an_error() {
    let node = r#"<node id="again"><data key="type">rack</data></node></graph>"#;
    allocate_a_core(&with_edge("core", "again", "ASSOCIATE_IN").replacen("</graph>", node, 1))
        .refuses(&["machine:14: ", "cycle"]);
}

#[test]
fn an_edge_to_an_undeclared_node_is_an_error() {
    allocate_a_core(&with_edge("node", "cores", "MULTIPLY"))
        .refuses(&["machine:14: edge target `cores` is not declared", "`core`"]);
}

#[test]
fn a_size_is_positive_and_may_pass_32_bits() {
    let sized =
        |size: &str| allocate_a_core(&edited(&[(r#""size">1"#, &format!(r#""size">{size}"#))]));
    sized("0").refuses(&["machine:9: `size` is `0`"]);
    sized("-2").refuses(&["machine:9: `size` is `-2`"]);
    sized("5000000000").exits(0).prints(&["[5000000000:x]"]);
}

fn cores(count: &str) -> String {
    jobspec(&format!("{{type: core, count: {count}, exclusive: true}}"))
}

#[test]
fn a_malformed_jobspec_is_an_error_and_never_satisfiable() {
    for (text, cause) in [
        (
            jobspec("{type: cpu, count: 1}"),
            "job:2: machine `machine` has no resource of type `cpu`",
        ),
        (cores("-1"), "job:2: `count` is -1"),
        (cores("1.5"), "job:2: `count` is 1.5"),
        (jobspec("{type: core, count: 1"), "job:2: bad jobspec"),
        (
            jobspec_with(ONE_CORE, "duration: soon"),
            "job:3: bad duration",
        ),
        (
            jobspec_with(ONE_CORE, "duration: -5"),
            "job:3: bad duration",
        ),
    ] {
        let outcome = query(
            RECIPE,
            &text,
            "",
            "match satisfiability job\nlist\nhelp quit",
        );
        outcome
            .refuses(&[cause])
            .prints(&["Unsatisfiable request", "INFO: quit"]);
    }
}

#[test]
fn a_range_may_be_text_or_lack_its_operator() {
    for count in ["\"2-4\"", "{min: 2, max: 4}"] {
        let outcome = query(RECIPE, &cores(count), "", "match allocate job").exits(0);
        assert_eq!(outcome.held().len(), 4);
    }
}

#[test]
fn a_range_that_multiplies_up_to_32_bits_ends() {
    let job = cores("{min: 1, max: 4294967295, operator: '*', operand: 2}");
    let outcome = query(RECIPE, &job, "", "match allocate job").exits(0);
    assert_eq!(outcome.held().len(), 16);
}

#[test]
fn an_unsatisfiable_jobspec_gets_its_reason() {
    let core = "{type: core, count: 1}";
    let on_node = |inner: &str| format!("{{type: node, count: 1, with: [{inner}]}}");
    for (resources, cause) in [
        (
            "{type: core, count: 0}".into(),
            "job:2: the `count` of `core` is 0",
        ),
        (format!("{{{SLOT}}}"), "job:2: the slot is empty"),
        (
            format!("{{{SLOT}, with: [{core}]}}, {core}"),
            "job:2: a slot cannot have a sibling",
        ),
        (on_node(ONE_CORE), "no core is a direct child of a node"),
        (
            format!("{ONE_CORE}, {ONE_CORE}"),
            "job:2: type `core` appears twice",
        ),
        (
            format!("{{{SLOT}, with: [{{type: core, count: 1, exclusive: false}}]}}"),
            "job:2: `core` says `exclusive: false` inside a slot",
        ),
    ] {
        query(
            RECIPE,
            &jobspec(&resources),
            "",
            "match allocate_with_satisfiability job",
        )
        .exits(0)
        .prints(&["Unsatisfiable request"])
        .says(&[cause]);
    }
}

#[test]
fn a_request_that_holds_nothing_is_not_called_satisfiable() {
    query(
        RECIPE,
        &jobspec("{type: node, count: 1}"),
        "",
        "match satisfiability job",
    )
    .exits(0)
    .prints(&["Unsatisfiable request"])
    .says(&["it holds nothing"]);
}

#[test]
fn a_slot_of_cores_under_a_node_with_sockets_is_allocated() {
    let slot = format!("{{{SLOT}, with: [{{type: core, count: 1}}]}}");
    let job = jobspec(&format!("{{type: node, count: 1, with: [{slot}]}}"));
    let outcome = query(
        RECIPE,
        &job,
        "",
        "match satisfiability job\nmatch allocate job",
    );
    assert_eq!(
        outcome.exits(0).prints(&["INFO: Satisfiable"]).held(),
        ["core7"]
    );
}

#[test]
fn the_end_of_input_ends_the_session() {
    assert_eq!(query(RECIPE, "", "", "").exits(0).out, "");
}

#[test]
fn a_bad_command_is_named_and_the_rest_still_run() {
    query(
        RECIPE,
        &jobspec(ONE_CORE),
        "",
        "mtach allocate job\ncat\nmatch allocate job",
    )
    .refuses(&["<stdin>:1: unknown command `mtach`", "did you mean `match`"])
    .says(&["<stdin>:2: ", "cat JOBSPEC"])
    .prints(&["JOBID=1", "ALLOCATED"]);
}

#[test]
fn a_bad_flag_is_named() {
    let refused = |flags, phrases: &[&str]| drop(query(RECIPE, "", flags, "").refuses(phrases));
    refused("-S CB", &["unknown matcher `CB`"]);
    refused("-S C+PA", &["subsystem `power`"]);
    refused("-P policy", &["unknown match policy `policy`"]);
    refused("-p ALL:cpu", &["bad prune filter", "`cpu`"]);
}
