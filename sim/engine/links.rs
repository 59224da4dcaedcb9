//! The link between an instance and its parent: orders go down it, and notices of ended jobs come up.

use std::collections::VecDeque;

use super::{Engine, events::Event, instance::InstanceId, jobs::Ticket};
use crate::{cost::Link, queue::JobKey, time::Delay};

pub(super) struct Links {
    orders: Channel<Order>,
    /// The cores that each ended job had asked for.
    notices: Channel<u32>,
}

enum Order {
    Run(JobKey),
    Cancel(Ticket),
}

/// Carries one message at a time.
struct Channel<T> {
    /// The first `in_flight` of these are the message under way.
    items: VecDeque<T>,
    in_flight: usize,
}

impl<T> Channel<T> {
    fn new() -> Channel<T> {
        Channel {
            items: VecDeque::new(),
            in_flight: 0,
        }
    }

    /// Returns whether a message has left.
    fn send(&mut self, link: &Link) -> bool {
        let leaves = self.in_flight == 0 && !self.items.is_empty();
        if leaves {
            self.in_flight = self.items.len().min(link.bulk.0 as usize);
        }
        leaves
    }

    fn receive(&mut self) -> Vec<T> {
        self.items
            .drain(..std::mem::take(&mut self.in_flight))
            .collect()
    }
}

impl Links {
    /// `None` for a link that takes no time, and so needs no state.
    pub(super) fn new(link: &Link) -> Option<Box<Links>> {
        (link.latency > Delay::ZERO).then(|| {
            Box::new(Links {
                orders: Channel::new(),
                notices: Channel::new(),
            })
        })
    }
}

impl Engine<'_> {
    #[inline(always)]
    pub(super) fn carry_down(&mut self, child: InstanceId, key: JobKey) {
        match &mut self.instances[child].links {
            Some(links) => {
                links.orders.items.push_back(Order::Run(key));
                self.touch(child);
            }
            None => self.arrive(child, key),
        }
    }

    /// Follows a job down the links. If the job has moved to another branch, it starts from the root.
    pub(super) fn carry_cancellation(&mut self, at: InstanceId, ticket: Ticket) {
        let Some(key) = self.jobs.redeem(ticket) else {
            return;
        };
        self.tally.first_cancellation.get_or_insert(self.now);
        let holder = self.jobs[key].instance;
        let mut above = std::iter::successors(Some(holder), |&id| self.instances[id].parent);
        match above.find(|&id| self.instances[id].parent == Some(at)) {
            Some(child) => match &mut self.instances[child].links {
                Some(links) => {
                    links.orders.items.push_back(Order::Cancel(ticket));
                    self.touch(child);
                }
                None => self.carry_cancellation(child, ticket),
            },
            None if holder == at => self.cancel(key),
            None => self.carry_cancellation(InstanceId::ROOT, ticket),
        }
    }

    /// Tells the instances above `from`, one after another, that a job has ended.
    pub(super) fn send_notice(&mut self, from: InstanceId, cores: u32) {
        match &mut self.instances[from].links {
            Some(links) => {
                links.notices.items.push_back(cores);
                self.touch(from);
            }
            None => self.hear_notice(from, cores),
        }
    }

    fn hear_notice(&mut self, from: InstanceId, cores: u32) {
        if let Some(parent) = self.instances[from].parent {
            self.adjust_load(from, -i64::from(cores.max(1)));
            self.send_notice(parent, cores);
        }
    }

    /// Waits for the review, so that all of one instant can share a message.
    pub(super) fn send_messages(&mut self, id: InstanceId) {
        let instance = &mut self.instances[id];
        let (Some(links), link) = (&mut instance.links, &instance.role.costs.link) else {
            return;
        };
        let arrival = self.now + link.latency;
        if links.orders.send(link) {
            self.events
                .push(arrival, Event::JobsDelivered { instance: id });
        }
        if links.notices.send(link) {
            self.events
                .push(arrival, Event::NoticesDelivered { instance: id });
        }
    }

    pub(super) fn deliver_jobs(&mut self, id: InstanceId) {
        let message = self.instances[id]
            .links
            .as_mut()
            .map(|links| links.orders.receive());
        message.into_iter().flatten().for_each(|order| match order {
            Order::Run(key) => self.arrive(id, key),
            Order::Cancel(ticket) => self.carry_cancellation(id, ticket),
        });
        self.touch(id);
    }

    pub(super) fn deliver_notices(&mut self, id: InstanceId) {
        let message = self.instances[id]
            .links
            .as_mut()
            .map(|links| links.notices.receive());
        message
            .into_iter()
            .flatten()
            .for_each(|cores| self.hear_notice(id, cores));
        self.touch(id);
    }
}
