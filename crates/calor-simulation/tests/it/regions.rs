//! Stacks that reach into another region, or another project by its credential.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use anyhow::Result;
use calor_engine::{Control, Engine, Goal, Request, Store};
use calor_openstack::{Service, Session};
use calor_resources::Resources;
use calor_sandbox::{Account, Fault, SECOND_REGION};
use calor_simulation::{Harness, SandboxTransport, config, simulate};
use serde_json::json;

use crate::{stack_with, template, told};

const THERE: &str = "{region_name: RegionTwo}";
const HERE: &str = "{region_name: RegionOne}";
const FOREIGN: &str = "{region_name: RegionTwo, credential_secret_id: {get_resource: secret}}";

/// The key's name is its id, and is the same in each region.
const INNER: &str = "
  key:
    type: OS::Nova::KeyPair
    properties:
      name: shared
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  server:
    type: OS::Nova::Server
    properties:
      {image: cirros, flavor: m1.tiny, key_name: {get_resource: key}, networks: [{subnet: {get_resource: subnet}}]}";

const FAILING: &str = "
  bad: {type: OS::Heat::TestResource, depends_on: far, properties: {fail: true}}";

type Counts = BTreeMap<&'static str, usize>;

fn spanning(context: &str, more: &str) -> Request {
    let body = format!(
        "
  net: {{type: OS::Neutron::Net}}
  far: {{type: OS::Heat::Stack, properties: {{template: {{get_file: inner.yaml}}, context: {context}}}}}{more}"
    );
    stack_with(&body, &[("inner.yaml", &template(INNER))])
}

/// A stack that holds the credential of project `other` in a secret of its own.
fn foreign(name: &str) -> Request {
    let payload = json!(credential("other", "sandbox"));
    spanning(
        FOREIGN,
        &format!(
            "\n  secret: {{type: OS::Barbican::Secret, properties: {{name: {name}, payload: {payload}}}}}"
        ),
    )
}

fn credential(user: &str, password: &str) -> String {
    let auth = json!({
        "auth_url": "http://sandbox.invalid/identity/v3",
        "username": user,
        "password": password,
        "project_name": user,
    });
    json!({"auth_type": "password", "auth": auth}).to_string()
}

async fn store_secret(harness: &Harness, payload: &str) -> Result<String> {
    let body = json!({"payload": payload, "payload_content_type": "text/plain"});
    let made = harness.session()?.post(Service::KeyManager, ["secrets"]).body(body).json().await?;
    Ok(made["secret_ref"].as_str().unwrap().rsplit('/').next().unwrap().to_owned())
}

async fn delete_secret(harness: &Harness, id: &str) -> Result<()> {
    Ok(harness.session()?.delete(Service::KeyManager, ["secrets", id]).send().await.map(drop)?)
}

fn by_secret(id: &str) -> Request {
    spanning(&format!("{{credential_secret_id: {id}}}"), "")
}

/// What each region holds.
fn holdings(harness: &Harness) -> [Counts; 2] {
    [harness.sandbox.clone(), harness.sandbox.second_region()].map(|it| it.counts().unwrap())
}

fn servers(harness: &Harness, account: Account) -> [usize; 2] {
    let count = |region: calor_sandbox::Sandbox| {
        region.inventory(account).unwrap().get("servers").map_or(0, Vec::len)
    };
    [harness.sandbox.clone(), harness.sandbox.second_region()].map(count)
}

/// Runs `test` on a fresh cloud. Then the stack is deleted, and must leave nothing in any region.
fn scenario(test: impl AsyncFnOnce(&Harness) -> Result<()>) {
    simulate(async {
        let harness = Harness::new("boot=0".parse()?)?;
        let before = holdings(&harness);
        test(&harness).await?;
        harness.down().await?;
        assert_eq!(holdings(&harness), before);
        Ok(())
    })
    .unwrap();
}

/// Drops `operation`, as a crash would, once the state and the cloud have had `writes` more writes.
async fn crashing_after<T>(
    harness: &Harness,
    writes: usize,
    operation: impl Future<Output = T>,
) -> Option<T> {
    let written = || {
        let requests = harness.sandbox.requests();
        harness.commits() + requests.iter().filter(|request| !request.method.is_safe()).count()
    };
    harness.sandbox.clear_requests();
    let (before, mut operation) = (written(), pin!(operation));
    std::future::poll_fn(|context| match written() - before >= writes {
        true => Poll::Ready(None),
        false => operation.as_mut().poll(context).map(Some),
    })
    .await
}

