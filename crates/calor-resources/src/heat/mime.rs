//! Multipart messages for cloud-init, laid out as Heat lays them out.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mail_parser::{MessageParser, MimeHeaders};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

/// Bytes that fill one line of base64.
const BASE64_LINE: usize = 57;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One text of a message.
#[derive(Clone, Default)]
pub(crate) struct Part {
    pub body: String,
    /// What follows `text/`. If it is empty: the file name less its extension, or else `plain`.
    pub subtype: String,
    /// Empty for none.
    pub filename: String,
}

/// A `multipart/mixed` message. The same parts always give the same bytes.
pub(crate) fn join(parts: &[Part]) -> String {
    enclose(&parts.iter().map(Part::render).collect::<Vec<_>>())
}

/// A message of `part` and then another message, which keeps every header and byte.
pub(crate) fn prepend(part: &Part, message: &str) -> String {
    enclose(&[part.render(), message.to_owned()])
}

fn enclose(parts: &[String]) -> String {
    // A digest cannot occur in what it is a digest of, even when one message holds another.
    let digest =
        parts.iter().fold(Sha256::new(), |digest, part| digest.chain_update(part)).finalize();
    let number =
        digest.iter().take(8).fold(0_u64, |number, byte| number << 8 | u64::from(*byte)) >> 1;
    let boundary = format!("==============={number:019}==");
    let body = parts.join(&format!("\n--{boundary}\n"));
    format!(
        "Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\n\n--{boundary}\n{body}\n--{boundary}--\n"
    )
}

/// The decoded parts of a text, if it is a multipart message.
pub(crate) fn split(text: &str) -> Option<Vec<Part>> {
    let message = MessageParser::default().parse(text)?;
    if !message.parts.first()?.is_multipart() {
        return None;
    }
    let leaves = message.parts.iter().filter(|part| !part.is_multipart());
    let parts = leaves.map(|part| Part {
        body: String::from_utf8_lossy(part.contents()).into_owned(),
        subtype: part.content_type().and_then(|kind| kind.subtype()).unwrap_or("plain").to_owned(),
        filename: part.attachment_name().unwrap_or_default().to_owned(),
    });
    Some(parts.collect())
}

impl Part {
    fn render(&self) -> String {
        let (charset, encoding, body) = if self.body.is_ascii() {
            ("us-ascii", "7bit", self.body.replace("\r\n", "\n").replace('\r', "\n"))
        } else {
            let lines = self
                .body
                .as_bytes()
                .chunks(BASE64_LINE)
                .map(|line| BASE64_STANDARD.encode(line) + "\n");
            ("utf-8", "base64", lines.collect())
        };
        let (subtype, disposition) =
            (self.subtype().replace(char::is_control, " "), self.disposition());
        format!(
            "Content-Type: text/{subtype}; charset=\"{charset}\"\nMIME-Version: 1.0\n\
             Content-Transfer-Encoding: {encoding}\n{disposition}\n{body}"
        )
    }

    fn subtype(&self) -> &str {
        match (self.subtype.as_str(), self.filename.as_str()) {
            ("", "") => "plain",
            ("", filename) => match filename.rsplit_once('.') {
                // The dots that begin a name do not start an extension.
                Some((stem, extension))
                    if !extension.contains('/')
                        && !last_name(stem).trim_start_matches('.').is_empty() =>
                {
                    stem
                }
                _ => filename,
            },
            (subtype, _) => subtype,
        }
    }

    fn disposition(&self) -> String {
        let parameter = match self.filename.as_str() {
            "" => return String::new(),
            name if name.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
                format!("filename=\"{}\"", name.replace('\\', r"\\").replace('"', "\\\""))
            }
            name => format!("filename*=utf-8''{}", utf8_percent_encode(name, RESERVED)),
        };
        format!("Content-Disposition: attachment; {parameter}\n")
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
