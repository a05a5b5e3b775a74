use calor_model::{Diagnostic, Span, did_you_mean};
pub(crate) use calor_source::Report;

/// `what` is a noun, such as "node type".
pub(crate) fn unknown<S: AsRef<str>>(
    span: &Span,
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> Diagnostic {
    const MOST_LISTED: usize = 20;
    let known: Vec<S> = known.into_iter().collect();
    let names: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let import = name.starts_with("cloudify.").then(|| "import the file that defines it".into());
    let listed = (1..=MOST_LISTED)
        .contains(&names.len())
        .then(|| format!("use one of `{}`", names.join("`, `")));
    let hint = did_you_mean(name, &names).or(import).or(listed);
    Diagnostic::error(span, format!("there is no {what} `{name}`")).with_hint(hint)
}

/// "`a` → `b` → `a`".
pub(crate) fn ring<S: AsRef<str>>(members: &[S]) -> String {
    let names = members.iter().chain(members.first());
    names.map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(" → ")
}
