use std::time::Duration;

use anyhow::Result;
use calor_engine::{Message, StackRecord, Store};
use calor_model::{Address, Hook};
use clap::Args;
use serde_json::json;

use crate::refusal::Refusal;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, render};

/// A pause is printed a moment before it is recorded, so the record is read a few times.
const LOOKS: usize = 5;
const INTERVAL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub(crate) struct Signal {
    /// The stack
    name: String,

    /// The resource that waits
    address: String,

    /// Clear only this hook, such as pre-create
    #[arg(long, value_parser = hook)]
    hook: Option<Hook>,
}

impl Signal {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (stack, _) = super::cancel::running(workspace, &self.name).await?;
        let address = Address::from(self.address.as_str());
        let hook = self.awaited_hook(workspace, &stack, &address).await?;
        let message = Message::ClearHook { address: address.clone(), hook };
        workspace.store.send(&stack.key, message).await?;
        terminal::say(PLAIN, format_args!("Cleared the {} hook of `{address}`", hook.name()));
        if workspace.options.wants_json() {
            terminal::print_json(&json!({"name": self.name, "address": address, "hook": hook}))?;
        }
        Ok(Exit::Success)
    }

    async fn awaited_hook(
        &self,
        workspace: &Workspace<'_>,
        stack: &StackRecord,
        address: &Address,
    ) -> Result<Hook> {
        let mut paused = std::collections::BTreeMap::new();
        for _ in 0..LOOKS {
            paused = workspace.paused(stack).await?;
            match paused.get(address) {
                Some(hook) if self.hook.is_none_or(|named| named == *hook) => return Ok(*hook),
                _ => tokio::time::sleep(INTERVAL).await,
            }
        }
        let waiting: Vec<_> =
            paused.iter().map(|(at, hook)| format!("{at} --hook {}", hook.name())).collect();
        let hint =
            (!waiting.is_empty()).then(|| format!("what waits is {}", render::some_of(&waiting)));
        let hook = self.hook.map_or("a".to_owned(), |hook| format!("its {}", hook.name()));
        Err(Refusal::new(format!("`{address}` is not waiting at {hook} hook")).hint(hint))
    }
}

fn hook(name: &str) -> Result<Hook, String> {
    Hook::from_name(name)
        .ok_or_else(|| format!("the hooks are {}", Hook::ALL.map(Hook::name).join(", ")))
}
