//! The next step after a diagnostic, where it is a command or an option.

use calor_model::{Diagnostic, DiagnosticKind};

const REGARDLESS: &str = "`--skip-checks` goes on regardless";

/// The diagnostic with the command line's hint for its kind, if there is one.
pub(crate) fn advised(diagnostic: &Diagnostic) -> Diagnostic {
    diagnostic.clone().with_hint(match &diagnostic.kind {
        DiagnosticKind::UnknownType => Some(
            "`calor types` lists the built-in types; map others in an environment's \
             `resource_registry`, or name a `.yaml` or `.template` file"
                .to_owned(),
        ),
        DiagnosticKind::UnimplementedType => {
            Some("`calor types` shows which types are implemented".to_owned())
        }
        DiagnosticKind::NeedsReplacement(address) => {
            Some(format!("undo the change, or ask for a new resource with `--replace {address}`, which loses any data in the old one"))
        }
        DiagnosticKind::Misfit => Some(match &diagnostic.hint {
            Some(hint) => format!("{hint}; {REGARDLESS}"),
            None => REGARDLESS.to_owned(),
        }),
        _ => None,
    })
}
