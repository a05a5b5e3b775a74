//! Outputs, and the attributes that have to be read for an expression to have a value.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use calor_model::{Diagnostic, DiagnosticKind, EvalError, Name, Note, Severity, Value};
use futures_util::future::join_all;

use super::tree::{InstanceId, Reading, TOP, Tree};
use crate::context::Context;
use crate::lifecycle::{repeating, set_late_inputs};
use calor_core::{Failure, Job, OutputErrorKind, OutputRecord, RecordId};

/// What an evaluation asked for, and has to be read first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Wanted {
    Attribute(RecordId, Name),
    /// By their position in [`Context::zones`].
    Zones(usize),
}

impl Tree {
    /// What is wrong with an instance's outputs. Most of it only fails that output, as in Heat.
    pub(super) fn check_outputs(&self, instance: InstanceId) -> Vec<Diagnostic> {
        let check = |name: &Name| {
            let output = match instance {
                TOP => self.shown_output(instance, name),
                _ => self.scope(instance).output(name),
            };
            let error = output.err()?;
            Some(match error.refuses_stack {
                true => *error.diagnostic,
                false => Diagnostic { severity: Severity::Warning, ..*error.diagnostic }.with_note(
                    format!(
                        "output `{name}` cannot be evaluated; the rest of the stack is not affected"
                    ),
                ),
            })
        };
        let diagnostics =
            self.instances[instance].module.outputs.keys().filter_map(check).collect();
        self.wanted.take();
        diagnostics
    }

    /// Records the late inputs of each resource that was reached, now that more is known.
    pub(crate) async fn record_late_inputs(&mut self) {
        self.evaluate_late_inputs();
        let wanted = self.wanted.take();
        // What cannot be read stays as it was recorded.
        if !wanted.is_empty() && read_attributes(self.context.clone(), wanted, false).await.is_ok()
        {
            self.evaluate_late_inputs();
            self.wanted.take();
        }
    }

    fn evaluate_late_inputs(&self) {
        for (number, node) in self.nodes.iter().enumerate() {
            if let Some(late_inputs) = &self.resource(number).1.late_inputs
                && let Some(record) = self.record_of(number).and_then(|id| self.context.record(id))
                && self.context.covers(&record)
            {
                let value = late_inputs.evaluate_all(&self.scope(node.instance), &mut Vec::new());
                set_late_inputs(&self.context, &record, &value);
            }
        }
    }

    /// The top module's outputs. With `afresh`, volatile attributes are read from the cloud first.
    pub(crate) async fn outputs(mut self, afresh: bool) -> Vec<OutputRecord> {
        self.reading = if afresh { Reading::Fresh(HashSet::new()) } else { Reading::Latest };
        self.instances.iter_mut().for_each(|instance| instance.answers.get_mut().clear());
        let mut failure = None;
        loop {
            let outputs = self.evaluate_outputs(TOP, failure.as_ref());
            let wanted = self.wanted.take();
            if wanted.is_empty() || failure.is_some() {
                return outputs;
            }
            if let Reading::Fresh(read) = &mut self.reading {
                read.extend(wanted.iter().cloned());
            }
            failure = read_attributes(self.context.clone(), wanted, afresh).await.err();
        }
    }

    /// The top module's outputs as far as a plan knows them; null for one that has no value. With
    /// `may_read`, attributes that are not recorded are read.
    pub(super) async fn expected_outputs(&mut self, may_read: bool) -> Vec<(Name, Value)> {
        self.reading = Reading::Latest;
        self.instances.iter_mut().for_each(|instance| instance.answers.get_mut().clear());
        loop {
            let value =
                |name: &Name| (name.clone(), self.scope(TOP).output(name).unwrap_or_default());
            let outputs: Vec<_> = self.instances[TOP].module.outputs.keys().map(value).collect();
            let wanted = self.wanted.take();
            if wanted.is_empty()
                || !may_read
                || read_attributes(self.context.clone(), wanted, false).await.is_err()
            {
                return outputs;
            }
        }
    }

