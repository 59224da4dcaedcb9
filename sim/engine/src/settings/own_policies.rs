//! The user's policies that the settings of a simulation may name.

use hiersim_base::input::{InputError, Source, choose};

use crate::{policy::PolicyCommand, queue::QueuePolicy, routing::Routing};

/// Policies that are not built in. No file can give one.
#[derive(Clone, Debug, Default)]
pub struct OwnPolicies {
    /// Those that `routing` can name.
    pub routings: Vec<Routing>,
    /// Those that `queue_policy` can name.
    pub queue_policies: Vec<QueuePolicy>,
    /// Those of the programs among them.
    pub(super) files: Vec<Source>,
}

impl OwnPolicies {
    /// A program says only when it starts which of the two it is.
    pub(super) fn add_command(&mut self, command: &PolicyCommand) {
        self.routings.push(Routing::of_command(command));
        (self.queue_policies).push(QueuePolicy::of_command(command));
        self.files.extend(command.files());
    }

    pub(super) fn routing(&self, name: &str) -> Result<Routing, InputError> {
        find("routing", name, Routing::built_in(), &self.routings)
    }

    pub(super) fn queue_policy(&self, name: &str) -> Result<QueuePolicy, InputError> {
        let built_in = QueuePolicy::built_in();
        find("queue policy", name, built_in, &self.queue_policies)
    }
}

/// Case matters only between two of one name, so that a class `Easy` does not hide `easy`.
fn find<T: Clone + ToString>(
    what: &str,
    name: &str,
    built_in: Vec<T>,
    own: &[T],
) -> Result<T, InputError> {
    let all = Vec::from_iter(built_in.iter().chain(own).map(|it| (it.to_string(), it)));
    let named = Vec::from_iter(all.iter().map(|(name, it)| (name.as_str(), *it)));
    match named.iter().find(|(known, _)| *known == name.trim()) {
        Some(&(_, exact)) => Ok(exact.clone()),
        None => choose(what, name, &named).cloned(),
    }
}
