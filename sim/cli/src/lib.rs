//! The command line: arguments, progress and exit codes.

mod advice_text;
mod advise;
mod calibrate;
mod check;
mod grug;
mod help;
mod interrupt;
mod logger;
mod manual;
mod measure;
mod milestone;
mod policies;
mod progress;
mod query;
mod ranking_table;
mod saved;
mod settings;
mod simulate;
mod summary;
mod table;
mod validate;
mod winners_text;
mod workload;

use std::{
    env,
    ffi::OsString,
    fmt::Display,
    io::{self, Write},
    iter,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{FromArgMatches, Parser};
use hiersim_base::input::{InputError, Inputs, Source, printable};
use hiersim_resource::machine::Machine;
use hiersim_study::{
    Error,
    results::{WriteError, check_replaceable, write_whole},
    sweep::InputNote,
};
use table::Table;

const MOST_WARNINGS_PRINTED: usize = 10;

#[derive(Parser)]
#[command(
    name = "hiersim",
    version,
    about = "Simulates a tree of HPC scheduler instances, in the manner of nested Flux"
)]
enum Command {
    /// Simulate one workload through one tree of instances
    Run(simulate::SimulateArgs),
    /// Simulate every combination of some settings, and rank the results
    Sweep(simulate::SweepArgs),
    Merge(saved::MergeArgs),
    Advise(advise::AdviseArgs),
    Report(saved::ReportArgs),
    Milestone(milestone::MilestoneArgs),
    Check(check::CheckArgs),
    Measure(measure::MeasureArgs),
    Calibrate(calibrate::CalibrateArgs),
    Validate(validate::ValidateArgs),
    /// Match jobspecs to a machine, as Fluxion's resource-query does
    Query(query::QueryArgs),
    /// Summarise or draw a machine, or write it for Fluxion
    #[command(subcommand)]
    Grug(grug::GrugCommand),
    /// Write or summarise a workload
    #[command(subcommand)]
    Workload(workload::WorkloadCommand),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    /// The command did its work, and what it checked fell short.
    #[error("{0}")]
    Verdict(String),
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Failure {
        Failure::Library(error.into())
    }
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Failure {
        Failure::Library(error.into())
    }
}

impl Failure {
    fn writing(path: &Path, cause: io::Error) -> Failure {
        WriteError::new(path, cause).into()
    }
}

/// Runs the `hiersim` command on the process's arguments.
///
/// The status is 0 for success, 1 for a failed run, and 2 for bad usage or input.
pub fn run_cli() -> ExitCode {
    let own = env::current_exe().unwrap_or_else(|_| "hiersim".into());
    run_command(own, env::args_os().skip(1)).into()
}

/// As [`run_cli`], in a process that may be an interpreter's. `own` is the file that starts hiersim
/// again, as a job array and a timed check do.
#[doc(hidden)]
pub fn run_command(own: PathBuf, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    interrupt::survive_file_size_limit();
    let matches = help::command().get_matches_from(iter::once("hiersim".into()).chain(arguments));
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let logging = logger::start_logging().map_err(Failure::from);
    // What the command has read. No output may replace it.
    let mut inputs = Inputs::default();
    let outcome = logging.and_then(|()| match command {
        Command::Run(arguments) => arguments.run(&mut inputs),
        Command::Sweep(arguments) => arguments.run(own, &mut inputs),
        Command::Merge(arguments) => arguments.run(),
        Command::Advise(arguments) => arguments.run(&mut inputs),
        Command::Report(arguments) => arguments.run(),
        Command::Milestone(arguments) => arguments.run(),
        Command::Check(arguments) => arguments.run(&own, &mut inputs),
        Command::Measure(arguments) => arguments.run(),
        Command::Calibrate(arguments) => arguments.run(&mut inputs),
        Command::Validate(arguments) => arguments.run(&mut inputs),
        Command::Query(arguments) => arguments.run(&mut inputs),
        Command::Grug(command) => command.run(&mut inputs),
        Command::Workload(command) => command.run(&mut inputs),
        Command::Completions(arguments) => arguments.run(),
        Command::Man(arguments) => arguments.run(),
    });
    if let Err(Failure::Library(Error::Input(error))) = &outcome {
        inputs.extend(file_at_fault(error));
    }
    inputs
        .decoding_notes()
        .iter()
        .for_each(|note| tell("note", note));
    let Err(failure) = outcome else {
        return 0;
    };
    tell("error", &failure);
    match failure {
        Failure::Library(Error::Input(_) | Error::NoJobCanRun { .. }) => 2,
        _ => 1,
    }
}

/// Read once more, since a byte that does not decode may be why it was refused.
fn file_at_fault(error: &InputError) -> Option<Source> {
    let path = error.file().filter(|path| Path::new(path).is_file())?;
    let source = Source::File(path.into());
    source.text().is_ok().then_some(source)
}

/// Unlike `eprintln!`, it does not panic if standard error is closed.
fn tell(label: &str, message: &dyn Display) {
    let line = format!("{label}: {message}");
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", printable(&line));
}

fn warn(message: &dyn Display) {
    tell("warning", message);
}

/// `rest` says where those are that would flood the terminal.
fn warn_of_some(warnings: impl ExactSizeIterator<Item = String>, rest: &str) {
    let left_out = warnings.len().saturating_sub(MOST_WARNINGS_PRINTED);
    for warning in warnings.take(MOST_WARNINGS_PRINTED) {
        warn(&warning);
    }
    if left_out > 0 {
        warn(&format!("there are {left_out} more warnings; {rest}"));
    }
}

fn describe_inputs(input_notes: &[InputNote]) {
    for note in input_notes {
        match note {
            InputNote::Warning(text) => warn(text),
            InputNote::Rows {
                workload, counts, ..
            } => tell(workload, counts),
        }
    }
}

/// Prints as it goes, since a large sweep's JSON is several times the size of its results.
fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    /// `serde_json` writes whole characters at a time.
    struct Printable<W>(W);

    impl<W: Write> Write for Printable<W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let text = String::from_utf8_lossy(bytes);
            self.0.write_all(printable(&text).as_bytes())?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    let mut out = Printable(io::BufWriter::new(io::stdout().lock()));
    let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    (written
        .and_then(|()| writeln!(out))
        .and_then(|()| out.flush()))
    .map_err(|cause| Failure::writing("the output".as_ref(), cause))
}

fn print(text: &str) -> Result<(), Failure> {
    (io::stdout().write_all(printable(text).as_bytes()))
        .map_err(|cause| Failure::writing("the output".as_ref(), cause))
}

#[derive(clap::Args)]
struct Destination {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Destination {
    /// `None` for standard output. Refuses a file that may not be replaced.
    fn path(&self, inputs: &Inputs) -> Result<Option<&Path>, InputError> {
        let path = self.out.as_deref();
        if let Some(path) = path {
            inputs.check_not_replaced(path)?;
            check_replaceable(path, self.force)?;
        }
        Ok(path)
    }
}

fn emit(destination: &Destination, inputs: &Inputs, text: &str) -> Result<(), Failure> {
    match destination.path(inputs)? {
        None => print(text),
        Some(path) => Ok(write_whole(path, text.as_bytes())?),
    }
}

fn load_machine(name: &str, inputs: &mut Inputs) -> Result<Machine, InputError> {
    let machine = Machine::load(name)?;
    inputs.merge(&machine.inputs());
    machine.warnings().iter().for_each(|warning| warn(warning));
    Ok(machine)
}
