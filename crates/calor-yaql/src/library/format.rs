//! `format()` on strings, which yaql had until version 3: Python's `str.format` without attribute
//! access.

use std::iter::Peekable;
use std::str::Chars;

use num_bigint::BigInt;
use num_traits::Signed;

use super::{BOTH, Call, Definition};
use crate::error::{ErrorKind, EvalError, Result};
use crate::runtime::text::{self, python_str};
use crate::runtime::{Machine, Object, number, operators};

pub(super) const DEFINITIONS: &[Definition] =
    &[(BOTH, "format(__format: string, *values, **named)", |c| {
        let mut template =
            Template { call: c, values: c.rest_values(), next: 0, is_numbered: false };
        Ok(Object::String(template.expand(c.text(0)?, 1)?.into()))
    })];

/// Rust cannot print many more digits, and no float has this many.
const MAX_PRECISION: usize = 2000;

struct Template<'a> {
    call: &'a Call<'a>,
    values: Vec<Object>,
    /// The value that `{}` stands for.
    next: usize,
    is_numbered: bool,
}

fn invalid(problem: &str) -> EvalError {
    EvalError::value(format!("the format string {problem}"))
}

impl Template<'_> {
    /// `nesting` is how many more levels of fields a field's options may hold.
    fn expand(&mut self, mut rest: &str, nesting: i8) -> Result<String> {
        let (machine, mut out) = (self.call.machine, String::new());
        while let Some(brace) = rest.find(['{', '}']) {
            machine.spend(4)?;
            machine.append(&mut out, &rest[..brace])?;
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                machine.append(&mut out, &rest[..1])?;
                rest = &rest[2..];
                continue;
            }
            let mut open = 0;
            let end = rest.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open <= 0
            });
            let end = end.filter(|end| *end > 0 && nesting >= 0);
            let end = end
                .ok_or_else(|| invalid("has a stray brace; write `{{` or `}}` for a plain one"))?;
            machine.append(&mut out, &self.field(&rest[1..end], nesting)?)?;
            rest = &rest[end + 1..];
        }
        machine.append(&mut out, rest).map(|()| out)
    }

    fn field(&mut self, field: &str, nesting: i8) -> Result<String> {
        let machine = self.call.machine;
        let (name, mut rest) =
            field.split_at(field.find(['[', '.', '!', ':']).unwrap_or(field.len()));
        let mut value = self.argument(name)?;
        while let Some((key, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        {
            let key =
                key.parse::<usize>().map_or_else(|_| Object::String(key.into()), Object::from);
            (value, rest) = (operators::index(machine, &value, &[key], None)?, after);
        }
        let (conversion, options) = rest.split_once(':').unwrap_or((rest, ""));
        let value = match conversion {
            "" => value,
            "!s" => Object::String(python_str(machine, &value)?),
            "!r" => machine.string(&text::repr(machine, &value)?)?,
            "!a" => {
                let ascii =
                    |c: char| if c.is_ascii() { c.to_string() } else { text::escape_code(c) };
                machine
                    .string(&text::repr(machine, &value)?.chars().map(ascii).collect::<String>())?
            }
            _ => {
                return Err(invalid("has a field that is not of the form `{name[key]!r:options}`"));
            }
        };
        match (&value, self.expand(options, nesting - 1)?.as_str()) {
            (_, "") => Ok(python_str(machine, &value)?.to_string()),
            (Object::DateTime(time), options) => super::date_text::format(machine, *time, options),
            (_, options) => Options::parse(options).ok_or_else(unfit)?.apply(machine, &value),
        }
    }

    fn argument(&mut self, name: &str) -> Result<Object> {
        let value = if name.is_empty() {
            self.next += 1;
            self.values.get(self.next - 1)
        } else if let Ok(index) = name.parse::<usize>() {
            self.is_numbered = true;
            self.values.get(index)
        } else {
            self.call.machine.spend(self.call.named.len() / 8)?;
            self.call.named(name)
        };
        if self.is_numbered && self.next > 0 {
            return Err(invalid("mixes `{}` with numbered fields"));
        }
        let missing =
            || EvalError::new(ErrorKind::Index, "the format string has a field with no argument");
        value.cloned().ok_or_else(|| missing().with_detail(name))
    }
}

/// `[[fill]align][sign][#][0][width][grouping][.precision][type]`
struct Options {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    alternate: bool,
    zeros: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

fn unfit() -> EvalError {
    invalid("has options after `:` that do not suit the value")
}

impl Options {
    fn parse(text: &str) -> Option<Self> {
        let one_of =
            |chars: &mut Peekable<Chars<'_>>, set: &str| chars.next_if(|c| set.contains(*c));
        let count = |chars: &mut Peekable<Chars<'_>>| -> String {
            std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect()
        };
        let chars = &mut text.chars().peekable();
        let options = Self {
            fill: text.chars().nth(1).filter(|c| "<>=^".contains(*c)).and_then(|_| chars.next()),
            align: one_of(chars, "<>=^"),
            sign: one_of(chars, "+- "),
            alternate: one_of(chars, "#").is_some(),
            zeros: one_of(chars, "0").is_some(),
            width: format!("0{}", count(chars)).parse().ok()?,
            grouping: one_of(chars, ",_"),
            precision: one_of(chars, ".").map(|_| count(chars).parse()).transpose().ok()?,
            kind: chars.next(),
        };
        chars.next().is_none().then_some(options)
    }

    fn apply(&self, machine: &Machine, value: &Object) -> Result<String> {
        machine.allocate::<char>(self.width)?;
        machine.spend(self.width / 8)?;
        match (value, number::integer(value), self.kind) {
            (Object::String(text), _, None | Some('s'))
                if self.sign.or(self.grouping).is_none()
                    && !self.alternate
                    && self.align != Some('=') =>
            {
                machine.read(text)?;
                Ok(self.pad(
                    "",
                    &text.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(),
                    '<',
                ))
            }
            (_, Some(value), None | Some('d' | 'n' | 'b' | 'o' | 'x' | 'X' | 'c'))
                if self.precision.is_none() =>
            {
                self.integer(machine, &value)
            }
            (Object::Float(_), _, None | Some('n'))
            | (_, _, Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%'))
                if self.precision <= Some(MAX_PRECISION) =>
            {
                machine.spend(self.precision.unwrap_or(0))?;
                Ok(self.float(number::float(value)?))
            }
            _ => Err(unfit()),
        }
    }

    fn integer(&self, machine: &Machine, value: &BigInt) -> Result<String> {
        let (prefix, digits) = match self.kind {
            Some('c') => {
                let c = u32::try_from(value).ok().and_then(char::from_u32).ok_or_else(unfit)?;
                return Ok(self.pad("", &c.to_string(), '>'));
            }
            Some('b' | 'o' | 'x' | 'X') if self.grouping == Some(',') => return Err(unfit()),
            Some('b') => ("0b", format!("{:b}", value.abs())),
            Some('o') => ("0o", format!("{:o}", value.abs())),
            Some('x') => ("0x", format!("{:x}", value.abs())),
            Some('X') => ("0X", format!("{:X}", value.abs())),
            _ => ("", text::decimal(machine, &value.abs())?),
        };
        machine.read(&digits)?;
        let group = if prefix.is_empty() { 3 } else { 4 };
        Ok(self.number(
            value.is_negative(),
            if self.alternate { prefix } else { "" },
            &digits,
            group,
            "",
        ))
    }

    fn float(&self, value: f64) -> String {
        let size = if self.kind == Some('%') { value.abs() * 100.0 } else { value.abs() };
        let precision = self.precision.unwrap_or(6);
        let mut text = match self.kind {
            _ if !size.is_finite() => text::float(size),
            None if self.precision.is_none() => text::float(size),
            Some('f' | 'F' | '%') => self.trimmed(format!("{size:.precision$}")),
            Some('e' | 'E') => self.exponential(size, precision),
            _ => self.general(size, precision.max(1)),
        };
        match self.kind {
            Some('%') => text.push('%'),
            Some('E' | 'F' | 'G') => text.make_ascii_uppercase(),
            _ => {}
        }
        let (whole, tail) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        self.number(value.is_sign_negative() && !value.is_nan(), "", whole, 3, tail)
    }

    fn exponential(&self, size: f64, precision: usize) -> String {
        let (mantissa, exponent) = text::scientific(&format!("{size:.precision$e}"));
        format!("{}e{exponent:+03}", self.trimmed(mantissa))
    }

    /// Fixed or exponential, whichever suits `digits` significant digits.
    fn general(&self, size: f64, digits: usize) -> String {
        let (_, exponent) = text::scientific(&format!("{size:.0$e}", digits - 1));
        let decimals = usize::try_from(digits as i64 - 1 - exponent).ok();
        // With no type a decimal must fit, and is always shown.
        let Some(decimals) =
            decimals.filter(|decimals| exponent >= -4 && (*decimals > 0 || self.kind.is_some()))
        else {
            return self.exponential(size, digits - 1);
        };
        let text = self.trimmed(format!("{size:.decimals$}"));
        if self.kind.is_none() && !text.contains('.') { text + ".0" } else { text }
    }

    /// `#` always keeps the point; without it the general types drop trailing zeros.
    fn trimmed(&self, digits: String) -> String {
        match (self.alternate, digits.contains('.'), self.kind) {
            (true, false, _) => digits + ".",
            (false, true, None | Some('g' | 'G' | 'n')) => {
                digits.trim_end_matches('0').trim_end_matches('.').into()
            }
            _ => digits,
        }
    }

    fn number(
        &self,
        is_negative: bool,
        prefix: &str,
        whole: &str,
        group: usize,
        tail: &str,
    ) -> String {
        let sign = if is_negative { Some('-') } else { self.sign.filter(|sign| *sign != '-') };
        let head: String = sign.into_iter().chain(prefix.chars()).collect();
        let align = self.align.unwrap_or(if self.zeros { '=' } else { '>' });
        let Some(separator) = self.grouping.filter(|_| !whole.is_empty()) else {
            return self.pad(&head, &format!("{whole}{tail}"), align);
        };
        // Leading zeros are grouped like any digit.
        let room = if align == '=' && self.fill() == '0' {
            self.width.saturating_sub(head.len() + tail.len())
        } else {
            0
        };
        let mut reversed = Vec::new();
        for (count, digit) in whole.chars().rev().chain(std::iter::repeat('0')).enumerate() {
            if count >= whole.len() && reversed.len() >= room {
                break;
            }
            reversed.extend(
                (count > 0 && count % group == 0).then_some(separator).into_iter().chain([digit]),
            );
        }
        self.pad(&head, &reversed.into_iter().rev().chain(tail.chars()).collect::<String>(), align)
    }

    fn fill(&self) -> char {
        self.fill.unwrap_or(if self.zeros { '0' } else { ' ' })
    }

    fn pad(&self, head: &str, body: &str, default_align: char) -> String {
        let room = self.width.saturating_sub(head.len() + body.chars().count());
        let fill = |count| self.fill().to_string().repeat(count);
        match self.align.unwrap_or(default_align) {
            '<' => format!("{head}{body}{}", fill(room)),
            '^' => format!("{}{head}{body}{}", fill(room / 2), fill(room - room / 2)),
            '=' => format!("{head}{}{body}", fill(room)),
            _ => format!("{}{head}{body}", fill(room)),
        }
    }
}
