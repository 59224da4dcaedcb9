//! The help, the man pages, the completions and `docs/reference/commands.md` cover every command.

use std::fs;

use hiersim::Setting;

use crate::harness::{Outcome, Sandbox, repository};

const SCREEN_LINES: usize = 45;
const SCREEN_COLUMNS: usize = 80;

/// The lines of one section of a help text.
fn section<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = help
        .lines()
        .skip_while(move |line| !line.starts_with(heading));
    lines.skip(1).take_while(|line| !line.is_empty())
}

/// Each command, such as `grug gen`, with its long flags. The first is the program itself.
///
/// They are read from the completions, so that the help is held to a list that it did not make.
fn commands(sandbox: &Sandbox) -> Vec<(String, Vec<String>)> {
    let script = sandbox.run("completions bash").exits(0).out;
    let lines: Vec<&str> = script.lines().map(str::trim).collect();
    let command = |pair: &[&str]| {
        let name = pair[0].strip_prefix("hiersim")?.strip_suffix(')')?;
        let words = pair[1].strip_prefix("opts=")?.split([' ', '"']);
        let flags = words.filter(|word| word.starts_with("--") && !word.starts_with("--serve-"));
        let name = name.replace("__subcmd__", " ").trim().to_owned();
        Some((name, flags.map(str::to_owned).collect::<Vec<_>>()))
    };
    let found = lines.windows(2).filter_map(command);
    let found: Vec<_> = found.filter(|(name, _)| !name.contains("help")).collect();
    assert!(found.iter().any(|(command, _)| command == "grug gen"));
    found
}

/// At the width of a small terminal.
fn help(sandbox: &Sandbox, arguments: &str) -> String {
    let mut command = sandbox.command(arguments);
    Outcome::of(command.env("COLUMNS", SCREEN_COLUMNS.to_string()))
        .exits(0)
        .out
}

/// The arguments of each example.
fn examples(help: &str) -> Vec<String> {
    let help = help.replace("\\\n", "");
    let arguments = |line: &str| {
        let (_, call) = line.split_once("hiersim ").expect(line);
        call.split(['|', '>']).next().unwrap().to_owned()
    };
    section(&help, "Examples:").map(arguments).collect()
}

#[test]
fn the_short_help_of_every_command_fits_a_screen() {
    let sandbox = Sandbox::new();
    for (command, _) in commands(&sandbox) {
        let arguments = format!("{command} -h");
        let piped = Outcome::of(sandbox.command(&arguments).env_remove("COLUMNS")).out;
        let narrow = help(&sandbox, &arguments);
        assert!(piped.lines().count() <= SCREEN_LINES, "{piped}");
        assert!(narrow.lines().count() <= SCREEN_LINES, "{narrow}");
        assert!(
            narrow.lines().all(|line| line.len() <= SCREEN_COLUMNS),
            "{narrow}"
        );
        assert_eq!(examples(&narrow).len(), 2, "{narrow}");
        assert!(
            narrow.lines().last().unwrap().contains("--help"),
            "{narrow}"
        );
    }
}

#[test]
fn the_list_of_commands_has_each_once() {
    let sandbox = Sandbox::new();
    let list = help(&sandbox, "-h");
    for (command, _) in &commands(&sandbox)[1..] {
        let entry = format!("\n  {} ", command.split(' ').next().unwrap());
        assert_eq!(list.matches(&entry).count(), 1, "{entry}");
    }
}

#[test]
fn the_long_help_and_the_man_page_have_every_flag() {
    let sandbox = Sandbox::new();
    for (command, flags) in commands(&sandbox) {
        let help = help(&sandbox, &format!("{command} --help"));
        let page = sandbox.run(&format!("man {command}")).exits(0).out;
        let entries = help
            .lines()
            .filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        let listed: Vec<&str> = entries.flat_map(|line| line.split(' ')).collect();
        // The completions have the aliases too, which the help gives beside their flags.
        let aliases = String::from_iter(help.lines().filter(|line| line.contains("[alias")));
        for flag in flags
            .iter()
            .filter(|flag| !aliases.contains(&format!(" {flag}]")))
        {
            assert!(listed.contains(&flag.as_str()), "`{command}` lacks {flag}");
            assert!(page.contains(&flag.replace('-', "\\-")), "{flag} in {page}");
        }
    }
}

#[test]
fn every_setting_is_explained_under_its_topic() {
    let sandbox = Sandbox::new();
    let help = help(&sandbox, "advise --help");
    for setting in Setting::ALL {
        let entry = format!("\n      --{} <", setting.key().replace('_', "-"));
        let (above, _) = help.split_once(&entry).expect(&entry);
        let heading = above
            .lines()
            .rfind(|line| line.starts_with(char::is_alphabetic));
        assert_eq!(heading, Some(&*format!("{}:", setting.topic().heading())));
    }
    // `-h` hides these: one of the command's own, and a setting.
    let page = sandbox.run("man advise").exits(0);
    page.prints(&["Print the advice as JSON", "Without it, no node fails"]);
}

#[test]
fn every_example_parses() {
    let sandbox = Sandbox::new();
    for (command, _) in commands(&sandbox) {
        for call in examples(&help(&sandbox, &format!("{command} --help"))) {
            assert!(call.starts_with(&command), "`{call}` is no `{command}`");
            // Arguments are checked from the left, so `-h` is reached only if all are right.
            sandbox.run(&format!("{call} -h")).exits(0);
        }
    }
}

#[test]
fn every_command_has_a_man_page_and_is_completed() {
    let sandbox = Sandbox::with_samples();
    sandbox.run("man --out pages").exits(0);
    let scripts = ["bash", "zsh", "fish"]
        .map(|shell| sandbox.run(&format!("completions {shell}")).exits(0).out);
    for (command, _) in commands(&sandbox) {
        let name = format!("hiersim {command}").trim().replace(' ', "-");
        let page = sandbox.read(&format!("pages/{name}.1"));
        assert!(
            page.contains(".SH SYNOPSIS") && page.contains("Example"),
            "{page}"
        );
        assert_eq!(sandbox.run(&format!("man {command}")).exits(0).out, page);
        let word = name.rsplit('-').next().unwrap();
        assert!(scripts.iter().all(|script| script.contains(word)), "{word}");
    }
    assert!(scripts.iter().all(|script| script.contains("node-mtbf")));
    sandbox
        .run_capped("man swep")
        .refuses(&["did you mean `sweep`?"]);
}

#[test]
fn the_page_of_commands_has_every_command() {
    let page = fs::read_to_string(repository("docs/reference/commands.md")).unwrap();
    for (command, _) in commands(&Sandbox::new()) {
        assert!(page.contains(&format!("`{command}")), "no `{command}`");
    }
}
