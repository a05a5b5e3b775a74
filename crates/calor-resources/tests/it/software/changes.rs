//! Changes to software that is installed: mending, replacing, renaming and rebuilding.

use calor_engine::{Goal, Look, Reason, Request, Selection, StackKey};
use serde_json::{Value as Json, json};

use super::recovery::dies_at;
use super::{Stack, failure, input};

const NEXT_IMAGE: &str = "{get_resource: next}";

/// Each step is `NAME: PROPERTIES`, runs on `host` unless it says otherwise, and follows the one
/// before. The input `fixed` replaces a step.
fn site(image: &str, steps: &[&str]) -> String {
    let mut template = format!(
        "resources:
  next: {{type: 'OS::Glance::WebImage', properties: {{disk_format: raw, container_format: bare,
    location: 'http://images.test/next'}}}}
  host: {{type: 'OS::Nova::Server', properties: {{image: {image}, flavor: m1.small,
    networks: [{{network: private}}], user_data_format: SOFTWARE_CONFIG}}}}
  other: {{type: 'OS::Heat::DeployedServer'}}
  script: {{type: 'OS::Heat::SoftwareConfig', properties: {{inputs: [{{name: fixed, replace_on_change: true}}]}}}}
"
    );
    let mut before = "";
    for (name, properties) in steps.iter().map(|step| step.split_once(':').unwrap()) {
        let server =
            if properties.contains("server:") { "" } else { "server: {get_resource: host}," };
        template += &format!(
            "  {name}: {{type: 'OS::Heat::SoftwareDeployment', depends_on: [{before}], properties: {{name: {name},
    {server} config: {{get_resource: script}}, actions: [CREATE, UPDATE, DELETE], {properties}}}}}\n"
        );
        before = name;
    }
    template
}

fn on_cirros(steps: &[&str]) -> String {
    site("cirros", steps)
}

/// A guest in which a run fails if its input `typo` names its action.
fn typo(deployment: &Json) -> Json {
    let action = input(deployment, "deploy_action").as_str().unwrap();
    let fails = input(deployment, "typo").as_str().is_some_and(|it| it.contains(action));
    json!({"deploy_status_code": u8::from(fails)})
}

impl Stack {
    /// What the plan says will run, as `ADDRESS: TEXT`.
    async fn announced(&self, template: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for change in self.plan(template).await.unwrap().changes {
            let runs = change.reasons.iter().filter(|it| matches!(it, Reason::Runs(_)));
            lines.extend(runs.map(|run| format!("{}: {run}", change.address)));
        }
        lines
    }

    /// Applies the template to guests that mind `typo`, and gives what they ran.
    async fn attempt(&self, template: &str, succeeds: bool) -> Vec<String> {
        let outcome = self.apply_with(template, typo).await;
        assert_eq!(outcome.failures.is_empty(), succeeds, "{:?}", outcome.failures);
        std::mem::take(&mut self.runs.lock().unwrap())
    }
}

#[tokio::test]
async fn a_failed_update_is_tried_again_as_an_update() {
    let stack = Stack::new().await;
    stack.up(&on_cirros(&["db:"])).await;
    let broken = on_cirros(&["db: input_values: {typo: UPDATE}"]);
    for template in [&broken, &broken] {
        assert_eq!(stack.attempt(template, false).await, ["host db UPDATE"]);
    }
    let mended = on_cirros(&["db: input_values: {v: 2}"]);
    assert_eq!(stack.announced(&mended).await, ["db: it runs `script` with UPDATE on `host`"]);
    assert_eq!(stack.up(&mended).await, ["host db UPDATE"]);
}

