//! Finds the imports that keep a Python script from running.

/// The modules that calor gives to Python, and the packages that they stand in for.
const MODULES: [&str; 7] = [
    "cloudify",
    "cloudify.decorators",
    "cloudify.exceptions",
    "cloudify.state",
    "fabric",
    "fabric.api",
    "fabric.context_managers",
];
const PACKAGES: [&str; 5] =
    ["cloudify", "cloudify_rest_client", "dsl_parser", "fabric", "fabric_plugin"];

/// The Cloudify or fabric module that a line of Python imports, if calor lacks it.
pub(super) fn missing_module(line: &str) -> Option<String> {
    let mut words = line
        .split([' ', '\t', ',', '(', ')'])
        .filter(|word| !word.is_empty())
        .take_while(|it| !it.starts_with('#'));
    let module = words.next().filter(|it| matches!(*it, "from" | "import")).and(words.next())?;
    let names = words
        .skip(1)
        .take_while(|word| *word != "as")
        .filter(|_| matches!(module, "cloudify" | "fabric"));
    let inner = names
        .filter(|name| !matches!(*name, "ctx" | "Connection" | "task"))
        .map(|name| format!("{module}.{name}"));
    let is_theirs = PACKAGES.contains(&module.split('.').next()?);
    let mut modules = [module.to_owned()]
        .into_iter()
        .chain(inner.filter(|_| line.trim_start().starts_with("from")));
    modules.find(|module| is_theirs && !MODULES.contains(&module.as_str()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_calor_lacks_is_found() {
        for (line, missing) in [
            ("from cloudify import ctx", None),
            ("import os", None),
            ("from cloudify import ctx, manager", Some("cloudify.manager")),
            ("\timport cloudify_rest_client", Some("cloudify_rest_client")),
        ] {
            assert_eq!(super::missing_module(line).as_deref(), missing, "{line}");
        }
    }
}