    /// It will be written out, so what it shares with other values counts too.
    fn shown_output(&self, instance: InstanceId, name: &Name) -> Result<Value, EvalError> {
        let value = self.scope(instance).output(name)?;
        let span = &self.instances[instance].module.outputs[name].span;
        self.meter.spend(0, value.weight()).map_err(|error| error.at(span))?;
        Ok(value)
    }

    pub(super) fn evaluate_outputs(
        &self,
        instance: InstanceId,
        failure: Option<&Failure>,
    ) -> Vec<OutputRecord> {
        let evaluate = |(name, output): (&Name, &calor_model::Output)| {
            let failed = |error: String, kind| (Value::NULL, Some(error), kind);
            let (value, error, error_kind) = match (self.shown_output(instance, name), failure) {
                (Ok(value), _) if value.is_known() => (value, None, OutputErrorKind::Other),
                (Ok(_), Some(failure)) => failed(failure.message.clone(), OutputErrorKind::Other),
                (Ok(_), None) => failed("its value is not known".into(), OutputErrorKind::NotKnown),
                (Err(error), _) => {
                    failed(error.diagnostic.in_one_line(), kind_of(&error.diagnostic))
                }
            };
            let description = output.description.clone();
            OutputRecord { name: name.clone(), description, value, error, error_kind }
        };
        self.instances[instance].module.outputs.iter().map(evaluate).collect()
    }
}

fn kind_of(error: &Diagnostic) -> OutputErrorKind {
    match (&error.kind, &error.notes[..]) {
        (DiagnosticKind::UndeclaredParameter(parameter), [Note::InOutput { output, resource }]) => {
            let [parameter, output, resource] = [parameter, output, resource].map(Name::clone);
            OutputErrorKind::UndeclaredParameter { parameter, output, resource }
        }
        _ => OutputErrorKind::Other,
    }
}

/// Leaves each wanted attribute in its record. Without `again`, those already there are not read.
pub(super) async fn read_attributes(
    context: Arc<Context>,
    wanted: Vec<Wanted>,
    again: bool,
) -> Result<(), Failure> {
    let mut by_record: BTreeMap<RecordId, BTreeSet<Name>> = BTreeMap::new();
    for wanted in wanted {
        match wanted {
            Wanted::Attribute(id, name) => _ = by_record.entry(id).or_default().insert(name),
            Wanted::Zones(at) => {
                let (place, zones) = context.zones.lock()[at].clone();
                let catalog = context.catalog_at(&place);
                zones
                    .get_or_try_init(|| repeating(&context, || catalog.availability_zones()))
                    .await?;
            }
        }
    }
    join_all(by_record.into_iter().map(|(id, names)| read_from(&context, id, names, again)))
        .await
        .into_iter()
        .collect()
}

async fn read_from(
    context: &Arc<Context>,
    id: RecordId,
    names: BTreeSet<Name>,
    again: bool,
) -> Result<(), Failure> {
    // Many dependants may want the same attribute at once; the first reads it for all.
    let _turn = context
        .queues
        .take_turns(&context.cancellation, [format!("attributes of {}", id.0)].into())
        .await?;
    let record = context.present(id)?;
    let names: Vec<Name> =
        names.into_iter().filter(|name| again || record.attributes.get(name).is_none()).collect();
    if names.is_empty() {
        return Ok(());
    }
    let kind = context.type_of(&record)?;
    let job = Job::new(context.clone(), record.clone());
    repeating(context, || kind.read_attributes(&job, &names)).await.map_err(|failure| Failure {
        message: format!(
            "could not read `{}`: {}",
            record.address,
            context.scrub(&record, &failure.message)
        ),
        ..failure
    })?;
    let read = context.present(id)?;
    job.set_attributes(
        names
            .into_iter()
            .filter(|name| read.attributes.get(name).is_none())
            .map(|name| (name, Value::NULL)),
    );
    Ok(())
}
