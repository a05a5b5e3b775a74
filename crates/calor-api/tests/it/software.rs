use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Harness, lines, template};

#[tokio::test]
async fn a_stack_deploys_a_config_made_through_the_api_to_a_cloudformation_guest() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let config = json!({"name": "hello", "group": "script", "config": "echo <&>", "outputs": [{"name": "result"}]});
    let config =
        member.expect(200, "POST", "/software_configs", config).await["software_config"]["id"]
            .take();
    let stack = member.begin("demo", template(&format!("resources:
  server: {{type: OS::Heat::DeployedServer}}
  run: {{type: OS::Heat::SoftwareDeployment, properties: {{server: {{get_resource: server}}, config: {config}}}}}"))).await;
    let is_published = |body: &Value| body["metadata"]["deployments"][0].is_object();
    let metadata = member.until(&format!("{stack}/resources/server/metadata"), is_published).await
        ["metadata"]
        .take();
    let token = |url: &Value| url.as_str().unwrap().rsplit('/').next().unwrap().to_owned();

    let key = token(&metadata["os-collect-config"]["request"]["metadata_url"]);
    let poll = format!("{}/v1/?Action=DescribeStackResource&AWSAccessKeyId=", harness.url);
    let reply = member.send("GET", &format!("{poll}{key}"), "").await;
    assert!(
        reply.text.contains("<Metadata>{") && reply.text.contains("echo &lt;&amp;&gt;"),
        "{}",
        reply.text
    );
    member.expect(404, "GET", &format!("{poll}other"), "").await;

    let inputs = metadata["deployments"][0]["inputs"].as_array().unwrap();
    let key =
        token(&inputs.iter().find(|input| input["name"] == "deploy_signal_id").unwrap()["value"]);
    let signal = format!("{}/v1/signal/arn%3Aopenstack%2Fdemo?AWSAccessKeyId={key}", harness.url);
    member.expect(200, "POST", &signal, json!({"result": "done"})).await;
    member.reach(&stack, "CREATE_COMPLETE").await;

    let listed = member.get("/software_deployments").await["software_deployments"].take();
    let path = format!("/software_deployments/{}", listed[0]["id"].as_str().unwrap());
    assert_eq!(member.get(&path).await["software_deployment"]["output_values"]["result"], "done");
    member.expect(400, "DELETE", &path, "").await;
}

#[tokio::test]
async fn a_deployment_outside_any_stack_holds_its_config() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let config = member.expect(200, "POST", "/software_configs", json!({"name": "hello"})).await;
    let id = config["software_config"]["id"].as_str().unwrap();
    let made = member
        .expect(200, "POST", "/software_deployments", json!({"config_id": id, "server_id": "web"}))
        .await;
    let deployment =
        format!("/software_deployments/{}", made["software_deployment"]["id"].as_str().unwrap());
    let pinned = async || {
        lines(&member.get("/software_deployments/metadata/web").await["metadata"], &["name"])
    };
    assert_eq!(pinned().await, ["hello"]);
    let changed = member.expect(200, "PUT", &deployment, json!({"output_values": {"a": 1}})).await;
    assert_eq!(changed["software_deployment"]["output_values"], json!({"a": 1}));

    member.expect(400, "DELETE", &format!("/software_configs/{id}"), "").await;
    member.expect(204, "DELETE", &deployment, "").await;
    assert!(pinned().await.is_empty());
    member.expect(204, "DELETE", &format!("/software_configs/{id}"), "").await;
    assert_eq!(member.get("/software_configs").await, json!({"software_configs": []}));
}

#[tokio::test]
async fn a_user_signals_a_wait_handle() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.begin("demo", template("resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 600}}")).await;
    let is_waiting = |body: &Value| body["resource"]["resource_status"] == "CREATE_IN_PROGRESS";
    member.until(&format!("{stack}/resources/wait"), is_waiting).await;
    member
        .expect(
            200,
            "POST",
            &format!("{stack}/resources/handle/signal"),
            json!({"status": "SUCCESS"}),
        )
        .await;
    member.reach(&stack, "CREATE_COMPLETE").await;
}

#[tokio::test]
async fn a_server_whose_id_is_a_secret_finds_its_deployments() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let sections = "
parameters: {server: {type: string, hidden: true, default: elsewhere}}
resources:
  run:
    type: OS::Heat::SoftwareDeployment
    properties: {name: job, server: {get_param: server}, signal_transport: NO_SIGNAL}";
    client.create("web", template(sections)).await;
    let listed = client.get("/software_deployments/metadata/elsewhere").await;
    assert_eq!(listed["metadata"][0]["name"], "job");
}
