//! Closes a selection over all that it needs, going by a plan of the whole stack.
//!
//! Each address has three vertices, and an edge leads from one that is done to one that must then
//! be done too. Targets take what they reach, and an exclusion takes away what reaches it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use calor_model::{Address, Value, did_you_mean};
use indexmap::{IndexMap, IndexSet};

use super::follow::leaders_and_followers;
use super::planner::Findings;
use super::removals::Announcement;
use crate::context::Context;
use crate::error::EngineError;
use crate::graph::{Edge, Graph, Vertex};
use crate::ordering;
use crate::request::{Goal, Request};
use crate::walk::{Tree, Waits};
use calor_core::{
    ChangeAction, Extent, Fate, RecordId, Relations, ResourceRecord, Role, Selection, TypeKind,
};

const MOST_NAMED: usize = 5;

#[derive(Default)]
pub(super) struct Needs {
    addresses: IndexSet<Address>,
    edges: Vec<Edge>,
    /// Hidden edges: each of the first needs all of the second.
    barriers: Vec<(Vec<Vertex>, Vec<Vertex>)>,
    /// Who is to take what, by the claim's key.
    takers: Vec<(Vertex, String)>,
    /// Who is to run something on which host.
    installers: Vec<(Vertex, Value)>,
    /// For each host, those who run something there, and what has to be uninstalled before that.
    clearances: Vec<(Vec<Vertex>, Vec<Vertex>)>,
    undecided: BTreeSet<Address>,
}

/// The vertices of one address.
#[derive(Clone, Copy)]
struct Vertices {
    /// The resource is acted on. A module is opened, for the sake of something inside it.
    own: Vertex,
    /// So is all inside it.
    whole: Vertex,
    /// What changes because it does has changed.
    followers: Vertex,
}

impl Needs {
    /// What the template asks for. A group's batches only order its members, and are left out.
    pub(super) fn of_template(
        context: &Context,
        tree: Option<&Tree>,
        findings: &Findings,
        waits: &Waits,
    ) -> Self {
        let mut needs = Self::default();
        for (address, parent, required) in tree.iter().flat_map(|tree| tree.structure()) {
            let it = needs.at(address);
            if let Some(parent) = parent.map(|parent| needs.at(parent)) {
                needs.edges.extend([(it.own, parent.own), (parent.whole, it.whole)]);
            }
            for required in required {
                let required = needs.at(required);
                needs.edges.push((it.own, required.whole));
            }
        }
        for (before, after) in waits.sides() {
            let after = after.into_iter().map(|address| needs.at(address).own).collect();
            let before = before.into_iter().map(|address| needs.at(address).whole).collect();
            needs.barriers.push((after, before));
        }
        for planned in &findings.planned {
            let taker = needs.at(&planned.change.address).own;
            needs.takers.extend(planned.relations.claims.iter().map(|it| (taker, it.key.clone())));
            if findings.runs.contains_key(&planned.node) {
                let hosts = planned.relations.hosts.iter();
                needs.installers.extend(hosts.map(|it| (taker, it.clone())));
            }
        }
        for (leader, follower) in leaders_and_followers(context, &findings.survey)
            .into_iter()
            .chain(findings.carried.iter().cloned())
        {
            let edge = (needs.at(&leader).own, needs.at(&follower).whole);
            needs.edges.push(edge);
        }
        needs.undecided.extend(tree.iter().flat_map(|tree| tree.undecided_groups()).cloned());
        needs
    }

    /// Linear in the stack's resources and edges, for each address that is selected.
    pub(super) fn close(
        mut self,
        context: &Context,
        request: &Request,
        whole: &Announcement,
        earlier: Option<&Extent>,
    ) -> Result<Extent, EngineError> {
        let selection = &request.selection;
        let is_removal = matches!(request.goal, Goal::Nothing);
        let ledger = context.ledger();
        let records: Vec<_> = ledger.all().filter(|it| it.role != Role::Owned).cloned().collect();
        drop(ledger);
        self.add_records(context, &records, whole, is_removal);
        // What a killed run of the same command was to delete may be gone.
        if earlier.is_none() {
            self.require_known(selection)?;
        }
        let chosen = self.choose(selection)?;

        let mut extent = Extent { selection: selection.clone(), is_removal, ..Extent::default() };
        // A rollback undoes that run too.
        if let Some(earlier) = earlier {
            (extent.addresses, extent.partial) =
                (earlier.addresses.clone(), earlier.partial.clone());
        }
        for (address, it) in self.all().filter(|(_, it)| chosen.contains(&it.own)) {
            extent.addresses.insert(address.clone());
            match chosen.contains(&it.whole) {
                true => extent.partial.remove(address),
                false => extent.partial.insert(address.clone()),
            };
        }
        self.require_clear_hosts(&extent, whole)?;
        extent.undecided = &self.undecided & &extent.addresses;
        let is_inside = |address: &Address| extent.addresses.contains(address);
        let ledger = context.ledger();
        let moved = records.iter().filter(|record| {
            is_inside(&record.address)
                && ledger.lineage(record).any(|it| it.pending_move().is_some())
        });
        extent.moved = moved.map(|record| record.id).collect();
        let changed = whole.changes.iter().map(|change| &change.address);
        extent.left_out = changed.filter(|it| is_inside(it) == is_removal).cloned().collect();

        match request.replace.iter().chain(request.imports.keys()).find(|it| !is_inside(it)) {
            Some(address) => Err(EngineError::refused(
                format!("`{address}` is to be replaced or imported, but is left out"),
                Some("make it a target too, or do not exclude it"),
            )),
            None => Ok(extent),
        }
    }

