//! What sets a table of tasks apart from other native traces. The launch script reads such a table,
//! and writes one as its trace.

use hiersim_base::input::{
    InputError,
    table::{Column, Table, unescape_formula},
};

use super::{
    columns::ColumnNames,
    row::{CommonFields, ParsedRow, Row, Rule},
};

/// The columns that tell the launch script's trace from other tables.
const RECORD_COLUMNS: [&str; 3] = ["leaf", "t_submit", "state"];

const COMMENT: Rule = "commented out";
const NOT_DONE: Rule = "not done, so as long as its estimate";
const NO_ESTIMATE: Rule = "not done and no estimate, so the mean run time of the others";
const HELD: Rule = "urgency 0, which would hold it, so 1";
const UNHEEDED: Rule = "a cancellation or demands, which no task can have, so none";

pub(super) struct TaskTable {
    command: Option<Column>,
    /// Set if it is the record of a run.
    state: Option<Column>,
    has_ids: bool,
    count: u64,
}

impl TaskTable {
    /// `None` if its rows are no tasks. In a data set, a `command` counts only if `--columns` names it.
    pub(super) fn of(
        table: &Table,
        names: &ColumnNames,
        has_ids: bool,
    ) -> Result<Option<TaskTable>, InputError> {
        let command = names.find(table, "command", &["command"])?;
        let command = command.filter(|_| !names.renames_any() || names.names("command"));
        let is_record = RECORD_COLUMNS.iter().all(|name| table.has(name));
        let state = if is_record {
            table.column(&["state"])?
        } else {
            None
        };
        Ok(command.or(state).map(|_| TaskTable {
            command,
            state,
            has_ids,
            count: 0,
        }))
    }

    pub(super) fn is_record(&self) -> bool {
        self.state.is_some()
    }

    /// Why the present row is no task, if it is none.
    pub(super) fn skips(&self, table: &Table) -> Option<Rule> {
        (!self.is_record() && table.text(Column(0)).starts_with('#')).then_some(COMMENT)
    }

    pub(super) fn has_command(&self, table: &Table) -> bool {
        self.is_record() || !table.text(self.command).is_empty()
    }

    /// For the present row, which is a task. Without a column of ids, that is its id.
    pub(super) fn next_number(&mut self) -> Option<String> {
        self.count += 1;
        (!self.has_ids).then(|| self.count.to_string())
    }

    pub(super) fn row(
        &self,
        table: &Table,
        mut fields: CommonFields,
        finish: impl FnOnce(&mut Row),
    ) -> Result<ParsedRow, InputError> {
        if fields.id.is_empty() {
            return Err(table.locate(InputError::new(
                "the task has no id",
                "give each task its own",
            )));
        }
        let is_not_done = self.is_record() && table.text(self.state) != "done";
        // A trace that has no commands has no estimates either, but how long the task ran.
        if is_not_done && self.command.is_none() {
            fields.runtime = None;
        }
        let repair = is_not_done.then_some(fields.runtime.map_or(NO_ESTIMATE, |_| NOT_DONE));
        Ok(
            fields.into_task(unescape_formula(table.verbatim(self.command)), |row| {
                if self.command.is_none() {
                    row.repairs.clear();
                }
                finish(row);
                row.repairs.extend(repair);
                if row.job.urgency == 0 {
                    row.job.urgency = 1;
                    row.repairs.push(HELD);
                }
                if row.job.cancel.take().is_some()
                    | !std::mem::take(&mut row.size.demands).is_empty()
                {
                    row.repairs.push(UNHEEDED);
                }
            }),
        )
    }
}
