//! The walk's pass that finds each resource in the cloud, and gives it a record.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Name, Span, Value, did_you_mean};
use parking_lot::Mutex;

use super::LostStack;
use super::answers::{Answers, Asker};
use super::lessons::Lessons;
use super::matching::{Index, Search};
use crate::context::Context;
use crate::decide::{Asking, generations, resolve};
use crate::edit::adoption::taker::Taker;
use crate::error::EngineError;
use crate::lifecycle::{describe, found, id_to_import, remember_import, remember_name, repeating};
use crate::site::{Closing, Leaf, ModuleSite, Parent, Site, View};
use crate::walk::Pass;
use calor_core::{
    Action, Candidate, Expansion, Failure, Job, Marker, Observation, Origin, RecordId,
    ResourceRecord, Role, TypeKind, Whereabouts,
};

/// A group's members are looked for among the numbers below this.
const MOST_MEMBERS: usize = 1000;
const MOST_NAMED: usize = 10;

pub(super) struct Recoverer<'a> {
    context: &'a Arc<Context>,
    lost: &'a LostStack,
    lessons: &'a Lessons,
    answers: &'a Answers<'a>,
    taker: Taker<'a>,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    /// By where each list is in memory.
    indexes: HashMap<usize, Arc<Index>>,
    /// The leaves that are something in the cloud, found or not.
    sought: BTreeSet<Address>,
    types: BTreeSet<String>,
    missing: BTreeSet<Address>,
    /// Something has no record, as what it stands on has none.
    is_blocked: bool,
    /// A choice was made, or refused, that a reservation of this walk could have decided.
    has_guessed: bool,
    has_reserved: bool,
}

impl<'a> Recoverer<'a> {
    pub(super) fn new(
        context: &'a Arc<Context>,
        lost: &'a LostStack,
        lessons: &'a Lessons,
        answers: &'a Answers<'a>,
    ) -> Self {
        let (taker, findings) = (Taker::new(context), Mutex::default());
        Self { context, lost, lessons, answers, taker, findings }
    }

    /// Whether another walk would know more than this one did.
    pub(super) fn has_learned(&self) -> bool {
        let findings = self.findings.lock();
        if findings.has_guessed && findings.has_reserved {
            self.lessons.note_news();
        }
        if !findings.missing.is_empty() || !self.unclaimed(&findings).is_empty() {
            self.infer_members(&findings);
        }
        self.lessons.has_news()
    }

