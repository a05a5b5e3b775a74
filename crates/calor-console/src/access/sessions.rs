//! Sessions are documents in the store, so every replica knows them. The browser has a random key,
//! and the store that key's digest and the encrypted token.

use std::sync::Arc;

use calor_engine::{Document, DocumentStore, StoreError};
use calor_model::Value;
use jiff::Timestamp;

use super::{digest, random_key};
use crate::Result;

const KIND: &str = "console_session";
/// All are listed together, so that any sign-in clears those that have ended.
const OWNER: &str = "console";
const LIFE_SECONDS: i64 = 12 * 60 * 60;
const MOST_FOR_A_USER: usize = 20;

pub(crate) struct Sessions(Arc<dyn DocumentStore>);

impl Sessions {
    pub(crate) fn new(document_store: Arc<dyn DocumentStore>) -> Self {
        Self(document_store)
    }

    /// Gives the key.
    pub(super) async fn open(&self, user_id: &str, token: &str) -> Result<String> {
        self.make_room(user_id).await?;
        let key = random_key::<32>()?;
        let body = Value::map([
            ("user", Value::from(user_id)),
            ("token", Value::from(token).into_secret()),
            ("ends", Value::from(Timestamp::now().as_second() + LIFE_SECONDS)),
        ]);
        self.0.put(KIND, Document { id: digest(&key), owner: OWNER.to_owned(), body }).await?;
        Ok(key)
    }

    pub(super) async fn token(&self, key: &str) -> Result<Option<String>> {
        let session = match self.0.get(KIND, &digest(key)).await {
            // Its user signs in again.
            Err(StoreError::Damaged { .. }) => None,
            session => session?.filter(is_live),
        };
        Ok(session.and_then(|session| session.body["token"].as_str().map(str::to_owned)))
    }

    pub(super) async fn close(&self, key: &str) -> Result<()> {
        Ok(self.0.remove(KIND, &digest(key)).await?)
    }

    async fn make_room(&self, user_id: &str) -> Result<()> {
        let (mut live, ended): (Vec<_>, Vec<_>) =
            self.0.list_sound(KIND, OWNER).await?.into_iter().partition(is_live);
        live.retain(|session| session.body["user"].as_str() == Some(user_id));
        live.sort_by_key(|session| std::cmp::Reverse(session.body["ends"].as_i64()));
        for session in ended.iter().chain(live.iter().skip(MOST_FOR_A_USER - 1)) {
            self.0.remove(KIND, &session.id).await?;
        }
        Ok(())
    }
}

fn is_live(session: &Document) -> bool {
    session.body["ends"].as_i64().is_some_and(|ends| Timestamp::now().as_second() < ends)
}
