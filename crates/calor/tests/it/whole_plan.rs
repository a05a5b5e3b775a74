//! A plan leaves out nothing that `up` then does, and claims nothing that it does not.

use insta::assert_snapshot;
use serde_json::json;

use crate::Project;

const SERVER: &str = "image: cirros, flavor: m1.tiny, networks: [{network: private}]";

/// A project whose stack `s` is built from `t.yaml`.
fn deployed(sections: &str) -> Project {
    let project = Project::with_template(sections);
    project.succeed("up s --sandbox -y -t t.yaml");
    project
}

#[test]
fn outputs_policies_and_metadata_are_changes() {
    let project = deployed(
        "
resources:
  data: {type: OS::Cinder::Volume, deletion_policy: Retain, properties: {size: 1}}
  note: {type: OS::Heat::None, metadata: {owner: ann, tier: 1}}
  group: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Heat::None}}}
  size: {type: OS::Heat::Value, properties: {value: {get_attr: [data, size]}}}
outputs:
  same: {value: {get_attr: [data, size]}}
  edited: {value: a}
  dropped: {value: b}",
    );
    let before = std::fs::read_to_string(project.path("t.yaml")).unwrap();
    let outputs = before.replace("value: a", "value: c").replace("dropped", "added");
    let sections = (before.replace("deletion_policy: Retain, ", "").replace("ann", "bo"))
        .replace("ResourceGroup,", "ResourceGroup, deletion_policy: Retain,");
    project.write("outputs.yaml", outputs).write("sections.yaml", sections);
    assert_snapshot!(project.transcript(&[
        "plan s --exit-code",
        "plan s -t outputs.yaml --exit-code",
        "plan s -t sections.yaml --exit-code",
    ]));
    assert_eq!(
        project.json("plan s -t outputs.yaml")["output_changes"][0],
        json!({"name": "edited", "action": "update", "old": "a", "new": "c", "known": true})
    );
    for file in ["outputs.yaml", "sections.yaml"] {
        project.succeed(&format!("up s -y --no-destroy -t {file}"));
        project.succeed("plan s --exit-code");
    }
}

#[test]
fn an_update_does_not_set_an_output_back_to_an_earlier_reading() {
    let project = deployed(
        "
parameters: {name: {type: string, default: a}}
resources:
  server:
    type: OS::Nova::Server
    properties: {name: {get_param: name}, image: cirros, flavor: m1.tiny, networks: [{network: private}]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_attr: [server, addresses, private, 0, port]}}
outputs:
  networks: {value: {get_attr: [server, networks, private]}}",
    );
    assert_eq!(project.json("output s networks").as_array().unwrap().len(), 2);
    assert_eq!(project.json("plan s --parameter name=b")["output_changes"], json!([]));
}

#[test]
fn data_is_said_to_be_lost_only_where_it_is() {
    let booting = |device: &str| {
        format!(
            "{{type: OS::Nova::Server, properties: {{flavor: m1.tiny, networks: [{{network: private}}], block_device_mapping_v2: [{device}]}}}}"
        )
    };
    let project = deployed(&format!(
        "
resources:
  root: {{type: OS::Cinder::Volume, deletion_policy: Retain, properties: {{size: 1, image: cirros}}}}
  copied: {{type: OS::Cinder::Volume, deletion_policy: Snapshot, properties: {{size: 1}}}}
  plain: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}
  local: {{type: OS::Nova::Server, properties: {{{SERVER}}}}}
  diskless: {}
  taking_along: {}
  empty: {{type: OS::Swift::Container}}
  purged: {{type: OS::Swift::Container, properties: {{PurgeOnDelete: true}}}}
  word: {{type: OS::Heat::RandomString}}",
        booting("{volume_id: {get_resource: root}}"),
        booting("{image: cirros, volume_size: 1, delete_on_termination: true}"),
    ));
    assert_snapshot!(project.transcript(&[
        "plan s --down --exit-code",
        "plan s --replace diskless --replace word",
        "plan s --replace copied --replace root",
    ]));
    assert_eq!(project.json("show s")["status"], "CREATE_COMPLETE");
}

