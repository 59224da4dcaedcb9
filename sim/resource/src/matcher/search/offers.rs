//! The fast traversal's candidates. Each keeps its choices in a linked chain, so joining is free.

use crate::{
    jobspec::Count,
    matcher::selection::{Choice, Siblings},
};

const END: u32 = u32::MAX;

/// The first and the last link of a list of choices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chain {
    head: u32,
    tail: u32,
}

impl Chain {
    pub(super) const EMPTY: Chain = Chain {
        head: END,
        tail: END,
    };
}

/// Each choice, with the index of the next in its chain.
#[derive(Default)]
pub(super) struct Links(Vec<(Choice, u32)>);

impl Links {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    pub(super) fn single(&mut self, row: Siblings, entry: usize) -> Chain {
        let (head, entry) = (self.0.len() as u32, entry as u32);
        self.0.push((Choice { row, entry }, END));
        Chain { head, tail: head }
    }

    /// `second` must not be empty. Neither may be used on its own afterwards.
    pub(super) fn join(&mut self, first: Chain, second: Chain) -> Chain {
        let Some((_, next)) = self.0.get_mut(first.tail as usize) else {
            return second;
        };
        *next = second.head;
        Chain {
            head: first.head,
            tail: second.tail,
        }
    }

    pub(super) fn choices(&self, chain: Chain) -> impl Iterator<Item = Choice> + '_ {
        let link = |index: u32| self.0.get(index as usize);
        std::iter::successors(link(chain.head), move |&&(_, next)| link(next)).map(|link| link.0)
    }
}

/// A vertex, a bundle or a slot. The lowest score wins.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub(super) score: i64,
    pub(super) size: u64,
    pub(super) chain: Chain,
}

impl Offer {
    pub(super) fn joined(self, other: Offer, links: &mut Links) -> Offer {
        Offer {
            score: self.score.saturating_add(other.score),
            size: self.size + other.size,
            chain: links.join(self.chain, other.chain),
        }
    }
}

/// The candidates for one entry.
#[derive(Default)]
pub(super) struct Offers {
    list: Vec<Offer>,
    /// The sum of their sizes.
    pub(super) total: u64,
}

impl Offers {
    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.total = 0;
    }

    pub(super) fn push(&mut self, offer: Offer) {
        self.list.push(offer);
        self.total += offer.size;
    }

    pub(super) fn get(&self, index: usize) -> Offer {
        self.list[index]
    }

    /// The choices of the best candidates that reach the grant.
    pub(super) fn best(&mut self, count: Count, links: &mut Links) -> Option<Chain> {
        let grant = count.grant(self.total)?;
        self.sort();
        self.bundle_from(0, grant, links)
            .map(|(bundle, _)| bundle.chain)
    }

    /// Replaces the candidates by consecutive bundles that each reach the grant, and counts them.
    pub(super) fn cut_into_bundles(&mut self, count: Count, links: &mut Links) -> usize {
        let Some(grant) = count.grant(self.total) else {
            return 0;
        };
        self.sort();
        let (mut bundles, mut next) = (0, 0);
        while let Some((bundle, after)) = self.bundle_from(next, grant, links) {
            self.list[bundles] = bundle;
            (bundles, next) = (bundles + 1, after);
        }
        bundles
    }

    /// Returns a bundle, and the index of the first candidate after it.
    fn bundle_from(&self, first: usize, grant: u64, links: &mut Links) -> Option<(Offer, usize)> {
        let (mut bundle, mut next) = (*self.list.get(first)?, first + 1);
        while bundle.size < grant {
            bundle = bundle.joined(*self.list.get(next)?, links);
            next += 1;
        }
        Some((bundle, next))
    }

    fn sort(&mut self) {
        if !self.list.is_sorted_by_key(|offer| offer.score) {
            self.list.sort_by_key(|offer| offer.score);
        }
    }
}
