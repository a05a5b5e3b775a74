//! What goes wrong on demand.

use std::time::Duration;

use calor_sandbox::{Account, Fault, Faults};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::client::{cloud, held};

#[tokio::test(start_paused = true)]
async fn each_fault_has_its_answer_and_its_effect() {
    // The status, then how many networks the request has made at once and a second later.
    let cases = [
        (Fault::TooManyRequests, 429, 0, 0),
        (Fault::InternalError, 500, 0, 0),
        (Fault::Unavailable, 503, 0, 0),
        (Fault::ProxyNotFound, 404, 0, 0),
        (Fault::GatewayTimeout, 504, 1, 1),
        (Fault::Dropped, 0, 0, 0),
        (Fault::LostReply, 0, 1, 1),
        (Fault::Late, 0, 0, 1),
        (Fault::ExpiredToken, 401, 0, 0),
        (Fault::Quota, 409, 0, 0),
    ];
    for case @ (fault, ..) in cases {
        let (sandbox, client) = cloud("").await;
        sandbox.aim(fault, "POST", "/networks", 1);
        assert_eq!(client.get("network/v2.0/networks").await.status, 200);
        let (status, at_once) =
            (client.create_network().await.status, held(&sandbox, "networks") - 1);
        sleep(Duration::from_secs(1)).await;
        assert_eq!((fault, status, at_once, held(&sandbox, "networks") - 1), case);
        assert_eq!(sandbox.requests().last().unwrap().fault, Some(fault));
        assert_eq!(
            client.create_network().await.status,
            if fault == Fault::ExpiredToken { 401 } else { 201 }
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_in_error_says_why_and_holds_its_port() {
    let (sandbox, client) = cloud("fault.server_error=1").await;
    let (ports, created) = (held(&sandbox, "ports"), client.boot().await);
    sleep(Duration::from_secs(1)).await;
    let server =
        &client.get(&format!("compute/servers/{}", created.id("server"))).await.body["server"];
    assert_eq!((&server["status"], &server["fault"]["code"]), (&json!("ERROR"), &json!(500)));
    assert_eq!(held(&sandbox, "ports"), ports + 1);
}

#[tokio::test]
async fn a_short_list_leaves_out_what_exists() {
    let (sandbox, client) = cloud("").await;
    sandbox.aim(Fault::ShortList, "*", "/routers", 1);
    assert_eq!(client.get("network/v2.0/routers").await.body["routers"], json!([]));
    assert_eq!(client.get("network/v2.0/routers").await.body["routers"][0]["name"], "router");
}

#[tokio::test(start_paused = true)]
async fn a_seed_decides_faults_and_ids() {
    async fn history(seed: u64) -> Vec<(u16, Value)> {
        let (sandbox, client) = cloud(&format!("seed={seed}")).await;
        sandbox.set_faults(Faults::transient(0.1).with(Fault::ExpiredToken, 0.0));
        let mut history = Vec::new();
        for _ in 0..30 {
            let answer = client.create_network().await;
            history.push((answer.status, answer.body["network"]["id"].clone()));
        }
        history
    }
    let first = history(1).await;
    assert!(first.iter().any(|step| step.0 == 201) && first.iter().any(|step| step.0 != 201));
    assert_eq!(first, history(1).await);
    assert_ne!(first, history(2).await);
}

#[tokio::test(start_paused = true)]
async fn past_the_rate_a_client_is_told_to_wait() {
    let (_, client) = cloud("rate=2").await;
    assert_eq!(client.create_network().await.status, 201);
    let refused = client.create_network().await;
    assert_eq!((refused.status, refused.headers["retry-after"].to_str().unwrap()), (429, "1"));
    sleep(Duration::from_secs(1)).await;
    assert_eq!(client.create_network().await.status, 201);
}

#[tokio::test(start_paused = true)]
async fn each_service_refuses_a_quota_in_its_own_way() {
    let (sandbox, client) = cloud("quota.network=1,quota.instances=0,quota.gigabytes=5").await;
    let network = client.create_network().await;
    assert_eq!((network.status, &network.body["NeutronError"]["type"]), (409, &json!("OverQuota")));
    assert_eq!(client.boot().await.body["forbidden"]["code"], 403);
    let volume = client.post("volumev3/volumes", json!({"volume": {"size": 6}})).await;
    assert_eq!((volume.status, volume.headers["retry-after"].to_str().unwrap()), (413, "0"));

    let admin = crate::client::Client::of(&sandbox, Account::Admin).await;
    let target = format!("network/v2.0/quotas/{}", Account::Member.project_id());
    assert_eq!(
        admin.send("PUT", &target, &[], &json!({"quota": {"network": 2}})).await.status,
        200
    );
    assert_eq!(client.create_network().await.status, 201);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_server_and_then_its_port_can_linger() {
    let (sandbox, client) = cloud("boot=0,reclaim=10s,linger=10s").await;
    let (ports, created) = (held(&sandbox, "ports"), client.boot().await);
    let target = format!("compute/servers/{}", created.id("server"));
    client.send("DELETE", &target, &[], &Value::Null).await;
    assert_eq!(client.get(&target).await.body["server"]["status"], "SOFT_DELETED");
    sleep(Duration::from_secs(15)).await;
    assert_eq!((client.get(&target).await.status, held(&sandbox, "ports")), (404, ports + 1));
    sleep(Duration::from_secs(10)).await;
    assert_eq!(held(&sandbox, "ports"), ports);
}
