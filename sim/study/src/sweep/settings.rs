//! What a caller asks for, and the plan that each kind of call makes of it.

use std::{collections::BTreeMap, time::Duration};

use hiersim_base::input::InputError;
use hiersim_engine::{
    migrate::refuse_retired_costs,
    policy::PolicyCommand,
    settings::{Key, OwnPolicies, Setting},
    simulator::Detail,
    workload::Workload,
};

use super::{Layout, Plan, Study, axes::Axis, shapes::AUTO};
use crate::{
    advise::shapes_for_classes,
    analysis::Reruns,
    results::{Focus, GroupBy, Recording},
};

/// The study that a sweep runs when it is given no setting at all.
const DEFAULT_STUDY: &str = "shapes";

/// What to simulate and what to record, as the flags of `run`, `sweep` and `advise` give it.
#[derive(Clone, Default)]
pub struct Settings {
    /// A study preset or TOML file, which all the rest overrides.
    pub study: Option<String>,
    /// For each key: the text of every time that it was given.
    values: BTreeMap<Key, Vec<String>>,
    /// Workloads that are already loaded, as [`Workload::from_jobs`] gives. They go by their names, and
    /// follow any values of the setting `workload`.
    pub workloads: Vec<Workload>,
    /// Policies in other processes, which `routing` and `queue_policy` can name.
    /// Of two with one name the last counts.
    pub policies: Vec<PolicyCommand>,
    /// Policies in this process, which those two settings can name too.
    pub own_policies: OwnPolicies,
    /// The longest wait for an answer, in place of each such policy's own.
    pub policy_timeout: Option<Duration>,
    /// Which tables each run keeps. By default a single run keeps all, and the runs of a sweep none.
    pub record: Option<Detail>,
    /// Limits those tables to some instances, or to windows of time.
    pub focus: Focus,
    /// Whether each run keeps a timeline that Perfetto opens.
    pub trace: bool,
    /// How to group the jobs, for the waits of each group.
    pub group_by: Option<GroupBy>,
    /// Which runs to repeat without each cost, to measure their bottlenecks. By default [`Reruns::Auto`].
    pub reruns: Option<Reruns>,
}

impl Settings {
    /// Calls [`Settings::set`] with each name and text.
    pub fn new<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Settings, InputError> {
        let mut settings = Settings::default();
        for (name, text) in pairs {
            settings.set(name, text)?;
        }
        Ok(settings)
    }

    /// Replaces the values of a setting with those of `text`, which commas separate.
    ///
    /// The name is that of a flag, with `-` or `_`, or `tune.` and a field of the cost profile. The
    /// values are checked when a [`Plan`] is made.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), InputError> {
        self.values.insert(Key::named(name)?, vec![text.to_owned()]);
        Ok(())
    }

    /// As a flag that is given once more.
    #[doc(hidden)]
    pub fn add(&mut self, key: Key, text: &str) {
        self.values.entry(key).or_default().push(text.to_owned());
    }

    /// Whether it gives a study or any setting of a simulation.
    #[doc(hidden)]
    pub fn defines_runs(&self) -> bool {
        self.study.is_some() || !self.values.is_empty() || !self.workloads.is_empty()
    }

    /// The settings of a simulation as flags, for another process.
    pub(super) fn flags(&self) -> impl Iterator<Item = String> {
        self.values.iter().flat_map(|(key, texts)| {
            texts.iter().map(move |text| match key {
                Key::Tuned(field) => format!("--tune={field}={text}"),
                _ => format!("--{}={text}", key.to_string().replace('_', "-")),
            })
        })
    }

    fn distinct_policies(&self) -> Vec<PolicyCommand> {
        let mut commands: Vec<PolicyCommand> = Vec::new();
        for mut command in self.policies.iter().cloned() {
            commands.retain(|earlier| !earlier.name.eq_ignore_ascii_case(&command.name));
            command.timeout = self.policy_timeout.unwrap_or(command.timeout);
            commands.push(command);
        }
        commands
    }

    pub(crate) fn load_study(&self) -> Result<Study, InputError> {
        let study = self.study.as_deref().map(Study::load).transpose()?;
        self.applied_to(study.unwrap_or_default())
    }

    pub(crate) fn applied_to(&self, mut study: Study) -> Result<Study, InputError> {
        let mut costs = self.values.get(&Setting::Cost.into()).into_iter().flatten();
        costs.try_for_each(|text| refuse_retired_costs(text))?;
        for (key, texts) in &self.values {
            study.set(key.clone(), texts.iter().map(String::as_str));
        }
        if !self.workloads.is_empty() {
            let key = Key::from(Setting::Workload);
            let stated = study
                .axes
                .get(&key)
                .filter(|_| self.values.contains_key(&key));
            let mut names = stated.map(|axis| axis.values.clone()).unwrap_or_default();
            names.extend(self.workloads.iter().map(|each| each.name().to_owned()));
            // Repeats stay, for the plan to refuse.
            study.axes.insert(
                key,
                Axis {
                    values: names,
                    line: 0,
                },
            );
        }
        Ok(Study {
            workloads: self.workloads.clone(),
            record: self.record.or(study.record),
            group_by: self.group_by.or(study.group_by),
            focus: self.focus.clone(),
            has_trace: self.trace,
            reruns: self.reruns,
            policies: self.distinct_policies(),
            own_policies: self.own_policies.clone(),
            ..study
        })
    }
}

