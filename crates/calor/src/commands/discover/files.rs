//! The template and the project file for what was discovered.

use std::collections::{HashMap, HashSet};

use calor_model::{Step, Value, names_a_secret};
use calor_resources::discovery::{Discovery, Found, Reference};

use super::yaml;

/// The last version that every maintained Heat knows.
const VERSION: &str = "wallaby";
const LONGEST_WORDS: usize = 48;
const HEADING: &str = "\
# Written by `calor discover`. It has what the cloud shows: no server's user data, and nothing
# that is on a disk. Give a server its user data with `user_data_update_policy: IGNORE`, or it is replaced.
";

pub(super) struct Files<'a> {
    found: &'a Discovery,
    /// One for each resource.
    pub addresses: Vec<String>,
    /// One for each thing outside.
    parameters: Vec<String>,
    /// The metadata that is not written: the resource's place, the path, and the parameter's name.
    secrets: HashMap<usize, Vec<(Vec<Step>, String)>>,
}

/// Hands out names that read well, each once.
#[derive(Default)]
struct Names {
    taken: HashSet<String>,
    counts: HashMap<String, usize>,
}

impl<'a> Files<'a> {
    pub(super) fn of(found: &'a Discovery) -> Self {
        let (mut names, mut secrets) = (Names::default(), HashMap::<_, Vec<_>>::new());
        let addresses: Vec<_> =
            found.resources.iter().map(|it| names.give(&it.label, it.noun)).collect();
        let mut names = Names::default();
        let parameters = found.outside.iter().map(|it| names.give(&it.name, &it.noun)).collect();
        for (place, resource) in found.resources.iter().enumerate() {
            for property in METADATA {
                let entries = resource.properties[property].entries().iter();
                for (key, _) in entries.filter(|(key, value)| may_be_secret(key, value)) {
                    let path = vec![Step::from(property), Step::Key(key.clone())];
                    secrets
                        .entry(place)
                        .or_default()
                        .push((path, names.give(&addresses[place], key)));
                }
            }
        }
        Self { found, addresses, parameters, secrets }
    }

    pub(super) fn template(&self) -> String {
        let mut text = format!("{HEADING}heat_template_version: {VERSION}\n");
        let outside = self.parameters.iter().zip(&self.found.outside).map(|(name, thing)| {
            let description = format!("The {} that is not made here", thing.noun);
            (name.clone(), Value::map([("type", "string"), ("description", &description)]))
        });
        let hidden = Value::map([("type", Value::from("string")), ("hidden", true.into())]);
        let hidden = self.hidden().into_iter().map(|name| (name.clone(), hidden.clone()));
        yaml::section(&mut text, "parameters", outside.chain(hidden));
        let resources = self.addresses.iter().enumerate();
        yaml::section(
            &mut text,
            "resources",
            resources.map(|(place, it)| (it.clone(), self.resource(place))),
        );
        let all = self.addresses.iter().zip(&self.found.resources);
        let outputs =
            all.filter(|(_, it)| it.type_name == "OS::Neutron::FloatingIP").map(|(address, _)| {
                let value = call("get_attr", Value::list([address, "floating_ip_address"]));
                (address.clone(), Value::map([("value", value)]))
            });
        yaml::section(&mut text, "outputs", outputs);
        text
    }

    pub(super) fn project(&self, name: &str, template: &str) -> String {
        let outside = self.found.outside.iter().map(|it| Value::from(&*it.value));
        let hidden = self.hidden().into_iter().map(|name| {
            (&**name, Value::map([("secret", format!("env:{}", name.to_uppercase()))]))
        });
        let parameters =
            Value::map(self.parameters.iter().map(String::as_str).zip(outside).chain(hidden));
        let ids = self.found.resources.iter().map(|it| &*it.physical_id);
        let imports = Value::map(self.addresses.iter().map(String::as_str).zip(ids));
        let stack =
            [("template", template.into()), ("parameters", parameters), ("import", imports)];
        let stack = stack.into_iter().filter(|(_, it): &(_, Value)| *it != Value::empty_map());
        let mut text = String::new();
        yaml::section(&mut text, "stacks", [(name.to_owned(), Value::map(stack))].into_iter());
        text
    }

