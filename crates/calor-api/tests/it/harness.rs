//! A service on a sandbox, and clients for it.

use std::sync::Arc;
use std::time::Duration;

use calor_api::{Parts, Service, Settings};
use calor_engine::{Compiler, MemoryStore};
use calor_model::Program;
use calor_openstack::{Config, Credentials, Named, Scope, Session};
use calor_resources::{Callback, Callbacks};
use calor_sandbox::{Account, Sandbox};
use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub(crate) struct Harness {
    pub sandbox: Sandbox,
    pub store: MemoryStore,
    pub url: String,
    pub settings: Settings,
    stop: CancellationToken,
    serving: JoinHandle<()>,
}

#[derive(Clone)]
pub(crate) struct Client {
    /// Up to the project's id.
    pub base: String,
    pub token: Option<String>,
    http: reqwest::Client,
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

pub(crate) struct Hot;

impl Compiler for Hot {
    fn compile(&self, source: &str) -> Result<Program, String> {
        let source = calor_source::Source::from_stored(source).unwrap();
        Ok(calor_hot::compile(&source, calor_hot::Purpose::Deploy))
    }
}

impl Harness {
    pub(crate) async fn start() -> Self {
        Self::with(json!({})).await
    }

    pub(crate) async fn with(settings: Value) -> Self {
        Self::on("boot=0", settings).await
    }

    pub(crate) async fn on(sandbox_options: &str, settings: Value) -> Self {
        let sandbox = Sandbox::start(sandbox_options.parse().unwrap()).await.unwrap();
        let settings = Settings { drain_seconds: 0, ..serde_json::from_value(settings).unwrap() };
        Self::serve(sandbox, MemoryStore::default(), settings).await
    }

    /// Drops the running operations, and starts another service on the same store.
    pub(crate) async fn restart(self) -> Self {
        self.restart_after(async {}).await
    }

    /// `meanwhile` runs while there is no service.
    pub(crate) async fn restart_after(self, meanwhile: impl Future<Output = ()>) -> Self {
        self.stop.cancel();
        self.serving.await.unwrap();
        meanwhile.await;
        Self::serve(self.sandbox, self.store, self.settings).await
    }

    pub(crate) async fn restart_on(self, store: MemoryStore) -> Self {
        Self { store, ..self }.restart().await
    }

    pub(crate) fn session(&self, account: Account) -> Session {
        Session::new(config(&self.sandbox, account))
    }

    pub(crate) async fn client(&self, account: Account) -> Client {
        let token = self.session(account).token().await.unwrap().expose_secret().to_owned();
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let http = http.tls_certs_only([]).no_proxy().build().unwrap();
        Client {
            base: format!("{}/v1/{}", self.url, account.project_id()),
            token: Some(token),
            http,
        }
    }

    pub(crate) fn trusts_url(&self) -> String {
        format!("{}/OS-TRUST/trusts", self.sandbox.auth_url())
    }

    /// The id of a new trust such as Heat and Aodh make.
    pub(crate) async fn trust(&self, trustor: Account, trustee: Account) -> String {
        let trust = json!({"trust": {
            "trustor_user_id": self.user_id(trustor).await,
            "trustee_user_id": self.user_id(trustee).await,
            "project_id": trustor.project_id(),
            "impersonation": true,
            "roles": [{"name": "member"}],
        }});
        let made = self.client(trustor).await.expect(201, "POST", &self.trusts_url(), trust).await;
        made["trust"]["id"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn user_id(&self, account: Account) -> String {
        self.session(account).identity().await.unwrap().user_id
    }

    /// A token of `account` with another scope.
    pub(crate) async fn token(&self, account: Account, scope: Scope) -> String {
        let session = Session::new(Config { scope, ..config(&self.sandbox, account) });
        session.token().await.unwrap().expose_secret().to_owned()
    }

    /// How many things of a kind the member's project has in the cloud.
    pub(crate) fn count(&self, plural: &str) -> usize {
        self.sandbox.inventory(Account::Member).unwrap().get(plural).map_or(0, Vec::len)
    }

    async fn serve(sandbox: Sandbox, store: MemoryStore, settings: Settings) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let late_request_window = Duration::from_millis(200);
        let service = Service::new(Parts {
            store: Arc::new(store.clone()),
            compiler: Arc::new(Hot),
            account: config(&sandbox, Account::Admin),
            cloud: "sandbox".to_owned(),
            engine: calor_engine::Settings { late_request_window, ..Default::default() },
            callbacks: Callbacks {
                callback: Some(Callback::Endpoint(url.clone())),
                ..Default::default()
            },
            settings: settings.clone(),
        });
        let stop = CancellationToken::new();
        let stopped = stop.clone().cancelled_owned();
        let serving =
            tokio::spawn(async { calor_api::serve(service, listener, stopped).await.unwrap() });
        Self { sandbox, store, url, settings, stop, serving }
    }
}

impl Client {
    pub(crate) fn bearing(&self, token: Option<String>) -> Self {
        Self { token, ..self.clone() }
    }

