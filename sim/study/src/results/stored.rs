//! A run as a line of the journal, which has its figures as the cells of its rows.

use std::borrow::Cow;

use hiersim_engine::{
    settings::{Key, Setting},
    simulator::{CoreUse, Summary},
};
use serde::{Deserialize, Serialize, Serializer};

use super::{
    Column, Diagnosis, JobGroup, LevelCurves, LevelDecisions, NamedCells, PoolDraw, Rerun,
    RunResult, RunSettings, Timing,
};
use crate::migrate;

#[derive(Deserialize, Serialize)]
struct StoredRun<'a> {
    run: usize,
    model_revision: u32,
    row: NamedCells,
    timing: NamedCells,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    levels: Cow<'a, [LevelDecisions]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    charges: Option<Cow<'a, LevelCurves>>,
    warnings: Cow<'a, [String]>,
    pools: Cow<'a, [PoolDraw]>,
    diagnosis: Option<Cow<'a, Diagnosis>>,
    reruns: Option<Cow<'a, [Rerun]>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    groups: Vec<StoredGroup>,
}

#[derive(Deserialize, Serialize)]
struct StoredGroup {
    row: NamedCells,
}

impl Serialize for RunResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let group = |group: &JobGroup| StoredGroup { row: group.cells() };
        let stored = StoredRun {
            run: self.run,
            model_revision: self.model_revision,
            row: self.cells(),
            timing: self.timing_cells(),
            levels: Cow::Borrowed(&self.levels),
            charges: self.charges.as_deref().map(Cow::Borrowed),
            warnings: Cow::Borrowed(&self.warnings),
            pools: Cow::Borrowed(&self.pools),
            diagnosis: self.diagnosis.as_deref().map(Cow::Borrowed),
            reruns: self.reruns.as_deref().map(Cow::Borrowed),
            groups: self.groups.iter().map(group).collect(),
        };
        stored.serialize(serializer)
    }
}

impl RunResult {
    /// `None` if the line is damaged, as it is if any column is missing or of the wrong type.
    pub(super) fn from_line(line: &[u8]) -> Option<RunResult> {
        let current = migrate::journal_line(line)?;
        let stored: StoredRun = serde_json::from_slice(&current).ok()?;
        let (row, timing) = (&stored.row, &stored.timing);
        let mut core_seconds = Box::new([0.0; CoreUse::COUNT]);
        for part in CoreUse::ALL {
            core_seconds[part as usize] = row.field(&part.column())?;
        }
        let wall_s = timing.field(&Column::WallTime.to_string())?;
        let decision_ns = |time| timing.field(&Column::DecisionTime(time).to_string());
        let groups = (stored.groups.iter()).map(|group| JobGroup::from_cells(&group.row));
        Some(RunResult {
            run: stored.run,
            settings: settings(row)?,
            summary: Box::new(Summary::from_cells(|metric| row.get(metric.name())).ok()?),
            core_seconds,
            timing: Timing::of(wall_s, decision_ns),
            groups: groups.collect::<Option<_>>()?,
            levels: stored.levels.into_owned(),
            charges: (stored.charges).map(|charges| Box::new(charges.into_owned())),
            warnings: stored.warnings.into_owned(),
            pools: stored.pools.into_owned(),
            diagnosis: (stored.diagnosis).map(|diagnosis| Box::new(diagnosis.into_owned())),
            reruns: stored.reruns.map(Cow::into_owned),
            model_revision: stored.model_revision,
        })
    }
}

fn settings(row: &NamedCells) -> Option<RunSettings> {
    let mut settings = RunSettings::blank();
    for (heading, value) in row.iter() {
        if let Some(key) = Key::find(heading) {
            settings.set(key, value);
        }
    }
    let is_whole = (Setting::ALL.iter()).all(|setting| row.get(setting.key()).is_some());
    is_whole.then_some(settings)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use hiersim_engine::simulator::Outcome;
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_line_is_read_back_whole_or_not_at_all() {
        let (mut outcome, mut settings) = (Outcome::default(), RunSettings::blank());
        (outcome.summary.makespan_s, outcome.summary.p95_wait_s) = (1.0 / 3.0, Some(2.5));
        settings.set(Key::Case, "a case");
        let run = RunResult::new(7, &settings, Duration::from_millis(3), &outcome);
        let line = serde_json::to_value(&run).unwrap();
        let read = |line: &Value| RunResult::from_line(line.to_string().as_bytes());
        let whole = read(&line).unwrap();
        assert_eq!(whole.summary.makespan_s, 0.333_333_333);
        assert_eq!((whole.summary, whole.settings), (run.summary, settings));

        // All but `run`, which the line has again, and `case`, which a study need not have.
        for at in 1..line["row"].as_array().unwrap().len() - 1 {
            let mut damaged = line.clone();
            let cell = damaged["row"].as_array_mut().unwrap().remove(at);
            assert!(read(&damaged).is_none(), "{cell}");
        }
    }
}
