//! The shapes that are one step from a given one.

use hiersim_engine::workload::MachineSize;

/// Beneath the root.
const MOST_LEVELS: usize = 4;
/// A larger tree could take longer to build than the whole budget.
const MOST_LEAVES: u64 = 200_000;

/// The fan-outs beneath the root. `None` for a hierarchy file.
pub(super) fn fan_outs(shape: &str) -> Option<Vec<u64>> {
    let all: Option<Vec<u64>> = shape.split('x').map(|part| part.parse().ok()).collect();
    all?.strip_prefix(&[1]).map(<[u64]>::to_vec)
}

/// The reverse of [`fan_outs`].
pub(super) fn shape_of(fan_outs: &[u64]) -> String {
    (fan_outs.iter()).fold("1".to_owned(), |name, n| format!("{name}x{n}"))
}

/// With leaves of about the same size on `to` nodes as it has on `from`.
pub(super) fn resized(shape: &str, from: u64, to: u64) -> Option<String> {
    let mut fan_outs = fan_outs(shape)?;
    if let Some(top) = fan_outs.first_mut() {
        *top = (*top * to + from / 2) / from;
    }
    fan_outs.retain(|&n| n > 1);
    Some(shape_of(&fan_outs))
}

pub(super) fn of(shape: &str, machine: &MachineSize) -> Vec<String> {
    let Some(from) = fan_outs(shape) else {
        return Vec::new();
    };
    let replacing = |level: usize, count: usize, with: &[u64]| {
        [&from[..level], with, &from[level + count..]].concat()
    };
    let mut near = vec![
        replacing(from.len(), 0, &[2]),
        replacing(from.len(), 0, &[3]),
    ];
    for (level, &n) in from.iter().enumerate() {
        // Fan-outs that divide the nodes or the cores give equal shares, which often do best.
        let others = from.iter().product::<u64>() / n;
        let is_even = |m: &u64| {
            machine.nodes.is_multiple_of(m * others) || machine.cores.is_multiple_of(m * others)
        };
        let even = [(n + 1..=4 * n).find(is_even), (2..n).rev().find(is_even)];
        for m in
            even.into_iter()
                .flatten()
                .chain([2 * n, n / 2, n + n / 4, n - n / 4, n + 1, n - 1])
        {
            near.push(replacing(level, 1, &[m]));
        }
        let root = (2..=n.isqrt())
            .rev()
            .find(|&part| n.is_multiple_of(part))
            .unwrap_or(n.isqrt());
        near.extend(
            [[root, n / root], [n / root, root], [2, n.div_ceil(2)]]
                .map(|split| replacing(level, 1, &split)),
        );
        if let Some(&below) = from.get(level + 1) {
            near.push(replacing(level, 2, &[n * below]));
            let moves = [
                [below, n],
                [2 * n, below.div_ceil(2)],
                [n.div_ceil(2), 2 * below],
            ];
            near.extend(moves.map(|pair| replacing(level, 2, &pair)));
        }
    }
    let name = |mut shape: Vec<u64>| {
        shape.retain(|&n| n > 1);
        let fits = shape.len() <= MOST_LEVELS
            && shape.iter().product::<u64>() <= machine.cores.min(MOST_LEAVES);
        fits.then(|| shape_of(&shape))
    };
    near.into_iter().filter_map(name).collect()
}
