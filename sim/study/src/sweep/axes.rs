//! The values that a study file or a flag gives to each setting.

use std::collections::{BTreeMap, BTreeSet};

use hiersim_base::input::{InputError, Source, require_memory, suggest};
use hiersim_engine::settings::{Key, Setting};
use toml::Spanned;

use crate::results::{MEMORY_REMEDY, MOST_RUNS};

/// The table of a study file whose keys are fields of the cost profile.
const TUNE: &str = "tune";

/// These take ranges, such as `1..10`.
pub(super) const RANGED: [Setting; 4] = [
    Setting::Nodes,
    Setting::Breadth,
    Setting::Depth,
    Setting::Seed,
];

/// As text: in the axis, and in the set that finds repeats.
const BYTES_PER_NUMBER: u64 = 160;

pub(super) type SpannedTable = BTreeMap<String, Spanned<toml::Value>>;

/// The values of one setting. There is at least one.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(crate) values: Vec<String>,
    /// In the study's file, or 0 if it did not give them.
    pub(super) line: u64,
}

impl Axis {
    /// As [`Axis::new`], but the names of a table's columns make one value between them, as do the
    /// classes of an objective.
    pub(super) fn of(key: &Key, values: Vec<String>, line: u64) -> Axis {
        Axis::new(key.alternatives(values), line)
    }

    /// A repeated value counts once: as a second sample, it would claim that there is no noise.
    pub(super) fn new(mut values: Vec<String>, line: u64) -> Axis {
        let mut seen = BTreeSet::new();
        values.retain(|value| seen.insert(value.clone()));
        Axis { values, line }
    }

    /// Whether it has several values, or will once it is expanded.
    pub(super) fn is_swept(&self, key: &Key) -> bool {
        let takes_ranges = RANGED.iter().any(|ranged| key == ranged);
        self.values.len() > 1 || takes_ranges && self.values[0].contains("..")
    }

    /// Replaces each range, such as `1..10`, by its numbers.
    pub(super) fn expand_ranges(&mut self, setting: Setting) -> Result<(), InputError> {
        // One too many is enough for the plan to refuse them.
        let all = || (self.values.iter().flat_map(|text| numbers(text))).take(MOST_RUNS + 1);
        require_memory(
            all().count() as u64 * BYTES_PER_NUMBER,
            || match setting {
                Setting::Seed => "so many seeds".to_owned(),
                _ => format!("so many values of `{setting}`"),
            },
            MEMORY_REMEDY,
        )?;
        *self = Axis::new(all().collect(), self.line);
        Ok(())
    }
}

/// `1..10` includes both ends. Any other text is left for the setting to read or refuse.
fn numbers(text: &str) -> impl Iterator<Item = String> {
    let number = |end: &str| end.trim().parse::<u64>().ok();
    let range = text
        .split_once("..")
        .and_then(|(first, last)| Some(number(first)?..=number(last)?));
    let range = range.filter(|range| !range.is_empty());
    // An end that is no number is refused as a single one would be, which names the cause.
    let bad_end = (text.splitn(2, "..")).find(|end| !end.is_empty() && number(end).is_none());
    let single = range.is_none().then(|| bad_end.unwrap_or(text).to_owned());
    range
        .into_iter()
        .flatten()
        .map(|number| number.to_string())
        .chain(single)
}

/// Refuses a key that is neither a setting nor one of `others`.
pub(super) fn read(
    source: &Source,
    text: &str,
    table: &SpannedTable,
    others: &[&'static str],
) -> Result<BTreeMap<Key, Axis>, InputError> {
    let mut axes = BTreeMap::new();
    for (name, value) in table {
        let name = name.replace('-', "_");
        let line = Source::line_at(text, value.span().start);
        if name == TUNE || Setting::find(&name).is_some() {
            add(&mut axes, source, name, value.get_ref(), line)
                .map_err(|error| error.at_line(line))?;
        } else if !others.contains(&&*name) {
            let settings = Setting::ALL.iter().map(|setting| setting.key());
            let remedy = suggest(&name, settings.chain(others.iter().copied()));
            return Err(InputError::new(format!("unknown key `{name}`"), remedy).at_line(line));
        }
    }
    Ok(axes)
}

fn add(
    axes: &mut BTreeMap<Key, Axis>,
    source: &Source,
    name: String,
    value: &toml::Value,
    line: u64,
) -> Result<(), InputError> {
    let values = match value {
        toml::Value::Table(fields) if name.starts_with(TUNE) => {
            return fields.iter().try_for_each(|(field, value)| {
                add(axes, source, format!("{name}.{field}"), value, line)
            });
        }
        toml::Value::Table(names) if name == Setting::Columns.key() => {
            let pair = |(ours, theirs): (&String, &toml::Value)| {
                toml::Value::from(format!("{ours}={}", theirs.as_str().unwrap_or_default()))
            };
            &names.iter().map(pair).collect::<Vec<_>>()
        }
        toml::Value::Array(values) => &values[..],
        one => std::slice::from_ref(one),
    };
    let text = |value: &toml::Value| match value {
        toml::Value::String(text) => Some(source.resolve(text)),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Float(number) => Some(number.to_string()),
        _ => None,
    };
    let values: Option<Vec<_>> = values.iter().map(text).collect();
    let Some((key, values)) = Key::find(&name).zip(values.filter(|values| !values.is_empty()))
    else {
        return Err(InputError::new(
            format!("`{name}` has no usable value"),
            "give a string, a number, or a list of them",
        ));
    };
    let axis = Axis::of(&key, values, line);
    axes.insert(key, axis);
    Ok(())
}
