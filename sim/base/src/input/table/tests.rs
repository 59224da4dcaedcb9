//! Spellings of dates, lengths and numbers.

use super::{
    dates::{Order, clock_length, parse},
    numbers::plain,
};
use crate::time::{Delay, Time};

#[test]
fn one_instant_in_many_spellings() {
    for text in [
        "2024-03-14T13:30:00",
        "2024-03-14 13:30",
        "2024-03-14T13:30:00.000Z",
        "2024-03-14T15:30:00+02:00",
        "2024-03-14 08:30:00 -0500",
        "2024/03/14 13:30:00 UTC",
        "14.03.2024 13:30",
        "3/14/24 1:30 PM",
        "14-Mar-2024 13:30",
        "March 14, 2024 1:30 pm",
        "Thu Mar 14 13:30:00 2024",
    ] {
        let expected = Some(Time::from_secs(1_710_423_000));
        assert_eq!(parse(text, Order::MonthFirst), expected, "{text}");
    }
}

#[test]
fn impossible_dates_and_unknown_zones_are_refused() {
    for text in [
        "2023-02-29",
        "2024-13-01",
        "2024-03-14T25:00",
        "2024-03-14 13:30 PST",
        "9999-01-01",
        ":",
    ] {
        assert_eq!(parse(text, Order::DayFirst), None, "{text}");
    }
}

#[test]
fn slurm_lengths() {
    for (text, seconds) in [
        ("1-02:03:04", 93_784),
        ("26:00:01", 93_601),
        ("05:30", 330),
        ("2-12", 216_000),
    ] {
        assert_eq!(
            clock_length(text),
            Some(Delay::from_secs(seconds)),
            "{text}"
        );
    }
    assert_eq!(clock_length("99999999999999-00:00:00"), None);
}

#[test]
fn digits_may_be_grouped_only_in_threes() {
    assert_eq!(plain("1.234.567,5", ',').unwrap(), "1234567.5");
    assert_eq!(plain("1 234.5", '.').unwrap(), "1234.5");
    assert_eq!(plain("1,5E3", ',').unwrap(), "1.5E3");
    assert_eq!(plain("1,5", '.'), None);
    assert_eq!(plain("0,125", '.'), None);
    assert_eq!(plain("inf", '.'), None);
}
