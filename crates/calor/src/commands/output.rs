use std::io::{self, IsTerminal};

use anyhow::Result;
use calor_engine::StackRecord;
use calor_model::did_you_mean;
use clap::Args;

use crate::options::Options;
use crate::refusal::Refusal;
use crate::render::{Plain, diagnostics, next_step, outputs};
use crate::workspace::Workspace;
use crate::{Exit, terminal};

#[derive(Args)]
pub(crate) struct Output {
    /// The stack
    name: String,

    /// Print this output's value alone
    key: Option<String>,
}

impl Output {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let options = workspace.options;
        let (_, stack) = workspace.existing(&self.name).await?;
        stack.require_sound()?;
        let mut wanted =
            stack.outputs.iter().filter(|at| self.key.as_ref().is_none_or(|key| **key == *at.name));
        if options.show_secrets && wanted.any(|output| !output.value.is_known()) {
            workspace.require_key(&stack).await?;
            return Err(Refusal::new("a secret in the state is damaged or was altered").into());
        }
        if !stack.status.is_complete() {
            let message =
                format!("the stack is {}, so outputs may be missing or old", stack.status);
            diagnostics::warn(message);
        } else if stack.is_partial {
            diagnostics::warn(
                "the stack is partly applied, so outputs may be missing or old".to_owned(),
            );
        }
        match &self.key {
            Some(key) => print_one(&stack, key, options)?,
            None if options.wants_json() => {
                outputs::warn(&stack);
                terminal::print_json(&outputs::json(&stack, options))?;
            }
            None => {
                outputs::warn(&stack);
                outputs::text(&stack, options).print()?;
            }
        }
        Ok(Exit::Success)
    }
}

fn print_one(stack: &StackRecord, key: &str, options: &Options) -> Result<()> {
    let Some(output) = stack.outputs.iter().find(|output| *output.name == *key) else {
        let message = format!("stack `{}` has no output `{key}`", stack.key.name);
        if !stack.status.is_complete() && stack.outputs.is_empty() {
            return Err(Refusal::new(message + " yet").hint(next_step(stack)));
        }
        let names = stack.outputs.iter().map(|output| &output.name);
        return Err(Refusal::new(message).hint(did_you_mean(key, names)));
    };
    if let Some(error) = &output.error {
        return Err(Refusal::new(format!("output `{key}` has no value: {error}")).into());
    }
    if output.value.holds_secret() && !options.show_secrets {
        // A script would take the mask for the value.
        if !io::stdout().is_terminal() {
            let refusal = Refusal::new(format!("output `{key}` holds a secret"));
            return Err(refusal.hint("`--show-secrets` prints it".to_owned()));
        }
        terminal::say(terminal::DIM, "Secrets are masked: `--show-secrets` prints them");
    }
    let value = outputs::shown(&output.value, options);
    if options.wants_json() {
        return terminal::print_json(&Plain(value));
    }
    let text = outputs::spell(&value);
    terminal::print_verbatim(&if text.ends_with('\n') { text } else { text + "\n" })
}
