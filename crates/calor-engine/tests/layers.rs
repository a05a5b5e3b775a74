//! The engine's modules import in one direction.

use std::fs;
use std::path::Path;

fn text_of(path: &Path) -> std::io::Result<String> {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_of(&entry?.path())).collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")),
    }
}

#[test]
fn each_module_uses_only_those_declared_before_it() -> std::io::Result<()> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = text_of(&source.join("lib"))?;
    let modules = root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    let modules: Vec<&str> = modules.collect();
    assert!(modules.len() > 10);
    for (position, module) in modules.iter().enumerate() {
        let text = text_of(&source.join(module))?;
        for path in text.split("crate::").skip(1) {
            let used = path.split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
            assert!(modules[..=position].contains(&used), "`{module}` uses `crate::{used}`");
        }
    }
    Ok(())
}
