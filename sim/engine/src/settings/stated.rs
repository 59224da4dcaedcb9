//! Makes a simulation from the settings that a user stated, and the defaults of the others.

use std::{collections::BTreeMap, sync::Arc};

use hiersim_base::input::{InputError, suggest};
use hiersim_resource::machine::{Machine, SiteSetting};

use super::{Key, Setting, Simulation};
use crate::{
    hierarchy::{Regular, Shape},
    workload::{ClassList, Workload, WorkloadOptions},
};

/// One value for each key that was given.
pub type Stated<'a> = BTreeMap<Key, &'a str>;

/// Why some settings make no simulation.
#[derive(Debug)]
pub struct RefusedSetting {
    /// The stated key that is at fault, if one is.
    pub key: Option<Key>,
    pub error: InputError,
}

impl Key {
    /// By the name of a flag, with `-` or `_`, or `tune.` and a field of the cost profile.
    pub fn named(name: &str) -> Result<Key, InputError> {
        let key = Key::find(&name.replace('-', "_")).filter(|key| *key != Key::Case);
        key.ok_or_else(|| {
            let known = Setting::ALL.iter().map(|setting| setting.key());
            InputError::new(
                format!("there is no setting `{name}`"),
                suggest(name, known),
            )
        })
    }

    /// What a run on `machine` has if nobody states it. A site's configuration can replace a default.
    pub fn default_on<'a>(&self, machine: &'a Machine) -> Result<&'a str, InputError> {
        match (self.site_default(machine), self) {
            (Some(site), _) => site.value().map(String::as_str),
            (None, Key::Setting(setting)) => Ok(setting.default()),
            (None, _) => Ok(""),
        }
    }

    fn site_default<'a>(&self, machine: &'a Machine) -> Option<&'a SiteSetting> {
        let Key::Setting(setting) = self else {
            return None;
        };
        (machine.settings().iter()).find(|site| site.key == setting.key())
    }
}

impl Simulation {
    /// What `hiersim run` simulates when given these settings. A name is that of a flag, with `-` or
    /// `_`, or `tune.` and a field of the cost profile. The order does not matter.
    ///
    /// ```
    /// # use hiersim_engine::settings::Simulation;
    /// let simulation = Simulation::from_settings([
    ///     ("machine", "node:2/core:4"),
    ///     ("shape", "1x2"),
    ///     ("njobs", "16"),
    ///     ("runtime", "1min"),
    ///     ("cost", "ideal"),
    /// ])?;
    /// let mut on_first_leaf = 0;
    /// let summary = simulation.run_with_jobs(|job| on_first_leaf += u32::from(job.instance == "root.0"))?;
    /// assert_eq!((summary.makespan_s, on_first_leaf), (120.0, 8));
    /// # Ok::<(), hiersim_base::input::InputError>(())
    /// ```
    pub fn from_settings<'a>(
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Simulation, InputError> {
        let values: BTreeMap<Key, String> = (settings.into_iter())
            .map(|(name, text)| single_value(name, text))
            .collect::<Result<_, _>>()?;
        let stated: Stated = (values.iter())
            .map(|(key, value)| (key.clone(), value.as_str()))
            .collect();
        let given = |setting: Setting| stated.get(&setting.into()).copied();
        let value = |setting: Setting| given(setting).unwrap_or(setting.default());
        let columns = value(Setting::Columns).parse()?;
        let workload = Workload::load_with(value(Setting::Workload), &columns)?;
        let logged = match given(Setting::Machine) {
            Some(_) => None,
            None => Workload::stated_machine(std::slice::from_ref(&workload))?,
        };
        let machine = Machine::load(logged.as_deref().unwrap_or(value(Setting::Machine)))?;
        let count = |setting: Setting| given(setting).map(|text| setting.count(text)).transpose();
        let mut machine = Arc::new(machine);
        if let Some(nodes) = count(Setting::Nodes)? {
            machine = machine.with_nodes(nodes)?;
        }
        let shape = match Regular::new(count(Setting::Breadth)?, count(Setting::Depth)?) {
            Some(_) if given(Setting::Shape).is_some() => return Err(Regular::beside_shape()),
            Some(regular) => regular.shape()?,
            None => Shape::load(value(Setting::Shape))?,
        };
        shape.check_leaves(machine.name(), machine.require_cores()?)?;
        let simulation = Simulation::new(machine, workload).shape(shape);
        let mut simulation =
            (simulation.with_settings(&stated)).map_err(|refused| refused.error)?;
        if let Some(nodes) = count(Setting::Nodes)? {
            simulation.machine =
                (simulation.workload).allocation(&simulation.machine, nodes, simulation.seed)?;
        }
        Ok(simulation)
    }

    /// Applies the defaults of the table, and then those of the site over them.
    pub(super) fn with_defaults(mut self) -> Simulation {
        let (machine, mut options) = (Arc::clone(&self.machine), WorkloadOptions::default());
        // The default profile is in place, and to parse it again would slow a sweep of short runs.
        for &setting in Setting::ALL.iter().filter(|&&it| it != Setting::Cost) {
            if !setting.default().is_empty() {
                (setting.apply(setting.default(), &mut self, &mut options))
                    .expect("the defaults of the table are valid");
            }
            if let Some(site) = Key::from(setting).site_default(&machine) {
                let applied = site.value().and_then(|value| {
                    (setting.apply(value, &mut self, &mut options))
                        .map_err(|error| site.locate(error))
                });
                if let Err(error) = applied {
                    self.levels.refused_defaults.insert(setting, error);
                }
            }
        }
        self
    }

