//! Opens a workload, whichever kind it is, and starts streams of its jobs.

use std::{path::Path, sync::Arc};

use hiersim_base::{
    input::{InputError, Inputs, Preset, Source},
    labels::Labels,
    time::Delay,
};
use hiersim_resource::machine::Site;

use super::{
    grain::{Grain, amounts_of},
    list::JobList,
    options::WorkloadOptions,
    order::{CHAINS, ClassList, Order},
    size::MachineSize,
    stream::{Jobs, Supplier},
    synthetic::{Definition, Generator},
    trace::{ColumnNames, Replay, RowCounts, Trace, is_list_of_commands},
};

const PRESETS: &[Preset] = &[
    (
        "throughput",
        include_str!("../../workloads/throughput.toml"),
    ),
    ("ensemble", include_str!("../../workloads/ensemble.toml")),
    ("mixed", include_str!("../../workloads/mixed.toml")),
    ("gpu", include_str!("../../workloads/gpu.toml")),
    (
        "capability",
        include_str!("../../workloads/capability.toml"),
    ),
    ("campaign", include_str!("../../workloads/campaign.toml")),
    ("lublin", include_str!("../../workloads/lublin.toml")),
    (
        "power-hungry",
        include_str!("../../workloads/power-hungry.toml"),
    ),
    ("io-heavy", include_str!("../../workloads/io-heavy.toml")),
    (
        "pilot-burst",
        include_str!("../../workloads/pilot-burst.toml"),
    ),
    (
        "pilot-steady",
        include_str!("../../workloads/pilot-steady.toml"),
    ),
    (
        "pilot-cancel",
        include_str!("../../workloads/pilot-cancel.toml"),
    ),
];

/// Enough for the longest header of a log.
const BYTES_TO_RECOGNISE: u64 = 64 << 10;

/// The jobs of a simulation: a synthetic definition, a trace, or [jobs in memory](Workload::from_jobs).
/// Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Workload {
    name: Arc<str>,
    content: Content,
    options: WorkloadOptions,
    /// These replace the jobs of its content and options.
    listed: Option<Arc<JobList>>,
    /// The classes that go first, or [`CHAINS`], among jobs that are submitted at one instant.
    #[doc(hidden)]
    pub order: ClassList,
}

#[derive(Clone, Debug)]
enum Content {
    Synthetic(Arc<Definition>),
    Trace(Arc<Trace>),
}

impl Workload {
    /// Loads a preset such as `mixed`, a TOML definition or a trace, and checks all of it.
    ///
    /// The format is told from the content, which may be gzipped.
    pub fn load(name: &str) -> Result<Workload, InputError> {
        Workload::load_with(name, &ColumnNames::default())
    }

    /// As [`Workload::load`], for a table whose columns have other names than ours.
    #[doc(hidden)]
    pub fn load_with(name: &str, columns: &ColumnNames) -> Result<Workload, InputError> {
        Workload::read(&Source::find("workload", name, PRESETS)?, columns)
    }

    pub(super) fn read(source: &Source, columns: &ColumnNames) -> Result<Workload, InputError> {
        let beginning = source.beginning(BYTES_TO_RECOGNISE)?;
        let content = if Definition::recognises(&beginning) && !is_list_of_commands(&beginning) {
            columns
                .check_unused("a synthetic workload")
                .map_err(|error| error.in_file(&source.name()))?;
            Content::Synthetic(Definition::read(source)?.into())
        } else {
            Content::Trace(Trace::read(source, &beginning, columns)?.into())
        };
        Ok(Workload {
            name: source.label().into(),
            content,
            options: WorkloadOptions::default(),
            listed: None,
            order: ClassList::default(),
        })
    }

    /// The same input with `options` in place of its present ones.
    #[doc(hidden)]
    pub fn with_options(&self, options: &WorkloadOptions) -> Result<Workload, InputError> {
        options.check(match &self.content {
            Content::Synthetic(_) => None,
            Content::Trace(trace) => Some(trace.task_counts()),
        })?;
        Ok(Workload {
            options: options.clone(),
            ..self.clone()
        })
    }

    /// The same workload with only some of its jobs.
    #[doc(hidden)]
    pub fn listing(&self, jobs: JobList) -> Workload {
        Workload {
            listed: Some(Arc::new(jobs)),
            ..self.clone()
        }
    }

    /// The combinations of labels that its jobs may have.
    #[doc(hidden)]
    pub fn labels(&self) -> Vec<Labels> {
        match &self.content {
            Content::Synthetic(definition) => definition.labels(),
            Content::Trace(trace) => trace.labels(),
        }
    }

    #[doc(hidden)]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The files that it was read from, to keep outputs from replacing them.
    pub fn inputs(&self) -> Inputs {
        self.sources().into_iter().collect()
    }

    /// Every file that was read, jobspecs included.
    pub(crate) fn sources(&self) -> Vec<Source> {
        match &self.content {
            Content::Synthetic(definition) => definition.sources().to_vec(),
            Content::Trace(trace) => vec![trace.source().clone()],
        }
    }

    #[doc(hidden)]
    pub fn row_counts(&self) -> Option<&RowCounts> {
        match &self.content {
            Content::Synthetic(_) => None,
            Content::Trace(trace) => Some(trace.counts()),
        }
    }

    /// The machine that the logs among `workloads` state, as shorthand, for a user who gave none.
    #[doc(hidden)]
    pub fn stated_machine(workloads: &[Workload]) -> Result<Option<String>, InputError> {
        let mut stated = Vec::new();
        for workload in workloads {
            if let Content::Trace(trace) = &workload.content {
                stated.extend(
                    trace
                        .stated_machine()?
                        .map(|machine| (workload.name(), machine)),
                );
            }
        }
        let mut stated = stated.into_iter();
        let Some((name, machine)) = stated.next() else {
            return Ok(None);
        };
        match stated.find(|(_, other)| *other != machine) {
            None => Ok(Some(machine)),
            Some((other_name, other)) => Err(InputError::new(
                format!("`{name}` was logged on {machine}, and `{other_name}` on {other}"),
                "give --machine, or replay each log in a sweep of its own",
            )),
        }
    }

