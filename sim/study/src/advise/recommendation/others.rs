//! What bundles would gain, and how other tools would do.

use hiersim_base::time::readable_time;
use hiersim_engine::settings::Setting;

use super::{plan::figure, two_digits};
use crate::advise::{
    Advice,
    alternatives::Tool,
    candidate::{FLAT, Trial},
    choice::AS_GOOD,
};

pub(super) fn lines(advice: &Advice, advised: &Trial) -> Vec<String> {
    let mut lines = Vec::from_iter(bundles(advice, advised));
    if !advice.tools.is_empty() {
        lines.push("Other tools on the same nodes, roughly:".to_owned());
        lines.extend(advice.tools.iter().map(|it| tool(advice, advised, it)));
    }
    lines
}

fn bundles(advice: &Advice, advised: &Trial) -> Option<String> {
    let is_settled =
        advice.plan.searches(Setting::Bundle) || advice.plan.study.has(Setting::Bundle);
    if is_settled || !advice.is_about_time(advice.advised?) {
        return None;
    }
    let gain = (advice.bundled.as_ref()).map(|it| (it, advice.goal.gain(it, advised)));
    Some(match gain {
        Some((bundled, _)) if advice.goal.loses_more(bundled, advised) => {
            "Bundles of several tasks to a Flux job would lose more tasks here.".to_owned()
        }
        Some((bundled, gain)) if gain > 1.0 + AS_GOOD => {
            let gain = match two_digits(gain) {
                _ if !gain.is_finite() || gain < 1.05 => String::new(),
                times => format!(", which is {times} times as good"),
            };
            format!(
                "Bundles of {} tasks to a Flux job, on {}, would give {}{}{gain}. --bundle auto looks for the best.",
                bundled.bundle(),
                match bundled.runs[0].settings.get(Setting::Shape) {
                    FLAT => "one flat instance".to_owned(),
                    shape => format!("shape {shape}"),
                },
                if bundled.is_estimate { "an estimated " } else { "" },
                figure(bundled),
            )
        }
        None if advice.might_gain_by_bundles() && advice.census.jobs > advice.census.slots_on(advised.nodes()) => {
            "There is no figure for bundles of several tasks to a Flux job. --bundle auto tries them.".to_owned()
        }
        _ => "Bundles of several tasks to a Flux job would gain little here.".to_owned(),
    })
}

fn tool(advice: &Advice, advised: &Trial, tool: &Tool) -> String {
    let verdict = match (&tool.trial, tool.makespan_s()) {
        (Err(limit), _) => format!("ruled out, as {limit}"),
        (_, None) => "there was no time to simulate it".to_owned(),
        (_, Some(own_s)) => {
            let is_quicker = own_s < 0.9 * advised.runs[0].summary.makespan_s;
            let comparison = match tool.is_as_good_as(advised, advice.goal) {
                Some(true) if advice.goal.is_late(advised) => ", which would meet the deadline",
                Some(true) if is_quicker => ", which is quicker than this plan",
                Some(true) => ", which is as good as this plan",
                _ => "",
            };
            format!("{}{comparison}", readable_time(own_s))
        }
    };
    format!("  {}: {verdict}.", tool.description)
}
