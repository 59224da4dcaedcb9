//! Writes a script that submits a sweep's shards to a cluster, and their merge after them.

use std::{
    env, io,
    num::NonZeroUsize,
    path::{self, PathBuf},
};

use hiersim_base::input::{InputError, named_enum};

use super::{Layout, Plan, Settings, identity};
use crate::results::{FINGERPRINT_DIGITS, Shard, check_vacant, first_unused, results_contents};

const DEFAULT_SHARDS: usize = 16;
/// Slurm's default `MaxArraySize`, which allows the indices 0 to 1,000.
const SLURM_ARRAY_SIZE: usize = 1001;

#[derive(Clone, Copy)]
pub enum Scheduler {
    Slurm,
    Flux,
}
named_enum!(Scheduler, "scheduler", { Slurm => "slurm", Flux => "flux" });

pub struct JobArrayOptions {
    /// The file that starts hiersim.
    pub command: PathBuf,
    pub scheduler: Scheduler,
    /// The folder of the merged results. `None` for a new one.
    pub out: Option<PathBuf>,
    pub may_replace: bool,
    pub has_report: bool,
    pub shards: Option<NonZeroUsize>,
    /// Of each shard.
    pub cores: Option<NonZeroUsize>,
}

pub struct JobArray {
    scheduler: Scheduler,
    /// The paths in the arguments are relative to it.
    working_folder: String,
    program: String,
    sweep_arguments: Vec<String>,
    merge_arguments: Vec<String>,
    /// Absolute.
    destination: String,
    /// Of the sweep. It keeps these shards apart from those of any other.
    fingerprint: String,
    shards: usize,
    /// Of each shard.
    cores: usize,
}

impl JobArray {
    /// `plan` is that of `settings`. The jobs run this process's executable, in its working folder.
    pub fn new(
        settings: &Settings,
        plan: &Plan,
        options: JobArrayOptions,
    ) -> Result<JobArray, InputError> {
        plan.check_trees(&Vec::from_iter(0..plan.len()))?;
        let destination =
            (options.out).unwrap_or_else(|| first_unused(&plan.folder_stem(Layout::Sweep)));
        if !options.may_replace || destination.is_file() {
            check_vacant(&destination, results_contents)?;
        }
        let repeat = if options.may_replace {
            "--force"
        } else {
            "--resume"
        };
        let mut merge_arguments = vec![repeat.to_owned()];
        merge_arguments.extend((!options.has_report).then(|| "--no-report".to_owned()));
        Ok(JobArray {
            scheduler: options.scheduler,
            working_folder: path_text(env::current_dir())?,
            program: path_text(Ok(options.command))?,
            sweep_arguments: sweep_arguments(settings, plan),
            merge_arguments,
            fingerprint: identity::manifest(plan, Layout::Sweep, Shard::WHOLE)?.fingerprint,
            destination: path_text(path::absolute(destination))?,
            shards: (options.shards.map_or(DEFAULT_SHARDS, Into::into)).min(plan.len()),
            cores: options.cores.map_or(1, Into::into),
        })
    }

    pub fn warning(&self) -> Option<String> {
        let is_too_large =
            matches!(self.scheduler, Scheduler::Slurm) && self.shards > SLURM_ARRAY_SIZE;
        is_too_large.then(|| {
            format!(
                "an array of {} shards is over Slurm's default MaxArraySize of 1,001. \
             Lower --shards, unless `scontrol show config` gives a higher limit",
                self.shards
            )
        })
    }

