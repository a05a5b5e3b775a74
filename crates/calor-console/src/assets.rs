//! The files that pages load. They are in the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::access::digest;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLES: &str = concat!(
    include_str!("../assets/frame.css"),
    include_str!("../assets/stack.css"),
    include_str!("../assets/forms.css"),
);

const ASSETS: [(&str, &str, &str); 7] = [
    ("console.css", "text/css; charset=utf-8", STYLES),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
    ("keys.js", SCRIPT, include_str!("../assets/keys.js")),
    ("launch.js", SCRIPT, include_str!("../assets/launch.js")),
    ("live.js", SCRIPT, include_str!("../assets/live.js")),
    ("theme.js", SCRIPT, include_str!("../assets/theme.js")),
    ("zoom.js", SCRIPT, include_str!("../assets/zoom.js")),
];

/// It is part of their paths and changes when any of them does, so browsers keep them.
pub(crate) static EDITION: LazyLock<String> =
    LazyLock::new(|| digest(&ASSETS.map(|asset| asset.2).concat()).chars().take(12).collect());

pub(crate) async fn serve(Path((edition, name)): Path<(String, String)>) -> Response {
    let Some((_, kind, text)) = ASSETS.into_iter().find(|asset| asset.0 == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    // During an upgrade, the page may have come from a replica with another edition.
    let life = if edition == *EDITION { "max-age=31536000, immutable" } else { "no-store" };
    ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, life)], text).into_response()
}
