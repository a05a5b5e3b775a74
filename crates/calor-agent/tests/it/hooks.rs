//! What each group runs, and what it reports.

use serde_json::{Value, json};

use crate::guest::{Guest, script, signal};

#[test]
fn a_script_reports_its_status_logs_and_outputs() {
    let text = r#"echo out; printf 'err\377' >&2; echo 42 > "$heat_outputs_path.result"; exit 7"#;
    let mut expected = signal(7, "out\n", "err\u{fffd}");
    expected["result"] = "42\n".into();
    assert_eq!(Guest::new().deploy(script(text)), expected);
}

#[test]
fn inputs_are_spelled_as_the_stock_hook_spells_them() {
    let guest = Guest::new();
    for (kind, value, expected) in [
        ("String", json!("$(exit 1) é"), "$(exit 1) é"),
        ("String", json!(null), "None"),
        ("String", json!({"a": [true, "it's", "\n\u{1}"]}), r#"{'a': [True, "it's", '\n\x01']}"#),
        ("String", json!([1.0, 1e16, 1e-5, 0.0001]), "[1.0, 1e+16, 1e-05, 0.0001]"),
        ("Number", json!(2), "2"),
        ("Boolean", json!(false), "False"),
        ("Json", json!({"a": [null, "é😀"]}), r#"{"a": [null, "\u00e9\ud83d\ude00"]}"#),
    ] {
        let mut entry = script(r#"printf %s "$given""#);
        entry["inputs"] = json!([{"name": "given", "type": kind, "value": value}]);
        assert_eq!(guest.deploy(entry), signal(0, expected, ""));
    }
}

#[test]
fn what_cannot_run_is_a_failure_that_says_why() {
    let guest = Guest::new();
    for (group, config, reason) in [
        ("puppet", json!("notice(1)"), "`puppet` is not installed"),
        ("ansible", json!("- hosts: all"), "`ansible-playbook` is not installed"),
        ("cfn-init", json!({}), "`cfn-init` is not installed"),
        ("apply-config", json!(""), "`os-apply-config` is not installed"),
        ("os-apply-config", json!({"a": 1}), "`os-apply-config` is not installed"),
        ("salt", json!(""), "there is no hook for the group `salt`"),
        ("..", json!(""), "there is no hook for the group `..`"),
        ("Heat::Ungrouped", json!("#!/bin/sh"), "give the config a `group`"),
        ("script", json!("echo"), "must start with `#!`"),
        ("script", json!("#!/no/such/shell"), "first line is not installed"),
        ("script", json!({}), "must be text"),
        ("script", json!("#!/bin/sh\nkill -9 $$"), "was ended by signal 9"),
        ("hiera", json!("text"), "must be a map"),
        ("hiera", json!({"hierarchy": "common"}), "`hierarchy` must be a list"),
        ("hiera", json!({"datafiles": {"../x": {}}}), "has `..` in it"),
    ] {
        let signal = guest.deploy(json!({"group": group, "config": config, "options": null}));
        assert_ne!(signal["deploy_status_code"], 0, "{group}: {signal}");
        assert!(signal["deploy_stderr"].as_str().unwrap().contains(reason), "{group}: {signal}");
    }
}

#[test]
fn a_daemon_that_keeps_stdout_open_does_not_hold_up_the_result() {
    let daemon = r#"(while [ -d "$CALOR_AGENT_ROOT" ]; do sleep 1; done) & echo started"#;
    assert_eq!(Guest::new().deploy(script(daemon)), signal(0, "started\n", ""));
}

#[test]
fn long_logs_lose_their_start() {
    let text = "yes é | head -c 3000000; echo out; head -c 900000 /dev/zero >&2; echo err >&2";
    let signal = Guest::new().deploy(script(text));
    assert_eq!(signal["deploy_status_code"], 0);
    assert!((999_000..=1_000_000).contains(&signal.to_string().len()));
    for (key, end) in [("deploy_stdout", "é\nout\n"), ("deploy_stderr", "\0err\n")] {
        let log = signal[key].as_str().unwrap();
        assert!(log.starts_with("[the start is left out]\n") && log.ends_with(end), "{key}");
    }
}

#[test]
fn a_long_output_fails_the_run() {
    let text = r#"yes | head -c 2000000 > "$heat_outputs_path.result""#;
    let said = "calor-agent: the outputs are longer than 990000 bytes in all\n";
    assert_eq!(Guest::new().deploy(script(text)), signal(1, "", said));
}

#[test]
fn puppet_gets_options_facts_and_hiera_data() {
    let guest = Guest::new();
    let text = r#"echo "$5 $6 $7 facts=$FACTER_step,$FACTER_deploy_config_name"; exit 2"#;
    guest.install("bin/puppet", text);
    let entry = |options: Value| {
        let inputs = json!([{"name": "step", "type": "String", "value": 1}]);
        json!({"group": "puppet", "config": "", "inputs": inputs, "options": options})
    };
    let options = json!({"modulepath": "/m", "tags": ["a", "b"], "enable_debug": true});
    let said = "--modulepath=/m --tags=a,b --debug facts=1,\n";
    assert_eq!(guest.deploy(entry(options)), signal(0, said, ""));
    let options = json!({"enable_hiera": true, "enable_facter": false});
    let said = "--confdir ROOT/etc/puppet --codedir facts=,name-run1\n";
    assert_eq!(guest.deploy(entry(options)), signal(0, said, ""));
    assert!(
        guest.read("etc/puppet/hieradata/heat_config_name-run1.json").contains(r#""step": "1""#)
    );
    guest.install("bin/puppet", "exit 6");
    assert_eq!(guest.deploy(entry(json!({}))), signal(6, "", ""));
}

#[test]
fn ansible_gets_options_and_variables() {
    let guest = Guest::new();
    guest.install("bin/ansible-playbook", r#"echo "$@""#);
    let inputs = json!([{"name": "ports", "type": "Json", "value": [80]}]);
    let options = json!({"skip_tags": "slow"});
    let entry = json!({"group": "ansible", "config": "[]", "inputs": inputs, "options": options});
    let files = "var/lib/heat-config/heat-config-ansible/run0";
    let said = format!(
        "-i localhost, --skip-tags=slow --extra-vars @ROOT/{files}_variables.json \
         ROOT/{files}_playbook.yaml\n"
    );
    assert_eq!(guest.deploy(entry), signal(0, &said, ""));
    let variables: Value = guest.read(&format!("{files}_variables.json")).parse().unwrap();
    assert_eq!((&variables["ports"], &variables["heat_config_id"]), (&json!([80]), &json!("run0")));
}

#[test]
fn hiera_and_json_file_write_their_files() {
    let guest = Guest::new();
    let config =
        json!({"hierarchy": ["\"%{::uuid}\"", "%{::role}"], "datafiles": {"a": {"z": 1, "b": 2}}});
    assert_eq!(guest.deploy(json!({"group": "hiera", "config": config})), signal(0, "", ""));
    assert_eq!(
        guest.read("etc/puppet/hiera.yaml"),
        "---\n:backends:\n  - json\n:json:\n  :datadir: \"ROOT/etc/puppet/hieradata\"\n\
         :hierarchy:\n  - \"%{::uuid}\"\n  - \"%{::role}\"\n"
    );
    assert_eq!(guest.read("etc/puppet/hieradata/a.json"), "{\n  \"b\": 2,\n  \"z\": 1\n}\n");
    guest.deploy(json!({"group": "json-file", "config": {"/etc/app/on.json": true}}));
    assert_eq!(guest.read("etc/app/on.json"), "true\n");
}

#[test]
fn data_is_rendered_before_any_hook_and_again_when_it_changes() {
    let guest = Guest::new();
    let merge = r#"IFS=:; { /bin/cat $OS_CONFIG_FILES; echo; } >> "$CALOR_AGENT_ROOT/order""#;
    guest.install("bin/os-apply-config", merge);
    guest.write("usr/libexec/os-apply-config/templates/etc/motd", "");
    guest.engine.change(|metadata| metadata["own"] = 1.into());
    guest.engine.publish("a", script(r#"echo script >> "$CALOR_AGENT_ROOT/order""#));
    let data = json!({"group": "os-apply-config", "config": {"more": 2}});
    assert_eq!(guest.deploy(data), signal(0, "", ""));
    guest.once(&[]);
    guest.engine.change(|metadata| metadata["deployments"] = json!([]));
    guest.once(&[]);
    assert_eq!(guest.read("order"), "{\"own\":1}{\"more\":2}\nscript\n{\"own\":1}\n");
}

#[test]
fn a_component_runs_its_entry_for_the_action() {
    let guest = Guest::new();
    let entry = |action: &str| json!({"actions": [action], "tool": "script", "config": format!("#!/bin/sh\necho {action}")});
    let component = |configs| json!({"group": "component", "config": {"configs": configs}});
    let both = component(vec![entry("DELETE"), entry("CREATE")]);
    assert_eq!(guest.deploy(both), signal(0, "CREATE\n", ""));
    assert_eq!(guest.deploy(component(vec![entry("DELETE")])), signal(0, "", ""));
}

#[test]
fn an_installed_hook_is_heard_but_cannot_hide_a_crash() {
    let guest = Guest::new();
    for (hook, expected) in [
        (r#"echo debug >&2; echo '{"deploy_stdout": "hi"}'"#, signal(0, "hi", "")),
        (r#"echo '{"deploy_status_code": "4"}'"#, signal(4, "", "")),
        (r#"echo '{"deploy_status_code": "broken"}'"#, signal(1, "", "")),
        ("echo '{}'; echo crash >&2; exit 5", signal(5, "", "crash\n")),
        ("echo plain", signal(0, "plain\n", "")),
        ("exit 2", signal(2, "", "")),
    ] {
        guest.install("var/lib/heat-config/hooks/MyTool", hook);
        assert_eq!(guest.deploy(json!({"group": "My::Tool"})), expected, "{hook}");
    }
    guest.install("preferred/script", "/bin/cat");
    assert_eq!(guest.deploy(json!({"group": "script", "config": [1]}))["config"], json!([1]));
}
