//! Builds a tree from libyaml's events, as PyYAML's safe loader does.

mod emitter;
mod events;
mod explain;
mod scalar;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use calor_model::limits::{VALUE_BYTES, VALUE_DEPTH};
use calor_model::{Data, Diagnostic, Name, SourceFile, Span, Value, python};

pub use self::emitter::dump;
use self::events::{Event, EventKind, Parser};
use crate::node::repeated_keys;
use crate::{Document, Entry, Node, limits};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// How many bytes may be read again for the sake of `{key:[...]}`.
const REREAD_BYTES: usize = 4 << 20;

/// Parses the bytes `range` of `file`.
pub(crate) fn parse(
    file: &Arc<SourceFile>,
    range: Range<usize>,
) -> Result<Document, Box<Diagnostic>> {
    let mut text = Cow::from(&file.text()[range.clone()]);
    let mut gaps = Vec::new();
    loop {
        let places = Places { file, start: range.start, gaps: &gaps };
        let mut error = match Builder::new(&text, places).document() {
            Ok(document) => return Ok(document),
            Err(Failure::Meaning(diagnostic)) => return Err(diagnostic),
            Err(Failure::Syntax(error)) => error,
        };
        // libyaml wants a space after the colon of `{key:[...]}`. Heat then tries PyYAML's own
        // parser, which does not.
        let lacks_space = error.problem == "found unexpected ':'"
            && text.get(error.at..).is_some_and(|rest| rest.starts_with(':'));
        if !lacks_space || gaps.len() * text.len() > REREAD_BYTES {
            error.at = places.offset(error.at);
            error.context = error.context.map(|(context, at)| (context, places.offset(at)));
            return Err(explain::explain(file, &error).into());
        }
        text.to_mut().insert(error.at + 1, ' ');
        gaps.push(error.at + 1);
    }
}

/// Turns offsets in the text that is parsed into places in its file.
#[derive(Clone, Copy)]
struct Places<'a> {
    file: &'a Arc<SourceFile>,
    start: usize,
    /// Where spaces were put in, in order.
    gaps: &'a [usize],
}

impl Places<'_> {
    fn offset(self, at: usize) -> usize {
        self.start + at - self.gaps.partition_point(|gap| *gap < at)
    }

    fn span(self, range: &Range<usize>) -> Span {
        Span::new(self.file, self.offset(range.start)..self.offset(range.end))
    }
}

enum Failure {
    Syntax(events::Error),
    Meaning(Box<Diagnostic>),
}

fn refusal(span: &Span, message: impl Into<String>, hint: &str) -> Failure {
    Failure::Meaning(Diagnostic::error(span, message).with_hint(hint.to_owned()).into())
}

