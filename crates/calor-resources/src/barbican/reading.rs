//! Reads a secret that no stack has made.

use calor_core::Failure;
use calor_model::Value;
use calor_openstack::{Service, Session};

use super::SECRETS;
use super::secret::payload;
use crate::cloud::Outcome;

/// What the secret with this name, id or URL holds. A name must be that of only one.
pub async fn read_secret(session: &Session, name: &str) -> Result<Value, Failure> {
    let read = async {
        match name.contains("://") {
            true => contents(session, name).await,
            false => contents(session, &session.find_id(&SECRETS, name).await?).await,
        }
    };
    let held = Some(read.await?).filter(|held| !held.is_null());
    held.ok_or_else(|| Failure::new(format!("the secret `{name}` holds nothing")))
}

pub(crate) async fn contents(session: &Session, id_or_url: &str) -> Outcome<Value> {
    let id = id_or_url.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let mut secret = session.get(Service::KeyManager, ["secrets", id]).json().await?;
    if let Some(fields) = secret.as_object_mut() {
        fields.insert("id".to_owned(), id.into());
    }
    payload(session, &secret).await
}
