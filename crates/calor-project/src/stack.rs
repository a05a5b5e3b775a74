//! One stack's entry, with a target's laid over it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use calor_core::{Directives, Pattern};
use calor_model::{Address, Diagnostic, Name, Severity, Span};
use calor_source::{Disk, Entry, Node};
use indexmap::IndexMap;

use crate::input::{Input, Parameter};
use crate::reader::{Reader, Text};
use crate::schema::Section;

#[derive(Clone, Default)]
pub struct Stack {
    /// Of its name.
    pub span: Span,
    /// Only a file with mistakes lacks it.
    pub template: Option<Text>,
    pub environments: Vec<Text>,
    pub parameters: IndexMap<Name, Parameter>,
    /// For a blueprint's `get_secret`.
    pub secrets: IndexMap<Name, Parameter>,
    depends_on: Vec<Text>,
    /// They lack the stacks that it reads, which only a cloud can place.
    pub directives: Directives,
    /// Where each address among the directives is written.
    pub spans: BTreeMap<String, Span>,
}

impl Stack {
    /// The stacks that come before it, each as often as it is named.
    pub fn needs(&self) -> impl Iterator<Item = &Text> {
        let read = self.inputs().filter_map(|input| match input {
            Input::Output { stack, .. } => Some(stack),
            _ => None,
        });
        read.chain(&self.depends_on)
    }

    /// An error for each file that it names and that cannot be read. URLs are not tried.
    pub fn missing_files(&self, disk: &Disk) -> Vec<Diagnostic> {
        let texts = self.inputs().filter_map(|input| match input {
            Input::File(path) => Some(path),
            _ => None,
        });
        let paths = self.template.iter().chain(&self.environments).chain(texts);
        paths.filter_map(|path| path.unreadable(disk)).collect()
    }

    /// Puts each mistake at the address that it is about. An import may outlive its resource.
    pub fn place(&self, mistakes: &[(String, Diagnostic)]) -> Vec<Diagnostic> {
        let place = |(entry, mistake): &(String, Diagnostic)| {
            let is_import = self.directives.imports.contains_key(&entry.as_str().into());
            let severity = if is_import { Severity::Warning } else { mistake.severity };
            let span = self.spans.get(entry).cloned().unwrap_or_default();
            Diagnostic { span, severity, ..mistake.clone() }
        };
        mistakes.iter().map(place).collect()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.parameters.values().chain(self.secrets.values()).map(|parameter| &parameter.input)
    }
}

impl Text {
    pub(crate) fn unreadable(&self, disk: &Disk) -> Option<Diagnostic> {
        let error = (!self.text.contains("://")).then(|| disk.read(&self.text).err())??;
        let message = error.message.replacen(&format!("cannot read `{}`: ", self.text), "", 1);
        Some(Diagnostic { span: self.span.clone(), message, ..*error })
    }
}

impl Reader<'_> {
    /// Maps are merged by key. Protection adds up, unless it is `false`. Anything else is replaced.
    pub(crate) fn lay_over(
        &mut self,
        stack: &mut Stack,
        Entry { key_span, value: node, .. }: &Entry,
    ) {
        self.check_keys(node, Section::Stack, "a stack");
        stack.span = stack.span.or(key_span).clone();
        let template = self.text_at(node, "template").map(|path| self.place(path));
        stack.template = template.or(stack.template.take());
        replace(&mut stack.environments, self.paths_at(node, "environments"));
        replace(&mut stack.depends_on, self.texts_at(node, "depends_on"));
        for (key, kept) in [("parameters", &mut stack.parameters), ("secrets", &mut stack.secrets)]
        {
            let entries = self.entries(node, key);
            kept.extend(entries.iter().map(|entry| (entry.key.clone(), self.parameter(entry))));
        }
        match node.get("protect").and_then(|it| it.value().as_bool()) {
            Some(true) => stack.directives.protect.extend([Pattern::everything()]),
            Some(false) => stack.directives.protect.clear(),
            None => {
                let patterns = self.patterns(node, "protect", &mut stack.spans);
                stack.directives.protect.extend(patterns.into_iter().flatten());
            }
        }
        replace(&mut stack.directives.ignore, self.patterns(node, "ignore", &mut stack.spans));
        for entry in self.entries(node, "import") {
            let address = self.address(&entry.key, &entry.key_span, &mut stack.spans);
            let id = self.text(&entry.value, "the id").map(|id| id.text);
            stack.directives.imports.extend(address.zip(id));
        }
        let mut moved: IndexMap<_, _> = stack.directives.moved.drain(..).collect();
        for entry in self.entries(node, "moved") {
            let from = self.address(&entry.key, &entry.key_span, &mut stack.spans);
            let to = self.text(&entry.value, "the new address");
            moved.extend(
                from.zip(to.and_then(|to| self.address(&to.text, &to.span, &mut BTreeMap::new()))),
            );
        }
        self.check_moves(&moved, &stack.spans);
        stack.directives.moved = moved.into_iter().collect();
    }

    fn patterns(
        &mut self,
        node: &Node,
        key: &str,
        spans: &mut BTreeMap<String, Span>,
    ) -> Option<BTreeSet<Pattern>> {
        let mut patterns = BTreeSet::new();
        for Text { text, span } in self.texts_at(node, key)? {
            match self.pattern(&text, &span) {
                Some(pattern) if key == "ignore" && pattern.names().len() < 2 => {
                    let message = format!("`{text}` names no property of a resource");
                    self.report.error(&span, message, "write the address, a dot and the property");
                }
                pattern => patterns.extend(pattern),
            }
            spans.insert(text, span);
        }
        Some(patterns)
    }

    fn pattern(&mut self, text: &str, span: &Span) -> Option<Pattern> {
        let pattern = Pattern::parse(text);
        if pattern.is_none() {
            let hint = "write it as `calor show` does, such as `fleet.0.server`";
            self.report.error(span, format!("`{text}` is not an address"), hint);
        }
        pattern
    }

    fn address(
        &mut self,
        text: &str,
        span: &Span,
        spans: &mut BTreeMap<String, Span>,
    ) -> Option<Address> {
        if self.pattern(text, span)?.names().iter().any(|name| Pattern::is_any(name)) {
            let message = format!("`{text}` must be one resource's address");
            self.report.error(span, message, "only `protect` and `ignore` take a `*`");
            return None;
        }
        spans.insert(text.to_owned(), span.clone());
        Some(text.into())
    }

    /// A circle would never start, as no place in it is free. Linear in the moves.
    fn check_moves(&mut self, moved: &IndexMap<Address, Address>, spans: &BTreeMap<String, Span>) {
        let mut first_seen_from = HashMap::new();
        for start in moved.keys() {
            let mut at = start;
            while !first_seen_from.contains_key(at)
                && let Some(next) = moved.get(at)
            {
                first_seen_from.insert(at, start);
                at = next;
            }
            if first_seen_from.get(at) == Some(&start) {
                let span = spans.get(at.as_str()).cloned().unwrap_or_default();
                let hint = "swap resources in two steps, by way of a third name";
                self.report.error(&span, format!("`{at}` is moved back to where it was"), hint);
            }
        }
    }
}

fn replace<T>(kept: &mut T, given: Option<T>) {
    given.into_iter().for_each(|given| *kept = given);
}
