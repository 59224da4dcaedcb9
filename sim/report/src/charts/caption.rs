//! Says beneath a chart's title what was simulated, and what a reader must know to trust the chart.

use hiersim_engine::settings::{Key, Role, Setting};
use hiersim_study::{analysis::Configuration, results::Metric};

use super::{Charts, having};
use crate::{
    plot::{Body, Figure, Look, Mark, readable_number},
    shortlist::label,
};

const MAIN_SETTINGS: [Setting; 9] = [
    Setting::Workload,
    Setting::Runtime,
    Setting::CoresPerJob,
    Setting::Machine,
    Setting::Shape,
    Setting::Cost,
    Setting::QueuePolicy,
    Setting::MatchPolicy,
    Setting::Deadline,
];

/// A chart that has yet to be named.
pub(super) struct Drawing<'a> {
    pub(super) body: Body,
    /// All that it is about, with those that it has no room for.
    pub(super) subjects: Vec<&'a Configuration<'a>>,
    /// Sentences, such as what it leaves out.
    pub(super) remarks: Vec<String>,
}

impl Drawing<'_> {
    /// Puts a sentence before the other remarks.
    pub(super) fn explained(mut self, sentence: &str) -> Self {
        self.remarks.insert(0, sentence.to_owned());
        self
    }
}

impl Charts<'_> {
    /// Without a title, it has only the remarks that keep it from misleading.
    pub(super) fn figure(&self, name: &str, title: &str, drawing: Drawing) -> Figure {
        let subjects = &drawing.subjects;
        let mut sentences = Vec::from_iter((!title.is_empty()).then(|| self.conditions(subjects)));
        sentences.extend(drawing.remarks);
        let is_averaged = subjects.iter().any(|each| each.runs.len() > 1);
        // Curves over time are those of one run.
        let is_over_time = matches!(&drawing.body, Body::Lines(chart) if chart.curves.iter().any(|curve| curve.look == Look::Steps));
        if let Some(samples) = self.samples.filter(|_| is_averaged && !is_over_time) {
            sentences.push(if has_intervals(&drawing.body) {
                format!("Means over {samples}, with 95% confidence intervals.")
            } else {
                format!("Means over {samples}.")
            });
        }
        let note = self.results.manifest.note.as_ref();
        if let Some(note) = note.filter(|_| !title.is_empty()) {
            sentences.push(note.clone());
        } else if subjects.iter().any(|each| each.is_elastic()) {
            sentences.push("Children resize, which Flux cannot do.".to_owned());
        }
        if shared(subjects, |each| each.describe(&[Setting::Machine.into()])).is_none() {
            sentences.extend(self.results.unlike_jobs_note().map(as_sentence));
        }
        let manifest = &self.results.manifest;
        if manifest.shard.count > 1 {
            sentences.push(format!("Only shard {} is drawn.", manifest.shard));
        }
        if !manifest.failures.is_empty() {
            let failed = manifest.failures.len();
            sentences.push(format!("Runs that failed are left out: {failed}."));
        }
        Figure {
            name: name.to_owned(),
            title: title.to_owned(),
            caption: sentences.join(" "),
            body: drawing.body,
        }
    }

    /// The main settings that the configurations share, and their case of the sweep.
    fn conditions(&self, subjects: &[&Configuration]) -> String {
        let count = |metric| shared(subjects, |each| each.count(metric).round());
        let mut keys = Vec::from(MAIN_SETTINGS.map(Key::from));
        let mut scenario = having(Role::Scenario, &self.keys);
        scenario.retain(|key| !keys.contains(key));
        keys.extend(scenario);
        let phrase = |key: &Key| {
            let value = shared(subjects, |each| each.value(key).to_owned())?;
            Some(match (key, count(Metric::MachineCores)) {
                _ if value.is_empty() => return None,
                (Key::Setting(Setting::Machine), Some(cores)) => {
                    format!("machine {value} ({} cores)", readable_number(cores))
                }
                (Key::Setting(Setting::Cost), _) => cost_profile(&value, subjects[0]),
                (Key::Setting(Setting::Shape), _) => {
                    format!("shape {}", label(subjects[0], std::slice::from_ref(key)))
                }
                _ => format!("{} {value}", key.label()),
            })
        };
        let jobs = count(Metric::Jobs).map(|jobs| format!("{} jobs", readable_number(jobs)));
        let phrases = Vec::from_iter(jobs.into_iter().chain(keys.iter().filter_map(phrase)));
        format!("Simulated with {}.", phrases.join(", "))
    }
}

/// `by_level` names one for each level, which may all be the same.
fn cost_profile(by_level: &str, configuration: &Configuration) -> String {
    let mut names = Vec::from_iter(by_level.split(':'));
    if names.iter().all(|name| *name == names[0]) {
        names.truncate(1);
    }
    let mut settings = configuration.runs[0].settings.iter();
    let is_tuned = settings.any(|(key, _)| matches!(key, Key::Tuned(_)));
    let changes = if is_tuned { " with changes" } else { "" };
    format!("cost profile {}{changes}", names.join(":"))
}

/// The value that all have, if they agree.
pub(super) fn shared<T: PartialEq>(
    configurations: &[&Configuration],
    value: impl Fn(&Configuration) -> T,
) -> Option<T> {
    let first = value(configurations.first()?);
    (configurations.iter().all(|each| value(each) == first)).then_some(first)
}

pub(super) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// Without the terminal's quotes.
fn as_sentence(note: &str) -> String {
    let note = note.replace('`', "");
    format!("{}.", capitalised(note.trim_end_matches('.')))
}

fn has_intervals(body: &Body) -> bool {
    match body {
        Body::Lines(chart) => chart.curves.iter().any(|curve| curve.look == Look::Range),
        Body::Rows(chart) => (chart.rows())
            .any(|row| matches!(row.mark, Mark::Bar { values, .. } if values[0] < values[2])),
        Body::HeatMap(_) | Body::Stack(_) => false,
    }
}
