//! Finds the bottlenecks of a large sweep's leaders and baselines, once it is known which they are.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Plan;
use crate::{
    Cancellation,
    analysis::{ranking::baseline, rankings, rankings_of_all_sizes},
    results::{Results, Store, WriteError},
};

const LEADING_PLACES: usize = 3;
const MOST_LEADING_RUNS: usize = 48;

/// The store is told of each a second time, which takes the place of the first.
pub(super) fn rerun(
    plan: &Plan,
    results: &mut Results,
    store: &dyn Store,
    cancellation: &Cancellation,
) -> Result<(), WriteError> {
    let (ranked, of_all_sizes) = (rankings(results), rankings_of_all_sizes(results));
    // Every winner comes first, then what it is measured against, and then the runners-up.
    let mut turns = Vec::new();
    for (_, configurations) in &ranked {
        turns.extend([
            (0, &configurations[0]),
            (1, &configurations[baseline(configurations)]),
        ]);
        turns.extend((2..).zip(configurations.iter().take(LEADING_PLACES).skip(1)));
    }
    // The page shows the smaller sizes too.
    for (_, configurations) in &of_all_sizes {
        turns.push((
            LEADING_PLACES + 1,
            &configurations[baseline(configurations)],
        ));
    }
    let mut leaders = Vec::new();
    for (turn, configuration) in turns {
        let seeds = configuration
            .runs
            .iter()
            .enumerate()
            .take(MOST_LEADING_RUNS);
        leaders.extend(seeds.map(|(seed, &run)| ((seed > 0, turn, seed), run)));
    }
    // Each has one seed measured before any has a second.
    leaders.sort_by_key(|&(turn, _)| turn);
    let mut seen = BTreeSet::new();
    leaders.retain(|(_, run)| seen.insert(run.run));
    leaders.truncate(MOST_LEADING_RUNS);
    leaders.retain(|(_, run)| run.reruns.is_none());
    let goes_on = || !cancellation.is_cancelled();
    let measured = leaders
        .into_par_iter()
        .filter(|_| goes_on())
        .filter_map(|(_, run)| {
            Some((
                run.run,
                (plan.reruns()).measure(&plan.run(run.run).ok()?.simulation, run, &goes_on)?,
            ))
        });
    for (number, measured) in measured.collect::<Vec<_>>() {
        let at = results.finished.partition_point(|run| run.run < number);
        results.finished[at].reruns = Some(measured);
        store.finished(&results.finished[at])?;
    }
    Ok(())
}
