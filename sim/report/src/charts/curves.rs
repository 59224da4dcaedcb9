//! Charts of one quantity against another, with a curve for each configuration.

use std::collections::{BTreeMap, BTreeSet};

use hiersim_engine::settings::{Key, Role, Setting};
use hiersim_study::{
    analysis::{
        Configuration,
        ranking::{Flaw, baseline},
    },
    results::{Column, Metric},
};

use super::{
    Charts, Ranking,
    caption::Drawing,
    colours::{MOST_COLOURS, Priority},
    columns::{interval, is_given, number},
    having, members,
};
use crate::{
    plot::{Axis, Body, Curve, Figure, GREY_SERIES, LineChart, Look},
    shortlist::{in_words, label},
};

/// Of the curves of winners and baselines. Further cases are left out whole.
const MOST_REQUIRED: usize = 16;
/// Swept values that are further apart than this were most likely chosen by doubling.
const WIDEST_LINEAR_SWEEP: f64 = 7.0;

/// Of the jobs. Parts of one log differ a little in how many can never run.
const NEGLIGIBLE_REJECTIONS: f64 = 0.001;

/// What a chart of curves is to show.
pub(super) struct Request<'a> {
    pub(super) x: Column,
    pub(super) x_label: &'a str,
    /// Its least, middle and greatest value.
    pub(super) y: &'a dyn Fn(&Configuration) -> Option<[f64; 3]>,
    pub(super) y_label: &'a str,
    /// The settings that change along a curve.
    pub(super) along: Vec<Key>,
    /// Those that tell curves apart. Of configurations that agree in both, the best is drawn.
    pub(super) series: Vec<Key>,
}

struct Point<'a> {
    /// `None` if the setting does not matter to it, so that it holds for every value.
    x: Option<f64>,
    y: [f64; 3],
    of: &'a Configuration<'a>,
}

/// The points of one curve.
struct Family<'a> {
    label: String,
    series: usize,
    /// What tells it from other curves of its colour.
    variant: String,
    case: String,
    priority: Priority,
    first_run: usize,
    /// By the values of the settings that change along it.
    points: BTreeMap<String, Point<'a>>,
}

