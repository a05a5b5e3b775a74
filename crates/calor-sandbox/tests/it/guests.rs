//! Servers that boot, with the test in the supervisor's place.

use std::time::Duration;

use calor_guests::{Cloud, Outbound, Power, Report, Server, World};
use calor_sandbox::{Account, Agent, Guests, Options, Sandbox};
use serde_json::{Value, json};

use crate::client::Client;

struct Rig {
    client: Client,
    agent: Agent,
    world: World,
    sandbox: Sandbox,
    _folder: tempfile::TempDir,
}

impl Rig {
    async fn new(options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let guests = Guests { supervisor: Vec::new(), boot: Some(Outbound::None) };
        let options =
            Options { folder: Some(folder.path().into()), guests, ..options.parse().unwrap() };
        let sandbox = Sandbox::new(options).unwrap();
        sandbox.set_disk("cirros", Some("key")).unwrap();
        let client = Client::of(&sandbox, Account::Member).await;
        Self {
            client,
            agent: Agent::new(sandbox.clone()),
            world: World::default(),
            sandbox,
            _folder: folder,
        }
    }

    fn server(&mut self) -> Server {
        if let Some(world) = self.agent.world().unwrap() {
            self.world = world;
        }
        self.world.servers[0].clone()
    }

    /// Gives the status that the server comes to.
    async fn report(&mut self, report: Report) -> Value {
        let server = self.server();
        self.agent.report(&server, report).unwrap();
        self.status(&server).await
    }

    async fn status(&self, server: &Server) -> Value {
        tokio::time::sleep(Duration::from_secs(60)).await;
        self.client.get(&format!("compute/servers/{}", server.id)).await.body["server"]["status"]
            .clone()
    }

    async fn act(&mut self, action: Value) -> Server {
        let target = format!("compute/servers/{}/action", self.server().id);
        assert_eq!(self.client.post(&target, action).await.status, 202);
        self.server()
    }
}

#[tokio::test(start_paused = true)]
async fn each_task_waits_for_the_guest() {
    let mut rig = Rig::new("").await;
    rig.client.boot().await;
    let first = rig.server();
    assert_eq!(
        (first.power, first.memory_mib, first.image.as_deref()),
        (Power::On, 512, Some("key"))
    );
    assert_eq!(rig.status(&first).await, "BUILD");
    assert_eq!(rig.report(Report::Done).await, "ACTIVE");

    let resized = rig.act(json!({"resize": {"flavorRef": "2"}})).await;
    assert_eq!(
        (resized.boot, resized.disk, resized.memory_mib),
        (first.boot + 1, first.disk, 2048)
    );
    // What was said of an earlier task does not end this one.
    rig.agent.report(&first, Report::Done).unwrap();
    assert_eq!(rig.status(&first).await, "RESIZE");
    assert_eq!(rig.report(Report::Done).await, "VERIFY_RESIZE");
    assert_eq!(rig.act(json!({"revertResize": null})).await.memory_mib, 512);
    assert_eq!(rig.report(Report::Done).await, "ACTIVE");

    let image = &rig.sandbox.disks().unwrap()[0].id;
    assert_eq!(rig.act(json!({"rebuild": {"imageRef": image}})).await.disk, first.disk + 1);
    assert_eq!(rig.report(Report::Done).await, "ACTIVE");
    assert_eq!(rig.report(Report::PoweredOff).await, "SHUTOFF");
    assert_eq!(rig.act(json!({"os-start": null})).await.power, Power::On);
    assert_eq!(rig.report(Report::Failed("no room".into())).await, "ERROR");

    rig.client.send("DELETE", &format!("compute/servers/{}", first.id), &[], &Value::Null).await;
    assert_eq!(rig.status(&first).await, "ERROR");
    assert_eq!(rig.report(Report::Done).await, Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_guest_gets_its_address_and_the_way_to_the_outside() {
    let mut rig = Rig::new("").await;
    rig.client.boot().await;
    let server = rig.server();
    let (port, file) =
        (&server.ports[0], &server.config_drive["openstack/latest/network_data.json"]);
    let data: Value = serde_json::from_slice(file).unwrap();
    let address = port.addresses[0].to_string();
    assert_eq!(data["links"][0]["ethernet_mac_address"], port.mac.to_string());
    assert_eq!(data["networks"][0]["ip_address"], address);
    assert_eq!(
        data["networks"][0]["routes"],
        json!([
            {"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "10.0.0.1"},
            {"network": "198.19.255.254", "netmask": "255.255.255.255", "gateway": address},
        ])
    );
    // The default group admits its members, and so far this port is the only one.
    let ingress = &port.security.as_ref().unwrap().ingress;
    let remotes: Vec<_> =
        ingress.iter().flat_map(|rule| &rule.remotes).map(|it| it.to_string()).collect();
    assert_eq!(remotes, [format!("{address}/32")]);
    let gateways: Vec<_> =
        rig.world.networks.iter().flat_map(|it| &it.gateways).map(|it| it.to_string()).collect();
    assert_eq!((rig.world.routers.len(), gateways), (1, vec!["198.18.0.1/16".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn what_cannot_boot_is_refused() {
    let rig = Rig::new("overcommit=0.000001").await;
    assert_eq!(rig.client.boot().await.status, 403);
    let rig = Rig::new("").await;
    rig.sandbox.set_disk("cirros", None).unwrap();
    let answer = rig.client.boot().await;
    assert!(answer.body.to_string().contains("has no disk"), "{answer:?}");
}
