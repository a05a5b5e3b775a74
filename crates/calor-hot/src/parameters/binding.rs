//! Gives parameters their values: the top template's from the user, a nested one's from properties.

use calor_model::schema::Lookup;
use calor_model::{
    Binding, Diagnostic, DiagnosticKind, Map, Parameters, Problem, Severity, Span, Step, Value,
    did_you_mean,
};
use calor_source::conceal;

use super::{Declaration, Declarations};
use crate::Purpose;
use crate::environment::Settings;
use crate::report::{Report, quoted};
use crate::template::Role;

impl Declarations {
    /// The top template's values, and what they must name in the cloud.
    pub(crate) fn bind_given(
        &self,
        report: &mut Report,
        given: &Settings,
        defaults: &Settings,
    ) -> (Map, Vec<(Lookup, Span)>) {
        for (name, setting) in given.iter().filter(|(name, _)| !self.by_name.contains_key(*name)) {
            let hint = did_you_mean(name, self.by_name.keys()).unwrap_or_else(|| {
                "declare it, or remove it; a nested template's parameter goes under `parameter_defaults`".into()
            });
            let error = Diagnostic::error(
                &setting.key_span,
                format!("`{}` has no parameter `{name}`", self.file),
            )
            .with_kind(DiagnosticKind::SurplusParameter(name.clone()));
            // It may be a hidden parameter, misspelt.
            report.add(conceal(error.with_hint(hint)));
        }
        let (mut values, mut lookups) = (Map::new(), Vec::new());
        for declaration in self.iter() {
            let name = &declaration.name;
            let candidates = [given.get(name), defaults.get(name), declaration.default.as_ref()];
            let setting = candidates.into_iter().flatten().find(|setting| !setting.value.is_null());
            let value = match setting.map(|setting| (setting, declaration.accept(&setting.value))) {
                Some((setting, Ok(value))) => {
                    let span = if declaration.is_hidden {
                        &Span::default()
                    } else {
                        setting.span.or(&declaration.span)
                    };
                    lookups
                        .extend(declaration.lookups(&value).map(|lookup| (lookup, span.clone())));
                    Some(value)
                }
                Some((setting, Err(problem))) => {
                    report.add(declaration.explain(problem, setting));
                    None
                }
                None if self.purpose == Purpose::Deploy && declaration.kind.is_some() => {
                    let hint = format!(
                        "pass `--parameter {name}=VALUE`, set it in an environment, or give it a default"
                    );
                    let message = format!("parameter `{name}` has no value");
                    let error = Diagnostic::error(&declaration.span, message).with_hint(hint);
                    report.add(error.with_kind(DiagnosticKind::MissingParameter(name.clone())));
                    None
                }
                None => None,
            };
            values.insert(name.clone(), value.unwrap_or_else(|| declaration.unknown()));
        }
        (values, lookups)
    }

    fn bind_property(
        &self,
        declaration: &Declaration,
        properties: &Value,
    ) -> Result<Value, Problem> {
        let name = &declaration.name;
        let unknown = properties.derived_unknown().filter(|_| properties.is_unknown());
        let accept = |property: &Value| match self.role {
            Role::Inline if property.is_known() => declaration.accept(property),
            _ => declaration.accept_property(property),
        };
        let problem = match (unknown.as_ref().or(properties.get(name)), &declaration.default) {
            (Some(property), _) => match accept(property) {
                Ok(value) => return Ok(value),
                Err(problem) => Problem {
                    path: [Step::Key(name.clone())].into_iter().chain(problem.path).collect(),
                    message: format!("property `{name}` {}", problem.message),
                    ..problem
                },
            },
            (None, Some(default)) => match declaration.accept(&default.value) {
                Ok(value) => return Ok(value),
                Err(problem) => {
                    let place = default.span.location().unwrap_or_else(|| self.file.clone());
                    Problem {
                        message: format!("the default of `{name}` ({place}) {}", problem.message),
                        ..problem
                    }
                }
            },
            (None, None) if declaration.kind.is_none() => return Ok(declaration.unknown()),
            (None, None) => Problem {
                // An environment that validation was not given may still set it.
                severity: if self.purpose == Purpose::Deploy {
                    Severity::Error
                } else {
                    Severity::Warning
                },
                ..super::kind::problem(format!(
                    "`{}` needs a value for its parameter `{name}`",
                    self.file
                ))
                .with_hint(
                    "give it as a property, or under an environment's `parameter_defaults`"
                        .to_owned(),
                )
            },
        };
        Err(Problem { hide_excerpt: declaration.is_hidden && !problem.path.is_empty(), ..problem })
    }
}

impl Parameters for Declarations {
    fn bind(&self, properties: &Value) -> Binding {
        let mut binding = Binding::default();
        // An unknown name may be a hidden one, misspelt.
        let hide_excerpt = self.iter().any(|declaration| {
            declaration.is_hidden && properties.get(&declaration.name).is_none()
        });
        for name in properties.entries().keys().filter(|name| !self.by_name.contains_key(*name)) {
            let message = format!("`{}` has no parameter {}", self.file, quoted(name, properties));
            let hint = did_you_mean(name, self.by_name.keys()).unwrap_or_else(|| {
                "declare it in that template, or remove this property".to_owned()
            });
            binding.problems.push(Problem {
                hide_excerpt,
                ..Problem::error([&**name], message).at_key().with_hint(hint)
            });
        }
        for declaration in self.iter() {
            let value = self.bind_property(declaration, properties).unwrap_or_else(|problem| {
                binding.problems.push(problem);
                declaration.unknown()
            });
            binding.lookups.extend(declaration.lookups(&value));
            binding.values.insert(declaration.name.clone(), value);
        }
        binding
    }
}
