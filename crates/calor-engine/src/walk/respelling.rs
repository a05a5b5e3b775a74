//! Heat's clients turn the name of a member's template into a URL, which a user's own files lack.

use calor_model::Value;

use crate::context::Context;
use crate::decide::{generations, module_record};
use crate::site::ModuleSite;

/// Gives a group's record the present name of its members' template, so that this alone is no
/// change. An edit of that template still shows in the members.
pub(super) fn respell(context: &Context, ModuleSite { site, properties, .. }: &ModuleSite) {
    if site.implementation.is_empty() {
        return;
    }
    let Some(group) = module_record(&generations(context, site), site) else { return };
    for (name, member) in properties.entries() {
        let (old, new) = (&group.properties[name]["type"], &member["type"]);
        if is_url_of(old, new) || is_url_of(new, old) {
            let respelled = group.properties[name].with("type", new.clone());
            context
                .change(group.id, |it| it.properties = it.properties.with(name.clone(), respelled));
        }
    }
}

fn is_url_of(url: &Value, path: &Value) -> bool {
    let Some((url, path)) = url.as_str().zip(path.as_str()) else { return false };
    let (url, path) =
        (url.replace("%20", " "), path.trim_start_matches("../").trim_start_matches('/'));
    url.contains("://") && url.strip_suffix(path).is_some_and(|start| start.ends_with('/'))
}
