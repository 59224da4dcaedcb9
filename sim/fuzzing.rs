//! What the targets in `.ci/fuzz/` call. Each reads its input and then puts it to use, since a value
//! that a reader lets through can do its harm later. Only `cargo fuzz` builds this file.

use std::{fs, sync::Arc};

use hiersim_base::{
    input::{InputError, Source},
    time::Delay,
};
use hiersim_engine::{
    cost::CostProfile,
    hierarchy::Shape,
    settings::{Key, Setting},
    simulator::Simulation,
    workload::{ExportFormat, Exporter, MachineSize, Workload, WorkloadOptions},
};
use hiersim_resource::{
    jobspec::{Hostlist, IdSet, Jobspec, Traverser},
    machine::Machine,
    matcher::{MatchOptions, MatchPolicy, Matcher},
    query::{MatchFormat, Output, Session, Style},
};
use hiersim_study::{
    check::Baseline,
    sweep::{Plan, Study},
};

const MACHINE: &str = "rack:2/node:2/socket:2/core:2+gpu:1+memory:2@8GB";
const JOBSPEC: &str = "resources: [{type: core, count: 2, exclusive: true}]";
const JOBS: u64 = 20;

/// Any refusal is a right answer. Only a panic, a hang or a lack of memory is a finding.
pub type Outcome = Result<(), InputError>;

/// Hands `read` a file of these bytes, unless they might name a file outside the fuzzer's folder.
pub fn through_file(bytes: &[u8], read: fn(&str) -> Outcome) {
    let text = String::from_utf8_lossy(bytes);
    let names_a_file = text.contains('=') || text.contains("entrypoint");
    let may_escape = ["\"/", "'/", " /", "..", "\\"]
        .iter()
        .any(|s| text.contains(s));
    if names_a_file && may_escape && !text.starts_with('<') {
        return;
    }
    let file = tempfile::NamedTempFile::new().expect("the temporary folder takes a file");
    fs::write(&file, bytes).expect("the temporary folder has room");
    let _ = read(&file.path().to_string_lossy());
}

fn small_machine() -> Result<Arc<Machine>, InputError> {
    Machine::load(MACHINE).map(Arc::new)
}

fn few_jobs(name: &str) -> Result<Workload, InputError> {
    Workload::load(name)?.with_options(&WorkloadOptions {
        njobs: Some(JOBS),
        ..WorkloadOptions::default()
    })
}

fn simulation() -> Result<Simulation, InputError> {
    Ok(Simulation::new(small_machine()?, few_jobs("mixed")?))
}

fn place(machine: Arc<Machine>, options: &MatchOptions, jobspec: &Jobspec) -> Outcome {
    let mut matcher = Matcher::new(machine, options)?;
    for _ in 0..3 {
        (matcher.allocate_or_reserve(jobspec)?).inspect(|grant| drop(matcher.paths(grant)));
    }
    Ok(())
}

/// Every format of machine.
pub fn machine(path: &str) -> Outcome {
    let machine = Arc::new(Machine::load(path)?);
    place(machine, &MatchOptions::default(), &Jobspec::parse(JOBSPEC)?)
}

/// The files that commands of `query` read: a job's resources, a subgraph and a flexible jobspec.
pub fn query(path: &str) -> Outcome {
    let mut session = session(Traverser::Flexible)?;
    for command in [
        "update allocate jgf FILE 1 0 60",
        "update reserve jgf_shorthand FILE 2 60 60",
        "update allocate rv1exec FILE 3 0 60",
        "match allocate_orelse_reserve FILE",
        "partial-cancel 1 jgf FILE",
        "partial-cancel 3 rv1exec FILE",
        "attach FILE",
        "remove 1 false",
        "find agfilter=true",
    ] {
        let _ = session.execute(&command.replace("FILE", path));
    }
    Ok(())
}

fn session(traverser: Traverser) -> Result<Session, InputError> {
    let options = MatchOptions::default();
    let matcher = Matcher::new(small_machine()?, &options)?;
    let style = Style {
        format: MatchFormat::Rv1Shorthand,
        elapsed: false,
        explains: false,
    };
    Ok(Session::new(
        matcher,
        (options, traverser),
        Output::new(None),
        style,
    ))
}

