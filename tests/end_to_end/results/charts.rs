//! What the charts show, read back from their SVG.

use std::collections::BTreeMap;

use hiersim::{Configuration, Control, Plan, Reruns, Results, Setting, Settings};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

use crate::harness::Sandbox;

/// The colours that stand for no thing: paper, ink, and the lines of the grid.
const UNCOLOURED: [&str; 5] = ["#FFFFFF", "#222222", "#DEDEDE", "#F3F3F3", "none"];

struct Chart {
    /// Each piece, in the order in which it was drawn.
    texts: Vec<String>,
    /// The colour of each bar, cell and marker, likewise.
    fills: Vec<String>,
}

impl Chart {
    fn parse(svg: &str) -> Chart {
        let document = roxmltree::Document::parse(svg).unwrap();
        let named = |names: [&'static str; 2]| {
            let nodes = document.descendants();
            nodes.filter(move |node| names.contains(&node.tag_name().name()))
        };
        let texts = named(["text"; 2]).filter_map(|node| Some(node.text()?.trim().to_owned()));
        let fills = named(["rect", "polygon"]).filter_map(|node| node.attribute("fill"));
        let fills = fills.filter(|fill| !UNCOLOURED.contains(fill));
        Chart {
            texts: texts.collect(),
            fills: fills.map(str::to_owned).collect(),
        }
    }

    fn says(&self, phrase: &str) -> bool {
        self.texts.join(" ").contains(phrase)
    }

    fn has(&self, text: &str) -> bool {
        self.texts.iter().any(|own| own == text)
    }

    /// Whether a row, a curve or a panel is named after this shape.
    fn names(&self, shape: &str) -> bool {
        let labels = self
            .texts
            .iter()
            .map(|text| text.trim_start_matches("best: "));
        (labels.filter(|label| label.contains('x') || label.contains("(flat)")))
            .any(|label| label.split([',', ' ']).next() == Some(shape))
    }
}

fn draw(study: &str) -> (Results, BTreeMap<String, Chart>) {
    let sandbox = Sandbox::new().with("study.toml", study);
    let mut settings = Settings::default();
    settings.study = Some(sandbox.path("study.toml").display().to_string());
    settings.reruns = Some(Reruns::None);
    let results =
        hiersim::sweep(&Plan::for_sweep(&settings).unwrap(), &Control::default()).unwrap();
    let report = hiersim::draw(&results).unwrap();
    let charts = report.charts().unwrap().into_iter();
    let charts = charts
        .map(|(name, svg)| (name.to_owned(), Chart::parse(&svg)))
        .collect();
    (results, charts)
}

fn shape<'a>(configuration: &Configuration<'a>) -> &'a str {
    configuration.runs[0].settings.get(Setting::Shape)
}

fn random_study(random: &mut Pcg64Mcg) -> String {
    let shapes = [
        "1x2", "1x3", "1x4", "1x5", "1x6", "1x7", "1x8", "1x16", "1x2x2", "1x2x4", "1x4x2",
        "1x3x2", "1x2x2x2",
    ];
    let count = random.random_range(1..=shapes.len());
    let mut shapes = Vec::from_iter(shapes.sample(random, count).copied());
    shapes.insert(random.random_range(0..=count), "1");
    let trees = [
        format!("shape = {shapes:?}"),
        "breadth = [2, 3, 4]\ndepth = '0..3'".to_owned(),
    ];
    let mut study = format!(
        "runtime = '100ms'\n{}\n",
        trees[usize::from(random.random_bool(0.3))]
    );
    let options: [&[&str]; 4] = [
        &["njobs = 60", "njobs = [8, 30, 90]"],
        &[
            "machine = 'node:16/core:2'",
            "machine = 'node:16/core:2'\nnodes = [8, 16]",
            "machine = ['node:16/core:1', 'node:8/core:4']",
        ],
        &["", "routing = ['round-robin', 'pull']", "deadline = '4s'"],
        &[
            "tune.schedule.cpu = '100ms'",
            "tune.schedule.cpu = ['1ms', '30ms', '300ms']",
        ],
    ];
    for lines in options {
        study += &format!("{}\n", lines.choose(random).unwrap());
    }
    for (name, x) in [
        ("a", "machine"),
        ("b", "machine_cores"),
        ("c", "tune.schedule.cpu"),
        ("d", "njobs"),
    ] {
        let y = ["makespan_s", "utilization", "mean_wait_s"]
            .choose(random)
            .unwrap();
        study += &format!("[[chart]]\nname = '{name}'\nx = '{x}'\ny = '{y}'\n");
    }
    study
}

