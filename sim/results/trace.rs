//! Streams a run into the JSON trace format that Perfetto opens.
//!
//! An instance is a process. Its thread 0 is the scheduler, and each other thread is a core.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::WriteError;
use crate::{
    engine::{DecisionRecord, JobRecord},
    time::{Delay, Time},
};

pub(super) struct Trace {
    path: PathBuf,
    out: BufWriter<File>,
    /// What comes before the next event.
    separator: &'static str,
    processes: FxHashMap<String, usize>,
    /// Those that have been given their names.
    threads: FxHashSet<(usize, u64)>,
    error: Option<io::Error>,
}

impl Trace {
    pub(super) fn create(path: PathBuf) -> Result<Trace, WriteError> {
        let open = || {
            let mut out = BufWriter::new(File::create(&path)?);
            out.write_all(b"{\"traceEvents\":[").map(|()| out)
        };
        Ok(Trace {
            out: open().map_err(|cause| WriteError::new(&path, cause))?,
            path,
            separator: "\n",
            processes: FxHashMap::default(),
            threads: FxHashSet::default(),
            error: None,
        })
    }

    /// A job is drawn on the first of its cores.
    pub(super) fn job(&mut self, job: &JobRecord) {
        let first_core = job
            .resources
            .ranges()
            .into_iter()
            .next()
            .map(|range| *range.start());
        if let (Some(start), Some(core)) = (job.start, first_core) {
            let facts = json!({
                "cores": job.cores,
                "wait_s": (start - job.submit).as_secs_f64(),
                "state": job.state.name(),
            });
            let name = format!("job {}", job.name);
            self.slice(
                (job.instance, core + 1),
                &name,
                (start, job.end - start),
                facts,
            );
        }
    }

    pub(super) fn decision(&mut self, decision: &DecisionRecord) {
        let facts = json!({"job": decision.job.to_string(), "vertices": decision.effort.modelled});
        self.slice(
            (decision.instance, 0),
            decision.outcome,
            (decision.time, decision.charged),
            facts,
        );
    }

    fn slice(
        &mut self,
        (instance, thread): (&str, u64),
        name: &str,
        (start, length): (Time, Delay),
        facts: Value,
    ) {
        let known = self.processes.get(instance).copied();
        let process = known.unwrap_or(self.processes.len() + 1);
        let naming = |what, name| json!({"ph": "M", "pid": process, "tid": thread, "name": what, "args": {"name": name}});
        if known.is_none() {
            self.processes.insert(instance.to_owned(), process);
            self.event(&naming("process_name", format!("instance {instance}")));
        }
        if self.threads.insert((process, thread)) {
            let name = thread
                .checked_sub(1)
                .map_or("scheduler".to_owned(), |core| format!("core {core}"));
            self.event(&naming("thread_name", name));
        }
        let micros = |nanos: u64| nanos as f64 / 1e3;
        self.event(&json!({
            "ph": "X", "pid": process, "tid": thread, "name": name,
            "ts": micros(start.as_nanos()), "dur": micros(length.as_nanos()), "args": facts,
        }));
    }

    fn event(&mut self, event: &Value) {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        if let Err(error) = write!(self.out, "{separator}{event}") {
            self.error.get_or_insert(error);
        }
    }

    pub(super) fn close(mut self) -> Result<(), WriteError> {
        let ended = self
            .out
            .write_all(b"\n]}\n")
            .and_then(|()| self.out.flush());
        (self.error.map_or(ended, Err)).map_err(|cause| WriteError::new(&self.path, cause))
    }
}