impl Plan {
    /// The one run that `hiersim run` makes of these settings.
    pub fn for_run(settings: &Settings) -> Result<Plan, InputError> {
        let plan = Plan::new(settings.load_study()?)?;
        plan.require_one_run()?;
        Ok(plan)
    }

    /// A run for each combination of values, as `hiersim sweep` makes.
    ///
    /// With nothing else to compare it compares shapes, and with no setting at all it is the study `shapes`.
    /// A setting that cannot matter to a run, as the routing to a flat one, makes no further runs.
    pub fn for_sweep(settings: &Settings) -> Result<Plan, InputError> {
        let mut study = if settings.defines_runs() {
            settings.load_study()?
        } else {
            Study {
                is_default: true,
                ..settings.applied_to(Study::load(DEFAULT_STUDY)?)?
            }
        };
        if !study.has_tree() && !study.varies() {
            let mut shapes = vec![AUTO.to_owned()];
            if study.has(Setting::ObjectiveClasses) {
                let flat = Plan::new(study)?;
                shapes.extend(shapes_for_classes(&flat)?);
                study = flat.study;
            }
            study.set(Setting::Shape, shapes.iter().map(String::as_str));
        }
        let mut plan = Plan::new(study)?;
        plan.drop_repeats()?;
        plan.note_unlike_jobs()?;
        Ok(plan)
    }

    pub(super) fn require_one_run(&self) -> Result<(), InputError> {
        self.varied().first().map_or(Ok(()), |key| {
            Err(InputError::new(
                format!("`run` is one simulation, but `{key}` has several values"),
                "use `hiersim sweep` for several values, or give this setting one",
            ))
        })
    }

    pub(super) fn recording(&self, layout: Layout) -> Recording {
        let default = match layout {
            Layout::Single => Detail::Decisions,
            Layout::Sweep if self.study.focus.is_everything() => Detail::Summary,
            Layout::Sweep => Detail::Jobs,
        };
        Recording {
            detail: self.study.record.unwrap_or(default),
            focus: self.study.focus.clone(),
            has_trace: self.study.has_trace,
            group_by: self.study.group_by,
        }
    }

    pub(crate) fn reruns(&self) -> Reruns {
        self.study.reruns.unwrap_or(Reruns::Auto)
    }

    /// Names the folder of the results when the user does not.
    pub(super) fn folder_stem(&self, layout: Layout) -> String {
        let named = self.study.label().filter(|_| !self.study.is_default);
        named.unwrap_or_else(|| layout.command().to_owned())
    }
}
