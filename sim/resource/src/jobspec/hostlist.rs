//! Lists of host names, such as `node[0-3]` (RFC 29).

use std::{fmt, str::FromStr, sync::Arc};

use hiersim_base::input::InputError;

use super::idset::IdSet;

/// Slurm allows several ranges in a name, as in `rack[0-3]blade[0-7]`.
const MOST_RANGES_IN_A_NAME: usize = 8;
/// The digits of the largest `u64`.
const WIDEST_NUMBER: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hostlist(Vec<Hosts>);

/// Names that differ only in a number. With no ids, the prefix is the one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Hosts {
    prefix: String,
    ids: IdSet,
    /// Numbers are padded with zeros to this many digits.
    width: usize,
    /// What follows the number, if anything. It may have a range of its own.
    suffix: Option<Arc<Hostlist>>,
}

impl Hosts {
    /// The number that `digits` spell, if it is padded as these are.
    fn number(&self, digits: &str) -> Option<u64> {
        let number: u64 = digits.parse().ok()?;
        let natural_width = number.checked_ilog10().unwrap_or(0) as usize + 1;
        (digits.len() == natural_width.max(self.width)).then_some(number)
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let (prefix, width) = (&self.prefix, self.width);
        let numbered = self.ids.iter().flat_map(move |id| {
            let suffixes = match &self.suffix {
                Some(list) => list.names(),
                None => Box::new(std::iter::once(String::new())),
            };
            suffixes.map(move |suffix| format!("{prefix}{id:0width$}{suffix}"))
        });
        numbered.chain(self.ids.ranges().is_empty().then(|| prefix.clone()))
    }

    fn contains(&self, name: &str) -> bool {
        let Some(rest) = name.strip_prefix(&self.prefix) else {
            return false;
        };
        let is_listed = |digits| self.number(digits).is_some_and(|id| self.ids.contains(id));
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        match &self.suffix {
            _ if self.ids.ranges().is_empty() => rest.is_empty(),
            None => is_listed(rest),
            Some(suffix) => {
                (1..=digits).any(|at| is_listed(&rest[..at]) && suffix.contains(&rest[at..]))
            }
        }
    }
}

impl Hostlist {
    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|hosts| hosts.contains(name))
    }

    pub(crate) fn count(&self) -> u64 {
        let count = |hosts: &Hosts| {
            let suffixes = hosts.suffix.as_ref().map_or(1, |suffix| suffix.count());
            hosts.ids.count().max(1).saturating_mul(suffixes)
        };
        self.0.iter().map(count).fold(0, u64::saturating_add)
    }

    /// In order, and made as they are asked for, since a list can name billions.
    pub fn names(&self) -> Box<dyn Iterator<Item = String> + '_> {
        Box::new(self.0.iter().flat_map(Hosts::names))
    }

    /// Keeps the order in which names come.
    pub(crate) fn push(&mut self, name: &str) {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[prefix.len()..];
        if let Some(last) = self.0.last_mut()
            && last.prefix == prefix
            && !last.ids.ranges().is_empty()
            && let Some(number) = last.number(digits)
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
            suffix: None,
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
            if part.matches('[').count() > MOST_RANGES_IN_A_NAME {
                return Err(malformed());
            } else if part.is_empty() {
                continue;
            }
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
            let suffix = Some(suffix).filter(|suffix| !suffix.is_empty());
            let suffix = suffix
                .map(str::parse)
                .transpose()
                .map_err(|_| malformed())?
                .map(Arc::new);
            for range in ranges.split(',').map(str::trim) {
                let ids = range
                    .parse()
                    .ok()
                    .filter(|ids: &IdSet| !ids.ranges().is_empty());
                list.push(Hosts {
                    prefix: prefix.to_owned(),
                    ids: ids.ok_or_else(malformed)?,
                    width: range
                        .split('-')
                        .next()
                        .map_or(0, str::len)
                        .min(WIDEST_NUMBER),
                    suffix: suffix.clone(),
                });
            }
        }
        Ok(Hostlist(list))
    }
}

impl fmt::Display for Hostlist {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, hosts) in self.0.iter().enumerate() {
            let several = hosts.ids.count() > 1;
            let (open, close) = if several { ("[", "]") } else { ("", "") };
            write!(
                out,
                "{}{}{open}",
                if index > 0 { "," } else { "" },
                hosts.prefix
            )?;
            hosts.ids.write(out, hosts.width)?;
            out.write_str(close)?;
            (hosts.suffix.iter()).try_for_each(|suffix| suffix.fmt(out))?;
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
    fn a_list_expands_in_its_order_with_every_range() {
        let list: Hostlist = "r[2,1]b[09-10],,io".parse().unwrap();
        assert_eq!(
            Vec::from_iter(list.names()),
            ["r2b09", "r2b10", "r1b09", "r1b10", "io"]
        );
        assert_eq!(list.count(), 5);
        assert!(list.contains("r1b10") && !list.contains("r1b9"));
    }

    #[test]
    fn malformed_lists_are_refused() {
        for text in ["n[1-", "n[3-1]", "n[]", "n[a]", "n1]"] {
            assert!(text.parse::<Hostlist>().is_err(), "{text}");
        }
    }
}
