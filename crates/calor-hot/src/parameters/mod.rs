//! A template's parameters: how they are declared, and how they get their values.

mod binding;
mod constraints;
mod declaration;
mod kind;

use std::collections::{HashMap, HashSet};

use calor_model::{Diagnostic, DiagnosticKind, Name, Span, did_you_mean, python};
use calor_source::{Node, Source};
use indexmap::IndexMap;

use self::declaration::Declaration;
pub(crate) use self::declaration::{declares_hidden, is_hidden};
pub(crate) use self::kind::ParameterType;
use crate::Purpose;
use crate::gather::template_root;
use crate::report::Report;
use crate::template::{Role, Stack};
use crate::version::Version;

pub(crate) struct Declarations {
    /// The template's name, for messages.
    file: String,
    purpose: Purpose,
    role: Role,
    by_name: IndexMap<Name, Declaration>,
}

/// What an environment needs to know of a parameter in any of the stack's templates.
#[derive(Clone, Copy)]
pub(crate) struct Outline {
    pub kind: Option<ParameterType>,
    pub is_hidden: bool,
}

impl Declarations {
    pub(crate) fn read(
        report: &mut Report,
        stack: &Stack,
        root: &Node,
        version: Version,
        role: Role,
    ) -> Self {
        let (entries, keys) =
            (report.section(root, version.word("parameters")), version.parameter_keys());
        let mut by_name = IndexMap::with_capacity(entries.len());
        for entry in entries {
            let mut declaration = Declaration::read(report, entry, version, &keys);
            // In a nested template an environment's default takes the very place of its own.
            if let Some(default) =
                stack.parameter_defaults.get(&entry.key).filter(|_| role != Role::Top)
            {
                declaration.default =
                    Some(default.clone()).filter(|default| !default.value.is_null());
            }
            if let (Err(problem), Some(default)) =
                (declaration.check_default(), &declaration.default)
            {
                let note = "a default must keep the constraints even when another value is given";
                report.add(declaration.explain(problem, default).with_note(note));
            }
            by_name.insert(entry.key.clone(), declaration);
        }
        let file = root.span().file().map(|file| file.name().to_owned()).unwrap_or_default();
        let declarations = Self { file, purpose: stack.purpose, role, by_name };
        if let Some(groups) =
            root.get("parameter_groups").filter(|groups| python::truthy(groups.value()))
        {
            declarations.check_groups(report, groups, version);
        }
        declarations
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Declaration> {
        self.by_name.values()
    }

    pub(crate) fn immutable(&self) -> Vec<(Name, Span)> {
        let immutable = self.iter().filter(|declaration| declaration.is_immutable);
        immutable.map(|declaration| (declaration.name.clone(), declaration.span.clone())).collect()
    }

    fn check_groups(&self, report: &mut Report, groups: &Node, version: Version) {
        let example = "write each group as `- {label: Network, parameters: [name, name]}`";
        if groups.as_list().is_none() {
            report.error(groups.span(), "`parameter_groups` must be a list", example);
        }
        let mut grouped = HashSet::new();
        for group in groups.items() {
            let Some(members) = group.get("parameters").and_then(Node::as_list) else {
                report.error(group.span(), "this group has no list of `parameters`", example);
                continue;
            };
            for member in members {
                let name = python::str(member.value());
                if !self.by_name.contains_key(&*name) && !pseudo_names(version).contains(&&*name) {
                    let hint = did_you_mean(&name, self.by_name.keys());
                    let hint = hint
                        .unwrap_or_else(|| "declare it, or take it out of the group".to_owned());
                    let message = format!("there is no parameter `{name}`");
                    let kind = DiagnosticKind::UndeclaredParameter((*name).into());
                    report.add(
                        Diagnostic::error(member.span(), message).with_kind(kind).with_hint(hint),
                    );
                } else if !grouped.insert(name.clone()) {
                    report.error(
                        member.span(),
                        format!("`{name}` is in a group already"),
                        "list it only once",
                    );
                }
            }
        }
    }
}

/// The parameters that every template has.
pub(crate) fn pseudo_names(version: Version) -> [&'static str; 3] {
    match version.is_cfn() {
        true => ["AWS::StackId", "AWS::StackName", "AWS::Region"],
        false => ["OS::stack_id", "OS::stack_name", "OS::project_id"],
    }
}

/// The parameters of all the templates in `source`. Of two with one name, the top template's
/// gives the type, and either can make it hidden.
pub(crate) fn outlines(source: &Source) -> HashMap<Name, Outline> {
    let mut outlines = HashMap::<Name, Outline>::new();
    for file in source.files().map(|(_, file)| file).chain(source.file(&source.template)) {
        let Some(root) = template_root(file) else { continue };
        let Ok(version) = Version::of(root, file.name()) else { continue };
        for entry in root.get(version.word("parameters")).map(Node::entries).unwrap_or_default() {
            let kind = entry.value.value()[version.word("type")]
                .as_str()
                .and_then(|name| ParameterType::named(name, version));
            let was_hidden = outlines.get(&entry.key).is_some_and(|outline| outline.is_hidden);
            let is_hidden = was_hidden || is_hidden(&entry.value, version);
            outlines.insert(entry.key.clone(), Outline { kind, is_hidden });
        }
    }
    outlines
}
