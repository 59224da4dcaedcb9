//! A comparison as JUnit XML, which CI systems show as a list of tests.

use std::io;

use hiersim_base::input::printable;
use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use super::comparison::{CaseReport, Comparison, Finding, Verdict};

type Xml = Writer<Vec<u8>>;

impl Comparison {
    /// A test for each case, which fails if any of its measures regressed.
    pub fn junit(&self) -> String {
        let mut xml = Writer::new_with_indent(Vec::new(), b' ', 4);
        self.write_junit(&mut xml).expect("memory takes any text");
        String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
    }

    fn write_junit(&self, xml: &mut Xml) -> io::Result<()> {
        let count = |verdict| {
            let cases = self.cases.iter().filter(|case| case.verdict() == verdict);
            cases.count().to_string()
        };
        let tests = self.cases.len().to_string();
        let (failures, skipped) = (count(Verdict::Regressed), count(Verdict::New));
        let totals = [
            ("name", "hiersim check"),
            ("tests", &tests),
            ("skipped", &skipped),
            ("errors", "0"),
            ("failures", &failures),
        ];
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let suites = xml.create_element("testsuites").with_attributes(totals);
        suites.write_inner_content(|xml| {
            let suite = xml.create_element("testsuite").with_attributes(totals);
            suite.write_inner_content(|xml| {
                self.cases
                    .iter()
                    .try_for_each(|case| write_case(xml, case))?;
                write_output(xml, &self.differences)
            })?;
            Ok(())
        })?;
        Ok(())
    }
}

fn write_case(xml: &mut Xml, case: &CaseReport) -> io::Result<()> {
    let name = allowed(&case.name);
    let test = (xml.create_element("testcase"))
        .with_attributes([("name", name.as_str()), ("classname", "hiersim.check")]);
    test.write_inner_content(|xml| {
        let regressed = case.with(Verdict::Regressed);
        let failures: Vec<String> = regressed.map(Finding::in_words).collect();
        if let Some(first) = failures.first() {
            xml.create_element("failure")
                .with_attributes([("message", allowed(first).as_str()), ("type", "regression")])
                .write_text_content(BytesText::new(&allowed(&failures.join("\n"))))?;
        } else if case.verdict() == Verdict::New {
            xml.create_element("skipped").write_empty()?;
        }
        let all: Vec<String> = case.findings.iter().map(Finding::in_words).collect();
        write_output(xml, &all)
    })?;
    Ok(())
}

fn write_output(xml: &mut Xml, lines: &[String]) -> io::Result<()> {
    let output = xml.create_element("system-out");
    output.write_text_content(BytesText::new(&allowed(&lines.join("\n"))))?;
    Ok(())
}

/// XML has no way to write control characters, or these two.
fn allowed(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], " ")
}
