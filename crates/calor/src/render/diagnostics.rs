//! Mistakes and failures, each with the line that it is about.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use calor_model::{Diagnostic, Severity, Span};
use serde_json::{Value as Json, json};

use super::count;
use super::hints::advised;
use crate::lint::{Code, Finding};
use crate::terminal::{self, BOLD, DIM, is_dangerous, neutralise};

/// Of each severity. `validate -f json` gives them all.
const MOST_SHOWN: usize = 100;

/// A longer line, such as minified JSON, is named but not quoted.
const LONGEST_LINE: usize = 2000;

/// Errors come last, where the eye lands.
pub(crate) fn print(diagnostics: &[Diagnostic]) {
    for severity in [Severity::Warning, Severity::Error] {
        let mut chosen = diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity);
        for diagnostic in chosen.by_ref().take(MOST_SHOWN) {
            let gap = if diagnostic.span.file().is_some() { "\n\n" } else { "\n" };
            terminal::report_styled(&(render(&advised(diagnostic)) + gap));
        }
        if let more @ 1.. = chosen.count() {
            terminal::say(
                DIM,
                format_args!("… and {}", count(more, &format!("more {}", name(severity)))),
            );
        }
    }
}

/// A warning about no file in particular.
pub(crate) fn warn(message: String) {
    print(&[Diagnostic::warning(&Span::default(), message)]);
}

/// A last line, such as "Not valid: 2 errors, 1 warning".
pub(crate) fn print_tally(diagnostics: &[Diagnostic], verdict: &str) {
    let tally = [Severity::Error, Severity::Warning].into_iter().filter_map(|severity| {
        let number = diagnostics.iter().filter(|found| found.severity == severity).count();
        (number > 0).then(|| count(number, name(severity)))
    });
    match tally.collect::<Vec<_>>().join(", ") {
        tally if tally.is_empty() => terminal::say(BOLD, verdict),
        tally => terminal::say(BOLD, format_args!("{verdict}: {tally}")),
    }
}

pub(crate) fn json(Finding { code, diagnostic }: &Finding) -> Json {
    let position = diagnostic.span.position();
    json!({
        "severity": name(diagnostic.severity),
        "code": code.map(Code::name),
        "message": diagnostic.message,
        "file": diagnostic.span.file().map(|file| file.name()),
        "line": position.map(|position| position.line),
        "column": position.map(|position| position.column),
        "hint": advised(diagnostic).hint,
        "notes": notes(diagnostic).collect::<Vec<_>>(),
    })
}

/// Its message, notes and hint, a line each. Nothing of the file is quoted.
pub(crate) fn lines(diagnostic: &Diagnostic) -> Vec<String> {
    let notes = notes(diagnostic).map(|note| format!("note: {note}"));
    let hint = advised(diagnostic).hint.map(|hint| format!("hint: {hint}"));
    [diagnostic.message.clone()].into_iter().chain(notes).chain(hint).collect()
}

fn notes(diagnostic: &Diagnostic) -> impl Iterator<Item = String> {
    diagnostic.notes.iter().map(ToString::to_string)
}

pub(super) fn name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn render(diagnostic: &Diagnostic) -> String {
    let safe = |text: &str| neutralise(text, &['\n']);
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(safe(&diagnostic.message)));
    if let Some((file, position)) = diagnostic.span.file().zip(diagnostic.span.position()) {
        let path = neutralise(file.name(), &[]);
        group = match excerpt(file.text(), diagnostic).filter(|_| diagnostic.may_quote()) {
            Some((line, range)) => group.element(
                Snippet::source(line)
                    .path(path)
                    .line_start(position.line)
                    .annotation(AnnotationKind::Primary.span(range)),
            ),
            None => {
                group.element(Origin::path(path).line(position.line).char_column(position.column))
            }
        };
    }
    if diagnostic.span.file().is_none() {
        // With no excerpt, the renderer's gutter would stand beside nothing.
        let notes = notes(diagnostic).map(|note| ("note", note));
        let remarks = notes.chain(diagnostic.hint.iter().map(|hint| ("hint", hint.clone())));
        let remarks = remarks.map(|(label, text)| {
            format!("\n  {BOLD}{label}{BOLD:#}: {}", safe(&text).replace('\n', "\n    "))
        });
        return Renderer::styled().render(&[group]) + &remarks.collect::<String>();
    }
    let notes = notes(diagnostic).map(|note| Level::NOTE.message(safe(&note)));
    let hint = diagnostic.hint.iter().map(|hint| Level::HELP.with_name("hint").message(safe(hint)));
    Renderer::styled().render(&[group.elements(notes.chain(hint))])
}

/// The line on which the span starts, and the span's part of it. Later lines could hold anything.
fn excerpt(text: &str, diagnostic: &Diagnostic) -> Option<(String, std::ops::Range<usize>)> {
    let range = diagnostic.span.range();
    let (before, after) = text.split_at_checked(range.start)?;
    let (before, after) = (before.rsplit('\n').next()?, after.lines().next().unwrap_or_default());
    if before.len() + after.len() > LONGEST_LINE {
        return None;
    }
    let (marked, after) = after.split_at_checked(range.len().min(after.len()))?;
    let [before, marked, after] = [before, marked, after]
        .map(|part| part.replace(|letter| letter != '\t' && is_dangerous(letter), "\u{fffd}"));
    let range = before.len()..before.len() + marked.trim_end().len();
    Some(([before, marked, after].concat(), range))
}
