//! A machine and some commands, as the files and flags in which `resource-query` takes them.

use std::{collections::BTreeMap, fs, io, path::Path, sync::Arc};

use hiersim_base::input::InputError;
use hiersim_engine::settings::Setting;
use hiersim_resource::machine::Machine;
use sha2::{Digest, Sha256};

pub(super) const COMMAND_FILE: &str = "commands";
/// Over ten times what any built-in script calls for.
const MOST_OUTPUT_MIB: u64 = 16;

/// The request of the 2017 Flux scheduler milestone: a core of a socket of a node, of which only
/// the core is held.
pub const ONE_CORE: &str = "{version: 9999, resources: [{type: node, count: 1, with: \
    [{type: socket, count: 1, with: [{type: slot, count: 1, label: task, with: \
    [{type: core, count: 1}]}]}]}], attributes: {system: {duration: 3600}}, \
    tasks: [{command: [app], slot: task, count: {per_slot: 1}}]}";

#[derive(Clone)]
pub struct Script {
    /// Fluxion's reader for the machine, as its `-f` names it.
    reader: &'static str,
    machine: Arc<str>,
    pub(crate) match_subsystems: String,
    pub(crate) match_policy: String,
    /// `None` leaves the program's default, which is part of what is gated.
    pub(crate) prune_filters: Option<String>,
    commands: String,
    /// The name of each file that the commands read, by its text.
    files: BTreeMap<String, String>,
    jobs: usize,
    /// The fewest that the commands call for.
    pub(crate) answers: usize,
    /// Of standard output and standard error together.
    pub(crate) most_output_mib: u64,
}

impl Script {
    /// With no commands yet.
    pub fn on(machine: &Machine, match_policy: &str) -> Result<Script, InputError> {
        let (reader, text) = machine.for_fluxion()?;
        Ok(Script::on_file(reader, text, match_policy))
    }

    pub(crate) fn on_file(reader: &'static str, machine: String, match_policy: &str) -> Script {
        Script {
            reader,
            machine: machine.into(),
            match_subsystems: Setting::MatchSubsystems.default().to_owned(),
            match_policy: match_policy.to_owned(),
            prune_filters: None,
            commands: String::new(),
            files: BTreeMap::new(),
            jobs: 0,
            answers: 0,
            most_output_mib: MOST_OUTPUT_MIB,
        }
    }

    /// Adds a `match` that uses a job id, and returns that.
    pub fn submit(&mut self, operation: &str, jobspec: &str) -> usize {
        self.ask(operation, jobspec);
        self.jobs += 1;
        self.jobs
    }

    /// Adds a `match` that uses none.
    pub(crate) fn ask(&mut self, operation: &str, jobspec: &str) {
        let file = self.add_file("job.yaml", jobspec);
        self.command(&format!("match {operation} {file}"));
        self.answers += 1;
    }

    /// Asks for its count of visits too.
    pub(crate) fn cancel(&mut self, job: usize) {
        self.command(&format!("cancel {job} stats"));
    }

    pub(crate) fn command(&mut self, line: &str) {
        self.commands.extend([line, "\n"]);
    }

    /// Returns the name by which commands read it. That ends in `name`, which has no space or slash.
    pub(crate) fn add_file(&mut self, name: &str, text: &str) -> String {
        let number = self.files.len() + 1;
        let named = self.files.entry(text.to_owned());
        named.or_insert_with(|| format!("{number}-{name}")).clone()
    }

    fn machine_file(&self) -> &'static str {
        match self.reader {
            "grug" => "machine.graphml",
            _ => "machine.json",
        }
    }

    /// With `counts`, they ask for the time and the visits of each match.
    pub(super) fn flags(&self, counts: bool) -> Vec<&str> {
        let mut flags = vec!["-L", self.machine_file(), "-S", &self.match_subsystems];
        flags.extend(["-P", &self.match_policy, "-d"]);
        flags.extend(counts.then_some("-e"));
        if self.reader != "grug" {
            flags.extend(["-f", self.reader]);
        }
        flags.extend(
            self.prune_filters
                .iter()
                .flat_map(|filters| ["-p", filters]),
        );
        flags
    }

    /// The name and the text of each. Fluxion does not stop at the end of its input, but at `quit`.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, [&str; 2])> {
        let named = self.files.iter().map(|(text, name)| (&**name, [text, ""]));
        let own = [
            (self.machine_file(), [&*self.machine, ""]),
            (COMMAND_FILE, [&self.commands, "quit\n"]),
        ];
        own.into_iter().chain(named)
    }

    pub(super) fn write(&self, folder: &Path) -> io::Result<()> {
        (self.files()).try_for_each(|(name, text)| fs::write(folder.join(name), text.concat()))
    }

    /// Of its files, to tell whether two scripts do the same work.
    pub(crate) fn short_hash(&self) -> String {
        let mut hasher = Sha256::new();
        (self.files().flat_map(|(_, text)| text)).for_each(|text| hasher.update(text));
        let digest = hasher.finalize();
        digest[..6]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}
