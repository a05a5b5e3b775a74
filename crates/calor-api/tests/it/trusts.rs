//! Whose tokens are taken, and what a stack acts on when nobody is there.

use calor_openstack::Scope;
use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Client, Harness, lines, template};
use crate::scaling::{FLEET, call, webhook};

async fn trusts(harness: &Harness) -> Vec<String> {
    lines(&harness.client(Account::Admin).await.get(&harness.trusts_url()).await["trusts"], &["id"])
}

async fn await_trusts(harness: &Harness, count: usize) {
    let admin = harness.client(Account::Admin).await;
    admin.until(&harness.trusts_url(), |it| lines(&it["trusts"], &["id"]).len() == count).await;
}

/// The member as an application credential, and that one's URL.
async fn application(harness: &Harness, member: &Client) -> (Client, String) {
    let (keystone, user) = (harness.sandbox.auth_url(), harness.user_id(Account::Member).await);
    let url = format!("{keystone}/users/{user}/application_credentials");
    let made =
        member.expect(201, "POST", &url, json!({"application_credential": {"name": "ci"}})).await;
    let Value::Object(made) = &made["application_credential"] else { panic!("{made}") };
    let proof = json!({"id": made["id"], "secret": made["secret"]});
    let identity = json!({"methods": ["application_credential"], "application_credential": proof});
    let reply = member
        .send("POST", &format!("{keystone}/auth/tokens"), json!({"auth": {"identity": identity}}))
        .await;
    let token = reply.headers["x-subject-token"].to_str().unwrap().to_owned();
    (member.bearing(Some(token)), format!("{url}/{}", made["id"].as_str().unwrap()))
}

/// The reader, made a member of the project.
async fn colleague(harness: &Harness) -> Client {
    let (admin, keystone) = (harness.client(Account::Admin).await, harness.sandbox.auth_url());
    let role = admin.get(&format!("{keystone}/roles?name=member")).await["roles"][0]["id"].take();
    let (project, user) = (Account::Member.project_id(), harness.user_id(Account::Reader).await);
    let url =
        format!("{keystone}/projects/{project}/users/{user}/roles/{}", role.as_str().unwrap());
    admin.expect(204, "PUT", &url, "").await;
    harness.client(Account::Reader).await
}

async fn dismiss(harness: &Harness, account: Account) {
    let url = format!("{}/users/{}", harness.sandbox.auth_url(), harness.user_id(account).await);
    harness.client(Account::Admin).await.expect(204, "DELETE", &url, "").await;
}

#[tokio::test]
async fn the_token_of_an_impersonating_trust_is_taken_and_can_run_an_operation() {
    let harness = Harness::start().await;
    let trust = harness.trust(Account::Member, Account::Other).await;
    let token = harness.token(Account::Other, Scope::Trust(trust)).await;
    let aodh = harness.client(Account::Member).await.bearing(Some(token));
    aodh.create("demo", template("resources: {net: {type: OS::Neutron::Net}}")).await;
}

#[tokio::test]
async fn a_stack_keeps_its_trust_through_updates_even_by_who_can_make_none() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("fleet", template(FLEET)).await;
    let (first, (ci, credential)) = (trusts(&harness).await, application(&harness, &member).await);
    for client in [&member, &ci] {
        client.expect(202, "PATCH", &stack, "").await;
        member.reach(&stack, "UPDATE_COMPLETE").await;
    }
    member.expect(204, "DELETE", &credential, "").await;
    assert_eq!(trusts(&harness).await, first);
    assert_eq!(
        call(&harness, &member, 200, &webhook(&member, &stack).await).await["resizing"],
        true
    );
    member.reach(&stack, "UPDATE_COMPLETE").await;

    let colleague = colleague(&harness).await;
    colleague.expect(202, "PATCH", &stack, "").await;
    await_trusts(&harness, 1).await;
    assert_ne!(trusts(&harness).await, first);
}

#[tokio::test]
async fn a_trust_that_aodh_may_build_on_lasts_as_long_as_the_stack() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let alarm = "resources: {alarm: {type: OS::Aodh::EventAlarm, properties: {alarm_actions: ['trust+http://site.invalid']}}}";
    let stack = member.create("demo", template(alarm)).await;
    // With an expiry, Keystone would let Aodh make only one trust from it.
    let first = member.get(&harness.trusts_url()).await["trusts"][0].take();
    assert!(first["expires_at"].is_null() && first["allow_redelegation"] == true, "{first}");
    let colleague = colleague(&harness).await;
    for client in [&colleague, &member, &colleague] {
        client.expect(202, "PATCH", &stack, "").await;
        client.reach(&stack, "UPDATE_COMPLETE").await;
        assert!(trusts(&harness).await.iter().any(|id| first["id"] == **id));
    }
    application(&harness, &member).await.0.expect(204, "DELETE", &stack, "").await;
    await_trusts(&harness, 0).await;
}

#[tokio::test]
async fn with_its_trust_gone_a_webhook_leaves_an_event_and_a_members_signal_mends_that() {
    let harness = Harness::start().await;
    let stack = harness.client(Account::Member).await.create("fleet", template(FLEET)).await;
    let heir = colleague(&harness).await;
    dismiss(&harness, Account::Member).await;
    let path = webhook(&heir, &stack).await;
    call(&harness, &heir, 403, &path).await;
    let events = heir.get(&format!("{stack}/resources/more/events?limit=1")).await;
    assert!(events.to_string().contains("a signal could not be carried out"), "{events}");

    crate::callers::signal(&heir, &stack, "more").await;
    crate::callers::signal(&heir, &stack, "fewer").await;
    assert_eq!(call(&harness, &heir, 200, &path).await["resizing"], true);
}

#[tokio::test]
async fn an_administrator_deletes_a_leavers_stack_and_nothing_of_its_own() {
    let harness = Harness::start().await;
    let (member, admin) =
        (harness.client(Account::Member).await, harness.client(Account::Admin).await);
    let networks = harness.count("networks");
    let sections = "resources:
  net: {type: OS::Neutron::Net}
  key: {type: OS::Nova::KeyPair, properties: {name: same, save_private_key: true}}";
    let stack = member.create("theirs", template(sections)).await;
    let bucket = "resources: {box: {type: OS::Swift::Container, properties: {name: same}}}";
    let bucket = member.create("bucket", template(bucket)).await;
    admin.create("own", template(sections)).await;
    let keys = || harness.sandbox.inventory(Account::Admin).unwrap()["keypairs"].clone();
    let own_keys = keys();
    dismiss(&harness, Account::Member).await;

    admin.expect(403, "PATCH", &stack, "").await;
    admin.expect(204, "DELETE", &stack, "").await;
    admin.reach(&stack, "DELETE_COMPLETE").await;
    assert_eq!((harness.count("networks"), keys()), (networks, own_keys));
    let refusal = admin.expect(403, "DELETE", &bucket, "").await;
    assert!(refusal.to_string().contains("to find `box`"), "{refusal}");
}

#[tokio::test]
async fn an_administrator_of_the_system_reaches_every_project_and_owns_none() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", template("resources: {net: {type: OS::Neutron::Net}}")).await;
    let admin = member.bearing(Some(harness.token(Account::Admin, Scope::System).await));
    assert_eq!(lines(&admin.get("/stacks").await["stacks"], &["stack_name"]), ["demo"]);
    let mut another = template("");
    another["stack_name"] = "another".into();
    admin.expect(403, "POST", "/stacks", another).await;
    admin.expect(204, "DELETE", &stack, "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;
}
