//! The template formats, and the words that each one uses.

use calor_model::{Diagnostic, DiagnosticKind, did_you_mean};
use calor_source::Node;

/// In order of age, so that a range says where a feature exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    AwsCfn,
    HeatCfn,
    Icehouse,
    Juno,
    Kilo,
    Liberty,
    Mitaka,
    Newton,
    Ocata,
    Pike,
    Queens,
    Rocky,
    Wallaby,
}

const HOT: &str = "heat_template_version";
const AWS_CFN: &str = "AWSTemplateFormatVersion";
const HEAT_CFN: &str = "HeatTemplateFormatVersion";

/// The keys that make a file a template.
pub(crate) const VERSION_KEYS: [&str; 3] = [HOT, AWS_CFN, HEAT_CFN];

pub(crate) const SPELLINGS: &[(&str, &str, Version)] = &[
    (AWS_CFN, "2010-09-09", Version::AwsCfn),
    (HEAT_CFN, "2012-12-12", Version::HeatCfn),
    (HOT, "2013-05-23", Version::Icehouse),
    (HOT, "2014-10-16", Version::Juno),
    (HOT, "2015-04-30", Version::Kilo),
    (HOT, "2015-10-15", Version::Liberty),
    (HOT, "2016-04-08", Version::Mitaka),
    (HOT, "2016-10-14", Version::Newton),
    (HOT, "2017-02-24", Version::Ocata),
    (HOT, "2017-09-01", Version::Pike),
    (HOT, "2018-03-02", Version::Queens),
    (HOT, "2018-08-31", Version::Rocky),
    (HOT, "2021-04-16", Version::Wallaby),
    (HOT, "newton", Version::Newton),
    (HOT, "ocata", Version::Ocata),
    (HOT, "pike", Version::Pike),
    (HOT, "queens", Version::Queens),
    (HOT, "rocky", Version::Rocky),
    (HOT, "wallaby", Version::Wallaby),
];

/// HOT's words and CloudFormation's for the same things.
const CFN_WORDS: &[(&str, &str)] = &[
    ("description", "Description"),
    ("parameters", "Parameters"),
    ("conditions", "Conditions"),
    ("resources", "Resources"),
    ("outputs", "Outputs"),
    ("type", "Type"),
    ("properties", "Properties"),
    ("metadata", "Metadata"),
    ("depends_on", "DependsOn"),
    ("deletion_policy", "DeletionPolicy"),
    ("update_policy", "UpdatePolicy"),
    ("condition", "Condition"),
    ("value", "Value"),
    ("default", "Default"),
    ("label", "Label"),
    ("string", "String"),
    ("number", "Number"),
    ("comma_delimited_list", "CommaDelimitedList"),
    ("json", "Json"),
    ("boolean", "Boolean"),
];

const RESOURCE_KEYS: [&str; 7] = [
    "type",
    "properties",
    "metadata",
    "depends_on",
    "deletion_policy",
    "update_policy",
    "description",
];

const CFN_CONSTRAINTS: [&str; 7] = [
    "AllowedValues",
    "AllowedPattern",
    "MinLength",
    "MaxLength",
    "MinValue",
    "MaxValue",
    "ConstraintDescription",
];

impl Version {
    /// The version that the template `root`, in the file `name`, declares.
    pub(crate) fn of(root: &Node, name: &str) -> Result<Self, Box<Diagnostic>> {
        let mut declared = VERSION_KEYS.iter().filter_map(|key| root.entry(key));
        let Some(entry) = declared.next() else { return Err(undeclared(root, name).into()) };
        if let Some(second) = declared.find(|other| other.value.as_str().is_some()) {
            let message = format!("a template has one format, and `{}` gives it", entry.key);
            let error = Diagnostic::error(&second.key_span, message);
            return Err(error.with_hint(format!("remove `{}`", second.key)).into());
        }
        let known = || SPELLINGS.iter().filter(|(key, ..)| **key == *entry.key);
        let found = known().find(|(_, spelling, _)| Some(*spelling) == entry.value.as_str());
        found.map(|(.., version)| *version).ok_or_else(|| {
            let message = format!("{} is not a known `{}`", entry.value.value().brief(), entry.key);
            let all = known().map(|(_, spelling, _)| *spelling).collect::<Vec<_>>().join(", ");
            let kind = match &*entry.key {
                "heat_template_version" => DiagnosticKind::UnknownTemplateVersion,
                _ => DiagnosticKind::Other,
            };
            let error = Diagnostic::error(entry.value.span(), message).with_kind(kind);
            error.with_hint(format!("use one of: {all}")).into()
        })
    }

