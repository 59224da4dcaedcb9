//! Reads an uneven tree from flux-hierarchy's YAML, or from the same keys in TOML.

use std::{collections::BTreeMap, sync::Arc};

use hiersim_base::input::{InputError, Source, check_format_version, parse_yaml, suggest};
use rustc_hash::FxHashMap;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    accepts::Accepts,
    group::{Group, MOST_LEVELS, NodeBounds, too_deep},
};

/// Read first, as a newer format may have changed all the rest.
#[derive(Deserialize)]
struct Header {
    format_version: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    /// flux-hierarchy's own.
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
    #[serde(rename = "format_version")]
    _format_version: Option<IgnoredAny>,
    entrypoint: String,
    groups: Vec<StatedGroup>,
    #[serde(default)]
    resources: BTreeMap<String, Resources>,
}

#[derive(Deserialize)]
struct StatedGroup {
    name: String,
    resources: Option<String>,
    #[serde(default)]
    launch: Vec<Launch>,
    #[serde(default)]
    accepts: Accepts,
    min_nodes: Option<u32>,
    max_nodes: Option<u32>,
    /// The table of settings knows which of these are by level, and refuses the others.
    #[serde(flatten)]
    settings: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Launch {
    group: String,
    count: Option<std::num::NonZeroU64>,
}

/// What one instance asks for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Resources {
    nodes: Option<std::num::NonZeroU64>,
    /// In total, and not for each node.
    cores: Option<std::num::NonZeroU64>,
    /// In total too. Programs write 0 for none.
    gpus: Option<u64>,
    /// Tasks, of one core each unless `cores` says more.
    count: Option<std::num::NonZeroU64>,
    #[serde(default)]
    exclusive: bool,
}

/// Returns the root's group.
pub(super) fn read(source: &Source) -> Result<Arc<Group>, InputError> {
    let text = source.text()?;
    let is_toml = |line: &str| {
        line.trim_start().starts_with("[[")
            || line
                .replace(char::is_whitespace, "")
                .starts_with("entrypoint=")
    };
    let read_root = || {
        let document: Document = if text.lines().any(is_toml) {
            source.toml()?.0
        } else {
            let header: Header = parse_yaml(&text, "hierarchy")?;
            check_format_version(header.format_version.or(Some(1)))?;
            parse_yaml(&text, "hierarchy")?
        };
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for group in &document.groups {
            by_name.entry(&*group.name).or_default().push(group);
        }
        let mut reader = Reader {
            document: &document,
            source,
            first_lines: first_lines(&text),
            by_name,
            open: Vec::new(),
            done: BTreeMap::new(),
        };
        reader.group(&document.entrypoint)
    };
    read_root().map_err(|error| error.in_file(&source.name()))
}

struct Reader<'a> {
    document: &'a Document,
    source: &'a Source,
    first_lines: FxHashMap<(&'a str, &'a str), u64>,
    by_name: FxHashMap<&'a str, Vec<&'a StatedGroup>>,
    /// The groups on the way down from the entry point.
    open: Vec<&'a str>,
    done: BTreeMap<&'a str, Arc<Group>>,
}

impl<'a> Reader<'a> {
    fn group(&mut self, name: &'a str) -> Result<Arc<Group>, InputError> {
        if let Some(group) = self.done.get(name) {
            // It may be met again at a greater depth.
            return if self.open.len() + group.levels as usize > MOST_LEVELS {
                Err(too_deep())
            } else {
                Ok(Arc::clone(group))
            };
        }
        let stated = self.find(name)?;
        let line = self.line_of("name", name);
        if self.open.contains(&name) {
            let problem = format!("group `{name}` launches itself, which makes a cycle");
            return Err(InputError::new(problem, "remove that launch").at_line(line));
        } else if self.open.len() == MOST_LEVELS {
            return Err(too_deep().at_line(line));
        }
        if self.open.is_empty() && !stated.accepts.is_empty() {
            let problem =
                format!("the entrypoint `{name}` has `accepts`, but every job comes to it");
            return Err(
                InputError::new(problem, "move it to a group that it launches").at_line(line),
            );
        }
        self.open.push(name);
        let mut children = Vec::new();
        for launch in &stated.launch {
            children.push((
                self.group(&launch.group)?,
                launch.count.map_or(1, Into::into),
            ));
        }
        self.open.pop();

        let asked = self.resources(stated)?;
        let group = Group {
            nodes: asked.nodes.map(Into::into),
            cores: (asked.cores.or(asked.count).map(Into::into))
                .filter(|_| !asked.exclusive || asked.nodes.is_none()),
            gpus: asked.gpus.filter(|&gpus| gpus > 0),
            accepts: stated.accepts.clone(),
            node_bounds: NodeBounds {
                fewest: stated.min_nodes.unwrap_or(0),
                most: stated.max_nodes.unwrap_or(u32::MAX),
            },
            settings: self.settings(stated),
            line,
            ..Group::default()
        };
        let group = Arc::new(group.with_children(children));
        self.done.insert(name, Arc::clone(&group));
        Ok(group)
    }

    fn find(&self, name: &str) -> Result<&'a StatedGroup, InputError> {
        let groups = &self.document.groups;
        let mut named = self.by_name.get(name).into_iter().flatten();
        let error = match (named.next(), named.next()) {
            (Some(group), None) => return Ok(group),
            (Some(_), Some(_)) => {
                InputError::new(format!("two groups are named `{name}`"), "rename one")
            }
            (None, _) => InputError::new(
                format!("there is no group `{name}`"),
                suggest(name, groups.iter().map(|group| &*group.name)),
            ),
        };
        Err(error.at_line(self.line_of("", name)))
    }

    fn resources(&self, group: &StatedGroup) -> Result<Resources, InputError> {
        let Some(label) = &group.resources else {
            return Ok(Resources::default());
        };
        let known = &self.document.resources;
        known.get(label).copied().ok_or_else(|| {
            let remedy = suggest(label, known.keys().map(String::as_str));
            InputError::new(format!("there are no resources labelled `{label}`"), remedy)
                .at_line(self.line_of("resources", label))
        })
    }

    fn settings(&self, group: &StatedGroup) -> Vec<(String, String, u64)> {
        let stated = group.settings.iter().filter(|(_, value)| !value.is_null());
        let setting = |(key, value): (&String, &serde_json::Value)| {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            let line = Some(self.line_of(key, &text)).filter(|&line| line > 0);
            (
                key.clone(),
                self.source.resolve(&text),
                line.unwrap_or(self.line_of("", key)),
            )
        };
        stated.map(setting).collect()
    }

    /// The first line that has the word, after `key` if that is not empty, or else 0.
    fn line_of(&self, key: &str, word: &str) -> u64 {
        self.first_lines.get(&(key, word)).copied().unwrap_or(0)
    }
}

/// The two parsers keep positions in different ways, and this serves both.
fn first_lines(text: &str) -> FxHashMap<(&str, &str), u64> {
    let mut first_lines = FxHashMap::default();
    for (line, number) in text.lines().zip(1..) {
        let words = line.split(|c: char| c.is_whitespace() || ":=,{}[]\"'".contains(c));
        let mut previous = "";
        for word in words.filter(|word| !word.is_empty()) {
            for key in ["", std::mem::replace(&mut previous, word)] {
                first_lines.entry((key, word)).or_insert(number);
            }
        }
    }
    first_lines
}
