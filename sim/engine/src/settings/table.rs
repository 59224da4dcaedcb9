//! The table of settings: a row for each, with its name, default and help, and the field it sets.

use std::{
    fmt,
    num::{NonZeroU32, NonZeroU64},
    sync::Arc,
};

use hiersim_base::input::{InputError, suggest};

use super::{
    OwnPolicies,
    simulation::{Levels, Simulation},
    value::Value,
};
use crate::{
    hierarchy::{Group, PerLevel},
    migrate,
    routing::Routing,
    workload::WorkloadOptions,
};

/// The heading that a setting stands under, in the help and the manual. They come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Machine,
    Jobs,
    Logs,
    Tree,
    Scheduler,
    Failures,
    Costs,
    Ranking,
}

impl Topic {
    pub fn heading(self) -> &'static str {
        match self {
            Topic::Machine => "Machine and allocation",
            Topic::Jobs => "Jobs",
            Topic::Logs => "Job logs and load",
            Topic::Tree => "Tree of instances",
            Topic::Scheduler => "Scheduler",
            Topic::Failures => "Failures",
            Topic::Costs => "Overheads",
            Topic::Ranking => "Ranking and seeds",
        }
    }
}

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
    topic: Topic,
    role: Role,
    value_name: &'static str,
    default: &'static str,
    help: &'static str,
    details: &'static str,
    target: Target,
}

macro_rules! settings {
    (|$value:ident| $(
        $name:ident: $topic:ident, $role:ident, $key:literal, $value_name:literal, $default:literal,
        $help:expr, $details:literal,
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
            topic: Topic::$topic,
            role: Role::$role,
            value_name: $value_name,
            default: $default,
            help: $help,
            details: $details,
            target: Target::$target$((|target, $value| {
                target.$($field).+ = $read;
                Ok(())
            }))?,
        }),+];
    };
}

