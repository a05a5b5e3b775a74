//! A row's text, whatever has become of its bytes.

use std::ops::Deref;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sqlx::error::BoxDynError;
use sqlx::{Database, Decode, Type};

/// Bytes that are no text read as `base64:…`. That is no record, loses nothing, and fits in either
/// database. Read as a `String`, they would fail the whole query.
pub(crate) struct Body(pub(crate) String);

impl Deref for Body {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<D: Database> Type<D> for Body
where
    String: Type<D>,
{
    fn type_info() -> D::TypeInfo {
        String::type_info()
    }

    fn compatible(_: &D::TypeInfo) -> bool {
        true
    }
}

impl<'r, D: Database> Decode<'r, D> for Body
where
    &'r [u8]: Decode<'r, D>,
{
    fn decode(value: D::ValueRef<'r>) -> Result<Self, BoxDynError> {
        let bytes = <&[u8]>::decode(value)?;
        Ok(Self(match str::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => text.to_owned(),
            _ => format!("base64:{}", BASE64_STANDARD.encode(bytes)),
        }))
    }
}
