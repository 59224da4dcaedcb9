//! Each reader gives the same result however its file was saved, or else names the cause.

use super::{LENIENT, simulated_jobs};
use crate::harness::{Sandbox, asking_for, gzip};

const UNTIDY: &str = "mes données (copie 2)";

fn ways_of_saving(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        marked.encode_utf16().flat_map(to_bytes).collect()
    };
    vec![
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        (
            "blank lines",
            format!("\n{}", text.replace('\n', "\n\n")).into(),
        ),
        ("trailing spaces", text.replace('\n', " \t\n").into()),
        ("no last newline", text.trim_end().into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("gzip", gzip(text)),
    ]
}

/// `read` gets the name of a file, quoted for a command.
#[track_caller]
fn reads_alike<T: PartialEq + std::fmt::Debug>(sample: &str, read: impl Fn(&Sandbox, &str) -> T) {
    let sandbox = Sandbox::with_samples();
    let (text, expected) = (sandbox.read(sample), read(&sandbox, sample));
    for (way, bytes) in ways_of_saving(&text) {
        sandbox.write(UNTIDY, bytes);
        assert_eq!(
            read(&sandbox, &format!("'{UNTIDY}'")),
            expected,
            "{sample} with {way}"
        );
    }
}

#[test]
fn machines() {
    for sample in ["tiny.graphml", "machine.json"] {
        reads_alike(sample, |sandbox, file| {
            let summary = sandbox.run(&format!("grug info {file}")).exits(0).out;
            summary.split_once(": ").unwrap().1.to_owned()
        });
    }
}

#[test]
fn jobspecs() {
    reads_alike("job.yaml", |sandbox, file| {
        sandbox.write("asking.toml", asking_for(file.trim_matches('\'')));
        simulated_jobs(sandbox, "--machine tiny --workload asking.toml")
    });
}

#[test]
fn workloads() {
    for sample in [
        "workload.toml",
        "native.csv",
        "rules.swf",
        "sacct.psv",
        "fiction.csv",
        "flux.json",
        "batsim.json",
    ] {
        reads_alike(sample, |sandbox, file| {
            sandbox.run(&format!("workload gen {file}")).exits(0).out
        });
    }
}

#[test]
fn settings() {
    for (flag, sample) in [
        ("--shape", "hierarchy.toml"),
        ("--shape", "hierarchy.yaml"),
        ("--cost", "profile.toml"),
        ("--events", "events.csv"),
        ("--queue-policy easy", "study.toml"),
    ] {
        reads_alike(sample, |sandbox, file| {
            simulated_jobs(
                sandbox,
                &format!("--machine node:4/core:4 --njobs 100 {flag} {file}"),
            )
        });
    }
}

#[test]
fn baselines() {
    reads_alike("baseline.json", |sandbox, file| {
        sandbox
            .run(&format!("check --baseline {file} {}", LENIENT))
            .exits(0)
            .out
    });
}

#[test]
fn a_document_type_above_a_recipe_is_passed_over() {
    let sandbox = Sandbox::with_samples();
    let plain = sandbox.run("grug info tiny.graphml").exits(0).out;
    let opening = "<!DOCTYPE graphml SYSTEM \"graphml.dtd\">\n<graphml";
    sandbox.write(
        "tiny.graphml",
        sandbox.read("tiny.graphml").replace("<graphml", opening),
    );
    assert_eq!(sandbox.run("grug info tiny.graphml").exits(0).out, plain);
}

#[test]
fn an_empty_file_does_not_pass_for_the_defaults() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("empty.txt", " \n");
    for flag in ["", "--machine", "--workload", "--shape", "--cost"] {
        sandbox
            .run_capped(&format!("run {flag} empty.txt"))
            .refuses(&["the file is empty"]);
    }
}

#[test]
#[cfg(unix)]
fn a_stream_is_refused_where_it_would_be_read_twice() {
    for flag in ["", "--workload", "--events", "--cost"] {
        Sandbox::with_samples()
            .run_capped(&format!("run {flag} /dev/stdin"))
            .refuses(&["a pipe or a device"]);
    }
}

#[test]
fn a_slip_is_refused_with_its_line_and_its_cause() {
    #[rustfmt::skip]
    let slips = [
        ("job.yaml", "duration", "Durration", "did you mean `duration`?"),
        ("job.yaml", "constraints", "constraint", "job.yaml:23: unknown field `constraint`"),
        ("job.yaml", "1800", "-5", "job.yaml:22: bad duration"),
        ("job.yaml", "1800", ".inf", "job.yaml:22: "),
        ("job.yaml", "version: 1", "version: one", "give a whole number"),
        ("machine.json", "\"core\"", "\" \"", "machine.json:2: node `3` has no type"),
        ("machine.json", "8,", "-8,", "give a whole number of 0 or more"),
        ("machine.json", "{\"graph", "// mine\n{\"graph", "begins with neither"),
        ("tiny.graphml", ">8<", ">-8<", "tiny.graphml:26: `size` is `-8`"),
        ("workload.toml", "njobs", "njob", "did you mean `njobs`?"),
        ("workload.toml", "process = \"poisson\"", "", "missing field `process`"),
        ("workload.toml", "runtime = 20", "runtime = nan", "workload.toml:19: "),
        ("workload.toml", "weight = 3", "weight = -3", "workload.toml:9: "),
        ("hierarchy.yaml", "entrypoint: top", "entrypoint:", "hierarchy.yaml:2: bad hierarchy: a key has no value"),
        ("hierarchy.yaml", "group: narrow", "group: narow", "hierarchy.yaml:12: there is no group `narow`"),
        ("hierarchy.toml", "queue_depth", "queue_dept", "did you mean `queue_depth`?"),
        ("profile.toml", "cpu = 0.01", "cpu = -0.01", "profile.toml:4: "),
        ("profile.toml", "2e-6", "inf", "profile.toml:12: "),
        ("profile.toml", "[link]", "[links]", "did you mean `link`?"),
        ("study.toml", "seed ", "seed\u{a0}", "the line has a no-break space"),
        ("study.toml", "seed", "sead", "did you mean `seed`?"),
    ];
    for (sample, right, wrong, phrase) in slips {
        let sandbox = Sandbox::with_samples();
        sandbox.write("asking.toml", asking_for("job.yaml"));
        sandbox.write(sample, sandbox.read(sample).replacen(right, wrong, 1));
        let command = match sample {
            "job.yaml" => "run --workload asking.toml",
            "machine.json" | "tiny.graphml" => &format!("grug info {sample}"),
            "hierarchy.yaml" => "run --shape hierarchy.yaml",
            _ => "sweep study.toml",
        };
        sandbox.run_capped(command).refuses(&[phrase]);
    }
}
