//! What happens around a hook: its output, its end, a reboot, and its files afterwards.

use std::fs;

use serde_json::{Value, json};

use crate::guest::{Guest, script, signal};

/// It ignores a polite signal, and starts children that hide in each way. Each writes its id.
const HANG: &str = r#"trap '' TERM; cd "$CALOR_AGENT_ROOT"
sleep 300 & echo $! >> ids
(setsid sleep 300 & echo $! >> ids)
(env -i sleep 300 & echo $! >> ids)
echo $$ >> ids; echo hanging; exec sleep 300"#;

fn with(mut entry: Value, options: Value) -> Value {
    entry["options"] = options;
    entry
}

fn living(guest: &Guest) -> usize {
    let is_alive = |id: &&str| {
        fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    guest.read("ids").lines().filter(is_alive).count()
}

fn await_line(guest: &Guest, line: &str) {
    let has_it = |progress: &Value| progress["lines"].as_array().unwrap().contains(&line.into());
    guest.engine.wait_until(|state| state.progress.iter().any(has_it));
}

#[test]
fn a_run_that_is_no_longer_listed_is_ended_with_its_children() {
    let guest = Guest::new();
    let _agent = guest.boot();
    guest.engine.publish("hung", script(HANG));
    guest.engine.publish("queued", script("true"));
    await_line(&guest, "hanging");
    assert_eq!(living(&guest), 4);
    guest.engine.change(|metadata| metadata["deployments"] = json!([]));
    guest.engine.publish("mended", script("true"));
    assert_eq!(guest.engine.signal("mended"), signal(0, "", ""));
    assert_eq!(guest.engine.signal("hung")["deploy_called_off"], true);
    assert_eq!((living(&guest), guest.engine.state().signals.len()), (0, 2));
}

#[test]
fn a_time_limit_ends_a_run_and_spares_the_daemon_of_an_earlier_one() {
    let guest = Guest::new();
    guest.deploy(script(r#"sleep 20 & echo $! > "$CALOR_AGENT_ROOT/ids""#));
    let result = guest.deploy(with(script(HANG), json!({"time_limit": 1})));
    let said = result["deploy_stderr"].as_str().unwrap();
    assert!(said.ends_with("the run was ended at its time limit of 1 s\n"), "{said}");
    assert_eq!(result["deploy_time_limit"], "1");
    assert_eq!((living(&guest), result.get("deploy_called_off")), (1, None));
    guest.deploy(script(r#"kill $(head -1 "$CALOR_AGENT_ROOT/ids")"#));
}

#[test]
fn what_is_left_of_a_run_is_ended_when_the_agent_starts_again() {
    let guest = Guest::new();
    let agent = guest.boot();
    guest.engine.publish("hung", script(HANG));
    await_line(&guest, "hanging");
    drop(agent);
    assert!(guest.once(&[]).0);
    assert_eq!(living(&guest), 0);
}

#[test]
fn output_is_sent_while_the_run_goes_on_and_no_line_is_cut() {
    let guest = Guest::new();
    let _agent = guest.boot();
    let wait = r#"until [ -e "$CALOR_AGENT_ROOT/go" ]; do sleep 0.05; done"#;
    let text = format!("printf 'one\\ntw'; {wait}; echo o; printf %20000s x; printf '\\nlast'");
    guest.engine.publish("a", script(&text));
    await_line(&guest, "one");
    guest.write("go", "");
    guest.engine.signal("a");
    let mut lines = Vec::new();
    for progress in &guest.engine.state().progress {
        lines.truncate(progress["first_line"].as_u64().unwrap() as usize);
        lines.extend(progress["lines"].as_array().unwrap().clone());
    }
    assert_eq!(lines, ["one", "two", "(a very long line)", "last"]);
}

#[test]
fn a_run_that_asks_for_a_reboot_is_answered_after_it_and_holds_up_the_next() {
    let by_file = script("touch $heat_outputs_path.calor-reboot");
    for asking in [by_file, with(script("true"), json!({"reboot": true}))] {
        let guest = Guest::new();
        guest.install("sbin/reboot", "echo >> ${0%/*}/calls; kill -9 $PPID");
        guest.engine.publish("a", asking);
        guest.engine.publish("b", script("true"));
        // The second time, the agent has been restarted and the guest has not.
        assert!(!guest.once(&[]).0 && !guest.once(&[]).0);
        assert!(guest.engine.state().signals.is_empty());
        fs::remove_dir_all(guest.path("run")).unwrap();
        assert!(guest.once(&[]).0);
        let done = ["a", "b"].map(|id| (id.to_owned(), signal(0, "", "")));
        assert_eq!(guest.engine.state().signals, done);
        assert_eq!(guest.read("sbin/calls"), "\n\n");
    }
}

#[test]
fn a_failed_run_reboots_nothing_and_a_failed_reboot_fails_its_run() {
    let guest = Guest::new();
    guest.install("sbin/reboot", "exit 4");
    let asking = |text| with(script(text), json!({"reboot": true}));
    assert_eq!(guest.deploy(asking("exit 3")), signal(3, "", ""));
    let said = "calor-agent: could not reboot: `/sbin/reboot` ended with exit status: 4\n";
    assert_eq!(guest.deploy(asking("echo ran")), signal(1, "ran\n", said));
    assert_eq!(guest.deploy(script("true")), signal(0, "", ""));
}

#[test]
fn old_runs_lose_their_files_and_still_never_run_twice() {
    let guest = Guest::new();
    let entry = script("echo > $heat_outputs_path.result");
    (0..30).for_each(|number| guest.engine.publish(&format!("run{number}"), entry.clone()));
    guest.once(&[]);
    let all = guest.engine.state().metadata.clone();
    guest.engine.change(|it| it["deployments"].as_array_mut().unwrap().truncate(2));
    guest.once(&[]);
    let counts = [
        "lib/heat-config/deployed",
        "lib/heat-config/heat-config-script",
        "run/heat-config/heat-config-script",
        "lib/calor-agent/logs",
    ]
    .map(|folder| fs::read_dir(guest.path("var").join(folder)).unwrap().count());
    assert_eq!(counts, [22, 22, 22, 44]);
    guest.engine.change(|metadata| *metadata = all);
    guest.once(&[]);
    assert_eq!(guest.engine.state().signals.len(), 30);
}
