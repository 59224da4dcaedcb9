//! Limits a run's records to chosen instances, or to windows that recur.

use std::fmt;

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};
use hiersim_engine::hierarchy::ROOT_NAME;

/// The instances and the times that are recorded. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// The tops of subtrees. Empty for the whole tree.
    watched: Vec<String>,
    /// The length of each window, and the period with which they start from time 0.
    window: Option<(Delay, Delay)>,
}

impl Focus {
    /// As `--watch` and `--window`: the tops of subtrees, such as `root.3`, and a window such as `10s/5min`.
    pub fn new(watched: &[String], window: Option<&str>) -> Result<Focus, InputError> {
        let is_index = |part: &str| part.parse::<u32>().is_ok_and(|n| n.to_string() == part);
        let is_name = |name: &str| {
            let mut parts = name.split('.');
            parts.next() == Some(ROOT_NAME) && parts.all(is_index)
        };
        if let Some(name) = watched.iter().find(|name| !is_name(name)) {
            return Err(InputError::new(
                format!("`{name}` is not the name of an instance"),
                "the root is `root`, its second child is `root.1`, and that one's first child is `root.1.0`",
            ));
        }
        Ok(Focus {
            watched: watched.to_vec(),
            window: window.map(parse_window).transpose()?,
        })
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.watched.is_empty() && self.window.is_none()
    }

    pub(crate) fn watched(&self) -> &[String] {
        &self.watched
    }

    pub(crate) fn has_instance(&self, name: &str) -> bool {
        let is_beneath = |top: &String| {
            name.strip_prefix(top)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.watched.is_empty() || self.watched.iter().any(is_beneath)
    }

    /// Whether any instant from `from` to `to` lies in a window.
    pub(super) fn has_time(&self, from: Time, to: Time) -> bool {
        self.window.is_none_or(|(length, period)| {
            let (from, to, period) = (from.as_nanos(), to.as_nanos(), period.as_nanos());
            from % period < length.as_nanos() || from / period < to / period
        })
    }
}

fn parse_window(text: &str) -> Result<(Delay, Delay), InputError> {
    let refusal = || {
        InputError::new(
            format!("`{text}` is not a window"),
            "give a length and a longer period, such as 10s/5min",
        )
    };
    let (length, period) = text.split_once('/').ok_or_else(refusal)?;
    let (length, period) = (length.parse()?, period.parse()?);
    (Delay::ZERO < length && length <= period)
        .then_some((length, period))
        .ok_or_else(refusal)
}

/// As flags.
impl fmt::Display for Focus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let watch =
            (!self.watched.is_empty()).then(|| format!("--watch {}", self.watched.join(",")));
        let window = self
            .window
            .map(|(length, period)| format!("--window {length}/{period}"));
        out.write_str(
            &watch
                .into_iter()
                .chain(window)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}
