//! Updates and deletes of a part of the stack.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use calor_engine::{Change, ChangeAction, Goal, Phase, Reason, Request, Role, Selection};
use calor_model::Address;

use super::Flags;
use crate::history::History;
use crate::render::Rendered;

impl History<'_> {
    /// Under any trouble. It need not succeed, and must keep to its part.
    pub(super) async fn attempt_part(&mut self, rendered: &Rendered) -> Result<()> {
        let doomed = self.random.u8(..3) == 0;
        let rendered = &if doomed { rendered.failing(&mut self.random) } else { rendered.clone() };
        let Some(mut request) = self.part(rendered).await? else { return Ok(()) };
        let is_removal = matches!(request.goal, Goal::Nothing);
        if doomed && !is_removal && !request.selection.targets.is_empty() && self.random.bool() {
            request.selection.targets.insert("trap".into());
        }
        let flags = if is_removal { Flags::default() } else { self.flags() };
        let flags = Flags { rollback: flags.rollback || (doomed && !is_removal), ..flags };
        let Ok(plan) = self.harness.plan(request.clone()).await else { return Ok(()) };
        let (before, stack) = (self.harness.records().await?, self.harness.stack().await?);
        let what = format!("part {:?}, removal {is_removal}", request.selection);
        self.tally.parts += 1;
        self.command(&what, request, flags, rendered).await?;

        // The rollback of a command that is run again undoes its killed run too.
        if stack.is_some_and(|stack| stack.status.phase == Phase::InProgress) {
            return Ok(());
        }
        let after = self.harness.records().await?;
        let is_held = |address: &Address| !plan.operation.reaches(address);
        for old in before.iter().filter(|it| it.role == Role::Resource && is_held(&it.address)) {
            let is_moved = plan.changes.iter().any(|it| is_move(it) && it.address != old.address);
            let now = after.iter().find(|it| it.id == old.id);
            let is_same = now.is_some_and(|now| {
                (&now.physical_id, &now.properties, now.changed_in)
                    == (&old.physical_id, &old.properties, old.changed_in)
            });
            ensure!(is_same || is_moved, "`{}` was to be left as it was", old.address);
        }
        Ok(())
    }

    /// On a sound cloud, a part succeeds, and then has nothing left to do.
    pub(crate) async fn settle_part(&mut self, rendered: &Rendered) -> Result<()> {
        let Some(request) = self.part(rendered).await? else { return Ok(()) };
        let (selection, is_removal) = (&request.selection, matches!(request.goal, Goal::Nothing));
        writeln!(self.story, "part {selection:?}, removal {is_removal}")?;
        let changes = match self.harness.plan(request.clone()).await {
            Err(error) if error.to_string().contains("cannot be applied without") => return Ok(()),
            // The stored template may be one that an earlier operation had in vain.
            Err(_) if is_removal => return Ok(()),
            Err(error) if self.is_of_a_lingering_address(&error).await? => return Ok(()),
            plan => plan?.changes,
        };
        let within = |outer: &std::collections::BTreeSet<Address>, change: &Change| {
            !is_move(change) && outer.iter().any(|outer| outer.contains(&change.address))
        };
        let excluded = changes.iter().find(|change| within(&selection.excluded, change));
        ensure!(excluded.is_none(), "what is excluded has {excluded:?}");
        let made = changes.iter().find(|it| is_removal && it.action != ChangeAction::Delete);
        ensure!(made.is_none(), "a removal has {made:?}");
        self.tally.parts += 1;
        match self.succeed(request.clone(), rendered).await {
            // Only Neutron knows which floating IPs lead through a router, and it refuses.
            Err(error) if is_removal && error.to_string().contains("floating IP") => return Ok(()),
            result => result?,
        }
        let stack = self.harness.stack().await?.context("the stack is gone")?;
        ensure!(stack.is_partial, "the stack does not say that it is partly applied");

        if !selection.excluded.is_empty() {
            return Ok(());
        }
        if is_removal {
            let records = self.harness.records().await?;
            let is_target = |at: &Address| selection.targets.iter().any(|it| it.contains(at));
            let left = records.iter().find(|record| is_target(&record.address));
            ensure!(left.is_none(), "a removal has left {left:?}");
        } else {
            let rest = self.harness.plan(rendered.request()).await?.changes;
            // A member that only keeps up a rolling group's capacity is made and deleted again.
            // Nor is it made at all for a part that does not roll the group.
            let is_in_fleet = |it: &Change| it.address.as_str().starts_with("fleet.");
            let tells_of_extras = |it: &Reason| it.to_string().contains("extra member");
            let is_unrolled = !changes.iter().any(is_in_fleet)
                && rest.iter().flat_map(|it| &it.reasons).any(tells_of_extras);
            let was_made = |it: &Change| {
                changes.iter().any(|made| is_in_fleet(made) && made.address.contains(&it.address))
            };
            let is_extra = |it: &Change| {
                it.action == ChangeAction::Create
                    && is_in_fleet(it)
                    && (is_unrolled || was_made(it))
            };
            let left = rest.iter().find(|it| within(&selection.targets, it) && !is_extra(it));
            ensure!(left.is_none(), "a target still has {left:?}");
        }
        Ok(())
    }

    /// Targets or exclusions among what is recorded or would change.
    async fn part(&mut self, rendered: &Rendered) -> Result<Option<Request>> {
        let mut request = Request { allow_twin: true, ..rendered.request() };
        let Ok(whole) = self.harness.plan(request.clone()).await else { return Ok(None) };
        let mut addresses: Vec<_> = whole.changes.into_iter().map(|it| it.address).collect();
        if addresses.is_empty() || self.random.u8(..4) == 0 {
            let records = self.harness.records().await?.into_iter();
            addresses = records.filter(|it| it.role != Role::Owned).map(|it| it.address).collect();
            if self.random.bool() {
                request.goal = Goal::Nothing;
            }
        }
        let (targets, excluded) =
            [(1, 0), (1, 0), (3, 0), (0, 1), (0, 2), (2, 1)][self.random.usize(..6)];
        let mut some =
            |count| (0..count).filter_map(|_| self.random.choice(&addresses).cloned()).collect();
        request.selection = Selection { targets: some(targets), excluded: some(excluded) };
        Ok((!request.selection.is_whole()).then_some(request))
    }
}

fn is_move(change: &Change) -> bool {
    change.reasons.iter().any(|reason| matches!(reason, Reason::Moved { .. }))
}
