//! Counts the instructions that a program executes, with valgrind's tool cachegrind.

use std::{collections::BTreeMap, fs, io, path::Path, process::Command};

use hiersim_base::input::InputError;

const VALGRIND: &str = "valgrind";
/// Each process writes a file whose name starts with this.
const COUNT_FILE: &str = "cachegrind.out.";
/// About how many times as long a program takes under it, at worst.
pub(super) const SLOWDOWN: u32 = 20;

/// By the function that executed them, and not its callers.
pub(crate) type Instructions = BTreeMap<String, u64>;

/// As in `valgrind-3.19.0`.
pub(crate) fn valgrind_version() -> Result<String, InputError> {
    let output = Command::new(VALGRIND).arg("--version").output();
    let output = output.map_err(|cause| {
        InputError::new(
            format!("cannot run valgrind, which counts the instructions: {cause}"),
            "install it, or leave out --instructions",
        )
    })?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Takes the program and its arguments next. The program may be a script around the real one.
pub(super) fn counting_into(folder: &Path) -> Command {
    let mut command = Command::new(VALGRIND);
    let folder = folder.display().to_string().replace('%', "%%");
    command.args(["--quiet", "--tool=cachegrind", "--cache-sim=no"]);
    command.args(["--trace-children=yes", "--vgdb=no"]);
    command.arg(format!("--cachegrind-out-file={folder}/{COUNT_FILE}%p"));
    command
}

/// Even when it is quiet, valgrind remarks on the processor's caches, as in `--71-- warning: L3 cache`.
pub(super) fn is_chatter(line: &str) -> bool {
    line.starts_with("--") && line.contains("-- warning: ")
}

/// The sum of all processes.
pub(super) fn counted_in(folder: &Path) -> io::Result<Instructions> {
    let mut instructions = Instructions::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(COUNT_FILE) {
            let bytes = fs::read(entry.path())?;
            add(&String::from_utf8_lossy(&bytes), &mut instructions);
        }
    }
    Ok(instructions)
}

/// After `fn=NAME`, each line of the source has its number and then its count.
fn add(file: &str, instructions: &mut Instructions) {
    for section in file.split("\nfn=").skip(1) {
        let mut lines = section.lines();
        let function = short_name(lines.next().unwrap_or(""));
        let counts = lines.filter_map(|line| {
            let mut numbers = line.split(' ').map(str::parse::<u64>);
            numbers.next()?.and(numbers.next()?).ok()
        });
        let sum = instructions.entry(function).or_default();
        *sum = counts.fold(*sum, u64::saturating_add);
    }
}

/// A C++ name can fill a page. This leaves out its parameters and the arguments of its templates.
fn short_name(function: &str) -> String {
    if function == "???" {
        return "(functions without symbols)".to_owned();
    } else if function.starts_with(['<', '(']) && !function.starts_with("(anonymous") {
        return function.to_owned();
    }
    let (mut name, mut depth) = (String::new(), 0_usize);
    for c in function.replace("(anonymous namespace)::", "").chars() {
        let is_operator = name.trim_end_matches(['<', '>', '-']).ends_with("operator");
        match c {
            '(' if depth == 0 => break,
            '<' | '>' if depth == 0 && is_operator => name.push(c),
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => name.push(c),
            _ => {}
        }
    }
    name.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_summed_by_short_name() {
        let file = "cmd: a 5\nevents: Ir\nfl=a.cpp\nfn=dfu::walk(int) const\n7 100\n9 20\n\
            fl=b.h\nfn=dfu::walk(long) [clone .isra.0]\n3 3\n\
            fn=std::map<int, f<void (*)(int)> >::find(int const&)\n0 40\n\
            fn=(anonymous namespace)::p::operator<(p const&)\n0 5\nfn=???\n0 1\nsummary: 169\n";
        let mut instructions = Instructions::new();
        add(file, &mut instructions);
        let expected = [
            ("(functions without symbols)", 1),
            ("dfu::walk", 123),
            ("p::operator<", 5),
            ("std::map::find", 40),
        ];
        let expected = expected.map(|(name, count)| (name.to_owned(), count));
        assert_eq!(Vec::from_iter(instructions), expected);
    }
}
