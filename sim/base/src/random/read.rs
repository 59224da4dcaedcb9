//! Reads a distribution: a bare number or time, or a table that names a law and its parameters.

use std::fmt;

use rand_distr::{Gamma, Weibull};
use serde::{Deserialize, Deserializer, de};

use super::distribution::{Distribution, Law, Weights};
use crate::{
    input::{InputError, Scalar, check_positive, named_enum},
    time::Delay,
};

#[derive(Clone, Copy, Debug)]
enum Family {
    Constant,
    Uniform,
    Exponential,
    LogNormal,
    Weibull,
    Gamma,
    PowerOfTwo,
    Empirical,
}
named_enum!(Family, "distribution", {
    Constant => "constant",
    Uniform => "uniform",
    Exponential => "exponential",
    LogNormal => "log-normal",
    Weibull => "weibull",
    Gamma => "gamma",
    PowerOfTwo => "power-of-two",
    Empirical => "empirical",
});

impl Family {
    /// All but `weights` are required. Any family also takes `min` and `max`.
    fn parameters(self) -> &'static [&'static str] {
        match self {
            Family::Constant => &["value"],
            Family::Uniform | Family::PowerOfTwo => &["min", "max"],
            Family::Exponential => &["mean"],
            Family::LogNormal => &["median", "sigma"],
            Family::Weibull | Family::Gamma => &["shape", "scale"],
            Family::Empirical => &["values", "weights"],
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    distribution: String,
    value: Option<Scalar>,
    min: Option<Scalar>,
    max: Option<Scalar>,
    mean: Option<Scalar>,
    median: Option<Scalar>,
    sigma: Option<f64>,
    shape: Option<f64>,
    scale: Option<Scalar>,
    values: Option<Vec<Scalar>>,
    weights: Option<Vec<f64>>,
}

impl Parameters {
    fn check_keys(&self, family: Family) -> Result<(), InputError> {
        let keys = [
            ("value", self.value.is_some()),
            ("mean", self.mean.is_some()),
            ("median", self.median.is_some()),
            ("sigma", self.sigma.is_some()),
            ("shape", self.shape.is_some()),
            ("scale", self.scale.is_some()),
            ("values", self.values.is_some()),
            ("weights", self.weights.is_some()),
            ("min", self.min.is_some()),
            ("max", self.max.is_some()),
        ];
        for (key, is_given) in keys {
            let fault = match (is_given, family.parameters().contains(&key), key) {
                (true, false, "min" | "max") | (false, true, "weights") => continue,
                (true, false, _) => "takes no",
                (false, true, _) => "needs",
                _ => continue,
            };
            return Err(InputError::new(
                format!("the {family} distribution {fault} `{key}`"),
                format!("its parameters are: {}", family.parameters().join(", ")),
            ));
        }
        Ok(())
    }

    fn check(self) -> Result<Distribution, InputError> {
        let family = self.distribution.parse()?;
        self.check_keys(family)?;
        check_positive("`sigma`", self.sigma)?;
        check_positive("`shape`", self.shape)?;
        let mut has_unit = false;
        let mut read = |stated: Option<&Scalar>, absent| {
            stated.map_or(Ok(absent), |Scalar(text)| quantity(text, &mut has_unit))
        };
        let (min, max) = (
            read(self.min.as_ref(), 0.0)?,
            read(self.max.as_ref(), f64::MAX)?,
        );
        if min > max {
            return Err(InputError::new("`min` is above `max`", "swap them"));
        }
        let (shape, scale) = (self.shape.unwrap_or(1.0), read(self.scale.as_ref(), 1.0)?);
        let bad_scale = || InputError::new(format!("`scale` is {scale}"), "give a scale above 0");
        let law = match family {
            Family::Constant => Law::Constant(read(self.value.as_ref(), 0.0)?),
            Family::Uniform => Law::Uniform,
            Family::Exponential => Law::Exponential {
                mean: read(self.mean.as_ref(), 0.0)?,
            },
            Family::LogNormal => Law::LogNormal {
                median: read(self.median.as_ref(), 0.0)?,
                sigma: self.sigma.unwrap_or(0.0),
            },
            Family::Weibull => Law::Weibull {
                sampler: Weibull::new(scale, shape).map_err(|_| bad_scale())?,
                mean: scale * libm::tgamma(1.0 + shape.recip()),
            },
            Family::Gamma => Law::Gamma {
                sampler: Gamma::new(shape, scale).map_err(|_| bad_scale())?,
                mean: shape * scale,
            },
            Family::PowerOfTwo => {
                let powers = (0..u64::BITS).map(|exponent| (1_u64 << exponent) as f64);
                among(
                    powers.filter(|power| (min..=max).contains(power)).collect(),
                    None,
                )?
            }
            Family::Empirical => {
                let values = self
                    .values
                    .iter()
                    .flatten()
                    .map(|value| read(Some(value), 0.0));
                among(values.collect::<Result<_, _>>()?, self.weights)?
            }
        };
        Ok(Distribution {
            law,
            min,
            max,
            has_unit,
        })
    }
}

fn among(values: Vec<f64>, weights: Option<Vec<f64>>) -> Result<Law, InputError> {
    let weights = weights.unwrap_or_else(|| vec![1.0; values.len()]);
    if values.is_empty() {
        return Err(InputError::new(
            "the distribution has no value to take",
            "list some `values`, or widen `min` and `max` to hold a power of two",
        ));
    }
    if weights.len() != values.len() {
        return Err(InputError::new(
            format!(
                "there are {} values and {} weights",
                values.len(),
                weights.len()
            ),
            "give one weight for each value",
        ));
    }
    Ok(Law::Among {
        values,
        weights: Weights::new(weights)?,
    })
}

fn quantity(text: &str, has_unit: &mut bool) -> Result<f64, InputError> {
    let number = text.trim().parse().ok().or_else(|| {
        *has_unit = true;
        text.parse().map(Delay::as_secs_f64).ok()
    });
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| {
            InputError::new(
                format!("`{text}` is not a number or a time of 0 or more"),
                "write one such as 16, 2.5 or \"10m\"",
            )
        })
}

impl<'de> Deserialize<'de> for Distribution {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Distribution, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Distribution;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a number, a time, or a table with a `distribution`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Distribution, E> {
        let mut has_unit = false;
        let value =
            quantity(text, &mut has_unit).map_err(|error| E::custom(error.in_one_line()))?;
        Ok(Distribution {
            has_unit,
            ..Distribution::constant(value)
        })
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Distribution, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Distribution, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Distribution, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Distribution, A::Error> {
        let stated = Parameters::deserialize(de::value::MapAccessDeserializer::new(map))?;
        stated
            .check()
            .map_err(|error| de::Error::custom(error.in_one_line()))
    }
}
