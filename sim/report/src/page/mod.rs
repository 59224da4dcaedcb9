//! Assembles `report.html`: one file with its style, script, data and figures inside.

pub(crate) mod data;

use std::io;

use serde_json::Value;

use super::Figure;

/// A figure that does not fit in this is left to `charts/`.
const MOST_FIGURE_BYTES: usize = 1_500_000;
/// Each figure is drawn at these widths, and the style sheet shows the one that the window has room for.
const FIGURE_WIDTHS: [f64; 2] = [600.0, 370.0];
const SCRIPTS: [&str; 6] = [
    include_str!("draw.js"),
    include_str!("ranking.js"),
    include_str!("diagnosis.js"),
    include_str!("gantt.js"),
    include_str!("instances.js"),
    include_str!("main.js"),
];

/// The scripts put `data` on the page only as text nodes, and plotters escapes a figure's text.
pub(crate) fn page(data: &Value, figures: &[Figure]) -> io::Result<String> {
    let mut drawn = String::new();
    for figure in figures {
        let [wide, narrow] = FIGURE_WIDTHS.map(|width| figure.svg(width));
        let svg = wide? + &narrow?;
        drawn += &if drawn.len() + svg.len() <= MOST_FIGURE_BYTES {
            format!("<figure>{svg}</figure>\n")
        } else {
            "<p>One more chart is too large for this page, and is in charts/.</p>\n".to_owned()
        };
    }
    // Without a `<`, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    Ok(format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        figures = drawn,
        data = data,
        script = SCRIPTS.concat(),
    ))
}
