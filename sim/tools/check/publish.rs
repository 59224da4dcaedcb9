//! The outcome of a comparison, and its forms for people and for CI servers.

/// A remark may quote every resource of a wide job.
const LONGEST_REMARK: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Same,
    /// It moved, but no further than is allowed.
    Tolerated,
    Improved,
    Regressed,
    /// There was nothing to compare it with.
    Noted,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Verdict::Same => "same",
            Verdict::Tolerated => "tolerated",
            Verdict::Improved => "improved",
            Verdict::Regressed => "REGRESSED",
            Verdict::Noted => "new",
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
            change: match percent.is_finite() {
                true => format!("{percent:+.2}%"),
                false => String::new(),
            },
            verdict,
            remark: String::new(),
        }
    }

    /// For a case that only one side has.
    pub(super) fn of_case(verdict: Verdict, remark: &str) -> Finding {
        Finding {
            measure: "case".to_owned(),
            before: String::new(),
            after: String::new(),
            change: String::new(),
            verdict,
            remark: remark.to_owned(),
        }
    }

    fn short_remark(&self) -> String {
        match self.remark.char_indices().nth(LONGEST_REMARK) {
            Some((cut, _)) => format!("{}...", &self.remark[..cut]),
            None => self.remark.clone(),
        }
    }

    fn in_one_line(&self) -> String {
        let values = match self.before.is_empty() {
            true => String::new(),
            false => format!("{} -> {}", self.before, self.after),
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
    fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Finding> {
        (self.findings.iter()).filter(move |finding| finding.verdict == verdict)
    }
}

pub(crate) struct Comparison {
    pub(super) subject: String,
    /// Of settings and inputs, from the baseline's.
    pub(crate) differences: Vec<String>,
    pub(super) cases: Vec<CaseReport>,
}

impl Comparison {
    pub(crate) const HEADINGS: [&str; 6] =
        ["case", "measure", "baseline", "now", "change", "verdict"];

    fn count(&self, verdict: Verdict) -> usize {
        let has_it = |case: &&CaseReport| case.with(verdict).next().is_some();
        self.cases.iter().filter(has_it).count()
    }

    pub(crate) fn has_regressed(&self) -> bool {
        self.count(Verdict::Regressed) > 0
    }

    pub(crate) fn summary(&self) -> String {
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
    pub(crate) fn rows(&self) -> Vec<[String; 6]> {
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
    pub(crate) fn remarks(&self) -> Vec<String> {
        let remarked = self.moved().filter(|(_, found)| !found.remark.is_empty());
        let line = |(case, found): (&str, &Finding)| format!("{case}: {}", found.short_remark());
        remarked.map(line).collect()
    }

    pub(crate) fn markdown(&self) -> String {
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
            text.extend(
                lines
                    .iter()
                    .map(|line| format!("- {}\n", escape_markdown(line))),
            );
        }
        text
    }

    /// A test for each case, which fails if any of its measures regressed.
    pub(crate) fn junit(&self) -> String {
        let totals = format!(
            r#"name="hiersim check" tests="{}" failures="{}" errors="0""#,
            self.cases.len(),
            self.count(Verdict::Regressed)
        );
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals}>\n"
        );
        let lines = |findings: &mut dyn Iterator<Item = &Finding>| -> Vec<String> {
            findings
                .map(|found| escape_xml(&found.in_one_line()))
                .collect()
        };
        for case in &self.cases {
            let name = escape_xml(&case.name);
            xml += &format!("    <testcase classname=\"hiersim.check\" name=\"{name}\">\n");
            if let failures @ [first, ..] = &*lines(&mut case.with(Verdict::Regressed)) {
                let all = failures.join("\n");
                xml += &format!(
                    "      <failure type=\"regression\" message=\"{first}\">{all}</failure>\n"
                );
            }
            if case.with(Verdict::Noted).next().is_some() {
                xml += "      <skipped/>\n";
            }
            let all = lines(&mut case.findings.iter()).join("\n");
            xml += &format!("      <system-out>{all}</system-out>\n    </testcase>\n");
        }
        let differences: Vec<String> = self.differences.iter().map(|d| escape_xml(d)).collect();
        let differences = differences.join("\n");
        xml + &format!(
            "    <system-out>{differences}</system-out>\n  </testsuite>\n</testsuites>\n"
        )
    }
}

/// Underscores are left alone: inside a word, as ours are, they mark nothing.
fn escape_markdown(text: &str) -> String {
    let escape = |c: char| match c {
        '|' | '\\' | '*' | '`' | '<' | '[' => format!("\\{c}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// Job names come from traces, and XML has no way to write most control characters.
fn escape_xml(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '<' | '>' | '"' => format!("&#{};", u32::from(c)),
        '\u{fffe}' | '\u{ffff}' => " ".to_owned(),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}
