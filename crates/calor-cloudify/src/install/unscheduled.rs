//! The operations that no install, update or uninstall reaches, and the templates that scripts
//! render: gathers what they need, and warns of what will never work.

use calor_model::{Diagnostic, Name, Severity, SourceFile, Span};

use super::scripts::{Runner, fetches};
use super::workflow::occasion_of;
use super::{Layout, Occasion, Task};
use crate::blueprint::{InterfaceOperation, Template};

const TEMPLATE_ENDINGS: [&str; 3] = [".j2", ".jinja", ".jinja2"];

impl<'a> Layout<'a> {
    pub(super) fn check_unscheduled(&mut self) {
        for (number, node) in self.blueprint.nodes.values().enumerate() {
            for (name, operation) in &node.operations {
                self.check_operation(node, name, operation, false);
                if let Some(runner) = Runner::of(operation) {
                    self.graph.scripted.insert(number);
                    let first = self.instances.of_node(number).next();
                    first.inspect(|it| self.gather(self.request(*it, name, operation), runner));
                }
            }
            for link in &node.relationships {
                for (name, operation) in
                    link.source_operations.iter().chain(&link.target_operations)
                {
                    self.check_operation(node, name, operation, true);
                    if Runner::of(operation).is_some() {
                        self.graph.scripted.extend([number, link.target]);
                    }
                }
            }
        }
        self.check_templates();
    }

    pub(super) fn request(
        &self,
        instance: usize,
        name: &'a str,
        operation: &'a InterfaceOperation,
    ) -> Task<'a> {
        Task {
            name,
            operation,
            place: self.place(instance),
            instance,
            link: None,
            occasion: Occasion::Request,
        }
    }

    fn check_operation(
        &mut self,
        node: &Template,
        name: &Name,
        operation: &InterfaceOperation,
        is_of_link: bool,
    ) {
        let is_script = Runner::of(operation).is_some();
        let short = name.trim_start_matches("cloudify.interfaces.");
        let (predicate, hint) = match occasion_of(name, is_of_link) {
            Some(occasion) if is_script || occasion != Occasion::Update => return,
            _ if operation.is_built_in => return,
            _ if !is_script => {
                ("never runs", "calor runs it only if it is a script or a fabric task".to_owned())
            }
            _ if is_of_link => {
                let hint = "of a relationship, calor runs `preconfigure`, `postconfigure`, `establish`, `update` and `unlink`";
                ("never runs", hint.to_owned())
            }
            // An interface of the author's own is meant to be run on request.
            _ if short == &**name => return,
            _ => ("never runs by itself", format!("run it with `calor run STACK {short}`")),
        };
        let message = format!("the `{short}` operation of node `{}` {predicate}", node.name);
        self.lowering.report.warn(&operation.span, message, hint);
    }

    /// `calor run` has only the stored files. A missing one stands in the way of nothing else.
    fn gather(&mut self, task: Task, runner: Runner) {
        if occasion_of(task.name, false).is_some() {
            return;
        }
        let outer = std::mem::take(self.lowering.report);
        let (_, text) = self.script_file(task, runner);
        for found in std::mem::replace(self.lowering.report, outer).finish() {
            self.lowering.report.add(Diagnostic { severity: Severity::Warning, ..found });
        }
        if fetches(runner, &text) {
            self.lowering.files.needs_folder.set(true);
        }
    }

    /// A file is taken for a template if a line that renders names it, or by its ending.
    fn check_templates(&mut self) {
        let source = self.lowering.files.source;
        let renders = |line: &&str| line.contains("-and-render") || line.contains("_and_render");
        let lines = source.files().flat_map(|(_, file)| file.text().lines()).filter(renders);
        let words =
            lines.flat_map(|line| line.split([' ', '\t', '"', '\'', '(', ')', ',', '`', '=']));
        let named: Vec<_> = words.map(|word| word.trim_start_matches("./")).collect();
        let is_template =
            |key: &str| named.contains(&key) || TEMPLATE_ENDINGS.iter().any(|it| key.ends_with(it));
        for (_, file) in source.files().filter(|(key, _)| !named.is_empty() && is_template(key)) {
            let Err((line, why)) = calor_source::check_jinja(file.text()) else { continue };
            let before = file.text().split_inclusive('\n').take(line.saturating_sub(1));
            let start = before.map(str::len).sum();
            let span = Span::new(&SourceFile::new(file.name(), file.text().clone()), start..start);
            let hint = "a script that renders it will fail";
            self.lowering.report.warn(&span, format!("this is not a Jinja template: {why}"), hint);
        }
    }
}