    pub(super) fn is_synthetic(&self) -> bool {
        matches!(self.content, Content::Synthetic(_))
    }

    /// Whether it is a campaign of tasks with commands, to which the launch script's rules apply.
    #[doc(hidden)]
    pub fn has_commands(&self) -> bool {
        matches!(&self.content, Content::Trace(trace) if trace.is_campaign())
    }

    /// Its file, if the launch script reads the same tasks from that.
    #[doc(hidden)]
    pub fn task_file(&self) -> Option<&Path> {
        match &self.content {
            Content::Synthetic(_) => None,
            Content::Trace(trace) => trace.task_file(),
        }
    }

    /// Whether any job may wait for another, by name or at a barrier.
    #[doc(hidden)]
    pub fn has_dependencies(&self) -> bool {
        match &self.content {
            Content::Synthetic(definition) => definition.has_dependencies(),
            Content::Trace(trace) => trace.has_dependencies(),
        }
    }

    #[doc(hidden)]
    pub fn options(&self) -> &WorkloadOptions {
        &self.options
    }

    /// Whether its order is [`CHAINS`], and no class has that name.
    #[doc(hidden)]
    pub fn finishes_chains_first(&self) -> bool {
        self.order.0 == [CHAINS] && (self.labels().iter()).all(|it| it.class() != Some(CHAINS))
    }

    /// The longest that jobs which wait for each other run, one after another. It takes a pass.
    #[doc(hidden)]
    pub fn longest_chain(&self, machine: &MachineSize, seed: u64) -> Result<Delay, InputError> {
        let (mut jobs, keeps_ends) = (self.jobs(machine, seed)?, self.has_dependencies());
        let (mut ends, mut barrier, mut longest) = (Vec::new(), Delay::ZERO, Delay::ZERO);
        while let Some(job) = jobs.next_job()? {
            if job.is_barrier {
                barrier = longest;
            }
            let awaited = job.after.iter().map(|&earlier| ends[earlier as usize]);
            let run = job.runtime.min(job.limit.unwrap_or(Delay::FOREVER));
            let end = awaited.fold(barrier, Delay::max) + run;
            ends.extend(keeps_ends.then_some(end));
            longest = longest.max(end);
        }
        Ok(longest)
    }

    /// How many jobs are known to be submitted at one instant, without drawing or reading any.
    pub(crate) fn jobs_at_once(&self) -> u64 {
        match &self.content {
            Content::Synthetic(definition) if self.listed.is_none() => {
                definition.jobs_at_once(&self.options)
            }
            _ => 1,
        }
    }

    /// The machine's site, if its memory is an amount and the jobs may ask for fractions of a gigabyte.
    fn site_to_divide<'a>(&self, machine: &'a MachineSize) -> Option<&'a Site> {
        amounts_of(machine).filter(|_| match &self.content {
            Content::Synthetic(definition) => definition.counts_megabytes(),
            Content::Trace(trace) => trace.states_memory(),
        })
    }

    /// That at which a run matches its jobs. Finding it may take a pass over them.
    pub(crate) fn grain_on(&self, machine: &MachineSize, seed: u64) -> Result<Grain, InputError> {
        if let Some(list) = &self.listed {
            return Ok(list.origin.grain);
        }
        let Some(site) = self.site_to_divide(machine) else {
            return Ok(Grain::of(machine));
        };
        // A load would take a pass of its own, and changes no job's size.
        let mut unscaled = self.clone();
        unscaled.options.load = None;
        Grain::for_jobs(unscaled.jobs(machine, seed)?, site)
    }

    /// The same machine size and seed always give the same jobs.
    #[doc(hidden)]
    pub fn jobs(&self, machine: &MachineSize, seed: u64) -> Result<Jobs, InputError> {
        let site = self.site_to_divide(machine);
        self.jobs_at(
            site.map_or(Grain::of(machine), |_| Grain::MEGABYTE),
            machine,
            seed,
        )
    }

    /// The same, with memory counted in `grain`.
    pub(crate) fn jobs_at(
        &self,
        grain: Grain,
        machine: &MachineSize,
        seed: u64,
    ) -> Result<Jobs, InputError> {
        let options = &self.options;
        let jobs = match (&self.listed, &self.content) {
            (Some(list), _) => {
                let supplier = || Ok(Supplier::Listed(Arc::clone(list), 0));
                Jobs::new(supplier, &WorkloadOptions::default(), machine)
            }
            (None, Content::Synthetic(definition)) => {
                let generator = Generator::new(definition, options, machine, grain, seed)?;
                let supplier = || Ok(Supplier::Synthetic(Box::new(generator.clone())));
                // The generator has met the load itself.
                let rest = WorkloadOptions {
                    load: None,
                    ..options.clone()
                };
                Jobs::new(supplier, &rest, machine)
            }
            (None, Content::Trace(trace)) => {
                let supplier = || {
                    Replay::new(Arc::clone(trace), options, machine, grain)
                        .map(Box::new)
                        .map(Supplier::Trace)
                };
                Jobs::new(supplier, options, machine)
            }
        };
        let order = if self.finishes_chains_first() {
            Some(Order::Chains)
        } else {
            (!self.order.0.is_empty()).then(|| Order::Classes(self.order.clone()))
        };
        Ok(jobs?.in_order(order))
    }
}
