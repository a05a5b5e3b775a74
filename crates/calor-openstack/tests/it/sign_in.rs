//! Passcodes, several factors and OpenID Connect, with a person whose answers are scripted.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use calor_openstack::{Config, Environment, Error, ErrorKind, Person, Prompt, Service, Session};
use calor_sandbox::Account;
use futures_util::future::join_all;
use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::harness::{Harness, config_of, reply};

const AUTHENTICATOR: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
const HOUR: Duration = Duration::from_secs(3600);
const OIDC: &str = "IDENTITY_PROVIDER=sandbox PROTOCOL=openid CLIENT_ID=sandbox \
                    DISCOVERY_ENDPOINT=OIDC/.well-known/openid-configuration";

/// Stands for the passcode of the moment.
const NOW: &str = "NOW";

/// A cloud, and its member at a terminal.
struct Desk {
    harness: Arc<Harness>,
    answers: Mutex<VecDeque<&'static str>>,
    heard: Mutex<Vec<String>>,
}

struct Scene {
    desk: Arc<Desk>,
    person: Person,
}

#[async_trait]
impl Prompt for Desk {
    async fn ask(&self, question: &str) -> Result<SecretString, String> {
        self.tell(question);
        let answer = self.answers.lock().unwrap().pop_front().ok_or("nobody is there")?;
        sleep(Duration::from_secs(40)).await;
        Ok(if answer == NOW { self.passcode().await.into() } else { answer.into() })
    }

    fn tell(&self, notice: &str) {
        self.heard.lock().unwrap().push(notice.to_owned());
    }
}

impl Desk {
    /// Straight to the sandbox, and so not in the harness's log.
    async fn call(&self, request: http::request::Builder, body: &Value) -> Value {
        let request = request.header("content-type", "application/json");
        let reply = self
            .harness
            .sandbox
            .call(request.body(bytes::Bytes::from(body.to_string())).unwrap())
            .await;
        serde_json::from_slice(reply.unwrap().body()).unwrap()
    }

    /// By the sandbox's clock, which stops with tokio's.
    async fn passcode(&self) -> String {
        let user = json!({"name": "other", "domain": {"id": "default"}, "password": "sandbox"});
        let body =
            json!({"auth": {"identity": {"methods": ["password"], "password": {"user": user}}}});
        let url = format!("{}/auth/tokens", self.harness.sandbox.auth_url());
        let token = self.call(http::Request::post(url), &body).await;
        let now: Timestamp = token["token"]["issued_at"].as_str().unwrap().parse().unwrap();
        calor_sandbox::passcode(AUTHENTICATOR, now).unwrap()
    }
}

