//! libyaml's complaints, in words that say what to change.

use std::sync::Arc;

use calor_model::{Diagnostic, SourceFile, Span};

use super::events::Error;

/// The offsets in `error` are those of `file`.
pub(super) fn explain(file: &Arc<SourceFile>, error: &Error) -> Diagnostic {
    let text = file.text();
    if let Some(pasted) = pasted(file, error.at) {
        return pasted;
    }
    let (context, began) = error.context.as_ref().map_or(("", error.at), |(what, at)| (what, *at));
    let line_began = file.line(began);
    let here = text.floor_char_boundary(error.at);
    let line_start = text[..here].rfind('\n').map_or(0, |at| at + 1);
    let indentation = text[line_start..].split(|letter| letter != ' ' && letter != '\t').next();
    let tab = indentation.and_then(|blank| blank.find('\t')).filter(|_| !context.contains("flow"));
    let letter = text[here..].chars().next().unwrap_or(' ');

    let (at, message, hint) = match (error.problem.as_str(), tab) {
        (_, Some(tab)) => (
            line_start + tab,
            "this line is indented with a tab, which YAML does not allow".to_owned(),
            "indent with spaces".to_owned(),
        ),
        ("found character that cannot start any token", _) if letter == '\t' => {
            (here, "YAML does not allow a tab here".into(), "use a space".into())
        }
        ("found character that cannot start any token", _) => (
            here,
            format!("a value cannot start with `{letter}` unless it is quoted"),
            "put the whole value in quotes".into(),
        ),
        ("mapping values are not allowed in this context", _) => (
            here,
            "this `:` starts a map where YAML allows none".into(),
            "if the colon is part of a value, put the value in quotes; if it ends a key, line the \
             key up with the others and check that the line above has its own `: `"
                .into(),
        ),
        ("could not find expected ':'", _) => (
            began,
            "this line should be a `key: value`, but has no `: `".into(),
            "put a colon and a space after the key, or indent the line if it goes on from the one \
             above"
                .into(),
        ),
        ("did not find expected key" | "did not find expected '-' indicator", _) => (
            here,
            format!("this does not fit in the block that starts on line {line_began}"),
            "indent it like the other entries of its block, and look for a stray quote or bracket"
                .into(),
        ),
        ("did not find expected ',' or ']'" | "did not find expected ',' or '}'", _) => (
            began,
            "this bracket is not closed where it should be".into(),
            format!("add the closing bracket, or a comma on line {}", file.line(here)),
        ),
        ("found unexpected end of stream" | "found unexpected document indicator", _) => {
            (began, "this quote is never closed".into(), "add the closing quote".into())
        }
        ("found unknown escape character", _) => (
            here,
            "this backslash starts no escape that YAML knows".into(),
            "double the backslash, or use single quotes".into(),
        ),
        ("control characters are not allowed", _) => (
            here,
            format!("YAML does not allow the control character U+{:04X}", u32::from(letter)),
            "remove it, or write it as an escape inside double quotes".into(),
        ),
        (problem, _) => (
            here,
            format!("this is not valid YAML: {problem} {context}").trim_end().into(),
            "check the indentation, and quote any value that starts with punctuation".into(),
        ),
    };
    Diagnostic::error(&Span::new(file, at..at + 1), message).with_hint(hint)
}

/// What copying from a web page leaves behind, on the line at fault or the one above it.
fn pasted(file: &Arc<SourceFile>, at: usize) -> Option<Diagnostic> {
    let (before, after) = file.text().split_at(file.text().floor_char_boundary(at));
    let start = before.rmatch_indices('\n').nth(1).map_or(0, |(at, _)| at);
    let near = &file.text()[start..before.len() + after.find('\n').unwrap_or(after.len())];
    let (at, message, hint) = match near.find(":\u{a0}") {
        Some(colon) => (
            start + colon + 1,
            "this is a no-break space, which YAML takes for a letter",
            "type an ordinary space in its place",
        ),
        None if after.starts_with("```") => {
            (at, "this is a Markdown code fence, not YAML", "remove the lines of backticks")
        }
        None => return None,
    };
    Some(Diagnostic::error(&Span::new(file, at..at + 2), message).with_hint(hint.to_owned()))
}
