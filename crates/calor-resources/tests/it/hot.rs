//! The front end, for templates written in a test.

use std::sync::Arc;

use calor_engine::Compiler;
use calor_hot::Purpose;
use calor_model::{Diagnostic, Program};
use calor_resources::Resources;
use calor_source::{File, Source};

/// Takes a template without its version line, in which `~~` stands for this stack name. Each line
/// `=== KEY` begins another file.
pub(crate) struct Hot(pub(crate) String);

impl Hot {
    pub(crate) fn demo() -> Self {
        Self("demo".into())
    }
}

impl Compiler for Hot {
    fn compile(&self, template: &str) -> Result<Program, String> {
        let text = format!("heat_template_version: wallaby\n{}", template.replace("~~", &self.0));
        let mut files = text.split("\n=== ");
        let mut source = Source::new("stack.yaml", File::new("stack.yaml", files.next().unwrap()));
        for (key, text) in files.map(|file| file.split_once('\n').unwrap()) {
            source.insert(key, File::new(key, text));
        }
        Ok(calor_hot::compile(&source, Purpose::Deploy))
    }
}

/// What validation says of a template.
pub(crate) fn diagnostics(template: &str) -> Vec<Diagnostic> {
    calor_engine::validate(&Hot::demo().compile(template).unwrap(), Arc::new(Resources::offline()))
}
