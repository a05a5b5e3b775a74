//! Tests of a stack: `*.test.yaml` files, each run on a sandbox and a state of its own.
//!
//! `file` reads a [`Test`]. Each of its steps is a run of calor itself on a `bench`, and
//! `expectation` compares what came of it with what the file says.

mod bench;
mod expectation;
mod file;
pub(crate) mod junit;
mod project;
mod revision;
mod steps;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use calor_model::{Diagnostic, Map, Span};
use calor_source::Disk;
use indexmap::IndexMap;
use tokio_util::sync::CancellationToken;

use self::bench::Bench;
use self::expectation::Expectation;
pub(crate) use self::project::adapt;
use self::steps::Runner;
use crate::options::Options;
use crate::refusal;

/// Its paths are absolute.
struct Test {
    subject: Subject,
    given: Given,
    rules: Vec<PathBuf>,
    sandbox_options: Option<String>,
    sandbox_names: Option<PathBuf>,
    /// Some if its servers boot: each image's disk, by name.
    images: Option<IndexMap<String, PathBuf>>,
    steps: Vec<Step>,
}

enum Subject {
    Template(PathBuf),
    Listed { project_file: PathBuf, name: String, target: Option<String> },
}

#[derive(Default)]
struct Given {
    environments: Vec<PathBuf>,
    /// In a step, null takes the test's value away.
    parameters: Map,
    secrets: Map,
}

struct Step {
    name: String,
    span: Span,
    action: Action,
    expectation: Expectation,
}

enum Action {
    Plan(Goal),
    Up(Goal),
    Down,
    Shell { server: String, command: String, patience: Duration },
}

struct Goal {
    given: Given,
    /// The files are taken as git has them there.
    revision: Option<String>,
    allowed_losses: Vec<String>,
}

/// What the command line says for all tests.
pub(crate) struct Conditions<'a> {
    pub(crate) options: &'a Options,
    pub(crate) images: IndexMap<String, PathBuf>,
    /// For each run of calor.
    pub(crate) timeout: Duration,
    pub(crate) stop: CancellationToken,
}

/// How one step went.
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) line: Option<usize>,
    pub(crate) time: Duration,
    pub(crate) verdict: Verdict,
}

pub(crate) enum Verdict {
    Passed,
    Failed(Failure),
    /// The file has a mistake, or the bench could not be set up or cleared.
    Broken(Failure),
    /// An earlier step did not pass.
    Skipped,
}

#[derive(Default)]
pub(crate) struct Failure {
    pub(crate) reasons: Vec<Diagnostic>,
    /// What calor, or the command in a server, printed.
    pub(crate) output: String,
}

/// Runs the file at `path`. `observe` is told of each case as it ends.
pub(crate) async fn run(
    disk: &Disk,
    path: &str,
    conditions: &Conditions<'_>,
    observe: impl Fn(&Case),
) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut note = |case| {
        observe(&case);
        cases.push(case);
    };
    let prepared = file::read(disk, path, conditions)
        .and_then(|test| Ok((Bench::new(&test, conditions)?, test)));
    let (bench, test) = match &prepared {
        Ok(prepared) => prepared,
        Err(error) => {
            note(Case::broken("the file", error));
            return cases;
        }
    };
    match bench.add_images(test).await {
        Err(error) => note(Case::broken("adding images", &error)),
        Ok(()) => {
            let (mut runner, mut has_failed) = (Runner::new(disk, test, bench), false);
            for step in &test.steps {
                let started = Instant::now();
                let verdict = if has_failed { Verdict::Skipped } else { runner.take(step).await };
                has_failed = !matches!(verdict, Verdict::Passed);
                let (name, line) = (step.name.clone(), step.span.line());
                note(Case { name, line, time: started.elapsed(), verdict });
            }
        }
    }
    if let Err(error) = bench.clear(test).await {
        note(Case::broken("clearing up", &error));
    }
    cases
}

impl Case {
    fn broken(name: &str, error: &anyhow::Error) -> Self {
        let failure = Failure { reasons: refusal::diagnostics(error), output: String::new() };
        Self {
            name: name.to_owned(),
            line: None,
            time: Duration::ZERO,
            verdict: Verdict::Broken(failure),
        }
    }
}

impl Verdict {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed(_) => "failed",
            Self::Broken(_) => "error",
            Self::Skipped => "skipped",
        }
    }

    pub(crate) fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) | Self::Broken(failure) => Some(failure),
            Self::Passed | Self::Skipped => None,
        }
    }
}
