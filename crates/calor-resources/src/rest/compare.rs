//! Whether the cloud holds what was sent. Its echo may add defaults, reorder and respell.

use std::cmp::Reverse;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value as Json;

use crate::cloud::Items;

/// Except under `Entries`, a map may have more keys than were sent.
#[derive(Clone, Copy)]
pub(crate) enum Compare {
    /// Lists have the same items in any order.
    Unordered,
    Ordered,
    /// Lists may have further items.
    Among,
    /// The map has exactly the same entries, besides those that the cloud keeps under these keys.
    Entries(&'static [&'static str]),
    /// The echo says nothing of what was sent.
    Never,
}

impl Compare {
    /// The cost is the product of the lists' lengths, which quotas keep small.
    pub(crate) fn matches(self, wanted: &Json, held: &Json) -> bool {
        match (self, wanted) {
            (Compare::Never, _) => true,
            (Compare::Entries(ignored), Json::Object(wanted)) => {
                let held_keys = held.as_object().into_iter().flat_map(|map| map.keys());
                let mut keys = wanted.keys().chain(held_keys);
                keys.all(|key| ignored.contains(&key.as_str()) || wanted.get(key) == held.get(key))
            }
            (_, Json::Object(wanted)) => {
                (held.is_object() || wanted.is_empty())
                    && wanted.iter().all(|(key, wanted)| {
                        // Policy hides some fields from those who may set them.
                        held.get(key).is_none_or(|held| self.matches(wanted, held))
                    })
            }
            (Compare::Ordered, Json::Array(wanted)) => {
                wanted.len() == held.items().len()
                    && wanted.iter().zip(held.items()).all(|(one, other)| self.matches(one, other))
            }
            (_, Json::Array(wanted)) => {
                let (is_held, spare) = self.pair_off(wanted, held.items());
                !is_held.contains(&false) && (spare.is_empty() || matches!(self, Compare::Among))
            }
            _ => same_scalar(wanted, held),
        }
    }

    /// Whether each wanted item is held, and the held ones that are left over.
    pub(super) fn pair_off<'a>(
        self,
        wanted: &[Json],
        held: &'a [Json],
    ) -> (Vec<bool>, Vec<&'a Json>) {
        let mut order: Vec<_> = wanted.iter().enumerate().collect();
        // An item that names an address must choose before one that any address would satisfy.
        order.sort_by_key(|(_, item)| {
            Reverse((item.as_object().map(|map| map.len()), item.get("ip_address").is_some()))
        });
        let (mut is_held, mut spare) = (vec![true; wanted.len()], Vec::from_iter(held));
        for (position, wanted) in order {
            match spare.iter().position(|held| self.matches(wanted, held)) {
                Some(at) => _ = spare.remove(at),
                // The cloud keeps a repeated tag once.
                None => is_held[position] = held.contains(wanted),
            }
        }
        (is_held, spare)
    }
}

/// Equal but for the spelling of a number, a boolean or an address.
pub(crate) fn same_scalar(wanted: &Json, held: &Json) -> bool {
    wanted == held || canonical(wanted) == canonical(held)
}

fn canonical(value: &Json) -> String {
    let text = match value {
        Json::String(text) => text,
        Json::Null => return String::new(),
        other => return other.to_string(),
    };
    let is_mac = text.len() == 17 && text.split([':', '-']).all(|pair| pair.len() == 2);
    if let Ok(address) = text.parse::<IpAddr>() {
        IpNet::from(address).to_string()
    } else if let Ok(network) = text.parse::<IpNet>() {
        network.trunc().to_string()
    } else if is_mac || matches!(text.as_str(), "True" | "False") {
        text.to_lowercase().replace('-', ":")
    } else {
        text.clone()
    }
}
