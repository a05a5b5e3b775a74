//! Choosing a cloud, and stacks that make something in one.

use std::path::Path;

use calor_sandbox::{Account, Sandbox};
use insta::assert_snapshot;
use serde_json::json;

use crate::Project;

const NETWORK: &str = "
parameters:
  name: {type: string, default: one}
resources:
  network: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}";

/// A sandbox that calor reaches as it would a real cloud, and whose requests the test can see.
pub(crate) struct Cloud {
    pub(crate) sandbox: Sandbox,
    _runtime: tokio::runtime::Runtime,
}

impl Cloud {
    /// Also writes the project's `clouds.yaml`.
    pub(crate) fn start(project: &Project) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let sandbox = runtime.block_on(Sandbox::start("boot=0,volume=0".parse().unwrap())).unwrap();
        project.write("clouds.yaml", sandbox.clouds_yaml());
        Self { sandbox, _runtime: runtime }
    }
}

fn deployed() -> (Project, Cloud) {
    let project = Project::with_template(NETWORK);
    let cloud = Cloud::start(&project);
    project.succeed("up web --os-cloud sandbox -y -t t.yaml");
    (project, cloud)
}

#[test]
fn the_example_comes_up_and_leaves_nothing() {
    let project = Project::new();
    let cloud = Cloud::start(&project);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/web");
    std::os::unix::fs::symlink(example, project.path("web")).unwrap();
    let holdings = || {
        let inventory = cloud.sandbox.inventory(Account::Member).unwrap();
        inventory.iter().map(|(kind, all)| (kind.to_string(), all.len())).collect::<Vec<_>>()
    };
    let before = holdings();
    assert_snapshot!(
        project.run("plan web --os-cloud sandbox -t web/web.yaml --parameter count=4")
    );
    let up = project.json("up web --os-cloud sandbox -y -t web/web.yaml");
    assert_eq!(up["outputs"]["urls"].as_array().unwrap().len(), 2);
    assert_eq!(project.changes("drift web"), [""; 0]);

    cloud.sandbox.clear_requests();
    project.succeed("up web -y -t web/web.yaml --offline");
    project.succeed("OS_CLOUD=sandbox up web -y --offline");
    assert_eq!(cloud.sandbox.requests(), []);

    assert_snapshot!(project.run("plan web --parameter greeting=Welcome --parameter count=1"));
    project.succeed("down web -y");
    assert_eq!(holdings(), before);
}

#[test]
fn one_name_can_be_in_several_projects() {
    let (project, _cloud) = deployed();
    assert_snapshot!(project.transcript(&["show web --sandbox", "up new -y -t t.yaml"]));
    project.succeed("up web --os-cloud sandbox-other -y -t t.yaml");
    project.succeed("up web --sandbox -y -t t.yaml");
    assert_eq!(project.json("list").as_array().unwrap().len(), 3);
    assert_eq!(project.json("list --os-cloud sandbox-other")[0]["project"], "other");
    assert_snapshot!(project.run("down web -y"));
}

#[test]
fn a_stack_is_known_by_its_cloud_and_not_by_the_alias() {
    let (project, cloud) = deployed();
    let id = project.json("show web")["id"].clone();
    let mut from_elsewhere = project.command("drift web");
    assert!(from_elsewhere.current_dir(project.path("home")).output().unwrap().status.success());

    let account = cloud.sandbox.credentials(Account::Member);
    let variables = format!(
        "OS_AUTH_URL={}/ OS_USERNAME=sandbox OS_PASSWORD=sandbox OS_USER_DOMAIN_NAME=Default \
         OS_PROJECT_ID={} OS_REGION_NAME=RegionOne",
        account.auth_url.trim_end_matches("/v3"),
        account.project_id
    );
    assert_eq!(project.json(&format!("{variables} show web"))["id"], id);

    let swapped = cloud.sandbox.clouds_yaml().replace("  sandbox:", "  renamed:");
    project.write("clouds.yaml", swapped.replace("  sandbox-other:", "  sandbox:"));
    assert_eq!(project.json("show web --os-cloud renamed")["id"], id);
    assert_snapshot!(project.run("down web -y"));
}

