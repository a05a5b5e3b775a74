//! Has a guest that is to call calor trust its certificate, whatever its user data is like.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{Value, python};

use crate::cloud::Text;
use crate::heat::mime::{self, Part};
use crate::software::Callbacks;
use crate::software::protocol::SIGNAL_PATH;

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];
/// How the texts begin that cloud-init takes as user data.
const CLOUD_INIT: [&str; 6] =
    ["#!", "#cloud-config", "#cloud-boothook", "#include", "#part-handler", "## template: jinja"];

/// The certificate that the guest needs, if any. Only one that is to call calor has reason to trust it.
pub(super) fn needed<'a>(
    callbacks: &'a Callbacks,
    properties: &Value,
    given: &str,
    metadata: &Value,
) -> Option<&'a str> {
    let (trust, format) = (callbacks.trust.as_ref()?, properties["user_data_format"].str());
    if format == "SOFTWARE_CONFIG" {
        return Some(&trust.certificate);
    }
    let mut texts = match mime::split(given) {
        Some(parts) => parts.into_iter().map(|part| part.body).collect(),
        None => vec![given.to_owned()],
    };
    let beside = [&properties["metadata"], &properties["personality"]];
    let beside = beside.into_iter().chain((format != "RAW").then_some(metadata));
    texts.extend(beside.filter(|it| it.is_known()).map(python::dumps));
    let count = |word: &str| texts.iter().map(|text| text.matches(word).count()).sum::<usize>();
    // Raw user data stays as it is if it can, and `curl_cli` brings calor's key along.
    let pinned = if format == "RAW" { count(&trust.key_pin) } else { 0 };
    (count(SIGNAL_PATH) > pinned).then_some(&trust.certificate)
}

/// It runs ahead of all that cloud-init does for the user.
pub(super) fn boothook(ca: &str) -> Part {
    let body = include_str!("boot/trust.sh").replace("CERTIFICATE", ca.trim());
    Part { body, subtype: "cloud-boothook".to_owned(), filename: "calor-ca.sh".to_owned() }
}

/// Raw user data that installs `ca` and then does what `given` does. None if its kind has no place for that.
pub(super) fn added_to_raw(given: &str, ca: &str) -> Option<String> {
    let hook = boothook(ca);
    // A script stays one, as not every image reads MIME. Its lines keep their numbers.
    if let Some((first, rest)) = given.split_once('\n').filter(|(first, _)| names_a_shell(first)) {
        let encoded = BASE64_STANDARD.encode(hook.body);
        return Some(format!("{first}\necho {encoded} | base64 -d | sh >/dev/null || :; {rest}"));
    }
    if mime::split(given).is_some() {
        return Some(mime::prepend(&hook, given));
    }
    let start = given.trim_start().to_ascii_lowercase();
    if start.is_empty() {
        return Some(mime::join(&[hook]));
    }
    // cloud-init tells the kind of plain text by its start, and would have given it this name.
    let (subtype, filename) = ("plain".to_owned(), "part-001".to_owned());
    let whole = Part { body: given.to_owned(), subtype, filename };
    CLOUD_INIT.iter().any(|it| start.starts_with(it)).then(|| mime::join(&[hook, whole]))
}

fn names_a_shell(line: &str) -> bool {
    let words = line.strip_prefix("#!").unwrap_or_default().split_whitespace();
    let mut programs = words.filter_map(|word| word.rsplit('/').next());
    programs.find(|it| *it != "env").is_some_and(|it| SHELLS.contains(&it))
}