struct Builder<'a> {
    parser: Parser<'a>,
    places: Places<'a>,
    /// Each anchor's node and its count of nodes; nothing while it is still being read.
    anchors: HashMap<String, Option<(Node, usize)>>,
    nodes: usize,
    /// Where the last scalar, alias or bracket ended. A block ends there, before any comments.
    end: usize,
    /// The entries of every map that is open, so that none needs a vector of its own.
    entries: Vec<Entry>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, places: Places<'a>) -> Self {
        let (anchors, entries, warnings) = Default::default();
        Self { parser: Parser::new(text), places, anchors, nodes: 0, end: 0, entries, warnings }
    }

    fn document(mut self) -> Result<Document, Failure> {
        let mut root = None;
        loop {
            let event = self.next()?;
            match event.kind {
                EventKind::StreamEnd => break,
                EventKind::DocumentStart if root.is_some() => {
                    let span = self.places.span(&event.range);
                    let hint = "remove this `---`, or move what follows to a file of its own";
                    return Err(refusal(&span, "a file can hold only one YAML document", hint));
                }
                EventKind::DocumentStart | EventKind::Other => {}
                _ => root = Some(self.node(event, 0)?),
            }
        }
        let root = root.unwrap_or_else(|| Node::scalar(self.places.span(&(0..0)), Value::NULL));
        Ok(Document { root, warnings: self.warnings })
    }

    fn next(&mut self) -> Result<Event, Failure> {
        let event = self.parser.next().map_err(Failure::Syntax)?;
        if !event.range.is_empty() {
            self.end = event.range.end;
        }
        Ok(event)
    }

    /// The next event inside a list or a map, unless that has ended.
    fn next_inside(&mut self) -> Result<Option<Event>, Failure> {
        Ok(Some(self.next()?)
            .filter(|event| !matches!(event.kind, EventKind::End | EventKind::StreamEnd)))
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node, Failure> {
        let (Event { kind, anchor, tag, range }, places) = (event, self.places);
        let span = || places.span(&range);
        if let EventKind::Alias = kind {
            let node = self.alias(&anchor.unwrap_or_default(), &span())?;
            return self.check_limits(node.value(), depth, &range).map(|()| node);
        }
        if let Some(name) = &anchor
            && self.anchors.insert(name.clone(), None).is_some()
        {
            let message = format!("the anchor `&{name}` is defined twice");
            return Err(refusal(&span(), message, "give each anchor a name of its own"));
        }
        let before = self.nodes;
        self.nodes += 1;
        self.check_limits(&Value::NULL, depth, &range)?;
        let tag = tag.as_deref().map_or(Ok(None), |tag| standard_tag(tag, &span()))?;
        let node = match kind {
            EventKind::Scalar { text, is_plain } => self.scalar(text, is_plain, tag, span())?,
            EventKind::ListStart => retag(self.list(range.start, depth)?, tag)?,
            _ => retag(self.map(range.start, depth)?, tag)?,
        };
        self.check_limits(node.value(), depth, &range)?;
        if let Some(name) = anchor {
            self.anchors.insert(name, Some((node.clone(), self.nodes - before)));
        }
        Ok(node)
    }

    fn alias(&mut self, name: &str, span: &Span) -> Result<Node, Failure> {
        match self.anchors.get(name) {
            Some(Some((node, count))) => {
                self.nodes += count;
                Ok(node.clone())
            }
            Some(None) => Err(refusal(
                span,
                format!("`*{name}` is inside the value that it stands for"),
                "move it out of the value that has the anchor",
            )),
            None => Err(refusal(
                span,
                "this alias has no anchor above it",
                "define the anchor with `&` first, or quote the value if the `*` is part of it",
            )),
        }
    }

    fn check_limits(&self, value: &Value, depth: usize, at: &Range<usize>) -> Result<(), Failure> {
        let excess = if depth + value.depth() > VALUE_DEPTH {
            format!("is nested deeper than the limit of {VALUE_DEPTH} levels")
        } else if self.nodes > limits::NODES {
            format!(
                "holds more than the limit of {} values, aliases counted in full",
                limits::NODES
            )
        } else if value.weight() > VALUE_BYTES {
            format!(
                "is larger than the limit of {} MiB, aliases counted in full",
                VALUE_BYTES >> 20
            )
        } else {
            return Ok(());
        };
        Err(refusal(
            &self.places.span(at),
            format!("this file {excess}"),
            "split it into smaller files",
        ))
    }

    fn scalar(
        &mut self,
        text: Arc<str>,
        is_plain: bool,
        tag: Option<&str>,
        span: Span,
    ) -> Result<Node, Failure> {
        let value = match tag {
            Some(tag) => scalar::tagged(tag, &text),
            None if !is_plain => Ok(text.into()),
            None if matches!(&*text, "=" | "<<") => Err(format!("YAML reserves a bare `{text}`")),
            None => match scalar::plain(&text) {
                None => Ok(text.into()),
                Some(value) => value.inspect(|value| {
                    self.warnings.extend(scalar::misreading(&text, value, &span));
                }),
            },
        };
        let value =
            value.map_err(|message| refusal(&span, message, "if it is text, put it in quotes"))?;
        Ok(Node::scalar(span, value))
    }

    fn list(&mut self, start: usize, depth: usize) -> Result<Node, Failure> {
        let mut items = Vec::new();
        while let Some(event) = self.next_inside()? {
            items.push(self.node(event, depth + 1)?);
        }
        Ok(Node::list(self.places.span(&(start..self.end)), items))
    }

    fn map(&mut self, start: usize, depth: usize) -> Result<Node, Failure> {
        let (mut merged, outer) = (Vec::new(), self.entries.len());
        while let Some(event) = self.next_inside()? {
            let key_span = self.places.span(&event.range);
            let key = match &event.kind {
                EventKind::Scalar { text, is_plain: true } if &**text == "<<" => None,
                EventKind::Scalar { text, is_plain: true } if &**text == "=" => Some("=".into()),
                _ => Some(key_name(&self.node(event, depth + 1)?)?),
            };
            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            match key {
                Some(key) => self.entries.push(Entry { key, key_span, value }),
                None => merge(&mut merged, &value)?,
            }
        }
        let (span, first_own) = (self.places.span(&(start..self.end)), merged.len());
        let entries = merged.into_iter().chain(self.entries.drain(outer..)).collect();
        Ok(Node::map_noting(span, entries, |all| {
            self.warnings.extend(repeated_keys(&all[first_own..]));
        }))
    }
}

