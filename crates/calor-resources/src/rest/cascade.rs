//! What goes along with an item when it is deleted, and whether it may.

use std::collections::BTreeSet;
use std::time::Duration;

use calor_openstack::{Collection, ErrorKind};
use serde_json::Value as Json;

use super::{describe_all, noun_of, some_of};
use crate::cloud::{Items, Outcome, RetryBudget, StepError, Text, Work, having, marker};

/// Nothing goes along that another stack holds, or that this stack keeps.
#[derive(Clone, Copy)]
pub(crate) struct Cascade {
    pub(crate) children: &'static [Children],
    pub(crate) unowned: Unowned,
}

/// What becomes of a child that is no stack's.
#[derive(Clone, Copy)]
pub(crate) enum Unowned {
    /// It is part of the item, as a security group's own rules are.
    Goes,
    /// The delete fails if it is still there after this long.
    Blocks(Duration),
}

impl Unowned {
    /// A child that has just been deleted may be listed a little longer.
    pub(crate) const BLOCKS: Self = Self::Blocks(Duration::from_secs(3));
}

/// One kind of an item's children. Start from [`Children::new`].
pub(crate) struct Children {
    pub(crate) collection: Collection,
    pub(crate) via: Via,
    pub(crate) below: &'static [Children],
    /// Whether this item can have any.
    pub(crate) are_possible: fn(&Json) -> bool,
    /// The Neutron extension without which there are none.
    pub(crate) extension: Option<&'static str>,
    /// Takes the item and a child, and says that no one could miss the child.
    pub(crate) is_exempt: fn(&Json, &Json) -> bool,
    /// The field that names what else a child is part of, and that thing's collection.
    pub(crate) part_of: Option<(&'static str, Collection)>,
}

/// How children are found.
#[derive(Clone, Copy)]
pub(crate) enum Via {
    /// This field of the item holds them whole.
    Embedded(&'static str),
    /// This field of the item holds their ids: one, a list, or a list of maps with an `id`.
    Ids(&'static str),
    /// This field of theirs holds the item's id.
    Filter(&'static str),
    /// They are listed below the item's path.
    Path,
}

enum Standing {
    /// It is this stack's, and the gate lets it go.
    Leaving,
    /// By whom: "`web` of stack `shop`".
    Held(String),
    Unowned,
}

impl Cascade {
    pub(crate) const fn of(children: &'static [Children], unowned: Unowned) -> Self {
        Self { children, unowned }
    }

    /// Fails, naming what is in the way, unless all below the item may go. `noun` is the item's.
    pub(crate) async fn permit(&self, work: &Work<'_>, noun: &str, item: &Json) -> Outcome {
        let mut retry_budget = match self.unowned {
            Unowned::Blocks(limit) => Some(RetryBudget::new(limit)),
            Unowned::Goes => None,
        };
        loop {
            let (mut held, unowned) = self.survey(work, item).await?;
            if let Some(retry_budget) = retry_budget.as_mut().filter(|_| !unowned.is_empty()) {
                if held.is_empty() && retry_budget.wait().await {
                    work.job.waiting_for(format!("the {noun} to fall out of use"));
                    continue;
                }
                held.extend(unowned.iter().map(|child| format!("{child}, which is no stack's")));
            }
            if !held.is_empty() {
                let message = format!("the {noun} is held by {}", some_of(held, "; "));
                let hint = "that would be deleted with it; remove it first, and try again";
                return Err(StepError::hinting(message, hint));
            }
            return Ok(());
        }
    }

    /// Describes what is below the item: that which is held, and that which is unowned.
    async fn survey(&self, work: &Work<'_>, item: &Json) -> Outcome<(Vec<String>, Vec<String>)> {
        let (mut held, mut unowned) = (Vec::new(), Vec::new());
        let left = work.job.left_to(item["id"].str());
        let mut parents = vec![(item.clone(), self.children)];
        let mut seen = BTreeSet::new();
        while let Some((parent, kinds)) = parents.pop() {
            for kind in kinds {
                for child in kind.of(work, &parent).await? {
                    if !seen.insert(child["id"].str().to_owned()) {
                        continue;
                    }
                    let name = describe_all(&noun_of(&kind.collection), [&child]).concat();
                    let is_left = left.items().iter().any(|id| child["id"] == id.str());
                    match kind.standing(work, &child).await? {
                        Standing::Held(whose) => held.push(format!("{name}, which is {whose}")),
                        Standing::Unowned if !is_left => unowned.push(name),
                        Standing::Unowned | Standing::Leaving => {}
                    }
                    parents.push((child, kind.below));
                }
            }
        }
        Ok((held, unowned))
    }
}

impl Children {
    pub(crate) const fn new(collection: Collection, via: Via) -> Self {
        Self {
            collection,
            via,
            below: &[],
            are_possible: |_| true,
            extension: None,
            is_exempt: |_, _| false,
            part_of: None,
        }
    }

    async fn of(&self, work: &Work<'_>, parent: &Json) -> Outcome<Vec<Json>> {
        if !(self.are_possible)(parent) {
            return Ok(Vec::new());
        }
        if let Some(alias) = self.extension
            && !work.session.has_extension(alias).await?
        {
            return Ok(Vec::new());
        }
        let (id, collection) = (parent["id"].str(), &self.collection);
        let session = work.session.under(id);
        let mut children = match self.via {
            Via::Embedded(field) => parent[field].items().to_vec(),
            Via::Ids(field) => {
                let mut children = Vec::new();
                for id in ids_in(&parent[field]) {
                    children.extend(session.show(collection, id).await?);
                }
                children
            }
            Via::Filter(field) => having(&session, collection, &[(field, id)]).await?,
            Via::Path => match session.list(collection, &[]).await {
                Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                listed => listed?,
            },
        };
        children.retain(|child| !(self.is_exempt)(parent, child));
        Ok(children)
    }

    /// What is no stack's by itself is held if it is part of something that is not this stack's.
    async fn standing(&self, work: &Work<'_>, child: &Json) -> Outcome<Standing> {
        let own = standing(work, child).await?;
        if let (Standing::Unowned, Some((field, collection))) = (&own, &self.part_of)
            && work.job.peer(child[field].str()).is_none_or(|peer| peer.is_external())
            && let Some(whole) = work.session.show(collection, child[field].str()).await?
        {
            let whose = match standing(work, &whole).await? {
                Standing::Held(whose) => whose,
                Standing::Unowned => "no stack's".to_owned(),
                Standing::Leaving => return Ok(own),
            };
            let whole = describe_all(&noun_of(collection), [&whole]).concat();
            return Ok(Standing::Held(format!("in {whole}, which is {whose}")));
        }
        Ok(own)
    }
}

/// A marker tells of a stack whose state is kept elsewhere.
async fn standing(work: &Work<'_>, item: &Json) -> Outcome<Standing> {
    let (job, id) = (work.job, item["id"].str());
    if job.permit_cascade(id).is_some() {
        return Ok(Standing::Leaving);
    }
    if let Some(whose) = job.holder_of(id).await? {
        return Ok(Standing::Held(whose));
    }
    Ok(match marker::of(item) {
        Some(marker) if job.permit_cascade_by_marker(marker).is_some() => Standing::Leaving,
        Some(marker) if !marker.starts_with(job.marker().stack_tag()) => {
            Standing::Held("marked as another stack's".to_owned())
        }
        _ => Standing::Unowned,
    })
}

fn ids_in(field: &Json) -> Vec<&str> {
    let entries = field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice);
    entries.iter().filter_map(|entry| entry.text().or(entry["id"].text())).collect()
}
