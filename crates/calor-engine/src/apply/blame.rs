//! The failure that stopped an operation, for a front that has its own way of telling it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::context::Context;
use calor_core::{Action, Failure, RecordId, ResourceRecord};
use calor_model::{Address, DiagnosticKind, Name};

/// Gives the reason of the stack, and then that of each of [`Blame::modules`].
pub type Wording = fn(&Blame) -> Vec<String>;

/// It holds no secret.
pub struct Blame {
    /// Those around the resource, outermost first.
    pub modules: Vec<Arc<ResourceRecord>>,
    pub name: Name,
    pub action: Action,
    pub kind: DiagnosticKind,
    pub message: String,
}

impl Blame {
    /// `failure` is scrubbed, but for its kind.
    pub(super) fn new(
        context: &Context,
        action: Action,
        address: &Address,
        failure: &Failure,
    ) -> Option<Self> {
        let current = |address: &Address| context.ledger().at(address).pop();
        let mut names = address.names()?;
        let name = names.pop()?;
        let mut modules: Vec<Arc<ResourceRecord>> = Vec::new();
        for name in names {
            modules.push(current(&Address::new(modules.last().map(|it| &it.address), &name))?);
        }
        let kind = match &failure.diagnostic_kind {
            DiagnosticKind::InError { status, cause } => DiagnosticKind::InError {
                status: status.clone(),
                cause: context.scrub(&*current(address)?, cause).into(),
            },
            kind => kind.clone(),
        };
        Some(Self { modules, name, action, kind, message: failure.message.clone() })
    }

    /// By module. None stands for the stack.
    pub(super) fn reasons(&self, wording: Wording) -> HashMap<Option<RecordId>, String> {
        let modules = self.modules.iter().map(|module| Some(module.id));
        std::iter::once(None).chain(modules).zip(wording(self)).collect()
    }
}
