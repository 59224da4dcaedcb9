//! The parts of the library's API that draw on the layers above the engine.

use crate::{
    engine::{Detail, FinalState, JobRecord, Recorder, Summary},
    input::{InputError, suggest},
    labels::Labels,
    settings::{Key, Setting, Simulation},
    sweep::{Plan, Study},
    time::Time,
};

/// What became of one job: the main columns of its row in `jobs.csv`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EndedJob {
    /// Its id in the workload.
    pub name: String,
    /// Its class, user and queue.
    pub labels: Labels,
    /// Those that it held, or else those that it asked for.
    pub cores: u32,
    /// When it was submitted.
    pub submit: Time,
    /// `None` if it never started.
    pub start: Option<Time>,
    /// When it ended, in whatever state.
    pub end: Time,
    /// How it ended.
    pub state: FinalState,
    /// Where it ended, as in `0.1`.
    pub instance: String,
}

struct EachJob<F>(F);

impl<F: FnMut(EndedJob)> Recorder for EachJob<F> {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn job(&mut self, record: &JobRecord) {
        (self.0)(EndedJob {
            name: record.name.to_string(),
            labels: record.labels,
            cores: record.cores,
            submit: record.submit,
            start: record.start,
            end: record.end,
            state: record.state,
            instance: record.instance.to_owned(),
        });
    }
}

impl Simulation {
    /// What `hiersim run` simulates when given these settings. A name is that of a flag, with `-` or
    /// `_`, or `tune.` and a field of the cost profile. The order does not matter.
    ///
    /// ```
    /// let simulation = hiersim::Simulation::from_settings([
    ///     ("machine", "node:2/core:4"),
    ///     ("shape", "1x2"),
    ///     ("njobs", "16"),
    ///     ("runtime", "1min"),
    ///     ("cost", "ideal"),
    /// ])?;
    /// let mut on_first_leaf = 0;
    /// let summary = simulation.run_with_jobs(|job| on_first_leaf += u32::from(job.instance == "0.0"))?;
    /// assert_eq!((summary.makespan_s, on_first_leaf), (120.0, 8));
    /// # Ok::<(), hiersim::InputError>(())
    /// ```
    pub fn from_settings<'a>(
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Simulation, InputError> {
        let mut study = Study::default();
        for (name, value) in settings {
            let key = Key::find(&name.replace('-', "_")).filter(|key| *key != Key::Case);
            let key = key.ok_or_else(|| {
                let known = Setting::ALL.iter().map(|setting| setting.key());
                InputError::new(
                    format!("there is no setting `{name}`"),
                    suggest(name, known),
                )
            })?;
            study.set(key, [value]);
        }
        let plan = Plan::new(study)?;
        if let Some(key) = plan.varied().first() {
            let problem = format!("`{key}` has several values");
            return Err(InputError::new(problem, "make a simulation for each"));
        }
        Ok(plan.run(0)?.simulation)
    }

    /// As [`Simulation::run`], and hands each job to `each` as it ends.
    pub fn run_with_jobs(&self, each: impl FnMut(EndedJob)) -> Result<Summary, InputError> {
        Ok(self.run_with(&mut EachJob(each))?.summary)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
