//! What a project file adds to validation: its own mistakes, and what its lint need not say.

use std::path::Path;
use std::sync::Arc;

use calor_model::Diagnostic;
use calor_project::{Input, Project, Stack};
use calor_resources::Resources;
use calor_source::{Disk, Given, Source, one_of};

use crate::lint::{self, Code, Finding};
use crate::source::{SourceOptions, Urls};

/// The command's own part in a check.
pub(crate) struct Validator<'a> {
    pub(crate) disk: &'a Disk,
    pub(crate) catalog: &'a Arc<Resources>,
    pub(crate) allowed: &'a [Code],
}

impl Validator<'_> {
    /// The file, and then each stack under `target`, or under every one. No secret is read.
    pub(crate) fn check_project(
        &self,
        path: &str,
        target: Option<&str>,
        given: &SourceOptions,
        urls: Urls,
    ) -> Vec<Finding> {
        let (mut projects, mut mistakes) = calor_project::check(self.disk, path);
        if target.is_some() {
            projects.retain(|project| project.target.as_deref() == target);
            mistakes.extend(Project::read(self.disk, path, target).1);
        }
        let codes = Code::ALL.map(Code::name);
        for code in projects.iter().take(1).flat_map(|project| &project.allow) {
            let message = format!("`{}` is not the code of a lint", code.text);
            let error =
                Diagnostic::error(&code.span, message).with_hint(one_of(&code.text, &codes));
            mistakes.extend(Code::named(&code.text).is_none().then_some(error));
        }
        projects.retain(|_| mistakes.is_empty());
        let stacks =
            projects.iter().flat_map(|it| it.stacks.values().map(move |stack| (it, stack)));
        let found = stacks.flat_map(|(project, stack)| match self.read(stack, given, urls) {
            Ok(source) => {
                let allowed = self.allowed_in(project);
                let is_protected = |address: &_| stack.directives.protects(address);
                let settings = lint::Settings {
                    allowed: &allowed,
                    is_protected: &is_protected,
                    entry: Some(stack),
                };
                lint::check(&source, self.catalog, &settings)
            }
            Err(error) => vec![Finding::from(*error)],
        });
        mistakes.into_iter().map(Finding::from).chain(found).collect()
    }

    /// A template by itself. What the nearest project file protects or allows is not warned of.
    pub(crate) fn check_template(&self, path: &str, source: &Source) -> Vec<Finding> {
        let path = self.disk.locate(path);
        let nearest = Path::new(&path).parent().and_then(super::nearest);
        let project = nearest.map(|it| Project::read(self.disk, &it.to_string_lossy(), None).0);
        let project = project.unwrap_or_default();
        let is_its = |stack: &&Stack| {
            stack.template.as_ref().is_some_and(|it| self.disk.locate(&it.text) == path)
        };
        let stacks: Vec<_> = project.stacks.values().filter(is_its).collect();
        let is_protected = |address: &_| stacks.iter().any(|it| it.directives.protects(address));
        let allowed = self.allowed_in(&project);
        let settings =
            lint::Settings { allowed: &allowed, is_protected: &is_protected, entry: None };
        lint::check(source, self.catalog, &settings)
    }

    fn allowed_in(&self, project: &Project) -> Vec<Code> {
        let listed = project.allow.iter().filter_map(|code| Code::named(&code.text));
        listed.chain(self.allowed.iter().copied()).collect()
    }

    fn read(&self, stack: &Stack, given: &SourceOptions, urls: Urls) -> crate::source::Read {
        let mut options = given.under(stack);
        for (is_secret, parameters) in [(false, &stack.parameters), (true, &stack.secrets)] {
            for (name, parameter) in parameters {
                let value = match &parameter.input {
                    Input::Literal(value) => value.clone(),
                    input => input.stand_in(),
                };
                options.list(
                    is_secret,
                    name,
                    Given { span: parameter.span.clone(), ..value.into() },
                );
            }
        }
        // The command has reported what is wrong with its own options.
        let inputs = options.inputs(self.disk).unwrap_or_default();
        options.read(self.disk, options.template.as_deref().unwrap_or_default(), &inputs, urls)
    }
}
