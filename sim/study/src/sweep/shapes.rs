//! `--shape auto`: a handful of sensible shapes for a machine, from flat to deep.

use hiersim_engine::workload::MachineSize;

pub(crate) const AUTO: &str = "auto";
/// Fan-outs grow about this much from one shape to the next.
const STEP: u64 = 4;
/// Beyond this many leaves a shape takes more than a moment to simulate, so it must be asked for.
const MOST_LEAVES: u64 = 20_000;

/// `fewest_cores` is that of the smallest node, which limits how finely all nodes can be divided.
pub(crate) fn automatic(machine: &MachineSize, fewest_cores: u64) -> Vec<String> {
    let nodes = machine.nodes.max(1);
    let mut shapes: Vec<Vec<u64>> = vec![Vec::new()];
    let powers = std::iter::successors(Some(STEP), |fan_out| Some(fan_out * STEP));
    shapes.extend(
        powers
            .take_while(|&fan_out| fan_out * 2 < nodes)
            .map(|fan_out| vec![fan_out]),
    );
    shapes.push(vec![nodes]);
    if let Some(groups) = middle_divisor(nodes).filter(|_| nodes >= 2 * STEP) {
        shapes.push(vec![groups, nodes / groups]);
    }
    shapes.extend(middle_divisor(fewest_cores).map(|parts| vec![nodes, parts]));
    shapes.push(vec![nodes, fewest_cores.max(1)]);

    let mut names = Vec::new();
    for shape in shapes
        .iter()
        .filter(|shape| shape.iter().product::<u64>() <= MOST_LEAVES)
    {
        let name = shape
            .iter()
            .filter(|&&n| n > 1)
            .fold("1".to_owned(), |name, n| format!("{name}x{n}"));
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The largest divisor above 1 that is not above the square root.
fn middle_divisor(number: u64) -> Option<u64> {
    (2..=number.isqrt())
        .rev()
        .find(|&divisor| number.is_multiple_of(divisor))
}

#[cfg(test)]
mod tests {
    use hiersim_resource::machine::Machine;

    use super::*;

    fn shapes(machine: &str, fewest_cores: u64) -> String {
        automatic(
            &MachineSize::of(&Machine::load(machine).unwrap()),
            fewest_cores,
        )
        .join(" ")
    }

    #[test]
    fn shapes_run_from_flat_to_one_core_for_each_leaf() {
        assert_eq!(
            shapes("node:32/core:36", 36),
            "1 1x4 1x32 1x4x8 1x32x6 1x32x36"
        );
        assert_eq!(shapes("node:1/core:4", 4), "1 1x2 1x4");
        assert_eq!(shapes("node:1/core:1", 1), "1");
    }
}
