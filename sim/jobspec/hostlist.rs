//! Flux's compact lists: id sets such as `0-3,7` (RFC 22) and hostlists such as `node[0-3]` (RFC 29).

use std::{fmt, ops::RangeInclusive, str::FromStr};

use crate::input::InputError;

/// Ranges are kept as written and never expanded, so `0-4000000000` costs nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct IdSet(Vec<RangeInclusive<u64>>);

impl IdSet {
    pub(crate) fn contains(&self, id: u64) -> bool {
        self.0.iter().any(|range| range.contains(&id))
    }

    pub(crate) fn ranges(&self) -> &[RangeInclusive<u64>] {
        &self.0
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Keeps the order in which ids come.
    pub(crate) fn push(&mut self, id: u64) {
        match self.0.last_mut() {
            Some(last) if last.end().checked_add(1) == Some(id) => *last = *last.start()..=id,
            _ => self.0.push(id..=id),
        }
    }

    pub(crate) fn sorted(ids: impl IntoIterator<Item = u64>) -> IdSet {
        let mut ids: Vec<u64> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        let mut set = IdSet::default();
        ids.into_iter().for_each(|id| set.push(id));
        set
    }

    fn write(&self, out: &mut fmt::Formatter, width: usize) -> fmt::Result {
        for (index, range) in self.0.iter().enumerate() {
            let separator = if index > 0 { "," } else { "" };
            write!(out, "{separator}{:0width$}", range.start())?;
            if range.start() != range.end() {
                write!(out, "-{:0width$}", range.end())?;
            }
        }
        Ok(())
    }
}

impl FromStr for IdSet {
    type Err = InputError;

    fn from_str(text: &str) -> Result<IdSet, InputError> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|r| !r.is_empty())
        };
        let bare = text.trim().trim_start_matches('[').trim_end_matches(']');
        let ranges: Option<_> = bare.split_terminator(',').map(range).collect();
        ranges.map(IdSet).ok_or_else(|| {
            InputError::new(
                format!("`{text}` is not a set of ids"),
                "write it as in 0-3,7",
            )
        })
    }
}

impl fmt::Display for IdSet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(out, 0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Hostlist(Vec<Hosts>);

/// Names that differ only in a number. With no ids, the prefix is the one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Hosts {
    prefix: String,
    ids: IdSet,
    /// Numbers are padded with zeros to this many digits.
    width: usize,
    suffix: String,
}

impl Hosts {
    /// The number that `name` has between this prefix and suffix, if it is padded alike.
    fn number_in(&self, name: &str) -> Option<u64> {
        let digits = name
            .strip_prefix(&self.prefix)?
            .strip_suffix(&self.suffix)?;
        let number: u64 = digits.parse().ok()?;
        let natural_width = number.checked_ilog10().unwrap_or(0) as usize + 1;
        (digits.len() == natural_width.max(self.width)).then_some(number)
    }
}

impl Hostlist {
    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|hosts| match hosts.ids.0.is_empty() {
            true => hosts.prefix == name,
            false => (hosts.number_in(name)).is_some_and(|number| hosts.ids.contains(number)),
        })
    }

    /// Keeps the order in which names come.
    pub(crate) fn push(&mut self, name: &str) {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[prefix.len()..];
        if let Some(last) = self.0.last_mut()
            && last.prefix == prefix
            && !last.ids.0.is_empty()
            && let Some(number) = last.number_in(name)
        {
            return last.ids.push(number);
        }
        let number = digits.parse().ok();
        self.0.push(Hosts {
            prefix: number.map_or(name, |_| prefix).to_owned(),
            ids: IdSet::sorted(number),
            width: if digits.starts_with('0') {
                digits.len()
            } else {
                0
            },
            suffix: String::new(),
        });
    }
}

impl FromStr for Hostlist {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Hostlist, InputError> {
        let malformed = || {
            let problem = format!("`{text}` is not a hostlist");
            InputError::new(problem, "write it as in node[0-3,7],login1")
        };
        let mut in_brackets = false;
        let between_hosts = |c: char| {
            in_brackets = c == '[' || (in_brackets && c != ']');
            c == ',' && !in_brackets
        };
        let mut list = Vec::new();
        for part in text.split(between_hosts).map(str::trim) {
            let Some((prefix, rest)) = part.split_once('[') else {
                if part.contains(']') {
                    return Err(malformed());
                }
                list.push(Hosts {
                    prefix: part.to_owned(),
                    ..Hosts::default()
                });
                continue;
            };
            let (ranges, suffix) = rest.split_once(']').ok_or_else(malformed)?;
            for range in ranges.split(',').map(str::trim) {
                let ids = range.parse().ok().filter(|ids: &IdSet| !ids.0.is_empty());
                list.push(Hosts {
                    prefix: prefix.to_owned(),
                    ids: ids.ok_or_else(malformed)?,
                    width: range.split('-').next().map_or(0, str::len),
                    suffix: suffix.to_owned(),
                });
            }
        }
        Ok(Hostlist(list))
    }
}

impl fmt::Display for Hostlist {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, hosts) in self.0.iter().enumerate() {
            let several = hosts.ids.0.len() > 1 || hosts.ids.0.iter().any(|r| r.start() != r.end());
            let (open, close) = if several { ("[", "]") } else { ("", "") };
            write!(
                out,
                "{}{}{open}",
                if index > 0 { "," } else { "" },
                hosts.prefix
            )?;
            hosts.ids.write(out, hosts.width)?;
            write!(out, "{close}{}", hosts.suffix)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostlist_respects_padding_and_suffixes() {
        let list: Hostlist = "n[08-11,3]-ib, login".parse().unwrap();
        for name in ["n08-ib", "n11-ib", "n3-ib", "login"] {
            assert!(list.contains(name), "{name}");
        }
        for name in ["n8-ib", "n03-ib", "n12-ib", "n08", "login0"] {
            assert!(!list.contains(name), "{name}");
        }
    }

    #[test]
    fn names_are_compressed_in_their_order() {
        let mut list = Hostlist::default();
        for name in ["n10", "n11", "n0", "fat4", "io", "io", "x01", "x02"] {
            list.push(name);
        }
        assert_eq!(list.to_string(), "n[10-11,0],fat4,io,io,x[01-02]");
    }

    #[test]
    fn malformed_lists_are_refused() {
        for text in ["n[1-", "n[3-1]", "n[]", "n[a]", "n1]"] {
            assert!(text.parse::<Hostlist>().is_err(), "{text}");
        }
    }
}
