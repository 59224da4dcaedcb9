//! A step function of time: a sorted vector while small, and then a B-tree of such vectors.
//!
//! Each subtree owns a stretch of time and has a step at its very start, so it can be read and
//! changed without its neighbours. Its levels are relative to an offset that its parent keeps,
//! which is how a long span costs no more than a short one.

use std::ops::Range;

use crate::time::{Delay, Time, Window};

/// Tests use small nodes, so that a few dozen spans build a deep tree.
const MOST_STEPS: usize = if cfg!(test) { 4 } else { 32 };
const MOST_CHILDREN: usize = if cfg!(test) { 4 } else { 16 };

#[derive(Clone, Debug)]
pub(super) enum Profile {
    /// Never empty, except at a root that has always been zero.
    Steps(Vec<Step>),
    Children(Vec<Child>),
}

/// The level holds from `start` until the next step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    start: Time,
    level: i64,
}

/// Owns the time from `start` until the next child's.
#[derive(Clone, Debug)]
pub(super) struct Child {
    start: Time,
    /// Added to every level in `profile`.
    offset: i64,
    /// The extremes of `profile`, with `offset` included.
    low: i64,
    high: i64,
    profile: Profile,
}

impl Default for Profile {
    fn default() -> Profile {
        Profile::Steps(Vec::new())
    }
}

impl Profile {
    pub(super) fn level_at(&self, time: Time) -> i64 {
        match self {
            Profile::Steps(steps) => {
                let step = steps.get(holding(steps, |step| step.start, time));
                step.map_or(0, |step| step.level)
            }
            Profile::Children(children) => {
                let child = &children[holding(children, |child| child.start, time)];
                child.offset + child.profile.level_at(time)
            }
        }
    }

    /// The highest level during a window.
    pub(super) fn peak(&self, window: Window) -> i64 {
        match self {
            Profile::Steps(steps) => {
                let touched = &steps[overlapping(steps, |step| step.start, window)];
                touched.iter().map(|step| step.level).max().unwrap_or(0)
            }
            Profile::Children(children) => {
                let touched = overlapping(children, |child| child.start, window);
                let last = touched.end.saturating_sub(1);
                let peak_of = |index: usize| match &children[index] {
                    child if child.start >= window.start && index < last => child.high,
                    child => child.offset + child.profile.peak(window),
                };
                touched.map(peak_of).max().unwrap_or(0)
            }
        }
    }

    /// The first instant of a window at which the level exceeds `limit`.
    pub(super) fn first_above(&self, window: Window, limit: i64) -> Option<Time> {
        self.first_where(window, 0, &|_, high| high > limit)
    }

    /// The first instant of a window at which the level is under `limit`.
    pub(super) fn first_below(&self, window: Window, limit: i64) -> Option<Time> {
        self.first_where(window, 0, &|low, _| low < limit)
    }

    /// The first instant after `time` at which the level is another.
    pub(super) fn next_change(&self, time: Time) -> Option<Time> {
        let level = self.level_at(time);
        let rest_of_time = Window::new(time, Delay::FOREVER);
        self.first_where(rest_of_time, 0, &|low, high| low < level || high > level)
    }

    /// `wanted` says, from its lowest and highest level, whether a stretch holds a wanted instant.
    /// Only the subtrees at the window's two edges can promise one and then not deliver.
    fn first_where(
        &self,
        window: Window,
        offset: i64,
        wanted: &impl Fn(i64, i64) -> bool,
    ) -> Option<Time> {
        match self {
            Profile::Steps(steps) if steps.is_empty() => wanted(0, 0).then_some(window.start),
            Profile::Steps(steps) => steps[holding(steps, |step| step.start, window.start)..]
                .iter()
                .take_while(|step| step.start < window.end)
                .find(|step| wanted(offset + step.level, offset + step.level))
                .map(|step| step.start.max(window.start)),
            Profile::Children(children) => children
                [holding(children, |child| child.start, window.start)..]
                .iter()
                .take_while(|child| child.start < window.end)
                .filter(|child| wanted(offset + child.low, offset + child.high))
                .find_map(|child| {
                    (child.profile).first_where(window, offset + child.offset, wanted)
                }),
        }
    }

    /// Raises the level by `amount`, which may be negative, during a window.
    pub(super) fn add(&mut self, window: Window, amount: i64) {
        if let Profile::Steps(steps) = self
            && steps.is_empty()
        {
            steps.push(Step {
                start: Time::ZERO,
                level: 0,
            });
        }
        self.add_before(Time::NEVER, window, amount);
        if self.is_overfull() {
            let mut left = Child::new(std::mem::take(self), 0);
            let right = left.split();
            *self = Profile::Children(vec![left, right]);
        } else if let Profile::Children(children) = self
            && let [only] = children.as_mut_slice()
        {
            only.push_offset_down();
            *self = std::mem::take(&mut only.profile);
        }
    }

    /// `end` is where this subtree's stretch of time ends.
    fn add_before(&mut self, end: Time, window: Window, amount: i64) {
        match self {
            Profile::Steps(steps) => add_to_steps(steps, end, window, amount),
            Profile::Children(children) => {
                let touched = overlapping(children, |child| child.start, window);
                let mut unbalanced = false;
                for index in touched {
                    let end = children.get(index + 1).map_or(end, |next| next.start);
                    let child = &mut children[index];
                    if window.start <= child.start && end <= window.end {
                        child.raise(amount);
                    } else {
                        child.profile.add_before(end, window, amount);
                        child.measure();
                        unbalanced |= child.profile.is_overfull() || child.profile.is_sparse();
                    }
                }
                if unbalanced {
                    rebalance(children);
                }
            }
        }
    }