    /// The environment variables that the project file reads.
    pub(super) fn variables(&self) -> Vec<String> {
        self.hidden().into_iter().map(|name| name.to_uppercase()).collect()
    }

    fn hidden(&self) -> Vec<&String> {
        let mut names: Vec<_> = self.secrets.values().flatten().map(|(_, name)| name).collect();
        names.sort();
        names
    }

    fn resource(&self, place: usize) -> Value {
        let Found { type_name, properties, references, depends_on, .. } =
            &self.found.resources[place];
        let mut properties = properties.clone();
        for (path, reference) in references {
            let address = |place: &usize| self.addresses[*place].as_str();
            let reference = match reference {
                Reference::Resource(place, None) => call("get_resource", address(place)),
                Reference::Resource(place, Some(name)) => {
                    call("get_attr", Value::list([address(place), name]))
                }
                Reference::Outside(place) => call("get_param", &*self.parameters[*place]),
            };
            properties = properties.replacing(path, reference);
        }
        for (path, name) in self.secrets.get(&place).into_iter().flatten() {
            properties = properties.replacing(path, call("get_param", &**name));
        }
        for property in METADATA {
            properties = properties
                .get(property)
                .map_or(properties.clone(), |it| properties.with(property, literal(it)));
        }
        let mut resource = Value::map([("type", *type_name)]);
        if !depends_on.is_empty() {
            let addresses = depends_on.iter().map(|place| &*self.addresses[*place]);
            resource = resource.with("depends_on", Value::list(addresses));
        }
        match properties.get("name") {
            Some(name) => {
                let rest = properties.entries().clone().into_iter();
                resource.with(
                    "properties",
                    Value::map([("name".into(), name.clone())].into_iter().chain(rest)),
                )
            }
            None if properties.entries().is_empty() => resource,
            None => resource.with("properties", properties),
        }
    }
}

/// The properties whose keys are the user's.
const METADATA: [&str; 2] = ["metadata", "X-Container-Meta"];

impl Names {
    /// `web` and `server` give `web_server`, and so does `web-server`.
    fn give(&mut self, label: &str, noun: &str) -> String {
        let (label, noun) = (words(label), words(noun));
        let is_said = label.ends_with(&noun) || (noun == "net" && label.ends_with("network"));
        let stem = match label.chars().next() {
            None => noun,
            Some(first) if !first.is_ascii_alphabetic() => format!("{noun}_{label}"),
            Some(_) if is_said => label,
            Some(_) => format!("{label}_{noun}"),
        };
        let count = self.counts.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 { stem.clone() } else { format!("{stem}_{count}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

/// It errs on the safe side, as the template is meant to be committed.
fn may_be_secret(key: &str, value: &Value) -> bool {
    const WORDS: [&str; 9] =
        ["pass", "passwd", "password", "pwd", "secret", "token", "key", "apikey", "credentials"];
    let text = value.as_str().unwrap_or_default();
    names_a_secret(key)
        || words(key).split('_').any(|word| WORDS.contains(&word))
        || text.contains("PRIVATE KEY")
        || url::Url::parse(text).is_ok_and(|url| url.password().is_some())
}

fn words(text: &str) -> String {
    let text: String = text.to_lowercase().chars().take(LONGEST_WORDS).collect();
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

fn call(function: &str, argument: impl Into<Value>) -> Value {
    Value::map([(function, argument.into())])
}

/// A map whose only key is a function's name would be taken for a call.
fn literal(map: &Value) -> Value {
    match map.entries().first() {
        Some((key, value)) if map.entries().len() == 1 && calor_hot::is_function(key) => {
            let renamed = call("keys", call("key", &**key));
            call("map_replace", Value::list([call("key", value.clone()), renamed]))
        }
        _ => map.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_key_or_its_form() {
        for (key, text) in [("admin_pass", "x"), ("API-Key", "x"), ("url", "postgres://u:x@h/db")] {
            assert!(may_be_secret(key, &text.into()), "{key}");
        }
        for (key, text) in [("role", "web"), ("bypass", "x"), ("url", "https://u@example.org/")] {
            assert!(!may_be_secret(key, &text.into()), "{key}");
        }
    }
}
