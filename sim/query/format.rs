//! Prints a selection in one of `resource-query`'s formats.

use std::io::{self, Write};

use super::json::{self, Extras};
use crate::{
    input::named_enum,
    matcher::{Matcher, Place, Selection},
    time::Window,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatchFormat {
    Simple,
    PrettySimple,
    Jgf,
    JgfShorthand,
    Rlite,
    Rv1,
    Rv1Nosched,
    Rv1Shorthand,
}
named_enum!(MatchFormat, "match format", {
    Simple => "simple",
    PrettySimple => "pretty_simple",
    Jgf => "jgf",
    JgfShorthand => "jgf_shorthand",
    Rlite => "rlite",
    Rv1 => "rv1",
    Rv1Nosched => "rv1_nosched",
    Rv1Shorthand => "rv1_shorthand",
});

impl MatchFormat {
    pub(super) fn has_graph(self) -> bool {
        matches!(self.in_full(), MatchFormat::Jgf | MatchFormat::Rv1)
    }

    /// The same format, with what lies beneath held vertices.
    pub(super) fn in_full(self) -> MatchFormat {
        match self {
            MatchFormat::JgfShorthand => MatchFormat::Jgf,
            MatchFormat::Rv1Shorthand => MatchFormat::Rv1,
            full => full,
        }
    }

    pub(super) fn write(
        self,
        matcher: &Matcher,
        selection: &Selection,
        (window, extras): (Window, &Extras),
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let graph = || json::jgf(matcher, selection, extras, self != self.in_full());
        let value = match self {
            MatchFormat::Simple => {
                return out.write_all(lines(matcher, selection, [":s]\n", ":x]\n"]).as_bytes());
            }
            MatchFormat::PrettySimple => {
                let text = lines(matcher, selection, [":shared]\n", ":exclusive]\n"]);
                return text
                    .lines()
                    .rev()
                    .try_for_each(|line| writeln!(out, "{line}"));
            }
            MatchFormat::Jgf | MatchFormat::JgfShorthand => graph(),
            MatchFormat::Rlite => json::rlite(matcher, selection),
            MatchFormat::Rv1 | MatchFormat::Rv1Shorthand => {
                json::rv1(matcher, selection, window, graph())
            }
            MatchFormat::Rv1Nosched => json::rv1(matcher, selection, window, None),
        };
        value.map_or(Ok(()), |value| json::write_line(&value, out))
    }
}

/// Vertices of one template, at one depth, and all held or all shared.
type Likeness = (u32, usize, bool);

/// The lines of like vertices with consecutive ids. Every node of a large job has the same ones.
struct LineCache {
    likeness: Likeness,
    first_id: i32,
    text: String,
    /// Where each line starts in `text`, and then its end.
    bounds: Vec<usize>,
}

/// `endings` close the line of a shared and of a held vertex.
fn lines(matcher: &Matcher, selection: &Selection, endings: [&str; 2]) -> String {
    /// Fewer lines than this are not worth caching.
    const MANY: u64 = 32;
    const MOST_CACHES: usize = 16;
    let (machine, graph) = (matcher.machine(), matcher.graph());
    let push_line = |text: &mut String, vertex, (_, depth, is_held): Likeness| {
        text.push_str("      ");
        (0..depth).for_each(|_| text.push_str("---"));
        machine.push_name(vertex, text);
        text.push('[');
        text.push_str(itoa::Buffer::new().format(machine.template(vertex).size));
        text.push_str(endings[usize::from(is_held)]);
    };
    let count = selection.vertex_count(graph);
    let mut text = String::with_capacity(count as usize * 40);
    let mut caches: Vec<LineCache> = Vec::new();
    selection.post_order_by_rows(graph, |mut row, is_held, depth| {
        while let Some(first) = row.next().map(|place| graph.vertex(place)) {
            let likeness = (machine.template_id(first), depth, is_held);
            let known = caches.iter().position(|cache| cache.likeness == likeness);
            let is_cached = count >= MANY && (known.is_some() || caches.len() < MOST_CACHES);
            let Some(first_id) = machine.id_in_name(first).filter(|_| is_cached) else {
                push_line(&mut text, first, likeness);
                continue;
            };
            let index = known.unwrap_or_else(|| {
                caches.push(LineCache {
                    likeness,
                    first_id,
                    text: String::new(),
                    bounds: vec![0],
                });
                caches.len() - 1
            });
            let cache = &mut caches[index];
            let cached = cache.bounds.len() - 1;
            let line = usize::try_from(first_id.wrapping_sub(cache.first_id)).unwrap_or(usize::MAX);
            if line >= cached {
                let start = text.len();
                push_line(&mut text, first, likeness);
                if line == cached {
                    cache.text.push_str(&text[start..]);
                    cache.bounds.push(cache.text.len());
                }
                continue;
            }
            let follows = |&(place, id): &(Place, i32)| {
                let vertex = graph.vertex(place);
                (machine.template_id(vertex), machine.id_in_name(vertex)) == (likeness.0, Some(id))
            };
            let rest = row
                .clone()
                .zip(first_id.saturating_add(1)..i32::MAX)
                .take(cached - line - 1);
            let more = rest.take_while(follows).count();
            text.push_str(&cache.text[cache.bounds[line]..cache.bounds[line + 1 + more]]);
            if more > 0 {
                row.nth(more - 1);
            }
        }
    });
    text
}
