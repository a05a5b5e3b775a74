//! A precedence-climbing parser.

use std::ops::Range;
use std::sync::Arc;

use super::lexer::{Token, next_token};
use super::{Argument, Invocation, Node, NodeKind, Operator};
use crate::{Limits, SyntaxError};

type Result<T> = std::result::Result<T, SyntaxError>;

const NOT: u8 = 4;
const SIGN: u8 = 9;
const INDEX: u8 = 10;
const MEMBER: u8 = 11;

pub(crate) fn parse(source: &str, limits: &Limits) -> Result<Arc<Node>> {
    if source.len() > limits.expression_size {
        return Err(SyntaxError::new(
            0,
            format!("the expression is longer than {} bytes", limits.expression_size),
        ));
    }
    let (token, span) = next_token(source, 0)?;
    let mut parser = Parser { source, token, span, depth: 0, max_depth: limits.depth };
    let root = parser.expression(0)?;
    if parser.token == Token::End { Ok(root) } else { Err(parser.unexpected("an operator")) }
}

/// How tightly a binary operator holds its operands.
fn precedence(operator: Operator) -> Option<u8> {
    Some(match operator {
        Operator::Not => return None,
        Operator::Arrow => 1,
        Operator::Or => 2,
        Operator::And => 3,
        Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual => 5,
        Operator::Equal | Operator::NotEqual | Operator::In => 5,
        Operator::Plus | Operator::Minus => 6,
        Operator::Multiply | Operator::Divide | Operator::Modulo => 7,
        Operator::Matches | Operator::NotMatches => 8,
        Operator::Dot | Operator::NullDot => MEMBER,
    })
}

struct Parser<'a> {
    source: &'a str,
    token: Token,
    span: Range<usize>,
    depth: usize,
    max_depth: usize,
}

