//! What the launch script can run. `advise` keeps to it, and the script's writer says where a run did not.

use hiersim_engine::settings::Setting;

/// The dispatcher's, the simplest first.
pub(crate) const ROUTINGS: [&str; 2] = ["round-robin", "pull"];
/// Fluxion's, from the one that reserves least to the one that reserves most.
pub(crate) const QUEUE_POLICIES: [&str; 4] = ["fcfs", "easy", "hybrid", "conservative"];

/// Each setting of which the script lacks some values, with those that it has.
pub(crate) const LIMITS: [(Setting, &[&str]); 5] = [
    (Setting::Routing, &ROUTINGS),
    (Setting::QueuePolicy, &QUEUE_POLICIES),
    (Setting::Reservations, &["pinned"]),
    (Setting::WideJobs, &["reject"]),
    (Setting::Resize, &["never"]),
];

/// What a run did, which decides whether a setting had any effect on it.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) is_tree: bool,
    /// Whether a parent drained its children for a wide job.
    pub(crate) has_drained: bool,
}

/// What the script does in place of one level's value: the same, if it can.
///
/// `conservative` stands in for `conservative-compress`, and otherwise the first that it has.
pub(crate) fn substitute(setting: Setting, value: &str) -> &'static str {
    let limit = LIMITS.iter().find(|(limited, _)| *limited == setting);
    let (_, known) = limit.expect("only a limited setting has a substitute");
    let is_near = |name: &&str| *name == value.trim_end_matches("-compress");
    known.iter().copied().find(is_near).unwrap_or(known[0])
}

/// Whether the script does what a run did under one level's value of a setting of [`LIMITS`].
pub(crate) fn can_run(setting: Setting, value: &str, usage: Usage) -> bool {
    match setting {
        Setting::Routing | Setting::WideJobs | Setting::Resize if !usage.is_tree => true,
        Setting::WideJobs => !usage.has_drained && value != "shrink",
        _ => substitute(setting, value) == value,
    }
}
