//! Writes the reference of settings and columns from their tables, and holds the manual to that.
//!
//! `HIERSIM_REWRITE_DOCS=1 cargo test --test end_to_end reference::` brings the pages up to date.

use std::{env, fs};

use hiersim::{Column, Key, LevelDecisions, Setting};
use hiersim_engine::settings::{Role, Topic};

use crate::harness::{Sandbox, repository};

const REWRITE: &str = "HIERSIM_REWRITE_DOCS";

fn assert_current(page: &str, text: &str) {
    let path = repository("docs/reference").join(page);
    let remedy = format!("{REWRITE}=1 cargo test --test end_to_end reference::");
    let text = format!("<!-- Generated from the code. To update it: {remedy} -->\n\n{text}");
    if env::var_os(REWRITE).is_some() {
        fs::write(&path, &text).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == text;
    assert!(is_current, "{page} differs from its tables: run {remedy}");
}

const SETTINGS: &str = "# Settings

`run`, `sweep`, `advise` and `check` take these flags. A study file takes the keys, and flags override it. Each key is
also a column of `runs.csv`.

- In a sweep, commas separate values: `--shape 1,1x32 --seed 1..3`.
- A time reads `0`, `90` (seconds), `1ms` or `1.5h`.
- Where a setting takes a value for each level of the tree, they start from the root, as in `easy:fcfs`, and the last
  one repeats.

The column *Values* says what a sweep does with several values of a setting:

| Values | A sweep |
| --- | --- |
| Compete | Ranks them against each other, as they are ways to do the same work |
| Apart | Gives each a ranking of its own, as they change the work or the machine |
| Averaged | Reports their mean, with a confidence interval |
";

/// The flags that are no rows of the table of settings.
fn other_flags(topic: Topic) -> &'static str {
    match topic {
        Topic::Costs => {
            "| `--tune FIELD=VALUE` | `tune.FIELD` | | Apart | Replace one field of the cost profile, as in `link.latency=50ms`. |\n"
        }
        Topic::Scheduler => {
            "\nTwo more flags have no key. `--policy NAME=COMMAND` starts a policy of your own, which `--routing` or `--queue-policy`\n\
             can then name. `--policy-timeout TIME` is the longest wait for its answer, 10 s of wall time by default.\n"
        }
        _ => "",
    }
}

/// Sets flags and samples of syntax as code, which the terminal's help leaves bare.
fn as_markdown(help: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches([',', '.', ':']);
        let is_code =
            bare.starts_with("--") || bare.contains([':', '=', ',']) || bare.contains("..");
        if is_code && !word.contains('`') {
            word.replacen(bare, &format!("`{bare}`"), 1)
        } else {
            word.to_owned()
        }
    };
    Vec::from_iter(help.split(' ').map(word)).join(" ")
}

fn setting_row(setting: Setting) -> String {
    let (key, value) = (setting.key(), setting.value_name());
    let flag = key.replace('_', "-");
    let default = match setting.default() {
        "" => String::new(),
        default => format!("`{default}` "),
    };
    let values = match Key::from(setting).role() {
        Role::Choice => "Compete",
        Role::Scenario => "Apart",
        Role::Sample => "Averaged",
    };
    let meaning = as_markdown(format!("{}. {}", setting.help(), setting.details()).trim_end());
    format!("| `--{flag} {value}` | `{key}` | {default}| {values} | {meaning} |\n")
}

#[test]
fn the_reference_of_settings_is_what_their_table_gives() {
    let mut page = SETTINGS.to_owned();
    for settings in Setting::by_topic().chunk_by(|a, b| a.topic() == b.topic()) {
        let topic = settings[0].topic();
        page += &format!("\n## {}\n\n", topic.heading());
        page += "| Flag | Key | Default | Values | Meaning |\n| --- | --- | --- | --- | --- |\n";
        page.extend(settings.iter().copied().map(setting_row));
        page += other_flags(topic);
    }
    assert_current("settings.md", &page);
}

const RUNS: &str = "# Columns

Every `run` and `sweep` writes these three tables. Times are simulated seconds, to the nanosecond, unless a column says
otherwise. An empty cell means that there is no such value. Read columns by name, as a later release may add some
between them.

## runs.csv

It has a row for each run: its settings, and its results.
";

const CORE_TIME: &str = "
A sweep adds `tune.FIELD` for each field of the cost profile that was replaced, and `case` if its study has cases.

### Where core time went

These columns of `runs.csv` add up to all of the machine's core time in the makespan.
";

const TIMING: &str = "
## timing.csv

It has a row for each run, with what hiersim itself took. Unlike the other tables, it differs on every repeat.
";

const LEVELS: &str = "
## levels.csv

A *decision* is one call of a matcher, which tries to place a job or a child instance. In the simulation it takes the
time that the cost profile gives, which the columns call *charged*. This table has a row for each run, level and
outcome. It covers every decision, whatever `--record`, `--watch` and `--window` keep. A run that an earlier release
saved has no rows.
";

/// Columns that have one meaning share a row.
fn table(columns: impl IntoIterator<Item = (String, String)>) -> String {
    let mut rows: Vec<(String, String)> = Vec::new();
    for (name, meaning) in columns {
        match rows.iter_mut().find(|(_, known)| *known == meaning) {
            Some((names, _)) => *names += &format!(", `{name}`"),
            None => rows.push((format!("`{name}`"), meaning)),
        }
    }
    let rows = (rows.iter()).map(|(names, meaning)| format!("| {names} | {meaning} |\n"));
    "\n| Column | Meaning |\n| --- | --- |\n".to_owned() + &String::from_iter(rows)
}

fn described(name: String) -> (String, String) {
    let column = (name == "run").then_some(Column::Run);
    let meaning = column
        .or_else(|| Column::find(&name))
        .expect(&name)
        .meaning();
    (name, meaning)
}

fn described_in_levels(name: String) -> (String, String) {
    let keys = [
        ("run", "As in `runs.csv`."),
        ("level", "The level of the tree. The root is level 0."),
        (
            "outcome",
            "`allocated`, or for a match that failed, `busy` or `reserved` (booked for later). Runs that resize their instances add `released`.",
        ),
    ];
    let mut known = keys.iter().chain(LevelDecisions::MEANINGS);
    let (_, meaning) = known.find(|(known, _)| *known == name).expect(&name);
    (name, meaning.trim().to_owned())
}

#[test]
fn the_reference_of_columns_is_what_their_tables_give() {
    let sandbox = Sandbox::new();
    sandbox.simulate("--machine node:1/core:1 --njobs 1");
    let header = |file: &str| -> Vec<String> {
        let table = sandbox.read(&format!("out/{file}"));
        let names = table.lines().next().unwrap().split(',');
        names.map(str::to_owned).collect()
    };
    let (core_time, others): (Vec<_>, Vec<_>) = (header("runs.csv").into_iter())
        .partition(|name| matches!(Column::find(name), Some(Column::CoreTime(_))));
    let page = [
        RUNS,
        &table(others.into_iter().map(described)),
        CORE_TIME,
        &table(core_time.into_iter().map(described)),
        TIMING,
        &table(header("timing.csv").into_iter().map(described)),
        LEVELS,
        &table(header("levels.csv").into_iter().map(described_in_levels)),
    ]
    .concat();
    assert_current("columns.md", &page);
}
