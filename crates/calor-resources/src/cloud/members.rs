//! A list or a map that its owner's own requests do not carry, such as the projects that may use a
//! flavor. Its members are added and removed by calls of their own.

use calor_core::{Claim, Diff, Release};
use calor_model::{Map, Value, python};
use calor_openstack::{Request, Session};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value as Json;

use super::{Items, Outcome, StepError, Tenure, Work, claims};

/// Each `&str` is the owner's id, unless it is said to be something else.
pub(crate) struct Members {
    pub(crate) property: &'static str,
    /// The list or map that properties ask for, given our own project's id. Null if such an owner
    /// has no members.
    pub(crate) wanted: fn(&Value, &str) -> Json,
    pub(crate) list: fn(&Session, &str) -> Request,
    /// The key that the reply must have. One without it does not say that there are no members.
    pub(crate) key: &'static str,
    /// The members under that key, spelled as `wanted` spells them.
    pub(crate) listed: fn(&Json) -> Json,
    /// Takes one item of a list, or all the entries that a map lacks.
    pub(crate) add: fn(&Session, &str, &Json) -> Request,
    /// Takes one item of a list, or one key of a map.
    pub(crate) remove: fn(&Session, &str, &Json) -> Request,
    /// `add` and `remove` take a list of all their items at once.
    pub(crate) together: bool,
    pub(crate) others: Others,
}

/// What becomes of members that the resource did not add.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Others {
    /// They are drift, which only its repair removes.
    Removed,
    Kept,
    /// They are kept, and asking for one of them is an error.
    Reserved,
}

/// A list's items, or a map's keys.
type Keys = IndexSet<Json>;

impl Members {
    /// Nothing if the owner is gone.
    pub(crate) async fn held(&self, session: &Session, owner: &str) -> Outcome<Option<Json>> {
        let reply = (self.list)(session, owner).optional().await?;
        Ok(reply.map(|reply| reply.field(self.key)).transpose()?.map(|body| (self.listed)(&body)))
    }

    /// There is no `diff` at creation.
    pub(crate) async fn reconcile(
        &self,
        work: &Work<'_>,
        owner: &str,
        diff: Option<&Diff>,
    ) -> Outcome {
        let wanted = self.asked(work, work.properties()).await?;
        let before = match diff {
            Some(diff) => self.asked(work, &diff.old).await?,
            None => Json::Null,
        };
        let is_due = diff
            .map_or(!keys(&wanted).is_empty(), |diff| diff.has(self.property) || before != wanted);
        if is_due && !wanted.is_null() {
            let list = (self.list)(work.session, owner);
            let mut held = (self.listed)(&list.field(self.key).await?);
            // A list that leaves out what is to be removed would let it stay.
            if diff.is_some() && keys(&held).is_subset(&keys(&wanted)) {
                held = (self.listed)(&list.field(self.key).await?);
            }
            let mut stale = &keys(&held) - &keys(&wanted);
            // What a new item of our own holds came with it.
            let is_new = diff.is_none() && owner == work.id();
            if is_new && self.others == Others::Removed {
                self.take_away(work.session, owner, stale).await?;
                return self.put_in(work.session, owner, lacking(&wanted, &held)).await;
            }
            let mut tenure = self.tenure(work, &before);
            self.ensure_free(work, &wanted, &held, &tenure)?;
            let found = if is_new { IndexMap::new() } else { entries(&held) };
            tenure.begin(&keys(&wanted), &found).await?;
            self.put_back(work.session, owner, &tenure, &stale, &held).await?;
            stale.retain(|key| tenure.may_remove(key));
            self.take_away(work.session, owner, stale).await?;
            self.put_in(work.session, owner, lacking(&wanted, &held)).await?;
            tenure.end(&keys(&wanted));
        }
        Ok(())
    }

    /// Removes what the resource added.
    pub(crate) async fn withdraw(&self, work: &Work<'_>, owner: &str) -> Outcome {
        let Some(held) = self.held(work.session, owner).await? else { return Ok(()) };
        let applied = match work.job.record().is_ready() {
            true => self.asked(work, work.properties()).await?,
            false => Json::Null,
        };
        let (tenure, mut stale) = (self.tenure(work, &applied), keys(&held));
        stale.retain(|key| tenure.may_remove(key));
        self.take_away(work.session, owner, stale).await
    }

    /// Fails if the owner is another stack's, and its own properties list one of these members.
    pub(crate) async fn require_unlisted(&self, work: &Work<'_>, owner: &str) -> Outcome {
        let wanted = keys(&(self.wanted)(work.properties(), ""));
        let lists_one = |theirs: &Value| !keys(&(self.wanted)(theirs, "")).is_disjoint(&wanted);
        work.require_unheld(&format!("one of `{}`", self.property), owner, lists_one).await
    }

    pub(crate) async fn differences(
        &self,
        work: &Work<'_>,
        owner: &str,
        differences: &mut Map,
    ) -> Outcome {
        let wanted = self.asked(work, work.properties()).await?;
        if keys(&wanted).is_empty() {
            return Ok(());
        }
        let held = self.held(work.session, owner).await?.unwrap_or_default();
        let has_extras = self.others == Others::Removed && !keys(&held).is_subset(&keys(&wanted));
        if has_extras || !keys(&lacking(&wanted, &held)).is_empty() {
            let held = self.in_order_of(&wanted, &held);
            let held = Value::from(&held).marked_like(&work.properties()[self.property]);
            differences.insert(self.property.into(), held);
        }
        Ok(())
    }

