//! A stack's resources as Heat lists them, and what else Heat can tell of each.

use async_trait::async_trait;
use calor_engine::{Failure, ForeignResource, ForeignStatus, FormerOwner, Phase};
use calor_model::{MASK, Value};
use calor_openstack::Service;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::client::{Heat, Listed, body, failure, parse_status, read as reply, unreadable};

/// Heat makes a top stack for a resource of this type, where calor nests one.
const REMOTE_STACK: &str = "OS::Heat::Stack";

struct HeatResource {
    heat: Heat,
    stack: Listed,
    resource: String,
}

/// Those that were begun, with all inside them. Two requests for each nested stack.
pub(super) fn read<'a>(
    heat: &'a Heat,
    stack: &'a Listed,
) -> BoxFuture<'a, Result<Vec<ForeignResource>, Failure>> {
    async move {
        let (listing, mut resources) = (reply(&heat.get(stack, &["resources"])).await?, Vec::new());
        for shown in listing["resources"].as_list().ok_or_else(unreadable)? {
            if shown["resource_status"].as_str() != Some("INIT_COMPLETE") {
                resources.push(resource(heat, stack, shown).await?);
            }
        }
        // A failed update leaves what it was replacing beside the replacement.
        let mut names = std::collections::HashSet::new();
        if let Some(twin) = resources.iter().find(|it| !names.insert(it.name.clone())) {
            let failure = Failure::new(format!("`{}` is there twice, half replaced", twin.name));
            return Err(failure.with_hint("complete an update in Heat first".to_owned()));
        }
        resources.sort_by_key(|it| (it.state.created_at, it.name.len(), it.name.clone()));
        Ok(resources)
    }
    .boxed()
}

async fn resource(heat: &Heat, stack: &Listed, shown: &Value) -> Result<ForeignResource, Failure> {
    let name = shown["resource_name"].as_str().ok_or_else(unreadable)?;
    let physical_id = shown["physical_resource_id"].as_str().filter(|id| !id.is_empty());
    if physical_id == Some(MASK) {
        return Err(Failure::new(format!("the id of `{name}` is not shown to this user")));
    }
    let former_owner =
        HeatResource { heat: heat.clone(), stack: stack.clone(), resource: name.to_owned() };
    let mut resource = ForeignResource {
        name: name.into(),
        physical_id: physical_id.map(str::to_owned),
        state: parse_status(shown, "resource")?,
        stack_name: None,
        members: Vec::new(),
        former_owner: Box::new(former_owner),
    };
    require_idle(&resource.state, &format!("`{name}` of `{}`", stack.name))?;
    let nested = match (nested_stack(stack, shown), physical_id) {
        (None, Some(id)) if shown["resource_type"].as_str() == Some(REMOTE_STACK) => {
            let elsewhere =
                || Failure::new(format!("`{name}` is a stack in another region or cloud"));
            Some(heat.list(Some(id)).await?.pop().ok_or_else(elsewhere)?)
        }
        (nested, _) => nested,
    };
    if let Some(nested) = nested {
        let own = parse_status(&heat.show(&nested).await?, "stack")?;
        require_idle(&own, &format!("its nested stack `{}`", nested.name))?;
        (resource.state.created_at, resource.state.updated_at) = (own.created_at, own.updated_at);
        resource.members = read(heat, &nested).await?;
        resource.stack_name = Some(nested.name);
    }
    Ok(resource)
}

/// Only the link's last two parts are used: no request goes where a reply points.
fn nested_stack(around: &Listed, resource: &Value) -> Option<Listed> {
    let links = resource["links"].items();
    let link = links.iter().find(|link| link["rel"].as_str() == Some("nested"))?;
    let mut parts = link["href"].as_str()?.rsplit('/');
    let id = parts.next()?.parse().ok()?;
    let name = percent_encoding::percent_decode_str(parts.next()?).decode_utf8().ok()?.into_owned();
    Some(Listed { name, id, project_id: around.project_id.clone() })
}

fn require_idle(state: &ForeignStatus, what: &str) -> Result<(), Failure> {
    if state.status.phase != Phase::InProgress {
        return Ok(());
    }
    let failure = Failure::new(format!("{what} is {} in Heat", state.status));
    Err(failure.with_hint("import the stack once that has ended".to_owned()))
}

#[async_trait]
impl FormerOwner for HeatResource {
    async fn attribute(&self, name: &str) -> Result<Value, Failure> {
        let request = self.heat.get(&self.stack, &["resources", &self.resource]);
        let value =
            reply(&request.query("with_attr", name)).await?["resource"]["attributes"][name].clone();
        match value.as_str() {
            Some(MASK) => Err(Failure::new(format!("its `{name}` is not shown to this user"))),
            _ => Ok(value),
        }
    }

    async fn metadata(&self) -> Result<Value, Failure> {
        let request = self.heat.get(&self.stack, &["resources", &self.resource, "metadata"]);
        Ok(reply(&request).await?["metadata"].clone())
    }

    async fn document(&self, kind: &str, id: &str) -> Result<Value, Failure> {
        let request = self.heat.0.get(Service::Orchestration, [&format!("{kind}s"), id]);
        match request.optional().await.map_err(failure)? {
            Some(response) => Ok(body(&response)?[kind].clone()),
            None => Ok(Value::NULL),
        }
    }
}
