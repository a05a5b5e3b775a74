//! Embeds the files under `schemas/`, so that adding one is all it takes to declare a type.
//!
//! They go in as JSON, which calor reads several times as fast as YAML.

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
            let schema: serde_json::Value = yaml_serde::from_str(&fs::read_to_string(&path)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            let name = schema["name"].as_str();
            let name = name.ok_or_else(|| format!("{} has no `name`", path.display()))?;
            entries.push(format!("({name:?}, {:?})", schema.to_string()));
        }
    }
    entries.sort();
    let list = PathBuf::from(env::var("OUT_DIR")?).join("schemas.rs");
    Ok(fs::write(list, format!("&[{}]", entries.join(",\n")))?)
}
