//! The 2017 Flux scheduler milestone: six charts of the planner and the matcher, and then
//! workloads through trees of instances.

mod claims;
mod command;
mod fill;
mod planner;
mod spread;
mod trees;

use std::{ops::RangeInclusive, path::Path};

pub(crate) use claims::Claim;
pub(crate) use command::MilestoneArgs;

use hiersim_report::Figure;
use hiersim_study::{
    Error,
    external::Program,
    results::{CHART, NamedCells, WriteError, write_rows, write_whole},
};
use rayon::prelude::*;
pub(crate) use trees::TREE_COLUMNS;

use crate::interrupt::Interrupts;

const CLAIMS_FILE: &str = "claims.md";

/// How much is measured.
pub(crate) struct Scale {
    /// The planners hold 2 to the power of each of these spans.
    span_exponents: RangeInclusive<u32>,
    repeats: usize,
    /// Of the trees' workloads but `throughput`. The middle one is used while the machine varies.
    job_counts: [u64; 3],
    /// Of the trees' machines. The middle one is used while the jobs vary.
    node_counts: [u64; 3],
}

impl Scale {
    pub(crate) const FULL: Scale = Scale {
        span_exponents: 10..=20,
        repeats: 5,
        job_counts: [256, 2048, 16_384],
        node_counts: [16, 128, 1024],
    };
    pub(crate) const QUICK: Scale = Scale {
        span_exponents: 10..=14,
        repeats: 3,
        job_counts: [64, 256, 1024],
        node_counts: [16, 32, 64],
    };
}

/// One CSV file, and the charts that are drawn from it.
struct ChartSet {
    name: &'static str,
    rows: Vec<NamedCells>,
    figures: Vec<Figure>,
}

pub(crate) struct Milestone {
    chart_sets: Vec<ChartSet>,
    pub(crate) claims: Vec<Claim>,
    /// Each workload through each shape, at the middle sizes, in the [`TREE_COLUMNS`].
    pub(crate) bottlenecks: Vec<[String; 7]>,
}

impl Milestone {
    /// The signature of each file that [`Milestone::write`] may make.
    pub(crate) fn contents(path: &Path) -> Option<&'static str> {
        let planners = planner::CHARTS
            .iter()
            .map(|chart| (chart.name, "overlap,spans,"));
        let mut tables = planners.chain([
            (fill::NAME, "allocation,"),
            (trees::NAME, "workload,shape,"),
        ]);
        let name = path.to_str()?;
        let header = tables
            .find(|(stem, _)| name.starts_with(stem))
            .map(|(_, header)| header);
        match path.extension()?.to_str()? {
            "csv" => header,
            "svg" | "png" => header.and(Some(CHART)),
            _ => (name == CLAIMS_FILE).then_some("| Chart | Reported in 2017 |"),
        }
    }

    /// Runs on one thread, so that no measurement disturbs another. `progress` is told what is next.
    pub(crate) fn measure(
        scale: &Scale,
        scheduler: Option<&Program>,
        interrupts: &Interrupts,
        progress: &dyn Fn(&str),
    ) -> Result<Milestone, Error> {
        // First, so that a program that fails does not cost the rest.
        let theirs = scheduler.map(|program| {
            progress(&format!("filling 2,592 cores with {}", program.name));
            interrupts.delayed_by(|stop| fill::measure_program(program, scale.repeats, stop))
        });
        let theirs = theirs.transpose()?;
        let planners = planner::measure(scale, progress);
        progress("filling 2,592 cores");
        let fills = Vec::from_iter(fill::measure(scale.repeats)?.into_iter().chain(theirs));
        let trees = trees::measure(scale, progress)?;
        let mut chart_sets = planner::chart_sets(&planners, scale.repeats);
        chart_sets.push(fill::chart_set(&fills, scale.repeats));
        chart_sets.push(trees.chart_set());
        Ok(Milestone {
            chart_sets,
            claims: claims::assess(&planners, &fills),
            bottlenecks: trees.summary(),
        })
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), WriteError> {
        for chart_set in &self.chart_sets {
            write_rows(
                &folder.join(format!("{}.csv", chart_set.name)),
                &chart_set.rows,
            )?;
        }
        let figures: Vec<&Figure> = self.chart_sets.iter().flat_map(|e| &e.figures).collect();
        let saved = figures
            .par_iter()
            .try_for_each(|figure| figure.save(folder));
        saved.map_err(|cause| WriteError::new(folder, cause))?;
        let table = claims::markdown(&self.claims, &self.bottlenecks);
        write_whole(&folder.join(CLAIMS_FILE), table.as_bytes())
    }
}
