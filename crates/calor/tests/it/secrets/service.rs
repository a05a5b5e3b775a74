//! `calor serve`: each route that a reader has, the console's pages, the log and the state.

use std::net::TcpListener;
use std::time::Duration;

use calor_api::Access;
use calor_sandbox::Account;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value as Json, json};

use super::{Probe, assert_clean, assert_state_is_clean, project};
use crate::clouds::Cloud;

const PAGES: [&str; 6] = ["", "/timeline", "/resources", "/events", "/outputs", "/drift"];
const RESOURCES: [&str; 6] = ["box", "key", "server", "config", "each", "host"];

struct User {
    http: Client,
    base: String,
    token: String,
}

impl User {
    async fn new(cloud: &Cloud, account: Account, url: &str) -> Self {
        let known = cloud.sandbox.credentials(account);
        let user = calor_openstack::Named::in_default_domain(&known.username);
        let credentials =
            calor_openstack::Credentials::Password { user, password: known.password.into() };
        let base = format!("{url}/v1/{}", known.project_id);
        let scope = calor_openstack::Scope::Project(calor_openstack::Named::Id(known.project_id));
        let config =
            calor_openstack::Config::new("", known.auth_url.parse().unwrap(), credentials, scope);
        let token = calor_openstack::Session::new(config).token().await.unwrap();
        let http = Client::builder().redirect(reqwest::redirect::Policy::none());
        let http = http.tls_certs_only([]).no_proxy().build().unwrap();
        Self { http, base, token: secrecy::ExposeSecret::expose_secret(&token).to_owned() }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.base))
            .header("x-auth-token", &self.token)
    }

    async fn get(&self, path: &str) -> Json {
        self.request(Method::GET, path).send().await.unwrap().json().await.unwrap()
    }

    /// The status, once it is not in progress.
    async fn settled(&self, stack: &str) -> Json {
        loop {
            let status = self.get(stack).await["stack"]["stack_status"].take();
            if !status.as_str().unwrap().ends_with("PROGRESS") {
                return status;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

async fn text(request: RequestBuilder) -> String {
    request.send().await.unwrap().text().await.unwrap()
}

#[test]
fn the_service_accepts_every_use_of_a_secret_and_shows_none() {
    let probe = Probe::new();
    let project = project(&probe);
    let cloud = Cloud::start(&project);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let options = "--os-cloud sandbox-admin --state state --guests simulated";
    // A pipe that nobody reads would fill up.
    let log = std::fs::File::create(project.path("log")).unwrap();
    let mut command =
        project.command(&format!("CALOR_SERVE_LOG_LEVEL=trace serve {options} --listen {address}"));
    let _serving = Serving(command.stderr(log).spawn().unwrap());
    let log = || std::fs::read_to_string(project.path("log")).unwrap();
    let is_up = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        log().contains("listening")
    });
    assert!(is_up, "{}", log());

    let template = std::fs::read_to_string(project.path("t.yaml")).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(ask(&probe, &cloud, &format!("http://{address}"), &template));
    assert!(log().contains("object-store/"), "{}", log());
    assert_clean(&probe, "the log", &log());
    assert_state_is_clean(&probe, &project.path("state"));
}

struct Serving(std::process::Child);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

async fn ask(probe: &Probe, cloud: &Cloud, url: &str, template: &str) {
    let member = User::new(cloud, Account::Member, url).await;
    let reader = User::new(cloud, Account::Reader, url).await;
    // The command line refuses a type that comes from a secret.
    let group = "  kind: {type: string, hidden: true, default: OS::Heat::None}
resources:
  group: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: {get_param: kind}}}}\n";
    let mut body = json!({
        "stack_name": "s",
        "template": template.replacen("resources:\n", group, 1),
        "parameters": {"plain": probe.plain, "awkward": probe.awkward},
    });
    let send = async |method: Method, path: &str, body: &Json| {
        let answer = text(member.request(method, path).json(body)).await;
        assert_clean(probe, path, &answer);
        serde_json::from_str(&answer).unwrap_or(Json::Null)
    };
    // A form is given back the values that it has just sent, and that is all.
    let validated = text(member.request(Method::POST, "/validate").json(&body)).await;
    let mut validated: Json = serde_json::from_str(&validated).unwrap();
    for parameter in validated["Parameters"].as_object_mut().unwrap().values_mut() {
        (parameter["Value"], parameter["Default"]) = (Json::Null, Json::Null);
    }
    assert_clean(probe, "/validate", &validated.to_string());
    send(Method::POST, "/stacks/preview", &body).await;
    let id = send(Method::POST, "/stacks", &body).await["stack"]["id"].take();
    let id = id.as_str().unwrap();
    let stack = format!("/stacks/s/{id}");
    assert_eq!(member.settled(&stack).await, "CREATE_COMPLETE");
    let snapshot = send(Method::POST, &format!("{stack}/snapshots"), &json!({})).await["id"].take();
    assert_eq!(member.settled(&stack).await, "SNAPSHOT_COMPLETE");
    body["parameters"]["fail"] = true.into();
    send(Method::PUT, &format!("{stack}/preview"), &body).await;
    send(Method::PUT, &stack, &body).await;
    assert_eq!(member.settled(&stack).await, "UPDATE_FAILED");

    let id_of = async |name: &str| {
        let mut shown = member.get(&format!("{stack}/resources/{name}")).await;
        shown["resource"]["physical_resource_id"].take().as_str().unwrap().to_owned()
    };
    assert_eq!(id_of("box").await, probe.awkward);
    let deployments = member.get("/software_deployments").await;
    let event =
        member.get(&format!("{stack}/resources/box/events")).await["events"][1]["id"].take();
    let known = [
        ("{stack}", "s"),
        ("{id}", id),
        ("{version}", "heat_template_version.wallaby"),
        ("{type}", "OS::Nova::Server"),
        ("{output}", "show"),
        ("{snapshot}", snapshot.as_str().unwrap()),
        ("{event}", event.as_str().unwrap()),
        ("{config}", &id_of("config").await),
        ("{server}", &id_of("host").await),
        ("{deployment}", deployments["software_deployments"][0]["id"].as_str().unwrap()),
    ];
    for (_, route, _) in calor_api::routes().filter(|route| route.2 == Access::Reader) {
        let path = known.iter().fold(route.to_owned(), |path, (name, it)| path.replace(name, it));
        let resources = if path.contains("{resource}") { &RESOURCES[..] } else { &RESOURCES[..1] };
        for path in resources.iter().map(|name| path.replace("{resource}", name)) {
            assert!(!path.contains('{'), "`{route}` is not covered");
            let query = match route.rsplit('/').next() {
                Some("resources") => "?nested_depth=2&with_detail=true",
                Some("events") => "?nested_depth=2",
                _ => "",
            };
            let answer = text(reader.request(Method::GET, &format!("{path}{query}"))).await;
            assert_clean(probe, &path, &answer);
        }
    }
    assert_clean(probe, "events", &member.get(&format!("{stack}/events")).await.to_string());

    let known = cloud.sandbox.credentials(Account::Member);
    let (user, project, password) = (known.username, known.project_name, known.password);
    let form = format!(
        "user={user}&user_domain=Default&project={project}&project_domain=Default&secret={password}"
    );
    let sign_in = member.http.post(format!("{url}/console/sign-in")).header("origin", url);
    let reply = sign_in.body(form).send().await.unwrap();
    let cookie = reply.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let pages = PAGES.map(|page| (Method::GET, page.to_owned())).into_iter();
    let panels = RESOURCES.iter().chain(&["each.hidden-0"]);
    let panels = panels.map(|name| (Method::GET, format!("/resources?resource={name}")));
    for (method, page) in pages.chain(panels).chain([(Method::POST, "/drift".to_owned())]) {
        let request = member.http.request(method, format!("{url}/console/stacks/{id}{page}"));
        let reply = request.header("cookie", cookie).header("origin", url).send().await.unwrap();
        assert_eq!(reply.status(), 200, "{page}");
        assert_clean(probe, &page, &reply.text().await.unwrap());
    }
}
