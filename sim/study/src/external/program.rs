//! Gives a script to a `resource-query` compatible program, and measures what it does.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{self, Path, PathBuf},
    process::Command,
    time::Duration,
};

use hiersim_base::{input::InputError, time::readable_time};

use super::{
    answers::{self, Answer, Counts},
    instructions::{self, Instructions},
    meter, process,
    script::{COMMAND_FILE, Script},
};
use crate::{Cancellation, Error};

const LONGEST_QUOTE: usize = 200;

/// Another program that speaks as Fluxion's `resource-query` does.
pub struct Program {
    /// As the user gave it.
    pub name: String,
    /// The executable and its first arguments.
    words: Vec<String>,
    /// For one script.
    timeout: Duration,
    /// Whether it stands in for a program that the user did not name.
    pub(crate) is_own: bool,
    /// The `hiersim` command that measures its memory.
    meter: Option<PathBuf>,
}

/// What a script took.
pub(crate) struct Usage {
    /// Of wall time, from the program's start to its end.
    pub(crate) seconds: f64,
    /// `None` unless it was measured.
    pub(crate) peak_memory_bytes: Option<u64>,
    pub(crate) counts: Counts,
}

/// How a program that could be started failed at a script, in words that begin with its name.
pub(crate) type ProgramFailure = String;

/// The outer error ends all the work, and the inner one is the program's at this script.
pub(crate) type Attempt<T> = Result<Result<T, ProgramFailure>, Error>;

/// How the program is run.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    CountingVisits,
    CountingInstructions,
}

impl Program {
    /// `command` is a file, or else words as a shell splits them, such as `hiersim query`.
    /// It has `timeout` for each matching job.
    pub fn new(command: &str, timeout: Duration) -> Result<Program, InputError> {
        let mut words = if Path::new(command).is_file() {
            vec![Path::new(".").join(command).display().to_string()]
        } else {
            shlex::split(command).unwrap_or_default()
        };
        // The program runs in a folder of its own, from which relative paths would lead nowhere.
        for word in &mut words {
            if word.contains(['/', '.'])
                && let Ok(path) = path::absolute(&*word)
                && path.is_file()
            {
                *word = path.display().to_string();
            }
        }
        match &words[..] {
            [] => return Err(unusable(command, "it names no program")),
            [path] if Path::new(path).ends_with("hiersim") => words.push("query".to_owned()),
            _ => {}
        }
        Ok(Program {
            name: command.to_owned(),
            words,
            timeout,
            is_own: false,
            meter: None,
        })
    }

    /// This build's `hiersim query`, where `command` is the file that starts hiersim.
    #[doc(hidden)]
    pub fn own(command: &Path, timeout: Duration) -> Program {
        Program {
            name: "hiersim query".to_owned(),
            words: vec![command.display().to_string(), "query".to_owned()],
            timeout,
            is_own: true,
            meter: None,
        }
    }

    /// Has its memory gated too. That takes a new process of `command`, which is the absolute path of
    /// this build's `hiersim`.
    pub fn metered_by(self, command: &Path) -> Program {
        Program {
            meter: Some(command.to_owned()),
            ..self
        }
    }

    /// Asks for the time and the visits of each match.
    #[doc(hidden)]
    pub fn answers(&self, script: &Script, cancellation: &Cancellation) -> Attempt<Vec<Answer>> {
        let mut all = Vec::new();
        let usage = self.observe(script, &mut |answer| all.push(answer), cancellation)?;
        Ok(usage.map(|_| all))
    }

    /// The same, but `take` gets each answer, and none is kept.
    pub(crate) fn observe(
        &self,
        script: &Script,
        take: &mut dyn FnMut(Answer),
        cancellation: &Cancellation,
    ) -> Attempt<Usage> {
        self.in_a_folder(script, cancellation, |folder| {
            self.run_in(folder, script, Mode::CountingVisits, take, cancellation)
        })
    }

    pub(crate) fn time(&self, script: &Script, cancellation: &Cancellation) -> Attempt<f64> {
        self.in_a_folder(script, cancellation, |folder| {
            let usage = self.run_in(folder, script, Mode::Plain, &mut drop, cancellation)?;
            Ok(usage.map(|usage| usage.seconds))
        })
    }

    pub(crate) fn count_instructions(
        &self,
        script: &Script,
        cancellation: &Cancellation,
    ) -> Attempt<Instructions> {
        self.in_a_folder(script, cancellation, |folder| {
            let mode = Mode::CountingInstructions;
            let ending = self.run_in(folder, script, mode, &mut drop, cancellation)?;
            let counted = instructions::counted_in(folder)?;
            Ok(match ending {
                Err(failure) => Err(format!("under valgrind, {failure}")),
                Ok(_) if counted.is_empty() => {
                    Err(format!("valgrind counted none of {}", self.name))
                }
                Ok(_) => Ok(counted),
            })
        })
    }

