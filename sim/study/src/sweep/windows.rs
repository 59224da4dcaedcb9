//! `--windows N`: a run for each period of a log.

use std::collections::{BTreeMap, BTreeSet};

use hiersim_base::input::InputError;
use hiersim_engine::{
    settings::{Key, Setting},
    workload::{MachineSize, Period},
};

use super::Plan;

/// With the case, these decide which jobs of a log are cut into periods.
const SELECTING: [Setting; 4] = [
    Setting::Workload,
    Setting::Njobs,
    Setting::From,
    Setting::Until,
];

impl Plan {
    /// Replaces the number of windows by a value for each, such as `2 of 12`.
    pub(super) fn expand_windows(&mut self) -> Result<(), InputError> {
        let position = self.position(Setting::Windows);
        let axis = &self.axes[position].1;
        if axis.values.len() > 1 {
            let remedy = "give one number: periods of two lengths are no samples of one thing";
            let error = InputError::new("`windows` has several values", remedy);
            return Err(self.study.locate(axis, error));
        }
        // Any other text is left for the setting to read or refuse.
        if let Ok(count @ 1..=Period::MOST) = axis.values[0].parse::<u32>() {
            let periods = (1..=count).map(|number| Period { number, count }.to_string());
            self.axes[position].1.values = periods.collect();
        }
        Ok(())
    }

    /// A period in which nothing was submitted says nothing of any scheduler.
    pub(super) fn leave_out_empty_windows(&mut self) -> Result<(), InputError> {
        let (position, count) = (
            self.position(Setting::Windows),
            self.values(Setting::Windows).len(),
        );
        if count == 1 {
            return Ok(());
        }
        let jobs_of =
            self.projection(|key| *key == Key::Case || SELECTING.iter().any(|it| key == it));
        let (mut by_period, mut notes) = (BTreeMap::new(), BTreeSet::new());
        for run in &self.runs {
            if by_period.contains_key(&jobs_of(run)) {
                continue;
            }
            let simulation = self.resolve(run)?.simulation;
            let (workload, machine) = (
                simulation.workload,
                MachineSize::of(simulation.machine.whole()),
            );
            let jobs = (workload.jobs_by_period(&machine))
                .map_err(|error| self.study.locate(&self.axes[position].1, error))?;
            let empty = jobs.iter().filter(|&&jobs| jobs == 0).count();
            notes.extend((empty > 0).then(|| {
                let name = workload.name();
                format!("{name}: no job is submitted in {empty} of the {count} windows, which have no runs")
            }));
            by_period.insert(jobs_of(run), jobs);
        }
        self.notes.extend(notes);
        // A case may name a window of its own, which all its runs then have.
        let runs = std::mem::take(&mut self.runs).into_iter().filter(|run| {
            self.own_axis(run, &Setting::Windows.into()).is_some()
                || by_period[&jobs_of(run)][run[position] as usize] > 0
        });
        self.runs = runs.collect();
        Ok(())
    }
}
