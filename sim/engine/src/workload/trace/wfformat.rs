//! A workflow in WfFormat, the JSON of WfCommons, in versions 1.4 to 1.6 of its schema.
//!
//! From 1.5 on, the graph and what was measured are two lists, whose tasks go by `id`. Before that
//! there is one list, and they go by `name`.

use hiersim_base::input::{InputError, Scalar, json_error};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    json::{JobReader, Parsed, seconds},
    labeller::Labeller,
    memory::{Memory, MemoryUnit, Per},
    row::{CommonFields, Conventions, ParsedRow},
};
use crate::workload::{JobName, size::Size};

const VERSIONS: [&str; 3] = ["1.4", "1.5", "1.6"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Instance<'a> {
    schema_version: Scalar,
    #[serde(borrow)]
    workflow: Workflow<'a>,
}

#[derive(Deserialize)]
struct Workflow<'a> {
    #[serde(borrow, default)]
    tasks: Vec<&'a RawValue>,
    #[serde(borrow)]
    specification: Option<TaskList<'a>>,
    #[serde(borrow)]
    execution: Option<TaskList<'a>>,
}

#[derive(Deserialize)]
struct TaskList<'a> {
    #[serde(borrow, default)]
    tasks: Vec<&'a RawValue>,
}

/// An entry of any of the lists.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Task {
    id: Option<Scalar>,
    name: Option<Scalar>,
    category: Option<Scalar>,
    parents: Vec<Scalar>,
    children: Vec<Scalar>,
    runtime_in_seconds: Option<Scalar>,
    #[serde(alias = "cores")]
    core_count: Option<f64>,
    memory_in_bytes: Option<f64>,
    command: Option<Command>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Command {
    program: String,
    arguments: Vec<Scalar>,
}

impl Command {
    /// Its arguments are words for a shell, with redirections among them. Some begin with the program.
    fn line(&self) -> String {
        let arguments = || self.arguments.iter().map(|Scalar(word)| word.as_str());
        let first = arguments().next().and_then(|word| word.rsplit('/').next());
        let program = Some(&*self.program).filter(|&program| first != Some(program));
        let words: Vec<_> = program.into_iter().chain(arguments()).collect();
        words.join(" ").trim().to_owned()
    }
}

fn text(value: &Option<Scalar>) -> Option<&str> {
    (value.as_ref().map(|Scalar(text)| text.trim())).filter(|text| !text.is_empty())
}

/// Each with its line.
fn parse_all<'a>(document: &'a str, list: &[&'a RawValue]) -> Result<Vec<(Task, u64)>, InputError> {
    let mut reader = JobReader::new(document);
    list.iter().map(|raw| reader.parse(raw)).collect()
}

pub(super) fn read(document: &str) -> Result<Parsed, InputError> {
    let Instance {
        schema_version: Scalar(version),
        workflow,
    } = serde_json::from_str(document).map_err(|error| json_error(&error, "WfFormat", 1))?;
    if !VERSIONS.contains(&version.trim()) {
        return Err(InputError::new(
            format!("the workflow is in version {version} of WfFormat"),
            "convert it to version 1.4, 1.5 or 1.6, as WfFormat's own migration script does",
        ));
    }
    let goes_by_id = workflow.specification.is_some();
    let graph = parse_all(
        document,
        workflow
            .specification
            .as_ref()
            .map_or(&workflow.tasks, |it| &it.tasks),
    )?;
    let runs = parse_all(
        document,
        workflow.execution.as_ref().map_or(&[], |it| &it.tasks),
    )?;
    let runs: FxHashMap<_, _> = (runs.iter())
        .map(|entry| (text(&entry.0.id), entry))
        .collect();

    let mut ids = Vec::new();
    let mut parents: FxHashMap<&str, Vec<JobName>> = FxHashMap::default();
    for (task, line) in &graph {
        let (key, id) = if goes_by_id {
            ("id", &task.id)
        } else {
            ("name", &task.name)
        };
        let lacking =
            || InputError::new(format!("the task has no `{key}`"), "add it").at_line(*line);
        let id = text(id).ok_or_else(lacking)?;
        ids.push(id);
        // An edge may be listed at either end.
        let stated = task
            .parents
            .iter()
            .map(|Scalar(parent)| JobName::new(parent.trim()));
        parents.entry(id).or_default().extend(stated);
        for Scalar(child) in &task.children {
            parents
                .entry(child.trim())
                .or_default()
                .push(JobName::new(id));
        }
    }

    let (mut reader, mut labeller) = (JobReader::new(document), Labeller::default());
    for (entry, id) in graph.iter().zip(ids) {
        let run = runs.get(&Some(id)).copied().unwrap_or(entry);
        let after = parents.remove(id).unwrap_or_default();
        reader.add(into_row(id, entry, run, after, &mut labeller)?);
    }
    Ok(reader.finish(labeller.note(), Conventions::of_campaign()))
}

fn into_row(
    id: &str,
    (task, line): &(Task, u64),
    (run, run_line): &(Task, u64),
    after: Vec<JobName>,
    labeller: &mut Labeller,
) -> Result<ParsedRow, InputError> {
    let program = (run.command.as_ref().map(|command| command.program.trim()))
        .filter(|name| !name.is_empty());
    let class = (text(&task.category).or(program)).or(text(&task.name).filter(|&name| name != id));
    let fields = CommonFields {
        runtime: seconds("runtimeInSeconds", run.runtime_in_seconds.as_ref())
            .map_err(|error| error.at_line(*run_line))?,
        size: Size::of_cores(run.core_count.map_or(0, |cores| cores.ceil() as u64)),
        labels: labeller.labels(class.unwrap_or(""), "", ""),
        ..CommonFields::of_task(id, *line)
    };
    let command = run.command.as_ref().map(Command::line).unwrap_or_default();
    Ok(fields.into_task(&command, |row| {
        row.after = after;
        row.memory = Memory::new(
            run.memory_in_bytes.unwrap_or(0.0),
            MemoryUnit::of(1, Per::Job),
        );
    }))
}
