//! Finding the URL, polling, running once, and getting results home.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::engine::Engine;
use crate::guest::{Guest, boot_data, script, signal};

fn note(word: &str) -> Value {
    script(&format!("echo {word} >> \"$CALOR_AGENT_ROOT/order\""))
}

#[test]
fn runs_each_deployment_once_and_in_order_even_after_a_failure() {
    let guest = Guest::new();
    guest.engine.publish("z", note("first"));
    guest.engine.publish("m", script("exit 3"));
    guest.engine.publish("a", note("second"));
    assert!(guest.once(&[]).0);
    guest.engine.publish("b", note("third"));
    assert!(guest.once(&[]).0);
    assert_eq!(guest.read("order"), "first\nsecond\nthird\n");
    let ids: Vec<_> = guest.engine.state().signals.iter().map(|signal| signal.0.clone()).collect();
    assert_eq!(ids, ["z", "m", "a", "b"]);
}

#[test]
fn does_not_repeat_what_the_stock_agent_ran() {
    let guest = Guest::new();
    guest.write("var/lib/heat-config/deployed/old.json", "{}");
    guest.engine.publish("old", note("old"));
    guest.deploy(note("new"));
    assert_eq!(guest.read("order"), "new\n");
}

#[test]
fn a_held_poll_brings_the_next_deployment() {
    let guest = Guest::new();
    let _agent = guest.boot();
    guest.engine.wait_until(|state| state.held_polls == 1);
    guest.engine.publish("a", script("echo hello"));
    assert_eq!(guest.engine.signal("a"), signal(0, "hello\n", ""));
    guest.engine.wait_until(|state| state.held_polls == 2);
    assert_eq!(guest.engine.state().requests.len(), 4);
}

#[test]
fn outlasts_bad_metadata_and_a_server_that_does_not_hold_polls() {
    let guest = Guest::new();
    guest.engine.state().never_waits = true;
    guest.engine.change(|metadata| *metadata = "not a map".into());
    let _agent = guest.boot();
    guest.engine.wait_until(|state| state.requests.len() >= 2);
    guest.engine.change(|metadata| *metadata = json!({"deployments": [7, {"id": "../up"}]}));
    guest.engine.wait_until(|state| state.requests.len() >= 6);
    guest.engine.publish("a", script("true"));
    assert_eq!(guest.engine.signal("a"), signal(0, "", ""));
}

#[test]
fn reports_a_run_that_was_cut_short_and_does_not_repeat_it() {
    let guest = Guest::new();
    guest.engine.publish("a", script("echo ran >> \"$CALOR_AGENT_ROOT/order\"; kill -9 $PPID"));
    assert!(!guest.once(&[]).0);
    assert!(guest.once(&[]).0);
    let said = "calor-agent: the run was cut short by a reboot, or because the agent was stopped\n";
    assert_eq!(guest.engine.signal("a"), signal(1, "", said));
    assert_eq!(guest.read("order"), "ran\n");
}

#[test]
fn runs_what_was_journalled_but_never_started() {
    let guest = Guest::new();
    let url = format!("{}/guest/signal/run0", guest.engine.base);
    let letter = json!({"id": "run0", "verb": "PUT", "url": url, "body": "{}"});
    guest.write("var/lib/calor-agent/outbox/run0.json", &letter.to_string());
    assert_eq!(guest.deploy(script("echo ran")), signal(0, "ran\n", ""));
}

#[test]
fn keeps_a_result_across_restarts_and_retries_until_it_is_accepted() {
    let guest = Guest::new();
    guest.engine.state().refusals = [503, 500, 408, 429, 302].into();
    guest.engine.publish("a", script("echo kept"));
    assert!(!guest.once(&[]).0);
    let _agent = guest.boot();
    assert_eq!(guest.engine.signal("a"), signal(0, "kept\n", ""));
}

#[test]
fn drops_a_result_that_is_no_longer_wanted() {
    let guest = Guest::new();
    guest.engine.state().refusals = [404].into();
    guest.engine.publish("a", script("true"));
    assert!(guest.once(&[]).0 && guest.once(&[]).0);
    assert!(guest.engine.state().signals.is_empty());
}