#[test]
fn every_chart_of_a_random_sweep_has_its_winner_and_its_baseline() {
    let (mut random, mut abridged) = (Pcg64Mcg::seed_from_u64(1), 0);
    for _ in 0..12 {
        let study = random_study(&mut random);
        let (results, charts) = draw(&study);
        let rankings = hiersim::rankings(&results);
        for name in ["a", "b", "c", "d", "decision-time", "hiersim-wall-time"] {
            assert!(charts.contains_key(name), "no {name} for {study}");
        }
        for (name, chart) in &charts {
            let context = format!("in {name} of {study}: {:?}", chart.texts);
            assert!(chart.fills.len() > 1, "nothing {context}");
            let is_map = name == "breadth-depth";
            assert!(is_map || chart.names("1"), "no baseline {context}");
            let has_winner = |(_, ranking): &&(_, Vec<_>)| chart.names(shape(&ranking[0]));
            let winners = rankings.iter().filter(has_winner).count();
            let has_all_cases = !chart.says("cases are shown");
            assert!(
                winners == rankings.len() || !has_all_cases,
                "no winner {context}"
            );
            let mut all = rankings.iter().flat_map(|(_, ranking)| ranking);
            if !is_map && !all.all(|each| chart.names(shape(each))) {
                assert!(chart.says("are shown"), "no remark {context}");
                abridged += 1;
            }
        }
    }
    assert!(abridged > 10, "only {abridged} charts left anything out");
}

const SMALL: &str = "machine = 'node:8/core:2'\nruntime = 1\n";

#[test]
fn a_shape_has_one_colour_in_all_charts() {
    let (results, charts) = draw(&format!(
        "{SMALL}njobs = [10, 400]\nshape = ['1', '1x2', '1x8']\ntune.schedule.cpu = '200ms'"
    ));
    // The legend is drawn last, in the order of the sweep, and the bars in that of the ranking.
    let fills = &charts["throughput"].fills;
    let legend = BTreeMap::from_iter(
        ["1", "1x2", "1x8"]
            .into_iter()
            .zip(&fills[fills.len() - 3..]),
    );
    let ranking = &hiersim::rankings(&results)[0].1;
    assert_eq!(shape(&ranking[0]), "1x8");
    let expected = Vec::from_iter(ranking.iter().map(|each| legend[shape(each)].clone()));
    for name in ["makespan", "decision-time", "hiersim-wall-time"] {
        let mut fills = charts[name].fills.clone();
        fills.dedup();
        assert_eq!(fills, expected, "{name}");
    }
}

#[test]
fn a_study_chooses_axes_and_series_and_may_have_no_title() {
    let (_, charts) = draw(
        "machine = ['node:2/core:2', 'node:4/core:2', 'node:6/core:2']\nruntime = 1\nnjobs = 48\n\
         cost = 'ideal'\nshape = ['1', '1x2']\nqueue_policy = ['fcfs', 'easy']\n\
         [[chart]]\nname = 'cores'\ntitle = 'By cores'\nx = 'machine_cores'\ny = 'utilization'\n\
         [[chart]]\nname = 'bare'\nx = 'machine_cores'\ny = 'makespan_s'\ny_scale = 'log'\nseries = 'queue_policy'\n",
    );
    let (cores, bare) = (&charts["cores"], &charts["bare"]);
    assert!(cores.has("By cores") && cores.has("1x2, easy") && !cores.says("node:"));
    assert!(cores.has("1") && cores.has("0.8") && !cores.has("1.2"));
    assert!(bare.has("easy") && bare.has("1 (flat), fcfs") && !bare.says("1x2"));
    assert!(bare.says("its best shape") && !bare.says("Simulated") && !bare.has("0"));
}

#[test]
fn a_chart_that_would_be_blank_is_named_in_a_warning() {
    let chart =
        "njobs = 4\nshape = ['1', '1x2']\n[[chart]]\nname = 'gpus'\ny = 'gpu_utilization'\n";
    let sandbox = Sandbox::new().with("study.toml", chart);
    sandbox
        .run("sweep study.toml --out out")
        .exits(0)
        .says(&["`gpus` is not drawn"]);
    assert!(!sandbox.path("out/charts/gpus.svg").exists());
    for wrong in [
        "series = 'seed'",
        "series = 'tune.launch.cpu'",
        "y_scale = 'logs'",
    ] {
        sandbox.write("study.toml", format!("{chart}{wrong}"));
        sandbox.run("sweep study.toml").refuses(&["study.toml:6"]);
    }
}