    /// A record can go only once all that depends on it has moved or gone.
    fn add_records(
        &mut self,
        context: &Context,
        records: &[Arc<ResourceRecord>],
        whole: &Announcement,
        is_removal: bool,
    ) {
        let by_id: HashMap<RecordId, Vertices> =
            records.iter().map(|record| (record.id, self.at(&record.address))).collect();
        let is_going =
            |id: &RecordId| matches!(whole.fates.get(id), Some(Fate::Delete | Fate::LetGo));
        let changed: HashSet<_> = whole.changes.iter().map(|change| &change.address).collect();
        let mut relations = Vec::new();
        for record in records {
            let (it, kind) = (by_id[&record.id], context.type_of(record).ok());
            let changes =
                changed.contains(&record.address) || whole.foresight.touched.contains(&record.id);
            if let Some(parent) = record.parent.and_then(|id| by_id.get(&id)) {
                self.edges.extend([(parent.whole, it.whole), (it.followers, parent.followers)]);
            }
            if is_going(&record.id) {
                self.edges.extend([(it.own, it.whole), (it.own, it.followers)]);
                // A group has to record whom it removed, or it would use the name again.
                let group = record
                    .parent
                    .filter(|id| !is_removal && !is_going(id) && is_group(context, *id));
                self.edges
                    .extend(group.and_then(|id| by_id.get(&id)).map(|group| (it.own, group.own)));
            }
            // A module, or a value that only calor holds, hands on what it was given.
            let hands_on = kind.as_ref().is_none_or(|kind| kind.is_local());
            for id in record.requires.iter().chain(&record.required_before) {
                let Some(required) = by_id.get(id) else { continue };
                self.edges.extend(is_going(id).then_some((required.own, it.whole)));
                self.edges.extend(changes.then_some((required.followers, it.whole)));
                self.edges
                    .extend((changes && hands_on).then_some((required.followers, it.followers)));
            }
            if let Some(kind) = kind.filter(|_| changes) {
                relations.push((
                    it.own,
                    hidden(context, record, &*kind, is_going(&record.id), is_removal),
                ));
            }
        }
        let topics = ordering::topics(relations.iter().map(|(own, relations)| (*own, relations)));
        self.barriers.extend(topics.into_iter().map(|topic| (topic.before, topic.after)));

        let (departures, mut by_host) = (&whole.foresight.departures, IndexMap::<_, Vec<_>>::new());
        for (installer, host) in std::mem::take(&mut self.installers) {
            if let Some(clearance) = departures.clearance(&host).filter(|_| !is_removal) {
                by_host.entry(clearance).or_default().push(installer);
            }
        }
        for (clearance, installers) in by_host {
            let leavers = departures.before(&[clearance]);
            let leavers = leavers.iter().filter_map(|id| Some(by_id.get(id)?.own));
            self.clearances.push((installers, leavers.collect()));
        }

        let ledger = context.ledger();
        for (taker, key) in std::mem::take(&mut self.takers) {
            let holders = whole.foresight.claims.get(&key).into_iter().flatten();
            let holders =
                holders.filter_map(|(id, _)| by_id.get(&ledger.owner(ledger.get(*id)?).id));
            self.edges.extend(holders.map(|holder| (taker, holder.own)));
        }
        // Nobody can say yet which members such a group has, so it is all or nothing.
        for group in self.undecided.clone() {
            let group_vertices = self.at(&group);
            let inside: Vec<_> =
                self.all().filter(|(it, _)| group.contains(it)).map(|it| it.1).collect();
            for it in inside {
                self.edges.extend([(it.own, group_vertices.own), (group_vertices.own, it.whole)]);
            }
        }
    }

    fn require_known(&self, selection: &Selection) -> Result<(), EngineError> {
        let mut asked = selection.targets.iter().chain(&selection.excluded);
        match asked.find(|asked| !self.addresses.iter().any(|it| asked.contains(it))) {
            Some(address) => Err(EngineError::NoResource {
                address: address.clone(),
                hint: did_you_mean(address.as_str(), self.addresses.iter().map(Address::as_str)),
            }),
            None => Ok(()),
        }
    }

