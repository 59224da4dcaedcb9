//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::{machine::Machine, random::random_stream};

/// The same cases on every run, so that a failure can be repeated and CI does not flake.
/// `PROPTEST_CASES` raises their number for a longer hunt.
pub(crate) fn seeded(cases: u32) -> Config {
    let asked = std::env::var("PROPTEST_CASES").ok();
    Config {
        cases: asked.and_then(|text| text.parse().ok()).unwrap_or(cases),
        rng_seed: RngSeed::Fixed(2592),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

/// Dice for building a random case from one seed. Cases this tangled shrink poorly, so a failure
/// is reported by its seed.
pub(crate) struct Dice(Pcg64Mcg);

impl Dice {
    pub(crate) fn new(seed: u64) -> Dice {
        Dice(random_stream(seed, "test", 0))
    }

    /// Both ends are included.
    pub(crate) fn between(&mut self, least: u64, most: u64) -> u64 {
        self.0.random_range(least..=most)
    }

    pub(crate) fn percent(&mut self, chance: u64) -> bool {
        self.between(1, 100) <= chance
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.between(1, choices.len() as u64) as usize - 1].clone()
    }
}

pub(crate) const MATCH_POLICIES: [&str; 10] = [
    "first",
    "firstnodex",
    "low",
    "high",
    "lonode",
    "hinode",
    "lonodex",
    "hinodex",
    "locality",
    "variation",
];

/// One or two kinds of rack, which may differ in everything, with ids that repeat and interleave.
pub(crate) fn random_machine(dice: &mut Dice) -> Machine {
    let keys = [
        ("node", "root"),
        ("node", "type"),
        ("node", "size"),
        ("edge", "multi_scale"),
        ("edge", "id_scope"),
        ("edge", "id_start"),
        ("edge", "id_stride"),
    ];
    let mut xml: String = keys
        .map(|(owner, key)| format!(r#"<key id="{key}" for="{owner}"/>"#))
        .concat();
    xml += r#"<graph><node id="0"><data key="root">1</data><data key="type">cluster</data></node>"#;
    let mut nodes = 0;
    let mut add = |dice: &mut Dice, parent: u32, kind: &str, count: u64, size: u64| {
        nodes += 1;
        let (scope, start, stride) = (
            dice.pick(&[-1, 0, 1, 1, 2, 4, 4]),
            dice.pick(&[0, 0, 3]),
            dice.between(1, 2),
        );
        xml += &format!(
            r#"<node id="{nodes}"><data key="type">{kind}</data><data key="size">{size}</data></node>
            <edge source="{parent}" target="{nodes}"><data key="multi_scale">{count}</data>
            <data key="id_scope">{scope}</data><data key="id_start">{start}</data>
            <data key="id_stride">{stride}</data></edge>"#
        );
        nodes
    };
    for _ in 0..dice.between(1, 2) {
        let mut parent = 0;
        for (kind, chance, counts) in [
            ("rack", 70, &[1, 2, 3][..]),
            ("node", 100, &[1, 2, 3, 4, 14]),
            ("socket", 50, &[1, 2]),
        ] {
            if dice.percent(chance) {
                let count = dice.pick(counts);
                parent = add(dice, parent, kind, count, 1);
            }
        }
        for (kind, most, sizes) in [
            ("memory", 3, &[2, 4, 16][..]),
            ("core", 6, &[1]),
            ("gpu", 2, &[1]),
        ] {
            let (count, size) = (dice.between(1, most), dice.pick(sizes));
            add(dice, parent, kind, count, size);
        }
    }
    Machine::parse(&format!("<graphml>{xml}</graph></graphml>")).unwrap()
}
