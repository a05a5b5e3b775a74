use std::sync::Arc;

use anyhow::Result;
use calor_lsp::{Host, Type};
use calor_resources::Resources;
use clap::Args;

use super::types;
use crate::project::Validator;
use crate::{Exit, lint, source};

#[derive(Args)]
pub(crate) struct Lsp {
    /// Some editors pass this to every server. There is no other transport.
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,
}

impl Lsp {
    pub(crate) fn run(self) -> Result<Exit> {
        let catalog = Arc::new(Resources::offline());
        let types = types::listings().into_iter();
        let host = Host {
            gather: source::gather,
            validate: Box::new(move |disk, path, source| {
                let validator = Validator { disk, catalog: &catalog, allowed: &[] };
                let found = validator.check_template(path, source).into_iter();
                found.map(|it| (it.diagnostic, it.code.map(lint::Code::name))).collect()
            }),
            types: types.map(|it| Type { schema: it.schema, deploys: it.implemented }).collect(),
            facts: types::facts,
        };
        calor_lsp::serve(&host)?;
        Ok(Exit::Success)
    }
}
