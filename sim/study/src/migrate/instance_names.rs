//! The names of instances. Up to the second release the root was `0`, so its children `0.1` and
//! `0.10` read as one number.
//!
//! Renaming twice does no harm. It must not, since a run stays of its release when it is saved again.

use std::io::{self, BufRead, Write};

use csv::{ByteRecord, ReaderBuilder, WriterBuilder};
use hiersim_engine::hierarchy::ROOT_NAME;
use serde_json::{Map, Value};

use crate::results::{Manifest, RunFile};

const OLD_ROOT: &str = "0";
/// The last `MODEL_REVISION` that had the old names.
pub(crate) const LAST_REVISION: u32 = 2;
/// What stands before a name in a warning or an error.
const BEFORE_A_NAME: [&str; 2] = ["instance ", "--watch names "];
/// In `trace.json`.
const PROCESS_NAME: &str = r#""name":"process_name","args":{"name":"instance "#;
/// In `decisions.csv`, a child is a job of its parent.
const CHILD_JOB: &str = "instance-";

/// Some text of our own, with the old names. The hashes in baselines and manifests are of those,
/// and cannot be migrated, so today's hashes are too.
pub(crate) fn as_hashed(text: &str) -> String {
    text.replace(ROOT_NAME, OLD_ROOT)
}

/// `None` unless the text starts with an old name.
fn renamed(text: &str) -> Option<String> {
    let rest = text.strip_prefix(OLD_ROOT)?;
    (!rest.starts_with(|next: char| next.is_alphanumeric())).then(|| format!("{ROOT_NAME}{rest}"))
}

fn rename_after(before: &str, text: &str) -> String {
    let mut parts = text.split(before);
    let first = parts.next().map(str::to_owned);
    let rest = parts.map(|part| renamed(part).unwrap_or_else(|| part.to_owned()));
    Vec::from_iter(first.into_iter().chain(rest)).join(before)
}

fn in_message(message: &mut String) {
    for before in BEFORE_A_NAME {
        *message = rename_after(before, message);
    }
}

pub(crate) fn in_manifest(manifest: &mut Manifest) {
    manifest.focus = rename_after(",", &rename_after("--watch ", &manifest.focus));
    for each in &mut manifest.warnings {
        // One that is of no run is about the inputs.
        if each.run.is_some() {
            in_message(&mut each.warning);
        }
    }
    for failed in &mut manifest.failures {
        in_message(&mut failed.error);
    }
}

/// A line of the journal.
pub(super) fn in_saved_run(run: &mut Value) {
    let warnings = run.get_mut("warnings").and_then(Value::as_array_mut);
    for warning in warnings.into_iter().flatten() {
        if let Value::String(text) = warning {
            in_message(text);
        }
    }
    if let Some(diagnosis) = run.get_mut("diagnosis").and_then(Value::as_object_mut) {
        in_each(diagnosis, "groups", "/example");
        in_each(diagnosis, "outliers", "/0");
        in_each(diagnosis, "instances", "/name");
        if let Some(gantt) = diagnosis.get_mut("gantt").and_then(Value::as_object_mut) {
            in_each(gantt, "jobs", "/1");
        }
    }
}

/// Renames what is at `pointer` in each item of a list.
fn in_each(object: &mut Map<String, Value>, list: &str, pointer: &str) {
    let items = object.get_mut(list).and_then(Value::as_array_mut);
    for name in (items.into_iter().flatten()).filter_map(|item| item.pointer_mut(pointer)) {
        if let Some(new) = name.as_str().and_then(renamed) {
            *name = new.into();
        }
    }
}

/// Goes by the first instance that the file names.
pub(crate) fn are_old_in(file: RunFile, text: impl BufRead) -> io::Result<bool> {
    if file == RunFile::Trace {
        let first_event = text.lines().nth(1).transpose()?.unwrap_or_default();
        return Ok(rename_after(PROCESS_NAME, &first_event) != first_event);
    }
    let mut table = ReaderBuilder::new().flexible(true).from_reader(text);
    let columns = NameColumns::of(table.byte_headers()?);
    let first = table.byte_records().next().transpose()?;
    Ok(first.is_some_and(|row| columns.renamed(&row) != row))
}

/// Copies a file with nothing changed but the names. Only one line is in memory at a time.
pub(crate) fn in_file(file: RunFile, from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    if file == RunFile::Trace {
        for line in from.lines() {
            writeln!(to, "{}", rename_after(PROCESS_NAME, &line?))?;
        }
        return to.flush();
    }
    let mut table = ReaderBuilder::new().flexible(true).from_reader(from);
    let mut copy = WriterBuilder::new().flexible(true).from_writer(to);
    let header = table.byte_headers()?;
    let columns = NameColumns::of(header);
    copy.write_byte_record(header)?;
    for row in table.byte_records() {
        copy.write_byte_record(&columns.renamed(&row?))?;
    }
    copy.flush()
}

/// The places of a table's columns that hold names.
struct NameColumns {
    instance: Option<usize>,
    parent: Option<usize>,
    /// Only of `decisions.csv`.
    decided_job: Option<usize>,
}

impl NameColumns {
    fn of(header: &ByteRecord) -> NameColumns {
        let place = |name: &str| header.iter().position(|each| each == name.as_bytes());
        NameColumns {
            instance: place("instance"),
            parent: place("parent"),
            decided_job: place("operation").and(place("job_id")),
        }
    }

    fn renamed(&self, row: &ByteRecord) -> ByteRecord {
        let text = |place: Option<usize>| str::from_utf8(row.get(place?)?).ok();
        let new_cell = |place: Option<usize>| {
            let cell = text(place)?;
            if place == self.decided_job {
                let child = cell.strip_prefix(CHILD_JOB)?;
                let is_own_child = child.rsplit_once('.')?.0 == text(self.instance)?;
                let child = renamed(child).filter(|_| is_own_child)?;
                Some(format!("{CHILD_JOB}{child}"))
            } else {
                renamed(cell).filter(|_| place == self.instance || place == self.parent)
            }
        };
        let mut new = ByteRecord::with_capacity(row.as_slice().len(), row.len());
        for (place, cell) in row.iter().enumerate() {
            let is_name = [self.instance, self.parent, self.decided_job].contains(&Some(place));
            let name = is_name.then(|| new_cell(Some(place))).flatten();
            new.push_field(name.as_ref().map_or(cell, String::as_bytes));
        }
        new
    }
}
