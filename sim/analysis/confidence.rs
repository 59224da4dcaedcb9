//! Confidence intervals of a mean over seeds.

/// Student's t for 95%, two-sided, from one degree of freedom.
const FEW_DEGREES: [f64; 5] = [12.706, 4.303, 3.182, 2.776, 2.571];
const NORMAL: f64 = 1.959_964;

/// Half the width of the 95% interval. `None` for fewer than two values.
pub(super) fn margin(values: &[f64]) -> Option<f64> {
    let degrees = values.len().checked_sub(1).filter(|&degrees| degrees > 0)?;
    // Measured from the first value, so that equal values give exactly zero.
    let (count, offsets) = (
        values.len() as f64,
        values.iter().map(|value| value - values[0]),
    );
    let mean = offsets.clone().sum::<f64>() / count;
    let variance = offsets.map(|offset| (offset - mean).powi(2)).sum::<f64>() / degrees as f64;
    Some(critical_value(degrees) * (variance / count).sqrt())
}

/// Beyond the table, the Cornish-Fisher expansion is good to 0.1%.
fn critical_value(degrees: usize) -> f64 {
    let (z, n) = (NORMAL, degrees as f64);
    FEW_DEGREES.get(degrees - 1).copied().unwrap_or_else(|| {
        z + (z.powi(3) + z) / (4.0 * n)
            + (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * n.powi(2))
            + (3.0 * z.powi(7) + 19.0 * z.powi(5) + 17.0 * z.powi(3) - 15.0 * z)
                / (384.0 * n.powi(3))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_agree_with_a_table_of_t() {
        for (degrees, tabled) in [(6, 2.447), (9, 2.262), (30, 2.042), (1000, 1.962)] {
            assert!(
                (critical_value(degrees) - tabled).abs() < 0.002,
                "{degrees}"
            );
        }
        assert!((margin(&[1.0, 2.0, 3.0]).unwrap() - 2.484).abs() < 0.001);
        assert_eq!((margin(&[0.1; 3]), margin(&[0.1])), (Some(0.0), None));
    }
}