#[tokio::test]
async fn what_leaves_a_server_goes_before_anything_is_installed_there() {
    let (old, new) = ("input_values: {fixed: 1}", "input_values: {fixed: 2}");
    let [db, new_db, app, new_app] = [("db", old), ("db", new), ("app", old), ("app", new)]
        .map(|(name, inputs)| format!("{name}: {inputs}"));
    let [far, new_far] =
        [&app, &new_app].map(|it| format!("{it}, server: {{get_resource: other}}"));
    let cases: [(&[&str], &[&str], &str); 7] = [
        (&[&db], &[&new_db], "host db DELETE, host db CREATE"),
        (&[&db], &["renamed:"], "host db DELETE, host renamed CREATE"),
        (&[&db, &app], &[&new_db, &app], "host db DELETE, host db CREATE"),
        (&[&db, &app], &["db: input_values: {fixed: 1, v: 2}"], "host app DELETE, host db UPDATE"),
        (&[&app], &[&far], "host app DELETE, other app CREATE"),
        (
            &[&db, &far],
            &[&new_db, &new_far],
            "other app DELETE, host db DELETE, host db CREATE, other app CREATE",
        ),
        (&[&db, &far], &[&db, "web:"], "host web CREATE, other app DELETE"),
    ];
    for (before, after, expected) in cases {
        let stack = Stack::new().await;
        stack.up(&on_cirros(before)).await;
        let announced = stack.announced(&on_cirros(after)).await;
        let runs = stack.up(&on_cirros(after)).await;
        assert_eq!((runs.join(", "), announced.len()), (expected.to_owned(), runs.len()));
    }
}

#[tokio::test]
async fn the_plan_names_each_script_in_its_order() {
    let stack = Stack::new().await;
    stack.up(&on_cirros(&["db: input_values: {fixed: 1}", "app:"])).await;
    assert_eq!(
        stack.announced(&on_cirros(&["db: input_values: {fixed: 2}"])).await,
        [
            "db: first, the old one runs `script` with DELETE on `host`",
            "db: it runs `script` with CREATE on `host`",
            "app: first, it runs `script` with DELETE on `host`",
        ]
    );
    let last = "db: it runs `script` with DELETE on `host`";
    assert_eq!(stack.announced("").await, [&last.replace("db", "app"), last]);
}

#[tokio::test]
async fn a_replacement_that_the_plan_is_unsure_of_is_uninstalled_first_too() {
    let template = |v: u8, fixed: &str| {
        let first = format!("first: server: {{get_resource: other}}, input_values: {{v: {v}}}");
        on_cirros(&[&first, &format!("db: input_values: {{fixed: {fixed}}}")])
    };
    let (stack, output) = (Stack::new().await, "{get_attr: [first, deploy_stdout]}");
    for (v, said) in [(1, "one"), (2, "one"), (3, "two")] {
        stack.apply_with(&template(v, output), |_| json!({"deploy_stdout": said})).await;
    }
    let runs = stack.runs.lock().unwrap()[2..].join(", ");
    assert_eq!(runs, "other first UPDATE, other first UPDATE, host db DELETE, host db CREATE");
}

#[tokio::test]
async fn a_rollback_uninstalls_the_new_and_installs_the_old_again() {
    let mut stack = Stack::new().await;
    let good = on_cirros(&["db:"]);
    stack.up(&good).await;
    stack.rolls_back = true;
    stack.apply_with(&on_cirros(&["renamed: input_values: {typo: CREATE}"]), typo).await;
    assert_eq!(
        stack.up(&good).await.join(", "),
        "host db DELETE, host renamed CREATE, host renamed DELETE, host db CREATE"
    );
}

#[tokio::test]
async fn a_script_that_never_worked_does_not_keep_its_mended_version_out() {
    let stack = Stack::new().await;
    let broken = on_cirros(&["db: input_values: {typo: CREATE DELETE}"]);
    for template in [&broken, &broken] {
        assert_eq!(stack.attempt(template, false).await, ["host db CREATE"]);
    }
    assert_eq!(
        stack.attempt(&on_cirros(&["db:"]), true).await,
        ["host db DELETE", "host db CREATE"]
    );
}

#[tokio::test]
async fn a_failed_uninstall_installs_nothing_and_can_be_taken_back() {
    let stack = Stack::new().await;
    stack.attempt(&on_cirros(&["db: input_values: {typo: DELETE}"]), true).await;
    let said = failure(stack.apply_with(&on_cirros(&["renamed:"]), typo).await);
    assert!(
        said.starts_with("could not create `renamed`: the old `db` was not uninstalled"),
        "{said}"
    );
    assert_eq!(stack.up(&on_cirros(&["db:"])).await, ["host db DELETE", "host db CREATE"]);
}

