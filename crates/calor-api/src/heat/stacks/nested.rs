//! An update of a nested stack by itself. It is an operation of the top stack that is confined as
//! a resize is, and leaves an [`Amendment`] with the module.

use axum::http::Method;
use calor_engine::{
    Amendment, Goal, Phase, Request, Resize, ResourceRecord, amendment_of, to_secret,
};
use calor_hot::describe::{self, formats, part};
use calor_model::{Map, Value, python};
use calor_resources::scaling::unrest;
use calor_source::Source;

use super::request::as_sent;
use super::source::{amended_template, environment_of, template_in, template_of};
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::Fields;
use crate::service::{Contents, Stack};

pub(super) async fn read_update(
    call: &Call,
    stack: &Stack,
    module: &ResourceRecord,
    body: &Value,
) -> Result<Request> {
    require_rest(stack)?;
    refuse_options(stack, body)?;
    let (top, mut contents) = (call.service.source(&stack.top).await?, Contents::default());
    contents.expect(call.service.outline(&stack.top, None).await?.resources);
    let present = template_in(&top, &contents, stack);
    let is_patch = call.method == Method::PATCH;
    let keeps_template = is_patch && body["template"].is_null() && body["template_url"].is_null();
    let body = if keeps_template { body.with("template", present.clone()) } else { body.clone() };
    let given = as_sent(call, &body, None).await?;
    ApiError::of_mistakes(&describe::environment_mistakes(&given)).map_or(Ok(()), Err)?;
    refuse_other_files(stack, &top, &given)?;

    let template = template_of(&given, &given.template);
    let parameters = describe::environment(&given)["parameters"].clone();
    let is_nested = contents.outline_of(&module.address).is_some_and(|it| it.template.is_some());
    let amendment = if is_nested {
        let cleared = body.texts("clear_parameters")?.unwrap_or_default();
        let mut all = if is_patch { module.properties.entries().clone() } else { Map::new() };
        all.retain(|name, _| {
            (keeps_template || part(&template, "parameters").get(name).is_some())
                && !cleared.iter().any(|cleared| **cleared == **name)
        });
        all.extend(parameters.entries().clone());
        let sent = given.file(&given.template).map(|file| file.text().clone());
        let template = if keeps_template { amended_template(stack) } else { sent };
        Amendment::Nested { template, parameters: all.into() }
    } else if parameters.entries().is_empty() {
        let earlier = match amendment_of(module)? {
            Some(Amendment::Members(members)) => members,
            _ => Map::new(),
        };
        match keeps_template {
            true => Amendment::Members(earlier),
            false => Amendment::Members(changed_members(stack, &present, &template, earlier)?),
        }
    } else {
        return Err(unsupported(stack, "a group's stack has no parameters"));
    };
    let resize = Resize {
        group: module.address.clone(),
        data: module.data.clone(),
        amendment: Some(to_secret(&amendment)?),
        reason: "it is updated by itself".to_owned(),
    };
    Ok(Request { defer_refusals: true, ..Goal::Resize(resize).into() })
}

/// The operation goes by the top stack's stored template, and would apply what is left of that.
fn require_rest(stack: &Stack) -> Result<()> {
    let top = &stack.top;
    if top.is_deleted() {
        return Err(ApiError::no_stack(&stack.name));
    }
    top.require_sound()?;
    let Some(why) = unrest(top) else { return Ok(()) };
    Err(match top.status.phase {
        Phase::InProgress => ApiError::busy(format!("stack `{}` is {}", top.key.name, top.status)),
        _ => unsupported(stack, &why),
    })
}

fn refuse_options(stack: &Stack, body: &Value) -> Result<()> {
    let asked = ["tags", "timeout_mins"].into_iter().find(|name| python::truthy(&body[name]));
    let asked = asked.or((body.flag("converge")? == Some(true)).then_some("converge"));
    match asked.or((body.flag("disable_rollback")? == Some(false)).then_some("disable_rollback")) {
        Some(name) => Err(unsupported(stack, &format!("it has no `{name}` of its own"))),
        None => Ok(()),
    }
}

