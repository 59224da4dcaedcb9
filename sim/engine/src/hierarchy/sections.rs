//! Sorts siblings into sections that have no job in common, as the partitions of a cluster have none.

use rustc_hash::FxHashMap;

use super::Accepts;

/// The section of each sibling, numbered from 0. All that accept any one job have the same.
pub(crate) fn sections(siblings: &[&Accepts]) -> Vec<u32> {
    let choosy = || siblings.iter().filter(|accepts| !accepts.is_empty());
    if choosy().next().is_none() {
        return vec![0; siblings.len()];
    }
    // Only a label that they all state can tell them apart.
    let is_stated = |&label: &usize| choosy().all(|accepts| !accepts.names()[label].is_empty());
    let by_label = Vec::from_iter((0..3).filter(is_stated).map(|it| linked_by(it, siblings)));
    let mut numbers = FxHashMap::default();
    let section = |(index, accepts): (usize, &&Accepts)| {
        let key =
            (!accepts.is_empty()).then(|| Vec::from_iter(by_label.iter().map(|it| it[index])));
        let next = numbers.len() as u32;
        *numbers.entry(key).or_insert(next)
    };
    siblings.iter().enumerate().map(section).collect()
}

/// For each sibling, the first to which a chain of shared names under one label leads.
fn linked_by(label: usize, siblings: &[&Accepts]) -> Vec<usize> {
    let mut links: Vec<usize> = (0..siblings.len()).collect();
    let first_of = |links: &[usize], mut index: usize| {
        while links[index] != index {
            index = links[index];
        }
        index
    };
    let mut first_with = FxHashMap::default();
    for (index, accepts) in siblings.iter().enumerate() {
        for name in accepts.names()[label] {
            let other = *first_with.entry(name).or_insert(index);
            let (own, other) = (first_of(&links, index), first_of(&links, other));
            links[own.max(other)] = own.min(other);
        }
    }
    Vec::from_iter((0..siblings.len()).map(|index| first_of(&links, index)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(siblings: &[&str]) -> Vec<u32> {
        let read = |text: &&str| toml::from_str::<Accepts>(text).unwrap();
        let siblings: Vec<Accepts> = siblings.iter().map(read).collect();
        sections(&Vec::from_iter(&siblings))
    }

    #[test]
    fn siblings_that_may_share_a_job_share_a_section() {
        let (a, b, both) = ("class = 'a'", "class = 'b'", "class = ['a', 'b']");
        assert_eq!(of(&["", ""]), [0, 0]);
        assert_eq!(of(&[a, "", b, a, ""]), [0, 1, 2, 0, 1]);
        assert_eq!(of(&[a, b, "", both]), [0, 0, 1, 0]);
        assert_eq!(of(&[a, "user = 'ann'", ""]), [0, 0, 1]);
        let (ann, bob) = ("class = 'a'\nuser = 'ann'", "class = 'a'\nuser = 'bob'");
        assert_eq!(of(&[ann, bob]), [0, 1]);
    }
}
