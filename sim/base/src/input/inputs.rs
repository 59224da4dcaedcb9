//! The files that something was made from, so that no output replaces one of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{error::InputError, source::Source};

/// The same for every link to a file, and for every spelling of its path.
#[cfg(unix)]
type FileId = (u64, u64);
#[cfg(not(unix))]
type FileId = std::path::PathBuf;

/// The files that a machine, a workload, a simulation or a study was read from.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    ids: BTreeSet<FileId>,
    /// By name, as one file may be read through several sources.
    decoding_notes: BTreeMap<String, String>,
}

impl Inputs {
    /// Adds a source that has been read, or a clone of one.
    pub fn add(&mut self, source: Source) {
        if let Source::File(file) = &source {
            self.ids.extend(identify(file));
        }
        if let Some(note) = source.decoding_note() {
            self.decoding_notes.insert(source.name(), note);
        }
    }

    /// Adds all of `others`.
    pub fn merge(&mut self, others: &Inputs) {
        self.ids.extend(others.ids.iter().cloned());
        self.decoding_notes.extend(others.decoding_notes.clone());
    }

    /// Refuses an output that is one of these files, under whatever name.
    pub fn check_not_replaced(&self, output: &Path) -> Result<(), InputError> {
        if !identify(output).is_some_and(|id| self.ids.contains(&id)) {
            return Ok(());
        }
        Err(InputError::new(
            format!(
                "`{}` is an input of this command, and would be replaced",
                output.display()
            ),
            "write elsewhere; not even --force replaces an input",
        ))
    }

    /// A note for each file that had a byte that does not decode, in order of name.
    pub fn decoding_notes(&self) -> Vec<String> {
        self.decoding_notes.values().cloned().collect()
    }
}

impl Extend<Source> for Inputs {
    fn extend<I: IntoIterator<Item = Source>>(&mut self, sources: I) {
        for source in sources {
            self.add(source);
        }
    }
}

impl FromIterator<Source> for Inputs {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Inputs {
        let mut inputs = Inputs::default();
        inputs.extend(sources);
        inputs
    }
}

/// `None` unless it is a regular file: a terminal may well be both read and written.
pub fn identify(path: &Path) -> Option<FileId> {
    if !path.is_file() {
        return None;
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata().ok()?;
        Some((metadata.dev(), metadata.ino()))
    }
    #[cfg(not(unix))]
    path.canonicalize().ok()
}
