//! Holds each request that changed the cloud to the plan as it was shown. It goes by the sandbox's
//! log and by what the cloud held, and uses records only to put an address to an id.

use anyhow::{Result, ensure};
use calor_engine::{Change, ChangeAction, Marker, Reason, ResourceRecord, Role};
use calor_sandbox::LoggedRequest;
use serde_json::Value;

use crate::{Inventory, hand};

pub(crate) struct Writes<'a> {
    pub stack_name: &'a str,
    pub changes: &'a [Change],
    /// Those from before the operation, and those from after it.
    pub records: Vec<ResourceRecord>,
    pub before: &'a Inventory,
    pub after: &'a Inventory,
}

impl Writes<'_> {
    /// Gives the number of requests that changed the cloud.
    pub(crate) fn check(&self, requests: &[LoggedRequest]) -> Result<usize> {
        let is_write = |request: &&LoggedRequest| {
            !request.method.is_safe()
                && request.status.is_none_or(|status| status < 400)
                && !request.path.ends_with("/tokens")
        };
        for request in requests.iter().filter(is_write) {
            let (method, path) = (&request.method, &request.path);
            ensure!(self.is_planned(request), "{method} {path} was not in the plan");
        }
        // The log has no bodies, so what a request has made is told by what is new.
        for id in self.after.without(self.before).bearing("") {
            let is_made = |change: &Change, record: &ResourceRecord| {
                change.action != ChangeAction::Delete
                    && (change.action != ChangeAction::Update || record.role == Role::Owned)
            };
            let is_planned = self.told(&id, is_made) || self.is_part_of_changed(&id);
            ensure!(is_planned || self.has_extras(), "{:?} was not in the plan", self.item(&id));
        }
        Ok(requests.iter().filter(is_write).count())
    }

    fn is_planned(&self, request: &LoggedRequest) -> bool {
        let steps: Vec<_> = request.path.split('/').collect();
        let Some(at) = steps.iter().position(|step| hand::type_of(step).is_some()) else {
            return false;
        };
        match (&steps[at..], request.method.as_str()) {
            ([collection], _) => self.makes(collection),
            ([_, id, ..], _) if self.item(id).is_none() && self.holders(id).next().is_none() => {
                self.has_extras()
            }
            ([_, id], "DELETE") => {
                let goes = |it: &Change, record: &ResourceRecord| {
                    it.destroys() || record.role == Role::Owned || !record.is_ready()
                };
                self.told(id, goes) || self.is_part_of_changed(id)
            }
            (
                [
                    _,
                    id,
                    "os-volume_attachments" | "add_router_interface" | "remove_router_interface",
                    ..,
                ],
                _,
            ) => self.links(id),
            (["floatingips", id], _) => self.told(id, |_, _| true) || self.links(id),
            ([_, id, ..], _) => self.told(id, |_, _| true),
            ([], _) => false,
        }
    }

    fn makes(&self, collection: &str) -> bool {
        let whole = match collection {
            "ports" => "OS::Nova::Server",
            "security-group-rules" => "OS::Neutron::SecurityGroup",
            _ => "",
        };
        self.has_extras()
            || self.changes.iter().filter(|it| it.action != ChangeAction::Delete).any(|change| {
                let is_new = change.action != ChangeAction::Update;
                (is_new && Some(&*change.type_name) == hand::type_of(collection))
                    || &*change.type_name == whole
            })
    }

    /// Whether the plan has a change of the resource with this id that `fits`.
    fn told(&self, id: &str, fits: impl Fn(&Change, &ResourceRecord) -> bool) -> bool {
        self.holders(id).any(|record| self.changes_of(record).any(|change| fits(change, record)))
    }

    /// Whether the plan changes a link that has this id at one end.
    fn links(&self, id: &str) -> bool {
        let kinds = ["Attachment", "Association", "Interface"];
        self.records.iter().any(|record| {
            let mut versions = record.attempted.iter().chain([&record.properties]);
            kinds.iter().any(|kind| record.implementation.ends_with(kind))
                && versions
                    .any(|properties| properties.children().any(|it| it.as_str() == Some(id)))
                && self.changes_of(record).next().is_some()
        })
    }

    /// A group's rule, or a port that a server, a router or a floating IP has for itself.
    fn is_part_of_changed(&self, id: &str) -> bool {
        let item = self.item(id).filter(|_| self.holders(id).next().is_none());
        let whole =
            item.and_then(|it| it["security_group_id"].as_str().or(it["device_id"].as_str()));
        whole.is_some_and(|whole| self.told(whole, |_, _| true) || self.links(whole))
    }

    /// A rolling group makes and deletes members that the plan tells of only by their number.
    fn has_extras(&self) -> bool {
        let mut reasons = self.changes.iter().flat_map(|change| &change.reasons);
        reasons.any(|it| matches!(it, Reason::Note(note) if note.contains("extra member")))
    }

    fn changes_of<'a>(&'a self, record: &'a ResourceRecord) -> impl Iterator<Item = &'a Change> {
        let address = match (record.role, record.address.as_str().rsplit_once('.')) {
            (Role::Owned, Some((owner, _))) => owner,
            _ => record.address.as_str(),
        };
        self.changes.iter().filter(move |change| change.address.as_str() == address)
    }

    /// After a crash, only its marker says whose an item is.
    fn holders<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a ResourceRecord> {
        let text = self.item(id).map(Value::to_string).unwrap_or_default();
        let name = self.item(id).and_then(|item| item["name"].as_str());
        self.records.iter().filter(move |record| {
            let is_marked = || text.contains(&Marker::new(self.stack_name, record).to_string());
            let is_namesake = || name.is_some() && record.properties["name"].as_str() == name;
            hand::id_of(record) == id || (record.is_requested() && (is_marked() || is_namesake()))
        })
    }

    fn item(&self, id: &str) -> Option<&Value> {
        self.before.get(id).or(self.after.get(id))
    }
}
