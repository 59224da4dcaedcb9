//! Who starts when: queue policies, policies in other processes, and other schedulers' schedules.

#[cfg(unix)]
mod policies;
mod queues;
mod reference;
