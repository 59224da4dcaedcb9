//! The output of `sacct --json`, from Slurm 21.08 on.

use hiersim_base::{
    input::{InputError, json_error},
    time::{Delay, Time},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    json::{JobReader, Parsed},
    labeller::Labeller,
    memory::{MEGABYTE, Memory, MemoryUnit, Per},
    row::{CommonFields, Conventions, ParsedRow},
    slurm::{self, Trackable},
};
use crate::workload::size::Size;

#[derive(Deserialize)]
struct Listing<'a> {
    #[serde(borrow)]
    jobs: Vec<&'a RawValue>,
}

/// Slurm 23.02 began to wrap the numbers that may be unset or infinite. Before, those were `null`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(untagged, expecting = "expected a number")]
enum Number {
    Plain(f64),
    Wrapped {
        set: Option<bool>,
        infinite: Option<bool>,
        number: Option<f64>,
    },
    /// With `--json=...+complex`, infinity is a string.
    Word(Infinity),
    #[default]
    Unset,
}

#[derive(Clone, Copy, Deserialize)]
enum Infinity {
    Infinity,
}

impl Number {
    fn get(self) -> Option<u64> {
        /// Slurm's `NO_VAL`. `INFINITE` is one more.
        const UNSET: f64 = 4_294_967_294.0;
        let number = match self {
            Number::Plain(number) => Some(number),
            Number::Wrapped {
                set,
                infinite,
                number,
            } => number.filter(|_| set != Some(false) && infinite != Some(true)),
            Number::Word(Infinity::Infinity) | Number::Unset => None,
        };
        number
            .filter(|number| (0.0..UNSET).contains(number))
            .map(|number| number as u64)
    }

    /// Slurm writes 0 for an instant that has not come.
    fn instant(self) -> Option<Time> {
        self.get()
            .filter(|&seconds| seconds > 0)
            .map(Time::from_secs)
    }

    fn length(self, unit_seconds: u64) -> Option<Delay> {
        let length = Delay::from_secs(unit_seconds).times(self.get()?);
        Some(length.min(Delay::LONGEST))
    }
}

#[derive(Deserialize)]
struct AccountedJob {
    job_id: u64,
    time: Times,
    name: Option<String>,
    user: Option<String>,
    partition: Option<String>,
    nodes: Option<String>,
    state: Option<State>,
    #[serde(default)]
    allocation_nodes: Number,
    #[serde(default)]
    array: Membership,
    #[serde(default)]
    het: Membership,
    #[serde(default)]
    required: Required,
    #[serde(default)]
    tres: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Times {
    submission: Number,
    eligible: Number,
    /// `None` if the key is absent.
    #[serde(deserialize_with = "present")]
    start: Option<Number>,
    end: Number,
    elapsed: Number,
    suspended: Number,
    /// In minutes.
    limit: Number,
}

fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Number>, D::Error> {
    Number::deserialize(value).map(Some)
}

#[derive(Deserialize)]
struct State {
    current: Words,
}

/// One word until Slurm 23.02, and since then the state and its flags.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a state, or a list of them")]
enum Words {
    One(String),
    Several(Vec<String>),
}

/// Of an array, or of a heterogeneous job. `job_id` is 0 for none.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Membership {
    job_id: Number,
    #[serde(rename = "task_id", alias = "job_offset")]
    index: Number,
}

