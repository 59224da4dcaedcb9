//! The settings of a simulation by name. Flags, study files and `runs.csv` all come from this list.

use std::{num::NonZeroU32, str::FromStr};

use crate::{
    engine::Simulation,
    input::{InputError, Source},
    time::Delay,
    workload::{WorkloadOptions, read_disruptions},
};

/// Starts the name of a setting that replaces one field of the cost profile.
pub(crate) const TUNE_PREFIX: &str = "tune.";

pub(crate) struct Setting {
    /// As a column. The flag has hyphens for its underscores.
    pub(crate) key: &'static str,
    pub(crate) value_name: &'static str,
    /// Empty if it is off, or the workload's own, unless given.
    pub(crate) default: &'static str,
    pub(crate) help: &'static str,
}

const fn setting(
    key: &'static str,
    value_name: &'static str,
    default: &'static str,
    help: &'static str,
) -> Setting {
    Setting {
        key,
        value_name,
        default,
        help,
    }
}

/// A sweep varies the later ones fastest.
#[rustfmt::skip]
pub(crate) const SETTINGS: [Setting; 29] = [
    setting("machine", "MACHINE", "small", "Preset, GRUG or JGF file, or shorthand such as node:32/core:36"),
    setting("workload", "WORKLOAD", "throughput", "Preset, TOML definition or trace file"),
    setting("njobs", "N", "", "Number of synthetic jobs, or how many of a trace to keep"),
    setting("runtime", "TIME", "", "Run time of every synthetic job: 0, 90, 1ms, 1.5h"),
    setting("cores_per_job", "N", "", "Size of every synthetic job"),
    setting("runtime_on_full_node", "TIME", "", "Run times stretch towards this as a job's node fills"),
    setting("from", "TIME", "", "Keep the jobs submitted this long after the first, or later"),
    setting("until", "TIME", "", "Keep the jobs submitted less than this long after the first"),
    setting("load_scale", "FACTOR", "", "Divide the gaps between submissions by this"),
    setting("load", "FRACTION", "", "Scale submissions to offer this much of the machine's cores"),
    setting("events", "FILE", "", "Table of cancellations, and of nodes going down and coming back"),
    setting("node_mtbf", "TIME", "", "Mean time between chance failures of each node"),
    setting("node_repair", "TIME", "1h", "How long a chance failure lasts"),
    setting("on_failure", "ACTION", "kill", "kill or requeue the jobs on a node that fails"),
    setting("cost", "PROFILE", "flux", "ideal, measured, flux, flux-mock, flux-2022, flux-2020 or a TOML file; by level"),
    setting("host_cores", "N", "", "Run the services of all instances on one host of N cores"),
    setting("queue_policy", "POLICY", "fcfs", "fcfs, easy, hybrid, conservative or conservative-compress; by level"),
    setting("queue_depth", "N", "32", "How many waiting jobs a pass looks at, or all; by level"),
    setting("reservation_depth", "N", "", "Reservations in a pass of hybrid (64) or conservative (all); by level"),
    setting("reservations", "KIND", "pinned", "pinned to resources, or floating counts; by level"),
    setting("match_policy", "POLICY", "first", "As in query: first, low, high, lonode and others; by level"),
    setting("match_subsystems", "MATCHER", "CA", "As in query: CA, C+PA, C+PFS1BA, ALL and others"),
    setting("traversal", "TRAVERSAL", "fast", "fast or exhaustive. Both select the same"),
    setting("prune_filters", "FILTERS", "ALL:core,ALL:node", "As in query, or none. Repeat the flag to sweep it"),
    setting("routing", "ROUTING", "round-robin", "round-robin, random, least-loaded, pull or steal; by level"),
    setting("pull_depth", "N", "0", "Under pull: the jobs that a leaf may hold beyond those that it can run"),
    setting("wide_jobs", "ACTION", "drain", "drain children for a job that no leaf can hold, or reject it"),
    setting("shape", "SHAPE", "1", "Fan-outs such as 1x32x36, a hierarchy file, or auto in a sweep"),
    setting("seed", "N", "1", "Seed of every random quantity"),
];

/// Applies any setting but the machine, the workload and the shape, which are loaded just once.
pub(crate) fn apply(
    key: &str,
    value: &str,
    simulation: &mut Simulation,
    options: &mut WorkloadOptions,
) -> Result<(), InputError> {
    let failures = &mut simulation.failures;
    match key {
        "njobs" => options.njobs = Some(number(key, value)?),
        "runtime" => options.runtime = Some(value.parse()?),
        "cores_per_job" => options.cores_per_job = Some(number(key, value)?),
        "runtime_on_full_node" => simulation.runtime_on_full_node = Some(value.parse()?),
        "from" => options.from = Some(value.parse()?),
        "until" => options.until = Some(value.parse()?),
        "load_scale" => options.load_scale = Some(number(key, value)?),
        "load" => options.load = Some(number(key, value)?),
        "events" => {
            let source = Source::File(value.into());
            failures.listed = Some((source.clone(), read_disruptions(&source)?.into()));
        }
        "node_mtbf" => {
            let too_short = || {
                InputError::new(
                    "`node_mtbf` is under a second",
                    "give a time such as 30days",
                )
            };
            failures.mtbf = Some(
                Some(value.parse()?)
                    .filter(|&mtbf| mtbf >= Delay::from_secs(1))
                    .ok_or_else(too_short)?,
            );
        }
        "node_repair" => failures.repair_time = value.parse()?,
        "on_failure" => failures.on_failure = value.parse()?,
        "host_cores" => simulation.host_cores = Some(number::<NonZeroU32>(key, value)?.get()),
        "match_subsystems" => simulation.matching.subsystems = value.parse()?,
        "traversal" => simulation.matching.traversal = value.parse()?,
        "prune_filters" => simulation.matching.filters = value.parse()?,
        "pull_depth" => simulation.pull_depth = number(key, value)?,
        "wide_jobs" => simulation.wide_jobs = value.parse()?,
        "seed" => simulation.seed = number(key, value)?,
        _ => match key.strip_prefix(TUNE_PREFIX) {
            Some(field) => simulation.levels.tune(field, value)?,
            None => simulation.levels.set(key, value)?,
        },
    }
    Ok(())
}

fn number<T: FromStr>(key: &str, value: &str) -> Result<T, InputError> {
    value.trim().replace('_', "").parse().map_err(|_| {
        let remedy = if key.starts_with("load") {
            "give a number above 0"
        } else {
            "give a whole, positive number"
        };
        InputError::new(format!("`{key}` is `{value}`"), remedy)
    })
}
