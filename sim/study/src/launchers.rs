//! Other tools that run a bag of tasks inside an allocation, each as a cost profile and a shape.

use hiersim_base::input::InputError;
use hiersim_engine::{
    hierarchy::Shape,
    settings::{Setting, Simulation},
    workload::WorkloadOptions,
};

/// The default `MaxStepCount` of slurm.conf.
const MOST_STEPS: u64 = 40_000;
/// What OLCF's guide to Frontier advises, and about what that machine allowed in 2024.
const MOST_STEPS_AT_ONCE: u64 = 100;

/// What decides whether a tool can run some independent tasks.
#[derive(Clone, Copy, Debug)]
pub struct Tasks {
    pub count: u64,
    /// The most that the machine can run together.
    pub at_once: u64,
    /// Of the task that needs the most.
    pub widest_nodes: u64,
    /// Whether all ask for the same resources.
    pub are_alike: bool,
}

/// One tool's way of running them.
pub struct Alternative {
    /// That of its cost profile.
    pub name: &'static str,
    pub description: &'static str,
    /// Or the limit that rules it out, as a clause.
    pub simulation: Result<Simulation, String>,
}

/// For `srun` steps, GNU parallel and HyperQueue, on the machine and the workload of `base`.
pub fn alternatives(base: &Simulation, tasks: Tasks) -> Vec<Alternative> {
    let by_node = match base.machine.total("node") {
        nodes if nodes > 1 && tasks.widest_nodes <= 1 => format!("1x{nodes}"),
        _ => "1".to_owned(),
    };
    let tools = [
        ("srun", "srun steps", ["1", "pull"], limit_of_srun(tasks)),
        // Each node is dealt its share of the tasks beforehand.
        (
            "parallel",
            "GNU parallel on each node",
            [&by_node, "round-robin"],
            limit_of_parallel(tasks),
        ),
        ("hyperqueue", "HyperQueue", [&by_node, "pull"], None),
    ];
    let alternative = |(name, description, tree, limit): (_, _, _, Option<String>)| Alternative {
        name,
        description,
        simulation: match limit {
            Some(limit) => Err(limit),
            None => run_by(name, tree, base, tasks).map_err(|error| error.problem().to_owned()),
        },
    };
    tools.map(alternative).into()
}

fn limit_of_srun(tasks: Tasks) -> Option<String> {
    let at_once = tasks.at_once.min(tasks.count);
    if tasks.count > MOST_STEPS {
        Some(format!(
            "Slurm allows a job {MOST_STEPS} steps by default, and there are {} tasks",
            tasks.count
        ))
    } else {
        (at_once > MOST_STEPS_AT_ONCE).then(|| {
            format!("{at_once} steps would run at once, and sites such as OLCF allow about {MOST_STEPS_AT_ONCE}")
        })
    }
}

fn limit_of_parallel(tasks: Tasks) -> Option<String> {
    if tasks.widest_nodes > 1 {
        Some("it runs a task on one node, and some need several".to_owned())
    } else {
        (!tasks.are_alike).then(|| "it counts equal slots, and the tasks differ in size".to_owned())
    }
}

fn run_by(
    profile: &str,
    [shape, routing]: [&str; 2],
    base: &Simulation,
    tasks: Tasks,
) -> Result<Simulation, InputError> {
    let mut simulation = base.clone().shape(Shape::load(shape)?);
    // These tools start whatever fits, which matters only if tasks differ.
    let queue_policy = if tasks.are_alike { "fcfs" } else { "easy" };
    for (setting, value) in [
        (Setting::Cost, profile),
        (Setting::QueuePolicy, queue_policy),
        (Setting::Routing, routing),
        (Setting::Client, "instant"),
        (Setting::Brokers, "per-node"),
        (Setting::WideJobs, "reject"),
        (Setting::Resize, "never"),
    ] {
        setting.apply(value, &mut simulation, &mut WorkloadOptions::default())?;
    }
    Ok(simulation)
}

#[cfg(test)]
mod tests {
    use hiersim_engine::workload::Workload;
    use hiersim_resource::machine::Machine;

    use super::*;

    /// The makespans of srun, GNU parallel and HyperQueue, for one-core tasks.
    fn makespans(nodes: u64, cores: u64, count: u64, runtime: &str) -> Vec<Result<f64, String>> {
        let options = WorkloadOptions {
            njobs: Some(count),
            runtime: Some(runtime.parse().unwrap()),
            ..WorkloadOptions::default()
        };
        let workload = Workload::load("throughput").unwrap();
        let machine = Machine::load(&format!("node:{nodes}/core:{cores}")).unwrap();
        let base = Simulation::new(machine.into(), workload.with_options(&options).unwrap());
        let tasks = Tasks {
            count,
            at_once: nodes * cores,
            widest_nodes: 1,
            are_alike: true,
        };
        let makespan = |it: Alternative| Ok(it.simulation?.run().unwrap().makespan_s);
        alternatives(&base, tasks)
            .into_iter()
            .map(makespan)
            .collect()
    }

    #[test]
    fn the_profiles_agree_with_published_figures() {
        let [srun, parallel, hyperqueue] = [0, 1, 2];
        let seconds = |tool: usize, nodes, cores, count, runtime| {
            makespans(nodes, cores, count, runtime)
                .swap_remove(tool)
                .unwrap()
        };
        // parallel_design(7): 3 to 10 ms a job.
        let each = seconds(parallel, 1, 1, 100, "0") / 100.0;
        assert!((0.003..0.01).contains(&each), "{each}");
        // Beránek's thesis: within 5% of the ideal for tasks of 100 ms on up to 4 nodes.
        let excess = seconds(hyperqueue, 2, 128, 5120, "0.1") / 2.0;
        assert!((1.0..1.1).contains(&excess), "{excess}");
        // Merzky et al.: 152 steps a second at best.
        let rate = 1000.0 / seconds(srun, 4, 25, 1000, "0");
        assert!((140.0..153.0).contains(&rate), "{rate}");
    }

    #[test]
    fn a_limit_rules_out_only_its_own_tool() {
        let wide = makespans(4, 32, 200, "1");
        assert!(wide[0].as_ref().unwrap_err().starts_with("128 steps"));
        assert!(wide[1].is_ok() && wide[2].is_ok() && makespans(4, 32, 100, "1")[0].is_ok());
        let tasks = Tasks {
            count: 40_001,
            at_once: 1,
            widest_nodes: 1,
            are_alike: true,
        };
        assert!(limit_of_srun(tasks).unwrap().contains("40000 steps"));
        assert!(
            limit_of_parallel(Tasks {
                widest_nodes: 2,
                ..tasks
            })
            .is_some()
        );
        assert!(
            limit_of_parallel(Tasks {
                are_alike: false,
                ..tasks
            })
            .is_some()
        );
    }
}