    /// What was left to be uninstalled later could undo the new work. It is not taken along, as a
    /// target does not depend on it, and nobody has asked for its deletion.
    fn require_clear_hosts(
        &self,
        extent: &Extent,
        whole: &Announcement,
    ) -> Result<(), EngineError> {
        let address = |vertex: &Vertex| &self.addresses[Vertices::number(*vertex)];
        let is_inside = |address: &&Address| extent.addresses.contains(*address);
        let (mut first, mut left) = (None, BTreeSet::new());
        for (installers, leavers) in &self.clearances {
            let Some(installer) = installers.iter().map(address).find(is_inside) else { continue };
            for leaver in leavers.iter().map(address).filter(|it| !is_inside(it)) {
                first.get_or_insert(installer);
                left.insert(leaver);
            }
        }
        let Some(installer) = first else { return Ok(()) };
        // What goes with all that is in it is named as one.
        let deleted = whole.changes.iter().filter(|it| it.action == ChangeAction::Delete);
        let deleted: HashSet<_> = deleted.map(|it| it.address.as_str()).collect();
        let names = left.into_iter().map(Address::as_str).map(|name| {
            let mut around = name.match_indices('.').map(|(at, _)| &name[..at]);
            around.find(|it| deleted.contains(it)).unwrap_or(name)
        });
        let names: BTreeSet<_> = names.collect();
        let listed: Vec<_> = names.iter().take(MOST_NAMED).map(|it| format!("`{it}`")).collect();
        let more = Some(names.len() - listed.len()).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        let message = format!(
            "the target leaves out {}{more}, whose uninstall has to come before `{installer}`, as it could undo that",
            listed.join(", ")
        );
        let hint =
            "add `--target` for what is to be uninstalled, or keep it in the template as it was";
        Err(EngineError::refused(message, Some(hint)))
    }

    fn graph<'a>(&self, barriers: impl Iterator<Item = &'a (Vec<Vertex>, Vec<Vertex>)>) -> Graph {
        let mut graph = Graph::new(3 * self.addresses.len(), self.edges.iter().copied());
        for (needy, needed) in barriers {
            let barrier = graph.add_vertex();
            needy.iter().for_each(|vertex| graph.add_edge(*vertex, barrier));
            needed.iter().for_each(|vertex| graph.add_edge(barrier, *vertex));
        }
        self.all().for_each(|(_, it)| graph.add_edge(it.whole, it.own));
        graph
    }

    fn choose(&self, selection: &Selection) -> Result<HashSet<Vertex>, EngineError> {
        let graph = self.graph(self.barriers.iter().chain(&self.clearances));
        let within = |outer: Option<&Address>| -> Vec<Vertex> {
            let inside = self.all().filter(|(it, _)| outer.is_none_or(|outer| outer.contains(it)));
            inside.flat_map(|(_, it)| [it.own, it.whole]).collect()
        };
        let mut barred = HashSet::new();
        for excluded in &selection.excluded {
            barred.extend(graph.ancestors(&within(Some(excluded))));
            let is_barred = |it: &&Address| within(Some(it)).iter().all(|it| barred.contains(it));
            if let Some(target) = selection.targets.iter().find(is_barred) {
                let message =
                    format!("the target `{target}` cannot be applied without `{excluded}`");
                return Err(EngineError::refused(
                    message,
                    Some("drop the target or the exclusion"),
                ));
            }
        }
        let mut wanted = match selection.targets.is_empty() {
            true => within(None),
            false => selection.targets.iter().flat_map(|it| within(Some(it))).collect(),
        };
        wanted.retain(|vertex| !barred.contains(vertex));
        Ok(self.graph(self.barriers.iter()).descendants(&wanted))
    }

    fn at(&mut self, address: &Address) -> Vertices {
        Vertices::of(self.addresses.insert_full(address.clone()).0)
    }

    fn all(&self) -> impl Iterator<Item = (&Address, Vertices)> {
        self.addresses.iter().enumerate().map(|(number, address)| (address, Vertices::of(number)))
    }
}

impl Vertices {
    fn of(number: usize) -> Self {
        Self { own: 3 * number, whole: 3 * number + 1, followers: 3 * number + 2 }
    }

    fn number(vertex: Vertex) -> usize {
        vertex / 3
    }
}

pub(super) fn is_group(context: &Context, id: RecordId) -> bool {
    let kind = context.record(id).and_then(|it| context.catalog.kind(&it.implementation));
    matches!(kind, Some(TypeKind::Group(_)))
}

/// What a record stops providing, and what it and its owned resources have waited for.
fn hidden(
    context: &Context,
    record: &ResourceRecord,
    kind: &dyn calor_core::ResourceType,
    is_going: bool,
    is_removal: bool,
) -> Relations {
    let mut relations = kind.relations(&record.properties);
    let owned: Vec<_> = context.ledger().children(Some(record.id)).cloned().collect();
    for owned in owned {
        let kind = context.type_of(&owned);
        relations.awaits.extend(kind.iter().flat_map(|it| it.relations(&owned.properties).awaits));
    }
    // A topic of the whole stack is a guess at an order, and no reason to delete what is wanted.
    relations.provides.retain(|topic| is_going && !(is_removal && topic.subject.is_null()));
    relations
}
