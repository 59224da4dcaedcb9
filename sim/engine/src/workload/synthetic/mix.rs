//! Which class each job of a definition has, and which job it is paired with.
//!
//! Classes with a `count` come one after another, in the file's order. Those with a weight are drawn
//! at random, and stand together where the first of them does.

use std::collections::VecDeque;

use hiersim_base::{
    input::{InputError, suggest},
    random::{Weights, random_stream},
};
use rand_pcg::Pcg64Mcg;

use super::class::Class;

/// Bounds the memory of a drawn class that outnumbers its followers.
const MOST_UNPAIRED: usize = 1 << 20;

/// The classes' shares of a workload. Each list is by class.
#[derive(Clone, Debug)]
pub(super) struct Mix {
    /// `None` for a class that is drawn.
    counts: Vec<Option<u64>>,
    /// The class that each comes after, which is an earlier one.
    leaders: Vec<Option<usize>>,
    /// `None` if every class has a count.
    weights: Option<Weights>,
}

impl Mix {
    /// An error comes with the index of its class.
    pub(super) fn of(classes: &[&Class]) -> Result<Mix, (usize, InputError)> {
        let (mut counts, mut leaders) = (Vec::<Option<u64>>::new(), Vec::new());
        for (index, class) in classes.iter().enumerate() {
            let leader = class
                .leader()
                .map(|name| find_leader(name, &classes[..index]));
            let leader = leader.transpose().map_err(|error| (index, error))?;
            // With neither a count nor a weight, there is one for each job of a counted leader.
            let inherited = leader
                .and_then(|leader| counts[leader])
                .filter(|_| class.weight.is_none());
            let count = class.count.or(inherited);
            if leader.is_some_and(|leader| {
                counts[leader].is_some() != count.is_some()
                    || counts[leader] == Some(0) && count != Some(0)
            }) {
                let remedy = "give both classes a `count` of 1 or more, or both a `weight`";
                return Err((
                    index,
                    InputError::new(
                        "the class cannot be paired with the one that it comes after",
                        remedy,
                    ),
                ));
            }
            counts.push(count);
            leaders.push(leader);
        }
        let weight = |(class, count): (&&Class, &Option<u64>)| match count {
            Some(_) => 0.0,
            None => class.weight.unwrap_or(1.0),
        };
        let weights =
            (counts.contains(&None)).then(|| Weights::new(classes.iter().zip(&counts).map(weight)));
        Ok(Mix {
            weights: weights.transpose().map_err(|error| (0, error))?,
            counts,
            leaders,
        })
    }

    pub(super) fn counted_jobs(&self) -> u64 {
        (self.counts.iter().flatten()).fold(0, |sum, &count| sum.saturating_add(count))
    }

    pub(super) fn has_drawn_classes(&self) -> bool {
        self.weights.is_some()
    }

    /// Drawn classes take what the counts leave of `total`. Without any, the counts are scaled to it.
    pub(super) fn sequence(&self, total: u64, seed: u64) -> Result<Sequence, InputError> {
        let (mut mix, counted) = (self.clone(), self.counted_jobs());
        if !self.has_drawn_classes() && total != counted {
            let scaled =
                |count: u64| (u128::from(count) * u128::from(total) / u128::from(counted)) as u64;
            (mix.counts.iter_mut().flatten())
                .for_each(|count| *count = scaled(*count).max((*count).min(1)));
            let sum = mix.counted_jobs();
            let largest = (mix.counts.iter_mut().flatten()).max_by_key(|count| **count);
            largest
                .into_iter()
                .for_each(|count| *count = (*count + total).saturating_sub(sum).max(1));
        }
        let Some(drawn) = total.checked_sub(mix.counted_jobs()) else {
            return Err(InputError::new(
                format!("{total} jobs are too few for the classes that have a `count`"),
                format!("raise the number of jobs to {} or more", mix.counted_jobs()),
            ));
        };
        let first_drawn = mix.counts.iter().position(Option::is_none);
        let mut end = 0;
        let block = |(index, count): (usize, &Option<u64>)| {
            let start = end;
            end += count.unwrap_or(if first_drawn == Some(index) { drawn } else { 0 });
            (start, end)
        };
        Ok(Sequence {
            blocks: mix.counts.iter().enumerate().map(block).collect(),
            block: 0,
            rng: random_stream(seed, "class", 0),
            unpaired: vec![VecDeque::new(); mix.counts.len()],
            latest: vec![None; mix.counts.len()],
            has_pairs: mix.leaders.iter().any(Option::is_some),
            mix,
        })
    }
}

fn find_leader(name: &str, earlier: &[&Class]) -> Result<usize, InputError> {
    let names = || earlier.iter().map(|class| class.name.as_deref());
    names()
        .rposition(|known| known == Some(name))
        .ok_or_else(|| {
            let remedy = match names().flatten().next() {
                Some(_) => format!(
                    "put that class first, or {}",
                    suggest(name, names().flatten())
                ),
                None => "put that class first, and give it that `name`".to_owned(),
            };
            InputError::new(
                format!("`after` names `{name}`, which is no class above this one"),
                remedy,
            )
        })
}

/// The classes of one stream of jobs, in order.
#[derive(Clone, Debug)]
pub(super) struct Sequence {
    mix: Mix,
    /// By class: the range of its ordinals. The first drawn class has that of them all.
    blocks: Vec<(u64, u64)>,
    block: usize,
    rng: Pcg64Mcg,
    has_pairs: bool,
    /// By drawn class: the ordinals of its leader's jobs that it has yet to follow.
    unpaired: Vec<VecDeque<u64>>,
    /// By drawn class: the ordinal of its latest job.
    latest: Vec<Option<u64>>,
}

impl Sequence {
    /// The class of the job with this ordinal, and the ordinal of the job that it is paired with.
    /// Ordinals must count up from 0.
    #[inline]
    pub(super) fn next(&mut self, ordinal: u64) -> (usize, Option<u64>) {
        while ordinal >= self.blocks[self.block].1 {
            self.block += 1;
        }
        match (&self.mix.weights, self.mix.counts[self.block]) {
            (Some(weights), None) => {
                let class = if weights.count() == 1 {
                    0
                } else {
                    weights.pick(&mut self.rng)
                };
                if self.has_pairs {
                    self.pair_drawn(class, ordinal)
                } else {
                    (class, None)
                }
            }
            _ => {
                // Spread evenly, so that twice as many followers are two to each job.
                let (start, end) = self.blocks[self.block];
                let partner = |leader: usize| {
                    let (first, last) = self.blocks[leader];
                    first + (ordinal - start) * (last - first) / (end - start)
                };
                (self.block, self.mix.leaders[self.block].map(partner))
            }
        }
    }

    /// Follows the oldest job that the class has not yet followed, or else the latest. A job that
    /// would have none to follow becomes one of its leader's.
    fn pair_drawn(&mut self, class: usize, ordinal: u64) -> (usize, Option<u64>) {
        let partner = match self.mix.leaders[class] {
            Some(leader) => match self.unpaired[class].pop_front().or(self.latest[leader]) {
                None => return self.pair_drawn(leader, ordinal),
                partner => partner,
            },
            None => None,
        };
        self.latest[class] = Some(ordinal);
        for (waiting, leader) in self.unpaired.iter_mut().zip(&self.mix.leaders) {
            if *leader == Some(class) && waiting.len() < MOST_UNPAIRED {
                waiting.push_back(ordinal);
            }
        }
        (class, partner)
    }
}