impl Scene {
    fn new(answers: &[&'static str]) -> Self {
        let (harness, answers) =
            (Harness::new("latency=10ms"), Mutex::new(answers.iter().copied().collect()));
        let desk = Arc::new(Desk { harness, answers, heard: Mutex::default() });
        Self { person: Person::new(desk.clone()), desk }
    }

    /// The member has an authenticator, and these rules.
    async fn with_rules(rules: Value, answers: &[&'static str]) -> Self {
        let scene = Self::new(answers);
        let member = scene.desk.harness.session(|_| {});
        let user = member.identity().await.unwrap().user_id;
        let credential = json!({"type": "totp", "user_id": user, "blob": AUTHENTICATOR});
        let add = member.post(Service::Identity, ["credentials"]);
        add.body(json!({"credential": credential})).send().await.unwrap();
        let admin = scene.session("USERNAME=admin PASSWORD=sandbox PROJECT_NAME=admin");
        let options = json!({"user": {"options": {"multi_factor_auth_rules": rules}}});
        admin.patch(Service::Identity, ["users", &user]).body(options).send().await.unwrap();
        scene.desk.harness.take();
        scene
    }

    fn provider(&self) -> String {
        self.desk.harness.sandbox.auth_url().replace("/v3", "/oidc")
    }

    /// `variables` lack their `OS_`. The user and the project are the member's unless they say.
    fn session(&self, variables: &str) -> Session {
        let (harness, url) = (&self.desk.harness, config_of(&self.desk.harness.sandbox).auth_url);
        let all = format!(
            "AUTH_URL={url} CLOUD_NAME=c USERNAME=sandbox PROJECT_NAME=sandbox {variables}"
        );
        let all = all.replace("OIDC/", &(self.provider() + "/"));
        let pairs = all.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        let variables = pairs.map(|(name, value)| (format!("OS_{name}"), value.into())).collect();
        let nowhere = tempfile::tempdir().unwrap();
        let (working_directory, system_directory) = (nowhere.path().into(), nowhere.path().into());
        let environment = Environment { variables, working_directory, system_directory };
        let config = Config::load_for(&self.person, &environment, None).unwrap();
        Session::with_transport(config, harness.clone(), 1)
    }

    /// What the person was asked and told since the last call.
    fn heard(&self) -> Vec<String> {
        std::mem::take(&mut self.desk.heard.lock().unwrap())
    }

    /// Opens the address that the person is given.
    async fn approve(&self) {
        sleep(Duration::from_secs(20)).await;
        let [notice] = &self.heard()[..] else { panic!("there was not one notice") };
        let url = notice.split(' ').find(|word| word.starts_with("http")).unwrap();
        assert_eq!(self.desk.call(http::Request::get(url), &Value::Null).await["approved"], true);
    }
}

/// Many requests at once, which all end alike.
async fn work(session: &Session) -> Result<(), Error> {
    let read = async || session.get(Service::Network, ["networks"]).send().await.map(drop);
    let outcomes = join_all((0..20).map(|_| read())).await;
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
    outcomes[0].clone()
}

async fn refusal(session: &Session) -> String {
    let error = work(session).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unauthorized, "{error}");
    error.to_string()
}

const PASSWORD: &str = "Enter a password for `sandbox` in cloud `c`:";
const PASSCODE: &str = "Enter a passcode for `sandbox` in cloud `c`:";
const NEW_PASSCODE: &str = "Enter a new passcode for `sandbox` in cloud `c`:";

#[tokio::test(start_paused = true)]
async fn a_missing_password_is_asked_for_when_needed_and_once_for_all_sessions() {
    let scene = Scene::new(&["sandbox"]);
    let session = scene.session("");
    assert!(scene.heard().is_empty());
    work(&session).await.unwrap();
    sleep(2 * HOUR).await;
    work(&scene.session("")).await.unwrap();
    work(&session).await.unwrap();
    assert_eq!(scene.heard(), [PASSWORD]);
    assert!(refusal(&scene.session("PASSWORD=hush")).await.contains("refused the credentials"));
}

#[tokio::test(start_paused = true)]
async fn a_slip_can_be_mended_twice_and_then_the_person_is_left_alone() {
    let scene = Scene::new(&["hush", "hush", "hush", "hush", "sandbox"]);
    let session = scene.session("");
    for _ in 0..2 {
        assert!(!refusal(&session).await.contains("hush"));
    }
    assert_eq!(scene.heard().iter().filter(|it| *it == PASSWORD).count(), 3);
    sleep(HOUR).await;
    work(&session).await.unwrap();
    let heard = scene.heard();
    assert!(heard.len() == 3 && heard[1].starts_with("That was refused: "), "{heard:?}");
}

#[tokio::test(start_paused = true)]
async fn a_second_factor_is_sent_with_the_first_or_with_keystones_receipt() {
    for (variables, answers, questions, requests) in [
        (
            "AUTH_TYPE=v3multifactor AUTH_METHODS=v3totp,v3password",
            ["sandbox", NOW],
            [PASSWORD, PASSCODE],
            1,
        ),
        ("AUTH_TYPE=password", ["sandbox", NOW], [PASSWORD, PASSCODE], 2),
        ("AUTH_TYPE=v3totp", [NOW, "sandbox"], [PASSCODE, PASSWORD], 2),
    ] {
        let scene = Scene::with_rules(json!([["password", "totp"]]), &answers).await;
        scene.session(variables).project_id().await.unwrap();
        assert_eq!(scene.heard(), questions);
        assert_eq!(scene.desk.harness.take().len(), requests);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_cannot_be_met_is_named() {
    let scene = Scene::with_rules(json!([["password", "x509"]]), &[]).await;
    let error = refusal(&scene.session("PASSWORD=sandbox")).await;
    assert!(error.ends_with("the user must sign in by `password` with `x509`"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn long_work_asks_for_a_new_passcode_but_not_for_the_password() {
    let scene = Scene::with_rules(json!([["password", "totp"]]), &["sandbox", NOW, NOW]).await;
    let session = scene.session("");
    for _ in 0..90 {
        work(&session).await.unwrap();
        sleep(Duration::from_secs(60)).await;
    }
    assert_eq!(scene.heard(), [PASSWORD, PASSCODE, NEW_PASSCODE]);
}

#[tokio::test(start_paused = true)]
async fn a_given_passcode_is_sent_once_and_its_token_is_used_to_the_end() {
    let scene = Scene::with_rules(json!([["password", "totp"]]), &[]).await;
    let error = refusal(&scene.session("PASSWORD=sandbox")).await;
    assert!(
        error.ends_with("a passcode is needed, and nobody is there; set `OS_PASSCODE`"),
        "{error}"
    );

    let variables =
        format!("AUTH_TYPE=v3totp PASSWORD=sandbox PASSCODE={}", scene.desk.passcode().await);
    let session = scene.session(&variables);
    work(&session).await.unwrap();
    scene.desk.harness.take();
    sleep(HOUR - Duration::from_secs(30)).await;
    work(&session).await.unwrap();
    sleep(Duration::from_secs(30)).await;
    assert!(refusal(&session).await.contains("the token has run out and cannot be renewed"));
    assert!(!scene.desk.harness.take_calls().contains(&"POST tokens".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn a_service_that_refuses_every_token_costs_no_passcode() {
    let scene = Scene::with_rules(json!([]), &[NOW]).await;
    let session = scene.session("AUTH_TYPE=v3totp");
    let refuses = |request: &http::Request<_>| request.uri().path().ends_with("/ports");
    scene.desk.harness.intercept(move |request| refuses(request).then(|| reply(401, &[], "")));
    session.get(Service::Network, ["ports"]).send().await.unwrap_err();
    work(&session).await.unwrap();
    assert_eq!(scene.heard(), [PASSCODE]);
}

#[tokio::test(start_paused = true)]
async fn a_providers_grant_gives_a_project_and_is_renewed_unasked() {
    for (variables, questions) in [
        ("AUTH_TYPE=v3oidcclientcredentials CLIENT_SECRET=sandbox", &[][..]),
        (
            "AUTH_TYPE=v3oidcpassword CLIENT_SECRET=sandbox PASSWORD=sandbox ACCESS_TOKEN_TYPE=id_token",
            &[],
        ),
        ("AUTH_TYPE=v3oidcpassword CLIENT_ID=sandbox-public", &[PASSWORD]),
    ] {
        let scene = Scene::new(&["sandbox"]);
        let session = scene.session(&format!("{OIDC} {variables}"));
        assert_eq!(session.project_id().await.unwrap(), Account::Member.project_id());
        // By the refresh token, and then after that has run out too.
        for pause in [HOUR, 24 * HOUR] {
            sleep(pause).await;
            work(&session).await.unwrap();
        }
        assert_eq!(scene.heard(), questions);
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_can_want_a_passcode_too() {
    let scene = Scene::with_rules(json!([]), &[NOW]).await;
    let own = "AUTH_TYPE=v3oidcpassword CLIENT_SECRET=sandbox PASSWORD=sandbox IDP_OTP_KEY=otp";
    let session = scene.session(&format!("{OIDC} {own}"));
    for _ in 0..2 {
        work(&session).await.unwrap();
        sleep(HOUR).await;
    }
    assert_eq!(scene.heard(), [PASSCODE]);
}

#[tokio::test(start_paused = true)]
async fn a_device_is_approved_once_for_long_work() {
    for own in [
        "CLIENT_SECRET=sandbox",
        "CLIENT_ID=sandbox-public CODE_CHALLENGE_METHOD=S256",
        "CLIENT_ID=sandbox-public CODE_CHALLENGE_METHOD=plain",
    ] {
        let scene = Scene::new(&[]);
        let session = scene.session(&format!("{OIDC} AUTH_TYPE=v3oidcdeviceauthz {own}"));
        tokio::join!(work(&session), scene.approve()).0.unwrap();
        for _ in 0..3 {
            sleep(HOUR).await;
            work(&session).await.unwrap();
        }
        assert!(scene.heard().is_empty());

        sleep(24 * HOUR).await;
        refusal(&session).await;
        refusal(&session).await;
        assert_eq!(scene.heard().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_code_or_a_token_of_the_providers_serves_while_it_lasts() {
    let scene = Scene::new(&[]);
    let page = http::Request::get(scene.provider() + "/authorize");
    let code = scene.desk.call(page, &Value::Null).await["code"].as_str().unwrap().to_owned();
    let by_code = format!("{OIDC} AUTH_TYPE=v3oidcauthcode CLIENT_SECRET=sandbox CODE={code}");
    for _ in 0..2 {
        work(&scene.session(&by_code)).await.unwrap();
    }
    let sent = scene.desk.harness.take();
    let (_, shown) = sent.iter().find(|(_, it)| it.uri().path().ends_with("/auth")).unwrap();
    let token = shown.headers()["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap();
    let by_token =
        scene.session(&format!("{OIDC} AUTH_TYPE=v3oidcaccesstoken ACCESS_TOKEN={token}"));
    work(&by_token).await.unwrap();

    sleep(24 * HOUR).await;
    assert!(refusal(&scene.session(&by_code)).await.contains("an authorization code works once"));
    let error = refusal(&by_token).await;
    assert!(
        error.contains("did not take the token of `sandbox`") && !error.contains(token),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_providers_refusal_is_told_without_any_secret() {
    let scene = Scene::new(&[]);
    let session =
        scene.session(&format!("{OIDC} AUTH_TYPE=v3oidcpassword CLIENT_SECRET=hush PASSWORD=mum"));
    assert!(refusal(&session).await.ends_with("the provider answers `invalid_client`"));
    assert!(!format!("{:?}", session.config()).contains("hush"));
    for (status, body, kind, words) in [
        (
            400,
            r#"{"error": "no", "error_description": "hush, mum"}"#,
            ErrorKind::Unauthorized,
            "***, *** (`no`)",
        ),
        (403, "", ErrorKind::Unauthorized, "the provider answers 403 Forbidden"),
        (200, r#"{"access_token": ["hush"]}"#, ErrorKind::Unreachable, "is not one that OAuth has"),
        (503, "hush", ErrorKind::Unreachable, "does not answer: HTTP 503"),
    ] {
        let is_grant = |request: &http::Request<_>| request.uri().path().ends_with("/token");
        scene.desk.harness.intercept(move |it| is_grant(it).then(|| reply(status, &[], body)));
        let error = work(&session).await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().ends_with(words), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_system_scope_has_roles_but_no_project() {
    let system = "PROJECT_NAME= SYSTEM_SCOPE=all PASSWORD=sandbox";
    let scene = Scene::new(&[]);
    let admin = scene.session(&format!("{system} USERNAME=admin"));
    admin.get(Service::Identity, ["users"]).send().await.unwrap();
    assert!(admin.project_id().await.unwrap_err().to_string().ends_with("names no project"));
    assert!(refusal(&scene.session(system)).await.contains("refused the credentials"));
}
