//! The help, the man pages, the completions and `docs/commands.md` cover every command.

use std::fs;

use crate::harness::{Sandbox, repository};

/// The lines of one section of a help text.
fn section<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = help
        .lines()
        .skip_while(move |line| !line.starts_with(heading));
    lines.skip(1).take_while(|line| !line.is_empty())
}

/// Each command, such as `grug gen`, with its short help. The first is the program itself.
fn commands(sandbox: &Sandbox) -> Vec<(String, String)> {
    let (mut pending, mut found) = (vec![String::new()], Vec::new());
    while let Some(command) = pending.pop() {
        let help = sandbox.run(&format!("{command} -h")).exits(0).out;
        let entries = section(&help, "Commands:").filter(|line| !line.starts_with("   "));
        let names = entries.flat_map(|line| line.split_whitespace().next());
        let beneath = names.filter(|name| *name != "help");
        pending.extend(beneath.map(|name| format!("{command} {name}").trim().to_owned()));
        found.push((command, help));
    }
    assert!(found.iter().any(|(command, _)| command == "grug gen"));
    found
}

#[test]
fn every_command_has_examples_and_their_flags_exist() {
    let sandbox = Sandbox::with_samples();
    for (command, help) in commands(&sandbox) {
        let calls = section(&help, "Example").flat_map(|line| line.split_once("hiersim "));
        let calls: Vec<&str> = calls.map(|(_, call)| call).collect();
        let is_shown = calls.iter().any(|call| call.starts_with(&command));
        assert!(is_shown, "`{command}` has no example");
        // Arguments are checked from the left, so `-h` is reached only if all are right.
        for call in calls.iter().filter(|call| !call.starts_with("help")) {
            let call = call.split(['|', '>', '\\']).next().unwrap();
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
    assert!(scripts.iter().all(|script| script.contains("queue-policy")));
    sandbox
        .run_capped("man swep")
        .refuses(&["did you mean `sweep`?"]);
}

#[test]
fn the_page_of_commands_has_every_command_and_setting() {
    let (sandbox, page) = (
        Sandbox::with_samples(),
        fs::read_to_string(repository("docs/commands.md")).unwrap(),
    );
    for (command, help) in commands(&sandbox) {
        assert!(page.contains(&format!("`{command}")), "no `{command}`");
        let flags = section(&help, "Settings:").flat_map(|line| line.strip_prefix("      --"));
        for flag in flags.flat_map(|rest| rest.split(' ').next()) {
            assert!(page.contains(&format!("`--{flag}")), "no `--{flag}`");
        }
    }
}
