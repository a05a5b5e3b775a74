//! Where a parameter's value comes from.

use calor_model::{Diagnostic, Span, Value, closest};
use calor_source::{Entry, Node, conceal, starts_line};

use crate::reader::{Reader, Text};
use crate::schema::{self, Section};

#[derive(Clone)]
pub struct Parameter {
    pub input: Input,
    /// Of its name.
    pub span: Span,
}

#[derive(Clone)]
pub enum Input {
    Literal(Value),
    Output {
        stack: Text,
        output: Text,
    },
    /// The text of the file at this path.
    File(Text),
    Secret(Secret),
}

#[derive(Clone)]
pub enum Secret {
    /// By its name or id, in the stack's own project.
    Barbican(String),
    Variable(String),
    File(String),
    /// What a line of shell prints.
    Command(String),
}

impl Input {
    /// For a value that is not looked for: all that is known is whether it is a secret.
    pub fn stand_in(&self) -> Value {
        match self {
            Self::Secret(_) => Value::unknown().into_secret(),
            _ => Value::unknown(),
        }
    }
}

impl Reader<'_> {
    pub(crate) fn parameter(&mut self, entry: &Entry) -> Parameter {
        // Only a template can tell which values are secret, and an error shows its whole line.
        if !starts_line(&entry.key_span) && entry.value.as_map().is_none() {
            entry.value.span().hide();
        }
        let input = match entry.value.entries() {
            [Entry { key, key_span, value }] => match &**key {
                "value" => Some(Input::Literal(value.value().clone())),
                "output" => self.output(value),
                "secret" => self.secret(value).map(Input::Secret),
                "file" => self.text(value, "`file`").map(|path| Input::File(self.place(path))),
                other => self.refuse_misspelt(other, key_span).map(|()| self.literal(&entry.value)),
            },
            _ => Some(self.literal(&entry.value)),
        };
        let input = input.unwrap_or_else(|| Input::Literal(Value::unknown()));
        Parameter { input, span: entry.key_span.clone() }
    }

    /// A source inside a list or a map would be passed on as so much text.
    fn literal(&mut self, node: &Node) -> Input {
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            let is_source = |Entry { key, value, .. }: &Entry| match &**key {
                "secret" => value.as_str().is_some_and(|text| text.contains(':')),
                "output" => value.items().len() == 2,
                key => key.starts_with("secret:") || key.starts_with("output:"),
            };
            if let Some(entry) = node.entries().iter().find(|entry| is_source(entry)) {
                let message = "`secret` and `output` stand alone, as a parameter's whole value";
                let hint = "write `NAME: {secret: \"env:VARIABLE\"}`, with a space after each colon. \
                    What is meant as it is goes under `value`";
                let error = Diagnostic::error(&entry.key_span, message).with_hint(hint.to_owned());
                self.report.add(conceal(error));
            }
            pending.extend(node.items().iter().chain(node.entries().iter().map(|it| &it.value)));
        }
        Input::Literal(node.value().clone())
    }

    fn output(&mut self, node: &Node) -> Option<Input> {
        let [stack, output] = node.items() else {
            let hint = "write `{output: [STACK, OUTPUT]}`";
            self.report.error(node.span(), "`output` takes a stack and one of its outputs", hint);
            return None;
        };
        let (stack, output) = (self.text(stack, "the stack"), self.text(output, "the output"));
        Some(Input::Output { stack: stack?, output: output? })
    }

    /// What is wrong may be the secret itself, so it is not quoted.
    fn secret(&mut self, node: &Node) -> Option<Secret> {
        let parts = node.as_str().and_then(|text| text.split_once(':'));
        let parts = parts.map(|(kind, rest)| (kind, rest.trim().to_owned()));
        match parts.filter(|(_, rest)| !rest.is_empty()) {
            Some(("barbican", name)) => Some(Secret::Barbican(name)),
            Some(("env", name)) => Some(Secret::Variable(name)),
            Some(("file", path)) => {
                Some(Secret::File(self.folder.join(path).display().to_string()))
            }
            Some(("command", line)) => Some(Secret::Command(line)),
            _ => {
                let hint = "write `barbican:NAME`, `env:VARIABLE`, `file:PATH` or `command:LINE`";
                let error = Diagnostic::error(node.span(), "`secret` must say where the secret is");
                node.span().hide();
                self.report.add(conceal(error.with_hint(hint.to_owned())));
                None
            }
        }
    }

    /// A string parameter would take the misspelt map for its text.
    fn refuse_misspelt(&mut self, key: &str, span: &Span) -> Option<()> {
        let Some(meant) = closest(key, ["output", "secret"]) else { return Some(()) };
        let forms: Vec<_> = schema::keys(Section::Value).map(|(form, _)| form).collect();
        let message = format!("`{key}` is not one of `{}`", forms.join("`, `"));
        let hint =
            format!("did you mean `{meant}`? A map that is meant as it is goes under `value`");
        self.report.add(conceal(Diagnostic::error(span, message).with_hint(hint)));
        None
    }
}
