//! `make_url`.

use calor_model::{Diagnostic, Expr, ExprKind, Value, python};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::marks::{marked, unknown_in};
use super::{Mistake, Site};

pub(super) const PARTS: [&str; 8] =
    ["scheme", "username", "password", "host", "port", "path", "query", "fragment"];

/// The schemes that Python writes with `//` even when there is no host.
const WITH_HOST: [&str; 25] = [
    "ftp", "http", "gopher", "nntp", "telnet", "imap", "wais", "file", "mms", "https", "shttp",
    "snews", "prospero", "rtsp", "rtsps", "rtspu", "rsync", "svn", "svn+ssh", "sftp", "nfs", "git",
    "git+ssh", "ws", "wss",
];

const IN_USER: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_HOST: &AsciiSet = &IN_USER.remove(b':');
const IN_PATH: &AsciiSet = &IN_USER.remove(b'/');

pub(super) fn make_url(site: &Site) -> Result<Expr, Mistake> {
    check_written(site).map_err(Mistake::on_checking)?;
    site.call([site.arguments.clone()], |call, [parts]| {
        for (name, part) in parts.entries() {
            check(name, part)
                .map_err(|problem| call.error(problem).at(call.span(0, &[(&**name).into()])))?;
        }
        match unknown_in([&parts]) {
            Some(unknown) => Ok(unknown),
            None if text(&parts, "scheme").contains(':') => {
                let hint = "give the name alone, such as `https`".to_owned();
                Err(call.error("cannot have a `:` in `scheme`").with_hint(hint))
            }
            None => Ok(marked(url(&parts), [&parts])),
        }
    })
}

fn check_written(site: &Site) -> Result<(), Mistake> {
    site.only_fields(&PARTS)?;
    // Heat stops checking at `query`, so a `fragment` beside it fails only when it is evaluated.
    let checked = if site.arguments.entry("query").is_some() { &PARTS[..7] } else { &PARTS };
    for entry in checked.iter().filter_map(|name| site.arguments.entry(name)) {
        let shape = match entry.value.kind() {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::List(_) => Vec::new().into(),
            ExprKind::Map(_) => Value::empty_map(),
            _ => continue,
        };
        check(&entry.key, &shape).map_err(|problem| {
            Diagnostic::error(entry.value.span(), format!("`make_url` {problem}"))
        })?;
    }
    Ok(())
}

fn check(name: &str, part: &Value) -> Result<(), String> {
    let port = || python::to_int(part)?.as_i64().filter(|port| (1..=65535).contains(port));
    let (is_right, wanted) = match name {
        "port" => (port().is_some(), "a number from 1 to 65535"),
        "query" => (part.as_map().is_some(), "a map"),
        _ => (part.as_str().is_some(), "a string"),
    };
    if is_right || part.is_unknown() { Ok(()) } else { Err(format!("needs {wanted} as `{name}`")) }
}

fn url(parts: &Value) -> String {
    let (scheme, authority) = (text(parts, "scheme"), authority(parts));
    let mut url = encode(text(parts, "path"), IN_PATH);
    if !authority.is_empty() || (WITH_HOST.contains(&scheme) && !url.starts_with("//")) {
        let slash = if url.is_empty() || url.starts_with('/') { "" } else { "/" };
        url = format!("//{authority}{slash}{url}");
    }
    if !scheme.is_empty() {
        url = format!("{scheme}:{url}");
    }
    let in_query = |text: &str| encode(text, IN_PATH).replace("%20", "+");
    let pairs = parts["query"].entries().iter();
    let pairs =
        pairs.map(|(key, value)| format!("{}={}", in_query(key), in_query(&python::str(value))));
    let query = pairs.collect::<Vec<_>>().join("&");
    url + &prefixed('?', &query) + &prefixed('#', &encode(text(parts, "fragment"), IN_PATH))
}

fn authority(parts: &Value) -> String {
    let [username, password] =
        ["username", "password"].map(|name| encode(text(parts, name), IN_USER));
    let user = username + &prefixed(':', &password);
    let at = if user.is_empty() { "" } else { "@" };
    let host = text(parts, "host");
    let host = encode(
        host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host),
        IN_HOST,
    );
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let port = parts.get("port").map(python::str).unwrap_or_default();
    format!("{user}{at}{host}{}", prefixed(':', &port))
}

fn text<'a>(parts: &'a Value, name: &str) -> &'a str {
    parts[name].as_str().unwrap_or_default()
}

fn encode(text: &str, escaped: &'static AsciiSet) -> String {
    utf8_percent_encode(text, escaped).to_string()
}

fn prefixed(mark: char, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{mark}{text}") }
}
