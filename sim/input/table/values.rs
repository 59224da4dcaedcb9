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

const MISSING: [&str; 10] = [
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
];

pub(crate) fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Instant {
    /// From the start of the run.
    Seconds(Time),
    /// From 1970.
    Date(Time),
}

impl Instant {
    pub(crate) fn time(self) -> Time {
        let (Instant::Seconds(time) | Instant::Date(time)) = self;
        time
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
    fn number(&self, column: Column, is_whole: bool) -> Result<Option<Cow<'_, str>>, InputError> {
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
    pub(crate) fn count(&self, column: Option<Column>) -> Result<Option<u64>, InputError> {
        let Some(column) = self.stated(column) else {
            return Ok(None);
        };
        match self
            .number(column, true)?
            .and_then(|number| number.parse::<f64>().ok())
        {
            Some(-1.0) => Ok(None),
            Some(count @ 0.0..=1e15) if count.fract() == 0.0 => Ok(Some(count as u64)),
            _ => Err(self.refuse(
                column,
                "is not a whole number from 0 to 10^15",
                "correct it, or leave the cell empty",
            )),
        }
    }

    /// Seconds, a time with a unit, or hours, minutes and seconds. `None` if missing or negative.
    pub(crate) fn length(&self, column: Option<Column>) -> Result<Option<Delay>, InputError> {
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
            Some(number) => Delay::from_decimal(&number),
            None => dates::clock_length(text).or_else(|| text.parse().ok()),
        };
        length.map(Some).ok_or_else(|| {
            let fault = "is not a length of time, up to the limit of 100 years";
            self.refuse(column, fault, "write it as 5400, 1.5h or 01:30:00")
        })
    }

    /// A date, or anything that `length` reads.
    pub(crate) fn instant(&self, column: Option<Column>) -> Result<Option<Instant>, InputError> {
        let Some(column) = self.stated(column) else {
            return Ok(None);
        };
        let text = self.text(column);
        let is_date_like = text.matches(['-', '/', '.', ' ']).count() >= 2;
        let read = |order| is_date_like.then(|| dates::parse(text, order)).flatten();
        let date = match (read(Order::DayFirst), read(Order::MonthFirst)) {
            (None, None) => {
                let length = self
                    .length(Some(column))
                    .map_err(|error| match is_date_like {
                        true => self.refuse(
                            column,
                            "is not a date or a time",
                            "write it as 5400 or 2024-01-31T13:00:00",
                        ),
                        false => error,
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
