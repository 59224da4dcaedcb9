//! The charts of a sweep of `--nodes`, which an allocation proposal needs.

use hiersim_engine::settings::{Role, Setting};
use hiersim_study::{analysis::Configuration, results::Metric};

use super::{
    Charts,
    caption::{Drawing, shared},
    columns::{interval, number},
    curves::Request,
    having, members,
};
use crate::plot::{Axis, Body, Curve, Figure, GREY_SERIES, Look};

impl Charts<'_> {
    /// All three count the start and the shutdown of the tree, which an allocation pays for too.
    pub(super) fn against_nodes(&self) -> Vec<Figure> {
        if !self.varies(Setting::Nodes) {
            return Vec::new();
        }
        let figures = [
            self.time_to_solution(),
            self.efficiency(),
            self.node_hours(),
        ];
        figures.into_iter().flatten().collect()
    }

    fn by_nodes(
        &self,
        y_label: &str,
        y: &dyn Fn(&Configuration) -> Option<[f64; 3]>,
    ) -> Option<Drawing<'_>> {
        let along = vec![Setting::Nodes.into()];
        let request = Request {
            x: Setting::Nodes.into(),
            x_label: "Nodes",
            y,
            y_label,
            series: self.keys_across(&along),
            along,
        };
        self.curves(&self.all(), &request)
    }

    fn time_to_solution(&self) -> Option<Figure> {
        let label = "Time to solution (s)";
        let mut drawing = self.by_nodes(label, &|each| interval(each, &Metric::Total.into()))?;
        if let Body::Lines(chart) = &mut drawing.body
            && chart.x.is_logarithmic
        {
            // On two logarithmic axes, perfect scaling is a straight line.
            chart.y = Axis::logarithmic(label);
        }
        if let (Body::Lines(chart), Some(ideal)) = (&mut drawing.body, self.perfect_scaling()) {
            chart.curves.insert(0, ideal);
        }
        let drawing = drawing.explained("The time includes starting and stopping the instances.");
        Some(self.figure("nodes-time", "Time to solution against nodes", drawing))
    }

    /// From the winner on the fewest nodes that finish. `None` unless all runs have the same jobs.
    fn perfect_scaling(&self) -> Option<Curve> {
        let nodes = |each: &Configuration| number(each, &Setting::Nodes.into()).unwrap_or(1.0);
        let subjects = members(&self.all());
        let others = having(Role::Scenario, &self.keys_across(&[Setting::Nodes.into()]));
        shared(&subjects, |each| each.describe(&others))?;
        let winners = self.rankings.iter().map(|ranking| &ranking[0]);
        let is_whole =
            |each: &&Configuration| !each.is_cut_short() && each.count(Metric::Rejected) == 0.0;
        let first = (winners.filter(is_whole)).min_by(|a, b| nodes(a).total_cmp(&nodes(b)))?;
        let (fewest, node_seconds) = (nodes(first), nodes(first) * first.mean(Metric::Total)?);
        let most = subjects.iter().map(|each| nodes(each)).fold(0.0, f64::max);
        let point = |step: u8| {
            let nodes = fewest * (most / fewest).powf(f64::from(step) / 16.0);
            (nodes, node_seconds / nodes)
        };
        (most > fewest).then(|| Curve {
            label: "perfect scaling".to_owned(),
            series: GREY_SERIES,
            look: Look::Reference,
            points: (0..=16).map(point).collect(),
        })
    }

    /// Of the GPUs, where jobs keep those busier than the cores.
    fn efficiency(&self) -> Option<Figure> {
        let total = |metric| -> f64 {
            let all = self.rankings.iter().flatten();
            all.map(|each| each.count(metric)).sum()
        };
        let (metric, resource) = if total(Metric::GpuUtilization) > total(Metric::Utilization) {
            (Metric::GpuUtilization, "GPU")
        } else {
            (Metric::Utilization, "core")
        };
        let mut drawing = self.by_nodes("Efficiency", &|each| {
            let whole = each.mean(Metric::Total).filter(|&time| time > 0.0)?;
            let part = each.mean(Metric::Makespan)? / whole;
            Some(interval(each, &metric.into())?.map(|used| used * part))
        })?;
        if let Body::Lines(chart) = &mut drawing.body {
            chart.y = Axis::fraction("Efficiency", 1.0);
        }
        let drawing = drawing.explained(&format!(
            "Efficiency is the part of the allocation's {resource} time in which jobs run."
        ));
        Some(self.figure("nodes-efficiency", "Efficiency against nodes", drawing))
    }

    fn node_hours(&self) -> Option<Figure> {
        let hours = |each: &Configuration| interval(each, &Metric::NodeHours.into());
        let drawing = self.by_nodes("Node-hours", &hours)?;
        let drawing = drawing.explained("Node-hours are the nodes times the time to solution.");
        Some(self.figure("nodes-node-hours", "Node-hours against nodes", drawing))
    }
}
