//! A file's key is a URL, an absolute path, or a path from the top template's folder.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use url::Url;

/// The key of the file that `reference` names when it is written in the file `base`.
pub(crate) fn resolve(base: &str, reference: &str) -> String {
    let absolute = url(reference).or_else(|| url(base)?.join(reference).ok());
    match absolute {
        Some(url) if url.scheme() == "file" && self::url(base).is_none() => {
            normalise(&decode(url.path()))
        }
        Some(url) => url.into(),
        None if reference.starts_with('/') => normalise(&decode(reference)),
        None => {
            let folder = base.rfind('/').map_or("", |slash| &base[..=slash]);
            normalise(&format!("{folder}{}", decode(reference)))
        }
    }
}

pub(crate) fn url(key: &str) -> Option<Url> {
    (key.contains("://") || key.starts_with("file:/")).then(|| Url::parse(key).ok()).flatten()
}

/// Removes `.` and `..` by their spelling alone, as in a URL.
pub(crate) fn normalise(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if is_absolute || parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
}

/// The way from `folder` to `path`. Both are absolute and normalised.
pub(crate) fn relative(folder: &str, path: &str) -> String {
    let [folder, path] = [folder, path]
        .map(|path| path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>());
    let shared = folder.iter().zip(&path).take_while(|(left, right)| left == right).count();
    let up = folder[shared..].iter().map(|_| "..");
    up.chain(path[shared..].iter().copied()).collect::<Vec<_>>().join("/")
}

fn decode(path: &str) -> Cow<'_, str> {
    percent_decode_str(path).decode_utf8().unwrap_or(path.into())
}
