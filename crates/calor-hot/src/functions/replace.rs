//! `str_replace` and its kin.

use std::borrow::Cow;
use std::cmp::Reverse;

use calor_model::{Data, Diagnostic, EvalError, Expr, ExprKind, Name, Value, python};

use super::call::{Call, Outcome, is_number_or_flag};
use super::marks::{marked, unknown_among, unknown_in};
use super::{Mistake, Site};
use crate::report::quoted;
use crate::version::Version;

/// The most bytes that one call may search, since each placeholder takes a pass of its own.
const SEARCH_BYTES: usize = 1 << 30;

/// What starting a search counts as, in bytes.
const SEARCH_START: usize = 64;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Strictness {
    Lenient,
    /// Every placeholder must be used.
    Strict,
    /// No value may be empty either.
    VeryStrict,
}

pub(super) fn lenient(site: &Site) -> Result<Expr, Mistake> {
    by_fields(site, Strictness::Lenient)
}

pub(super) fn strict(site: &Site) -> Result<Expr, Mistake> {
    by_fields(site, Strictness::Strict)
}

pub(super) fn very_strict(site: &Site) -> Result<Expr, Mistake> {
    by_fields(site, Strictness::VeryStrict)
}

pub(super) fn cfn(site: &Site) -> Result<Expr, Mistake> {
    let [params, template] = site.exactly()?;
    compile(site, template, params, Strictness::Lenient)
}

fn by_fields(site: &Site, strictness: Strictness) -> Result<Expr, Mistake> {
    let (template, params) = (site.field("template")?, site.field("params")?);
    site.warn_of_other_fields(site.definition.fields);
    compile(site, template, params, strictness)
}

fn compile(
    site: &Site,
    template: Expr,
    params: Expr,
    strictness: Strictness,
) -> Result<Expr, Mistake> {
    match params.kind() {
        ExprKind::Literal(_) | ExprKind::List(_) => {
            return Err(site.wrong_shape(&params, "`params`", "a map"));
        }
        _ if strictness == Strictness::Lenient => warn_of_unused(site, &template, &params),
        _ => {}
    }
    let takes_collections = site.version() >= Version::Liberty;
    site.call([template, params], move |call, [template, params]| {
        if !params.is_unknown() && params.as_map().is_none() {
            return Err(call.wrong_kind(&params, "`params`", "a map"));
        }
        let mut placeholders = Vec::new();
        for (key, value) in params.entries() {
            let text = spell(call, value, takes_collections, strictness)
                .map_err(|error| error.at(call.span(1, &[(&**key).into()])))?;
            placeholders.push(Placeholder { key, value, text, is_used: false });
        }
        match unknown_among([&template, &params]) {
            Some(unknown) => Ok(unknown),
            None => replace(call, &template, &params, placeholders, strictness),
        }
    })
}

struct Placeholder<'a> {
    key: &'a Name,
    value: &'a Value,
    text: Cow<'a, str>,
    is_used: bool,
}

fn replace(
    call: &Call,
    template: &Value,
    params: &Value,
    mut placeholders: Vec<Placeholder>,
    strictness: Strictness,
) -> Outcome {
    let text = call.text(template, "`template`")?;
    if params.get("").is_some() {
        return Err(call.error("cannot replace an empty placeholder"));
    }
    placeholders.sort_by_cached_key(|placeholder| {
        (Reverse(placeholder.key.chars().count()), placeholder.key)
    });
    let result = substitute(call, text, &mut placeholders)?;
    let unused = placeholders.iter().find(|placeholder| !placeholder.is_used);
    if let Some(unused) = unused.filter(|_| strictness >= Strictness::Strict) {
        let problem = format!("did not find {} in its template", quoted(unused.key, params));
        let hint = "correct its spelling, or remove it from `params`".to_owned();
        return Err(call
            .error(problem)
            .with_hint(hint)
            .at(call.span(1, &[(&**unused.key).into()])));
    }
    if !params.is_secret() {
        outline(call, template, &placeholders, &result);
    }
    let used = placeholders.iter().filter(|placeholder| placeholder.is_used);
    let inputs = used.map(|placeholder| placeholder.value).chain([template]);
    Ok(unknown_in(inputs.clone()).unwrap_or_else(|| marked(result, inputs)))
}

