//! Tables of measured runs: a row for each run, or a `metric` and its `value` in each row.

use std::collections::BTreeMap;

use hiersim_base::{
    input::{
        InputError, Source,
        table::{Table, unescape_formula},
    },
    time::Delay,
};
use hiersim_engine::settings::Setting;

use super::{
    Evidence, Measure, Reading, Repeats,
    metrics::{JOBS_FOR_A_RATE, MeasuredFigure},
    setup::Setup,
    trial::Experiment,
};

const KNOWN: [&str; 7] = [
    "shape",
    "machine",
    "nodes",
    "jobs",
    "makespan_s",
    "total_s",
    "metric",
];
const STRETCH: Setting = Setting::RuntimeOnFullNode;
/// The other columns that are read.
const COLUMNS: [&str; 12] = [
    "config",
    "source",
    "workload",
    "cores_per_node",
    "cores_per_job",
    "job_seconds",
    "runtime",
    "execution",
    "quiet",
    "other_load",
    "kind",
    "value",
];
/// Columns that share a run's time out among its parts.
const PARTS: [(&str, Measure); 10] = [
    ("root_boot_s", Measure::RootStart),
    ("cpu_s", Measure::Cpu),
    ("client_cpu_s", Measure::ClientCpu),
    ("router_cpu_s", Measure::RouterCpu),
    ("kvs_cpu_s", Measure::KvsCpu),
    ("scheduler_cpu_s", Measure::SchedulerCpu),
    ("brokers_cpu_s", Measure::BrokersCpu),
    ("processes_cpu_s", Measure::ProcessesCpu),
    ("launch_s", Measure::Launch),
    ("release_s", Measure::Release),
];

struct MeasurementRow<'a>(&'a Table);

pub fn read_measured_runs(
    source: &Source,
    reading: &Reading,
    evidence: &mut Evidence,
) -> Result<(), InputError> {
    let mut table = Table::open(source, &KNOWN)?.ok_or_else(|| {
        InputError::new(
            "this is no eventlog, journal, output of resource-query -e or table of runs",
            "a table needs the columns shape, nodes, cores_per_node, jobs and makespan_s",
        )
    })?;
    table.require(&["makespan_s", "total_s", "metric"])?;
    evidence.notes.extend(ignored_columns(&table, reading)?);
    let (mut setups, mut stretches) = (BTreeMap::new(), BTreeMap::new());
    let mut rows = 0;
    while table.advance()? {
        table.check_width()?;
        rows += 1;
        let row = MeasurementRow(&table);
        if let Some((key, runtime)) = row.stretch()? {
            stretches.insert(key, runtime);
        }
        let Some((setup, values)) = row.measurements(reading)? else {
            continue;
        };
        let (_, repeats) =
            (setups.entry(setup)).or_insert_with(|| (table.line(), Repeats::default()));
        repeats.add(row.is_quiet()?, values);
    }
    let used: usize = setups.values().map(|(_, repeats)| repeats.count()).sum();
    let why = if used < rows {
        "; the others fail a --where, are not quiet or not measured, have an unknown metric, or lack a machine, a job length or a time"
    } else {
        ""
    };
    evidence.notes.push(format!(
        "{}: {used} of {rows} rows used, for {} configurations{why}",
        source.name(),
        setups.len()
    ));

    let mut setups: Vec<(Setup, (u64, Repeats))> = setups.into_iter().collect();
    setups.sort_by_key(|&(_, (line, _))| line);
    let mut machines = BTreeMap::new();
    for (mut setup, (line, repeats)) in setups {
        let node = setup.machine.split_once('/').map_or("", |(_, node)| node);
        let key = [&*setup.source, &setup.workload, node].map(str::to_owned);
        setup
            .settings
            .extend(stretches.get(&key).map(|time| (STRETCH, time.to_string())));
        let run = setup
            .run(&mut machines)
            .map_err(|error| error.at_line(line))?;
        repeats.conclude(setup.name(), Experiment::Run(Box::new(run)), evidence);
    }
    Ok(())
}

/// Those that a column of the same name gives. The jobs have columns of their own, the cost is what
/// is fitted, and a real run has no seed or file of events.
fn settings() -> impl Iterator<Item = Setting> {
    Setting::ALL.iter().copied().filter(|setting| {
        !setting.is_loaded()
            && (!setting.changes_jobs() || *setting == Setting::NodesPerJob)
            && !matches!(setting, Setting::Cost | Setting::Seed | Setting::Events)
    })
}

