//! Tips for those who type another tool's words, or leave out a choice.

use clap::error::{ContextKind, ContextValue, ErrorKind};

/// Adds a tip to a mistake in the arguments, in place of the parser's guesses.
pub(crate) fn advise(mut error: clap::Error) -> clap::Error {
    if let Some(tip) = tip(&error) {
        error.remove(ContextKind::SuggestedSubcommand);
        error.remove(ContextKind::SuggestedArg);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip(error: &clap::Error) -> Option<&'static str> {
    let text = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let usage = text(ContextKind::Usage);
    let command = usage.split_whitespace().nth(2).unwrap_or_default();
    Some(match (error.kind(), command) {
        (ErrorKind::InvalidSubcommand, _) => match &*text(ContextKind::InvalidSubcommand) {
            "create" | "update" | "install" | "deploy" | "apply" => {
                "`calor up NAME -t FILE` creates or updates a stack"
            }
            "delete" | "uninstall" | "destroy" => {
                "`calor down NAME` deletes a stack, with its data"
            }
            "stack" => "leave out `stack`, as in `calor list` or `calor show NAME`",
            _ => return None,
        },
        (ErrorKind::UnknownArgument, "up") if text(ContextKind::InvalidArg) == "--dry-run" => {
            "`calor plan` shows what `calor up` would change"
        }
        (ErrorKind::UnknownArgument, "down") if text(ContextKind::InvalidArg) == "--dry-run" => {
            "`calor plan NAME --down` shows what would be deleted, and deletes nothing"
        }
        (ErrorKind::MissingRequiredArgument, "import") => {
            "`calor import --from-heat STACK` takes over a whole stack of Heat's"
        }
        (ErrorKind::MissingRequiredArgument, "forget") => "`--all` forgets the whole stack",
        _ => return None,
    })
}