    /// Every resource, nested ones too.
    pub(crate) async fn resources(&self, stack: &str) -> Vec<Value> {
        let listed = self.get(&format!("{stack}/resources?nested_depth=9")).await;
        listed["resources"].as_array().unwrap().clone()
    }

    /// `path` follows the project's id, unless it is a whole URL.
    pub(crate) async fn send(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        let url =
            if path.starts_with("http") { path.to_owned() } else { format!("{}{path}", self.base) };
        let request = self.http.request(method.parse().unwrap(), url).body(body.to_string());
        let request = request.header("content-type", "application/json");
        let request =
            self.token.iter().fold(request, |request, token| request.header("x-auth-token", token));
        let reply = request.send().await.unwrap();
        let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
        let text = reply.text().await.unwrap();
        Reply { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    pub(crate) async fn expect(
        &self,
        status: u16,
        method: &str,
        path: &str,
        body: impl ToString,
    ) -> Value {
        let reply = self.send(method, path, body).await;
        assert_eq!(reply.status, status, "{method} {path}: {}", reply.text);
        reply.body
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.expect(200, "GET", path, "").await
    }

    /// Starts a stack, and gives its path.
    pub(crate) async fn begin(&self, name: &str, mut body: Value) -> String {
        body["stack_name"] = name.into();
        let created = self.expect(201, "POST", "/stacks", body).await;
        format!("/stacks/{name}/{}", created["stack"]["id"].as_str().unwrap())
    }

    pub(crate) async fn create(&self, name: &str, body: Value) -> String {
        let path = self.begin(name, body).await;
        self.reach(&path, "CREATE_COMPLETE").await;
        path
    }

    /// Waits until the stack is no longer in progress, and gives it.
    pub(crate) async fn reach(&self, path: &str, status: &str) -> Value {
        let is_over =
            |body: &Value| !body["stack"]["stack_status"].as_str().unwrap().ends_with("PROGRESS");
        let stack = self.until(path, is_over).await["stack"].take();
        assert_eq!(stack["stack_status"], status, "{}", stack["stack_status_reason"]);
        stack
    }

    pub(crate) async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut body = Value::Null;
        for _ in 0..3000 {
            body = self.get(path).await;
            if holds(&body) {
                return body;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("{path} stays at {body}");
    }
}

/// A request for a template with these sections.
pub(crate) fn template(sections: &str) -> Value {
    json!({"template": format!("heat_template_version: 2021-04-16\n{sections}")})
}

/// Some fields of each item of a list, as a line an item.
pub(crate) fn lines(items: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line =
        |item: &Value| fields.iter().map(|field| text(&item[field])).collect::<Vec<_>>().join(" ");
    items.as_array().unwrap().iter().map(line).collect()
}

pub(crate) fn config(sandbox: &Sandbox, account: Account) -> Config {
    let account = sandbox.credentials(account);
    let user = Named::in_default_domain(&account.username);
    let credentials = Credentials::Password { user, password: account.password.into() };
    let scope = Scope::Project(Named::Id(account.project_id));
    Config::new("sandbox", account.auth_url.parse().unwrap(), credentials, scope)
}