#[tokio::test]
async fn a_target_uninstalls_nothing_else() {
    let stack = Stack::new().await;
    stack.up(&on_cirros(&["db: input_values: {fixed: 1}"])).await;
    let plan = async |steps: &[&str], targets: &[&str], excluded: &[&str]| {
        let set = |names: &[&str]| names.iter().map(|it| (*it).into()).collect();
        let selection = Selection { targets: set(targets), excluded: set(excluded) };
        let request = Request { selection, ..Goal::Source(on_cirros(steps).into()).into() };
        let plan = stack.engine.plan(&stack.key, request).await;
        plan.map_or_else(|error| error.to_string(), |plan| plan.summary())
    };
    let refusal = "the target leaves out `db`, whose uninstall has to come before `new`, as it could undo that";
    assert_eq!(plan(&["new:"], &["new"], &[]).await, refusal);
    assert_eq!(plan(&["new:", "db: input_values: {fixed: 2}"], &["new"], &[]).await, refusal);
    assert_eq!(plan(&["new:"], &["new", "db"], &[]).await, "1 to create, 1 to delete");
    assert_eq!(plan(&["new:"], &["db"], &[]).await, "1 to delete");
    assert_eq!(plan(&["new: server: {get_resource: other}"], &["new"], &[]).await, "1 to create");
    let apart = ["far: server: {get_resource: other}", "new:"];
    assert_eq!(plan(&apart, &[], &["db"]).await, "1 to create");
}

#[tokio::test]
async fn a_rebuilt_server_gets_its_deployments_again_in_their_order() {
    let stack = Stack::new().await;
    let far = "far: server: {get_resource: other}";
    stack.up(&on_cirros(&["z:", "a:", far, "gone:"])).await;
    let rebuilt = site(NEXT_IMAGE, &["z:", "a:", far]);
    let announced = ["z", "a"].map(|it| format!("{it}: it runs `script` with CREATE on `host`"));
    assert_eq!(stack.announced(&rebuilt).await, announced);
    stack.done.lock().unwrap().clear();
    let host = stack.record("host").await;
    let old: Vec<_> = stack.deployments(&host).await.iter().map(|it| it["id"].clone()).collect();
    let new_guest = async {
        stack.record_once("host", |it| !it.data["build"].is_null()).await;
        stack.play_guests(|_| json!({})).await
    };
    tokio::select! {
        outcome = stack.apply(&rebuilt) => assert!(outcome.succeeded(), "{:?}", outcome.failures),
        () = new_guest => {}
    }
    let mut runs = stack.up(&rebuilt).await;
    runs.retain(|run| run.starts_with("host"));
    assert_eq!(runs, ["host z CREATE", "host a CREATE"]);
    assert!(stack.deployments(&host).await.iter().all(|it| !old.contains(&it["id"])));
}

#[tokio::test]
async fn mending_a_reinstall_runs_no_delete() {
    let stack = Stack::new().await;
    stack.up(&on_cirros(&[])).await;
    stack.up(&site(NEXT_IMAGE, &[])).await;
    let broken = site(NEXT_IMAGE, &["db: input_values: {typo: CREATE}"]);
    assert_eq!(stack.attempt(&broken, false).await, ["host db CREATE"]);
    let mended = site(NEXT_IMAGE, &["db:"]);
    assert_eq!(stack.announced(&mended).await, ["db: it runs `script` with CREATE on `host`"]);
    assert_eq!(stack.up(&mended).await, ["host db CREATE"]);
}

