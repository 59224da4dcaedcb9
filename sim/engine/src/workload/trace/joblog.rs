//! The log that GNU parallel writes with `--joblog`.

use std::borrow::Cow;

use hiersim_base::input::{InputError, table::Table};
use rustc_hash::FxHashMap;

use super::{
    json::Parsed,
    row::{CommonFields, Conventions, ParsedRow, Row, Rule},
};

/// The columns that tell it from other tables.
pub(super) const COLUMNS: [&str; 2] = ["Seq", "JobRuntime"];

const EARLIER_ATTEMPT: Rule = "an earlier attempt at a task";
const FAILED: Rule = "failed, so the time until it did";

/// A spreadsheet quotes a command that has quotes in it, even between tabs.
fn unquoted(command: &str) -> Cow<'_, str> {
    let inner = (command.strip_prefix('"')).and_then(|rest| rest.strip_suffix('"'));
    let is_quoted =
        |inner: &&str| inner.contains("\"\"") && !inner.replace("\"\"", "").contains('"');
    (inner.filter(is_quoted)).map_or(command.into(), |inner| inner.replace("\"\"", "\"").into())
}

/// It lists tasks as they ended, and they are put back in the order in which they were given.
pub(super) fn read(table: Table) -> Result<Parsed, InputError> {
    // GNU parallel quotes nothing. A spreadsheet that saves its log with other delimiters does.
    let mut table = if table.delimiter() == '\t' {
        table.without_quoting()?
    } else {
        table
    };
    let (seq, runtime) = (table.require(&["Seq"])?, table.require(&["JobRuntime"])?);
    let command = table.require(&["Command"])?;
    let ends = [table.column(&["Exitval"])?, table.column(&["Signal"])?];
    let (mut rows, mut skipped): (Vec<((u32, u64), Row)>, _) = (Vec::new(), Vec::new());
    // By number and command: its position in `rows`. By number: the commands that have had it.
    let (mut known, mut uses) = (FxHashMap::default(), FxHashMap::<u64, u32>::default());
    while table.advance()? {
        if table.delimiter() == '\t' && table.is_last(command) {
            table.absorb_surplus(command);
        }
        table.check_width()?;
        let missing = |column| table.refuse(column, "is missing", "correct the line, or remove it");
        let number = table.count(Some(seq))?.ok_or_else(|| missing(seq))?;
        // It writes a line break as a NUL.
        let text = unquoted(table.verbatim(command)).replace('\0', "\n");
        let at = *known.entry((number, text.clone())).or_insert(rows.len());
        // Runs that were appended to one log each count from 1.
        let run = match rows.get(at) {
            Some(&((run, _), _)) => run,
            None => *uses
                .entry(number)
                .and_modify(|runs| *runs += 1)
                .or_insert(1),
        };
        let id = if run == 1 {
            number.to_string()
        } else {
            format!("{number}.{run}")
        };
        let fields = CommonFields {
            runtime: Some(
                table
                    .length(Some(runtime))?
                    .ok_or_else(|| missing(runtime))?,
            ),
            ..CommonFields::of_task(&id, table.line())
        };
        let has_failed = ends
            .iter()
            .any(|&column| !["", "0", "0.0"].contains(&table.text(column)));
        let parsed = fields.into_task(&text, |row| {
            row.repairs.extend(has_failed.then_some(FAILED))
        });
        match (parsed, rows.get_mut(at)) {
            (ParsedRow::Skip(rule), _) => skipped.push(rule),
            (ParsedRow::Use(row), None) => rows.push(((run, number), row)),
            (ParsedRow::Use(row), Some((_, earlier))) => {
                *earlier = row;
                skipped.push(EARLIER_ATTEMPT);
            }
        }
    }
    rows.sort_by_key(|&(place, _)| place);
    let rows = rows.into_iter().map(|(_, row)| row).collect();
    Ok(Parsed::new(
        rows,
        skipped,
        Vec::new(),
        Conventions::of_campaign(),
    ))
}