impl Membership {
    fn get(&self) -> Option<(u64, u64)> {
        self.job_id.get().filter(|&id| id > 0).zip(self.index.get())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Required {
    #[serde(rename = "CPUs")]
    cpus: Number,
    /// In megabytes.
    memory_per_cpu: Number,
    memory_per_node: Number,
    /// Before Slurm 23.02: for each node, unless its highest bit is set.
    memory: Option<serde_json::Value>,
}

impl Required {
    fn memory(&self) -> Memory {
        let of = |number: Number, per| {
            let megabytes = number.get().unwrap_or(0) as f64;
            Memory::new(megabytes, MemoryUnit::of(MEGABYTE, per))
        };
        let flagged =
            (self.memory.as_ref().and_then(serde_json::Value::as_u64)).and_then(|number| {
                Memory::parse(&number.to_string(), MemoryUnit::of(MEGABYTE, Per::Node))
            });
        let stated = [
            of(self.memory_per_cpu, Per::Cpu),
            of(self.memory_per_node, Per::Node),
        ];
        (stated
            .into_iter()
            .chain(flagged)
            .find(|memory| memory.is_some()))
        .unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
struct Resources {
    allocated: Option<Vec<Amount>>,
    requested: Option<Vec<Amount>>,
}

#[derive(Deserialize)]
struct Amount {
    #[serde(rename = "type")]
    resource_type: String,
    name: Option<String>,
    #[serde(default)]
    count: Number,
}

/// Takes several listings one after another too, as a loop over months writes them.
pub(super) fn read(text: &str) -> Result<Parsed, InputError> {
    let (mut reader, mut labeller) = (JobReader::new(text), Labeller::default());
    for listing in serde_json::Deserializer::from_str(text).into_iter::<Listing>() {
        for raw in listing.map_err(|error| json_error(&error, "JSON", 1))?.jobs {
            let (job, line) = reader.parse(raw)?;
            reader.add(into_row(job, line, &mut labeller));
        }
    }
    let conventions = Conventions {
        counts_cpus: true,
        ..Conventions::default()
    };
    Ok(reader.finish(labeller.note(), conventions))
}

fn into_row(job: AccountedJob, line: u64, labeller: &mut Labeller) -> ParsedRow {
    let state = match job.state.map(|state| state.current) {
        Some(Words::One(state)) => state,
        Some(Words::Several(words)) => words.into_iter().next().unwrap_or_default(),
        None => String::new(),
    };
    let start = job.time.start.and_then(Number::instant);
    let span = start
        .zip(job.time.end.instant())
        .filter(|(start, end)| start <= end);
    // Slurm has already taken this out of `elapsed`.
    let suspended = job.time.suspended.length(1).unwrap_or_default();
    let runtime = (job.time.elapsed.length(1))
        .or(span.map(|(start, end)| (end - start).saturating_sub(suspended)));
    let has_start = start.is_some() || job.time.start.is_none();
    if let Some(rule) = slurm::unplayable(&state, job.nodes.as_deref(), has_start, runtime) {
        return ParsedRow::Skip(rule);
    }
    let mut trackable = Trackable::default();
    let allocated = job.tres.allocated.filter(|list| !list.is_empty());
    for amount in allocated.or(job.tres.requested).unwrap_or_default() {
        let name = match amount.name.filter(|name| !name.is_empty()) {
            Some(name) => format!("{}/{name}", amount.resource_type),
            None => amount.resource_type,
        };
        let count = amount.count.get().unwrap_or(0);
        match &*name {
            "mem" => {
                trackable.memory = Memory::new(count as f64, MemoryUnit::of(MEGABYTE, Per::Job))
            }
            _ => trackable.add(&name, count),
        }
    }
    let memory = Some(trackable.memory).filter(|memory| memory.is_some());
    let memory = memory.unwrap_or_else(|| job.required.memory());
    let (id, component) = match (job.het.get(), job.array.get()) {
        (Some((id, offset)), _) => (id.to_string(), Some(offset as u32)),
        (_, Some((id, task))) => (format!("{id}_{task}"), None),
        _ => (job.job_id.to_string(), None),
    };
    let or = |listed: u64, stated: Number| {
        if listed > 0 {
            listed
        } else {
            stated.get().unwrap_or(0)
        }
    };
    let [class, user, queue] = [job.name, job.user, job.partition].map(Option::unwrap_or_default);
    let fields = CommonFields {
        id: &id,
        submit: job.time.submission.get().map(Time::from_secs),
        start,
        runtime,
        limit: job.time.limit.length(60),
        size: Size {
            nodes: or(trackable.nodes, job.allocation_nodes),
            cores: or(trackable.cores, job.required.cpus),
            gpus: trackable.gpus(),
            ..Size::default()
        },
        labels: labeller.labels(&class, &user, &queue),
        line,
    };
    let (eligible, node_list) = (job.time.eligible.instant(), job.nodes.as_deref());
    slurm::into_row(fields, eligible, component, node_list, |row| {
        row.memory = memory
    })
}
