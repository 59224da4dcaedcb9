//! The units that `--columns`, or a heading, can state for a column.

use hiersim_base::time::Delay;

use super::memory::{MemoryUnit, Per};

const TIMES: [&str; 7] = [
    "submit",
    "start",
    "end",
    "cancel",
    "runtime",
    "limit",
    "suspended",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Time(Delay),
    Memory(MemoryUnit),
    Cores,
    /// What Slurm counts: hardware threads on a machine whose `slurm.conf` counts those.
    Cpus,
}

fn time_unit(word: &str) -> Option<Delay> {
    Some(match word {
        "ns" | "nanoseconds" => Delay::from_nanos(1),
        "us" | "µs" | "microseconds" => Delay::from_nanos(1000),
        "ms" | "milliseconds" => Delay::from_nanos(1_000_000),
        "s" | "sec" | "secs" | "second" | "seconds" => Delay::from_secs(1),
        "m" | "min" | "mins" | "minute" | "minutes" => Delay::from_secs(60),
        "h" | "hr" | "hrs" | "hour" | "hours" => Delay::from_secs(3600),
        "d" | "day" | "days" => Delay::from_secs(86_400),
        _ => return None,
    })
}

impl Unit {
    /// `None` if `word` is no unit of our column `ours`.
    pub(super) fn parse(ours: &str, word: &str) -> Option<Unit> {
        match (ours, &*word.trim().to_lowercase()) {
            ("memory", word) => MemoryUnit::parse(word).map(Unit::Memory),
            ("cores", "cores") => Some(Unit::Cores),
            ("cores", "cpus" | "threads") => Some(Unit::Cpus),
            (_, word) => time_unit(word)
                .filter(|_| TIMES.contains(&ours))
                .map(Unit::Time),
        }
    }

    /// As in `Walltime (hours)`, `mem_per_cpu_mb` and `cpus_req`.
    pub(super) fn of_heading(ours: &str, heading: &str) -> Option<Unit> {
        let heading = heading.to_lowercase();
        let words: Vec<_> = (heading.split(|c: char| !c.is_alphanumeric()))
            .filter(|word| !word.is_empty())
            .collect();
        let last = words.get(1..).and_then(<[_]>::last);
        let stated = last.and_then(|word| Unit::parse(ours, word));
        match ours {
            "cores" => (["cpu", "thread", "processor"].iter())
                .any(|word| heading.contains(word))
                .then_some(Unit::Cpus),
            "memory" => {
                let joined = words.concat();
                let scopes = [
                    ("pernode", Per::Node),
                    ("percpu", Per::Cpu),
                    ("percore", Per::Cpu),
                ];
                let per = scopes.iter().find(|(scope, _)| joined.contains(scope));
                let bytes = (words.iter().filter(|word| word.len() > 1))
                    .find_map(|word| super::memory::bytes_in(word));
                Some(Unit::Memory(MemoryUnit {
                    bytes,
                    per: per.map_or(Per::Job, |&(_, per)| per),
                }))
            }
            _ => stated,
        }
    }

    /// A remedy for a word that is no unit of `ours`.
    pub(super) fn choices(ours: &str) -> &'static str {
        match ours {
            "memory" => "its units are B, KB, MB, GB and TB, perhaps with /node or /cpu",
            "cores" => "its units are cores and cpus",
            _ if TIMES.contains(&ours) => "its units are ns, us, ms, s, min, h and days",
            _ => "leave the unit out: only times, memory and cores have one",
        }
    }

    pub(super) fn time(self) -> Option<Delay> {
        match self {
            Unit::Time(unit) => Some(unit),
            _ => None,
        }
    }

    pub(super) fn memory(self) -> Option<MemoryUnit> {
        match self {
            Unit::Memory(unit) => Some(unit),
            _ => None,
        }
    }
}
