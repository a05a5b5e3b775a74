//! The resources whose records a command has dropped or rebuilt.

use anyhow::Result;
use calor_engine::ResourceRecord;
use calor_model::Diagnostic;
use serde_json::json;

use super::table::table;
use crate::options::Options;
use crate::terminal::{self, PLAIN};

/// Their ids must have been masked. Only the JSON has the warnings, which are told on stderr anyway.
pub(crate) fn print<'a>(
    options: &Options,
    name: &str,
    records: impl IntoIterator<Item = &'a ResourceRecord>,
    warnings: &[Diagnostic],
) -> Result<()> {
    let records = records.into_iter();
    if options.wants_json() {
        let resources = records.map(|record| {
            json!({"address": record.address, "type": record.type_name, "physical_id": record.physical_id})
        });
        let resources: Vec<_> = resources.collect();
        let warnings: Vec<_> = warnings.iter().map(|warning| &warning.message).collect();
        return terminal::print_json(
            &json!({"name": name, "resources": resources, "warnings": warnings}),
        );
    }
    let rows = records.map(|record| {
        let id = record.physical_id.as_deref().unwrap_or_default();
        [record.address.as_str(), &record.type_name, id].map(|cell| (PLAIN, cell.to_owned()))
    });
    table(["ADDRESS", "TYPE", "PHYSICAL ID"], rows).print()
}
