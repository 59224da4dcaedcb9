//! `hiersim query`: `resource-query`'s flags, and the loop that feeds it commands.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read},
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

use hiersim_base::input::{InputError, Inputs, Source};
use hiersim_engine::settings::Setting;
use hiersim_resource::{
    machine::{LoadOptions, Machine, MachineSource},
    matcher::{MatchOptions, Matcher},
    query::{CommandError, Flow, GraphFormat, MatchFormat, Output, Session, Style, command_names},
};
use hiersim_study::results::{write_whole, write_with};
use rustyline::{
    Editor, Helper, completion, error::ReadlineError, highlight::Highlighter, hint::Hinter,
    history::DefaultHistory, validate::Validator,
};

use super::Failure;

const LONGEST_COMMAND_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(super) struct QueryArgs {
    /// The machine: a preset, shorthand such as node:32/core:36, or a file: R, resource.config, slurm.conf, hwloc XML, GRUG or JGF
    #[arg(short = 'L', long, visible_short_alias = 'G', visible_alias = "grug")]
    #[arg(value_name = "MACHINE", default_value = "tiny")]
    load_file: String,
    /// Rarely needed: rv1exec ignores an R's graph, and hwloc keeps every level of the XML
    #[arg(short = 'f', long, value_name = "FORMAT")]
    load_format: Option<String>,
    /// Keep only these types, separated by commas. Children of the others move up
    #[arg(short = 'W', long, value_name = "TYPES")]
    load_allowlist: Option<String>,
    /// Which subsystems are matched: CA (containment alone), IBA, IBBA, PFS1BA, PA, VA, C+IBA, C+PFS1BA, C+PA, IB+IBBA, C+P+IBA, V+PFS1BA or ALL
    #[arg(short = 'S', long, value_name = "MATCHER", default_value = Setting::MatchSubsystems.default())]
    match_subsystems: String,
    /// Which resources a job gets: first, firstnodex, low, high, lonode, hinode, lonodex, hinodex, locality, variation, or one that is spelled out
    #[arg(short = 'P', long, value_name = "POLICY", default_value = Setting::MatchPolicy.default())]
    match_policy: String,
    /// How a match is printed: simple, pretty_simple, jgf, jgf_shorthand, rlite, rv1, rv1_nosched or rv1_shorthand
    #[arg(short = 'F', long, value_name = "FORMAT", default_value = "simple")]
    match_format: String,
    /// Pruning filters: pairs such as rack:node, or none
    #[arg(
        short,
        long,
        value_name = "FILTERS",
        default_value = Setting::PruneFilters.default()
    )]
    prune_filters: String,
    /// How the graph is searched: fast or exhaustive. Both select the same resources
    #[arg(long, default_value = Setting::Traversal.default())]
    traversal: String,
    /// Fluxion's traverser: simple, or flexible for jobspecs with alternative slots
    #[arg(short = 'T', long, value_name = "POLICY", default_value = "simple")]
    traverser_policy: String,
    /// The format of --graph-output: dot or graphml
    #[arg(short, long, value_name = "FORMAT", default_value = "dot")]
    graph_format: String,
    /// On exit, export the matcher's graph to BASENAME.dot or BASENAME.graphml
    #[arg(short = 'o', long, visible_alias = "output", value_name = "BASENAME")]
    graph_output: Option<String>,
    /// Write results to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    test_output: Option<PathBuf>,
    /// Print the time that each match took, and the vertices that it visited
    #[arg(short, long)]
    elapse_time: bool,
    /// Give the reason for every failed match, as at a terminal
    #[arg(long)]
    explain: bool,
    /// Show no prompt
    #[arg(short, long)]
    disable_prompt: bool,
    /// Ignored. It is accepted because resource-query has it
    #[arg(short, long, value_name = "SIZE")]
    reserve_vtx_vec: Option<u64>,
}

