//! Holds a resource until someone lets it go on. Where the operation waits is part of its record.

use super::announce;
use crate::context::Context;
use crate::operation::outlasts_operation;
use crate::site::Site;
use calor_core::{Action, EventKind, Failure, ResourceRecord};
use calor_model::{Address, Hook, Name};

/// What hooks are set on: a resource in the template, or the record of one that has left it.
pub(super) struct Hooked<'a> {
    address: &'a Address,
    type_name: &'a Name,
    hooks: &'a [Hook],
}

impl<'a> Hooked<'a> {
    pub(super) fn site(site: &'a Site) -> Self {
        Self { address: &site.address, type_name: &site.type_name, hooks: &site.hooks }
    }

    pub(super) fn record(record: &'a ResourceRecord) -> Self {
        Self { address: &record.address, type_name: &record.type_name, hooks: &record.hooks }
    }

    /// Before a create or an update of `current`.
    pub(super) async fn before(
        &self,
        context: &Context,
        current: Option<&ResourceRecord>,
    ) -> Result<(), Failure> {
        match current {
            Some(record) if is_begun(context, record) => Ok(()),
            Some(record) if record.is_ready() => self.pause(context, Hook::PreUpdate).await,
            _ => self.pause(context, Hook::PreCreate).await,
        }
    }

    /// `before` is the record as it was, and `has_worked` says whether anything was done to it.
    /// Nothing may be awaited between that work's last change and this, or a crash could commit
    /// the change without the pause.
    pub(super) async fn after(
        &self,
        context: &Context,
        before: Option<&ResourceRecord>,
        has_worked: bool,
    ) -> Result<(), Failure> {
        let due = match before {
            Some(record) if is_begun(context, record) && !has_worked => None,
            Some(record) if record.is_ready() => Some(Hook::PostUpdate),
            _ => Some(Hook::PostCreate),
        };
        let operation = &context.operation;
        for &hook in self.hooks.iter().filter(|hook| outlasts_operation(**hook)) {
            let is_owed = !operation.is_rolling_back
                && operation.paused.contains(&(self.address.clone(), hook));
            if is_owed || due == Some(hook) {
                self.pause(context, hook).await?;
            }
        }
        Ok(())
    }

    /// Waits at `hook` if it is one of the resource's.
    pub(super) async fn pause(&self, context: &Context, hook: Hook) -> Result<(), Failure> {
        let Self { address, type_name, hooks } = *self;
        if !hooks.contains(&hook) || context.operation.is_outside_resize(address) {
            return Ok(());
        }
        let place = (address.clone(), hook);
        if context.operation.cleared.contains(&place) {
            return Ok(());
        }
        let action = match hook {
            Hook::PreCreate | Hook::PostCreate => Action::Create,
            Hook::PreUpdate | Hook::PostUpdate => Action::Update,
            Hook::PreDelete | Hook::PostDelete => Action::Delete,
        };
        let tell =
            |kind, text| announce(context, address, type_name, (action.in_progress(), kind), text);
        let is_cleared = || {
            let ledger = context.ledger();
            let operation = ledger.stack().and_then(|stack| stack.operation.as_ref());
            operation.is_some_and(|operation| operation.cleared.contains(&place))
        };
        let name = hook.name();
        tell(
            EventKind::Paused(hook),
            format!("{} paused until Hook {name} is cleared", action.name()),
        );
        if !is_cleared() {
            context
                .write(|ledger| ledger.change_operation(|it| _ = it.paused.insert(place.clone())));
        }
        let mut signals = context.hook_cleared.subscribe();
        while !is_cleared() {
            context.cancellation.wait(async { _ = signals.changed().await }).await?;
        }
        tell(EventKind::Cleared(hook), format!("Hook {name} is cleared"));
        Ok(())
    }
}

/// A hook may be cleared before the operation has come to it.
pub(crate) fn clear_hook(context: &Context, address: Address, hook: Hook) {
    let place = (address, hook);
    context.write(|ledger| {
        ledger.change_operation(|operation| {
            operation.paused.remove(&place);
            operation.cleared.insert(place);
        })
    });
    context.hook_cleared.send_replace(());
}

/// An earlier run of this operation was past the resource's first hook.
fn is_begun(context: &Context, record: &ResourceRecord) -> bool {
    record.changed_in >= context.operation.since && !context.operation.is_rolling_back
}
