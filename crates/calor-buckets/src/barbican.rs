//! The key as the secrets of one name in Barbican. Each holds the text of a key file.

use async_trait::async_trait;
use calor_openstack::http::Method;
use calor_openstack::{Collection, Service, Session};
use calor_store::{Cause, Vault};
use futures_util::future::try_join_all;
use serde_json::json;

const SECRETS: Collection = Collection::new(Service::KeyManager, "secrets", "secret", "secrets");

pub struct Barbican {
    session: Session,
    name: String,
}

impl Barbican {
    /// Sends nothing.
    pub fn new(session: Session, name: String) -> Self {
        Self { session, name }
    }
}

#[async_trait]
impl Vault for Barbican {
    fn place(&self) -> String {
        format!("the secret `{}` in Barbican", self.name)
    }

    async fn files(&self) -> Result<Vec<String>, Cause> {
        let request = self.session.request_in(Method::GET, &SECRETS, &[]);
        let secrets = request.query("name", &self.name).list("secrets").await?;
        // Barbican takes the name for a pattern.
        let named = secrets.iter().filter(|secret| secret["name"] == *self.name);
        let mut links: Vec<_> = named.filter_map(|secret| secret["secret_ref"].as_str()).collect();
        links.sort_unstable();
        let requests: Vec<_> = (links.into_iter())
            .map(|link| self.session.request_in(Method::GET, &SECRETS, &[link, "payload"]))
            .map(|request| request.header("accept", "text/plain"))
            .collect();
        let replies = try_join_all(requests.iter().map(|request| request.send())).await?;
        Ok(replies.iter().map(|it| String::from_utf8_lossy(it.bytes()).into_owned()).collect())
    }

    async fn add(&self, text: String) -> Result<(), Cause> {
        let secret =
            json!({"name": self.name, "payload": text, "payload_content_type": "text/plain"});
        // A second copy of a file does no harm.
        let request = self.session.request_in(Method::POST, &SECRETS, &[]).repeatable();
        Ok(request.body(secret).send().await.map(drop)?)
    }
}