    /// Whether the stack has all that its templates ask for, and the warnings.
    pub(super) async fn finish(&self) -> Result<(bool, Vec<Diagnostic>), EngineError> {
        let (context, mut diagnostics) = (self.context, self.taker.report.take());
        let findings = std::mem::take(&mut *self.findings.lock());
        let error = |message: String| Diagnostic::error(&Span::default(), message);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(EngineError::Invalid(diagnostics));
        }
        let placeholders: Vec<_> =
            context.ledger().all().filter(|it| it.is_placeholder()).map(|it| it.id).collect();
        placeholders.into_iter().for_each(|id| context.ledger().remove(id));
        let is_made =
            |it: &Arc<ResourceRecord>| findings.sought.contains(&it.address) && !it.is_external();
        let strays = self.strays(&findings).await?;
        if strays.is_empty() && !findings.sought.is_empty() && !context.ledger().all().any(is_made)
        {
            let message =
                format!("nothing in the cloud bears the marker of stack `{}`", context.key.name);
            let hint = "check its name, and the cloud, project and region";
            return Err(EngineError::refused(message, Some(hint)));
        }
        diagnostics.extend(self.taker.unknown_attributes().into_iter().map(error));
        diagnostics.extend(self.gaps(&findings, &strays));
        let unknown = self.lost.imports.keys().filter(|it| !findings.sought.contains(*it));
        for address in unknown.filter(|_| !findings.is_blocked) {
            let hint = did_you_mean(address.as_str(), findings.sought.iter().map(Address::as_str));
            diagnostics
                .push(error(format!("there is no resource `{address}` to import")).with_hint(hint));
        }
        let (unused, asked) = self.answers.unused();
        for key in unused.into_iter().filter(|_| !findings.is_blocked) {
            let hint = did_you_mean(key, &asked);
            diagnostics.push(
                error(format!("the stack has no use for a value of `{key}`")).with_hint(hint),
            );
        }
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(EngineError::Invalid(diagnostics));
        }
        let unanswered = self.answers.unanswered();
        if !unanswered.is_empty() {
            let names = listed(unanswered.iter().map(|it| format!("`{it}`")).collect());
            context.add_warning(format!(
                "these are taken to be done, and what guests answered them is lost: {names}"
            ));
        }
        diagnostics.extend(context.warnings());
        Ok((findings.missing.is_empty() && !findings.is_blocked, diagnostics))
    }

    /// Where the cloud has less, and more, than the templates ask for.
    fn gaps(&self, findings: &Findings, strays: &[String]) -> Vec<Diagnostic> {
        let gap = |message: String, outcome: &str, hint: &str| match self.lost.is_partial {
            true => Diagnostic::warning(&Span::default(), message).with_hint(outcome.to_owned()),
            false => Diagnostic::error(&Span::default(), message).with_hint(hint.to_owned()),
        };
        let missing = (!findings.missing.is_empty()).then(|| {
            let names = listed(findings.missing.iter().map(|it| format!("`{it}`")).collect());
            let hint = "give the files and parameters that were last applied, and `--import \
                        ADDRESS=ID` for what bears no marker; `--partial` goes on without them";
            let outcome = "the next plan makes them, and all that depends on them";
            gap(format!("nothing in the cloud fits {names}"), outcome, hint)
        });
        let strays = (!strays.is_empty()).then(|| {
            let names = listed(strays.to_vec());
            let hint = "give the files and parameters that were last applied, or place each with \
                        `--import ADDRESS=ID`; `--partial` leaves them out";
            let message = format!("these bear the stack's marker, and have no address: {names}");
            gap(message, "they stay in the cloud when the stack is deleted", hint)
        });
        missing.into_iter().chain(strays).collect()
    }

    /// Describes what bears the stack's markers and has no record, be its type in the templates or not.
    async fn strays(&self, findings: &Findings) -> Result<Vec<String>, EngineError> {
        let (context, tag) = (self.context, Marker::tag_of(&self.context.key.name));
        let unclaimed = self.unclaimed(findings).into_iter();
        let mut strays: BTreeMap<_, _> =
            unclaimed.map(|it| (it.physical_id.clone(), it.physical_id.clone())).collect();
        let types = Vec::from_iter(findings.types.iter().cloned());
        let marked = context.catalog.find_stack(&tag, &types).await.map_err(EngineError::Cloud)?;
        for described in marked {
            let id = described.split(' ').find(|word| calor_core::Place::is_unique(word));
            if let Some(id) = id.filter(|id| context.ledger().with_physical_id(id).next().is_none())
            {
                strays.insert(id.to_owned(), described.clone());
            }
        }
        Ok(strays.into_values().collect())
    }

    fn unclaimed<'f>(&self, findings: &'f Findings) -> Vec<&'f Candidate> {
        let ledger = self.context.ledger();
        let all = findings.indexes.values().flat_map(|index| index.all.iter());
        let is_free = |it: &&Candidate| ledger.with_physical_id(&it.physical_id).next().is_none();
        all.filter(|it| it.short_id.is_some()).filter(is_free).collect()
    }

    /// A group that was scaled has other members than its properties say. Markers hint at them.
    fn infer_members(&self, findings: &Findings) {
        let modules = self
            .context
            .ledger()
            .all()
            .filter(|it| it.role == Role::Module)
            .cloned()
            .collect::<Vec<_>>();
        for group in modules {
            let Some(TypeKind::Group(kind)) = self.context.catalog.kind(&group.implementation)
            else {
                continue;
            };
            let prefix = format!("{}.", group.address);
            let inside = findings.sought.range(Address::from(&*prefix)..);
            let (mut walked, mut endings) = (BTreeSet::new(), HashSet::new());
            for rest in inside.map_while(|address| address.as_str().strip_prefix(&prefix)) {
                let (member, ending) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
                if let Ok(number) = member.parse::<usize>() {
                    walked.insert(number);
                    endings.insert(ending);
                }
            }
            let is_hinted = |address: String| {
                let hint = Marker::hint_of(&address.as_str().into());
                findings.indexes.values().any(|index| index.has_hint(&hint))
            };
            let is_there = |number: &usize| {
                endings.iter().any(|it| is_hinted(format!("{prefix}{number}{it}")))
            };
            let seen: BTreeSet<_> = (0..MOST_MEMBERS.max(walked.len())).filter(is_there).collect();
            let members: Vec<Name> = seen.iter().map(|number| number.to_string().into()).collect();
            // Where gaps have a meaning, a member that is merely gone must not pass for one.
            let has_no_gap = kind.adopt(&group.properties, &members).is_null();
            // Only a recovery that accounts for every marker can rule out a twin's members.
            let is_larger = !seen.is_subset(&walked);
            let is_believed = if is_larger { !self.lost.is_partial } else { has_no_gap };
            if !seen.is_empty() && seen != walked && is_believed {
                self.lessons.learn_members(&group.address, members);
            }
        }
    }

    async fn recover(&self, leaf: &Leaf, id: RecordId) -> Result<Option<View>, Failure> {
        let (context, address) = (self.context, &leaf.site.address);
        let is_there = match &leaf.existing {
            Some(existing) if !existing.or_create => false,
            _ => {
                leaf.external_id.is_some() || leaf.kind.is_local() || self.locate(leaf, id).await?
            }
        };
        let mut external = None;
        if !is_there {
            // With a record, the resource would count as the stack's own.
            let listed = context.present(id)?;
            context.ledger().remove(id);
            let sought = found(context, leaf).await;
            context.ledger().insert(Arc::unwrap_or_clone(listed));
            external = sought?;
        }
        if !is_there && external.is_none() {
            self.findings.lock().missing.insert(address.clone());
            return Ok(None);
        }
        let leaf = external.as_deref().unwrap_or(leaf);
        let view = self.taker.take(leaf, id, &Asker { answers: self.answers, address }).await?;
        remember_name(context, leaf, &*context.present(id)?);
        context.change(id, |it| {
            it.protected = it.is_protectable() && context.directives.protects(address)
        });
        Ok(view)
    }

    /// Gives the record its physical id, and the marker that it had. False if nothing fits.
    async fn locate(&self, leaf: &Leaf, id: RecordId) -> Result<bool, Failure> {
        let context = self.context;
        let properties = resolve(context, leaf, None, Asking::ForIds).await.properties;
        context.change(id, |record| {
            describe(record, &leaf.site);
            record.properties = properties;
        });
        let job = Job::new(context.clone(), context.present(id)?);
        let whereabouts = repeating(context, || leaf.kind.locate(&job)).await?;
        let found = match whereabouts {
            Whereabouts::At(physical_id) => Some((physical_id, None)),
            Whereabouts::Among(all) => {
                let index = self.index(all);
                match self.imported(leaf, id, &index).await? {
                    Some(physical_id) => {
                        let marked = index.all.iter().find(|it| it.physical_id == physical_id);
                        Some((physical_id, marked.and_then(|it| it.short_id.clone())))
                    }
                    None => self.choose(leaf, id, &index).await?,
                }
            }
        };
        let Some((physical_id, short_id)) = found else { return Ok(false) };
        context.change(id, |record| {
            record.physical_id = Some(physical_id);
            record.uuid = Marker::spelling(record.uuid, &short_id.unwrap_or_default());
        });
        Ok(true)
    }

    /// What the user says it is. A project file's import may have been replaced since.
    async fn imported(
        &self,
        leaf: &Leaf,
        id: RecordId,
        index: &Index,
    ) -> Result<Option<String>, Failure> {
        let (context, address, record) =
            (self.context, &leaf.site.address, self.context.present(id)?);
        let search = Search { context, leaf, record: &record, lessons: self.lessons };
        let is_current = |_: &&String| !search.hints().iter().any(|hint| index.has_hint(hint));
        let given = self.lost.imports.get(address);
        let Some(asked) = given.or(context.directives.imports.get(address).filter(is_current))
        else {
            return Ok(None);
        };
        let physical_id = id_to_import(context, leaf, asked).await?;
        let job = Job::detached(context.clone(), &record, Some(physical_id.clone()));
        if let Observation::Gone = repeating(context, || leaf.kind.observe(&job)).await? {
            let gone = Failure::new(format!("the cloud has no {} `{asked}`", leaf.site.type_name));
            return given.map_or(Ok(None), |_| Err(gone));
        }
        if physical_id != *asked {
            context.change(id, |record| remember_import(record, asked));
        }
        self.findings.lock().has_reserved |= self.lessons.reserve(&physical_id, address);
        Ok(Some(physical_id))
    }

    /// The physical id and the short id of the candidate that fits.
    async fn choose(
        &self,
        leaf: &Leaf,
        id: RecordId,
        index: &Index,
    ) -> Result<Option<(String, Option<String>)>, Failure> {
        let (context, lessons, address) = (self.context, self.lessons, &leaf.site.address);
        let record = context.present(id)?;
        let chosen = Search { context, leaf, record: &record, lessons }.choose(index).await;
        let mut findings = self.findings.lock();
        findings.has_guessed |= !matches!(&chosen, Ok(Some(fit)) if fit.is_hinted);
        let hint = format!("say which it is with `--import {address}=ID`");
        let Some(fit) = chosen.map_err(|failure| failure.with_hint(hint))? else { return Ok(None) };
        let Candidate { physical_id, short_id, .. } = fit.candidate.clone();
        // A name that the template gives may be a twin's too.
        let is_generated = fit.is_named && record.properties["name"].is_null();
        if fit.is_hinted || is_generated {
            findings.has_reserved |= lessons.reserve(&physical_id, address);
        } else if !fit.is_named && short_id.is_some() && leaf.kind.holds_data() {
            context
                .warn(&record, &format!("is taken to be `{physical_id}` for its properties alone"));
        }
        let own = fit.sightings.iter().find(|(module, _)| module.as_ref() == Some(address));
        let short_id = short_id.or(own.map(|(_, text)| text.clone()));
        lessons.learn_ids(fit.sightings);
        Ok(Some((physical_id, short_id)))
    }

    fn index(&self, all: Arc<[Candidate]>) -> Arc<Index> {
        if all.is_empty() {
            return Arc::new(Index::new(all));
        }
        let mut findings = self.findings.lock();
        findings
            .indexes
            .entry(all.as_ptr().addr())
            .or_insert_with(|| Index::new(all).into())
            .clone()
    }

    /// The record at the site, which its group may have listed already.
    fn record_at(&self, site: &Site) -> RecordId {
        let listed = generations(self.context, site).pop();
        listed.map_or_else(
            || self.list(site.parent.id(), &site.name, site.address.clone()),
            |it| it.id,
        )
    }

    fn list(&self, parent: Option<RecordId>, name: &Name, address: Address) -> RecordId {
        let (id, origin) = (self.context.ledger().next_id(), Origin::Imported(1));
        let uuid = self.context.new_uuid();
        let mut record =
            ResourceRecord::new(id, uuid, name.clone(), address, Name::default(), origin);
        (record.parent, record.status) = (parent, Action::Adopt.complete());
        self.context.ledger().insert(record);
        id
    }

    fn is_blocked_by(&self, values: [&Value; 2]) -> bool {
        values.iter().for_each(|value| self.answers.require_for(value));
        let is_blocked = !values.iter().all(|value| value.is_known());
        self.findings.lock().is_blocked |= is_blocked;
        is_blocked
    }
}

