//! `calor validate --coverage`: how many of some templates use only types that calor implements.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use calor_model::schema::Support;
use calor_model::{Name, Program};
use calor_resources::Resources;
use serde_json::json;

use crate::Exit;
use crate::options::Options;
use crate::render::table::table;
use crate::terminal::{self, PLAIN, Text};

/// None if the template is not valid.
pub(super) fn types_used(program: &Program, catalog: Arc<Resources>) -> Option<BTreeSet<Name>> {
    let (diagnostics, types) = calor_engine::validate_with_types(program, catalog);
    diagnostics.iter().all(|it| !it.is_error()).then_some(types)
}

pub(super) fn report(
    templates: &[String],
    usages: Vec<Option<BTreeSet<Name>>>,
    catalog: &Resources,
    options: &Options,
) -> Result<Exit> {
    let (mut invalid, mut retired, mut lacking, mut deployable) = (0, 0, 0, 0);
    let mut missing: BTreeMap<Name, Vec<&str>> = BTreeMap::new();
    for (template, types) in templates.iter().zip(usages) {
        let Some(types) = types else {
            invalid += 1;
            continue;
        };
        let listings: Vec<_> = types.iter().filter_map(|name| catalog.describe(name)).collect();
        if listings.iter().any(|listing| listing.schema.support == Support::Retired) {
            retired += 1;
        } else if listings.iter().all(|listing| listing.implemented) {
            deployable += 1;
        } else {
            lacking += 1;
            for listing in listings.iter().filter(|listing| !listing.implemented) {
                missing.entry(listing.schema.name.as_str().into()).or_default().push(template);
            }
        }
    }
    let counted = deployable + lacking;
    let percent = (counted > 0).then(|| 100.0 * f64::from(deployable) / f64::from(counted));
    if options.wants_json() {
        terminal::print_json(&json!({
            "deployable": deployable, "counted": counted, "percent": percent,
            "invalid": invalid, "retired": retired, "missing": missing,
        }))?;
        return Ok(Exit::Success);
    }
    let mut missing: Vec<_> = missing.into_iter().collect();
    missing.sort_by_key(|(_, users)| std::cmp::Reverse(users.len()));
    if !missing.is_empty() {
        let rows = missing.iter().map(|(name, users)| {
            [
                name.to_string(),
                users.len().to_string(),
                users.first().copied().unwrap_or_default().to_owned(),
            ]
            .map(|it| (PLAIN, it))
        });
        table(["MISSING TYPE", "TEMPLATES", "SUCH AS"], rows).print()?;
    }
    let share = percent.map(|percent| format!(" ({percent:.1}%)")).unwrap_or_default();
    let mut text = Text::default();
    text.plain(format_args!(
        "{deployable} of {counted} templates{share} use only types that calor implements"
    ))
    .end();
    text.plain(format_args!(
        "Not counted: {invalid} not valid, {retired} with a type that Heat has retired"
    ))
    .end();
    text.print()?;
    Ok(Exit::Success)
}
