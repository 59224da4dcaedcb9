//! Dates and clock times, in their usual spellings.

use std::time::UNIX_EPOCH;

use crate::time::{Delay, Time};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    DayFirst,
    MonthFirst,
}

/// The time since 1970. `order` matters only to forms such as `01/02/2024`. A date without a zone
/// is taken as UTC.
pub(super) fn parse(text: &str, order: Order) -> Option<Time> {
    let text = text.to_lowercase();
    let Some(colon) = text.find(':') else {
        return midnight(&text, order);
    };
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let rest = &text[date.len()..];
    let in_clock = |c: char| c.is_ascii_digit() || ":.,".contains(c);
    let (clock, rest) = rest.split_at(rest.find(|c| !in_clock(c)).unwrap_or(rest.len()));
    let mut date = match date.strip_suffix('t') {
        Some(before) if before.ends_with(|c: char| c.is_ascii_digit()) => before.to_owned(),
        _ => date.to_owned(),
    };
    let mut parts = clock.splitn(3, ':');
    let mut hour: u64 = parts.next()?.parse().ok()?;
    let minute: u64 = parts.next()?.parse().ok()?;
    let second = Delay::from_decimal(&parts.next().unwrap_or("0").replace(',', "."))?;
    let mut east_seconds = 0;
    for word in rest.split_whitespace() {
        match word {
            "am" | "a.m." if (1..=12).contains(&hour) => hour %= 12,
            "pm" | "p.m." if (1..=12).contains(&hour) => hour = hour % 12 + 12,
            "z" | "utc" | "gmt" => {}
            // The C library puts the year last.
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => date.extend([" ", word]),
            _ => east_seconds = zone_offset(word)?,
        }
    }
    if hour > 23 || minute > 59 || second >= Delay::from_secs(61) {
        return None;
    }
    let local = midnight(&date, order)? + Delay::from_secs(hour * 3600 + minute * 60) + second;
    let utc = local
        .as_nanos()
        .checked_add_signed(-east_seconds * 1_000_000_000)?;
    Some(Time::from_nanos(utc))
}

/// The order that a date proves its file to use, such as day first for `25/12/2024`.
pub(super) fn proven_order(text: &str) -> Option<Order> {
    match (parse(text, Order::DayFirst), parse(text, Order::MonthFirst)) {
        (Some(_), None) => Some(Order::DayFirst),
        (None, Some(_)) => Some(Order::MonthFirst),
        _ => None,
    }
}

fn zone_offset(word: &str) -> Option<i64> {
    let word = word.trim_start_matches("utc").trim_start_matches("gmt");
    let digits = word.strip_prefix(['+', '-'])?.replace(':', "");
    let number = i64::from(digits.parse::<u16>().ok()?);
    let minutes = match digits.len() {
        1 | 2 => number * 60,
        4 => number / 100 * 60 + number % 100,
        _ => return None,
    };
    Some(if word.starts_with('-') { -60 } else { 60 } * minutes)
}

fn midnight(date: &str, order: Order) -> Option<Time> {
    let position_in = |names: &[&str], word: &str| {
        names
            .iter()
            .position(|name| word.len() >= 3 && name.starts_with(word))
    };
    let words: Vec<_> = (date.split([' ', '-', '/', '.', ',']))
        .filter(|word| !word.is_empty() && position_in(&WEEKDAYS, word).is_none())
        .collect();
    let is_month_name = |word| position_in(&MONTHS, word).is_some();
    let (year, month, day) = match words[..] {
        [year, month, day] if year.len() == 4 && !is_month_name(year) => (year, month, day),
        [month, day, year] if is_month_name(month) => (year, month, day),
        // Nobody who writes dates with dots puts the month first.
        [day, month, year] if is_month_name(month) || date.contains('.') => (year, month, day),
        [day, month, year] if order == Order::DayFirst => (year, month, day),
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let year = match (year.len(), year.parse::<u16>().ok()?) {
        (2, year @ ..70) => 2000 + year,
        (2, year) => 1900 + year,
        (_, year) => year,
    };
    let month = position_in(&MONTHS, month)
        .map(|index| index + 1)
        .or(month.parse().ok())?;
    let day: u8 = day.parse().ok()?;
    let instant =
        humantime::parse_rfc3339(&format!("{year:04}-{month:02}-{day:02}T00:00:00Z")).ok()?;
    let nanos = instant.duration_since(UNIX_EPOCH).ok()?.as_nanos();
    Some(Time::from_nanos(nanos.try_into().ok()?))
}

/// Slurm's lengths of time: `D-HH[:MM[:SS]]`, `HH:MM:SS` and `MM:SS`.
pub(super) fn clock_length(text: &str) -> Option<Delay> {
    let (days, clock) = text.split_once('-').unzip();
    let parts: Vec<_> = clock.unwrap_or(text).split(':').collect();
    let (hours, minutes, seconds) = match (days, &parts[..]) {
        (_, &[hours, minutes, seconds]) => (hours, minutes, seconds),
        (Some(_), &[hours, minutes]) => (hours, minutes, "0"),
        (Some(_), &[hours]) => (hours, "0", "0"),
        (None, &[minutes, seconds]) => ("0", minutes, seconds),
        _ => return None,
    };
    let whole = |digits: &str, unit| Some(Delay::from_secs(unit).times(digits.parse().ok()?));
    let length = whole(days.unwrap_or("0"), 86_400)?
        + whole(hours, 3600)?
        + whole(minutes, 60)?
        + Delay::from_decimal(&seconds.replace(',', "."))?;
    (length <= Delay::LONGEST).then_some(length)
}
