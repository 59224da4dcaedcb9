//! Gives a script to a `resource-query` compatible program, and reads its answers.

use std::{
    env,
    fs::{self, File},
    io,
    path::{self, Path},
    process::Command,
    time::Duration,
};

use hiersim_base::{input::InputError, time::readable_time};
use hiersim_resource::machine::MachineSource;

use super::{
    process::{self, ProcessExit},
    script::{COMMAND_FILE, MACHINE_FILE, Script},
};
use crate::{Cancellation, Error};

/// Of standard output and standard error together: over ten times what any of our scripts calls for.
const MOST_OUTPUT_BYTES: u64 = 16 << 20;
const LONGEST_QUOTE: usize = 200;

/// Another program that speaks as Fluxion's `resource-query` does.
pub struct Program {
    /// As the user gave it.
    pub name: String,
    /// The executable and its first arguments.
    words: Vec<String>,
    /// For one script.
    timeout: Duration,
}

/// What a program made of a script.
pub struct Transcript {
    /// One for each match.
    pub answers: Vec<Answer>,
    /// Of wall time, from its start to its end.
    pub(crate) seconds: f64,
    pub(crate) peak_memory_bytes: u64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    /// `Now`, or a number of seconds. `None` if nothing matched.
    pub start: Option<String>,
    /// As in `core3[1:x]`, with each vertex before its parent.
    pub(crate) vertices: Vec<String>,
    /// What the program says that the match took.
    pub seconds: Option<f64>,
    pub vertices_visited: Option<u64>,
}

/// How a program that could be started failed at a script, in words that follow its name.
pub(crate) type ProgramFailure = String;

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
        let name = command.to_owned();
        Ok(Program {
            name,
            words,
            timeout,
        })
    }

    /// This build's `hiersim query`.
    #[doc(hidden)]
    pub fn own(timeout: Duration) -> Result<Program, InputError> {
        let name = "hiersim query".to_owned();
        let path = env::current_exe().map_err(|cause| unusable(&name, cause))?;
        let words = vec![path.display().to_string(), "query".to_owned()];
        Ok(Program {
            name,
            words,
            timeout,
        })
    }

    /// With `times_matches`, the program is asked for the time and the visits of each match.
    #[doc(hidden)]
    pub fn run(
        &self,
        script: &Script,
        times_matches: bool,
        cancellation: &Cancellation,
    ) -> Result<Result<Transcript, ProgramFailure>, Error> {
        let graphml = MachineSource::find(script.machine)?.recipe()?.to_graphml();
        let run = || {
            let folder = tempfile::tempdir()?;
            fs::write(folder.path().join(MACHINE_FILE), graphml)?;
            script.write_commands(folder.path())?;
            self.run_in(folder.path(), script, times_matches, cancellation)
        };
        let outcome = run();
        cancellation.check()?;
        Ok(outcome.map_err(|cause| unusable(&self.name, cause))?)
    }

    fn run_in(
        &self,
        folder: &Path,
        script: &Script,
        times_matches: bool,
        cancellation: &Cancellation,
    ) -> io::Result<Result<Transcript, ProgramFailure>> {
        // Files, so that the program never waits for us to read a pipe.
        let outputs = ["stdout", "stderr"].map(|name| folder.join(name));
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .args([
                "-L",
                MACHINE_FILE,
                "-S",
                "CA",
                "-P",
                script.match_policy,
                "-d",
            ])
            .args(times_matches.then_some("-e"))
            .current_dir(folder)
            .stdin(File::open(folder.join(COMMAND_FILE))?)
            .stdout(File::create(&outputs[0])?)
            .stderr(File::create(&outputs[1])?);
        let is_flooding = || {
            let sizes = outputs.iter().flat_map(fs::metadata).map(|file| file.len());
            sizes.sum::<u64>() > MOST_OUTPUT_BYTES
        };
        let must_stop = || is_flooding() || cancellation.is_cancelled();
        let ending = process::supervise(&mut command, self.timeout, must_stop)?;
        if is_flooding() {
            let limit = MOST_OUTPUT_BYTES >> 20;
            return Ok(Err(format!("printed over {limit} MiB")));
        }
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (answers, expected) = (answers(&read(&outputs[0])?), script.matches());
        let problem = match ending {
            None => format!(
                "was stopped after {}",
                readable_time(self.timeout.as_secs_f64())
            ),
            Some(ProcessExit { status, .. }) if !status.success() => format!("ended with {status}"),
            Some(_) if answers.len() != expected => "ended".to_owned(),
            Some(ProcessExit {
                seconds,
                peak_memory_bytes,
                ..
            }) => {
                return Ok(Ok(Transcript {
                    answers,
                    seconds,
                    peak_memory_bytes,
                }));
            }
        };
        let mut failure = format!(
            "{problem}, with {} of {expected} matches answered",
            answers.len()
        );
        if let Some(line) = read(&outputs[1])?
            .lines()
            .rfind(|line| !line.trim().is_empty())
        {
            let quote: String = line.trim().chars().take(LONGEST_QUOTE).collect();
            failure += &format!("; it last said: {}", quote.replace(char::is_control, " "));
        }
        Ok(Err(failure))
    }
}

fn unusable(name: &str, cause: impl std::fmt::Display) -> InputError {
    InputError::new(
        format!("cannot run `{name}`: {cause}"),
        "give the path of a program like Fluxion's resource-query, or a quoted command",
    )
}

/// Reads the match format `simple`: the vertices of a match, and then `INFO:` lines about it.
pub fn answers(output: &str) -> Vec<Answer> {
    let (mut answers, mut vertices) = (Vec::<Answer>::new(), Vec::new());
    for line in output.lines().map(str::trim) {
        let fact = line
            .strip_prefix("INFO: ")
            .and_then(|fact| fact.split_once('='));
        match (fact, answers.last_mut()) {
            (Some(("JOBID", _)), _) => answers.push(Answer {
                vertices: std::mem::take(&mut vertices),
                ..Answer::default()
            }),
            (Some(("SCHEDULED AT", time)), Some(last)) => {
                last.start = Some(time.replace(char::is_control, " "))
            }
            (Some(("ELAPSE", time)), Some(last)) => {
                last.seconds = time
                    .parse()
                    .ok()
                    .filter(|time: &f64| (0.0..1e9).contains(time))
            }
            (Some(("PREORDER VISIT COUNT", count)), Some(last)) => {
                last.vertices_visited = count.parse().ok()
            }
            _ if line.starts_with("---") => {
                vertices.push(line.trim_start_matches('-').replace(char::is_control, " "))
            }
            _ => {}
        }
    }
    answers
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As Fluxion 0.54 prints them with `-d -e`.
    #[test]
    fn a_match_and_a_refusal_are_read() {
        let output = "INFO: Graph Load Time: 0.019531
      ------core35[1:x]
      ---node71[1:s]
INFO: =============================
INFO: JOBID=1
INFO: RESOURCES=RESERVED
INFO: SCHEDULED AT=3600
INFO: ELAPSE=0.003664
INFO: PREORDER VISIT COUNT=3101
INFO: POSTORDER VISIT COUNT=2813
INFO: =============================
INFO: =============================
INFO: No matching resources found
INFO: JOBID=2
INFO: =============================
";
        let reserved = Answer {
            start: Some("3600".to_owned()),
            vertices: vec!["core35[1:x]".to_owned(), "node71[1:s]".to_owned()],
            seconds: Some(0.003664),
            vertices_visited: Some(3101),
        };
        assert_eq!(answers(output), [reserved, Answer::default()]);
    }
}
