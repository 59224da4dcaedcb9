//! The charts that a study file asks for.

use std::collections::BTreeMap;

use hiersim_engine::settings::{Key, Role, Setting};
use hiersim_study::{
    analysis::Configuration,
    results::{AxisScale, ChartSpec, Column},
};

use super::{
    Charts, Ranking,
    caption::{Drawing, shared},
    columns::{axis_label, interval, is_fraction, is_given, number},
    curves::Request,
    having, members,
};
use crate::plot::{Axis, Body, Curve, Figure, GREY_SERIES, Look, Mark, Row, RowChart, RowGroup};

impl Charts<'_> {
    /// `None` if it would be blank.
    pub(super) fn asked_for(&self, spec: &ChartSpec) -> Option<Figure> {
        let (y, mut rankings) = (spec.y.find()?, self.all());
        if let Some(only) = &spec.workload {
            rankings.retain(|ranking| ranking[0].value(&Setting::Workload.into()) == only);
        }
        let subjects = members(&rankings);
        let y_label = (spec.y_label.clone()).unwrap_or_else(|| axis_label(&y, &subjects));
        let x = spec.x.as_ref().and_then(|x| x.find());
        let drawing = match x.filter(|x| is_numeric(x, &subjects)) {
            Some(x) => self.asked_for_curves(spec, &rankings, (x, &y), &y_label)?,
            None => self.asked_for_bars(spec, &rankings, &y, &y_label)?,
        };
        let title = spec.title.as_deref().unwrap_or_default();
        Some(self.figure(&spec.name.0, title, drawing))
    }

    fn asked_for_bars<'a>(
        &self,
        spec: &ChartSpec,
        rankings: &[Ranking<'a>],
        y: &Column,
        label: &str,
    ) -> Option<Drawing<'a>> {
        let mut rankings = rankings.to_vec();
        rankings.retain(|ranking| self.is_largest(ranking));
        let coloured_by = spec.series().map_or(self.keys.clone(), |key| vec![key]);
        let mut drawing = self.bars(&rankings, (label, &coloured_by), |_| y.clone())?;
        if let Body::Rows(chart) = &mut drawing.body {
            let reference = |(label, &value): (&String, _)| Row {
                label: label.clone(),
                series: GREY_SERIES,
                mark: Mark::bar(value),
                note: String::new(),
            };
            let mut groups = std::mem::take(&mut chart.groups);
            groups.push(RowGroup {
                heading: String::new(),
                rows: spec.references.iter().map(reference).collect(),
            });
            *chart = RowChart::new(label, groups);
            chart.axis = chosen_axis(y, label, spec.y_scale).unwrap_or(chart.axis.clone());
        }
        Some(drawing)
    }

    fn asked_for_curves<'a>(
        &self,
        spec: &ChartSpec,
        rankings: &[Ranking<'a>],
        (x, y): (Column, &Column),
        y_label: &str,
    ) -> Option<Drawing<'a>> {
        let subjects = members(rankings);
        let x_label = (spec.x_label.clone()).unwrap_or_else(|| axis_label(&x, &subjects));
        let mut along = self.keys_along(&x, &subjects);
        let chosen = spec.series();
        along.retain(|key| Some(key) != chosen.as_ref());
        let mut series = self.keys_across(&along);
        if let Some(chosen) = chosen {
            // Cases do not compete, so none can stand for another.
            series.retain(|key| key.role() == Role::Scenario && *key != chosen);
            series.insert(0, chosen);
        }
        // One workload may have been chosen.
        let differs = |key: &Key| shared(&subjects, |each| each.value(key).to_owned()).is_none();
        series.retain(|key| key.role() != Role::Scenario || differs(key));
        let request = Request {
            x,
            x_label: &x_label,
            y: &|each| interval(each, y),
            y_label,
            along,
            series,
        };
        let mut drawing = self.curves(rankings, &request)?;
        let Body::Lines(chart) = &mut drawing.body else {
            return Some(drawing);
        };
        let is_data = |curve: &&Curve| curve.look != Look::Range;
        let lines = chart.curves.iter().filter(is_data);
        let mut points = Vec::from_iter(lines.flat_map(|curve| curve.points.clone()));
        // A hollow point may be on a line too.
        points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        points.dedup();
        if let Some(axis) = chosen_axis(&request.x, &x_label, spec.x_scale) {
            let is_swept = axis.is_logarithmic && is_given(&request.x);
            chart.x = axis.ticked_at(points.iter().map(|point| point.0).filter(|_| is_swept));
        }
        chart.y = chosen_axis(y, y_label, spec.y_scale).unwrap_or(chart.y.clone());
        let can_show = |point: &&(f64, f64)| chart.x.can_show(point.0) && chart.y.can_show(point.1);
        let shown = points.iter().filter(can_show).count();
        if shown < points.len() {
            drawing.remarks.push(format!(
                "Points at zero cannot stand on a logarithmic axis, and are left out: {}.",
                points.len() - shown
            ));
        }
        (shown > 0).then_some(drawing)
    }

    /// The settings that move a run along `x`.
    fn keys_along(&self, x: &Column, subjects: &[&Configuration]) -> Vec<Key> {
        let keys = self.keys_across(&[]);
        let settles_it = |key: &&Key| {
            let mut by_value = BTreeMap::new();
            subjects.iter().all(|each| {
                let value = number(each, x);
                *by_value.entry(each.value(key)).or_insert(value) == value
            })
        };
        let causes = Vec::from_iter(keys.iter().filter(settles_it).cloned());
        let differs = shared(subjects, |each| number(each, x)).is_none();
        match x {
            Column::Setting(key) if self.results.manifest.varied.contains(key) => vec![key.clone()],
            _ if is_given(x) && differs && !causes.is_empty() => causes,
            Column::Setting(key) => vec![key.clone()],
            _ => having(Role::Scenario, &keys),
        }
    }
}

/// Names, such as those of machines, have no place on an axis and get bars.
fn is_numeric(x: &Column, subjects: &[&Configuration]) -> bool {
    let has_number = |each: &&Configuration| number(each, x).is_some();
    let is_name = |each: &&Configuration| match x {
        Column::Setting(key) if *key == Setting::Shape || key.role() == Role::Sample => true,
        Column::Setting(key) => !each.value(key).is_empty() && !has_number(each),
        _ => false,
    };
    subjects.iter().any(has_number) && !subjects.iter().any(is_name)
}

/// `None` leaves the choice to the values.
fn chosen_axis(column: &Column, label: &str, scale: Option<AxisScale>) -> Option<Axis> {
    match scale {
        Some(AxisScale::Log) => Some(Axis::logarithmic(label)),
        _ if is_fraction(column) => Some(Axis::fraction(label, 1.0)),
        Some(AxisScale::Linear) => Some(Axis::linear(label)),
        None => None,
    }
}
