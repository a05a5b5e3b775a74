//! Says which config a step will run, with which action and where.

use calor_core::{Addresses, Occasion};
use calor_model::Value;

use super::derive::lists;
use super::run::{action_of_update, has_delete};
use crate::cloud::Text;

pub(super) fn runs(occasion: Occasion<'_>, addresses: Addresses<'_>) -> Option<String> {
    let (properties, action) = match occasion {
        Occasion::Create(properties) => (properties, "CREATE"),
        Occasion::Update(record, diff) => (&diff.new, action_of_update(record, diff)?),
        Occasion::Delete(record) => (has_delete(record).then_some(&record.properties)?, "DELETE"),
    };
    let (actions, config) = (&properties["actions"], &properties["config"]);
    let verb = match addresses(config) {
        _ if action == "DELETE" => "runs",
        Some(_) if actions.is_known() => lists(actions, action).then_some("runs")?,
        None if config.is_null() && actions.is_known() => {
            lists(actions, action).then_some("runs")?
        }
        None if actions.is_known() && lists(actions, action) => "runs",
        // A component's entries count instead of `actions`, and these are out of sight.
        _ => "may run",
    };
    let name = |kind: &str, id: &Value| match (addresses(id), id.text()) {
        (Some(address), _) => format!("`{address}`"),
        (None, Some(_)) => format!("{kind} {}", id.masked().str()),
        (None, None) => format!("its {kind}"),
    };
    let (config, server) = (name("config", config), name("server", &properties["server"]));
    Some(format!("{verb} {config} with {action} on {server}"))
}
