//! The table of settings: a row for each, with its name, default and help, and the field it sets.

use std::{
    fmt,
    num::{IntErrorKind, NonZeroU32, NonZeroU64, ParseIntError},
    str::FromStr,
    sync::Arc,
};

use hiersim_base::{
    input::{InputError, Source, suggest},
    time::Delay,
};

use super::{
    MOST_RETRIES, OwnPolicies,
    simulation::{Levels, Simulation},
};
use crate::{
    hierarchy::{Group, PerLevel},
    migrate,
    routing::Routing,
    workload::{Disruption, WorkloadOptions, read_disruptions},
};

/// What a setting has to do with a ranking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It says what is to be done. Only runs that agree in all of these compete.
    Scenario,
    /// It says how, and so is what a ranking decides.
    Choice,
    /// Runs that differ only in this are samples of one configuration.
    Sample,
}

/// What a setting changes, with the function that reads a value into it.
#[derive(Clone, Copy)]
enum Target {
    /// A sweep loads each value once, and shares it among its runs.
    Loaded,
    Jobs(fn(&mut WorkloadOptions, Value) -> Result<(), InputError>),
    Run(fn(&mut Simulation, Value) -> Result<(), InputError>),
    /// It takes a value for each level, and a group of a hierarchy file may replace it.
    ByLevel(fn(&mut Levels, Value) -> Result<(), InputError>),
}

struct Definition {
    key: &'static str,
    role: Role,
    value_name: &'static str,
    default: &'static str,
    help: &'static str,
    target: Target,
}

macro_rules! settings {
    (|$value:ident| $(
        $name:ident: $role:ident, $key:literal, $value_name:literal, $default:literal, $help:expr,
        $target:ident $(($($field:ident).+ = $read:expr))?;
    )+) => {
        /// One row of the table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Setting { $($name),+ }

        impl Setting {
            pub const ALL: &[Setting] = &[$(Setting::$name),+];
        }

        const DEFINITIONS: &[Definition] = &[$(Definition {
            key: $key,
            role: Role::$role,
            value_name: $value_name,
            default: $default,
            help: $help,
            target: Target::$target$((|target, $value| {
                target.$($field).+ = $read;
                Ok(())
            }))?,
        }),+];
    };
}

