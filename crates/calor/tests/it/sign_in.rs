//! Signing in from the command line, and what a project is called there.

use std::io::{Read, Write};
use std::process::Stdio;

use calor_openstack::{Config, Environment, Service, Session};
use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::Project;
use crate::clouds::Cloud;
use crate::harness::CALOR;

const NETWORK: &str = "\nresources:\n  network: {type: OS::Neutron::Net}";

/// `clouds.yaml` has lost its passwords.
fn forgetful() -> (Project, Cloud) {
    let project = Project::with_template(NETWORK);
    let cloud = Cloud::start(&project);
    project.write("clouds.yaml", cloud.sandbox.clouds_yaml().replace("password: sandbox", ""));
    (project, cloud)
}

#[test]
fn a_missing_password_is_asked_for_once_at_a_terminal() {
    const QUESTION: &str = "Enter a password for `sandbox` in cloud `sandbox`: ";
    let (project, _cloud) = forgetful();
    let line = format!("{CALOR} up web --os-cloud sandbox -y -t t.yaml");
    let mut script = project.program("script");
    let mut script =
        script.args(["-qec", &line, "/dev/null"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut keyboard, mut screen) = (script.stdin.take().unwrap(), script.stdout.take().unwrap());
    let mut seen = Vec::new();
    while !seen.ends_with(QUESTION.as_bytes()) {
        let mut byte = [0];
        assert_eq!(screen.read(&mut byte).unwrap(), 1, "{}", String::from_utf8_lossy(&seen));
        seen.extend(byte);
    }
    keyboard.write_all(b"sandbox\n").unwrap();
    let mut rest = String::new();
    screen.read_to_string(&mut rest).unwrap();
    assert!(script.wait().unwrap().success() && !rest.contains(QUESTION), "{rest}");

    // What needs no request needs no password.
    project.succeed("show web --os-cloud sandbox");
    let run = project.run("down web -y");
    let words = "a password is needed, and there is no terminal to ask on; set `OS_PASSWORD`";
    assert!(run.code == Some(1) && run.stderr.contains(words), "{run}");
    assert_eq!(project.json("show web")["status"], "CREATE_COMPLETE");
    project.succeed("OS_PASSWORD=sandbox down web -y");
}

#[test]
fn what_cannot_serve_its_purpose_is_refused_before_any_request() {
    let (project, cloud) = forgetful();
    let url = cloud.sandbox.auth_url();
    let system =
        format!("OS_AUTH_URL={url} OS_USERNAME=admin OS_PASSWORD=sandbox OS_SYSTEM_SCOPE=all");
    for (line, words) in [
        (format!("{system} up web -y -t t.yaml"), "a stack belongs to a project"),
        ("serve --os-cloud sandbox-admin --listen 127.0.0.1:0".to_owned(), "needs someone to type"),
    ] {
        let run = project.run(&line);
        assert!(run.code == Some(1) && run.stderr.contains(words), "{run}");
    }
    assert_eq!(cloud.sandbox.requests(), []);
}

#[test]
fn a_project_is_shown_by_its_name_however_it_is_reached() {
    let project = Project::with_template(NETWORK);
    let cloud = Cloud::start(&project);
    let made: Value = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let environment = Environment { working_directory: project.path(""), ..Default::default() };
        let session = Session::new(Config::load(&environment, Some("sandbox-other")).unwrap());
        let user = session.identity().await.unwrap().user_id;
        let request = session.post(Service::Identity, ["users", &user, "application_credentials"]);
        let request = request.body(json!({"application_credential": {"name": "c", "secret": "s"}}));
        request.field("application_credential").await.unwrap()
    });
    let (credential, id) = (made["id"].as_str().unwrap(), Account::Other.project_id());
    for (name, own) in [
        (
            "a",
            format!("OS_APPLICATION_CREDENTIAL_ID={credential} OS_APPLICATION_CREDENTIAL_SECRET=s"),
        ),
        ("b", format!("OS_USERNAME=other OS_PASSWORD=sandbox OS_PROJECT_ID={id}")),
    ] {
        let variables = format!("OS_AUTH_URL={} {own}", cloud.sandbox.auth_url());
        let shows_name = |line: &str| {
            let run = project.succeed(line);
            assert!(run.to_string().contains(", project `other`"), "{run}");
        };
        shows_name(&format!("{variables} plan {name} -t t.yaml"));
        shows_name(&format!("{variables} up {name} -y -t t.yaml"));
        cloud.sandbox.clear_requests();
        shows_name(&format!("show {name}"));
        shows_name(&format!("{variables} up {name} -y --offline"));
        assert_eq!(cloud.sandbox.requests(), []);
    }
    assert_eq!(project.succeed("list").stdout.matches(" other ").count(), 2);
}