/// YAML and JSON.
pub fn jobspec(path: &str) -> Outcome {
    let jobspec = Jobspec::load(path)?;
    place(small_machine()?, &MatchOptions::default(), &jobspec)
}

/// Definitions, and every format of trace.
pub fn workload(path: &str) -> Outcome {
    let (workload, machine) = (few_jobs(path)?, small_machine()?);
    let size = MachineSize::of(&machine);
    let mut jobs = workload.jobs(&size, 1)?;
    let mut exporter = Exporter::new(ExportFormat::Csv, &size);
    while let Some(job) = jobs.next_job()? {
        exporter.row(&job, &jobs);
    }
    let simulation = Simulation::new(machine, workload).shape(Shape::load("1x2")?);
    simulation.run().map(drop)
}

/// The table of cancellations and outages.
pub fn events(path: &str) -> Outcome {
    let mut simulation = simulation()?.shape(Shape::load("1x2")?);
    Setting::Events.apply(path, &mut simulation, &mut WorkloadOptions::default())?;
    simulation.run().map(drop)
}

/// YAML and TOML.
pub fn hierarchy(path: &str) -> Outcome {
    let shape = Shape::load(path)?;
    simulation()?.shape(shape).run().map(drop)
}

/// A cost profile.
pub fn cost(path: &str) -> Outcome {
    let cost = CostProfile::load(path)?;
    let simulation = simulation()?.shape(Shape::load("1x2")?).cost(cost);
    simulation.run().map(drop)
}

/// Each format that `calibrate` reads.
pub fn measurements(path: &str) -> Outcome {
    let sources = [Source::File(path.into())];
    hiersim_study::calibrate::read_evidence(&sources, &hiersim_study::fit::Reading::default())
        .map(drop)
}

/// With every value of every setting.
pub fn study(path: &str) -> Outcome {
    Plan::new(Study::load(path)?).map(drop)
}

/// The gate's file.
pub fn baseline(path: &str) -> Outcome {
    Baseline::load(path.as_ref()).map(drop)
}

/// A line of the form `KEY=VALUE` for each flag of a run. No value may name a file outside the folder.
pub fn settings(text: &str) -> Outcome {
    let mut simulation = simulation()?.shape(Shape::load("1x2")?);
    let mut options = WorkloadOptions::default();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let may_escape = value.contains(['/', '\\']) || value.contains("..");
        if let Some(key) = Key::find(key).filter(|_| !may_escape) {
            key.apply(value, &mut simulation, &mut options)?;
        }
    }
    options.njobs = Some(JOBS);
    simulation.workload = simulation.workload.with_options(&options)?;
    simulation.run().map(drop)
}

/// The small languages of flags and commands. Each is tried on the same text.
pub fn values(text: &str) -> Outcome {
    let _answers = hiersim_study::external::answers(text);
    let _policy = text.parse::<hiersim_engine::policy::PolicyCommand>();
    let _columns = text.parse::<hiersim_engine::workload::ColumnNames>();
    let _classes = hiersim_engine::workload::ClassList::from(text);
    let _filter = text.parse::<hiersim_study::fit::Filter>();
    let _shard = text.parse::<hiersim_study::results::Shard>();
    let _time = text.parse::<Delay>();
    let _hosts = text.parse::<Hostlist>().map(|list| list.contains("node01"));
    let _ids = text.parse::<IdSet>().map(|set| set.to_string());
    if !text.contains(['.', '\\']) && !text.trim().starts_with('/') {
        let _shorthand = machine(text);
        let _ = Shape::load(text).and_then(|shape| simulation()?.shape(shape).run());
    }
    let (machine, jobspec) = (small_machine()?, Jobspec::parse(JOBSPEC)?);
    let plain = MatchOptions::default;
    let policy = text.parse::<MatchPolicy>().map(|p| plain().policy(p));
    for options in [policy, plain().prune_filters(text)].iter().flatten() {
        let _ = place(Arc::clone(&machine), options, &jobspec);
    }
    let mut session = session(Traverser::Simple)?;
    let _ = session.execute(&format!("find {text}"));
    Ok(())
}
