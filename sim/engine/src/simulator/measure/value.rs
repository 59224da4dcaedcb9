//! The value of one result, and its text in a table.

use std::fmt;

use hiersim_base::time::Delay;

use super::resources::{Bound, Resource};

const PLACES: usize = 9;
const ARRIVALS: &str = "arrivals";
const CHAIN: &str = "chain";

/// The value of a field of a [`Summary`](super::Summary). It is displayed as its cell of `runs.csv`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MetricValue {
    /// The run has no such value, as with the use of GPUs on a machine that has none.
    Absent,
    /// A whole number.
    Count(u64),
    /// Seconds, or a ratio.
    Real(f64),
    /// A length of time that is exact to the nanosecond.
    Time(Delay),
    /// One of a few words, such as `cores`.
    Name(&'static str),
}

impl MetricValue {
    /// A time is in seconds. `None` if it is absent, or a name.
    pub fn number(self) -> Option<f64> {
        match self {
            MetricValue::Count(count) => Some(count as f64),
            MetricValue::Real(number) => Some(number),
            MetricValue::Time(time) => Some(time.as_secs_f64()),
            MetricValue::Absent | MetricValue::Name(_) => None,
        }
    }
}

/// To the nanosecond, or to as many places for a ratio, without trailing zeros.
impl fmt::Display for MetricValue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            MetricValue::Absent => Ok(()),
            MetricValue::Count(count) => count.fmt(out),
            MetricValue::Time(time) => time.fmt(out),
            MetricValue::Name(name) => name.fmt(out),
            MetricValue::Real(number) => {
                // The shortest form that reads back the same is exact where nine places would show noise.
                let (shortest, rounded) = (number.to_string(), format!("{number:.PLACES$}"));
                if shortest.len() <= rounded.len() {
                    out.pad(&shortest)
                } else {
                    out.pad(rounded.trim_end_matches('0').trim_end_matches('.'))
                }
            }
        }
    }
}

/// A type that a result may have.
pub trait Field: Sized {
    fn value(&self) -> MetricValue;

    /// The inverse of displaying its value.
    fn parse(cell: &str) -> Option<Self>;
}

impl Field for u64 {
    fn value(&self) -> MetricValue {
        MetricValue::Count(*self)
    }

    fn parse(cell: &str) -> Option<u64> {
        cell.parse().ok()
    }
}

impl Field for f64 {
    fn value(&self) -> MetricValue {
        MetricValue::Real(*self)
    }

    fn parse(cell: &str) -> Option<f64> {
        cell.parse().ok()
    }
}

impl Field for Delay {
    fn value(&self) -> MetricValue {
        MetricValue::Time(*self)
    }

    /// Digit by digit, as an `f64` loses nanoseconds after 104 days.
    fn parse(cell: &str) -> Option<Delay> {
        let (seconds, fraction) = cell.split_once('.').unwrap_or((cell, ""));
        if seconds.is_empty() || fraction.len() > PLACES {
            return None;
        }
        let nanos = format!("{seconds}{fraction:0<PLACES$}").parse().ok()?;
        Some(Delay::from_nanos(nanos))
    }
}

impl Field for Resource {
    fn value(&self) -> MetricValue {
        MetricValue::Name(self.name())
    }

    fn parse(cell: &str) -> Option<Resource> {
        cell.parse().ok()
    }
}

impl Field for Bound {
    fn value(&self) -> MetricValue {
        match self {
            Bound::Arrivals => MetricValue::Name(ARRIVALS),
            Bound::Chain => MetricValue::Name(CHAIN),
            Bound::Resource(resource) => resource.value(),
        }
    }

    fn parse(cell: &str) -> Option<Bound> {
        match cell {
            ARRIVALS => Some(Bound::Arrivals),
            CHAIN => Some(Bound::Chain),
            _ => Resource::parse(cell).map(Bound::Resource),
        }
    }
}

impl<T: Field> Field for Option<T> {
    fn value(&self) -> MetricValue {
        self.as_ref().map_or(MetricValue::Absent, T::value)
    }

    fn parse(cell: &str) -> Option<Option<T>> {
        match cell {
            "" => Some(None),
            _ => T::parse(cell).map(Some),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(5000))]

        #[test]
        fn a_cell_that_is_read_is_written_again_as_it_was(
            mantissa in 0.0..10.0_f64,
            exponent in -12..18_i32,
            nanos in any::<u64>(),
        ) {
            let cell = (mantissa * 10_f64.powi(exponent)).value().to_string();
            prop_assert_eq!(f64::parse(&cell).unwrap().value().to_string(), cell);
            let time = Delay::from_nanos(nanos);
            prop_assert_eq!(<Delay as Field>::parse(&time.value().to_string()), Some(time));
        }
    }
}
