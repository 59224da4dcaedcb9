//! A file with a line of JSON for each finished run, which is only ever appended to.
//!
//! A kill or a full disk can tear only the last line, and a torn line does not parse.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use hiersim_base::input::InputError;

use super::{RunResult, WriteError, contents::JOURNAL};

pub(crate) struct Journal {
    path: PathBuf,
    /// With the length of its whole lines.
    file: Mutex<(File, u64)>,
}

impl Journal {
    /// Keeps the whole lines of an earlier journal if `continues`.
    pub(crate) fn open(folder: &Path, continues: bool) -> Result<Journal, WriteError> {
        let path = folder.join(JOURNAL);
        let open = || {
            let file = File::options().create(true).append(true).open(&path)?;
            let mut length = 0;
            if continues {
                for line in whole_lines(File::open(&path)?) {
                    length += line?.len() as u64;
                }
            }
            file.set_len(length)?;
            Ok((file, length))
        };
        let file = Mutex::new(open().map_err(|cause| WriteError::new(&path, cause))?);
        Ok(Journal { path, file })
    }

    pub(crate) fn append(&self, run: &RunResult) -> Result<(), WriteError> {
        let append = || {
            let mut line = serde_json::to_vec(run)?;
            line.push(b'\n');
            let (file, length) = &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner);
            if let Err(cause) = file.write_all(&line) {
                return file.set_len(*length).and(Err(cause));
            }
            *length += line.len() as u64;
            Ok(())
        };
        append().map_err(|cause| WriteError::new(&self.path, cause))
    }

    /// Leaves out lines that are torn or damaged, so those runs count as not done.
    pub(crate) fn read(
        folder: &Path,
        mut take: impl FnMut(RunResult) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let path = folder.join(JOURNAL);
        let unreadable = |cause| InputError::unreadable(&path, &cause);
        let file = match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened.map_err(unreadable)?,
        };
        for line in whole_lines(file) {
            if let Some(run) = RunResult::from_line(&line.map_err(unreadable)?) {
                take(run)?;
            }
        }
        Ok(())
    }
}

/// Each with its line feed. Only one is in memory at a time.
fn whole_lines(file: File) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut reader = BufReader::new(file);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match reader.read_until(b'\n', &mut line) {
            Ok(_) => line.ends_with(b"\n").then_some(Ok(line)),
            Err(cause) => Some(Err(cause)),
        }
    })
}
