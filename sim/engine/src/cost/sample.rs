//! The costs for a run that stands for a larger one.

use super::CostProfile;

impl CostProfile {
    /// For a run in which each instance sees one job for every `factor` that the real one does.
    pub fn aged(&self, factor: f64) -> CostProfile {
        self.with_factors(|field| match field.rsplit('.').next() {
            // Its threshold stays, so a sample that never reaches that does not grow.
            Some("growth") => factor,
            Some(key) if key.ends_with("cpu_growth") => factor.sqrt(),
            _ => 1.0,
        })
    }

    /// For a run on one of `parts` equal parts of a machine, which so gets only its share of what all use.
    pub fn shared_among(&self, parts: f64) -> CostProfile {
        self.with_factors(|field| match field {
            "script.dispatch_cpu" | "shared_service.time" => parts,
            _ => 1.0,
        })
    }

    fn with_factors(&self, factor: impl Fn(&str) -> f64) -> CostProfile {
        let times = self.times();
        let changed = times
            .iter()
            .map(|(field, seconds)| (&**field, seconds * factor(field)));
        // It fails only for a time of over 100 years.
        self.with_times(changed).unwrap_or_else(|_| self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_grows_or_is_shared_changes() {
        let flux = CostProfile::default();
        let changes = |other: CostProfile| {
            let pairs = flux.times().into_iter().zip(other.times());
            let changed = pairs.filter(|(old, new)| old != new);
            Vec::from_iter(changed.map(|(old, new)| format!("{} {:.2}", old.0, new.1 / old.1)))
        };
        assert_eq!(
            changes(flux.shared_among(3.0)),
            ["script.dispatch_cpu 3.00"]
        );
        assert_eq!(
            changes(flux.aged(4.0)),
            [
                "rank0.release.kvs_cpu_growth 2.00",
                "rank0.release.other_cpu_growth 2.00",
                "shutdown.broker.cpu_growth 2.00"
            ]
        );
    }
}
