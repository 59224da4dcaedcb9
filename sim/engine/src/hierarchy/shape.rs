//! The form of a tree of instances, apart from any machine.

use std::{collections::BTreeSet, fmt, path::Path, sync::Arc};

use hiersim_base::{
    input::{InputError, Source},
    labels::Labels,
};

use super::{
    accepts::Accepts,
    group::{Group, MOST_LEVELS, too_deep},
    own_child::{OwnChild, numbers},
};

const MOST_INSTANCES: u64 = 1 << 22;

/// A tree of scheduler instances.
#[derive(Clone, Debug)]
pub struct Shape {
    name: String,
    source: Option<Source>,
    root: Arc<Group>,
}

impl Shape {
    /// Reads fan-outs from the root, such as `1x32x36`, or else a hierarchy file.
    ///
    /// The leading `1` may be left out, so `2x4` is `1x2x4`. `macro=150+1x32` also gives the class
    /// `macro` a child of its own, with 150 nodes, and `sim=64n12c4g+1x32` gives `sim` 12 cores and 4
    /// GPUs of each of 64 nodes.
    pub fn load(text: &str) -> Result<Shape, InputError> {
        let text = text.trim();
        let shape = match numbers(text) {
            Some(fan_outs) => Shape::of_fan_outs(&fan_outs[usize::from(fan_outs[0] == 1)..])?,
            None if text.contains('=') && text.contains('+') && !Path::new(text).exists() => {
                Shape::with_own_children(text)?
            }
            None if text.contains(['.', '/']) || Path::new(text).is_file() => {
                let source = Source::File(text.into());
                Shape {
                    name: source.label(),
                    root: super::file::read(&source)?,
                    source: Some(source),
                }
            }
            None => {
                return Err(InputError::new(
                    format!("`{text}` is not a shape"),
                    "give fan-outs of 1 or more, as in 1, 1x32 or 1x32x36, or a hierarchy file",
                ));
            }
        };
        if shape.root.instances > MOST_INSTANCES {
            return Err(shape.locate(
                &shape.root,
                InputError::new(
                    format!("shape `{shape}` is over the limit of {MOST_INSTANCES} instances"),
                    "lower the fan-outs",
                ),
            ));
        }
        Ok(shape)
    }

    /// The fan-outs beneath the root.
    pub(crate) fn of_fan_outs(fan_outs: &[u64]) -> Result<Shape, InputError> {
        if fan_outs.len() >= MOST_LEVELS {
            return Err(too_deep());
        }
        let mut group = Group::default().with_children(Vec::new());
        for &fan_out in fan_outs.iter().rev() {
            group = Group::default().with_children(vec![(Arc::new(group), fan_out)]);
        }
        Ok(Shape {
            name: fan_outs
                .iter()
                .fold("1".to_owned(), |name, n| format!("{name}x{n}")),
            source: None,
            root: Arc::new(group),
        })
    }

    /// The last part is the shape of what the others leave, and its children are the root's too.
    fn with_own_children(text: &str) -> Result<Shape, InputError> {
        let bad = |part: &str| {
            InputError::new(
                format!("`{part}` in shape `{text}` cannot be read"),
                "give each class its nodes, or its cores and GPUs of each, and then the shape of the rest, as in macro=150+sim=64n12c4g+1x32",
            )
        };
        let (own, rest) = OwnChild::split(text).map_err(bad)?;
        let mut children = Vec::new();
        for child in &own {
            let total = |each: u64| (each > 0).then(|| each.saturating_mul(child.nodes));
            let group = Group {
                nodes: Some(child.nodes),
                cores: child.part.and_then(|part| total(part.cores)),
                gpus: child.part.and_then(|part| total(part.gpus)),
                accepts: Accepts::classes(child.classes.clone()),
                ..Group::default()
            };
            let beneath = Shape::of_fan_outs(&child.fan_outs)?.root.children.clone();
            children.push((Arc::new(group.with_children(beneath)), 1));
        }
        let fan_outs = numbers(rest).ok_or_else(|| bad(rest))?;
        let rest = match &fan_outs[usize::from(fan_outs[0] == 1)..] {
            [] => Shape::of_fan_outs(&[1])?,
            fan_outs => Shape::of_fan_outs(fan_outs)?,
        };
        children.extend(rest.root.children.iter().cloned());
        let root = Arc::new(Group::default().with_children(children));
        if root.levels as usize > MOST_LEVELS {
            return Err(too_deep());
        }
        Ok(Shape {
            name: OwnChild::join(&own, &rest.name),
            source: None,
            root,
        })
    }

