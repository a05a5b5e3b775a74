//! The functions that only the CloudFormation formats and the first versions of HOT have.

use std::collections::BTreeMap;

use calor_model::{Data, Expr, Value, did_you_mean, python};

use super::call::{Call, Outcome, item_at};
use super::marks::{marked, unknown_among, unknown_in};
use super::{Mistake, Site};

pub(super) fn find_in_map(site: &Site) -> Result<Expr, Mistake> {
    let mappings = site.context.mappings.clone();
    site.call(site.exactly::<3>()?, move |call, path| {
        if let Some(unknown) = unknown_in(&path) {
            return Ok(unknown);
        }
        let found = path.iter().enumerate().try_fold(&mappings, |value, (index, key)| {
            let name = key.as_str();
            name.and_then(|name| value.get(name)).or(item_at(value.items(), key)).ok_or_else(|| {
                let hint = name.and_then(|name| did_you_mean(name, value.entries().keys()));
                call.error(format!("did not find {} in `Mappings`", key.brief()))
                    .with_hint(hint.filter(|_| !key.is_secret()))
                    .at(call.span(index, &[]))
            })
        })?;
        Ok(marked(found.clone(), &path))
    })
}

pub(super) fn availability_zones(site: &Site) -> Result<Expr, Mistake> {
    site.call([], |call, []| Ok(call.scope.availability_zones()))
}

pub(super) fn select(site: &Site) -> Result<Expr, Mistake> {
    site.call(site.exactly()?, |call, [index, collection]| {
        let unknown = unknown_among([&index, &collection]);
        unknown.map_or_else(|| Ok(selected(call, &index, &collection)?.marked_like(&index)), Ok)
    })
}

/// As in Heat the text is left as it is, since whatever sends it to Nova encodes it.
pub(super) fn base64(site: &Site) -> Result<Expr, Mistake> {
    site.call([site.arguments.clone()], |call, [text]| {
        if !text.is_unknown() {
            call.text(&text, "its argument")?;
        }
        Ok(text)
    })
}

pub(super) fn members(site: &Site) -> Result<Expr, Mistake> {
    let arguments = site.exactly::<3>()?;
    if let Some(name) =
        arguments[..2].iter().find(|name| name.constant().and_then(Value::as_str).is_none())
    {
        return Err(site.wrong_shape(name, "the name of a field", "a string"));
    }
    site.call(arguments, |call, [key_field, value_field, list]| {
        if let Some(unknown) = unknown_in([&list]) {
            return Ok(unknown);
        }
        let mut members = BTreeMap::<u64, BTreeMap<&str, &str>>::new();
        for item in call.list(&list, "its members")? {
            let (path, value) = (call.text(item, "each member")?.split_once('='))
                .ok_or_else(|| call.misuse("needs a `=` in each member"))?;
            if let Some((index, field)) =
                path.strip_prefix(".member.").and_then(|rest| rest.split_once('.'))
                && let Ok(index) = index.parse()
            {
                members.entry(index).or_default().insert(field, value);
            }
        }
        let pairs = members.values().filter_map(|member| {
            Some((*member.get(key_field.as_str()?)?, *member.get(value_field.as_str()?)?))
        });
        Ok(Value::map(pairs).marked_like(&list))
    })
}

fn selected(call: &Call, index: &Value, collection: &Value) -> Outcome {
    let collection = match collection.as_str() {
        Some("") => Value::NULL,
        Some(text) => python::loads(text)
            .map_err(|error| {
                call.error(format!("reads a string as JSON, and in this one {error}"))
            })?
            .marked_like(collection),
        None => collection.clone(),
    };
    let found = match collection.data() {
        Data::Null => None,
        Data::Map(map) => map.get(call.text(index, "the index of a map")?),
        _ => {
            let items = call.list(&collection, "what it selects from")?;
            let number = python::to_int(index);
            item_at(
                items,
                &number
                    .ok_or_else(|| call.wrong_kind(index, "the index of a list", "an integer"))?,
            )
        }
    };
    Ok(found.cloned().unwrap_or_else(|| "".into()))
}
