//! Writes files so that they appear whole or not at all.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use hiersim_base::input::InputError;

const TEMPORARY_PREFIX: &str = ".partial-";

/// Why something was not written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// What was asked for is at fault, such as an output that is also an input.
    #[error(transparent)]
    Refused(#[from] InputError),
    /// The system refused, as it does when a disk is full.
    #[error("cannot write {}: {}\n  help: {}", shown(.path), reason(.cause), remedy(.cause))]
    Failed {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl WriteError {
    #[doc(hidden)]
    pub fn new(path: &Path, cause: io::Error) -> WriteError {
        let path = path.to_owned();
        WriteError::Failed { path, cause }
    }
}

/// Refuses a file that exists, unless `force` is set.
pub fn check_replaceable(path: &Path, force: bool) -> Result<(), InputError> {
    if path.exists() && !force {
        Err(needs_force(format!("`{}` already exists", path.display())))
    } else {
        Ok(())
    }
}

pub(super) fn needs_force(problem: String) -> InputError {
    InputError::new(problem, "write elsewhere, or add --force to replace it")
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
        io::ErrorKind::ResourceBusy => {
            "another hiersim is writing there; wait for it to end, or choose another --out"
        }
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

pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), WriteError> {
    write_with(path, |file| {
        file.write_all(bytes)
            .map_err(|cause| WriteError::new(path, cause))
    })
}

/// The file takes its place once `fill` has succeeded.
pub fn write_with<T, E: From<WriteError>>(
    path: &Path,
    fill: impl FnOnce(&mut File) -> Result<T, E>,
) -> Result<T, E> {
    let failed = |cause| WriteError::new(path, cause);
    let mut file = temporary(0o666)
        .tempfile_in(folder_of(path))
        .map_err(failed)?;
    let filled = fill(file.as_file_mut())?;

    file.persist(path)
        .map_err(|failure| failed(failure.error))?;
    Ok(filled)
}
