//! Writes YAML through libyaml's emitter, so that it comes out byte for byte as Heat's does.
#![expect(unsafe_code, reason = "libyaml-rs has only C's interface")]

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use calor_model::{Data, Value, python};
use libyaml_rs as sys;

use super::scalar;

/// The text that PyYAML's safe dumper gives for a known value: block style and sorted keys.
/// It looks through the secret mark.
pub fn dump(value: &Value) -> Option<String> {
    let mut output = Vec::<u8>::new();
    let mut emitter = MaybeUninit::<sys::yaml_emitter_t>::uninit();
    let emitter = emitter.as_mut_ptr();
    // SAFETY: the emitter is initialised first, which aborts rather than fail, and is deleted once.
    // Neither it nor `output` moves in between.
    let written = unsafe {
        let _ = sys::yaml_emitter_initialize(emitter);
        sys::yaml_emitter_set_output(emitter, append, (&raw mut output).cast());
        let written = Emitter(emitter).document(value);
        sys::yaml_emitter_delete(emitter);
        written
    };
    written.and_then(|()| String::from_utf8(output).ok())
}

/// Points at an initialised emitter.
struct Emitter(*mut sys::yaml_emitter_t);

enum Event<'a> {
    StreamStart,
    DocumentStart,
    Scalar { text: &'a str, may_be_plain: bool },
    ListStart,
    ListEnd,
    MapStart,
    MapEnd,
    DocumentEnd,
    StreamEnd,
}

impl Emitter {
    fn document(&mut self, value: &Value) -> Option<()> {
        self.emit(Event::StreamStart)?;
        self.emit(Event::DocumentStart)?;
        self.value(value)?;
        self.emit(Event::DocumentEnd)?;
        self.emit(Event::StreamEnd)
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        let text = match value.data() {
            Data::String(text) => return self.string(text),
            Data::List(items) => {
                self.emit(Event::ListStart)?;
                items.iter().try_for_each(|item| self.value(item))?;
                return self.emit(Event::ListEnd);
            }
            Data::Map(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_unstable_by_key(|(key, _)| *key);
                self.emit(Event::MapStart)?;
                entries
                    .into_iter()
                    .try_for_each(|(key, item)| self.string(key).and_then(|()| self.value(item)))?;
                return self.emit(Event::MapEnd);
            }
            Data::Float(number) => float(*number),
            Data::Unknown(_) => return None,
            _ => python::dumps(value),
        };
        self.emit(Event::Scalar { text: &text, may_be_plain: true })
    }

    fn string(&mut self, text: &str) -> Option<()> {
        let reads_back = scalar::plain(text).is_none();
        let may_be_plain = reads_back && !matches!(text, "<<" | "=") && !is_timestamp(text);
        self.emit(Event::Scalar { text, may_be_plain })
    }

    fn emit(&mut self, event: Event<'_>) -> Option<()> {
        let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
        let raw = raw.as_mut_ptr();
        // SAFETY: the event is valid for writes and copies its text. It is emitted only once it is
        // initialised, and the emitter then owns what it holds.
        unsafe {
            let made = match event {
                Event::StreamStart => {
                    sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING)
                }
                Event::DocumentStart => sys::yaml_document_start_event_initialize(
                    raw,
                    null_mut(),
                    null_mut(),
                    null_mut(),
                    true,
                ),
                Event::Scalar { text, may_be_plain } => {
                    let (length, style) =
                        (text.len().try_into().ok()?, sys::YAML_PLAIN_SCALAR_STYLE);
                    sys::yaml_scalar_event_initialize(
                        raw,
                        null(),
                        null(),
                        text.as_ptr(),
                        length,
                        may_be_plain,
                        true,
                        style,
                    )
                }
                Event::ListStart => sys::yaml_sequence_start_event_initialize(
                    raw,
                    null(),
                    null(),
                    true,
                    sys::YAML_BLOCK_SEQUENCE_STYLE,
                ),
                Event::ListEnd => sys::yaml_sequence_end_event_initialize(raw),
                Event::MapStart => sys::yaml_mapping_start_event_initialize(
                    raw,
                    null(),
                    null(),
                    true,
                    sys::YAML_BLOCK_MAPPING_STYLE,
                ),
                Event::MapEnd => sys::yaml_mapping_end_event_initialize(raw),
                Event::DocumentEnd => sys::yaml_document_end_event_initialize(raw, true),
                Event::StreamEnd => sys::yaml_stream_end_event_initialize(raw),
            };
            (made.ok && sys::yaml_emitter_emit(self.0, raw).ok).then_some(())
        }
    }
}

unsafe fn append(output: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: `output` is the vector that `dump` registered, and libyaml passes its own buffer.
    unsafe {
        (*output.cast::<Vec<u8>>())
            .extend_from_slice(std::slice::from_raw_parts(bytes, length as usize))
    };
    1
}

/// YAML 1.1 takes only a number with a dot for a float.
fn float(number: f64) -> String {
    match python::float_repr(number) {
        text if !number.is_finite() => text.replace("inf", ".inf").replace("nan", ".nan"),
        text if text.contains('.') => text,
        text => text.replace('e', ".0e"),
    }
}

/// Heat leaves these as text, but the guest that reads the output would not.
fn is_timestamp(text: &str) -> bool {
    static TIMESTAMP: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        let time = r"([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?";
        regex::Regex::new(&format!(r"(?-u)^\d{{4}}-(\d\d-\d\d|\d\d?-\d\d?{time})$"))
            .expect("the pattern is valid")
    });
    text.get(4..5) == Some("-") && TIMESTAMP.is_match(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::dump;

    #[test]
    fn text_that_would_read_as_something_else_is_quoted() {
        for text in [
            "yes",
            "Off",
            "1:30",
            "0644",
            "1_000",
            "1.5",
            "~",
            "",
            "2030-01-02",
            "2030-1-2 3:04:05",
            "<<",
            "=",
        ] {
            assert_eq!(dump(&json!([text]).into()).unwrap(), format!("- '{text}'\n"));
        }
        for text in ["y", "1e3", "0o7", "2030-1-2", "a:b"] {
            assert_eq!(dump(&json!([text]).into()).unwrap(), format!("- {text}\n"));
        }
    }

    #[test]
    fn keys_are_sorted_and_numbers_keep_their_type() {
        let value = json!({"z": [1e16, 2.0, null], "8": {"on": true, "é": []}});
        assert_eq!(
            dump(&value.into()).unwrap(),
            "'8':\n  'on': true\n  \"\\xE9\": []\nz:\n- 1.0e+16\n- 2.0\n- null\n"
        );
    }
}
