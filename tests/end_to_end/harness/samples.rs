//! Inputs that tests of several topics use.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use flate2::{Compression, write::GzEncoder};

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Data that belongs to others. A test that reads it is `#[ignore = "needs ../shared"]`.
pub(crate) fn shared(path: &str) -> PathBuf {
    repository("../shared").join(path)
}

/// A path as one word of a command.
pub(crate) fn quoted(path: &Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into()
}

/// One gzip member. Members may be joined, so a small file can stand for a huge one.
pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A jobspec of an hour. `resources` is the inside of a YAML list.
pub(crate) fn jobspec(resources: &str) -> String {
    jobspec_with(resources, "duration: 3600")
}

/// The resources are on line 2, and the system attributes on line 3.
pub(crate) fn jobspec_with(resources: &str, system: &str) -> String {
    format!("version: 9999\nresources: [{resources}]\nattributes: {{system: {{{system}}}}}\n")
}

/// A workload of two jobs, which reads the jobspec in `file`.
pub(crate) fn asking_for(file: &str) -> String {
    format!("njobs = 2\n[[class]]\nruntime = 2000\njobspec = \"{file}\"\n")
}
