//! Chooses rows of a table: `shape=1,1x32`, `shape!=1`, `jobs<=1024`, `jobs>=64`.

use std::{fmt, str::FromStr};

use hiersim_base::input::InputError;

#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) column: String,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    OneOf(Vec<String>),
    NoneOf(Vec<String>),
    AtMost(f64),
    AtLeast(f64),
}

impl Filter {
    pub(crate) fn passes(&self, cell: &str) -> bool {
        let number = || cell.parse::<f64>().ok();
        let is_among =
            |values: &[String]| values.iter().any(|value| value.eq_ignore_ascii_case(cell));
        match &self.test {
            Test::OneOf(values) => is_among(values),
            Test::NoneOf(values) => !is_among(values),
            Test::AtMost(most) => number().is_some_and(|number| number <= *most),
            Test::AtLeast(least) => number().is_some_and(|number| number >= *least),
        }
    }
}

impl FromStr for Filter {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Filter, InputError> {
        let read = || {
            let (left, right) = text.split_once('=')?;
            let right = right.strip_prefix('=').unwrap_or(right);
            let values = || right.split(',').map(|value| value.trim().into()).collect();
            let test = match left.chars().last()? {
                '<' => Test::AtMost(right.trim().parse().ok()?),
                '>' => Test::AtLeast(right.trim().parse().ok()?),
                '!' => Test::NoneOf(values()),
                _ => Test::OneOf(values()),
            };
            let column = left.trim_end_matches(['<', '>', '!']).trim().to_owned();
            let is_name = column
                .chars()
                .all(|c| c.is_alphanumeric() || "_- ".contains(c));
            is_name.then_some(Filter { column, test })
        };
        read().ok_or_else(|| {
            let remedy = "write COLUMN=A,B or COLUMN!=A,B or COLUMN<=NUMBER or COLUMN>=NUMBER";
            InputError::new(format!("`{text}` is not a condition"), remedy)
        })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.test {
            Test::OneOf(values) => write!(out, "{}={}", self.column, values.join(",")),
            Test::NoneOf(values) => write!(out, "{}!={}", self.column, values.join(",")),
            Test::AtMost(most) => write!(out, "{}<={most}", self.column),
            Test::AtLeast(least) => write!(out, "{}>={least}", self.column),
        }
    }
}
