//! Holds the fast traversal to the exhaustive one, and both to rules checked from outside.

use hiersim_base::testing::{Dice, seeded};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    jobspec::Jobspec,
    machine::Supply,
    testing::{MATCH_POLICIES, random_machine},
};

fn matcher(machine: &Arc<Machine>, policy: &str, traversal: Traversal, filters: &str) -> Matcher {
    let options = MatchOptions::default()
        .policy(policy.parse().unwrap())
        .traversal(traversal);
    Matcher::new(
        Arc::clone(machine),
        &options.prune_filters(filters).unwrap(),
    )
    .unwrap()
}

fn random_entry(dice: &mut Dice, kind: &str, most: u64, with: Vec<Value>) -> Value {
    let least = dice.between(1, most);
    let count = match dice.between(0, 9) {
        0 => json!({"min": least}),
        1 => {
            json!({"min": least, "max": least + dice.between(0, 6), "operator": dice.pick(&["+", "*"]), "operand": 2})
        }
        _ => json!(least),
    };
    let mut entry = json!({"type": kind, "count": count});
    if dice.percent(if with.is_empty() { 60 } else { 15 }) {
        entry["exclusive"] = json!(true);
    }
    entry["with"] = json!(with);
    entry
}

fn random_jobspec(dice: &mut Dice, machine: &Machine) -> Jobspec {
    if dice.percent(20) {
        let cores = json!([{"type": "core", "count": dice.between(1, 20), "exclusive": true}]);
        let jobspec = json!({"resources": cores, "attributes": {"system": {"duration": 35}}});
        return Jobspec::parse(&jobspec.to_string()).unwrap();
    }
    let mut level = Vec::new();
    for (kind, chance, most) in [("core", 80, 3), ("memory", 30, 9), ("gpu", 25, 1)] {
        if dice.percent(chance) {
            level.push(random_entry(dice, kind, most, Vec::new()));
        }
    }
    let slot_at = dice.between(0, 4);
    let above = ["socket", "node", "rack", "cluster"]
        .into_iter()
        .take(dice.between(0, 4) as usize);
    for (height, kind) in above.chain([""]).enumerate() {
        if height as u64 == slot_at && !level.is_empty() {
            level = vec![random_entry(dice, "slot", 4, level)];
        }
        if machine.kind_named(kind).is_some() && dice.percent(90) {
            level = vec![random_entry(
                dice,
                kind,
                if kind == "node" { 3 } else { 1 },
                level,
            )];
        }
    }
    if level.is_empty() {
        level.push(json!({"type": "node", "count": 1, "exclusive": true}));
    }
    let mut system = json!({"duration": dice.pick(&[10, 20, 35, 60])});
    if dice.percent(15) {
        system["constraints"] = json!({"not": [{"ranks": ["1,4-5"]}]});
    }
    let mut jobspec =
        Jobspec::parse(&json!({"resources": level, "attributes": {"system": system}}).to_string())
            .unwrap();
    jobspec.resources[0].with_any_depth = dice.percent(20);
    jobspec
}

