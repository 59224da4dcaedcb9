//! Reads the value of a setting from its text.

use std::{
    num::{IntErrorKind, NonZeroU32, ParseIntError},
    str::FromStr,
    sync::Arc,
};

use hiersim_base::{
    input::{InputError, Source},
    time::Delay,
};

use super::{MOST_RETRIES, OwnPolicies, Setting};
use crate::{
    hierarchy::PerLevel,
    workload::{Disruption, read_disruptions},
};

/// The text that was given for a setting, and the ways to read it.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub(super) setting: Setting,
    pub(super) text: &'a str,
    /// The policies that it may name, besides those that are built in.
    pub(super) own: &'a OwnPolicies,
}

impl Value<'_> {
    pub(super) fn parse<T: FromStr<Err = InputError>>(self) -> Result<T, InputError> {
        self.text.parse()
    }

    pub(super) fn by_level<T: FromStr<Err = InputError>>(self) -> Result<PerLevel<T>, InputError> {
        PerLevel::parse(self.text, str::parse)
    }

    pub(super) fn policies<T>(
        self,
        find: fn(&OwnPolicies, &str) -> Result<T, InputError>,
    ) -> Result<PerLevel<T>, InputError> {
        PerLevel::parse(self.text, |name| find(self.own, name))
    }

    /// `T` is an unsigned integer.
    pub(super) fn whole<T: FromStr<Err = ParseIntError>>(self) -> Result<T, InputError> {
        let cause = self.text.trim().replace('_', "").parse::<T>().err();
        if cause.is_some_and(|cause| *cause.kind() == IntErrorKind::PosOverflow) {
            let largest = u64::MAX >> (64 - 8 * size_of::<T>());
            return Err(InputError::new(
                format!("`{}` is `{}`, which is too large", self.setting, self.text),
                format!("give at most {largest}"),
            ));
        }
        self.number("give a whole, positive number")
    }

    pub(super) fn retries(self) -> Result<u8, InputError> {
        self.number_where(
            |&count| count <= MOST_RETRIES,
            &format!("give 0 to {MOST_RETRIES}"),
        )
    }

    pub(super) fn chance(self) -> Result<f64, InputError> {
        self.number_where(
            |chance| (0.0..=1.0).contains(chance),
            "give 0 to 1, such as 0.02 for one in fifty",
        )
    }

    pub(super) fn bundle(self) -> Result<u32, InputError> {
        if self.text.trim() == "auto" {
            return Err(InputError::new(
                "`bundle` is `auto`, which only `advise` can work out",
                "use `hiersim advise --bundle auto`, or give a number of tasks. A sweep takes several, as in 1,10,100",
            ));
        }
        self.whole().map(NonZeroU32::get)
    }

    pub(super) fn factor(self) -> Result<f64, InputError> {
        self.number("give a number above 0")
    }

    /// Within limits that keep every cost a time that the clock can hold.
    pub(super) fn scale(self) -> Result<f64, InputError> {
        let remedy = "give a number above 0, of at most 1,000,000";
        self.number_where(|&factor| factor > 0.0 && factor <= 1e6, remedy)
    }

    fn number_where<T: FromStr>(
        self,
        is_valid: fn(&T) -> bool,
        remedy: &str,
    ) -> Result<T, InputError> {
        Some(self.number(remedy)?).filter(is_valid).ok_or_else(|| {
            InputError::new(format!("`{}` is `{}`", self.setting, self.text), remedy)
        })
    }

    fn number<T: FromStr>(self, remedy: &str) -> Result<T, InputError> {
        let refusal = |_| InputError::new(format!("`{}` is `{}`", self.setting, self.text), remedy);
        self.text.trim().replace('_', "").parse().map_err(refusal)
    }

    pub(super) fn second_or_more(self) -> Result<Delay, InputError> {
        let problem = || format!("`{}` is under a second", self.setting);
        Some(self.parse()?)
            .filter(|&time| time >= Delay::from_secs(1))
            .ok_or_else(|| InputError::new(problem(), "give a time such as 30days"))
    }

    pub(super) fn events(self) -> Result<(Source, Arc<[Disruption]>), InputError> {
        let source = Source::File(self.text.into());
        let events = read_disruptions(&source)?;
        Ok((source, events.into()))
    }
}
