//! Builds the instance for the top template, a nested one or a group.

use std::sync::Arc;

use calor_model::{
    Diagnostic, Linker, Map, Module, Name, Program, Span, StackIdentity, Unknown, Value,
};

use super::Pass;
use super::evaluate::{Body, Opening};
use super::peers::Surroundings;
use super::tree::{GroupState, Instance, Tree};
use crate::secrets::scrubbed;
use crate::site::{ModuleSite, Parent, Presence};
use calor_core::{Amendment, Expansion, Group, GroupType, ResourceRecord, Role};

impl Tree {
    pub(super) fn top_instance(&self, program: &Program) -> Instance {
        let given = program.parameters.values().chain(&program.secrets);
        given.for_each(|value| self.context.secrets.add_given(value));
        self.instance(
            program.root.clone(),
            program.linker.clone(),
            program.parameters.clone().into(),
        )
    }

    pub(super) fn inner_instance(
        &self,
        opening: Opening,
        record: Parent,
        pass: &dyn Pass,
    ) -> Result<Instance, Vec<Diagnostic>> {
        let Opening { module: owner, body, linker, update_policy, .. } = opening;
        let site = &owner.site;
        let mut instance = match body {
            Body::Template(module) => self.instance(module, linker, owner.properties.clone()),
            Body::Group { kind, given } => {
                let expansion =
                    self.expand_group(&*kind, &owner, record, &given, &update_policy)?;
                pass.expanded(site, record, &expansion, &update_policy);
                let recorded = record.id().and_then(|id| self.context.record(id));
                let amendment = recorded.map(|it| self.context.amendment(&it, Some(&expansion)));
                let amended = match amendment.transpose().map_err(|it| vec![it.at(&site.span)])? {
                    Some(Some(Amendment::Members(members))) => members,
                    _ => Map::new(),
                };
                self.group_instance(kind, expansion, amended, linker)
            }
        };
        if instance.module.resources.len() > self.room() {
            return Err(vec![self.too_many(&site.span)]);
        }
        let counted = self.meter.add_resources(instance.module.resources.len());
        counted.map_err(|error| vec![*error.at(&site.span).diagnostic])?;
        let map_or_empty =
            |value: &Value| if value.is_null() { Value::empty_map() } else { value.clone() };
        instance.facade = Some(Value::map([
            ("metadata", map_or_empty(&site.metadata)),
            ("deletion_policy", format!("{:?}", site.deletion_policy).into()),
            ("update_policy", map_or_empty(&update_policy)),
        ]));
        instance.identity = match record.id() {
            Some(id) => self.context.identity(Some(id)),
            None => {
                let unknown = Value::from(Unknown::From(site.address.clone()));
                let placed = self.context.identity_at(&site.place);
                StackIdentity { name: unknown.clone(), id: unknown, ..placed }
            }
        };
        instance.record = record;
        instance.presence = instance.presence.max(site.presence);
        instance.depth = self.instances[self.nodes[site.node].instance].depth + 1;
        instance.owner = Some(Box::new(owner));
        Ok(instance)
    }

