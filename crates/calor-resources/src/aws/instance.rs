//! `AWS::EC2::Instance`.

use calor_core::Job;
use calor_model::{Map, Problem, Value, python};

use super::{Translation, from_items, given, tags};
use crate::cloud::Text;
use crate::scaling::check_block_devices;

pub(super) struct Instance;

impl Translation for Instance {
    fn native(&self) -> &'static str {
        "OS::Nova::Server"
    }

    fn sources(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("availability_zone", "AvailabilityZone"),
            ("block_device_mapping_v2", "BlockDeviceMappings"),
            ("block_device_mapping_v2", "Volumes"),
            ("flavor", "InstanceType"),
            ("image", "ImageId"),
            ("key_name", "KeyName"),
            ("metadata", "Tags"),
            ("networks", "NetworkInterfaces"),
            ("networks", "SubnetId"),
            ("scheduler_hints", "NovaSchedulerHints"),
            ("security_groups", "SecurityGroups"),
            ("security_groups", "SecurityGroupIds"),
            ("user_data", "UserData"),
        ]
    }

    fn properties(&self, own: &Value, _: &Value) -> Value {
        let is_root =
            |device: &Value| device["DeviceName"].str().trim_start_matches("/dev/") == "vda";
        let disk = |it: &Value| match it.get("VolumeId") {
            Some(volume) => given([
                ("volume_id", volume.clone()),
                ("device_name", it["Device"].clone()),
                ("boot_index", (-1).into()),
            ]),
            None => given([
                ("snapshot_id", it["Ebs"].select(&["SnapshotId".into()])),
                ("volume_size", it["Ebs"]["VolumeSize"].clone()),
                ("delete_on_termination", it["Ebs"]["DeleteOnTermination"].clone()),
                ("device_name", it["DeviceName"].clone()),
                ("boot_index", if is_root(it) { 0 } else { -1 }.into()),
            ]),
        };
        let (devices, groups) =
            (&own["BlockDeviceMappings"], [&own["SecurityGroups"], &own["SecurityGroupIds"]]);
        let boots_from_image = !devices.items().iter().any(is_root);
        given([
            ("availability_zone", own["AvailabilityZone"].clone()),
            (
                "block_device_mapping_v2",
                from_items(&[devices, &own["Volumes"]], |all| {
                    Value::list(all.into_iter().map(disk))
                }),
            ),
            ("flavor", own["InstanceType"].clone()),
            ("image", boots_from_image.then(|| own["ImageId"].clone()).into()),
            ("key_name", own["KeyName"].clone()),
            ("metadata", tags(&own["Tags"], "")),
            ("networks", networks(own)),
            ("scheduler_hints", from_items(&[&own["NovaSchedulerHints"]], hints)),
            ("security_groups", from_items(&groups, |all| Value::list(all.into_iter().cloned()))),
            ("user_data", own["UserData"].clone()),
        ])
    }

    fn validate(&self, own: &Value) -> Vec<Problem> {
        let mut problems = check_block_devices(own);
        let has = |name| !own[name].items().is_empty();
        if has("NetworkInterfaces") && (has("SecurityGroups") || has("SecurityGroupIds")) {
            let message =
                "security groups do not reach `NetworkInterfaces`; set them on the interfaces";
            problems.push(Problem::error(["NetworkInterfaces"], message));
        }
        if has("NetworkInterfaces") && own["SubnetId"].text().is_some() {
            problems.push(Problem::warning(
                ["SubnetId"],
                "`SubnetId` has no effect beside `NetworkInterfaces`",
            ));
        }
        problems
    }

    fn affecting(&self) -> &'static [&'static str] {
        &["NetworkInterfaces", "SubnetId"]
    }

    fn costly(&self) -> &'static [&'static str] {
        &["show"]
    }

    /// As in Heat, every name and address is the server's first address.
    fn attribute(&self, _: &Job, native: &Value, name: &str) -> Value {
        match name {
            "AvailabilityZone" => native["show"]["OS-EXT-AZ:availability_zone"].clone(),
            _ => native["first_address"].text().unwrap_or("0.0.0.0").into(),
        }
    }
}

/// An interface is a port's id, or a map that gives its place too.
fn networks(own: &Value) -> Value {
    let interfaces = &own["NetworkInterfaces"];
    if !interfaces.is_unknown() && interfaces.items().is_empty() {
        let subnet = Some(&own["SubnetId"]).filter(|it| it.is_unknown() || it.text().is_some());
        return subnet.map(|subnet| Value::list([Value::map([("subnet", subnet.clone())])])).into();
    }
    let mut placed: Vec<_> = interfaces.items().iter().zip(0..).collect();
    placed.sort_by_key(|(it, place)| {
        python::to_int(&it["DeviceIndex"]).and_then(|at| at.as_i64()).unwrap_or(*place)
    });
    let port = |(it, _): (&Value, i64)| {
        Value::map([("port", it.get("NetworkInterfaceId").unwrap_or(it).clone())])
    };
    if interfaces.is_unknown() {
        interfaces.clone()
    } else {
        Value::list(placed.into_iter().map(port))
    }
}

/// A key that comes more than once has the list of its values.
fn hints(given: Vec<&Value>) -> Value {
    let mut hints = Map::new();
    for hint in given {
        let (held, value) =
            (hints.entry(hint["Key"].str().into()).or_default(), hint["Value"].clone());
        *held = match held.as_list() {
            _ if held.is_null() => value,
            Some(values) => [values, &[value]].concat().into(),
            None => vec![held.clone(), value].into(),
        };
    }
    Some(hints).filter(|hints| !hints.is_empty()).into()
}
