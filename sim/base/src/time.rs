//! Simulated time, in integer nanoseconds.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub},
};

use serde::{Serialize, Serializer};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// Nanoseconds since the run began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

/// A length of simulated time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Delay(u64);

impl Time {
    /// The start of a run.
    pub const ZERO: Time = Time(0);
    /// The end of time, after about 584 years. Nothing starts here.
    pub const NEVER: Time = Time(u64::MAX);

    /// The instant `nanos` nanoseconds into the run.
    pub const fn from_nanos(nanos: u64) -> Time {
        Time(nanos)
    }

    /// The instant `seconds` seconds into the run.
    pub const fn from_secs(seconds: u64) -> Time {
        Time(seconds.saturating_mul(NANOS_PER_SECOND))
    }

    /// Nanoseconds since the run began.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// Seconds since the run began.
    pub fn as_secs_f64(self) -> f64 {
        Delay(self.0).as_secs_f64()
    }

    #[doc(hidden)]
    pub const fn whole_secs(self) -> u64 {
        self.0 / NANOS_PER_SECOND
    }
}

impl Delay {
    /// No time at all.
    pub const ZERO: Delay = Delay(0);
    /// The length of a job that has no limit.
    pub const FOREVER: Delay = Delay(u64::MAX);
    /// The shortest span that can be planned.
    #[doc(hidden)]
    pub const TICK: Delay = Delay(1);
    /// The longest time that input may state: Fluxion's planning horizon of 100 years.
    #[doc(hidden)]
    pub const LONGEST: Delay = Delay::from_secs(3_153_600_000);

    /// A length of `nanos` nanoseconds.
    pub const fn from_nanos(nanos: u64) -> Delay {
        Delay(nanos)
    }

    /// A length of `seconds` seconds.
    pub const fn from_secs(seconds: u64) -> Delay {
        Delay(seconds.saturating_mul(NANOS_PER_SECOND))
    }

    /// The length in nanoseconds.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The length in seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / NANOS_PER_SECOND as f64
    }

    /// Refuses what is negative, not finite, or over [`Delay::LONGEST`].
    #[doc(hidden)]
    pub fn checked_from_secs_f64(seconds: f64) -> Option<Delay> {
        (0.0..=Delay::LONGEST.as_secs_f64())
            .contains(&seconds)
            .then(|| Delay::clamped_from_secs_f64(seconds))
    }

    /// For computed values, such as samples. Whole seconds are converted apart from the fraction,
    /// because a product in `f64` loses nanoseconds after 104 days.
    #[doc(hidden)]
    pub fn clamped_from_secs_f64(seconds: f64) -> Delay {
        let seconds = seconds.clamp(0.0, Delay::LONGEST.as_secs_f64());
        let fraction = (seconds.fract() * NANOS_PER_SECOND as f64).round();
        Delay::from_secs(seconds as u64) + Delay(fraction as u64)
    }

    /// Reads decimal seconds without passing through `f64`, so that `0.1` is exact.
    #[doc(hidden)]
    pub fn from_decimal(text: &str) -> Option<Delay> {
        if let Ok(seconds) = text.parse::<u32>() {
            return Some(Delay::from_secs(seconds.into())).filter(|&delay| delay <= Delay::LONGEST);
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let plain = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
        if whole.is_empty() || fraction.len() > 9 || !plain(whole) || !plain(fraction) {
            return Delay::checked_from_secs_f64(text.parse().ok()?);
        }
        let nanos = fraction.parse().unwrap_or(0) * 10_u64.pow(9 - fraction.len() as u32);
        Some(Delay::from_secs(whole.parse().ok()?) + Delay(nanos))
            .filter(|&delay| delay <= Delay::LONGEST)
    }

    #[doc(hidden)]
    pub fn scaled(self, factor: f64) -> Delay {
        // This gives what `round` does, which is a library call on the oldest x86-64.
        Delay((self.0 as f64 * factor + 0.5_f64.next_down()) as u64)
    }

    #[doc(hidden)]
    pub const fn saturating_sub(self, other: Delay) -> Delay {
        Delay(self.0.saturating_sub(other.0))
    }

    #[doc(hidden)]
    pub const fn times(self, count: u64) -> Delay {
        Delay(self.0.saturating_mul(count))
    }

    /// Appends exact decimal seconds with no trailing zeros. CSV files hold millions of these.
    #[doc(hidden)]
    pub fn write_seconds(self, out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        out.extend_from_slice(digits.format(self.0 / NANOS_PER_SECOND).as_bytes());
        let nanos = self.0 % NANOS_PER_SECOND;
        if nanos > 0 {
            let padded = digits.format(NANOS_PER_SECOND + nanos);
            out.push(b'.');
            out.extend_from_slice(padded[1..].trim_end_matches('0').as_bytes());
        }
    }
}

