//! The command line: arguments, progress and exit codes.

mod grug;
mod query;
mod table;
mod workload;

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use clap::Parser;

use crate::{
    input::InputError,
    machine::Machine,
    results::{WriteError, write_whole},
};
use table::Table;

#[derive(Parser)]
#[command(
    name = "hiersim",
    version,
    about = "Simulates a tree of HPC scheduler instances, in the manner of nested Flux"
)]
enum Command {
    /// Match jobspecs to a machine, as Fluxion's resource-query does
    Query(query::QueryArgs),
    /// Write, summarise or draw a machine
    #[command(subcommand)]
    Grug(grug::GrugCommand),
    /// Write or summarise a workload
    #[command(subcommand)]
    Workload(workload::WorkloadCommand),
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Write(#[from] WriteError),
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
    let outcome = match Command::parse() {
        Command::Query(arguments) => arguments.run(),
        Command::Grug(command) => command.run(),
        Command::Workload(command) => command.run(),
    };
    let Err(failure) = outcome else {
        return ExitCode::SUCCESS;
    };
    tell("error", &failure);
    ExitCode::from(if matches!(failure, Failure::Input(_)) {
        2
    } else {
        1
    })
}

/// Unlike `eprintln!`, it does not panic if standard error is closed.
fn tell(label: &str, message: &dyn Display) {
    let _nowhere_left_to_report = writeln!(io::stderr(), "{label}: {message}");
}

fn warn(message: &dyn Display) {
    tell("warning", message);
}

fn print(text: &str) -> Result<(), Failure> {
    (io::stdout().write_all(text.as_bytes()))
        .map_err(|cause| Failure::writing("the output".as_ref(), cause))
}

fn emit(destination: &grug::Destination, text: &str) -> Result<(), Failure> {
    match &destination.out {
        None => print(text),
        Some(path) if path.exists() && !destination.force => Err(InputError::new(
            format!("`{}` already exists", path.display()),
            "choose another --out, or add --force to replace it",
        )
        .into()),
        Some(path) => Ok(write_whole(path, text.as_bytes())?),
    }
}

fn load_machine(name: &str) -> Result<Machine, InputError> {
    let machine = Machine::load(name)?;
    machine.warnings().iter().for_each(|warning| warn(warning));
    Ok(machine)
}
