//! Results as JUnit's XML: a suite for each file, and a case for each step.

use std::time::Duration;

use super::{Case, Failure, Verdict};
use crate::terminal::neutralise;

pub(crate) fn report(suites: &[(String, Vec<Case>)]) -> String {
    let all: Vec<_> = suites.iter().flat_map(|(_, cases)| cases).collect();
    let mut xml = r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned();
    xml += &format!("\n<testsuites name=\"calor\" {}>\n", totals(&all));
    for (path, cases) in suites {
        let (path, totals) = (attribute(path), totals(&Vec::from_iter(cases)));
        xml += &format!("  <testsuite name=\"{path}\" {totals}>\n");
        for Case { name, line, time, verdict } in cases {
            let (name, time) = (attribute(name), time.as_secs_f64());
            let line = line.map(|line| format!(" line=\"{line}\"")).unwrap_or_default();
            let ending = match verdict {
                Verdict::Passed => "/>".to_owned(),
                Verdict::Failed(failure) => told("failure", failure),
                Verdict::Broken(failure) => told("error", failure),
                Verdict::Skipped => "><skipped/></testcase>".to_owned(),
            };
            xml += &format!(
                "    <testcase name=\"{name}\" classname=\"{path}\" file=\"{path}\"{line} time=\"{time:.3}\"{ending}\n"
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn totals(cases: &[&Case]) -> String {
    let count = |name| cases.iter().filter(|case| case.verdict.name() == name).count();
    let [failures, errors, skipped] = ["failed", "error", "skipped"].map(count);
    let time = cases.iter().map(|case| case.time).sum::<Duration>().as_secs_f64();
    let tests = cases.len();
    format!(
        r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{time:.3}""#
    )
}

fn told(element: &str, Failure { reasons, output }: &Failure) -> String {
    let lines: Vec<_> = reasons.iter().map(|reason| reason.in_one_line()).collect();
    let message = attribute(lines.first().map_or("", String::as_str));
    let text = escape(&format!("{}\n\n{output}", lines.join("\n")), &['\n', '\t']);
    format!("><{element} message=\"{message}\">{}</{element}></testcase>", text.trim_end())
}

fn attribute(text: &str) -> String {
    escape(text, &[]).replace('"', "&quot;")
}

/// XML has no way to hold most control characters.
fn escape(text: &str, allowed: &[char]) -> String {
    let text = neutralise(text, allowed).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
