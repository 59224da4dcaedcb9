//! Streams a run into the JSON trace format that Perfetto opens.
//!
//! An instance is a process. Its threads are those of its scheduler, and its cores.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use hiersim_base::time::{Delay, Time};
use hiersim_engine::simulator::{DecisionRecord, JobRecord};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{RunFile, RunFolder, WriteError};

/// Slices on one track must not overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    Scheduler(usize),
    Core(u64),
}

pub(super) struct Trace {
    path: PathBuf,
    out: BufWriter<Box<dyn Write>>,
    /// What comes before the next event.
    separator: &'static str,
    processes: FxHashMap<String, usize>,
    /// By process and track. No two processes share a number.
    threads: FxHashMap<(usize, Track), usize>,
    /// By instance: when each of its scheduler's tracks is free again.
    deciding_until: FxHashMap<String, Vec<Time>>,
    error: Option<io::Error>,
}

impl Trace {
    pub(super) fn create(folder: &RunFolder) -> Result<Trace, WriteError> {
        let (path, file) = folder.create(RunFile::Trace)?;
        let mut out = BufWriter::new(file);
        (out.write_all(b"{\"traceEvents\":[")).map_err(|cause| WriteError::new(&path, cause))?;
        Ok(Trace {
            out,
            path,
            separator: "\n",
            processes: FxHashMap::default(),
            threads: FxHashMap::default(),
            deciding_until: FxHashMap::default(),
            error: None,
        })
    }

    /// A job is drawn on the first of its cores.
    pub(super) fn job(&mut self, job: &JobRecord) {
        let first_core = job.resources.ranges().first().map(|range| *range.start());
        if let (Some(start), Some(core)) = (job.start, first_core) {
            let facts = json!({
                "cores": job.cores,
                "wait_s": (start - job.submit).as_secs_f64(),
                "state": job.state.name(),
            });
            let name = format!("job {}", job.name);
            self.slice(
                (job.instance, Track::Core(core)),
                &name,
                (start, job.end - start),
                facts,
            );
        }
    }

    pub(super) fn decision(&mut self, decision: &DecisionRecord) {
        let ends = self
            .deciding_until
            .entry(decision.instance.to_owned())
            .or_default();
        let free = ends
            .iter()
            .position(|&end| end <= decision.time)
            .unwrap_or(ends.len());
        ends.resize(ends.len().max(free + 1), Time::ZERO);
        ends[free] = decision.time + decision.charged;
        let facts = json!({"job": decision.job.to_string(), "vertices": decision.effort.modelled});
        self.slice(
            (decision.instance, Track::Scheduler(free)),
            decision.outcome,
            (decision.time, decision.charged),
            facts,
        );
    }

    fn slice(
        &mut self,
        (instance, track): (&str, Track),
        name: &str,
        (start, length): (Time, Delay),
        facts: Value,
    ) {
        let known = self.processes.get(instance).copied();
        let process = known.unwrap_or(self.processes.len() + 1);
        let unused = self.threads.len() + 1;
        let thread = *self.threads.entry((process, track)).or_insert(unused);
        let naming = |what, name| json!({"ph": "M", "pid": process, "tid": thread, "name": what, "args": {"name": name}});
        if known.is_none() {
            self.processes.insert(instance.to_owned(), process);
            self.event(&naming("process_name", format!("instance {instance}")));
        }
        if thread == unused {
            let name = match track {
                Track::Scheduler(_) => "scheduler".to_owned(),
                Track::Core(core) => format!("core {core}"),
            };
            self.event(&naming("thread_name", name));
        }
        // Fractions would be rounded by the viewer, which then sees neighbours overlap.
        let [from, to] = [start, start + length].map(|time| time.as_nanos() / 1000);
        self.event(&json!({
            "ph": "X", "pid": process, "tid": thread, "name": name,
            "ts": from, "dur": to - from, "args": facts,
        }));
    }

    fn event(&mut self, event: &Value) {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        if let Err(error) = write!(self.out, "{separator}{event}") {
            self.error.get_or_insert(error);
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        self.error.is_none()
    }

    pub(super) fn close(mut self) -> Result<(), WriteError> {
        let ended = self
            .out
            .write_all(b"\n]}\n")
            .and_then(|()| self.out.flush());
        (self.error.map_or(ended, Err)).map_err(|cause| WriteError::new(&self.path, cause))
    }
}