#[test]
fn one_bar_or_equal_bars_make_no_chart() {
    for settings in ["shape = '1x2'", "shape = ['1', '1x2']\ncost = 'ideal'"] {
        let (_, charts) = draw(&format!("{SMALL}njobs = 32\n{settings}"));
        assert!(!charts.contains_key("makespan") && !charts.contains_key("throughput"));
    }
}

#[test]
fn bars_share_a_unit_and_are_logarithmic_over_decades() {
    let bars = |runtimes: &str| {
        let study = format!("njobs = 1\nshape = '1'\ncost = 'ideal'\nruntime = {runtimes}");
        draw(&study).1.remove("makespan").unwrap()
    };
    let (near, far) = (bars("[119, 272]"), bars("[2, 5000]"));
    assert!(near.has("1.98 min") && near.has("4.53 min") && near.has("0"));
    assert!(far.has("2 s") && far.has("5,000 s") && far.has("10") && !far.has("0"));
}

#[test]
fn a_run_that_is_cut_short_looks_so() {
    let settings = "deadline = '20s'\ntune.schedule.cpu = '200ms'\nobjective = 'makespan'";
    let (_, charts) = draw(&format!(
        "{SMALL}njobs = [10, 160]\nbreadth = [4, 8]\ndepth = '0..1'\n{settings}"
    ));
    assert!(charts["makespan"].says("of 160 done") && charts["makespan"].says("hatched"));
    assert!(charts["throughput"].has("cut short by the deadline"));
    assert!(charts["breadth-depth"].has("20†"));
    assert!(charts["decision-time"].has("1 (flat) (cut short)"));
}

#[test]
fn a_run_shows_its_charges_by_level_and_over_time() {
    let (_, charts) = draw(
        "machine = 'node:2/core:2'\nnjobs = 12\nruntime = 1\nshape = '1x2'\ncost = 'ideal'\n\
         tune.match.per_call = '1ms'\ntune.schedule.cpu = '2ms'",
    );
    let chart = &charts["decision-time"];
    for text in [
        "root",
        "level 1",
        "level 1, failed",
        "3 ms",
        "1 ms",
        "n = 12 in 2 instances",
    ] {
        assert!(chart.has(text), "no {text} in {:?}", chart.texts);
    }
    assert!(chart.says("Simulated time since the first submission"));
}

#[test]
fn a_sweep_of_nodes_draws_what_a_proposal_needs() {
    let nodes = "machine = 'node:16/core:4'\nnodes = [2, 4, 16]\nshape = '1'\nnjobs = 64\n";
    let (_, charts) = draw(&format!("{nodes}runtime = 60"));
    assert!(charts["nodes-time"].has("perfect scaling"));
    assert!(charts["nodes-efficiency"].has("1") && charts["nodes-node-hours"].has("16"));
    // Two nodes cannot hold a job of three, and so are done in no time.
    let (_, charts) = draw(&format!("{nodes}cores_per_job = 12"));
    assert!(charts["nodes-time"].has("rejects jobs") && charts["makespan"].has("64 rejected"));
}

#[test]
fn a_comparison_of_machines_says_if_their_jobs_differ() {
    let machines = "machine = ['node:16/core:4', 'node:32/core:4']\nshape = '1'\nnjobs = 80\n";
    for (workload, differ) in [("mixed", true), ("throughput", false)] {
        let (_, charts) = draw(&format!("{machines}workload = '{workload}'"));
        assert_eq!(charts["makespan"].says("do not run"), differ);
    }
}

#[test]
fn the_heat_map_colours_the_numbers_that_it_shows() {
    let map = |njobs: &str| {
        let study = "machine = 'node:6/core:4'\nruntime = 0.2\nbreadth = [2, 3]\ndepth = '0..2'\ndeadline = '20s'";
        let (_, mut charts) = draw(&format!("{study}\nnjobs = {njobs}"));
        charts.remove("breadth-depth").unwrap()
    };
    assert!(map("100").says("Numbers: Makespan"));
    // The first panel has five cells that all read 100, and the frame of the best.
    let mixed = map("[100, 3000]");
    let colours = std::collections::BTreeSet::from_iter(&mixed.fills[..6]);
    assert!(mixed.says("Numbers: Jobs completed"), "{:?}", mixed.texts);
    assert_eq!(colours.len(), 2, "{:?}", mixed.fills);
}
