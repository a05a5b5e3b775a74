//! Guests that call a running `calor` over HTTP, on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value as Json;
use url::Url;

use crate::Project;

const HOST: &str = "
outputs:
  url: {value: {get_attr: [host, os_collect_config, request, metadata_url]}}
resources:
  host: {type: 'OS::Heat::DeployedServer'}";

const STEPS: &str = "
  one: {type: 'OS::Heat::SoftwareDeployment', properties: {name: one, server: {get_resource: host}}}
  two:
    type: OS::Heat::SoftwareDeployment
    depends_on: one
    properties: {name: two, server: {get_resource: host}}";

const WAIT: &str = "
  handle: {type: 'OS::Heat::WaitConditionHandle'}
  wait: {type: 'OS::Heat::WaitCondition', properties: {handle: {get_resource: handle}, timeout: 300}}";

/// The body of a request that must succeed.
fn call(method: &str, url: &str, body: &str) -> Json {
    let url = Url::parse(url).unwrap();
    let mut stream = TcpStream::connect(url.authority()).unwrap();
    let (path, length) = (url.path(), body.len());
    write!(stream, "{method} {path} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}").unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.contains(" 200 OK"), "{reply}");
    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
}

fn signal_url(deployment: &Json) -> &str {
    let mut inputs = deployment["inputs"].as_array().unwrap().iter();
    inputs.find(|input| input["name"] == "deploy_signal_id").unwrap()["value"].as_str().unwrap()
}

#[test]
fn urls_and_runs_survive_a_kill() {
    let project = Project::with_template(HOST);
    project.succeed("up demo --sandbox -t t.yaml -y --guests real");
    assert_eq!(project.json("output demo")["url"], "******");
    let url = project.json("output demo url --show-secrets");
    let read = || call("GET", url.as_str().unwrap(), "")["deployments"].take();

    project.template("t.yaml", &format!("{HOST}{STEPS}"));
    let killed = project.start("up demo -t t.yaml -y", "to run `one`");
    let before = read();
    drop(killed);
    let mut up = project.start("up demo -y", "to run `one`");
    assert_eq!(read(), before);
    call("POST", signal_url(&before[0]), "");
    up.read_until("to run `two`");
    call(
        "PUT",
        signal_url(&read()[1]),
        r#"{"deploy_status_code": 2, "deploy_stderr": "no\nluck"}"#,
    );
    let (code, said) = up.wait();
    assert_eq!(code, Some(1));
    assert!(said.contains("`two` on server `host` failed: it exited with status 2"), "{said}");
    assert!(said.contains("luck") && !said.contains("/guest/"), "{said}");
}

#[test]
fn a_run_that_a_killed_command_left_waits_for_its_own_stack_unless_it_was_taken() {
    let id = "  id: {value: {get_resource: host}}\nresources:";
    let host = HOST.replace("resources:", id);
    let project = Project::with_template(&host);
    project.succeed("up base --sandbox -t t.yaml -y --guests real");
    let outputs = project.json("output base --show-secrets");
    let url = outputs["url"].as_str().unwrap();
    let names = || {
        let listed = call("GET", url, "")["deployments"].take();
        Vec::from_iter(listed.as_array().unwrap().iter().map(|it| it["name"].clone()))
    };
    let step = format!("{{name: added, server: {}}}", outputs["id"]);
    let step = format!(
        "\nresources: {{it: {{type: 'OS::Heat::SoftwareDeployment', properties: {step}}}}}"
    );
    project.template("added.yaml", &step);
    let address = Url::parse(url).unwrap().authority().to_owned();
    let add = format!("up added --sandbox -t added.yaml -y --guests real --listen {address}");

    project.template("t.yaml", &format!("{host}{STEPS}"));
    drop(project.start("up base -t t.yaml -y", "to run `one`"));
    let other = project.start(&add, "to run `added`");
    assert_eq!(names(), ["added"]);
    // A call for metadata is recorded behind its answer, and a run's progress ahead of its own.
    let report = || {
        let first = &call("GET", url, "")["deployments"][0];
        call("PUT", &signal_url(first).replace("signal", "progress"), "{}");
    };
    report();
    drop(other);
    let own = project.start("up base -y", "to run `one`");
    assert_eq!(names(), ["added", "one"]);
    report();
    drop(own);
    let _other = project.start(&add, "to run `added`");
    assert_eq!(names(), ["added", "one"]);
}

