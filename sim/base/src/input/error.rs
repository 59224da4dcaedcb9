//! The one error that bad input gives: where, what, and what to do.

use std::{fmt, io, path::Path};

/// Something wrong with a file or a setting.
///
/// It prints as `file:line: problem`, with the remedy on a second line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    file: Option<String>,
    line: Option<u64>,
    problem: String,
    remedy: String,
}

impl InputError {
    #[doc(hidden)]
    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError(Box::new(Details {
            file: None,
            line: None,
            problem: shortened(problem.into()),
            remedy: remedy.into(),
        }))
    }

    #[doc(hidden)]
    pub fn unreadable(path: &Path, cause: &io::Error) -> InputError {
        let remedy = match cause.kind() {
            io::ErrorKind::NotFound => "check the path",
            io::ErrorKind::IsADirectory => "name a file, not a folder",
            io::ErrorKind::PermissionDenied => "check the file's permissions",
            _ => "check that the file is whole, and is text or gzipped text",
        };
        InputError::new(format!("cannot read it: {cause}"), remedy)
            .in_file(&path.display().to_string())
    }

    /// The innermost reader knows best, so a file that is already named stays.
    #[doc(hidden)]
    pub fn in_file(mut self, file: &str) -> InputError {
        self.0.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Has no effect once a line or a file is known: the line would belong to another file.
    #[doc(hidden)]
    pub fn at_line(mut self, line: u64) -> InputError {
        if self.0.file.is_none() && line > 0 {
            self.0.line.get_or_insert(line);
        }
        self
    }

    /// For errors that travel through a parser's own error type.
    #[doc(hidden)]
    pub fn in_one_line(&self) -> String {
        format!("{}; {}", self.0.problem, self.0.remedy)
    }

    /// The file at fault, if the input came from one.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// What is wrong.
    pub fn problem(&self) -> &str {
        &self.0.problem
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        &self.0.remedy
    }
}

/// A problem may quote a value of any length from the file. Its two ends say what is wrong.
fn shortened(text: String) -> String {
    const KEPT_AT_EACH_END: usize = 1000;
    if text.len() <= 3 * KEPT_AT_EACH_END {
        return text;
    }
    let head = text.floor_char_boundary(KEPT_AT_EACH_END);
    let tail = text.ceil_char_boundary(text.len() - KEPT_AT_EACH_END);
    format!("{} ... {}", &text[..head], &text[tail..])
}

impl fmt::Display for Details {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(out, "{file}:{line}: ")?,
            (Some(file), None) => write!(out, "{file}: ")?,
            (None, Some(line)) => write!(out, "line {line}: ")?,
            (None, None) => {}
        }
        write!(out, "{}\n  help: {}", self.problem, self.remedy)
    }
}