    /// Each of the user's words is quoted once for the job's shell, and again for the script's.
    pub fn script(&self) -> Result<String, InputError> {
        let (shards, last, cores) = (self.shards, self.shards - 1, self.cores);
        let (index, submitter) = match self.scheduler {
            Scheduler::Slurm => ("SLURM_ARRAY_TASK_ID", "sbatch"),
            Scheduler::Flux => ("FLUX_JOB_CC", "flux submit"),
        };
        let start = format!(
            "cd {} && exec {}",
            quote(&self.working_folder)?,
            quote(&self.program)?
        );
        let words = |words: &[String]| {
            words
                .iter()
                .map(|word| Ok(format!(" {}", quote(word)?)))
                .collect::<Result<String, InputError>>()
        };
        let out = quote(&self.destination)?;
        let parts = format!(
            "{out}/shards-{:.FINGERPRINT_DIGITS$}-{shards}",
            self.fingerprint
        );
        let sweep = quote(&format!(
            "{start} sweep --resume --no-report --threads {cores} --shard \"${index}/{shards}\" --out {parts}/\"${index}\"{}",
            words(&self.sweep_arguments)?
        ))?;
        let merge = quote(&format!(
            "{start} merge {parts}/* --out {out}{}",
            words(&self.merge_arguments)?
        ))?;
        let submission = match self.scheduler {
            // Slurm expands % anywhere in the path of a log, even in the working folder.
            Scheduler::Slurm => format!(
                r#"array=$(sbatch --parsable --job-name=hiersim --array=0-{last} --cpus-per-task={cores} \
    --output="${{PWD//%/%%}}/shard-%a.log" "$@" --wrap="$HIERSIM_SHARD")
sbatch --job-name=hiersim-merge --dependency="afterany:${{array%%;*}}" \
    --output="${{PWD//%/%%}}/merge.log" "$@" --wrap="$HIERSIM_MERGE""#
            ),
            // Flux expands braces in a job's arguments, so the commands travel in its environment.
            Scheduler::Flux => format!(
                r#"array=$(flux submit --job-name=hiersim --cc=0-{last} --cores-per-task={cores} -n1 \
    --output='shard-{{cc}}.log' "$@" sh -c 'eval "$HIERSIM_SHARD"')
after=()
for job in $array; do after+=("--dependency=afterany:$job"); done
flux submit --job-name=hiersim-merge "${{after[@]}}" -n1 \
    --output=merge.log "$@" sh -c 'eval "$HIERSIM_MERGE"'"#
            ),
        };
        Ok(format!(
            r#"#!/bin/bash
# Submits {shards} shards of a hiersim sweep, and a job that merges them once all have ended.
# Run it with bash. Its arguments, such as a queue or a time limit, go to {submitter}.
# Running it again completes the shards that are unfinished.
set -euo pipefail

export HIERSIM_SHARD={sweep}
export HIERSIM_MERGE={merge}

mkdir -p {out}/logs
cd {out}/logs
{submission}
"#
        ))
    }
}

/// What makes `hiersim sweep` arrive at the same plan in another process.
fn sweep_arguments(settings: &Settings, plan: &Plan) -> Vec<String> {
    let (recording, mut arguments) = (
        plan.recording(Layout::Sweep),
        Vec::from_iter(settings.flags()),
    );
    let policies = settings.policies.iter();
    arguments.extend(policies.map(|command| format!("--policy={command}")));
    arguments.extend(
        (settings.policy_timeout).map(|time| format!("--policy-timeout={}", time.as_secs_f64())),
    );
    arguments.push(format!("--reruns={}", plan.reruns()));
    arguments.push(format!("--record={}", recording.detail));
    arguments.extend((recording.focus.to_string().split_whitespace()).map(str::to_owned));
    arguments.extend(recording.has_trace.then(|| "--trace".to_owned()));
    arguments.extend(recording.group_by.map(|by| format!("--group-by={by}")));
    arguments.extend((settings.study.iter()).flat_map(|study| ["--".to_owned(), study.clone()]));
    arguments
}

fn path_text(path: io::Result<PathBuf>) -> Result<String, InputError> {
    let text = path
        .ok()
        .and_then(|path| path.into_os_string().into_string().ok());
    text.ok_or_else(|| {
        InputError::new(
            "a path of the script is not UTF-8 text",
            "work in a folder whose name is",
        )
    })
}

fn quote(word: &str) -> Result<String, InputError> {
    let quoted = shlex::try_quote(word).map(String::from);
    quoted.map_err(|_| InputError::new("an argument holds a NUL character", "remove it"))
}
