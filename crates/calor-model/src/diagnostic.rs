use std::fmt;

use crate::{Address, Name, Span};

/// Something wrong with the user's files. Its texts never hold a secret.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub kind: DiagnosticKind,
    /// For people to read: nothing acts on it.
    pub message: String,
    pub span: Span,
    /// What to change.
    pub hint: Option<String>,
    pub notes: Vec<Note>,
    /// The line may spell out a secret, so it is named but not quoted.
    pub hide_excerpt: bool,
    /// A parameter's placeholder may be all that is wrong, so validation only warns of it.
    pub is_provisional: bool,
}

/// What is wrong, where a front end has a name or advice of its own for that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DiagnosticKind {
    #[default]
    Other,
    /// A declared parameter was given no value.
    MissingParameter(Name),
    /// A template mentions a parameter that it does not declare.
    UndeclaredParameter(Name),
    /// The top template was given a value for a parameter that it does not declare.
    SurplusParameter(Name),
    ImmutableParameter,
    UnknownTemplateVersion,
    UnknownResource,
    /// No known type has a name like it.
    UnknownType,
    UnimplementedType,
    /// The change takes a new resource, which the type makes only when asked to.
    NeedsReplacement(Address),
    /// The cloud would refuse it, as far as asking ahead can tell.
    Misfit,
    /// The cloud has put the resource in this status, for this cause. The cause is not masked.
    InError {
        status: Name,
        cause: Name,
    },
    /// The cloud answered a request with this HTTP status.
    Refused(u16),
    /// The stack has used up its budget, after which every expression fails.
    OverBudget,
}

/// A further fact about a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    Text(String),
    /// It was found in this resource of a nested template or group.
    InResource(Address),
    /// It was passed up through an output of a nested template.
    InOutput {
        output: Name,
        resource: Name,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// Something wrong inside a value. [`crate::Expr::explain`] finds where that part was written.
#[derive(Clone, Debug)]
pub struct Problem {
    pub severity: Severity,
    pub path: Vec<Step>,
    /// The last key of the path is at fault, not its value.
    pub at_key: bool,
    pub message: String,
    pub hint: Option<String>,
    /// The part at fault is a secret, which its line may spell out.
    pub hide_excerpt: bool,
    /// The value lacks a format, as a default like `YOUR ADDRESS HERE` does.
    pub may_be_placeholder: bool,
    /// It matters only if the resource is made or rebuilt, or the property at fault changes.
    pub only_when_applied: bool,
}

/// One step into a map or a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum Step {
    Key(Name),
    Index(usize),
}

impl Diagnostic {
    pub fn error(span: &Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            kind: DiagnosticKind::Other,
            message: message.into(),
            span: span.clone(),
            hint: None,
            notes: Vec::new(),
            hide_excerpt: false,
            is_provisional: false,
        }
    }

    pub fn warning(span: &Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    pub fn with_kind(self, kind: DiagnosticKind) -> Self {
        Self { kind, ..self }
    }

    /// Takes a `String` or an `Option` of one, such as [`did_you_mean`] gives.
    pub fn with_hint(self, hint: impl Into<Option<String>>) -> Self {
        Self { hint: hint.into().or(self.hint), ..self }
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(Note::Text(note.into()));
        self
    }

    /// As it is displayed, and then its notes.
    pub fn in_one_line(&self) -> String {
        self.notes.iter().fold(self.to_string(), |line, note| format!("{line}; {note}"))
    }

    /// Whether the line that it starts on may be shown.
    pub fn may_quote(&self) -> bool {
        !self.hide_excerpt && !self.span.start().is_hidden()
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// One line: the place, the message and the hint.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.span.location() {
            write!(formatter, "{location}: ")?;
        }
        formatter.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(formatter, " ({hint})"))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => formatter.write_str(text),
            Self::InResource(address) => write!(formatter, "in resource `{address}`"),
            Self::InOutput { output, resource } => {
                write!(formatter, "in output `{output}` of `{resource}`")
            }
        }
    }
}

impl Problem {
    pub fn error(path: impl IntoIterator<Item: Into<Step>>, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            path: path.into_iter().map(Into::into).collect(),
            at_key: false,
            message: message.into(),
            hint: None,
            hide_excerpt: false,
            may_be_placeholder: false,
            only_when_applied: false,
        }
    }

    pub fn warning(path: impl IntoIterator<Item: Into<Step>>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(path, message) }
    }

    pub fn at_key(self) -> Self {
        Self { at_key: true, ..self }
    }

    pub fn with_hint(self, hint: impl Into<Option<String>>) -> Self {
        Self { hint: hint.into().or(self.hint), ..self }
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST_NAME: usize = 100;
    const MOST_CANDIDATES: usize = 2_000;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    // A shared prefix such as `OS::Neutron::` must not make far names look near.
    let allowed = (name.rsplit([':', '.']).next().unwrap_or(&name).len() / 3).max(1);
    candidates
        .into_iter()
        .take(MOST_CANDIDATES)
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= allowed)
        .map(|candidate| {
            (strsim::osa_distance(&name, &candidate.as_ref().to_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A hint that offers the [`closest`] candidate.
pub fn did_you_mean<S: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    closest(name, candidates).map(|found| format!("did you mean `{}`?", found.as_ref()))
}