/// Crashes the way from `from` to `to` at each write. Going on must give what no crash gives, and
/// going down instead must leave nothing.
fn crash_at_every_write(from: Option<fn() -> Request>, to: fn() -> Request, rollback: bool) {
    let control = Control { rollback, ..Control::default() };
    let mut expected = None;
    for writes in [usize::MAX].into_iter().chain(1..) {
        let mut has_crashed = false;
        for goes_on in [true, false] {
            scenario(async |harness| {
                if let Some(from) = from {
                    harness.up(from()).await?;
                }
                let attempt = crashing_after(harness, writes, harness.attempt(to(), &control));
                has_crashed = attempt.await.transpose()?.is_none();
                if !goes_on {
                    return Ok(());
                }
                let stack = harness.stack().await?;
                if stack.as_ref().is_some_and(|stack| stack.unfinished().is_some()) {
                    harness.attempt(Goal::Resume.into(), &control).await?;
                } else if has_crashed && !rollback && (stack.is_some() || from.is_none()) {
                    harness.up(to()).await?;
                }
                let held = holdings(harness);
                assert_eq!(*expected.get_or_insert(held.clone()), held, "after {writes} writes");
                Ok(())
            });
        }
        if !has_crashed && writes != usize::MAX {
            return assert!(writes > 10);
        }
    }
}

#[test]
fn a_create_across_regions_survives_a_crash_at_any_write() {
    crash_at_every_write(None, || spanning(THERE, ""), false);
}

#[test]
fn a_change_of_region_survives_a_crash_at_any_write() {
    crash_at_every_write(Some(|| spanning(THERE, "")), || spanning(HERE, ""), false);
}

#[test]
fn the_rollback_of_a_change_of_region_survives_a_crash_at_any_write() {
    crash_at_every_write(Some(|| spanning(HERE, "")), || spanning(THERE, FAILING), true);
}

#[test]
fn a_delete_across_regions_survives_a_crash_at_any_write() {
    crash_at_every_write(Some(|| spanning(THERE, "")), || Goal::Nothing.into(), false);
}

#[test]
fn a_stack_that_holds_its_credential_survives_a_crash_at_any_write() {
    crash_at_every_write(None, || foreign("one"), false);
    crash_at_every_write(Some(|| foreign("one")), || Goal::Nothing.into(), false);
}

#[test]
fn a_change_of_region_is_a_replacement_that_the_plan_announces() {
    scenario(async |harness| {
        let plan = harness.plan(spanning(THERE, "")).await?;
        assert!(told(&plan).contains("create far: it is new; in region `RegionTwo`\n"));
        harness.up(spanning(THERE, "")).await?;
        assert_eq!(servers(harness, Account::Member), [0, 1]);

        harness.sandbox.clear_requests();
        assert_eq!(told(&harness.plan(spanning(THERE, "")).await?), "");
        assert_eq!(harness.sandbox.request_count(), 0);

        let plan = harness.plan(spanning(HERE, "")).await?;
        assert_eq!(
            told(&plan),
            "replace far: it is in region `RegionTwo`, and is to be in the stack's own region
create far.key: it is new
create far.net: it is new
create far.subnet: it is new
create far.server: it is new
delete! far.server: it is no longer wanted; in region `RegionTwo`
delete far.subnet: it is no longer wanted; in region `RegionTwo`
delete far.net: it is no longer wanted; in region `RegionTwo`
delete far.key: it is no longer wanted; in region `RegionTwo`
"
        );
        harness.up(spanning(HERE, "")).await?;
        assert_eq!(servers(harness, Account::Member), [1, 0]);
        assert_eq!(told(&harness.plan(spanning("{}", "")).await?), "", "it is the same place");
        Ok(())
    });
}

#[test]
fn a_rollback_keeps_what_was_in_the_old_region() {
    scenario(async |harness| {
        harness.up(spanning(THERE, "")).await?;
        let (server, before) = (harness.id("far.server").await?, holdings(harness));
        let control = Control { rollback: true, ..Control::default() };
        let outcome = harness.attempt(spanning(HERE, FAILING), &control).await?;
        assert_eq!(outcome.stack.status.to_string(), "ROLLBACK_COMPLETE");
        assert_eq!((harness.id("far.server").await?, holdings(harness)), (server, before));
        Ok(())
    });
}

