//! A template's parameters as the fields of a form. The engine judges the values, at the plan.

use calor_model::MASK;
use indexmap::IndexMap;
use serde_json::Value as Json;

/// The constraints that a browser can check, by their names in Heat's answers and in HTML.
const CHECKED: [(&str, &str); 4] = [
    ("MinValue", "min"),
    ("MaxValue", "max"),
    ("MinLength", "minlength"),
    ("MaxLength", "maxlength"),
];

pub(crate) struct Form {
    pub description: String,
    pub groups: Vec<Group>,
}

pub(crate) struct Group {
    pub label: String,
    pub description: String,
    pub fields: Vec<Field>,
}

pub(crate) struct Field {
    pub name: String,
    pub label: String,
    pub description: String,
    pub control: Control,
    /// What it holds at first. A hidden parameter's holds nothing.
    pub value: String,
    pub is_required: bool,
    /// Leaving it blank does not mean the empty string, so that takes a tick.
    pub can_be_emptied: bool,
    pub checks: Vec<(&'static str, String)>,
    /// Its constraints, in words.
    pub rules: String,
}

pub(crate) enum Control {
    Number,
    /// One line at first, and more if they are pasted.
    Text,
    Hidden,
    Lines,
    Choice(Vec<String>),
}

impl Form {
    /// `described` is as Heat's `validate` answers.
    pub(super) fn new(described: &Json) -> Self {
        let parameters = described["Parameters"].as_object().into_iter().flatten();
        let mut fields: IndexMap<_, _> =
            parameters.map(|(name, it)| (name.as_str(), Some(Field::new(name, it)))).collect();
        let mut groups = Vec::new();
        for group in items(&described["ParameterGroups"]) {
            let names = items(&group["parameters"]).iter().filter_map(Json::as_str);
            groups.push(Group {
                label: text(&group["label"]),
                description: text(&group["description"]),
                fields: names.filter_map(|name| fields.get_mut(name)?.take()).collect(),
            });
        }
        groups.push(Group {
            label: if groups.is_empty() { "Parameters" } else { "Other parameters" }.to_owned(),
            description: String::new(),
            fields: fields.into_values().flatten().collect(),
        });
        groups.retain(|group| !group.fields.is_empty());
        let description = Some(text(&described["Description"])).filter(|it| it != "No description");
        Self { description: description.unwrap_or_default(), groups }
    }
}

impl Field {
    fn new(name: &str, parameter: &Json) -> Self {
        let known = parameter.get("Value").or(parameter.get("Default"));
        let kind = parameter["Type"].as_str().unwrap_or_default();
        // A value that an earlier template hid stays hidden.
        let is_hidden = parameter["NoEcho"] == "true" || parameter["Value"] == MASK;
        let value = match (known.filter(|_| !is_hidden), kind) {
            (Some(Json::Array(list)), "CommaDelimitedList") => list_of(list, ","),
            (Some(value), "Boolean") => {
                let is_true = calor_model::python::boolean(&value.clone().into());
                is_true.map_or_else(|| text(value), |is_true| is_true.to_string())
            }
            (value, _) => value.map(text).unwrap_or_default(),
        };
        let allowed: Vec<_> = items(&parameter["AllowedValues"]).iter().map(text).collect();
        let choice = |mut choices: Vec<String>| {
            if !choices.contains(&value) {
                choices.insert(0, value.clone());
            }
            Control::Choice(choices)
        };
        let control = match kind {
            _ if is_hidden => Control::Hidden,
            "Boolean" => choice(vec!["true".to_owned(), "false".to_owned()]),
            "String" | "Number" if !allowed.is_empty() => choice(allowed),
            "Number" => Control::Number,
            _ if kind == "Json" || value.contains('\n') => Control::Lines,
            _ => Control::Text,
        };
        let checks = CHECKED.iter().filter(|_| matches!(kind, "String" | "Number"));
        let checks = checks.filter_map(|(key, html)| Some((*html, text(parameter.get(key)?))));
        Self {
            name: name.to_owned(),
            label: text(&parameter["Label"]),
            description: text(&parameter["Description"]),
            is_required: known.is_none(),
            can_be_emptied: matches!(kind, "String" | "CommaDelimitedList")
                && !matches!(control, Control::Choice(_))
                && (is_hidden || known.is_none()),
            checks: checks.collect(),
            rules: rules(parameter, &control),
            control,
            value,
        }
    }
}

fn rules(parameter: &Json, control: &Control) -> String {
    if let Some(own) = parameter["ConstraintDescription"].as_str() {
        return own.to_owned();
    }
    let get = |key: &str| parameter.get(key).map(text);
    let range = |least, most| match (get(least), get(most)) {
        (Some(least), Some(most)) => Some(format!("{least} to {most}")),
        (Some(least), None) => Some(format!("at least {least}")),
        (None, most) => most.map(|most| format!("at most {most}")),
    };
    let is_list = parameter["Type"] == "CommaDelimitedList";
    let unit = if parameter["Type"] == "String" { "characters" } else { "items" };
    let allowed = parameter["AllowedValues"].as_array().filter(|_| is_list);
    let rules = [
        is_list.then(|| "separated by commas".to_owned()),
        matches!(control, Control::Lines if parameter["Type"] == "Json").then(|| "JSON".to_owned()),
        allowed.map(|allowed| format!("each one of {}", list_of(allowed, ", "))),
        range("MinValue", "MaxValue"),
        range("MinLength", "MaxLength").map(|range| format!("{range} {unit}")),
        get("Step")
            .zip(get("Offset"))
            .map(|(step, from)| format!("in steps of {step} from {from}")),
        get("AllowedPattern").map(|pattern| format!("matching {pattern}")),
        get("CustomConstraint").map(|kind| format!("checked as {kind}")),
    ];
    rules.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn list_of(items: &[Json], separator: &str) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(separator)
}

/// Line ends are as a browser sends them back.
fn text(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.replace("\r\n", "\n"),
        value => format!("{value:#}"),
    }
}