#[test]
fn an_adoption_shows_what_it_alters_and_rules_are_whole() {
    let template = |rules: &[u16], servers: &str| {
        let rule = |port| {
            format!(
                "{{remote_ip_prefix: 10.0.0.0/8, protocol: tcp, port_range_min: {port}, port_range_max: {port}}}"
            )
        };
        let rules = rules.iter().map(rule).collect::<Vec<_>>().join(", ");
        format!(
            "
resources:
  group: {{type: OS::Neutron::SecurityGroup, properties: {{rules: [{rules}]}}}}
  net: {{type: OS::Neutron::Net}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {{network: {{get_resource: net}}, cidr: 10.7.0.0/24, dns_nameservers: [{servers}]}}"
        )
    };
    let project = deployed(&template(&[22, 443], "192.0.2.53"));
    project.template("shifted.yaml", &template(&[443, 8080], "192.0.2.53"));
    project.template("less.yaml", &template(&[443], ""));
    assert_snapshot!(
        project.transcript(&["plan other --sandbox -t t.yaml", "plan s -t shifted.yaml"])
    );
    let imports = ["group", "net", "subnet"]
        .map(|name| format!("--import {name}={}", project.physical_id("s", name)));
    project.succeed("forget s --all -y");
    let plan = project.succeed(&format!("plan s --sandbox -t less.yaml {}", imports.join(" ")));
    let removed: Vec<_> = plan.stdout.lines().filter(|it| it.trim().starts_with("- ")).collect();
    assert!(removed.iter().any(|line| line.contains("port_range_min: 22")), "{plan}");
    assert!(plan.stdout.contains(r#"["192.0.2.53"] → []"#), "{plan}");
    assert!(plan.stdout.ends_with("3 to adopt\n"), "{plan}");
}

#[test]
fn only_the_secrets_in_a_script_are_masked() {
    let project = Project::with_template(
        r#"
parameters:
  password: {type: string, hidden: true, default: "ann:hunter-two"}
  pin: {type: string, hidden: true, default: "q7"}
  workers: {type: number, default: 2}
resources:
  script:
    type: OS::Heat::Value
    properties:
      value: &script
        list_join:
          - "\n"
          - - '#!/bin/sh'
            - str_replace:
                template: "login PART\nverify HASH\nunlock PIN\nstart --workers COUNT"
                params:
                  PART: {str_split: [":", {get_param: password}, 1]}
                  HASH: {digest: [md5, {get_param: password}]}
                  PIN: {get_param: pin}
                  COUNT: {get_param: workers}
  hidden:
    type: inner.yaml
    properties: {text: {str_replace: {template: "literal-key N\nP", params: {N: {get_param: workers}, P: {get_param: pin}}}}}
  payload:
    type: OS::Barbican::Secret
    properties: {payload: {list_join: ["\n", [other-literal, {get_param: pin}]]}}"#,
    );
    project.template(
        "inner.yaml",
        "
parameters: {text: {type: string, hidden: true}}
resources: {it: {type: OS::Heat::Value, properties: {value: {get_param: text}}}}",
    );
    project.succeed("up s --sandbox -y -t t.yaml");
    let change = "plan s --parameter workers=4 --parameter pin=z9";
    assert_snapshot!(project.run(&format!("{change} --full")));
    let json = project.json(change).to_string();
    assert!(json.contains(r"verify ******\nunlock ******\nstart --workers 2"), "{json}");
    assert!(["hunter", "q7", "z9", "literal"].iter().all(|it| !json.contains(it)), "{json}");
}

#[test]
fn an_edit_of_the_members_template_rolls() {
    let groups = [
        "type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {max_batch_size: 1, min_in_service: 3}}
    properties: {count: 3, resource_def: {type: member.yaml}}",
        "type: OS::Heat::AutoScalingGroup
    properties: {min_size: 3, max_size: 4, rolling_updates: {min_in_service: 3}, resource: {type: member.yaml}}",
    ];
    for group in groups {
        let project = Project::with_template(&format!("\nresources:\n  g:\n    {group}"));
        let member = |rest: &str| {
            let text = format!("\nresources: {{it: {{type: OS::Heat::TestResource, {rest}}}}}");
            project.template("member.yaml", &text);
        };
        member("properties: {value: a}");
        project.succeed("up s --sandbox -y -t t.yaml");
        member("properties: {value: a}, deletion_policy: Retain");
        assert_eq!(project.json("plan s -t t.yaml")["summary"], "3 to update");

        member("properties: {value: b}");
        let run = project.succeed("up s -y -t t.yaml");
        assert!(run.stderr.contains("in 4 batches of at most 1"), "{run}");
        let events = project.json("events s");
        let steps = events.as_array().unwrap().iter().rev().filter_map(|event| {
            let member = event["address"].as_str()?.strip_suffix(".it")?.strip_prefix("g.")?;
            Some(member.to_owned())
        });
        let mut steps: Vec<_> = steps.take(10).collect();
        steps.reverse();
        assert_eq!(steps.concat(), "3322110033", "{run}");
        project.succeed("plan s --exit-code");
    }
}

#[test]
fn a_removal_policy_must_name_a_member() {
    let project = deployed(
        "
parameters: {remove: {type: comma_delimited_list, default: ''}}
resources:
  g:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      removal_policies: [{resource_list: {get_param: remove}}]
      resource_def: {type: OS::Heat::TestResource}",
    );
    assert_snapshot!(
        project.transcript(&["plan s --parameter remove=g.1", "plan s --parameter remove=7"])
    );
    // A reference that has done its work may stay in the list.
    let first = project.physical_id("s", "g.0");
    project.succeed(&format!("up s -y --parameter remove={first}"));
    let changes = project.changes(&format!("plan s --parameter remove={first},1"));
    assert_eq!(changes, ["create g.4", "delete g.1", "update g"]);
}

const NETWORK: &str = "
parameters: {name: {type: string, default: a}}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
outputs:
  port: {value: {get_resource: port}}";

#[test]
fn a_saved_plan_is_shown_again_and_outlasts_an_up_that_changes_nothing() {
    let project = deployed(NETWORK);
    let shown = project.succeed("plan s --parameter name=b --replace net --out saved").stdout;
    assert!(shown.contains("(id of net)"), "{shown}");
    project.succeed("up s -y");
    project.succeed("up s -y -t t.yaml");
    let again = project.succeed("plan s --show saved");
    assert_eq!((&*again.stdout, &*again.stderr), (&*shown, ""));
    project.succeed("up s -y --plan saved");

    let stale = project.succeed("plan s --show saved");
    assert!(stale.stdout == shown && stale.stderr.contains("no longer be applied"), "{stale}");
    project.succeed("plan s --parameter name=c --out saved");
    project.succeed("move s port other");
    project.succeed("move s other port");
    project.succeed("up s -y");
    assert!(project.run("up s -y --plan saved").stderr.contains("has changed since"));
}

#[test]
fn a_saved_plan_repairs_no_drift_that_it_did_not_show() {
    let project = deployed(NETWORK);
    project.succeed("plan s --refresh --replace port --out saved");
    // Someone renames the network.
    let cloud = project.path(crate::harness::FOLDER).join("sandbox/journal.jsonl");
    let journal = std::fs::read_to_string(&cloud).unwrap();
    assert!(journal.contains(r#""name":"a""#));
    std::fs::write(cloud, journal.replace(r#""name":"a""#, r#""name":"z""#)).unwrap();
    let run = project.run("up s -y --plan saved");
    assert!(run.code == Some(1) && run.stderr.contains("do more to `net`"), "{run}");
}

#[test]
fn a_saved_deletion_is_applied_only_by_down() {
    let project = deployed(NETWORK);
    project.succeed("plan s --out update");
    assert_snapshot!(project.transcript(&[
        "plan s --down --out deletion",
        "up s -y --plan deletion",
        "down s -y --plan update",
    ]));
    project.succeed("down s -y --plan deletion");
    assert_eq!(project.json("list"), json!([]));
}

#[test]
fn what_is_only_set_again_is_not_shown_to_change() {
    let project = deployed(
        "
parameters: {motd: {type: string, default: one}}
resources:
  port: {type: OS::Neutron::Port, properties: {network: private}}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, user_data: {get_param: motd}, networks: [{port: {get_resource: port}}]}",
    );
    let failed = project.run("up s -y --parameter motd=two --sandbox-options fault.server_error=1");
    assert!(failed.code == Some(1) && !failed.stderr.contains("calor down"), "{failed}");
    let plan = project.succeed("plan s -t t.yaml");
    assert!(plan.stdout.contains("networks: is set again"), "{plan}");
}
