//! Compiles a whole stack.

use std::sync::Arc;

use calor_model::{Diagnostic, Module, Program, Severity, Span};
use calor_source::{Purpose, ReadError, Source, Unread};

use crate::environment::Environment;
use crate::linker::Names;
use crate::report::Report;
use crate::template::{self, Role, Stack};

/// Never fails: what is wrong is in the diagnostics of the program and of its modules.
pub fn compile(source: &Source, purpose: Purpose) -> Program {
    let mut report = Report::default();
    report_unread(&mut report, source, purpose);
    let Environment { parameters, parameter_defaults, registry } =
        Environment::read(&mut report, source);
    let stack = Stack {
        source: Arc::new(source.clone()),
        purpose,
        parameter_defaults,
        named: Default::default(),
    };
    let missing = || {
        Diagnostic::error(&Span::default(), "the stack's template is not among its files").into()
    };
    let top = source.file(&source.template).ok_or_else(missing);
    let (root, (parameters, lookups)) = match top
        .and_then(|file| template::compile(&stack, &source.template, file, Role::Top))
    {
        Ok((module, declarations)) => {
            (module, declarations.bind_given(&mut report, &parameters, &stack.parameter_defaults))
        }
        Err(error) => {
            report.add(*error);
            (Module { name: source.template.clone(), ..Module::default() }, Default::default())
        }
    };
    let linker = Arc::new(Names::top(stack, registry));
    let (secrets, diagnostics) = (Vec::new(), report.finish());
    Program { root: root.into(), parameters, secrets, lookups, linker, diagnostics }
}

pub(crate) fn report_unread(report: &mut Report, source: &Source, purpose: Purpose) {
    for (key, unread) in source.unread() {
        let severity = if purpose.excuses(unread) { Severity::Warning } else { Severity::Error };
        report.add(Diagnostic { severity, ..unread_error(key, unread) });
    }
}

pub(crate) fn unread_error(key: &str, Unread { span, error }: &Unread) -> Diagnostic {
    let (message, hint) = match error {
        ReadError::NotFound { .. } if span.file().is_some() => (
            error.to_string(),
            Some("a path starts from the folder of the file that it is written in".to_owned()),
        ),
        ReadError::NotFound { .. } => (error.to_string(), None),
        _ => (format!("cannot read `{key}`: {error}"), None),
    };
    Diagnostic::error(span, message).with_hint(hint).with_hint(error.hint())
}