impl Charts<'_> {
    /// The settings that tell curves apart, if those of `along` change along each.
    pub(super) fn keys_across(&self, along: &[Key]) -> Vec<Key> {
        let mut keys = self.keys.clone();
        keys.extend(self.varies(Setting::Njobs).then(|| Setting::Njobs.into()));
        let parts = [Setting::Breadth, Setting::Depth];
        if along.iter().any(|key| parts.iter().any(|part| key == part)) {
            keys.retain(|key| *key != Setting::Shape);
            let varied = parts.into_iter().filter(|&part| self.varies(part));
            keys.extend(varied.map(Key::from));
        }
        keys.retain(|key| !along.contains(key));
        keys
    }

    pub(super) fn throughput_curves(&self) -> Option<Figure> {
        let along = vec![
            self.varies(Setting::Njobs)
                .then_some(Setting::Njobs)?
                .into(),
        ];
        let request = Request {
            x: Metric::Jobs.into(),
            x_label: "Jobs",
            y: &|each| interval(each, &Metric::Throughput.into()),
            y_label: "Throughput (jobs/s)",
            series: self.keys_across(&along),
            along,
        };
        let title = format!("Throughput against job count, by {}", in_words(&self.keys));
        Some(self.figure("throughput", &title, self.curves(&self.all(), &request)?))
    }

    /// `None` if no configuration has both values.
    pub(super) fn curves<'a>(
        &self,
        rankings: &[Ranking<'a>],
        request: &Request,
    ) -> Option<Drawing<'a>> {
        let mut hidden = self.keys_across(&request.along);
        hidden.retain(|key| !request.series.contains(key));
        let mut families = self.families(rankings, request, !hidden.is_empty());
        let mut remarks = Vec::new();
        if !hidden.is_empty() {
            remarks.push(format!("Each point has its best {}.", in_words(&hidden)));
        }
        remarks.extend(keep_most_telling(&mut families));
        let points = || families.iter().flat_map(|family| family.points.values());
        let mut swept = Vec::from_iter(points().filter_map(|point| point.x));
        swept.sort_by(f64::total_cmp);
        swept.dedup();
        let (least, most) = (*swept.first()?, *swept.last()?);

        let curves = curves_of(&families, &swept);
        let x = if !is_given(&request.x) {
            Axis::suiting(request.x_label, swept)
        } else if least > 0.0 && most > WIDEST_LINEAR_SWEEP * least {
            Axis::logarithmic(request.x_label).ticked_at(swept)
        } else {
            Axis::linear(request.x_label).ticked_at(swept)
        };
        let y = Axis::suiting(request.y_label, points().map(|point| point.y[1]));
        Some(Drawing {
            body: Body::Lines(LineChart { x, y, curves }),
            subjects: members(rankings),
            remarks,
        })
    }

    /// In the order of the sweep. If better ones may hide the baseline, it has a curve of its own.
    fn families<'a>(
        &self,
        rankings: &[Ranking<'a>],
        request: &Request,
        hides_some: bool,
    ) -> Vec<Family<'a>> {
        let colours = self.colours(&request.series);
        let mut uncoloured = request.series.clone();
        uncoloured.retain(|key| !colours.keys.contains(key));
        let scenario = having(Role::Scenario, &request.series);
        let in_full = self.keys_across(&request.along);
        let mut families: BTreeMap<String, Family> = BTreeMap::new();
        let mut add = |label: String, series, priority, of: &'a Configuration<'a>| {
            let x = number(of, &request.x);
            let holds_throughout = matches!(request.x, Column::Setting(_));
            let Some(y) = (request.y)(of).filter(|_| x.is_some() || holds_throughout) else {
                return;
            };
            let family = families.entry(label.clone()).or_insert_with(|| Family {
                label,
                series,
                variant: of.describe(&uncoloured),
                case: of.describe(&scenario),
                priority,
                first_run: usize::MAX,
                points: BTreeMap::new(),
            });
            family.priority = family.priority.min(priority);
            family.first_run = family.first_run.min(of.runs[0].run);
            let place = family.points.entry(of.describe(&request.along));
            place.or_insert(Point { x, y, of });
        };
        // A setting that does not matter to a flat instance leaves it with no name.
        let name = |of: &Configuration, keys: &[Key]| {
            let choices = having(Role::Choice, keys);
            if !choices.is_empty() && of.describe(&choices).is_empty() {
                label(of, &[keys, &[Setting::Shape.into()]].concat())
            } else {
                label(of, keys)
            }
        };
        for &ranking in rankings {
            for (priority, of) in self.priorities(ranking) {
                add(name(of, &request.series), colours.of(of), priority, of);
            }
            let of = &ranking[baseline(ranking)];
            if hides_some {
                add(name(of, &in_full), GREY_SERIES, Priority::Required, of);
            }
        }
        let mut families = Vec::from_iter(families.into_values());
        families.sort_by_key(|family| family.first_run);
        families
    }
}