/// A client may send back what it was shown.
fn refuse_other_files(stack: &Stack, top: &Source, given: &Source) -> Result<()> {
    let is_own = |key: &str| key == given.template || given.environments.iter().any(|it| it == key);
    let mut files = given.files().filter(|(key, _)| !is_own(key));
    if let Some((key, _)) = files.find(|(key, file)| top.file(key) != Some(file)) {
        return Err(unsupported(
            stack,
            &format!("its files are the top stack's, and `{key}` differs"),
        ));
    }
    let (old, new) = (environment_of(top), describe::environment(given));
    for section in ["resource_registry", "parameter_defaults"] {
        let is_other = |(name, value): (&calor_model::Name, &Value)| {
            python::truthy(value) && old[section][name] != *value
        };
        if new[section].entries().iter().any(is_other) {
            return Err(unsupported(stack, &format!("its `{section}` is the top stack's")));
        }
    }
    Ok(())
}

/// `changes` with each property in which the template that was `sent` differs from the `present` one.
fn changed_members(stack: &Stack, present: &Value, sent: &Value, mut changes: Map) -> Result<Map> {
    let refuse = |what: &str| {
        unsupported(stack, &format!("only its members' properties can change, and {what}"))
    };
    let is_known = |key: &str| ["heat_template_version", "description", "resources"].contains(&key);
    if let Some(section) = sent.entries().keys().find(|key| !is_known(key)) {
        return Err(refuse(&format!("the template has `{section}`")));
    }
    let members = present["resources"].entries();
    if sent["resources"].entries().len() != members.len() {
        return Err(refuse(&format!("the template does not have its {} members", members.len())));
    }
    for (name, old) in members {
        let shown = stack.name_of(name);
        let new = &sent["resources"][&shown];
        let rest = |member: &Value| member.without("properties");
        if rest(new) != rest(old)
            || !(new["properties"].as_map().is_some() || new["properties"].is_null())
        {
            return Err(refuse(&format!("`{shown}` is missing, or differs otherwise")));
        }
        let (old, new) = (&old["properties"], &new["properties"]);
        for key in old.entries().keys().chain(new.entries().keys()) {
            let value = unmasked(&new[key], &old[key]);
            if value == old[key] {
                continue;
            }
            if let Some(function) = function_in(&value) {
                return Err(refuse(&format!("only to plain values: `{shown}` calls `{function}`")));
            }
            let own = changes.entry(name.clone()).or_default();
            *own = own.with(key.clone(), value);
        }
    }
    Ok(changes)
}

/// What was shown masked, and comes back so, is what it was. What takes a secret's place is one.
fn unmasked(sent: &Value, held: &Value) -> Value {
    if !held.holds_secret() {
        sent.clone()
    } else if *sent == held.masked() {
        held.clone()
    } else if held.is_secret() {
        sent.clone().into_secret()
    } else if let Some(map) = sent.as_map() {
        Value::map(map.iter().map(|(key, item)| (key.clone(), unmasked(item, &held[key]))))
    } else {
        let mut held = held.items().iter();
        sent.map_children(|item| unmasked(item, held.next().unwrap_or(&Value::NULL)))
    }
}

fn function_in(value: &Value) -> Option<&'static str> {
    let only_key = value.entries().keys().next().filter(|_| value.entries().len() == 1);
    let own = only_key.and_then(|key| {
        let named = |format: describe::Format| {
            format.functions().find(|it| it.name == &**key && !it.is_only_for_conditions)
        };
        formats().into_iter().find_map(named)
    });
    own.map(|function| function.name).or_else(|| value.children().find_map(function_in))
}

fn unsupported(stack: &Stack, why: &str) -> ApiError {
    let (name, top) = (&stack.name, &stack.top.key.name);
    let message = format!("`{name}` cannot be updated so by itself: {why}; update stack `{top}`");
    ApiError::refused("NotSupported", message)
}
