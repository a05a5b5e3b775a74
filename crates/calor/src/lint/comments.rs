//! `# calor: allow CODE`, and `# calor: allow-file CODE`.

use std::collections::HashSet;
use std::sync::Arc;

use calor_model::{Diagnostic, SourceFile, Span};
use calor_source::one_of;

use super::Code;

const MARK: &str = "calor:";

/// What one file's comments allow.
#[derive(Default)]
pub(super) struct Comments {
    everywhere: HashSet<Code>,
    by_line: HashSet<(usize, Code)>,
    /// A comment that allows nothing would otherwise look as if it did.
    pub(super) mistakes: Vec<Diagnostic>,
}

impl Comments {
    /// A comment counts for the line that it ends or, if it stands alone, for the next that is none.
    pub(super) fn of(file: &Arc<SourceFile>) -> Self {
        let (mut comments, mut pending) = (Self::default(), Vec::new());
        if !file.text().contains(MARK) {
            return comments;
        }
        let mut start = 0;
        for (number, line) in (1..).zip(file.text().split_inclusive('\n')) {
            if let Some((column, words)) = directive(line) {
                let span = Span::new(file, start + column..start + line.trim_end().len());
                pending.extend(comments.read(words, &span));
            }
            if !line.trim_start().starts_with('#') {
                comments.by_line.extend(pending.drain(..).map(|code| (number, code)));
            }
            start += line.len();
        }
        comments
    }

    pub(super) fn allow(&self, code: Code, span: &Span) -> bool {
        self.everywhere.contains(&code)
            || span.line().is_some_and(|line| self.by_line.contains(&(line, code)))
    }

    /// Gives the codes that are allowed on one line. After `--` comes a reason.
    fn read(&mut self, words: &str, span: &Span) -> Vec<Code> {
        let words = words.split([' ', '\t', '\r', '\n', ',']).filter(|word| !word.is_empty());
        let mut words = words.take_while(|word| *word != "--");
        let (verb, names): (_, Vec<_>) = (words.next(), words.collect());
        let mut warn = |message: String, hint: String| {
            self.mistakes.push(Diagnostic::warning(span, message).with_hint(hint));
        };
        if names.is_empty() || !matches!(verb, Some("allow" | "allow-file")) {
            let hint = "write `# calor: allow CODE -- why`, or `allow-file` for the whole file";
            warn("this comment allows nothing".to_owned(), hint.to_owned());
            return Vec::new();
        }
        let mut codes = Vec::new();
        for name in names {
            match Code::named(name) {
                Some(code) => codes.push(code),
                None => warn(
                    format!("there is no lint `{name}`"),
                    one_of(name, &Code::ALL.map(Code::name)),
                ),
            }
        }
        if verb == Some("allow-file") {
            self.everywhere.extend(codes.drain(..));
        }
        codes
    }
}

/// Where the comment starts, and what follows the mark.
fn directive(line: &str) -> Option<(usize, &str)> {
    let starts = line.match_indices('#').map(|(at, _)| at);
    let mut starts = starts.filter(|at| *at == 0 || line[..*at].ends_with([' ', '\t']));
    starts.find_map(|at| Some((at, line[at + 1..].trim_start().strip_prefix(MARK)?)))
}
