//! Prints a selection in one of `resource-query`'s formats.

use std::io::{self, Write};

use super::json;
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
    Rlite,
    Rv1,
    Rv1Nosched,
}
named_enum!(MatchFormat, "match format", {
    Simple => "simple",
    PrettySimple => "pretty_simple",
    Jgf => "jgf",
    Rlite => "rlite",
    Rv1 => "rv1",
    Rv1Nosched => "rv1_nosched",
});

impl MatchFormat {
    pub(super) fn write(
        self,
        matcher: &Matcher,
        selection: &Selection,
        window: Window,
        out: &mut dyn Write,
    ) -> io::Result<()> {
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
            MatchFormat::Jgf => json::jgf(matcher, selection),
            MatchFormat::Rlite => json::rlite(matcher, selection),
            MatchFormat::Rv1 => json::rv1(matcher, selection, window, true),
            MatchFormat::Rv1Nosched => json::rv1(matcher, selection, window, false),
        };
        value.map_or(Ok(()), |value| writeln!(out, "{value}"))
    }
}

/// `endings` close the line of a shared and of a held vertex.
fn lines(matcher: &Matcher, selection: &Selection, endings: [&str; 2]) -> String {
    let (machine, graph) = (matcher.machine(), matcher.graph());
    let mut text = String::with_capacity(selection.picks().len() * 40);
    // Rows of like vertices share all of their lines but the name.
    let (mut like, mut indent, mut ending) = (None, String::new(), String::new());
    selection.post_order(graph, |pick, depth| {
        let vertex = graph.vertex(pick.place());
        let line = Some((machine.template_id(vertex), depth, pick.is_held()));
        if std::mem::replace(&mut like, line) != line {
            indent.clear();
            indent.push_str("      ");
            (0..depth).for_each(|_| indent.push_str("---"));
            ending.clear();
            ending.push('[');
            ending.push_str(itoa::Buffer::new().format(machine.template(vertex).size));
            ending.push_str(endings[usize::from(pick.is_held())]);
        }
        text.push_str(&indent);
        machine.push_name(vertex, &mut text);
        text.push_str(&ending);
    });
    text
}
