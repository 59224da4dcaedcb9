//! Assembles `report.html`: one file with its style, script, data and figures inside.

mod data;

use std::io;

use hiersim_study::{analysis::Configuration, results::Results};

use self::data::Cases;
use crate::Figure;

/// A figure that does not fit in this is left out.
const MOST_FIGURE_BYTES: usize = 1_500_000;
/// The figures of a further case are drawn only while this much room is left, which most need less than.
const BYTES_PER_CASE: usize = 200_000;
/// Each figure is drawn at these widths, and the style sheet shows the one that the window has room for.
const FIGURE_WIDTHS: [f64; 2] = [600.0, 370.0];
const SCRIPTS: [&str; 12] = [
    include_str!("format.js"),
    include_str!("draw.js"),
    include_str!("table.js"),
    include_str!("ranking.js"),
    include_str!("classes.js"),
    include_str!("diagnosis.js"),
    include_str!("tree.js"),
    include_str!("instances.js"),
    include_str!("decisions.js"),
    include_str!("jobs.js"),
    include_str!("gantt.js"),
    include_str!("main.js"),
];

/// `overview` has the figures that span all cases, and `figures_of` gives those of one.
///
/// The scripts put their data on the page only as text nodes, and plotters escapes a figure's text.
pub(crate) fn page(
    results: &Results,
    overview: &[Figure],
    figures_of: impl Fn(&[Configuration]) -> Vec<Figure>,
) -> io::Result<String> {
    let (cases, mut room) = (Cases::of(results), MOST_FIGURE_BYTES);
    let of_all_cases = drawn(overview, &mut room)?;
    let mut of_each_case = String::new();
    for (place, (_, ranking)) in cases.shown.iter().enumerate() {
        if place > 0 && room < BYTES_PER_CASE {
            break;
        }
        let mut figures = figures_of(ranking);
        // A study's own chart takes the place of one with its name.
        figures.retain(|figure| overview.iter().all(|other| other.name != figure.name));
        let figures = drawn(&figures, &mut room)?;
        of_each_case += &format!("<template data-case=\"{place}\">{figures}</template>\n");
    }
    // Without a `<`, nothing in the data can end its element.
    let data = data::data(results, &cases).to_string();
    Ok(format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        of_all_cases = of_all_cases,
        of_each_case = of_each_case,
        data = data.replace('<', "\\u003c"),
        script = SCRIPTS.concat(),
    ))
}

/// Takes their bytes from `room`.
fn drawn(figures: &[Figure], room: &mut usize) -> io::Result<String> {
    let mut html = String::new();
    for figure in figures {
        let [wide, narrow] = FIGURE_WIDTHS.map(|width| figure.svg(width));
        let svg = wide? + &narrow?;
        if svg.len() <= *room {
            *room -= svg.len();
            html += &format!("<figure>{svg}</figure>\n");
        } else {
            html += "<p>One more chart is too large for this page. See charts/.</p>\n";
        }
    }
    Ok(html)
}
