//! The ways to read a text that may be escaped or encoded, each with its way back to that text.

use std::ops::Range;

/// How often a text may have been escaped over: JSON in a Python `repr` in a URL.
const MOST_LAYERS: usize = 3;

/// If `bytes` start with an escape, its length and what it stands for.
type Unescape = fn(bytes: &[u8]) -> Option<(usize, Unit)>;

/// Each kind is undone by itself, as a secret may hold what looks like an escape of another kind.
const ESCAPES: [(&[u8], Unescape); 3] = [(b"\\'", quoted), (b"%+", in_url), (b"&", in_markup)];

#[derive(Default)]
pub(super) struct Reading {
    pub bytes: Vec<u8>,
    /// For each byte, what it was read from in the original text.
    origins: Vec<Range<u32>>,
    pub is_from_base64: bool,
}

enum Unit {
    Byte(u8),
    Letter(char),
}

/// Whether `holds` for some reading of `text`. It sees the plainest first.
pub(super) fn any(text: &str, holds: &mut dyn FnMut(&Reading) -> bool) -> bool {
    Reading::plain(text).any(0, holds)
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

impl Reading {
    pub(super) fn plain(text: &str) -> Self {
        let origins = (0..).take(text.len()).map(|at| at..at + 1).collect();
        Self { bytes: text.into(), origins, is_from_base64: false }
    }

    /// Only the letters and digits, with those of ASCII in lower case. If there are others, it is
    /// also read without them, since a wrong encoding or a cut between bytes garbles just those.
    pub(super) fn letters(&self) -> Vec<Self> {
        let all = self.keeping(char::is_alphanumeric);
        let has_others = !all.bytes.is_ascii();
        let ascii = has_others.then(|| all.keeping(|letter| letter.is_ascii()));
        ascii.into_iter().chain([all]).collect()
    }

    fn keeping(&self, is_kept: fn(char) -> bool) -> Self {
        let (mut letters, mut at) = (self.emptied(), 0);
        for chunk in self.bytes.utf8_chunks() {
            for letter in chunk.valid().chars() {
                let end = at + letter.len_utf8();
                if is_kept(letter) {
                    letters.push(Unit::Letter(letter.to_ascii_lowercase()), self, at..end);
                }
                at = end;
            }
            at += chunk.invalid().len();
        }
        letters
    }

    /// What these bytes, which must be some, were read from.
    pub(super) fn origin(&self, bytes: Range<usize>) -> Range<usize> {
        self.origins[bytes.start].start as usize..self.origins[bytes.end - 1].end as usize
    }

    fn any(&self, layers: usize, holds: &mut dyn FnMut(&Reading) -> bool) -> bool {
        if holds(self) {
            return true;
        }
        // Most of what base64 gives is noise, with every kind of escape in it by chance.
        let escapes = match self.is_from_base64 {
            _ if layers >= MOST_LAYERS => &[],
            true => &ESCAPES[..1],
            false => &ESCAPES[..],
        };
        let mut unescaped = escapes.iter().filter_map(|(signs, read)| self.unescaped(signs, *read));
        unescaped.any(|reading| reading.any(layers + 1, holds))
            || (layers <= 1
                && !self.is_from_base64
                && (0..4).any(|skipped| self.decoded(skipped).any(MOST_LAYERS - 1, holds)))
    }

    /// Nothing if it has no such escape.
    fn unescaped(&self, signs: &[u8], read: Unescape) -> Option<Self> {
        let escape_at = |at| signs.contains(&self.bytes[at]).then(|| read(&self.bytes[at..]))?;
        (0..self.bytes.len()).find_map(escape_at)?;
        let (mut plain, mut at) = (self.emptied(), 0);
        while at < self.bytes.len() {
            let (length, unit) = escape_at(at).unwrap_or((1, Unit::Byte(self.bytes[at])));
            plain.push(unit, self, at..at + length);
            at += length;
        }
        Some(plain)
    }

    /// The whole text as base64 of either alphabet, without its first digits. For any part that is
    /// base64, one of four such readings is in step with it, however its lines are broken.
    fn decoded(&self, skipped: usize) -> Self {
        let digits = self.bytes.iter().enumerate().filter_map(|(at, byte)| {
            let digit = match byte {
                b'A'..=b'Z' => byte - b'A',
                b'a'..=b'z' => byte - b'a' + 26,
                b'0'..=b'9' => byte - b'0' + 52,
                b'+' | b'-' => 62,
                b'/' | b'_' => 63,
                _ => return None,
            };
            Some((at, digit))
        });
        let mut decoded = Self { is_from_base64: true, ..self.emptied() };
        let mut last = (0, 0);
        for (number, (at, digit)) in digits.skip(skipped).enumerate() {
            // Each digit but the first of four completes a byte with the one before.
            if let place @ 1.. = number % 4 {
                let byte = last.1 << (2 * place) | digit >> (6 - 2 * place);
                decoded.push(Unit::Byte(byte), self, last.0..at + 1);
            }
            last = (at, digit);
        }
        decoded
    }

    fn emptied(&self) -> Self {
        let room = self.bytes.len();
        Self { bytes: Vec::with_capacity(room), origins: Vec::with_capacity(room), ..*self }
    }

    fn push(&mut self, unit: Unit, source: &Self, bytes: Range<usize>) {
        match unit {
            Unit::Byte(byte) => self.bytes.push(byte),
            Unit::Letter(letter) => self.bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        let origin = source.origins[bytes.start].start..source.origins[bytes.end - 1].end;
        self.origins.resize(self.bytes.len(), origin);
    }
}

/// The escapes of JSON, YAML, Python, Rust, C and the shell.
fn quoted(bytes: &[u8]) -> Option<(usize, Unit)> {
    let quotes = [&br"'\''"[..], br#"'"'"'"#, b"''"];
    if let Some(quote) = quotes.iter().find(|quote| bytes.starts_with(quote)) {
        return Some((quote.len(), Unit::Byte(b'\'')));
    }
    let rest = bytes.strip_prefix(b"\\")?;
    let byte = match rest {
        [b'u', b'{', digits @ ..] => return enclosed(digits, 16, b'}', 3),
        [b'u', ..] => {
            let unit = |at: usize| u16::try_from(number(bytes.get(at + 2..at + 6)?, 16)?).ok();
            let second = bytes.get(6..8).filter(|sign| *sign == br"\u").and_then(|_| unit(6));
            let letter = char::decode_utf16([unit(0)?].into_iter().chain(second)).next()?.ok()?;
            return Some((6 * letter.len_utf16(), Unit::Letter(letter)));
        }
        [b'U', digits @ ..] => {
            return Some((10, Unit::Letter(char::from_u32(number(digits.get(..8)?, 16)?)?)));
        }
        [b'x' | b'0'..=b'3', ..] => return escaped_bytes(bytes),
        [b'n', ..] => b'\n',
        [b'r', ..] => b'\r',
        [b't', ..] => b'\t',
        [b'b', ..] => 8,
        [b'f', ..] => 12,
        [b'e' | b'E', ..] => 27,
        [sign, ..] if sign.is_ascii_punctuation() || *sign == b' ' => *sign,
        _ => return None,
    };
    Some((2, Unit::Byte(byte)))
}

/// `ä` is `\xc3\xa4` or `\303\244` as bytes, and `\xe4` as a letter.
fn escaped_bytes(bytes: &[u8]) -> Option<(usize, Unit)> {
    let byte = |escape: &[u8]| match escape {
        [b'\\', b'x', digits @ ..] => u8::try_from(number(digits, 16)?).ok(),
        [b'\\', digits @ ..] => u8::try_from(number(digits, 8)?).ok(),
        _ => None,
    };
    let run: Vec<u8> = bytes.chunks_exact(4).take(4).map_while(byte).collect();
    Some(match run.utf8_chunks().next()?.valid().chars().next() {
        Some(letter) => (4 * letter.len_utf8(), Unit::Letter(letter)),
        None => (4, Unit::Letter(run[0].into())),
    })
}

fn in_url(bytes: &[u8]) -> Option<(usize, Unit)> {
    match bytes {
        [b'%', digits @ ..] => {
            Some((3, Unit::Byte(number(digits.get(..2)?, 16)?.try_into().ok()?)))
        }
        _ => Some((1, Unit::Byte(b' '))),
    }
}

fn in_markup(bytes: &[u8]) -> Option<(usize, Unit)> {
    let names = [("&amp;", '&'), ("&lt;", '<'), ("&gt;", '>'), ("&quot;", '"'), ("&apos;", '\'')];
    match bytes {
        [_, b'#', b'x' | b'X', digits @ ..] => enclosed(digits, 16, b';', 3),
        [_, b'#', digits @ ..] => enclosed(digits, 10, b';', 2),
        _ => (names.into_iter().find(|(name, _)| bytes.starts_with(name.as_bytes())))
            .map(|(name, letter)| (name.len(), Unit::Letter(letter))),
    }
}

/// The letter whose number is written up to `end`, in an escape that began `opening` bytes earlier.
fn enclosed(digits: &[u8], radix: u32, end: u8, opening: usize) -> Option<(usize, Unit)> {
    let length = digits.iter().take(8).position(|byte| *byte == end)?;
    let letter = char::from_u32(number(&digits[..length], radix)?)?;
    Some((opening + length + 1, Unit::Letter(letter)))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
