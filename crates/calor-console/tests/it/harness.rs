//! A service with its console on a sandbox, and a browser that runs no script.

use std::sync::Arc;
use std::time::Duration;

use calor_api::{Parts, Service, Settings};
use calor_engine::{Compiler, MemoryStore};
use calor_model::Program;
use calor_openstack::{Config, Credentials, Named, Scope, Session};
use calor_resources::{Callback, Callbacks};
use calor_sandbox::{Account, Sandbox};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub(crate) struct Harness {
    pub sandbox: Sandbox,
    pub store: MemoryStore,
    pub origin: String,
    settings: Settings,
}

#[derive(Clone)]
pub(crate) struct Browser {
    pub origin: String,
    pub cookie: String,
    http: reqwest::Client,
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

struct Hot;

impl Compiler for Hot {
    fn compile(&self, text: &str) -> Result<Program, String> {
        let source = calor_source::Source::from_stored(text).map_err(|error| error.to_string())?;
        Ok(calor_hot::compile(&source, calor_hot::Purpose::Deploy))
    }
}

impl Harness {
    pub(crate) async fn start(settings: Value) -> Self {
        let mut harness = Self {
            sandbox: Sandbox::start("boot=0".parse().unwrap()).await.unwrap(),
            store: MemoryStore::default(),
            origin: String::new(),
            settings: serde_json::from_value(settings).unwrap(),
        };
        // The first request also chooses the TLS provider, which browsers need.
        harness.session(Account::Admin).token().await.unwrap();
        harness.origin = harness.add_replica().await;
        harness
    }

    /// Gives its origin.
    pub(crate) async fn add_replica(&self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let callback = Some(Callback::Endpoint(origin.clone()));
        let service = Service::new(Parts {
            store: Arc::new(self.store.clone()),
            compiler: Arc::new(Hot),
            account: self.session(Account::Admin).config().clone(),
            cloud: "sandbox".to_owned(),
            engine: calor_engine::Settings::default(),
            callbacks: Callbacks { callback, simulated: true, ..Callbacks::default() },
            settings: self.settings.clone(),
        });
        let pages = calor_console::for_service(&service);
        tokio::spawn(calor_api::serve_with(service, pages, None, listener, std::future::pending()));
        origin
    }

    pub(crate) fn session(&self, account: Account) -> Session {
        let known = self.sandbox.credentials(account);
        let (user, password) = (Named::in_default_domain(&known.username), known.password.into());
        let (url, scope) =
            (known.auth_url.parse().unwrap(), Scope::Project(Named::Id(known.project_id)));
        Session::new(Config::new("sandbox", url, Credentials::Password { user, password }, scope))
    }

    pub(crate) fn anonymous(&self) -> Browser {
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let http = http.tls_certs_only([]).no_proxy().build().unwrap();
        Browser { origin: self.origin.clone(), cookie: String::new(), http }
    }

    /// The sign-in form, filled in.
    pub(crate) fn form(&self, account: Account) -> String {
        let known = self.sandbox.credentials(account);
        let (user, project, password) = (known.username, known.project_name, known.password);
        format!(
            "user={user}&user_domain=Default&project={project}&project_domain=Default&secret={password}"
        )
    }

    pub(crate) async fn signed_in(&self, account: Account) -> Browser {
        let reply = self.anonymous().post("/console/sign-in", self.form(account)).await;
        assert_eq!(reply.status, 303, "{}", reply.html);
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        Browser { cookie, ..self.anonymous() }
    }
}

impl Browser {
    pub(crate) async fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ToString,
    ) -> Reply {
        let request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.origin));
        let request = request.header("cookie", &self.cookie).body(body.to_string());
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let reply = request.send().await.unwrap();
        let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
        Reply { status, headers, html: reply.text().await.unwrap() }
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "").await
    }

    pub(crate) async fn post(&self, path: &str, body: impl ToString) -> Reply {
        self.send("POST", path, &[("origin", &self.origin)], body).await
    }

    /// Plans at `page`, accepts the plan, and gives the stack's page once it is at rest.
    pub(crate) async fn deploy(&self, page: &str, mut request: Value) -> String {
        request["plan"] = self.post(&format!("{page}/plan"), &request).await.fingerprint().into();
        let started = self.post(&format!("{page}/start"), request).await.ok();
        let path = started.all(r#""location":"(.*?)""#).remove(0);
        for _ in 0..3000 {
            if !self.get(&path).await.ok().html.contains(r#"data-version="""#) {
                return path;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("{path} stays in progress");
    }

    pub(crate) async fn launch(&self, name: &str, sections: &str) -> String {
        self.deploy("/console/launch", request(name, sections)).await
    }
}

impl Reply {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.text());
        self
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The first group of each match.
    pub(crate) fn all(&self, pattern: &str) -> Vec<String> {
        let pattern = regex::Regex::new(&format!("(?s){pattern}")).unwrap();
        pattern.captures_iter(&self.html).map(|found| found[1].to_owned()).collect()
    }

    /// With no tags, and single spaces.
    pub(crate) fn text(&self) -> String {
        let stretches =
            self.html.split('<').map(|rest| rest.split_once('>').map_or(rest, |it| it.1));
        stretches.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub(crate) fn says(&self, words: &str) {
        assert!(self.text().contains(words), "`{words}` is not in: {}", self.text());
    }

    pub(crate) fn fingerprint(self) -> String {
        self.ok().all(r#"name="plan" value="(\w+)""#).remove(0)
    }
}

pub(crate) fn template(sections: &str) -> Value {
    json!({"text": format!("heat_template_version: 2021-04-16\n{sections}")})
}

pub(crate) fn request(name: &str, sections: &str) -> Value {
    json!({"name": name, "files": {"main.yaml": template(sections)}})
}
