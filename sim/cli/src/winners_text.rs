//! Who wins, how sure that is, and from which job count a tree pays, in words for the terminal.

use hiersim_base::time::three_digits;
use hiersim_engine::settings::{Key, Setting};
use hiersim_study::{
    analysis::{Configuration, Winner, bottleneck, winners},
    results::{Metric, Results},
};

use super::{
    Table,
    ranking_table::{CUT_SHORT, Cells, compares_sizes, heading},
    table::TimeUnit,
};

/// As in `365 of its 204000 jobs`. `None` unless a deadline cut it short.
pub(super) fn completed_by_deadline(configuration: &Configuration) -> Option<String> {
    let count = |metric| configuration.count(metric).round();
    let (completed, jobs) = (count(Metric::Completed), count(Metric::Jobs));
    (configuration.is_cut_short()).then(|| format!("{completed} of its {jobs} jobs"))
}

/// The paragraph on the first of a ranking.
pub(super) fn headline(ranking: &[Configuration], results: &Results) -> String {
    let (best, rivals) = (&ranking[0], &ranking[1..]);
    // One that no seed can change has a single run.
    let most_runs = ranking.iter().max_by_key(|it| it.runs.len());
    let (label, samples) = (&best.label, most_runs.unwrap_or(best).samples_in_words());
    let ties = Vec::from_iter(rivals.iter().filter(|other| best.ties_with(other)));
    let is_noisy = |other: &&Configuration| best.lead_over(other).margin.is_some();
    let mut sentences = vec![if ties.iter().any(is_noisy) {
        format!("No clear winner: {label} leads, but by no more than the noise of the {samples}.")
    } else {
        format!("Best: {label}.")
    }];
    sentences.extend((!ties.is_empty()).then(|| format!("It ties with {} more.", ties.len())));
    sentences.extend(
        completed_by_deadline(best)
            .map(|jobs| format!("The deadline cut it short, with {jobs} completed.")),
    );
    sentences.push(bottleneck(best));
    let mut text = sentences.join(" ") + "\n";
    let Some(second) = rivals
        .first()
        .filter(|it| ties.is_empty() && it.rank.is_some())
    else {
        return text;
    };
    let (lead, run) = (best.lead_over(second), best.runs[0]);
    if let Some(margin) = lead.margin.filter(|&margin| lead.mean > margin) {
        let figures = if Metric::of(lead.objective).is_time() {
            let unit = TimeUnit::of([lead.mean]);
            format!("{} ± {}", unit.count(lead.mean), unit.show(margin))
        } else {
            format!("{} ± {}", three_digits(lead.mean), three_digits(margin))
        };
        let (noun, other) = (lead.objective.noun(), &second.label);
        text += &format!(
            "It leads the next ({other}) by {figures} in {noun}, paired over the {samples}.\n"
        );
    }
    if results.is_log(run.settings.get(Setting::Workload))
        && run.number(Metric::ArrivalSpan) > Some(0.0)
        && !results.manifest.varied.contains(&Setting::Windows.into())
    {
        text += "A log is one sample of its jobs, so that lead may be chance. --windows N tests it on N periods of the log.\n";
    }
    text
}

