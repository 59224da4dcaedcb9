//! Decides which cases a check runs: those of a study, or the built-in suite.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, Inputs, Source};
use hiersim_engine::settings::{Key, Setting, Simulation};
use serde::{Deserialize, Serialize};

use super::case::{Case, Requests, Work};
use crate::{
    results::grouped_warnings,
    sweep::{InputNote, Plan, Settings, Study},
};

/// A flag for one of these describes a simulation of the user's own, which replaces the suite.
const DEFINING_SETTINGS: [Setting; 6] = [
    Setting::Machine,
    Setting::Nodes,
    Setting::Workload,
    Setting::Shape,
    Setting::Breadth,
    Setting::Depth,
];
const MATCHER_SETTINGS: [Setting; 5] = [
    Setting::Machine,
    Setting::MatchPolicy,
    Setting::MatchSubsystems,
    Setting::Traversal,
    Setting::PruneFilters,
];

/// The name, the number of resource types, and the most units that a job takes of each.
const PLANNER_CASES: [(&str, usize, u64); 3] = [
    ("planner/narrow", 1, 8),
    ("planner/wide", 1, 1024),
    ("planner/five-types", 5, 64),
];

type MakeRequests = fn() -> Result<Requests, InputError>;

/// Each case takes a millisecond or two, so that some of its timings escape every interruption.
#[rustfmt::skip]
const MATCHER_CASES: [(&str, &str, MakeRequests); 3] = [
    ("matcher/fill-first", "machine=rack:2/node:18/socket:2/core:18", Requests::fill),
    ("matcher/fill-high", "machine=rack:2/node:18/socket:2/core:18 match_policy=high", Requests::fill),
    ("matcher/reserve-low", "machine=rack:4/node:8/core:4 match_policy=low", Requests::backlog),
];

#[rustfmt::skip]
const ENGINE_CASES: [(&str, &str); 6] = [
    ("engine/flat", "machine=node:8/core:16 njobs=1000"),
    ("engine/tree", "machine=node:8/core:16 njobs=1000 shape=1x4x4"),
    ("engine/easy", "machine=node:8/core:16 workload=mixed njobs=120 queue_policy=easy cost=ideal"),
    ("engine/conservative", "machine=node:8/core:4 workload=capability njobs=80 queue_policy=conservative cost=ideal"),
    ("engine/drain", "machine=node:16/core:4 workload=capability njobs=150 shape=1x2x2"),
    ("engine/steal", "machine=node:8/core:8 workload=ensemble njobs=600 shape=1x8 routing=steal"),
];

/// What a check was asked to run. A baseline keeps it, so that it can be run again.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Subject {
    /// A preset, or a path as it was given.
    study: Option<String>,
    /// The values that flags gave to each setting.
    flags: BTreeMap<String, Vec<String>>,
    /// The paths of scripts for another program, as they were given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) commands: Vec<String>,
    /// Never stored, so that no baseline can start a program.
    #[serde(skip)]
    policies: Vec<hiersim_engine::policy::PolicyCommand>,
}

impl Subject {
    pub(super) fn new(settings: &Settings) -> Result<Subject, InputError> {
        if !settings.workloads.is_empty() {
            return Err(InputError::new(
                "a baseline cannot name a workload that is only in memory",
                "write the jobs to a file, and give that as `workload`",
            ));
        }
        let flags = settings.applied_to(Study::default())?;
        let axes = flags.axes.into_iter();
        Ok(Subject {
            commands: Vec::new(),
            policies: flags.policies,
            study: settings.study.clone(),
            flags: axes
                .map(|(key, axis)| (key.to_string(), axis.values))
                .collect(),
        })
    }

    /// Flags alone amend what a baseline was saved from. Naming a study starts afresh.
    pub(super) fn over(self, saved: &Subject) -> Subject {
        if self.study.is_some() {
            return self;
        }
        let mut amended = saved.clone();
        amended.flags.extend(self.flags);
        if !self.commands.is_empty() {
            amended.commands = self.commands;
        }
        amended.policies = self.policies;
        amended
    }

    fn is_built_in(&self) -> bool {
        let is_defined = |setting: &Setting| self.flags.contains_key(setting.key());
        self.study.is_none() && !DEFINING_SETTINGS.iter().any(is_defined)
    }

    pub(super) fn describe(&self) -> String {
        match &self.study {
            Some(study) => format!("the study {study}"),
            None if self.is_built_in() => "the built-in suite".to_owned(),
            None => "the given settings".to_owned(),
        }
    }

    pub(super) fn flagged(&self) -> impl Iterator<Item = Key> {
        self.flags.keys().filter_map(|name| Key::find(name))
    }

    pub(super) fn load_study(&self) -> Result<Study, InputError> {
        let study = self.study.as_deref().map(Study::load).transpose()?;
        Ok(study.unwrap_or_default())
    }

