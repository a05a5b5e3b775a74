//! Choosing a region, and stacks that reach into another cloud.

use calor_openstack::{Config, Environment, Service, Session};
use calor_sandbox::{Account, Sandbox};
use insta::assert_snapshot;
use serde_json::json;

use crate::Project;
use crate::clouds::Cloud;
use crate::harness::FOLDER;

const NETWORK: &str = "
resources:
  network: {type: OS::Neutron::Net}";

/// How many networks each region has besides the one that it began with.
fn networks(sandbox: &Sandbox) -> [usize; 2] {
    let count = |region: Sandbox| region.inventory(Account::Member).unwrap()["networks"].len() - 1;
    [sandbox.clone(), sandbox.second_region()].map(count)
}

#[test]
fn another_region_than_the_stacks_loses_and_doubles_nothing() {
    let project = Project::with_template(NETWORK);
    let cloud = Cloud::start(&project);
    project.succeed("up web --os-cloud sandbox --os-region-name RegionTwo -y -t t.yaml");
    assert_snapshot!(project.transcript(&[
        "up web --os-cloud sandbox -y -t t.yaml",
        "up web --os-region-name RegionOne -y -t t.yaml",
        "down web --os-region-name RegionOne -y",
        "up other --os-cloud sandbox --os-region-name Mars -y -t t.yaml",
    ]));
    assert_eq!(project.changes("drift web"), [""; 0]);
    assert_eq!(networks(&cloud.sandbox), [0, 1]);

    project.succeed("up web --os-region-name RegionOne -y -t t.yaml --allow-twin");
    assert_eq!(networks(&cloud.sandbox), [1, 1]);
    assert!(project.run("down web -y").stderr.contains("and `--os-region-name RegionTwo`"));
    assert_eq!(project.json("list --os-region-name RegionTwo").as_array().unwrap().len(), 1);
    project.succeed("down web --os-region-name RegionTwo -y");
    assert_eq!(networks(&cloud.sandbox), [1, 0]);
}

#[test]
fn a_stack_made_with_no_region_named_is_found_in_the_one_that_it_got() {
    let project = Project::with_template(NETWORK);
    let cloud = Cloud::start(&project);
    project.write("clouds.yaml", cloud.sandbox.clouds_yaml().replace("region_name", "unused"));
    project.succeed("up web --os-cloud sandbox -y -t t.yaml");
    let plan = "plan web --os-cloud sandbox --os-region-name RegionOne -t t.yaml";
    assert_eq!(project.changes(plan), [""; 0]);
    assert_eq!(project.json("show web")["region"], "RegionOne");
}

#[test]
fn the_embedded_sandboxs_second_region_lasts() {
    let project = Project::with_template(NETWORK);
    project.succeed("up web --sandbox --os-region-name RegionTwo -y -t t.yaml");
    assert_eq!(project.changes("drift web"), [""; 0]);
    project.succeed("down web -y");
}

#[test]
fn a_stack_reaches_another_cloud_and_keeps_nothing_of_its_credential() {
    let project = Project::with_template(
        "
parameters:
  secret: {type: string, hidden: true}
resources:
  far:
    type: OS::Heat::Stack
    properties: {template: {get_file: inner.yaml}, context: {credential_secret_id: {get_param: secret}}}",
    );
    project.template("inner.yaml", NETWORK);
    let other = Cloud::start(&project);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let session = || {
        let environment = Environment { working_directory: project.path(""), ..Default::default() };
        Session::new(Config::load(&environment, Some("sandbox")).unwrap())
    };
    let made = runtime.block_on(async {
        let session = session();
        let user = session.identity().await.unwrap().user_id;
        let request = session.post(Service::Identity, ["users", &user, "application_credentials"]);
        let body = json!({"application_credential": {"name": "far"}});
        request.body(body).field("application_credential").await.unwrap()
    });
    let own = Cloud::start(&project);
    let auth = json!({
        "auth_url": other.sandbox.auth_url(),
        "application_credential_id": made["id"],
        "application_credential_secret": made["secret"],
    });
    let payload = json!({"auth_type": "v3applicationcredential", "auth": auth}).to_string();
    let request = session().post(Service::KeyManager, ["secrets"]);
    let request = request.body(json!({"payload": payload, "payload_content_type": "text/plain"}));
    let stored = runtime.block_on(request.json()).unwrap();
    let id = stored["secret_ref"].as_str().unwrap().rsplit('/').next().unwrap();

    let up = format!("up web --os-cloud sandbox -y -t t.yaml --log trace --parameter secret={id}");
    let runs = [project.succeed(&up), project.succeed("drift web --log trace")];
    assert_eq!([networks(&own.sandbox), networks(&other.sandbox)], [[0, 0], [1, 0]]);
    let shown = project.json("show web far.network");
    assert_eq!(shown["cloud"], format!("{}/identity", other.sandbox.url()));
    let mut written: String = runs.map(|run| run.stdout + &run.stderr).concat();
    for file in std::fs::read_dir(project.path(FOLDER)).unwrap() {
        written +=
            &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default());
    }
    assert!(!written.contains(made["secret"].as_str().unwrap()));
    assert!(!written.contains(id), "a hidden parameter gave the secret's id");
    project.succeed("down web -y");
    assert_eq!(networks(&other.sandbox), [0, 0]);
}
