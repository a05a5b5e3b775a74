//! Turns a step into runs of calor.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use calor_model::{Diagnostic, Map, Value};
use calor_project::Project;
use calor_source::Disk;

use super::bench::{Bench, Ran, option};
use super::revision::Checkout;
use super::{Action, Failure, Goal, Step, Subject, Test, Verdict};
use crate::refusal;

/// What a template's stack is called.
const STACK: &str = "test";

/// Printed before a command in a server, whose status could else be taken for calor's own.
const ENTERED: &str = "entered";

const BETWEEN_TRIES: Duration = Duration::from_secs(1);

pub(super) struct Runner<'a> {
    disk: &'a Disk,
    test: &'a Test,
    bench: &'a Bench,
    /// By revision.
    checkouts: HashMap<&'a str, Checkout>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(disk: &'a Disk, test: &'a Test, bench: &'a Bench) -> Self {
        Self { disk, test, bench, checkouts: HashMap::new() }
    }

    pub(super) async fn take(&mut self, step: &'a Step) -> Verdict {
        match self.attempt(step).await {
            Ok(Failure { reasons, .. }) if reasons.is_empty() => Verdict::Passed,
            Ok(failure) => Verdict::Failed(failure),
            Err(error) => {
                let placed =
                    |it: Diagnostic| Diagnostic { span: it.span.or(&step.span).clone(), ..it };
                let reasons = refusal::diagnostics(&error).into_iter().map(placed).collect();
                Verdict::Broken(Failure { reasons, output: String::new() })
            }
        }
    }

    async fn attempt(&mut self, step: &'a Step) -> Result<Failure> {
        let name = match &self.test.subject {
            Subject::Template(_) => STACK,
            Subject::Listed { name, .. } => name,
        };
        let mut arguments = match &step.action {
            Action::Plan(goal) => [words(&["plan", name]), self.prepare(goal).await?].concat(),
            Action::Up(goal) => [words(&["up", name, "-y"]), self.prepare(goal).await?].concat(),
            Action::Down => {
                [words(&["down", name, "-y"]), self.project(None), self.rules()].concat()
            }
            Action::Shell { server, command, patience } => {
                let script = format!("echo {ENTERED}; exec sh -ec \"$0\"");
                let words = words(&["shell", name, server, "--", "sh", "-c", &script, command]);
                return self.in_server(step, &words, *patience).await;
            }
        };
        arguments.push("--format=json".into());
        let ran = self.bench.run(&arguments).await?;
        let stack = self.bench.read(name).await?;
        let reasons = step.expectation.judge(&step.span, &ran, stack.as_ref());
        Ok(Failure { reasons, output: ran.stderr })
    }

    /// A server goes on booting after its stack is complete, so the command may be tried again.
    async fn in_server(
        &self,
        step: &Step,
        words: &[OsString],
        patience: Duration,
    ) -> Result<Failure> {
        let started = Instant::now();
        loop {
            let mut ran = self.bench.run(words).await?;
            let reasons =
                match ran.stdout.strip_prefix(ENTERED).and_then(|it| it.strip_prefix('\n')) {
                    Some(own) => {
                        ran.stdout = own.to_owned();
                        step.expectation.judge_command(&step.span, &ran)
                    }
                    None => vec![Diagnostic::error(&step.span, "the command could not be run")],
                };
            if reasons.is_empty() || started.elapsed() >= patience {
                return Ok(Failure { reasons, output: ran.stdout + &ran.stderr });
            }
            self.bench.stop.run_until_cancelled(tokio::time::sleep(BETWEEN_TRIES)).await;
        }
    }

    /// Brings up what the stack needs, and gives the options that say what it is to become.
    async fn prepare(&mut self, goal: &'a Goal) -> Result<Vec<OsString>> {
        let (test, revision) = (self.test, goal.revision.as_deref());
        let (Subject::Template(file) | Subject::Listed { project_file: file, .. }) = &test.subject;
        if let Some(revision) = revision.filter(|it| !self.checkouts.contains_key(it)) {
            let copy = self.bench.path(&format!("revision-{}", self.checkouts.len()));
            self.checkouts.insert(revision, Checkout::make(file, revision, copy)?);
        }
        let mut options = self.project(revision);
        options.extend(test.images.as_ref().map(|_| "--guests=boot".into()));
        for need in self.needs(revision) {
            let ran =
                self.bench.run(&[words(&["up", &need, "-y"]), options.clone()].concat()).await;
            let outcome = ran.and_then(Ran::succeeded);
            outcome.with_context(|| format!("it needs stack `{need}`, which did not come up"))?;
        }
        if let Subject::Template(template) = &test.subject {
            options.push(option("template", self.place(revision, template)));
        }
        let environments = test.given.environments.iter().chain(&goal.given.environments);
        options.extend(environments.map(|it| option("environment", self.place(revision, it))));
        options.extend(self.values("inputs", &test.given.parameters, &goal.given.parameters)?);
        options.extend(self.values("secrets", &test.given.secrets, &goal.given.secrets)?);
        options.extend(goal.allowed_losses.iter().map(|it| option("allow-data-loss", it)));
        // An old revision need not keep today's rules.
        options.extend(self.rules().into_iter().filter(|_| revision.is_none()));
        Ok(options)
    }

    /// The stacks that it needs, near or far, each after its own.
    fn needs(&self, revision: Option<&str>) -> Vec<String> {
        let Subject::Listed { project_file, name, target } = &self.test.subject else {
            return Vec::new();
        };
        let path = self.place(revision, project_file);
        // The step itself tells of any mistake in the file.
        let (project, _) = Project::read(self.disk, &path.to_string_lossy(), target.as_deref());
        let mut wanted = HashSet::from([name.as_str()]);
        for (name, stack) in project.stacks.iter().rev() {
            if wanted.contains(name.as_str()) {
                wanted.extend(stack.needs().map(|need| need.text.as_str()));
            }
        }
        let needs = project.stacks.keys().filter(|it| *it != name && wanted.contains(it.as_str()));
        needs.cloned().collect()
    }

    fn project(&self, revision: Option<&str>) -> Vec<OsString> {
        let Subject::Listed { project_file, target, .. } = &self.test.subject else {
            return Vec::new();
        };
        let file = option("project-file", self.place(revision, project_file));
        [file].into_iter().chain(target.iter().map(|target| option("on", target))).collect()
    }

    fn rules(&self) -> Vec<OsString> {
        self.test.rules.iter().map(|path| option("rules", path)).collect()
    }

    /// In a file, since the command line has no types.
    fn values(&self, kind: &str, shared: &Map, own: &Map) -> Result<Option<OsString>> {
        let mut values = shared.clone();
        values.extend(own.clone());
        values.retain(|_, value| !value.is_null());
        if values.is_empty() {
            return Ok(None);
        }
        let path = self.bench.path(&format!("{kind}.yaml"));
        let text = calor_source::dump_yaml(&Value::from(values));
        fs_err::write(&path, text.context("could not write the values as YAML")?)?;
        Ok(Some(option(kind, path)))
    }

    fn place(&self, revision: Option<&str>, path: &Path) -> PathBuf {
        let checkout = revision.and_then(|revision| self.checkouts.get(revision));
        checkout.map_or_else(|| path.to_owned(), |checkout| checkout.place(path))
    }
}

fn words(words: &[&str]) -> Vec<OsString> {
    words.iter().map(OsString::from).collect()
}
