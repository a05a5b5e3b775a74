//! The one check that everything destructive passes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Evidence, Match, Operation, Origin, RecordId, ResourceRecord, Role};

/// What the user has agreed to, for what was there before the operation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    /// What the plan announced, by record.
    Listed(Arc<BTreeMap<RecordId, Fate>>),
    /// The whole stack is to go.
    Everything,
    /// An earlier release began the operation. It permits nothing until the rest is planned.
    Unrecorded,
}

/// What a plan announces for one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It is changed in place, and so what it owns may go.
    Update,
    Rebuild,
    /// Its record goes, and it stays in the cloud.
    LetGo,
    Delete,
}

/// What a step would do to a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// Wipe its contents, or put a snapshot's in their place.
    Rebuild,
    /// Give its address to another, take something that it claims, or drop its record.
    Release,
    Delete,
}

/// Proof that the gate was passed. Nothing else can make one.
#[derive(Debug)]
pub struct Permit(());

impl Operation {
    /// `owner` is the resource that a template names: `record`, or the one that owns it.
    pub fn permit(
        &self,
        record: &ResourceRecord,
        owner: &ResourceRecord,
        harm: Harm,
    ) -> Option<Permit> {
        self.permits(record, owner, harm).then_some(Permit(()))
    }

    /// For what a search for `record`'s marker has found, if no record holds it.
    pub fn permit_duplicate(&self, record: &ResourceRecord, found: &Match) -> Option<Permit> {
        let is_spared = self.no_destroy && !self.has_made(record);
        (found.evidence != Evidence::Likeness && !is_spared).then_some(Permit(()))
    }

    /// For what the builds that `record` is about to have may leave in error. Whatever a record with
    /// no id comes to hold is new, even if an earlier operation began the record.
    pub fn permit_failed_builds(&self, record: &ResourceRecord) -> Option<Permit> {
        let is_new = self.has_made(record) || (record.physical_id.is_none() && !self.no_destroy);
        (is_new && !record.is_ready()).then_some(Permit(()))
    }

    pub fn has_made(&self, record: &ResourceRecord) -> bool {
        matches!(record.origin, Origin::Made(serial) if serial >= self.since)
    }

    /// Whether it has made or imported the resource.
    pub fn has_added(&self, record: &ResourceRecord) -> bool {
        matches!(record.origin, Origin::Made(at) | Origin::Imported(at) if at >= self.since)
    }

    pub fn fate_of(&self, record: &ResourceRecord) -> Option<Fate> {
        match &self.consent {
            Consent::Listed(fates) => fates.get(&record.id).copied(),
            Consent::Everything => Some(Fate::Delete),
            Consent::Unrecorded => None,
        }
    }

    fn permits(&self, record: &ResourceRecord, owner: &ResourceRecord, harm: Harm) -> bool {
        if !self.covers(owner) {
            return false;
        }
        if record.is_external() {
            return harm == Harm::Release;
        }
        if record.is_absent() || self.has_made(record) || self.has_made(owner) {
            return true;
        }
        if record.protected && record.is_protectable() && !self.has_added(record) {
            return false;
        }
        let fate = self.fate_of(owner);
        if record.role == Role::Owned {
            return owner.is_deleting() || fate.is_some();
        }
        match harm {
            Harm::Rebuild => matches!(fate, Some(Fate::Rebuild | Fate::Delete)),
            _ if self.is_rolling_back => self.permits_in_rollback(record, harm),
            Harm::Release => matches!(fate, Some(Fate::LetGo | Fate::Delete)),
            Harm::Delete => fate == Some(Fate::Delete),
        }
    }

    /// The user agreed to lose things for a change that is now being undone, so that consent is
    /// void. A deletion that has begun cannot be taken back, and a module is nothing in the cloud.
    fn permits_in_rollback(&self, record: &ResourceRecord, harm: Harm) -> bool {
        let is_import = matches!(record.origin, Origin::Imported(_));
        (record.is_deleting() && self.fate_of(record).is_some())
            || record.role == Role::Module
            || (harm == Harm::Release && is_import)
            || matches!(self.consent, Consent::Everything)
    }
}

