//! Puts an answer in a few words, so that a baseline can hold every one and a person can read them.

use std::collections::BTreeMap;

use super::Answer;

/// A vertex, as the part of its name before its number, that number, and all that follows it.
struct Subtree {
    depth: usize,
    stem: String,
    number: Option<u64>,
    rest: String,
}

impl Answer {
    /// As in `at 600 s on rack0/node[3-4]/{core[0-7],gpu0}`. It does not depend on the order in which
    /// siblings were printed. Rewording it changes every baseline.
    pub(crate) fn in_words(&self) -> String {
        match (self.start.as_deref(), self.is_satisfiable) {
            (Some("Now"), _) => format!("at 0 s on {}", self.placement()),
            (Some(start), _) => format!("at {start} s on {}", self.placement()),
            (None, Some(true)) => "satisfiable".to_owned(),
            (None, Some(false)) => "unsatisfiable".to_owned(),
            (None, None) if self.vertices.is_empty() => "nothing".to_owned(),
            (None, None) => self.placement(),
        }
    }

    /// Leaves are held and the vertices above them shared, unless `:s` or `:x` says otherwise. A
    /// shared root is left out.
    fn placement(&self) -> String {
        let mut pending: Vec<Subtree> = Vec::new();
        for (index, (depth, vertex)) in self.vertices.iter().enumerate() {
            let above = pending.iter().rposition(|other| other.depth <= *depth);
            let children = pending.split_off(above.map_or(0, |index| index + 1));
            let (name, state) = vertex.rsplit_once('[').unwrap_or((vertex, "1:"));
            let (size, mode) = (state.trim_end_matches(']').split_once(':')).unwrap_or((state, ""));
            let is_root = index + 1 == self.vertices.len() && pending.is_empty();
            if is_root && mode == "s" && !children.is_empty() {
                return siblings(children).join(",");
            }
            let mut rest = String::new();
            if size != "1" {
                rest.extend(["@", size]);
            }
            if mode != if children.is_empty() { "x" } else { "s" } {
                rest.extend([":", mode]);
            }
            match &siblings(children)[..] {
                [] => {}
                [only] => rest.extend(["/", only]),
                several => rest.extend(["/{", &several.join(","), "}"]),
            }
            let (stem, number) = split_number(name);
            pending.push(Subtree {
                depth: *depth,
                stem: stem.to_owned(),
                number,
                rest,
            });
        }
        siblings(pending).join(",")
    }
}

/// Leading zeros stay in the stem, so that no two names come out alike.
fn split_number(name: &str) -> (&str, Option<u64>) {
    let digits = &name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    match digits.parse::<u64>() {
        Ok(number) => (&name[..name.len() - number.to_string().len()], Some(number)),
        Err(_) => (name, None),
    }
}

/// Those that differ only in their number are joined, as in a hostlist.
fn siblings(mut subtrees: Vec<Subtree>) -> Vec<String> {
    subtrees.sort_by(|a, b| (&a.stem, a.number, &a.rest).cmp(&(&b.stem, b.number, &b.rest)));
    let (mut groups, mut positions) = (Vec::<(&Subtree, Vec<u64>)>::new(), BTreeMap::new());
    for (index, subtree) in subtrees.iter().enumerate() {
        let alone = subtree.number.is_none().then_some(index);
        let key = (&subtree.stem, &subtree.rest, alone);
        let position = *positions.entry(key).or_insert_with(|| {
            groups.push((subtree, Vec::new()));
            groups.len() - 1
        });
        groups[position].1.extend(subtree.number);
    }
    let text = |(first, numbers): (&Subtree, Vec<u64>)| {
        let runs = numbers.chunk_by(|&a, &b| b - a == 1).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        let (stem, rest, runs) = (&first.stem, &first.rest, Vec::from_iter(runs).join(","));
        if numbers.len() > 1 {
            format!("{stem}[{runs}]{rest}")
        } else {
            format!("{stem}{runs}{rest}")
        }
    };
    groups.into_iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use crate::external::answers;

    /// Each vertex has a dash for each level.
    fn words(vertices: &str) -> String {
        let lines = vertices.replace('-', "---").replace(' ', "\n");
        answers(&format!("{lines}\nINFO: JOBID=1\nINFO: SCHEDULED AT=Now"))[0].in_words()
    }

    #[test]
    fn like_siblings_are_joined_in_any_order() {
        let node =
            |id| format!("---gpu0[1:x] ---core2[1:x] ---core0[1:x] ---core1[1:x] --{id}[1:s]");
        let nodes = ["node7", "node3", "node4"].map(node).join(" ");
        assert_eq!(
            words(&format!("{nodes} -cluster0[1:s]")),
            "at 0 s on node[3-4,7]/{core[0-2],gpu0}"
        );
    }

    #[test]
    fn sizes_modes_and_zeros_are_kept() {
        assert_eq!(
            words("---memory1[32:x] --n01[1:x] --n1[1:s] --io[1:x] --io[1:x] -cluster0[1:s]"),
            "at 0 s on io,io,n1:s,n01:x/memory1@32"
        );
        assert_eq!(words("-cluster0[1:x]"), "at 0 s on cluster0");
    }
}
