//! The manual is whole, and its generated page is current.

use std::fs;

use regex::Regex;

use crate::Project;
use crate::manual::checkout;

#[test]
fn the_page_of_commands_is_current() {
    let page = fs::read_to_string(checkout().join("docs/commands.md")).unwrap();
    let is_current = Project::new().succeed("man --markdown").stdout == page;
    assert!(is_current, "run `cargo run -p calor -- man --markdown > docs/commands.md`");
}

#[test]
fn links_lead_somewhere_and_the_contents_name_every_page() {
    let docs = checkout().join("docs");
    let pages = fs::read_dir(&docs).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<_> =
        pages.filter(|path| path.extension().is_some_and(|it| it == "md")).collect();
    let contents = fs::read_to_string(docs.join("README.md")).unwrap();
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let punctuation = Regex::new(r"[^\w -]").unwrap();
    let anchor =
        |line: &str| punctuation.replace_all(line, "").trim().to_lowercase().replace(' ', "-");
    let mut faults = Vec::new();
    for page in pages.iter().chain([&checkout().join("README.md")]) {
        let name = page.file_name().unwrap().to_str().unwrap();
        if name != "README.md" && !contents.contains(&format!("]({name})")) {
            faults.push(format!("docs/README.md lacks {name}"));
        }
        for found in link.captures_iter(&fs::read_to_string(page).unwrap()) {
            let target = page.with_file_name(if found[1].is_empty() { name } else { &found[1] });
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                faults.push(format!("{name} links to {}", &found[0]));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
