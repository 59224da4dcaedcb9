//! Why a job will never start.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::simulator) enum Rejection {
    NeverFits,
    TooWide,
    TaskTooWide,
    NotAccepted,
    TooWideForItsChildren,
    Held,
    AfterHeld,
    AfterNotDone,
    NodesGone,
    NodesTooFrail,
    KeptByPolicy,
}

impl Rejection {
    pub(in crate::simulator) fn reason(self) -> &'static str {
        match self {
            Rejection::NeverFits => "it can never fit the machine",
            Rejection::TooWide => "no leaf can hold it, and --wide-jobs is reject",
            Rejection::TaskTooWide => {
                "no leaf can hold it, and only leaves run tasks with commands"
            }
            Rejection::NotAccepted => "no child accepts its class, user and queue",
            Rejection::TooWideForItsChildren => {
                "the children that accept it cannot hold it together"
            }
            Rejection::Held => "its urgency is 0, which holds it, and nothing releases it",
            Rejection::AfterHeld => "it comes after a job that urgency 0 holds for ever",
            Rejection::AfterNotDone => "it comes after a task that is not done",
            Rejection::NodesGone => {
                "too few of the nodes that it needs are up, and none is coming back"
            }
            Rejection::NodesTooFrail => "the nodes that it needs fail too often to be up together",
            Rejection::KeptByPolicy => {
                "the queue policy kept it waiting when nothing was left to happen"
            }
        }
    }
}
