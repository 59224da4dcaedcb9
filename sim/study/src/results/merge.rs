//! Joins the shards of a sweep into the results that one process would have written.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hiersim_base::input::{InputError, Source};

use super::{
    KeptRuns, Layout, MANIFEST, Manifest, OutputFolder, Results, Shard, Staging, WriteError,
};

const MOST_NAMED: usize = 20;

/// The results are gathered for `destination`, and are yet to be published.
pub fn merge<'a>(
    folders: &[PathBuf],
    destination: &'a mut OutputFolder,
) -> Result<(Results, Staging<'a>), WriteError> {
    // A shard whose job never ran has no manifest, and is named below as missing.
    let (present, absent): (Vec<_>, Vec<_>) = folders
        .iter()
        .partition(|folder| folder.join(MANIFEST).exists());
    let shards = present
        .iter()
        .map(|&folder| Ok((folder, Results::load(folder)?)));
    let shards = shards.collect::<Result<Vec<_>, InputError>>()?;
    check(&shards, &absent)?;
    let manifests = present.iter().map(|folder| folder.join(MANIFEST));
    destination.protect(&manifests.map(|path| Source::File(path.into())).collect());

    let staging = Staging::new(destination)?;
    let mut manifest = shards[0].1.manifest.clone();
    (manifest.shard, manifest.failures) = (Shard::WHOLE, Vec::new());
    let mut finished = KeptRuns::default();
    for (folder, shard) in shards {
        for run in &shard.finished {
            let relative = Layout::Sweep.folder_of(run.run);
            if folder.join(&relative).is_dir() {
                copy_files(&folder.join(&relative), &staging.folder(&relative)?)?;
            }
        }
        (shard.finished.into_iter()).try_for_each(|run| finished.push(run))?;
        manifest.failures.extend(shard.manifest.failures);
    }
    manifest.failures.sort_by_key(|failed| failed.run);
    let results = Results::new(manifest, finished);
    results.stage_renamed(staging.path(), &staging)?;
    results.stage_journal(&staging)?;
    Ok((results, staging))
}

pub fn is_same_study(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(Manifest::read);
    one.is_ok_and(|one| other.is_ok_and(|other| one.fingerprint == other.fingerprint))
}

fn check(shards: &[(&PathBuf, Results)], absent: &[&PathBuf]) -> Result<(), InputError> {
    let no_results = absent
        .first()
        .map(|folder| format!("`{}` has no finished results", folder.display()));
    let remedy =
        "name the folders that `sweep --shard` wrote, and complete unfinished ones with --resume";
    let Some((first_folder, first)) = shards.first() else {
        return Err(InputError::new(no_results.unwrap_or_default(), remedy));
    };
    let count = first.manifest.shard.count;
    let mut holders: Vec<Option<&PathBuf>> = vec![None; count];
    for (folder, Results { manifest, .. }) in shards {
        let (this, that, shard) = (folder.display(), first_folder.display(), manifest.shard);
        let problem = if manifest.command != "sweep" {
            format!("`{this}` holds a single run, and no shard")
        } else if let Some(difference) = manifest.difference_from(&first.manifest) {
            format!("`{this}` is of a different study from `{that}`: {difference}")
        } else if shard.count != count {
            format!(
                "`{this}` is one of {} shards, and `{that}` one of {count}",
                shard.count
            )
        } else if let Some(other) = holders[shard.index].replace(folder) {
            format!("`{}` and `{this}` both hold shard {shard}", other.display())
        } else {
            continue;
        };
        return Err(InputError::new(
            problem,
            "name each shard of one sweep once",
        ));
    }
    let missing = (0..count).filter(|&index| holders[index].is_none());
    let names: Vec<String> = missing
        .map(|index| Shard { index, count }.to_string())
        .collect();
    if names.is_empty() {
        return no_results.map_or(Ok(()), |problem| Err(InputError::new(problem, remedy)));
    }
    let mut problem = format!(
        "missing shards: {}",
        names[..names.len().min(MOST_NAMED)].join(", ")
    );
    if names.len() > MOST_NAMED {
        problem += &format!(" and {} more", names.len() - MOST_NAMED);
    }
    problem.extend(no_results.map(|reason| format!(" ({reason})")));
    Err(InputError::new(
        problem,
        "run each with `sweep --shard I/N --resume`, and name its folder here",
    ))
}

fn copy_files(from: &Path, to: &Path) -> Result<(), WriteError> {
    let copy = || {
        fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            fs::copy(from.join(&name), to.join(&name)).map(drop)
        })
    };
    copy().map_err(|cause| WriteError::new(to, cause))
}
