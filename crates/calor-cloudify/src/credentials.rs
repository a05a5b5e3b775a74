//! The cloud that a blueprint's nodes name.

use std::collections::BTreeMap;

use calor_model::{Diagnostic, Value, python};
use calor_source::Source;

use crate::blueprint::Blueprint;
use crate::files::Files;
use crate::functions::{EvaluationSite, Lowering, Party};
use crate::report::Report;

/// Each setting's name in a blueprint, and as an `OS_` variable.
const VARIABLES: [(&str, &str); 18] = [
    ("auth_url", "OS_AUTH_URL"),
    ("username", "OS_USERNAME"),
    ("password", "OS_PASSWORD"),
    ("tenant_name", "OS_PROJECT_NAME"),
    ("project_name", "OS_PROJECT_NAME"),
    ("tenant_id", "OS_PROJECT_ID"),
    ("project_id", "OS_PROJECT_ID"),
    ("user_domain_id", "OS_USER_DOMAIN_ID"),
    ("user_domain_name", "OS_USER_DOMAIN_NAME"),
    ("project_domain_id", "OS_PROJECT_DOMAIN_ID"),
    ("project_domain_name", "OS_PROJECT_DOMAIN_NAME"),
    ("region", "OS_REGION_NAME"),
    ("region_name", "OS_REGION_NAME"),
    ("interface", "OS_INTERFACE"),
    ("insecure", "OS_INSECURE"),
    ("ca_cert", "OS_CACERT"),
    ("nova_url", "OS_COMPUTE_ENDPOINT_OVERRIDE"),
    ("neutron_url", "OS_NETWORK_ENDPOINT_OVERRIDE"),
];

/// The `openstack_config` or `client_config` of a blueprint's nodes, as `OS_` variables. An empty
/// setting is left out. Other mistakes in the blueprint are left for [`crate::compile`] to report.
pub fn credentials(source: &Source) -> Result<BTreeMap<String, String>, Box<Diagnostic>> {
    let (files, mut report) = (Files::new(source), Report::default());
    let mut found: BTreeMap<String, (String, &str)> = BTreeMap::new();
    let Some(blueprint) = Blueprint::parse(&mut report, &files) else { return Ok(BTreeMap::new()) };
    let bound = blueprint.bind(&mut report, &source.parameters, false);
    let mut lowering = Lowering::new(&blueprint, &files, Some(&bound), &mut report);
    for (number, node) in blueprint.nodes.values().enumerate() {
        let holders = [Some(&node.properties), node.lifecycle("create").map(|it| &it.inputs)];
        let written = holders.into_iter().flatten().flat_map(|holder| {
            ["openstack_config", "client_config"].into_iter().filter_map(|key| holder.get(key))
        });
        let mut own = BTreeMap::new();
        for config in
            written.map(|it| lowering.preview(it, EvaluationSite::Node(Party::any(number))))
        {
            for (key, variable) in VARIABLES {
                let is_set = |value: &&Value| value.is_known() && python::truthy(value);
                let value = [&config["kwargs"][key], &config[key]].into_iter().find(is_set);
                own.extend(value.map(|value| ((variable, key), python::str(value).into_owned())));
            }
        }
        for ((variable, key), value) in own {
            match found.insert(variable.to_owned(), (value.clone(), &node.name)) {
                Some((other, first)) if other != value && first != &*node.name => {
                    let message =
                        format!("nodes `{first}` and `{}` differ in their `{key}`", node.name);
                    let hint = "a stack lives in one cloud and project: split the blueprint, or choose with `--os-cloud`";
                    return Err(Diagnostic::error(&node.span, message)
                        .with_hint(hint.to_owned())
                        .into());
                }
                _ => {}
            }
        }
    }
    Ok(found.into_iter().map(|(variable, (value, _))| (variable, value)).collect())
}