// Name: role, key, name of the value, default, help, and then what it sets. An empty default leaves
// the field alone. A sweep varies later rows faster.
settings! { |value|
    Machine: Scenario, "machine", "MACHINE", "small", "Preset, shorthand such as node:32/core:36, or a file: R, resource.config, slurm.conf, GRUG, JGF, or hwloc XML as node.xml:32. A log that states its machine replaces the default",
        Loaded;
    Nodes: Scenario, "nodes", "N", "", "Use only this many of the machine's nodes. In a sweep, 1..8 gives eight values",
        Loaded;
    Workload: Scenario, "workload", "WORKLOAD", "throughput", "Preset, TOML definition, trace, workflow or list of commands",
        Loaded;
    Njobs: Scenario, "njobs", "N", "", "Number of synthetic jobs, or how many of a trace to keep",
        Jobs(njobs = Some(value.whole()?));
    Runtime: Scenario, "runtime", "TIME", "", "Run time of every synthetic job, and of each command that has none: 0, 90, 1ms, 1.5h",
        Jobs(runtime = Some(value.parse()?));
    CoresPerJob: Scenario, "cores_per_job", "N", "", "Size of every synthetic job, and of each command that has none",
        Jobs(cores_per_job = Some(value.whole()?));
    RuntimeOnFullNode: Scenario, "runtime_on_full_node", "TIME", "", "Run times stretch towards this as a job's node fills",
        Run(runtime_on_full_node = Some(value.parse()?));
    From: Scenario, "from", "TIME", "", "Keep the jobs submitted this long after the first, or later",
        Jobs(from = Some(value.parse()?));
    Until: Scenario, "until", "TIME", "", "Keep the jobs submitted less than this long after the first",
        Jobs(until = Some(value.parse()?));
    LoadScale: Scenario, "load_scale", "FACTOR", "", "Divide the gaps between submissions by this",
        Jobs(load_scale = Some(value.factor()?));
    Load: Scenario, "load", "FRACTION", "", "Scale submissions to offer this much of the machine's cores",
        Jobs(load = Some(value.factor()?));
    Events: Scenario, "events", "FILE", "", "Table of cancellations, and of nodes going down and coming back",
        Run(failures.listed = Some(value.events()?));
    NodeMtbf: Scenario, "node_mtbf", "TIME", "", "Mean time between chance failures of each node",
        Run(failures.mtbf = Some(value.second_or_more()?));
    NodeRepair: Scenario, "node_repair", "TIME", "1h", "How long a chance failure lasts",
        Run(failures.repair_time = value.parse()?);
    OnFailure: Choice, "on_failure", "ACTION", "kill", "kill or requeue the jobs on a node that fails",
        Run(failures.on_failure = value.parse()?);
    Cost: Scenario, "cost", "PROFILE", "flux", "ideal, measured, flux, flux-mock, flux-2022, flux-2020 or a TOML file",
        ByLevel(cost = PerLevel::parse(value.text, migrate::stored_cost)?);
    HostCores: Scenario, "host_cores", "N", "", "Run the services of all instances on one host of N cores",
        Run(host_cores = Some(value.whole::<NonZeroU32>()?.get()));
    QueuePolicy: Choice, "queue_policy", "POLICY", "fcfs", "fcfs, easy, hybrid, conservative or conservative-compress",
        ByLevel(queue_policy = value.policies(OwnPolicies::queue_policy)?);
    QueueDepth: Choice, "queue_depth", "N", "32", "How many waiting jobs a pass looks at, or all",
        ByLevel(queue_depth = value.by_level()?);
    ReservationDepth: Choice, "reservation_depth", "N", "", "Reservations in a pass of hybrid (64) or conservative (all)",
        ByLevel(reservation_depth = Some(value.by_level()?));
    Reservations: Choice, "reservations", "KIND", "pinned", "pinned to resources, or floating counts",
        ByLevel(reservations = value.by_level()?);
    MatchPolicy: Choice, "match_policy", "POLICY", "first", "As in query: first, low, high, lonode and others",
        ByLevel(match_policy = value.by_level()?);
    MatchSubsystems: Choice, "match_subsystems", "MATCHER", "CA", "As in query: CA, C+PA, C+PFS1BA, ALL and others",
        Run(matching.subsystems = value.parse()?);
    Traversal: Choice, "traversal", "TRAVERSAL", "fast", "fast or exhaustive. Both select the same",
        Run(matching.traversal = value.parse()?);
    PruneFilters: Choice, "prune_filters", "FILTERS", "ALL:core,ALL:node", "As in query, or none. Repeat the flag to sweep it",
        Run(matching.filters = value.parse()?);
    Routing: Choice, "routing", "ROUTING", "round-robin", Routing::NAMES,
        ByLevel(routing = value.policies(OwnPolicies::routing)?);
    PullDepth: Choice, "pull_depth", "N", "0", "Under pull: the jobs that a leaf may hold beyond those that it can run",
        Run(pull_depth = value.whole()?);
    WideJobs: Choice, "wide_jobs", "ACTION", "drain", "drain or shrink children for a job that no leaf can hold, or reject it. Flux cannot shrink, and commands are never run by draining",
        Run(wide_jobs = value.parse()?);
    Columns: Scenario, "columns", "OURS=THEIRS", "", "A table's name and unit for one of our columns, as in limit=time_limit:min. memory= leaves one out. Repeatable",
        Loaded;
    Deadline: Scenario, "deadline", "TIME", "", "End the allocation this long after the first submission",
        Run(deadline = Some(value.parse()?));
    Objective: Scenario, "objective", "OBJECTIVE", "", "What to rank by: makespan, mean-wait, p95-wait, slowdown or completed. The default suits the jobs",
        Run(objective = Some(value.parse()?));
    NodesPerJob: Scenario, "nodes_per_job", "N", "", "Spread the cores of every synthetic job, or command with no size, over this many nodes",
        Jobs(nodes_per_job = Some(value.whole::<NonZeroU32>()?.get().into()));
    Client: Scenario, "client", "CLIENT", "instant", "What submits the jobs: instant, bulk (--cc, bulksubmit, Python) or loop (a flux submit each)",
        Run(client = value.parse()?);
    Clients: Choice, "clients", "COUNT", "per-leaf", "per-leaf, or one client for all leaves",
        Run(clients = value.parse()?);
    Brokers: Scenario, "brokers", "COUNT", "per-node", "per-node, or per-instance for one broker in each instance",
        Run(brokers = value.parse()?);
    CostScale: Scenario, "cost_scale", "FACTOR", "1", "Multiply every CPU time of the cost profile by this",
        Run(cost_scale = value.scale()?);
    Resize: Choice, "resize", "WHEN", "never", "never, or on-demand: children give up idle nodes and ask for more. Flux cannot do this",
        Run(resize = value.parse()?);
    ResizeIdle: Choice, "resize_idle", "TIME", "1s", "Under on-demand: how long a child keeps a node that is idle",
        Run(resize_idle = value.parse()?);
    Order: Choice, "order", "CLASSES", "", "Among jobs that come at one instant, submit these classes first, as in macro:sim. chains finishes chains of dependent jobs first",
        Run(workload.order = value.text.into());
    ObjectiveClasses: Scenario, "objective_classes", "CLASSES", "", "Judge the objective by the jobs of only these classes, as in sim,task",
        Run(objective_classes = value.text.into());
    Retries: Scenario, "retries", "N", "0", "Try a job again up to this often if it fails, reaches its limit or loses a node",
        Run(retries = value.retries()?);
    FailRate: Scenario, "fail_rate", "FRACTION", "0", "The chance that an attempt at a job fails",
        Run(fail_rate = value.chance()?);
    Bundle: Choice, "bundle", "N", "1", "Run this many like, independent tasks one after another in one job. advise takes auto",
        Run(bundle = value.bundle()?);
    // Moving a row renumbers the runs of every sweep that varies it, which orphans their saved shards.
    Breadth: Choice, "breadth", "N", "", "In place of a shape: the children of every parent. With only --depth it is 2",
        Loaded;
    Depth: Choice, "depth", "N", "", "In place of a shape: the levels beneath the root, so 0 is flat. With only --breadth it is 1. In a sweep, 0..3 gives four values",
        Loaded;
    Shape: Choice, "shape", "SHAPE", "1", "Fan-outs such as 1x32x36, with a child for a class as in macro=150+1x32, a hierarchy file, or auto in a sweep",
        Loaded;
    Windows: Sample, "windows", "N", "", "Cut a log into N periods of equal length, and compare on each as on a seed",
        Jobs(period = Some(value.parse()?));
    Seed: Sample, "seed", "N", "1", "Seed of every random quantity. In a sweep, 1..10 gives ten",
        Run(seed = value.whole()?);
}

