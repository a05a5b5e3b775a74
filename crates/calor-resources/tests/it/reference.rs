//! Writes `docs/types/` from the schemas, and checks that it is current.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use calor_engine::{Catalog, TypeKind};
use calor_model::schema::{Fields, PropertySchema, Support, TypeSchema};
use calor_resources::{Resources, type_names};

const RENEW: &str = "CALOR_WRITE_DOCS";
const COMMAND: &str = "CALOR_WRITE_DOCS=1 cargo test -p calor-resources reference";
/// The longest that a constraint is spelled out.
const LONGEST_RULE: usize = 200;

/// How far a type has been shown to work, and what that means.
const STANDINGS: [(&str, &str); 5] = [
    ("run on a cloud", "It has been run against a real service."),
    ("run only on the sandbox", "It follows the API reference, and has met no real service."),
    ("needs no cloud", "It lives in the stack's state."),
    ("only validated", "Templates that use it can be validated, but not deployed."),
    ("retired", "Heat has retired it. It gets a warning, and nothing is made."),
];

fn standing(kind: &TypeKind, run: &HashSet<&str>) -> usize {
    let schema = kind.schema();
    match kind {
        TypeKind::Unimplemented(_) => 3,
        _ if run.contains(&*schema.name) => 0,
        TypeKind::Resource(it) if !it.is_local() => 1,
        _ if schema.support == Support::Retired => 4,
        TypeKind::Resource(_) | TypeKind::Group(_) => 2,
    }
}

/// Each page's text, by the name of its file.
fn pages(run: &HashSet<&str>) -> BTreeMap<String, String> {
    let catalog = Resources::offline();
    let mut services: BTreeMap<&str, Vec<TypeKind>> = BTreeMap::new();
    for name in type_names().filter(|name| !name.starts_with("Calor::")) {
        let service = name.trim_start_matches("OS::").split("::").next().unwrap();
        services.entry(service).or_default().push(catalog.kind(name).unwrap());
    }
    let mut index = format!(
        "# Resource types\n\nA page for each service, generated from the schemas by `{COMMAND}`.\n\
         Every type also has the attribute `show`.\n\n| Standing | Meaning |\n|---|---|\n"
    );
    STANDINGS.iter().for_each(|(name, meaning)| writeln!(index, "| {name} | {meaning} |").unwrap());
    let titles = STANDINGS.map(|(name, _)| name).join(" | ");
    write!(index, "\n| Service | {titles} |\n|---|{}\n", "---:|".repeat(STANDINGS.len())).unwrap();

    let mut pages = BTreeMap::new();
    for (service, kinds) in services {
        let (file, mut counts) = (format!("{}.md", service.to_lowercase()), [0; STANDINGS.len()]);
        let mut page = format!(
            "# {service} types\n\nGenerated from the schemas. [The index](README.md) explains each standing.\n\n\
             | Type | Standing |\n|---|---|\n"
        );
        let mut sections = String::new();
        for kind in &kinds {
            let (name, at) = (&kind.schema().name, standing(kind, run));
            counts[at] += 1;
            let anchor = name.replace("::", "").to_lowercase();
            writeln!(page, "| [`{name}`](#{anchor}) | {} |", STANDINGS[at].0).unwrap();
            describe(&mut sections, kind.schema(), STANDINGS[at].0);
        }
        writeln!(
            index,
            "| [{service}]({file}) | {} |",
            counts.map(|it| it.to_string()).join(" | ")
        )
        .unwrap();
        pages.insert(file, page + &sections);
    }
    pages.insert("README.md".to_owned(), index);
    pages
}

fn describe(page: &mut String, schema: &TypeSchema, standing: &str) {
    let description = schema.description.trim_end_matches('.');
    write!(page, "\n## {}\n\n{description}. Standing: {standing}.\n", schema.name).unwrap();
    for (title, fields) in
        [("Property", &schema.properties), ("Update policy", &schema.update_policy)]
    {
        if !fields.is_empty() {
            write!(page, "\n| {title} | Type | A change | Notes |\n|---|---|---|---|\n").unwrap();
            list(page, fields, "", title == "Property");
        }
    }
    let attributes =
        schema.attributes.iter().filter(|(name, it)| &***name != "show" && it.support.is_offered());
    for (index, (name, attribute)) in attributes.enumerate() {
        if index == 0 {
            page.push_str("\n| Attribute | Type | Notes |\n|---|---|---|\n");
        }
        writeln!(
            page,
            "| `{name}` | {} | {} |",
            attribute.value_type.name(),
            cell(&attribute.description)
        )
        .unwrap();
    }
}

/// A change goes by the property as a whole, so the keys inside one tell of none.
fn list(page: &mut String, fields: &Fields, prefix: &str, tells_change: bool) {
    for (name, field) in fields.iter().filter(|(_, it)| it.support.is_offered() && !it.refused) {
        let change = match (tells_change, field.immutable, field.update_allowed) {
            (false, ..) => "",
            (true, true, _) => "is refused",
            (true, false, true) => "updates",
            (true, false, false) => "replaces",
        };
        writeln!(
            page,
            "| `{prefix}{name}` | {} | {change} | {} |",
            field.value_type.name(),
            notes(field)
        )
        .unwrap();
        if let Some(inner) = &field.schema {
            list(page, inner, &format!("{prefix}{name}."), false);
        }
        if let Some(inner) = field.items.as_ref().and_then(|items| items.schema.as_ref()) {
            list(page, inner, &format!("{prefix}{name}[]."), false);
        }
    }
}

fn notes(field: &PropertySchema) -> String {
    let mut notes = vec![field.description.trim_end_matches('.').to_owned()];
    notes.extend(field.required.then(|| "Required".to_owned()));
    notes.extend((!field.default.is_null()).then(|| format!("Default `{}`", field.default)));
    notes.extend((field.support == Support::Deprecated).then(|| "Deprecated".to_owned()));
    let rules = field.constraints.iter().map(|constraint| format!("Must {}", constraint.rule));
    notes.extend(rules.filter(|rule| rule.len() <= LONGEST_RULE));
    notes.retain(|note| !note.is_empty());
    cell(&notes.join(". "))
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}

#[test]
fn the_reference_pages_are_current() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let listed = fs::read_to_string(here.join("schemas/run-on-a-cloud.txt")).unwrap();
    let run: HashSet<&str> =
        listed.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let unknown: Vec<_> =
        run.iter().filter(|name| calor_resources::schema(name).is_none()).collect();
    assert!(unknown.is_empty(), "run-on-a-cloud.txt names no such types: {unknown:?}");

    let (folder, pages) = (here.join("../../docs/types"), pages(&run));
    if env::var_os(RENEW).is_some() {
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder).unwrap();
        pages.iter().for_each(|(file, text)| fs::write(folder.join(file), text).unwrap());
    }
    let is_stale = |(file, text): &(&String, &String)| {
        fs::read_to_string(folder.join(file)).ok().as_ref() != Some(text)
    };
    let stale: Vec<_> = pages.iter().filter(is_stale).map(|(file, _)| file).collect();
    let has_orphans = fs::read_dir(&folder).unwrap().count() != pages.len();
    assert!(stale.is_empty() && !has_orphans, "docs/types is stale ({stale:?}); run `{COMMAND}`");
}
