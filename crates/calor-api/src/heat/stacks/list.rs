//! Lists of stacks: filters, order and pages.

use std::cmp::Ordering;

use axum::response::Response;
use calor_engine::StackQuery;
use serde_json::{Value as Json, json};

use super::show::{details, summary};
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::{link, ok};
use crate::service::{Access, Stack};

pub(crate) async fn brief(call: Call) -> Result<Response> {
    list(&call, |stack| {
        let mut described = summary(&call, stack);
        // Heat's list has no description, and null for no tags.
        described["description"] = "".into();
        if stack.metadata.tags.is_empty() {
            described["tags"] = Json::Null;
        }
        described
    })
    .await
}

pub(crate) async fn detailed(call: Call) -> Result<Response> {
    list(&call, |stack| details(&call, stack)).await
}

async fn list(call: &Call, describe: impl Fn(&Stack) -> Json) -> Result<Response> {
    let mut stacks = candidates(call).await?;
    let (keys, is_descending) = (call.all("sort_keys"), call.is_descending()?);
    let order = |left: &Stack, right: &Stack| {
        let by_key =
            keys.iter().fold(Ordering::Equal, |order, key| order.then(compare(key, left, right)));
        let order = by_key.then((left.created_at(), left.id).cmp(&(right.created_at(), right.id)));
        if is_descending { order.reverse() } else { order }
    };
    stacks.sort_by(order);
    let hidden =
        if call.is_set("show_hidden")? { &[][..] } else { &call.service.settings.hidden_tags };
    let is_wanted = |stack: &Stack| passes_filters(call, stack, hidden);
    let count = stacks.iter().filter(|stack| is_wanted(stack)).count();
    let marker = call.one("marker");
    if let Some(marker) = marker.filter(|id| !stacks.iter().any(|stack| Ok(stack.id) == id.parse()))
    {
        // A stack that was deleted since its page was read still marks its place in the order.
        let gone = call.service.stack_by_id(&call.caller, marker).await?;
        let gone = gone.ok_or_else(|| ApiError::no_stack(marker))?;
        stacks.retain(|stack| order(stack, &gone).is_gt());
    }
    let page = call.page(stacks, |stack| stack.id.to_string(), is_wanted)?;

    let described = page.iter().map(|stack| {
        let mut described = describe(stack);
        if call.caller.access == Access::Admin || call.one("global_tenant").is_some() {
            described["project"] = stack.top.project_id.as_str().into();
        }
        described
    });
    let mut body = json!({"stacks": described.collect::<Vec<_>>()});
    let is_full = call.count("limit")? == Some(page.len());
    if let Some(last) = page.last().filter(|_| is_full) {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(call.query().iter().filter(|(name, _)| name != "marker"));
        let query = query.append_pair("marker", &last.id.to_string()).finish();
        body["links"] = json!([link("next", format!("{}{}?{query}", call.root, call.uri.path()))]);
    }
    if call.is_set("with_count")? {
        body["count"] = count.into();
    }
    ok(body)
}

/// As in Heat, an administrator sees every project's. `openstack stack list --long` asks for
/// `global_tenant` whoever runs it, so anyone else gets their own project's, and no refusal.
async fn candidates(call: &Call) -> Result<Vec<Stack>> {
    let (service, is_admin) = (&call.service, call.caller.access == Access::Admin);
    call.flag("global_tenant")?;
    let project_id = Some(call.caller.project_id.as_str()).filter(|_| !is_admin);
    let (mut stacks, show_nested) = (Vec::new(), call.is_set("show_nested")?);
    for top in service.stacks_in_reach(&call.caller).await?.into_iter().map(Stack::new) {
        if show_nested {
            stacks.extend(service.descendants(&top).await?);
        }
        stacks.push(top);
    }
    if call.is_set("show_deleted")? {
        stacks.extend(
            service.select(StackQuery::Deleted(project_id)).await?.into_iter().map(Stack::new),
        );
    }
    Ok(stacks)
}

fn passes_filters(call: &Call, stack: &Stack, hidden: &[String]) -> bool {
    let (status, tags) = (stack.status(), &stack.metadata.tags);
    let has = |tag: &str| tags.iter().any(|own| own == tag);
    let has_all = |name| call.one(name).map(|list| list.split(',').all(has));
    let has_any = |name| call.one(name).map(|list| list.split(',').any(has));
    let parent = stack.parent.map(|id| id.to_string()).unwrap_or_default();
    (call.admits("status", status.phase.name()) || call.admits("status", &status.to_string()))
        && call.admits("action", status.action.name())
        && call.admits("id", &stack.id.to_string())
        && call.admits("name", &stack.name)
        && call.admits("tenant", &stack.top.project_id)
        && call.admits("username", stack.metadata.owner.as_deref().unwrap_or_default())
        && call.admits("owner_id", &parent)
        && has_all("tags") != Some(false)
        && has_any("tags_any") != Some(false)
        && has_all("not_tags") != Some(true)
        && has_any("not_tags_any") != Some(true)
        && !hidden.iter().any(|tag| has(tag))
}

/// Heat passes over a key that it does not know.
fn compare(key: &str, left: &Stack, right: &Stack) -> Ordering {
    match key {
        "stack_name" => left.name.cmp(&right.name),
        "stack_status" => left.status().phase.name().cmp(right.status().phase.name()),
        "creation_time" => left.created_at().cmp(&right.created_at()),
        "updated_time" => left.updated_at().cmp(&right.updated_at()),
        _ => Ordering::Equal,
    }
}
