//! Writes a tree as a `flux batch` script, or as a file for flux-hierarchy.

use std::fmt::Write;

use super::{Advice, neighbours::fan_outs};
use crate::{analysis::Entrant, input::InputError, settings::Setting, workload::MachineSize};

/// Those of Fluxion's queue manager.
const FLUX_QUEUE_POLICIES: [&str; 4] = ["fcfs", "easy", "hybrid", "conservative"];

#[derive(Clone, Copy, PartialEq)]
enum Share {
    Nodes(u64),
    /// Part of one node.
    Part {
        cores: u64,
        gpus: u64,
    },
}

/// The instances of one level that have the same share.
struct Kind {
    level: usize,
    share: Share,
    /// Each kind of child, by index, and how many come in a row.
    children: Vec<(usize, u64)>,
}

pub(crate) struct LaunchPlan {
    shape: String,
    routing: String,
    fan_outs: Vec<u64>,
    cores_per_node: u64,
    gpus_per_node: u64,
    /// Children come before their parents, so the root is last.
    kinds: Vec<Kind>,
    /// By level: options that give an instance the simulated policies.
    options: Vec<String>,
}

impl LaunchPlan {
    pub(crate) fn new(advice: &Advice, best: &Entrant) -> Result<LaunchPlan, InputError> {
        let (row, machine) = (&best.runs[0].row, &advice.plan.machines[0]);
        let fan_outs = fan_outs(row.text(Setting::Shape)).ok_or_else(|| {
            InputError::new(
                "the best shape is a hierarchy file already",
                "give that file to flux-hierarchy",
            )
        })?;
        let levels = advice.plan.run(0)?.simulation.levels;
        let options = |level| {
            let queue = advice.plan.values(Setting::QueuePolicy)[0]
                .split(':')
                .take(level + 1)
                .last();
            let queue = FLUX_QUEUE_POLICIES
                .into_iter()
                .find(|known| queue.is_some_and(|name| name.trim().starts_with(known)));
            format!(
                "--conf=sched-fluxion-qmanager.queue-policy={} --conf=sched-fluxion-resource.match-policy={}",
                queue.unwrap_or(FLUX_QUEUE_POLICIES[0]),
                levels
                    .match_policy
                    .at(level)
                    .to_string()
                    .replace(|c: char| !c.is_ascii_alphanumeric(), ""),
            )
        };
        let size = MachineSize::of(machine);
        let mut plan = LaunchPlan {
            shape: row.text(Setting::Shape).to_owned(),
            routing: row.text(Setting::Routing).replace(char::is_control, ""),
            options: (0..=fan_outs.len()).map(options).collect(),
            fan_outs,
            cores_per_node: if size.nodes == 0 {
                size.cores
            } else {
                machine.fewest_cores_per_node()
            },
            gpus_per_node: machine.total("gpu") / size.nodes.max(1),
            kinds: Vec::new(),
        };
        plan.kind(0, Share::Nodes(size.nodes.max(1)));
        Ok(plan)
    }

    fn kind(&mut self, level: usize, share: Share) -> usize {
        if let Some(known) = self
            .kinds
            .iter()
            .position(|kind| (kind.level, kind.share) == (level, share))
        {
            return known;
        }
        let mut children: Vec<(usize, u64)> = Vec::new();
        let shares = self
            .fan_outs
            .get(level)
            .map(|&count| self.divide(share, count));
        for share in shares.unwrap_or_default() {
            let child = self.kind(level + 1, share);
            match children.last_mut() {
                Some((last, count)) if *last == child => *count += 1,
                _ => children.push((child, 1)),
            }
        }
        self.kinds.push(Kind {
            level,
            share,
            children,
        });
        self.kinds.len() - 1
    }

    /// As the simulator does: into whole nodes if there are enough, and else node by node.
    fn divide(&self, share: Share, children: u64) -> Vec<Share> {
        let parts = |total: u64, count: u64| {
            (0..count).map(move |index| total / count + u64::from(index < total % count))
        };
        let split = |cores, gpus, count| {
            parts(cores, count)
                .zip(parts(gpus, count))
                .map(|(cores, gpus)| Share::Part {
                    cores: cores.max(1),
                    gpus,
                })
        };
        match share {
            Share::Part { cores, gpus } => split(cores, gpus, children).collect(),
            Share::Nodes(nodes) if nodes >= children => {
                parts(nodes, children).map(Share::Nodes).collect()
            }
            Share::Nodes(nodes) => parts(children, nodes)
                .flat_map(|on_node| split(self.cores_per_node, self.gpus_per_node, on_node))
                .collect(),
        }
    }