    fn expand_group(
        &self,
        kind: &dyn GroupType,
        owner: &ModuleSite,
        record: Parent,
        given: &Value,
        update_policy: &Value,
    ) -> Result<Expansion, Vec<Diagnostic>> {
        let site = &owner.site;
        let recorded = record.id().and_then(|id| self.context.record(id));
        let mut members: Vec<_> = recorded.as_ref().map_or_else(Vec::new, |group| {
            let ledger = self.context.ledger();
            ledger
                .children(Some(group.id))
                .filter(|member| !member.superseded && member.role != Role::Owned)
                .cloned()
                .collect()
        });
        members.sort_by_key(|member| member.id);
        let existing: Vec<(Name, Value)> =
            members.iter().map(|member| (member.name.clone(), member.reference_value())).collect();
        let unsound = members.iter().filter(|member| !member.status.is_complete());
        let unsound: Vec<Name> = unsound.map(|member| member.name.clone()).collect();
        let operation = &self.context.operation;
        // A rollback removes the members that its operation added, however sound and young.
        let expendable = match operation.is_rolling_back {
            true => self.added_members(&members),
            false => unsound.clone(),
        };
        // It also keeps to the batches of the change that it undoes.
        let undo = recorded.as_ref().and_then(|group| group.undo.as_ref());
        let update_policy = match undo {
            Some(undo)
                if operation.is_rolling_back
                    && undo.serial >= operation.since
                    && update_policy.is_null() =>
            {
                &undo.update_policy
            }
            _ => update_policy,
        };
        let (old_properties, data) = recorded
            .as_ref()
            .map(|group| (group.properties.clone(), group.data.clone()))
            .unwrap_or_default();
        kind.expand(&Group {
            properties: &owner.properties,
            given,
            written: &site.written,
            span: &site.span,
            update_policy,
            old_properties: &old_properties,
            attempted: recorded.as_ref().map_or(&[], |group| &group.attempted),
            is_edited: record.id().is_some_and(|id| self.context.foresight.edited.contains(&id)),
            data: &data,
            existing: &existing,
            unsound: &unsound,
            expendable: &expendable,
            peers: &Surroundings { tree: self, site },
            room: self.room(),
            most_resources: self.context.settings.budget.resources,
            resets_size: operation.resets_sizes && !operation.is_rolling_back,
        })
        .map_err(|problems| {
            let problems = problems.into_iter().map(|it| scrubbed(&owner.properties, it));
            problems.map(|problem| site.written.explain(problem, &site.span)).collect()
        })
    }

    fn added_members(&self, members: &[Arc<ResourceRecord>]) -> Vec<Name> {
        let (ledger, operation) = (self.context.ledger(), &self.context.operation);
        let is_added = |member: &&Arc<ResourceRecord>| {
            ledger.generations(member.parent, &member.name).iter().all(|it| operation.has_added(it))
        };
        members.iter().filter(is_added).map(|member| member.name.clone()).collect()
    }

    fn group_instance(
        &self,
        kind: Arc<dyn GroupType>,
        expansion: Expansion,
        amended: Map,
        linker: Arc<dyn Linker>,
    ) -> Instance {
        let Expansion { members, is_sample, data, batches, pause, temporary, .. } = expansion;
        let node = |name: &Name| members.get_index_of(name).map(|index| self.nodes.len() + index);
        let mut batches: Vec<Vec<_>> =
            batches.iter().map(|batch| batch.iter().filter_map(node).collect()).collect();
        batches.retain(|batch| !batch.is_empty());
        let running = batches.first().map_or(0, Vec::len);
        let module =
            Module { name: kind.schema().name.clone(), resources: members, ..Module::default() };
        Instance {
            group: Some(Box::new(GroupState {
                kind,
                data,
                temporary,
                batches,
                running,
                pause,
                is_sample,
                amended,
            })),
            presence: if is_sample { Presence::Sample } else { Presence::Certain },
            ..self.instance(Arc::new(module), linker, Value::NULL)
        }
    }

    fn instance(
        &self,
        module: Arc<Module>,
        linker: Arc<dyn Linker>,
        parameters: Value,
    ) -> Instance {
        Instance {
            unfinished: module.resources.len(),
            module,
            linker,
            owner: None,
            record: Parent::Top,
            parameters,
            identity: self.context.identity.clone(),
            facade: None,
            group: None,
            presence: Presence::Certain,
            depth: 0,
            first_node: self.nodes.len(),
            conditions: Default::default(),
            answers: Default::default(),
        }
    }

    fn room(&self) -> usize {
        self.context.settings.budget.resources.saturating_sub(self.nodes.len())
    }

    fn too_many(&self, span: &Span) -> Diagnostic {
        let most = self.context.settings.budget.resources;
        Diagnostic::error(span, format!("the stack grows past the limit of {most} resources here"))
    }

    /// What is wrong with the number of the top template's own resources.
    pub(super) fn count_top(&self, top: &Module) -> Option<Diagnostic> {
        if let Some((_, first_over)) = top.resources.get_index(self.room()) {
            return Some(self.too_many(&first_over.span));
        }
        self.meter.add_resources(top.resources.len()).err().map(|error| *error.diagnostic)
    }
}
