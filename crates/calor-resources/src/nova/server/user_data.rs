//! What a server is given to boot with, in each `user_data_format`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_core::Failure;
use calor_model::{Problem, Value, python};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::trust;
use crate::cloud::{Outcome, Text};
use crate::heat::config_body;
use crate::heat::mime::{self, Part};
use crate::rest::Remote;
use crate::software::{Callbacks, guest_metadata};

/// Nova's limit, which counts the bytes after base64.
const LONGEST: usize = 65_535;
/// The parts of this subtype are saved as files by `boot/part_handler.py`.
const FILE: &str = "x-cfninitdata";
const FOLDERS: [&str; 2] = ["/var/lib/heat-cfntools", "/var/lib/cloud/data"];
const INIT_DATA: &str = "cfn-init-data";

/// The user data in base64, if there is any.
pub(super) fn encoded(remote: &Remote<'_>) -> Outcome<Option<String>> {
    let (job, properties) = (remote.job, remote.properties());
    let given = match properties["user_data_format"].str() {
        "HEAT_CFNTOOLS" => properties["user_data"].clone(),
        _ => config_body(job, &properties["user_data"]),
    };
    let metadata = guest_metadata(job);
    let ca = trust::needed(&remote.guests.callbacks, properties, given.str(), &metadata);
    let user_data = build(properties, given.str(), &metadata, ca)?;
    Ok((!user_data.is_empty()).then(|| BASE64_STANDARD.encode(user_data)))
}

/// What is wrong with the user data, as far as the properties alone tell.
pub(super) fn preflight(callbacks: &Callbacks, properties: &Value) -> Option<Problem> {
    let given =
        properties["user_data"].text().filter(|_| properties["user_data_format"].is_known())?;
    let ca = trust::needed(callbacks, properties, given, &Value::NULL);
    let Failure { message, hint, .. } = build(properties, given, &Value::NULL, ca).err()?;
    // A server that exists has its user data already, perhaps with no certificate.
    let only_when_applied = ca.is_some();
    Some(Problem { only_when_applied, ..Problem::error(["user_data"], message).with_hint(hint) })
}

/// The files to inject, as Nova takes them.
pub(super) fn personality(files: &Value) -> Option<Json> {
    let encode = |(path, contents): (&calor_model::Name, &Value)| {
        let text = if contents.is_null() { "".into() } else { python::str(contents) };
        json!({"path": **path, "contents": BASE64_STANDARD.encode(text.as_bytes())})
    };
    python::truthy(files).then(|| files.entries().iter().map(encode).collect())
}

/// `ca` is a certificate for the guest to trust.
fn build(
    properties: &Value,
    given: &str,
    metadata: &Value,
    ca: Option<&str>,
) -> Result<String, Failure> {
    let user_data = match properties["user_data_format"].str() {
        "RAW" => match (ca, ca.and_then(|_| ignition(given))) {
            (None, _) => given.to_owned(),
            (Some(_), Some(config)) => with_files(config, None, ca)?,
            (Some(ca), None) => trust::added_to_raw(given, ca).ok_or_else(distrust)?,
        },
        "SOFTWARE_CONFIG" => match ignition(given) {
            Some(config) => with_files(config, Some(metadata), ca)?,
            None => {
                let whole = || vec![Part { body: given.to_owned(), ..Part::default() }];
                multipart(properties, mime::split(given).unwrap_or_else(whole), metadata, ca)
            }
        },
        _ => {
            let runner =
                part("loguserdata.py", "x-shellscript", include_str!("boot/run_user_data.sh"));
            multipart(properties, vec![part("cfn-userdata", FILE, given), runner], metadata, ca)
        }
    };
    let length = user_data.len().div_ceil(3) * 4;
    if length > LONGEST {
        return Err(Failure::new(format!(
            "the user data takes {length} bytes in base64, and Nova's limit is {LONGEST}"
        )));
    }
    Ok(user_data)
}

fn distrust() -> Failure {
    let failure = Failure::new(
        "its guest could not call the handle's URL, as calor's certificate cannot be added to this kind of `RAW` user data",
    );
    failure.with_hint(
        "signal with `curl_cli`, or give `--advertise` a URL that the guest trusts, or `swift`"
            .to_owned(),
    )
}

/// The file names and their order are Heat's, as images and scripts look for them.
fn multipart(properties: &Value, payload: Vec<Part>, metadata: &Value, ca: Option<&str>) -> String {
    let mut settings = include_str!("boot/cloud_config.yaml").to_owned();
    if let Some(user) = properties["admin_user"].text() {
        settings += &format!("user: {}\n", Json::from(user));
    }
    let mut parts = vec![
        part("cloud-config", "cloud-config", &settings),
        part("boothook.sh", "cloud-boothook", include_str!("boot/boothook.sh")),
        part("part-handler.py", "part-handler", include_str!("boot/part_handler.py")),
    ];
    parts.extend(ca.map(trust::boothook));
    parts.extend(payload);
    if python::truthy(metadata) {
        parts.push(part(INIT_DATA, FILE, &python::dumps(metadata)));
    }
    mime::join(&parts)
}

fn part(filename: &str, subtype: &str, body: &str) -> Part {
    Part { body: body.to_owned(), subtype: subtype.to_owned(), filename: filename.to_owned() }
}

fn ignition(given: &str) -> Option<Value> {
    python::loads(given).ok().filter(|config| python::truthy(&config["ignition"]["version"]))
}

/// Ignition reads no MIME, so the metadata goes in among its files.
fn with_files(
    config: Value,
    metadata: Option<&Value>,
    ca: Option<&str>,
) -> Result<String, Failure> {
    let (storage, files) = (&config["storage"], &config["storage"]["files"]);
    if !(storage.is_null() || storage.as_map().is_some())
        || !(files.is_null() || files.as_list().is_some())
    {
        return Err(Failure::new(
            "in Ignition user data, `storage` must be a map and its `files` a list",
        ));
    }
    let file = |path: &str, mode: u32, text: &str| {
        let source = format!("data:,{}", utf8_percent_encode(text, NON_ALPHANUMERIC));
        Value::from(json!({
            "filesystem": "root", "path": path, "mode": mode,
            "user": {"name": "root"}, "group": {"name": "root"},
            "contents": {"source": source, "verification": {}},
        }))
    };
    let mut added = Vec::new();
    if let Some(metadata) = metadata.map(python::dumps) {
        added.extend(FOLDERS.map(|it| file(&format!("{it}/{INIT_DATA}"), 0o640, &metadata)));
    }
    added.extend(ca.map(|ca| file("/etc/pki/ca-trust/source/anchors/calor.crt", 0o644, ca)));
    let storage = storage.with("files", [files.items(), &added].concat());
    Ok(python::dumps(&config.with("storage", storage)))
}
