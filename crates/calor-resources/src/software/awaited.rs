//! Which servers' guests a deployment or a wait condition waits for.

use std::collections::{HashMap, HashSet};

use calor_core::{RecordId, ResourceRecord};

use super::deployment::is_deployment;
use super::wait::{Dialect, holders, is_condition};

/// The property that names the image, if the type is a server of Nova's.
pub fn image_property(implementation: &str) -> Option<&'static str> {
    match implementation {
        "OS::Nova::Server" => Some("image"),
        "AWS::EC2::Instance" => Some("ImageId"),
        _ => None,
    }
}

pub fn is_nova_server(record: &ResourceRecord) -> bool {
    image_property(&record.implementation).is_some()
}

/// Those among its stack's `records` that the one with this id waits for. Linear.
pub fn awaited_servers(records: &[ResourceRecord], id: RecordId) -> Vec<&ResourceRecord> {
    let Some(waiting) = records.iter().find(|it| it.id == id) else { return Vec::new() };
    let mut senders = Vec::from_iter(is_deployment(waiting).then_some(waiting));
    if is_condition(&waiting.implementation) {
        let mut dependants = HashMap::<_, Vec<_>>::new();
        for record in records {
            record.requires.iter().for_each(|it| dependants.entry(*it).or_default().push(record));
        }
        let is_handle = |it: &&ResourceRecord| {
            waiting.requires.contains(&it.id) && Dialect::of(&it.implementation).is_some()
        };
        for handle in records.iter().filter(is_handle) {
            senders
                .extend(holders(handle, |it| dependants.get(&it.id).cloned().unwrap_or_default()));
        }
    }
    // A nested stack hands it to anything inside. Parents come before their children.
    let (mut reached, mut ids) =
        (HashSet::<_>::from_iter(senders.iter().map(|it| it.id)), HashSet::new());
    for record in records {
        if reached.contains(&record.id) || record.parent.is_some_and(|it| reached.contains(&it)) {
            reached.insert(record.id);
            ids.extend(record.physical_id.as_deref());
            ids.extend(record.properties["server"].as_str().filter(|_| is_deployment(record)));
        }
    }
    let is_awaited =
        |it: &ResourceRecord| it.physical_id.as_deref().is_some_and(|id| ids.contains(id));
    records.iter().filter(|it| is_nova_server(it) && is_awaited(it)).collect()
}
