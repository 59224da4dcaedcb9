//! The 2017 Flux scheduler milestone: six charts of the planner and the matcher, and then
//! workloads through trees of instances.

mod claims;
mod fill;
mod planner;
mod spread;
mod trees;

use std::{fs, ops::RangeInclusive, path::Path};

use rayon::prelude::*;

pub(crate) use claims::Claim;
pub(crate) use trees::TREE_COLUMNS;

use crate::{
    external::Program,
    input::InputError,
    report::Figure,
    results::{Row, WriteError, write_rows, write_whole},
};

const CLAIMS_FILE: &str = "claims.md";

/// How much is measured.
pub(crate) struct Scale {
    /// The planners hold 2 to the power of each of these spans.
    span_exponents: RangeInclusive<u32>,
    repeats: usize,
    /// Of the trees' workloads. The middle one is used while the machine varies.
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
struct Exhibit {
    name: &'static str,
    rows: Vec<Row>,
    figures: Vec<Figure>,
}

pub(crate) struct Milestone {
    exhibits: Vec<Exhibit>,
    pub(crate) claims: Vec<Claim>,
    /// Each workload through each shape, at the middle sizes, in the [`TREE_COLUMNS`].
    pub(crate) bottlenecks: Vec<[String; 7]>,
}

impl Milestone {
    /// Refuses a folder that holds a file which [`Milestone::save`] might replace.
    pub(crate) fn check_vacant(folder: &Path) -> Result<(), InputError> {
        let stems = planner::CHARTS.iter().map(|chart| chart.name);
        let stems: Vec<&str> = stems.chain([fill::NAME, trees::NAME]).collect();
        let is_ours = |name: &String| {
            let has_our_extension = [".csv", ".svg", ".png"].iter().any(|e| name.ends_with(e));
            name == CLAIMS_FILE || (has_our_extension && stems.iter().any(|s| name.starts_with(s)))
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        match names.filter(is_ours).min() {
            None => Ok(()),
            Some(name) => Err(InputError::new(
                format!("`{}` already has results ({name})", folder.display()),
                "choose another --out, or add --force to replace them",
            )),
        }
    }

    /// Runs on one thread, so that no measurement disturbs another. `progress` is told what is next.
    pub(crate) fn measure(
        scale: &Scale,
        scheduler: Option<&Program>,
        progress: &dyn Fn(&str),
    ) -> Result<Milestone, InputError> {
        // First, so that a program that fails does not cost the rest.
        let theirs = scheduler.map(|program| {
            progress(&format!("filling 2,592 cores with {}", program.name));
            fill::measure_program(program, scale.repeats)
        });
        let theirs = theirs.transpose()?;
        let planners = planner::measure(scale, progress);
        progress("filling 2,592 cores");
        let fills = Vec::from_iter(fill::measure(scale.repeats)?.into_iter().chain(theirs));
        let trees = trees::measure(scale, progress)?;
        let mut exhibits = planner::exhibits(&planners, scale.repeats);
        exhibits.push(fill::exhibit(&fills, scale.repeats));
        exhibits.push(trees.exhibit());
        Ok(Milestone {
            exhibits,
            claims: claims::assess(&planners, &fills),
            bottlenecks: trees.summary(),
        })
    }

    /// The folder must exist. No file appears in it until all are whole.
    pub(crate) fn save(&self, folder: &Path) -> Result<(), WriteError> {
        let failed = |cause| WriteError::new(folder, cause);
        let scratch = tempfile::tempdir_in(folder).map_err(failed)?;
        self.write(scratch.path())?;
        let publish = || {
            fs::read_dir(&scratch)?.try_for_each(|entry| {
                let entry = entry?;
                fs::rename(entry.path(), folder.join(entry.file_name()))
            })
        };
        publish().map_err(failed)
    }

    fn write(&self, folder: &Path) -> Result<(), WriteError> {
        for exhibit in &self.exhibits {
            write_rows(&folder.join(format!("{}.csv", exhibit.name)), &exhibit.rows)?;
        }
        let figures: Vec<&Figure> = self.exhibits.iter().flat_map(|e| &e.figures).collect();
        let saved = figures
            .par_iter()
            .try_for_each(|figure| figure.save(folder));
        saved.map_err(|cause| WriteError::new(folder, cause))?;
        let table = claims::markdown(&self.claims, &self.bottlenecks);
        write_whole(&folder.join(CLAIMS_FILE), table.as_bytes())
    }
}
