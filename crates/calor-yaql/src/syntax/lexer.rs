//! Cuts an expression into tokens.

use std::ops::Range;
use std::sync::Arc;

use num_bigint::BigInt;

use super::{OPERATORS, Operator};
use crate::runtime::number::MAX_DIGITS;
use crate::{SyntaxError, Value};

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    Literal(Value),
    Keyword(Arc<str>),
    Variable(Arc<str>),
    /// A name and the `(` that touches it.
    Function(Arc<str>),
    Operator(Operator),
    /// `=>`
    Rule,
    Punctuation(char),
    End,
}

/// A token and its length in bytes, or why there is none.
type Lexed = Result<(Token, usize), String>;

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The first token at or after the byte `from`.
pub(super) fn next_token(source: &str, from: usize) -> Result<(Token, Range<usize>), SyntaxError> {
    let rest = source[from..].trim_start_matches([' ', '\t', '\r', '\n']);
    let start = source.len() - rest.len();
    let lexed = match rest.chars().next() {
        None => Ok((Token::End, 0)),
        Some('$') => {
            let name = leading(&rest[1..], is_word_char);
            Ok((Token::Variable(name.into()), name.len() + 1))
        }
        Some(quote @ ('\'' | '"' | '`')) => string(rest, quote),
        Some(c @ ('(' | ')' | '[' | ']' | '{' | '}' | ',')) => Ok((Token::Punctuation(c), 1)),
        Some(c) if c.is_ascii_digit() => number(rest),
        Some(c) if is_word_char(c) => word(rest),
        Some(c) => symbol(rest, c),
    };
    let (token, length) = lexed.map_err(|message| SyntaxError::new(start, message))?;
    Ok((token, start..start + length))
}

fn leading(text: &str, accept: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !accept(c)).unwrap_or(text.len())]
}

fn number(rest: &str) -> Lexed {
    let digits = |text| leading(text, |c| c.is_ascii_digit()).len();
    let whole = digits(rest);
    let fraction = rest[whole..].strip_prefix('.').map_or(0, digits);
    let length = if fraction > 0 { whole + 1 + fraction } else { whole };
    if rest[length..].starts_with(is_word_char) {
        return Err(
            "a number is written as digits with an optional fraction, such as `12` or `0.5`".into(),
        );
    }
    let text = &rest[..length];
    let value = match fraction {
        0 if whole > MAX_DIGITS => None,
        0 => text.parse::<BigInt>().ok().map(Value::from),
        _ => text.parse().ok().map(Value::Float),
    };
    Ok((
        Token::Literal(
            value.ok_or_else(|| format!("a number may have at most {MAX_DIGITS} digits"))?,
        ),
        length,
    ))
}

fn word(rest: &str) -> Lexed {
    let word = leading(rest, is_word_char);
    if rest[word.len()..].starts_with('(') {
        return Ok((Token::Function(word.into()), word.len() + 1));
    }
    let token = match word {
        "true" | "false" => Token::Literal(Value::Bool(word == "true")),
        "null" => Token::Literal(Value::Null),
        _ if word.starts_with("__") => {
            return Err("a bare word cannot start with `__`; put it in quotes".into());
        }
        _ => Operator::spelled(word).map_or_else(|| Token::Keyword(word.into()), Token::Operator),
    };
    Ok((token, word.len()))
}

fn symbol(rest: &str, first: char) -> Lexed {
    if rest.starts_with("=>") {
        return Ok((Token::Rule, 2));
    }
    if let Some((spelling, operator)) =
        OPERATORS.iter().find(|(spelling, _)| rest.starts_with(spelling))
    {
        return Ok((Token::Operator(*operator), spelling.len()));
    }
    let hint = match first {
        '&' => "; write `and`",
        '|' => "; write `or`",
        '!' => "; write `not`",
        '%' => "; write `mod`",
        ':' => "; a key and its value are joined by `=>`",
        '?' => "; choose between values with `switch(condition => a, true => b)`",
        _ => "",
    };
    Err(format!("unexpected character `{}`{hint}", first.escape_debug()))
}

fn string(rest: &str, quote: char) -> Lexed {
    let mut chars = rest.char_indices().skip(1);
    while let Some((index, c)) = chars.next() {
        if c == quote {
            let body = &rest[1..index];
            let text = if quote == '`' { body.replace("\\`", "`") } else { unescape(body)? };
            return Ok((Token::Literal(text.into()), index + 1));
        }
        if c == '\\' && matches!(chars.next(), Some((_, '\n'))) {
            return Err("a line of a string cannot end with a backslash".into());
        }
    }
    Err("this string has no closing quote".into())
}

/// Decodes Python's escapes. A backslash that starts none stays, so `'\d'` is two characters.
fn unescape(mut rest: &str) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let (c, length) = escape(after)?.unwrap_or(('\\', 0));
        text.push(c);
        rest = &after[length..];
    }
    Ok(text + rest)
}

/// The character meant by the text after a backslash, and how many bytes spell it.
fn escape(after: &str) -> Result<Option<(char, usize)>, String> {
    let code =
        |digits: &str, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
    let hex = |count: usize| {
        if after.chars().skip(1).take(count).take_while(|c| *c != '\n').count() < count {
            return Ok(None);
        }
        match after
            .get(1..=count)
            .filter(|digits| !digits.starts_with('+'))
            .and_then(|digits| code(digits, 16))
        {
            Some(c) => Ok(Some((c, count + 1))),
            None => Err(format!(
                "`\\{}` needs the {count} hexadecimal digits of a character",
                &after[..1]
            )),
        }
    };
    let c = match after.chars().next() {
        Some(c @ ('\\' | '\'' | '"')) => c,
        Some('a') => '\x07',
        Some('b') => '\x08',
        Some('f') => '\x0c',
        Some('n') => '\n',
        Some('r') => '\r',
        Some('t') => '\t',
        Some('v') => '\x0b',
        Some('x') => return hex(2),
        Some('u') => return hex(4),
        Some('U') => return hex(8),
        Some('0'..='7') => {
            let length = after.chars().take(3).take_while(|c| c.is_digit(8)).count();
            return Ok(code(&after[..length], 8).map(|c| (c, length)));
        }
        Some('N') if after.starts_with("N{") => {
            return Err(
                "characters cannot be given by name; write the character, or `\\u` and its code"
                    .into(),
            );
        }
        _ => return Ok(None),
    };
    Ok(Some((c, 1)))
}
