//! What a TOML definition of a workload may say.

use hiersim_base::{
    input::{InputError, Source},
    labels::Labels,
};
use hiersim_resource::jobspec::{Jobspec, Refusal};
use serde::Deserialize;
use toml::Spanned;

use super::{
    arrivals::{self, Arrivals},
    class::Class,
    mix::Mix,
};
use crate::workload::{WorkloadOptions, job::check_job_count, size::Size};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stated {
    /// `Source::toml` has checked it.
    #[serde(rename = "format_version")]
    _version: Option<u32>,
    njobs: Option<Spanned<u64>>,
    stages: Option<Spanned<u64>>,
    #[serde(default)]
    fit_machine: bool,
    arrivals: Option<Spanned<arrivals::Stated>>,
    class: Vec<Spanned<Class>>,
}

#[derive(Debug)]
pub(in crate::workload) struct Definition {
    pub(super) njobs: u64,
    /// Equal runs of jobs, with a barrier between one and the next.
    pub(super) stages: u64,
    /// Whether sizes are cut to the machine's.
    pub(super) fit_machine: bool,
    pub(super) arrivals: Arrivals,
    pub(super) classes: Vec<(Class, Option<Jobspec>)>,
    pub(super) mix: Mix,
    sources: Vec<Source>,
}

impl Definition {
    /// Whether the first line that is not a comment is a TOML key or table.
    pub(in crate::workload) fn recognises(beginning: &str) -> bool {
        let mut lines = beginning.lines().map(str::trim);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
        let is_key = |key: &str| {
            let key = key.trim().trim_matches('"');
            !key.is_empty()
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        };
        // Excel's `sep=;` above a table only looks like TOML.
        first
            .filter(|line| !line.starts_with("sep="))
            .is_some_and(|line| match line.strip_prefix('[') {
                Some(table) => (table.trim_start_matches('[').split_once(']'))
                    .is_some_and(|(name, _)| is_key(name)),
                None => line.split_once('=').is_some_and(|(key, _)| is_key(key)),
            })
    }

    pub(in crate::workload) fn read(source: &Source) -> Result<Definition, InputError> {
        let (stated, text) = source.toml()?;
        Definition::check(stated, &text, source).map_err(|error| error.in_file(&source.name()))
    }

    fn check(stated: Stated, text: &str, source: &Source) -> Result<Definition, InputError> {
        let at = |span: std::ops::Range<usize>| {
            move |error: InputError| error.at_line(Source::line_at(text, span.start))
        };
        if let Some(stages) = stated
            .stages
            .as_ref()
            .filter(|stages| *stages.get_ref() == 0)
        {
            return Err(at(stages.span())(InputError::new(
                "`stages` is 0",
                "give 1 or more",
            )));
        }
        let arrivals = match stated.arrivals {
            Some(stated) => stated.get_ref().check().map_err(at(stated.span()))?,
            None => Arrivals::default(),
        };
        let (mut classes, mut sources) = (Vec::new(), vec![source.clone()]);
        let spans: Vec<_> = stated.class.iter().map(Spanned::span).collect();
        for class in stated.class {
            class.get_ref().check().map_err(at(class.span()))?;
            let class = class.into_inner();
            let file = class
                .jobspec
                .as_ref()
                .map(|path| Source::File(source.beside(path).into()));
            let jobspec = file.as_ref().map(Jobspec::read).transpose();
            classes.push((class, jobspec.map_err(Refusal::into_error)?));
            sources.extend(file.filter(|file| !sources.contains(file)));
        }
        if classes.is_empty() {
            return Err(InputError::new(
                "there is no class of jobs",
                "add a [[class]] table",
            ));
        }
        let mix = Mix::of(&classes.iter().map(|(class, _)| class).collect::<Vec<_>>())
            .map_err(|(index, error)| at(spans[index].clone())(error))?;
        let span = stated
            .njobs
            .as_ref()
            .map_or(spans[0].clone(), Spanned::span);
        Ok(Definition {
            njobs: job_count(stated.njobs.map(Spanned::into_inner), &mix).map_err(at(span))?,
            stages: stated.stages.map_or(1, Spanned::into_inner),
            fit_machine: stated.fit_machine,
            arrivals,
            mix,
            classes,
            sources,
        })
    }

    pub(in crate::workload) fn jobs_at_once(&self, options: &WorkloadOptions) -> u64 {
        if self.arrivals.is_at_once() && options.load.is_none() {
            options.njobs.unwrap_or(self.njobs) / self.stages
        } else {
            1
        }
    }

    /// Whether a class lists a fraction for its memory, and no jobspec file ties it to whole units.
    pub(in crate::workload) fn counts_megabytes(&self) -> bool {
        let mut laws = self
            .classes
            .iter()
            .filter_map(|(class, _)| class.memory.as_ref());
        let mut files = self.classes.iter().filter_map(|(_, file)| file.as_ref());
        laws.any(|law| law.lists_a_fraction())
            && files.all(|file| Size::of_jobspec(file).memory == 0)
    }

    pub(in crate::workload) fn has_dependencies(&self) -> bool {
        self.stages > 1 || self.classes.iter().any(|(class, _)| class.after.is_some())
    }

    pub(in crate::workload) fn labels(&self) -> Vec<Labels> {
        self.classes
            .iter()
            .map(|(class, _)| class.labels())
            .collect()
    }

    pub(in crate::workload) fn sources(&self) -> &[Source] {
        &self.sources
    }
}

/// `njobs` may be left out if every class has a count.
fn job_count(njobs: Option<u64>, mix: &Mix) -> Result<u64, InputError> {
    let counted = mix.counted_jobs();
    let count = match (njobs, mix.has_drawn_classes()) {
        (None, true) => {
            return Err(InputError::new(
                "missing field `njobs`",
                "add it, or give every class a `count`",
            ));
        }
        (Some(njobs), has_drawn) if njobs < counted || njobs > counted && !has_drawn => {
            return Err(InputError::new(
                format!("`njobs` is {njobs}, but the classes count {counted} jobs"),
                "correct it. It may be left out if every class has a `count`",
            ));
        }
        (njobs, _) => njobs.unwrap_or(counted),
    };
    check_job_count(count).map(|()| count)
}
