//! Reads the queues and policies of Flux's TOML configuration (flux-config-queues(5),
//! flux-config-policy(5), and the pages on Fluxion's two modules).

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hiersim_base::input::{InputError, suggest};
use serde::Deserialize;
use toml::Spanned;

use super::{
    hosts::Host,
    site::{Partitions, SiteSetting},
};
use crate::jobspec::IdSet;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct Scheduling {
    queues: BTreeMap<String, Queue>,
    policy: Policy,
    sched_fluxion_qmanager: QueueManager,
    sched_fluxion_resource: ResourceModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Queue {
    requires: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Policy {
    jobspec: JobspecPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobspecPolicy {
    defaults: JobspecDefaults,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobspecDefaults {
    system: SystemDefaults,
}

#[derive(Default, Deserialize)]
struct SystemDefaults {
    queue: Option<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct QueueManager {
    queue_policy: Option<Spanned<String>>,
    /// As in `batch:easy debug:fcfs`.
    queue_policy_per_queue: Option<Spanned<String>>,
    queue_params: Depths,
    policy_params: Depths,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Depths {
    queue_depth: Option<Spanned<u64>>,
    max_queue_depth: Option<Spanned<u64>>,
    reservation_depth: Option<Spanned<u64>>,
    max_reservation_depth: Option<Spanned<u64>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ResourceModule {
    match_policy: Option<Spanned<String>>,
}

/// Gives the line of a span of the file.
type LineOf<'a> = &'a dyn Fn(Range<usize>) -> u64;

impl Queue {
    fn has(&self, host: &Host) -> bool {
        self.requires
            .iter()
            .all(|name| match name.strip_prefix('^') {
                Some(absent) => !host.properties.contains_key(absent),
                None => host.properties.contains_key(name),
            })
    }
}

impl Scheduling {
    /// Where there are queues, every job is in one, so a host that is in none is left out.
    pub(super) fn keep_queued(&self, hosts: &mut Vec<Host>) -> Result<(), InputError> {
        let is_queued = |host: &Host| self.queues.values().any(|queue| queue.has(host));
        hosts.retain(|host| self.queues.is_empty() || is_queued(host));
        if hosts.is_empty() {
            return Err(InputError::new(
                "no host has the properties that any queue requires, so no job can run",
                "give the hosts those `properties`",
            ));
        }
        Ok(())
    }

    pub(super) fn partitions(
        &self,
        hosts: &[Host],
        line: LineOf,
    ) -> Result<Partitions, InputError> {
        if self.queues.is_empty() {
            return Ok(Partitions::default());
        }
        let default = self.policy.jobspec.defaults.system.queue.as_ref();
        if let Some(name) = default.filter(|name| !self.queues.contains_key(name.get_ref())) {
            let error = InputError::new(
                format!(
                    "the default queue `{}` is not among `queues`",
                    name.get_ref()
                ),
                suggest(name.get_ref(), self.queues.keys().map(String::as_str)),
            );
            return Err(error.at_line(line(name.span())));
        }
        let ranks_of = |(name, queue): (&String, &Queue)| {
            let members = hosts.iter().filter(|host| queue.has(host));
            (
                name.clone(),
                IdSet::sorted(members.map(|host| host.rank as u64)),
            )
        };
        Ok(Partitions {
            ranks: self.queues.iter().map(ranks_of).collect(),
            default: default.map(|name| name.get_ref().clone()),
            are_queues: true,
        })
    }

    /// The one that all the queues have, if the file states any.
    fn queue_policy(&self) -> Option<(Result<String, InputError>, Range<usize>)> {
        let manager = &self.sched_fluxion_qmanager;
        let common = manager.queue_policy.as_ref();
        let per_queue = manager.queue_policy_per_queue.as_ref();
        let Some(per_queue) = per_queue.filter(|_| !self.queues.is_empty()) else {
            return common.map(|name| (Ok(name.get_ref().clone()), name.span()));
        };
        let items = per_queue.get_ref().split_whitespace();
        let own: BTreeMap<&str, &str> = items.filter_map(|item| item.split_once(':')).collect();
        let common = common.map_or("fcfs", |name| name.get_ref().as_str());
        let policy_of = |queue: &String| own.get(&**queue).copied().unwrap_or(common);
        let policies: BTreeSet<&str> = self.queues.keys().map(policy_of).collect();
        let policy = match Vec::from_iter(policies)[..] {
            [only] => Ok(only.to_owned()),
            ref several => Err(InputError::new(
                format!(
                    "the queues differ in their policies ({}), and an instance has only one",
                    several.join(", ")
                ),
                "choose it with --queue-policy",
            )),
        };
        Some((policy, per_queue.span()))
    }

    pub(super) fn settings(&self, file: &str, line: LineOf) -> Vec<SiteSetting> {
        /// Fluxion's, where the file states only the most that they may be.
        const QUEUE_DEPTH: u64 = 32;
        const HYBRID_RESERVATIONS: u64 = 64;
        let manager = &self.sched_fluxion_qmanager;
        let (queue, policy) = (&manager.queue_params, &manager.policy_params);
        let queue_policy = self.queue_policy();
        let match_policy = self.sched_fluxion_resource.match_policy.as_ref();
        let capped = |stated: &Option<Spanned<u64>>, most: &Option<Spanned<u64>>, default: u64| {
            let depth = stated.as_ref().map_or(default, |depth| *depth.get_ref());
            let cap = most.as_ref().filter(|most| *most.get_ref() < depth);
            (cap.or(stated.as_ref())).map(|depth| (Ok(depth.get_ref().to_string()), depth.span()))
        };
        let most_reservations = &policy.max_reservation_depth;
        let reservations = match queue_policy
            .as_ref()
            .and_then(|(name, _)| name.as_deref().ok())
        {
            Some("hybrid") => capped(
                &policy.reservation_depth,
                most_reservations,
                HYBRID_RESERVATIONS,
            ),
            Some("conservative") => capped(&None, most_reservations, u64::MAX),
            _ => None,
        };
        let stated = [
            ("queue_policy", queue_policy),
            (
                "queue_depth",
                capped(&queue.queue_depth, &queue.max_queue_depth, QUEUE_DEPTH),
            ),
            ("reservation_depth", reservations),
            (
                "match_policy",
                match_policy.map(|name| (Ok(name.get_ref().clone()), name.span())),
            ),
        ];
        let setting = |(key, stated): (&'static str, Option<(_, Range<usize>)>)| {
            stated.map(|(value, span)| SiteSetting {
                key,
                value,
                file: file.to_owned(),
                line: line(span),
            })
        };
        stated.into_iter().filter_map(setting).collect()
    }
}
