//! Groups runs that differ only in their seed, and ranks the groups that did the same work.

use rustc_hash::FxHashMap;

use super::{Finished, Plan, TUNE_PREFIX};

/// The settings that say what is to be done, as against how. Only runs that agree in these compete.
pub(super) const PROBLEM: [&str; 11] = [
    "machine",
    "workload",
    "njobs",
    "runtime",
    "cores_per_job",
    "runtime_on_full_node",
    "from",
    "until",
    "load_scale",
    "load",
    "events",
];

/// Runs that agree in some settings.
pub(crate) struct Entrant<'a> {
    /// The values of those settings, in words.
    pub(crate) label: String,
    pub(crate) runs: Vec<&'a Finished>,
}

impl Entrant<'_> {
    pub(super) fn values(&self, column: &str) -> impl Iterator<Item = f64> {
        self.runs
            .iter()
            .filter_map(move |run| run.row.number(column).or(run.timing.number(column)))
    }

    /// Of a column of `runs.csv` or `timing.csv`.
    pub(crate) fn mean(&self, column: &str) -> Option<f64> {
        let count = self.values(column).count();
        (count > 0).then(|| self.values(column).sum::<f64>() / count as f64)
    }

    /// A shape that sheds jobs finishes early for the wrong reason.
    pub(crate) fn has_rejected(&self) -> bool {
        self.values("rejected").any(|count| count > 0.0)
    }
}

/// Keeps the order in which groups first appear.
pub(super) fn group<'a>(
    runs: impl IntoIterator<Item = &'a Finished>,
    keys: &[&str],
) -> Vec<Entrant<'a>> {
    let (mut groups, mut index_of): (Vec<Entrant>, FxHashMap<String, usize>) = Default::default();
    for run in runs {
        let index = *index_of
            .entry(describe(run, keys))
            .or_insert_with_key(|label| {
                groups.push(Entrant {
                    label: label.clone(),
                    runs: Vec::new(),
                });
                groups.len() - 1
            });
        groups[index].runs.push(run);
    }
    groups
}

/// Names such as `easy` speak for themselves, and numbers need their setting beside them.
pub(super) fn describe(run: &Finished, keys: &[&str]) -> String {
    let mut keys = keys.to_vec();
    keys.sort_by_key(|&key| key != "shape");
    let phrase = |key: &&str| match (*key, run.row.text(key)) {
        ("njobs", count) => format!("{count} jobs"),
        (key, value)
            if key != "shape" && (value == "all" || !value.starts_with(char::is_alphabetic)) =>
        {
            format!(
                "{} {value}",
                key.trim_start_matches(TUNE_PREFIX).replace('_', " ")
            )
        }
        (_, value) => value.to_owned(),
    };
    keys.iter().map(phrase).collect::<Vec<_>>().join(", ")
}

/// One ranking for each problem, with its description. The shortest makespan comes first.
///
/// Where the number of jobs varies, only the largest is ranked: the others are there for the curve.
pub(crate) fn rankings<'a>(
    plan: &Plan,
    finished: &'a [Finished],
) -> Vec<(String, Vec<Entrant<'a>>)> {
    let (problem, mut choices): (Vec<&str>, Vec<&str>) = plan
        .varied()
        .into_iter()
        .partition(|key| PROBLEM.contains(key));
    choices.retain(|&key| key != "seed" && key != "shape");
    choices.push("shape");
    let most_jobs = finished
        .iter()
        .filter_map(|run| run.row.number("njobs"))
        .reduce(f64::max);
    let largest = finished
        .iter()
        .filter(|run| run.row.number("njobs") == most_jobs);
    let rank = |contest: Entrant<'a>| {
        let mut entrants = group(contest.runs, &choices);
        let score = |entrant: &Entrant| (entrant.mean("rejected"), entrant.mean("makespan_s"));
        entrants.sort_by(|a, b| {
            score(a)
                .partial_cmp(&score(b))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        (contest.label, entrants)
    };
    group(largest, &problem).into_iter().map(rank).collect()
}
