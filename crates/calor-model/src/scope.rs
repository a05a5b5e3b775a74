use crate::{Diagnostic, DiagnosticKind, Name, Redactions, Span, Value};

/// What an expression can see: one instance of a module. The engine provides it.
///
/// Errors come back without a span; the evaluator gives them that of the call.
pub trait Scope {
    /// A parameter's bound value, if the module has that parameter.
    fn parameter(&self, name: &str) -> Option<Value>;

    /// A named condition: a boolean, or unknown.
    fn condition(&self, name: &str) -> Result<Value, EvalError>;

    /// The value that stands for a resource, usually its id.
    fn reference(&self, resource: &str) -> Result<Value, EvalError>;

    fn attribute(&self, resource: &str, name: &str, path: &[Value]) -> Result<Value, EvalError>;

    /// A map of every attribute of a resource but `show`.
    fn attributes(&self, resource: &str) -> Result<Value, EvalError>;

    /// What the steps of other resources have left with this one, such as runtime properties.
    /// Reading it orders nothing.
    fn shared(&self, _resource: &str) -> Value {
        Value::unknown()
    }

    /// The properties in a resource's record; null if it is yet to be made.
    fn recorded_properties(&self, _resource: &str) -> Value {
        Value::unknown()
    }

    /// The `metadata`, `deletion_policy` and `update_policy` of the resource that this instance
    /// implements, as a map. The top of a stack has none.
    fn facade(&self) -> Option<Value>;

    fn stack(&self) -> StackIdentity;

    /// The list of the cloud's availability zones, or unknown.
    fn availability_zones(&self) -> Value {
        Value::unknown()
    }

    /// Where functions that splice text say how they made a secret one, if anybody is to see that.
    fn redactions(&self) -> Option<&Redactions> {
        None
    }

    /// Counts steps of work, and bytes that were built. It fails once the stack has had its share.
    fn spend(&self, _steps: usize, _bytes: usize) -> Result<(), EvalError> {
        Ok(())
    }

    /// Reports a slip that does not stop evaluation. Repeats are dropped.
    fn warn(&self, warning: Diagnostic);
}

/// Who a module instance is. Each field is a string, or unknown before the stack exists.
#[derive(Clone, Debug)]
pub struct StackIdentity {
    pub name: Value,
    pub id: Value,
    pub project_id: Value,
    pub region: Value,
}

/// A mention of a resource, which orders whoever makes it after that resource.
#[derive(Clone, Debug)]
pub struct Reference {
    pub resource: Name,
    pub span: Span,
}

/// Why an expression has no value.
#[derive(Clone, Debug)]
pub struct EvalError {
    pub diagnostic: Box<Diagnostic>,
    /// The mistake refuses the stack even in an output, where most only fail that output.
    pub refuses_stack: bool,
}

impl StackIdentity {
    /// The three names in one, as CloudFormation writes them.
    pub fn arn(&self) -> Value {
        match [&self.project_id, &self.name, &self.id].map(Value::as_str) {
            [Some(project), Some(name), Some(id)] => {
                format!("arn:openstack:heat::{project}:stacks/{name}/{id}").into()
            }
            _ => self.id.derived_unknown().unwrap_or_else(Value::unknown),
        }
    }
}

impl EvalError {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::error(&Span::default(), message).into()
    }

    pub fn with_hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.diagnostic.hint = hint.into().or(self.diagnostic.hint);
        self
    }

    pub fn with_kind(mut self, kind: DiagnosticKind) -> Self {
        self.diagnostic.kind = kind;
        self
    }

    pub fn refusing_stack(self) -> Self {
        Self { refuses_stack: true, ..self }
    }

    /// Points the error at `span`, unless it already points somewhere.
    pub fn at(mut self, span: &Span) -> Self {
        self.diagnostic.span = self.diagnostic.span.or(span).clone();
        self
    }
}

impl From<Diagnostic> for EvalError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic: Box::new(diagnostic), refuses_stack: false }
    }
}
