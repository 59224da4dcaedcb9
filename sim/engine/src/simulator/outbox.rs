//! The one way in which a part has an effect outside itself: an event later, a message now, or a fact.

use hiersim_base::time::{Delay, Time};
use smallvec::SmallVec;

use super::{event_queue::EventQueue, events::Event, facts::Fact, measure::Measure};

pub(super) struct Outbox<'a> {
    now: Time,
    event_queue: EventQueue<Event>,
    /// Mostly there is no more than the first.
    first_message: Option<Event>,
    more_messages: Vec<Event>,
    measure: Measure<'a>,
}

impl<'a> Outbox<'a> {
    pub(super) fn now(&self) -> Time {
        self.now
    }

    /// Has an event handled as soon as the sender returns. Messages go in the order of sending,
    /// and each with all that follows from it comes before the next, as if they were calls.
    #[inline]
    pub(super) fn send(&mut self, event: Event) {
        match self.first_message {
            None => self.first_message = Some(event),
            Some(_) => self.more_messages.push(event),
        }
    }

    /// Puts an event in the event queue, behind all that is already there for that time.
    #[inline(always)]
    pub(super) fn at(&mut self, time: Time, event: Event) {
        self.event_queue.push(self.now, time, event);
    }

    #[inline(always)]
    pub(super) fn after(&mut self, delay: Delay, event: Event) {
        self.at(self.now + delay, event);
    }

    /// As [`Outbox::at`], for an event that may become void. It replaces an equal one.
    pub(super) fn set(&mut self, time: Time, event: Event) {
        self.event_queue.set(time, event);
    }

    /// Takes back an event that was [set](Outbox::set), if it is still to come.
    pub(super) fn revoke(&mut self, event: Event) {
        self.event_queue.remove(event);
    }

    pub(super) fn is_set(&self, event: Event) -> bool {
        self.event_queue.contains(event)
    }

    #[inline(always)]
    pub(super) fn tell(&mut self, fact: Fact) {
        self.measure.hear(self.now, fact);
    }
}

/// Proves that the caller is the engine's own loop, which alone may move the clock, take events out
/// and ask anything of the measurements. No part is given one.
pub(super) struct Driver(());

impl Driver {
    pub(super) fn with_outbox(measure: Measure) -> (Driver, Outbox) {
        let outbox = Outbox {
            now: Time::ZERO,
            event_queue: EventQueue::default(),
            first_message: None,
            more_messages: Vec::new(),
            measure,
        };
        (Driver(()), outbox)
    }

    #[inline]
    pub(super) fn has_messages(&self, out: &Outbox) -> bool {
        out.first_message.is_some()
    }

    pub(super) fn all_messages(&self, out: &mut Outbox) -> SmallVec<[Event; 4]> {
        let mut messages = SmallVec::new();
        messages.extend(out.first_message.take());
        messages.extend_from_slice(&out.more_messages);
        out.more_messages.clear();
        messages
    }

    pub(super) fn has_several_messages(&self, out: &Outbox) -> bool {
        !out.more_messages.is_empty()
    }

    /// There must be no more than one.
    pub(super) fn take_message(&self, out: &mut Outbox) -> Option<Event> {
        out.first_message.take()
    }

    pub(super) fn event_queue<'o>(&self, out: &'o Outbox) -> &'o EventQueue<Event> {
        &out.event_queue
    }

    /// Makes the next event a message, which must be the only one.
    #[inline]
    pub(super) fn send_next_event(&self, out: &mut Outbox) {
        out.first_message = Some(out.event_queue.pop());
    }

    pub(super) fn has_event_due(&self, out: &Outbox) -> bool {
        out.event_queue.is_due(out.now)
    }

    pub(super) fn advance(&self, out: &mut Outbox, now: Time) {
        out.now = now;
        out.measure.advance(now);
    }

    pub(super) fn measure<'o, 'a>(&self, out: &'o Outbox<'a>) -> &'o Measure<'a> {
        &out.measure
    }

    pub(super) fn into_measure<'a>(self, out: Outbox<'a>) -> Measure<'a> {
        out.measure
    }
}
