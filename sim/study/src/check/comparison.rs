//! The outcome of a comparison, and its forms for people and for CI servers.

use std::path::Path;

/// A remark may quote every resource of a wide job.
const LONGEST_REMARK: usize = 400;
/// Comes before each detail of a remark.
const DETAIL: &str = "\n    ";

/// A case has the last of these that any of its measures has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Same,
    /// It moved, but no further than is allowed.
    Tolerated,
    Improved,
    /// There was nothing to compare it with.
    New,
    Regressed,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Verdict::Same => "same",
            Verdict::Tolerated => "tolerated",
            Verdict::Improved => "improved",
            Verdict::Regressed => "REGRESSED",
            Verdict::New => "new",
        }
    }
}

/// One measure of one case.
pub(super) struct Finding {
    pub(super) measure: String,
    pub(super) before: String,
    pub(super) after: String,
    pub(super) change: String,
    pub(super) verdict: Verdict,
    pub(super) remark: String,
    /// Lines beneath the remark, which quote the program.
    pub(super) details: Vec<String>,
}

impl Finding {
    pub(super) fn of_numbers(
        measure: String,
        before: f64,
        after: f64,
        verdict: Verdict,
    ) -> Finding {
        let number = |value: f64| ((value * 1e6).round() / 1e6).to_string();
        let percent = 100.0 * (after / before - 1.0);
        Finding {
            measure,
            before: number(before),
            after: number(after),
            change: if percent.is_finite() {
                format!("{percent:+.2}%")
            } else {
                String::new()
            },
            verdict,
            remark: String::new(),
            details: Vec::new(),
        }
    }

    pub(super) fn of_new_case() -> Finding {
        Finding::of_case(Verdict::New, "the baseline does not have it")
    }

    /// For a case that has no measures to compare.
    pub(super) fn of_case(verdict: Verdict, remark: &str) -> Finding {
        Finding {
            measure: "case".to_owned(),
            before: String::new(),
            after: String::new(),
            change: String::new(),
            verdict,
            remark: remark.to_owned(),
            details: Vec::new(),
        }
    }

    /// With a line for each detail.
    fn short_remark(&self) -> String {
        let short = |line: &String| {
            let line = line.replace('\n', " ");
            match line.char_indices().nth(LONGEST_REMARK) {
                Some((cut, _)) => format!("{}...", &line[..cut]),
                None => line,
            }
        };
        let lines = [&self.remark].into_iter().chain(&self.details);
        Vec::from_iter(lines.map(short)).join(DETAIL)
    }

    pub(super) fn in_words(&self) -> String {
        let values = if self.before.is_empty() {
            String::new()
        } else {
            format!("{} -> {}", self.before, self.after)
        };
        let remark = self.short_remark();
        let parts = [&values, &self.change, &remark].map(String::as_str);
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        format!(
            "{} {}: {}",
            self.measure,
            self.verdict.name(),
            parts.join(", ")
        )
    }
}

pub(super) struct CaseReport {
    pub(super) name: String,
    pub(super) findings: Vec<Finding>,
}

impl CaseReport {
    /// A case that has gone could hide any regression.
    pub(super) fn of_lost(name: &str) -> CaseReport {
        CaseReport {
            name: name.to_owned(),
            findings: vec![Finding::of_case(
                Verdict::Regressed,
                "it was not run this time",
            )],
        }
    }

    pub(super) fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Finding> {
        (self.findings.iter()).filter(move |finding| finding.verdict == verdict)
    }

    /// One measure that regressed outweighs any that improved.
    pub(super) fn verdict(&self) -> Verdict {
        let verdicts = self.findings.iter().map(|finding| finding.verdict);
        verdicts.max().unwrap_or(Verdict::Same)
    }
}

/// What a check found, for each case.
pub struct Comparison {
    pub(super) subject: String,
    /// Of settings and inputs, from the baseline's.
    pub differences: Vec<String>,
    pub(super) cases: Vec<CaseReport>,
    /// Of the runs that were compared.
    pub warnings: Vec<String>,
    /// For the cases that another program failed.
    pub reproducers: Vec<Reproducer>,
}

/// The files that repeat a case without hiersim.
pub struct Reproducer {
    /// A name for their folder, which no other case has.
    pub folder: String,
    /// The name and the text of each.
    pub files: Vec<(String, String)>,
}

impl Reproducer {
    /// The file that `sh` runs.
    pub(super) const COMMAND: &str = "run.sh";