// Name: topic, role, key, name of the value, default; the help of `-h`; what `--help` and the manual
// add to that; and what it sets. An empty default leaves the field alone. A sweep varies later rows
// faster.
settings! { |value|
    Machine: Machine, Scenario, "machine", "MACHINE", "small",
        "A preset, shorthand such as node:32/core:36, or a file such as R or slurm.conf",
        "The presets are tiny, small, medium, large, huge, gpu and wired. A file can also be Flux's resource.config, GRUG, JGF, or hwloc XML with a count of nodes, as in node.xml:32. A log that states its machine replaces the default",
        Loaded;
    Nodes: Machine, Scenario, "nodes", "N", "",
        "Use only this many of the machine's nodes",
        "By default it uses all. In a sweep, 1..8 gives eight values. `advise` takes `auto`",
        Loaded;
    Workload: Jobs, Scenario, "workload", "WORKLOAD", "throughput",
        "A preset, a job log, a list of commands, a workflow or a TOML definition",
        "Presets such as throughput, ensemble, mixed and campaign generate their jobs, as a definition does. A log, such as SWF or the output of `sacct`, is replayed",
        Loaded;
    Njobs: Jobs, Scenario, "njobs", "N", "",
        "How many jobs to generate, or to keep of a log",
        "The default is the workload's own",
        Jobs(njobs = Some(value.whole()?));
    Runtime: Jobs, Scenario, "runtime", "TIME", "",
        "Run time of each job, such as 90, 1ms or 1.5h",
        "It applies to every generated job, and to each command that has no run time. The default is the workload's own",
        Jobs(runtime = Some(value.parse()?));
    CoresPerJob: Jobs, Scenario, "cores_per_job", "N", "",
        "Cores of each job",
        "It applies to every generated job, and to each command that has no size. The default is the workload's own",
        Jobs(cores_per_job = Some(value.whole()?));
    RuntimeOnFullNode: Jobs, Scenario, "runtime_on_full_node", "TIME", "",
        "Run time of a job on a node that is full",
        "Run times stretch towards this as a job's node fills",
        Run(runtime_on_full_node = Some(value.parse()?));
    From: Logs, Scenario, "from", "TIME", "",
        "Skip the jobs submitted before this time",
        "It counts from the first submission, as in 7d",
        Jobs(from = Some(value.parse()?));
    Until: Logs, Scenario, "until", "TIME", "",
        "Skip the jobs submitted at or after this time",
        "It counts from the first submission, as in 14d",
        Jobs(until = Some(value.parse()?));
    LoadScale: Logs, Scenario, "load_scale", "FACTOR", "",
        "Submit the jobs this many times as fast",
        "It divides the gaps between submissions",
        Jobs(load_scale = Some(value.factor()?));
    Load: Logs, Scenario, "load", "FRACTION", "",
        "Submit jobs fast enough to ask for this part of the machine's core time",
        "It scales the gaps between submissions. At 1, jobs ask for all that the machine has",
        Jobs(load = Some(value.factor()?));
    Events: Failures, Scenario, "events", "FILE", "",
        "A table of cancellations, and of nodes going down and coming back",
        "",
        Run(failures.listed = Some(value.events()?));
    NodeMtbf: Failures, Scenario, "node_mtbf", "TIME", "",
        "Mean time between random failures of each node",
        "Without it, no node fails at random",
        Run(failures.mtbf = Some(value.second_or_more()?));
    NodeRepair: Failures, Scenario, "node_repair", "TIME", "1h",
        "How long a node is down after a random failure",
        "",
        Run(failures.repair_time = value.parse()?);
    OnFailure: Failures, Choice, "on_failure", "ACTION", "kill",
        "What happens to the jobs on a node that fails: kill or requeue",
        "",
        Run(failures.on_failure = value.parse()?);
    Cost: Costs, Scenario, "cost", "PROFILE", "flux",
        "The scheduler's overheads: flux, ideal (none), or a file from `calibrate`",
        "A cost profile gives the time that each step of the scheduler's work takes. `flux` is today's Flux, `flux-mock` the same with jobs that are never launched, and `flux-2022` and `flux-2020` are older releases. `srun`, `parallel` and `hyperqueue` are rough models of those tools. `measured` takes the wall time of hiersim's own matcher, and so does not repeat exactly",
        ByLevel(cost = PerLevel::parse(value.text, migrate::stored_cost)?);
    HostCores: Costs, Scenario, "host_cores", "N", "",
        "Run the services of all instances on one host of N cores",
        "",
        Run(host_cores = Some(value.whole::<NonZeroU32>()?.get()));
    QueuePolicy: Scheduler, Choice, "queue_policy", "POLICY", "fcfs",
        "fcfs, or backfilling by easy, hybrid, conservative or conservative-compress",
        "It decides which waiting job is tried next",
        ByLevel(queue_policy = value.policies(OwnPolicies::queue_policy)?);
    QueueDepth: Scheduler, Choice, "queue_depth", "N", "32",
        "How many waiting jobs a scheduling pass looks at, or all",
        "",
        ByLevel(queue_depth = value.by_level()?);
    ReservationDepth: Scheduler, Choice, "reservation_depth", "N", "",
        "How many waiting jobs get a reservation in a pass, or all",
        "The default is 64 under `hybrid`, and all under `conservative`",
        ByLevel(reservation_depth = Some(value.by_level()?));
    Reservations: Scheduler, Choice, "reservations", "KIND", "pinned",
        "What a reservation holds: pinned or floating",
        "`pinned` holds particular resources, as Fluxion does. `floating` holds only a count of them",
        ByLevel(reservations = value.by_level()?);
    MatchPolicy: Scheduler, Choice, "match_policy", "POLICY", "first",
        "Which resources a job gets, as in Fluxion: first, low, high, lonode and others",
        "The others are firstnodex, hinode, lonodex, hinodex, locality and variation",
        ByLevel(match_policy = value.by_level()?);
    MatchSubsystems: Scheduler, Choice, "match_subsystems", "MATCHER", "CA",
        "Which subsystems of the resource graph are matched, by Fluxion's names",
        "`CA` is containment alone. `C+PA` adds power, and `C+PFS1BA` the bandwidth of a file system. `hiersim query --help` lists all",
        Run(matching.subsystems = value.parse()?);
    Traversal: Scheduler, Choice, "traversal", "TRAVERSAL", "fast",
        "How hiersim searches the resource graph: fast or exhaustive",
        "Both select the same resources",
        Run(matching.traversal = value.parse()?);
    PruneFilters: Scheduler, Choice, "prune_filters", "FILTERS", "ALL:core,ALL:node",
        "Fluxion's pruning filters, or none",
        "A pair such as rack:node lets a search skip a rack that has too few free nodes. Repeat the flag to sweep it",
        Run(matching.filters = value.parse()?);
    Routing: Tree, Choice, "routing", "ROUTING", "round-robin",
        Routing::NAMES,
        "It is how a parent instance picks the child for each job. Under `pull`, a job stays with the parent until a child has room. Under `steal`, an idle child takes a sibling's waiting jobs",
        ByLevel(routing = value.policies(OwnPolicies::routing)?);
    PullDepth: Tree, Choice, "pull_depth", "N", "0",
        "Under --routing pull: how many jobs a leaf may queue beyond those that it can run",
        "",
        Run(pull_depth = value.whole()?);
    WideJobs: Tree, Choice, "wide_jobs", "ACTION", "drain",
        "What to do with a job that is too large for any leaf: drain, shrink or reject",
        "`drain` waits for children to empty and exit. `shrink` takes nodes from them as they run, which Flux cannot do. Commands are never run by draining, and `advise` rejects such jobs by default",
        Run(wide_jobs = value.parse()?);
    Columns: Logs, Scenario, "columns", "OURS=THEIRS", "",
        "A table's name and unit for one of hiersim's columns, as in limit=time_limit:min",
        "`memory=` leaves that column out. Repeat the flag for several",
        Loaded;
    Deadline: Machine, Scenario, "deadline", "TIME", "",
        "Time limit of the allocation, such as 2h",
        "It counts from the first submission. Jobs that are running or waiting then are unfinished",
        Run(deadline = Some(value.parse()?));
    Objective: Ranking, Scenario, "objective", "OBJECTIVE", "",
        "What to rank by: makespan, mean-wait, p95-wait, slowdown or completed",
        "The makespan is the time from the first submission until the last job has released its resources. The default suits the jobs",
        Run(objective = Some(value.parse()?));
    NodesPerJob: Jobs, Scenario, "nodes_per_job", "N", "",
        "Spread each job's cores evenly over this many nodes",
        "It applies to every generated job, and to each command that has no size. The default is the workload's own",
        Jobs(nodes_per_job = Some(value.whole::<NonZeroU32>()?.get().into()));
    Client: Costs, Scenario, "client", "CLIENT", "instant",
        "What submits the jobs: instant, bulk, loop or script",
        "`instant` takes no time. `bulk` is one process, such as `flux submit --cc`, `flux bulksubmit` or Python. `loop` is a `flux submit` for each job. `script` is the launch script, which `advise` assumes for commands or with --script",
        Run(client = value.parse()?);
    Clients: Costs, Choice, "clients", "COUNT", "per-leaf",
        "How many clients submit: per-leaf, or one for all leaves",
        "",
        Run(clients = value.parse()?);
    Brokers: Costs, Scenario, "brokers", "COUNT", "per-node",
        "How many Flux brokers an instance runs: per-node, or per-instance for one",
        "",
        Run(brokers = value.parse()?);
    CostScale: Costs, Scenario, "cost_scale", "FACTOR", "1",
        "Multiply every CPU time of the cost profile by this",
        "",
        Run(cost_scale = value.scale()?);
    Resize: Tree, Choice, "resize", "WHEN", "never",
        "Whether children change size: never or on-demand",
        "Under `on-demand` they give up idle nodes and ask for more, which Flux cannot do",
        Run(resize = value.parse()?);
    ResizeIdle: Tree, Choice, "resize_idle", "TIME", "1s",
        "Under --resize on-demand: how long a child keeps an idle node",
        "",
        Run(resize_idle = value.parse()?);
    Order: Jobs, Choice, "order", "CLASSES", "",
        "Submit these classes of job first, as in macro:sim",
        "It orders the jobs that come at one instant. `chains` finishes chains of dependent jobs first. The default is the workload's own",
        Run(workload.order = value.text.into());
    ObjectiveClasses: Ranking, Scenario, "objective_classes", "CLASSES", "",
        "Rank by the jobs of only these classes, as in sim,task",
        "By default all jobs count",
        Run(objective_classes = value.text.into());
    Retries: Failures, Scenario, "retries", "N", "0",
        "Try a failed job again up to N times",
        "That is a job that fails by itself, reaches its time limit or loses a node. N is at most 100",
        Run(retries = value.retries()?);
    FailRate: Failures, Scenario, "fail_rate", "FRACTION", "0",
        "The chance that one attempt at a job fails, from 0 to 1",
        "",
        Run(fail_rate = value.chance()?);
    Bundle: Jobs, Choice, "bundle", "N", "1",
        "How many tasks to run in each Flux job",
        "They run one after another, and must be independent and ask for the same resources. `advise` takes `auto`",
        Run(bundle = value.bundle()?);
    // Moving a row renumbers the runs of every sweep that varies it, which orphans their saved shards.
    Breadth: Tree, Choice, "breadth", "N", "",
        "In place of --shape: children of each parent",
        "With only --depth, it is 2",
        Loaded;
    Depth: Tree, Choice, "depth", "N", "",
        "In place of --shape: levels beneath the root",
        "0 is flat. With only --breadth, it is 1. In a sweep, 0..3 gives four values",
        Loaded;
    Shape: Tree, Choice, "shape", "SHAPE", "1",
        "The tree of instances: 1 is flat, and 1x32 is a root with 32 children",
        "1x32x36 gives each of those 36 children of its own. macro=150+1x32 adds a child for one class of jobs. It can also be a hierarchy file. In a sweep, `auto` tries a range of trees, and is the default if nothing varies but the seed or the window",
        Loaded;
    Windows: Logs, Sample, "windows", "N", "",
        "Cut a log into N periods of equal length, and run each",
        "A sweep averages over them, as it does over seeds",
        Jobs(period = Some(value.parse()?));
    Seed: Ranking, Sample, "seed", "N", "1",
        "Seed of all random numbers",
        "In a sweep, 1..10 gives ten runs, whose results are averaged",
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

    /// All of them, in the order for a reader. A topic opens with those that the others refine.
    #[doc(hidden)]
    pub fn by_topic() -> Vec<Setting> {
        let mut all = Setting::ALL.to_vec();
        all.sort_by_key(|&it| (it.topic(), it != Setting::Shape, !it.is_loaded()));
        all
    }

    fn definition(self) -> &'static Definition {
        &DEFINITIONS[self as usize]
    }

    /// As a column, or in a file. The flag has hyphens for its underscores.
    pub fn key(self) -> &'static str {
        self.definition().key
    }

    #[doc(hidden)]
    pub fn topic(self) -> Topic {
        self.definition().topic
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

    /// The sentences that follow its help, each with its full stop. There may be none.
    #[doc(hidden)]
    pub fn details(self) -> String {
        let levels = (self.is_by_level()).then_some("It takes a value for each level of the tree");
        let sentences = [self.definition().details].into_iter().chain(levels);
        let sentences = sentences.filter(|text| !text.is_empty());
        Vec::from_iter(sentences.map(|text| format!("{text}."))).join(" ")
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