#[test]
fn names_are_looked_up_where_the_module_is() {
    let request = |context: &str| {
        let port = template("\n  port: {type: OS::Neutron::Port, properties: {network: private}}");
        let body = format!(
            "
  port: {{type: OS::Neutron::Port, properties: {{network: private}}}}
  far: {{type: OS::Heat::Stack, properties: {{template: {{get_file: p.yaml}}, context: {context}}}}}"
        );
        stack_with(&body, &[("p.yaml", &port)])
    };
    scenario(async |harness| {
        harness.up(request(THERE)).await?;
        let records = harness.records().await?;
        let ports: Vec<_> = records.iter().filter(|record| &*record.name == "port").collect();
        assert_ne!(ports[0].properties["network"], ports[1].properties["network"]);

        let said = harness.plan(request("{region_name: Mars}")).await.err().unwrap().to_string();
        let expected =
            "<template>:4: cloud `sandbox` has no region `Mars`, only `RegionOne`, `RegionTwo`";
        assert_eq!(said, expected);
        Ok(())
    });
}

#[test]
fn a_look_asks_each_records_own_region_and_project() {
    for (request, account) in
        [(spanning(THERE, ""), Account::Member), (foreign("key"), Account::Other)]
    {
        scenario(async |harness| {
            let request = Request { look: calor_engine::Look::Afresh, ..request };
            harness.up(request.clone()).await?;
            let plan = harness.plan(request.clone()).await?;
            assert!(plan.changes.is_empty() && plan.drift.is_empty(), "{:?}", plan.drift);
            let config = config(&harness.sandbox, account)?.in_region(SECOND_REGION);
            let transport = Arc::new(SandboxTransport(harness.sandbox.clone()));
            let session = Session::with_transport(config, transport, 1);
            session.delete(Service::Compute, ["os-keypairs", "shared"]).send().await?;
            let said = told(&harness.plan(request.clone()).await?);
            assert!(said.ends_with("create far.key: it is gone from the cloud\n"), "{said}");
            harness.up(request.clone()).await?;
            assert!(harness.plan(request).await?.drift.is_empty());
            Ok(())
        });
    }
}

#[test]
fn drift_forget_and_import_ask_the_records_own_region() {
    scenario(async |harness| {
        harness.up(spanning(THERE, "")).await?;
        assert!(harness.engine()?.drift(&harness.key).await?.is_empty());

        let (server, address) = (harness.id("far.server").await?, "far.net".into());
        let (net, lease) =
            (harness.id("far.net").await?, harness.store.lock(&harness.key, "").await?);
        let own = harness.session()?;
        let there = own.in_region(SECOND_REGION, own.config().tls.clone());
        let is_marked = async || {
            let shown = there.get(Service::Network, ["networks", &net]).json().await.unwrap();
            shown.to_string().contains("calor-")
        };
        assert!(is_marked().await);
        let forgotten = harness.engine()?.forget(&*lease, &harness.key, &address).await?;
        assert!(forgotten.still_marked.is_empty() && !is_marked().await);

        let (engine, control) = (harness.engine()?, Control::default());
        engine.import(&*lease, &harness.key, Goal::Stored, (&address, &net), &control).await?;
        drop(lease);
        harness.up(spanning(THERE, "")).await?;
        assert_eq!((harness.id("far.net").await?, harness.id("far.server").await?), (net, server));
        Ok(())
    });
}

#[test]
fn a_create_with_no_answer_is_searched_for_in_its_own_region() {
    scenario(async |harness| {
        harness.sandbox.aim(Fault::LostReply, "POST", "/RegionTwo/network/v2.0/networks", 1);
        harness.up(spanning(THERE, "")).await?;
        let events = harness.events().await?;
        assert!(events.iter().any(|event| event.reason == "found by its marker"));
        Ok(())
    });
}

#[test]
fn a_resource_that_is_moved_to_another_region_is_replaced() {
    let request = |outer: &str, inner: &str| {
        let far = "\n  far: {type: OS::Heat::Stack, properties: {template: {get_file: i.yaml}, context: {region_name: RegionTwo}}}";
        stack_with(&format!("{far}{outer}"), &[("i.yaml", &template(inner))])
    };
    let net = "\n  net: {type: OS::Neutron::Net}";
    scenario(async |harness| {
        harness.up(request(net, " {}")).await?;
        let lease = harness.store.lock(&harness.key, "").await?;
        let (from, to) = ("net".into(), "far.net".into());
        calor_engine::relocate(&harness.store, &*lease, &harness.key, &from, &to).await?;
        drop(lease);
        let said = told(&harness.plan(request("", net)).await?);
        let expected =
            "replace far.net: it is in the stack's own region, and is to be in region `RegionTwo`";
        assert!(said.starts_with(expected), "{said}");
        harness.up(request("", net)).await.map(drop)
    });
}

