//! Sums up a schedule in little space, so that the first job to change can still be found.

use std::fmt::Write;

use hiersim_base::time::Time;
use hiersim_engine::simulator::JobRecord;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::migrate::instance_names;

/// Beyond this many jobs, several share a mark, so no fingerprint is over 128 KiB.
const MOST_MARKS: usize = 1 << 16;
const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// Twelve bits: a changed job keeps its mark once in 4,096 times. The hash still catches it.
const MARK_LENGTH: usize = 2;
/// Of what two long fates have in common before they part, this many characters are shown.
const CONTEXT: usize = 120;

/// What became of every job.
#[derive(Default)]
pub(super) struct Schedule(Vec<ScheduledJob>);

struct ScheduledJob {
    submit: Time,
    job: String,
    /// In words, with all that counts as the schedule. Rewording it changes every baseline.
    fate: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub(super) jobs: usize,
    pub(super) sha256: String,
    jobs_per_mark: usize,
    /// A short hash of each job, in order of submission.
    marks: String,
}

impl Schedule {
    pub(super) fn push_ended(&mut self, job: &JobRecord) {
        let fate = match job.start {
            Some(start) => format!(
                "runs from {start} s to {} s on cores {} in instance {} ({})",
                job.end, job.resources, job.instance, job.state
            ),
            None => format!("ends at {} s without starting ({})", job.end, job.state),
        };
        self.push(job.submit, job.name, fate);
    }

    pub(super) fn push(&mut self, submit: Time, job: impl ToString, fate: String) {
        let job = job.to_string();
        self.0.push(ScheduledJob { submit, job, fate });
    }

    /// Into the order of submission, which is the same however the jobs were scheduled.
    /// Shorter names go first, so that numbers sort as numbers.
    pub(super) fn sorted(mut self) -> Schedule {
        (self.0)
            .sort_by(|a, b| (a.submit, a.job.len(), &a.job).cmp(&(b.submit, b.job.len(), &b.job)));
        self
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        let jobs_per_mark = self.0.len().div_ceil(MOST_MARKS).max(1);
        let mut sha256 = String::new();
        for byte in digest(&self.0) {
            write!(sha256, "{byte:02x}").expect("a string takes any text");
        }
        let marks = self.0.chunks(jobs_per_mark).flat_map(mark);
        Fingerprint {
            jobs: self.0.len(),
            sha256,
            jobs_per_mark,
            marks: marks.map(char::from).collect(),
        }
    }

    pub(super) fn fates(&self) -> Vec<String> {
        self.0.iter().map(|job| job.fate.clone()).collect()
    }

    /// Names the first job whose fate is not among `saved`, and gives a line for its old and new ones.
    pub(super) fn first_change(&self, saved: &[String]) -> Option<(String, Vec<String>)> {
        let mut changed = self
            .0
            .iter()
            .zip(saved)
            .filter(|(job, old)| job.fate != **old);
        let (first, old) = changed.next()?;
        let alike = old
            .chars()
            .zip(first.fate.chars())
            .take_while(|(a, b)| a == b);
        let skipped = alike.count().saturating_sub(CONTEXT);
        let dots = if skipped > 0 { "..." } else { "" };
        let line = |(label, fate): (&str, &String)| {
            format!(
                "{label}: {dots}{}",
                String::from_iter(fate.chars().skip(skipped))
            )
        };
        let remark = format!(
            "the first job that differs is {}; later jobs that differ: {}",
            first.job,
            changed.count()
        );
        Some((
            remark,
            [("was", old), ("now", &first.fate)].map(line).into(),
        ))
    }

    /// Says where this schedule first leaves a saved one. Call it only if their hashes differ.
    pub(super) fn first_difference(&self, saved: &Fingerprint) -> String {
        let shared = &self.0[..self.0.len().min(saved.jobs)];
        let groups = shared.chunks(saved.jobs_per_mark.max(1));
        let mut changed = groups
            .zip(saved.marks.as_bytes().chunks(MARK_LENGTH))
            .filter(|&(jobs, saved_mark)| mark(jobs) != saved_mark);
        let counts = format!(
            "there are {} jobs, and the baseline has {}",
            self.0.len(),
            saved.jobs
        );
        let place = match changed.next().map(|(jobs, _)| jobs) {
            Some([only]) if saved.jobs_per_mark <= 1 => format!(
                "the first job that differs is {}, which now {}; later jobs that differ: {}",
                only.job,
                only.fate,
                changed.count()
            ),
            Some(jobs) => format!(
                "the first job that differs is among the {} from job {} to job {}",
                jobs.len(),
                jobs[0].job,
                jobs[jobs.len() - 1].job
            ),
            None => match self.0.get(saved.jobs) {
                Some(extra) => format!("the first job that differs is {}, which is new", extra.job),
                None if self.0.len() < saved.jobs => {
                    "the jobs that remain are unchanged".to_owned()
                }
                None => "the hash differs, but no job's mark does".to_owned(),
            },
        };
        if self.0.len() == saved.jobs {
            place
        } else {
            format!("{counts}; {place}")
        }
    }
}

fn digest(jobs: &[ScheduledJob]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for entry in jobs {
        for part in [
            &entry.job,
            " ",
            &instance_names::as_hashed(&entry.fate),
            "\n",
        ] {
            hasher.update(part);
        }
    }
    hasher.finalize().into()
}

fn mark(jobs: &[ScheduledJob]) -> [u8; MARK_LENGTH] {
    let digest = digest(jobs);
    std::array::from_fn(|index| DIGITS[usize::from(digest[index]) % DIGITS.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(jobs: impl Iterator<Item = usize>, late: &[usize]) -> Schedule {
        let mut schedule = Schedule::default();
        for job in jobs {
            let fate = if late.contains(&job) {
                "is late"
            } else {
                "is on time"
            };
            schedule.push(Time::ZERO, job, fate.to_owned());
        }
        schedule.sorted()
    }

    #[test]
    fn the_order_of_the_records_does_not_count() {
        let (forwards, backwards) = (schedule(0..20, &[]), schedule((0..20).rev(), &[]));
        assert_eq!(forwards.fingerprint(), backwards.fingerprint());
    }

    #[test]
    fn the_first_changed_job_is_named() {
        let saved = schedule(0..200, &[]).fingerprint();
        assert_eq!(
            schedule(0..200, &[100, 9, 30]).first_difference(&saved),
            "the first job that differs is 9, which now is late; later jobs that differ: 2"
        );
        assert!(
            schedule(0..201, &[])
                .first_difference(&saved)
                .ends_with("200, which is new")
        );
        assert!(
            schedule(0..199, &[])
                .first_difference(&saved)
                .starts_with("there are 199 jobs")
        );
    }

    #[test]
    fn a_long_schedule_has_a_bounded_fingerprint_that_gives_a_range() {
        let saved = schedule(0..MOST_MARKS + 2, &[]).fingerprint();
        assert!(saved.marks.len() <= MOST_MARKS * MARK_LENGTH);
        let difference = schedule(0..MOST_MARKS + 2, &[501]).first_difference(&saved);
        assert!(
            difference.ends_with("from job 500 to job 501"),
            "{difference}"
        );
    }
}
