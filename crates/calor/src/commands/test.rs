use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::options::Options;
use crate::refusal::Refusal;
use crate::render::{count, diagnostics, duration};
use crate::signals::{EXIT_AT_ONCE, Signals};
use crate::terminal::{self, BOLD, DIM, GREEN, RED, Text};
use crate::testing::{self, Case, Conditions, Verdict, junit};
use crate::{Exit, files, source};

const ENDINGS: [&str; 2] = [".test.yaml", ".test.yml"];

#[derive(Args)]
pub(crate) struct Test {
    /// Tests, and folders to search for `*.test.yaml`
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<String>,

    /// Write the results here, as JUnit's XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// A disk for the tests whose servers boot
    #[arg(long = "image", value_name = "NAME=PATH")]
    images: Vec<String>,

    /// Fail a step that takes longer than this
    #[arg(long, value_name = "MINUTES", default_value = "15")]
    #[arg(value_parser = crate::operation::minutes)]
    timeout: Duration,
}

impl Test {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        if options.os_cloud.is_some() || options.os_region_name.is_some() || options.show_secrets {
            let message =
                "a test runs on its own sandbox, and takes no cloud, region or `--show-secrets`";
            return Err(Refusal::usage(message).into());
        }
        let images = self.images.iter().map(|pair| {
            let (name, path) = source::split(pair, "`--image` takes NAME=PATH")?;
            Ok((name.to_owned(), std::path::absolute(path)?))
        });
        let images = images.collect::<Result<_>>()?;
        let conditions = Conditions { options, images, timeout: self.timeout, stop: at_signal()? };
        let (disk, mut suites) = (source::disk()?, Vec::new());
        for path in self.files()? {
            if conditions.stop.is_cancelled() {
                break;
            }
            terminal::say(BOLD, &path);
            let cases = testing::run(&disk, &path, &conditions, tell).await;
            suites.push((path, cases));
        }
        if let Some(path) = &self.junit {
            fs_err::write(path, junit::report(&suites))?;
        }
        let has_passed =
            |cases: &[Case]| cases.iter().all(|it| matches!(it.verdict, Verdict::Passed));
        let failed = suites.iter().filter(|(_, cases)| !has_passed(cases)).count();
        let passes = failed == 0 && !conditions.stop.is_cancelled();
        if options.wants_json() {
            let tests = suites.iter().map(|(path, cases)| {
                let steps: Vec<_> = cases.iter().map(json).collect();
                json!({"file": path, "passed": has_passed(cases), "steps": steps})
            });
            terminal::print_json(&json!({"passed": passes, "tests": tests.collect::<Vec<_>>()}))?;
        }
        let tests = count(suites.len(), "test");
        match passes {
            true => terminal::say(GREEN.bold(), format_args!("{tests} passed")),
            false => terminal::say(RED.bold(), format_args!("{failed} of {tests} failed")),
        }
        Ok(if passes { Exit::Success } else { Exit::Failure })
    }

    fn files(&self) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for path in &self.paths {
            if !Path::new(path).is_dir() {
                found.push(path.clone());
                continue;
            }
            let mut inside = files::search(Path::new(path), &ENDINGS)?;
            if inside.is_empty() {
                return Err(Refusal::new(format!("there is no `*.test.yaml` in `{path}`")).into());
            }
            found
                .extend(inside.drain(..).map(|it| it.strip_prefix("./").unwrap_or(&it).to_owned()));
        }
        Ok(found)
    }
}

/// The first signal lets the running test clear up after itself.
fn at_signal() -> Result<CancellationToken> {
    let (mut signals, stop) = (Signals::catch()?, CancellationToken::new());
    let stopper = stop.clone();
    tokio::spawn(async move {
        signals.next().await;
        stopper.cancel();
        signals.next().await;
        std::process::exit(EXIT_AT_ONCE);
    });
    Ok(stop)
}

fn tell(case: &Case) {
    let style = match case.verdict {
        Verdict::Passed => GREEN,
        Verdict::Skipped => DIM,
        Verdict::Failed(_) | Verdict::Broken(_) => RED,
    };
    let mut text = Text::default();
    text.indent(2).add(style, format_args!("{:9}", case.verdict.name())).plain(&case.name);
    if matches!(case.verdict, Verdict::Passed | Verdict::Failed(_)) {
        text.add(DIM, format_args!(" in {}", duration(case.time)));
    }
    text.end();
    let Some(failure) = case.verdict.failure() else { return text.report() };
    for line in failure.output.trim_end().lines() {
        text.indent(4).add(DIM, "│ ").plain(line).end();
    }
    text.end().report();
    diagnostics::print(&failure.reasons);
}

fn json(case: &Case) -> serde_json::Value {
    let reasons = case.verdict.failure().into_iter().flat_map(|failure| &failure.reasons);
    let reasons: Vec<_> = reasons.map(|it| diagnostics::json(&it.clone().into())).collect();
    json!({"name": case.name, "result": case.verdict.name(), "diagnostics": reasons})
}