impl QueryArgs {
    pub(super) fn run(self, inputs: &mut Inputs) -> Result<(), Failure> {
        let traverser = self.traverser_policy.parse()?;
        let is_terminal = io::stdin().is_terminal();
        let graph_format: GraphFormat = self.graph_format.parse()?;
        let style = Style {
            format: self.match_format.parse::<MatchFormat>()?,
            elapsed: self.elapse_time,
            explains: self.explain || is_terminal,
        };
        let options = (MatchOptions::default().policy(self.match_policy.parse()?))
            .traversal(self.traversal.parse()?)
            .subsystems(&self.match_subsystems)?
            .prune_filters(&self.prune_filters)?;

        let began = Instant::now();
        let matcher = Matcher::new(Arc::new(self.machine()?), &options)?;
        if self.elapse_time {
            let machine = matcher.machine();
            let edges: usize = machine.subsystems().iter().map(|s| s.edge_count()).sum();
            super::print(&format!(
                "INFO: Graph Load Time: {}\nINFO: Vertex Count: {}\nINFO: Edge Count: {edges}\n",
                began.elapsed().as_secs_f64(),
                machine.vertex_count(),
            ))?;
        }
        inputs.merge(&matcher.machine().inputs());
        inputs.add(Source::File("/dev/stdin".into()));
        let results = self.test_output.as_deref().unwrap_or("the output".as_ref());
        let failed = |cause| Failure::writing(results, cause);
        let serve = |file: Option<File>| {
            let mut session = Session::new(matcher, (options, traverser), Output::new(file), style);
            let mistakes = if is_terminal {
                run_interactively(&mut session, !self.disable_prompt).map(|()| 0)
            } else {
                follow_script(&mut session)
            };
            let mistakes = mistakes.and_then(|count| session.pause().map(|()| count));
            mistakes.map(|count| (session, count)).map_err(failed)
        };
        let (session, mistakes) = match &self.test_output {
            // A later command may name the file as a jobspec, so it is replaced only at the end.
            Some(path) if path.is_file() && !path.starts_with("/dev") => {
                inputs.check_not_replaced(path)?;
                let target = path.canonicalize().map_err(failed)?;
                // An empty file has nothing to lose, and to replace one has ext4 write it out at once.
                match target.metadata().map_err(failed)?.len() {
                    0 => serve(Some(
                        File::options().write(true).open(&target).map_err(failed)?,
                    ))?,
                    _ => write_with(&target, |file| {
                        let (session, mistakes) = serve(Some(file.try_clone().map_err(failed)?))?;
                        session.inputs().check_not_replaced(&target)?;
                        Ok::<_, Failure>((session, mistakes))
                    })?,
                }
            }
            path => serve(
                path.as_ref()
                    .map(File::create)
                    .transpose()
                    .map_err(failed)?,
            )?,
        };
        inputs.merge(&session.inputs());
        if let Some(basename) = &self.graph_output {
            let path = PathBuf::from(format!("{basename}.{graph_format}"));
            inputs.check_not_replaced(&path)?;
            write_whole(&path, session.export_graph(graph_format).as_bytes())?;
        }
        // The process is about to end, and freeing a million vertices one by one only delays that.
        std::mem::forget(session);
        match mistakes {
            0 => Ok(()),
            _ => Err(InputError::new(
                format!("{mistakes} of the commands failed"),
                "see the errors above",
            )
            .into()),
        }
    }

    fn machine(&self) -> Result<Machine, InputError> {
        let allowlist = self.load_allowlist.as_deref();
        let machine = MachineSource::find(&self.load_file)?.load(&LoadOptions {
            format: self.load_format.as_deref().map(str::parse).transpose()?,
            allowlist: allowlist.map(|list| list.split(',').map(str::trim).collect()),
        })?;
        machine
            .warnings()
            .iter()
            .for_each(|warning| super::warn(warning));
        Ok(machine)
    }
}

/// Runs one line and reports its failure. `None` means that the line was a mistake.
fn execute_line(session: &mut Session, line: &str, number: u64) -> io::Result<Option<Flow>> {
    let locate = |error: InputError| {
        if number > 0 {
            error.at_line(number).in_file("<stdin>")
        } else {
            error
        }
    };
    match session.execute(line) {
        Ok(flow) => Ok(Some(flow)),
        Err(CommandError::Output(cause)) => Err(cause),
        Err(CommandError::Declined(error)) => {
            session.output.diagnostic("warning", locate(error))?;
            Ok(Some(Flow::Continue))
        }
        Err(CommandError::Invalid(error)) => session
            .output
            .diagnostic("error", locate(error))
            .map(|()| None),
    }
}

/// Returns the number of lines that were mistakes.
fn follow_script(session: &mut Session) -> io::Result<u64> {
    let mut input = BufReader::with_capacity(1 << 16, io::stdin().lock());
    let (mut line, mut mistakes) = (Vec::new(), 0);
    for number in 1.. {
        if memchr::memchr(b'\n', input.buffer()).is_none() {
            session.pause()?;
        }
        line.clear();
        match input
            .by_ref()
            .take(LONGEST_COMMAND_BYTES)
            .read_until(b'\n', &mut line)? as u64
        {
            0 => break,
            LONGEST_COMMAND_BYTES => {
                let problem = format!("<stdin>:{number}: the command is over the limit of 1 MiB");
                return session
                    .output
                    .diagnostic("error", problem)
                    .map(|()| mistakes + 1);
            }
            _ => {}
        }
        match execute_line(session, &String::from_utf8_lossy(&line), number)? {
            Some(Flow::Quit) => break,
            Some(Flow::Continue) => {}
            None => mistakes += 1,
        }
    }
    Ok(mistakes)
}

fn run_interactively(session: &mut Session, shows_prompt: bool) -> io::Result<()> {
    let mut editor: Editor<Completer, DefaultHistory> = Editor::new().map_err(io::Error::other)?;
    editor.set_helper(Some(Completer::default()));
    loop {
        session.pause()?;
        let line = match editor.readline(if shows_prompt { "resource-query> " } else { "" }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(io::Error::other(error)),
        };
        editor.add_history_entry(&line).map_err(io::Error::other)?;
        if execute_line(session, &line, 0)? == Some(Flow::Quit) {
            return Ok(());
        }
    }
}

/// Completes the first word as a command, and later ones as files.
#[derive(Default)]
struct Completer(completion::FilenameCompleter);

impl completion::Completer for Completer {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        if line[..at].contains(' ') {
            let (start, files) = self.0.complete_path(line, at)?;
            return Ok((
                start,
                files.into_iter().map(|file| file.replacement).collect(),
            ));
        }
        let names = command_names().filter(|name| name.starts_with(&line[..at]));
        Ok((0, names.map(|name| format!("{name} ")).collect()))
    }
}

impl Hinter for Completer {
    type Hint = String;
}
impl Highlighter for Completer {}
impl Validator for Completer {}
impl Helper for Completer {}
