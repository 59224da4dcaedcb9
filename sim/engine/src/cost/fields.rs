//! A profile field by field, under dotted names such as `link.latency`: for tuning and fitting.

use std::sync::Arc;

use hiersim_base::{
    input::{InputError, parse_toml},
    time::Delay,
};
use toml::{Table, Value};

use super::{CostProfile, Costs, amount::Cost};

/// The last part of the name of every field that is a time on no core.
const WAITS: [&str; 6] = [
    "delay",
    "delay_per_doubling",
    "delay_per_node",
    "latency",
    "start_interval",
    "time",
];
/// The same for the CPU times that do not have `cpu` in their names.
const OTHER_CPU_TIMES: [&str; 4] = ["growth", "per_call", "per_vertex", "thread_start"];
/// The fields whose value may be a table, because it may be a distribution.
const MAY_BE_DRAWN: [&str; 4] = ["cpu", "delay", "per_call", "time"];

/// Whether a field, by its dotted name, is one that [`CostProfile::scaled`] multiplies.
pub fn is_cpu_time(field: &str) -> bool {
    let key = field.rsplit('.').next().unwrap_or(field);
    key.contains("cpu") || OTHER_CPU_TIMES.contains(&key)
}

/// The tables whose components a profile names for itself.
const COMPONENT_TABLES: [&str; 3] = ["start", "warmup", "shutdown"];
/// The components of the presets.
const USUAL_COMPONENTS: [&str; 3] = ["broker", "graph", "wire-up"];

impl CostProfile {
    /// The same profile with one field replaced.
    #[doc(hidden)]
    pub fn tuned(&self, field: &str, value: &str) -> Result<CostProfile, InputError> {
        self.check_component(field)?;
        let typed =
            (value.parse().map(Value::Integer).ok()).or(value.parse().map(Value::Float).ok());
        let mut document = Value::Table((*self.document).clone());
        set(&mut document, field, typed.unwrap_or_else(|| value.into()));
        self.with_document(document).map_err(|cause| {
            InputError::new(
                format!("cannot tune `{field}` to `{value}`: {}", cause.problem()),
                cause.remedy(),
            )
        })
    }

    /// The same profile with some of its [`times`](Self::times) replaced.
    #[doc(hidden)]
    pub fn with_times<'a>(
        &self,
        times: impl Iterator<Item = (&'a str, f64)>,
    ) -> Result<CostProfile, InputError> {
        let mut document = Value::Table((*self.document).clone());
        times.for_each(|(field, seconds)| set(&mut document, field, seconds.into()));
        self.with_document(document)
    }

    /// Tuning may add a component, so a misspelt one would be charged beside the one that was
    /// meant. A new name is refused if it is like a known one, or is the graph in the wrong table.
    fn check_component(&self, field: &str) -> Result<(), InputError> {
        let [table, name, key] = field.split('.').collect::<Vec<_>>()[..] else {
            return Ok(());
        };
        let has = |table: &str, name: &str| self.document.get(table)?.get(name);
        if !COMPONENT_TABLES.contains(&table) || has(table, name).is_some() {
            return Ok(());
        }
        let is_like = |known: &str| {
            let most = if known.len() <= 4 { 1 } else { 2 };
            known != name
                && strsim::damerau_levenshtein(&name.to_lowercase(), &known.to_lowercase()) <= most
        };
        let own = self.components.iter().map(String::as_str);
        let is_graph_elsewhere = name == "graph" && has("warmup", name).is_some();
        let meant = match own.chain(USUAL_COMPONENTS).find(|known| is_like(known)) {
            _ if is_graph_elsewhere => format!("warmup.{name}.{key}"),
            Some(known) => format!("{table}.{known}.{key}"),
            None => return Ok(()),
        };
        Err(InputError::new(
            format!(
                "cannot tune `{field}`: the profile `{self}` has no component `{table}.{name}`"
            ),
            format!(
                "did you mean `{meant}`? To add a component of so like a name, state it in a profile's file"
            ),
        ))
    }

    /// The same profile with some tables or fields, by their dotted names, free of charge.
    #[doc(hidden)]
    pub fn without_fields(&self, names: &[&str]) -> CostProfile {
        if names.is_empty() {
            return self.clone();
        }
        let mut document = (*self.document).clone();
        for name in names {
            let mut path = name.split('.');
            let key = path.next_back().unwrap_or_default();
            let table = path.try_fold(&mut document, |table, part| {
                table.get_mut(part)?.as_table_mut()
            });
            table.and_then(|table| table.remove(key));
        }
        (self.with_document(document.into())).expect("every field may be left out")
    }

    fn with_document(&self, document: Value) -> Result<CostProfile, InputError> {
        let document: Table = document.try_into().expect("a profile is a table");
        let mut costs: Costs = parse_toml(&document.to_string())?;
        if self.cpu_scale != 1.0 {
            costs.scale_cpu(self.cpu_scale);
        }
        Ok(CostProfile {
            costs: Arc::new(costs),
            document: Arc::new(document),
            ..self.clone()
        })
    }

    #[doc(hidden)]
    pub fn states(&self, field: &str) -> bool {
        let stated = fields("", &self.document);
        stated
            .iter()
            .any(|(table, key, _)| format!("{table}.{key}") == field)
    }

