//! A state's URL.

use std::fmt;
use std::str::FromStr;

use calor_store::{Lifetime, ObjectName};
use percent_encoding::percent_decode_str;
use url::form_urlencoded;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Swift,
    S3,
}

#[derive(Clone)]
pub struct Place {
    pub protocol: Protocol,
    /// The entry of `clouds.yaml` that has Swift, Neutron and Barbican.
    pub cloud: Option<String>,
    /// Swift's or S3's.
    pub region: Option<String>,
    /// The name of the secret in Barbican that holds the key.
    pub key: Option<String>,
    pub lifetime: Lifetime,
    pub(crate) endpoint: Option<String>,
    pub container: String,
    /// Empty, or it ends in a slash.
    pub(crate) prefix: String,
}

impl Place {
    /// The start of the names of the versions' objects.
    pub(crate) fn versions(&self) -> String {
        format!("{}versions/", self.prefix)
    }

    pub(crate) fn object(&self, name: ObjectName) -> String {
        format!("{}{name}", self.versions())
    }

    /// None for an object that is not this state's.
    pub(crate) fn name_of(&self, object: &str) -> Option<ObjectName> {
        object.strip_prefix(&self.versions())?.parse().ok()
    }

    fn set(&mut self, name: &str, value: String) -> Result<(), String> {
        match (name, self.protocol) {
            _ if value.is_empty() => return Err(format!("its option `{name}` has no value")),
            ("cloud", _) => self.cloud = Some(value),
            ("region", _) => self.region = Some(value),
            ("endpoint", Protocol::S3) => self.endpoint = Some(value),
            ("key", _) => {
                let secret = value.strip_prefix("barbican:").filter(|name| !name.is_empty());
                self.key = Some(secret.ok_or("its `key` is written `barbican:NAME`")?.to_owned());
            }
            ("lease", _) => {
                let (least, most) = Lifetime::SECONDS.into_inner();
                self.lifetime = (value.parse().ok().and_then(Lifetime::of_seconds))
                    .ok_or(format!("its `lease` is from {least} to {most} seconds"))?;
            }
            (_, protocol) => {
                let more = if protocol == Protocol::S3 { "`endpoint`, " } else { "" };
                let known = format!("{more}`cloud`, `region`, `key` and `lease`");
                return Err(format!("it has no option `{name}`, only {known}"));
            }
        }
        Ok(())
    }
}

/// An error never repeats a value, as someone may have put a password there.
impl FromStr for Place {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let (protocol, noun, rest) = match url.split_once("://") {
            Some(("swift", rest)) => (Protocol::Swift, "container", rest),
            Some(("s3", rest)) => (Protocol::S3, "bucket", rest),
            _ => return Err("it starts with `postgres://`, `swift://` or `s3://`".to_owned()),
        };
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        if path.contains('@') {
            return Err("it takes no credentials; write an `@` in a name as `%40`".to_owned());
        }
        let path = percent_decode_str(path).decode_utf8().map_err(|_| "it is not UTF-8")?;
        let mut segments = path.strip_suffix('/').unwrap_or(&path).split('/');
        let container = segments.next().unwrap_or_default().to_owned();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        let is_name =
            |text: &str| !matches!(text, "" | "." | "..") && !text.contains(char::is_control);
        if !is_name(&container) || (protocol == Protocol::S3 && !container.chars().all(is_plain)) {
            return Err(format!("it has no {noun}'s name after `://`"));
        }
        if !segments.clone().all(is_name) {
            return Err("a part of its path is empty, `.` or `..`".to_owned());
        }
        let mut place = Self {
            protocol,
            cloud: None,
            region: None,
            key: None,
            lifetime: Lifetime::default(),
            endpoint: None,
            container,
            prefix: segments.flat_map(|segment| [segment, "/"]).collect(),
        };
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            place.set(&name, value.into_owned())?;
        }
        if protocol == Protocol::S3 && place.cloud.is_some() && place.key.is_none() {
            return Err("for S3, `cloud` only says where its `key` is, and it has none".to_owned());
        }
        Ok(place)
    }
}

/// Without its options.
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.protocol == Protocol::S3 { "s3" } else { "swift" };
        let path = format!("{}/{}", self.container, self.prefix);
        write!(formatter, "{scheme}://{}", path.trim_end_matches('/'))
    }
}
