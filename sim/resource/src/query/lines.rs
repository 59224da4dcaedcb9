//! Prints a selection as a line for each vertex, with children before their parent.

use std::{
    io::{self, Write},
    ops::Range,
    sync::{Arc, Weak},
};

use rustc_hash::FxHashMap;

use crate::{
    machine::Machine,
    matcher::{Graph, Matcher, Places, Selection},
};

/// The text that is remembered is forgotten when it has grown this long, so that it stays in the cache.
const MOST_BYTES: usize = if cfg!(test) { 400 } else { 1 << 18 };

/// What closes the line of a shared and of a held vertex.
#[derive(Clone, Copy)]
pub(super) enum Endings {
    Letters,
    Words,
}

/// What a line has apart from its vertex.
#[derive(Clone, Copy)]
struct LineStyle {
    endings: Endings,
    is_held: bool,
    depth: u8,
}

/// All that decides the lines of vertices of a uniform type with consecutive ids: the type and
/// the first id, and then their number and their frame. Two words are quick to hash.
type CacheKey = (u64, u64);

/// Remembers the lines that it has made, as most nodes have the same ones and come up in many jobs.
/// That halves the instructions of a `query` that prints the matches of `reserve-256-nodes-low` in
/// `benches/matcher.rs`.
#[derive(Default)]
pub(super) struct LineWriter {
    /// Types may be numbered anew when a command changes the machine.
    machine: Weak<Machine>,
    /// By type: whether its vertices differ only in their ids.
    is_uniform: Vec<bool>,
    text: String,
    /// Into `text`.
    known: FxHashMap<CacheKey, Range<usize>>,
}

impl LineWriter {
    pub(super) fn write(
        &mut self,
        matcher: &Matcher,
        selection: &Selection,
        endings: Endings,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (machine, graph) = (&matcher.catalog().machine, matcher.graph());
        if self.machine.as_ptr() != Arc::as_ptr(machine) {
            *self = LineWriter {
                machine: Arc::downgrade(machine),
                is_uniform: machine.uniform_kinds(),
                ..LineWriter::default()
            };
        }
        let (mut written, mut own_lines) = (Ok(()), String::new());
        selection.post_order_by_rows(graph, |row, is_held, depth| {
            let frame = LineStyle {
                endings,
                is_held,
                depth: depth as u8,
            };
            let lines = match self.remembered((machine, graph), &row, frame) {
                Some(lines) => lines,
                None => {
                    own_lines.clear();
                    frame.push_lines((machine, graph), row, &mut own_lines);
                    &own_lines
                }
            };
            if let Err(error) = out.write_all(lines.as_bytes()) {
                written = Err(error);
            }
        });
        written
    }

    /// `None` unless the row's vertices differ only in their ids, and those are consecutive.
    fn remembered(
        &mut self,
        (machine, graph): (&Machine, &Graph),
        row: &Places,
        frame: LineStyle,
    ) -> Option<&str> {
        let (first, last) = row.ends();
        let (vertex, more) = (graph.vertex(first), last.index() - first.index());
        let (kind, id) = (graph.kind(first), machine.id(vertex));
        // Ids rise along a row.
        let is_consecutive = machine.id(graph.vertex(last)).abs_diff(id) as usize == more;
        if !is_consecutive || !self.is_uniform[kind.index()] {
            return None;
        }
        let style =
            u64::from(frame.depth) << 2 | u64::from(frame.is_held) << 1 | frame.endings as u64;
        let key = (
            u64::from(kind.0) << 32 | u64::from(id as u32),
            (more as u64) << 32 | style,
        );
        let known = self.known.get(&key).cloned();
        let range = known.unwrap_or_else(|| self.learn((machine, graph), row.clone(), frame, key));
        Some(&self.text[range])
    }

    #[inline(never)]
    fn learn(
        &mut self,
        graphs: (&Machine, &Graph),
        row: Places,
        frame: LineStyle,
        key: CacheKey,
    ) -> Range<usize> {
        if self.text.len() > MOST_BYTES {
            self.text.clear();
            self.known.clear();
        }
        let start = self.text.len();
        frame.push_lines(graphs, row, &mut self.text);
        self.known.insert(key, start..self.text.len());
        start..self.text.len()
    }
}

impl LineStyle {
    fn push_lines(self, (machine, graph): (&Machine, &Graph), row: Places, text: &mut String) {
        let ending = match (self.endings, self.is_held) {
            (Endings::Letters, false) => ":s]\n",
            (Endings::Letters, true) => ":x]\n",
            (Endings::Words, false) => ":shared]\n",
            (Endings::Words, true) => ":exclusive]\n",
        };
        for vertex in row.map(|place| graph.vertex(place)) {
            text.push_str("      ");
            (0..self.depth).for_each(|_| text.push_str("---"));
            machine.push_name(vertex, text);
            text.push('[');
            text.push_str(itoa::Buffer::new().format(machine.template(vertex).size));
            text.push_str(ending);
        }
    }
}

#[cfg(test)]
mod tests {
    use hiersim_base::testing::{Dice, seeded};
    use proptest::prelude::*;

    use super::*;
    use crate::{
        matcher::{MatchOptions, Place},
        testing::random_machine,
    };

    /// By a plain walk of the whole graph.
    fn plain_lines(matcher: &Matcher, held: &[Place], place: Place, depth: usize) -> String {
        let (machine, graph) = (matcher.machine(), matcher.graph());
        let below = |child| plain_lines(matcher, held, child, depth + 1);
        let lines: String = graph.children(place).map(below).collect();
        let vertex = graph.vertex(place);
        let (name, size) = (machine.vertex_name(vertex), machine.template(vertex).size);
        let indent = "---".repeat(depth);
        match (held.contains(&place), lines.is_empty()) {
            (true, _) => format!("{lines}      {indent}{name}[{size}:x]\n"),
            (false, false) => format!("{lines}      {indent}{name}[{size}:s]\n"),
            (false, true) => lines,
        }
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn remembered_lines_are_those_of_a_plain_walk(seed: u64) {
            let (mut dice, mut writer) = (Dice::new(seed), LineWriter::default());
            for _ in 0..3 {
                let machine = Arc::new(random_machine(&mut dice));
                let matcher = Matcher::new(machine, &MatchOptions::default()).unwrap();
                for chance in [5, 90, 100, 50, 100] {
                    let graph = matcher.graph();
                    let held: Vec<Place> = graph.places().filter(|_| dice.percent(chance)).collect();
                    let (selection, mut out) = (Selection::holding(graph, held.clone()), Vec::new());
                    writer.write(&matcher, &selection, Endings::Letters, &mut out).unwrap();
                    prop_assert_eq!(String::from_utf8(out).unwrap(), plain_lines(&matcher, &held, Place::ROOT, 1));
                }
            }
        }
    }
}
