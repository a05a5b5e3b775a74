//! A bare OpenStack client, in process or over HTTP.

use calor_sandbox::{Account, Bytes, Credentials, Sandbox, http};
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) enum Link {
    InProcess(Sandbox),
    Http(reqwest::Client),
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) link: Link,
    pub(crate) token: String,
    /// The body of the token.
    pub(crate) session: Value,
}

/// A dropped connection has status 0. A body that is not JSON is a string.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: http::HeaderMap,
    pub(crate) body: Value,
}

/// A new sandbox with these options, and its member logged in.
pub(crate) async fn cloud(options: &str) -> (Sandbox, Client) {
    let sandbox = Sandbox::new(options.parse().unwrap()).unwrap();
    let client = Client::of(&sandbox, Account::Member).await;
    (sandbox, client)
}

/// How many of something the member's project holds.
pub(crate) fn held(sandbox: &Sandbox, plural: &str) -> usize {
    sandbox.inventory(Account::Member).unwrap().get(plural).map_or(0, Vec::len)
}

impl Link {
    #[expect(deprecated, reason = "the other provider needs a C build, and these tests use no TLS")]
    pub(crate) fn http() -> Self {
        // Another test may have installed it.
        rustls::crypto::ring::default_provider().install_default().ok();
        Self::Http(reqwest::Client::builder().no_proxy().build().unwrap())
    }

    pub(crate) async fn send(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Answer {
        let request = http::Request::builder()
            .method(method)
            .uri(url)
            .header("content-type", "application/json");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request = request
            .body(if body.is_null() { Bytes::new() } else { body.to_string().into() })
            .unwrap();
        let (status, headers, body) = match self {
            Self::InProcess(sandbox) => {
                match sandbox.call(request).await.map(http::Response::into_parts) {
                    Ok((parts, body)) => (parts.status, parts.headers, body),
                    Err(_) => return Answer::default(),
                }
            }
            Self::Http(client) => match client.execute(request.try_into().unwrap()).await {
                Ok(response) => {
                    (response.status(), response.headers().clone(), response.bytes().await.unwrap())
                }
                Err(_) => return Answer::default(),
            },
        };
        let body =
            serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        Answer { status: status.as_u16(), headers, body }
    }
}

impl Client {
    pub(crate) async fn of(sandbox: &Sandbox, account: Account) -> Self {
        Self::log_in(Link::InProcess(sandbox.clone()), &sandbox.credentials(account)).await
    }

    pub(crate) async fn log_in(link: Link, who: &Credentials) -> Self {
        let domain = json!({"name": who.domain_name});
        let user = json!({"name": who.username, "password": who.password, "domain": domain});
        let scope = json!({"project": {"name": who.project_name, "domain": domain}});
        let auth = json!({"auth": {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": scope}});
        let answer = link.send("POST", &format!("{}/auth/tokens", who.auth_url), &[], &auth).await;
        assert_eq!(answer.status, 201, "{answer:?}");
        let token = answer.headers["x-subject-token"].to_str().unwrap().into();
        Self { link, token, session: answer.body["token"].clone() }
    }

    /// The URL of `target`, which is a service's type followed by a path: `network/v2.0/ports`.
    pub(crate) fn url(&self, target: &str) -> String {
        let (service, path) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
        let entry = self.session["catalog"]
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["type"] == service)
            .unwrap();
        let public = entry["endpoints"]
            .as_array()
            .unwrap()
            .iter()
            .find(|endpoint| endpoint["interface"] == "public");
        let base = public.unwrap()["url"].as_str().unwrap().trim_end_matches('/');
        format!("{}{path}", if service == "identity" { base.trim_end_matches("/v3") } else { base })
    }

    pub(crate) async fn send(
        &self,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Answer {
        self.link
            .send(
                method,
                &self.url(target),
                &[headers, &[("x-auth-token", &self.token)]].concat(),
                body,
            )
            .await
    }

    pub(crate) async fn get(&self, target: &str) -> Answer {
        self.send("GET", target, &[], &Value::Null).await
    }

    pub(crate) async fn post(&self, target: &str, body: Value) -> Answer {
        self.send("POST", target, &[], &body).await
    }

    pub(crate) async fn create_network(&self) -> Answer {
        self.post("network/v2.0/networks", json!({"network": {}})).await
    }

    pub(crate) async fn boot(&self) -> Answer {
        let image = &self.get("image/v2/images").await.body["images"][0]["id"];
        self.post(
            "compute/servers",
            json!({"server": {"name": "web", "flavorRef": "1", "imageRef": image}}),
        )
        .await
    }
}

impl Answer {
    pub(crate) fn id(&self, envelope: &str) -> &str {
        self.body[envelope]["id"].as_str().unwrap()
    }
}
