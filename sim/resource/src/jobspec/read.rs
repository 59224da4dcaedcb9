//! Reads a jobspec from YAML or JSON, and refuses requests that could never mean anything.

use std::{collections::BTreeMap, fmt, path::Path};

use hiersim_base::{
    input::{InputError, Scalar, Source, named_enum, parse_yaml},
    time::Delay,
};
use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny},
};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{
    constraint,
    count::Count,
    spec::{Demand, Jobspec, Resource, XOR_SLOT},
};

/// `tasks` and `attributes` may be missing, as they were in 2017.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    resources: Spanned<Vec<Spanned<StatedResource>>>,
    #[serde(rename = "tasks")]
    _tasks: Option<IgnoredAny>,
    attributes: Option<Attributes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StatedResource {
    #[serde(rename = "type")]
    type_name: String,
    count: Spanned<Value>,
    with: Option<Vec<Spanned<StatedResource>>>,
    exclusive: Option<bool>,
    label: Option<Scalar>,
    #[serde(rename = "unit")]
    _unit: Option<IgnoredAny>,
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Attributes {
    system: Option<System>,
    #[serde(rename = "user")]
    _user: Option<IgnoredAny>,
}

#[derive(Default)]
struct System {
    duration: Option<Spanned<Scalar>>,
    constraints: Option<Spanned<constraint::Stated>>,
    demands: Option<BTreeMap<String, Spanned<u64>>>,
}

impl<'de> Deserialize<'de> for System {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<System, D::Error> {
        deserializer.deserialize_map(System::default())
    }
}

/// Other keys, such as `environment`, concern the job's launch and are passed over. One that is
/// nearly ours is refused, since a misspelt `duration` would let the job run for ever.
impl<'de> de::Visitor<'de> for System {
    type Value = System;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("keys such as `duration`")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<System, A::Error> {
        const KEYS: [&str; 3] = ["duration", "constraints", "demands"];
        while let Some(key) = map.next_key::<String>()? {
            match &*key {
                "duration" => self.duration = map.next_value()?,
                "constraints" => self.constraints = map.next_value()?,
                "demands" => self.demands = map.next_value()?,
                _ if KEYS
                    .iter()
                    .any(|ours| strsim::damerau_levenshtein(&key.to_lowercase(), ours) <= 2) =>
                {
                    return Err(de::Error::unknown_field(&key, &KEYS));
                }
                _ => map.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    min: u64,
    max: Option<u64>,
    operator: Option<String>,
    operand: Option<u64>,
}

/// Why a jobspec is refused. `resource-query` answers the two differently.
#[derive(Clone, Debug)]
pub enum Refusal {
    Malformed(InputError),
    /// Well-formed, but no machine could match it.
    Hopeless(InputError),
}

impl Refusal {
    pub fn into_error(self) -> InputError {
        let (Refusal::Malformed(error) | Refusal::Hopeless(error)) = self;
        error
    }

    fn map(self, locate: impl FnOnce(InputError) -> InputError) -> Refusal {
        match self {
            Refusal::Malformed(error) => Refusal::Malformed(locate(error)),
            Refusal::Hopeless(error) => Refusal::Hopeless(locate(error)),
        }
    }
}

impl From<InputError> for Refusal {
    fn from(error: InputError) -> Refusal {
        Refusal::Malformed(error)
    }
}

fn hopeless(problem: impl Into<String>, remedy: &str) -> Refusal {
    Refusal::Hopeless(InputError::new(problem, remedy))
}

/// Fluxion's traversers, which accept different jobspecs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traverser {
    Simple,
    /// Takes sibling slots as alternatives, and knows the type `xor_slot`.
    Flexible,
}
named_enum!(Traverser, "traverser policy", { Simple => "simple", Flexible => "flexible" });

impl Traverser {
    fn is_slot(self, resource: &Resource) -> bool {
        resource.is_slot() || (self == Traverser::Flexible && resource.type_name == XOR_SLOT)
    }
}

impl Jobspec {
    /// Reads a YAML or JSON file.
    pub fn load(path: impl AsRef<Path>) -> Result<Jobspec, InputError> {
        Jobspec::read(&Source::File(path.as_ref().into())).map_err(Refusal::into_error)
    }

    #[doc(hidden)]
    pub fn read(source: &Source) -> Result<Jobspec, Refusal> {
        Jobspec::read_for(Traverser::Simple, source)
    }

    /// One for the flexible traverser can be matched only as its [`Jobspec::variants`].
    pub(crate) fn read_for(traverser: Traverser, source: &Source) -> Result<Jobspec, Refusal> {
        let name = source.name();
        let parsed = parse(&source.text()?, traverser);
        let mut jobspec = parsed.map_err(|refusal| refusal.map(|error| error.in_file(&name)))?;
        jobspec.file = Some(name);
        Ok(jobspec)
    }

    /// Reads YAML or JSON text.
    pub fn parse(text: &str) -> Result<Jobspec, InputError> {
        parse(text, Traverser::Simple).map_err(Refusal::into_error)
    }
}

fn parse(text: &str, traverser: Traverser) -> Result<Jobspec, Refusal> {
    let document: Document = parse_yaml(text, "jobspec")?;
    if document.resources.value.is_empty() {
        let error = InputError::new("`resources` is empty", "ask for at least one resource");
        return Err(error.at_line(line(&document.resources)).into());
    }
    let mut jobspec = Jobspec::of(check_level(document.resources.value, false, traverser)?);

    let system = document.attributes.and_then(|attributes| attributes.system);
    let system = system.unwrap_or_default();
    if let Some(duration) = system.duration {
        jobspec.duration =
            whole_seconds(&duration.value.0).map_err(|e| e.at_line(line(&duration)))?;
    }
    if let Some(stated) = system.constraints {
        let line = line(&stated);
        jobspec.constraint = Some(stated.value.check().map_err(|error| error.at_line(line))?);
    }
    let demands = system.demands.unwrap_or_default().into_iter();
    jobspec.demands = (demands.filter(|(_, amount)| amount.value > 0))
        .map(|(subsystem, amount)| Demand {
            subsystem,
            per_node: amount.value,
            line: line(&amount),
        })
        .collect();
    Ok(jobspec)
}

fn line<T>(spanned: &Spanned<T>) -> u64 {
    spanned.referenced.line()
}

/// Fluxion plans in whole seconds, and rounds up. RFC 23's `inf`, like 0, is no end.
fn whole_seconds(text: &str) -> Result<Option<Delay>, InputError> {
    let word = text.trim().to_lowercase();
    if word == "inf" || word == "infinity" {
        return Ok(None);
    }
    let duration: Delay = text.parse().map_err(|error: InputError| {
        InputError::new(format!("bad duration: {}", error.problem()), error.remedy())
    })?;
    let seconds = duration.as_nanos().div_ceil(Delay::from_secs(1).as_nanos());
    Ok((seconds > 0).then(|| Delay::from_secs(seconds)))
}

/// `within_exclusive` says whether a slot or an exclusive entry is above.
fn check_level(
    entries: Vec<Spanned<StatedResource>>,
    within_exclusive: bool,
    traverser: Traverser,
) -> Result<Vec<Resource>, Refusal> {
    let mut level: Vec<Resource> = Vec::new();
    for entry in entries {
        let line = line(&entry);
        let locate = |refusal: Refusal| refusal.map(|error| error.at_line(line));
        let resource =
            check_entry(entry.value, line, within_exclusive, traverser).map_err(locate)?;
        let is_slot = |resource: &Resource| traverser.is_slot(resource);
        let is_alternative = is_slot(&resource) && level.first().is_some_and(is_slot);
        let clash = if is_alternative && traverser == Traverser::Flexible {
            level.push(resource);
            continue;
        } else if is_alternative {
            hopeless(
                "type `slot` appears twice at one level",
                "merge the two entries, or take them as alternatives with `hiersim query -T flexible`",
            )
        } else if level
            .iter()
            .any(|other| other.type_name == resource.type_name)
        {
            hopeless(
                format!("type `{}` appears twice at one level", resource.type_name),
                "merge the two entries into one",
            )
        } else if level
            .iter()
            .any(|other| is_slot(other) || is_slot(&resource))
        {
            hopeless(
                "a slot cannot have a sibling",
                "move the sibling into the slot",
            )
        } else {
            level.push(resource);
            continue;
        };
        return Err(locate(clash));
    }
    Ok(level)
}

fn check_entry(
    entry: StatedResource,
    line: u64,
    within_exclusive: bool,
    traverser: Traverser,
) -> Result<Resource, Refusal> {
    if entry.count.value == 0 {
        let problem = format!("the `count` of `{}` is 0", entry.type_name);
        return Err(hopeless(
            problem,
            "ask for at least one, or remove the entry",
        ));
    }
    let mut resource = Resource {
        count: count(&entry.count.value).map_err(|e| e.at_line(self::line(&entry.count)))?,
        exclusive: entry.exclusive == Some(true),
        label: entry.label.map(|Scalar(label)| label),
        line,
        ..Resource::shared(entry.type_name.trim(), 1)
    };
    let is_slot = traverser.is_slot(&resource);
    if within_exclusive && entry.exclusive == Some(false) && !is_slot {
        return Err(hopeless(
            format!(
                "`{}` says `exclusive: false` inside a slot or an exclusive resource",
                entry.type_name
            ),
            "remove that line, or move the entry above the slot",
        ));
    }
    let encloses = within_exclusive || resource.exclusive || is_slot;
    resource.with = check_level(entry.with.unwrap_or_default(), encloses, traverser)?;
    match resource.with.first() {
        None if is_slot => Err(hopeless(
            "the slot is empty",
            "list what each slot holds under `with`",
        )),
        Some(inner) if is_slot && traverser.is_slot(inner) => Err(hopeless(
            "a slot cannot directly hold a slot",
            "merge the two, and multiply their counts",
        )),
        _ => Ok(resource),
    }
}

fn count(stated: &Value) -> Result<Count, InputError> {
    let count = match stated {
        Value::Number(number) => Count::from_text(&number.as_f64().unwrap_or(0.0).to_string()),
        Value::String(text) => Count::from_text(text),
        _ => (Range::deserialize(stated)
            .ok()
            .filter(|range| range.min > 0))
        .map(|range| {
            let operator = range.operator.as_deref().unwrap_or("+");
            Count::range(range.min, range.max, operator, range.operand.unwrap_or(1))
        }),
    };
    count.unwrap_or_else(|| {
        Err(InputError::new(
            format!("`count` is {stated}"),
            "give a whole number of 1 or more, a set such as \"1,2,4\", or {min, max, operator, operand}",
        ))
    })
}
