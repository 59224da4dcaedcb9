//! Reads cells as counts, lengths of time and instants, and never guesses at an ambiguous one.

use std::borrow::Cow;

use super::{
    Column, Table,
    dates::{self, Order},
    numbers,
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

/// What the unambiguous values of a file say of its ambiguous ones. `None` if they say nothing,
/// or disagree.
#[derive(Debug)]
pub(super) struct Conventions {
    decimal_mark: Option<char>,
    date_order: Option<Order>,
}

impl Conventions {
    fn of(mut table: Table) -> Result<Conventions, InputError> {
        fn note<T: PartialEq>(seen: &mut Vec<T>, proven: Option<T>) {
            seen.extend(proven.filter(|value| !seen.contains(value)));
        }
        let (mut marks, mut orders) = (Vec::new(), Vec::new());
        while table.advance()? {
            for cell in table.row.iter() {
                note(&mut marks, numbers::proven_mark(cell));
                note(&mut orders, dates::proven_order(cell));
            }
        }
        Ok(Conventions {
            decimal_mark: marks.pop().filter(|_| marks.is_empty()),
            date_order: orders.pop().filter(|_| orders.is_empty()),
        })
    }
}

impl Table {
    fn conventions(&self) -> Result<&Conventions, InputError> {
        if let Some(known) = self.conventions.get() {
            return Ok(known);
        }
        let found = Conventions::of(self.reopen()?)?;
        Ok(self.conventions.get_or_init(|| found))
    }

    /// The cell as Rust writes numbers, or `None` if it is not a number.
    fn number(&self, column: Column) -> Result<Option<Cow<'_, str>>, InputError> {
        let text = self.text(column);
        let is_plain = |byte: u8| byte.is_ascii_digit() || byte == b'.' && self.delimiter == ',';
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
        let usual = if self.delimiter == ';' { ',' } else { '.' };
        match (self.conventions()?.decimal_mark).or(text.contains(usual).then_some(usual)) {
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
            .number(column)?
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
        if text.matches(':').count() == 1 && !text.contains('-') && self.delimiter != '|' {
            let fault = "is ambiguous: it may be hours and minutes, or minutes and seconds";
            return Err(self.refuse(column, fault, "write it as HH:MM:SS"));
        }
        let length = match self.number(column)? {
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
            _ => self.conventions()?.date_order.and_then(read),
        };
        date.map(|date| Some(Instant::Date(date))).ok_or_else(|| {
            let fault = "is ambiguous: the file's dates do not show whether the day or the month comes first";
            self.refuse(column, fault, "write dates as 2024-01-31T13:00:00")
        })
    }
}
