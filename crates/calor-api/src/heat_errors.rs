//! The short formats of Heat's errors that its clients match on.

use calor_engine::{OutputErrorKind, OutputRecord};
use calor_model::{Diagnostic, DiagnosticKind};
use calor_source::{File, Node};

/// Heat's `type` for the mistake, and the words that its message begins with if they are known.
pub(crate) fn of_mistake(mistake: &Diagnostic) -> (&'static str, Option<String>) {
    const PLAIN: &str = "StackValidationFailed";
    match &mistake.kind {
        DiagnosticKind::MissingParameter(name) => {
            ("UserParameterMissing", Some(not_provided(name)))
        }
        DiagnosticKind::UndeclaredParameter(name) => {
            let place = property_of(mistake).map(|it| format!("Property error: : {it}: : "));
            (PLAIN, Some(place.unwrap_or_default() + &not_provided(name)))
        }
        DiagnosticKind::SurplusParameter(name) => (
            "UnknownUserParameter",
            Some(format!("The Parameter ({name}) was not defined in template.")),
        ),
        DiagnosticKind::UnknownTemplateVersion => {
            ("InvalidTemplateVersion", Some("The template version is invalid:".to_owned()))
        }
        DiagnosticKind::UnknownResource => ("InvalidTemplateReference", None),
        DiagnosticKind::ImmutableParameter => ("ImmutableParameterModified", None),
        DiagnosticKind::OverBudget => ("RequestLimitExceeded", None),
        _ => (PLAIN, None),
    }
}

/// Heat has no error for an output that only waits.
pub(crate) fn of_output(output: &OutputRecord) -> Option<String> {
    match &output.error_kind {
        OutputErrorKind::Other => output.error.clone(),
        OutputErrorKind::NotKnown => None,
        // Clients compare it whole, so it has no room for a file and a line.
        OutputErrorKind::UndeclaredParameter { parameter, output, resource } => {
            Some(format!("Error in {resource} output {output}: {}", not_provided(parameter)))
        }
    }
}

fn not_provided(parameter: &str) -> String {
    format!("The Parameter ({parameter}) was not provided.")
}

/// The property that a mistake lies in, as `resources.NAME.properties.NAME`.
fn property_of(mistake: &Diagnostic) -> Option<String> {
    let (source, offset) = (mistake.span.file()?, mistake.span.range().start);
    let file = File::new(source.name(), source.text());
    let holds = |node: &Node| node.span().range().contains(&offset);
    let resources = file.template().ok()?.root.get("resources")?.entries();
    resources.iter().find_map(|resource| {
        let properties = resource.value.get("properties")?.entries();
        let property = properties.iter().find(|property| holds(&property.value))?;
        Some(format!("resources.{}.properties.{}", resource.key, property.key))
    })
}
