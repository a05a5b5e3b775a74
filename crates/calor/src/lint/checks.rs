//! What each lint looks for. None reports a value that is unknown: it may turn out well.

use calor_engine::DesiredResource;
use calor_hot::describe;
use calor_model::schema::Support;
use calor_model::{Diagnostic, Program, Span, Step, Value};
use calor_source::Source;

use super::{Code, Lint};

const SSH_PORT: i64 = 22;

/// How the names of parameters that hold a password end.
const PASSWORDS: [&str; 7] =
    ["password", "passwd", "passphrase", "_pass", "_pwd", "secret_key", "private_key"];

pub(super) fn ssh_open(resource: &DesiredResource) -> Vec<Lint> {
    let properties = || resource.kind.native_properties(&resource.properties);
    let rules: Vec<(Vec<Step>, Value)> = match resource.kind.native_name() {
        "OS::Neutron::SecurityGroupRule" => vec![(Vec::new(), properties())],
        "OS::Neutron::SecurityGroup" => {
            // An AWS group's rules begin with its ingress rules, in their order.
            let is_native = resource.kind.schema().name == resource.kind.native_name();
            let key = if is_native { "rules" } else { "SecurityGroupIngress" };
            let rules = properties()["rules"].items().to_vec().into_iter().enumerate();
            rules.map(|(at, rule)| (vec![key.into(), at.into()], rule)).collect()
        }
        _ => Vec::new(),
    };
    let open = rules.into_iter().filter(|(_, rule)| opens_ssh(rule));
    let lint = |(path, _): (Vec<Step>, Value)| {
        let span =
            if path.is_empty() { &resource.span } else { resource.written.locate(&path).span() };
        let message = format!("`{}` opens SSH to every address", resource.address);
        let hint = "name the addresses that need it".to_owned();
        let diagnostic = Diagnostic::warning(span.or(&resource.span), message).with_hint(hint);
        Lint { code: Code::SshOpen, diagnostic, owner: resource.span.clone() }
    };
    open.map(lint).collect()
}

fn opens_ssh(rule: &Value) -> bool {
    let is = |key: &str, words: &[&str]| {
        let value = &rule[key];
        value.is_null() || value.as_str().is_some_and(|it| words.contains(&&*it.to_lowercase()))
    };
    let port = |key: &str, any| if rule[key].is_null() { Some(any) } else { rule[key].as_i64() };
    let is_everyone = is("remote_ip_prefix", &[""])
        || rule["remote_ip_prefix"].as_str().is_some_and(|prefix| prefix.ends_with("/0"));
    let is_by_address = is("remote_mode", &["remote_ip_prefix"]) && is("remote_group", &[""]);
    let ports = port("port_range_min", 0).zip(port("port_range_max", i64::MAX));
    rule.as_map().is_some()
        && is("direction", &["ingress"])
        && is("protocol", &["tcp", "6", "0"])
        && is_everyone
        && is_by_address
        && ports.is_some_and(|(first, last)| (first..=last).contains(&SSH_PORT))
}

/// A volume that is made from an image is a server's system disk, which the template can make again.
pub(super) fn unprotected_volume(resource: &DesiredResource) -> Option<Lint> {
    let is_volume = resource.kind.native_name() == "OS::Cinder::Volume";
    let is_at_risk = is_volume
        && resource.deletion_policy.as_str() == Some("Delete")
        && resource.kind.native_properties(&resource.properties)["image"].is_null();
    is_at_risk.then(|| {
        let message =
            format!("nothing keeps the data of volume `{}` if it is deleted", resource.address);
        let hint =
            "give it `deletion_policy: Retain` or `Snapshot`, or `protect` it in `calor.yaml`";
        let diagnostic = Diagnostic::warning(&resource.span, message).with_hint(hint.to_owned());
        Lint { code: Code::UnprotectedVolume, diagnostic, owner: resource.span.clone() }
    })
}

/// The type warns of itself, since a plan must tell that too.
pub(super) fn retired_type(resource: &DesiredResource) -> Vec<Lint> {
    if resource.kind.schema().support != Support::Retired {
        return Vec::new();
    }
    let lint = |problem| Lint {
        code: Code::RetiredType,
        diagnostic: resource.written.explain(problem, &resource.span),
        owner: resource.span.clone(),
    };
    resource.kind.validate(&resource.properties).into_iter().map(lint).collect()
}

/// Only the top template's: a secret that is passed down stays one.
pub(super) fn visible_passwords(source: &Source, program: &Program) -> Vec<Lint> {
    let top = source.file(&source.template).filter(|file| calor_hot::is_template(file));
    let root = top.and_then(|file| file.template().ok()).map(|document| &document.root);
    let section = root.and_then(|root| describe::entry(root, "parameters"));
    let declared = section.map(|section| section.value.entries()).unwrap_or_default();
    let is_visible = |entry: &&calor_source::Entry| {
        let (name, declaration) = (entry.key.to_lowercase().replace('-', "_"), entry.value.value());
        let kind = describe::part(declaration, "type").as_str();
        PASSWORDS.iter().any(|end| name.ends_with(end))
            && kind.is_some_and(|kind| kind.eq_ignore_ascii_case("string"))
            && program.parameters.get(&entry.key).is_some_and(|value| !value.is_secret())
    };
    let lint = |entry: &calor_source::Entry| {
        let message =
            format!("parameter `{}` is not hidden, so plans and the API show it", entry.key);
        let is_cfn = section.is_some_and(|section| &*section.key != "parameters");
        let hint = format!("add `{}: true`", if is_cfn { "NoEcho" } else { "hidden" });
        let diagnostic = Diagnostic::warning(&entry.key_span, message).with_hint(hint);
        // Its default, or that of another on the same line, is a password.
        let hide_excerpt = entry.value.span().line() == entry.key_span.line();
        let diagnostic = Diagnostic { hide_excerpt, ..diagnostic };
        Lint { code: Code::VisiblePassword, diagnostic, owner: Span::default() }
    };
    declared.iter().filter(is_visible).map(lint).collect()
}
