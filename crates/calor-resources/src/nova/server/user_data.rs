//! What a server is given to boot with, in each `user_data_format`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{Problem, Value, python};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use crate::cloud::{Outcome, StepError, Text};
use crate::heat::config_body;
use crate::heat::mime::{self, Part};
use crate::rest::Remote;
use crate::software::protocol::SIGNAL_PATH;
use crate::software::{Callback, guest_metadata};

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
    // Only a guest that is to call calor has reason to trust it.
    let trust = remote.guests.callbacks.trust.as_ref().filter(|_| {
        properties["user_data_format"].str() == "SOFTWARE_CONFIG"
            || [given.str(), &python::dumps(&metadata)].iter().any(|it| it.contains(SIGNAL_PATH))
    });
    let ca = trust.map(|trust| &*trust.certificate);
    let user_data = build(properties, given.str(), &metadata, ca).map_err(StepError::new)?;
    Ok((!user_data.is_empty()).then(|| BASE64_STANDARD.encode(user_data)))
}

/// Says so if the guest is given a URL of calor's, and no way to check the certificate there.
pub(super) fn warn_of_distrust(remote: &Remote<'_>) {
    let (properties, callbacks) = (remote.properties(), &remote.guests.callbacks);
    let given = config_body(remote.job, &properties["user_data"]);
    if let (Some(trust), Some(Callback::Endpoint(address))) =
        (&callbacks.trust, &callbacks.callback)
        && properties["user_data_format"].str() == "RAW"
        && given.str().contains(&format!("{address}{SIGNAL_PATH}"))
        && !given.str().contains(&trust.key_pin)
    {
        remote.job.note(
            "warning: raw user data cannot carry calor's certificate, so a call to the handle's \
             URL will fail; use `curl_cli`, or another `user_data_format`",
        );
    }
}

/// What is wrong with the user data, as far as the properties alone tell.
pub(super) fn preflight(properties: &Value) -> Option<Problem> {
    let given =
        properties["user_data"].text().filter(|_| properties["user_data_format"].is_known())?;
    build(properties, given, &Value::NULL, None)
        .err()
        .map(|message| Problem::error(["user_data"], message))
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
) -> Result<String, String> {
    let user_data = match properties["user_data_format"].str() {
        "RAW" => given.to_owned(),
        "SOFTWARE_CONFIG" => match ignition(given) {
            Some(config) => with_files(config, metadata, ca)?,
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
        return Err(format!(
            "the user data takes {length} bytes in base64, and Nova's limit is {LONGEST}"
        ));
    }
    Ok(user_data)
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
    let trust = |ca: &str| include_str!("boot/trust.sh").replace("CERTIFICATE", ca.trim());
    parts.extend(ca.map(|ca| part("calor-ca.sh", "cloud-boothook", &trust(ca))));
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
fn with_files(config: Value, metadata: &Value, ca: Option<&str>) -> Result<String, String> {
    let (storage, files) = (&config["storage"], &config["storage"]["files"]);
    if !(storage.is_null() || storage.as_map().is_some())
        || !(files.is_null() || files.as_list().is_some())
    {
        return Err("in Ignition user data, `storage` must be a map and its `files` a list".into());
    }
    let file = |path: &str, mode: u32, text: &str| {
        let source = format!("data:,{}", utf8_percent_encode(text, NON_ALPHANUMERIC));
        Value::from(json!({
            "filesystem": "root", "path": path, "mode": mode,
            "user": {"name": "root"}, "group": {"name": "root"},
            "contents": {"source": source, "verification": {}},
        }))
    };
    let metadata = python::dumps(metadata);
    let mut added = FOLDERS.map(|it| file(&format!("{it}/{INIT_DATA}"), 0o640, &metadata)).to_vec();
    added.extend(ca.map(|ca| file("/etc/pki/ca-trust/source/anchors/calor.crt", 0o644, ca)));
    let storage = storage.with("files", [files.items(), &added].concat());
    Ok(python::dumps(&config.with("storage", storage)))
}
