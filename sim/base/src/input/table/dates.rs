//! Dates and clock times, in their usual spellings.

use jiff::{
    civil::{Date, Time as Clock},
    fmt::{strtime::BrokenDownTime, temporal::Pieces},
    tz::Offset,
};

use crate::time::{Delay, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    DayFirst,
    MonthFirst,
}

/// The time since 1970. `order` matters only to forms such as `01/02/2024`. A date without a zone
/// is taken as UTC.
pub(super) fn parse(text: &str, order: Order) -> Option<Time> {
    let (date, clock, offset) = match Pieces::parse(text) {
        Ok(iso) => (iso.date(), iso.time(), iso.to_numeric_offset()),
        Err(_) => parse_local(&text.to_lowercase(), order)?,
    };
    let local = date.to_datetime(clock.unwrap_or_default());
    let instant = offset.unwrap_or(Offset::UTC).to_timestamp(local).ok()?;
    Some(Time::from_nanos(instant.as_nanosecond().try_into().ok()?))
}

/// The order that a date proves its file to use, such as day first for `25/12/2024`.
pub(super) fn proven_order(text: &str) -> Option<Order> {
    match (parse(text, Order::DayFirst), parse(text, Order::MonthFirst)) {
        (Some(_), None) => Some(Order::DayFirst),
        (None, Some(_)) => Some(Order::MonthFirst),
        _ => None,
    }
}

/// What the first of `formats` that takes all of `text` reads from it.
fn first_match(formats: &[&str], text: &str) -> Option<BrokenDownTime> {
    (formats.iter()).find_map(|format| BrokenDownTime::parse(format, text).ok())
}

/// The spellings of spreadsheets and of the C library: a day, a clock time, and perhaps a zone.
fn parse_local(text: &str, order: Order) -> Option<(Date, Option<Clock>, Option<Offset>)> {
    let Some(colon) = text.find(':') else {
        return Some((parse_day(text, order)?, None, None));
    };
    let day = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let rest = text[day.len()..].replace(',', ".").replace(".m.", "m");
    let clock_formats = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
    let (clock, length) = (clock_formats.iter())
        .find_map(|format| BrokenDownTime::parse_prefix(format, &rest).ok())?;
    let mut day = match day.strip_suffix('t') {
        Some(before) if before.ends_with(|c: char| c.is_ascii_digit()) => before.to_owned(),
        _ => day.to_owned(),
    };
    let mut offset = None;
    for word in rest[length..].split_whitespace() {
        match word.trim_start_matches("utc").trim_start_matches("gmt") {
            "" | "z" => {}
            // The C library puts the year last.
            year if year.bytes().all(|byte| byte.is_ascii_digit()) => day.extend([" ", year]),
            // As in `UTC+2`.
            hour if hour.len() == 2 => offset = Some(Offset::from_hours(hour.parse().ok()?).ok()?),
            zone => offset = first_match(&["%z", "%:z", "%:::z"], zone)?.offset(),
        }
    }
    Some((parse_day(&day, order)?, Some(clock.to_time().ok()?), offset))
}

fn parse_day(text: &str, order: Order) -> Option<Date> {
    let words: Vec<_> = (text.split([' ', '-', '/', '.', ',']))
        .filter(|word| !word.is_empty() && first_match(&["%a", "%A"], word).is_none())
        .map(|word| if word == "sept" { "sep" } else { word })
        .collect();
    let formats: &[&str] = match words[..] {
        [year, _, _] if year.len() == 4 && year.starts_with(['1', '2']) => {
            &["%Y %m %d", "%Y %b %d", "%Y %B %d"]
        }
        [month, _, _] if month.starts_with(char::is_alphabetic) => &["%b %d %Y", "%B %d %Y"],
        [_, month, _] if month.starts_with(char::is_alphabetic) => &["%d %b %Y", "%d %B %Y"],
        // Nobody who writes dates with dots puts the month first.
        [_, _, _] if order == Order::DayFirst || text.contains('.') => &["%d %m %Y"],
        [_, _, _] => &["%m %d %Y"],
        _ => return None,
    };
    let mut day = first_match(formats, &words.join(" "))?;
    let year = match day.year()? {
        year @ ..70 => 2000 + year,
        year @ ..100 => 1900 + year,
        year => year,
    };
    day.set_year(Some(year)).ok()?;
    day.to_date().ok()
}

/// Slurm's lengths of time: `D-HH[:MM[:SS]]`, `HH:MM:SS` and `MM:SS`. Also Python's, as in
/// `2 days 03:00:00`.
pub fn clock_length(text: &str) -> Option<Delay> {
    let day_marks = ["-", " days, ", " day, ", " days "];
    let (days, clock) = (day_marks.iter().find_map(|mark| text.split_once(mark))).unzip();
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
