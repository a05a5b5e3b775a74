//! A stack's outputs.

use calor_engine::StackRecord;
use calor_model::{Diagnostic, Span, Value};
pub(crate) use calor_report::spell;

use super::{Plain, diagnostics, table};
use crate::options::Options;
use crate::terminal::{CYAN, Text};

pub(crate) fn json(stack: &StackRecord, options: &Options) -> Plain {
    let outputs = stack.outputs.iter();
    Plain(Value::map(outputs.map(|output| (output.name.clone(), shown(&output.value, options)))))
}

pub(crate) fn text(stack: &StackRecord, options: &Options) -> Text {
    entries(&json(stack, options).0)
}

/// A map's keys and values in two columns. Mask it first.
pub(crate) fn entries(map: &Value) -> Text {
    let width = table::column_width(map.entries().keys().map(|key| &**key));
    let mut text = Text::default();
    for (key, value) in map.entries() {
        let value = spell(value);
        let mut lines = value.lines();
        text.add(CYAN, key).indent(table::padding(key, width));
        text.plain(lines.next().unwrap_or_default()).end();
        for line in lines {
            text.indent(width + 2).plain(line).end();
        }
    }
    text
}

/// Tells of each output that could not be evaluated.
pub(crate) fn warn(stack: &StackRecord) {
    let warnings = stack.outputs.iter().filter_map(|output| {
        let message = format!("output `{}` has no value: {}", output.name, output.error.as_ref()?);
        Some(Diagnostic::warning(&Span::default(), message))
    });
    diagnostics::print(&warnings.collect::<Vec<_>>());
}

pub(crate) fn shown(value: &Value, options: &Options) -> Value {
    calor_report::shown(value, options.show_secrets)
}
