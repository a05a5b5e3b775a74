//! The whole file, as one target sees it.

use std::path::{Path, PathBuf};

use calor_core::StackKey;
use calor_model::{Diagnostic, Severity, did_you_mean};
use calor_source::{Disk, Node, Report, conceal, one_of};
use indexmap::IndexMap;

use crate::reader::{Reader, Text};
use crate::schema::Section;
use crate::{Input, Stack, order};

#[derive(Clone, Default)]
pub struct Project {
    /// Absolute. The paths here have it before them.
    pub folder: PathBuf,
    /// The one that was chosen.
    pub target: Option<String>,
    pub state: Option<Text>,
    pub cloud: Option<String>,
    pub region: Option<String>,
    pub rules: Vec<Text>,
    /// Lint codes.
    pub allow: Vec<Text>,
    /// Each after those that it needs.
    pub stacks: IndexMap<String, Stack>,
    pub targets: IndexMap<String, Target>,
}

/// What a target itself says of its place.
#[derive(Clone)]
pub struct Target {
    pub cloud: Option<String>,
    pub region: Option<String>,
}

impl Project {
    /// Gives what it understood, and every mistake.
    pub fn read(disk: &Disk, path: &str, target: Option<&str>) -> (Self, Vec<Diagnostic>) {
        let folder = Path::new(&disk.locate(path)).parent().map(Path::to_owned).unwrap_or_default();
        let mut reader = Reader { report: Report::default(), folder: &folder };
        let root = parse(&mut reader.report, disk, path).unwrap_or_default();
        let target = target.map(str::to_owned);
        let mut project = Self { folder: folder.clone(), target, ..Self::default() };
        reader.check_keys(&root, Section::Top, "a project file");
        project.allow = reader.texts_at(&root, "allow").unwrap_or_default();
        project.lay_over(&mut reader, &root);
        for entry in reader.entries(&root, "targets") {
            reader.check_keys(&entry.value, Section::Target, "a target");
            let [cloud, region] =
                ["cloud", "region"].map(|key| reader.text_at(&entry.value, key).map(|it| it.text));
            project.targets.insert(entry.key.to_string(), Target { cloud, region });
            if project.target.as_deref() == Some(&entry.key) {
                project.lay_over(&mut reader, &entry.value);
            }
        }
        let mut report = reader.report;
        project.require_whole(&mut report, &root);
        project.stacks = order::sort(&mut report, project.stacks);
        (project, report.finish())
    }

    fn lay_over(&mut self, reader: &mut Reader, node: &Node) {
        // A URL may hold a password.
        let url = node.get("state").filter(|it| it.as_str().is_some_and(|it| it.contains('@')));
        url.inspect(|url| url.span().hide());
        self.state = reader.text_at(node, "state").map(|it| reader.place(it)).or(self.state.take());
        self.cloud = reader.text_at(node, "cloud").map(|it| it.text).or(self.cloud.take());
        self.region = reader.text_at(node, "region").map(|it| it.text).or(self.region.take());
        self.rules.extend(reader.paths_at(node, "rules").unwrap_or_default());
        for entry in reader.entries(node, "stacks") {
            if let Err(rule) = StackKey::check_name(&entry.key) {
                let message = format!("`{}` cannot be a stack's name", entry.key);
                reader.report.error(&entry.key_span, message, rule);
            }
            reader.lay_over(self.stacks.entry(entry.key.to_string()).or_default(), entry);
        }
    }

    fn require_whole(&mut self, report: &mut Report, root: &Node) {
        let unknown = self.target.as_ref().filter(|it| !self.targets.contains_key(*it));
        if let Some(target) = unknown.filter(|_| !report.has_errors()) {
            let names: Vec<_> = self.targets.keys().map(String::as_str).collect();
            let span = root.entry("targets").map(|it| it.key_span.clone()).unwrap_or_default();
            let hint = (!names.is_empty()).then(|| one_of(target, &names));
            let message = format!("the project file has no target `{target}`");
            report.add(Diagnostic::error(&span, message).with_hint(hint));
        }
        let has_errors = report.has_errors();
        let names: Vec<_> = self.stacks.keys().cloned().collect();
        for (name, stack) in &mut self.stacks {
            stack.directives.target.clone_from(&self.target);
            if stack.template.is_none() && !has_errors {
                let hint = did_you_mean(name, names.iter().filter(|other| *other != name));
                let hint = hint.unwrap_or_else(|| "add `template: FILE`".to_owned());
                report.error(&stack.span, format!("stack `{name}` has no template"), hint);
            }
        }
    }

    /// A blueprint's outputs are left to the plan.
    fn check_outputs(&self, report: &mut Report, disk: &Disk) {
        for input in self.stacks.values().flat_map(Stack::inputs) {
            let Input::Output { stack, output } = input else { continue };
            let path = self.stacks.get(&stack.text).and_then(|it| it.template.as_ref());
            let Some(Ok(file)) = path.map(|path| disk.read(&path.text)) else { continue };
            let Ok(template) = file.template() else { continue };
            let (root, outputs) = (&template.root, template.root.value()["outputs"].entries());
            if root.get("heat_template_version").is_some() && !outputs.contains_key(&*output.text) {
                let message = format!("stack `{}` has no output `{}`", stack.text, output.text);
                let hint = did_you_mean(&output.text, outputs.keys());
                report.add(Diagnostic::error(&output.span, message).with_hint(hint));
            }
        }
    }
}

/// The file as it is with no target and then with each, and all the mistakes in it and in the
/// names of its files.
pub fn check(disk: &Disk, path: &str) -> (Vec<Project>, Vec<Diagnostic>) {
    let (mut report, names) = (Report::default(), Project::read(disk, path, None).0.targets);
    let targets = [None].into_iter().chain(names.keys().map(|name| Some(name.as_str())));
    let projects = targets.map(|target| {
        let (project, mistakes) = Project::read(disk, path, target);
        report.extend(&mistakes);
        project.stacks.values().for_each(|stack| report.extend(&stack.missing_files(disk)));
        project.rules.iter().filter_map(|it| it.unreadable(disk)).for_each(|it| report.add(it));
        project.check_outputs(&mut report, disk);
        project
    });
    (projects.collect(), report.finish())
}

/// What a template may get away with, such as a key that is given twice, is a mistake here.
fn parse(report: &mut Report, disk: &Disk, path: &str) -> Option<Node> {
    let file = disk.read(path).map_err(|error| report.add(*error)).ok()?;
    let document = file.document().map_err(|error| report.add(conceal(error.clone()))).ok()?;
    for warning in &document.warnings {
        report.add(conceal(Diagnostic { severity: Severity::Error, ..warning.clone() }));
    }
    Some(document.root.clone())
}
