//! What a new cloud holds.

use std::sync::LazyLock;

use serde_json::json;

use crate::account::PASSWORD;
use crate::cloud::{Context, Site, Store};
use crate::collection::create;
use crate::json::Json;
use crate::keystone::{self, DOMAIN, PROJECT, ROLE, USER};
use crate::wire::Outcome;
use crate::{Account, Error, Options};

/// The first resources are as old as this in every sandbox: 2026-01-01.
const FOUNDED: i64 = 1_767_225_600_000;

/// A new cloud's records. They are made once in a process, and have the same ids in every cloud.
pub(crate) fn store() -> Result<Store, Error> {
    static SEEDED: LazyLock<Outcome<Store>> = LazyLock::new(|| {
        let mut store = Store::default();
        fill(&mut Context::new(&mut store, &Options::default(), &Site::default(), FOUNDED))?;
        store.commit();
        Ok(store)
    });
    SEEDED.clone().map_err(|refusal| Error::Seed(refusal.message))
}

fn fill(context: &mut Context) -> Outcome<()> {
    identity(context)
}

fn identity(context: &mut Context) -> Outcome<()> {
    context.store.put(
        &DOMAIN,
        json!({"id": "default", "name": "Default", "description": "", "enabled": true}),
    );
    for name in ["admin", "member", "reader", "service"] {
        create(context, &ROLE, &json!({"name": name}))?;
    }
    for account in Account::ALL {
        let mut project =
            json!({"id": account.project_id(), "name": account.project_name(), "description": ""});
        project.merge(
            json!({"domain_id": "default", "parent_id": "default", "enabled": true, "tags": []}),
        );
        context.store.put(&PROJECT, project);
        let user =
            create(context, &USER, &json!({"name": account.username(), "password": PASSWORD}))?;
        let role = context.store.first(&ROLE, "name", account.role()).unwrap_or_default();
        keystone::assign(context, account.project_id(), user.id(), role.id());
    }
    Ok(())
}
