//! The matcher under both traversals. Each timing includes building the machine and the matcher.

use std::{hint::black_box, sync::Arc, time::Duration};

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use hiersim::{Jobspec, Machine, MatchOptions, Matcher, Traversal};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const TRAVERSALS: [Traversal; 2] = [Traversal::Fast, Traversal::Exhaustive];

/// Racks, nodes in a rack, and cores in each of a node's two sockets.
type Size = (u32, u32, u32);

/// The name, the machine, the policy, and how many cores are allocated one by one.
const FILLS: [(&str, Size, &str, u32); 4] = [
    ("fill-2592-high", (4, 18, 18), "high", 2592),
    ("fill-36864-first", (32, 32, 18), "first", 36_864),
    ("large-147456-low", (64, 64, 18), "low", 100),
    ("load-1048576-first", (128, 128, 32), "first", 1),
];

fn matcher((racks, nodes, cores): Size, policy: &str, traversal: Traversal) -> Matcher {
    let machine = format!("rack:{racks}/node:{nodes}/socket:2/core:{cores}+gpu:1+memory:1@32GB");
    let options = MatchOptions::default()
        .policy(policy.parse().unwrap())
        .traversal(traversal);
    Matcher::new(Arc::new(Machine::load(&machine).unwrap()), &options).unwrap()
}

/// Each of `levels` is a type and a count, within the one before.
fn jobspec(levels: [(&str, u32); 4], seconds: u32) -> Jobspec {
    let nest = |inner: String, (kind, count): (&str, u32)| {
        let label = if kind == "slot" { ", label: task" } else { "" };
        let with = if inner.is_empty() {
            inner
        } else {
            format!(", with: [{inner}]")
        };
        format!("{{type: {kind}, count: {count}{label}{with}}}")
    };
    let resources = levels.into_iter().rev().fold(String::new(), nest);
    let text =
        format!("{{resources: [{resources}], attributes: {{system: {{duration: {seconds}}}}}}}");
    Jobspec::parse(&text).unwrap()
}

fn fill(criterion: &mut Criterion) {
    let one_core = jobspec([("node", 1), ("socket", 1), ("slot", 1), ("core", 1)], 3600);
    for (name, size, policy, allocations) in FILLS {
        let mut group = criterion.benchmark_group(format!("matcher/{name}"));
        group.sampling_mode(SamplingMode::Flat);
        for traversal in TRAVERSALS {
            group.bench_function(traversal.to_string(), |bencher| {
                bencher.iter(|| {
                    let mut matcher = matcher(size, policy, traversal);
                    for _ in 0..allocations {
                        black_box(
                            matcher
                                .allocate(&one_core)
                                .unwrap()
                                .expect("a core is free"),
                        );
                    }
                })
            });
        }
    }
}

/// A thousand jobs of 1 to 64 whole nodes are allocated or reserved, and every fifth is cancelled.
fn reserve(criterion: &mut Criterion) {
    let mut random = Pcg64Mcg::seed_from_u64(7);
    let job = |_| {
        let nodes = 1 << random.random_range(0..7_u32);
        let levels = [("slot", nodes), ("node", 1), ("socket", 2), ("core", 18)];
        jobspec(levels, 600 * random.random_range(1..=12))
    };
    let backlog: Vec<Jobspec> = (0..1000).map(job).collect();
    let mut group = criterion.benchmark_group("matcher/reserve-256-nodes-low");
    group.sampling_mode(SamplingMode::Flat);
    for traversal in TRAVERSALS {
        group.bench_function(traversal.to_string(), |bencher| {
            bencher.iter(|| {
                let mut matcher = matcher((8, 32, 18), "low", traversal);
                for five in backlog.chunks(5) {
                    let grant = |job| matcher.allocate_or_reserve(job).unwrap().expect("it fits");
                    let mut grants: Vec<_> = five.iter().map(grant).collect();
                    matcher.cancel(grants.swap_remove(1));
                }
            })
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = fill, reserve
}
criterion_main!(benches);
