//! Reading properties and replies, where what is empty counts as unset.

use calor_model::Value;
use serde_json::Value as Json;

pub(crate) trait Text {
    /// The string, unless it is empty or something else.
    fn text(&self) -> Option<&str>;

    /// The string, or an empty one.
    fn str(&self) -> &str {
        self.text().unwrap_or_default()
    }
}

pub(crate) trait Items {
    /// An array's items; none for anything else.
    fn items(&self) -> &[Json];
}

impl Text for Value {
    fn text(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }
}

impl Text for Json {
    fn text(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }
}

impl Items for Json {
    fn items(&self) -> &[Json] {
        self.as_array().map(Vec::as_slice).unwrap_or_default()
    }
}
