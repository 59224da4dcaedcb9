//! Prints a selection in one of `resource-query`'s formats.

use std::io::{self, Write};

use hiersim_base::{input::named_enum, time::Window};

use super::{
    json::{self, Extras},
    lines::{Endings, LineWriter},
};
use crate::matcher::{Matcher, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchFormat {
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
        (lines, out): (&mut LineWriter, &mut dyn Write),
    ) -> io::Result<()> {
        let graph = || json::jgf(matcher, selection, extras, self != self.in_full());
        let value = match self {
            MatchFormat::Simple => return lines.write(matcher, selection, Endings::Letters, out),
            MatchFormat::PrettySimple => {
                let mut text = Vec::new();
                lines.write(matcher, selection, Endings::Words, &mut text)?;
                let all = text.split_inclusive(|&byte| byte == b'\n');
                return all.rev().try_for_each(|line| out.write_all(line));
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