    /// Applies the stated settings but for those that are loaded, which the simulation has already.
    pub fn with_settings(mut self, stated: &Stated) -> Result<Simulation, RefusedSetting> {
        let mut options = WorkloadOptions::default();
        for key in Key::in_order(stated.keys()) {
            if let Some(value) = stated.get(&key) {
                let applied = (key.apply(value, &mut self, &mut options))
                    .and_then(|()| check_classes(&key, value, &self.workload));
                applied.map_err(|error| RefusedSetting {
                    key: Some(key),
                    error,
                })?;
            }
        }
        (self.levels.check_defaults()).map_err(|error| RefusedSetting { key: None, error })?;
        self.workload = (self.workload.with_options(&options)).map_err(|error| RefusedSetting {
            key: self.first_that_the_workload_refuses(stated),
            error,
        })?;
        Ok(self)
    }

    fn first_that_the_workload_refuses(&self, stated: &Stated) -> Option<Key> {
        let is_refused_alone = |(key, value): &(&Key, &&str)| {
            let mut alone = WorkloadOptions::default();
            key.apply(value, &mut self.clone(), &mut alone).is_ok()
                && self.workload.with_options(&alone).is_err()
        };
        let (key, _) = stated.iter().find(is_refused_alone)?;
        Some(key.clone())
    }
}

fn single_value(name: &str, text: &str) -> Result<(Key, String), InputError> {
    let key = Key::named(name)?;
    let mut values = key.alternatives(key.items_of(text).collect());
    values.dedup();
    match <[String; 1]>::try_from(values) {
        Ok([value]) => Ok((key, value)),
        Err(_) => Err(InputError::new(
            format!("`{key}` has several values"),
            "make a simulation for each",
        )),
    }
}

/// Refuses the name of a class that the workload lacks.
fn check_classes(key: &Key, value: &str, workload: &Workload) -> Result<(), InputError> {
    let names_classes = *key == Setting::ObjectiveClasses
        || *key == Setting::Order && !workload.finishes_chains_first();
    if !names_classes {
        return Ok(());
    }
    let flag = format!("--{}", key.to_string().replace('_', "-"));
    ClassList::from(value).check(&flag, &workload.labels())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulator::{EndedJob, FinalState};

    #[test]
    fn a_tuned_field_applies_to_the_profile_whichever_comes_first() {
        let simulation = Simulation::from_settings([
            ("tune.schedule.cpu", "1s"),
            ("cost", "ideal"),
            ("cores-per-job", "2"),
            ("njobs", "3"),
            ("runtime", "0"),
        ]);
        let mut jobs = Vec::new();
        let each = |job: EndedJob| jobs.push((job.cores, job.state, job.end.as_secs_f64()));
        simulation.unwrap().run_with_jobs(each).unwrap();
        assert_eq!(
            jobs,
            [1.0, 2.0, 3.0].map(|end| (2, FinalState::Completed, end))
        );
    }

    fn at_site(policy: &str) -> Simulation {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = format!(
            "[[resource.config]]\nhosts = \"a[0-1]\"\ncores = \"0-3\"\n\
             [sched-fluxion-resource]\nmatch-policy = \"{policy}\"\n\
             [sched-fluxion-qmanager]\nqueue-policy = \"easy\"\n"
        );
        std::fs::write(&file, text).unwrap();
        let machine = Machine::load(file.path().to_str().unwrap()).unwrap();
        let few = WorkloadOptions {
            njobs: Some(4),
            ..WorkloadOptions::default()
        };
        let workload = Workload::load("throughput").unwrap().with_options(&few);
        Simulation::new(Arc::new(machine), workload.unwrap())
    }

    #[test]
    fn a_new_simulation_has_the_defaults_of_the_site_and_else_of_the_table() {
        let Simulation { levels, seed, .. } = at_site("low");
        assert_eq!(levels.queue_policy.to_string(), "easy");
        assert_eq!(levels.match_policy.to_string(), "low");
        assert_eq!(levels.cost.to_string(), Setting::Cost.default());
        assert_eq!((levels.queue_depth.at(0).0, seed), (32, 1));
    }

    #[test]
    fn a_policy_of_the_site_that_cannot_be_simulated_must_be_replaced() {
        let simulation = at_site("homemade");
        assert_eq!(simulation.run().unwrap_err().line(), Some(5));
        let refused = simulation.clone().with_settings(&Stated::new());
        assert_eq!(refused.unwrap_err().error.line(), Some(5));
        let replaced = simulation.match_policies(["high".parse().unwrap()]);
        assert_eq!(replaced.run().unwrap().jobs, 4);
    }

    #[test]
    fn a_policy_command_is_known_only_to_the_simulation_that_has_it() {
        let stated = Stated::from([(Setting::Routing.into(), "mine")]);
        let commands = ["mine=python3 mine.py".parse().unwrap()];
        let with_command = at_site("low").policy_commands(&commands);
        assert!(with_command.with_settings(&stated).is_ok());
        assert!(at_site("low").with_settings(&stated).is_err());
    }

    #[test]
    fn an_unknown_setting_and_several_values_are_refused() {
        let refusal = |setting| {
            Simulation::from_settings([setting])
                .unwrap_err()
                .to_string()
        };
        assert!(refusal(("queue-dept", "4")).contains("queue_depth"));
        assert!(refusal(("seed", "1,2")).contains("several values"));
    }
}
