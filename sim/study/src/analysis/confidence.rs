//! Confidence intervals of a mean over samples, which are seeds or the windows of a log.

use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    statistics::Statistics,
};

/// Half the width of the 95% interval. `None` unless the values differ: copies of one result say
/// nothing of its noise.
pub(super) fn margin(values: &[f64]) -> Option<f64> {
    let count = values.len() as f64;
    let student = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
    // Measured from the first value, so that equal values give exactly zero.
    let deviation = values.iter().map(|value| value - values[0]).std_dev();
    (deviation > 0.0).then(|| student.inverse_cdf(0.975) * deviation / count.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_agree_with_a_table_of_t() {
        assert!((margin(&[1.0, 2.0, 3.0]).unwrap() - 2.484).abs() < 0.001);
        assert_eq!((margin(&[0.1; 3]), margin(&[0.1])), (None, None));
    }
}
