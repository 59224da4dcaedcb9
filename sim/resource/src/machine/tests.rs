//! Generation rules, and what a machine survives on its way through a file.

use super::{grug::Recipe, *};

fn names_of(machine: &Machine, resource_type: &str) -> Vec<String> {
    let kind = machine.kind_named(resource_type).unwrap();
    let of_kind = machine.vertices().filter(|&v| machine.kind(v) == kind);
    of_kind.map(|vertex| machine.vertex_name(vertex)).collect()
}

fn all_paths(machine: &Machine) -> Vec<Option<String>> {
    let in_each = |s| machine.vertices().map(move |v| machine.path(s, v));
    machine.subsystems().iter().flat_map(in_each).collect()
}

/// Two racks of two nodes, with the given data on the edge that makes the nodes.
fn nodes_with(data: &[(&str, i32)]) -> Vec<String> {
    let data: String = (data
        .iter()
        .map(|(k, v)| format!(r#"<data key="{k}">{v}</data>"#)))
    .collect();
    let plain = Recipe::from_shorthand("rack:2/node:2")
        .unwrap()
        .to_graphml();
    let text = plain.replace(r#"<data key="id_scope">1</data>"#, &data);
    names_of(&Machine::parse(&text).unwrap(), "node")
}

#[test]
fn ids_follow_scope_start_and_stride() {
    assert_eq!(nodes_with(&[("id_scope", -1)]), ["node"; 4]);
    assert_eq!(
        nodes_with(&[("id_start", 5), ("id_stride", 3)]),
        ["node5", "node6", "node5", "node6"]
    );
    assert_eq!(
        nodes_with(&[("id_scope", 9), ("id_start", 5), ("id_stride", 3)]),
        ["node5", "node8", "node11", "node14"]
    );
}

#[test]
fn shorthand_numbers_nodes_machine_wide_and_cores_within_their_node() {
    let machine = Machine::load("rack:2/node:2/socket:2/core:2+memory:3@16GB").unwrap();
    assert_eq!(names_of(&machine, "node")[3], "node3");
    assert_eq!(names_of(&machine, "core")[3..5], ["core3", "core0"]);
    assert_eq!(machine.total("memory"), 8 * 3 * 16);
    let found = machine.at_path("/cluster0/rack1/node2/socket1/memory5");
    assert_eq!(machine.template(found[0]).unit, "GB");
}

#[test]
fn a_written_recipe_gives_the_same_machine() {
    for name in ["wired", "rack:2/node:3/core:4+gpu:1"] {
        let written = MachineSource::find(name)
            .unwrap()
            .recipe()
            .unwrap()
            .to_graphml();
        let (before, after) = (Machine::load(name), Machine::parse(&written));
        assert_eq!(all_paths(&before.unwrap()), all_paths(&after.unwrap()));
    }
}

#[test]
fn presets_have_the_sizes_that_the_manual_gives() {
    for (name, nodes, cores) in [
        ("tiny", 4, 32),
        ("small", 32, 1152),
        ("medium", 72, 2592),
        ("gpu", 144, 6336),
        ("large", 3072, 110_592),
        ("huge", 98_304, 1_572_864),
        ("wired", 64, 1024),
    ] {
        let machine = Machine::load(name).unwrap();
        assert_eq!(
            (machine.total("node"), machine.total("core")),
            (nodes, cores)
        );
        assert_eq!(machine.warnings(), []);
    }
}

#[test]
fn association_by_path_links_a_node_to_the_pdu_of_its_own_rack() {
    let machine = Machine::load("wired").unwrap();
    let by_power = machine.at_path("/powerpanel0/pdu2/node40");
    assert_eq!(by_power, machine.at_path("/wired0/rack2/node40"));
    assert_eq!(by_power.len(), 1);
    assert_eq!(machine.at_path("/powerpanel0/pdu1/node40"), []);
}

#[test]
fn dropping_a_type_moves_its_children_up() {
    let mut machine = Machine::load("node:2/socket:2/core:2+gpu:1").unwrap();
    machine.keep_only_types(&["node", "core"]);
    assert_eq!(machine.at_path("/cluster0/node1/core3").len(), 1);
    assert_eq!(machine.subsystems()[0].edge_count(), 2 + 8);
}

#[test]
fn bad_shorthand_names_the_part_at_fault() {
    for (text, cause) in [
        ("node:0/core:4", "`count` is `0`"),
        ("node:4/core", "`core` is not TYPE:COUNT"),
        ("node:4/node:2", "appears twice"),
        ("node:4/memory:2@GB", "`size` is ``"),
        ("rack:100000/node:100000", "limit of 67108864"),
    ] {
        let error = Machine::load(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_jgf_error_gives_the_line_of_its_item() {
    let text = r#"{"graph": {"nodes": [
        {"id": "0", "metadata": {"type": "cluster", "paths": {"containment": "/cluster0"}}}],
        "edges": [
        {"source": "0", "target": "7"}]}}"#;
    let error = Machine::parse(text).unwrap_err();
    assert_eq!(error.line(), Some(4));
    assert!(error.problem().contains("`7`"));
}
