//! The kinds of cost, each of which can be made free to see what it was worth.

use hiersim_base::input::named_enum;

use super::CostProfile;

const MOCK_JOBS_SKIP: &[&str] = &["launch", "rank0.launch", "node", "script", "bundle"];

/// A part of a scheduler's work that a [`CostProfile`] charges for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CostKind {
    /// The command or program that submits the jobs.
    Client,
    /// Validating jobs and taking them in.
    Ingest,
    /// Deciding, with the matcher's calls.
    Schedule,
    /// All that comes between a job's allocation and its start.
    Launch,
    /// All that comes between a job's end and the return of its resources.
    Release,
    /// Submitting, starting, resizing and shutting down instances.
    Startup,
    /// Messages between a parent and its children.
    Link,
}
named_enum!(CostKind, "kind of cost", {
    Client => "client",
    Ingest => "ingest",
    Schedule => "schedule",
    Launch => "launch",
    Release => "release",
    Startup => "startup",
    Link => "link",
});

impl CostKind {
    /// In the order in which a job meets them, and then those of the tree.
    pub const ALL: &[CostKind] = {
        use CostKind::*;
        &[Client, Ingest, Schedule, Launch, Release, Startup, Link]
    };

    /// The dotted names of its tables and fields in a profile.
    fn fields(self) -> &'static [&'static str] {
        match self {
            CostKind::Client => &[
                "client.start_cpu",
                "client.cpu",
                "client.delay",
                "script.start_cpu",
                "script.job_cpu",
                "script.leaf_cpu",
                "script.dispatch_cpu",
            ],
            CostKind::Ingest => &["ingest"],
            CostKind::Schedule => &["schedule", "match"],
            CostKind::Launch => &[
                "launch",
                "rank0.launch",
                "node.launch",
                "script.runner_cpu",
                "script.turn_cpu",
                "bundle",
                "processes",
                "shared_service",
            ],
            CostKind::Release => &["release", "rank0.release", "node.release"],
            CostKind::Startup => &["start", "warmup", "shutdown", "resize", "client.batch_cpu"],
            CostKind::Link => &["link"],
        }
    }
}

impl CostProfile {
    /// The same profile with one kind of cost free of charge.
    pub fn without(&self, kind: CostKind) -> CostProfile {
        self.without_fields(kind.fields())
    }

    /// The same profile for mock jobs, which are timers in rank 0 and never reach a node.
    #[doc(hidden)]
    pub fn for_mock_jobs(&self) -> CostProfile {
        self.without_fields(MOCK_JOBS_SKIP)
    }

    /// Whether the profile states any cost of this kind. If not, [`without`](Self::without) changes nothing.
    pub fn charges(&self, kind: CostKind) -> bool {
        self.without(kind).document != self.document
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kinds_together_cover_every_time_of_every_preset() {
        for (name, _) in crate::cost::PRESETS {
            let profile = CostProfile::load(name).unwrap();
            let free = (CostKind::ALL.iter()).fold(profile, |profile, &kind| profile.without(kind));
            assert_eq!(free.times(), [], "{name}");
            assert!(!CostKind::ALL.iter().any(|&kind| free.charges(kind)));
        }
    }

    #[test]
    fn a_kind_leaves_the_others_alone() {
        let free = CostProfile::default().without(CostKind::Launch);
        assert!(!free.charges(CostKind::Launch) && free.charges(CostKind::Release));
    }
}