/// Those who measure name the very client that they used, and may count their brokers.
fn in_our_words(setting: Setting, cell: &str) -> &str {
    match (setting, &*cell.to_lowercase().replace([' ', '-'], "_")) {
        (Setting::Client, "c_async") => "instant",
        (Setting::Client, "cc" | "bulksubmit" | "py_async" | "executor") => "bulk",
        (Setting::Clients, "per_leaf") => "per-leaf",
        (Setting::Brokers, "per_instance" | "1") => "per-instance",
        (Setting::Brokers, "per_node" | "one_per_node" | "per_node_plus_leader") => "per-node",
        (Setting::Brokers, count) if count.parse::<u32>().is_ok() => "per-node",
        _ => cell,
    }
}

/// A misspelt column would otherwise be taken for an absent one, which has a default.
fn ignored_columns(table: &Table, reading: &Reading) -> Result<Option<String>, InputError> {
    let settings: Vec<&str> = settings().map(Setting::key).collect();
    let known = [
        &KNOWN[..],
        &settings,
        &COLUMNS,
        &PARTS.map(|(name, _)| name),
    ]
    .concat();
    let filtered = reading.filters.iter().map(|filter| &*filter.column);
    let mut used = Vec::new();
    for name in known.iter().copied().chain(filtered) {
        used.extend(table.column(&[name])?);
    }
    let notes = table.ignored(&used, &known);
    let notes = notes
        .iter()
        .map(|note| note.replace(" is ignored", "").replacen("column ", "", 1));
    let notes: Vec<String> = notes.collect();
    Ok((!notes.is_empty()).then(|| format!("columns ignored: {}", notes.join(", "))))
}

type Measurements = (Setup, Vec<(Measure, f64)>);

