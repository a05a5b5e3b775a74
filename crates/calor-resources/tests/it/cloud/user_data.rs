use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mail_parser::{MessageParser, MimeHeaders};
use serde_json::{Value as Json, json};

use super::harness::Harness;

const BOOT_PARTS: [&str; 3] = ["cloud-config", "boothook.sh", "part-handler.py"];

fn template(properties: &str) -> String {
    format!(
        "resources:
  script: {{type: 'OS::Heat::SoftwareConfig', properties: {{config: 'echo é'}}}}
  both:
    type: OS::Heat::MultipartMime
    properties: {{parts: [{{config: {{get_resource: script}}, subtype: x-shellscript}}, {{config: last, filename: b.txt}}]}}
  server:
    type: OS::Nova::Server
    metadata: {{role: web}}
    properties: {{image: cirros, flavor: m1.tiny, {properties}}}"
    )
}

fn held(harness: &Harness) -> String {
    let encoded =
        harness.inventory()["servers"][0]["OS-EXT-SRV-ATTR:user_data"].as_str().unwrap().to_owned();
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

async fn booted_with(properties: &str) -> String {
    let harness = Harness::sandbox("");
    harness.up(&template(properties)).await;
    held(&harness)
}

/// The file name, subtype and body of each part after those that every server gets.
fn parts(message: &str) -> Vec<[String; 3]> {
    let message = MessageParser::default().parse(message).unwrap();
    let parts = message.parts[1..].iter().map(|part| {
        let subtype = part.content_type().unwrap().subtype().unwrap();
        let body = std::str::from_utf8(part.contents()).unwrap();
        [part.attachment_name().unwrap_or_default(), subtype, body].map(str::to_owned)
    });
    let mut parts: Vec<_> = parts.collect();
    assert!(parts.drain(..3).map(|[name, ..]| name).eq(BOOT_PARTS));
    parts
}

#[tokio::test(start_paused = true)]
async fn raw_is_untouched_but_for_a_configs_id() {
    assert_eq!(booted_with("user_data_format: RAW, user_data: \"a\\r\\nb\"").await, "a\r\nb");
    assert_eq!(
        booted_with("user_data_format: RAW, user_data: {get_resource: script}").await,
        "echo é"
    );
}

#[tokio::test(start_paused = true)]
async fn the_default_format_saves_and_runs_a_script() {
    let parts = parts(&booted_with("user_data: echo hello").await);
    assert_eq!(parts[0], ["cfn-userdata", "x-cfninitdata", "echo hello"]);
    assert_eq!(parts[1][..2], ["loguserdata.py", "x-shellscript"]);
    assert_eq!(parts[2], ["cfn-init-data", "x-cfninitdata", r#"{"role": "web"}"#]);
}

#[tokio::test(start_paused = true)]
async fn software_config_splices_in_the_parts_of_a_message() {
    let parts = parts(
        &booted_with("user_data_format: SOFTWARE_CONFIG, user_data: {get_resource: both}").await,
    );
    assert_eq!(parts[..2], [["", "x-shellscript", "echo é"], ["b.txt", "b", "last"]]);
    assert_eq!(parts[2][..2], ["cfn-init-data", "x-cfninitdata"]);
    let metadata: Json = parts[2][2].parse().unwrap();
    assert_eq!([&metadata["role"], &metadata["deployments"]], [&json!("web"), &json!([])]);
}

#[tokio::test(start_paused = true)]
async fn ignition_gets_the_metadata_as_files() {
    let given =
        r#"user_data_format: SOFTWARE_CONFIG, user_data: '{"ignition": {"version": "3.0.0"}}'"#;
    let config: Json = booted_with(given).await.parse().unwrap();
    assert_eq!(config["storage"]["files"][0]["path"], "/var/lib/heat-cfntools/cfn-init-data");
    assert_eq!(config["storage"]["files"][1]["path"], "/var/lib/cloud/data/cfn-init-data");
}

#[tokio::test(start_paused = true)]
async fn the_update_policy_decides_whether_new_user_data_arrives() {
    for (policy, expected, survives) in
        [("REPLACE", "new", false), ("REBUILD", "new", true), ("IGNORE", "old", true)]
    {
        let harness = Harness::sandbox("");
        let with = |text| {
            template(&format!(
                "user_data_format: RAW, user_data_update_policy: {policy}, user_data: {text}"
            ))
        };
        harness.up(&with("old")).await;
        let id = harness.id("server").await;
        harness.up(&with("new")).await;
        assert_eq!(
            (held(&harness).as_str(), harness.id("server").await == id),
            (expected, survives),
            "{policy}"
        );
    }
}