#[test]
fn a_stack_stays_in_its_region_whichever_one_its_engine_is_set_up_for() {
    scenario(async |harness| {
        harness.up(spanning(THERE, "")).await?;
        let config = config(&harness.sandbox, Account::Member)?.in_region(SECOND_REGION);
        let transport = Arc::new(SandboxTransport(harness.sandbox.clone()));
        let catalog = Arc::new(Resources::new(Session::with_transport(config, transport, 1)));
        let engine = Engine { catalog, ..harness.engine()? };
        assert!(engine.drift(&harness.key).await?.is_empty());

        let plan = engine.plan(&harness.key, Goal::Nothing.into()).await?;
        let lease = harness.store.lock(&harness.key, "").await?;
        assert!(engine.apply(&*lease, plan, &Control::default()).await?.succeeded());
        Ok(())
    });
}

#[test]
fn a_dead_credential_loses_no_record_and_a_new_one_replaces_nothing() {
    scenario(async |harness| {
        let old = store_secret(harness, &credential("other", "sandbox")).await?;
        harness.up(by_secret(&old)).await?;
        assert_eq!(servers(harness, Account::Other), [1, 0]);
        delete_secret(harness, &old).await?;

        let said = harness.engine()?.drift(&harness.key).await.unwrap_err().to_string();
        assert!(said.contains(&format!("cannot read the secret `{old}`")), "{said}");
        let subnet = harness.id("far.subnet").await?;
        assert!(!harness.attempt(Goal::Nothing.into(), &Control::default()).await?.succeeded());
        assert_eq!(servers(harness, Account::Other), [1, 0]);

        let (server, new) = (
            harness.id("far.server").await?,
            store_secret(harness, &credential("other", "sandbox")).await?,
        );
        harness.up(by_secret(&new)).await?;
        assert_eq!(
            (harness.id("far.server").await?, harness.id("far.subnet").await?),
            (server, subnet)
        );
        harness.down().await?;
        delete_secret(harness, &new).await
    });
}

#[test]
fn a_secret_that_the_stack_replaces_moves_nothing() {
    scenario(async |harness| {
        harness.up(foreign("one")).await?;
        let server = harness.id("far.server").await?;
        let said = told(&harness.plan(foreign("two")).await?);
        assert!(said.contains("replace? far:") && said.contains("delete?! far.server"), "{said}");
        harness.up(foreign("two")).await?;
        assert_eq!(harness.id("far.server").await?, server);
        assert_eq!(servers(harness, Account::Other), [0, 1]);
        Ok(())
    });
}

#[test]
fn a_credential_for_the_stacks_own_project_moves_nothing() {
    scenario(async |harness| {
        let secret = store_secret(harness, &credential("sandbox", "sandbox")).await?;
        harness.up(spanning("{}", "")).await?;
        let server = harness.id("far.server").await?;
        for request in [by_secret(&secret), spanning("{}", "")] {
            harness.up(request).await?;
            assert_eq!(harness.id("far.server").await?, server);
        }
        delete_secret(harness, &secret).await
    });
}

#[test]
fn what_a_delete_could_not_reach_is_kept_under_a_secret_that_the_stack_makes() {
    scenario(async |harness| {
        let old = store_secret(harness, &credential("other", "sandbox")).await?;
        harness
            .up(spanning(&format!("{{credential_secret_id: {old}, region_name: RegionTwo}}"), ""))
            .await?;
        let server = harness.id("far.server").await?;
        delete_secret(harness, &old).await?;
        assert!(!harness.attempt(Goal::Nothing.into(), &Control::default()).await?.succeeded());
        harness.up(foreign("new")).await?;
        assert_eq!(harness.id("far.server").await?, server);
        Ok(())
    });
}

#[test]
fn what_is_wrong_with_a_credential_is_told_without_it() {
    let cases = [
        (credential("other", "hunter2"), "refused the credentials"),
        ("hunter2".to_owned(), "holds no credential: it is not JSON"),
        (json!({"password": "hunter2"}).to_string(), "not a map with `auth_type` and `auth`"),
        (
            json!({"auth_type": "password", "auth": {"password": "hunter2"}}).to_string(),
            "`auth_url` is not set",
        ),
    ];
    scenario(async |harness| {
        for (payload, expected) in cases {
            let id = store_secret(harness, &payload).await?;
            let said = harness.plan(by_secret(&id)).await.err().unwrap().to_string();
            assert!(said.starts_with("<template>:4: ") && said.contains(expected), "{said}");
            assert!(!said.contains("hunter2"), "{said}");
            delete_secret(harness, &id).await?;
        }
        Ok(())
    });
}