#[test]
fn keeps_a_result_that_only_a_proxy_has_answered() {
    let page = "<html>Sign in</html>";
    for (status, body) in [(404, page), (404, r#"{"message": "no Route"}"#), (410, ""), (200, page)]
    {
        let guest = Guest::new();
        guest.engine.state().refusals = [status].into();
        guest.engine.state().proxy_page = Some(body);
        guest.engine.publish("a", script("echo kept"));
        assert!(!guest.once(&[]).0 && guest.once(&[]).0, "{status} {body}");
        assert_eq!(guest.engine.signal("a"), signal(0, "kept\n", ""));
    }
}

#[test]
fn a_refused_result_becomes_a_failure() {
    let guest = Guest::new();
    guest.engine.state().refusals = [413].into();
    let said = "calor-agent: the result was refused with 413 Payload Too Large\n";
    assert_eq!(guest.deploy(script("true")), signal(1, "", said));
}

#[test]
fn runs_nothing_that_it_cannot_journal() {
    let guest = Guest::new();
    guest.write("var/lib/heat-config", "a file where a folder belongs");
    guest.engine.publish("a", note("ran"));
    assert!(!guest.once(&[]).0);
    assert_eq!(guest.engine.signal("a")["deploy_status_code"], 1);
    assert!(!guest.path("order").exists());
}

#[test]
fn a_second_agent_is_refused() {
    let guest = Guest::new();
    let _agent = guest.boot();
    guest.engine.wait_until(|state| state.held_polls == 1);
    let said = "calor-agent: error: another `calor-agent` is running\n";
    assert_eq!(guest.once(&[]), (false, said.to_owned()));
}

#[test]
fn takes_the_url_from_the_flag_then_the_settings_then_the_boot_data() {
    let guest = Guest::without_boot_data();
    let (succeeded, log) = guest.once(&[]);
    assert!(!succeeded && log.contains("there is no metadata URL"), "{log}");
    let engines = [(); 3].map(|()| Engine::start());
    guest.write("var/lib/cloud/data/cfn-init-data", &boot_data(&engines[0]).to_string());
    guest.once(&[]);
    guest.write("etc/calor-agent.json", &json!({"metadata_url": engines[1].url()}).to_string());
    guest.once(&[]);
    guest.once(&["--url", &engines[2].url()]);
    assert_eq!(engines.map(|engine| engine.state().requests.len()), [1, 1, 1]);
}

#[test]
fn follows_the_metadata_to_a_new_url_unless_the_boot_data_is_another_servers() {
    let (guest, moved, other) = (Guest::new(), Engine::start(), Engine::start());
    guest.engine.change(|metadata| *metadata = boot_data(&moved));
    guest.once(&[]);
    guest.once(&[]);
    guest.write("var/lib/heat-cfntools/cfn-init-data", &boot_data(&other).to_string());
    guest.once(&[]);
    assert_eq!([guest.engine, moved, other].map(|engine| engine.state().requests.len()), [1, 2, 1]);
}

#[test]
fn stays_where_it_is_while_the_new_url_does_not_answer() {
    let (guest, silent) = (Guest::new(), Engine::start());
    silent.change(|metadata| *metadata = "no metadata".into());
    guest.engine.change(|metadata| *metadata = boot_data(&silent));
    assert!(guest.once(&[]).1.contains("could not read the metadata at its new URL"));
    assert_eq!(guest.deploy(script("true")), signal(0, "", ""));
}

#[test]
fn a_url_that_a_person_gave_moves_only_when_that_is_meant() {
    let (guest, moved) = (Guest::without_boot_data(), Engine::start());
    guest.engine.change(|metadata| *metadata = boot_data(&moved));
    let poll = || {
        guest.once(&["--url", &guest.engine.url()]);
        moved.state().requests.len()
    };
    assert_eq!(poll(), 0);
    guest.engine.change(|metadata| metadata["os-collect-config"]["is_moving"] = true.into());
    assert_eq!([poll(), poll()], [1, 2]);
}

#[test]
fn a_person_can_move_it_and_a_result_that_waits_follows() {
    let (guest, moved) = (Guest::new(), Engine::start());
    guest.engine.state().refusals = [503; 1000].into();
    guest.engine.state().never_waits = true;
    guest.engine.publish("a", script("echo kept"));
    let _agent = guest.boot();
    guest.engine.wait_until(|state| state.refusals.len() < 1000);
    moved.publish("a", script("echo kept"));
    assert!(guest.command().args(["--move-to", &moved.base]).status().unwrap().success());
    assert_eq!(moved.signal("a"), signal(0, "kept\n", ""));
}

#[test]
fn secrets_reach_neither_the_log_nor_other_users() {
    let guest = Guest::new();
    let mut entry = script("echo $password");
    entry["inputs"] = json!([{"name": "password", "type": "String", "value": "secret-word"}]);
    guest.engine.publish("a", entry);
    guest.engine.state().refusals = [503].into();
    let log = guest.once(&[]).1 + &guest.once(&["--url", "secret-token"]).1;
    assert!(!log.contains("secret") && !log.contains("/signal"), "{log}");
    for file in
        ["heat-config/deployed/a.json", "calor-agent/outbox/a.json", "calor-agent/logs/a.stdout"]
    {
        let mode = guest.path("var/lib").join(file).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{file}");
    }
}