impl Add<Delay> for Time {
    type Output = Time;

    /// Saturates, so an unlimited job never ends in the past.
    fn add(self, delay: Delay) -> Time {
        Time(self.0.saturating_add(delay.0))
    }
}

impl Sub for Time {
    type Output = Delay;

    /// Zero if `earlier` is in fact later.
    fn sub(self, earlier: Time) -> Delay {
        Delay(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Delay {
    type Output = Delay;

    fn add(self, other: Delay) -> Delay {
        Delay(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Delay {
    fn add_assign(&mut self, other: Delay) {
        *self = *self + other;
    }
}

impl Sum for Delay {
    fn sum<I: Iterator<Item = Delay>>(delays: I) -> Delay {
        delays.fold(Delay::ZERO, Add::add)
    }
}

/// Exact decimal seconds.
impl fmt::Display for Delay {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut text = Vec::new();
        self.write_seconds(&mut text);
        formatter.pad(&String::from_utf8_lossy(&text))
    }
}

/// Exact decimal seconds.
impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Delay(self.0).fmt(formatter)
    }
}

impl Serialize for Delay {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.as_secs_f64())
    }
}

/// The half-open interval `[start, end)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: Time,
    pub end: Time,
}

impl Window {
    /// A job of no length still needs its resources for an instant.
    pub fn new(start: Time, duration: Delay) -> Window {
        let end = start + duration.max(Delay::TICK);
        Window { start, end }
    }
}

/// The shortest time that is given in each unit, its length and its name. Nobody converts 90 s or 36 h.
pub const TIME_UNITS: [(f64, f64, &str); 7] = [
    (172_800.0, 86_400.0, "days"),
    (7200.0, 3600.0, "h"),
    (120.0, 60.0, "min"),
    (0.9995, 1.0, "s"),
    (0.9995e-3, 1e-3, "ms"),
    (0.9995e-6, 1e-6, "µs"),
    (0.9995e-9, 1e-9, "ns"),
];

/// The unit in which people read a time of this many seconds, as its length in seconds and its name.
pub fn time_unit(seconds: f64) -> (f64, &'static str) {
    let unit = TIME_UNITS.into_iter().find(|unit| seconds.abs() >= unit.0);
    unit.map_or((1.0, "s"), |(_, length, name)| (length, name))
}

/// Three significant digits and a unit, for people: `250 ms`, `15.4 s`, `4.02 days`.
pub fn readable_time(seconds: f64) -> String {
    let (length, unit) = time_unit(seconds);
    format!("{} {unit}", three_digits(seconds / length))
}

/// Rounded to three significant digits or to a whole number, with no zeros after the last decimal.
pub fn three_digits(value: f64) -> String {
    let scale = 10_f64.powi((2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as i32);
    ((value * scale).round() / scale + 0.0).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_read_times_in_the_unit_that_suits_them() {
        for (seconds, text) in [
            (0.0, "0 s"),
            (4e-8, "40 ns"),
            (0.001_640_8, "1.64 ms"),
            (0.999_9, "1 s"),
            (15.44, "15.4 s"),
            (90.0, "90 s"),
            (320.0, "5.33 min"),
            (129_600.0, "36 h"),
            (347_000.0, "4.02 days"),
            (3.2e8, "3704 days"),
        ] {
            assert_eq!(readable_time(seconds), text);
        }
    }

    #[test]
    fn seconds_print_exactly() {
        assert_eq!(Delay(5_000_000_000).to_string(), "5");
        assert_eq!(Delay(1_050_000_000).to_string(), "1.05");
        assert_eq!(Delay(1).to_string(), "0.000000001");
    }
}
