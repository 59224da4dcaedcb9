//! Finds the bottlenecks of a large sweep's leaders, once it is known which they are.

use rayon::prelude::*;

use super::Plan;
use crate::{
    analysis::{Reruns, rankings},
    results::{Journal, Results, WriteError},
};

const LEADING_PLACES: usize = 3;
const MOST_LEADING_RUNS: usize = 48;

/// The journal gets a second line for each, which takes the place of the first.
pub(super) fn rerun(
    plan: &Plan,
    results: &mut Results,
    reruns: Reruns,
    journal: &Journal,
) -> Result<(), WriteError> {
    let rankings = rankings(results);
    let mut leaders = Vec::new();
    for (_, entrants) in &rankings {
        for (place, entrant) in entrants.iter().take(LEADING_PLACES).enumerate() {
            leaders.extend(
                entrant
                    .runs
                    .iter()
                    .enumerate()
                    .map(|(seed, &run)| ((place, seed), run)),
            );
        }
    }
    // Every winner comes before any runner-up.
    leaders.sort_by_key(|&(turn, _)| turn);
    leaders.truncate(MOST_LEADING_RUNS);
    leaders.retain(|(_, run)| run.reruns.is_none());
    let measured = leaders.into_par_iter().filter_map(|(_, run)| {
        Some((
            run.run,
            reruns.measure(&plan.run(run.run).ok()?.simulation, run, &|| true)?,
        ))
    });
    for (number, measured) in measured.collect::<Vec<_>>() {
        let at = results.finished.partition_point(|run| run.run < number);
        results.finished[at].reruns = Some(measured);
        journal.append(&results.finished[at])?;
    }
    Ok(())
}
