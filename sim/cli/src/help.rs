//! Lays out the help. `-h` fits a screen, with the flags that most people need and two examples.
//! `--help`, the man pages and the completions have every flag.

use clap::{Arg, Command, CommandFactory};

/// The commands, under what they are used for.
const USES: [(&str, &[&str]); 5] = [
    ("Sweep shapes", &["sweep", "run", "report", "merge"]),
    (
        "Plan and launch a campaign",
        &["advise", "measure", "calibrate"],
    ),
    ("Gate a scheduler", &["check", "query"]),
    ("Reproduce and validate", &["milestone", "validate"]),
    (
        "Inputs and tools",
        &["grug", "workload", "completions", "man"],
    ),
];

const EXAMPLES_IN_BRIEF: usize = 2;

/// What a command's help has besides its flags' own text. Flags go by their ids, such as `dry_run`.
struct Page {
    /// As it is typed.
    command: &'static str,
    /// The flags that `-h` shows. If there are none here, it shows all.
    common: &'static [&'static str],
    /// Headings for the command's own flags. A setting has its heading from the table of settings.
    headings: &'static [(&'static str, &'static [&'static str])],
    /// New first lines, for settings that have another meaning or default in this command.
    reworded: &'static [(&'static str, &'static str)],
    /// A line must fit 78 columns, or it is wrapped and can no longer be pasted.
    examples: &'static [&'static str],
    /// The paragraphs that end `--help`.
    notes: &'static [&'static str],
}

const PLAIN: Page = Page {
    command: "",
    common: &[],
    headings: &[],
    reworded: &[],
    examples: &[],
    notes: &[],
};

const RECORDING: (&str, &[&str]) = (
    "What is recorded",
    &[
        "record",
        "watch",
        "window",
        "trace",
        "group_by",
        "no_report",
        "reruns",
    ],
);

const VALUES: &str = "A time reads 90 (seconds), 1ms or 1.5h. Where a setting takes a value for each \
    level of the tree, they start from the root, as in easy:fcfs, and the last one repeats.";