/// Adds what `<<` brings in. Of a list of maps the first wins, so it goes in last.
fn merge(merged: &mut Vec<Entry>, value: &Node) -> Result<(), Failure> {
    for source in value.one_or_more().iter().rev() {
        let entries = source.as_map().ok_or_else(|| {
            let message = format!("`<<` merges maps, not {}", source.value().kind());
            refusal(source.span(), message, "give it a map, or a list of maps")
        })?;
        merged.extend_from_slice(entries);
    }
    Ok(())
}

/// Keys reach Heat through JSON, so they take JSON's spelling.
fn key_name(key: &Node) -> Result<Name, Failure> {
    match key.value().data() {
        Data::String(text) => Ok(text.clone()),
        Data::List(_) | Data::Map(_) => Err(refusal(
            key.span(),
            format!("{} cannot be a key", key.value().kind()),
            "if this is text, such as `{{ name }}`, put all of it in quotes",
        )),
        _ => Ok(python::dumps(key.value()).into()),
    }
}

/// The name of a tag such as `!!str`. The bare `!` says nothing.
fn standard_tag<'t>(tag: &'t str, span: &Span) -> Result<Option<&'t str>, Failure> {
    if tag == "!" {
        return Ok(None);
    }
    tag.strip_prefix(STANDARD_TAGS).map(Some).ok_or_else(|| {
        let hint =
            "write a function as a map, such as `{Ref: name}`, and quote text that starts with `!`";
        refusal(span, "`!` starts a YAML tag, and this one is not known", hint)
    })
}

/// A list or a map as its tag has it.
fn retag(node: Node, tag: Option<&str>) -> Result<Node, Failure> {
    let key = |entry: &Entry| Node::scalar(entry.key_span.clone(), entry.key.clone());
    let items = match (tag, node.as_list(), node.as_map()) {
        (None, ..) | (Some("seq"), Some(_), _) | (Some("map"), _, Some(_)) => return Ok(node),
        (Some("set"), _, Some(entries)) => Some(entries.iter().map(key).collect()),
        (Some("omap" | "pairs"), Some(items), _) => items
            .iter()
            .map(|item| match item.entries() {
                [entry] => {
                    Some(Node::list(item.span().clone(), vec![key(entry), entry.value.clone()]))
                }
                _ => None,
            })
            .collect(),
        _ => None,
    };
    items.map(|items| Node::list(node.span().clone(), items)).ok_or_else(|| {
        let message = format!("this tag does not apply to {}", node.value().kind());
        refusal(node.span(), message, "remove the tag")
    })
}
