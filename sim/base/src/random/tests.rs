//! Samples against theory, and against pinned values.

use std::{collections::BTreeMap, f64::consts::LN_2};

use rand::RngExt;

use super::{Distribution, random_stream};

const SAMPLES: usize = 100_000;

fn parse(text: &str) -> Result<Distribution, toml::de::Error> {
    let mut table: BTreeMap<String, Distribution> = toml::from_str(&format!("x = {text}"))?;
    Ok(table.remove("x").unwrap())
}

fn law(name: &str, parameters: &str) -> Distribution {
    parse(&format!("{{ distribution = '{name}', {parameters} }}")).unwrap()
}

fn assert_near(what: &str, actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance * expected,
        "{what}: {actual} is not {expected}"
    );
}

/// A name, parameters, and then the mean, the median and the 90th percentile.
const THEORY: [(&str, &str, [f64; 3]); 9] = [
    ("constant", "value = '1.5m'", [90.0, 90.0, 90.0]),
    ("uniform", "min = 10, max = 30", [20.0, 20.0, 28.0]),
    ("exponential", "mean = 10", [10.0, 10.0 * LN_2, 23.0259]),
    // The mean is 10 (1 - e^-2).
    (
        "exponential",
        "mean = 10, max = 20",
        [8.6466, 10.0 * LN_2, 20.0],
    ),
    // The mean is 100 e^(1/8), and the percentile 100 e^(1.28155 / 2).
    (
        "log-normal",
        "median = 100, sigma = 0.5",
        [113.315, 100.0, 189.795],
    ),
    // The mean is 5 sqrt(pi), and the quantile q is 10 sqrt(-ln(1 - q)).
    (
        "weibull",
        "shape = 2, scale = 10",
        [8.8623, 8.3255, 15.1743],
    ),
    // This is the chi-squared distribution with 6 degrees of freedom.
    ("gamma", "shape = 3, scale = 2", [6.0, 5.3481, 10.6446]),
    ("power-of-two", "min = 3, max = 100", [24.8, 16.0, 64.0]),
    (
        "empirical",
        "values = [1, 5, 50], weights = [4, 4, 2]",
        [12.4, 5.0, 50.0],
    ),
];

#[test]
fn means_and_quantiles_match_theory() {
    for (name, parameters, [mean, median, ninetieth]) in THEORY {
        let (law, mut rng) = (law(name, parameters), random_stream(1, name, 0));
        let mut samples: Vec<_> = (0..SAMPLES).map(|_| law.sample(&mut rng)).collect();
        samples.sort_by(f64::total_cmp);
        assert_near(name, law.mean(), mean, 0.002);
        assert_near(
            name,
            samples.iter().sum::<f64>() / SAMPLES as f64,
            mean,
            0.015,
        );
        assert_near(name, samples[SAMPLES / 2], median, 0.015);
        assert_near(name, samples[SAMPLES * 9 / 10], ninetieth, 0.015);
    }
}

/// A new release of `rand` or `rand_distr` that moved these would change every saved result.
#[test]
fn a_seed_always_gives_the_same_samples() {
    let first = THEORY.map(|(name, parameters, _)| {
        format!(
            "{:.9}",
            law(name, parameters).sample(&mut random_stream(7, "pinned", 0))
        )
    });
    let pinned = [
        "90.000000000",
        "26.987190575",
        "8.068195077",
        "8.068195077",
        "146.658313169",
        "4.040701784",
        "8.246072079",
        "64.000000000",
        "50.000000000",
    ];
    assert_eq!(first, pinned);
}

#[test]
fn streams_differ_by_seed_purpose_and_index() {
    let streams = [
        (1, "a", 0),
        (2, "a", 0),
        (1, "b", 0),
        (1, "a", 1),
        (0, "a", 1),
    ];
    let firsts =
        streams.map(|(seed, purpose, index)| random_stream(seed, purpose, index).random::<u64>());
    assert_eq!(
        std::collections::BTreeSet::from(firsts).len(),
        streams.len()
    );
}

#[test]
fn a_uniform_count_gives_its_ends_their_full_share() {
    let (law, mut rng) = (
        law("uniform", "min = 1, max = 4"),
        random_stream(1, "count", 0),
    );
    let mut counts = [0.0; 4];
    (0..SAMPLES).for_each(|_| counts[law.sample_count(&mut rng) as usize - 1] += 1.0);
    for count in counts {
        assert_near("share", count / SAMPLES as f64, 0.25, 0.02);
    }
}

#[test]
fn a_bare_value_is_a_constant() {
    for (text, value) in [("3", 3.0), ("2.5", 2.5), ("'1ms'", 0.001), ("'90'", 90.0)] {
        assert_eq!(parse(text).unwrap().as_constant(), Some(value));
    }
}

#[test]
fn bad_parameters_are_named() {
    for (text, message) in [
        ("-1", "0 or more"),
        ("nan", "0 or more"),
        ("{ distribution = 'gama' }", "did you mean `gamma`"),
        ("{ distribution = 'gamma', shape = 2 }", "needs `scale`"),
        (
            "{ distribution = 'gamma', shape = 0, scale = 1 }",
            "`shape` is 0",
        ),
        (
            "{ distribution = 'weibull', shape = 1, scale = 0 }",
            "`scale` is 0",
        ),
        (
            "{ distribution = 'exponential', mean = 1, sigma = 1 }",
            "takes no `sigma`",
        ),
        (
            "{ distribution = 'uniform', min = 2, max = 1 }",
            "above `max`",
        ),
        (
            "{ distribution = 'power-of-two', min = 5, max = 7 }",
            "no value",
        ),
        (
            "{ distribution = 'empirical', values = [1], weights = [1, 2] }",
            "one weight for each",
        ),
        (
            "{ distribution = 'empirical', values = [1], weights = [0] }",
            "weights is 0",
        ),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.message().contains(message), "{text}: {error}");
    }
}
