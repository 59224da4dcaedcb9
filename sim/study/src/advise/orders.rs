//! The other orders in which a workload's classes could be submitted.

use hiersim_engine::workload::{ClassDemand, ClassList, Classes};

/// Values of `--order` that are one step from `from`: the longest jobs first, or one class moved to
/// the front or the back. The workload's own order is the empty one.
pub(super) fn near(from: &str, classes: &Classes) -> Vec<String> {
    if !classes.share_an_instant {
        return Vec::new();
    }
    let can_be_named = |class: &&ClassDemand| class.name.is_some_and(ClassList::can_name);
    let stated: Vec<&ClassDemand> = classes.all.iter().filter(can_be_named).collect();
    let mut present = stated.clone();
    present.sort_by_key(|class| {
        let place = from.split(':').position(|name| class.name == Some(name));
        place.unwrap_or(usize::MAX)
    });
    let mut longest_first = present.clone();
    longest_first.sort_by(|a, b| b.longest_s.total_cmp(&a.longest_s));
    let mut orders = vec![longest_first];
    for at in 0..present.len() {
        let (mut to_front, mut to_back) = (present.clone(), present.clone());
        to_front[..=at].rotate_right(1);
        to_back[at..].rotate_left(1);
        // A job stays behind those that it depends on, wherever its class is listed.
        orders.extend((!present[at].is_dependent).then_some(to_front));
        orders.push(to_back);
    }
    let names = |order: &[&ClassDemand]| Vec::from_iter(order.iter().flat_map(|class| class.name));
    let value = |order: &Vec<&ClassDemand>| match order.len() == classes.all.len() {
        true if !classes.are_mixed && names(order) == names(&stated) => String::new(),
        // Those that are not listed come last anyway.
        true => names(&order[..order.len() - 1]).join(":"),
        false => names(order).join(":"),
    };
    orders.iter().map(value).collect()
}
