//! A reply whose one key holds a list, which may be very long.
//!
//! Each item is written as it comes: a tree of values would take many times the memory of its text.
//! The text is kept in pieces, as one large buffer is copied when it grows, and is mapped afresh
//! from the kernel for each request.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::error::{ApiError, Result};

/// Records share their values, so a reply could be far larger than its stack.
const MOST_BYTES: usize = 256 << 20;
const PIECE_BYTES: usize = 64 << 10;
/// A piece with less room than this takes no further item.
const USUAL_ITEM_BYTES: usize = 4 << 10;

pub(super) struct List {
    full: Vec<Vec<u8>>,
    /// Of the full pieces.
    bytes: usize,
    piece: Vec<u8>,
    is_empty: bool,
}

impl List {
    pub(super) fn new(key: &'static str) -> Self {
        Self {
            full: Vec::new(),
            bytes: 0,
            piece: format!(r#"{{"{key}":["#).into_bytes(),
            is_empty: true,
        }
    }

    pub(super) fn push(&mut self, item: &impl Serialize) -> Result<()> {
        if self.bytes > MOST_BYTES {
            let message =
                format!("the reply passes the limit of {} MiB: ask for less", MOST_BYTES >> 20);
            return Err(ApiError::refused("RequestLimitExceeded", message));
        }
        if self.piece.len() + USUAL_ITEM_BYTES > PIECE_BYTES {
            self.bytes += self.piece.len();
            self.full.push(std::mem::replace(&mut self.piece, Vec::with_capacity(PIECE_BYTES)));
        }
        if !std::mem::take(&mut self.is_empty) {
            self.piece.push(b',');
        }
        Ok(serde_json::to_writer(&mut self.piece, item)?)
    }

    pub(super) fn ok(mut self) -> Result<Response> {
        self.piece.extend(b"]}");
        self.full.push(self.piece);
        let length = [(header::CONTENT_LENGTH, self.full.iter().map(Vec::len).sum::<usize>())];
        let pieces = futures_util::stream::iter(self.full.into_iter().map(Ok::<_, Infallible>));
        let kind = [(header::CONTENT_TYPE, "application/json")];
        Ok((kind, length, Body::from_stream(pieces)).into_response())
    }
}
