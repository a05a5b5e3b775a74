//! The files that the editor has open.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use gen_lsp_types::{TextDocumentContentChangeEvent as Change, Uri};

use crate::lines::{Lines, without_bom};

/// By absolute path.
pub(crate) type Buffers = BTreeMap<String, Buffer>;

pub(crate) struct Buffer {
    /// As the editor spells it.
    pub uri: Uri,
    pub version: i32,
    pub text: Arc<str>,
}

impl Buffer {
    pub(crate) fn apply(&mut self, change: Change) {
        self.text = match change {
            Change::TextDocumentContentChangeWholeDocument(whole) => whole.text.into(),
            Change::TextDocumentContentChangePartial(part) => {
                let lines = Lines::new(&self.text);
                let bom = self.text.len() - without_bom(&self.text).len();
                let offset = |position| match position == Default::default() {
                    true => 0,
                    false => bom + lines.offset(position),
                };
                let start = offset(part.range.start);
                let end = offset(part.range.end).max(start);
                [&self.text[..start], &part.text, &self.text[end..]].concat().into()
            }
        };
    }
}

/// A buffer that is no file, such as one never saved, is taken to lie in `folder`.
pub(crate) fn path_of(uri: &Uri, folder: &str) -> String {
    let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file");
    let path = path.unwrap_or_else(|| Path::new(folder).join(uri.as_str().replace('/', "-")));
    path.components().collect::<std::path::PathBuf>().to_string_lossy().into_owned()
}
