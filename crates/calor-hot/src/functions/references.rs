//! The functions that read parameters and resources.

use calor_model::{
    Data, DiagnosticKind, EvalError, Expr, ExprKind, MASK, Scope, Value, did_you_mean, python,
};

use super::call::{Call, Outcome, item_at};
use super::marks::{marked, unknown_among, unknown_in};
use super::{Mistake, Site, checked};
use crate::Purpose;
use crate::parameters::pseudo_names;
use crate::report::{one_of, quoted};
use crate::template::Context;
use crate::version::Version;

/// Heat's answer for `AWS::Region`, whatever the cloud.
const AWS_REGION: &str = "ap-southeast-1";

pub(super) fn get_param(site: &Site) -> Result<Expr, Mistake> {
    let context = site.context.clone();
    site.call([site.arguments.clone()], move |call, [arguments]| {
        let (name, path) = arguments.items().split_first().unwrap_or((&arguments, &[]));
        if let Some(unknown) = unknown_among([name]) {
            return Ok(unknown);
        }
        let value = parameter(call, &context, name)?;
        let found = unknown_in(path).or_else(|| path.iter().try_fold(value, step));
        Ok(marked(found.unwrap_or_else(|| "".into()), [&arguments]))
    })
}

pub(super) fn get_resource(site: &Site) -> Result<Expr, Mistake> {
    site.call_on_resource([site.arguments.clone()], |call, [name]| {
        if let Some(unknown) = unknown_among([&name]) {
            return Ok(unknown);
        }
        let found = call.scope.reference(call.text(&name, "a resource's name")?);
        found.map_err(|error| without_names(call, error, [&name]).at(call.span(0, &[])))
    })
}

pub(super) fn get_attr(site: &Site) -> Result<Expr, Mistake> {
    let (context, version) = (site.context.clone(), site.version());
    let is_letter = site
        .arguments
        .constant()
        .and_then(Value::as_str)
        .is_some_and(|name| name.chars().count() == 1);
    let arguments = match version {
        // Heat takes a string for the list of its letters.
        _ if is_letter && version >= Version::Liberty => Ok(std::slice::from_ref(site.arguments)),
        _ if version.is_cfn() => site.list(2..=2),
        _ if version < Version::Liberty => site.list(2..),
        _ => site.list(1..),
    }?;
    let [resource, attribute] = [0, 1].map(|index| match arguments.get(index) {
        Some(name) if name.constant().is_some() => name.clone(),
        // Heat works these out while it validates, so even in an output they must not fail.
        Some(name) => checked(name.clone(), |_, value| Ok(value)),
        None => Expr::literal(site.span.clone(), Value::NULL),
    });
    let takes_all = version >= Version::Liberty && attribute.constant().is_some_and(Value::is_null);
    let path = site.group(arguments.get(2..).unwrap_or_default());
    site.call_on_resource([resource, attribute, path], move |call, [resource, attribute, path]| {
        if let Some(unknown) = unknown_among([&resource, &attribute]) {
            return Ok(unknown);
        }
        let name = |value, role| call.text(value, role).map_err(EvalError::refusing_stack);
        let names = [&resource, &attribute, &path];
        let resource = name(&resource, "a resource's name")?;
        let found = if takes_all {
            call.scope.attributes(resource)
        } else {
            let attribute = name(&attribute, "an attribute's name")?;
            // Only later versions let a resource see the path, as a group does.
            if version <= Version::Icehouse {
                call.scope.attribute(resource, attribute, &[]).map(|all| all.select(path.items()))
            } else if call.reads(2, resource) {
                // Heat works a path out before its resource exists.
                let hint = "read both attributes whole, and pick the part with `yaql`";
                Err(call
                    .error(format!("cannot use `{resource}` in a path into `{resource}`"))
                    .with_hint(hint.to_owned()))
            } else {
                call.scope.attribute(resource, attribute, path.items())
            }
        };
        let is_attribute_at_fault = context.has_resource(resource) && !takes_all;
        let culprit = call.span(usize::from(is_attribute_at_fault), &[]);
        Ok(found.map_err(|error| without_names(call, error, names).at(culprit))?.marked_like(&path))
    })
}

/// `Ref` means a resource if there is one of that name, and otherwise a parameter.
pub(super) fn cfn_ref(site: &Site) -> Result<Expr, Mistake> {
    let context = site.context.clone();
    match site.arguments.kind() {
        _ if site.is_in_condition => {}
        ExprKind::Literal(name) if name.as_str().is_some_and(|name| context.has_resource(name)) => {
            return get_resource(site);
        }
        ExprKind::Literal(_) => {}
        _ => return Err(site.wrong_shape(site.arguments, "its argument", "a name")),
    }
    site.call([site.arguments.clone()], move |call, [name]| {
        unknown_among([&name]).map_or_else(|| parameter(call, &context, &name), Ok)
    })
}

