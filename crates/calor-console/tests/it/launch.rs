use calor_engine::Store;
use calor_openstack::Service;
use calor_sandbox::Account;
use serde_json::json;

use crate::harness::{Harness, request, template};

const NETWORK: &str = "
parameters:
  name: {type: string, default: first}
  password: {type: string, hidden: true, default: from-the-template}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
outputs:
  password: {value: {get_param: password}}";

#[tokio::test]
async fn the_form_follows_the_parameters() {
    let harness = Harness::start(json!({})).await;
    let sections = "
parameter_groups: [{label: Size, description: How much., parameters: [count, flavor]}]
parameters:
  debug: {type: boolean, default: yes}
  flavor: {type: string, default: b, constraints: [{allowed_values: [a, b]}]}
  count: {type: number, label: Servers, default: 2, constraints: [{range: {min: 1, max: 9}}]}
  key: {type: string, hidden: true, default: open-sesame, constraints: [{length: {min: 8}}]}
  zones: {type: comma_delimited_list, default: [east, west]}
  site: {type: string}";
    let member = harness.signed_in(Account::Member).await;
    let form = member.post("/console/launch/form", request("", sections)).await.ok();
    assert_eq!(form.all("<legend>(.*?)<"), ["Size", "Other parameters"]);
    assert_eq!(
        form.all(r#"data-parameter="(\w+)""#),
        ["count", "flavor", "debug", "key", "zones", "site"]
    );
    assert_eq!(form.all(r#"value="([^"]*)" selected"#), ["main.yaml", "b", "true"]);
    assert_eq!(
        form.all(r#"="([\w ]+)" data-parameter"#),
        ["number", "text masked", "text", "text"]
    );
    assert_eq!(form.all(r#"data-parameter="(\w+)"[^>]* required"#), ["site"]);
    for part in [r#"min="1" max="9""#, r#"minlength="8""#, ">east,west<", "Servers"] {
        assert!(form.html.contains(part), "{part}");
    }
    assert!(!form.html.contains("open-sesame"));
}

#[tokio::test]
async fn nested_files_and_environments_come_from_the_upload_alone() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let mut request = json!({"name": "site", "environments": ["production.yaml"], "files": {
        "app/main.yaml": template("parameters: {size: {type: number}}\nresources: {web: {type: lib/web.yaml}}"),
        "app/lib/web.yaml": template(
            "resources: {text: {type: OS::Heat::Value, properties: {value: {get_file: ../../motd}}}}"
        ),
        "motd": {"text": "welcome"},
        "production.yaml": {"text": "parameters: {size: 7}"},
    }});
    let form = member.post("/console/launch/form", &request).await.ok();
    assert_eq!(
        form.all(r#"value="([^"]*)" (?:selected|checked)"#),
        ["app/main.yaml", "production.yaml"]
    );
    assert!(form.html.contains(r#"data-parameter="size" value="7""#));
    let stack = member.deploy("/console/launch", request.clone()).await;
    member.get(&format!("{stack}?resource=web.text")).await.says("value welcome");

    let on_disk = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let served = format!("{}/healthz", harness.origin);
    for (name, refusal) in [(on_disk, "there is no file"), (served.as_str(), "fetches no URL")] {
        request["files"]["app/lib/web.yaml"] =
            template(&format!("outputs: {{o: {{value: {{get_file: '{name}'}}}}}}"));
        let reply = member.post("/console/launch/plan", &request).await;
        reply.says(refusal);
        reply.says("lib/web.yaml:2");
    }
}

#[tokio::test]
async fn an_update_shows_its_diff_and_keeps_a_hidden_value() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let mut first = request("net", NETWORK);
    first["values"] = json!({"name": "first", "password": "typed-in"});
    let stack = member.deploy("/console/launch", first).await;

    let page = format!("{stack}/update");
    let shorter = request("", NETWORK.split("\noutputs:").next().unwrap());
    let plan = member.post(&format!("{page}/plan"), &shorter).await;
    plan.says("Plan: 1 output to change");
    plan.says("(output)");

    let rename = json!({"values": {"name": "second", "password": ""}});
    let plan = member.post(&format!("{page}/plan"), &rename).await;
    plan.says("Plan: 1 to update");
    assert_eq!(plan.all(r#"<span class="(?:removed|added)">&#34;(\w+)"#), ["first", "second"]);
    let mut stale = rename.clone();
    stale["plan"] = plan.fingerprint().into();

    member.deploy(&page, rename).await;
    member.deploy(&page, request("", NETWORK)).await;
    let record = harness.store.stacks().await.unwrap().remove(0);
    assert_eq!(record.parameters.to_json(), json!({"name": "second", "password": "typed-in"}));
    assert_eq!(member.post(&format!("{page}/start"), stale).await.status, 409);
}

#[tokio::test]
async fn an_update_looks_at_the_cloud_and_starts_only_as_it_was_shown() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let page = format!("{}/update", member.launch("net", NETWORK).await);
    let mut rename = json!({"values": {"name": "second"}});
    rename["plan"] = member.post(&format!("{page}/plan"), &rename).await.fingerprint().into();
    let id = harness.store.stacks().await.unwrap()[0].id;
    let network = harness.store.resources(id).await.unwrap().remove(0).physical_id.unwrap();
    let (session, path) = (harness.session(Account::Member), ["networks", &network]);
    let edit = session.put(Service::Network, path).body(json!({"network": {"name": "theirs"}}));
    edit.send().await.unwrap();
    assert_eq!(member.post(&format!("{page}/start"), &rename).await.status, 409);
    member.post(&format!("{page}/plan"), &rename).await.says("the update overwrites this");
    let plan = member.post(&format!("{page}/plan"), json!({})).await;
    plan.says("(left alone)");
    plan.says("No resource changes");

    session.delete(Service::Network, path).send().await.unwrap();
    member.post(&format!("{page}/plan"), json!({"offline": true})).await.says("did not look");
    member.post(&format!("{page}/plan"), json!({})).await.says("it is gone from the cloud");
    member.deploy(&page, json!({})).await;
    member.post(&format!("{page}/plan"), json!({})).await.says("No resource changes");
}

#[tokio::test]
async fn a_launch_has_the_limits_of_the_api() {
    let harness = Harness::start(json!({"limits": {"stacks": 1, "body_bytes": 2000}})).await;
    let member = harness.signed_in(Account::Member).await;
    let unplanned = member.post("/console/launch/start", request("first", NETWORK)).await;
    assert_eq!((unplanned.status, harness.store.stacks().await.unwrap().len()), (409, 0));
    member.launch("first", NETWORK).await;

    let blueprint =
        json!({"files": {"a.yaml": {"text": "tosca_definitions_version: cloudify_dsl_1_3"}}});
    for (request, status, words) in [
        (request("first", NETWORK), 409, "there is already a stack"),
        (request("1 bad name", NETWORK), 400, "a name is a letter"),
        (request("big", &"#".repeat(2000)), 413, "at most 2000 bytes"),
        (request("wrong", "resources: {a: {type: OS::No::Such}}"), 400, "main.yaml:2"),
        (blueprint, 400, "none of these files"),
        (json!({"values": 1}), 400, "not a request"),
    ] {
        let reply = member.post("/console/launch/plan", request).await;
        assert_eq!(reply.status, status, "{words}");
        reply.says(words);
    }
    let mut second = request("second", NETWORK);
    second["plan"] = member.post("/console/launch/plan", &second).await.fingerprint().into();
    member.post("/console/launch/start", second).await.says("its limit of 1 stacks");
}