impl MeasurementRow<'_> {
    fn text(&self, name: &str) -> Result<&str, InputError> {
        Ok(unescape_formula(self.0.text(self.0.column(&[name])?)))
    }

    fn count(&self, name: &str) -> Result<Option<u64>, InputError> {
        self.0.count(self.0.column(&[name])?)
    }

    fn needed(&self, name: &str) -> Result<u64, InputError> {
        let column = self.0.require(&[name])?;
        let count = self.count(name)?.filter(|&count| count > 0);
        count.ok_or_else(|| {
            self.0
                .refuse(column, "is not a count", "give a number above 0")
        })
    }

    fn length(&self, name: &str) -> Result<Option<Delay>, InputError> {
        self.0.length(self.0.column(&[name])?)
    }

    /// A measured figure, which is a time or a rate.
    fn figure(&self, name: &str) -> Result<Option<f64>, InputError> {
        let Some(column) = self.0.column(&[name])? else {
            return Ok(None);
        };
        match self.0.length(Some(column))? {
            Some(figure) if figure > Delay::ZERO => Ok(Some(figure.as_secs_f64())),
            None if !self.0.text(column).starts_with('-') || self.0.text(column) == "-" => Ok(None),
            _ => Err(self.0.refuse(
                column,
                "is not above 0",
                "correct it, or leave the cell empty",
            )),
        }
    }

    fn is_measured(&self) -> Result<bool, InputError> {
        let kind = self.text("kind")?.to_lowercase();
        Ok(matches!(&*kind, "" | "measured"))
    }

    fn is_quiet(&self) -> Result<bool, InputError> {
        Ok(self.count("quiet")? != Some(0))
    }

    /// A workload's run time on a full node, for the rows of the same source and kind of node.
    fn stretch(&self) -> Result<Option<([String; 3], Delay)>, InputError> {
        let has_length = self.length("job_seconds")? > Some(Delay::ZERO);
        if !self.text("metric")?.eq_ignore_ascii_case(STRETCH.key())
            || !has_length
            || !self.is_measured()?
            || !self.is_quiet()?
        {
            return Ok(None);
        }
        let node = format!("core:{}", self.needed("cores_per_node")?);
        let key = [self.text("source")?, self.text("workload")?, &node].map(str::to_owned);
        Ok(self.length("value")?.map(|runtime| (key, runtime)))
    }

    /// `None` for a row that is filtered out, or that no simulation can reproduce.
    fn measurements(&self, reading: &Reading) -> Result<Option<Measurements>, InputError> {
        for filter in &reading.filters {
            if !filter.passes(self.0.text(self.0.require(&[&filter.column])?)) {
                return Ok(None);
            }
        }
        if !self.is_measured()? {
            return Ok(None);
        }
        let name = self.text("metric")?.to_lowercase();
        if name.is_empty() {
            let (jobs, times) = (self.needed("jobs")?, self.times()?);
            return if times.is_empty() {
                Ok(None)
            } else {
                Ok(Some((self.setup(jobs)?, times)))
            };
        }
        let has = |name| self.text(name).map(|text| !text.is_empty());
        let is_described = has("machine")? || (has("nodes")? && has("cores_per_node")?);
        let length = self.length("job_seconds")?;
        // A job of no length cannot stretch, so what it takes is the wait to be started.
        if is_described && name == STRETCH.key() && length == Some(Delay::ZERO) {
            let cores = self.needed("cores_per_node")?;
            let shape = format!("1x{cores}");
            let setup = Setup {
                shape,
                ..self.setup(cores * JOBS_FOR_A_RATE)?
            };
            return Ok(self
                .figure("value")?
                .map(|time| (setup, vec![(Measure::Holding, time)])));
        }
        // The throughput of jobs of unknown length says nothing of the scheduler.
        let is_usable = is_described && (name != "throughput" || length.is_some());
        let Some(metric) =
            MeasuredFigure::find(&name, reading.throughput_over).filter(|_| is_usable)
        else {
            return Ok(None);
        };
        let jobs = metric.jobs.map_or_else(|| self.needed("jobs"), Ok)?;
        let Some(value) = self.figure("value")? else {
            return Ok(None);
        };
        let setup = Setup {
            metric: name,
            unit: metric.unit,
            waived: metric.waived,
            ..self.setup(jobs)?
        };
        Ok(Some((
            setup,
            vec![(metric.measure, metric.unit.seconds(value, jobs))],
        )))
    }

    fn times(&self) -> Result<Vec<(Measure, f64)>, InputError> {
        let (makespan, total) = (self.figure("makespan_s")?, self.figure("total_s")?);
        if let Some(column) = self
            .0
            .column(&["job_seconds"])?
            .filter(|&column| !self.0.text(column).is_empty())
            && self.length("job_seconds")?.is_none()
        {
            return Err(self.0.refuse(
                column,
                "is not a length of time",
                "give the seconds that each job ran",
            ));
        } else if makespan
            .zip(total)
            .is_some_and(|(makespan, total)| total < makespan)
        {
            let column = self.0.require(&["total_s"])?;
            return Err(self.0.refuse(
                column,
                "is less than the makespan",
                "check that the two are not swapped",
            ));
        }
        let rest = makespan
            .zip(total)
            .map(|(makespan, total)| total - makespan);
        let mut times = vec![
            (Measure::Makespan, makespan),
            (Measure::Total, total.filter(|_| makespan.is_none())),
            (Measure::StartAndShutdown, rest.filter(|&rest| rest > 0.0)),
        ];
        // No profile charges for an instant client, however little it took.
        let has_client = !matches!(
            in_our_words(Setting::Client, self.text("client")?),
            "" | "instant"
        );
        for (name, measure) in PARTS {
            if measure != Measure::ClientCpu || has_client {
                times.push((measure, self.figure(name)?));
            }
        }
        Ok(times
            .into_iter()
            .filter_map(|(measure, time)| Some((measure, time?)))
            .collect())
    }

    fn setup(&self, jobs: u64) -> Result<Setup, InputError> {
        let machine = match self.text("machine")? {
            "" => format!(
                "node:{}/core:{}",
                self.needed("nodes")?,
                self.needed("cores_per_node")?
            ),
            named => named.to_owned(),
        };
        let mut settings = Vec::new();
        for setting in self::settings() {
            let value = match setting {
                STRETCH => self.length(setting.key())?.map(|time| time.to_string()),
                _ => Some(in_our_words(setting, self.text(setting.key())?).to_owned())
                    .filter(|value| !value.is_empty()),
            };
            settings.extend(value.map(|value| (setting, value)));
        }
        let is_mock = match &*self.text("execution")?.to_lowercase() {
            "mock" => true,
            "real" | "" => false,
            _ => {
                let column = self.0.require(&["execution"])?;
                return Err(self.0.refuse(column, "is not known", "write mock or real"));
            }
        };
        Ok(Setup {
            config: self.text("config")?.to_owned(),
            source: self.text("source")?.to_owned(),
            workload: self.text("workload")?.to_owned(),
            machine,
            shape: match self.text("shape")? {
                "" => "1".to_owned(),
                shape => shape.to_owned(),
            },
            jobs,
            cores_per_job: self.count("cores_per_job")?.unwrap_or(1),
            runtime: self
                .length("job_seconds")?
                .or(self.length("runtime")?)
                .unwrap_or_default(),
            is_mock,
            settings,
            ..Setup::default()
        })
    }
}
