//! Lists the files under `schemas/`, so that adding one is all it takes to declare a type.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=schemas");
    let mut entries = Vec::new();
    for service in fs::read_dir("schemas")? {
        let service = service?.path();
        if !service.is_dir() {
            continue;
        }
        for file in fs::read_dir(service)? {
            let path = file?.path();
            let text = fs::read_to_string(&path)?;
            let name = text.lines().find_map(|line| line.strip_prefix("name: "));
            let name = name.ok_or_else(|| format!("{} has no `name`", path.display()))?;
            let include =
                format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?}))"#);
            entries.push(format!("({name:?}, {include})"));
        }
    }
    entries.sort();
    let list = PathBuf::from(env::var("OUT_DIR")?).join("schemas.rs");
    Ok(fs::write(list, format!("&[{}]", entries.join(",\n")))?)
}
