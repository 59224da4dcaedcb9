//! Sets each claim of the 2017 report beside what was just measured.

use hiersim_base::time::readable_time;

use super::{
    fill::{self, Fill},
    planner::{CHARTS, Point},
    spread::Spread,
    trees::TREE_COLUMNS,
};

/// One time slice that goes to another process can double a shorter time.
const SHORTEST_COMPARED_S: f64 = 0.1;

pub(crate) struct Claim {
    pub(crate) chart: &'static str,
    pub(crate) reported: &'static str,
    pub(crate) measured: String,
}

pub(super) fn assess(points: &[Point], fills: &[Fill]) -> Vec<Claim> {
    let sizes = || points.iter().map(|point| point.spans);
    let (fewest, most) = (sizes().min().unwrap_or(1), sizes().max().unwrap_or(1));
    // The slowest overlap, as the report gives worst cases.
    let worst = |chart: usize, spans: u64| {
        let of_size = points.iter().filter(|point| point.spans == spans);
        Spread::of(of_size.map(|point| point.seconds[chart].median)).most
    };
    let at = |chart, spans: u64| {
        let time = readable_time(worst(chart, spans));
        format!("{time} at 2^{}", spans.ilog2())
    };
    let growth = |chart| format!("{}, {}", at(chart, fewest), at(chart, most));
    let slowest = |chart: usize| {
        let largest = points.iter().filter(|point| point.spans == most);
        (largest.map(|point| point.seconds[chart])).max_by(|a, b| a.median.total_cmp(&b.median))
    };
    let five_to_one = (slowest(3).zip(slowest(0))).map(|(five, one)| comparison(five, one));
    let planner = [
        ("About 2.5 s at 2^20", at(0, most)),
        ("Logarithmic; 1.6 ms at worst", growth(1)),
        ("No figure", growth(2)),
        (
            "Almost the same as one type",
            format!("{}, {}", at(3, most), five_to_one.unwrap_or_default()),
        ),
        ("Under 0.25 s at 2^20", growth(4)),
    ];
    let reported = std::iter::once("Falls as the machine fills").chain(std::iter::repeat(""));
    let matcher = reported.zip(fills.iter().map(course));
    let charts = CHARTS.iter().map(|chart| chart.name);
    let charts = charts.chain(std::iter::repeat(fill::NAME));
    let claim = |(chart, (reported, measured))| Claim {
        chart,
        reported,
        measured,
    };
    let lines = planner.into_iter().chain(matcher);
    charts.zip(lines).map(claim).collect()
}

/// Of five resource types with one. It gives a ratio only if no repeat contradicts it.
fn comparison(five: Spread, one: Spread) -> String {
    let (least, most) = (five.least / one.most, five.most / one.least);
    if five.least.min(one.least) < SHORTEST_COMPARED_S {
        "too brief to compare with one type".to_owned()
    } else if (least..=most).contains(&1.0) {
        "within the noise of one type".to_owned()
    } else {
        format!("{least:.2} to {most:.2} times one type")
    }
}

/// From the empty machine to the full one.
fn course(fill: &Fill) -> String {
    let points = fill.time_points();
    let [first, last] = [0, points.len() - 1].map(|at| readable_time(points[at].1.median));
    let visits = match fill.visits[..] {
        [first, .., last] => format!(", {first} to {last} visits"),
        _ => String::new(),
    };
    let (initial, rest) = fill.stem.split_at(1);
    format!(
        "{}{rest}: {first} to {last}{visits}",
        initial.to_uppercase()
    )
}

/// Two tables: the claims, and the bottleneck of each tree.
pub(super) fn markdown(claims: &[Claim], trees: &[[String; 7]]) -> String {
    let mut text = "| Chart | Reported in 2017 | Measured |\n| --- | --- | --- |\n".to_owned();
    for claim in claims {
        let (chart, reported, measured) = (claim.chart, claim.reported, &claim.measured);
        text += &format!("| `{chart}` | {reported} | {measured} |\n");
    }
    let rule = TREE_COLUMNS.map(|_| "---");
    text += &format!(
        "\n| {} |\n| {} |\n",
        TREE_COLUMNS.join(" | "),
        rule.join(" | ")
    );
    for cells in trees {
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_given_only_where_it_is_no_noise() {
        for (five, one, expected) in [
            ([0.45, 0.48], [0.36, 0.375], "1.20 to 1.33 times one type"),
            ([0.37, 0.48], [0.36, 0.375], "within the noise of one type"),
            (
                [0.0045, 0.0048],
                [0.0036, 0.00375],
                "too brief to compare with one type",
            ),
        ] {
            assert_eq!(comparison(Spread::of(five), Spread::of(one)), expected);
        }
    }
}