    /// The members that are wanted and held, and then those strangers that are drift.
    fn in_order_of(&self, wanted: &Json, held: &Json) -> Json {
        let (wanted, all) = (keys(wanted), entries(held));
        let strangers = all.keys().filter(|_| self.others == Others::Removed);
        let shown: IndexSet<_> = wanted.iter().chain(strangers).collect();
        let shown = shown.into_iter().filter_map(|key| all.get_key_value(key));
        match held {
            Json::Object(_) => {
                shown.map(|(key, it)| (key.as_str().unwrap_or_default(), it.clone())).collect()
            }
            _ => shown.map(|(key, _)| key.clone()).collect(),
        }
    }

    /// A claim on each member, so that a resource on its way out does not take a successor's along.
    pub(crate) fn claims(&self, properties: &Value, owner: &Value) -> Vec<Claim> {
        let given = &properties[self.property];
        let members = if given.is_known() { (self.wanted)(properties, "") } else { Json::Null };
        let what = format!("the place in `{}` of", self.property);
        let claim = |member: &Json| {
            let member = Value::from(member.to_string()).marked_like(given);
            claims::within(owner, claims::on(&what, &member, &Release::Delete))
        };
        keys(&members).iter().filter_map(claim).collect()
    }

    async fn asked(&self, work: &Work<'_>, properties: &Value) -> Outcome<Json> {
        let project = work.session.identity().await?.project_id.unwrap_or_default();
        Ok((self.wanted)(properties, &project))
    }

    fn tenure<'a>(&self, work: &Work<'a>, applied: &Json) -> Tenure<'a> {
        let tenure = Tenure::new(work, self.property, keys(applied));
        if self.others == Others::Removed { tenure.sole() } else { tenure }
    }

    /// Gives a map's entries that are no longer wanted the values that they had before.
    async fn put_back(
        &self,
        session: &Session,
        owner: &str,
        tenure: &Tenure<'_>,
        stale: &Keys,
        held: &Json,
    ) -> Outcome {
        if !held.is_object() {
            return Ok(());
        }
        let entry =
            |key: &Json| Some((key.as_str()?.to_owned(), tenure.earlier_value(key)?.clone()));
        self.put_in(session, owner, lacking(&stale.iter().filter_map(entry).collect(), held)).await
    }

    fn ensure_free(
        &self,
        work: &Work<'_>,
        wanted: &Json,
        held: &Json,
        tenure: &Tenure<'_>,
    ) -> Outcome {
        let mut taken = &keys(wanted) & &keys(held);
        taken.retain(|key| !tenure.is_ours(key));
        match taken.first().filter(|_| self.others == Others::Reserved) {
            Some(member) => {
                let member = Value::from(member).marked_like(&work.properties()[self.property]);
                let message =
                    format!("`{}` already has {}", self.property, member.masked().to_json());
                Err(StepError::hinting(message, "remove it there, or leave it out here"))
            }
            None => Ok(()),
        }
    }

    /// A refusal may be the doing of an earlier request that has only now landed.
    async fn take_away(&self, session: &Session, owner: &str, stale: Keys) -> Outcome {
        for part in self.parts(stale) {
            if let Err(error) = (self.remove)(session, owner, &part).optional().await {
                let held = keys(&self.held(session, owner).await?.unwrap_or_default());
                if !held.is_disjoint(&keys(&self.whole(part))) {
                    return Err(error.into());
                }
            }
        }
        Ok(())
    }

    async fn put_in(&self, session: &Session, owner: &str, missing: Json) -> Outcome {
        let parts = match missing.as_object() {
            Some(entries) if !entries.is_empty() => vec![missing.clone()],
            _ => self.parts(keys(&missing)),
        };
        for part in parts {
            if let Err(error) = (self.add)(session, owner, &part).send().await {
                let held = self.held(session, owner).await?.unwrap_or_default();
                let sent = if missing.is_object() { part } else { self.whole(part) };
                if !keys(&lacking(&sent, &held)).is_empty() {
                    return Err(error.into());
                }
            }
        }
        Ok(())
    }

    /// What each request is to carry.
    fn parts(&self, keys: Keys) -> Vec<Json> {
        match self.together && !keys.is_empty() {
            true => vec![keys.into_iter().collect()],
            false => keys.into_iter().collect(),
        }
    }

    /// One request's part, as a list.
    fn whole(&self, part: Json) -> Json {
        if self.together { part } else { Json::Array(vec![part]) }
    }
}

/// A map with each value as text, which is all that extra specs and the like can hold.
pub(crate) fn spelled(map: &Value) -> Json {
    let entries = map.entries().iter().filter(|(_, value)| !value.is_null());
    entries.map(|(key, value)| (&**key, python::str(value).into_owned())).collect()
}

fn keys(members: &Json) -> Keys {
    match members.as_object() {
        Some(map) => map.keys().map(|key| key.as_str().into()).collect(),
        None => members.items().iter().cloned().collect(),
    }
}

/// Each key, with its value if the members are a map.
fn entries(members: &Json) -> IndexMap<Json, Json> {
    let value = |key: &Json| key.as_str().map(|name| members[name].clone()).unwrap_or_default();
    keys(members).into_iter().map(|key| (key.clone(), value(&key))).collect()
}

fn lacking(wanted: &Json, held: &Json) -> Json {
    match wanted.as_object() {
        Some(map) => {
            let differing = map.iter().filter(|(key, value)| held[key.as_str()] != **value);
            differing.map(|(key, value)| (key.clone(), value.clone())).collect()
        }
        None => (&keys(wanted) - &keys(held)).into_iter().collect(),
    }
}