    fn is_overfull(&self) -> bool {
        match self {
            Profile::Steps(steps) => steps.len() > MOST_STEPS,
            Profile::Children(children) => children.len() > MOST_CHILDREN,
        }
    }

    fn is_sparse(&self) -> bool {
        match self {
            Profile::Steps(steps) => steps.len() <= MOST_STEPS / 4,
            Profile::Children(children) => children.len() <= MOST_CHILDREN / 4,
        }
    }
}

impl Child {
    fn new(profile: Profile, offset: i64) -> Child {
        let start = match &profile {
            Profile::Steps(steps) => steps[0].start,
            Profile::Children(children) => children[0].start,
        };
        let mut child = Child {
            start,
            offset,
            low: 0,
            high: 0,
            profile,
        };
        child.measure();
        child
    }

    fn raise(&mut self, amount: i64) {
        self.offset += amount;
        self.low += amount;
        self.high += amount;
    }

    fn measure(&mut self) {
        let widen = |all: (i64, i64), one: (i64, i64)| (all.0.min(one.0), all.1.max(one.1));
        let nothing = (i64::MAX, i64::MIN);
        let (low, high) = match &self.profile {
            Profile::Steps(steps) => {
                (steps.iter().map(|step| (step.level, step.level))).fold(nothing, widen)
            }
            Profile::Children(children) => {
                (children.iter().map(|child| (child.low, child.high))).fold(nothing, widen)
            }
        };
        (self.low, self.high) = (self.offset + low, self.offset + high);
    }

    fn push_offset_down(&mut self) {
        let offset = std::mem::take(&mut self.offset);
        match &mut self.profile {
            Profile::Steps(steps) => steps.iter_mut().for_each(|step| step.level += offset),
            Profile::Children(children) => children.iter_mut().for_each(|c| c.raise(offset)),
        }
    }

    /// Gives away the later half.
    fn split(&mut self) -> Child {
        let later = match &mut self.profile {
            Profile::Steps(steps) => Profile::Steps(later_half(steps)),
            Profile::Children(children) => Profile::Children(later_half(children)),
        };
        self.measure();
        Child::new(later, self.offset)
    }

    fn absorb(&mut self, mut next: Child) {
        self.push_offset_down();
        next.push_offset_down();
        match (&mut self.profile, next.profile) {
            (Profile::Steps(steps), Profile::Steps(more)) => {
                steps.extend(more);
                steps.dedup_by_key(|step| step.level);
            }
            (Profile::Children(children), Profile::Children(more)) => children.extend(more),
            _ => unreachable!("siblings have the same height"),
        }
        self.measure();
    }
}

/// Moves the later half to a vector with room to fill up again. The earlier half gives its spare
/// room back, as spans mostly arrive in order of time and will not use it.
fn later_half<T>(items: &mut Vec<T>) -> Vec<T> {
    let mut later = Vec::with_capacity(items.len() + 2);
    later.extend(items.drain(items.len() / 2..));
    items.shrink_to_fit();
    later
}

fn add_to_steps(steps: &mut Vec<Step>, end: Time, window: Window, amount: i64) {
    let first = cut(steps, window.start.max(steps[0].start));
    let after = match window.end < end {
        true => cut(steps, window.end),
        false => steps.len(),
    };
    for step in &mut steps[first..after] {
        step.level += amount;
    }
    for edge in [after, first] {
        if (1..steps.len()).contains(&edge) && steps[edge].level == steps[edge - 1].level {
            steps.remove(edge);
        }
    }
}

/// Makes a step start at `time`, and returns its index.
fn cut(steps: &mut Vec<Step>, start: Time) -> usize {
    let index = holding(steps, |step| step.start, start);
    if steps[index].start == start {
        return index;
    }
    let level = steps[index].level;
    steps.insert(index + 1, Step { start, level });
    index + 1
}

fn rebalance(children: &mut Vec<Child>) {
    let mut index = 0;
    while index < children.len() {
        if children[index].profile.is_sparse() && children.len() > 1 {
            index = index.min(children.len() - 2);
            let next = children.remove(index + 1);
            children[index].absorb(next);
        } else if children[index].profile.is_overfull() {
            let later = children[index].split();
            children.insert(index + 1, later);
        } else {
            index += 1;
        }
    }
}

/// The index of the item whose stretch holds `time`, or 0 if all start later.
fn holding<T>(items: &[T], start: impl Fn(&T) -> Time, time: Time) -> usize {
    match items.last() {
        // Plans grow at their end, so that is where most searches land.
        Some(last) if start(last) <= time => items.len() - 1,
        _ => (items.partition_point(|item| start(item) <= time)).saturating_sub(1),
    }
}

fn overlapping<T>(items: &[T], start: impl Fn(&T) -> Time, window: Window) -> Range<usize> {
    let first = holding(items, &start, window.start);
    let inside = |item: &&T| start(item) < window.end;
    first..first + items[first..].iter().take_while(inside).count()
}
