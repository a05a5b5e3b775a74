//! The part of a design that users act on by other means than an edit: what they move, import,
//! forget, resize and hold at a hook, and types that carry no marker.

use fastrand::Rng;
use serde_json::{Value, json};

/// The name of every volume that the scaling group makes. How many there are is not the design's.
pub(crate) const POOLED: &str = "pooled";

pub(crate) const VAULT: &str = "
heat_template_version: wallaby
resources:
  disk: {type: OS::Cinder::Volume, properties: {name: archive, size: 1}}
";

/// A number is a generation, which is part of the resource's name in the template.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    /// A volume that is moved when its generation changes. Odd ones lie in a nested stack.
    pub archive: Option<u8>,
    /// A volume that may be imported.
    pub legacy: Option<u8>,
    /// A post-create hook, and a volume that waits behind it.
    pub barrier: Option<u8>,
    /// A server group and a secret.
    pub unmarked: Option<u8>,
    /// A scaling group with its policies, and its largest size.
    pub pool: Option<u8>,
    pub shelf: Option<Shelf>,
}

/// A group of volumes.
#[derive(Clone, Debug)]
pub(crate) struct Shelf {
    count: u8,
    removed: Option<u8>,
}

impl Extras {
    pub(crate) fn edit(&mut self, random: &mut Rng, generation: u8) {
        let is_kept = random.u8(..5) > 0;
        let renewed = is_kept.then_some(generation);
        match random.u8(..7) {
            0 | 1 => self.archive = renewed,
            2 => self.legacy = renewed,
            3 => self.barrier = renewed,
            4 => self.unmarked = renewed,
            5 => self.pool = is_kept.then(|| random.u8(2..5)),
            _ => {
                let removed = random.bool().then(|| random.u8(..3));
                self.shelf = is_kept.then(|| Shelf { count: random.u8(1..4), removed });
            }
        }
    }

    pub(crate) fn archive_address(&self) -> Option<String> {
        self.archive.map(|generation| match generation % 2 {
            0 => format!("archive_{generation}"),
            _ => format!("vault_{generation}.disk"),
        })
    }

    pub(crate) fn legacy_address(&self) -> Option<String> {
        self.legacy.map(|generation| format!("legacy_{generation}"))
    }

    pub(crate) fn barrier_address(&self) -> Option<String> {
        self.barrier.map(|generation| format!("barrier_{generation}"))
    }

    /// Each resource's name and definition.
    pub(crate) fn resources(&self) -> Vec<(String, Value)> {
        let volume = |name: &str| resource("Cinder::Volume", json!({"name": name, "size": 1}));
        let mut all = Vec::new();
        if let Some(address) = self.archive_address() {
            all.push(match address.split_once('.') {
                Some((vault, _)) => (vault.to_owned(), json!({"type": "vault.yaml"})),
                None => (address, volume("archive")),
            });
        }
        all.extend(self.legacy_address().map(|address| (address, volume("legacy"))));
        if let Some(barrier) = self.barrier_address() {
            let name = format!("behind_{barrier}");
            let mut behind = volume(&name);
            behind["depends_on"] = barrier.as_str().into();
            all.extend([(barrier, resource("Heat::Value", json!({"value": 1}))), (name, behind)]);
        }
        if let Some(generation) = self.unmarked {
            all.extend(unmarked(&generation.to_string(), "the stack's"));
        }
        if let Some(max_size) = self.pool {
            let group = json!({"min_size": 1, "max_size": max_size, "resource": volume(POOLED)});
            all.push(("pool".into(), resource("Heat::AutoScalingGroup", group)));
            for (name, step) in [("grow", 1), ("shrink", -1)] {
                let policy = json!({
                    "auto_scaling_group_id": {"get_resource": "pool"},
                    "adjustment_type": "change_in_capacity",
                    "scaling_adjustment": step,
                });
                all.push((name.into(), resource("Heat::ScalingPolicy", policy)));
            }
        }
        if let Some(Shelf { count, removed }) = &self.shelf {
            let removed: Vec<_> = removed.iter().map(u8::to_string).collect();
            let group = json!({
                "count": count,
                "removal_policies": [{"resource_list": removed}],
                "resource_def": volume("shelved"),
            });
            all.push(("shelf".into(), resource("Heat::ResourceGroup", group)));
        }
        all
    }

    /// How many of each kind that gives the cloud, the pool aside.
    pub(crate) fn counts(&self) -> [(&'static str, usize); 3] {
        let single = [self.archive, self.legacy, self.barrier].iter().flatten().count();
        let shelved = self.shelf.as_ref().map_or(0, |shelf| shelf.count.into());
        let unmarked = self.unmarked.iter().count();
        [("volumes", single + shelved), ("server_groups", unmarked), ("secrets", unmarked)]
    }
}

/// Resources that have the same names in the cloud whoever makes them.
pub(crate) fn unmarked(suffix: &str, payload: &str) -> [(String, Value); 2] {
    let secret =
        json!({"name": "password", "payload": payload, "payload_content_type": "text/plain"});
    [
        (format!("spread_{suffix}"), resource("Nova::ServerGroup", json!({"name": "spread"}))),
        (format!("secret_{suffix}"), resource("Barbican::Secret", secret)),
    ]
}

fn resource(type_name: &str, properties: Value) -> Value {
    json!({"type": format!("OS::{type_name}"), "properties": properties})
}