    /// Whether any field is a distribution, so that the seed decides what is charged.
    pub(crate) fn has_draws(&self) -> bool {
        let is_drawn = |value: &Value| matches!(value.clone().try_into(), Ok(Cost::Drawn(..)));
        (fields("", &self.document).iter()).any(|(.., value)| is_drawn(value))
    }

    /// Each field that states a fixed time above zero, with its seconds.
    #[doc(hidden)]
    pub fn times(&self) -> Vec<(String, f64)> {
        let time = |(table, key, value): (String, &str, &Value)| {
            let delay: Delay = value.clone().try_into().ok()?;
            ((is_cpu_time(key) || WAITS.contains(&key)) && delay > Delay::ZERO)
                .then(|| (format!("{table}.{key}"), delay.as_secs_f64()))
        };
        fields("", &self.document)
            .into_iter()
            .filter_map(time)
            .collect()
    }

    /// As a file, with a comment on each field that `remark` has one for.
    #[doc(hidden)]
    pub fn to_toml(&self, remark: impl Fn(&str) -> Option<String>) -> String {
        let (mut text, mut open) = ("format_version = 1\n".to_owned(), String::new());
        for (table, key, value) in fields("", &self.document) {
            if table.is_empty() {
                continue;
            } else if table != open {
                text += &format!("\n[{table}]\n");
            }
            let line = format!("{key} = {value}");
            text += &match remark(&format!("{table}.{key}")) {
                Some(remark) => format!("{line:<32} # {remark}\n"),
                None => format!("{line}\n"),
            };
            open = table;
        }
        text
    }
}

fn set(document: &mut Value, field: &str, value: Value) {
    let mut slot = document;
    for part in field.split('.') {
        if !slot.is_table() {
            *slot = Table::new().into();
        }
        let table = slot.as_table_mut().expect("it was just made one");
        slot = table.entry(part).or_insert(0.into());
    }
    *slot = value;
}

/// The names of a document's components.
pub(super) fn components(document: &Table) -> Arc<[String]> {
    let tables = COMPONENT_TABLES
        .iter()
        .filter_map(|&table| document.get(table)?.as_table());
    tables.flat_map(Table::keys).cloned().collect()
}

/// Table, key and value. A distribution is one value, although it is written as a table.
fn fields<'a>(name: &str, table: &'a Table) -> Vec<(String, &'a str, &'a Value)> {
    let is_nested =
        |key: &str| name.is_empty() || !name.contains('.') && !MAY_BE_DRAWN.contains(&key);
    let (mut own, mut nested) = (Vec::new(), Vec::new());
    for (key, value) in table {
        match value.as_table().filter(|_| is_nested(key)) {
            Some(inner) => nested.extend(fields(
                format!("{name}.{key}").trim_start_matches('.'),
                inner,
            )),
            None => own.push((name.to_owned(), &**key, value)),
        }
    }
    own.extend(nested);
    own
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_cpu_times_are_those_that_scaling_multiplies() {
        for (name, _) in crate::cost::PRESETS
            .iter()
            .filter(|preset| preset.0 != "measured")
        {
            let profile = CostProfile::load(name).unwrap();
            let times = profile.times();
            let cpu = times.iter().filter(|(field, _)| is_cpu_time(field));
            let by_name = profile.with_times(cpu.map(|(field, seconds)| (&**field, 2.0 * seconds)));
            assert_eq!(
                format!("{:?}", by_name.unwrap().costs),
                format!("{:?}", profile.scaled(2.0).costs)
            );
        }
    }

    #[test]
    fn a_misspelt_component_is_refused_and_a_new_one_is_added() {
        let profile = CostProfile::default();
        for (field, meant) in [
            ("start.brokr.cpu", "start.broker.cpu"),
            ("shutdown.Broker.cpu", "shutdown.broker.cpu"),
            ("start.wireup.delay", "start.wire-up.delay"),
            ("start.graph.cpu", "warmup.graph.cpu"),
        ] {
            assert!(
                profile
                    .tuned(field, "1")
                    .unwrap_err()
                    .remedy()
                    .contains(meant)
            );
        }
        let added = profile.tuned("start.locking.delay", "1").unwrap();
        assert!(
            added
                .tuned("start.packing.delay", "1")
                .unwrap()
                .states("start.packing.delay")
        );
    }

    #[test]
    fn a_profile_is_written_as_it_was_read() {
        let text = "[ingest]\nthreads = 4\ncpu = { distribution = \"exponential\", mean = \"1ms\" }\n\
                    [start.wire-up]\ndelay = \"2s\"\ncpu = 0\n[link]\nlatency = 0.5\nbulk = 8";
        let profile =
            CostProfile::read(hiersim_base::input::Source::Preset(("test", text))).unwrap();
        let expected = [
            ("link.latency".to_owned(), 0.5),
            ("start.wire-up.delay".to_owned(), 2.0),
        ];
        assert_eq!(profile.times(), expected);
        let mut written: Table = profile.to_toml(|field| Some(field.into())).parse().unwrap();
        written.remove("format_version");
        assert_eq!(written, *profile.document);
    }
}