impl Setting {
    #[doc(hidden)]
    pub fn find(key: &str) -> Option<Setting> {
        Setting::ALL
            .iter()
            .copied()
            .find(|known| known.key() == key)
    }

    fn definition(self) -> &'static Definition {
        &DEFINITIONS[self as usize]
    }

    /// As a column, or in a file. The flag has hyphens for its underscores.
    pub fn key(self) -> &'static str {
        self.definition().key
    }

    pub(crate) fn role(self) -> Role {
        self.definition().role
    }

    #[doc(hidden)]
    pub fn value_name(self) -> &'static str {
        self.definition().value_name
    }

    /// Empty if it is off, or the workload's own, unless given.
    pub fn default(self) -> &'static str {
        self.definition().default
    }

    #[doc(hidden)]
    pub fn help(self) -> &'static str {
        self.definition().help
    }

    #[doc(hidden)]
    pub fn is_by_level(self) -> bool {
        matches!(self.definition().target, Target::ByLevel(_))
    }

    /// Whether a sweep loads it, and [`Setting::apply`] does nothing.
    pub fn is_loaded(self) -> bool {
        matches!(self.definition().target, Target::Loaded)
    }

    #[doc(hidden)]
    pub fn changes_jobs(self) -> bool {
        matches!(self.definition().target, Target::Jobs(_))
    }

    /// Reads a value of `nodes`, `breadth` or `depth`.
    #[doc(hidden)]
    pub fn count(self, text: &str) -> Result<u64, InputError> {
        let value = Value {
            setting: self,
            text,
            own: &OwnPolicies::default(),
        };
        match self {
            Setting::Nodes if text == "auto" => Err(InputError::new(
                "`nodes` is `auto`, which only `advise` can work out",
                "use `hiersim advise --deadline TIME --nodes auto`, or give a number of nodes",
            )),
            Setting::Depth => value.whole(),
            _ => value.whole().map(NonZeroU64::get),
        }
    }

    /// The options must then be given to the workload, which checks them together.
    pub fn apply(
        self,
        text: &str,
        simulation: &mut Simulation,
        options: &mut WorkloadOptions,
    ) -> Result<(), InputError> {
        let value = Value {
            setting: self,
            text,
            own: &Arc::clone(&simulation.levels.own_policies),
        };
        simulation.levels.refused_defaults.remove(&self);
        match self.definition().target {
            Target::Loaded => Ok(()),
            Target::Jobs(set) => set(options, value),
            Target::Run(set) => set(simulation, value),
            Target::ByLevel(set) => set(&mut simulation.levels, value),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.key())
    }
}

