//! Records an existing resource at an address of the template, and applies nothing else.

use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Name};
use parking_lot::Mutex;

use super::{Edit, require_steady_addresses};
use crate::apply::{Control, next_record, next_revision};
use crate::context::Context;
use crate::decide::{generations, recorded_parent};
use crate::engine::Engine;
use crate::error::{EngineError, Obstacle};
use crate::lifecycle::{examine, id_to_import, owned_resources, remember_import, repeating};
use crate::plan::Work;
use crate::request::{Goal, Request};
use crate::site::{Leaf, ModuleSite, Parent, Site, View};
use crate::walk::{Pass, Waits, walk};
use calor_core::{
    Action, Batch, EventKind, Host, Job, Lease, ResourceRecord, Revision, StackKey, StackRecord,
};

/// Walks the program over what is recorded, to learn what it says of one address.
struct Finder<'a> {
    context: &'a Context,
    address: &'a Address,
    found: Mutex<Option<Leaf>>,
}

impl Engine {
    /// Takes in the resource with this physical id or name, only reading the cloud. The goal's source becomes
    /// the one that the stack is heading for. Returns the properties that the cloud holds otherwise
    /// than the template says, which the next operation brings in line.
    pub async fn import(
        &self,
        lease: &dyn Lease,
        key: &StackKey,
        goal: Goal,
        (address, physical_id): (&Address, &str),
        control: &Control,
    ) -> Result<Vec<Name>, EngineError> {
        let imports = [(address.clone(), physical_id.to_owned())].into();
        let plan = self
            .plan(key, Request { goal, imports, skip_checks: true, ..Request::default() })
            .await?;
        plan.stack.iter().try_for_each(require_steady_addresses)?;
        plan.stack.iter().try_for_each(require_no_deletion)?;
        let mut context = self.context(key, plan.stack.as_ref(), &plan.project_id).await?;
        context.base_in(&plan.region);
        let context = Arc::new(context);
        let finder = Finder { context: &context, address, found: Mutex::default() };
        if let Work::Converge(Some(program), _) = &plan.work {
            walk(context.clone(), program, Waits::default(), &finder).await;
        }
        let leaf = finder.found.lock().take().ok_or_else(|| {
            let hint = "import the resources inside it one by one";
            EngineError::refused(format!("`{address}` is a nested stack or a group"), Some(hint))
        })?;
        let mut record = read(&context, &leaf, physical_id).await?;
        let differences = record.pending.entries().keys().cloned().collect();

        let mut stack = next_record(&plan, control, self.settings.seed);
        let (revision, source) = next_revision(self, &plan, &mut stack).await?;
        let summary = format!("`{address}` imported");
        let (status, reason) = match &plan.stack {
            Some(before) => (before.status, before.reason.clone()),
            None => (Action::Adopt.complete(), summary.clone()),
        };
        let revision = revision.filter(|_| source.is_some());
        let revision = revision.map(|new| Revision { status: record.status, summary, ..new });
        let (revisions, sources) = (revision.into_iter().collect(), source.into_iter().collect());
        let mut edit = Edit {
            batch: Batch { revisions, sources, ..Batch::new(stack.id) },
            stack: StackRecord { status, reason, ..stack },
            ledger: std::mem::take(&mut *context.ledger()),
        };
        edit.drop_imports(address);
        edit.ledger.remove(record.id);
        for failed in edit.ledger.at(address) {
            edit.ledger.change(failed.id, |failed| failed.superseded = true);
        }
        let id = record.id;
        record.parent = edit.ledger.make_room(address)?.0;
        edit.ledger.insert(record);
        edit.note(id, EventKind::Imported, "imported".to_owned());
        edit.commit(lease).await?;
        Ok(differences)
    }
}

/// Whoever goes on with an unfinished delete would delete the import too.
fn require_no_deletion(stack: &StackRecord) -> Result<(), EngineError> {
    if stack.status != Action::Delete.in_progress() {
        return Ok(());
    }
    let (name, status) = (stack.key.name.clone(), stack.status);
    Err(EngineError::NotAdmitted { name, status, obstacle: Obstacle::Deleting })
}

/// The record that the resource would have, attributes included.
async fn read(
    context: &Arc<Context>,
    leaf: &Leaf,
    id: &str,
) -> Result<ResourceRecord, EngineError> {
    let address = &leaf.site.address;
    if generations(context, &leaf.site).iter().any(|at| !at.superseded && !at.is_absent()) {
        return Err(EngineError::AddressTaken(address.clone()));
    }
    if let Some((name, _)) = leaf.properties.entries().iter().find(|(_, value)| !value.is_known()) {
        return Err(EngineError::ImportTooEarly {
            address: address.clone(),
            property: name.clone(),
        });
    }
    let observed = async {
        let physical_id = id_to_import(context, leaf, id).await?;
        let mut record = examine(context, leaf, &physical_id).await?.0.record;
        remember_import(Arc::make_mut(&mut record), id);
        for owned in owned_resources(context, leaf, &record).await? {
            context.adopt_owned(&record, &owned)?;
        }
        context.write(|ledger| ledger.insert((*record).clone()));
        let job = Job::new(context.clone(), record.clone());
        repeating(context, || leaf.kind.observe(&job)).await?;
        context.present(record.id).map(Arc::unwrap_or_clone)
    };
    observed.await.map_err(EngineError::Cloud)
}

#[async_trait]
impl Pass for Finder<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        let records = generations(self.context, &leaf.site);
        let view = View::recorded_or_predicted(&leaf, &records);
        if leaf.site.address == *self.address {
            *self.found.lock() = Some(leaf);
        }
        Some(view)
    }

    async fn open(&self, ModuleSite { site, .. }: &ModuleSite) -> Option<Parent> {
        Some(recorded_parent(self.context, site))
    }

    /// The plan has reported all of it.
    fn report(&self, _site: Option<&Site>, _diagnostic: Diagnostic) {}
}