/// Says what may be shown of a `result` that holds a secret.
fn outline(call: &Call, template: &Value, placeholders: &[Placeholder], result: &str) {
    let Some(redactions) = call.scope.redactions() else { return };
    let used = || placeholders.iter().filter(|placeholder| placeholder.is_used);
    if !template.is_secret() && !used().any(|placeholder| placeholder.value.holds_secret()) {
        return;
    }
    let redacted =
        used().map(|it| Placeholder { text: redactions.part(it.value, &it.text), ..*it });
    let text = redactions.part(template, template.as_str().unwrap_or_default());
    if let Ok(outline) = substitute(call, &text, &mut redacted.collect::<Vec<_>>()) {
        redactions.add(result, &outline);
    }
}

/// Each placeholder in turn is replaced in the text that those before it left untouched.
fn substitute(
    call: &Call,
    text: &str,
    placeholders: &mut [Placeholder],
) -> Result<String, EvalError> {
    let mut result = String::new();
    let mut searched = text.len().saturating_mul(placeholders.len());
    // Each piece waits with the placeholder that was cut out in front of it, and the first that
    // may still be in it.
    let mut pieces = vec![(None::<usize>, text, 0)];
    while let Some((cut, piece, first)) = pieces.pop() {
        if let Some(index) = cut {
            call.check_size(result.len() + placeholders[index].text.len())?;
            result.push_str(&placeholders[index].text);
        }
        let mut rest = piece;
        for (index, placeholder) in placeholders.iter_mut().enumerate().skip(first) {
            if rest.is_empty() {
                break;
            }
            if let Some((before, after)) = rest.split_once(&**placeholder.key) {
                placeholder.is_used = true;
                pieces.push((Some(index), after, index));
                rest = before;
            }
            searched += SEARCH_START;
            if searched > SEARCH_BYTES {
                let problem =
                    "is past its limit on work: it has too many placeholders for this much text";
                return Err(call.error(problem).refusing_stack());
            }
        }
        result.push_str(rest);
    }
    Ok(result)
}

fn spell<'v>(
    call: &Call,
    value: &'v Value,
    takes_collections: bool,
    strictness: Strictness,
) -> Result<Cow<'v, str>, EvalError> {
    if strictness == Strictness::VeryStrict && !is_number_or_flag(value) && !python::truthy(value) {
        let hint =
            "give it a value, or use `str_replace_strict`, which allows empty ones".to_owned();
        return Err(call.error("was given an empty value").with_hint(hint));
    }
    match value.data() {
        Data::Null | Data::Unknown(_) => Ok("".into()),
        Data::List(_) | Data::Map(_) if takes_collections => Ok(python::dumps_sorted(value).into()),
        Data::List(_) | Data::Map(_) => Err(call
            .error(format!("cannot put {} into text in this template version", value.kind()))
            .with_hint(format!("that needs {} or later", Version::Liberty.declaration()))),
        _ => Ok(python::str(value)),
    }
}

fn warn_of_unused(site: &Site, template: &Expr, params: &Expr) {
    let (Some(text), ExprKind::Map(entries)) =
        (template.constant().and_then(Value::as_str), params.kind())
    else {
        return;
    };
    // The search is only a courtesy, so it gets a small share.
    let affordable = SEARCH_BYTES / 64 / (SEARCH_START + text.len());
    for entry in entries.iter().take(affordable).filter(|entry| !text.contains(&*entry.key)) {
        let message =
            format!("`{}` does not appear in the text, so it replaces nothing", entry.key);
        let hint = "correct its spelling, or remove it".to_owned();
        site.warn(Diagnostic::warning(&entry.key_span, message).with_hint(hint));
    }
}
