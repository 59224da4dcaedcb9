//! Warnings as the manifest lists them, and as they are put to a reader.

use std::fmt::Display;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Begins the warning that a comparison of machines is not one of like with like.
pub(crate) const UNLIKE_JOBS: &str = "the machines do not run the same jobs";

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Warning {
    /// `None` for one about the inputs, which all runs share.
    pub(crate) run: Option<usize>,
    pub(crate) warning: String,
}

/// Each distinct warning once, in the order of its first appearance. Unless all of `sources` gave
/// it, it names the first that did.
pub(crate) fn grouped_warnings<'a, Name: Display + Clone>(
    sources: impl IntoIterator<Item = (Name, &'a [String])>,
) -> impl ExactSizeIterator<Item = String> {
    let (mut groups, mut index_of) = (Vec::<(&str, Name, usize)>::new(), FxHashMap::default());
    let mut total = 0;
    for (name, warnings) in sources {
        total += 1;
        for warning in warnings {
            let index = *index_of.entry(warning).or_insert(groups.len());
            match groups.get_mut(index) {
                Some((.., count)) => *count += 1,
                None => groups.push((warning, name.clone(), 1)),
            }
        }
    }
    groups
        .into_iter()
        .map(move |(warning, first, count)| match count {
            _ if count >= total => warning.to_owned(),
            1 => format!("{first}: {warning}"),
            _ => format!("{first} and {} more: {warning}", count - 1),
        })
}