#[async_trait]
impl Pass for Recoverer<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        let site = &leaf.site;
        if !leaf.kind.is_local() {
            let mut findings = self.findings.lock();
            findings.sought.insert(site.address.clone());
            findings.types.insert(leaf.kind.schema().name.clone());
        }
        if self.is_blocked_by([&leaf.properties, &site.metadata]) {
            return None;
        }
        let id = self.record_at(site);
        let view = Box::pin(self.recover(&leaf, id)).await;
        let view = view.map_err(|it| self.taker.refuse(site, id, "recovered", it)).ok().flatten();
        if view.is_none() {
            self.context.ledger().remove(id);
        }
        view
    }

    async fn open(&self, module: &ModuleSite) -> Option<Parent> {
        let site = &module.site;
        // What is inside may do without a value that is not known, but a group's members cannot.
        if self.is_blocked_by([&module.properties, &site.metadata])
            && !site.implementation.is_empty()
        {
            return None;
        }
        let (id, members) = (self.record_at(site), self.lessons.members_of(&site.address));
        let uuid = self.lessons.uuid_of(Some(site.address.clone()));
        self.context.change(id, |record| record.uuid = uuid);
        for name in &members {
            self.list(Some(id), name, Address::new(Some(&site.address), name));
        }
        self.taker.open(module, id, &members)
    }

    fn expanded(&self, _: &Site, group: Parent, expansion: &Expansion, _: &Value) {
        if let Some(id) = group.id().filter(|_| !expansion.is_sample) {
            self.context.change(id, |record| record.data = expansion.data.clone());
        }
    }

    async fn close(&self, closing: Closing) {
        // The next operation finishes a module that lacks something.
        let is_known = closing.reference.is_known() && closing.module.properties.is_known();
        match closing.record.id().filter(|_| !is_known) {
            None => self.taker.close(closing),
            Some(id) => self.context.change(id, |record| {
                (record.status, record.properties) = (Action::Create.failed(), Value::NULL);
            }),
        }
    }

    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        if diagnostic.is_error() {
            self.taker.report.add(site, diagnostic);
        }
    }
}

fn listed(mut names: Vec<String>) -> String {
    let unnamed = names.split_off(names.len().min(MOST_NAMED)).len();
    names.extend((unnamed > 0).then(|| format!("and {unnamed} more")));
    names.join(", ")
}
