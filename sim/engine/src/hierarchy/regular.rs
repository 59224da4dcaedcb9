//! Trees in which every parent has as many children, which two numbers describe.

use hiersim_base::input::InputError;

use super::{
    Shape,
    group::{MOST_LEVELS, too_deep},
    own_child::numbers,
};

const DEFAULT_BREADTH: u64 = 2;
const DEFAULT_DEPTH: u64 = 1;

/// A tree by its breadth and depth: 4 and 2 is `1x4x4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Regular {
    /// The children of each parent. `None` for one flat instance.
    pub breadth: Option<u64>,
    /// The levels beneath the root.
    pub depth: u64,
}

impl Regular {
    /// From the settings of those names. `None` if neither is given.
    pub fn new(breadth: Option<u64>, depth: Option<u64>) -> Option<Regular> {
        breadth.or(depth)?;
        let depth = depth.unwrap_or(DEFAULT_DEPTH);
        Some(Regular {
            breadth: (depth > 0).then_some(breadth.unwrap_or(DEFAULT_BREADTH)),
            depth,
        })
    }

    /// By the name of a shape. `None` unless that is equal fan-outs.
    pub fn of_shape(name: &str) -> Option<Regular> {
        let all = numbers(name)?;
        let fan_outs = all.strip_prefix(&[1])?;
        let is_regular = fan_outs.windows(2).all(|pair| pair[0] == pair[1]);
        is_regular.then(|| Regular {
            breadth: fan_outs.first().copied(),
            depth: fan_outs.len() as u64,
        })
    }

    /// Fails if it is over the limits of a shape.
    pub fn shape(self) -> Result<Shape, InputError> {
        if self.depth >= MOST_LEVELS as u64 {
            return Err(too_deep());
        }
        let level = format!("x{}", self.breadth.unwrap_or_default());
        Shape::load(&format!("1{}", level.repeat(self.depth as usize)))
    }

    /// For settings that give a shape as well.
    pub fn beside_shape() -> InputError {
        InputError::new(
            "`shape` is given beside `breadth` or `depth`, and each says what the tree is",
            "give only the shape, or only its breadth and depth",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_gives_back_its_breadth_and_depth() {
        for (breadth, depth, name) in [
            (Some(4), Some(2), "1x4x4"),
            (Some(4), Some(0), "1"),
            (Some(1), Some(2), "1x1x1"),
            (Some(8), None, "1x8"),
            (None, Some(3), "1x2x2x2"),
        ] {
            let regular = Regular::new(breadth, depth).unwrap();
            assert_eq!(regular.shape().unwrap().to_string(), name);
            assert_eq!(Regular::of_shape(name), Some(regular));
        }
        for name in ["1x4x8", "a=2+1x2", "uneven", "4"] {
            assert_eq!(Regular::of_shape(name), None, "{name}");
        }
    }
}