#[test]
fn a_project_s_stacks_are_listed_however_it_was_spelled() {
    let project = Project::with_template(NETWORK);
    let cloud = Cloud::start(&project);
    let account = cloud.sandbox.credentials(Account::Member);
    // The service, too, knows a project by its id.
    project.succeed(&format!(
        "OS_AUTH_URL={} OS_USERNAME=sandbox OS_PASSWORD=sandbox OS_USER_DOMAIN_NAME=Default \
         OS_PROJECT_ID={} OS_REGION_NAME=RegionOne up by-id -y -t t.yaml",
        account.auth_url, account.project_id
    ));
    project.succeed("up theirs --os-cloud sandbox-other -y -t t.yaml");
    let listed = || {
        let stacks = project.json("list --os-cloud sandbox");
        stacks.as_array().unwrap().iter().map(|it| it["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(listed(), ["by-id"]);

    let sound = cloud.sandbox.clouds_yaml();
    project.write("clouds.yaml", sound.replace("password: ", "password: wrong-"));
    let unsure = project.succeed("list --os-cloud sandbox");
    assert!(unsure.stderr.contains("are left out"), "{unsure}");
    project.write("clouds.yaml", sound);

    project.succeed("up by-name --os-cloud sandbox -y -t t.yaml");
    cloud.sandbox.clear_requests();
    assert_eq!(listed(), ["by-id", "by-name"]);
    assert_eq!(cloud.sandbox.requests(), []);
}

#[test]
fn import_takes_back_what_was_forgotten_and_only_reads() {
    let (project, cloud) = deployed();
    let id = project.physical_id("web", "network");
    assert_snapshot!(project.run("up web --os-cloud sandbox -y -t t.yaml --state elsewhere"));
    project.succeed("forget web --all -y");
    assert_eq!(project.changes("plan web --os-cloud sandbox -t t.yaml"), ["create network"]);

    cloud.sandbox.clear_requests();
    let import =
        format!("import web network {id} --os-cloud sandbox -t t.yaml --parameter name=two");
    assert_eq!(project.json(&import)["differences"], json!(["name"]));
    let mut requests = cloud.sandbox.requests().into_iter();
    assert!(requests.all(|request| request.method == "GET" || request.path.ends_with("/tokens")));
    assert_eq!(project.run(&import).code, Some(1));
    assert_eq!(project.changes("plan web"), ["update network"]);
    project.succeed("up web -y --no-destroy");
    assert_eq!(project.physical_id("web", "network"), id);
    assert_eq!(project.changes("drift web"), [""; 0]);
}

/// A stack of another state takes the resource in, to change it behind the first one's back.
fn meddle(project: &Project, name: &str) {
    let id = project.physical_id("web", "network");
    project.template("other.yaml", NETWORK);
    project.succeed(&format!(
        "up other --state elsewhere --os-cloud sandbox -y -t other.yaml --import network={id} --parameter name={name}"
    ));
}

#[test]
fn drift_is_shown_and_repaired() {
    let (project, _cloud) = deployed();
    meddle(&project, "two");
    assert_snapshot!(project.run("drift web --exit-code"));
    project.succeed("up web -y --refresh");
    project.succeed("drift web --exit-code");
}

#[test]
fn a_saved_plan_is_refused_if_it_would_now_destroy_more() {
    let user = "{type: OS::Heat::RandomString, properties: {salt: {get_resource: network}}}";
    let project = Project::with_template(&format!("{NETWORK}\n  user: {user}"));
    let _cloud = Cloud::start(&project);
    project.succeed("up web --os-cloud sandbox -y -t t.yaml");
    project.succeed("plan web --refresh --out saved");
    meddle(&project, "one");
    project.succeed("down other -y --state elsewhere");
    assert_snapshot!(project.run("up web -y --plan saved"));
}

#[test]
fn a_refusal_has_the_line_the_clouds_words_and_the_request() {
    let project = Project::with_template(NETWORK);
    assert_snapshot!(
        project
            .run("up web --sandbox -y -t t.yaml --sandbox-options quota.network=0 --skip-checks")
    );
}

#[test]
fn the_sandbox_runs_alone() {
    let project = Project::with_template(NETWORK);
    let sandbox =
        project.start("sandbox --listen localhost:0 --clouds-file clouds.yaml", "answers at");
    project.succeed("up web --os-cloud sandbox -y -t t.yaml");
    sandbox.signal("TERM");
    assert_eq!(sandbox.wait().0, Some(0));
}

#[test]
fn a_sandbox_overwrites_no_other_clouds_file() {
    let project = Project::new();
    for _ in 0..2 {
        project.start("sandbox --clouds-file clouds.yaml", "answers at");
    }
    for text in [
        "clouds: {prod: {auth: {password: hush}}}",
        "clouds: {sandbox: {auth: {password: hush}}}",
        "clouds: {prod: ",
        "heat_template_version: wallaby",
        "some notes",
    ] {
        project.write("clouds.yaml", text);
        for command in ["sandbox", "serve --sandbox --listen 127.0.0.1:0"] {
            let refusing =
                project.start(&format!("{command} --clouds-file clouds.yaml"), "holds more");
            assert_eq!(refusing.wait().0, Some(1));
            assert_eq!(std::fs::read_to_string(project.path("clouds.yaml")).unwrap(), text);
        }
    }
}

#[test]
fn forgetting_with_no_way_to_the_cloud_says_why_the_markers_stay() {
    let (project, _cloud) = deployed();
    std::fs::remove_file(project.path("clouds.yaml")).unwrap();
    let cause = project.run("drift web").stderr;
    let cause = cause.lines().next().unwrap().trim_start_matches("error: ");
    let warnings = project.json("forget web --all -y")["warnings"].clone();
    assert_eq!(
        warnings,
        json!([format!("the markers of `network` stay, as they could not be taken off: {cause}")])
    );
}
