//! The data that a plan would lose though the template still asks for its like.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use calor_model::{Address, Name, Value};

use super::removals::Announcement;
use crate::context::Context;
use crate::error::DataLoss;
use crate::site::Leaf;
use calor_core::{
    Change, ChangeAction, Fate, Operation, Origin, Place, Reason, RecordId, ResourceRecord, Role,
    TypeKind,
};

/// Something that stores data, and is new to the stack.
pub(super) struct Newcomer {
    address: Address,
    parent: Option<RecordId>,
    kind: String,
    place: Place,
    properties: Value,
    /// A partial update has made it already, so nothing can move there.
    exists: bool,
}

/// A record that stores data, and is deleted with nothing at its address.
struct Leaver {
    record: Arc<ResourceRecord>,
    kind: String,
    /// The group that stays, if it is one of its members or lies in one.
    group: Option<RecordId>,
}

/// Something that a rename may keep, from a resource's path and properties.
type Likeness = fn(&[Name], &Value) -> Option<String>;

/// From the surest sign on.
const LIKENESSES: [Likeness; 6] = [
    |names, properties| Some(format!("{:?} {}", names.get(1..)?, properties.to_json())),
    |_, properties| Some(properties.to_json().to_string()),
    |_, properties| properties["name"].as_str().map(str::to_owned),
    |names, _| Some(format!("{:?}", names.get(1..).filter(|inner| !inner.is_empty())?)),
    |names, _| names.last().map(ToString::to_string),
    |_, _| Some(String::new()),
];

impl Newcomer {
    pub(super) fn of(leaf: &Leaf, properties: &Value, change: &Change) -> Option<Self> {
        let is_new = change.action == ChangeAction::Create
            && change.reasons.iter().any(|it| matches!(it, Reason::New | Reason::Unfinished));
        (is_new && leaf.kind.stores_data()).then(|| Self {
            address: leaf.site.address.clone(),
            parent: leaf.site.parent.id(),
            kind: leaf.kind.native_name().to_owned(),
            place: leaf.site.place.clone(),
            properties: properties.clone(),
            exists: false,
        })
    }

    /// What has been made since the stack was last whole.
    pub(super) fn made_lately(context: &Context) -> Vec<Self> {
        let is_late =
            |it: &ResourceRecord| matches!(it.origin, Origin::Made(at) if at > context.good_serial);
        let records: Vec<_> = context.ledger().all().filter(|it| is_late(it)).cloned().collect();
        let kept = records.iter().filter(|record| context.is_kept(record.id));
        kept.filter_map(|record| {
            Some(Self {
                kind: stored_kind(context, record)?,
                address: record.address.clone(),
                parent: record.parent,
                place: record.place.clone(),
                properties: record.properties.clone(),
                exists: true,
            })
        })
        .collect()
    }
}

/// What is replaced or seems to be renamed, less what the `agreed` operation was allowed to delete.
pub(super) fn find(
    context: &Context,
    plan: &Announcement,
    newcomers: &[Newcomer],
    agreed: Option<&Operation>,
) -> Vec<DataLoss> {
    let mut losing: HashMap<&Address, Vec<&Change>> = HashMap::new();
    for change in plan.changes.iter().filter(|change| change.destroys()) {
        losing.entry(&change.address).or_default().push(change);
    }
    let created = plan.changes.iter().filter(|change| change.action == ChangeAction::Create);
    let created: HashSet<_> = created.map(|change| &change.address).collect();
    let (mut losses, mut leavers) = (Vec::new(), Vec::new());
    let records: Vec<_> =
        context.ledger().all().filter(|it| losing.contains_key(&it.address)).cloned().collect();
    let remaining = remaining_addresses(context, plan);
    for record in records {
        let Some(kind) = stored_kind(context, &record) else { continue };
        let changes = &losing[&record.address];
        let is_harmed = match plan.fates.get(&record.id) {
            Some(Fate::Delete) => !record.is_deleting(),
            Some(Fate::LetGo) => false,
            _ => changes.iter().any(|change| change.action == ChangeAction::Update),
        };
        if !is_harmed || agreed.is_some_and(|it| it.fate_of(&record) == Some(Fate::Delete)) {
            continue;
        }
        let is_undecided = changes.iter().any(|it| it.reasons.contains(&Reason::Undecided));
        if is_undecided || remaining.contains(&record.address) {
            let is_certain = changes.iter().any(|change| change.certain);
            losses.push(DataLoss::Replaced { address: record.address.clone(), is_certain });
        } else {
            leavers.push(Leaver { group: shrinking_group(context, &record), record, kind });
        }
    }
    losses.extend(renames(context, plan, &created, leavers, newcomers));
    losses
}

