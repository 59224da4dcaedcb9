//! Reads cells as counts, lengths of time and instants, and never guesses at an ambiguous one.

use std::borrow::Cow;

use super::{
    dates::{self, Order},
    header::Column,
    numbers,
    rows::Table,
};
use crate::{
    input::InputError,
    time::{Delay, Time},
};

const MISSING: [&str; 14] = [
    "",
    "-",
    "na",
    "n/a",
    "#n/a",
    "null",
    "none",
    "unknown",
    "unlimited",
    "partition_limit",
    // pandas and MySQL write these.
    "nat",
    "\\N",
    "0000-00-00",
    "0000-00-00 00:00:00",
];
/// Every whole number up to this is exact in `f64`.
const LARGEST_COUNT: f64 = 1e15;
const DAY: Delay = Delay::from_secs(86_400);
/// A spreadsheet's number for the first day of 1970.
const SPREADSHEET_EPOCH: f64 = 25_569.0;

pub fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a limit, in `unit` if it is a bare number, stands for none: it is infinite, the largest
/// 32-bit number, or longer than any run can be.
pub fn is_endless(text: &str, unit: Delay) -> bool {
    const LARGEST_OF_32_BITS: [f64; 3] = [2_147_483_647.0, 4_294_967_294.0, 4_294_967_295.0];
    let is_too_long =
        |count: f64, unit: Delay| count * unit.as_secs_f64() >= Delay::LONGEST.as_secs_f64();
    match text.parse::<f64>() {
        Ok(number) => LARGEST_OF_32_BITS.contains(&number) || is_too_long(number, unit),
        Err(_) => {
            let days = (text.split_once('-').or(text.split_once(" days")))
                .and_then(|(days, _)| days.parse().ok());
            days.is_some_and(|days| is_too_long(days, DAY))
                || (["infinite", "∞"].iter()).any(|word| word.eq_ignore_ascii_case(text))
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instant {
    /// From the start of the run.
    Seconds(Time),
    /// From 1970.
    Date(Time),
}

impl Instant {
    pub fn time(self) -> Time {
        let (Instant::Seconds(time) | Instant::Date(time)) = self;
        time
    }
}

/// Exact for a whole number of any unit.
pub fn length_in(number: &str, unit: Delay) -> Option<Delay> {
    match number.parse() {
        Ok(count) => Some(unit.times(count)).filter(|&length| length <= Delay::LONGEST),
        Err(_) if unit == Delay::from_secs(1) => Delay::from_decimal(number),
        Err(_) => Delay::checked_from_secs_f64(number.parse::<f64>().ok()? * unit.as_secs_f64()),
    }
}

/// The one value that all of `proven` agree on.
fn agreed<T: PartialEq>(proven: impl IntoIterator<Item = T>) -> Option<T> {
    let mut proven = proven.into_iter();
    let first = proven.next()?;
    proven.all(|other| other == first).then_some(first)
}

impl Table {
    /// Only a column's own values count: `0,1` in a list of ids says nothing of `2.500` beside it.
    fn decimal_mark(&self, Column(at): Column) -> Result<Option<char>, InputError> {
        Ok(agreed(self.evidence()?[at].decimal_marks.iter().copied()))
    }

    /// That of the column's own dates or, if they do not show one, of the other columns that are read.
    fn date_order(&self, Column(at): Column) -> Result<Option<Order>, InputError> {
        let evidence = self.evidence()?;
        let of_all = (self.header().used()).flat_map(|Column(at)| &evidence[at].date_orders);
        Ok(agreed(&evidence[at].date_orders)
            .or(agreed(of_all))
            .copied())
    }

    /// The cell as Rust writes numbers, or `None` if it is not a number.
    pub fn number(
        &self,
        column: Column,
        is_whole: bool,
    ) -> Result<Option<Cow<'_, str>>, InputError> {
        let text = self.text(column);
        let is_plain = |byte: u8| byte.is_ascii_digit() || byte == b'.' && self.delimiter() == ',';
        if text.bytes().all(is_plain) && text.parse::<f64>().is_ok() {
            return Ok(Some(text.into()));
        }
        let (with_point, with_comma) = match (numbers::plain(text, '.'), numbers::plain(text, ','))
        {
            (Some(with_point), Some(with_comma)) if with_point != with_comma => {
                (with_point, with_comma)
            }
            (with_point, with_comma) => return Ok(with_point.or(with_comma).map(Cow::Owned)),
        };
        // Semicolons are the delimiter of places that write decimal commas.
        let usual = if self.delimiter() == ';' { ',' } else { '.' };
        // `1.024` cores can only be 1024.
        let as_grouped = (is_whole && !text.ends_with("000")).then_some(usual);
        let mark = self.decimal_mark(column)?;
        match mark.or(text.contains(usual).then_some(usual)).or(as_grouped) {
            Some('.') => Ok(Some(with_point.into())),
            Some(_) => Ok(Some(with_comma.into())),
            None => Err(self.refuse(
                column,
                &format!("is ambiguous: it may be {with_point} or {with_comma}"),
                &format!("write numbers without grouping their digits, and with `{usual}` as the decimal mark"),
            )),
        }
    }

    fn stated(&self, column: Option<Column>) -> Option<Column> {
        column.filter(|&column| !is_missing(self.text(column)))
    }

    /// A whole number. `None` if the cell is missing or holds -1, as logs say "not known".
    pub fn count(&self, column: Option<Column>) -> Result<Option<u64>, InputError> {
        let Some(column) = self.stated(column) else {
            return Ok(None);
        };
        match self
            .number(column, true)?
            .and_then(|number| number.parse::<f64>().ok())
        {
            Some(-1.0) => Ok(None),
            Some(count) if count > LARGEST_COUNT => Err(self.refuse(
                column,
                "is too large",
                "give at most 10^15, or leave the cell empty",
            )),
            Some(count @ 0.0..) if count.fract() == 0.0 => Ok(Some(count as u64)),
            _ => Err(self.refuse(
                column,
                "is not a whole number of 0 or more",
                "correct it, or leave the cell empty",
            )),
        }
    }

    /// Says what the bare numbers of a column of times count, in place of seconds.
    pub fn set_time_unit(&mut self, column: Column, unit: Delay) {
        self.time_units.push((column, unit));
    }

    pub fn time_unit(&self, column: Column) -> Option<Delay> {
        let stated = self.time_units.iter().find(|(known, _)| *known == column);
        stated.map(|&(_, unit)| unit)
    }

    /// As `length`, and `None` also for one that [`is_endless`].
    pub fn limit(&self, column: Option<Column>) -> Result<Option<Delay>, InputError> {
        let Some(column) = self.stated(column) else {
            return Ok(None);
        };
        let unit = self.time_unit(column).unwrap_or(Delay::from_secs(1));
        let number = self.number(column, false)?;
        if is_endless(number.as_deref().unwrap_or(self.text(column)), unit) {
            return Ok(None);
        }
        self.length(Some(column))
    }

    /// Seconds, a time with a unit, or hours, minutes and seconds. `None` if missing or negative.
    pub fn length(&self, column: Option<Column>) -> Result<Option<Delay>, InputError> {
        let Some(column) = self.stated(column) else {
            return Ok(None);
        };
        let text = self.text(column);
        // Slurm means minutes and seconds by this, and a spreadsheet hours and minutes.
        if text.matches(':').count() == 1 && !text.contains('-') && !self.is_slurm_layout() {
            let fault = "is ambiguous: it may be hours and minutes, or minutes and seconds";
            return Err(self.refuse(column, fault, "write it as HH:MM:SS"));
        }
        let length = match self.number(column, false)? {
            Some(number) if number.starts_with('-') => return Ok(None),
            Some(number) => match self.time_unit(column) {
                Some(unit) => length_in(&number, unit),
                None => Delay::from_decimal(&number),
            },
            None => dates::clock_length(text).or_else(|| text.parse().ok()),
        };
        length.map(Some).ok_or_else(|| {
            let fault = "is not a length of time, up to the limit of 100 years";
            self.refuse(column, fault, "write it as 5400, 1.5h or 01:30:00")
        })
    }

    /// A number of days that is past 1970 is a date. Its last digits are noise.
    fn spreadsheet_date(&self, column: Column) -> Result<Option<Time>, InputError> {
        if self.time_unit(column) != Some(DAY) {
            return Ok(None);
        }
        let days = (self.number(column, false)?).and_then(|days| days.parse::<f64>().ok());
        let seconds = days.map(|days| ((days - SPREADSHEET_EPOCH) * DAY.as_secs_f64()).round());
        Ok((seconds.and_then(Delay::checked_from_secs_f64)).map(|since| Time::ZERO + since))
    }

    /// A date, or anything that `length` reads.
    pub fn instant(&self, column: Option<Column>) -> Result<Option<Instant>, InputError> {
        let Some(column) = self.stated(column) else {
            return Ok(None);
        };
        let text = self.text(column);
        if let Some(date) = self.spreadsheet_date(column)? {
            return Ok(Some(Instant::Date(date)));
        } else if text.starts_with("1969-12-31") {
            // Time 0, west of Greenwich.
            return Ok(Some(Instant::Date(Time::ZERO)));
        } else if ["4294967294", "4294967295"].contains(&text) && self.time_unit(column).is_none() {
            // Slurm's database has these for a time that never came.
            return Ok(None);
        }
        let is_date_like = text.matches(['-', '/', '.', ' ']).count() >= 2;
        let read = |order| is_date_like.then(|| dates::parse(text, order)).flatten();
        let date = match (read(Order::DayFirst), read(Order::MonthFirst)) {
            (None, None) => {
                let length = self.length(Some(column)).map_err(|error| {
                    if is_date_like {
                        self.refuse(
                            column,
                            "is not a date or a time",
                            "write it as 5400 or 2024-01-31T13:00:00",
                        )
                    } else {
                        error
                    }
                })?;
                return Ok(length.map(|length| Instant::Seconds(Time::ZERO + length)));
            }
            (day_first, month_first) if day_first == month_first => day_first,
            _ => self.date_order(column)?.and_then(read),
        };
        date.map(|date| Some(Instant::Date(date))).ok_or_else(|| {
            let fault = "is ambiguous: the file's dates do not show whether the day or the month comes first";
            self.refuse(column, fault, "write dates as 2024-01-31T13:00:00")
        })
    }
}
