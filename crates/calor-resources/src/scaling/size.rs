//! How large a scaling group is, and when that may change.

use calor_core::{Group, ResourceRecord};
use calor_model::{Problem, Value};
use jiff::{SignedDuration, Timestamp};

pub(super) const OF_RESOURCES: &str = "OS::Heat::AutoScalingGroup";

/// In a group's data: the size that it is at, or is heading for.
pub(super) const SIZE: &str = "size";
/// The members that a user has named to go, while they are there.
pub(super) const LEAVING: &str = "leaving";
/// The desired capacity that was last applied.
const DESIRED: &str = "desired";
/// The cooldown of the policy whose change is under way.
pub(super) const COOLDOWN: &str = "cooldown";
/// When the last cooldown ends, in milliseconds since the epoch.
const COOL_AT: &str = "cool_at";

/// What one type of group calls its properties.
pub(super) struct Terms {
    pub min: &'static str,
    pub max: &'static str,
    desired: &'static str,
    cooldown: Option<&'static str>,
}

const GROUPS: [(&str, Terms); 3] = [
    (
        OF_RESOURCES,
        Terms {
            min: "min_size",
            max: "max_size",
            desired: "desired_capacity",
            cooldown: Some("cooldown"),
        },
    ),
    (
        "AWS::AutoScaling::AutoScalingGroup",
        Terms {
            min: "MinSize",
            max: "MaxSize",
            desired: "DesiredCapacity",
            cooldown: Some("Cooldown"),
        },
    ),
    (
        "OS::Heat::InstanceGroup",
        Terms { min: "Size", max: "Size", desired: "Size", cooldown: None },
    ),
];

impl Terms {
    pub(super) fn of(type_name: &str) -> Option<&'static Self> {
        GROUPS.iter().find(|(name, _)| *name == type_name).map(|(_, terms)| terms)
    }

    /// Policies can resize it.
    pub(super) fn is_elastic(&self) -> bool {
        self.cooldown.is_some()
    }

    pub(super) fn validate(&self, properties: &Value) -> Vec<Problem> {
        let Self { min, max, desired, .. } = *self;
        let [least, most, wanted] = [min, max, desired].map(|name| properties[name].as_f64());
        let is_above =
            |left: Option<f64>, right: Option<f64>| left.zip(right).is_some_and(|(l, r)| l > r);
        let (property, message) = if is_above(Some(0.0), least) {
            (min, format!("`{min}` cannot be negative"))
        } else if is_above(least, most) {
            (min, format!("`{min}` cannot be above `{max}`"))
        } else if is_above(least, wanted) || is_above(wanted, most) {
            (desired, format!("`{desired}` must lie between `{min}` and `{max}`"))
        } else {
            return Vec::new();
        };
        vec![Problem::error([property], message)]
    }

    /// The nearest size that the group's bounds allow, if they are known.
    pub(super) fn clamp(&self, properties: &Value, size: f64) -> Option<usize> {
        let (min, max) = (properties[self.min].as_f64()?, properties[self.max].as_f64()?);
        // The cast saturates, so a size beyond any integer is refused as too large.
        Some(size.min(max).max(min) as usize)
    }

    /// The size that an expansion aims for, and the data that records it. A desired capacity that is
    /// new, or is reset to, overrules what policies have done; as in Heat, 0 counts as none.
    pub(super) fn settle(&self, group: &Group<'_>, members: usize) -> Option<(usize, Value)> {
        let desired = Some(&group.properties[self.desired]).filter(|it| it.is_known())?;
        // A group that was adopted from Heat has members and no data.
        let (present, applied) = match group.data[SIZE].as_f64() {
            Some(size) => (size, &group.data[DESIRED]),
            None if members > 0 && !group.old_properties.is_null() => {
                (members as f64, &group.old_properties[self.desired])
            }
            None => (0.0, &Value::NULL),
        };
        let is_asked = desired != applied || group.resets_size;
        let overruling = desired.as_f64().filter(|size| *size > 0.0 && is_asked);
        let size = match self.is_elastic() || is_asked {
            true => self.clamp(group.properties, overruling.unwrap_or(present))?,
            // It has no bounds but its `Size`, which a user may have overruled.
            false => group.data[SIZE].as_f64().or(desired.as_f64())? as usize,
        };
        Some((size, group.data.with(SIZE, size).with(DESIRED, desired.clone())))
    }

    /// The data of a group that a policy has given this size.
    pub(super) fn ordered(&self, group: &ResourceRecord, size: usize) -> Value {
        group.data.with(SIZE, size).with(DESIRED, group.properties[self.desired].clone())
    }

    /// Starts the longer of the group's and the policy's cooldown, and shortens none that runs.
    pub(super) fn cool_down(&self, properties: &Value, data: &Value) -> Option<Value> {
        let seconds = [&properties[self.cooldown?], &data[COOLDOWN]].map(Value::as_f64);
        let seconds = seconds.into_iter().flatten().fold(0.0, f64::max);
        let end = Timestamp::now().as_millisecond().saturating_add((seconds * 1000.0) as i64);
        let end = data[COOL_AT].as_i64().map_or(end, |running| running.max(end));
        Some(data.without(COOLDOWN).with(COOL_AT, end))
    }
}

/// When the group's last cooldown ends, or ended.
pub fn cooldown_end(group: &ResourceRecord) -> Option<Timestamp> {
    Terms::of(&group.implementation)?;
    Timestamp::from_millisecond(group.data[COOL_AT].as_i64()?).ok()
}

/// Whether the record is of a group whose members Heat would give names at random.
pub fn is_group(record: &ResourceRecord) -> bool {
    Terms::of(&record.implementation).is_some()
}

pub(super) fn cooldown_left(data: &Value, now: Timestamp) -> Option<SignedDuration> {
    let left = data[COOL_AT].as_i64()?.saturating_sub(now.as_millisecond());
    (left > 0).then(|| SignedDuration::from_millis(left))
}
