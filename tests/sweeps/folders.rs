//! A results folder opens anywhere, and in later versions.

use std::{fs, path::Path};

use crate::workspace::{SMALL, Workspace};

/// As version 1 of the format was written. It must never be regenerated.
const SAMPLE: &str = "tests/data/formats/results-1";

fn with_sample() -> Workspace {
    let here = Workspace::new();
    fs::create_dir(here.path("sample")).unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(SAMPLE)).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), here.path("sample").join(entry.file_name())).unwrap();
    }
    here
}

#[test]
fn a_moved_folder_is_redrawn_without_its_inputs() {
    let here = Workspace::new();
    here.expect(
        0,
        "sweep --machine node:2/core:2 --njobs 20 --cost costs.toml --out a/b",
    );
    let before = here.snapshot("a/b");
    fs::rename(here.path("a/b"), here.path("moved")).unwrap();
    fs::remove_dir_all(here.path("moved/charts")).unwrap();
    for gone in ["moved/report.html", "costs.toml"] {
        fs::remove_file(here.path(gone)).unwrap();
    }
    here.expect(0, "report moved");
    assert!(here.snapshot("moved") == before);
}

#[test]
fn a_folder_of_format_1_still_opens() {
    let here = with_sample();
    here.expect(0, "report sample");
    let page = here.read("sample/report.html");
    assert!(page.contains("A sample of format 1") && page.contains(r#""lanes":[{"#));
    assert!(here.path("sample/charts/waits.png").exists());
    here.expect(0, "merge sample --out again --no-report");
    assert_eq!(here.read("sample/runs.csv"), here.read("again/runs.csv"));
}

#[test]
fn a_newer_or_damaged_folder_is_refused() {
    let here = with_sample();
    let manifest = here.read("sample/manifest.json");
    for (text, phrase) in [
        (r#"{"format_version": 2}"#, "format_version 2 is newer"),
        (&manifest[..100], "not a manifest of hiersim"),
        (&manifest.replace(r#""count": 1"#, r#""count": 0"#), "shard"),
    ] {
        here.write("sample/manifest.json", text);
        for arguments in ["report sample", "merge sample --out all"] {
            here.expect(2, arguments)
                .says("manifest.json: ")
                .says(phrase);
        }
    }
}

#[test]
fn results_are_replaced_only_by_force_and_other_files_stay() {
    let here = Workspace::new();
    here.expect(0, &format!("run {SMALL} --out out"));
    here.write("out/notes.txt", "mine");
    here.expect(2, &format!("sweep {SMALL} --out out"))
        .says("--force");
    here.expect(0, &format!("sweep {SMALL} --out out --force"));
    let expected = [
        "manifest.json",
        "notes.txt",
        "runs.csv",
        "runs.jsonl",
        "timing.csv",
    ];
    assert_eq!(here.names("out"), expected);
}

#[test]
fn every_file_and_column_is_documented() {
    let here = Workspace::new();
    here.expect(
        0,
        "run --machine wired --workload power-hungry --njobs 5 --trace --out out",
    );
    let page = include_str!("../../docs/output.md");
    let mut words = here.names("out");
    words.retain(|name| name.contains('.') && !name.starts_with("charts"));
    for table in words.clone().iter().filter(|name| name.ends_with(".csv")) {
        words.extend(here.rows(&format!("out/{table}")).remove(0).into_keys());
    }
    let manifest: serde_json::Map<_, _> =
        serde_json::from_str(&here.read("out/manifest.json")).unwrap();
    words.extend(manifest.keys().cloned());
    words.retain(|word| !page.contains(&format!("`{word}`")));
    assert_eq!(words, [""; 0]);
}
