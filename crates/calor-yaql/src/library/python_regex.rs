//! Rewrites a pattern in Python's syntax for `fancy-regex`, and refuses the extensions that Python
//! lacks.

use std::iter::Peekable;
use std::str::Chars;

/// What is known of the text to be searched. It allows a far cheaper translation with the same
/// matches.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub has_unicode: bool,
    pub ends_with_newline: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Flags {
    pub ignore_case: bool,
    pub multi_line: bool,
    pub dot_all: bool,
    pub verbose: bool,
    pub ascii: bool,
}

/// The reason never quotes the pattern, which may be data.
type Result<T> = std::result::Result<T, &'static str>;

/// The engine's compiler recurses, in large frames.
const MAX_GROUP_DEPTH: usize = 40;

pub(super) fn translate(pattern: &str, flags: Flags, subject: Subject) -> Result<String> {
    let out = if flags.ignore_case { "(?i)" } else { "" }.to_owned();
    let chars = pattern.chars().peekable();
    let mut translator = Translator {
        chars,
        out,
        flags,
        enclosing: Vec::new(),
        subject,
        can_repeat: false,
        groups: 0,
    };
    while let Some(c) = translator.chars.next() {
        translator.element(c)?;
    }
    if translator.enclosing.is_empty() { Ok(translator.out) } else { Err("a `(` is not closed") }
}

/// The escapes for control characters that patterns and replacements share.
pub(super) fn control(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|index| char::from(7 + index as u8))
}

/// What follows a backslash and a digit: a group's number, or a character in octal.
pub(super) enum Numeric {
    Group(usize),
    Char(char),
}

pub(super) fn numeric_escape(first: char, chars: &mut Peekable<Chars<'_>>) -> Result<Numeric> {
    if first == '0'
        || (first.is_digit(8) && chars.clone().take(2).filter(|c| c.is_digit(8)).count() == 2)
    {
        return octal(first, chars).map(Numeric::Char);
    }
    let digits: String = [first].into_iter().chain(chars.next_if(char::is_ascii_digit)).collect();
    digits.parse().map(Numeric::Group).map_err(|_| "a group number is malformed")
}

fn octal(first: char, chars: &mut Peekable<Chars<'_>>) -> Result<char> {
    let digits: String = [first]
        .into_iter()
        .chain(std::iter::from_fn(|| chars.next_if(|c| c.is_digit(8))).take(2))
        .collect();
    u8::from_str_radix(&digits, 8).map(char::from).map_err(|_| "an octal escape is out of range")
}

fn literal(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.to_string() } else { format!("\\x{{{:x}}}", u32::from(c)) }
}

struct Translator<'a> {
    chars: Peekable<Chars<'a>>,
    out: String,
    flags: Flags,
    /// The flags outside each open group.
    enclosing: Vec<Flags>,
    subject: Subject,
    can_repeat: bool,
    /// How many capturing groups have been opened.
    groups: usize,
}

enum Member {
    Char(char),
    Class(String),
}

