use serde_json::json;

use super::Stack;

#[tokio::test]
async fn messages_join_configs_texts_and_other_messages() {
    let template = r##"
parameters:
  password: {type: string, hidden: true, default: 'no'}
resources:
  settings:
    type: OS::Heat::CloudConfig
    properties: {cloud_config: {password: {get_param: password}, mode: '0600'}}
  inner:
    type: OS::Heat::MultipartMime
    properties:
      parts:
      - {config: {get_resource: settings}, subtype: cloud-config}
      - {config: "é\n", filename: note.txt}
  outer:
    type: OS::Heat::MultipartMime
    properties:
      parts:
      - {config: {get_resource: inner}, type: multipart}
      - {config: no message, type: multipart}
      - {config: "#!/bin/sh\r\n", subtype: x-shellscript, filename: "a\nb"}
outputs:
  message: {value: {get_attr: [outer, config]}}
"##;
    let outputs = Stack::new().up(template).await;
    assert!(outputs["message"].is_secret());
    let message = outputs["message"].as_str().unwrap();
    let expected = r#"Content-Type: multipart/mixed; boundary="B"
MIME-Version: 1.0

--B
Content-Type: text/cloud-config; charset="us-ascii"
MIME-Version: 1.0
Content-Transfer-Encoding: 7bit

#cloud-config
mode: '0600'
password: 'no'

--B
Content-Type: text/note; charset="utf-8"
MIME-Version: 1.0
Content-Transfer-Encoding: base64
Content-Disposition: attachment; filename="note.txt"

w6kK

--B
Content-Type: text/x-shellscript; charset="us-ascii"
MIME-Version: 1.0
Content-Transfer-Encoding: 7bit
Content-Disposition: attachment; filename*=utf-8''a%0Ab

#!/bin/sh

--B--
"#;
    assert_eq!(message.replace(message.split('"').nth(1).unwrap(), "B"), expected);
    assert_eq!(Stack::new().up(template).await, outputs);
}

#[tokio::test]
async fn a_component_shows_its_scripts_and_converted_inputs() {
    let template = "
resources:
  it:
    type: OS::Heat::SoftwareComponent
    properties:
      configs: [{tool: script, config: run}]
      inputs: [{name: debug, default: true}, {name: hosts, type: CommaDelimitedList}]
outputs:
  show: {value: {get_attr: [it, show]}}";
    let show = &Stack::new().up(template).await["show"];
    assert_eq!(show["group"], "component".into());
    assert_eq!(
        show["config"],
        json!({"configs": [{"actions": ["CREATE", "UPDATE"], "config": "run", "tool": "script"}]})
            .into()
    );
    let inputs = json!([
        {"name": "debug", "type": "String", "default": "True", "description": ""},
        {"name": "hosts", "type": "CommaDelimitedList", "default": [], "description": ""},
    ]);
    assert_eq!(show["inputs"], inputs.into());
}
