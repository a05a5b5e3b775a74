//! What answers in a service's place never makes a resource count as gone.

use calor_sandbox::{Fault, Faults};
use serde_json::json;

use super::harness::Harness;

#[tokio::test(start_paused = true)]
async fn a_proxys_404_deletes_nothing_and_forgets_nothing() {
    for (resource, path) in [
        ("{type: 'OS::Cinder::Volume', properties: {size: 1}}", "/volume/"),
        ("{type: 'OS::Neutron::Net'}", "/network/"),
        ("{type: 'OS::Nova::KeyPair', properties: {name: k, public_key: ~~}}", "/compute/"),
        ("{type: 'OS::Swift::Container'}", "/object-store/"),
    ] {
        let harness = Harness::sandbox("");
        let key = harness.inventory()["keypairs"][0]["public_key"].to_string();
        let before = harness.counts();
        harness.up(&format!("resources: {{it: {}}}", resource.replace("~~", &key))).await;
        let (id, held) = (harness.id("it").await, harness.counts());
        harness.cloud().aim(Fault::ProxyNotFound, "*", path, usize::MAX);
        let said = harness.failing(None).await;
        assert!(said.contains("something else answered for the `"), "{said}");
        assert_eq!((harness.id("it").await, harness.counts()), (id, held));
        harness.cloud().set_faults(Faults::default());
        harness.down().await;
        assert_eq!(harness.counts(), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_without_its_key_does_not_list_no_members() {
    let harness = Harness::sandbox("");
    let router = harness.inventory()["routers"][0]["id"].clone();
    let routes = "[{destination: 10.9.0.0/24, nexthop: 10.0.0.9}]";
    let properties = format!("{{router: {router}, routes: {routes}}}");
    harness
        .up(&format!(
            "resources: {{it: {{type: 'OS::Neutron::ExtraRouteSet', properties: {properties}}}}}"
        ))
        .await;
    harness.rewrite_replies(|_, reply| *reply = json!({"status": "maintenance"}));
    let said = harness.failing(None).await;
    assert!(said.contains("the reply has no `router`"), "{said}");
    harness.rewrite_replies(|_, _| ());
    harness.down().await;
    assert_eq!(harness.inventory()["routers"][0]["routes"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_search_for_a_stack_passes_over_a_missing_extension_but_not_an_outage() {
    use calor_engine::Catalog;

    let harness = Harness::sandbox("without=router");
    assert_eq!(harness.marked().await, [""; 0]);
    let routers = harness.cloud().requests().into_iter().filter(|it| it.path.ends_with("/routers"));
    assert_eq!(routers.map(|it| it.status).collect::<Vec<_>>(), [Some(404)]);

    harness.cloud().aim(Fault::ProxyNotFound, "*", "/volume/", usize::MAX);
    let catalog = calor_resources::Resources::new(harness.session.clone());
    let said = catalog.find_stack("a", &catalog.names()).await.unwrap_err().message;
    assert!(said.starts_with("something else answered for the `block-storage` service"), "{said}");
}
