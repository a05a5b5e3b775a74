//! A safe face on libyaml's event parser.
#![expect(unsafe_code, reason = "libyaml-rs has only C's interface")]

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use libyaml_rs as sys;

pub(super) struct Parser<'a> {
    /// Boxed and reached only through this pointer, since libyaml keeps a pointer to it too.
    raw: *mut sys::yaml_parser_t,
    text: PhantomData<&'a str>,
}

pub(super) struct Event {
    pub kind: EventKind,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    pub range: Range<usize>,
}

pub(super) enum EventKind {
    /// `is_plain` when the text decides the type: there are no quotes and no tag.
    Scalar {
        text: Arc<str>,
        is_plain: bool,
    },
    /// The anchor is the one that it refers to.
    Alias,
    ListStart,
    MapStart,
    /// The end of a list or a map.
    End,
    DocumentStart,
    StreamEnd,
    Other,
}

pub(super) struct Error {
    pub problem: String,
    pub at: usize,
    /// What was being read, and where that began.
    pub context: Option<(String, usize)>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is valid for writes and is initialised first, which aborts rather than
        // fail. The lifetime keeps `text` alive for as long as the parser.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw);
            sys::yaml_parser_set_encoding(raw, sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text: PhantomData }
    }

    pub(super) fn next(&mut self) -> Result<Event, Error> {
        let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. On success so is the event, which is copied and then
        // freed once.
        unsafe {
            if sys::yaml_parser_parse(self.raw, raw.as_mut_ptr()).fail {
                return Err(self.error());
            }
            let event = copy_event(raw.assume_init_ref());
            sys::yaml_event_delete(raw.as_mut_ptr());
            Ok(event)
        }
    }

    fn error(&self) -> Error {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, copy_text(parser.problem.cast()), copy_text(parser.context.cast()))
        };
        let at = match parser.error {
            sys::YAML_READER_ERROR => parser.problem_offset,
            _ => parser.problem_mark.index,
        };
        Error {
            problem: problem.unwrap_or_default(),
            at: at as usize,
            context: context.map(|context| (context, parser.context_mark.index as usize)),
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a box of this layout in `new`, and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<sys::yaml_parser_t>>()));
        }
    }
}

/// # Safety
/// `event` must be as the parser left it.
unsafe fn copy_event(event: &sys::yaml_event_t) -> Event {
    let none = std::ptr::null_mut();
    // SAFETY: `type_` says which member of the union is set. A scalar's value has `length` bytes,
    // and anchors and tags are null or C strings.
    unsafe {
        let data = &event.data;
        let (kind, anchor, tag) = match event.type_ {
            sys::YAML_SCALAR_EVENT => {
                let bytes =
                    std::slice::from_raw_parts(data.scalar.value, data.scalar.length as usize);
                // libyaml reads only UTF-8, and refuses an escape that is no character.
                let text = str::from_utf8(bytes).unwrap_or_default().into();
                let kind = EventKind::Scalar { text, is_plain: data.scalar.plain_implicit };
                (kind, data.scalar.anchor, data.scalar.tag)
            }
            sys::YAML_ALIAS_EVENT => (EventKind::Alias, data.alias.anchor, none),
            sys::YAML_SEQUENCE_START_EVENT => {
                (EventKind::ListStart, data.sequence_start.anchor, data.sequence_start.tag)
            }
            sys::YAML_MAPPING_START_EVENT => {
                (EventKind::MapStart, data.mapping_start.anchor, data.mapping_start.tag)
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => {
                (EventKind::End, none, none)
            }
            sys::YAML_DOCUMENT_START_EVENT => (EventKind::DocumentStart, none, none),
            sys::YAML_STREAM_END_EVENT | sys::YAML_NO_EVENT => (EventKind::StreamEnd, none, none),
            _ => (EventKind::Other, none, none),
        };
        let range = event.start_mark.index as usize..event.end_mark.index as usize;
        Event { kind, anchor: copy_text(anchor), tag: copy_text(tag), range }
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn copy_text(text: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}
