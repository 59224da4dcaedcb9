//! Writes files so that they appear whole or not at all.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::input::InputError;

const TEMPORARY_PREFIX: &str = ".partial-";

/// Why a command that reads inputs and writes results failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {}\n  help: {}", shown(.path), reason(.cause), remedy(.cause))]
pub(crate) struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

impl WriteError {
    pub(crate) fn new(path: &Path, cause: io::Error) -> WriteError {
        let path = path.to_owned();
        WriteError { path, cause }
    }
}

/// Leaves out a temporary folder, which has gone by the time that the message is read.
fn shown(path: &Path) -> String {
    let text = path.display().to_string();
    let around = text
        .rsplit_once(TEMPORARY_PREFIX)
        .and_then(|(top, rest)| Some((top, rest.split_once(std::path::MAIN_SEPARATOR)?.1)));
    around.map_or(text.clone(), |(top, name)| format!("{name} under {top}"))
}

/// Without the name that `tempfile` adds.
fn reason(cause: &io::Error) -> String {
    let text = cause.to_string();
    text.split(" at path ")
        .next()
        .unwrap_or_default()
        .to_owned()
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "free some space, or write elsewhere"
        }
        io::ErrorKind::FileTooLarge => "raise the limit on file size (ulimit -f), or record less",
        io::ErrorKind::ResourceBusy => "another hiersim is writing there; wait for it to end",
        io::ErrorKind::BrokenPipe => "the program reading it has stopped",
        _ => "check that the folder exists and that you may write to it",
    }
}

/// The folder that a path is in, even if the path is a bare name.
pub(super) fn folder_of(path: &Path) -> &Path {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}

/// Makes temporary files and folders with the permissions of ordinary ones.
pub(super) fn temporary(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    builder
}

pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), WriteError> {
    let write = || {
        let mut file = temporary(0o666).tempfile_in(folder_of(path))?;
        file.write_all(bytes)?;
        file.persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().map_err(|cause| WriteError::new(path, cause))
}
