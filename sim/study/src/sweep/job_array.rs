//! Writes a script that submits a sweep's shards to a cluster, and their merge after them.

use hiersim_base::input::{InputError, named_enum};

use crate::results::FINGERPRINT_DIGITS;

/// Slurm's default `MaxArraySize`, which allows the indices 0 to 1,000.
const SLURM_ARRAY_SIZE: usize = 1001;

#[derive(Clone, Copy)]
pub enum Scheduler {
    Slurm,
    Flux,
}
named_enum!(Scheduler, "scheduler", { Slurm => "slurm", Flux => "flux" });

pub struct JobArray {
    pub scheduler: Scheduler,
    /// The paths in the arguments are relative to it.
    pub working_folder: String,
    pub program: String,
    pub sweep_arguments: Vec<String>,
    pub merge_arguments: Vec<String>,
    /// Absolute.
    pub destination: String,
    /// Of the sweep. It keeps these shards apart from those of any other.
    pub fingerprint: String,
    pub shards: usize,
    /// Of each shard.
    pub cores: usize,
}

impl JobArray {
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

fn quote(word: &str) -> Result<String, InputError> {
    let quoted = shlex::try_quote(word).map(String::from);
    quoted.map_err(|_| InputError::new("an argument holds a NUL character", "remove it"))
}