impl Parser<'_> {
    /// Parses an operand and the operators after it that hold tighter than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Arc<Node>> {
        self.depth += 1;
        self.check_depth(self.depth)?;
        let mut left = self.operand()?;
        loop {
            left = match self.token {
                Token::Punctuation('[') if INDEX > floor => self.index(left)?,
                Token::Operator(operator) => match precedence(operator) {
                    Some(level) if level > floor => self.binary(left, operator, level)?,
                    _ => break,
                },
                _ => break,
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn index(&mut self, target: Arc<Node>) -> Result<Arc<Node>> {
        let offset = self.advance()?;
        let arguments = self.arguments(']')?;
        self.node(offset, NodeKind::Index(target, arguments))
    }

    fn binary(&mut self, left: Arc<Node>, operator: Operator, level: u8) -> Result<Arc<Node>> {
        let offset = self.advance()?;
        if let (MEMBER, Token::Function(name)) = (level, &self.token) {
            return self.call(name.clone(), Some(left), operator == Operator::NullDot);
        }
        // Only `->` groups from the right.
        let right = self.expression(level - u8::from(operator == Operator::Arrow))?;
        self.node(offset, NodeKind::Binary(operator, left, right))
    }

    fn call(
        &mut self,
        name: Arc<str>,
        receiver: Option<Arc<Node>>,
        skips_null: bool,
    ) -> Result<Arc<Node>> {
        let offset = self.advance()?;
        let arguments = self.arguments(')')?;
        self.node(
            offset,
            NodeKind::Call(Invocation { name, offset, receiver, skips_null, arguments }),
        )
    }

    fn operand(&mut self) -> Result<Arc<Node>> {
        let leaf = match &self.token {
            Token::Literal(value) => NodeKind::Literal(value.clone()),
            Token::Keyword(word) => NodeKind::Keyword(word.clone()),
            Token::Variable(name) => NodeKind::Variable(name.clone()),
            Token::Function(name) => return self.call(name.clone(), None, false),
            Token::Operator(Operator::Not) => return self.unary(Operator::Not, NOT),
            Token::Operator(sign @ (Operator::Plus | Operator::Minus)) => {
                return self.unary(*sign, SIGN);
            }
            Token::Punctuation('(') => return self.group(),
            Token::Punctuation('[') => return self.collection(']', NodeKind::List),
            Token::Punctuation('{') => return self.collection('}', NodeKind::Map),
            _ => return Err(self.unexpected("a value")),
        };
        let offset = self.advance()?;
        self.node(offset, leaf)
    }

    fn unary(&mut self, operator: Operator, level: u8) -> Result<Arc<Node>> {
        let offset = self.advance()?;
        let operand = self.expression(level)?;
        self.node(offset, NodeKind::Unary(operator, operand))
    }

    fn group(&mut self) -> Result<Arc<Node>> {
        let offset = self.advance()?;
        let inner = self.expression(0)?;
        if !self.eat(&Token::Punctuation(')'))? {
            return Err(self.unexpected("`)`"));
        }
        self.node(offset, NodeKind::Group(inner))
    }

    fn collection(
        &mut self,
        close: char,
        kind: fn(Vec<Argument>) -> NodeKind,
    ) -> Result<Arc<Node>> {
        let offset = self.advance()?;
        let arguments = self.arguments(close)?;
        self.node(offset, kind(arguments))
    }

    fn arguments(&mut self, close: char) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        if self.eat(&Token::Punctuation(close))? {
            return Ok(arguments);
        }
        loop {
            let offset = self.span.start;
            let argument = self.argument()?;
            check_order(&arguments, &argument)
                .map_err(|message| SyntaxError::new(offset, message))?;
            arguments.push(argument);
            if self.eat(&Token::Punctuation(close))? {
                return Ok(arguments);
            }
            if !self.eat(&Token::Punctuation(','))? {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
    }

    fn argument(&mut self) -> Result<Argument> {
        if self.token == Token::Punctuation(',') {
            return Ok(Argument::Skipped);
        }
        let left = self.expression(0)?;
        Ok(if self.eat(&Token::Rule)? {
            Argument::Pair(left, self.expression(0)?)
        } else {
            Argument::Positional(left)
        })
    }

    /// Bounds the tree's height too, since `a + b + c` deepens it with no recursion here.
    fn node(&self, offset: usize, kind: NodeKind) -> Result<Arc<Node>> {
        let height = 1 + kind.children().iter().map(|child| child.height).max().unwrap_or(0);
        self.check_depth(height)?;
        Ok(Arc::new(Node { kind, offset, height }))
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth <= self.max_depth {
            return Ok(());
        }
        Err(SyntaxError::new(
            self.span.start,
            format!("the expression is nested more than {} deep", self.max_depth),
        ))
    }

    /// Moves past the current token and returns where it started.
    fn advance(&mut self) -> Result<usize> {
        let offset = self.span.start;
        (self.token, self.span) = next_token(self.source, self.span.end)?;
        Ok(offset)
    }

    fn eat(&mut self, token: &Token) -> Result<bool> {
        let found = self.token == *token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn unexpected(&self, expected: &str) -> SyntaxError {
        let text = &self.source[self.span.clone()];
        let found = match &self.token {
            Token::End => "the end of the expression".to_owned(),
            Token::Literal(crate::Value::String(_)) => "a string".to_owned(),
            Token::Function(name) if Operator::spelled(name).is_some() => {
                format!("`{text}`; put a space before `(`")
            }
            Token::Operator(Operator::Equal) if self.source[..self.span.start].ends_with('=') => {
                "`=`; equality is tested with a single `=`".to_owned()
            }
            _ => format!("`{text}`"),
        };
        SyntaxError::new(self.span.start, format!("expected {expected}, found {found}"))
    }
}

fn check_order(before: &[Argument], next: &Argument) -> std::result::Result<(), &'static str> {
    match (before, next) {
        ([.., Argument::Pair(..)], Argument::Skipped | Argument::Positional(_)) => {
            Err("after an argument with `=>`, every argument needs one")
        }
        ([Argument::Skipped] | [.., Argument::Skipped, Argument::Skipped], Argument::Pair(..)) => {
            Err("there are too many commas before this argument")
        }
        _ => Ok(()),
    }
}
