//! `hiersim completions` and `hiersim man`: the command line describes itself to other programs.

use std::{fs, path::PathBuf};

use hiersim_base::input::choose;
use hiersim_study::results::write_whole;

use super::{Failure, help, print};

/// Print a script for tab completion in a shell
#[derive(clap::Args)]
pub(super) struct CompletionsArgs {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        // Through a buffer, because the generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut help::command(), "hiersim", &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}

/// Print a man page, or write all of them into a folder
#[derive(clap::Args)]
pub(super) struct ManArgs {
    /// The command to describe, such as `sweep` or `grug gen` [default: hiersim itself]
    command: Vec<String>,
    /// Write every page into this folder, in place of any that it has
    #[arg(short, long, value_name = "DIR", conflicts_with = "command")]
    out: Option<PathBuf>,
}

impl ManArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        let mut top = help::command().disable_help_subcommand(true);
        top.build();
        let Some(folder) = self.out else {
            let mut command = &top;
            for name in &self.command {
                let beneath: Vec<_> = (command.get_subcommands())
                    .map(|each| (each.get_name(), each))
                    .collect();
                command = choose("command", name, &beneath)?;
            }
            return print(&page(command).1);
        };
        fs::create_dir_all(&folder).map_err(|cause| Failure::writing(&folder, cause))?;
        let mut pending = vec![&top];
        while let Some(command) = pending.pop() {
            let (name, text) = page(command);
            write_whole(&folder.join(name), text.as_bytes())?;
            pending.extend(command.get_subcommands());
        }
        print(&format!("The man pages are in {}\n", folder.display()))
    }
}

/// The name of its file, and its text in roff.
fn page(command: &clap::Command) -> (String, String) {
    let source = concat!("hiersim ", env!("CARGO_PKG_VERSION"));
    let (page, mut text) = (
        clap_mangen::Man::new(command.clone()).source(source),
        Vec::new(),
    );
    page.render(&mut text).expect("a vector takes any bytes");
    (
        page.get_filename(),
        String::from_utf8_lossy(&text).into_owned(),
    )
}