/// Keeps the curve of each winner and baseline, and the next best that there is room for. Returns
/// remarks on those that it drops.
fn keep_most_telling(families: &mut Vec<Family>) -> Vec<String> {
    let is_required = |family: &Family| family.priority == Priority::Required;
    // For each case: its place in the sweep, and the curves that it cannot do without.
    let mut cases: BTreeMap<String, (usize, usize)> = BTreeMap::new();
    for family in families.iter() {
        let place = cases.len();
        let (_, required) = cases.entry(family.case.clone()).or_insert((place, 0));
        *required += usize::from(is_required(family));
    }
    let mut sizes = Vec::from_iter(cases.values().copied());
    sizes.sort_unstable();
    let (mut kept, mut required) = (0, 0);
    while kept < sizes.len() && (kept == 0 || required + sizes[kept].1 <= MOST_REQUIRED) {
        required += sizes[kept].1;
        kept += 1;
    }
    families.retain(|family| cases[&family.case].0 < kept);
    let (total, mut remarks) = (families.len(), Vec::new());
    if kept < cases.len() {
        let all = cases.len();
        remarks.push(format!("Only the first {kept} of {all} cases are shown."));
    }
    families.retain(|family| is_required(family) || family.series != GREY_SERIES);
    families.sort_by_key(|family| family.priority);
    families.truncate(required.max(MOST_COLOURS));
    families.sort_by_key(|family| family.first_run);
    if families.len() < total {
        remarks.push(format!(
            "{} of {total} curves are shown: each winner, the next best, and the baseline.",
            families.len()
        ));
    }
    remarks
}

/// `swept` has every value of x. A point is hollow if its run did less work than others.
fn curves_of(families: &[Family], swept: &[f64]) -> Vec<Curve> {
    let all = || {
        families
            .iter()
            .flat_map(|family| family.points.values().map(|point| point.of))
    };
    let rejected = |of: &Configuration| of.count(Metric::Rejected) / of.count(Metric::Jobs);
    let fewest = all().map(rejected).fold(1.0, f64::min);
    let rejects = |of: &Configuration| {
        rejected(of) > fewest + NEGLIGIBLE_REJECTIONS || of.flaw == Some(Flaw::RejectsJobs)
    };
    let colours = BTreeSet::from_iter(families.iter().map(|family| family.series));
    let (mut curves, mut variants) = (Vec::new(), BTreeMap::new());
    for family in families {
        let next = if colours.len() < families.len() {
            variants.len()
        } else {
            0
        };
        let variant = *variants.entry(&family.variant).or_insert(next);
        curves.extend(family.curves(variant, swept, |of| of.is_cut_short() || rejects(of)));
    }
    let label = match (all().any(Configuration::is_cut_short), all().any(rejects)) {
        (false, false) => return curves,
        (true, false) => "cut short by the deadline",
        (false, true) => "rejects jobs",
        (true, true) => "cut short, or rejects jobs",
    };
    curves.push(Curve {
        label: label.to_owned(),
        series: GREY_SERIES,
        look: Look::Hollow(0),
        points: Vec::new(),
    });
    curves
}

impl Family<'_> {
    fn curves(
        &self,
        variant: usize,
        swept: &[f64],
        is_hollow: impl Fn(&Configuration) -> bool,
    ) -> Vec<Curve> {
        let mut points: Vec<(f64, &Point)> = Vec::new();
        for point in self.points.values() {
            let places = point.x.as_ref().map_or(swept, std::slice::from_ref);
            points.extend(places.iter().map(|&x| (x, point)));
        }
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut label = self.label.clone();
        if points.iter().any(|(_, point)| point.of.breaks_a_cap()) {
            label += &format!(" ({})", Flaw::BreaksACap);
        }
        let hollow = points.iter().filter(|(_, point)| is_hollow(point.of));
        let hollow = Vec::from_iter(hollow.map(|&(x, point)| (x, point.y[1])));
        // A line between a run that did all the work and one that did not would show a false trend.
        if hollow.len() < points.len() {
            points.retain(|(_, point)| !is_hollow(point.of));
        }
        let ranges = Vec::from_iter(points.iter().map(|&(x, point)| (x, point.y)));
        let mut curves = Vec::from_iter(Curve::with_ranges(label, self.series, &ranges));
        if let Some(line) = curves.last_mut() {
            // No line can pass through two points that stand above each other.
            line.look = if points.array_windows().any(|[a, b]| a.0 == b.0) {
                Look::Dots(variant)
            } else {
                Look::Dashed(variant)
            };
        }
        curves.push(Curve {
            label: String::new(),
            series: self.series,
            look: Look::Hollow(variant),
            points: hollow,
        });
        curves
    }
}