    /// What to type, once the files are in `folder`.
    pub fn command_in(folder: &Path) -> String {
        let script = folder.join(Reproducer::COMMAND).display().to_string();
        format!("sh {}", shlex::try_quote(&script).unwrap_or_default())
    }
}

impl Comparison {
    /// Of the columns of [`Comparison::rows`].
    pub const HEADINGS: [&str; 6] = ["case", "measure", "baseline", "now", "change", "verdict"];

    fn count(&self, verdict: Verdict) -> usize {
        let has_it = |case: &&CaseReport| case.verdict() == verdict;
        self.cases.iter().filter(has_it).count()
    }

    /// Whether any case has.
    pub fn has_regressed(&self) -> bool {
        self.count(Verdict::Regressed) > 0
    }

    /// How many cases regressed and improved, in a sentence.
    pub fn summary(&self) -> String {
        format!(
            "{} of {} cases of {} regressed, and {} improved",
            self.count(Verdict::Regressed),
            self.cases.len(),
            self.subject,
            self.count(Verdict::Improved)
        )
    }

    fn moved(&self) -> impl Iterator<Item = (&str, &Finding)> {
        let all =
            (self.cases.iter()).flat_map(|case| case.findings.iter().map(|f| (&*case.name, f)));
        all.filter(|(_, finding)| finding.verdict != Verdict::Same)
    }

    /// Under [`Comparison::HEADINGS`]: every measure that moved.
    pub fn rows(&self) -> Vec<[String; 6]> {
        let row = |(case, found): (&str, &Finding)| {
            let verdict = found.verdict.name();
            [
                case,
                &found.measure,
                &found.before,
                &found.after,
                &found.change,
                verdict,
            ]
            .map(str::to_owned)
        };
        self.moved().map(row).collect()
    }

    /// What does not fit a row, such as the first job that differs.
    pub fn remarks(&self) -> Vec<String> {
        let remarked = self.moved().filter(|(_, found)| !found.remark.is_empty());
        let line = |(case, found): (&str, &Finding)| format!("{case}: {}", found.short_remark());
        remarked.map(line).collect()
    }

    /// What `--markdown` writes.
    pub fn markdown(&self) -> String {
        let outcome = if self.has_regressed() {
            "failed"
        } else {
            "passed"
        };
        let summary = escape_markdown(&self.summary());
        let mut text = format!("## hiersim check {outcome}\n\n{summary}.\n");
        let rows = self.rows();
        if !rows.is_empty() {
            text += &format!("\n| {} |\n", Comparison::HEADINGS.join(" | "));
            text += "| --- | --- | ---: | ---: | ---: | --- |\n";
        }
        for row in rows {
            text += &format!(
                "| {} |\n",
                row.map(|cell| escape_markdown(&cell)).join(" | ")
            );
        }
        for (heading, lines) in [
            ("Details", &self.remarks()),
            (
                "Settings that differ from the baseline's",
                &self.differences,
            ),
        ] {
            if !lines.is_empty() {
                text += &format!("\n### {heading}\n\n");
            }
            for line in lines {
                let parts = Vec::from_iter(line.split(DETAIL).map(escape_markdown));
                text += &format!("- {}\n", parts.join("\n  - "));
            }
        }
        text
    }
}

/// Underscores are left alone inside a word, where they mark nothing.
fn escape_markdown(text: &str) -> String {
    let escape = |(at, c): (usize, char)| match c {
        '_' if text[..at].ends_with(char::is_alphanumeric) => c.to_string(),
        '|' | '\\' | '*' | '`' | '<' | '[' | '_' | '~' => format!("\\{c}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.char_indices().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_that_regressed_is_not_counted_as_improved_too() {
        let case = |verdicts: &[Verdict]| CaseReport {
            name: "run".to_owned(),
            findings: verdicts.iter().map(|&v| Finding::of_case(v, "")).collect(),
        };
        let comparison = Comparison {
            subject: "a study".to_owned(),
            differences: Vec::new(),
            warnings: Vec::new(),
            reproducers: Vec::new(),
            cases: vec![
                case(&[Verdict::Improved, Verdict::Regressed]),
                case(&[Verdict::Tolerated, Verdict::Improved]),
            ],
        };
        assert_eq!(
            comparison.summary(),
            "1 of 2 cases of a study regressed, and 1 improved"
        );
    }
}