const PAGES: &[Page] = &[
    Page {
        command: "hiersim",
        examples: &[
            "hiersim sweep",
            "hiersim advise --machine node:32/core:36 --njobs 50000 --runtime 1s",
        ],
        notes: &[
            "The exit status is 0 for success, 1 for a regression or a failed run, and 2 for bad usage or input.",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim sweep",
        common: &[
            "out",
            "machine",
            "workload",
            "njobs",
            "runtime",
            "shape",
            "breadth",
            "depth",
            "queue_policy",
            "seed",
        ],
        headings: &[("Job arrays", &["shard", "emit", "shards"]), RECORDING],
        reworded: &[(
            "shape",
            "Trees to compare, such as 1,1x32 (flat, and a root with 32 children), or `auto`",
        )],
        examples: &[
            "hiersim sweep --machine medium --workload mixed --shape 1,1x4,1x4x18",
            "hiersim sweep --machine node:256/core:32 --runtime 1s \\\n    --breadth 4,8 --depth 0..3 --njobs 256,16384",
            "hiersim sweep --workload year.swf --queue-policy fcfs,easy --windows 12",
            "hiersim sweep power-cap",
        ],
        notes: &[
            "Commas separate the values of a setting. With no setting at all, the study `shapes` runs.",
            VALUES,
        ],
    },
    Page {
        command: "hiersim run",
        common: &[
            "out",
            "json",
            "machine",
            "workload",
            "njobs",
            "runtime",
            "shape",
            "routing",
            "queue_policy",
            "cost",
        ],
        headings: &[RECORDING],
        examples: &[
            "hiersim run --machine node:32/core:36 --shape 1x32 --njobs 10000",
            "hiersim run --workload log.swf.gz --queue-policy easy --cost ideal",
        ],
        notes: &[VALUES],
        ..PLAIN
    },
    Page {
        command: "hiersim report",
        examples: &[
            "hiersim report results/sweep-1",
            "hiersim report results/run-1",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim merge",
        examples: &[
            "hiersim merge shard-0 shard-1 shard-2 --out whole",
            "hiersim merge shard-* --out whole --resume",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim advise",
        common: &[
            "script",
            "budget",
            "machine",
            "nodes",
            "deadline",
            "workload",
            "njobs",
            "runtime",
            "cores_per_job",
            "bundle",
            "retries",
            "cost",
        ],
        reworded: &[
            (
                "nodes",
                "Nodes to ask for, or `auto` for the fewest node-hours that meet --deadline [default: all]",
            ),
            (
                "bundle",
                "Tasks to run in each Flux job, or `auto` [default: auto for commands or --script, else 1]",
            ),
            ("shape", "Try only these trees, and flat, as in 1x4,1x32"),
            ("routing", "Try only these routings, as in round-robin,pull"),
            (
                "wide_jobs",
                "What to do with a job that is too large for any leaf [default: reject, or shrink under --resize on-demand]",
            ),
            (
                "client",
                "What submits the jobs [default: script for commands or --script, else instant]",
            ),
        ],
        examples: &[
            "hiersim advise --machine node:32/core:36 --njobs 50000 --runtime 1s",
            "hiersim advise --machine node:512/core:128 --workload commands.txt \\\n    --runtime 2s --deadline 2h --nodes auto --script campaign.sh",
            "hiersim advise --workload mixed --seed 1,2,3 --budget 1min",
            "hiersim advise campaign",
        ],
        notes: &[
            "By default it tries only what the launch script can run on real Flux. Giving --shape, --routing or --order limits the search to those values.",
            VALUES,
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim measure",
        examples: &[
            "hiersim measure --out measure.sh",
            "hiersim measure --nodes 4 --out measure.sh",
        ],
        notes: &[
            "Submit the script with `flux batch measure.sh`. Then give the file that it leaves, flux-measurements.csv, to `hiersim calibrate`.",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim calibrate",
        common: &["out", "force", "from", "only", "machine"],
        examples: &[
            "hiersim calibrate flux-measurements.csv --out site.toml",
            "hiersim calibrate schedbench-results.json --only cost_scale --out site.toml",
            "hiersim calibrate journal.jsonl matches.txt --machine node:32/core:36 \\\n    --out site.toml",
            "hiersim calibrate runs.csv --from guess.toml --where shape=1 \\\n    --where 'jobs<=1024' --out flat.toml",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim check",
        common: &[
            "save",
            "baseline",
            "markdown",
            "junit",
            "wall_time",
            "scheduler",
            "against",
            "instructions",
            "machine",
            "workload",
        ],
        headings: &[
            (
                "Checking another program",
                &[
                    "scheduler",
                    "against",
                    "commands",
                    "instructions",
                    "reproducers",
                    "timeout",
                ],
            ),
            (
                "Tolerances",
                &[
                    "allow_schedule_changes",
                    "makespan_tolerance",
                    "work_tolerance",
                    "memory_tolerance",
                    "wall_tolerance",
                ],
            ),
        ],
        reworded: &[
            (
                "machine",
                "Check on this machine: a preset, shorthand such as node:32/core:36, or a file such as R",
            ),
            (
                "workload",
                "Check with these jobs: a preset, a job log or a TOML definition",
            ),
        ],
        examples: &[
            "hiersim check --scheduler ./resource-query --save baseline.json",
            "hiersim check --scheduler ./resource-query --baseline baseline.json",
            "hiersim check --scheduler new/resource-query --against old/resource-query \\\n    --instructions",
            "hiersim check --scheduler ./resource-query --machine R.json \\\n    --workload jobs.csv --save site.json",
            "hiersim check study.toml --wall-time --save baseline.json",
            "hiersim check --baseline baseline.json --markdown check.md --junit check.xml",
        ],
        notes: &[VALUES],
    },
    Page {
        command: "hiersim query",
        common: &[
            "load_file",
            "match_subsystems",
            "match_policy",
            "match_format",
            "prune_filters",
            "elapse_time",
            "explain",
        ],
        examples: &[
            "hiersim query -L medium -P low",
            "echo 'match allocate job.yaml' | hiersim query -L R.json -F rv1",
        ],
        notes: &["Commands come from standard input. `help` lists them."],
        ..PLAIN
    },
    Page {
        command: "hiersim milestone",
        examples: &[
            "hiersim milestone",
            "hiersim milestone --quick --out charts",
            "hiersim milestone --scheduler ./resource-query",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim validate",
        examples: &[
            "hiersim validate",
            "hiersim validate --out results/validation",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim grug",
        examples: &[
            "hiersim grug info medium",
            "hiersim grug gen node:32/core:36 --out machine.graphml",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim grug gen",
        examples: &[
            "hiersim grug gen node:32/core:36",
            "hiersim grug gen rack:4/node:18/socket:2/core:18+gpu:1 --out machine.graphml",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim grug info",
        examples: &["hiersim grug info medium", "hiersim grug info slurm.conf"],
        ..PLAIN
    },
    Page {
        command: "hiersim grug dot",
        examples: &[
            "hiersim grug dot wired | dot -Tsvg > wired.svg",
            "hiersim grug dot medium --more --out medium.dot",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim workload",
        examples: &[
            "hiersim workload info mixed",
            "hiersim workload gen mixed --out mixed.csv",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim workload gen",
        common: &[
            "machine", "seed", "njobs", "runtime", "from", "until", "format", "out",
        ],
        examples: &[
            "hiersim workload gen mixed --seed 7 --out mixed.csv",
            "hiersim workload gen sacct.psv --until 7d --format swf",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim workload info",
        common: &["machine", "njobs", "from", "until", "columns"],
        examples: &[
            "hiersim workload info sacct.psv",
            "hiersim workload info lublin --machine node:128/core:1",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim completions",
        examples: &[
            "hiersim completions bash \\\n    > ~/.local/share/bash-completion/completions/hiersim",
            "hiersim completions fish > ~/.config/fish/completions/hiersim.fish",
        ],
        ..PLAIN
    },
    Page {
        command: "hiersim man",
        examples: &[
            "hiersim man sweep | man -l -",
            "hiersim man --out ~/.local/share/man/man1",
        ],
        ..PLAIN
    },
];

/// The whole command line, with its help laid out.
pub(super) fn command() -> Command {
    let top = lay_out(super::Command::command(), "hiersim");
    // clap has only one heading for commands, so the template lists them itself.
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{}{{options}}{{after-help}}",
        commands_by_use(&top),
        heading(&top, "Options"),
    );
    top.help_template(template)
}

/// In the style of clap's own, which it strips where there is no terminal.
fn heading(command: &Command, text: &str) -> String {
    let style = command.get_styles().get_header();
    format!("{style}{text}:{style:#}\n")
}

fn commands_by_use(top: &Command) -> String {
    let style = top.get_styles().get_literal();
    let mut text = String::new();
    for (purpose, names) in USES {
        text += &heading(top, purpose);
        for name in names {
            let about = top.find_subcommand(name).and_then(Command::get_about);
            let about = about.expect("every command says what it does");
            text += &format!("  {style}{name:<11}{style:#}  {about}\n");
        }
        text.push('\n');
    }
    text
}

/// Lays out those beneath it too. `typed` is how it is called, such as `hiersim grug`.
fn lay_out(command: Command, typed: &str) -> Command {
    let page = PAGES.iter().find(|page| page.command == typed);
    let page = page.expect("every command has a page");
    debug_assert!(
        (page.flags()).all(|id| command.get_arguments().any(|flag| flag.get_id() == id)),
        "the page of `{typed}` names a flag that it lacks"
    );
    let examples = |count| {
        let lines = page.examples.iter().take(count);
        let lines: String = lines.map(|example| format!("  {example}\n")).collect();
        heading(&command, "Examples") + &lines
    };
    let pointer = if command.has_subcommands() {
        format!("Use `{typed} COMMAND -h` for its main flags, and `--help` for all.")
    } else {
        format!("Use `{typed} --help` for all flags and details.")
    };
    let brief = format!("{}\n{pointer}", examples(EXAMPLES_IN_BRIEF));
    let full = format!("{}\n{}", examples(usize::MAX), page.notes.join("\n\n"));
    command
        .after_help(brief)
        .after_long_help(full.trim_end().to_owned())
        .mut_args(|flag| page.lay_out(flag))
        .mut_subcommands(|beneath| {
            let typed = format!("{typed} {}", beneath.get_name());
            lay_out(beneath, &typed)
        })
}

impl Page {
    /// All that it names.
    fn flags(&self) -> impl Iterator<Item = &'static str> {
        let headed = self.headings.iter().flat_map(|(_, ids)| ids.iter());
        let reworded = self.reworded.iter().map(|(id, _)| id);
        self.common.iter().chain(headed).chain(reworded).copied()
    }

    fn lay_out(&self, mut flag: Arg) -> Arg {
        let id = flag.get_id().clone();
        let id = id.as_str();
        if let Some(&(heading, _)) = self.headings.iter().find(|(_, ids)| ids.contains(&id)) {
            flag = flag.help_heading(heading);
        }
        // A man page has no text for a flag that `-h` hides, unless it has a long help.
        let long_help = flag.get_long_help().or(flag.get_help());
        let mut long_help = long_help.map(ToString::to_string).unwrap_or_default();
        if let Some(&(_, help)) = self.reworded.iter().find(|(reworded, _)| *reworded == id) {
            long_help.replace_range(..long_help.find('\n').unwrap_or(long_help.len()), help);
            flag = flag.help(help);
        }
        let is_shown = flag.is_positional() || self.common.is_empty() || self.common.contains(&id);
        flag.long_help(long_help).hide_short_help(!is_shown)
    }
}