/// What someone else has deleted must not cost more data before anyone has read the plan.
pub(super) fn add_casualties(
    context: &Context,
    losses: &mut Vec<DataLoss>,
    casualties: &BTreeSet<Address>,
    plan: &Announcement,
    agreed: Option<&Operation>,
) {
    let mut settled: HashSet<_> = losses.iter().map(|loss| loss.address().clone()).collect();
    let is_agreed = |record: &&Arc<ResourceRecord>| {
        matches!(agreed.and_then(|it| it.fate_of(record)), Some(Fate::Delete | Fate::Rebuild))
    };
    settled.extend(context.ledger().all().filter(is_agreed).map(|it| it.address.clone()));
    for Change { address, action, loses_data, .. } in &plan.changes {
        let is_wiped = *loses_data && *action != ChangeAction::Delete;
        if is_wiped && casualties.contains(address) && settled.insert(address.clone()) {
            losses.push(DataLoss::Casualty { address: address.clone() });
        }
    }
}

/// The addresses at which only things that calor can make again the same are replaced.
pub(super) fn remade(context: &Context, plan: &Announcement) -> HashSet<Address> {
    let mut verdicts: HashMap<Address, bool> = HashMap::new();
    for record in plan.fates.keys().filter_map(|id| context.record(*id)) {
        let is_reproducible = context.type_of(&record).is_ok_and(|kind| kind.is_reproducible());
        *verdicts.entry(record.address.clone()).or_insert(true) &= is_reproducible;
    }
    let remaining = remaining_addresses(context, plan);
    for change in &plan.changes {
        if change.reasons.iter().any(|it| matches!(it, Reason::TypeChanged { .. })) {
            verdicts.remove(&change.address);
        }
    }
    verdicts.retain(|address, is_remade| *is_remade && remaining.contains(address));
    verdicts.into_keys().collect()
}

/// Where there will be something after the plan.
fn remaining_addresses(context: &Context, plan: &Announcement) -> HashSet<Address> {
    let made = plan.changes.iter().filter(|change| change.action != ChangeAction::Delete);
    let ledger = context.ledger();
    let kept = ledger.all().filter(|record| context.is_kept(record.id));
    made.map(|it| it.address.clone()).chain(kept.map(|it| it.address.clone())).collect()
}

fn stored_kind(context: &Context, record: &ResourceRecord) -> Option<String> {
    let kind = context.type_of(record).ok().filter(|kind| kind.stores_data())?;
    (record.role == Role::Resource && record.is_ready()).then(|| kind.native_name().to_owned())
}

/// The group that stays while the member that holds `record` goes.
fn shrinking_group(context: &Context, record: &ResourceRecord) -> Option<RecordId> {
    let kept = context.ledger().lineage(record).find(|it| context.is_kept(it.id)).cloned()?;
    match context.catalog.kind(&kept.implementation)? {
        TypeKind::Group(kind) if !kind.member_types(&kept.properties).is_empty() => Some(kept.id),
        _ => None,
    }
}