#[test]
fn a_person_can_signal_from_another_process() {
    let project = Project::with_template(&format!("{HOST}{WAIT}{STEPS}"));
    let mut up = project.start("up demo --sandbox -t t.yaml -y --guests real", "to run `one`");
    project.succeed("signal demo one");
    up.read_until("to run `two`");
    insta::assert_snapshot!(project.transcript(&[
        "signal demo one",
        "signal demo host --data {}",
        "signal demo handle --data [1]",
        "signal demo two",
        r#"signal demo handle --data {"data":7}"#,
    ]));
    assert_eq!(up.wait().0, Some(0));
}

#[test]
fn a_new_address_replaces_nothing_and_names_who_is_stranded() {
    let project = Project::with_template(HOST);
    insta::assert_snapshot!(project.transcript(&[
        "up demo --sandbox -t t.yaml -y --advertise https://old.test",
        "up demo --sandbox -t t.yaml -y --listen 127.0.0.1:0 --advertise https://a.test/$x",
        "plan demo --sandbox -t t.yaml --listen 0.0.0.0:0",
    ]));
    project.succeed("up demo --sandbox -t t.yaml -y --guests real --listen 127.0.0.1:0 --advertise https://old.test/");
    assert!(project.changes("plan demo --advertise https://new.test").is_empty());
    let warned = project.succeed("plan demo --advertise https://new.test").stderr;
    assert!(
        warned.contains("the guests of `host` will go on calling https://old.test\n"),
        "{warned}"
    );
    assert!(!project.succeed("plan demo").stderr.contains("warning"));
}

#[test]
fn the_sandbox_simulates_guests_unless_told_otherwise() {
    let project = Project::with_template(&format!("{HOST}{WAIT}{STEPS}"));
    project.succeed("up demo --sandbox -t t.yaml -y");
    assert_eq!(project.succeed("events demo").stdout.matches("simulated guest").count(), 3);
    project.succeed("down demo -y");
}

#[test]
fn a_stack_answers_with_a_lasting_certificate_that_curl_cli_holds_it_to() {
    let curl = "  curl: {value: {get_attr: [handle, curl_cli]}}\nresources:";
    let (template, wait) = WAIT.rsplit_once("\n  wait").unwrap();
    let template = HOST.replace("resources:", curl) + template;
    let project = Project::with_template(&template);
    let command_of = |stack: &str| {
        let options = "--guests real --listen 127.0.0.1:0 --advertise 127.0.0.1";
        project.succeed(&format!("up {stack} --sandbox -t t.yaml -y {options}"));
        project.json(&format!("output {stack} curl --show-secrets")).as_str().unwrap().to_owned()
    };
    let [own, foreign] = ["demo", "other"].map(command_of);
    project.template("t.yaml", &format!("{template}\n  wait{wait}"));
    let up = project.start("up demo -t t.yaml -y", "waiting for a signal");
    let status = |command: &str| {
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", &format!("{command} --noproxy '*' --fail")])
            .output()
            .unwrap()
            .status
            .code()
    };
    let pin = |command: &'_ str| command.split(' ').nth(3).unwrap().to_owned();
    const PIN_REFUSED: i32 = 90;
    assert_eq!(status(&own.replace(&pin(&own), &pin(&foreign))), Some(PIN_REFUSED));
    assert_eq!(status(&own), Some(0));
    assert_eq!(up.wait().0, Some(0));
}
