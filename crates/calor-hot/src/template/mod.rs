//! Compiles one template to a module.

mod expression;
mod mistyped_calls;
mod outputs;
mod resources;

use std::collections::HashSet;
use std::sync::Arc;

use calor_model::{Diagnostic, Expr, ExprKind, Map, Module, Name, Severity, Value, python};
use calor_source::{File, Node, Source, conceal};
use indexmap::IndexMap;
use parking_lot::Mutex;

use self::expression::ExpressionContext;
pub use self::resources::DELETION_POLICIES;
use crate::Purpose;
use crate::environment::Settings;
use crate::gather::with_keys;
use crate::parameters::Declarations;
use crate::report::Report;
use crate::version::Version;

/// The output that stands for a nested stack in `get_resource`.
pub(crate) const REFERENCE_OUTPUT: &str = "OS::stack_id";

/// Stands in for a type that cannot be told, so that mentions of its resource cause no more errors.
pub(crate) const ANY_TYPE: &str = "OS::Heat::None";

/// What all the templates of one stack are compiled with.
pub(crate) struct Stack {
    pub source: Arc<Source>,
    pub purpose: Purpose,
    pub parameter_defaults: Settings,
    /// The templates that `type` keys name, in the templates that are compiled so far.
    pub named: Mutex<HashSet<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Top,
    Nested,
    /// Nested, but given its parameters as a user gives them.
    Inline,
}

/// What the functions in one template can know before they run.
pub(crate) struct Context {
    pub source: Arc<Source>,
    pub purpose: Purpose,
    pub version: Version,
    /// The sections as they are written.
    pub parameters: Value,
    pub resources: Value,
    pub mappings: Value,
}

impl Context {
    pub(crate) fn has_parameter(&self, name: &str) -> bool {
        self.parameters.get(name).is_some()
    }

    pub(crate) fn has_resource(&self, name: &str) -> bool {
        self.resources.get(name).is_some()
    }
}

struct Compiler<'a> {
    context: Arc<Context>,
    /// The template's key.
    file: &'a str,
    role: Role,
    /// The conditions as they are written.
    conditions: &'a Map,
    report: Report,
}

/// Fails only if the file is no template at all. Other mistakes are in the module's diagnostics.
pub(crate) fn compile(
    stack: &Stack,
    key: &str,
    file: &File,
    role: Role,
) -> Result<(Module, Arc<Declarations>), Box<Diagnostic>> {
    let document = file.template().map_err(|error| conceal_default(error.clone()))?;
    let version = Version::of(&document.root, file.name())?;
    let root = &with_keys(&document.root, &mut |name| {
        let nested = stack.source.resolve(key, name);
        stack.named.lock().insert(nested.clone());
        nested
    })
    .unwrap_or_else(|| document.root.clone());
    let section = |name| &root.value()[version.word(name)];

    let mut report = Report::default();
    report.extend(&document.warnings);
    check_sections(&mut report, root, version);
    let declarations = Arc::new(Declarations::read(&mut report, stack, root, version, role));
    let context = Context {
        source: stack.source.clone(),
        purpose: stack.purpose,
        version,
        parameters: section("parameters").clone(),
        resources: section("resources").clone(),
        mappings: section("Mappings").clone(),
    };
    let conditions = section("conditions").entries();
    let mut compiler = Compiler { context: context.into(), file: key, role, conditions, report };
    let module = Module {
        name: file.name().to_owned(),
        description: description(root, version),
        immutable: declarations.immutable(),
        parameters: Some(declarations.clone()),
        conditions: compiler.conditions(root),
        resources: compiler.resources(root),
        outputs: compiler.outputs(root),
        reference_output: section("outputs").get(REFERENCE_OUTPUT).map(|_| REFERENCE_OUTPUT.into()),
        diagnostics: compiler.report.finish(),
    };
    Ok((module, declarations))
}

impl Compiler<'_> {
    fn conditions(&mut self, root: &Node) -> IndexMap<Name, Expr> {
        let name = self.context.version.word("conditions");
        let hint = "give it lines such as `name: {equals: [a, b]}`, or remove it";
        let entries =
            root.get(name).and_then(|section| self.report.map(section, &format!("`{name}`"), hint));
        let conditions = entries.unwrap_or_default().iter().map(|entry| {
            let condition = self.expression(&entry.value, ExpressionContext::CONDITION);
            let condition = if is_function(&condition) || entry.value.value().as_bool().is_some() {
                condition
            } else {
                let kind = entry.value.value().kind();
                let error = Diagnostic::error(
                    entry.value.span(),
                    format!("{kind} cannot define a condition"),
                );
                let hint = "give `true`, `false` or a function such as `equals`; to reuse another \
                            condition, write `{and: [name, true]}`";
                self.mistaken(error.with_hint(hint.to_owned()).into(), ExpressionContext::CONDITION)
            };
            (entry.key.clone(), condition)
        });
        conditions.collect()
    }
}

fn check_sections(report: &mut Report, root: &Node, version: Version) {
    report.check_keys(root, &version.sections(), "a template", Severity::Error, |key| match key {
        "conditions" if !version.is_cfn() => Some(version.upgrade_to(Version::Newton)),
        "resource_registry" | "parameter_defaults" => {
            Some("it belongs in an environment file, which is passed with `-e`".to_owned())
        }
        _ if root.value()[key].get(version.word("type")).is_some() => {
            Some("indent it under the section that it belongs to".to_owned())
        }
        _ => None,
    });
}

fn description(node: &Node, version: Version) -> Option<String> {
    let description = node.get(version.word("description"))?.value();
    python::truthy(description).then(|| python::str(description).into_owned())
}

fn is_function(expression: &Expr) -> bool {
    matches!(expression.kind(), ExprKind::Call { .. } | ExprKind::If { .. })
}

/// In a file that does not parse, any default may be a hidden parameter's.
fn conceal_default(error: Diagnostic) -> Diagnostic {
    let may_be_secret = error.span.file().is_some_and(|file| {
        let line = file.text().lines().nth(file.line(error.span.range().start) - 1);
        ["hidden", "NoEcho"].iter().any(|word| file.text().contains(word))
            && line.is_some_and(|line| line.to_lowercase().contains("default"))
    });
    if may_be_secret { conceal(error) } else { error }
}
