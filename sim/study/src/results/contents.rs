//! Tells the files that hiersim wrote in a folder from those of its user.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const JOURNAL: &str = "runs.jsonl";
/// Holds a folder for each run of a sweep.
pub(crate) const RUNS: &str = "runs";
/// The signature of every chart.
pub const CHART: &str = "<svg width=";
const SIGNATURE_WITHIN_BYTES: u64 = 1024;

/// What a command writes. For a path within its folder, it gives the signature of that file: some
/// text near its start, in every release. It gives `None` for a path that the command never writes.
pub(crate) type Contents = fn(&Path) -> Option<&'static str>;

/// The contents of the folder of a run or a sweep.
pub fn results(path: &Path) -> Option<&'static str> {
    let parts: Vec<&str> = path
        .iter()
        .map(|part| part.to_str())
        .collect::<Option<_>>()?;
    let is_number = |run: &str| run.parse::<usize>().is_ok();
    let name = match parts[..] {
        ["charts" | RUNS] => return Some(""),
        ["charts", name] if name.ends_with(".svg") || name.ends_with(".png") => return Some(CHART),
        [RUNS, run] if is_number(run) => return Some(""),
        [RUNS, run, name] if is_number(run) => name,
        [name] => name,
        _ => return None,
    };
    Some(match name {
        MANIFEST => "\"hiersim\"",
        JOURNAL => "{\"run\":",
        "runs.csv" => "run,machine,workload,shape,",
        "timing.csv" => "run,wall_s,",
        "levels.csv" => "run,level,outcome,",
        "groups.csv" => "run,group_by,group,",
        "jobs.csv" => ",allocated_resources,instance,",
        "decisions.csv" => "time_s,instance,job_id,",
        "instances.csv" => "instance,parent,level,",
        "profiles.csv" => "instance,group,outlier,",
        "pools.csv" => "time_s,subsystem,pool,",
        "trace.json" => "{\"traceEvents\":[",
        "report.html" => "<title>hiersim report",
        _ => return None,
    })
}

/// An empty file counts as ours, since nothing is lost with it. A PNG goes by the SVG beside it.
pub(super) fn is_ours(contents: Contents, folder: &Path, file: &Path) -> bool {
    let mut path = folder.join(file);
    let is_plain = path.symlink_metadata().is_ok_and(|found| found.is_file());
    let Some(signature) = contents(file).filter(|text| is_plain && !text.is_empty()) else {
        return false;
    };
    if signature == CHART {
        path.set_extension("svg");
    }
    let mut start = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(SIGNATURE_WITHIN_BYTES).read_to_end(&mut start));
    read.is_ok() && (start.is_empty() || String::from_utf8_lossy(&start).contains(signature))
}

/// The files that an earlier run or sweep left in a folder. Without its manifest there are none.
pub(super) fn earlier_results(contents: Contents, folder: &Path) -> Vec<PathBuf> {
    if !is_ours(contents, folder, Path::new(MANIFEST)) {
        return Vec::new();
    }
    let mut files = files_in(folder, &|path| contents(path).is_some());
    // Charts come in pairs, so an SVG on its own is a copy that somebody made.
    let is_lone = |file: &Path| {
        contents(file) == Some(CHART) && !folder.join(file).with_extension("png").exists()
    };
    files.retain(|file| is_ours(contents, folder, file) && !is_lone(file));
    files
}

/// At any depth, and relative to the folder. It enters only the folders that are wanted.
pub(super) fn files_in(folder: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let (mut files, mut open) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inner) = open.pop() {
        for entry in fs::read_dir(folder.join(&inner))
            .into_iter()
            .flatten()
            .flatten()
        {
            let path = inner.join(entry.file_name());
            if !is_wanted(&path) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                open.push(path);
            } else {
                files.push(path);
            }
        }
    }
    files
}
