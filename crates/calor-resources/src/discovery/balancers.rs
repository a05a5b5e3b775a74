//! Load balancers and their parts.

use serde_json::Value as Json;

use super::networks::Layout;
use super::survey::{Kind, Survey, omit};
use crate::cloud::{Outcome, Text};

const BALANCER: Kind = ("OS::Octavia::LoadBalancer", "balancer");
const POOL: Kind = ("OS::Octavia::Pool", "pool");
const MEMBER: Kind = ("OS::Octavia::PoolMember", "member");
const MONITOR: Kind = ("OS::Octavia::HealthMonitor", "monitor");
const LISTENER: Kind = ("OS::Octavia::Listener", "listener");
const POLICY: Kind = ("OS::Octavia::L7Policy", "policy");
const RULE: Kind = ("OS::Octavia::L7Rule", "l7 rule");

pub(super) async fn read(survey: &mut Survey<'_>, layout: &Layout) -> Outcome {
    let balancers = survey.list(BALANCER, "").await?;
    if balancers.is_empty() {
        return Ok(());
    }
    for item in &balancers {
        let is_pinned = layout.is_pinned(survey, item["vip_subnet_id"].str());
        let chosen: &[&str] = if is_pinned { &[] } else { &["vip_address"] };
        if survey.claim(item) && survey.add(BALANCER, item, |it| omit(it, chosen))?.is_some() {
            let (port, id) = (item["vip_port_id"].str().to_owned(), item["id"].str().to_owned());
            survey.attributes.insert(port, (id, "vip_port_id"));
        }
    }
    for pool in parts(survey, POOL, "", "loadbalancer", |it| &it["loadbalancers"][0]["id"]).await? {
        parts(survey, MEMBER, &pool, "pool", |_| &Json::Null).await?;
    }
    parts(survey, MONITOR, "", "pool", |it| &it["pools"][0]["id"]).await?;
    parts(survey, LISTENER, "", "loadbalancer", |it| &it["loadbalancers"][0]["id"]).await?;
    for policy in parts(survey, POLICY, "", "listener", |it| &it["listener_id"]).await? {
        parts(survey, RULE, &policy, "l7policy", |_| &Json::Null).await?;
    }
    Ok(())
}

/// Adds the parts of a kind, and gives their ids. `property` names the whole: `parent`, or else
/// what `whole` reads from the item.
async fn parts(
    survey: &mut Survey<'_>,
    kind: Kind,
    parent: &str,
    property: &str,
    whole: fn(&Json) -> &Json,
) -> Outcome<Vec<String>> {
    let mut items = survey.list_free(kind, parent).await?;
    // Policies apply in the order in which they are made.
    items.sort_by_key(|item| item["position"].as_i64());
    let (mut added, mut last) = (Vec::new(), std::collections::HashMap::new());
    for item in &items {
        let (id, whole) = (item["id"].str(), whole(item).text().unwrap_or(parent));
        if let Some(entry) = survey.add(kind, item, |it| it.with(property, whole))? {
            entry
                .after
                .extend(last.insert(whole, id).filter(|_| kind == POLICY).map(str::to_owned));
            survey.join(id, whole);
            added.push(id.to_owned());
        }
    }
    Ok(added)
}
