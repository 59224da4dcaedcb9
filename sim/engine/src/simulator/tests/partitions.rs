//! On random trees with `accepts`, every job stays where it is accepted, and runs if it fits there.

use hiersim_base::testing::{Dice, seeded};
use proptest::prelude::*;

use super::{invariants::*, *};
use crate::settings::Resize;

const CLASSES: [&str; 4] = ["a", "b", "c", "other"];
const MOST_BATCHES: u64 = 8;

/// An instance, as the oracle knows it.
struct Branch {
    accepts: Vec<&'static str>,
    children: Vec<Branch>,
}

impl Branch {
    /// Also writes its group, under the instance's own name.
    fn random(dice: &mut Dice, name: &str, may_split_nodes: bool, groups: &mut String) -> Branch {
        let level = name.matches('.').count();
        let count = match level {
            0 => dice.between(2, 4),
            1 => dice.pick(&[0, 0, 1, 2, 2]),
            2 => dice.pick(&[0, 0, 0, 0, 2]),
            _ => 0,
        };
        let choices: [&[&'static str]; 8] =
            [&[], &[], &[], &[], &["a"], &["a"], &["b"], &["b", "c"]];
        let accepts: &[&'static str] = if level == 0 { &[] } else { dice.pick(&choices) };
        let names = Vec::from_iter((0..count).map(|position| format!("{name}.{position}")));
        let launches: String = names
            .iter()
            .map(|it| format!("{{group: g{it}}},"))
            .collect();
        *groups += &format!("- {{name: g{name}, launch: [{launches}]");
        if !accepts.is_empty() {
            let numbered = |class| (0..MOST_BATCHES).map(move |batch| format!("{class}{batch}"));
            let classes = Vec::from_iter(accepts.iter().flat_map(numbered));
            *groups += &format!(", accepts: {{class: {classes:?}}}");
        }
        if level == 1 && dice.percent(25) {
            let sizes = if may_split_nodes { 4 } else { 2 };
            *groups += &format!(", resources: r{}", dice.between(1, sizes));
        }
        *groups += "}\n";
        let child = |name: &String| Branch::random(dice, name, may_split_nodes, groups);
        Branch {
            children: names.iter().map(child).collect(),
            accepts: accepts.to_vec(),
        }
    }

    /// Lists the leaves that are open to a class, and the instances of which all leaves are.
    /// Returns whether this is one of those.
    fn find_open(&self, name: &str, class: &str, open: &mut Vec<(String, bool)>) -> bool {
        let is_asked_for = self.children.iter().any(|it| it.accepts.contains(&class));
        let mut is_all_open = true;
        for (position, child) in self.children.iter().enumerate() {
            let takes =
                child.accepts.contains(&class) || (child.accepts.is_empty() && !is_asked_for);
            is_all_open &= takes && child.find_open(&format!("{name}.{position}"), class, open);
        }
        open.extend(is_all_open.then(|| (name.to_owned(), self.children.is_empty())));
        is_all_open
    }
}

#[derive(Clone, Copy, Debug)]
enum Size {
    Cores(u64),
    WholeNodes(u64),
    /// So many nodes, and so many cores of each.
    Spread(u64, u64),
}

/// Like jobs. In the workload, its number follows the name of its class.
#[derive(Clone, Debug)]
struct Batch {
    class: &'static str,
    size: Size,
    /// The nodes that its constraint allows.
    nodes: BTreeSet<u64>,
}

impl Batch {
    fn jobspec(&self, all_nodes: usize) -> String {
        let slot = |cores| {
            format!("{{type: slot, count: 1, label: t, with: [{{type: core, count: {cores}}}]}}")
        };
        let resource = match self.size {
            Size::Cores(cores) => format!("{{type: core, count: {cores}, exclusive: true}}"),
            Size::WholeNodes(nodes) => format!("{{type: node, count: {nodes}, exclusive: true}}"),
            Size::Spread(nodes, cores) => {
                format!("{{type: node, count: {nodes}, with: [{}]}}", slot(cores))
            }
        };
        let ranks = Vec::from_iter(self.nodes.iter().map(u64::to_string)).join(",");
        let constraint = if self.nodes.len() < all_nodes {
            format!(", constraints: {{ranks: ['{ranks}']}}")
        } else {
            String::new()
        };
        format!("{{resources: [{resource}], attributes: {{system: {{duration: 40{constraint}}}}}}}")
    }

    /// `nodes` has the cores of each.
    fn fits(&self, cores: &BTreeSet<u64>, nodes: &[BTreeSet<u64>]) -> bool {
        let allowed = || self.nodes.iter().map(|&node| &nodes[node as usize]);
        let usable = || allowed().map(|node| node.intersection(cores).count() as u64);
        match self.size {
            Size::Cores(count) => usable().sum::<u64>() >= count,
            Size::WholeNodes(count) => {
                allowed().filter(|it| it.is_subset(cores)).count() as u64 >= count
            }
            Size::Spread(count, each) => {
                usable().filter(|&has| has >= each).count() as u64 >= count
            }
        }
    }
}

/// Returns the machine, and the cores of each node.
fn random_nodes(dice: &mut Dice) -> (String, Vec<BTreeSet<u64>>) {
    let (mut kinds, mut nodes, mut next) = (Vec::new(), Vec::new(), 0);
    for kind in 0..dice.between(1, 3) {
        let count = dice.between(if kind == 0 { 5 } else { 1 }, 8);
        let (cores, extra) = (
            dice.between(1, 5),
            dice.pick(&["", "", "+gpu:1", "+memory:4"]),
        );
        kinds.push(format!("node:{count}/core:{cores}{extra}"));
        for _ in 0..count {
            nodes.push((next..next + cores).collect());
            next += cores;
        }
    }
    (kinds.join("+"), nodes)
}

fn random_batch(dice: &mut Dice, class: &'static str, nodes: u64) -> Batch {
    let first = dice.between(0, nodes - 1);
    Batch {
        class,
        size: match dice.between(0, 5) {
            0 => Size::Cores(dice.between(1, 2)),
            1 => Size::Cores(dice.between(1, 2 * nodes)),
            2 => Size::WholeNodes(1),
            3 | 4 => Size::WholeNodes(dice.between(1, nodes / 2)),
            _ => Size::Spread(dice.between(1, nodes / 2), dice.between(1, 3)),
        },
        nodes: if dice.percent(25) {
            (first..=dice.between(first, nodes - 1)).collect()
        } else {
            (0..nodes).collect()
        },
    }
}

fn check(seed: u64) {
    let dice = &mut Dice::new(seed);
    let (mut machine, mut nodes) = random_nodes(dice);
    let mut files = Vec::new();
    // On a machine with partitions, parents route the jobs of each constraint apart.
    if dice.percent(25) {
        let (count, cores) = (nodes.len() as u64, dice.between(1, 3));
        let last = count - 1;
        let site = format!(
            "NodeName=node[0-{last}] CPUs={cores}\nPartitionName=all Nodes=ALL Default=YES\nPartitionName=one Nodes=node0\n"
        );
        machine = Scenario::file(&mut files, &site);
        nodes = Vec::from_iter((0..count).map(|node| (node * cores..(node + 1) * cores).collect()));
    }
    let last_node = nodes.len() as u64 - 1;
    let wide_jobs = dice.pick(&[
        WideJobs::Drain,
        WideJobs::Drain,
        WideJobs::Shrink,
        WideJobs::Reject,
    ]);
    let resize = dice.pick(&[
        Resize::Never,
        Resize::Never,
        Resize::Never,
        Resize::OnDemand,
    ]);
    let is_elastic = wide_jobs == WideJobs::Shrink || resize == Resize::OnDemand;
    let mut shape =
        "entrypoint: groot\nresources: {r1: {nodes: 2}, r2: {nodes: 3}, r3: {cores: 5}, \
        r4: {nodes: 3, cores: 3}}\ngroups:\n"
            .to_owned();
    let root = Branch::random(dice, "root", !is_elastic, &mut shape);
    // The oracle knows only cores, and a share may have all those of a node without its GPU.
    let may_lack_gpus = machine.contains("+gpu")
        && (shape.contains("resources: r3") || shape.contains("resources: r4"));

    let (mut batches, mut workload) = (Vec::new(), String::new());
    for index in 0..dice.between(2, MOST_BATCHES) {
        let class = dice.pick(&CLASSES);
        let batch = random_batch(dice, class, last_node + 1);
        let jobspec = Scenario::file(&mut files, &batch.jobspec(nodes.len()));
        let count = dice.between(1, 6);
        workload += &format!(
            "[[class]]\nname = '{class}{index}'\njobspec = '{jobspec}'\ncount = {count}\nruntime = {}\n",
            dice.pick(&[1, 5, 20]),
        );
        batches.extend(std::iter::repeat_n(batch, count as usize));
    }
    workload += &format!(
        "[arrivals]\nprocess = 'poisson'\ngap = {}\n",
        dice.pick(&[0.01, 2.0])
    );

    // A node goes down for good only if the last line about it says so.
    let (mut events, mut lost, mut time) = (String::new(), BTreeSet::new(), 0);
    for _ in 0..dice.pick(&[0, 0, 2, 5]) {
        let node = dice.between(0, last_node);
        time += dice.between(1, 12);
        events += &format!("{time},down,node{node}\n");
        lost.insert(node);
        if dice.percent(60) {
            time += dice.between(1, 12);
            events += &format!("{time},up,node{node}\n");
            lost.remove(&node);
        }
    }
    let mut scenario = Scenario::new(&machine, &shape, &workload);
    if !events.is_empty() {
        scenario = scenario.events(&events);
    }
    if dice.percent(50) {
        scenario = with_random_settings(dice, scenario);
    }
    // The oracle knows nothing of policies that widen a job to whole nodes.
    let scenario = (scenario.with(
        "match_policy",
        dice.pick(&["first", "low", "hinode", "locality"]),
    ))
    .with(
        "routing",
        &format!("{}:{}", dice.pick(&ROUTINGS), dice.pick(&ROUTINGS)),
    )
    .and(|it| {
        (it.wide_jobs, it.resize) = (wide_jobs, resize);
        it.failures.mtbf = dice.percent(15).then_some(Delay::from_secs(2000));
        it.failures.repair_time = Delay::from_secs(5);
        it.failures.on_failure = dice.pick(&[OnFailure::Kill, OnFailure::Requeue]);
    });
    let Some((records, _)) = run_if_it_fits(&scenario) else {
        return;
    };

    let case = format!(
        "{machine} {wide_jobs:?} {resize:?}\n{shape}{events}{:?}",
        records.shares
    );
    let share = |name: &str| &(records.shares.iter().find(|it| it.name == name).unwrap()).cores;
    let lost: BTreeSet<u64> = lost
        .iter()
        .flat_map(|&node| nodes[node as usize].clone())
        .collect();
    for job in &records.jobs {
        let batch: &Batch = &batches[job.name.parse::<usize>().unwrap() - 1];
        let mut open = Vec::new();
        root.find_open("root", batch.class, &mut open);
        let together: BTreeSet<u64> = open
            .iter()
            .flat_map(|(name, _)| share(name).clone())
            .collect();
        let leaves = || {
            open.iter()
                .filter(|(_, is_leaf)| *is_leaf)
                .map(|(name, _)| share(name))
        };
        let fits = |cores: &BTreeSet<u64>| batch.fits(&(cores - &lost), &nodes);
        let is_in_doubt = may_lack_gpus && matches!(batch.size, Size::WholeNodes(_));
        let must_run = if wide_jobs == WideJobs::Reject {
            leaves().any(fits) && !is_in_doubt
        } else {
            fits(&together)
        };
        let is_rejected = job.state == FinalState::Rejected;
        assert!(
            !(must_run && is_rejected),
            "it fits: {job:?} {batch:?}\n{case}"
        );
        assert!(
            is_rejected || batch.fits(&together, &nodes),
            "it cannot fit: {job:?} {batch:?}\n{case}"
        );
        if job.start.is_none() {
            continue;
        }
        // On demand, a parent lends the nodes that it has given to no child.
        let is_unshared = |core: &u64| {
            let holder = records
                .shares
                .iter()
                .rfind(|it| it.cores.contains(core))
                .unwrap();
            (records.shares.iter()).any(|it| it.name == format!("{}.0", holder.name))
        };
        let is_open =
            |core| together.contains(core) || (resize == Resize::OnDemand && is_unshared(core));
        assert!(
            job.cores.iter().all(is_open),
            "it trespasses: {job:?} {batch:?}\n{case}"
        );
        let is_allowed =
            |core| (batch.nodes.iter()).any(|&node| nodes[node as usize].contains(core));
        assert!(
            job.cores.iter().all(is_allowed),
            "it breaks its constraint: {job:?}\n{case}"
        );
        // A job that was stuck in a leaf would have been moved up in the end.
        let is_leaf_job = open
            .iter()
            .any(|(name, is_leaf)| *is_leaf && *name == job.instance);
        let may_be_wide = is_in_doubt
            || !events.is_empty()
            || scenario.simulation.failures.mtbf.is_some()
            || !leaves().all(|cores| batch.fits(cores, &nodes));
        assert!(
            is_leaf_job || may_be_wide,
            "it was stuck: {job:?} {batch:?}\n{case}"
        );
        let overlaps = |other: &&Ended| {
            let times = job
                .start
                .zip(other.start)
                .filter(|_| other.name != job.name);
            times.is_some_and(|(own, others)| own < other.end && others < job.end)
        };
        assert!((records.jobs.iter().filter(overlaps)).all(|it| it.cores.is_disjoint(&job.cores)));
    }
}

/// A parent was lent nodes that its waiting job may use, but that the job's leaf may not have.
#[test]
fn a_leaf_deep_in_an_elastic_tree_gets_nodes_that_it_may_have() {
    check(1872092406236093116);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_job_runs_only_where_it_is_accepted_and_always_if_it_fits_there(seed: u64) {
        check(seed);
    }
}