    /// A warning for each name in an `accepts` that none of a workload's `labels` has.
    pub(crate) fn unmet_accepts(&self, labels: &[Labels]) -> BTreeSet<String> {
        let mut warnings = BTreeSet::new();
        let known = [0, 1, 2].map(|label| {
            let names = labels.iter().map(|&one| Accepts::names_of(one)[label]);
            names.flatten().collect()
        });
        for group in self.groups() {
            warnings.extend(group.accepts.unmet(&known).map(|(key, name)| {
                format!("shape `{self}` keeps a child for the {key} `{name}`, which no job has")
            }));
        }
        warnings
    }

    /// Each once, however many instances it has.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &Arc<Group>> {
        let (mut pending, mut seen) = (vec![&self.root], BTreeSet::new());
        std::iter::from_fn(move || {
            let group = pending.pop()?;
            let children = group.children.iter().map(|(child, _)| child);
            pending.extend(children.filter(|child| seen.insert(Arc::as_ptr(child))));
            Some(group)
        })
    }

    #[doc(hidden)]
    pub fn root(&self) -> &Arc<Group> {
        &self.root
    }

    #[doc(hidden)]
    pub fn instance_count(&self) -> u64 {
        self.root.instances
    }

    /// Counting the root's.
    pub(crate) fn level_count(&self) -> u64 {
        self.root.levels
    }

    #[doc(hidden)]
    pub fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    #[doc(hidden)]
    pub fn check_leaves(&self, machine: &str, cores: u64) -> Result<(), InputError> {
        let leaves = self.root.leaves;
        if leaves <= cores {
            return Ok(());
        }
        let error = InputError::new(
            format!(
                "shape `{self}` has {leaves} leaves, but machine `{machine}` has only {cores} cores"
            ),
            "lower the fan-outs until each leaf has a core, or use a larger machine",
        );
        Err(self.locate(&self.root, error))
    }

    /// Places an error at a group, if the shape came from a file.
    pub(crate) fn locate(&self, group: &Group, error: InputError) -> InputError {
        match &self.source {
            Some(source) => error.at_line(group.line).in_file(&source.name()),
            None => error,
        }
    }
}

/// One flat instance.
impl Default for Shape {
    fn default() -> Shape {
        Shape::of_fan_outs(&[]).expect("one level is within the limit")
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_leading_one_may_be_left_out() {
        for (text, name, leaves, instances) in [
            ("1", "1", 1, 1),
            ("4", "1x4", 4, 5),
            ("2x4", "1x2x4", 8, 11),
            ("1x1", "1x1", 1, 2),
            ("max=3+1", "max=3+1x1", 2, 3),
            ("a=3 + b=8x2+4", "a=3+b=8x2+1x4", 7, 9),
            ("a : b=4n2c1gx2+c=1n3c+2", "a:b=4n2c1gx2+c=1n3c+1x2", 5, 7),
            ("1X32x36", "1x32x36", 1152, 1185),
        ] {
            let shape = Shape::load(text).unwrap();
            assert_eq!(
                (&*shape.name, shape.root.leaves, shape.instance_count()),
                (name, leaves, instances)
            );
        }
    }

    #[test]
    fn bad_shapes_are_refused() {
        for text in [
            "",
            "0",
            "1x0",
            "1x",
            "x4",
            "1x-2",
            "flat",
            "a=0+1",
            "=3+1",
            "a:=3+1",
            "a=3n+1",
            "a=3n0c+1",
            "a=3n2c1+1",
            "a=3+b=2",
            "99999x99999x99999x99999x99999",
        ] {
            assert!(Shape::load(text).is_err(), "{text}");
        }
    }
}
