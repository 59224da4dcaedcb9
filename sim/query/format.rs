//! Prints a selection in one of `resource-query`'s formats.

use std::io::{self, Write};

use super::json::{self, Extras};
use crate::{
    input::named_enum,
    matcher::{Matcher, Selection},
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
        value.map_or(Ok(()), |value| writeln!(out, "{value}"))
    }
}

/// `endings` close the line of a shared and of a held vertex.
fn lines(matcher: &Matcher, selection: &Selection, endings: [&str; 2]) -> String {
    let (machine, graph) = (matcher.machine(), matcher.graph());
    let mut text = String::with_capacity(selection.picks().len() * 40);
    // Like vertices come in rows, whose lines differ only in the id between these two.
    let (mut like, mut before, mut after) = (None, String::new(), String::new());
    let mut digits = itoa::Buffer::new();
    selection.post_order(
        graph,
        #[inline(always)]
        |pick, depth| {
            let vertex = graph.vertex(pick.place());
            let id = machine.id_in_name(vertex);
            let line = id.map(|_| (machine.template_id(vertex), depth, pick.is_held()));
            if std::mem::replace(&mut like, line) != line || line.is_none() {
                before.clear();
                before.push_str("      ");
                (0..depth).for_each(|_| before.push_str("---"));
                match id {
                    Some(_) => before.push_str(&machine.template(vertex).basename),
                    None => machine.push_name(vertex, &mut before),
                }
                after.clear();
                after.push('[');
                after.push_str(digits.format(machine.template(vertex).size));
                after.push_str(endings[usize::from(pick.is_held())]);
            }
            text.push_str(&before);
            match id {
                // Copying a digit or two by `memcpy` costs more than pushing them.
                Some(id @ 0..10) => text.push(char::from(b'0' + id as u8)),
                Some(id @ 10..100) => {
                    text.extend([id / 10, id % 10].map(|digit| char::from(b'0' + digit as u8)))
                }
                Some(id) => text.push_str(digits.format(id)),
                None => {}
            }
            text.push_str(&after);
        },
    );
    text
}
