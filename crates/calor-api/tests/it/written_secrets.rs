//! Secrets that a stack's files spell out.

use calor_sandbox::Account;
use serde_json::json;

use crate::harness::{Harness, template};

const TOP: &str = r"
conditions: {never: false}
resources:
  plain: {type: OS::Barbican::Secret, properties: {payload: hunter-1, payload_content_type: text/plain}}
  nested: {type: in.yaml, properties: {word: hunter-2, colour: green}}
  unused: {type: OS::Keystone::User, condition: never, properties: {password: hunter-3}}
  joined: {type: in.yaml, properties: {word: {list_join: ['', [hunter, '-4']]}}}
  anchor: {type: OS::Heat::None, condition: never, metadata: {note: &shared hunter-5}}
  aliased: {type: in.yaml, properties: {word: *shared}}
  read: {type: in.yaml, properties: {word: {get_file: word.txt}}}
  script: {type: OS::Heat::Value, properties: {value: {get_file: script.sh}}}
  deep: {type: deep.yaml}
  group:
    type: OS::Heat::ResourceGroup
    properties: {resource_def: {type: in.yaml, properties: {word: hunter-6}}}
  inline:
    type: OS::Heat::Stack
    properties:
      parameters: {own: hunter-7}
      template: |
        heat_template_version: wallaby
        parameters: {own: {type: string, hidden: true}, other: {type: string, hidden: true, default: hunter-8}}";

const INNER: &str = "heat_template_version: wallaby
parameters: {word: {type: string, hidden: true}, colour: {type: string, default: red}}";

const DEEP: &str = "HeatTemplateFormatVersion: '2012-12-12'
Resources: {it: {Type: in.yaml, Properties: {word: hunter-9}}}";

#[tokio::test]
async fn only_a_member_reads_them_and_no_one_in_a_snapshot() {
    let harness = Harness::start().await;
    let (member, reader) =
        (harness.client(Account::Member).await, harness.client(Account::Reader).await);
    let mut body = template(TOP);
    body["files"] =
        json!({"in.yaml": INNER, "deep.yaml": DEEP, "word.txt": "hunter-0", "script.sh": "true"});
    let top = member.create("s", body).await;
    member.expect(200, "POST", &format!("{top}/snapshots"), "").await;
    member.reach(&top, "SNAPSHOT_COMPLETE").await;

    let stacks = member.get("/stacks?show_nested=true").await["stacks"].take();
    for stack in stacks.as_array().unwrap() {
        let [name, id] = ["stack_name", "id"].map(|field| stack[field].as_str().unwrap());
        let stack = format!("/stacks/{name}/{id}");
        let parts = ["", "/template", "/files", "/environment", "/resources?with_detail=true"];
        let mut paths = Vec::from(parts.map(|part| format!("{stack}{part}")));
        for event in reader.get(&format!("{stack}/events")).await["events"].as_array().unwrap() {
            let [name, id] = ["resource_name", "id"].map(|field| event[field].as_str().unwrap());
            paths.push(format!("{stack}/resources/{name}/events/{id}"));
        }
        for path in paths {
            let text = reader.send("GET", &path, "").await.text;
            assert!(!text.contains("hunter"), "{path}: {text}");
        }
    }
    for client in [&reader, &member] {
        let text = client.get(&format!("{top}/snapshots")).await.to_string();
        assert!(text.contains("green") && !text.contains("hunter"), "{text}");
    }

    let shown = reader.get(&format!("{top}/template")).await["resources"].take();
    assert_eq!(shown["nested"]["properties"], json!({"word": "******", "colour": "green"}));
    assert_eq!(shown["read"]["properties"], json!({"word": {"get_file": "word.txt"}}));
    let files = reader.get(&format!("{top}/files")).await;
    assert_eq!(files, json!({"in.yaml": INNER, "script.sh": "true"}));

    // Tools send back what they have read.
    let whole = member.get(&format!("{top}/template")).await;
    assert!(!whole.to_string().contains("***"), "{whole}");
    assert_eq!(member.get(&format!("{top}/export")).await["template"], whole);
    assert_eq!(member.get(&format!("{top}/files")).await["word.txt"], "hunter-0");
}
