//! `hiersim workload`: writes and summarises workloads.

use std::{
    io::{self, BufWriter, IsTerminal, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use hiersim_base::{
    input::{InputError, Inputs},
    time::Delay,
};
use hiersim_engine::{
    settings::Setting,
    workload::{
        ColumnNames, ExportFormat, Exporter, Jobs, MachineSize, Summary, Workload, WorkloadOptions,
    },
};
use hiersim_study::results::write_with;

use super::{Destination, Failure, Table, load_machine, print, tell, warn};

#[derive(clap::Subcommand)]
pub(super) enum WorkloadCommand {
    /// Write a workload's jobs as CSV or as an SWF log
    Gen {
        #[command(flatten)]
        arguments: WorkloadArgs,
        /// csv or swf [default: from the extension of --out, or else csv]
        #[arg(long)]
        format: Option<ExportFormat>,
        #[command(flatten)]
        destination: Destination,
    },
    /// Summarise a workload's sizes, times and load
    Info {
        #[command(flatten)]
        arguments: WorkloadArgs,
    },
}

#[derive(clap::Args)]
pub(super) struct WorkloadArgs {
    #[arg(value_name = "WORKLOAD", help = format!("A preset, a job log, a list of commands, a workflow or a TOML definition [default: {}]", Setting::Workload.default()))]
    name: Option<String>,
    /// The same as WORKLOAD
    #[arg(long, conflicts_with = "name")]
    workload: Option<String>,
    #[arg(long, value_name = "OURS=THEIRS", help = Setting::Columns.help())]
    columns: Vec<ColumnNames>,
    #[arg(long, help = format!("The machine that relative sizes and loads refer to [default: the one that a log states, or else {}]", Setting::Machine.default()))]
    machine: Option<String>,
    /// Seed of all random numbers
    #[arg(long, default_value = Setting::Seed.default())]
    seed: u64,
    /// Generate this many jobs, or keep the first so many of a log
    #[arg(long, value_name = "N")]
    njobs: Option<u64>,
    /// Give this run time to every generated job, and to each command that has none
    #[arg(long, value_name = "TIME")]
    runtime: Option<Delay>,
    /// Give this many cores to every generated job, and to each command that has no size
    #[arg(long, value_name = "N")]
    cores_per_job: Option<u64>,
    /// Spread the cores of each such job over this many nodes
    #[arg(long, value_name = "N")]
    nodes_per_job: Option<u64>,
    /// Keep jobs submitted at least this long after the first
    #[arg(long, value_name = "TIME")]
    from: Option<Delay>,
    /// Keep jobs submitted less than this long after the first
    #[arg(long, value_name = "TIME")]
    until: Option<Delay>,
    /// Submit the jobs this many times as fast
    #[arg(long, value_name = "FACTOR")]
    load_scale: Option<f64>,
    /// Scale arrivals so that jobs ask for this share of the machine's core time
    #[arg(long, value_name = "SHARE")]
    load: Option<f64>,
}

impl WorkloadArgs {
    fn open(&self, inputs: &mut Inputs) -> Result<(Workload, MachineSize, Jobs), InputError> {
        let name = self.name.as_deref().or(self.workload.as_deref());
        let columns = (self.columns.iter()).fold(ColumnNames::default(), ColumnNames::merge);
        let workload = Workload::load_with(name.unwrap_or(Setting::Workload.default()), &columns)?
            .with_options(&WorkloadOptions {
                period: None,
                njobs: self.njobs,
                runtime: self.runtime,
                cores_per_job: self.cores_per_job,
                nodes_per_job: self.nodes_per_job,
                from: self.from,
                until: self.until,
                load_scale: self.load_scale,
                load: self.load,
            })?;
        inputs.merge(&workload.inputs());
        let stated = Workload::stated_machine(std::slice::from_ref(&workload))?;
        let name = self.machine.as_deref().or(stated.as_deref());
        let machine = MachineSize::of(&load_machine(
            name.unwrap_or(Setting::Machine.default()),
            inputs,
        )?);
        let jobs = workload.jobs(&machine, self.seed)?;
        jobs.notes().iter().for_each(|note| tell("note", note));
        Ok((workload, machine, jobs))
    }
}

impl WorkloadCommand {
    pub(super) fn run(self, inputs: &mut Inputs) -> Result<(), Failure> {
        match self {
            WorkloadCommand::Gen {
                arguments,
                format,
                destination,
            } => {
                let (workload, machine, mut jobs) = arguments.open(inputs)?;
                workload.row_counts().inspect(|counts| tell("note", counts));
                let format = format.or(destination.out.as_deref().and_then(format_of));
                let mut exporter = Exporter::new(format.unwrap_or(ExportFormat::Csv), &machine);
                stream(&destination, inputs, |write| {
                    write(&exporter.header(&jobs))?;
                    while let Some(job) = jobs.next_job()? {
                        write(&exporter.row(&job, &jobs))?;
                    }
                    Ok(())
                })?;
                exporter.losses().inspect(|losses| warn(losses));
                Ok(())
            }
            WorkloadCommand::Info { arguments } => {
                let (workload, machine, jobs) = arguments.open(inputs)?;
                print(&describe(
                    &workload,
                    &Summary::of(jobs, &machine)?,
                    &machine,
                ))
            }
        }
    }
}

fn is_gzipped(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

fn format_of(path: &Path) -> Option<ExportFormat> {
    let name = if is_gzipped(path) {
        Path::new(path.file_stem()?)
    } else {
        path
    };
    name.extension()?.to_str()?.parse().ok()
}

type Sink<'a> = &'a mut dyn FnMut(&str) -> Result<(), Failure>;

/// As `emit`, for text that is too long to hold. A file appears whole or not at all.
fn stream(
    destination: &Destination,
    inputs: &Inputs,
    produce: impl FnOnce(Sink) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let name = destination.out.as_deref().unwrap_or("the output".as_ref());
    let failed = |cause| Failure::writing(name, cause);
    if destination.out.is_none() && io::stdout().is_terminal() {
        return produce(&mut print);
    }
    let fill = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        produce(&mut |text| out.write_all(text.as_bytes()).map_err(failed))?;
        out.flush().map_err(failed)
    };
    let Some(path) = destination.path(inputs)? else {
        return fill(&mut io::stdout().lock());
    };
    write_with(path, |file| {
        if !is_gzipped(path) {
            return fill(file);
        }
        let mut encoder = GzEncoder::new(file, Compression::default());
        fill(&mut encoder)?;
        encoder.finish().map(drop).map_err(failed)
    })
}

fn describe(workload: &Workload, summary: &Summary, machine: &MachineSize) -> String {
    let rounded = |value: f64| match value {
        0.0..1.0 => ((value * 1e6).round() / 1e6).to_string(),
        _ => ((value * 100.0).round() / 100.0).to_string(),
    };
    let (name, jobs) = (workload.name(), summary.jobs);
    let mut text = match summary.offered_load {
        Some(load) => format!(
            "{name}: {jobs} jobs, submitted over {} s\noffered load on {} cores: {load:.3}\n",
            rounded(summary.span.as_secs_f64()),
            machine.cores
        ),
        None => format!("{name}: {jobs} jobs, submitted at once\n"),
    };
    text.extend((summary.traits.iter()).map(|(name, count)| format!("jobs {name}: {count}\n")));
    let mut table = Table::new(["", "jobs", "min", "mean", "max"]);
    for (name, spread) in &summary.quantities {
        let figures = [spread.min, spread.mean(), spread.max].map(rounded);
        table.row(
            [(*name).to_owned(), spread.count.to_string()]
                .into_iter()
                .chain(figures),
        );
    }
    text += &format!("\n{table}");
    text.extend(workload.row_counts().map(|counts| format!("\n{counts}\n")));
    text
}
