//! Tells the formats of traces apart by their content.

use hiersim_base::input::{InputError, Source, named_enum, table::Table};

use super::{
    batsim,
    columns::{self, ColumnNames},
    commands::{self, Commands},
    flux, joblog,
    native::{self, Native},
    row::{Conventions, ParsedRow, Rows},
    sacct::{self, Sacct},
    sacct_json,
    swf::{self, Swf},
    wfformat,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Swf,
    Sacct,
    SacctJson,
    FluxJobs,
    Batsim,
    BatsimJobs,
    FluxFiction,
    Native,
    Commands,
    Joblog,
    Workflow,
}
named_enum!(Format, "trace format", {
    Swf => "SWF",
    Sacct => "sacct",
    SacctJson => "sacct-json",
    BatsimJobs => "jobs.csv",
    FluxJobs => "flux-jobs",
    Batsim => "Batsim",
    FluxFiction => "flux-fiction",
    Native => "native",
    Commands => "command-list",
    Joblog => "joblog",
    Workflow => "WfFormat",
});

impl Format {
    pub(super) fn of(
        source: &Source,
        beginning: &str,
        columns: &ColumnNames,
    ) -> Result<Format, InputError> {
        if beginning.trim().is_empty() {
            return Err(InputError::new(
                "the file is empty",
                "give a file that has jobs",
            ));
        }
        let is_command = commands::is_unmistakable(beginning);
        let format = if !is_command && beginning.trim_start().starts_with(['{', '[']) {
            Format::of_json(beginning)?
        } else if !is_command && swf::recognises(beginning) {
            Format::Swf
        } else {
            let is_list =
                (is_command || commands::may_be_list(beginning)) && !columns.renames_any();
            let table = find_table(source, columns)?;
            match table.filter(|table| !(is_list && commands::is_mistaken_for_header(table))) {
                Some(table) if joblog::COLUMNS.iter().all(|name| table.has(name)) => Format::Joblog,
                Some(table) => return Ok(Format::of_table(&table, columns)),
                None if is_list => Format::Commands,
                None => return Err(unknown()),
            }
        };
        let with_units: &[&str] = match format {
            Format::Swf => &["limit", "cores", "memory"],
            Format::Batsim => &["limit"],
            _ => &[],
        };
        columns.check_among(&[], with_units, &format!("{format} traces"))?;
        Ok(format)
    }

    fn of_json(beginning: &str) -> Result<Format, InputError> {
        let marks: [(&[&str], Format); 5] = [
            (&["schemaVersion", "runtimeInSeconds"], Format::Workflow),
            (&["t_submit"], Format::FluxJobs),
            (&["subtime", "nb_res", "profiles"], Format::Batsim),
            (
                &["submission", "allocation_nodes", "job_id"],
                Format::SacctJson,
            ),
            (&["jobs"], Format::FluxJobs),
        ];
        let has_key = |key: &&str| beginning.contains(&format!("\"{key}\""));
        let found = marks.into_iter().find(|(keys, _)| keys.iter().any(has_key));
        found.map(|(_, format)| format).ok_or_else(unknown)
    }

    fn of_table(table: &Table, columns: &ColumnNames) -> Format {
        // Other tables have a `State` or a `JobName` too.
        let marks = if columns.renames_any() {
            &sacct::COLUMNS[..2]
        } else {
            &sacct::COLUMNS[..]
        };
        let is_slurm_like = marks.iter().any(|name| table.has(name));
        // `job_id` is also how `sacct`'s first column may be spelt.
        let is_of_tasks = table.has("command") && !table.has("Elapsed") && !table.has("State");
        if table.has("runtime") || columns.names("runtime") || is_of_tasks {
            Format::Native
        } else if native::BATSIM_COLUMNS.iter().all(|name| table.has(name)) {
            Format::BatsimJobs
        } else if is_slurm_like && (table.is_slurm_layout() || table.has("State")) {
            Format::Sacct
        } else if is_slurm_like {
            Format::FluxFiction
        } else {
            Format::Native
        }
    }

    /// Whether its reader holds the whole file, so that streaming it would save nothing.
    pub(super) fn is_read_whole(self) -> bool {
        matches!(
            self,
            Format::SacctJson
                | Format::FluxJobs
                | Format::Batsim
                | Format::Joblog
                | Format::Workflow
        )
    }

    pub(super) fn open(
        self,
        source: &Source,
        columns: &ColumnNames,
    ) -> Result<Box<dyn Rows>, InputError> {
        let table = || find_table(source, columns)?.ok_or_else(unknown);
        let rows: Box<dyn Rows> = match self {
            Format::Swf => Box::new(Swf::open(source, columns)?),
            Format::Sacct | Format::FluxFiction => Box::new(Sacct::new(table()?, columns)?),
            Format::SacctJson => Box::new(sacct_json::read(&source.text_or_json()?)?),
            Format::FluxJobs => Box::new(flux::read(&source.text_or_json()?)?),
            Format::Batsim => Box::new(batsim::read(&source.text_or_json()?, columns)?),
            Format::BatsimJobs => Box::new(Native::of_batsim(table()?, columns)?),
            Format::Native => Box::new(Native::new(table()?, columns)?),
            Format::Commands => Box::new(Commands::open(source)?),
            Format::Joblog => Box::new(joblog::read(table()?)?),
            Format::Workflow => Box::new(wfformat::read(&source.text_or_json()?)?),
        };
        if !columns.leaves_out_any() {
            return Ok(rows);
        }
        let columns = columns.clone();
        Ok(Box::new(LeavingOut { rows, columns }))
    }
}

/// A reader, less what `--columns` leaves out.
struct LeavingOut {
    rows: Box<dyn Rows>,
    columns: ColumnNames,
}

impl Rows for LeavingOut {
    fn next_row(&mut self) -> Result<Option<ParsedRow>, InputError> {
        let mut parsed = self.rows.next_row()?;
        if let Some(ParsedRow::Use(row)) = &mut parsed {
            row.leave_out(&self.columns);
        }
        Ok(parsed)
    }

    fn notes(&self) -> Vec<String> {
        self.rows.notes()
    }

    fn conventions(&self) -> Conventions {
        self.rows.conventions()
    }
}

fn find_table(source: &Source, names: &ColumnNames) -> Result<Option<Table>, InputError> {
    let mut known: Vec<&str> = [
        &columns::ours()[..],
        &sacct::COLUMNS,
        &native::BATSIM_COLUMNS,
        &joblog::COLUMNS,
    ]
    .concat();
    known.extend(names.theirs());
    match Table::open(source, &known)? {
        None => Table::open_with_column(source, "command"),
        found => Ok(found),
    }
}

fn unknown() -> InputError {
    InputError::new(
        "this is not a kind of workload that hiersim reads",
        "give a list of commands, a TOML definition, SWF, WfFormat, GNU parallel's joblog, Batsim's \
         JSON or jobs.csv, the output of `sacct` with its header or of `flux jobs --json`, or a CSV \
         file with the header job_id,submit,runtime,cores. For \
         any other table, name its columns, as in --columns submit=submit_time",
    )
}
