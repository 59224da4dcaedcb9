//! A setting with a value for each level of the tree, such as `easy:fcfs`.

use std::fmt;

use hiersim_base::input::InputError;

/// Starts at the root. Never empty: the last value repeats.
#[derive(Clone, Debug)]
pub struct PerLevel<T>(Vec<T>);

impl<T> PerLevel<T> {
    /// `None` if there is no value.
    pub fn new(values: impl IntoIterator<Item = T>) -> Option<PerLevel<T>> {
        Some(PerLevel(values.into_iter().collect())).filter(|levels| !levels.0.is_empty())
    }

    pub(crate) fn everywhere(value: T) -> PerLevel<T> {
        PerLevel(vec![value])
    }

    pub(crate) fn parse(
        text: &str,
        parse: impl Fn(&str) -> Result<T, InputError>,
    ) -> Result<PerLevel<T>, InputError> {
        // A path may have a colon of its own.
        let is_path = std::path::Path::new(text).is_file();
        let parts = text.split(|c| c == ':' && !is_path).map(str::trim);
        parts.map(parse).collect::<Result<_, _>>().map(PerLevel)
    }

    pub fn at(&self, level: usize) -> &T {
        &self.0[level.min(self.0.len() - 1)]
    }

    pub fn values(&self) -> &[T] {
        &self.0
    }
}

impl<T: Default> Default for PerLevel<T> {
    fn default() -> PerLevel<T> {
        PerLevel::everywhere(T::default())
    }
}

impl<T: fmt::Display> fmt::Display for PerLevel<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(
            &self
                .0
                .iter()
                .map(T::to_string)
                .collect::<Vec<_>>()
                .join(":"),
        )
    }
}
