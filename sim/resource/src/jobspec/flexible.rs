//! Turns a jobspec for Fluxion's flexible traverser into ones that the matcher can search for.
//!
//! Sibling `xor_slot`s are whole alternatives, so each gives a variant of the jobspec. Sibling
//! `slot`s can be mixed within a job, so they become one slot with several configurations.

use hiersim_base::input::InputError;

use super::spec::{Jobspec, Resource, SLOT, XOR_SLOT};

/// As in Fluxion.
const MOST_VARIANTS: usize = 1000;

impl Jobspec {
    /// In order of preference. An alternative that needs a type that `is_absent` is dropped, unless
    /// that would leave none.
    pub(crate) fn variants(
        &self,
        is_absent: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Jobspec>, InputError> {
        let levels = variants(&self.resources, is_absent).map_err(|e| self.locate(0, e))?;
        let variant = |resources| Jobspec {
            resources,
            ..self.clone()
        };
        Ok(levels.into_iter().map(variant).collect())
    }
}

fn variants(
    level: &[Resource],
    is_absent: &dyn Fn(&str) -> bool,
) -> Result<Vec<Vec<Resource>>, InputError> {
    let is_slot = |resource: &Resource| resource.is_slot() || resource.type_name == XOR_SLOT;
    let mut level: Vec<&Resource> = level.iter().collect();
    if level
        .iter()
        .any(|&resource| is_slot(resource) && !needs(resource, is_absent))
    {
        level.retain(|resource| !needs(resource, is_absent));
    }
    let (mut levels, mut exclusive_slots) = (vec![Vec::new()], Vec::new());
    for resource in level {
        let forms = variants(&resource.with, is_absent)?.into_iter();
        let forms = forms.map(|with| Resource {
            with,
            ..resource.clone()
        });
        if resource.type_name == XOR_SLOT {
            exclusive_slots.extend(forms.map(|form| Resource {
                type_name: SLOT.to_owned(),
                ..form
            }));
            check_count(exclusive_slots.len(), resource.line)?;
        } else {
            levels = extended(&levels, &forms.collect::<Vec<_>>())?;
        }
    }
    if !exclusive_slots.is_empty() {
        levels = extended(&levels, &exclusive_slots)?;
    }
    Ok(levels.into_iter().map(merge_slots).collect())
}

/// Whether no way to match the resource does without an absent type.
fn needs(resource: &Resource, is_absent: &dyn Fn(&str) -> bool) -> bool {
    let mut inner = resource.with.iter().map(|inner| needs(inner, is_absent));
    is_absent(&resource.type_name)
        || match resource.with.first() {
            Some(first) if first.is_slot() || first.type_name == XOR_SLOT => inner.all(|is| is),
            _ => inner.any(|is| is),
        }
}

/// Each level with each of the additions.
fn extended(
    levels: &[Vec<Resource>],
    additions: &[Resource],
) -> Result<Vec<Vec<Resource>>, InputError> {
    check_count(levels.len() * additions.len(), additions[0].line)?;
    let pairs = levels
        .iter()
        .flat_map(|level| additions.iter().map(move |more| (level, more)));
    Ok(pairs
        .map(|(level, more)| level.iter().chain([more]).cloned().collect())
        .collect())
}

fn check_count(variants: usize, line: u64) -> Result<(), InputError> {
    if variants <= MOST_VARIANTS {
        Ok(())
    } else {
        Err(InputError::new(
            format!("the `xor_slot`s make more than the limit of {MOST_VARIANTS} variants"),
            "offer fewer alternatives",
        )
        .at_line(line))
    }
}

/// As in Fluxion, the job needs as many slots as the sibling that asks for most, and what lies
/// beneath a member is taken from the sibling that asks for most of that type.
fn merge_slots(level: Vec<Resource>) -> Vec<Resource> {
    let largest = level.iter().max_by_key(|slot| slot.count.min());
    let Some(largest) = largest.filter(|slot| slot.is_slot() && level.len() > 1) else {
        return level;
    };
    let (mut members, mut configs): (Vec<Resource>, _) = (Vec::new(), Vec::new());
    for slot in &level {
        let mut config = Vec::new();
        for member in &slot.with {
            let known = members.iter().position(|m| m.type_name == member.type_name);
            match known {
                Some(at) if members[at].count.min() < member.count.min() => {
                    members[at] = member.clone()
                }
                Some(_) => {}
                None => members.push(member.clone()),
            }
            config.push((known.unwrap_or(members.len() - 1), member.count));
        }
        configs.push(config);
    }
    (members.iter_mut()).for_each(|member| member.count = member.count.optional());
    vec![Resource {
        with: members,
        configs,
        ..largest.clone()
    }]
}
