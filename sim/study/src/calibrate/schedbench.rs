//! The results file of `flux schedbench` (flux-framework/flux-schedbench): `{"runs": [...]}`.

use std::collections::{BTreeMap, BTreeSet};

use hiersim_base::{
    input::{InputError, Source, json_error, suggest},
    time::Delay,
};
use hiersim_engine::settings::Setting;
use serde::Deserialize;
use serde_json::Value;

use crate::fit::{BENCHMARK_START, Evidence, Experiment, Measure, Reading, Repeats, Setup};

/// The only test whose jobs are equal and end by themselves.
const TEST: &str = "throughput";
/// What that test gives its mock jobs. Its real ones run `true`.
const MOCK_RUNTIME: Delay = Delay::from_nanos(1_000_000);

/// What `--where` can test, and where a record has it.
const FIELDS: [(&str, &str); 7] = [
    ("scheduler", "/scheduler/name"),
    ("tag", "/tag"),
    ("host", "/host"),
    ("flux_core_version", "/flux_core_version"),
    ("real_exec", "/real_exec"),
    ("nodes", "/resources/nodes"),
    ("jobs", "/benchmarks/throughput/results/njobs"),
];

#[derive(Deserialize)]
struct Results {
    runs: Vec<Value>,
}

pub(super) fn recognises(beginning: &str) -> bool {
    let object = beginning.trim_start().strip_prefix('{');
    object.is_some_and(|keys| keys.trim_start().starts_with("\"runs\""))
}

pub(super) fn read(
    source: &Source,
    reading: &Reading,
    evidence: &mut Evidence,
) -> Result<(), InputError> {
    let results: Results = serde_json::from_str(&source.text_or_json()?)
        .map_err(|error| json_error(&error, "results file", 1))?;
    let (mut makespans, mut systems) = (BTreeMap::<_, Repeats>::new(), BTreeSet::new());
    for (at, run) in results.runs.iter().map(Record).enumerate() {
        let in_run = |error: InputError| {
            InputError::new(
                format!("run {}: {}", at + 1, error.problem()),
                error.remedy(),
            )
        };
        if run.passes(reading)?
            && let Some((setup, makespan)) = run.measurement().map_err(in_run)?
        {
            makespans
                .entry(setup)
                .or_default()
                .add(true, vec![(Measure::Makespan, makespan)]);
            systems.insert(
                ["/scheduler/name", "/flux_core_version"]
                    .map(|at| run.text(at))
                    .join(" "),
            );
        }
    }
    let (name, used) = (
        source.name(),
        makespans.values().map(Repeats::count).sum::<usize>(),
    );
    let why = if used < results.runs.len() {
        "; the others fail a --where, failed, ask for GPUs, or are not the throughput test"
    } else {
        ""
    };
    evidence.notes.push(format!(
        "{name}: {used} of {} runs used{why}",
        results.runs.len()
    ));
    if systems.len() > 1 {
        let systems = Vec::from_iter(systems).join(", ");
        return Err(InputError::new(
            format!("its runs are of several systems, which no one profile describes: {systems}"),
            "choose one with --where scheduler=NAME or --where flux_core_version=VERSION",
        ));
    }
    let mut machines = BTreeMap::new();
    for (setup, repeats) in makespans {
        let experiment = Experiment::Run(Box::new(setup.run(&mut machines)?));
        repeats.conclude(setup.name(), experiment, evidence);
    }
    Ok(())
}

struct Record<'a>(&'a Value);

impl Record<'_> {
    /// Empty if there is nothing at this JSON pointer.
    fn text(&self, pointer: &str) -> String {
        match self.0.pointer(pointer) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }
    }

    fn positive<T: std::str::FromStr + PartialOrd + Default>(
        &self,
        pointer: &str,
    ) -> Result<T, InputError> {
        let number = self
            .text(pointer)
            .parse()
            .ok()
            .filter(|number| *number > T::default());
        number.ok_or_else(|| {
            let problem = format!(
                "`{}` is not a number above 0",
                pointer[1..].replace('/', ".")
            );
            InputError::new(problem, "give the file as flux schedbench wrote it")
        })
    }

    fn passes(&self, reading: &Reading) -> Result<bool, InputError> {
        reading.filters.iter().try_fold(true, |passes, filter| {
            let Some((_, pointer)) = FIELDS.iter().find(|(name, _)| *name == filter.column) else {
                let problem = format!("the results of flux schedbench have no `{}`", filter.column);
                return Err(InputError::new(
                    problem,
                    suggest(&filter.column, FIELDS.map(|(name, _)| name)),
                ));
            };
            Ok(passes && filter.passes(&self.text(pointer)))
        })
    }

    /// The set-up and its makespan, unless no simulation can repeat the run.
    fn measurement(&self) -> Result<Option<(Setup, f64)>, InputError> {
        let test = |part: &str| format!("/benchmarks/{TEST}/{part}");
        let has_gpus = !matches!(&*self.text(&test("config/slot_gpus")), "" | "0");
        if has_gpus || self.text(&test("results/throughput")).is_empty() {
            return Ok(None);
        }
        let is_mock = self.text("/real_exec") != "true";
        // Mock runs have one broker, over nodes that are made up.
        let brokers = if is_mock { "per-instance" } else { "per-node" };
        let mut settings = vec![
            (Setting::Client, "bulk".to_owned()),
            (Setting::Brokers, brokers.to_owned()),
        ];
        for option in self.text("/scheduler/options").split_whitespace() {
            settings.extend(match option.split_once('=') {
                Some(("match-policy" | "policy", value)) => {
                    Some((Setting::MatchPolicy, value.to_owned()))
                }
                Some(("queue-policy", value)) => Some((Setting::QueuePolicy, value.to_owned())),
                _ => None,
            });
        }
        let nodes: u64 = self.positive("/resources/nodes")?;
        let cores: u64 = self.positive("/resources/cores_per_node")?;
        let slot = test("config/slot_cores");
        let setup = Setup {
            workload: if is_mock { "mock" } else { "real" }.to_owned(),
            machine: format!("node:{nodes}/core:{cores}"),
            shape: "1".to_owned(),
            jobs: self.positive(&test("results/njobs"))?,
            cores_per_job: if self.text(&slot).is_empty() {
                1
            } else {
                self.positive(&slot)?
            },
            runtime: if is_mock { MOCK_RUNTIME } else { Delay::ZERO },
            is_mock,
            // Each job is one task, however many cores it has.
            waived: [
                BENCHMARK_START,
                &["node.launch.cpu_per_task", "node.release.cpu_per_task"],
            ]
            .concat(),
            settings,
            ..Setup::default()
        };
        let makespan = setup.jobs as f64 / self.positive::<f64>(&test("results/throughput"))?;
        Ok(makespan.is_normal().then_some((setup, makespan)))
    }
}
