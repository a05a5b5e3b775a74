//! Gathers the warnings of local types, which may have to ask the state about other stacks.

use std::collections::HashMap;
use std::sync::Arc;

use calor_model::{Address, Diagnostic, Span, Unknown, Value};
use futures_util::future::join_all;
use indexmap::IndexMap;
use uuid::Uuid;

use super::planner::Planner;
use crate::context::Context;
use crate::decide::Decision;
use crate::site::{Leaf, Presence};
use calor_core::{Caution, Job, Origin, RecordId, ResourceRecord};

const MOST_NAMED: usize = 5;

/// The local resources that a plan acts on, each as it is to be.
#[derive(Default)]
pub(super) struct Steps(pub Vec<Arc<ResourceRecord>>);

impl Planner<'_> {
    pub(super) fn note_step(&self, leaf: &Leaf, decision: &Decision) {
        let site = &leaf.site;
        if !leaf.kind.is_local() || site.presence == Presence::Sample {
            return;
        }
        let (name, address) = (site.name.clone(), site.address.clone());
        let (kind, origin) = (site.implementation.clone(), Origin::Made(self.context.serial));
        let mut record = ResourceRecord::new(RecordId(0), Uuid::nil(), name, address, kind, origin);
        record.place = site.place.clone();
        record.properties = decision.resolved.properties.clone();
        let findings = &mut *self.findings();
        let is_installation = !leaf.kind.relations(&record.properties).hosts.is_empty();
        if !is_installation || findings.runs.contains_key(&site.node) {
            findings.steps.0.push(record.into());
        }
    }
}

pub(super) async fn gather(context: &Arc<Context>, Steps(records): Steps) -> Vec<Diagnostic> {
    let by_address: HashMap<_, _> = records.iter().map(|it| (&it.address, it)).collect();
    let planned = |id: &Value| match id.first_unknown() {
        Some(Unknown::IdOf(address)) => Some(by_address.get(address)?.properties.clone()),
        _ => Some(context.ledger().with_physical_id(id.as_str()?).next()?.properties.clone()),
    };
    let ask = async |record: &Arc<ResourceRecord>| {
        let job = Job::detached(context.clone(), record, record.physical_id.clone());
        // What keeps a type from telling will fail the step itself.
        context.type_of(record).ok()?.cautions(&job, &planned).await.ok()
    };
    let mut warned: IndexMap<Caution, Vec<&Address>> = IndexMap::new();
    for records in records.chunks(256) {
        for (record, cautions) in records.iter().zip(join_all(records.iter().map(ask)).await) {
            for caution in cautions.into_iter().flatten() {
                warned.entry(caution).or_default().push(&record.address);
            }
        }
    }
    warned.into_iter().map(|(caution, addresses)| warning(caution, addresses)).collect()
}

fn warning(Caution { message, hint }: Caution, mut addresses: Vec<&Address>) -> Diagnostic {
    addresses.sort();
    addresses.dedup();
    let names: Vec<_> = addresses.iter().take(MOST_NAMED).map(|it| format!("`{it}`")).collect();
    let more = Some(addresses.len() - names.len()).filter(|more| *more > 0);
    let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
    let message = format!("for {}{more}, {message}", names.join(", "));
    Diagnostic::warning(&Span::default(), message).with_hint(hint)
}
