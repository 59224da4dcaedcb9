//! A plain list of shell commands, one on each line.

use hiersim_base::input::{InputError, LineReader, Source, table::Table};

use super::row::{CommonFields, Conventions, ParsedRow, Rows};

fn is_command(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#')
}

fn first_line(beginning: &str) -> &str {
    let mut lines = beginning.split(['\r', '\n']).map(str::trim);
    lines.find(|line| is_command(line)).unwrap_or("")
}

/// Whether it begins as only a command does, though that may look like TOML, JSON or SWF:
/// `THREADS=4 ./run`, `[ -f x ] || ./run` or `./run 1 2 3 4 5 6 7 8 9`.
pub(in crate::workload) fn is_unmistakable(beginning: &str) -> bool {
    let line = first_line(beginning);
    let words = shlex::split(line).unwrap_or_default();
    let [first, second, ..] = &words[..] else {
        return false;
    };
    let sets_variable = first.split_once('=').is_some_and(|(name, value)| {
        !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !value.is_empty()
            && !value.starts_with(['[', '{'])
    });
    let is_test = ["[", "[["].contains(&&**first) && second.starts_with(['-', '!']);
    let is_group = line.starts_with("{ ") && !line[1..].trim_start().starts_with(['"', '}']);
    let is_path = ["./", "../", "~/", "$"]
        .iter()
        .any(|start| first.starts_with(start));
    sets_variable || is_test || is_group || is_path
}

/// Whether its first word could name a program. Any text might, so other formats are tried first.
pub(super) fn may_be_list(beginning: &str) -> bool {
    let word = first_line(beginning).split(' ').next().unwrap_or("");
    let word = word.trim_end_matches(';');
    let is_binary = |c: char| c.is_control() && !c.is_ascii_whitespace();
    word.contains(char::is_alphabetic)
        && !word.contains([',', ';', '|', '\t'])
        && !word.starts_with(['<', '`'])
        && !word.ends_with(':')
        && !beginning.contains(is_binary)
}

/// Whether a table's header is really a command, such as `./plot --columns=id,start,end`.
pub(super) fn is_mistaken_for_header(table: &Table) -> bool {
    let first = table.headings().next().unwrap_or("");
    first.contains('/') || first.contains(" -")
}

pub(super) struct Commands {
    lines: LineReader,
    count: u64,
}

impl Commands {
    pub(super) fn open(source: &Source) -> Result<Commands, InputError> {
        Ok(Commands {
            lines: source.lines()?,
            count: 0,
        })
    }
}

impl Rows for Commands {
    fn next_row(&mut self) -> Result<Option<ParsedRow>, InputError> {
        loop {
            let line = self.lines.number() + 1;
            let Some(command) = self.lines.next_line()?.map(str::trim) else {
                return Ok(None);
            };
            if !is_command(command) {
                continue;
            } else if command.ends_with('\\') {
                return Err(self.lines.locate(InputError::new(
                    "the command ends in a backslash, but each line is a task of its own",
                    "put the whole command on one line",
                )));
            }
            self.count += 1;
            let mut digits = itoa::Buffer::new();
            let fields = CommonFields::of_task(digits.format(self.count), line);
            return Ok(Some(fields.into_task(command, |_| ())));
        }
    }

    fn conventions(&self) -> Conventions {
        Conventions::of_campaign()
    }
}
