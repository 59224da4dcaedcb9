//! A step function of time: a sorted vector while small, and then a B-tree of such vectors.
//!
//! Each subtree owns a stretch of time and has a step at its very start, so it can be read and
//! changed without its neighbours. Its levels are relative to an offset that its parent keeps,
//! which is how a long span costs no more than a short one.

use std::ops::Range;

use hiersim_base::time::{Delay, Time, Window};

use super::level::Level;

/// Tests use small nodes, so that a few dozen spans build a deep tree.
const MOST_STEPS: usize = if cfg!(test) { 4 } else { 32 };
const MOST_CHILDREN: usize = if cfg!(test) { 4 } else { 16 };

#[derive(Clone, Debug)]
pub(super) enum Profile<L> {
    /// Never empty, except at a root that has always been zero.
    Steps(Vec<Step<L>>),
    Children(Vec<Child<L>>),
}

/// The level holds from `start` until the next step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step<L> {
    start: Time,
    level: L,
}

/// Owns the time from `start` until the next child's.
#[derive(Clone, Debug)]
pub(super) struct Child<L> {
    start: Time,
    /// Added to every level in `profile`.
    offset: L,
    /// The extremes of `profile`, with `offset` included.
    low: L,
    high: L,
    profile: Profile<L>,
}

impl<L> Default for Profile<L> {
    fn default() -> Profile<L> {
        Profile::Steps(Vec::new())
    }
}

impl<L: Level> Profile<L> {
    pub(super) fn level_at(&self, time: Time) -> L {
        match self {
            Profile::Steps(steps) => {
                let step = steps.get(holding(steps, |step| step.start, time));
                step.map_or(L::ZERO, |step| step.level)
            }
            Profile::Children(children) => {
                let child = &children[holding(children, |child| child.start, time)];
                child.offset.plus(child.profile.level_at(time))
            }
        }
    }

    /// The highest level during a window.
    pub(super) fn peak(&self, window: Window) -> L {
        match self {
            Profile::Steps(steps) => {
                let touched = &steps[overlapping(steps, |step| step.start, window)];
                let levels = touched.iter().map(|step| step.level);
                levels.reduce(L::higher).unwrap_or(L::ZERO)
            }
            Profile::Children(children) => {
                let touched = overlapping(children, |child| child.start, window);
                let last = touched.end.saturating_sub(1);
                let peak_of = |index: usize| match &children[index] {
                    child if child.start >= window.start && index < last => child.high,
                    child => child.offset.plus(child.profile.peak(window)),
                };
                touched.map(peak_of).reduce(L::higher).unwrap_or(L::ZERO)
            }
        }
    }

    /// The first instant of a window at which some lane exceeds `limit`.
    pub(super) fn first_above(&self, window: Window, limit: L) -> Option<Time> {
        self.first_where(window, L::ZERO, &|_, high| high.exceeds(limit))
    }

    /// The first instant of a window at which some lane is under `limit`.
    pub(super) fn first_below(&self, window: Window, limit: L) -> Option<Time> {
        self.first_where(window, L::ZERO, &|low, _| limit.exceeds(low))
    }

    /// The first instant of a window at which no lane exceeds `limit`.
    pub(super) fn first_within(&self, window: Window, limit: L) -> Option<Time> {
        self.first_where(window, L::ZERO, &|low, _| !low.exceeds(limit))
    }

    /// The first instant after `time` at which the level is another.
    pub(super) fn next_change(&self, time: Time) -> Option<Time> {
        let level = self.level_at(time);
        let differs = |low: L, high: L| level.exceeds(low) || high.exceeds(level);
        self.first_where(Window::new(time, Delay::FOREVER), L::ZERO, &differs)
    }

    /// `wanted` says, from its lowest and highest level, whether a stretch may hold a wanted instant.
    /// Only the subtrees at the window's two edges can promise one and then not deliver, and those
    /// whose lanes are low at different times.
    fn first_where(
        &self,
        window: Window,
        offset: L,
        wanted: &impl Fn(L, L) -> bool,
    ) -> Option<Time> {
        match self {
            Profile::Steps(steps) if steps.is_empty() => {
                wanted(L::ZERO, L::ZERO).then_some(window.start)
            }
            Profile::Steps(steps) => steps[holding(steps, |step| step.start, window.start)..]
                .iter()
                .take_while(|step| step.start < window.end)
                .find(|step| wanted(offset.plus(step.level), offset.plus(step.level)))
                .map(|step| step.start.max(window.start)),
            Profile::Children(children) => children
                [holding(children, |child| child.start, window.start)..]
                .iter()
                .take_while(|child| child.start < window.end)
                .filter(|child| wanted(offset.plus(child.low), offset.plus(child.high)))
                .find_map(|child| {
                    (child.profile).first_where(window, offset.plus(child.offset), wanted)
                }),
        }
    }

