//! Narrows what an administrator's lists show to what a member of one project would see.

use serde_json::Value;

use crate::collections::NETWORKS;
use crate::{Collection, Error, ErrorKind, Service, Session};

const OWNER_FIELDS: [&str; 5] = [
    "project_id",
    "tenant_id",
    "owner",
    "os-vol-tenant-attr:tenant_id",
    "os-extended-snapshot-attributes:project_id",
];
const OPEN_FLAGS: [&str; 4] = ["shared", "router:external", "is_public", "public"];

/// Whether the item says that it belongs to another project than this.
pub fn is_foreign(item: &Value, project: &str) -> bool {
    let owner = OWNER_FIELDS.iter().find_map(|field| item[field].as_str());
    owner.is_some_and(|owner| !owner.is_empty() && owner != project)
}

impl Session {
    /// The items that are the project's or open to all. An administrator's list has more.
    pub async fn list_within_reach(&self, collection: &Collection) -> Result<Vec<Value>, Error> {
        let mut items = self.list(collection, &[]).await?;
        if let Some(project) = self.confinement(collection).await? {
            items.retain(|item| !is_foreign(item, &project) || is_open(item));
        }
        Ok(items)
    }

    /// Of items with one name, the project's own or, if it has none, those that are shared with it.
    pub(super) async fn nearest(
        &self,
        collection: &Collection,
        mut items: Vec<Value>,
    ) -> Result<Vec<Value>, Error> {
        let Some(project) = self.confinement(collection).await? else { return Ok(items) };
        if items.iter().any(|item| !is_foreign(item, &project)) {
            items.retain(|item| !is_foreign(item, &project));
            return Ok(items);
        }
        let needs_grants = collection.service == Service::Network && !items.iter().all(is_open);
        let grants = if needs_grants { self.grants(&project).await? } else { Vec::new() };
        let mut shared = Vec::new();
        for item in items {
            if self.is_shared(collection, &item, &project, &grants).await? {
                shared.push(item);
            }
        }
        Ok(shared)
    }

    /// The project that names are meant in, if the cloud does not keep this token to it.
    async fn confinement(&self, collection: &Collection) -> Result<Option<String>, Error> {
        if collection.service == Service::Identity {
            return Ok(None);
        }
        if let Some(project) = &self.beneficiary {
            return Ok(Some(project.to_string()));
        }
        let identity = self.identity().await?;
        let is_admin = identity.roles.iter().any(|role| role.eq_ignore_ascii_case("admin"));
        Ok(identity.project_id.filter(|_| is_admin))
    }

    async fn is_shared(
        &self,
        collection: &Collection,
        item: &Value,
        project: &str,
        grants: &[Value],
    ) -> Result<bool, Error> {
        let is_granted = |item: &Value| is_open(item) || grants.contains(&item["id"]);
        let text = |field: &str| item[field].as_str().unwrap_or_default();
        Ok(match collection.singular {
            _ if is_granted(item) => true,
            // A subnet is seen with its network, and a port by its network's owner.
            "subnet" | "port" => {
                self.show(&NETWORKS, text("network_id")).await?.is_some_and(|network| {
                    !is_foreign(&network, project)
                        || (collection.singular == "subnet" && is_granted(&network))
                })
            }
            // Anyone can offer an image of any name, so an offer counts only once it is accepted.
            "image" if item["visibility"] == "shared" => {
                let request = self.get(Service::Image, ["images", text("id"), "members"]);
                let members = request.list("members").await?;
                members.iter().any(|it| it["member_id"] == project && it["status"] == "accepted")
            }
            _ => false,
        })
    }

    /// The ids of what Neutron's RBAC policies share with the project.
    async fn grants(&self, project: &str) -> Result<Vec<Value>, Error> {
        let targets = [project, "*"];
        let request = self.get(Service::Network, ["rbac-policies"]).probing();
        let request = targets.iter().fold(request, |it, target| it.query("target_tenant", target));
        let mut policies = match request.list("rbac_policies").await {
            Err(error) if error.kind() == ErrorKind::Unsupported => Vec::new(),
            outcome => outcome?,
        };
        policies.retain(|policy| targets.iter().any(|target| policy["target_tenant"] == *target));
        Ok(policies.iter().map(|policy| policy["object_id"].clone()).collect())
    }
}

fn is_open(item: &Value) -> bool {
    OPEN_FLAGS.iter().any(|flag| item[flag] == true) || item["visibility"] == "public"
}
