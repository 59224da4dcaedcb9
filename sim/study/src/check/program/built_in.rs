//! The cases by which another scheduler is gated, unless its user gives their own.
//!
//! Each kind comes at two sizes, which differ in nodes and in jobs by the same factor. The larger
//! takes Fluxion about a quarter of a second. Baselines name their cases, so a changed one needs a new name.

use hiersim_base::{input::InputError, random::random_stream};
use hiersim_resource::{
    jobspec::write::{exclusive, jobspec_text, level, slot},
    machine::Machine,
};
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::{backlog::Backlog, case::ProgramCase};
use crate::external::{ONE_CORE, Script};

/// How many times the nodes and the jobs of the small case the large one has.
pub(super) const SCALE: u64 = 3;

/// Its machine at some scale, in each of the forms that sites have.
#[derive(Clone, Copy)]
enum Site {
    /// The racks, and shorthand for what is in each.
    Grug(u64, &'static str),
    Jgf(u64, &'static str),
    /// The nodes, and the cores of each. Every fourth node has GPUs.
    R(u64, u64),
}

/// Adds the commands for a scale.
type AddCommands = fn(&mut Script, u64);

/// With more than 16 nodes, Fluxion's choice among ties under `low` and `high` is that of its C++ library.
const FIVE_NODES: &str = "node:5/socket:2/core:28+gpu:1+memory:1@32GB";
const GPU_NODES: &str = "node:8/socket:2/core:8+gpu:2+memory:4@16GB";
const LOADED_NODES: &str = "node:16/socket:2/core:18+gpu:1+memory:1@32GB";

/// The work, the match policy, the machine and the commands.
#[rustfmt::skip]
const KINDS: [(&str, &str, Site, AddCommands); 12] = [
    ("fill", "low", Site::Grug(1, FIVE_NODES), fill_sockets),
    ("fill", "high", Site::Grug(1, FIVE_NODES), fill_sockets),
    ("fill", "first", Site::R(32, 16), fill_nodes),
    ("nodes", "lonodex", Site::R(32, 16), whole_nodes),
    ("nodes", "firstnodex", Site::Jgf(4, "node:8/core:16"), whole_nodes),
    ("gpus", "lonode", Site::Jgf(1, GPU_NODES), gpus),
    ("mixed", "first", Site::R(32, 16), whole_nodes_among_shared),
    ("constraints", "firstnodex", Site::R(32, 16), constrained),
    ("down", "lonodex", Site::Jgf(4, "node:8/core:16"), with_nodes_down),
    ("backfill", "low", Site::Grug(1, "node:5/socket:2/core:4+gpu:1"), backfill),
    ("cancel", "first", Site::R(64, 16), cancel_among_many),
    ("turnover", "first", Site::R(2, 4), turnover),
];

const LOADS: [(&str, Site); 3] = [
    ("load/grug", Site::Grug(4, LOADED_NODES)),
    ("load/jgf", Site::Jgf(2, LOADED_NODES)),
    ("load/r", Site::R(64, 36)),
];

/// Those whose names are wanted.
pub(super) fn cases(is_wanted: impl Fn(&str) -> bool) -> Result<Vec<ProgramCase>, InputError> {
    let mut cases = Vec::new();
    let mut add = |kind: &str, make: &dyn Fn(String, u64) -> Result<ProgramCase, InputError>| {
        let [small, large] = ["small", "large"].map(|size| format!("{kind}/{size}"));
        for (name, scale, smaller) in [(small.clone(), 1, None), (large, SCALE, Some(small))] {
            if is_wanted(&name) {
                cases.push(ProgramCase {
                    is_timed: smaller.is_some(),
                    smaller,
                    ..make(name, scale)?
                });
            }
        }
        Ok::<_, InputError>(())
    };
    for (work, policy, site, add_commands) in KINDS {
        add(&format!("{work}/{policy}"), &|name, scale| {
            let mut case = ProgramCase::new(name, site.script(scale, policy)?);
            add_commands(&mut case.script, scale);
            Ok(case)
        })?;
    }
    for (kind, site) in LOADS {
        // Here loading is the work, so the start has next to no machine.
        add(kind, &|name, scale| {
            let mut case = ProgramCase::new(name, site.least().script(1, "first")?);
            case.script = site.script(scale, "first")?;
            case.script.submit("allocate", &tasks(1, 3600));
            Ok(case)
        })?;
    }
    Ok(cases)
}

impl Site {
    fn script(self, scale: u64, policy: &str) -> Result<Script, InputError> {
        let machine =
            |racks: u64, rack: &str| Machine::load(&format!("rack:{}/{rack}", racks * scale));
        let (reader, text) = match self {
            Site::Grug(racks, rack) => machine(racks, rack)?.for_fluxion()?,
            Site::Jgf(racks, rack) => ("jgf", machine(racks, rack)?.to_jgf()?),
            Site::R(nodes, cores) => ("rv1exec", resource_set(nodes * scale, cores)),
        };
        Ok(Script::on_file(reader, text, policy))
    }

    fn least(self) -> Site {
        match self {
            Site::Grug(..) => Site::Grug(1, "node:1/core:1"),
            Site::Jgf(..) => Site::Jgf(1, "node:1/core:1"),
            Site::R(..) => Site::R(2, 2),
        }
    }
}

/// For two nodes or more. The first half has the property `batch`, and the second `debug`.
fn resource_set(nodes: u64, cores: u64) -> String {
    let ranks = |is_among: &dyn Fn(u64) -> bool| {
        let ranks = (0..nodes).filter(|&rank| is_among(rank));
        Vec::from_iter(ranks.map(|rank| rank.to_string())).join(",")
    };
    let cores = format!("0-{}", cores - 1);
    let set = json!({"version": 1, "execution": {
        "R_lite": [
            {"rank": ranks(&|rank| rank % 4 == 0), "children": {"core": cores, "gpu": "0-3"}},
            {"rank": ranks(&|rank| rank % 4 != 0), "children": {"core": cores}},
        ],
        "nodelist": [format!("node[0-{}]", nodes - 1)],
        "properties": {
            "batch": ranks(&|rank| rank < nodes / 2),
            "debug": ranks(&|rank| rank >= nodes / 2),
        },
        "starttime": 0,
        "expiration": 0,
    }});
    format!("{set}\n")
}

fn leaf(resource_type: &str, count: u64) -> Value {
    level(resource_type, count, Vec::new())
}

/// As `flux run -n`.
fn tasks(count: u64, seconds: u64) -> String {
    jobspec_text(vec![slot(count, vec![leaf("core", 1)])], seconds, None)
}

/// As `flux run -N`.
fn nodes(count: u64, seconds: u64, constraint: Option<Value>) -> String {
    let nodes = level("node", count, vec![slot(1, vec![leaf("core", 1)])]);
    jobspec_text(vec![exclusive(nodes)], seconds, constraint)
}

fn in_sockets(nodes: u64, sockets: u64, parts: Vec<Value>, seconds: u64) -> String {
    let sockets = level("socket", sockets, vec![slot(1, parts)]);
    jobspec_text(vec![level("node", nodes, vec![sockets])], seconds, None)
}

/// Values take turns, and are not drawn, so that both sizes of a case have the same mix.
fn in_turn(job: u64, values: &[u64]) -> u64 {
    values[job as usize % values.len()]
}

fn duration(job: u64) -> u64 {
    600 * in_turn(job, &[3, 1, 6, 2, 12, 4, 8])
}

/// The last request finds the machine full.
fn fill_sockets(script: &mut Script, scale: u64) {
    for _ in 0..=280 * scale {
        script.submit("allocate_with_satisfiability", ONE_CORE);
    }
}

fn fill_nodes(script: &mut Script, scale: u64) {
    for _ in 0..=512 * scale {
        script.submit("allocate_with_satisfiability", &tasks(1, 3600));
    }
}

fn whole_nodes(script: &mut Script, scale: u64) {
    let mut backlog = Backlog::new(script, (40 * scale) as f64);
    for job in 0..300 * scale {
        let count = in_turn(job, &[1, 2, 1, 4, 2]);
        backlog.submit(&nodes(count, duration(job), None), count as f64);
    }
}

fn gpus(script: &mut Script, scale: u64) {
    let mut backlog = Backlog::new(script, (100 * scale) as f64);
    for job in 0..300 * scale {
        let [nodes, sockets, cores, gpus] = [
            [1, 1, 2, 1],
            [1, 1, 4, 0],
            [1, 2, 4, 2],
            [1, 1, 1, 1],
            [2, 1, 4, 1],
        ][job as usize % 5];
        let mut parts = vec![leaf("core", cores), leaf("memory", 16)];
        parts.extend((gpus > 0).then(|| leaf("gpu", gpus)));
        let jobspec = in_sockets(nodes, sockets, parts, duration(job));
        backlog.submit(&jobspec, (nodes * sockets * cores) as f64);
    }
}

fn whole_nodes_among_shared(script: &mut Script, scale: u64) {
    let mut backlog = Backlog::new(script, (512 * scale) as f64);
    for job in 0..450 * scale {
        match in_turn(job, &[1, 32, 4, 2, 16, 6]) {
            cores @ 16.. => backlog.submit(&nodes(cores / 16, duration(job), None), cores as f64),
            cores => backlog.submit(&tasks(cores, duration(job)), cores as f64),
        }
    }
}

/// Each job is first tested for satisfiability, as Flux does when it is submitted.
fn constrained(script: &mut Script, scale: u64) {
    let mut backlog = Backlog::new(script, (24 * scale) as f64);
    for job in 0..300 * scale {
        let first = 4 * (job % (8 * scale));
        let constraint = match job % 5 {
            0 => json!({"properties": ["batch"]}),
            1 => json!({"hostlist": [format!("node[{first}-{}]", first + 3)]}),
            2 => json!({"properties": ["debug"]}),
            3 => json!({"ranks": [format!("{first}-{}", first + 3)]}),
            _ => json!({"and": [{"properties": ["^debug"]}, {"not": [{"ranks": ["0-3"]}]}]}),
        };
        let count = in_turn(job, &[1, 2]);
        let jobspec = nodes(count, duration(job), Some(constraint));
        backlog.script.ask("satisfiability", &jobspec);
        backlog.submit(&jobspec, count as f64);
    }
}

/// A quarter of the nodes are down, and one job in ten can never start because it wants some of them.
fn with_nodes_down(script: &mut Script, scale: u64) {
    for node in (0..32 * scale).step_by(4) {
        script.command(&format!(
            "set-status /cluster0/rack{}/node{node} down",
            node / 8
        ));
    }
    let mut backlog = Backlog::new(script, (32 * scale) as f64);
    for job in 0..300 * scale {
        if job % 10 == 9 {
            let jobspec = nodes(4, 600, Some(json!({"hostlist": ["node[0-3]"]})));
            backlog.script.submit("allocate_orelse_reserve", &jobspec);
        } else {
            let count = in_turn(job, &[1, 2, 4]);
            backlog.submit(&nodes(count, duration(job), None), count as f64);
        }
    }
}

/// Reservations lie twenty deep and few end together, so the planners hold many times.
fn backfill(script: &mut Script, scale: u64) {
    let mut backlog = Backlog::new(script, (800 * scale) as f64);
    for job in 0..300 * scale {
        let (nodes, cores) = (in_turn(job, &[1, 2, 4, 1]), in_turn(job, &[4, 2, 4]));
        let jobspec = in_sockets(
            nodes,
            2,
            vec![leaf("core", cores)],
            duration(job) + job % 13,
        );
        backlog.submit(&jobspec, (nodes * 2 * cores) as f64);
    }
}

/// Fills the machine with one-core jobs, and cancels them in a random order.
fn cancel_among_many(script: &mut Script, scale: u64) {
    let allocate = |job| script.submit("allocate", &tasks(1, duration(job)));
    let mut jobs = Vec::from_iter((0..1024 * scale).map(allocate));
    jobs.shuffle(&mut random_stream(1, "cancel", 0));
    jobs.into_iter().for_each(|job| script.cancel(job));
}

/// Many jobs pass through a machine that takes little memory, so a leak stands out.
fn turnover(script: &mut Script, scale: u64) {
    let (mut backlog, jobspec) = (Backlog::new(script, (4 * scale) as f64), tasks(1, 3600));
    (0..1200 * scale).for_each(|_| backlog.submit(&jobspec, 1.0));
}
