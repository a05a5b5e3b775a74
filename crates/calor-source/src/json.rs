use std::ops::Range;
use std::sync::Arc;

use calor_model::python::{JsonBuilder, loads_with};
use calor_model::{Diagnostic, Name, SourceFile, Span, Value};

use crate::node::repeated_keys;
use crate::{Document, Entry, Node, limits};

pub(crate) fn parse(file: &Arc<SourceFile>) -> Result<Document, Box<Diagnostic>> {
    let mut builder = Builder { file, warnings: Vec::new() };
    let root = loads_with(file.text(), &mut builder).map_err(|error| {
        let span = Span::new(file, error.offset..error.offset + 1);
        Diagnostic::error(&span, format!("this is not valid JSON: {error}")).with_hint(
            "a file that starts with `{` is read as JSON, which has no comments, no single quotes \
             and no comma after a last item"
                .to_owned(),
        )
    })?;
    Ok(Document { root, warnings: builder.warnings })
}

struct Builder<'a> {
    file: &'a Arc<SourceFile>,
    warnings: Vec<Diagnostic>,
}

impl JsonBuilder for Builder<'_> {
    type Node = Node;

    const MOST_NODES: usize = limits::NODES;

    fn scalar(&mut self, value: Value, range: Range<usize>) -> Node {
        Node::scalar(Span::new(self.file, range), value)
    }

    fn list(&mut self, items: Vec<Node>, range: Range<usize>) -> Node {
        Node::list(Span::new(self.file, range), items)
    }

    fn map(&mut self, entries: Vec<(Name, Range<usize>, Node)>, range: Range<usize>) -> Node {
        let entries = entries
            .into_iter()
            .map(|(key, range, value)| Entry { key, key_span: Span::new(self.file, range), value })
            .collect();
        Node::map_noting(Span::new(self.file, range), entries, |all| {
            self.warnings.extend(repeated_keys(all))
        })
    }
}
