//! Random machines, for the property tests of this crate and of those above it.

use hiersim_base::testing::Dice;

use crate::machine::Machine;

pub const MATCH_POLICIES: [&str; 10] = [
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
pub fn random_machine(dice: &mut Dice) -> Machine {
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
