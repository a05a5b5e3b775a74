//! Keeps a pass within its operation's extent. What lies outside is still evaluated, from its
//! records, since outputs read it.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Name, Unknown, Value};

use super::Pass;
use super::tree::{TOP, Tree};
use crate::context::Context;
use crate::decide::{generations, recorded_parent};
use crate::site::{Closing, Leaf, ModuleSite, Parent, Site, View};
use calor_core::{Expansion, OutputErrorKind, OutputRecord, Role};

pub(super) struct Confined<'a> {
    context: &'a Context,
    inner: &'a dyn Pass,
}

impl<'a> Confined<'a> {
    /// Keeps each record outside the extent, so that nothing deletes it or takes from it.
    pub(super) fn new(context: &'a Context, inner: &'a dyn Pass) -> Option<Self> {
        context.operation.extent.as_ref()?;
        let ledger = context.ledger();
        let held =
            ledger.all().filter(|it| it.role != Role::Owned && !context.operation.covers(it));
        held.for_each(|record| context.keep(record.id));
        Some(Self { context, inner })
    }

    fn acts_at(&self, site: &Site) -> bool {
        let operation = &self.context.operation;
        !operation.is_removal()
            && (operation.reaches(&site.address)
                || generations(self.context, site).iter().any(|it| operation.covers(it)))
    }
}

#[async_trait]
impl Pass for Confined<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        let site = &leaf.site;
        if self.acts_at(site) {
            return self.inner.leaf(leaf).await;
        }
        let held = generations(self.context, site).into_iter().rfind(|record| {
            !record.superseded
                && record.is_ready()
                && record.implementation == site.implementation
                && self.context.is_kept(record.id)
        });
        Some(held.map_or_else(
            || View {
                record: None,
                reference: Unknown::IdOf(site.address.clone()).into(),
                predicted: None,
                changed: false,
            },
            |record| View::of(&record, false),
        ))
    }

    async fn open(&self, module: &ModuleSite) -> Option<Parent> {
        if self.acts_at(&module.site) {
            return self.inner.open(module).await;
        }
        let parent = recorded_parent(self.context, &module.site);
        Some(
            parent
                .id()
                .filter(|id| self.context.is_kept(*id))
                .map_or(Parent::Unmade, Parent::Record),
        )
    }

    fn expanded(&self, site: &Site, group: Parent, expansion: &Expansion, update_policy: &Value) {
        if self.acts_at(site) {
            self.inner.expanded(site, group, expansion, update_policy);
        }
    }

    async fn between_batches(&self, group: Parent, members: Vec<Name>, pause: Duration) {
        if !self.context.operation.is_removal() {
            self.inner.between_batches(group, members, pause).await;
        }
    }

    async fn close(&self, mut closing: Closing) {
        if self.acts_at(&closing.module.site) {
            closing.temporary.retain(|name| {
                let inside = self.context.members(closing.record, std::slice::from_ref(name));
                inside.iter().all(|record| self.context.covers(record))
            });
            self.inner.close(closing).await;
        }
    }

    /// The whole template is stored, so a plan refuses a mistake anywhere in it.
    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        if self.context.journal.is_none() || site.is_none_or(|site| self.acts_at(site)) {
            self.inner.report(site, diagnostic);
        }
    }

    fn is_halted(&self) -> bool {
        self.inner.is_halted()
    }
}

impl Tree {
    /// The outputs at the end of an operation. If it has left changes out, one that would tell of
    /// them has no value. `before` are those that the stack had.
    pub(crate) async fn outputs_after(
        self,
        before: &[OutputRecord],
        afresh: bool,
    ) -> Vec<OutputRecord> {
        let doubts = self.doubts(before);
        let mut outputs = self.outputs(afresh).await;
        for output in &mut outputs {
            let Some(address) = doubts.get(&output.name) else { continue };
            if !is_as_before(before, &output.name, &output.value) || output.error.is_some() {
                let error =
                    format!("the stack is partly applied, and `{address}` is not up to date");
                (output.value, output.error) = (Value::NULL, Some(error));
                output.error_kind = OutputErrorKind::NotKnown;
            }
        }
        outputs
    }

    /// The same, as far as a plan knows them.
    pub(crate) async fn outputs_foreseen(
        &mut self,
        before: &[OutputRecord],
        may_read: bool,
    ) -> Vec<(Name, Value)> {
        let doubts = self.doubts(before);
        let mut outputs = self.expected_outputs(may_read).await;
        for (name, value) in outputs.iter_mut().filter(|(name, _)| doubts.contains_key(name)) {
            if !is_as_before(before, name, value) {
                *value = Value::NULL;
            }
        }
        outputs
    }

    /// For each output that may be ahead of the stack, something that is behind.
    fn doubts(&self, before: &[OutputRecord]) -> HashMap<Name, Address> {
        let operation = &self.context.operation;
        let Some(extent) = operation.extent.as_ref().filter(|_| !operation.is_rolling_back) else {
            return HashMap::new();
        };
        let mut behind = HashMap::new();
        for address in &extent.left_out {
            let top = address.names().and_then(|names| names.into_iter().next());
            behind.entry(Address::new(None, &top.unwrap_or_default())).or_insert(address);
        }
        let doubt = |(name, output): (&Name, &calor_model::Output)| {
            let mut read = Vec::new();
            output.value.references(&self.scope(TOP), &mut read);
            // One that only repeats a parameter may describe any resource.
            if read.is_empty() && before.iter().any(|old| old.name == *name) {
                return Some((name.clone(), extent.left_out.first()?.clone()));
            }
            let mut nodes = read.iter().filter_map(|it| self.find(TOP, &it.resource));
            let address = nodes.find_map(|node| {
                let address = self.address(node);
                behind.get(address).copied().or(extent.left_out.get(address))
            })?;
            Some((name.clone(), address.clone()))
        };
        self.instances[TOP].module.outputs.iter().filter_map(doubt).collect()
    }
}

fn is_as_before(before: &[OutputRecord], name: &Name, value: &Value) -> bool {
    before.iter().any(|old| old.name == *name && old.error.is_none() && old.value == *value)
}
