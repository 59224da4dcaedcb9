//! The command language, and the commands that neither match nor find.

use std::time::Duration;

use hiersim_base::input::{InputError, Source, choose, suggest};
use smallvec::SmallVec;

use super::session::{CommandError, Job, Session, job_id, no_such_job, state_at};
use crate::machine::VertexId;

/// Whether the session goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Quit,
}

type Outcome = Result<(), CommandError>;

struct Command {
    name: &'static str,
    short: &'static str,
    /// One word for each argument. `[x]` may be left out, and `x...` may be repeated.
    usage: &'static str,
    summary: &'static str,
    run: fn(&mut Session, &[&str]) -> Outcome,
}

#[rustfmt::skip]
const COMMANDS: [Command; 19] = [
    Command { name: "match", short: "m", usage: "OPERATION JOBSPEC", run: Session::match_each,
        summary: "allocate, allocate_with_satisfiability, allocate_orelse_reserve, satisfiability, without_allocating or without_allocating_future" },
    Command { name: "multi-match", short: "M", usage: "OPERATION JOBSPEC...", run: Session::match_each,
        summary: "match in turn, and stop after the first failure" },
    Command { name: "explain", short: "x", usage: "JOBSPEC", run: Session::explain,
        summary: "say why a jobspec cannot be allocated now" },
    Command { name: "cancel", short: "c", usage: "JOBID [stats]", run: Session::cancel,
        summary: "free an allocation or a reservation" },
    Command { name: "update", short: "u", usage: "allocate|reserve FORMAT FILE JOBID START DURATION", run: Session::update,
        summary: "give a job the resources in a jgf, jgf_shorthand or rv1exec file" },
    Command { name: "partial-cancel", short: "pc", usage: "JOBID FORMAT FILE [stats]", run: Session::partial_cancel,
        summary: "free the part of an allocation that is in a jgf or rv1exec file" },
    Command { name: "attach", short: "j", usage: "FILE", run: Session::attach,
        summary: "add the vertices of a JGF file to the machine" },
    Command { name: "remove", short: "r", usage: "PATH|RANKS true|false", run: Session::remove,
        summary: "take a subtree (true) or ranks (false) from the machine and from its jobs" },
    Command { name: "find", short: "f", usage: "EXPRESSION...", run: Session::find,
        summary: "print what meets terms such as status=down, joined by and, or and parentheses" },
    Command { name: "set-status", short: "t", usage: "PATH up|down", run: Session::set_status,
        summary: "mark a vertex up or down" },
    Command { name: "get-status", short: "e", usage: "PATH", run: Session::get_status,
        summary: "print whether a vertex is up" },
    Command { name: "set-property", short: "p", usage: "PATH KEY=VALUE", run: Session::set_property,
        summary: "give a vertex a property" },
    Command { name: "get-property", short: "g", usage: "PATH", run: Session::get_property,
        summary: "print a vertex's properties" },
    Command { name: "info", short: "i", usage: "JOBID", run: Session::info,
        summary: "print a job's state, start, jobspec and match time" },
    Command { name: "list", short: "l", usage: "", run: Session::list,
        summary: "print the same for every job" },
    Command { name: "stat", short: "s", usage: "", run: Session::stat,
        summary: "print the number of jobs matched, and their match times" },
    Command { name: "cat", short: "a", usage: "JOBSPEC", run: Session::cat,
        summary: "print a file" },
    Command { name: "help", short: "h", usage: "[COMMAND]", run: Session::help,
        summary: "print this list" },
    Command { name: "quit", short: "q", usage: "", run: |_, _| Ok(()),
        summary: "end the session, as the end of input does" },
];

pub fn command_names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|command| command.name)
}

impl Command {
    fn named(word: &str) -> Result<&'static Command, InputError> {
        let known = COMMANDS.iter().find(|c| c.name == word || c.short == word);
        known.ok_or_else(|| {
            InputError::new(
                format!("unknown command `{word}`"),
                suggest(word, command_names()),
            )
        })
    }

    fn check(&self, arguments: &[&str]) -> Result<(), InputError> {
        let count = |wanted| self.usage.bytes().filter(|&byte| byte == wanted).count();
        let most = count(b' ') + usize::from(!self.usage.is_empty());
        if arguments.len() >= most - count(b'[')
            && (arguments.len() <= most || self.usage.ends_with("..."))
        {
            return Ok(());
        }
        Err(InputError::new(
            format!("`{}` cannot take {} arguments", self.name, arguments.len()),
            format!("write: {} {}", self.name, self.usage),
        ))
    }
}

/// Splits at spaces, except between double quotes, and stops at a word that starts with `#`.
fn words(line: &str) -> SmallVec<[&str; 4]> {
    let (mut words, mut rest) = (SmallVec::new(), line.trim());
    while !rest.is_empty() && !rest.starts_with('#') {
        let (word, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => {
                rest.split_at(memchr::memchr2(b' ', b'\t', rest.as_bytes()).unwrap_or(rest.len()))
            }
        };
        words.push(word);
        rest = after.trim_start();
    }
    words
}

impl Session {
    pub fn execute(&mut self, line: &str) -> Result<Flow, CommandError> {
        let words = words(line.trim_start_matches('\u{feff}'));
        let Some((name, arguments)) = words.split_first() else {
            return Ok(Flow::Continue);
        };
        let command = Command::named(name)?;
        command.check(arguments)?;
        (command.run)(self, arguments)?;
        Ok(if command.name == "quit" {
            Flow::Quit
        } else {
            Flow::Continue
        })
    }

