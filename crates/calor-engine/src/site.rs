//! A resource as its template describes it at one address, and as its dependants see it.

use std::sync::Arc;

use calor_core::{DeletionPolicy, Place, Placement, RecordId, ResourceRecord, ResourceType, Role};
use calor_model::schema::Lookup;
use calor_model::{Address, Expr, Hook, Map, Name, Restrictions, Span, Upkeep, Value};

/// A resource's number within one walk.
pub(crate) type NodeId = usize;

/// Where a resource stands, and what is said of it besides its properties.
#[derive(Clone)]
pub(crate) struct Site {
    pub node: NodeId,
    pub parent: Parent,
    pub name: Name,
    pub address: Address,
    pub span: Span,
    pub role: Role,
    pub type_name: Name,
    pub implementation: Name,
    /// Where it is made or, for a module that has been located, those inside it are.
    pub place: Place,
    pub requires: Vec<RecordId>,
    pub metadata: Value,
    pub late_inputs: Value,
    pub deletion_policy: DeletionPolicy,
    /// In a plan, what stands for a `deletion_policy` that is not known yet.
    pub unknown_policy: Option<Value>,
    pub hooks: Vec<Hook>,
    pub restrictions: Restrictions,
    pub presence: Presence,
    pub upkeep: Option<Arc<Upkeep>>,
    /// The expression that gave the properties.
    pub written: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parent {
    Top,
    Record(RecordId),
    /// A module that has no record yet, so neither has anything in it.
    Unmade,
}

/// From the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Presence {
    Certain,
    /// It rests on an unknown condition.
    Possible,
    /// It stands in for the members of a group whose size is unknown.
    Sample,
}

pub(crate) struct Leaf {
    pub site: Site,
    pub kind: Arc<dyn ResourceType>,
    /// Checked, with names not yet resolved.
    pub properties: Value,
    pub lookups: Vec<Lookup>,
    pub external_id: Option<Value>,
    pub existing: Option<calor_model::Existing<Value>>,
}

#[derive(Clone)]
pub(crate) struct ModuleSite {
    pub site: Site,
    /// A template's bound parameters, or a group's checked properties.
    pub properties: Value,
    pub lookups: Vec<Lookup>,
    pub immutable: Vec<(Name, Span)>,
    /// Where it asks to be, if it says.
    pub placement: Option<Box<Placement>>,
    /// It stays where it is, and is reached in another way than before.
    pub is_rerouted: bool,
}

pub(crate) struct Closing {
    pub module: ModuleSite,
    pub record: Parent,
    pub reference: Value,
    /// Something inside it changed.
    pub changed: bool,
    pub temporary: Vec<Name>,
}

/// A resource as its dependants see it.
pub(crate) struct View {
    pub record: Option<RecordId>,
    pub reference: Value,
    /// The attributes known ahead of a change. Otherwise they are the record's.
    pub predicted: Option<Box<Map>>,
    pub changed: bool,
}

impl Site {
    pub(crate) fn has(&self, upkeep: impl Fn(&Upkeep) -> bool) -> bool {
        self.upkeep.as_deref().is_some_and(upkeep)
    }
}

impl Parent {
    /// As records name it; nothing for a parent that no record can name.
    pub(crate) fn recorded(self) -> Option<Option<RecordId>> {
        match self {
            Parent::Top => Some(None),
            Parent::Record(id) => Some(Some(id)),
            Parent::Unmade => None,
        }
    }

    pub(crate) fn id(self) -> Option<RecordId> {
        self.recorded().flatten()
    }
}

impl View {
    /// A resource that is yet to be made.
    pub(crate) fn predicted(leaf: &Leaf, properties: &Value) -> Self {
        let prediction = if leaf.external_id.is_some() {
            Default::default()
        } else {
            leaf.kind.predict(properties)
        };
        let reference = leaf.external_id.clone().or(prediction.reference);
        Self {
            record: None,
            reference: reference
                .unwrap_or_else(|| calor_model::Unknown::IdOf(leaf.site.address.clone()).into()),
            predicted: Some(Box::new(prediction.attributes)),
            changed: true,
        }
    }

    /// For a pass that changes nothing. `generations` are the records at the leaf's site.
    pub(crate) fn recorded_or_predicted(leaf: &Leaf, generations: &[Arc<ResourceRecord>]) -> Self {
        match generations.iter().rfind(|record| !record.superseded && record.is_ready()) {
            Some(record) => Self::of(record, false),
            None => Self::predicted(leaf, &leaf.properties),
        }
    }

    pub(crate) fn of(record: &ResourceRecord, changed: bool) -> Self {
        Self {
            record: Some(record.id),
            reference: record.reference_value(),
            predicted: None,
            changed,
        }
    }
}
