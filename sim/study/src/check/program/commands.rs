//! Reads a user's script of `resource-query` commands, with the files that it names.

use std::{collections::BTreeMap, ops::Range, path::Path};

use hiersim_base::input::{InputError, Source};

use crate::external::Script;

/// The names of a command, the positions of its words that are files, and whether it gets an answer.
#[rustfmt::skip]
const WITH_FILES_OR_ANSWERS: [([&str; 2], Range<usize>, bool); 7] = [
    (["match", "m"], 2..3, true),
    (["multi-match", "M"], 2..usize::MAX, true),
    (["update", "u"], 3..4, false),
    (["partial-cancel", "pc"], 3..4, false),
    (["attach", "j"], 1..2, false),
    (["cat", "a"], 1..2, false),
    (["find", "f"], 0..0, true),
];

/// Adds the commands of `source` to a script, and returns the files that they name. Other commands
/// pass as they are, since the scheduler may know more than we do.
pub(super) fn add_commands(
    source: &Source,
    script: &mut Script,
) -> Result<Vec<Source>, InputError> {
    let (mut copies, mut read) = (BTreeMap::<&str, String>::new(), Vec::new());
    let (text, mut places_jobs) = (source.text()?, false);
    for (line, number) in text.lines().zip(1..) {
        let words = line.split_whitespace();
        let words = Vec::from_iter(words.take_while(|word| !word.starts_with('#')));
        let name = match words.first() {
            None => continue,
            Some(&"quit" | &"q") => break,
            Some(name) => name,
        };
        let known = (WITH_FILES_OR_ANSWERS.iter()).find(|known| known.0.contains(name));
        let is_file = |position| known.is_some_and(|known| known.1.contains(&position));
        let mut command = Vec::new();
        for (position, &word) in words.iter().enumerate() {
            command.push(match copies.get(word) {
                _ if !is_file(position) => word.to_owned(),
                Some(copy) => copy.clone(),
                None => {
                    let file = find_file(source, word)
                        .map_err(|error| error.at_line(number).in_file(&source.name()))?;
                    let copy = script.add_file(&plain_name(word), &file.text_or_json()?);
                    copies.insert(word, copy.clone());
                    read.push(file);
                    copy
                }
            });
        }
        // An `update` that is refused may get no answer.
        places_jobs |= ["update", "u"].contains(name);
        script.command(&command.join(" "));
        script.answers += usize::from(known.is_some_and(|known| known.2));
    }
    if script.answers == 0 && !places_jobs {
        let remedy = "give a script with lines such as `match allocate job.yaml`";
        let error = InputError::new(
            "it has no `match`, `update` or `find`, so there is nothing to gate",
            remedy,
        );
        return Err(error.in_file(&source.name()));
    }
    Ok(read)
}

fn plain_name(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
}

/// In the current folder, where `resource-query` would look, or else beside the script.
fn find_file(script: &Source, name: &str) -> Result<Source, InputError> {
    let mut places = [Path::new(name).to_owned(), script.beside(name)].into_iter();
    let path = places.find(|path| path.is_file()).ok_or_else(|| {
        InputError::new(
            format!("there is no file `{name}`"),
            "give its path from the current folder or from this script's, with no spaces",
        )
    })?;
    Ok(Source::File(path.into()))
}
