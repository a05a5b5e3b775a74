use anyhow::Result;
use calor_engine::{Message, Store};
use calor_model::{Address, Hook};
use clap::Args;
use serde_json::json;

use crate::Exit;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Signal {
    /// The stack
    name: String,

    /// The resource that waits
    address: String,

    /// The hook to clear, such as pre-create
    #[arg(long, value_parser = hook)]
    hook: Hook,
}

impl Signal {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (stack, _) = super::cancel::running(workspace, &self.name).await?;
        let (address, hook) = (Address::from(self.address.as_str()), self.hook);
        workspace
            .store
            .send(&stack.key, Message::ClearHook { address: address.clone(), hook })
            .await?;
        terminal::say(PLAIN, format_args!("Cleared the {} hook of `{address}`", hook.name()));
        if workspace.options.wants_json() {
            terminal::print_json(&json!({"name": self.name, "address": address, "hook": hook}))?;
        }
        Ok(Exit::Success)
    }
}

fn hook(name: &str) -> Result<Hook, String> {
    Hook::from_name(name)
        .ok_or_else(|| format!("the hooks are {}", Hook::ALL.map(Hook::name).join(", ")))
}
