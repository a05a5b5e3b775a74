//! The syntax tree, and the lexer and parser that build it.

mod lexer;
mod parser;

use std::sync::Arc;

pub(crate) use lexer::is_word_char;
pub(crate) use parser::parse;

use crate::Value;

pub(crate) struct Node {
    pub kind: NodeKind,
    /// The byte at which errors of this node are reported.
    pub offset: usize,
    height: usize,
}

pub(crate) enum NodeKind {
    Literal(Value),
    /// A bare word: a string, but one that can also name a key or an argument.
    Keyword(Arc<str>),
    /// The name after `$`.
    Variable(Arc<str>),
    /// Parentheses are kept because `a.(b)` is not `a.b`.
    Group(Arc<Node>),
    List(Vec<Argument>),
    Map(Vec<Argument>),
    Index(Arc<Node>, Vec<Argument>),
    Call(Invocation),
    Unary(Operator, Arc<Node>),
    Binary(Operator, Arc<Node>, Arc<Node>),
}

pub(crate) struct Invocation {
    name: Arc<str>,
    pub offset: usize,
    pub receiver: Option<Arc<Node>>,
    /// Whether the method is called with `?.`.
    pub skips_null: bool,
    pub arguments: Vec<Argument>,
}

pub(crate) enum Argument {
    /// The gap in `f(a,,c)`, which leaves a parameter at its default.
    Skipped,
    Positional(Arc<Node>),
    /// `left => right`: a named argument, or a rule, depending on the function.
    Pair(Arc<Node>, Arc<Node>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Dot,
    NullDot,
    Matches,
    NotMatches,
    Multiply,
    Divide,
    Modulo,
    Plus,
    Minus,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    In,
    Not,
    And,
    Or,
    Arrow,
}

/// A spelling comes before any other that it starts with.
const OPERATORS: [(&str, Operator); 20] = [
    ("?.", Operator::NullDot),
    ("=~", Operator::Matches),
    ("!~", Operator::NotMatches),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("!=", Operator::NotEqual),
    ("->", Operator::Arrow),
    (".", Operator::Dot),
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
    ("+", Operator::Plus),
    ("-", Operator::Minus),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("=", Operator::Equal),
    ("mod", Operator::Modulo),
    ("in", Operator::In),
    ("not", Operator::Not),
    ("and", Operator::And),
    ("or", Operator::Or),
];

impl Operator {
    pub(crate) fn spelling(self) -> &'static str {
        OPERATORS
            .iter()
            .find(|(_, operator)| *operator == self)
            .map_or("", |(spelling, _)| spelling)
    }

    fn spelled(word: &str) -> Option<Self> {
        OPERATORS.iter().find(|(spelling, _)| *spelling == word).map(|(_, operator)| *operator)
    }
}

impl Node {
    /// The string that this node spells out, quoted or bare.
    pub(crate) fn literal_text(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::Keyword(text) | NodeKind::Literal(Value::String(text)) => Some(text),
            _ => None,
        }
    }
}

impl NodeKind {
    pub(crate) fn children(&self) -> Vec<&Node> {
        let (operands, arguments): ([Option<&Arc<Node>>; 2], &[Argument]) = match self {
            Self::Literal(_) | Self::Keyword(_) | Self::Variable(_) => ([None, None], &[]),
            Self::Group(inner) | Self::Unary(_, inner) => ([Some(inner), None], &[]),
            Self::Binary(_, left, right) => ([Some(left), Some(right)], &[]),
            Self::List(arguments) | Self::Map(arguments) => ([None, None], arguments),
            Self::Index(target, arguments) => ([Some(target), None], arguments),
            Self::Call(call) => ([call.receiver.as_ref(), None], &call.arguments),
        };
        let arguments = arguments.iter().flat_map(|argument| match argument {
            Argument::Skipped => [None, None],
            Argument::Positional(value) => [Some(value), None],
            Argument::Pair(left, right) => [Some(left), Some(right)],
        });
        operands.into_iter().chain(arguments).flatten().map(|node| &**node).collect()
    }
}

impl Invocation {
    /// yaql ignores underscores at the end of a function's name.
    pub(crate) fn name(&self) -> &str {
        self.name.trim_end_matches('_')
    }

    /// The first argument, if it is a literal string, as in `def(double, $ * 2)`.
    pub(crate) fn literal_name_argument(&self) -> Option<&str> {
        match self.arguments.first()? {
            Argument::Positional(node) => node.literal_text(),
            _ => None,
        }
    }
}