impl Levels {
    /// For a group of a hierarchy file, which may give any setting that is by level.
    pub fn set(&mut self, key: &str, text: &str) -> Result<(), InputError> {
        match Setting::find(key).map(|setting| (setting, setting.definition().target)) {
            Some((setting, Target::ByLevel(set))) => {
                let own = &Arc::clone(&self.own_policies);
                set(self, Value { setting, text, own })?;
                self.refused_defaults.remove(&setting);
                if setting == Setting::Cost {
                    self.repeat_cost_changes();
                }
                Ok(())
            }
            _ => {
                let known = Setting::ALL.iter().filter(|known| known.is_by_level());
                let remedy = suggest(key, known.map(|known| known.key()).chain(Group::KEYS));
                Err(InputError::new(format!("unknown key `{key}`"), remedy))
            }
        }
    }
}

/// The text that was given for a setting, and the ways to read it.
#[derive(Clone, Copy)]
struct Value<'a> {
    setting: Setting,
    text: &'a str,
    /// The policies that it may name, besides those that are built in.
    own: &'a OwnPolicies,
}

impl Value<'_> {
    fn parse<T: FromStr<Err = InputError>>(self) -> Result<T, InputError> {
        self.text.parse()
    }

    fn by_level<T: FromStr<Err = InputError>>(self) -> Result<PerLevel<T>, InputError> {
        PerLevel::parse(self.text, str::parse)
    }

    fn policies<T>(
        self,
        find: fn(&OwnPolicies, &str) -> Result<T, InputError>,
    ) -> Result<PerLevel<T>, InputError> {
        PerLevel::parse(self.text, |name| find(self.own, name))
    }

    /// `T` is an unsigned integer.
    fn whole<T: FromStr<Err = ParseIntError>>(self) -> Result<T, InputError> {
        let cause = self.text.trim().replace('_', "").parse::<T>().err();
        if cause.is_some_and(|cause| *cause.kind() == IntErrorKind::PosOverflow) {
            let largest = u64::MAX >> (64 - 8 * size_of::<T>());
            return Err(InputError::new(
                format!("`{}` is `{}`, which is too large", self.setting, self.text),
                format!("give at most {largest}"),
            ));
        }
        self.number("give a whole, positive number")
    }

    fn retries(self) -> Result<u8, InputError> {
        self.number_where(
            |&count| count <= MOST_RETRIES,
            &format!("give 0 to {MOST_RETRIES}"),
        )
    }

    fn chance(self) -> Result<f64, InputError> {
        self.number_where(
            |chance| (0.0..=1.0).contains(chance),
            "give 0 to 1, such as 0.02 for one in fifty",
        )
    }

    fn bundle(self) -> Result<u32, InputError> {
        if self.text.trim() == "auto" {
            return Err(InputError::new(
                "`bundle` is `auto`, which only `advise` can work out",
                "use `hiersim advise --bundle auto`, or give a number of tasks. A sweep takes several, as in 1,10,100",
            ));
        }
        self.whole().map(NonZeroU32::get)
    }

    fn factor(self) -> Result<f64, InputError> {
        self.number("give a number above 0")
    }

    /// Within limits that keep every cost a time that the clock can hold.
    fn scale(self) -> Result<f64, InputError> {
        let remedy = "give a number above 0, of at most 1,000,000";
        self.number_where(|&factor| factor > 0.0 && factor <= 1e6, remedy)
    }

    fn number_where<T: FromStr>(
        self,
        is_valid: fn(&T) -> bool,
        remedy: &str,
    ) -> Result<T, InputError> {
        Some(self.number(remedy)?).filter(is_valid).ok_or_else(|| {
            InputError::new(format!("`{}` is `{}`", self.setting, self.text), remedy)
        })
    }

    fn number<T: FromStr>(self, remedy: &str) -> Result<T, InputError> {
        let refusal = |_| InputError::new(format!("`{}` is `{}`", self.setting, self.text), remedy);
        self.text.trim().replace('_', "").parse().map_err(refusal)
    }

    fn second_or_more(self) -> Result<Delay, InputError> {
        let problem = || format!("`{}` is under a second", self.setting);
        Some(self.parse()?)
            .filter(|&time| time >= Delay::from_secs(1))
            .ok_or_else(|| InputError::new(problem(), "give a time such as 30days"))
    }

    fn events(self) -> Result<(Source, Arc<[Disruption]>), InputError> {
        let source = Source::File(self.text.into());
        let events = read_disruptions(&source)?;
        Ok((source, events.into()))
    }
}