    /// A shell script that repeats a run, in the folder that has it and the script's files.
    pub(crate) fn shell_script(&self, script: &Script) -> String {
        let quoted = |words: Vec<&str>| shlex::try_join(words).unwrap_or_default();
        format!(
            "#!/bin/sh\n\
             # Usage: sh run.sh [COMMAND...]. COMMAND replaces the scheduler, and runs in this folder.\n\
             cd \"$(dirname \"$0\")\" || exit\n\
             [ $# -gt 0 ] || set -- {}\n\
             exec \"$@\" {} <{COMMAND_FILE}\n",
            quoted(self.words.iter().map(String::as_str).collect()),
            quoted(script.flags(true)),
        )
    }

    fn in_a_folder<T>(
        &self,
        script: &Script,
        cancellation: &Cancellation,
        run: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, Error> {
        let outcome = tempfile::tempdir().and_then(|folder| {
            script.write(folder.path())?;
            run(folder.path())
        });
        cancellation.check()?;
        Ok(outcome.map_err(|cause| unusable(&self.name, cause))?)
    }

    fn run_in(
        &self,
        folder: &Path,
        script: &Script,
        mode: Mode,
        take: &mut dyn FnMut(Answer),
        cancellation: &Cancellation,
    ) -> io::Result<Result<Usage, ProgramFailure>> {
        let mut words = Vec::from_iter(self.words.iter().map(String::as_str));
        words.extend(script.flags(mode == Mode::CountingVisits));
        let meter = (self.meter.as_ref()).filter(|_| mode == Mode::CountingVisits);
        let (mut command, arguments, slowdown) = match (mode, meter) {
            (_, Some(hiersim)) => (meter::command(hiersim, &words), &[][..], 1),
            (Mode::CountingInstructions, _) => (
                instructions::counting_into(folder),
                &words[..],
                instructions::SLOWDOWN,
            ),
            _ => (Command::new(words[0]), &words[1..], 1),
        };
        let timeout = self.timeout.saturating_mul(slowdown);
        // Files, so that the program never waits for us to read a pipe.
        let outputs = ["stdout", "stderr"].map(|name| folder.join(name));
        command
            .args(arguments)
            .current_dir(folder)
            .stdin(File::open(folder.join(COMMAND_FILE))?)
            .stdout(File::create(&outputs[0])?)
            .stderr(File::create(&outputs[1])?);
        let is_flooding = || {
            let sizes = outputs.iter().flat_map(fs::metadata).map(|file| file.len());
            sizes.sum::<u64>() > script.most_output_mib << 20
        };
        let must_stop = || is_flooding() || cancellation.is_cancelled();
        let ending = process::supervise(&mut command, timeout, must_stop)?;
        if is_flooding() {
            let (name, limit) = (&self.name, script.most_output_mib);
            return Ok(Err(format!("{name} printed over {limit} MiB")));
        }
        let mut answered = 0;
        let counts = answers::read(lines_of(&outputs[0])?, |answer| {
            answered += 1;
            take(answer);
        });
        let is_read = meter.is_some() && ending.as_ref().is_some_and(|exit| exit.status.success());
        let reading = is_read.then(|| meter::reading_in(folder)).transpose()?;
        let problem = match (
            ending,
            reading.as_ref().and_then(|it| it.bad_status.as_ref()),
        ) {
            (None, _) => format!("was stopped after {}", readable_time(timeout.as_secs_f64())),
            (_, Some(status)) => format!("ended with {status}"),
            (Some(exit), _) if !exit.status.success() => format!("ended with {}", exit.status),
            _ if answered < script.answers => "ended".to_owned(),
            (Some(exit), _) => {
                return Ok(Ok(Usage {
                    seconds: exit.seconds,
                    peak_memory_bytes: reading.as_ref().map(|it| it.peak_bytes),
                    counts,
                }));
            }
        };
        let mut failure = format!(
            "{} {problem}, with {answered} of {} matches answered",
            self.name, script.answers
        );
        let is_notable = |line: &String| !line.trim().is_empty() && !instructions::is_chatter(line);
        let said = lines_of(&outputs[1])?.filter(is_notable);
        if let Some(line) = said.last() {
            let quote: String = line.trim().chars().take(LONGEST_QUOTE).collect();
            failure += &format!("; it last said: {}", quote.replace(char::is_control, " "));
        }
        Ok(Err(failure))
    }
}

fn lines_of(path: &Path) -> io::Result<impl Iterator<Item = String>> {
    let lines = BufReader::new(File::open(path)?).split(b'\n');
    Ok((lines.map_while(Result::ok)).map(|line| String::from_utf8_lossy(&line).into_owned()))
}

fn unusable(name: &str, cause: impl std::fmt::Display) -> InputError {
    InputError::new(
        format!("cannot run `{name}`: {cause}"),
        "give the path of a program like Fluxion's resource-query, or a quoted command",
    )
}
