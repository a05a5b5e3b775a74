//! What happens to the stack's outputs.

use calor_core::{ChangeAction, OutputChange};

use crate::Tone::{Added, Changed, Removed};
use crate::plan::Writer;
use crate::{Detail, Entry, Passage};

/// They follow a plan's [`crate::entries`], and take the same arguments.
pub fn output_entries(
    outputs: &[OutputChange],
    Detail { full, show_secrets }: Detail,
    expander: &'static str,
) -> Vec<Entry<'static>> {
    let writer = Writer { full, show_secrets, expander };
    let entry = |OutputChange { name, action, old, new }: &OutputChange| {
        let mut details = Passage::default();
        let (tone, sign, action) = match action {
            ChangeAction::Create => {
                if new.is_known() {
                    writer.value(&mut details, "value", new);
                }
                (Added, '+', "add")
            }
            ChangeAction::Delete => (Removed, '-', "remove"),
            ChangeAction::Update | ChangeAction::Replace => {
                writer.difference(&mut details, "value", [old, new], &Passage::default());
                (Changed, '~', if new.is_known() { "change" } else { "may change" })
            }
        };
        let (label, action) = (name.to_string(), action.to_owned());
        Entry { label, type_name: "(output)", tone, sign, action, alarm: None, details }
    };
    outputs.iter().map(entry).collect()
}
