//! Writes a long CSV file without allocating for each field.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use hiersim_base::{
    input::table::escape_formula,
    time::{Delay, Time},
};
use hiersim_engine::workload::JobName;
use hiersim_resource::jobspec::IdSet;

use super::{RunFile, RunFolder, WriteError};

/// A CSV file that is written field by field, and keeps its first error until it is closed.
pub(super) struct CsvWriter {
    path: PathBuf,
    writer: csv::Writer<Box<dyn Write>>,
    row: csv::ByteRecord,
    field: Vec<u8>,
    error: Option<io::Error>,
}

impl CsvWriter {
    pub(super) fn create(
        folder: &RunFolder,
        file: RunFile,
        columns: &str,
    ) -> Result<CsvWriter, WriteError> {
        let (path, file) = folder.create(file)?;
        let mut table = CsvWriter {
            path,
            writer: csv::WriterBuilder::new()
                .buffer_capacity(1 << 16)
                .from_writer(file),
            row: columns.split(',').collect(),
            field: Vec::new(),
            error: None,
        };
        table.end_row();
        Ok(table)
    }

    pub(super) fn text(&mut self, text: &str) -> &mut CsvWriter {
        self.row.push_field(text.as_bytes());
        self
    }

    /// Text that came from a user's file.
    pub(super) fn label(&mut self, text: &str) -> &mut CsvWriter {
        self.text(&escape_formula(text))
    }

    pub(super) fn is_sound(&self) -> bool {
        self.error.is_none()
    }

    pub(super) fn count(&mut self, number: impl itoa::Integer) -> &mut CsvWriter {
        self.text(itoa::Buffer::new().format(number))
    }

    fn built(&mut self, build: impl FnOnce(&mut Vec<u8>)) -> &mut CsvWriter {
        self.field.clear();
        build(&mut self.field);
        self.row.push_field(&self.field);
        self
    }

    /// Empty for `None`.
    pub(super) fn seconds(&mut self, delay: impl Into<Option<Delay>>) -> &mut CsvWriter {
        self.built(|field| {
            delay
                .into()
                .into_iter()
                .for_each(|delay| delay.write_seconds(field))
        })
    }

    pub(super) fn time(&mut self, time: impl Into<Option<Time>>) -> &mut CsvWriter {
        self.seconds(time.into().map(|time| time - Time::ZERO))
    }

    pub(super) fn name(&mut self, name: &JobName) -> &mut CsvWriter {
        match name {
            JobName::Number(number) => self.count(*number),
            JobName::Text(text) => self.label(text),
        }
    }

    /// As in `0-3 8`.
    pub(super) fn ranges(&mut self, set: &IdSet) -> &mut CsvWriter {
        self.built(|field| {
            let mut digits = itoa::Buffer::new();
            for range in set.ranges() {
                field.extend_from_slice(digits.format(*range.start()).as_bytes());
                if range.end() > range.start() {
                    field.push(b'-');
                    field.extend_from_slice(digits.format(*range.end()).as_bytes());
                }
                field.push(b' ');
            }
            field.pop();
        })
    }

    pub(super) fn end_row(&mut self) {
        if let Err(error) = self.writer.write_byte_record(&self.row) {
            self.error.get_or_insert(super::table::io_cause(error));
        }
        self.row.clear();
    }

    pub(super) fn close(mut self) -> Result<(), WriteError> {
        let flushed = self.writer.flush();
        (self.error.map_or(flushed, Err)).map_err(|cause| WriteError::new(&self.path, cause))
    }
}