    fn cancel(&mut self, arguments: &[&str]) -> Outcome {
        let id = job_id(arguments[0])?;
        let wants_stats = arguments
            .get(1)
            .map(|word| choose("option of `cancel`", word, &[("stats", ())]));
        let wants_stats = wants_stats.transpose()?.is_some();
        let grant = self.jobs.get_mut(&id).and_then(|job| job.grant.take());
        // Fluxion's tests compare this line, to show that a partial cancel has ended the job.
        if grant.is_none() && self.output.is_test() {
            return Ok(self
                .output
                .diagnostic("cancel", format!("ERROR: nonexistent job {id}"))?);
        }
        let grant = grant.ok_or_else(|| no_such_job(id))?;
        if wants_stats {
            // Fluxion's walk enters each of the job's vertices, and looks at all their children.
            let (graph, mut seen, mut entered) = (self.matcher.graph(), 1, 0);
            self.matcher.selection(&grant).post_order(graph, |pick, _| {
                seen += graph.children(pick.place()).count();
                entered += 1;
            });
            let lines =
                format!("CANCEL PREORDER COUNT=\"{seen}\"\nCANCEL POSTORDER COUNT=\"{entered}\"\n");
            self.output.block(&lines)?;
        }
        self.matcher.cancel(grant);
        Ok(())
    }

    fn info(&mut self, arguments: &[&str]) -> Outcome {
        let id = job_id(arguments[0])?;
        let job = self.jobs.get(&id).ok_or_else(|| no_such_job(id))?;
        Ok(writeln!(self.output.screen(), "{}", describe(id, job))?)
    }

    fn list(&mut self, _: &[&str]) -> Outcome {
        for (&id, job) in &self.jobs {
            writeln!(self.output.screen(), "{}", describe(id, job))?;
        }
        Ok(())
    }

    fn stat(&mut self, _: &[&str]) -> Outcome {
        let times = || self.jobs.values().map(|job| job.match_time);
        let mean = times()
            .sum::<Duration>()
            .div_f64(self.jobs.len().max(1) as f64);
        let out = self.output.screen();
        writeln!(out, "INFO: Num. of Jobs Matched: {}", self.jobs.len())?;
        for (label, time) in [
            ("Min", times().min()),
            ("Max", times().max()),
            ("Avg", Some(mean)),
        ] {
            writeln!(
                out,
                "INFO: {label}. Match Time: {}",
                time.unwrap_or_default().as_secs_f64()
            )?;
        }
        Ok(())
    }

    fn cat(&mut self, arguments: &[&str]) -> Outcome {
        let text = self
            .read_input(arguments[0], Source::text)
            .map_err(CommandError::Declined)?;
        let text = text.lines().collect::<Vec<_>>().join("\n");
        Ok(writeln!(
            self.output.screen(),
            "{text}\nINFO: Jobspec in {}",
            arguments[0]
        )?)
    }

    fn help(&mut self, arguments: &[&str]) -> Outcome {
        let only = arguments
            .first()
            .map(|word| Command::named(word))
            .transpose()?;
        for command in COMMANDS
            .iter()
            .filter(|c| only.is_none_or(|only| only.name == c.name))
        {
            let form = format!("{} ({}) {}", command.name, command.short, command.usage);
            writeln!(self.output.screen(), "INFO: {form:37} {}", command.summary)?;
        }
        Ok(())
    }

    fn set_status(&mut self, arguments: &[&str]) -> Outcome {
        let down = choose("status", arguments[1], &[("up", false), ("down", true)])?;
        for vertex in self.at_path(arguments[0])? {
            self.matcher.set_down(vertex, down);
        }
        Ok(())
    }

    fn get_status(&mut self, arguments: &[&str]) -> Outcome {
        for vertex in self.at_path(arguments[0])? {
            let status = if self.matcher.is_down(vertex) {
                "down"
            } else {
                "up"
            };
            writeln!(self.output.results(), "{} is {status}", arguments[0])?;
        }
        Ok(())
    }

    fn set_property(&mut self, arguments: &[&str]) -> Outcome {
        let pair = arguments[1]
            .split_once('=')
            .filter(|(key, _)| !key.is_empty());
        let (key, value) = pair.ok_or_else(|| {
            InputError::new(
                format!("`{}` is not KEY=VALUE", arguments[1]),
                "write it as in perf_class=2",
            )
        })?;
        for vertex in self.at_path(arguments[0])? {
            (self.matcher.properties_mut(vertex)).insert(key.to_owned(), value.to_owned());
        }
        Ok(())
    }

    fn get_property(&mut self, arguments: &[&str]) -> Outcome {
        let path = arguments[0];
        for vertex in self.at_path(path)? {
            let out = self.output.results();
            let Some(properties) = self
                .matcher
                .properties(vertex)
                .filter(|all| !all.is_empty())
            else {
                let serial = self.matcher.machine().serial(vertex);
                writeln!(
                    out,
                    "No properties were found for {path} (vtx's uniq_id={serial})."
                )?;
                continue;
            };
            for (key, value) in properties {
                writeln!(out, "{key}={value}")?;
            }
        }
        Ok(())
    }

    /// Fluxion reports an unknown path among the results.
    fn at_path(&mut self, path: &str) -> Result<Vec<VertexId>, CommandError> {
        let found = self.matcher.machine().at_path(path);
        if found.is_empty() {
            writeln!(
                self.output.results(),
                "Could not find path {path} in resource graph."
            )?;
        }
        Ok(found)
    }
}

fn describe(id: u64, job: &Job) -> String {
    let state = job
        .grant
        .as_ref()
        .map_or("CANCELED", |_| state_at(job.start));
    let (path, seconds) = (&job.path, job.match_time.as_secs_f64());
    format!("INFO: {id}, {state}, {}, {path}, {seconds}", job.start)
}