impl Translator<'_> {
    fn element(&mut self, c: char) -> Result<()> {
        match c {
            ' ' | '\t'..='\r' if self.flags.verbose => {}
            '#' if self.flags.verbose => drop(self.chars.find(|c| *c == '\n')),
            '\\' => self.escape()?,
            '[' => self.class()?,
            '(' => self.group()?,
            ')' => {
                self.flags = self.enclosing.pop().ok_or("a `)` has no `(`")?;
                self.atom(")");
            }
            '*' | '+' | '?' => self.repetition(&c.to_string())?,
            '{' => self.braces()?,
            '|' => self.boundary("|"),
            '^' => self.boundary(if self.flags.multi_line { "(?m:^)" } else { r"\A" }),
            '$' if self.flags.multi_line => self.boundary("(?m:$)"),
            '$' => self.boundary(if self.subject.ends_with_newline { r"(?=\n?\z)" } else { r"\z" }),
            '.' => self.atom(if self.flags.dot_all { "(?s:.)" } else { "." }),
            _ => self.atom(&literal(c)),
        }
        Ok(())
    }

    fn atom(&mut self, text: &str) {
        self.out.push_str(text);
        self.can_repeat = true;
    }

    fn boundary(&mut self, text: &str) {
        self.out.push_str(text);
        self.can_repeat = false;
    }

    fn repetition(&mut self, text: &str) -> Result<()> {
        if !self.can_repeat {
            return Err("a repetition follows nothing that can repeat");
        }
        self.boundary(text);
        self.out.extend(self.chars.next_if(|c| matches!(c, '?' | '+')));
        Ok(())
    }

    /// A brace that does not start a count is a plain character.
    fn braces(&mut self) -> Result<()> {
        let mut ahead = self.chars.clone();
        let count: String =
            std::iter::from_fn(|| ahead.next_if(|c| c.is_ascii_digit() || *c == ',')).collect();
        if count.is_empty() || count.matches(',').count() > 1 || ahead.next() != Some('}') {
            self.atom(&literal('{'));
            return Ok(());
        }
        let bound = |text: &str| text.parse::<u64>().ok();
        if count
            .split_once(',')
            .is_some_and(|(low, high)| bound(high).is_some() && bound(low) > bound(high))
        {
            return Err("a repetition's minimum is above its maximum");
        }
        self.chars = ahead;
        self.repetition(&format!("{{{}{count}}}", if count.starts_with(',') { "0" } else { "" }))
    }

    fn escape(&mut self) -> Result<()> {
        match self.chars.next().ok_or("it ends with a backslash")? {
            'A' => self.boundary(r"\A"),
            'Z' => self.boundary(r"\z"),
            'b' if self.flags.ascii => {
                self.boundary(r"(?:(?<=[[:word:]])(?![[:word:]])|(?<![[:word:]])(?=[[:word:]]))")
            }
            'B' if self.flags.ascii => {
                self.boundary(r"(?:(?<=[[:word:]])(?=[[:word:]])|(?<![[:word:]])(?![[:word:]]))")
            }
            'b' => self.boundary(r"\b"),
            'B' => self.boundary(r"\B"),
            digit @ '0'..='9' => match numeric_escape(digit, &mut self.chars)? {
                Numeric::Group(number) if number > self.groups => {
                    return Err("it refers to a group before defining it");
                }
                Numeric::Group(number) => self.atom(&format!("(?:\\{number})")),
                Numeric::Char(c) => self.atom(&literal(c)),
            },
            letter => match self.escaped_member(letter)? {
                Member::Char(c) => self.atom(&literal(c)),
                Member::Class(class) => self.atom(&class),
            },
        }
        Ok(())
    }

    fn escaped_member(&mut self, letter: char) -> Result<Member> {
        let is_unicode = self.subject.has_unicode && !self.flags.ascii;
        let class = match letter.to_ascii_lowercase() {
            'd' if is_unicode => r"\p{Nd}",
            'd' => "0-9",
            'w' if is_unicode => r"\p{L}\p{N}_",
            'w' => "0-9A-Za-z_",
            's' if is_unicode => r"\s\x1c-\x1f",
            's' if self.flags.ascii => r"\t-\r\x20",
            's' => r"\t-\r\x1c-\x20",
            _ => return self.escaped_char(letter).map(Member::Char),
        };
        Ok(Member::Class(format!(
            "[{}{class}]",
            if letter.is_ascii_uppercase() { "^" } else { "" }
        )))
    }

    fn escaped_char(&mut self, letter: char) -> Result<char> {
        let length = match letter {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            '0'..='7' => return octal(letter, &mut self.chars),
            _ if letter.is_ascii_alphanumeric() => {
                return control(letter).ok_or("it has an unknown escape");
            }
            _ => return Ok(letter),
        };
        let digits: String =
            self.chars.by_ref().take(length).filter(char::is_ascii_hexdigit).collect();
        let code = u32::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == length);
        code.and_then(char::from_u32).ok_or("a hexadecimal escape is malformed")
    }

    fn class(&mut self) -> Result<()> {
        let mut class = if self.chars.next_if_eq(&'^').is_some() { "[^" } else { "[" }.to_owned();
        loop {
            let first = self.member()?;
            let mut ahead = self.chars.clone();
            let is_range = ahead.next() == Some('-') && ahead.next() != Some(']');
            let last =
                if is_range { self.chars.next().map(|_| self.member()).transpose()? } else { None };
            class += &match (first, last) {
                (Member::Char(c), None) => literal(c),
                (Member::Class(inner), None) => inner,
                (Member::Char(a), Some(Member::Char(b))) if a <= b => {
                    format!("{}-{}", literal(a), literal(b))
                }
                _ => return Err("a range of characters is backwards or has a class at one end"),
            };
            if self.chars.next_if_eq(&']').is_some() {
                self.atom(&(class + "]"));
                return Ok(());
            }
        }
    }

    fn member(&mut self) -> Result<Member> {
        let mut next = || self.chars.next().ok_or("a `[` is not closed");
        match next()? {
            '\\' => next().and_then(|letter| self.escaped_member(letter)),
            c => Ok(Member::Char(c)),
        }
    }

    fn group(&mut self) -> Result<()> {
        let outside = self.flags;
        let opening = if self.chars.next_if_eq(&'?').is_some() {
            self.extension()?
        } else {
            Some("(".to_owned())
        };
        if let Some(opening) = opening {
            self.groups += usize::from(opening == "(" || opening.starts_with("(?P"));
            self.enclosing.push(outside);
            self.boundary(&opening);
        }
        if self.enclosing.len() > MAX_GROUP_DEPTH {
            Err("its groups are nested too deeply")
        } else {
            Ok(())
        }
    }

    /// Reads what follows `(?`, and gives the text that opens a group if one stays open.
    fn extension(&mut self) -> Result<Option<String>> {
        const UNKNOWN: &str = "it has an unknown kind of group";
        Ok(match self.chars.next().ok_or(UNKNOWN)? {
            kind @ (':' | '=' | '!' | '>') => Some(format!("(?{kind}")),
            '<' => Some(format!(
                "(?<{}",
                self.chars.next_if(|c| matches!(c, '=' | '!')).ok_or(UNKNOWN)?
            )),
            '#' => self.chars.find(|c| *c == ')').map(|_| None).ok_or("a comment is not closed")?,
            '(' => match self.name(')')? {
                number if number.parse::<usize>().is_ok() => Some(format!("(?({number})")),
                name => Some(format!("(?(<{name}>)")),
            },
            'P' if self.chars.next_if_eq(&'<').is_some() => {
                Some(format!("(?P<{}>", self.name('>')?))
            }
            'P' if self.chars.next_if_eq(&'=').is_some() => {
                let reference = format!("(?P={})", self.name(')')?);
                self.atom(&reference);
                None
            }
            first => self.inline_flags(first)?,
        })
    }

    fn name(&mut self, close: char) -> Result<String> {
        let name: String =
            std::iter::from_fn(|| self.chars.next_if(|c| crate::syntax::is_word_char(*c)))
                .collect();
        if name.is_empty() || self.chars.next() != Some(close) {
            Err("a group's name is malformed")
        } else {
            Ok(name)
        }
    }

    fn inline_flags(&mut self, mut letter: char) -> Result<Option<String>> {
        let mut is_on = true;
        loop {
            let case = if self.flags.ignore_case { "i" } else { "-i" };
            match letter {
                'i' => self.flags.ignore_case = is_on,
                'm' => self.flags.multi_line = is_on,
                's' => self.flags.dot_all = is_on,
                'x' => self.flags.verbose = is_on,
                'a' | 'u' if is_on => self.flags.ascii = letter == 'a',
                '-' if is_on => is_on = false,
                ':' => return Ok(Some(format!("(?{case}:"))),
                ')' if is_on && matches!(self.out.as_str(), "" | "(?i)") => {
                    self.out = if self.flags.ignore_case { "(?i)" } else { "" }.to_owned();
                    return Ok(None);
                }
                ')' => return Err("flags for the whole pattern must come first"),
                _ => return Err("it has an unknown flag or kind of group"),
            }
            letter = self.chars.next().ok_or("a `(` is not closed")?;
        }
    }
}