    /// Raises the level by `amount`, which may be negative, during a window.
    pub(super) fn add(&mut self, window: Window, amount: L) {
        if let Profile::Steps(steps) = self
            && steps.is_empty()
        {
            steps.push(Step {
                start: Time::ZERO,
                level: L::ZERO,
            });
        }
        self.add_before(Time::NEVER, window, amount);
        if self.is_overfull() {
            let mut left = Child::new(std::mem::take(self), L::ZERO);
            let right = left.split(true);
            *self = Profile::Children(vec![left, right]);
        } else if let Profile::Children(children) = self
            && let [only] = children.as_mut_slice()
        {
            only.push_offset_down();
            *self = std::mem::take(&mut only.profile);
        }
    }

    /// `end` is where this subtree's stretch of time ends.
    fn add_before(&mut self, end: Time, window: Window, amount: L) {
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
                        // Left where it is, an offset could drift without bound.
                        child.push_offset_down();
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

impl<L: Level> Child<L> {
    fn new(profile: Profile<L>, offset: L) -> Child<L> {
        let start = match &profile {
            Profile::Steps(steps) => steps[0].start,
            Profile::Children(children) => children[0].start,
        };
        let mut child = Child {
            start,
            offset,
            low: L::ZERO,
            high: L::ZERO,
            profile,
        };
        child.measure();
        child
    }

    fn raise(&mut self, amount: L) {
        self.offset = self.offset.plus(amount);
        self.low = self.low.plus(amount);
        self.high = self.high.plus(amount);
    }

    fn measure(&mut self) {
        let widen = |all: (L, L), one: (L, L)| (all.0.lower(one.0), all.1.higher(one.1));
        let extremes = match &self.profile {
            Profile::Steps(steps) => {
                (steps.iter().map(|step| (step.level, step.level))).reduce(widen)
            }
            Profile::Children(children) => {
                (children.iter().map(|child| (child.low, child.high))).reduce(widen)
            }
        };
        let (low, high) = extremes.expect("only a root is ever empty");
        (self.low, self.high) = (self.offset.plus(low), self.offset.plus(high));
    }

    fn push_offset_down(&mut self) {
        let offset = std::mem::replace(&mut self.offset, L::ZERO);
        if offset == L::ZERO {
            return;
        }
        match &mut self.profile {
            Profile::Steps(steps) => steps
                .iter_mut()
                .for_each(|step| step.level = step.level.plus(offset)),
            Profile::Children(children) => children.iter_mut().for_each(|c| c.raise(offset)),
        }
    }

    /// Gives away the later half or, if the plan grows here, no more than is needed to leave both
    /// parts in balance.
    fn split(&mut self, is_last: bool) -> Child<L> {
        let later = match &mut self.profile {
            Profile::Steps(steps) => Profile::Steps(later_part(steps, is_last)),
            Profile::Children(children) => Profile::Children(later_part(children, is_last)),
        };
        self.measure();
        Child::new(later, self.offset)
    }

    fn absorb(&mut self, mut next: Child<L>) {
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

/// Moves the later part to a vector with room to fill up again. The earlier part gives its spare
/// room back, as spans mostly arrive in order of time and will not use it.
fn later_part<T>(items: &mut Vec<T>, is_last: bool) -> Vec<T> {
    let count = if is_last {
        items.len() / 4 + 1
    } else {
        items.len() / 2
    };
    let mut later = Vec::with_capacity(items.len() + 2);
    later.extend(items.drain(items.len() - count..));
    items.shrink_to_fit();
    later
}

fn add_to_steps<L: Level>(steps: &mut Vec<Step<L>>, end: Time, window: Window, amount: L) {
    let first = cut(steps, window.start.max(steps[0].start));
    let after = if window.end < end {
        cut(steps, window.end)
    } else {
        steps.len()
    };
    for step in &mut steps[first..after] {
        step.level = step.level.plus(amount);
    }
    for edge in [after, first] {
        if (1..steps.len()).contains(&edge) && steps[edge].level == steps[edge - 1].level {
            steps.remove(edge);
        }
    }
}

/// Makes a step start at `time`, and returns its index.
fn cut<L: Level>(steps: &mut Vec<Step<L>>, start: Time) -> usize {
    let index = holding(steps, |step| step.start, start);
    if steps[index].start == start {
        return index;
    }
    let level = steps[index].level;
    steps.insert(index + 1, Step { start, level });
    index + 1
}

fn rebalance<L: Level>(children: &mut Vec<Child<L>>) {
    let mut index = 0;
    while index < children.len() {
        if children[index].profile.is_sparse() && children.len() > 1 {
            index = index.min(children.len() - 2);
            let next = children.remove(index + 1);
            children[index].absorb(next);
        } else if children[index].profile.is_overfull() {
            let is_last = index + 1 == children.len();
            let later = children[index].split(is_last);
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
