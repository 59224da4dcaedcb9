//! The advice in sentences: the request, the plan, the range, the reason, and what else there is.

mod others;
mod plan;
mod range;
mod reason;
mod request;

use hiersim_engine::{
    cost::{Client, Clients, CostProfile},
    settings::Setting,
};

use super::Advice;

impl Advice {
    /// What `hiersim advise` prints above its table. Each string is one line, and an empty one ends
    /// a paragraph.
    pub fn recommendation(&self) -> Vec<String> {
        let paragraphs = match self.advised_trial() {
            Some(advised) => vec![
                [request::lines(self, advised), plan::lines(self, advised)].concat(),
                range::lines(self, advised),
                reason::lines(self, advised),
                others::lines(self, advised),
            ],
            None => vec![vec![
                "Run one flat instance. Every tree that was tried rejects jobs, and there was no \
                 time to simulate flat to its end."
                    .to_owned(),
            ]],
        };
        let all = paragraphs.into_iter().chain([self.assumptions()]);
        let paragraphs = Vec::from_iter(all.filter(|lines| !lines.is_empty()));
        // A name from a file must not be able to drive a terminal.
        let lines = paragraphs.join(&String::new()).into_iter();
        lines
            .map(|line| line.replace(char::is_control, " "))
            .collect()
    }

    fn assumptions(&self) -> Vec<String> {
        let clients = match self.assumed.clients {
            Clients::PerLeaf => "a client for each leaf",
            Clients::One => "one client for all leaves",
        };
        let submitter = match self.assumed.simulated_client() {
            Client::Instant => "a client that takes no time to submit".to_owned(),
            Client::Bulk => format!("{clients}, which submits in bulk"),
            Client::Loop => format!("{clients}, which runs flux submit for each job"),
            Client::Script => "that the launch script submits the tasks".to_owned(),
        };
        let cost = self.settings().get(Setting::Cost);
        let mut line = format!("This assumes {submitter}, and --cost {cost}.");
        let profiles = self.assumed.levels.cost.values();
        if profiles.iter().any(CostProfile::is_from_one_small_host) {
            line += " Those costs are extrapolated from one two-core host.";
        }
        vec![line]
    }
}

fn percent(fraction: f64) -> String {
    if fraction < 0.01 {
        "under 1%".to_owned()
    } else {
        format!("{}%", two_digits((100.0 * fraction).round()))
    }
}

/// The model's errors against real Flux are of a tenth or more, so a third digit would mean nothing.
fn two_digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.1e}").parse().unwrap_or(value);
    rounded.to_string()
}

fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

/// Exact, as a time limit is: `1 h 52 min`.
fn clock_time(seconds: f64) -> String {
    let minutes = (seconds / 60.0).floor();
    let parts = [
        ((minutes / 60.0).floor(), "h"),
        (minutes % 60.0, "min"),
        (((seconds - 60.0 * minutes) * 1000.0).round() / 1000.0, "s"),
    ];
    let parts = parts.into_iter().filter(|&(amount, _)| amount > 0.0);
    match Vec::from_iter(parts.map(|(amount, unit)| format!("{amount} {unit}"))) {
        parts if parts.is_empty() => "0 s".to_owned(),
        parts => parts.join(" "),
    }
}
