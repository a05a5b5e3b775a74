use anyhow::Result;
use calor_model::schema::{Fields, PropertySchema, Support, TypeSchema};
use calor_model::{Value, did_you_mean};
use calor_resources::{Listing, Resources};
use clap::Args;
use serde_json::{Value as Json, json};

use crate::Exit;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::render::some_of;
use crate::render::table::table;
use crate::terminal::{self, BOLD, CYAN, DIM, GREEN, PLAIN, Style, Text, YELLOW};

#[derive(Args)]
pub(crate) struct Types {
    /// Explain this type, such as OS::Nova::Server
    #[arg(value_name = "TYPE")]
    name: Option<String>,
}

impl Types {
    pub(crate) fn run(self, options: &Options) -> Result<Exit> {
        let listings = listings();
        let Some(name) = &self.name else {
            list(listings.into_iter(), options)?;
            return Ok(Exit::Success);
        };
        let Some(listing) = listings.iter().find(|listing| listing.schema.name == *name) else {
            let names = || listings.iter().map(|listing| &listing.schema.name);
            let ending = format!("::{}", name.to_lowercase());
            let longer = Vec::from_iter(names().filter(|it| it.to_lowercase().ends_with(&ending)));
            let hint = match longer.is_empty() {
                true => did_you_mean(name, names()),
                false => Some(format!("did you mean {}?", some_of(&longer))),
            };
            let hint = hint.unwrap_or_else(|| "`calor types` lists them".to_owned());
            return Err(Refusal::new(format!("there is no resource type `{name}`")).hint(hint));
        };
        if options.wants_json() {
            terminal::print_json(&in_full(listing))?;
        } else {
            explain(listing).print()?;
        }
        Ok(Exit::Success)
    }
}

pub(super) fn listings() -> Vec<Listing> {
    let templates = calor_hot::built_in_types()
        .map(|schema| Listing { schema: schema.into(), implemented: true });
    templates.chain(Resources::offline().list()).collect()
}

fn list(listings: impl Iterator<Item = Listing>, options: &Options) -> Result<()> {
    if options.wants_json() {
        return terminal::print_json(&listings.map(|at| in_brief(&at)).collect::<Vec<_>>());
    }
    let offered = listings.filter(|listing| listing.schema.support.is_offered());
    let rows = offered.map(|listing| {
        let schema = &listing.schema;
        [(PLAIN, schema.name.clone()), readiness(&listing), (PLAIN, schema.description.clone())]
    });
    table(["TYPE", "CALOR", "DESCRIPTION"], rows).print()
}

fn readiness(listing: &Listing) -> (Style, String) {
    if listing.implemented { (GREEN, "deploys".into()) } else { (DIM, "validates only".into()) }
}

fn explain(listing: &Listing) -> Text {
    let TypeSchema { name, description, properties, update_policy, attributes, .. } =
        &*listing.schema;
    let mut text = Text::default();
    text.add(BOLD, name).end().plain(description).end();
    if !listing.implemented {
        text.add(YELLOW, "Templates that use it can be validated, but not deployed.").end();
    }
    for (title, fields) in [("PROPERTIES", properties), ("UPDATE POLICY", update_policy)] {
        if !fields.is_empty() {
            explain_fields(text.end().add(DIM, title).end(), fields, 2);
        }
    }
    let offered: Vec<_> = attributes.iter().filter(|(_, at)| at.support.is_offered()).collect();
    if !offered.is_empty() {
        text.end().add(DIM, "ATTRIBUTES").end();
    }
    for (name, attribute) in offered {
        text.indent(2).add(CYAN, name).indent(2).add(DIM, attribute.value_type.name()).end();
        describe(&mut text, &attribute.description, 6);
    }
    text
}

fn explain_fields(text: &mut Text, fields: &Fields, indent: usize) {
    for (name, field) in fields.iter().filter(|(_, at)| at.support.is_offered() && !at.refused) {
        text.indent(indent).add(CYAN, name).indent(2).add(DIM, facts(field, indent == 2)).end();
        describe(text, &field.description, indent + 4);
        inner_fields(field).iter().for_each(|inner| explain_fields(text, inner, indent + 4));
    }
}

/// What is declared of a property, or of a key inside one, in one line.
pub(super) fn facts(field: &PropertySchema, is_property: bool) -> String {
    let mut facts = vec![field.value_type.name().to_owned()];
    facts.extend(field.required.then(|| "required".to_owned()));
    facts.extend((!field.default.is_null()).then(|| format!("default {}", field.default)));
    facts.extend((field.support == Support::Deprecated).then(|| "deprecated".to_owned()));
    // An update goes by the property as a whole.
    facts.extend(is_property.then(|| format!("a change {}", on_change(field))));
    facts.extend(constraints(field));
    facts.join("; ")
}

fn describe(text: &mut Text, description: &str, indent: usize) {
    for line in description.lines() {
        text.indent(indent).plain(line).end();
    }
}

fn on_change(field: &PropertySchema) -> &'static str {
    match (field.immutable, field.update_allowed) {
        (true, _) => "is refused",
        (false, true) => "updates",
        (false, false) => "replaces",
    }
}

fn constraints(field: &PropertySchema) -> Vec<String> {
    field.constraints.iter().map(|constraint| format!("must {}", constraint.rule)).collect()
}

/// The keys of a map, or of the maps in a list.
fn inner_fields(field: &PropertySchema) -> Option<&Fields> {
    field.schema.as_ref().or_else(|| inner_fields(field.items.as_ref()?))
}

fn in_brief(Listing { schema, implemented }: &Listing) -> Json {
    json!({"name": schema.name, "implemented": implemented, "description": schema.description})
}

fn in_full(listing: &Listing) -> Json {
    let attributes = listing.schema.attributes.iter().map(|(name, attribute)| {
        (
            name.clone(),
            json!({"type": attribute.value_type.name(), "description": attribute.description}),
        )
    });
    let mut document = in_brief(listing);
    document["properties"] = fields_json(&listing.schema.properties);
    document["update_policy"] = fields_json(&listing.schema.update_policy);
    document["attributes"] = Value::map(attributes).to_json();
    document
}

fn fields_json(fields: &Fields) -> Json {
    let entries = fields.iter().map(|(name, field)| {
        let facts = json!({
            "type": field.value_type.name(),
            "description": field.description,
            "required": field.required,
            "default": field.default.to_json(),
            "update_allowed": field.update_allowed,
            "immutable": field.immutable,
            "constraints": constraints(field),
            "schema": inner_fields(field).map(fields_json),
        });
        (name.to_string(), facts)
    });
    Json::Object(entries.collect())
}