/// Each leaver whose like is created, paired with the likeliest newcomer while there are any.
fn renames(
    context: &Context,
    plan: &Announcement,
    created: &HashSet<&Address>,
    mut leavers: Vec<Leaver>,
    newcomers: &[Newcomer],
) -> Vec<DataLoss> {
    // Scaling in is no rename, unless the group gains a member or the very same thing turns up.
    let groups: HashMap<Address, RecordId> = (leavers.iter())
        .filter_map(|it| context.record(it.group?).map(|group| (group.address.clone(), group.id)))
        .collect();
    let (mut kinds, mut growing, mut loose) = (HashMap::new(), HashSet::new(), HashSet::new());
    for new in newcomers {
        kinds.entry(&new.kind).or_insert(new);
        let around = groups.iter().filter(|(group, _)| group.contains(&new.address));
        growing.extend(around.map(|(_, id)| (&new.kind, *id)));
        if new.parent.is_none() {
            loose.insert((&new.kind, new.properties.to_json().to_string()));
        }
    }
    leavers.retain(|Leaver { record, kind, group }| match group {
        None => kinds.contains_key(kind),
        Some(group) => {
            growing.contains(&(kind, *group))
                || loose.contains(&(kind, record.properties.to_json().to_string()))
        }
    });

    let (mut pairs, mut taken) = (HashMap::new(), HashSet::new());
    for likeness in LIKENESSES.iter().filter(|_| !leavers.is_empty()) {
        let sign = |kind: &String, address: &Address, properties| {
            Some((kind.clone(), likeness(&address.names()?, properties)?))
        };
        let mut free: HashMap<_, VecDeque<&Newcomer>> = HashMap::new();
        for new in newcomers.iter().filter(|new| !taken.contains(&new.address)) {
            if let Some(sign) = sign(&new.kind, &new.address, &new.properties) {
                free.entry(sign).or_default().push_back(new);
            }
        }
        for Leaver { record, kind, .. } in &leavers {
            if !pairs.contains_key(&record.id)
                && let Some(sign) = sign(kind, &record.address, &record.properties)
                && let Some(new) = free.get_mut(&sign).and_then(VecDeque::pop_front)
            {
                taken.insert(new.address.clone());
                pairs.insert(record.id, new);
            }
        }
    }

    let remaining = remaining_addresses(context, plan);
    let recorded: HashSet<_> = context.ledger().all().map(|it| it.address.clone()).collect();
    let can_move = |from: &Address, to: &Address| {
        !remaining.contains(from) && !recorded.contains(to) && !from.contains(to)
    };
    let loss = |Leaver { record, kind, .. }: &Leaver| {
        let pair = pairs.get(&record.id);
        let movable = pair.filter(|new| !new.exists && new.place.is(&record.place));
        let moves =
            movable.map(|new| outer_pairs(&record.address, &new.address)).unwrap_or_default();
        // The outermost takes along all else that a renamed group or nested stack holds.
        let outermost = moves.into_iter().enumerate().rev().find(|(depth, (from, to))| {
            can_move(from, to) && (*depth == 0 || created.contains(to))
        });
        DataLoss::Renamed {
            address: record.address.clone(),
            like: pair.unwrap_or(&kinds[kind]).address.clone(),
            remedy: outermost.map(|(_, pair)| pair),
        }
    };
    leavers.iter().map(loss).collect()
}

/// The two addresses, and then the modules around them for as long as the inner names agree.
fn outer_pairs(from: &Address, to: &Address) -> Vec<(Address, Address)> {
    let joined = |names: &[Name]| {
        names.iter().fold(None, |outer, name| Some(Address::new(outer.as_ref(), name)))
    };
    let (mut from, mut to) = (from.names().unwrap_or_default(), to.names().unwrap_or_default());
    let mut pairs = Vec::new();
    while let Some(pair) = joined(&from).zip(joined(&to)) {
        pairs.push(pair);
        if from.pop() != to.pop() {
            break;
        }
    }
    pairs
}
