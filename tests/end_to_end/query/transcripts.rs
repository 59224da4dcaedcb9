//! `hiersim query` against what Fluxion's `resource-query` printed for the same commands.

use std::{
    fs::{self, File},
    io::read_to_string,
};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::harness::{Outcome, Sandbox, repository};

/// The order of a JSON object's keys is not part of the result.
fn lines(text: &str) -> Vec<Value> {
    let parsed = |line: &str| serde_json::from_str(line).unwrap_or_else(|_| line.into());
    text.split('\n').map(parsed).collect()
}

#[test]
fn placements_are_fluxions() {
    let corpus = repository("tests/data/fluxion/transcripts");
    let cases = fs::read_to_string(corpus.join("cases.jsonl")).unwrap();
    assert_eq!(cases.lines().count(), 85);
    for case in lines(cases.trim_end()) {
        let open = |key: &str| File::open(corpus.join(case[key].as_str().unwrap())).unwrap();
        let expected = lines(&read_to_string(GzDecoder::new(open("expected"))).unwrap());
        let flags: Vec<String> = serde_json::from_value(case["args"].clone()).unwrap();
        for traversal in ["fast", "exhaustive"] {
            let sandbox = Sandbox::new();
            let mut query = sandbox.command(&format!("query --traversal {traversal}"));
            query.args(&flags).arg("-t").arg(sandbox.path("out"));
            Outcome::of(query.current_dir(&corpus).stdin(open("commands"))).exits(0);
            let ours = lines(&sandbox.read("out"));
            let differing = ours.iter().zip(&expected).find(|(a, b)| a != b);
            assert_eq!(differing, None, "{}, {traversal}", case["name"]);
            assert_eq!(ours.len(), expected.len(), "{}", case["name"]);
        }
    }
}