#[tokio::test]
async fn a_failed_reinstall_that_is_not_wanted_runs_its_delete() {
    for rest in [site(NEXT_IMAGE, &[]), String::new()] {
        let stack = Stack::new().await;
        stack.up(&on_cirros(&[])).await;
        stack.up(&site(NEXT_IMAGE, &[])).await;
        stack.attempt(&site(NEXT_IMAGE, &["db: input_values: {typo: CREATE}"]), false).await;
        assert_eq!(stack.announced(&rest).await, ["db: it runs `script` with DELETE on `host`"]);
        assert_eq!(stack.up(&rest).await, ["host db DELETE"]);
    }
}

#[tokio::test]
async fn a_failed_update_that_is_given_up_leaves_no_outputs_and_is_warned_of() {
    let stack = Stack::new().await;
    stack.up(&on_cirros(&["db:"])).await;
    let broken = on_cirros(&["db: input_values: {typo: UPDATE}"]);
    stack.attempt(&broken, false).await;
    let outcome = stack.apply_with(&broken.replace("UPDATE, DELETE", "DELETE"), typo).await;
    assert!(outcome.succeeded() && outcome.warnings[0].message.contains("is not tried again"));
    assert!(stack.record("db").await.attributes["deploy_status_code"].is_null());
}

#[tokio::test]
async fn a_failed_update_is_not_told_of_as_drift() {
    let stack = Stack::new().await;
    let good = on_cirros(&["db:"]);
    let broken = on_cirros(&["db: input_values: {typo: UPDATE}"]);
    stack.up(&good).await;
    stack.attempt(&broken, false).await;
    for template in [good, broken] {
        let reasons = stack.plan(&template).await.unwrap().changes.remove(0).reasons;
        assert!(reasons.iter().any(|it| matches!(it, Reason::Unfinished)), "{reasons:?}");
        assert!(!reasons.iter().any(|it| matches!(it, Reason::Drifted(_))), "{reasons:?}");
    }
}

#[tokio::test]
async fn a_run_that_was_ended_at_its_time_limit_says_that_first() {
    let ended = |_: &Json| json!({"deploy_status_code": 143, "deploy_time_limit": "1.5"});
    let said = failure(Stack::new().await.apply_with(&on_cirros(&["db:"]), ended).await);
    assert!(said.ends_with("failed: its time limit of 1.5 s ran out"), "{said}");
}

#[tokio::test]
async fn an_empty_server_is_refused() {
    let refusal = Stack::new().await.plan(&on_cirros(&["db: server: ''"])).await.err();
    assert!(format!("{refusal:?}").contains("`server` is empty"), "{refusal:?}");
}

#[tokio::test]
async fn another_stack_sees_that_its_server_was_rebuilt() {
    let base = Stack::new().await;
    base.up(&on_cirros(&[])).await;
    let host = base.record("host").await;
    let app = Stack { key: StackKey { name: "app".into(), ..StackKey::default() }, ..base.clone() };
    let template = format!(
        "resources: {{it: {{type: 'OS::Heat::SoftwareDeployment', properties: {{name: app, server: '{}'}}}}}}",
        host.physical_id.as_deref().unwrap()
    );
    app.up(&template).await;
    base.up(&site(NEXT_IMAGE, &[])).await;
    assert!(base.deployments(&host).await.is_empty());
    let goal = Goal::Source(template.as_str().into());
    let request = Request { goal, look: Look::Afresh, ..Request::default() };
    assert_eq!(app.engine.plan(&app.key, request).await.unwrap().summary(), "1 to create");
}

#[tokio::test]
async fn the_order_holds_wherever_calor_dies() {
    let changes = [
        (on_cirros(&["db:", "web:"]), "host app DELETE, host web CREATE"),
        (site(NEXT_IMAGE, &["db:", "app:"]), "host db CREATE, host app CREATE"),
    ];
    for (template, expected) in changes {
        for (commit, last_one_lands) in (2..).map(|number| (number / 2, number % 2 == 0)) {
            let stack = Stack::new().await;
            stack.up(&on_cirros(&["db:", "app:"])).await;
            let has_died = dies_at(&stack, &template, commit, last_one_lands).await;
            assert_eq!(stack.up(&template).await.join(", "), expected, "at commit {commit}");
            if !has_died {
                assert!(commit > 3);
                break;
            }
        }
    }
}
