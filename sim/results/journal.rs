//! A file with a line of JSON for each finished run, which is only ever appended to.
//!
//! A kill or a full disk can tear only the last line, and a torn line does not parse.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use serde::{Serialize, de::DeserializeOwned};

use super::{WriteError, contents::JOURNAL};
use crate::input::InputError;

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
            let earlier = if continues {
                fs::read(&path)?
            } else {
                Vec::new()
            };
            let length = earlier
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |at| at as u64 + 1);
            file.set_len(length)?;
            Ok((file, length))
        };
        let file = Mutex::new(open().map_err(|cause| WriteError::new(&path, cause))?);
        Ok(Journal { path, file })
    }

    pub(crate) fn append(&self, entry: &impl Serialize) -> Result<(), WriteError> {
        let append = || {
            let mut line = serde_json::to_vec(entry)?;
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
    pub(crate) fn read<T: DeserializeOwned>(folder: &Path) -> Result<Vec<T>, InputError> {
        let path = folder.join(JOURNAL);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|cause| InputError::unreadable(&path, &cause))?,
        };
        let lines = bytes
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.ends_with(b"\n"));
        Ok(lines
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }
}