impl Default for Consent {
    fn default() -> Self {
        Self::Listed(Arc::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Transition;

    const HARMS: [Harm; 3] = [Harm::Rebuild, Harm::Release, Harm::Delete];
    const OLD: Origin = Origin::Made(4);

    fn record(origin: Origin) -> ResourceRecord {
        let (id, uuid) = (RecordId(1), uuid::Uuid::nil());
        ResourceRecord::new(id, uuid, "a".into(), "a".into(), "T".into(), origin)
            .existing("id".into())
    }

    fn operation(fate: Option<Fate>) -> Operation {
        let fates = fate.map(|fate| (RecordId(1), fate)).into_iter().collect();
        Operation { since: 5, consent: Consent::Listed(Arc::new(fates)), ..Operation::default() }
    }

    fn rollback(fate: Option<Fate>) -> Operation {
        Operation { is_rolling_back: true, ..operation(fate) }
    }

    fn permitted(operation: &Operation, record: &ResourceRecord) -> Vec<Harm> {
        HARMS.into_iter().filter(|harm| operation.permit(record, record, *harm).is_some()).collect()
    }

    #[test]
    fn what_was_there_suffers_no_more_than_was_announced() {
        for (fate, harms) in [
            (None, &[][..]),
            (Some(Fate::Update), &[]),
            (Some(Fate::Rebuild), &[Harm::Rebuild]),
            (Some(Fate::LetGo), &[Harm::Release]),
            (Some(Fate::Delete), &HARMS),
        ] {
            assert_eq!(permitted(&operation(fate), &record(OLD)), harms, "{fate:?}");
        }
    }

    #[test]
    fn an_operation_owns_what_it_made_and_not_what_it_imported() {
        assert_eq!(permitted(&rollback(None), &record(Origin::Made(5))), HARMS);
        assert_eq!(permitted(&rollback(None), &record(Origin::Imported(5))), [Harm::Release]);
        assert_eq!(permitted(&operation(None), &record(Origin::Imported(5))), []);
    }

    #[test]
    fn a_rollback_finishes_an_announced_deletion_and_begins_none() {
        let mut record = record(OLD);
        assert_eq!(permitted(&rollback(Some(Fate::Delete)), &record), [Harm::Rebuild]);
        assert_eq!(record.advance(Transition::BeginDelete), Ok(()));
        assert_eq!(permitted(&rollback(Some(Fate::Delete)), &record), HARMS);
        assert_eq!(permitted(&rollback(None), &record), []);
    }

    #[test]
    fn a_failed_build_may_go_only_if_it_is_the_operations_own() {
        let is_permitted = |origin, physical_id: Option<&str>| {
            let (id, uuid) = (RecordId(1), uuid::Uuid::nil());
            let mut it = ResourceRecord::new(id, uuid, "a".into(), "a".into(), "T".into(), origin);
            it.physical_id = physical_id.map(str::to_owned);
            operation(None).permit_failed_builds(&it).is_some()
        };
        assert!(is_permitted(Origin::Made(5), Some("id")) && is_permitted(OLD, None));
        assert!(!is_permitted(OLD, Some("id")));
        assert!(operation(None).permit_failed_builds(&record(Origin::Made(5))).is_none());
    }

    #[test]
    fn no_consent_covers_what_is_outside_the_extent() {
        let confined = |address: &str| {
            let extent = crate::Extent { addresses: [address.into()].into(), ..Default::default() };
            Operation { extent: Some(extent.into()), ..operation(Some(Fate::Delete)) }
        };
        assert_eq!(permitted(&confined("a"), &record(OLD)), HARMS);
        assert_eq!(permitted(&confined("b"), &record(OLD)), []);
    }

    #[test]
    fn no_consent_covers_what_is_protected_but_a_rollback_undoes_its_own_work() {
        let protected = |origin| {
            let mut record = record(origin);
            record.protected = true;
            record
        };
        let deletion = Operation { consent: Consent::Everything, ..operation(None) };
        assert_eq!(permitted(&deletion, &protected(OLD)), []);
        assert_eq!(permitted(&operation(Some(Fate::Delete)), &protected(OLD)), []);
        assert_eq!(permitted(&rollback(None), &protected(Origin::Made(5))), HARMS);
    }

    #[test]
    fn no_consent_covers_what_is_external() {
        let operation = Operation { consent: Consent::Everything, ..Operation::default() };
        assert_eq!(permitted(&operation, &record(Origin::External)), [Harm::Release]);
    }

    #[test]
    fn a_likeness_is_no_duplicate_and_no_destroy_spares_an_old_one() {
        let is_permitted = |operation: &Operation, origin, evidence| {
            operation.permit_duplicate(&record(origin), &Match::new("id", evidence)).is_some()
        };
        let careful = Operation { no_destroy: true, ..operation(None) };
        assert!(is_permitted(&operation(None), OLD, Evidence::Marker));
        assert!(!is_permitted(&operation(None), Origin::Made(5), Evidence::Likeness));
        assert!(!is_permitted(&careful, OLD, Evidence::Marker));
        assert!(is_permitted(&careful, Origin::Made(5), Evidence::Marker));
    }
}
