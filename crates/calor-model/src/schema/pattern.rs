//! `allowed_pattern`, which is written in Python's dialect of regular expressions.

use std::fmt::Write;
use std::str::Chars;
use std::sync::Arc;

use fancy_regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::Name;

const BACKTRACK_LIMIT: usize = 1_000_000;

/// Room for `\w{1,255}`, whose class spans all of Unicode.
const COMPILED_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    source: Name,
    anchored: Arc<Regex>,
}

impl Pattern {
    /// The error says what is wrong with the expression.
    pub fn new(source: &str) -> Result<Self, String> {
        let anchored = RegexBuilder::new(&translate(source)?)
            .backtrack_limit(BACKTRACK_LIMIT)
            .delegate_size_limit(COMPILED_BYTES)
            .build()
            .map_err(|error| match error {
                // Its position counts in the translation, which the user never saw.
                fancy_regex::Error::ParseError(_, reason) => reason.to_string(),
                other => other.to_string(),
            })?;
        Ok(Self { source: source.into(), anchored: Arc::new(anchored) })
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Whether the text begins with a match; `None` if finding out takes too many steps.
    pub fn begins(&self, text: &str) -> Option<bool> {
        self.anchored.is_match(text).ok()
    }

    /// Whether the first match is the whole text; `None` if finding out takes too many steps.
    pub fn matches(&self, text: &str) -> Option<bool> {
        Some(self.anchored.find(text).ok()?.is_some_and(|found| found.end() == text.len()))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Self::new(&source)
    }
}

fn translate(source: &str) -> Result<String, String> {
    let (flags, body) = source
        .strip_prefix("(?")
        .and_then(|rest| rest.split_once(')'))
        .filter(|(flags, _)| !flags.is_empty() && flags.chars().all(|flag| "aimsux".contains(flag)))
        .unwrap_or(("", source));
    let mut translator = Translator {
        rest: body.chars(),
        output: format!(r"\A(?{}:", flags.replace(['a', 'u', 'x'], "")),
        is_ascii: flags.contains('a'),
    };
    let mut groups = Vec::new();
    while let Some(letter) = translator.rest.next() {
        match letter {
            '\\' => translator.escape(false)?,
            '[' => translator.class()?,
            '{' => translator.repetition(),
            '#' if flags.contains('x') => translator.skip_past('\n'),
            _ if flags.contains('x') && letter.is_ascii_whitespace() => {}
            // Python's `$` also matches before a last newline, but a match that ends there is not
            // the whole text. Leaving a final one alone keeps most patterns in linear time.
            '$' if !flags.contains('m') && !translator.rest.as_str().is_empty() => {
                translator.output.push_str(r"(?=\n?\z)");
            }
            '(' if translator.rest.as_str().starts_with("?#") => translator.skip_past(')'),
            '(' => {
                groups.push(translator.output.len());
                translator.output.push(letter);
            }
            ')' => translator.close(groups.pop().ok_or("a `)` has no `(`")?),
            _ => translator.output.push(letter),
        }
    }
    Ok(translator.output + ")")
}

struct Translator<'a> {
    rest: Chars<'a>,
    output: String,
    is_ascii: bool,
}

impl Translator<'_> {
    fn skip_past(&mut self, end: char) {
        self.rest.find(|letter| *letter == end);
    }

    /// Ends the group that opens at `start`. Python can repeat a look-around, but here that has to
    /// be one of two alternatives, of which the other never matches.
    fn close(&mut self, start: usize) {
        self.output.push(')');
        let looks_around = ["(?=", "(?!", "(?<=", "(?<!"]
            .iter()
            .any(|opening| self.output[start..].starts_with(opening));
        if looks_around && self.rest.as_str().starts_with(['*', '+', '?', '{']) {
            self.output.insert_str(start, "(?:");
            self.output.push_str(r"|[^\s\S])");
        }
    }

    fn literal(&mut self, code: impl Into<u32>) {
        // Writing to a string cannot fail.
        let _ = write!(self.output, r"\x{{{:x}}}", code.into());
    }

    fn escape(&mut self, in_class: bool) -> Result<(), String> {
        let from_here = self.rest.as_str();
        let letter = self.rest.next().ok_or("it ends with a backslash")?;
        let octal_digits =
            from_here.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        match letter {
            '0'..='7' if letter == '0' || in_class || octal_digits == 3 => {
                let (digits, rest) = from_here.split_at(octal_digits);
                self.literal(
                    u8::from_str_radix(digits, 8)
                        .map_err(|_| r"an octal escape is above `\377`")?,
                );
                self.rest = rest.chars();
            }
            'b' if in_class => self.literal('\u{8}'),
            'Z' if !in_class => self.output.push_str(r"\z"),
            'd' | 'D' | 's' | 'S' | 'w' | 'W' if self.is_ascii => {
                self.output.push_str(if letter.is_uppercase() { "[^" } else { "[" });
                self.output.push_str(match letter.to_ascii_lowercase() {
                    'd' => "0-9]",
                    's' => r"\x20\t-\r]",
                    _ => "0-9A-Za-z_]",
                });
            }
            _ if "123456789AbBdDsSwWafnrtvxuU".contains(letter) => {
                self.output.extend(['\\', letter])
            }
            _ if letter.is_ascii_alphabetic() => {
                return Err(format!(r"`\{letter}` is not an escape"));
            }
            _ => self.literal(letter),
        }
        Ok(())
    }

    /// Python has no nested classes and no set operators, so their signs are plain characters.
    fn class(&mut self) -> Result<(), String> {
        self.output.push('[');
        if self.rest.as_str().starts_with('^') {
            self.output.extend(self.rest.next());
        }
        loop {
            self.class_member()?;
            if self.rest.as_str().starts_with('-') && !self.rest.as_str().starts_with("-]") {
                self.output.extend(self.rest.next());
                self.class_member()?;
            }
            if self.rest.as_str().starts_with(']') {
                self.output.extend(self.rest.next());
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<(), String> {
        match self.rest.next().ok_or("a `[` has no `]`")? {
            '\\' => self.escape(true)?,
            letter if letter.is_alphanumeric() => self.output.push(letter),
            letter => self.literal(letter),
        }
        Ok(())
    }

    /// A brace that opens no count is a plain character, and a count may lack its minimum.
    fn repetition(&mut self) {
        let text = self.rest.as_str();
        let (count, after) = text
            .split_at(text.bytes().take_while(|sign| matches!(sign, b'0'..=b'9' | b',')).count());
        if count.is_empty() || count.matches(',').count() > 1 || !after.starts_with('}') {
            self.literal('{');
        } else {
            self.output.push_str(if count.starts_with(',') { "{0" } else { "{" });
        }
    }
}
