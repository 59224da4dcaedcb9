//! The output of `resource-query -e`: the time of each match, and the vertices that it visited.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, Source};

use crate::fit::{Evidence, Experiment, Measure, Trial, median};

const TIME: &str = "ELAPSE=";
const VISITS: &str = "PREORDER VISIT COUNT=";

pub(super) fn recognises(beginning: &str) -> bool {
    beginning.contains(TIME)
}

/// Matches of about the same length of walk make one trial, of their medians.
pub(super) fn read(source: &Source, evidence: &mut Evidence) -> Result<(), InputError> {
    let (mut lines, mut seconds) = (source.lines()?, None);
    let mut bands: BTreeMap<u32, (Vec<f64>, Vec<f64>)> = BTreeMap::new();
    while let Some(line) = lines.next_line()? {
        let after = |label: &str| {
            line.split_once(label)
                .map(|(_, rest)| rest.trim().to_owned())
        };
        let (time, visits) = (after(TIME), after(VISITS));
        let number = |text: &str| {
            let number = text.trim_matches('"').parse().ok();
            number
                .filter(|number| (0.0..1e15).contains(number))
                .ok_or_else(|| {
                    let remedy = "save the output of resource-query -e as it is";
                    lines.locate(InputError::new(format!("`{text}` is not a number"), remedy))
                })
        };
        if let Some(time) = time {
            seconds = Some(number(&time)?);
        } else if let Some(visits) = visits
            && let Some(seconds) = seconds.take().filter(|&seconds| seconds > 0.0)
        {
            let visits: f64 = number(&visits)?;
            let band = bands.entry((visits as u64 + 1).ilog2()).or_default();
            band.0.push(visits);
            band.1.push(seconds);
        }
    }
    let matches: usize = bands.values().map(|band| band.0.len()).sum();
    evidence
        .notes
        .push(format!("{}: {matches} timed matches", source.name()));
    for (visits, seconds) in bands.into_values() {
        let vertices = median(&visits) as u64;
        evidence.trials.push(Trial {
            name: format!("{}, {vertices} vertices", source.label()),
            experiment: Experiment::Match { vertices },
            measured: vec![(Measure::Match, median(&seconds))],
            spreads: BTreeMap::new(),
        });
    }
    Ok(())
}
