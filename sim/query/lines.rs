//! Prints a selection as a line for each vertex, with children before their parent.

use std::{
    io::{self, Write},
    ops::Range,
    sync::{Arc, Weak},
};

use rustc_hash::FxHashMap;

use crate::{
    machine::{Machine, VertexId},
    matcher::{Matcher, Selection},
};

/// The text that is remembered is forgotten when it has grown this long, so that it stays in the cache.
const MOST_BYTES: usize = if cfg!(test) { 400 } else { 1 << 18 };

/// What closes the line of a shared and of a held vertex.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Endings {
    Letters,
    Words,
}

/// What a line has apart from its vertex.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    endings: Endings,
    is_held: bool,
    depth: u8,
}

/// All that decides the lines of vertices that have one template and consecutive ids.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    frame: Frame,
    template: u32,
    first_id: i32,
    count: u32,
}

/// Remembers the lines that it has made, as most nodes have the same ones and come up in many jobs.
#[derive(Default)]
pub(super) struct LineWriter {
    /// Templates are numbered anew when a command changes the machine.
    machine: Weak<Machine>,
    text: String,
    /// Into `text`.
    known: FxHashMap<Likeness, Range<usize>>,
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
            self.machine = Arc::downgrade(machine);
            self.forget();
        }
        let mut written = Ok(());
        selection.post_order_by_rows(graph, |row, is_held, depth| {
            let depth = depth as u8;
            let frame = Frame {
                endings,
                is_held,
                depth,
            };
            let mut write = |lines: &str| {
                if let Err(error) = out.write_all(lines.as_bytes()) {
                    written = Err(error);
                }
            };
            match row
                .consecutive_vertices(graph)
                .and_then(|all| self.lines_of(machine, all, frame))
            {
                Some(lines) => write(lines),
                None => {
                    let mut lines = String::new();
                    row.for_each(|place| frame.push_line(machine, graph.vertex(place), &mut lines));
                    write(&lines);
                }
            }
        });
        written
    }

    /// `None` if the vertices are not alike.
    #[inline]
    fn lines_of(&mut self, machine: &Machine, vertices: Range<u32>, frame: Frame) -> Option<&str> {
        let first = VertexId(vertices.start);
        let likeness = machine
            .are_numbered_alike(vertices.clone())
            .then(|| Likeness {
                frame,
                template: machine.template_id(first),
                first_id: machine.id(first),
                count: vertices.end - vertices.start,
            })?;
        if let Some(known) = self.known.get(&likeness) {
            return Some(&self.text[known.clone()]);
        }
        if self.text.len() > MOST_BYTES {
            self.forget();
        }
        let start = self.text.len();
        vertices.for_each(|vertex| frame.push_line(machine, VertexId(vertex), &mut self.text));
        self.known.insert(likeness, start..self.text.len());
        Some(&self.text[start..])
    }

    fn forget(&mut self) {
        self.text.clear();
        self.known.clear();
    }
}

impl Frame {
    fn push_line(self, machine: &Machine, vertex: VertexId, text: &mut String) {
        text.push_str("      ");
        (0..self.depth).for_each(|_| text.push_str("---"));
        machine.push_name(vertex, text);
        text.push('[');
        text.push_str(itoa::Buffer::new().format(machine.template(vertex).size));
        text.push_str(match (self.endings, self.is_held) {
            (Endings::Letters, false) => ":s]\n",
            (Endings::Letters, true) => ":x]\n",
            (Endings::Words, false) => ":shared]\n",
            (Endings::Words, true) => ":exclusive]\n",
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        matcher::{MatchOptions, Place},
        testing::{Dice, random_machine, seeded},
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
