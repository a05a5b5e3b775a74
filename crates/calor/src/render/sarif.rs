//! What `validate` found, as SARIF 2.1.0 for code scanning.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use calor_source::Disk;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::diagnostics;
use crate::lint::{Code, Finding};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The rules of what is no lint: their ids, levels and descriptions.
const INVALID: [&str; 3] = ["invalid", "error", "The template is not valid"];
const DOUBTFUL: [&str; 3] = ["doubtful", "warning", "The template may not do what was meant"];

/// Each finding comes with the template in which it was met, which is its place if it has no other.
pub(crate) fn log(disk: &Disk, found: &[(&str, Finding)]) -> Result<Json> {
    let here = std::env::current_dir().context("could not find the current folder")?;
    // Code scanning matches paths with those in the repository.
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    let lints = Code::ALL.map(|code| [code.name(), "warning", code.summary()]);
    let rules = [INVALID, DOUBTFUL].into_iter().chain(lints).map(|[id, level, summary]| {
        json!({
            "id": id,
            "shortDescription": {"text": summary},
            "defaultConfiguration": {"level": level},
        })
    });
    let results = found.iter().map(|(template, finding)| {
        let span = &finding.diagnostic.span;
        let file = disk.locate(span.file().map_or(template, |file| file.name()));
        result(finding, &uri(root, &file))
    });
    let driver = json!({
        "name": "calor",
        "semanticVersion": env!("CARGO_PKG_VERSION"),
        "rules": rules.collect::<Vec<_>>(),
    });
    let run = json!({
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": results.collect::<Vec<_>>(),
    });
    Ok(json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn result(Finding { code, diagnostic }: &Finding, uri: &str) -> Json {
    let [rule, level, _] = if diagnostic.is_error() { INVALID } else { DOUBTFUL };
    let span = &diagnostic.span;
    let region = match span.file().zip(span.position()) {
        Some((file, start)) => {
            // A map's or a list's first line stands for all of it.
            let marked = file.text()[span.range()].lines().next().unwrap_or_default();
            let end = start.column + marked.chars().count().max(1);
            json!({"startLine": start.line, "startColumn": start.column, "endColumn": end})
        }
        None => json!({"startLine": 1}),
    };
    json!({
        "ruleId": code.map_or(rule, Code::name),
        "level": level,
        "message": {"text": plain(&diagnostics::lines(diagnostic).join("\n"))},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    })
}

/// In a message, braces are placeholders and `[text](target)` is a link.
fn plain(text: &str) -> String {
    let text = text.replace('{', "{{").replace('}', "}}");
    match text.contains("](") {
        true => text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]"),
        false => text,
    }
}

/// `file` is an absolute path or a URL.
fn uri(root: &Path, file: &str) -> String {
    if !file.starts_with('/') {
        return file.to_owned();
    }
    let file = Path::new(file);
    let mut shared = root.ancestors().enumerate();
    let (ups, rest) = (shared.find_map(|(ups, it)| Some((ups, file.strip_prefix(it).ok()?))))
        .unwrap_or((0, file));
    let path: PathBuf =
        std::iter::repeat_n(Component::ParentDir, ups).chain(rest.components()).collect();
    let steps =
        path.iter().map(|it| utf8_percent_encode(&it.to_string_lossy(), ESCAPED).to_string());
    steps.collect::<Vec<_>>().join("/")
}
