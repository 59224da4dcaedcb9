//! What each instance of a hierarchy file is given.

use hiersim_resource::testing::MATCH_POLICIES;

use super::*;

/// A root with a child for each size, where an empty size is none.
fn tree(root: &str, children: &[&str]) -> String {
    let group = |(name, size): (&str, &&str)| {
        if size.is_empty() {
            format!("{{name: {name}")
        } else {
            format!("{{name: {name}, resources: {name}")
        }
    };
    let named = || ["a", "b", "c", "d"].into_iter().zip(children);
    let launches: String = named()
        .map(|(name, _)| format!("{{group: {name}}},"))
        .collect();
    let groups: String = named().map(|child| group(child) + "},").collect();
    let sizes: String = (named().chain([("top", &root)]))
        .map(|(name, size)| format!("{name}: {{{size}}},"))
        .collect();
    let top = group(("top", &root));
    format!(
        "entrypoint: top\ngroups: [{groups}{top}, launch: [{launches}]}}]\nresources: {{{sizes}}}\n"
    )
}

/// The nodes and cores of each child, under every match policy, which must all agree.
fn sizes(machine: &str, children: &[&str]) -> Option<Vec<(u32, usize)>> {
    let under = |policy| {
        let scenario = Scenario::bag(machine, &tree("", children), 4, 1.0);
        let (records, _) = scenario.with("match_policy", policy).try_run().ok()?;
        let children = records.shares[1..].iter();
        Some(children.map(|it| (it.nodes, it.cores.len())).collect())
    };
    let results = MATCH_POLICIES.map(under);
    assert!(results.iter().all(|one| *one == results[0]), "{results:?}");
    results[0].clone()
}

#[test]
fn the_match_policy_does_not_decide_whether_a_tree_fits() {
    for (children, expected) in [
        (&["cores: 4", "", ""][..], &[(1, 4), (2, 8), (1, 4)][..]),
        (
            &["cores: 2", "cores: 2", "nodes: 3"],
            &[(1, 2), (1, 2), (3, 12)],
        ),
        (&["cores: 1", "cores: 3", ""], &[(1, 1), (1, 3), (3, 12)]),
        (
            &["cores: 6", "nodes: 2, cores: 4", ""],
            &[(2, 6), (2, 4), (2, 6)],
        ),
        (&["cores: 3", "cores: 3"], &[(1, 3), (1, 3)]),
    ] {
        assert_eq!(sizes("node:4/core:4", children).unwrap(), expected);
    }
    assert_eq!(sizes("node:4/core:4", &["nodes: 3", "cores: 5"]), None);
}

#[test]
fn unsized_children_share_a_node_if_none_is_left_whole() {
    let sizes = sizes("node:1/core:16", &["cores: 4", "", ""]);
    assert_eq!(sizes.unwrap(), [(1, 4), (1, 6), (1, 6)]);
}

#[test]
fn unsized_children_get_all_that_their_siblings_leave() {
    let machine = "node:6/core:8+gpu:2+memory:8";
    for own in ["2n2c1g", "1n7c", "5n3c2g", "6n2c1g", "4n4c2gx2", "4n4c2gx8"] {
        for rest in ["1", "1x2", "1x3", "1x7", "1x13", "1x1x2", "1x2x3"] {
            let shape = format!("sim={own}+{rest}");
            let shares = Scenario::bag(machine, &shape, 1, 1.0).run().shares;
            let is_leaf = |it: &&Share| {
                !shares
                    .iter()
                    .any(|child| child.name == format!("{}.0", it.name))
            };
            let add = |(cores, gpus, memory), it: &Share| {
                (cores + it.cores.len(), gpus + it.gpus, memory + it.memory)
            };
            let in_leaves = shares.iter().filter(is_leaf).fold((0, 0, 0), add);
            assert_eq!(in_leaves, add((0, 0, 0), &shares[0]), "{shape}");
        }
    }
}

#[test]
fn part_of_a_node_has_that_part_of_its_memory() {
    let shares = Scenario::bag("node:2/core:8+memory:8", "sim=2n2c+1", 1, 1.0)
        .run()
        .shares;
    assert_eq!(4 * shares[1].memory, shares[0].memory);
}

#[test]
fn the_root_has_only_what_it_asks_for() {
    for (size, cores) in [("nodes: 1", 4), ("cores: 6", 6), ("nodes: 2, cores: 4", 4)] {
        for children in [&[][..], &["", ""]] {
            let scenario = Scenario::bag("node:3/core:4", &tree(size, children), 12, 10.0);
            let summary = scenario.simulation.run().unwrap();
            assert_eq!(summary.makespan_s, 120.0 / f64::from(cores), "{size}");
            assert_eq!(summary.utilization, 1.0, "{size}");
        }
    }
}

#[test]
fn a_root_larger_than_the_machine_is_refused() {
    let scenario = Scenario::bag("node:3/core:4", &tree("nodes: 4", &[]), 1, 1.0);
    let error = scenario.simulation.run().unwrap_err().to_string();
    assert!(error.contains("3 nodes and 12 cores"), "{error}");
}

#[test]
fn a_node_outside_the_root_may_fail() {
    let scenario = Scenario::bag("node:3/core:4", &tree("nodes: 1", &[]), 4, 10.0);
    assert_eq!(scenario.events("1,down,node2\n").makespan(), 10.0);
}