pub(super) fn facade(site: &Site) -> Result<Expr, Mistake> {
    const PARTS: [&str; 3] = ["metadata", "deletion_policy", "update_policy"];
    let spelling =
        if site.definition.name == "resource_facade" { site.version() } else { Version::AwsCfn };
    let words = PARTS.map(|part| spelling.word(part));
    let part_named = move |name: &Value| {
        let text = name.as_str().unwrap_or_default();
        let part = PARTS.into_iter().zip(words).find(|(_, word)| *word == text);
        part.map(|(part, _)| part).ok_or_else(|| {
            let message = format!("a facade has no part {}", name.brief());
            EvalError::new(message).with_hint(one_of(text, &words)).refusing_stack()
        })
    };
    if let Some(Err(error)) = site.arguments.constant().map(part_named) {
        return Err((*error.at(site.arguments.span()).diagnostic).into());
    }
    let purpose = site.context.purpose;
    site.call([site.arguments.clone()], move |call, [name]| {
        if let Some(unknown) = unknown_among([&name]) {
            return Ok(unknown);
        }
        let part = part_named(&name)?;
        match call.scope.facade() {
            Some(facade) if !facade[part].is_null() => Ok(facade[part].clone()),
            Some(_) if part == "deletion_policy" => Ok("Delete".into()),
            Some(_) => Ok(Value::empty_map()),
            None if purpose == Purpose::Validate => Ok(Value::unknown()),
            None => Err(call.error("works only in a nested template").with_hint(
                "use this file as the `type` of a resource in another template".to_owned(),
            )),
        }
    })
}

/// What says that a name is missing would quote it, or offer one like it.
fn without_names<const N: usize>(call: &Call, error: EvalError, names: [&Value; N]) -> EvalError {
    match names.iter().any(|name| name.holds_secret()) {
        true => EvalError {
            refuses_stack: error.refuses_stack,
            ..call.error("finds nothing by the name that a secret gives")
        },
        false => error,
    }
}

fn parameter(call: &Call, context: &Context, name: &Value) -> Outcome {
    let text = call.text(name, "a parameter's name")?;
    let found = call.scope.parameter(text).or_else(|| pseudo(call.scope, context.version, text));
    found.ok_or_else(|| {
        let names = || {
            context
                .parameters
                .entries()
                .keys()
                .map(|name| &**name)
                .chain(pseudo_names(context.version))
        };
        let is_ref = call.definition.name == "Ref";
        let (kinds, hint) = if is_ref {
            let resources = context.resources.entries().keys().map(|name| &**name);
            ("parameter or resource", did_you_mean(text, names().chain(resources)))
        } else if context.has_resource(text) {
            ("parameter", Some("it is a resource: use `get_resource` or `get_attr`".to_owned()))
        } else {
            ("parameter", did_you_mean(text, names()))
        };
        let section = context.version.word("parameters");
        let kind = match is_ref {
            true => DiagnosticKind::Other,
            false if name.is_secret() => DiagnosticKind::UndeclaredParameter(MASK.into()),
            false => DiagnosticKind::UndeclaredParameter(text.into()),
        };
        EvalError::new(format!("there is no {kinds} {}", quoted(text, name)))
            .with_kind(kind)
            .with_hint(format!("declare it under `{section}`"))
            .with_hint(hint.filter(|_| !name.is_secret()))
            .at(call.span(0, &[0.into()]))
    })
}

fn pseudo(scope: &dyn Scope, version: Version, name: &str) -> Option<Value> {
    let stack = pseudo_names(version).contains(&name).then(|| scope.stack())?;
    Some(match name {
        "OS::stack_id" => stack.id,
        "OS::project_id" => stack.project_id,
        "AWS::Region" => AWS_REGION.into(),
        "AWS::StackId" => stack.arn(),
        _ => stack.name,
    })
}

/// One step of a parameter's path. Unlike an attribute's, it reads text as an index.
fn step(value: Value, key: &Value) -> Option<Value> {
    match (value.data(), key.data()) {
        (Data::Unknown(_), _) => value.derived_unknown(),
        (Data::Map(map), _) => map.get(key.as_str()?).cloned(),
        (_, Data::Float(_)) => None,
        (Data::List(items), _) => item_at(items, &python::to_int(key)?).cloned(),
        _ => Some(value.select(&[python::to_int(key)?])).filter(|letter| !letter.is_null()),
    }
}
