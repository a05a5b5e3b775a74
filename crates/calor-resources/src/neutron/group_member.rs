use async_trait::async_trait;
use calor_core::{Job, Relations};
use calor_model::Value;
use calor_openstack::collections::PORTS;
use calor_openstack::{Service, Session};
use serde_json::{Value as Json, json};

use super::ports_of;
use crate::cloud::earlier::Occupant;
use crate::cloud::{Definition, Items, Link, Linked, Outcome, Text, Work, despite_conflicts};

pub(super) const SECURITY_GROUP_MEMBER: Definition = Definition {
    validate: |checks| checks.exactly_one(&["port", "server"]),
    // A port's groups are read, changed and written back whole.
    relations: |link| Relations {
        queues: vec![link["port"].clone(), link["server"].clone()],
        ..Relations::default()
    },
    ..Definition::new("Calor::SecurityGroupMember", &Linked(Member))
};

/// Whether a resource of the stack put the port in the group, which is then no drift.
pub(super) fn has_joined(job: &Job, port: &Json, group: &str) -> bool {
    link_ids(port, group).iter().any(|id| job.peer(id).is_some())
}

/// The ids of the links that would put the port in the group.
fn link_ids(port: &Json, group: &str) -> [String; 2] {
    let members = [("port", port["id"].str()), ("server", port["device_id"].str())];
    members.map(|(kind, id)| format!("{kind}:{id}:{group}"))
}

struct Member;

#[async_trait]
impl Link for Member {
    const SERVICE: Service = Service::Network;

    fn id(&self, link: &Value) -> String {
        let kind = if link["port"].text().is_some() { "port" } else { "server" };
        format!("{kind}:{}:{}", link[kind].str(), link["security_group"].str())
    }

    fn parse(&self, id: &str) -> Option<Value> {
        let (kind, rest) = id.split_once(':')?;
        let (member, group) = rest.split_once(':')?;
        Some(Value::map([(kind, member), ("security_group", group)]))
    }

    fn taken(&self, _: &Value) -> Option<String> {
        None
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let ports = ports(session, link).await?;
        Ok((!ports.is_empty() && ports.iter().all(|port| is_in(port, link))).then_some(Json::Null))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        set_membership(work.session, link, true, &[]).await
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        self.put_back(work, link, &Json::Null).await
    }

    /// Its state is the ports that are in the group already.
    async fn occupant(&self, work: &Work<'_>, link: &Value) -> Outcome<Option<Occupant>> {
        let mut members = ports(work.session, link).await?;
        members.retain(|port| is_in(port, link));
        let group = link["security_group"].str();
        let ids = members.iter().flat_map(|port| link_ids(port, group)).collect();
        Ok((!members.is_empty()).then(|| Occupant {
            what: format!("the place in security group {group}"),
            state: members.iter().map(|port| port["id"].clone()).collect(),
            ids,
            obstacle: None,
        }))
    }

    async fn put_back(&self, work: &Work<'_>, link: &Value, state: &Json) -> Outcome {
        set_membership(work.session, link, false, state.items()).await
    }
}

async fn set_membership(
    session: &Session,
    link: &Value,
    is_member: bool,
    spared: &[Json],
) -> Outcome {
    let group = link["security_group"].str();
    let is_due = |port: &&Json| is_in(port, link) != is_member && !spared.contains(&port["id"]);
    for port in ports(session, link).await?.iter().filter(is_due) {
        let others =
            port["security_groups"].items().iter().map(Text::str).filter(|it| *it != group);
        let changes =
            json!({"security_groups": others.chain(is_member.then_some(group)).collect::<Json>()});
        despite_conflicts(|| session.update(&PORTS, port["id"].str(), changes.clone())).await?;
    }
    Ok(())
}

/// A server's port with no security can be in no group.
async fn ports(session: &Session, link: &Value) -> Outcome<Vec<Json>> {
    if let Some(port) = link["port"].text() {
        return Ok(Vec::from_iter(session.show(&PORTS, port).await?));
    }
    let mut ports = ports_of(session, link["server"].str()).await?;
    ports.retain(|port| port["port_security_enabled"] != false);
    Ok(ports)
}

fn is_in(port: &Json, link: &Value) -> bool {
    port["security_groups"].items().iter().any(|group| group == link["security_group"].str())
}