    pub(super) fn plan(
        &self,
        mut study: Study,
        applies: fn(&Key) -> bool,
    ) -> Result<Plan, InputError> {
        let flags = self
            .flags
            .iter()
            .filter_map(|(name, values)| Some((Key::find(name)?, values)));
        for (key, values) in flags.filter(|(key, _)| applies(key)) {
            study.set(key, values.iter().map(String::as_str));
        }
        study.policies = self.policies.clone();
        Plan::new(study)
    }

    /// What a damaged baseline could hold, and a command line cannot give.
    pub(super) fn check(&self) -> Result<(), InputError> {
        let is_known = |name: &str| Key::find(name).is_some_and(|key| key != Key::Case);
        match (self.flags.iter()).find(|(key, values)| values.is_empty() || !is_known(key)) {
            None => Ok(()),
            Some((key, _)) => Err(InputError::new(
                format!("the setting `{key}` is unknown, or has no value"),
                "save the baseline again",
            )),
        }
    }
}

pub(super) struct Suite {
    pub(super) subject: Subject,
    pub(super) cases: Vec<Case>,
    /// The SHA-256 of each file that is read.
    pub(super) inputs: BTreeMap<String, String>,
    /// The same files and those that they name, which no output may replace.
    pub(super) read: Inputs,
    /// On the user's own inputs.
    pub(super) input_notes: Vec<InputNote>,
}

impl Suite {
    pub(super) fn new(subject: Subject) -> Result<Suite, InputError> {
        let mut suite = Suite {
            subject: subject.clone(),
            cases: Vec::new(),
            inputs: BTreeMap::new(),
            read: Inputs::default(),
            input_notes: Vec::new(),
        };
        if !subject.is_built_in() {
            let plan = subject.plan(subject.load_study()?, |_| true)?;
            suite.add("run", &plan, Work::Simulating)?;
            suite.input_notes = plan.input_notes();
            return Ok(suite);
        }
        for (name, types, widest) in PLANNER_CASES {
            suite.cases.push(Case {
                name: name.to_owned(),
                settings: BTreeMap::new(),
                work: Work::packing(types, widest),
            });
        }
        for (name, settings, requests) in MATCHER_CASES {
            let plan = subject.plan(study_of(settings), |key| {
                MATCHER_SETTINGS.map(Key::from).contains(key)
            })?;
            let requests = requests()?;
            suite.add(name, &plan, |setup| Work::Matching(setup, requests.clone()))?;
        }
        for (name, settings) in ENGINE_CASES {
            let plan = subject.plan(study_of(settings), |_| true)?;
            suite.add(name, &plan, Work::Simulating)?;
        }
        Ok(suite)
    }

    /// What is worth telling of the warnings that some cases gave, each with its name. Those of the
    /// built-in suite are not, unless flags have changed it.
    pub(super) fn worth_telling(&self, warnings: &[(&str, Vec<String>)]) -> Vec<String> {
        if self.subject == Subject::default() {
            return Vec::new();
        }
        grouped_warnings(warnings.iter().map(|(case, all)| (*case, &all[..]))).collect()
    }

    /// A case for each run, named by the settings that tell it from the others.
    fn add(
        &mut self,
        stem: &str,
        plan: &Plan,
        work: impl Fn(Box<Simulation>) -> Work,
    ) -> Result<(), InputError> {
        let varied = plan.varied();
        for index in 0..plan.len() {
            let run = plan.run(index)?;
            let profiles = run.simulation.levels.cost.values();
            if profiles
                .iter()
                .any(|cost| cost.costs.matching.is_measured())
            {
                return Err(InputError::new(
                    "a cost that charges measured time gives another schedule on every run",
                    "choose another --cost, and add --wall-time to gate on speed",
                ));
            }
            let marks = varied
                .iter()
                .filter_map(|key| Some(format!(" {key}={}", run.settings.find(key)?)));
            let given = run
                .settings
                .iter()
                .map(|(key, value)| (key.to_string(), value))
                .filter(|(key, value)| *value != default_of(key));
            self.cases.push(Case {
                name: stem.to_owned() + &marks.collect::<String>(),
                settings: given.map(|(k, v)| (k, v.to_owned())).collect(),
                work: work(Box::new(run.simulation)),
            });
        }
        self.read.merge(&plan.inputs);
        for (name, source) in &plan.sources {
            if matches!(source, Source::File(_)) {
                self.inputs.insert(name.clone(), source.sha256()?);
            }
        }
        Ok(())
    }
}

/// Empty for a setting that is off unless given.
pub(super) fn default_of(key: &str) -> &'static str {
    Setting::find(key).map_or("", Setting::default)
}

fn study_of(settings: &str) -> Study {
    let mut study = Study::default();
    for (key, value) in settings.split(' ').filter_map(|pair| pair.split_once('=')) {
        study.set(Setting::find(key).expect("the suite is tested"), [value]);
    }
    study
}