    pub(crate) fn is_cfn(self) -> bool {
        self < Self::Icehouse
    }

    pub(crate) fn has_conditions(self) -> bool {
        self == Self::AwsCfn || self >= Self::Newton
    }

    /// This format's spelling of HOT's `word`.
    pub(crate) fn word(self, word: &'static str) -> &'static str {
        let cfn = CFN_WORDS.iter().find(|(hot, _)| self.is_cfn() && *hot == word);
        cfn.map_or(word, |(_, cfn)| cfn)
    }

    /// HOT's word for what this format calls `word`.
    pub(crate) fn hot_word(self, word: &str) -> &str {
        let pair = CFN_WORDS.iter().find(|(_, cfn)| self.is_cfn() && *cfn == word);
        pair.map_or(word, |(hot, _)| hot)
    }

    pub(crate) fn sections(self) -> Vec<&'static str> {
        let mut keys = match self.is_cfn() {
            true => vec![AWS_CFN, HEAT_CFN, "Mappings"],
            false => vec![HOT, "parameter_groups"],
        };
        keys.extend(["description", "parameters", "resources", "outputs"].map(|it| self.word(it)));
        keys.extend(self.has_conditions().then(|| self.word("conditions")));
        keys
    }

    pub(crate) fn parameter_keys(self) -> Vec<&'static str> {
        let mut keys = ["type", "default", "description", "label"].map(|it| self.word(it)).to_vec();
        match self.is_cfn() {
            true => keys.extend(CFN_CONSTRAINTS.into_iter().chain(["NoEcho"])),
            false => keys.extend(["constraints", "hidden", "immutable", "schema"]),
        }
        keys.extend((self >= Self::Queens).then_some("tags"));
        keys
    }

    /// In the order that Heat looks for them.
    pub(crate) fn constraint_rules(self) -> &'static [&'static str] {
        const RULES: [&str; 6] =
            ["modulo", "range", "length", "allowed_values", "allowed_pattern", "custom_constraint"];
        if self >= Self::Ocata { &RULES } else { &RULES[1..] }
    }

    pub(crate) fn resource_keys(self) -> Vec<&'static str> {
        let mut keys = RESOURCE_KEYS.map(|word| self.word(word)).to_vec();
        keys.extend(self.has_conditions().then(|| self.word("condition")));
        keys.extend((self >= Self::Newton).then_some("external_id"));
        keys
    }

    pub(crate) fn output_keys(self) -> Vec<&'static str> {
        let mut keys = vec![self.word("value"), self.word("description")];
        keys.extend(self.has_conditions().then(|| self.word("condition")));
        keys
    }

    /// The line that declares this version.
    pub(crate) fn declaration(self) -> String {
        let lines = SPELLINGS.iter().filter(|(.., version)| *version == self);
        lines.take(1).map(|(key, date, _)| format!("`{key}: {date}`")).collect()
    }

    /// A hint for something that this version lacks and `first` brought.
    pub(crate) fn upgrade_to(self, first: Self) -> String {
        format!(
            "it needs {} or later, and this template has {}",
            first.declaration(),
            self.declaration()
        )
    }
}

fn undeclared(root: &Node, name: &str) -> Diagnostic {
    let message = format!("`{name}` has no `{HOT}`, so it is not a template");
    let misspelt = root
        .entries()
        .iter()
        .find_map(|entry| Some((&entry.key_span, did_you_mean(&entry.key, VERSION_KEYS)?)));
    let is_environment =
        ["resource_registry", "parameter_defaults"].iter().any(|key| root.get(key).is_some());
    let first = root.entries().first().map_or(root.span(), |entry| &entry.key_span);
    let (span, hint) = misspelt.unwrap_or_else(|| match is_environment {
        true => (first, "it looks like an environment: pass it with `-e`".to_owned()),
        false => (first, format!("start the file with {}", Version::Wallaby.declaration())),
    });
    // The file may be anything, a list of passwords included.
    calor_source::conceal(Diagnostic::error(span, message).with_hint(hint))
}
