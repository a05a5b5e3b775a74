use calor_engine::Request;
use calor_openstack::Service;
use calor_simulation::Harness;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{held, scenario, stack, told};

/// Changes a Neutron object behind the stack's back.
pub(crate) async fn edit(
    harness: &Harness,
    kind: &str,
    id: &str,
    fields: Value,
) -> anyhow::Result<()> {
    harness
        .session()?
        .put(Service::Network, [&format!("{kind}s"), id])
        .body(json!({kind: fields}))
        .send()
        .await?;
    Ok(())
}

#[test]
fn drift_is_found_and_a_refresh_repairs_it() {
    scenario(async |harness| {
        let body = "
  net: {type: OS::Neutron::Net, properties: {name: backend}}
  port: {type: OS::Neutron::Port, properties: {network: private}}
  floating: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}";
        harness.up(stack(body)).await?;
        let net = harness.id("net").await?;
        edit(harness, "network", &net, json!({"name": "renamed"})).await?;
        harness
            .session()?
            .delete(Service::Network, ["ports", &harness.id("port").await?])
            .send()
            .await?;

        let mut plan = harness.plan(stack(body)).await?;
        assert_eq!(told(&plan), "");
        plan.changes = harness.engine()?.drift(&harness.key).await?;
        assert_snapshot!(told(&plan), @"
        update floating: `port_id` in the cloud is not as recorded
        update net: `name` in the cloud is not as recorded
        create port: it is gone from the cloud
        ");

        harness.up(Request { refresh: true, ..Request::default() }).await?;
        assert_eq!(held(harness, &net)["name"], "backend");
        assert_eq!(
            held(harness, &harness.id("floating").await?)["port_id"],
            harness.id("port").await?
        );
        assert!(harness.engine()?.drift(&harness.key).await?.is_empty());
        Ok(())
    });
}

#[test]
fn drift_reads_many_resources_with_few_requests() {
    scenario(async |harness| {
        let member = "{type: OS::Neutron::Port, properties: {network: private}}";
        harness.up(stack(&format!("\n  ports: {{type: OS::Heat::ResourceGroup, properties: {{count: 60, resource_def: {member}}}}}"))).await?;
        harness.sandbox.clear_requests();
        assert!(harness.engine()?.drift(&harness.key).await?.is_empty());
        assert!(harness.sandbox.request_count() <= 4, "{:#?}", harness.sandbox.requests());
        Ok(())
    });
}