/// The winner at each job count or number of nodes. `None` unless they vary, and some have rivals.
pub(super) fn winners_table(results: &Results, most: usize) -> Option<String> {
    let varied = &results.manifest.varied;
    let (by_jobs, by_nodes) = (
        varied.contains(&Key::from(Setting::Njobs)),
        compares_sizes(varied),
    );
    let all = (by_jobs || by_nodes).then(|| winners(results))?;
    all.iter().find(|winner| winner.ranking.len() > 1)?;
    let shown = &all[..all.len().min(most)];
    let best = Vec::from_iter(shown.iter().map(Winner::best));
    let flat = Vec::from_iter(shown.iter().filter_map(Winner::flat));
    let both = [&best[..], &flat].concat();
    // Under a deadline, only the makespan tells apart those that complete everything.
    let mut metrics = Vec::new();
    for metric in (best.iter().map(|it| Metric::of(it.objective))).chain([Metric::Makespan]) {
        if !metrics.contains(&metric)
            && (metric != Metric::Makespan || best.iter().any(|it| !it.objective.is_of_waits()))
        {
            metrics.push(metric);
        }
    }
    let columns = Vec::from_iter(metrics.iter().map(|&it| Cells::of_counted_jobs(it, &both)));
    // Fewer nodes look cheap where they cannot hold every job.
    let has_rejected = best.iter().any(|it| it.count(Metric::Rejected) > 0.0);
    let extras = [
        by_nodes.then_some(Metric::NodeHours),
        has_rejected.then_some(Metric::Rejected),
    ];
    let of_best = Vec::from_iter(
        extras
            .iter()
            .flatten()
            .map(|&it| Cells::of_all_jobs(it, &best)),
    );
    let of_flat = Vec::from_iter(metrics.iter().map(|&it| format!("flat {}", heading(it))));
    let beside_flat =
        (of_flat.iter().map(String::as_str).chain(["gain"])).filter(|_| !flat.is_empty());
    let mut table = Table::new(
        (["case", "best"].into_iter())
            .chain((metrics.iter().chain(extras.iter().flatten())).map(|&metric| heading(metric)))
            .chain(beside_flat),
    );
    let mut has_ties = false;
    for winner in shown {
        let best = winner.best();
        let is_tied = winner.ranking[1..]
            .iter()
            .any(|other| best.ties_with(other));
        has_ties |= is_tied;
        let name = match best.label.strip_prefix('1').filter(|_| best.is_flat()) {
            Some(rest) => format!("1 (flat){rest}"),
            None => best.label.clone(),
        };
        let mut cells = vec![
            winner.scenario.clone(),
            name + if is_tied { " =" } else { "" },
        ];
        cells.extend(
            columns
                .iter()
                .chain(&of_best)
                .map(|column| column.cell(best)),
        );
        if !flat.is_empty() {
            let own = winner.flat();
            cells.extend(
                columns
                    .iter()
                    .map(|it| own.map_or(String::new(), |own| it.cell(own))),
            );
            cells.push(
                own.and_then(|own| gain(best, own))
                    .unwrap_or("-".to_owned()),
            );
        }
        table.row(cells);
    }
    let by = match (by_jobs, by_nodes) {
        (true, true) => "job count and number of nodes",
        (true, false) => "job count",
        _ => "number of nodes",
    };
    let mut text = format!("The best at each {by}:\n{table}");
    if has_ties {
        text += "= marks one that ties with another.\n";
    }
    if both.iter().any(|it| it.is_cut_short()) {
        text += CUT_SHORT;
    }
    if all.len() > most {
        text += &format!(
            "These are the first {most} of {}. --json has all.\n",
            all.len()
        );
    }
    let series = all.chunk_by(|a, b| a.series == b.series).take(most);
    text.extend(series.filter(|_| by_jobs).filter_map(where_a_tree_pays));
    Some(text)
}

/// `None` where flat did less of the work, so that its figure is no measure of anything.
fn gain(best: &Configuration, flat: &Configuration) -> Option<String> {
    let gain = best.standing().gain_over(flat.standing());
    let is_alike = flat.flaw.is_none() && (flat.is_done() || flat.objective.is_higher_better());
    (is_alike && gain.is_finite()).then(|| three_digits(gain))
}

/// A sentence on the winners of one series, which are in order of their job counts.
fn where_a_tree_pays(series: &[Winner]) -> Option<String> {
    let point = |winner: &Winner| Some((winner.best().mean(Setting::Njobs)?, winner.tree_pays()?));
    let points = Vec::from_iter(series.iter().filter_map(point));
    let (&(fewest, _), &(most, _)) = (points.first()?, points.last()?);
    let finding = match points.iter().position(|&(_, pays)| pays) {
        _ if points.len() == 1 => return None,
        None => format!("no tree beats flat at any of these job counts, up to {most}"),
        Some(first) if points[first..].iter().any(|&(_, pays)| !pays) => {
            let paying = points.iter().filter(|it| it.1).map(|it| it.0.to_string());
            format!(
                "a tree beats flat only at {} jobs",
                Vec::from_iter(paying).join(", ")
            )
        }
        Some(0) => format!("a tree beats flat at all these job counts, from {fewest}"),
        Some(first) => {
            let (before, from) = (points[first - 1].0, points[first].0);
            format!("a tree starts to pay between {before} and {from} jobs")
        }
    };
    Some(match &*series[0].series {
        "" => format!("So {finding}.\n"),
        name => format!("With {name}, {finding}.\n"),
    })
}
