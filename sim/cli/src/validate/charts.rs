//! Draws simulated against measured.

use hiersim_report::{Axis, Body, Curve, Figure, LineChart, Look};

use super::{
    Validation,
    points::{DataSet, Point, grouped},
};

impl Validation {
    pub(super) fn figures(&self) -> Vec<Figure> {
        let mut figures = vec![
            scatter(
                "mechanisms",
                "Clients, brokers and wide jobs: predicted against measured makespan",
                "Each configuration is predicted by a profile fitted to the others. All ran on one host of two cores.",
                ["Measured makespan (s)", "Predicted makespan (s)"],
                self.of(DataSet::Mechanisms),
            ),
            scatter(
                "today",
                "Flat and nested instances: predicted against measured makespan",
                "Each is predicted by flux, with a cost scale fitted to the others. All ran on one host of two cores.",
                ["Measured makespan (s)", "Predicted makespan (s)"],
                self.of(DataSet::Hierarchy),
            ),
            scatter(
                "launch",
                "Launch latency on 1 to 256 cloud nodes: predicted against measured",
                "Predicted by flux, which is fitted to none of them.",
                ["Measured latency (s)", "Predicted latency (s)"],
                self.launch_latencies(),
            ),
            scatter(
                "herbein",
                "Herbein et al. 2022, Figure 5: simulated against measured throughput",
                "Four workloads with flux-2022. The flat points were fitted, and those of the trees are predictions.",
                [
                    "Measured throughput (jobs/s)",
                    "Simulated throughput (jobs/s)",
                ],
                self.of(DataSet::Herbein),
            ),
            curves(
                "ahn".to_owned(),
                "Ahn et al. 2020: the stress test".to_owned(),
                "Simulated with flux-2020. Points of up to 1,024 jobs were fitted, and the rest are predictions.",
                self.of(DataSet::Ahn),
            ),
        ];
        for (workload, points) in grouped(self.of(DataSet::Herbein), |point| &point.series) {
            let stem: String = workload.chars().filter(|c| c.is_alphanumeric()).collect();
            figures.push(curves(
                format!("herbein-{stem}"),
                format!("Herbein et al. 2022, Figure 5: {workload}"),
                "Simulated with flux-2022. The flat curve was fitted, and the trees are predictions.",
                points.into_iter(),
            ));
        }
        figures
    }
}

fn scatter<'a>(
    name: &str,
    title: &str,
    caption: &str,
    [x, y]: [&str; 2],
    points: impl Iterator<Item = &'a Point> + Clone,
) -> Figure {
    let measured = || points.clone().map(|point| point.measured);
    let ends = [
        measured().fold(f64::MAX, f64::min),
        measured().fold(0.0, f64::max),
    ];
    let mut curves = vec![Curve {
        label: "no error".to_owned(),
        series: 0,
        look: Look::Reference,
        points: ends.map(|end| (end, end)).into(),
    }];
    for (series, (shape, points)) in grouped(points.clone(), |point| &point.shape)
        .into_iter()
        .enumerate()
    {
        curves.push(Curve {
            label: shape.to_owned(),
            series,
            look: Look::Observed,
            points: points
                .iter()
                .map(|point| (point.measured, point.simulated))
                .collect(),
        });
    }
    let [x, y] = [x, y].map(Axis::logarithmic);
    Figure {
        name: name.to_owned(),
        title: title.to_owned(),
        caption: caption.to_owned(),
        body: Body::Lines(LineChart { x, y, curves }),
    }
}

fn curves<'a>(
    name: String,
    title: String,
    caption: &str,
    points: impl Iterator<Item = &'a Point>,
) -> Figure {
    let mut curves = Vec::new();
    for (series, (shape, points)) in grouped(points, |point| &point.shape)
        .into_iter()
        .enumerate()
    {
        let curve = |label: &str, look, height: fn(&Point) -> f64| Curve {
            label: format!("{shape} {label}"),
            series,
            look,
            points: points
                .iter()
                .map(|point| (point.jobs as f64, height(point)))
                .collect(),
        };
        curves.push(curve("simulated", Look::Plain, |point| point.simulated));
        curves.push(curve("measured", Look::Observed, |point| point.measured));
    }
    let [x, y] = ["Jobs", "Throughput (jobs/s)"].map(Axis::logarithmic);
    Figure {
        name,
        title,
        caption: caption.to_owned(),
        body: Body::Lines(LineChart { x, y, curves }),
    }
}
