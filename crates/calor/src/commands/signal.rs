use std::time::Duration;

use anyhow::Result;
use calor_engine::guest::{self, Delivery, Endpoint, EndpointKind, EndpointQuery, Owner, Sender};
use calor_engine::{Message, Phase, ResourceRecord, StackRecord, Store};
use calor_model::{Address, Hook};
use clap::Args;
use serde_json::json;

use crate::refusal::{Refusal, no_resource};
use crate::terminal::{self, PLAIN};
use crate::workspace::{Workspace, paused};
use crate::{Exit, render};

/// A pause is printed a moment before it is recorded, so the record is read a few times.
const LOOKS: usize = 5;
const INTERVAL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub(crate) struct Signal {
    /// The stack
    name: String,

    /// A scaling policy, a wait handle, a deployment, or a resource that waits at a hook
    address: String,

    /// Clear only this hook, such as pre-create
    #[arg(long)]
    hook: Option<Hook>,

    /// The JSON object that a guest would send; with none, the signal reports success
    #[arg(short = 'D', long, value_name = "JSON", conflicts_with = "hook")]
    data: Option<String>,
}

impl Signal {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let address = Address::from(self.address.as_str());
        if let Some(endpoint) = self.endpoint(workspace, &address).await? {
            if calor_resources::scaling::policy_of(&endpoint).is_some() {
                return super::resize::by_policy(workspace, &self.name, &address).await;
            }
            return self.deliver(workspace, &address, &endpoint).await;
        }
        let (stack, _) = super::cancel::running(workspace, &self.name).await?;
        let hook = self.awaited_hook(workspace, &stack, &address).await?;
        let message = Message::ClearHook { address: address.clone(), hook };
        workspace.store.send(&stack.key, message).await?;
        terminal::say(PLAIN, format_args!("Cleared the {} hook of `{address}`", hook.name()));
        if workspace.options.wants_json() {
            terminal::print_json(&json!({"name": self.name, "address": address, "hook": hook}))?;
        }
        Ok(Exit::Success)
    }

    /// The resource's endpoint, unless the signal is meant for a hook.
    async fn endpoint(
        &self,
        workspace: &Workspace<'_>,
        address: &Address,
    ) -> Result<Option<Endpoint>> {
        let (_, stack) = workspace.existing(&self.name).await?;
        let is_paused = paused(&stack).contains_key(address);
        if self.hook.is_some() || (is_paused && self.data.is_none()) {
            return Ok(None);
        }
        let (records, others): (Vec<_>, Vec<_>) = (workspace.store.resources(stack.id).await?)
            .into_iter()
            .partition(|record| record.address == *address);
        // While an operation runs, a resource that has no record yet can come to a hook.
        let is_at_rest =
            stack.status.is_complete() && workspace.store.holder(&stack.key).await?.is_none();
        if records.is_empty() && is_at_rest {
            return Err(no_resource(address.as_str(), &others));
        }
        // A replaced deployment may be the one that waits, to run its DELETE action.
        let is_waiting = |record: &&ResourceRecord| record.status.phase == Phase::InProgress;
        let mut endpoint = None;
        if let Some(record) = records.iter().rfind(is_waiting).or(records.last()) {
            let query = EndpointQuery::Owner(Owner { stack: stack.id, record: record.id });
            endpoint = workspace.store.signal_store().find_one(query).await?;
        }
        let endpoint = endpoint.filter(|endpoint| endpoint.kind != EndpointKind::Reader);
        if endpoint.is_none() && (self.data.is_some() || is_at_rest) {
            let hint = "name a wait condition's handle, or a deployment that has begun to run";
            return Err(Refusal::new(format!("`{address}` takes no signals")).hint(hint.to_owned()));
        }
        Ok(endpoint)
    }

    async fn deliver(
        &self,
        workspace: &Workspace<'_>,
        address: &Address,
        endpoint: &Endpoint,
    ) -> Result<Exit> {
        let body = self.data.as_deref().unwrap_or_default().as_bytes();
        let signal = guest::Signal::parse(Sender::User, body).map_err(Refusal::usage)?;
        if workspace.store.signal_store().deliver(&endpoint.key, signal).await? != Delivery::Stored
        {
            return Err(
                Refusal::new(format!("`{address}` has had all the signals that it takes")).into()
            );
        }
        terminal::say(PLAIN, format_args!("Signalled `{address}`"));
        if workspace.options.wants_json() {
            terminal::print_json(&json!({"name": self.name, "address": address}))?;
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
            paused = workspace
                .store
                .stack(&stack.key)
                .await?
                .as_ref()
                .map(self::paused)
                .unwrap_or_default();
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
