//! A session wired straight to a sandbox, so that tests can pause time. A test may answer a
//! request itself, to play a cloud that the sandbox does not resemble.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use calor_openstack::{
    Config, Credentials, Microversion, Named, Scope, Service, Session, Transport, TransportError,
};
use calor_sandbox::{Account, Sandbox};
use serde_json::Value;
use tokio::time::Instant;

pub(crate) type Answer = Result<http::Response<Bytes>, TransportError>;
type Interceptor = Box<dyn FnMut(&http::Request<Bytes>) -> Option<Answer> + Send>;

/// A request whose path ends so is answered only after a while.
pub(crate) const SLOW: &str = "slow";
pub(crate) const SLOW_ANSWER: Duration = Duration::from_secs(20);

pub(crate) struct Harness {
    pub(crate) sandbox: Sandbox,
    interceptor: Mutex<Interceptor>,
    sent: Mutex<Vec<(Instant, http::Request<Bytes>)>>,
}

pub(crate) fn config_of(sandbox: &Sandbox) -> Config {
    let account = sandbox.credentials(Account::Member);
    let user = Named::in_default_domain(&account.username);
    let credentials = Credentials::Password { user, password: account.password.into() };
    let scope = Scope::Project(Named::in_default_domain(&account.project_name));
    Config::new("test", account.auth_url.parse().unwrap(), credentials, scope)
}

/// `options` are the sandbox's. The session has authenticated, and the log is empty.
pub(crate) async fn connect(options: &str) -> (Arc<Harness>, Session) {
    let harness = Harness::new(options);
    let session = harness.session(|_| {});
    session.identity().await.unwrap();
    harness.take();
    (harness, session)
}

impl Harness {
    pub(crate) fn new(options: &str) -> Arc<Self> {
        let sandbox = Sandbox::new(format!("seed=1,{options}").parse().unwrap()).unwrap();
        Arc::new(Self {
            sandbox,
            interceptor: Mutex::new(Box::new(|_| None)),
            sent: Mutex::default(),
        })
    }

    pub(crate) fn session(self: &Arc<Self>, adjust: impl FnOnce(&mut Config)) -> Session {
        let mut config = config_of(&self.sandbox);
        adjust(&mut config);
        Session::with_transport(config, self.clone(), 1)
    }

    /// Has the session ask each service for its versions now, and empties the log.
    pub(crate) async fn introduce(&self, session: &Session) {
        for service in [Service::Compute, Service::Volume, Service::SharedFileSystem] {
            session.supports(service, Microversion(0, 0)).await.unwrap();
        }
        self.take();
    }

    pub(crate) fn intercept(
        &self,
        answer: impl FnMut(&http::Request<Bytes>) -> Option<Answer> + Send + 'static,
    ) {
        *self.interceptor.lock().unwrap() = Box::new(answer);
    }

    /// Gives these answers to the next requests, and then leaves them to the sandbox again.
    pub(crate) fn script(&self, answers: impl IntoIterator<Item = Answer>) {
        let mut answers = Vec::from_iter(answers).into_iter();
        self.intercept(move |_| answers.next());
    }

    /// The requests since the last call, with when they were sent.
    pub(crate) fn take(&self) -> Vec<(Instant, http::Request<Bytes>)> {
        std::mem::take(&mut self.sent.lock().unwrap())
    }

    pub(crate) fn take_urls(&self) -> Vec<String> {
        self.take().iter().map(|(_, request)| request.uri().to_string()).collect()
    }

    /// As method and last path segment: `POST tokens`.
    pub(crate) fn take_calls(&self) -> Vec<String> {
        let call = |request: &http::Request<Bytes>| {
            format!("{} {}", request.method(), request.uri().path().rsplit('/').next().unwrap())
        };
        self.take().iter().map(|(_, request)| call(request)).collect()
    }

    pub(crate) fn count(&self, plural: &str) -> usize {
        self.sandbox.inventory(Account::Member).unwrap().get(plural).map_or(0, Vec::len)
    }
}

#[async_trait]
impl Transport for Harness {
    async fn send(&self, request: http::Request<Bytes>) -> Answer {
        self.sent.lock().unwrap().push((Instant::now(), request.clone()));
        let answer = self.interceptor.lock().unwrap()(&request);
        if request.uri().path().ends_with(SLOW) {
            tokio::time::sleep(SLOW_ANSWER).await;
        }
        match answer {
            Some(answer) => answer,
            None => {
                self.sandbox.call(request).await.map_err(|e| TransportError::Unknown(e.to_string()))
            }
        }
    }
}

pub(crate) fn reply(status: u16, headers: &[(&str, &str)], body: &str) -> Answer {
    let start = http::Response::builder().status(status);
    let builder =
        headers.iter().fold(start, |builder, (name, value)| builder.header(*name, *value));
    Ok(builder.body(body.to_owned().into()).unwrap())
}

pub(crate) fn ok(body: Value) -> Answer {
    reply(200, &[], &body.to_string())
}
