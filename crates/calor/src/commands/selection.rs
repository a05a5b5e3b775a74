//! The options that confine `plan`, `up` and `down` to a part of the stack.

use calor_engine::Selection;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

#[derive(Args)]
pub(super) struct SelectionOptions {
    /// Act only on this resource, and on what must change with it
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new())]
    target: Vec<String>,

    /// Leave this resource as it is, and what cannot change without it
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new())]
    exclude: Vec<String>,
}

impl SelectionOptions {
    pub(super) fn selection(&self) -> Selection {
        let addresses = |given: &[String]| given.iter().map(|it| it.as_str().into()).collect();
        Selection { targets: addresses(&self.target), excluded: addresses(&self.exclude) }
    }
}
