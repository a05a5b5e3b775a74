//! A template's mistakes, told to someone who has no command line and may have sent no text.

use std::collections::HashMap;

use calor_model::{Diagnostic, Note, Span};
use calor_source::{File, Node};

/// How a hint names a command or an option.
const COMMAND_LINE: [&str; 2] = ["`calor ", "`-"];

/// One line for each.
pub(crate) fn in_lines<'a>(mistakes: impl Iterator<Item = &'a Diagnostic>) -> String {
    let mut parsed = HashMap::new();
    let line = |mistake: &Diagnostic| {
        let is_for_all = |hint: &String| !COMMAND_LINE.iter().any(|mark| hint.contains(mark));
        let mut told =
            Diagnostic { hint: mistake.hint.clone().filter(is_for_all), ..mistake.clone() };
        // Clients turn a user's YAML into JSON, whose lines the user has never seen.
        let source = mistake.span.file().filter(|file| file.text().trim_start().starts_with('{'));
        let Some(source) = source else { return told.in_one_line() };
        let file = parsed.entry(source.name().to_owned());
        let file = file.or_insert_with(|| File::new(source.name(), source.text()));
        let Ok(document) = file.document() else { return told.in_one_line() };
        for note in &mut told.notes {
            if let Note::Text(text) = note {
                text.truncate(text.find(&format!(" at {}:", source.name())).unwrap_or(text.len()));
            }
        }
        let path = path_to(&document.root, mistake.span.range().start);
        told.span = Span::default();
        let parts = [source.name(), &path, &told.in_one_line()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    };
    mistakes.map(line).collect::<Vec<_>>().join("\n")
}

/// As far as a property or a parameter. A key below those may be a part of a secret.
fn path_to(root: &Node, offset: usize) -> String {
    let (mut node, mut keys) = (root, Vec::<&str>::new());
    loop {
        let is_resource = keys.first().is_some_and(|key| key.eq_ignore_ascii_case("resources"));
        let mut entries = node.entries().iter();
        let holder = entries
            .find(|it| (it.key_span.range().start..it.value.span().range().end).contains(&offset));
        match holder.filter(|_| keys.len() < if is_resource { 4 } else { 2 }) {
            Some(entry) => {
                keys.push(&entry.key);
                node = &entry.value;
            }
            None => return keys.join("."),
        }
    }
}
