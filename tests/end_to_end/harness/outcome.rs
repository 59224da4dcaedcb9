//! How a command ended, and what it printed.

use std::process::{Command, ExitStatus, Output};

pub(crate) struct Outcome {
    command: String,
    pub(crate) status: ExitStatus,
    /// Standard output.
    pub(crate) out: String,
    /// Standard error.
    pub(crate) messages: String,
}

impl Outcome {
    #[track_caller]
    pub(crate) fn of(command: &mut Command) -> Outcome {
        let output = command.output().unwrap();
        Outcome::new(command, output)
    }

    #[track_caller]
    pub(crate) fn new(command: &Command, output: Output) -> Outcome {
        Outcome {
            command: format!("{command:?}"),
            status: output.status,
            out: String::from_utf8(output.stdout).unwrap(),
            messages: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Outcome {
        assert_eq!(self.status.code(), Some(status), "{}", self.transcript());
        self
    }

    /// Looks for each phrase on standard error.
    #[track_caller]
    pub(crate) fn says(self, phrases: &[&str]) -> Outcome {
        self.assert_has(&self.messages, "standard error", phrases);
        self
    }

    /// Looks for each phrase on standard output.
    #[track_caller]
    pub(crate) fn prints(self, phrases: &[&str]) -> Outcome {
        self.assert_has(&self.out, "standard output", phrases);
        self
    }

    /// Bad input: status 2, the phrases, and a remedy.
    #[track_caller]
    pub(crate) fn refuses(self, phrases: &[&str]) -> Outcome {
        self.exits(2).says(phrases).says(&["\n  help: "])
    }

    /// The names of the vertices that `query`'s `simple` format marks as held.
    pub(crate) fn held(&self) -> Vec<&str> {
        let lines = self.out.lines().filter(|line| line.ends_with(":x]"));
        lines
            .filter_map(|line| line.trim_start_matches([' ', '-']).split('[').next())
            .collect()
    }

    #[track_caller]
    fn assert_has(&self, text: &str, stream: &str, phrases: &[&str]) {
        for phrase in phrases {
            assert!(
                text.contains(phrase),
                "no `{phrase}` on {stream} of {}",
                self.transcript()
            );
        }
    }

    fn transcript(&self) -> String {
        format!("{}\n{}{}", self.command, self.out, self.messages)
    }
}
