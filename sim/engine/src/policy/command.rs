//! The policies that `--policy NAME=COMMAND` names.

use std::{fmt, path::Path, str::FromStr, time::Duration};

use hiersim_base::input::{InputError, Source};

/// A policy that is a program of its own, parsed from `NAME=COMMAND`.
///
/// No setting makes one, so no study, hierarchy or saved result can start a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyCommand {
    /// What settings call it.
    #[doc(hidden)]
    pub name: String,
    /// The program and its arguments. No shell sees them.
    #[doc(hidden)]
    pub words: Vec<String>,
    /// The longest wait for an answer.
    #[doc(hidden)]
    pub timeout: Duration,
}

impl PolicyCommand {
    /// The words that name files: the program, and any script that it is given.
    pub(crate) fn files(&self) -> impl Iterator<Item = Source> {
        let files = self.words.iter().filter(|word| Path::new(word).is_file());
        files.map(|word| Source::File(word.into()))
    }

    /// Its words, with a hash in place of each that names a file, as that likely holds the policy's
    /// code. An interpreter goes by its name, since it may differ from host to host.
    #[doc(hidden)]
    pub fn identity(&self) -> Result<Vec<String>, InputError> {
        let is_file = |word: &String| Path::new(word).is_file();
        let is_interpreted = self.words[1..].iter().any(is_file);
        let identify = |(position, word): (usize, &String)| {
            if is_file(word) && !(position == 0 && is_interpreted) {
                Source::File(word.into()).sha256()
            } else {
                Ok(word.clone())
            }
        };
        self.words.iter().enumerate().map(identify).collect()
    }
}

impl FromStr for PolicyCommand {
    type Err = InputError;

    fn from_str(text: &str) -> Result<PolicyCommand, InputError> {
        let (name, command) = text.split_once('=').unwrap_or((text, ""));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        match shlex::split(command) {
            _ if name.is_empty() || !name.chars().all(is_plain) => Err(InputError::new(
                format!("`{name}` cannot be the name of a policy"),
                "use letters, digits, - and _, as in --policy 'mine=python3 mine.py'",
            )),
            Some(words) if !words.is_empty() => Ok(PolicyCommand {
                name: name.to_owned(),
                words,
                timeout: Duration::from_secs(10),
            }),
            _ => Err(InputError::new(
                format!("policy `{name}` has no command, or one with an open quote"),
                "write it as in --policy 'mine=python3 mine.py'",
            )),
        }
    }
}

/// As the flag takes it.
impl fmt::Display for PolicyCommand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // Only a NUL cannot be quoted, and no command line has one.
        let command = shlex::try_join(self.words.iter().map(String::as_str));
        write!(out, "{}={}", self.name, command.unwrap_or_default())
    }
}
