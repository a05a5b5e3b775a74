//! What `calor signal` does for a scaling policy: the operation that its webhook would start.

use anyhow::Result;
use calor_engine::{Goal, Store};
use calor_model::Address;
use calor_resources::scaling::{self, Verdict};
use serde_json::json;

use crate::Exit;
use crate::guests::Setup;
use crate::operation::{Locked, OperationOptions};
use crate::refusal::Refusal;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

pub(super) async fn by_policy(
    workspace: &Workspace<'_>,
    name: &str,
    address: &Address,
) -> Result<Exit> {
    let options = workspace.options;
    let (location, _) = workspace.existing(name).await?;
    let locked = Locked::take(workspace, location, "signal").await?;
    let (_, stack) = workspace.existing(name).await?;
    workspace.require_key(&stack).await?;
    let records = workspace.store.resources(stack.id).await?;
    let policy = records.iter().rfind(|record| record.address == *address && !record.superseded);
    let policy = policy.ok_or_else(|| Refusal::new(format!("`{address}` has been deleted")))?;
    let resize = match scaling::weigh(&stack, &records, policy, jiff::Timestamp::now())? {
        Verdict::Resize(resize) => resize,
        Verdict::Ignored(reason) => {
            terminal::say(PLAIN, format_args!("Nothing was done: {reason}"));
            if options.wants_json() {
                let status = stack.status;
                terminal::print_json(
                    &json!({"name": name, "status": status, "reason": reason, "changes": []}),
                )?;
            }
            return Ok(Exit::Success);
        }
    };
    let mut guests = Setup::of(Some(&stack));
    let guest_server = guests.serve(workspace).await?;
    let request = Goal::Resize(resize).into();
    let (operation, plan) = locked.plan(request, Compiler::default(), guests, guest_server).await?;
    operation.show(&plan, false);
    operation.run(plan, &OperationOptions::UNASKED, "").await
}