    fn name(&self, index: usize) -> String {
        let Kind { level, share, .. } = self.kinds[index];
        match share {
            _ if level == 0 => "root".to_owned(),
            Share::Nodes(nodes) => format!("level{level}-{nodes}n"),
            Share::Part { cores, gpus: 0 } => format!("level{level}-{cores}c"),
            Share::Part { cores, gpus } => format!("level{level}-{cores}c{gpus}g"),
        }
    }

    fn batch_options(&self, kind: &Kind) -> String {
        let size = match kind.share {
            Share::Nodes(nodes) => format!("-N{nodes} --exclusive"),
            Share::Part { cores, gpus: 0 } => format!("-n1 -c{cores}"),
            Share::Part { cores, gpus } => format!("-n1 -c{cores} -g{gpus}"),
        };
        format!("{size} {}", self.options[kind.level])
    }

    /// The script submits itself for each child.
    pub(crate) fn batch_script(&self) -> String {
        let mut cases = String::new();
        for (index, kind) in self
            .kinds
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, kind)| !kind.children.is_empty())
        {
            cases += &format!("{})\n", self.name(index));
            let leaves: u64 = self.fan_outs[kind.level + 1..].iter().product();
            for &(child, count) in &kind.children {
                let (name, options) = (self.name(child), self.batch_options(&self.kinds[child]));
                cases += &format!("    start {count} {name} {leaves} {options}\n");
            }
            cases += "    ;;\n";
        }
        let root = self
            .kinds
            .last()
            .map(|root| self.batch_options(root))
            .unwrap_or_default();
        let (shape, routing, leaves) = (
            &self.shape,
            &self.routing,
            self.fan_outs.iter().product::<u64>(),
        );
        format!(
            r#"#!/bin/bash
# Starts the tree {shape} of Flux instances, and runs a command in each leaf:
#
#     flux batch THIS_FILE COMMAND [ARGUMENT...]
#
# The command submits the leaf's part of the jobs. It is leaf number HIERSIM_LEAF, from 0, of
# HIERSIM_LEAVES. The advice is for {routing} routing, which Flux leaves to that command.
#flux: {root}
set -euo pipefail

export HIERSIM_LEAVES={leaves} HIERSIM_LEAF=${{HIERSIM_LEAF:-0}}
leaf_command=("$@")
[ $# -gt 0 ] || leaf_command=(flux resource info)

# start COUNT KIND LEAVES_OF_EACH OPTION...
start() {{
    local count=$1 kind=$2 leaves=$3
    shift 3
    for _ in $(seq "$count"); do
        HIERSIM_KIND=$kind flux batch --flags=waitable --output="$kind-$HIERSIM_LEAF.out" "$@" \
            <(grep -v '^#flux:' "$0") "${{leaf_command[@]}}" >/dev/null
        HIERSIM_LEAF=$((HIERSIM_LEAF + leaves))
    done
}}

case ${{HIERSIM_KIND:-root}} in
{cases}*)
    "${{leaf_command[@]}}"
    exec flux queue drain
    ;;
esac
flux job wait --all
"#
        )
    }

    pub(crate) fn hierarchy_file(&self) -> String {
        let (mut resources, mut groups) = (String::new(), String::new());
        for (index, kind) in self.kinds.iter().enumerate().rev() {
            let name = self.name(index);
            let _a_string_takes_all = match kind.share {
                Share::Nodes(nodes) => writeln!(
                    resources,
                    "  {name}:\n    nodes: {nodes}\n    exclusive: true"
                ),
                Share::Part { cores, .. } => {
                    writeln!(resources, "  {name}:\n    nodes: 1\n    cores: {cores}")
                }
            };
            groups += &format!("  - name: {name}\n    resources: {name}\n");
            if !kind.children.is_empty() {
                groups += "    launch:\n";
            }
            for &(child, count) in &kind.children {
                groups += &format!(
                    "      - group: {}\n        count: {count}\n",
                    self.name(child)
                );
            }
        }
        let (shape, routing) = (&self.shape, &self.routing);
        format!(
            "# The tree {shape}, advised for {routing} routing.\nversion: 2\nentrypoint: root\nresources:\n{resources}groups:\n{groups}"
        )
    }
}