/// No vertex that one grant occupies is touched by another while both last.
fn assert_apart(matcher: &Matcher, new: &Grant, others: &[Grant]) {
    let (graph, window, selection) = (
        matcher.graph(),
        matcher.planned_window(new),
        matcher.selection(new),
    );
    for other in others {
        let theirs = matcher.planned_window(other);
        if theirs.start < window.end && window.start < theirs.end {
            let other = matcher.selection(other);
            assert!(
                !selection
                    .occupied(graph)
                    .any(|place| other.uses(graph, place))
            );
            assert!(
                !other
                    .occupied(graph)
                    .any(|place| selection.uses(graph, place))
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn fast_selects_what_exhaustive_does_and_nothing_is_booked_twice(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = Arc::new(random_machine(dice));
        let policy = dice.pick(&[&MATCH_POLICIES[..], &["first", "policy=low stop_on_1_matches=true"]].concat());
        let filters = dice.pick(&["", "", "none", "ALL:core", "ALL:node,ALL:memory", "node:core,ALL:gpu"]);
        let mut fast = matcher(&machine, policy, Traversal::Fast, filters);
        // Pruning never changes a selection, except through the weights of an early stop.
        let filters = if fast.policy.early_stop { filters } else { "none" };
        let mut slow = matcher(&machine, policy, Traversal::Exhaustive, filters);
        for _ in 0..dice.between(0, 20) {
            let (vertex, class) = (dice.between(0, machine.vertex_count() as u64 - 1), dice.between(0, 3));
            for matcher in [&mut fast, &mut slow] {
                let properties = matcher.properties_mut(crate::machine::VertexId(vertex as u32));
                properties.insert("perf_class".into(), class.to_string());
            }
        }
        let jobspecs: Vec<Jobspec> = (0..5).map(|_| random_jobspec(dice, &machine)).collect();
        // A matcher that never reserves takes shortcuts of its own.
        let or_else = dice.pick(&[IfBusy::Fail, IfBusy::Reserve, IfBusy::Reserve]);
        let (mut fast_grants, mut slow_grants) = (Vec::new(), Vec::new());
        for _ in 0..40 {
            if dice.percent(8) {
                let (vertex, down) = (dice.between(1, machine.vertex_count() as u64 / 3), dice.percent(60));
                for matcher in [&mut fast, &mut slow] {
                    matcher.set_down(crate::machine::VertexId(vertex as u32), down);
                }
            } else if !fast_grants.is_empty() && dice.percent(25) {
                let index = dice.between(1, fast_grants.len() as u64) as usize - 1;
                fast.cancel(fast_grants.swap_remove(index));
                slow.cancel(slow_grants.swap_remove(index));
            } else {
                let (jobspec, if_busy) = (dice.pick(&jobspecs), dice.pick(&[IfBusy::Fail, or_else]));
                prop_assert_eq!(fast.is_satisfiable(&jobspec), slow.is_satisfiable(&jobspec));
                let (ours, theirs) = (fast.match_jobspec(&jobspec, if_busy)?, slow.match_jobspec(&jobspec, if_busy)?);
                prop_assert_eq!(
                    ours.as_ref().map(|grant| (grant.start(), fast.selection(grant))),
                    theirs.as_ref().map(|grant| (grant.start(), slow.selection(grant))),
                    "{} {:?}", policy, jobspec
                );
                if let Some(selection) = ours.as_ref().map(|grant| fast.selection(grant)) {
                    let (catalog, graph) = (fast.catalog(), fast.graph());
                    prop_assert_eq!(selection.vertex_count(graph), selection.picks(graph).len() as u64);
                    prop_assert_eq!(selection.core_count(catalog, graph), selection.cores(catalog, graph).count() as u64);
                }
                ours.iter().for_each(|grant| assert_apart(&fast, grant, &fast_grants));
                fast_grants.extend(ours);
                slow_grants.extend(theirs);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn allocations_without_bookings_select_and_charge_as_those_with(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = Arc::new(if dice.percent(40) { random_machine(dice) } else {
            let above = dice.pick(&["node:1", "node:1", "rack:1/node:1/socket:1", "node:15"]);
            let row = dice.pick(&["core:1", "core:5+gpu:2+memory:3@4GB", "core:70"]);
            Machine::load(&format!("{above}/{row}")).unwrap()
        });
        let policy = dice.pick(&["first", "first", "first", "firstnodex", "low", "locality", "policy=low stop_on_1_matches=true"]);
        let has_devices = machine.kind_named("gpu").and(machine.kind_named("memory")).is_some();
        let filters = dice.pick(&["", "", "none", if has_devices { "ALL:core,ALL:gpu,ALL:memory" } else { "ALL:core" }]);
        let [mut ours, mut twin] = [(); 2].map(|()| matcher(&machine, policy, Traversal::Fast, filters));
        let mut jobspecs = vec![drawing("{type: core, count: 1, exclusive: true}", "", 1); 3];
        jobspecs.extend((0..2).map(|_| random_jobspec(dice, &machine)));
        // A random jobspec may name a type that these machines lack.
        let compile = |jobspec| Request::new(ours.catalog(), jobspec).ok();
        let requests: Vec<Request> = jobspecs.iter().filter_map(compile).collect();
        let mut live = Vec::new();
        for _ in 0..60 {
            if dice.percent(4) {
                let (vertex, down) = (dice.between(0, machine.vertex_count() as u64 - 1), dice.percent(40));
                ours.set_down(crate::machine::VertexId(vertex as u32), down);
                twin.set_down(crate::machine::VertexId(vertex as u32), down);
            } else if !live.is_empty() && dice.percent(30) {
                let (holding, grant) = live.swap_remove(dice.between(1, live.len() as u64) as usize - 1);
                ours.release(holding);
                twin.cancel(grant);
            } else {
                let request = &requests[dice.between(1, requests.len() as u64) as usize - 1];
                let holding = ours.allocate_unplanned(request, Time::ZERO, Delay::FOREVER);
                let grant = twin.place(request, Time::ZERO, Delay::FOREVER, IfBusy::Fail);
                prop_assert_eq!(
                    holding.as_ref().map(|holding| ours.held_by(holding).into_owned()),
                    grant.as_ref().map(|grant| twin.selection(grant).clone())
                );
                prop_assert_eq!(ours.effort().visits, twin.effort().visits);
                prop_assert_eq!(ours.effort().modelled, twin.effort().modelled);
                live.extend(holding.zip(grant));
            }
        }
    }
}

/// One of two matchers that are given the same passes.
struct Backfiller {
    matcher: Matcher,
    running: Vec<Grant>,
    reserved: Vec<Grant>,
}

impl Backfiller {
    /// Returns the start and the selection, if there are any, and the visits that are charged.
    fn try_job(
        &mut self,
        (request, duration): (&Request, Delay),
        now: Time,
        if_busy: IfBusy,
    ) -> (Option<(Time, Selection)>, u64) {
        let grant = self.matcher.place(request, now, duration, if_busy);
        let found =
            (grant.as_ref()).map(|grant| (grant.start(), self.matcher.selection(grant).clone()));
        match grant {
            Some(grant) if grant.start() == now => self.running.push(grant),
            later => self.reserved.extend(later),
        }
        (found, self.matcher.effort().modelled)
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    /// The exhaustive matcher keeps no reservation, marks no vertex as unusable, and plans each vertex apart.
    #[test]
    fn passes_that_keep_reservations_select_and_charge_as_those_that_make_them_afresh(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = Arc::new(if dice.percent(60) { random_machine(dice) } else {
            let above = dice.pick(&["node:70", "rack:2/node:15", "rack:14/node:2"]);
            let cores = dice.pick(&[1, 5, 16, 70]);
            Machine::load(&format!("{above}/core:{cores}+gpu:2+memory:3@4GB")).unwrap()
        });
        let policy = dice.pick(&["first", "first", "first", "firstnodex", "low", "hinode", "locality", "variation", "policy=low stop_on_1_matches=true"]);
        let filters = dice.pick(&["", "", "none", "ALL:core,ALL:gpu,ALL:memory"]);
        let mut both = [Traversal::Fast, Traversal::Exhaustive].map(|traversal| Backfiller {
            matcher: matcher(&machine, policy, traversal, filters),
            running: Vec::new(),
            reserved: Vec::new(),
        });
        let mut jobspecs: Vec<Jobspec> = (0..4).map(|_| random_jobspec(dice, &machine)).collect();
        for kind in ["core", "node"] {
            let count = dice.between(1, machine.total(kind));
            jobspecs.push(drawing(&format!("{{type: {kind}, count: {count}, exclusive: true}}"), "", 1));
        }
        let compile = |jobspec| Request::new(both[0].matcher.catalog(), jobspec).unwrap();
        let requests: Vec<Request> = jobspecs.iter().map(compile).collect();
        let (mut queue, mut now, depth) = (Vec::new(), Time::ZERO, dice.pick(&[0, 1, 3, 8]));
        for _ in 0..30 {
            now = now + Delay::from_secs(dice.pick(&[0, 0, 1, 1, 6]));
            let (running, event) = (both[0].running.len() as u64, dice.between(0, 19));
            let (index, vertex) = (dice.between(0, running) as usize, dice.between(1, machine.vertex_count() as u64 / 3));
            for side in &mut both {
                side.reserved.drain(..).for_each(|grant| side.matcher.cancel(grant));
                match event {
                    0 | 1 => side.matcher.set_down(crate::machine::VertexId(vertex as u32 % 8 + 1), event == 0),
                    2..=6 if index < side.running.len() => side.matcher.cancel(side.running.swap_remove(index)),
                    _ => {}
                }
            }
            for _ in 0..dice.pick(&[0, 0, 1, 1, 4]).min(8 - queue.len()) {
                let duration = dice.pick(&[5, 10, 10, 40, 90]);
                queue.push((&requests[dice.between(0, 5) as usize], Delay::from_secs(duration)));
            }
            for job in std::mem::take(&mut queue) {
                let if_busy = if both[0].reserved.len() < depth { IfBusy::Reserve } else { IfBusy::Fail };
                let [ours, theirs] = both.each_mut().map(|side| side.try_job(job, now, if_busy));
                prop_assert_eq!(&ours, &theirs, "{} {:?}", policy, job);
                if ours.0.map_or(dice.percent(80), |(start, _)| start > now) {
                    queue.push(job);
                }
            }
        }
    }
}

/// As a site's log states a job: nodes with cores, and perhaps GPUs, memory and a partition.
fn logged_jobspec(dice: &mut Dice, machine: &Machine) -> Jobspec {
    let nodes = machine.total("node");
    let mut with = Vec::new();
    for (kind, chance) in [("core", 90), ("gpu", 30), ("memory", 50)] {
        let each = (machine.total(kind) / nodes).max(1);
        if machine.kind_named(kind).is_some() && dice.percent(chance) {
            let part = dice.between(1, each);
            with.push(json!({"type": kind, "count": dice.pick(&[1, part, part, each]), "exclusive": true}));
        }
    }
    let most = dice.pick(&[2, nodes.div_ceil(3), nodes]);
    let mut node = json!({"type": "node", "count": dice.between(1, most)});
    if with.is_empty() || dice.percent(10) {
        node["exclusive"] = json!(true);
    }
    node["with"] = json!(with);
    let mut resources = vec![node];
    // Totals that do not divide among the nodes.
    if dice.percent(30) {
        resources.clear();
        for (kind, chance) in [("core", 100), ("gpu", 30), ("memory", 70)] {
            if machine.kind_named(kind).is_some() && dice.percent(chance) {
                let count = dice.between(1, (machine.total(kind) * most / nodes).max(1));
                resources.push(json!({"type": kind, "count": count, "exclusive": true}));
            }
        }
    }
    let mut system = json!({"duration": 1});
    if dice.percent(40) {
        let ranks = json!({"ranks": [dice.pick(&["0-9", "1,4-5", "2-12,20-66"])]});
        system["constraints"] = if dice.percent(50) {
            json!({"not": [ranks]})
        } else {
            ranks
        };
    }
    let text = json!({"resources": resources, "attributes": {"system": system}}).to_string();
    let mut jobspec = Jobspec::parse(&text).unwrap();
    jobspec.resources[0].with_any_depth = dice.percent(90);
    jobspec
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn jobs_of_a_log_get_the_same_leaves_and_charges_by_words_as_one_by_one(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = Arc::new(if dice.percent(40) {
            random_machine(dice)
        } else {
            let above = dice.pick(&["node:70", "node:5", "rack:2/node:15", "rack:14/node:2"]);
            let within = dice.pick(&["core:5", "core:16+gpu:2+memory:70@1GB", "socket:2/core:3+gpu:1+memory:2@4GB", "socket:3/core:24"]);
            Machine::load(&format!("{above}/{within}")).unwrap()
        });
        let policy = dice.pick(&["first", "first", "first", "firstnodex", "low", "high", "hinodex", "policy=low stop_on_1_matches=true"]);
        let mut both = [Traversal::Fast, Traversal::Exhaustive].map(|traversal| Backfiller {
            matcher: matcher(&machine, policy, traversal, ""),
            running: Vec::new(),
            reserved: Vec::new(),
        });
        let mut jobspecs: Vec<Jobspec> = (0..6).map(|_| logged_jobspec(dice, &machine)).collect();
        jobspecs.push(random_jobspec(dice, &machine));
        let compile = |jobspec| Request::new(both[0].matcher.catalog(), jobspec).ok();
        let requests: Vec<Request> = jobspecs.iter().filter_map(compile).collect();
        let nodes: Vec<_> = both[0].matcher.nodes().iter().map(|&node| both[0].matcher.graph().vertex(node)).collect();
        let (depth, may_fail) = (dice.pick(&[0, 1, 4]), dice.percent(30));
        for step in 0..40 {
            let (event, node) = (dice.between(0, 15), dice.pick(&nodes));
            let index = dice.between(0, both[0].running.len() as u64) as usize;
            for side in &mut both {
                if event < 4 {
                    side.reserved.drain(..).for_each(|grant| side.matcher.cancel(grant));
                }
                match event {
                    0 | 1 if may_fail => side.matcher.set_down(node, event == 0),
                    0..=3 if index < side.running.len() => side.matcher.cancel(side.running.swap_remove(index)),
                    _ => {}
                }
            }
            let job = (&requests[dice.between(1, requests.len() as u64) as usize - 1], Delay::from_secs(dice.pick(&[5, 40, 90])));
            let if_busy = if both[0].reserved.len() < depth { IfBusy::Reserve } else { IfBusy::Fail };
            let [ours, theirs] = both.each_mut().map(|side| {
                (side.matcher.select_when_idle(job.0).0, side.try_job(job, Time::from_secs(step / 8 * 3), if_busy))
            });
            prop_assert_eq!(ours, theirs, "{} {:?}", policy, job);
        }
    }
}

#[test]
fn a_search_does_not_look_at_the_nodes_of_other_partitions() {
    let machine = Arc::new(Machine::load("node:2000/core:4").unwrap());
    let mut matcher = matcher(&machine, "first", Traversal::Fast, "");
    for resources in [
        "{type: core, count: 1, exclusive: true}",
        "{type: node, count: 1, with: [{type: core, count: 1, exclusive: true}]}",
    ] {
        let system = "{duration: 9, constraints: {ranks: ['0-3']}}";
        let jobspec = format!("{{resources: [{resources}], attributes: {{system: {system}}}}}");
        assert!(
            matcher
                .allocate(&Jobspec::parse(&jobspec).unwrap())
                .unwrap()
                .is_some()
        );
        assert!(matcher.effort().visits.seen < 10);
    }
}

#[test]
fn a_reservation_is_searched_for_again_only_after_a_change() {
    let machine = Arc::new(Machine::load("node:4/core:4").unwrap());
    let mut matcher = matcher(&machine, "low", Traversal::Fast, "");
    let request = Request::new(matcher.catalog(), &drawing(&whole_nodes(3), "", 1)).unwrap();
    let minute = Delay::from_secs(60);
    let _running = matcher.place(&request, Time::ZERO, minute, IfBusy::Fail);
    let reserve = |matcher: &mut Matcher, second| {
        let grant = matcher.place(&request, Time::from_secs(second), minute, IfBusy::Reserve);
        matcher.cancel(grant.unwrap());
        (
            matcher.effort().visits.entered > 0,
            matcher.effort().modelled,
        )
    };
    let (is_searched, charge) = reserve(&mut matcher, 1);
    assert!(is_searched);
    assert_eq!(reserve(&mut matcher, 2), (false, charge));
    matcher.set_down(machine.at_path("/cluster0/node3")[0], true);
    assert_eq!(reserve(&mut matcher, 3), (true, charge));
}

fn wired(subsystems: &str, policy: &str, traversal: Traversal) -> Matcher {
    let options = MatchOptions::default()
        .policy(policy.parse().unwrap())
        .traversal(traversal);
    Matcher::new(
        Arc::new(Machine::load("wired").unwrap()),
        &options.subsystems(subsystems).unwrap(),
    )
    .unwrap()
}

fn drawing(resources: &str, demands: &str, seconds: u64) -> Jobspec {
    let system = format!("{{duration: {seconds}, demands: {{{demands}}}}}");
    Jobspec::parse(&format!(
        "{{resources: [{resources}], attributes: {{system: {system}}}}}"
    ))
    .unwrap()
}

fn whole_nodes(count: u64) -> String {
    format!("{{type: node, count: {count}, exclusive: true}}")
}

fn node_names(matcher: &Matcher, grant: &Grant) -> Vec<String> {
    let nodes = matcher
        .selection(grant)
        .nodes(matcher.catalog(), matcher.graph());
    nodes
        .into_iter()
        .map(|node| matcher.machine().vertex_name(matcher.graph().vertex(node)))
        .collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn no_auxiliary_pool_is_ever_over_its_size(seed: u64) {
        let dice = &mut Dice::new(seed);
        let mut matcher = wired("ALL", dice.pick(&MATCH_POLICIES), dice.pick(&[Traversal::Fast, Traversal::Exhaustive]));
        let machine = Arc::clone(&matcher.catalog.machine);
        let supplies = ["power", "pfs1bw"].map(|name| Supply::new(&machine, machine.require_subsystem(name).unwrap()));
        let mut live: Vec<(Grant, [u64; 2])> = Vec::new();
        for _ in 0..40 {
            if !live.is_empty() && dice.percent(20) {
                matcher.cancel(live.swap_remove(dice.between(1, live.len() as u64) as usize - 1).0);
            }
            let resources = match dice.between(0, 3) {
                0 => format!("{{type: core, count: {}, exclusive: true}}", dice.between(1, 100)),
                1 => "{type: rack, count: 1, exclusive: true}".to_owned(),
                _ => whole_nodes(dice.between(1, 24)),
            };
            let [watts, bandwidth] = [dice.between(0, 500), dice.between(0, 3000)];
            let jobspec = drawing(&resources, &format!("power: {watts}, pfs1bw: {bandwidth}"), dice.between(1, 50));
            live.extend(matcher.allocate_or_reserve(&jobspec)?.map(|grant| (grant, [watts, bandwidth])));
            let Some((newest, _)) = live.last() else { continue };
            let window = matcher.planned_window(newest);
            for time in live.iter().map(|(grant, _)| grant.start().max(window.start)).filter(|&time| time < window.end) {
                for (index, supply) in supplies.iter().enumerate() {
                    let mut drawn = vec![0; supply.pools().len()];
                    for (grant, demands) in &live {
                        let window = matcher.planned_window(grant);
                        let nodes = matcher.selection(grant).nodes(matcher.catalog(), matcher.graph());
                        for node in nodes.into_iter().filter(|_| (window.start..window.end).contains(&time)) {
                            supply.pools_of(matcher.graph().vertex(node)).iter().for_each(|pool| drawn[pool.0 as usize] += demands[index]);
                        }
                    }
                    prop_assert!(drawn.iter().zip(supply.pools()).all(|(&drawn, pool)| drawn <= pool.size));
                }
            }
        }
        prop_assert!(live.len() > 5);
    }
}

#[test]
fn a_full_pool_moves_a_job_and_then_delays_one() {
    let mut matcher = wired("C+PA", "low", Traversal::Fast);
    // A PDU of 6,400 W feeds twelve such nodes, and the panel of 20,000 W forty.
    let first = matcher
        .allocate(&drawing(&whole_nodes(14), "power: 500", 60))
        .unwrap()
        .unwrap();
    assert_eq!(
        node_names(&matcher, &first)[11..],
        ["node11", "node16", "node17"]
    );
    let too_many = drawing(&whole_nodes(27), "power: 500", 60);
    assert!(
        matcher
            .explain(&too_many)
            .unwrap()
            .contains("node: 26 of 27, short by 1")
    );
    assert_eq!(
        matcher
            .allocate_or_reserve(&too_many)
            .unwrap()
            .unwrap()
            .start(),
        Time::from_secs(60)
    );
    assert!(
        !matcher
            .is_satisfiable(&drawing(&whole_nodes(41), "power: 500", 60))
            .unwrap()
    );
    assert!(
        !matcher
            .is_satisfiable(&drawing(&whole_nodes(1), "power: 501", 60))
            .unwrap()
    );
}

#[test]
fn a_node_is_not_chosen_while_what_it_hangs_from_is_down() {
    for (subsystems, path, expected) in [
        ("CA", "/powerpanel0/pdu0", Some("node0")),
        ("C+PA", "/powerpanel0/pdu0", Some("node16")),
        ("C+IBA", "/coreswitch0/edgeswitch0", Some("node16")),
        ("IB+IBBA", "/fabric0/uplink0", Some("node16")),
        ("C+P+IBA", "/pfs0", Some("node0")),
        ("C+PFS1BA", "/pfs0", None),
        ("ALL", "/powerpanel0", None),
    ] {
        let mut matcher = wired(subsystems, "low", Traversal::Fast);
        matcher.set_down(matcher.machine().at_path(path)[0], true);
        let grant = matcher.allocate(&drawing(&whole_nodes(1), "", 60)).unwrap();
        let chosen = grant.map(|grant| node_names(&matcher, &grant).concat());
        assert_eq!(chosen.as_deref(), expected, "{subsystems}");
    }
}

#[test]
fn a_failure_names_the_level_that_ran_short() {
    let mut matcher = matcher(
        &Arc::new(Machine::load("node:3/core:4").unwrap()),
        "low",
        Traversal::Fast,
        "",
    );
    matcher.allocate(&drawing(&whole_nodes(1), "", 60)).unwrap();
    matcher
        .allocate(&drawing("{type: core, count: 2, exclusive: true}", "", 60))
        .unwrap();
    let wanted = drawing(
        "{type: node, count: 2, with: [{type: core, count: 4, exclusive: true}]}",
        "",
        60,
    );
    assert_eq!(
        matcher.explain(&wanted).unwrap(),
        "node: 0 of 2, short by 2; core in a node: at most 3 of 4, short by 1; 1 node busy; 2 core busy"
    );
}

#[test]
fn the_modelled_walk_is_the_pruned_exhaustive_one_under_either_traversal() {
    let machine = Arc::new(Machine::load("rack:2/node:3/socket:2/core:3+gpu:1").unwrap());
    let mut both =
        [Traversal::Fast, Traversal::Exhaustive].map(|t| matcher(&machine, "high", t, ""));
    let core = drawing(
        "{type: slot, count: 1, with: [{type: core, count: 1}]}",
        "",
        60,
    );
    for _ in 0..36 {
        both.iter_mut()
            .for_each(|matcher| assert!(matcher.allocate(&core).unwrap().is_some()));
        assert_eq!(
            both.each_ref().map(|matcher| matcher.effort().modelled),
            [both[1].vertices_visited(); 2]
        );
    }
}
