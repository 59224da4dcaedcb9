//! Gives each selected vertex the label of the jobspec's entry that it stands for.

use serde_json::json;

use super::json::Extras;
use crate::{
    jobspec::Resource,
    matcher::{Matcher, Place, Selection},
};

pub(super) fn labels(matcher: &Matcher, selection: &Selection, top: &[Resource]) -> Extras {
    let (graph, mut labels) = (matcher.graph(), Extras::default());
    // The ancestors of the place at hand: where each ends, and the entries sought beneath it.
    let mut open: Vec<(Place, &[Resource])> = Vec::new();
    for place in selection.places(matcher.graph()) {
        while open.pop_if(|(end, _)| *end <= place).is_some() {}
        let mut level = open.last().map_or(top, |&(_, level)| level);
        if let Some(slot) = level.first().filter(|first| first.is_slot()) {
            level = &slot.with;
        }
        let name = matcher.machine().kind_name(graph.kind(place));
        if let Some(entry) = level.iter().find(|entry| entry.type_name == name) {
            if let Some(label) = &entry.label {
                labels.insert(place, ("ephemeral", json!({"label": label})));
            }
            level = &entry.with;
        }
        open.push((graph.end(place), level));
    }
    labels
}
